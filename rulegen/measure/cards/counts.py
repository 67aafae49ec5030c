"""A scorecard's rows, counted by total, by rule and by bin.

A row of the adverse class is called bad here, and any other labelled row good.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.logic.bins import bins_of
from rulegen.measure import tallies
from rulegen.measure.counters import Question
from rulegen.measure.ranking import Ranking
from rulegen.measure.tallies import SUMS, Counted
from rulegen.rules.characteristics import Characteristic, Heading
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.points import adverse_of, scale_of
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_conditions
from rulegen.support.arrays import Floats, Ints

# The columns of a line of counts. Shares come from SIZE, which is the rows or else their weight.
# BAD and GOOD are weights too, and leave out the rows that have no outcome.
ROWS, SIZE, BAD, GOOD = range(4)

# Counts a rule set for each segment of the table or, under the empty name, for all of it.
Count = Callable[[Question], dict[str, Counted]]


def is_binary_card(rule_set: RuleSet) -> bool:
    return rule_set.scale is not None and rule_set.scale.cut_off is not None


def bad_class(card: RuleSet) -> Label:
    """The adverse class or, where nothing tells which that is, the one that the points are for.

    But a scale such as "600 points mean 50 to 1" is always for the favourable class.
    """
    if (label := adverse_of(card)) is None:
        score = scale_of(card).scores[0]
        label = card.default.outcome if score.odds > 1 else score.label
    assert label is not None
    return label


def risk_of_a_point(card: RuleSet) -> int:
    """1 if more points mean more risk, and -1 if they mean less."""
    return 1 if scale_of(card).scores[0].label == bad_class(card) else -1


class CardCounts(NamedTuple):
    """`by_total` has a line for each of `totals`, which ascend. `by_rule` has each rule's matches.

    A weight of 1 tells as much as `rows_per_weight` independent rows would.
    """

    totals: Ints
    by_total: Floats
    by_rule: Floats
    rows_per_weight: float

    @property
    def whole(self) -> Floats:
        whole: Floats = self.by_total.sum(axis=0)
        return whole

    def ranking(self, card: RuleSet) -> Ranking | None:
        risks, lines = self.totals * risk_of_a_point(card), self.by_total
        return Ranking.of(risks, lines[:, BAD], lines[:, GOOD], self.rows_per_weight)


def card_counts(card: RuleSet, count: Count, weight: str | None) -> dict[str, CardCounts]:
    """With weights, shares are of the rows with an outcome or, if there are none, of all rows."""
    question = Question(weight)
    counts, bad = count(question), card.classes.index(bad_class(card))
    if weight and not any(one.tally.n_labelled for one in counts.values()):
        question = question._replace(ignores_outcomes=True)
    sized = count(question)

    def total_weight(found: dict[str, Counted]) -> float:
        return float(sum(one.tally.decided[:, SUMS:].sum() for one in found.values()))

    rows_per_weight = 1 / ((card.origin and card.origin.clustering) or 1)
    # Relative weights have a mean of 1, and Kish's effective size is sum(w)**2 / sum(w**2). Any
    # other weights are counts of rows.
    if weight and 0 < total_weight(sized) < sum(c.tally.n_labelled for c in sized.values()) + 0.5:
        squares = count(question._replace(squared=True))
        rows_per_weight *= total_weight(sized) / total_weight(squares)

    def lines(outcomes: Floats, sizes: Floats) -> Floats:
        rows, sums = outcomes[:, tallies.ROWS], outcomes[:, SUMS:]
        size = sizes[:, SUMS:].sum(axis=1) if weight else rows
        return np.column_stack([rows, size, sums[:, bad], np.delete(sums, bad, 1).sum(axis=1)])

    return {
        name: CardCounts(
            np.zeros(0, dtype=np.int64) if tally.totals is None else tally.totals[:, 0],
            lines(tally.decided, sized[name].tally.decided),
            lines(tally.described, sized[name].tally.described)[:-1],
            rows_per_weight,
        )
        for name, (tally, _) in counts.items()
    }


def with_rest(lines: Floats, whole: Floats) -> Floats:
    """The lines, and a last one for the rows that are in none of them."""
    rest = whole - lines.sum(axis=0)
    # Sums of weights leave a rounding error where no row is left.
    return np.vstack([lines, np.where(rest > 1e-9 * whole, rest, 0) * (rest[ROWS] > 0)])


class ShownBin(NamedTuple):
    """A row is in it if it meets all conditions of one of the `alternatives`.

    `rule` is the rule that is just this bin, if there is one. The neutral bin has no alternatives.
    """

    text: str
    alternatives: tuple[tuple[Condition, ...], ...]
    points: int
    rule: Rule | None = None

    @property
    def ends(self) -> list[int]:
        """Its points or, on a slope in steps, those of its lowest and its highest values."""
        points = (
            self.rule.possible_votes if self.rule and self.rule.stepped_slope else [self.points]
        )
        return list(dict.fromkeys([points[0], points[-1]]))


@dataclass(frozen=True)
class ShownBins:
    """Bins that hold each row once. `positions` are those of the rules that give their points.

    If it `is_summed`, the rules are steps that add up, and the bins are their sums.
    """

    name: str
    heading: Heading | None
    bins: list[ShownBin]
    positions: list[int]
    is_summed: bool = False


def binnings_of(card: RuleSet) -> list[ShownBins]:
    """One for each characteristic. Rules of several columns that overlap each get their own."""
    found = []
    characteristics = () if card.trees else card.characteristics
    sums = bins_of(card) if any(not one.heading for one in characteristics) else {}
    for one in characteristics:
        positions = list(one.positions)
        if not (one.heading or one.columns[1:] or any(rule.slope for rule in one.rules)):
            steps = [
                _bin(card, [(test,) for test in tests] or [()], points)
                for tests, points in sums[one.label, one.columns[0].name]
            ]
            found.append(ShownBins(one.name, None, steps, positions, is_summed=True))
        elif one.is_binned:
            found.append(_of_rules(card, one, one.name, positions))
        else:
            found += [
                _of_rules(card, one, f"{one.name} (rule {card.rules[at].id})", [at])
                for at in positions
            ]
    return found


def _of_rules(card: RuleSet, one: Characteristic, name: str, positions: list[int]) -> ShownBins:
    rules = [card.rules[at] for at in positions]
    bins = [_bin(card, [rule.conditions], rule.votes)._replace(rule=rule) for rule in rules]
    neutral = one.neutral_in_words if one.heading else "any other row"
    return ShownBins(
        name, one.heading, bins + [ShownBin(neutral, (), 0)] * bool(neutral), positions
    )


def _bin(card: RuleSet, alternatives: list[tuple[Condition, ...]], points: int) -> ShownBin:
    shown = (card.shown(Rule(DEFAULT_ID, tests, None)) for tests in alternatives)
    text = " OR ".join(" AND ".join(spell_conditions(tests)) or "any value" for tests in shown)
    return ShownBin(text, tuple(alternatives), points)


def lines_by_bin(
    card: RuleSet,
    binnings: list[ShownBins],
    counts: CardCounts,
    count: Callable[[RuleSet, Question], Counted],
    weight: str | None,
) -> list[Floats]:
    """Bins that are rules have been counted already. The others take one more scan."""
    summed = [one for binning in binnings if binning.is_summed for one in binning.bins]
    tests = [tests for one in summed for tests in one.alternatives]
    label, extra = card.classes[0], counts.by_rule[:0]
    if tests:
        apart = RuleSet(
            tuple(Rule(number, one, label) for number, one in enumerate(tests, 1)),
            Rule(DEFAULT_ID, (), label),
            card.columns,
            card.classes,
            card.target,
            target_markers=card.target_markers,
            lets=card.lets,
        )
        matches = card_counts(card, lambda q: {"": count(apart, q._replace(matching=True))}, weight)
        extra = matches[""].by_rule
    left = iter(extra)
    return [
        np.array([np.sum([next(left) for _ in one.alternatives], axis=0) for one in binning.bins])
        if binning.is_summed
        else with_rest(counts.by_rule[binning.positions], counts.whole)[: len(binning.bins)]
        for binning in binnings
    ]
