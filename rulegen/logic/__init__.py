"""Reasoning about every row that rules could meet. Imports only the rule set."""
