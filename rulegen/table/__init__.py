"""Files and data frames to typed columns."""
