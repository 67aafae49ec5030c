"""Making a card's predictions of a number add up to the real total, and stay within its range."""

import math
from collections.abc import Callable
from dataclasses import replace

from rulegen.learn.points.rounding import BASE_DIGITS, PointRounding
from rulegen.measure.tallies import ERROR, EXPECTED, NOT_TAKEN, SUMS, WEIGHT, Counted, Tally
from rulegen.rules.factors import FACTOR_STEP
from rulegen.rules.losses import POISSON
from rulegen.rules.points import scale_of
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet

# Counts a rule set on the whole table.
Count = Callable[[RuleSet], Counted]


def balanced_card(card: RuleSet, count: Count) -> RuleSet:
    """If no amount is negative but a total could be, the card is also made NEVER NEGATIVE."""
    card = _with_base_for(card, count(card).tally)
    scale = scale_of(card)
    if scale.multiplies or scale.never_negative:
        return card
    # A row may meet any of the rules that overlap, and at most one of a characteristic's bins.
    groups = [one.rules for one in card.characteristics if one.heading]
    binned = {rule.id for rules in groups for rule in rules}
    groups += [(rule,) for rule in card.rules if rule.id not in binned]
    losses = (min(0, *(n for rule in rules for n in rule.possible_votes)) for rules in groups)
    if scale.scores[0].base + sum(losses) >= 0 or _has_negatives(card, count):
        return card
    card = replace(card, scale=replace(scale, never_negative=True))
    return _with_base_for(card, count(card).tally)


def _has_negatives(card: RuleSet, count: Count) -> bool:
    """Poisson's loss takes every other amount, so a count under it tells, in an engine too."""
    constant = RuleSet((), Rule(DEFAULT_ID, (), 1.0), (), (), card.target, loss=POISSON.name)
    constant = replace(constant, target_markers=card.target_markers, exposure=card.exposure)
    return bool(count(constant).tally.decided[:, SUMS + NOT_TAKEN].any())


def _with_base_for(card: RuleSet, counts: Tally) -> RuleSet:
    scale, sums = scale_of(card), counts.decided[:, SUMS:].sum(axis=0)
    (score,) = scale.scores
    if scale.multiplies:
        shift = FACTOR_STEP * math.log2(1 + sums[ERROR] / sums[EXPECTED])
    else:
        shift = sums[ERROR] / sums[WEIGHT] / scale.step
    base = PointRounding(scale.multiplies).level(score.base + float(shift), digits=BASE_DIGITS)
    return replace(card, scale=replace(scale, scores=(replace(score, base=base),)))
