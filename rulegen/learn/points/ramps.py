"""The slopes that a number could have, between round bounds.

To the regression, a slope is a ramp: a value that is 0 up to one bound, rises in a straight line,
and is 1 from another bound on. Ramps that overlap add up to a line with bends.
"""

from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rulegen.learn.tree.features import ScaleFeature
from rulegen.rules.conditions import Bound
from rulegen.rules.sloping import MOST_STEPS
from rulegen.rules.spelling import as_typed
from rulegen.support.arrays import Floats, Ints, sums_by

# Beside the two outermost cuts that leave enough rows, a ramp may end at the roundest cut between
# each two of these shares of the rows. More take longer, and were measured to gain nothing.
_SHARES = np.array([0.03, 0.1, 0.22, 0.4, 0.6, 0.78, 0.9, 0.97])
# The values of a column are taken to be multiples of a unit only if that has at most so many
# decimals.
_MOST_DECIMALS = 6
# A slope's bounds may be at most this many times as far from 0 as from each other. That keeps the
# smallest step that it can have within the limit of `check_slope`.
_FURTHEST = 1_000_000
# The first digits of a step. The others are for points that are too coarse for any round one.
_ROUND_STEPS, _OTHER_STEPS = ("1", "2", "5"), ("1.5", "2.5", "3", "4", "6", "8")


class NumberLine(NamedTuple):
    """A column of numbers in fine bins. `means` has the mean value of each.

    `firsts` has the first code of each, and a last entry for the end.
    """

    feature: ScaleFeature
    firsts: Ints
    means: Floats

    @classmethod
    def of(cls, feature: ScaleFeature, slot_of: Ints, weights: Floats) -> "NumberLine | None":
        """`slot_of` and `weights` are by code. Dates and infinite values get no slope."""
        values = feature.positions
        if not feature.column.is_numeric or slot_of.max() < 2 or not np.abs(values).max() < 2**40:
            return None
        means = sums_by(slot_of, weights * values) / sums_by(slot_of, weights).clip(1e-300)
        return cls(feature, np.append(0, np.bincount(slot_of).cumsum()), means)

    def bound(self, edge: int) -> Bound:
        """The upper bound of the slots before this one.

        If the first or the last slot holds one whole number, that is the bound. So a slope on a
        count can start at 0, and end at the largest count.
        """
        code, feature = int(self.firsts[edge]), self.feature
        below, above = feature.highs[code - 1].item(), feature.lows[code].item()
        if code == 1 and below % 1 == 0:
            return Bound(as_typed(below), inclusive=True)
        if code == feature.n_codes - 1 and above % 1 == 0:
            return Bound(as_typed(above), inclusive=False)
        return feature.threshold(code - 1)

    @property
    def unit(self) -> Decimal | None:
        """The largest power of ten up to 1 of which all values are multiples, if there is one."""
        for decimals in range(_MOST_DECIMALS + 1):
            scaled = self.feature.lows * 10**decimals
            if np.allclose(scaled, np.rint(scaled), rtol=1e-12, atol=0):
                return Decimal(1).scaleb(-decimals)
        return None


class Ramps(NamedTuple):
    """The knots, of which k lies before the slot `edges[k]`, at `values[k]`, and the ramps.

    Ramp r goes from the knot `lows[r]` to the knot `highs[r]`.

    `hinges[k]` has max(mean - values[k], 0) for each slot, so a ramp is the difference of two
    hinges over its width.
    """

    edges: Ints
    values: Floats
    hinges: Floats
    lows: Ints
    highs: Ints

    @classmethod
    def none(cls, n_slots: int) -> "Ramps":
        empty = np.zeros(0, dtype=np.int64)
        return cls(empty, np.zeros(0), np.zeros((0, n_slots)), empty, empty)

    @classmethod
    def of(
        cls, line: NumberLine, below: Ints, bits: Floats, signs: Ints, least_rows: int
    ) -> "Ramps":
        """`below` has the rows before each slot and the end. `bits` and `signs` are by cut.

        A ramp lies where the points keep one direction, and has at least two values on it.
        """
        cuts, shares = np.arange(1, len(below) - 1), below[1:-1] / below[-1]
        allowed = cuts[np.minimum(below[1:-1], below[-1] - below[1:-1]) >= least_rows]
        if len(allowed) < 2:
            return cls.none(len(line.means))
        knots = {allowed[0], allowed[-1], *np.intersect1d(allowed, cuts[1:][np.diff(signs) != 0])}
        parts = _SHARES.searchsorted(shares[allowed - 1])
        for part in range(1, len(_SHARES)):
            if len(some := allowed[parts == part]):
                off_centre = np.abs(shares[some - 1] - _SHARES[part - 1 : part + 1].mean())
                knots.add(some[np.lexsort((off_centre, bits[some - 1]))[0]])
        edges = sorted(map(int, knots))
        values = [float(line.bound(edge).value) for edge in edges]  # type: ignore[arg-type]
        pairs = [
            (low, high)
            for (low, first), (high, end) in combinations(enumerate(edges), 2)
            if below[end] - below[first] >= least_rows
            and line.firsts[end] - line.firsts[first] > 1
            and signs[first - 1] == signs[max(end - 2, first - 1)]
            and _FURTHEST * (values[high] - values[low]) > abs(values[low])
        ]
        hinges = np.maximum(line.means - np.array(values)[:, np.newaxis], 0)
        lows, highs = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return cls(np.array(edges), np.array(values), hinges, lows, highs)

    @property
    def widths(self) -> Floats:
        widths: Floats = self.values[self.highs] - self.values[self.lows]
        return widths

    @property
    def shapes(self) -> Floats:
        """Each ramp's value in each slot."""
        rises: Floats = self.hinges[self.lows] - self.hinges[self.highs]
        return rises / self.widths[:, np.newaxis]


def possible_steps(low: float, high: float, unit: Decimal | None) -> list[tuple[float, float]]:
    """The steps that a range can have, each with how many it takes, from the most readable down.

    First come the round ones that divide it. In each group the largest is first.

    >>> [each for each, _ in possible_steps(500, 510, Decimal(1))]
    [10.0, 5.0, 2.0, 1.0, 8.0, 6.0, 4.0, 3.0]
    """
    width = Decimal(repr(high)) - Decimal(repr(low))
    powers = range(width.adjusted(), width.adjusted() - 4, -1)
    steps = [
        (bool(width % size) or digits not in _ROUND_STEPS, -float(size), float(width / size))
        for power in powers
        for digits in (*_ROUND_STEPS, *_OTHER_STEPS)
        for size in [Decimal(digits).scaleb(power)]
        if 1 <= width / size <= MOST_STEPS and not (unit and size % unit)
    ]
    return [(-size, count) for _, size, count in sorted(steps)] or [(float(width), 1.0)]
