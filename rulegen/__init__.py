"""Learn a small rule set from a table, and export it as SQL, Python or editable text."""

from rulegen.api import compare, fit, grow, load, parse
from rulegen.errors import RulegenError
from rulegen.model import Rules

__all__ = ["RulegenError", "Rules", "compare", "fit", "grow", "load", "parse"]
