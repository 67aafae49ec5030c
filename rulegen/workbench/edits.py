"""Edits of a rule set. Each gives a new one, and leaves the rest of it as it was.

A rule is named by its number, and a condition by its position in the rule, from 0.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from rulegen.export.documents.text import render_text
from rulegen.load.text.rule_text import parse_rules
from rulegen.rules.columns import Label, Value
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spans import WHOLE, Span
from rulegen.rules.spelling import spell_value
from rulegen.support.errors import OptionError, ParseError
from rulegen.workbench.rows import bare_list

Side = Literal["low", "high"]


def rule_in(rule_set: RuleSet, rule_id: int) -> Rule:
    for rule in rule_set.with_default:
        if rule.id == rule_id:
            return rule
    raise OptionError(f"There is no rule {rule_id}.")


def condition_in(rule_set: RuleSet, rule_id: int, at: int) -> Condition:
    conditions = rule_in(rule_set, rule_id).conditions
    if not 0 <= at < len(conditions):
        raise OptionError(f"Rule {rule_id} has no condition at position {at}.")
    return conditions[at]


def parse_unseen(text: str) -> RuleSet:
    """Nobody has this text before them, so an error names no line."""
    try:
        return parse_rules(text)
    except ParseError as error:
        raise OptionError(error.diagnostic.message if error.diagnostic else str(error)) from None


def parse_conditions(rule_set: RuleSet, text: str) -> tuple[Condition, ...]:
    """What would stand between IF and THEN in these rules."""
    if not text.strip():
        raise OptionError("Type a condition, such as amount > 5000.")
    bare = bare_list(rule_set, [])
    found = parse_unseen(f"{render_text(bare)}\nIF {text}\nTHEN 1")
    if found.rules[1:] or (found.columns, found.lets) != (bare.columns, bare.lets):
        raise OptionError("Type only conditions here, without IF or THEN.")
    return found.rules[0].conditions


def with_rules(rule_set: RuleSet, changed: Mapping[int, Sequence[Rule]]) -> RuleSet:
    """Each of these numbers gives way to its rules, which may be none.

    A CHARACTERISTIC line goes with its last bin.
    """
    rules = tuple(new for rule in rule_set.rules for new in changed.get(rule.id, [rule]))
    (default,) = changed.get(DEFAULT_ID, [rule_set.default])
    left = {rule.id for rule in rules}
    used = [one.heading for one in rule_set.characteristics if left & {r.id for r in one.rules}]
    headings = tuple(heading for heading in rule_set.headings if heading in used)
    return replace(rule_set, rules=rules, default=default, headings=headings)


def with_rule(rule_set: RuleSet, conditions: Sequence[Condition], outcome: Label | None) -> RuleSet:
    """A new last rule. In a scorecard it has no points yet, and is for the first score."""
    rule = Rule(next_id(rule_set), tuple(conditions), outcome)
    if rule_set.scale:
        label = rule_set.scale.scores[0].label
        rule = replace(rule, outcome=0.0 if label is None else label, votes=0)
    return replace(rule_set, rules=(*rule_set.rules, rule))


def without_rule(rule_set: RuleSet, rule_id: int) -> RuleSet:
    if not rule_in(rule_set, rule_id).id:
        raise OptionError("The last resort, ELSE, cannot be dropped.")
    for number, example in enumerate(rule_set.examples, 1):
        if example.rule == rule_id:
            name = spell_value(example.name) if example.name else number
            raise OptionError(f"The example {name} names this rule. Change it in the text first.")
    return with_rules(rule_set, {rule_id: []})


def with_rule_moved(rule_set: RuleSet, rule_id: int, places: int) -> RuleSet:
    """So many places down, or up if that is negative."""
    rule = rule_in(rule_set, rule_id)
    others = [one for one in rule_set.rules if one is not rule]
    if not rule.id or not 0 <= (at := rule_set.rules.index(rule) + places) <= len(others):
        raise OptionError("This rule can go no further.")
    return replace(rule_set, rules=(*others[:at], rule, *others[at:]))


def with_name(rule_set: RuleSet, rule_id: int, name: str) -> RuleSet:
    rule = replace(rule_in(rule_set, rule_id), name=name.strip() or None)
    return with_rules(rule_set, {rule_id: [rule]})


def with_outcome(rule_set: RuleSet, rule_id: int, outcome: Label | None) -> RuleSet:
    return with_rules(rule_set, {rule_id: [replace(rule_in(rule_set, rule_id), outcome=outcome)]})


def with_points(rule_set: RuleSet, rule_id: int, points: int) -> RuleSet:
    return with_rules(rule_set, {rule_id: [replace(rule_in(rule_set, rule_id), votes=points)]})


def with_conditions(rule_set: RuleSet, rule_id: int, added: Iterable[Condition]) -> RuleSet:
    if not (rule := rule_in(rule_set, rule_id)).id:
        raise OptionError("ELSE takes all other rows, so it has no conditions. Add a rule.")
    rule = replace(rule, conditions=intersected([*rule.conditions, *added]))
    return with_rules(rule_set, {rule_id: [rule]})


def without_condition(rule_set: RuleSet, rule_id: int, at: int) -> RuleSet:
    condition_in(rule_set, rule_id, at)
    if not (rule := _swapped(rule_in(rule_set, rule_id), at, None)).conditions:
        raise OptionError("This is the rule's only condition. Drop the rule instead.")
    return with_rules(rule_set, {rule_id: [rule]})


def with_threshold(rule_set: RuleSet, rule_id: int, at: int, side: Side, value: Value) -> RuleSet:
    """In a scorecard, the bin on the other side of the threshold follows."""
    test = condition_in(rule_set, rule_id, at)
    if not (isinstance(test, Range) and (old := getattr(test, side))):
        raise OptionError(f"This condition has no {side} threshold.")
    other: Side = "high" if side == "low" else "low"

    def bounded(one: Range, end: Side, inclusive: bool) -> Range:
        new = Bound(value, inclusive)
        one = replace(one, low=new) if end == "low" else replace(one, high=new)
        if not Span.of(one).narrowed(WHOLE).has_values:
            advice = " Merge the bins instead." * bool(rule_set.scale)
            raise OptionError(f"That passes the next threshold of {one.column}.{advice}")
        return one

    rule = rule_in(rule_set, rule_id)
    changed = {rule_id: [_swapped(rule, at, bounded(test, side, old.inclusive))]}
    for sibling in other_bins(rule_set, rule_id):
        for place, one in enumerate(as_range(rule_set, one) for one in sibling.conditions):
            if (
                isinstance(one, Range)
                and one.column == test.column
                and _touch(getattr(one, other), old)
            ):
                moved = bounded(one, other, not old.inclusive)
                changed[sibling.id] = [_swapped(sibling, place, moved)]
    return with_rules(rule_set, changed)


def with_ticks(
    rule_set: RuleSet, rule_id: int, at: int, ticks: Mapping[Value | None, bool]
) -> RuleSet:
    """Let these categories pass or fail. None stands for a missing value.

    In a scorecard, a ticked value leaves the bin that it was in.
    """
    test = _ticked(condition_in(rule_set, rule_id, at), ticks)
    if test is None:
        raise OptionError("With these ticks, every row or none would pass.")
    changed = {rule_id: [_swapped(rule_in(rule_set, rule_id), at, test)]}
    taken = {value: False for value, is_ticked in ticks.items() if is_ticked}
    for sibling in other_bins(rule_set, rule_id):
        one, *more = sibling.conditions
        if not more and one.column == test.column and any(map(one.passes, taken)):
            left = _ticked(one, taken)
            changed[sibling.id] = [_swapped(sibling, 0, left)] if left else []
    return with_rules(rule_set, changed)


def as_range(rule_set: RuleSet, test: Condition) -> Condition:
    """A bin of one amount, such as months = 0, as the range from it to itself."""
    if not isinstance(test, Membership) or test.negated or test.values[1:]:
        return test
    is_code = test.values[0] in rule_set.codes_of(test.column)
    if is_code or rule_set.columns_by_name[test.column].is_categorical:
        return test
    end = Bound(test.values[0], inclusive=True)
    return Range(test.column, end, end, test.or_missing)


def other_bins(rule_set: RuleSet, rule_id: int) -> list[Rule]:
    """Those under the same CHARACTERISTIC line."""
    for one in rule_set.characteristics:
        if one.heading and any(rule.id == rule_id for rule in one.rules):
            return [rule for rule in one.rules if rule.id != rule_id]
    return []


def next_id(rule_set: RuleSet) -> int:
    return max(rule.id for rule in rule_set.with_default) + 1


def intersected(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Two bounds or two lists on one column become one condition, in the place of the first."""
    found: list[Condition] = []
    for test in conditions:
        for at, earlier in enumerate(found):
            is_mixed = {type(earlier), type(test)} == {Range, Membership}
            if earlier.column == test.column and not is_mixed:
                span = Span.of(earlier).narrowed(Span.of(test))
                if not (span.has_values or span.missing):
                    raise OptionError(f"No value of {test.column} meets both of its conditions.")
                found[at] = span.condition(test.column)
                break
        else:
            found.append(test)
    return tuple(found)


def _touch(one: Bound | None, other: Bound) -> bool:
    return one == Bound(other.value, not other.inclusive)


def _swapped(rule: Rule, at: int, test: Condition | None) -> Rule:
    tests = (*rule.conditions[:at], *filter(None, [test]), *rule.conditions[at + 1 :])
    rule, slope = replace(rule, conditions=tests), rule.stepped_slope
    low: Any = test.low.value if isinstance(test, Range) and test.low else None
    if not slope or low is None or low >= slope.start:
        return rule
    # A slope cannot start inside its bin, so the same line is drawn on by whole steps.
    steps = math.ceil((slope.start - low) / slope.each)
    start = float(f"{slope.start - steps * slope.each:.15g}")
    return replace(rule, votes=rule.votes - steps * slope.votes, slope=replace(slope, start=start))


def _ticked(test: Condition, ticks: Mapping[Value | None, bool]) -> Condition | None:
    """None if it comes to no condition, since all rows pass or none."""
    missing = ticks.get(None, test.passes(None))
    if isinstance(test, Range):
        return replace(test, or_missing=missing)
    span = Span.of(test)
    listed = dict.fromkeys(() if isinstance(test, Missing) else test.values, not span.negated)
    listed |= {value: is_ticked for value, is_ticked in ticks.items() if value is not None}
    values = tuple(value for value, passes in listed.items() if passes != span.negated)
    if values:
        return Membership(test.column, values, span.negated, missing)
    span = Span(negated=span.negated, missing=missing)
    return None if span in (WHOLE, WHOLE.complement) else span.condition(test.column)
