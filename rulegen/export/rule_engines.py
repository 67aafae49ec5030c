"""PMML and DMN, the XML formats that rule engines take."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import product
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from rulegen.errors import ExportError
from rulegen.export.blocks import typed
from rulegen.export.python_names import variables
from rulegen.export.templating import fill
from rulegen.logic.axes import MISSING, Axis, markers_of
from rulegen.logic.space import Space
from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range
from rulegen.rules.notation import comparisons, is_visible, native
from rulegen.rules.ruleset import Policy, Rule, RuleSet

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PMML_TYPES = {
    Kind.NUMBER: "double",
    Kind.INTEGER: "double",
    Kind.TEXT: "string",
    Kind.BOOLEAN: "boolean",
}
_PMML_OPERATORS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_MOST_ROWS_OF_A_RULE = 1_024
_FEEL_TYPES = _PMML_TYPES | {
    Kind.NUMBER: "number",
    Kind.INTEGER: "number",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "date and time",
}
_LABEL_KINDS = {str: Kind.TEXT, bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.NUMBER}


class Predicate(NamedTuple):
    """A simple one has a field. A compound one has parts."""

    operator: str
    field: str = ""
    value: Any = None
    parts: tuple["Predicate", ...] = ()


def xml_text(value: object) -> Markup:
    """Safe in an attribute too, where a parser would turn a line break into a space."""
    text = str(value).lower() if isinstance(native(value), bool) else str(value)  # type: ignore[arg-type]
    if found := _NOT_IN_XML.search(text):
        raise ExportError(f"XML cannot hold the character {found[0]!r} in {text!r}.")
    return Markup(re.sub("[\t\n\r\x85\u2028]", lambda sign: f"&#{ord(sign[0])};", escape(text)))


def render_pmml(rule_set: RuleSet) -> str:
    _refuse_voting(rule_set, "PMML's weighted sum breaks ties in its own way")
    if rule_set.is_regression:
        raise ExportError("A PMML RuleSetModel predicts classes, but these rules predict a number.")
    columns = {column.name: column for column in rule_set.used_columns}
    for column in columns.values():
        if column.is_moment:
            raise ExportError(
                "PMML engines do not agree on how to compare dates, and these rules test "
                f"{column.name!r}. "
                "Fit on a number of days in its place."
            )
    target, kind = rule_set.target or "prediction", _label_kind(rule_set.default.outcome)
    return fill(
        "pmml.xml.j2",
        xml=xml_text,
        rule_set=rule_set,
        target=target + "_" * (target in columns),
        target_type="integer" if kind is Kind.INTEGER else _PMML_TYPES[kind],
        fields=[
            (
                column,
                _PMML_TYPES[column.kind],
                [*markers_of(column), *[""] * (column.kind is Kind.TEXT)],
            )
            for column in columns.values()
        ],
        predicates=[
            _joined("and", [_predicate(test, columns[test.column]) for test in rule.conditions])
            for rule in rule_set.with_default
        ],
    )


def _predicate(condition: Condition, column: Column) -> Predicate:
    name = condition.column
    if isinstance(condition, Missing):
        return Predicate("isNotMissing" if condition.negated else "isMissing", name)
    if isinstance(condition, Range):
        pairs, joiner = [(_PMML_OPERATORS[sign], v) for sign, v in comparisons(condition)], "and"
    else:
        pairs = [
            ("notEqual" if condition.negated else "equal", value) for value in condition.values
        ]
        joiner = "and" if condition.negated else "or"
    for _, value in pairs:
        if (column.kind is Kind.INTEGER and abs(value) >= 2**53) or value in (math.inf, -math.inf):  # type: ignore[arg-type]
            raise ExportError(f"PMML cannot compare {name!r} exactly with {value}.")
    test = _joined(joiner, [Predicate(sign, name, typed(value, column)) for sign, value in pairs])
    guard = Predicate("isMissing" if condition.or_missing else "isNotMissing", name)
    return _joined("or" if condition.or_missing else "and", [guard, test])


def _joined(operator: str, parts: list[Predicate]) -> Predicate:
    flat = [own for part in parts for own in (part.parts if part.operator == operator else [part])]
    return flat[0] if len(flat) == 1 else Predicate(operator, parts=tuple(flat))


def render_dmn(rule_set: RuleSet) -> str:
    _refuse_voting(rule_set, "A decision table with the hit policy FIRST cannot add votes")
    space, outputs = Space(rule_set, dense=True), ["prediction", "confidence", "rule"]
    names = variables([*outputs, *(f"{name} " if name in outputs else name for name in space.axes)])
    rows = [
        (rule, tests, [_feel(rule.outcome), _feel(rule_set.confidence(rule)), str(rule.id)])
        for rule, box in zip(rule_set.with_default, space.boxes(rule_set), strict=True)
        if not space.is_empty(box)
        for tests in _table_rows(
            rule, [_unary_tests(axis, space.mask(box, name)) for name, axis in space.axes.items()]
        )
    ]
    types = [_FEEL_TYPES[_label_kind(rule_set.default.outcome)], "number", "number"]
    return fill(
        "dmn.xml.j2",
        xml=xml_text,
        target=rule_set.target,
        inputs=[
            (variable, name, _FEEL_TYPES[axis.column.kind])
            for variable, (name, axis) in zip(
                list(names.values())[3:], space.axes.items(), strict=True
            )
        ],
        outputs=list(zip(outputs, types, strict=True)),
        rows=rows,
    )


def _table_rows(rule: Rule, alternatives: list[list[str]]) -> Iterator[tuple[str, ...]]:
    if math.prod(map(len, alternatives)) > _MOST_ROWS_OF_A_RULE:
        raise ExportError(
            f"Rule {rule.id} would need over {_MOST_ROWS_OF_A_RULE:,} rows in a decision table, "
            "since each range that also takes missing values doubles them."
        )
    return product(*alternatives)


def _unary_tests(axis: Axis, mask: int) -> list[str]:
    """Cells of which one must hold. In FEEL, not("a") matches null, so each says what null does."""
    null = ["null"]
    match axis.conditions(mask):
        case []:
            return ["-"]
        case [Missing(negated=negated)]:
            return ["not(null)" if negated else "null"]
        case [Membership(values=values, negated=True)]:
            return [f"not({', '.join([*map(_feel, values), *null * (not mask & MISSING)])})"]
        case conditions:
            tests = [test for condition in conditions for test in _positive_tests(condition)]
            tests += null * (mask & MISSING)
            # pyDMNrules never matches a range that is one of a list.
            return tests if any(test[0] in "([" for test in tests) else [", ".join(tests)]


def _positive_tests(condition: Condition) -> Iterator[str]:
    match condition:
        case Membership(values=values):
            yield from map(_feel, values)
        case Range(low=Bound() as low, high=Bound() as high):
            opening, closing = "(["[low.inclusive], ")]"[high.inclusive]
            yield f"{opening}{_feel(low.value)}..{_feel(high.value)}{closing}"
        case Range():
            yield from (f"{sign} {_feel(value)}" for sign, value in comparisons(condition))


def _feel(value: Value | None) -> str:
    match value if value is None else native(value):
        case None:
            return "null"
        case bool(truth):
            return str(truth).lower()
        case str(text):
            return '"' + "".join(map(_feel_character, text)) + '"'
        case datetime() as moment:
            return f'date and time("{moment.isoformat()}")'
        case date() as day:
            return f'date("{day}")'
        case number if number in (math.inf, -math.inf):
            raise ExportError("DMN has no infinity. Take it out of the rules.")
        case number:
            # FEEL has no exponents.
            return f"{Decimal(repr(number)):f}".removesuffix(".0")


def _feel_character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    code = ord(character)
    return (
        character
        if is_visible(character)
        else f"\\u{code:04X}"
        if code <= 0xFFFF
        else f"\\U{code:06X}"
    )


def _label_kind(label: Label) -> Kind:
    return _LABEL_KINDS[type(native(label))]


def _refuse_voting(rule_set: RuleSet, reason: str) -> None:
    if rule_set.policy is Policy.VOTE:
        raise ExportError(
            f"{reason}, and these rules vote. Fit a first-match list, which is the default."
        )
