"""Edits of a scorecard's bins and cut-offs."""

from dataclasses import replace

from rulegen.rules.characteristics import Heading
from rulegen.rules.conditions import Condition, Missing, Range, opposite
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spans import WHOLE, Span
from rulegen.support.errors import OptionError
from rulegen.workbench.edits import (
    as_range,
    intersected,
    next_id,
    other_bins,
    rule_in,
    with_rule,
    with_rules,
)


def joined_bins(card: RuleSet, first: Rule, second: Rule) -> Condition | None:
    """The one condition that holds the rows of both, if there is one."""
    one, other = (as_range(card, rule.conditions[0]) for rule in (first, second))
    is_mixed = isinstance(one, Range) != isinstance(other, Range)
    if first.conditions[1:] or second.conditions[1:] or one.column != other.column:
        return None
    if is_mixed and not any(isinstance(test, Missing) for test in (one, other)):
        return None
    span = Span.of(one).joined(Span.of(other))
    return span.condition(one.column) if span and span != WHOLE else None


def with_bins_merged(card: RuleSet, rule_id: int, other_id: int, points: int) -> RuleSet:
    """One level bin with these points. It has the first one's number, and the comments of both."""
    first, second = rule_in(card, rule_id), rule_in(card, other_id)
    if second not in other_bins(card, rule_id) or not (test := joined_bins(card, first, second)):
        raise OptionError("Only neighbours in one characteristic can be merged, and not all bins.")
    merged = replace(
        first,
        conditions=(test,),
        votes=points,
        slope=None,
        name=first.name or second.name,
        comments=first.comments + second.comments,
    )
    return with_rules(card, {rule_id: [merged], other_id: []})


def with_bin_split(card: RuleSet, rule_id: int, test: Condition) -> RuleSet:
    """Two bins with the old one's points: its rows that pass the test, and its others."""
    rule = rule_in(card, rule_id)
    if not (rule.id and (rest := opposite([test]))):
        raise OptionError("A bin is split at one threshold, or by one list of categories.")
    try:
        first, second = (intersected([*rule.conditions, one]) for one in (test, rest))
    except OptionError:
        raise OptionError("That does not lie inside this bin.") from None
    new = replace(rule, id=next_id(card), conditions=second, comments=())
    return with_rules(card, {rule_id: [replace(rule, conditions=first), new]})


def with_characteristic(card: RuleSet, test: Condition) -> RuleSet:
    """Two new bins of no points: the rows that pass the test, and the others."""
    if any(one.name == test.column for one in card.characteristics):
        raise OptionError(f"The card has bins of {test.column} already. Split one of those.")
    for one in filter(None, (test, opposite([test]))):
        card = with_rule(card, [one], None)
    scale = scale_of(card)
    label = scale.scores[0].label if scale.scores[1:] else None
    return replace(card, headings=(*card.headings, Heading((test.column,), label)))


def with_cut_off(card: RuleSet, position: int, points: int) -> RuleSet:
    """`position` counts the cut-offs from the highest, which is 0."""
    scale = scale_of(card)
    if not 0 <= position < len(tiers := [*scale.cut_offs]):
        raise OptionError("The card has no such cut-off.")
    if not scale.actions:
        return replace(card, scale=replace(scale, cut_off=points))
    tiers[position] = tiers[position]._replace(least=points)
    if (totals := [tier.least for tier in tiers]) != sorted(set(totals), reverse=True):
        raise OptionError("A cut-off cannot reach or pass its neighbour.")
    return replace(card, scale=replace(scale, actions=tuple(tiers)))
