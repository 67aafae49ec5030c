"""Actual beside expected: the figures that a pricing team reads for rules that predict a number.

Under an exposure, each mean is a rate: the sum of the target over the sum of the exposure.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.measure.tallies import (
    DEVIANCE,
    DEVIANCE_FROM_ONE,
    ERROR,
    EXPECTED,
    LABELLED,
    NOT_TAKEN,
    SUMS,
    WEIGHT,
    Tally,
    numeric_predictions,
)
from rulegen.rules.characteristics import Characteristic
from rulegen.rules.conditions import Bound, Condition
from rulegen.rules.factors import factor_of
from rulegen.rules.losses import SQUARED
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.sloping import span_of
from rulegen.rules.spelling import as_typed, spell_condition, spell_conditions, spell_name
from rulegen.support.arrays import Floats
from rulegen.support.wording import rounded_amount

_N_TENTHS, _MOST_PARTS = 10, 4


@dataclass(frozen=True)
class Amounts:
    """Some rows, with the mean of their `actual` values and of the predictions for them.

    `weight` is their exposure or their weight. A bin has what it `gives`, in words, and its `rule`.
    A slope may hold most rows, so it also has the figures of its `parts`.
    """

    name: str
    rows: int
    weight: float
    actual: float | None
    expected: float | None
    gives: str = ""
    rule: int | None = None
    parts: list["Amounts"] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        """Actual over expected. Above 1, the rules predict too little."""
        return self.actual / self.expected if self.actual is not None and self.expected else None


@dataclass(frozen=True)
class CharacteristicAmounts:
    name: str
    bins: list[Amounts]


@dataclass(frozen=True)
class Pricing:
    """`deviance` is a mean, and `explained` is the share by which it is below that of one mean.

    Both are None if the `loss` cannot take some value or prediction. `tenths` go from the lowest
    predictions up, and `lift` is the actual mean of the last over that of the first.
    """

    loss: str
    exposure: str | None
    all_rows: Amounts
    deviance: float | None
    explained: float | None
    lift: float | None
    tenths: list[Amounts]
    characteristics: list[CharacteristicAmounts]


def with_parts_of_slopes(card: RuleSet) -> RuleSet:
    """The card with a rule for each part of a slope. Those give nothing, but get counted."""
    parts = [tests for rule in card.rules for tests in _parts(rule)]
    first = max((rule.id for rule in card.rules), default=0) + 1
    added = (Rule(number, tests, 0.0, votes=0) for number, tests in enumerate(parts, first))
    return replace(card, rules=(*card.rules, *added), headings=()) if parts else card


def _parts(rule: Rule) -> list[tuple[Condition, ...]]:
    """The conditions of some equally wide ranges of a slope, which meet at its steps."""
    if (slope := rule.stepped_slope) is None:
        return []
    span = span_of(rule.conditions)
    steps = slope.steps_within(span)
    if (n_parts := min(len(steps) // 2, _MOST_PARTS)) < 2:
        return []
    cuts = [
        as_typed(slope.threshold(steps[at * len(steps) // n_parts])) for at in range(1, n_parts)
    ]
    lows, highs = ([Bound(cut, is_low) for cut in cuts] for is_low in (True, False))
    return [
        tuple(
            replace(span, low=low, high=high) if test is span else test for test in rule.conditions
        )
        for low, high in zip([span.low, *lows], [*highs, span.high], strict=True)
    ]


def pricing_of(rule_set: RuleSet, counts: Tally, by_part: Tally) -> Pricing:
    """`by_part` are the counts of the rules `with_parts_of_slopes`."""
    predictions, lines = numeric_predictions(rule_set, counts)
    loss, whole = rule_set.measured_loss, lines.sum(axis=0)
    all_rows, sums = _group("all rows", whole), whole[SUMS:]
    deviance = explained = None
    if not sums[NOT_TAKEN] and all_rows.actual is not None:
        deviance = float(sums[DEVIANCE] / sums[WEIGHT])
    if deviance is not None and loss != SQUARED:
        # For any of these losses, the deviance from 1 is that from the mean plus the mean's own.
        of_the_mean = float(loss.deviances(np.array(all_rows.actual), 1.0))
        without_rules = float(sums[DEVIANCE_FROM_ONE] / sums[WEIGHT]) - of_the_mean
        explained = 1 - deviance / without_rules if without_rules > 1e-12 else None
    tenths = _tenths(predictions, lines)
    lowest, highest = tenths[0].actual or 0, tenths[-1].actual or 0
    groups = () if rule_set.trees else rule_set.characteristics
    return Pricing(
        loss.name,
        rule_set.exposure,
        all_rows,
        deviance,
        explained,
        highest / lowest if lowest > 0 and tenths[1:] else None,
        tenths,
        [CharacteristicAmounts(one.name, _bins(rule_set, one, by_part)) for one in groups],
    )


def _group(name: str, line: Floats, gives: str = "", rule: int | None = None) -> Amounts:
    rows, sums = int(line[LABELLED]), line[SUMS:]
    if not rows:
        return Amounts(name, 0, 0.0, None, None, gives, rule)
    expected = float(sums[EXPECTED] / sums[WEIGHT])
    actual = float((sums[EXPECTED] + sums[ERROR]) / sums[WEIGHT])
    # Rows that all have zero leave a rounding error.
    actual = actual if abs(actual) > 1e-12 * abs(expected) else 0.0
    return Amounts(name, rows, float(sums[WEIGHT]), actual, expected, gives, rule)


def _tenths(predictions: Floats, lines: Floats) -> list[Amounts]:
    """Rows with the same prediction stay together, so there may be fewer than ten groups."""
    order = [at for at in np.argsort(predictions).tolist() if lines[at, SUMS + WEIGHT] > 0]
    predictions, lines = predictions[order], lines[order]
    distinct, line_of = np.unique(predictions, return_inverse=True)
    weights = np.bincount(line_of, lines[:, SUMS + WEIGHT])
    tenth_of = (_N_TENTHS * (weights.cumsum() - weights / 2) / weights.sum()).astype(np.intp)
    groups = []
    for tenth in np.unique(tenth_of):
        ends = dict.fromkeys(map(rounded_amount, distinct[tenth_of == tenth][[0, -1]].tolist()))
        groups.append(_group(" to ".join(ends), lines[tenth_of[line_of] == tenth].sum(axis=0)))
    return groups


def _bins(card: RuleSet, one: Characteristic, counts: Tally) -> list[Amounts]:
    """A bin predicts nothing by itself, so its line has the actual values in place of errors."""
    scale, lines = scale_of(card), counts.described.copy()
    lines[:, SUMS + ERROR] -= lines[:, SUMS + EXPECTED]
    starts = np.cumsum([len(card.rules), *(len(_parts(rule)) for rule in card.rules)])

    def part(rule: Rule, line: Floats) -> Amounts:
        first, *_, last = rule.possible_votes
        ends = (
            f"×{rounded_amount(factor_of(n))}" if scale.multiplies else f"{n:+d}"
            for n in (first, last)
        )
        return _group(spell_condition(span_of(rule.conditions)), line, " to ".join(ends))

    bins = []
    for at, rule in zip(one.positions, one.rules, strict=True):
        pairs = zip(_parts(rule), lines[starts[at] :], strict=False)
        parts = [part(replace(rule, conditions=tests), line) for tests, line in pairs]
        text = " AND ".join(spell_conditions(card.shown(rule)))
        text = f"ANY OTHER {spell_name(one.name)}" if rule is one.other_bin else text
        whole = _group(text, lines[at], scale.shown(rule.votes, rule.slope), rule.id)
        bins.append(replace(whole, parts=parts))
    if one.has_few_bins and one.has_neutral_bin:
        rest = lines[-1] - lines[list(one.positions)].sum(axis=0)
        bins.append(_group(one.neutral_in_words, rest, scale.shown(0)))
    return bins
