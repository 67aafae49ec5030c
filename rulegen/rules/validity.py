"""What must hold of any rule set, so that no loader or exporter has to check it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from numbers import Real

from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.condition_table import ConditionTable
from rulegen.rules.conditions import (
    Condition,
    Inline,
    Membership,
    Range,
    alternatives_of,
    values_of,
)
from rulegen.rules.derived import Derivations
from rulegen.rules.expressions import Constant, Field, is_test, kind_of
from rulegen.rules.losses import LOSSES
from rulegen.rules.policies import Policy
from rulegen.rules.record import Sought, Special, Trend
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.scale import Scale
from rulegen.rules.spelling import as_kind, spell_value
from rulegen.support.errors import RuleError, suggest

# An output's name is a field in every language and a column in every engine, so it is a plain one.
_OUTPUT_NAME = re.compile("[A-Za-z][A-Za-z0-9_]{0,39}")
_USUAL_OUTPUT = re.compile(
    r"prediction|confidence|rule|points|probabilities|probability_.*|reasons|reason_\d+|problem|row",
    re.IGNORECASE,
)
MOST_OUTPUTS = 50


def check_parts(
    rules: Sequence[Rule],
    default: Rule,
    columns: Sequence[Column],
    classes: Sequence[Label],
    derivations: Derivations,
    table: ConditionTable,
) -> None:
    check_distinct("columns are called", (column.name for column in columns))
    for column in columns:
        check_notation(column)
    check_distinct("classes are", classes)
    check_distinct("rules have the number", (rule.id for rule in (*rules, default)))
    if default.id != DEFAULT_ID or default.conditions:
        raise RuleError(f"The default must have the number {DEFAULT_ID}, and no conditions.")
    known = set(classes)
    for rule in (*rules, default):
        is_known = rule.outcome in known if classes else isinstance(rule.outcome, Real)
        if not (is_known or rule.outcome is None):
            expected = "among the classes" if classes else "a number"
            raise RuleError(
                f"Rule {rule.id} predicts {rule.outcome!r}, which is not {expected}.",
                "unknown-class" if classes else "wrong-type",
                rule.id,
            )
    # A copy of the rules that has the same types need not be checked again. But checking an
    # `Inline` adds it to the derivations, so those are checked in every copy.
    types = dict(derivations.kinds), dict(derivations.lets)
    table.remembered("valid", types, lambda: _check_conditions(rules, table.distinct, derivations))
    _check_conditions(rules, table.inline, derivations)


def _check_conditions(
    rules: Sequence[Rule], conditions: Sequence[Condition], derivations: Derivations
) -> None:
    """Each is checked once, for the first rule that has it."""
    unchecked = {*map(id, conditions)}
    for rule in rules if unchecked else ():
        for condition in rule.conditions:
            if id(condition) in unchecked:
                _check_condition(rule, condition, derivations)
                unchecked.remove(id(condition))


def check_outputs(
    rules: Sequence[Rule], name_output: str | None, policy: Policy, derivations: Derivations
) -> None:
    """Check the names and the types of the further outputs."""
    named: list[tuple[str, int | None]] = [(name_output, None)] if name_output else []
    for rule in (rule for rule in rules if rule.outputs):
        names = [one.name for one in rule.outputs]
        if len({*names, name_output}) <= len(names):
            raise RuleError(
                f"Rule {rule.id} sets an output that it has already.", "repeated", rule.id
            )
        named += [(name, rule.id) for name in names]
    inputs = (
        {name.casefold() for name in derivations.columns.keys() - derivations.definitions}
        if named
        else set()
    )
    spellings: dict[str, str] = {}
    for name, rule_id in named:
        problem = None
        if policy.adds_points:
            problem = "no one rule decides in a scorecard"
        elif not _OUTPUT_NAME.fullmatch(name):
            problem = "its name must be up to 40 letters from A to Z, digits and _"
        elif _USUAL_OUTPUT.fullmatch(name) or name.casefold() in inputs:
            problem = "a column or a usual output has that name"
        elif (other := spellings.setdefault(name.casefold().replace("_", ""), name)) != name:
            problem = f"some languages cannot tell it from {other}"
        elif len(spellings) > MOST_OUTPUTS:
            problem = f"there can be at most {MOST_OUTPUTS}"
        if problem:
            raise RuleError(f"There cannot be an output {name!r}: {problem}.", rule=rule_id)
    output_kinds(rules, name_output, derivations)


def output_kinds(
    rules: Sequence[Rule], name_output: str | None, derivations: Derivations
) -> dict[str, Kind]:
    """An output has whole numbers only if every rule gives it one. A column may hold fractions."""
    kinds = {name_output: Kind.TEXT} if name_output else {}
    for rule in rules:
        for one in rule.outputs:
            value = derivations.with_constants(one.value)
            if isinstance(value, Field):
                _define(rule, value.name, derivations)
            kind, whole = kind_of(value, derivations.kinds), derivations.expanded(value)
            if is_test(whole) or whole in (Constant(math.inf), Constant(-math.inf)):
                raise RuleError(f"{one.name} cannot be a test or INFINITY.", "wrong-type", rule.id)
            # JavaScript and Excel would round a larger constant.
            if kind is Kind.INTEGER and (
                isinstance(whole, Field) or abs(getattr(whole, "value", 0)) >= 10**15
            ):
                kind = Kind.NUMBER
            before = kinds.setdefault(one.name, kind)
            if {before, kind} == {Kind.NUMBER, Kind.INTEGER}:
                kinds[one.name] = Kind.NUMBER
            elif before is not kind:
                raise RuleError(
                    f"{one.name} is a {before.value} in an earlier rule, and a {kind.value} here.",
                    "wrong-type",
                    rule.id,
                )
    return kinds


def _define(rule: Rule, name: str, derivations: Derivations) -> None:
    try:
        derivations.add(name)
    except RuleError as error:
        raise RuleError(str(error), error.code, rule.id) from None


def _are_named(
    derivations: Derivations, alias: str, values: Sequence[Value], column: Column
) -> bool:
    constants = derivations.lets[alias].constants if alias in derivations.lets else ()
    first, second = ([as_kind(one, column.kind) for one in some] for some in (constants, values))
    return first == second


def check_notation(column: Column) -> None:
    notation, name = column.notation, column.name
    if notation.is_exact and not (column.kind is Kind.TEXT or column.is_numeric):
        raise RuleError(f"EXACT is for categories and numbers, and {name!r} is neither.")
    if notation.is_exact and notation.padding:
        raise RuleError(f"Column {name!r} cannot be both EXACT and TRIMMED.")
    if notation.refuses_lookalikes and not (column.kind is Kind.TEXT and notation.is_exact):
        raise RuleError(f"WITHOUT LOOKALIKES is for an EXACT category, and {name!r} is none.")
    if notation.is_local and not column.is_moment:
        raise RuleError(f"IN LOCAL TIME is for dates and timestamps, and {name!r} is neither.")
    if notation.is_local and (notation.layouts or notation.padding):
        raise RuleError(
            f"IN LOCAL TIME is for stored times and ISO text, so {name!r} cannot also be WRITTEN "
            "AS or TRIMMED. Take one of them out."
        )


def check_undecided(rules: Sequence[Rule], default: Rule, policy: Policy) -> None:
    if policy.adds_points and default.outcome is None:
        raise RuleError(
            "Points give every row an answer, so their ELSE cannot be MISSING.", rule=DEFAULT_ID
        )
    for rule in (rule for rule in rules if rule.outcome is None and not policy.is_ordered):
        raise RuleError(
            f"Rule {rule.id} has the outcome MISSING, so it must be a first-match rule.",
            rule=rule.id,
        )


def check_trends(
    trends: Sequence[Trend], columns: Mapping[str, Column], classes: Sequence[Label], policy: Policy
) -> None:
    check_distinct("monotone columns are", (trend.column for trend in trends))
    for trend in trends:
        name, column = trend.column, columns.get(trend.column)
        if not (policy.is_ordered or policy.adds_points):
            raise RuleError("Only first-match rules and points can be monotone, not a vote.")
        if column is None:
            raise RuleError(
                f"There is no column {name!r} to be monotone.{suggest(name, columns)}",
                "unknown-column",
            )
        if not column.has_order:
            raise RuleError(
                f"Column {name!r} cannot be monotone: its categories have no order.", "wrong-type"
            )
        if trend.label not in classes and (classes or trend.label is not None):
            wanted = (
                f"FOR one class, as in FOR {spell_value(classes[0])}" if classes else "with no FOR"
            )
            raise RuleError(f"Column {name!r} must be monotone {wanted}.")


def check_sought(
    sought: Sought | None,
    classes: Sequence[Label],
    policy: Policy,
    scale: Scale | None,
    default: Rule,
) -> None:
    if sought is None or sought.target is None:
        if sought and sought.label not in classes:
            raise RuleError(f"The class to find, {sought.label!r}, is not among the classes.")
        if scale and scale.actions:
            raise RuleError("Cut-offs for actions need a line such as FIND … IN ….")
        return
    check_distinct("classes are", sought.classes)
    check_distinct("actions are", sought.actions)
    if sought.label not in sought.classes:
        raise RuleError(f"The class to find, {sought.label!r}, is not among the target's classes.")
    if not sought.actions or not {*sought.actions} <= {*classes}:
        raise RuleError("FIND … IN … needs actions that flag, among those that the rules give.")
    if not (policy.is_ordered or (scale and scale.actions and len(scale.scores) == 1)):
        raise RuleError("Only a first-match list, or one score with cut-offs, can give actions.")
    if scale:
        totals, outcomes = zip(*scale.actions, strict=True)
        check_distinct("cut-offs are at", totals)
        check_distinct("ranges of points give", (*outcomes, default.outcome))
        # From the riskiest totals to the safest, the actions that flag must come first.
        flags = [one in sought.actions for one in (*outcomes, default.outcome)]
        flags = flags if scale.scores[0].label == sought.label else flags[::-1]
        is_ordered = [*totals] == sorted(totals)[::-1] and flags == sorted(flags)[::-1]
        if not (is_ordered and flags[0] and not flags[-1] and {*outcomes} <= {*classes}):
            raise RuleError(
                "The actions that flag must have the riskiest totals, and another the safest. "
                "Check the cut-offs, and the actions after WITH on the FIND line."
            )


def check_special(statements: Sequence[Special], columns: Mapping[str, Column]) -> None:
    check_distinct("columns with special codes are", (one.column for one in statements))
    for name, codes in statements:
        if (column := columns.get(name)) is None:
            raise RuleError(
                f"There is no column {name!r} to have special codes.{suggest(name, columns)}",
                "unknown-column",
            )
        if column.is_categorical:
            raise RuleError(
                f"Only numbers and dates can have special codes, and {name!r} has categories.",
                "wrong-type",
            )
        if not codes or any(as_kind(code, column.kind) is None for code in codes):
            raise RuleError(
                f"The special codes of {name!r} must be {column.kind.value}s.", "wrong-type"
            )
        check_distinct(f"special codes of {name!r} are", codes)


def check_loss(loss: str | None, exposure: str | None, classes: Sequence[Label]) -> None:
    if classes and (loss or exposure):
        raise RuleError("Only rules that predict a number have a LOSS or an EXPOSURE.", "conflict")
    if loss is not None and loss not in LOSSES:
        raise RuleError(f"There is no loss {loss!r}. Choose from {', '.join(LOSSES)}.", "bad-value")


def check_distinct(what: str, items: Iterable[object]) -> None:
    for item, count in Counter(items).items():
        if count > 1:
            raise RuleError(f"Two {what} {item!r}.", "repeated")


def _check_condition(rule: Rule, condition: Condition, derivations: Derivations) -> None:
    name, columns = condition.column, derivations.columns
    if isinstance(name, Inline):
        _define(rule, name, derivations)
        for inner in chain.from_iterable(alternatives_of(condition)):
            _check_condition(rule, inner, derivations)
        if alternatives_of(condition) and condition != Membership(name, (True,)):
            raise RuleError(f"Rule {rule.id} must test its OR for TRUE.", rule=rule.id)
    aliases: list[tuple[str | None, tuple[Value, ...]]]
    if isinstance(condition, Range):
        aliases = [(b.alias, (b.value,)) for b in (condition.low, condition.high) if b and b.alias]
    else:
        aliases = [(getattr(condition, "alias", None), values_of(condition))]
    for alias, values in aliases:
        # Saving would otherwise change what the rule means.
        if alias and name in columns and not _are_named(derivations, alias, values, columns[name]):
            raise RuleError(f"Rule {rule.id} does not have the values of {alias}.", rule=rule.id)
    if name not in columns:
        raise RuleError(
            f"Rule {rule.id} tests {name!r}, which is no column.{suggest(name, columns)}",
            "unknown-column",
            rule.id,
        )
    kind = columns[name].kind
    if kind is Kind.TEXT and isinstance(condition, Range):
        raise RuleError(
            f"Rule {rule.id} has a bound on {name!r}, but text has no order.", "wrong-type", rule.id
        )
    for value in values_of(condition):
        if as_kind(value, kind) is None:
            raise RuleError(
                f"Rule {rule.id} compares the {kind.value} column {name!r} with {value!r}.",
                "wrong-type",
                rule.id,
            )
