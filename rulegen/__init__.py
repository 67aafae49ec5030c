"""Learn a small rule set from a table, and export it as SQL, Python or editable text."""
