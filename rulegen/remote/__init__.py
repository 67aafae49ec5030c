"""Tables that stay in an engine, which does the work that touches every row."""
