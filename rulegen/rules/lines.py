"""Linear terms: bins whose points are in proportion to a value, as in a linear model.

    IF income IS NOT MISSING THEN +12 POINTS PLUS 0.35 PER UNIT ABOVE 2000

    points = 12 + floor((income - 2000) * 0.35)

The points stay whole, so every total is exact. Unlike a slope in steps, a linear term needs no
bounds, and goes on below its start.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulegen.rules.columns import Column
from rulegen.rules.conditions import Condition, Range, alternatives_of
from rulegen.rules.sloping import SLACK
from rulegen.support.arrays import Ints
from rulegen.support.errors import RuleError

# A value is held where its term comes to about this many points, which a double still holds
# exactly. So many such terms fit a total of 64 bits.
_MOST_POINTS, MOST_LINEAR_TERMS = 1e15, 5_000
# Between these, no engine's product overflows or underflows for a value of an ordinary size.
_LEAST_RATE, _MOST_RATE = 1e-50, 1e50


@dataclass(frozen=True)
class LinearTerm:
    """A row gets `rate` more points for each unit that its value lies above `start`.

    It has the members of a `Slope` that scoring uses, as if each step were one point.
    """

    rate: float
    start: float = 0.0

    @property
    def votes(self) -> int:
        return -1 if self.rate < 0 else 1

    @property
    def slack(self) -> float:
        return SLACK

    @property
    def reach(self) -> float:
        """The furthest from the start that it can follow a value. See also `reaches_of`."""
        return float(f"{_MOST_POINTS / abs(self.rate):.0e}")

    def steps(self, values: Any, reach: float | None = None) -> Ints:
        """A value that is further from the start than the reach counts as being that far.

        >>> LinearTerm(0.1, 20).steps(np.array([50, 55, 5, np.inf])).tolist()
        [3, 3, -2, 1000000000000000]
        """
        reach = reach or self.reach
        above = (np.asarray(values, dtype=np.float64) - self.start).clip(-reach, reach)
        found: Ints = np.floor(above * abs(self.rate) + SLACK).astype(np.int64)
        return found

    def ends(self, conditions: Sequence[Condition]) -> list[Any]:
        """The lowest and the highest value of its bin that make a difference."""
        spans = [test for test in conditions if isinstance(test, Range)]
        lows = [test.low.value for test in spans if test.low]
        highs = [test.high.value for test in spans if test.high]
        return [max([self.start - self.reach, *lows]), min([self.start + self.reach, *highs])]

    def reversed(self) -> "LinearTerm":
        return replace(self, rate=-self.rate)


def reaches_of(terms: Iterable[tuple[str, LinearTerm]]) -> dict[str, float]:
    """For each column, the shortest reach of its terms.

    They all stop there. If one class's term went on further than another's, it could overtake it.
    """
    reaches: dict[str, float] = {}
    for column, term in terms:
        reaches[column] = min(term.reach, reaches.get(column, math.inf))
    return reaches


def check_linear_term(
    term: LinearTerm, conditions: Sequence[Condition], columns: Mapping[str, Column], rule_id: int
) -> None:
    def refuse(problem: str) -> None:
        raise RuleError(f"PER UNIT in rule {rule_id} {problem}.", "bad-value", rule_id)

    names = {test.column for test in conditions}
    is_plain = len(names) == 1 and not any(map(alternatives_of, conditions))
    if not (is_plain and columns[names.pop()].is_numeric):
        refuse("needs a bin of one number, such as income IS NOT MISSING")
    if all(test.passes(None) for test in conditions):
        refuse("needs a bin without missing values. Give those a bin of their own")
    if not (_LEAST_RATE <= abs(term.rate) <= _MOST_RATE and math.isfinite(term.start)):
        refuse(f"needs points from {_LEAST_RATE:g} to {_MOST_RATE:g}, and a finite start")
