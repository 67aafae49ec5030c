"""Reasoning about a scorecard: finding a row whose sums of points meet some demands."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rulegen.logic.space import Box, Space
from rulegen.rules.columns import Label
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet

# For each box, what a row in it adds. The box of everything holds the constant.
Sum = Mapping[Box, int]


class Demand(NamedTuple):
    """The sum must be at least `least`."""

    points: Sum
    least: int

    @property
    def opposite(self) -> "Demand":
        return Demand(combined((-1, self.points)), 1 - self.least)

    def plus(self, other: "Demand") -> "Demand":
        """What the two imply. Rules that cancel out here need not be searched."""
        return Demand(combined((1, self.points), (1, other.points)), self.least + other.least)


def combined(*parts: tuple[int, Sum]) -> Sum:
    total: Counter[Box] = Counter()
    for factor, points in parts:
        total.update({box: factor * amount for box, amount in points.items()})
    return {box: amount for box, amount in total.items() if amount}


def sums_of(space: Space, rule_set: RuleSet) -> list[Sum]:
    """For each score."""
    scale = scale_of(rule_set)
    sums = [Counter({space.everything: score.base}) for score in scale.scores]
    for rule, box in zip(rule_set.rules, space.boxes(rule_set), strict=False):
        sums[scale.position_of(rule.outcome)][box] += rule.votes
    return list(sums)


def demands_for(space: Space, rule_set: RuleSet) -> dict[Label | None, list[Demand]]:
    """For each class that can be predicted, what a row must meet to get it."""
    scale, sums = scale_of(rule_set), sums_of(space, rule_set)
    labels = [score.label for score in scale.scores if score.label is not None]
    if scale.cut_off is not None:
        reached = Demand(sums[0], scale.cut_off)
        return {labels[0]: [reached], rule_set.default.outcome: [reached.opposite]}
    return {
        label: [
            Demand(combined((1, sums[at]), (-1, rival)), int(other < at))
            for other, rival in enumerate(sums)
            if other != at
        ]
        for at, label in enumerate(labels)
    }


def meeting(space: Space, demands: Sequence[Demand], within: Box) -> Box | None:
    """A part of the box whose rows all meet the demands, by branch and bound."""
    pending = [within]
    while pending:
        box, weightiest = pending.pop(), (0, 0, 0)
        for points, least in demands:
            space.spend(len(points) + 1)
            lowest, highest, unsettled = _bounds(space, points, box)
            if highest < least:
                break
            if lowest < least:
                weightiest = max(weightiest, unsettled)
        else:
            _, amount, other = weightiest
            if not amount:
                return box
            inside, outside = [box & other], list(_outside(space, box, other))
            pending += outside + inside if amount > 0 else inside + outside
    return None


def _bounds(space: Space, points: Sum, box: Box) -> tuple[int, int, tuple[int, int, Box]]:
    """The lowest and highest that the sum could be, and the largest term that is still open."""
    lowest = highest = 0
    unsettled = (0, 0, 0)
    for other, amount in points.items():
        if not box & ~other:
            lowest, highest = lowest + amount, highest + amount
        elif not space.is_empty(box & other):
            lowest, highest = lowest + min(amount, 0), highest + max(amount, 0)
            unsettled = max(unsettled, (abs(amount), amount, other))
    return lowest, highest, unsettled


def _outside(space: Space, box: Box, other: Box) -> Iterator[Box]:
    """Parts that do not overlap."""
    while part := next(space.escapes(box, other), 0):
        yield part
        box = next(space.escapes(box, part))
