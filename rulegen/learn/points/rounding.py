"""From fitted heights to what a card says: whole points or short factors, and round slopes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from rulegen.learn.points.ramps import possible_steps
from rulegen.rules.factors import FACTOR_STEP, points_of_factor
from rulegen.rules.rule import Rule
from rulegen.rules.sloping import Slope, bounds_of, span_of

# The significant digits of a factor, of a slope's growth (the 2.15 in 1.0215) and of a base. They
# are judgements: a factor is then within 0.05%, and the total of all predictions within 0.0005%.
_FACTOR_DIGITS, _GROWTH_DIGITS, BASE_DIGITS = 4, 3, 6
# With a smaller step, the rounding of the next bin's factor would look like a jump.
_LEAST_GROWTH = 0.002
# A slope with fewer steps reads no better than bins, and one with more is needlessly fine.
_FEWEST_STEPS, _MOST_STEPS = 4, 200


class Fitted(NamedTuple):
    """A bin with its unrounded points, at its `start` and at its `end`. If flat, those are equal.

    If it `continues` the bin before it, it starts with the points at which that one ends. A bin
    that hangs together with a slope has the `weight` of its rows. On a slope, their values are
    multiples of the `unit`, if there is one, and their mean lies a share `along` its way.
    """

    rule: Rule
    start: float
    end: float
    continues: bool = False
    weight: float = 0.0
    along: float = 0.0
    unit: Decimal | None = None

    def mean_error(self, rounded: Rule) -> float:
        """On average, a value lies half a step above the last whole one, less half a unit."""
        points = float(rounded.votes)
        if slope := rounded.stepped_slope:
            above = self.along * (bounds_of(span_of(rounded.conditions))[1] - slope.start)
            points += (
                slope.votes * (above - max(slope.each - float(self.unit or 0), 0) / 2) / slope.each
            )
        return points - (self.start + self.along * (self.end - self.start))


def n_steps(rule: Rule) -> int:
    """The steps that its slope has taken at the upper bound of its bin."""
    return int(rule.slope.steps(bounds_of(span_of(rule.conditions))[1])) if rule.slope else 0


class PointRounding(NamedTuple):
    """A slope that has no step yet gets one that errs by at most the `tolerance`, in points."""

    multiplies: bool
    tolerance: float = 0.0

    def level(self, points: float, way: int = 0, digits: int = _FACTOR_DIGITS) -> int:
        """The nearest points that can be written or, if `way` is 1 or -1, the next up or down."""
        if not self.multiplies:
            return round(points)
        factor = Decimal(f"{2 ** (points / FACTOR_STEP):.10g}")
        mode = {1: "ROUND_UP", 0: "ROUND_HALF_EVEN", -1: "ROUND_DOWN"}[way]
        last_digit = Decimal(1).scaleb(factor.adjusted() + 1 - digits)
        return points_of_factor(float(factor.quantize(last_digit, mode)))

    def step(self, points: float) -> int:
        """The same for what one step of a slope adds."""
        if not self.multiplies:
            return round(points)
        growth = 2 ** (points / FACTOR_STEP) - 1
        rounded = 1 + Decimal(f"{growth:.{_GROWTH_DIGITS}g}")
        return points_of_factor(float(rounded) or 1 + growth) if abs(growth) >= _LEAST_GROWTH else 0

    def bins(self, fitted: Sequence[Fitted]) -> list[Rule]:
        """Steps lie below the line that they follow, and a gentle slope may be rounded away.

        So the bins of a slope are moved to keep their mean.
        """
        rules, total = self._in_turn(fitted, 0.0), sum(one.weight for one in fitted)
        if not total:
            return rules
        pairs = zip(fitted, rules, strict=True)
        shift = -sum(one.weight * one.mean_error(rule) for one, rule in pairs) / total
        return self._in_turn(fitted, shift if self.multiplies else round(shift))

    def _in_turn(self, fitted: Sequence[Fitted], shift: float) -> list[Rule]:
        """Each slope aims at its fitted end from its rounded start, so errors do not add up."""
        rules, reached, way = [], 0, 0
        for one in fitted:
            start, end = (points + shift * bool(one.weight) for points in (one.start, one.end))
            # Rounding against the slope before it would break a monotone order.
            votes = self.level(reached, way) if one.continues else self.level(start)
            rule = replace(one.rule, votes=votes, slope=None)
            if (end - votes) * (end - start) > 0:
                rule = replace(rule, slope=one.rule.slope or self._slope_for(one, end - votes))
                rule = _with_step(rule, self.step((end - votes) / max(n_steps(rule), 1)))
            step = rule.slope.votes if rule.slope else 0
            reached, way = votes + step * n_steps(rule), (step > 0) - (step < 0)
            rules.append(rule)
        return rules

    def _slope_for(self, one: Fitted, rise: float) -> Slope:
        """The most readable step that stays within the tolerance, or else the one that is nearest.

        Steps of s points err with the variance s² / 12, unless the values lie on them. A line that
        misses its end by m adds m² / 3.
        """

        def error(each: float, count: float) -> float:
            step = self.step(rise / math.floor(count))
            within = max(1 - (float(one.unit or 0) / each) ** 2, 0) * step**2 / 12
            return math.sqrt(within + (step * (count + math.floor(count)) / 2 - rise) ** 2 / 3)

        low, high = bounds_of(span_of(one.rule.conditions))
        steps = possible_steps(low, high, one.unit)
        steps = [pair for pair in steps if pair[1] <= _MOST_STEPS] or steps[:1]
        good = (
            pair for pair in steps if pair[1] >= _FEWEST_STEPS and error(*pair) <= self.tolerance
        )
        each, _ = next(good, None) or min(steps, key=lambda pair: error(*pair))
        return Slope(0, each, low)


def _with_step(rule: Rule, votes: int) -> Rule:
    slope = rule.stepped_slope
    return replace(rule, slope=replace(slope, votes=votes) if slope and votes else None)
