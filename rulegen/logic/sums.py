"""Reasoning about a scorecard, by searching for a row whose points meet some inequalities.

"Can any row be declined?" asks for a row with total >= cut-off. "Can two cards disagree?" asks for
one with old total >= old cut-off and new total < new cut-off.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulegen.logic.blocks import Choice, best_choices, blocks_of
from rulegen.logic.space import Box, Space
from rulegen.rules.columns import Label
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.steps import as_steps

# A total as a function of the row: total(row) = sum of points[box] for each box that holds the row.
# The base points are under the box of everything.
Sum = Mapping[Box, int]


class Inequality(NamedTuple):
    """The inequality total(row) >= `least`, where the total is the sum of `points`."""

    points: Sum
    least: int

    @property
    def opposite(self) -> "Inequality":
        """The negation. Points are whole, so total < least means -total >= 1 - least."""
        return Inequality(combined((-1, self.points)), 1 - self.least)

    def plus(self, other: "Inequality") -> "Inequality":
        """Add two inequalities. Every row that meets both meets their sum.

        Rules whose points cancel drop out of the sum, which makes its bounds much tighter.
        """
        return Inequality(combined((1, self.points), (1, other.points)), self.least + other.least)


def combined(*parts: tuple[int, Sum]) -> Sum:
    """Return the linear combination of these (factor, sum) pairs, without its zero terms.

    >>> combined((1, {0b011: 20, 0b101: 5}), (-1, {0b011: 20, 0b101: 8}))
    {5: -3}
    """
    total: Counter[Box] = Counter()
    for factor, points in parts:
        total.update({box: factor * amount for box, amount in points.items()})
    return {box: amount for box, amount in total.items() if amount}


def without_slopes(rule_set: RuleSet, most_steps: int | None = None) -> RuleSet:
    """The card with a rule for each step of a slope. Its own rules keep their positions."""
    if not rule_set.has_slopes:
        return rule_set
    return replace(rule_set, rules=as_steps(rule_set.rules, most_steps).rules, headings=())


def sums_of(space: Space, rule_set: RuleSet) -> list[Sum]:
    """Return the total of each of the scorecard's scores. It must be `without_slopes`."""
    assert not rule_set.has_slopes
    scale = scale_of(rule_set)
    sums = [Counter({space.everything: score.base}) for score in scale.scores]
    for rule, box in zip(rule_set.rules, space.boxes(rule_set), strict=False):
        sums[scale.position_of(rule)][box] += rule.votes
    return list(sums)


def inequalities_for(space: Space, rule_set: RuleSet) -> dict[Label | None, list[Inequality]]:
    """For each class that can be predicted, list the inequalities under which a row gets it.

    With several scores, a class must beat each earlier one by a point, and at least tie with each
    later one.
    """
    scale, sums = scale_of(rule_set), sums_of(space, rule_set)
    labels = [score.label for score in scale.scores if score.label is not None]
    if scale.cut_offs:
        reached = [Inequality(sums[0], least) for least, _ in scale.cut_offs]
        outcomes = [*(outcome for _, outcome in scale.cut_offs), rule_set.default.outcome]
        # An outcome needs its own cut-off to be reached, and the next higher one to be missed.
        return {
            outcome: [*reached[at : at + 1], *(one.opposite for one in reached[:at][-1:])]
            for at, outcome in enumerate(outcomes)
        }
    return {
        label: [
            Inequality(combined((1, sums[at]), (-1, rival)), int(other < at))
            for other, rival in enumerate(sums)
            if other != at
        ]
        for at, label in enumerate(labels)
    }


def satisfying(space: Space, inequalities: Sequence[Inequality], within: Box) -> Box | None:
    """Find a part of the box whose rows all meet the inequalities, or None if no row does.

    Dynamic programming settles most questions of one or two inequalities, as `blocks.py` explains.
    The rest go to branch and bound. A box is dropped if some total cannot reach its `least` there,
    and returned if every total is sure to. Otherwise it is split by the rule with the most points,
    up or down, that holds for only some of its rows. The side with more points is tried first.

    >>> from rulegen import parse
    >>> card = parse(
    ...     "PREDICT AS NUMBER DECIDE BY POINTS SCALE 1 PER POINT BASE 0 POINTS "
    ...     "IF x > 5 THEN 30 POINTS IF x < 9 THEN 20 POINTS"
    ... )
    >>> space = Space(card)
    >>> (total,) = sums_of(space, card)
    >>> space.example(satisfying(space, [Inequality(total, 50)], space.everything))
    {'x': 7.0}
    >>> print(satisfying(space, [Inequality(total, 51)], space.everything))
    None
    """
    return next(all_satisfying(space, inequalities, within), None)


def all_satisfying(
    space: Space, inequalities: Sequence[Inequality], within: Box, avoiding: Sequence[Box] = ()
) -> Iterator[Box]:
    """Yield each such part, unless the space's facts and the boxes to avoid cover it."""
    pending, known = [within], [*avoiding, *space.facts]
    # Any two of the inequalities can rule out every row, or else show where to look first.
    for end in range(len(inequalities), 0, -2):
        if (likely := _meeting_both(space, inequalities[max(end - 2, 0) : end], within)) == []:
            return
        pending[1:1] = likely or ()
    while pending:
        box, branch_on = pending.pop(), (0, 0, 0)
        if known and not space.narrowed(box, known)[0]:
            continue
        for points, least in inequalities:
            space.spend(len(points) + 1)
            lowest, highest, largest_open = _bounds(space, points, box)
            if highest < least:
                break
            if lowest < least:
                branch_on = max(branch_on, largest_open)
        else:
            _, amount, other = branch_on
            if not amount:
                if not known or space.uncovered(box, avoiding):
                    yield box
                continue
            inside, outside = [box & other], list(space.outside(box, other))
            pending += outside + inside if amount > 0 else inside + outside


def _meeting_both(space: Space, pair: Sequence[Inequality], within: Box) -> list[Box] | None:
    """A box that meets one or two inequalities. It is [] if none does, and None if not known."""
    first, last = pair[0], pair[-1]
    if (blocks := blocks_of(space, [first.points, last.points], within)) is None:
        return None
    choices = [[Choice(cell.points[0], cell.points[1], cell.box) for cell in one] for one in blocks]
    found = best_choices(space, choices, first.least, last.least)
    return None if found is None else [way.box & within for way in found[len(found) // 2 :][:1]]


def _bounds(space: Space, points: Sum, box: Box) -> tuple[int, int, tuple[int, int, Box]]:
    """Bound the total within the box from below and above.

    The third result is the largest term that holds for only a part of the box, as (absolute points,
    points, the term's box). It is all zeros if there is none.
    """
    lowest = highest = 0
    largest_open = (0, 0, 0)
    for other, amount in points.items():
        if not box & ~other:
            lowest, highest = lowest + amount, highest + amount
        elif not space.is_empty(box & other):
            lowest, highest = lowest + min(amount, 0), highest + max(amount, 0)
            largest_open = max(largest_open, (abs(amount), amount, other))
    return lowest, highest, largest_open
