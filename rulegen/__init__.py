"""Learn a small rule set from a table, and export it as SQL, Python or editable text."""

from typing import TYPE_CHECKING, Any

from rulegen.api import compare, fit, from_sklearn, from_sql, grow, load, parse
from rulegen.errors import RulegenError
from rulegen.model import Rules

if TYPE_CHECKING:
    from rulegen.estimators import RuleClassifier as RuleClassifier
    from rulegen.estimators import RuleRegressor as RuleRegressor

__all__ = [
    "RulegenError",
    "Rules",
    "compare",
    "fit",
    "from_sklearn",
    "from_sql",
    "grow",
    "load",
    "parse",
]


def __getattr__(name: str) -> Any:
    # scikit-learn is optional, and takes over a second to import.
    if name in ("RuleClassifier", "RuleRegressor"):
        from rulegen import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'rulegen' has no attribute {name!r}")
