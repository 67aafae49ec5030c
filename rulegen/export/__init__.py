"""Rule sets written as text, Python and SQL."""
