"""The rule set: its types, scoring and statistics. Imports no other stage."""
