"""Finding the rules and conditions that cannot do what they seem to."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rulegen.logic.dead_rules import needless_findings, why_impossible, why_shadowed, why_unreached
from rulegen.logic.examples import ExampleTable, example_rows, failed_examples, failed_rows
from rulegen.logic.findings import Check, Finding
from rulegen.logic.idle_conditions import idle_in_ors, redundant_conditions
from rulegen.logic.row_space import RowSpace
from rulegen.logic.slips import misspelt_protected, values_out_of_range
from rulegen.logic.space import Box, OutOfBudgetError
from rulegen.logic.sums import inequalities_for, satisfying, without_slopes
from rulegen.logic.trend_findings import monotone_findings
from rulegen.logic.trends import promise_in_words
from rulegen.rules.all_matches import matching_positions
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import (
    Condition,
    Inline,
    Membership,
    Missing,
    simple_conditions,
)
from rulegen.rules.expressions import names_in
from rulegen.rules.points import spell_points
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.rules.seals import rules_hash
from rulegen.rules.spelling import (
    spell_conditions,
    spell_name,
    spell_value,
)
from rulegen.support.collector import collector_paused
from rulegen.support.errors import near_miss


@collector_paused()
def check(
    rule_set: RuleSet,
    rows: Rows | None = None,
    table: ExampleTable | None = None,
    header: Collection[str] = (),
) -> Check:
    """`rows` are a sample of real ones. A `table` of examples need not reach every rule.

    `header` has the names of all columns of the table that either came from.
    """
    space = RowSpace(rule_set, fractions=True)
    findings: list[Finding] = []
    boxes, firing = space.boxes(rule_set), _firing(rule_set, rows)
    reached = firing | _firing(rule_set, table and table.rows)
    reached |= _firing(rule_set, example_rows(rule_set) if rule_set.examples else None)
    spare = _spare_bins(rule_set)
    in_rows = cache(lambda name: rows.columns[name].distinct()) if rows else None
    first_with: dict[tuple[Box, int], Rule] = {}
    leaves = {leaf.id for tree in rule_set.trees if tree.is_whole for leaf in tree.leaves}
    for position, (rule, box) in enumerate(zip(rule_set.rules, boxes, strict=False)):
        findings += _unknown_categories(rule_set, rule, in_rows)
        findings += _protected(rule_set, rule)
        slips = list(dict.fromkeys(values_out_of_range(rule_set, rule)))
        if impossible := why_impossible(space, rule_set, position, box):
            findings.append(replace(impossible, message=" ".join([impossible.message, *slips])))
            continue
        findings += [Finding("out-of-range", rule.id, message) for message in slips]
        # Trees often have leaves with the same conditions, and each part has bins of its own.
        is_leaf, dead = rule.id in leaves, None
        original = rule if is_leaf else first_with.setdefault((box, rule.part), rule)
        if original is not rule and rule_set.policy.repeats(rule, original):
            other = "" if original.outcome == rule.outcome else ", which has another outcome"
            message = f"It matches the same rows as rule {original.id}{other}."
            dead = Finding("duplicate", rule.id, message, (original.id,))
        else:
            dead = why_shadowed(space, rule_set, boxes, position)
        if not dead and space.has_derived and rule.id not in reached:
            dead = why_unreached(space, rule_set, boxes, position)
        if dead:
            findings.append(dead)
        elif rows and rule.id not in firing and rule.id not in spare:
            findings.append(Finding("never-fires", rule.id, "It never fires on these rows."))
        findings += redundant_conditions(space, rule_set, position, box)
        if not dead and space.has_or(box):
            with suppress(OutOfBudgetError):
                findings += list(idle_in_ors(space, rule_set, boxes, position))
    findings += _protected(rule_set, rule_set.default)
    findings += _uncrossed_cut_off(rule_set)
    findings += _unreachable_classes(rule_set)
    proved = []
    for trend in rule_set.monotone:
        broken = list(monotone_findings(replace(rule_set, monotone=(trend,))))
        findings += broken
        proved += [] if broken else [promise_in_words(rule_set, trend)]
    findings += needless_findings(space, rule_set, boxes, findings)
    by_id = {rule.id: rule for rule in rule_set.with_default}
    findings = [replace(found, text=_spelled(rule_set, by_id[found.rule])) for found in findings]
    for name, message in misspelt_protected(rule_set, header):
        statement = f"PROTECTED {spell_name(name)}"
        findings.append(Finding("misspelt", rule_set.default.id, message, text=statement))
    return Check(
        findings,
        proved,
        rules_hash(rule_set),
        len(rule_set.examples) + (table.rows.count if table else 0),
        [*failed_examples(rule_set), *(failed_rows(rule_set, table) if table else ())],
    )


def _spare_bins(rule_set: RuleSet) -> set[int]:
    """The bins that a card should have even if no row is in them.

    They are those without points, and those for missing values and unlisted categories.
    """

    def is_for_the_rest(test: Condition) -> bool:
        if isinstance(test, Missing):
            return not test.negated
        is_text = rule_set.columns_by_name[test.column].kind is Kind.TEXT
        return isinstance(test, Membership) and test.negated and is_text

    groups = rule_set.characteristics if rule_set.headings else ()
    bins = (rule for one in groups if one.heading for rule in one.rules)
    return {
        one.id
        for one in bins
        if not any(one.possible_votes) or any(map(is_for_the_rest, one.conditions))
    }


def _protected(rule_set: RuleSet, rule: Rule) -> Iterator[Finding]:
    if not rule_set.protected:
        return
    known = rule_set.derivations
    uses = [("It tests", test.column) for test in simple_conditions(rule.conditions)]
    uses += [(f"Its {x.name} takes", name) for x in rule.outputs for name in names_in(x.value)]
    for name in rule_set.protected:
        for verb, used in uses:
            sources = {*known.needed_for([used]), *known.inputs_of(used)}
            if name.casefold() in map(str.casefold, sources):
                shown = used if isinstance(used, Inline) else spell_name(used)
                way = "" if name.casefold() == used.casefold() else f"{shown}, and so "
                yield Finding(
                    "protected", rule.id, f"{verb} {way}{spell_name(name)}, which is PROTECTED."
                )
                break


def _spelled(rule_set: RuleSet, rule: Rule) -> str:
    if rule is rule_set.default:
        return "The base" if rule_set.scale else f"ELSE {spell_value(rule.outcome)}"
    tests = " AND ".join(spell_conditions(rule_set.shown(rule))) or "TRUE"
    if rule_set.scale:
        return f"IF {tests} THEN {spell_points(rule_set.scale, rule)}"
    return f"IF {tests} THEN {spell_value(rule.outcome)}"


def _uncrossed_cut_off(rule_set: RuleSet) -> Iterator[Finding]:
    """Report a cut-off that a calibration's probabilities all lie on one side of."""
    if (scale := rule_set.scale) and (cut_off := scale.least_probability) is not None:
        curves = [score.curve for score in scale.scores if score.curve]
        lowest, highest = np.mean([curve.extremes for curve in curves], axis=0)
        if not lowest < cut_off <= highest:
            lost = spell_value(
                scale.scores[0].label if cut_off > highest else rule_set.default.outcome
            )
            message = (
                f"No row can be {lost}: the cut-off is {cut_off:.6g}, and the calibration gives "
                f"from {lowest:.6g} to {highest:.6g}."
            )
            yield Finding("impossible", rule_set.default.id, message)


def _unreachable_classes(rule_set: RuleSet) -> Iterator[Finding]:
    """Report each class of a scorecard for which no row can have the points."""
    if rule_set.scale and rule_set.classes and not (rule_set.beyond_proofs or rule_set.trees):
        rule_set = without_slopes(rule_set)
        space = RowSpace(rule_set, fractions=True)
        with suppress(OutOfBudgetError):
            for label, inequalities in inequalities_for(space, rule_set).items():
                if not satisfying(space, inequalities, space.everything):
                    message = f"No row can have the points for {spell_value(label)}."
                    yield Finding("impossible", rule_set.default.id, message)


def _firing(rule_set: RuleSet, rows: Rows | None) -> set[int]:
    """The rules that have a say in the answer of some row."""
    if rows is None:
        return set()
    if rule_set.policy.shares_rows:
        return {rule_set.rules[at].id for at in matching_positions(rule_set, rows)}
    return set(np.unique(decide(rule_set, rows).rule).tolist())


def _unknown_categories(
    rule_set: RuleSet, rule: Rule, in_rows: Callable[[str], list[Any]] | None
) -> Iterator[Finding]:
    """Where a column does not declare all its categories, those `in_rows` count too."""
    for test in simple_conditions(rule.conditions):
        column = rule_set.columns_by_name[test.column]
        # TRUE and FALSE cannot be misspelt, whether or not a row has them.
        is_exempt = test.column in rule_set.derived or column.kind is Kind.BOOLEAN
        if is_exempt or not (isinstance(test, Membership) and column.is_categorical):
            continue
        known = column.categories
        if column.has_others or not known:
            known = (*known, *in_rows(test.column)) if in_rows else ()
        for value in test.values if known else ():
            if value not in known:
                hint = near_miss(value, map(str, known)) if isinstance(value, str) else ""
                message = (
                    f"{spell_value(value)} is not among the categories of {test.column!r}.{hint}"
                )
                yield Finding("unknown-category", rule.id, message)
