"""Slopes: bins whose points go up or down in equal steps, as the bands of a tax table do.

    IF 500 < area < 3000 THEN -20 POINTS PLUS 2 FOR EACH 100 ABOVE 500

Only whole steps count, so the points stay whole and every total is exact. A slope lies within one
bin that has two bounds, so nothing is extrapolated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from rulegen.rules.conditions import Condition, Range, alternatives_of
from rulegen.support.arrays import Ints
from rulegen.support.errors import RuleError

# The proofs of `check` and `diff` treat each step as a bin, so their time grows with this.
MOST_STEPS = 1_000
# In doubles, (0.3 - 0.2) / 0.1 is 0.9999999999999998, and a column of 4-byte floats holds 0.7 as
# 0.69999999. So where a slope has a fraction, a value that is this small a part of a step short of
# it counts as reaching it. It has so many decimals that no typed value lies just on that margin,
# where an engine that computes in decimals could differ.
SLACK = 2**-13
# A double has 16 digits. With a start of at most this many steps, its rounding stays below SLACK.
_FURTHEST_START = 10**10


@dataclass(frozen=True)
class Slope:
    """A row gets `votes` more points for `each` whole step that its value lies above `start`."""

    votes: int
    each: float
    start: float

    @property
    def slack(self) -> float:
        return SLACK if self.each % 1 or self.start % 1 else 0.0

    def steps(self, values: Any) -> Ints:
        """For values that lie in the slope's bin.

        >>> Slope(2, 0.1, 0.2).steps(np.array([0.2, 0.29, 0.3, 0.75])).tolist()
        [0, 0, 1, 5]
        """
        above = np.asarray(values, dtype=np.float64) - self.start
        found: Ints = np.floor(above / self.each + self.slack).astype(np.int64)
        return found

    def reversed(self) -> "Slope":
        return replace(self, votes=-self.votes)

    def threshold(self, step: int) -> float:
        """The value that reaches this step, as a person would write it: 0.3, not 0.2 + 0.1."""
        return float(Decimal(repr(self.start)) + step * Decimal(repr(self.each)))

    def steps_within(self, span: Range) -> range:
        """The steps that the values of its bin can have."""
        low, high = bounds_of(span)
        first, last = self.steps([low, high]).tolist()
        is_left_out = span.high and not span.high.inclusive and self.threshold(last) >= high
        return range(first, max(last - bool(is_left_out), first) + 1)


def span_of(conditions: Sequence[Condition]) -> Range:
    """The two bounds of a slope's bin. Any other condition only leaves special codes out."""
    return next(test for test in conditions if isinstance(test, Range))


def bounds_of(span: Range) -> tuple[float, float]:
    low, high = (float(bound.value) for bound in (span.low, span.high) if bound)  # type: ignore[arg-type]
    return low, high


def has_a_span(conditions: Sequence[Condition]) -> bool:
    """Whether a bin can have a slope: it tests one number, which lies between two finite bounds."""
    spans = [test for test in conditions if isinstance(test, Range)]
    if len(spans) != 1 or any(
        alternatives_of(t) or t.column != spans[0].column for t in conditions
    ):
        return False
    ends = [bound and bound.value for bound in (spans[0].low, spans[0].high)]
    are_finite = all(isinstance(end, int | float) and math.isfinite(end) for end in ends)
    return are_finite and not spans[0].or_missing


def check_slope(slope: Slope, conditions: Sequence[Condition], rule_id: int) -> None:
    def refuse(problem: str) -> None:
        raise RuleError(f"The slope of rule {rule_id} {problem}.", "bad-value", rule_id)

    if not has_a_span(conditions):
        refuse("needs a bin of one number between two bounds, such as 500 < area < 3000")
    low, high = bounds_of(span_of(conditions))
    if not (0 < slope.each < math.inf and isinstance(slope.votes, Integral)):
        refuse("needs a step above 0, as in FOR EACH 100")
    if not slope.start <= low:
        refuse(f"starts inside its bin. Write ABOVE {low:.15g}, and after THEN what it gives there")
    if (high - slope.start) / slope.each > MOST_STEPS:
        refuse(f"has more than {MOST_STEPS:,} steps, which is the limit. Take a larger step")
    if slope.steps(high) < 1:
        refuse("takes no step within its bin. Take a smaller step")
    if abs(slope.start) / slope.each > _FURTHEST_START:
        refuse("starts too far from 0 for so small a step. Take a larger step")
