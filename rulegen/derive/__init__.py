"""Trees to rules."""
