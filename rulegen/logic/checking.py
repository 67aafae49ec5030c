"""Finding the rules and conditions that cannot do what they seem to."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from rulegen.logic.examples import ExampleTable, Failure, example_rows, failed_examples, failed_rows
from rulegen.logic.needless import needless_rules
from rulegen.logic.row_space import RowSpace
from rulegen.logic.slips import misspelt_protected, values_out_of_range
from rulegen.logic.space import Box, OutOfBudgetError, Space
from rulegen.logic.sums import inequalities_for, satisfying, without_slopes
from rulegen.logic.trends import Breach, breaches, promise_in_words
from rulegen.rules.all_matches import matching_positions
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import (
    Condition,
    Inline,
    Membership,
    Missing,
    alternatives_of,
    simple_conditions,
)
from rulegen.rules.expressions import names_in
from rulegen.rules.points import spell_points
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.rules.seals import rules_hash
from rulegen.rules.spelling import (
    spell_cell,
    spell_condition,
    spell_conditions,
    spell_name,
    spell_value,
)
from rulegen.support.collector import collector_paused
from rulegen.support.errors import near_miss
from rulegen.support.wording import listed

_NEVER_REACHED = ("impossible", "duplicate", "shadowed")


@dataclass(frozen=True)
class Finding:
    """A rule that cannot do what it seems to. `kind` is its stable [code](review.md#check).

    `others` are the numbers of the rules that cause it. `text` is the rule itself, since its number
    may not stand in the file. A `misspelt` finding is about a statement, and has the rule 0.
    """

    kind: str
    rule: int
    message: str
    others: tuple[int, ...] = ()
    text: str = ""


@dataclass(frozen=True)
class Check:
    """The result of `check`. `proved` are the MONOTONE statements that hold, in words.

    `hash` is that of the rules, which their exports name. `examples` is the number that were run,
    with the rows of a table of them, and `failures` are those that did not get what they expect.
    """

    findings: list[Finding]
    proved: list[str] = field(default_factory=list)
    hash: str = ""
    examples: int = 0
    failures: list[Failure] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not (self.findings or self.failures)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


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
        if impossible := _impossible(space, rule_set, position, box):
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
            dead = _shadowed(space, rule_set, boxes, position)
        if not dead and space.has_derived and rule.id not in reached:
            dead = _unreached(space, rule_set, boxes, position)
        if dead:
            findings.append(dead)
        elif rows and rule.id not in firing and rule.id not in spare:
            findings.append(Finding("never-fires", rule.id, "It never fires on these rows."))
        findings += _redundant(space, rule_set, position, box)
        if not dead and space.has_or(box):
            with suppress(OutOfBudgetError):
                findings += list(_idle_in_ors(space, rule_set, boxes, position))
    findings += _protected(rule_set, rule_set.default)
    findings += _uncrossed_cut_off(rule_set)
    findings += _unreachable_classes(rule_set)
    proved = []
    for trend in rule_set.monotone:
        broken = list(_not_monotone(replace(rule_set, monotone=(trend,))))
        findings += broken
        proved += [] if broken else [promise_in_words(rule_set, trend)]
    findings += _needless(space, rule_set, boxes, findings)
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


def _needless(
    space: Space, rule_set: RuleSet, boxes: list[Box], found: list[Finding]
) -> list[Finding]:
    """This comes last, so that it takes none of the budget from the other findings."""
    ids, findings = [rule.id for rule in rule_set.with_default], []
    dead = {ids.index(one.rule) for one in found if one.kind in _NEVER_REACHED and one.rule}
    for at, later in needless_rules(space, rule_set, boxes, dead):
        others = tuple(ids[n] for n in later)
        who = listed([f"rule {one}" if one else "ELSE" for one in others], "or")
        message = f"It can go, since {who} would give each of its rows the same answer."
        findings.append(Finding("needless", ids[at], message, others))
    return findings[::-1]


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


def _not_monotone(rule_set: RuleSet) -> Iterator[Finding]:
    """Report each rule that breaks the MONOTONE statement, of which the rule set has one."""
    rules, reported, doubts = rule_set.with_default, set(), []
    name = spell_name(rule_set.monotone[0].column)
    try:
        for breach in breaches(rule_set):
            first, second = (rules[at].id for at in sorted((breach.before, breach.after)))
            others = () if second == first else (second,)
            if breach.row is None:
                message = (
                    f"No row was found that breaks the MONOTONE statement on {name} at this rule, "
                    "but none is ruled out."
                )
                doubts.append(Finding("undecided", first, message, others))
            elif first not in reported:
                reported.add(first)
                yield Finding("not-monotone", first, _in_words(rule_set, breach), others)
    except OutOfBudgetError:
        message = f"There was no budget left to tell whether the rules are monotone in {name}."
        yield Finding("undecided", rule_set.default.id, message)
    else:
        yield from doubts[: not reported]


def _in_words(rule_set: RuleSet, breach: Breach) -> str:
    name, label = breach.trend.column, breach.trend.label
    pair = [rule_set.with_default[at] for at in (breach.before, breach.after)]

    def described(rule: Rule) -> str:
        who = "the default" if rule is rule_set.default else f"rule {rule.id}"
        shares = rule_set.probabilities(rule)
        if shares and label is not None and pair[0].outcome == pair[1].outcome:
            return f"{who} ({shares[rule_set.classes.index(label)]:.2%} {spell_value(label)})"
        return f"{who} ({spell_value(rule.outcome)})"

    low, high = map(spell_cell, (breach.low, breach.high))
    others = [
        f"{spell_name(other)} is {spell_cell(value)}"
        for other, value in (breach.row or {}).items()
        if other != name
    ]
    change = f"a row goes from {described(pair[0])} to {described(pair[1])}"
    if rule_set.scale:
        change = "the points go the wrong way"
    example = f" In one such row, {listed(others)}." if others else ""
    return f"When {spell_name(name)} rises from {low} to {high}, {change}.{example}"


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


def _impossible(space: RowSpace, rule_set: RuleSet, position: int, box: Box) -> Finding | None:
    rule, whole = rule_set.rules[position], box & space.without_fractions
    if not space.is_empty(whole):
        with suppress(OutOfBudgetError):
            if space.facts and not space.uncovered(box, []):
                return Finding("impossible", rule.id, "No row meets its conditions.")
        return None
    name = next(name for name in space.axes if not space.mask(whole, name))
    is_of_axis = (test.column == name for test in space.of(rule_set).rules[position].conditions)
    tests = " AND ".join(map(spell_condition, compress(rule.conditions, is_of_axis)))
    kind = "row" if name not in space.solver.usual else space.axes[name].column.kind.value
    exception = "" if space.is_empty(box) else " A cell with a fraction still would."
    return Finding("impossible", rule.id, f"No {kind} meets {tests}.{exception}")


def _unreached(
    space: RowSpace, rule_set: RuleSet, boxes: list[Box], position: int
) -> Finding | None:
    """A rule with expressions may be dead although no proof shows it, so a row must reach it."""
    earlier = [boxes[index] for index in rule_set.policy.shadowing(position)]
    with suppress(OutOfBudgetError):
        if space.row_in(boxes[position], earlier) is not None:
            return None
    message = (
        "No row was found that reaches it, but none is ruled out. If one does, add it as an "
        "EXAMPLE."
    )
    return Finding("undecided", rule_set.rules[position].id, message)


def _shadowed(space: Space, rule_set: RuleSet, boxes: list[Box], position: int) -> Finding | None:
    """Report a rule whose every row is taken by earlier rules, and name as few as suffice."""
    rule, box = rule_set.rules[position], boxes[position]
    shadowing = rule_set.policy.shadowing(position)
    causes = [index for index in shadowing if not space.is_empty(box & boxes[index])]
    try:
        if not causes or space.uncovered(box, [boxes[index] for index in causes]):
            return None
    except OutOfBudgetError:
        return Finding(
            "undecided", rule.id, "There was no budget left to tell whether it is shadowed."
        )
    # Name one rule that covers the box alone. Failing that, drop each that the cover does not need,
    # if there are few enough and there is budget to spare.
    causes = [index for index in causes if not box & ~boxes[index]][:1] or causes
    for index in causes[::-1] if len(causes) < 50 and space.budget > 1_000_000 else ():
        fewer = [other for other in causes if other != index]
        try:
            causes = causes if space.uncovered(box, [boxes[other] for other in fewer]) else fewer
        except OutOfBudgetError:
            break
    ids = tuple(rule_set.rules[index].id for index in causes)
    who = f"Rule {ids[0]} takes" if len(ids) == 1 else f"Together, rules {listed(ids)} take"
    return Finding("shadowed", rule.id, f"{who} every row that it matches, so it never fires.", ids)


def _redundant(space: RowSpace, rule_set: RuleSet, position: int, box: Box) -> Iterator[Finding]:
    """Of two conditions that imply each other, only the later is reported."""
    rule, known = rule_set.rules[position], space.of(rule_set)
    by_column: dict[str, list[tuple[Condition, Condition]]] = {}
    for pair in reversed([*zip(known.rules[position].conditions, rule.conditions, strict=True)]):
        by_column.setdefault(pair[0].column, []).append(pair)
    for name, pairs in by_column.items():
        kept: list[Condition] = []
        for at, (test, written) in enumerate(pairs):
            others = [*kept, *(other for other, _ in pairs[at + 1 :])]
            if space.mask(space.box(others, known.columns_by_name), name) == space.mask(box, name):
                message = f"{spell_condition(written)} adds nothing to its other conditions."
                yield Finding("redundant", rule.id, message)
            else:
                kept.append(test)


def _names_codes(rule_set: RuleSet, alternative: tuple[Condition, ...]) -> bool:
    """In `x <= 5 OR x = -1`, the second test tells the reader that the special code is meant."""
    match alternative:
        case [Membership(name, values, negated=False)]:
            return {*values} <= {*rule_set.codes_of(name)}
    return False


def _idle_in_ors(
    space: RowSpace, rule_set: RuleSet, boxes: list[Box], position: int
) -> Iterator[Finding]:
    """Report an OR that the rule does not need, and each alternative that brings it no row."""
    rule, known = rule_set.rules[position], space.of(rule_set).rules[position]
    earlier = [boxes[index] for index in rule_set.policy.shadowing(position)]
    box = boxes[position]
    for test, written in reversed([*zip(known.conditions, rule.conditions, strict=True)]):
        if test.column not in space.ors or box & ~space.ors[test.column][0]:
            continue
        holding, alternatives = space.ors[test.column]
        rest = space.with_mask(box, test.column, space.axes[test.column].possible)
        if not space.uncovered(rest, [holding]):
            box, message = rest, f"{spell_condition(written)} adds nothing to its other conditions."
            yield Finding("redundant", rule.id, message)
            continue
        kept = dict(enumerate(alternatives))
        for at in reversed(range(len(alternatives))):
            if _names_codes(rule_set, alternatives_of(written)[at]):
                continue
            others = [other for index, other in kept.items() if index != at]
            if not space.uncovered(rest & kept[at], [*others, *earlier]):
                text = " AND ".join(spell_conditions(alternatives_of(written)[at]))
                why = "earlier rules or other alternatives take all of its rows"
                why = (
                    why
                    if space.uncovered(rest & kept.pop(at), [])
                    else "no row of the rule meets it"
                )
                yield Finding("redundant", rule.id, f"The alternative {text} adds nothing: {why}.")
