"""Running generated SQL in an engine."""
