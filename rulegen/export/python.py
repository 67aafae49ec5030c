"""A Python module that needs only the standard library."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from rulegen.export.blocks import Block, choices, harmless, summary, typed
from rulegen.export.python_names import variables
from rulegen.export.templating import fill
from rulegen.logic.nesting import Arm, arms_of
from rulegen.rules.columns import MISSING_MARKERS, TRUTH_SPELLINGS, Column, Kind, Value
from rulegen.rules.conditions import Condition, Membership, Missing, Range
from rulegen.rules.notation import chained, native, quote
from rulegen.rules.ruleset import Policy, Rule, RuleSet

_READERS = {
    Kind.NUMBER: "number",
    Kind.INTEGER: "whole",
    Kind.TEXT: "text",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp",
}
_READY = {Kind.NUMBER: "float", Kind.INTEGER: "int", Kind.TEXT: "str"}
_MOST_DEPTH = 20
# A missing number is NaN, which fails every bound by itself. Other kinds use None.
_NUMERIC = (Kind.NUMBER, Kind.INTEGER)


@dataclass(frozen=True)
class PythonBlock(Block):
    confidence: str
    probabilities: list[str]


@dataclass(frozen=True)
class Input:
    variable: str
    reader: str
    arguments: list[str]
    # The type of a cell that needs no reading.
    ready: str


def render_python(rule_set: RuleSet) -> str:
    columns = {column.name: column for column in rule_set.used_columns}
    names = variables(columns)

    def write(test: Condition) -> list[str]:
        return _condition(test, columns[test.column], names[test.column])

    def block(rule: Rule, conditions: tuple[Condition, ...]) -> PythonBlock:
        return PythonBlock(
            rule.id,
            [part for test in conditions for part in write(test)],
            python_literal(rule.outcome),
            rule.votes,
            summary(rule_set, rule),
            repr(rule_set.confidence(rule)),
            [repr(probability) for probability in rule_set.probabilities(rule) or ()],
            name=harmless(rule.name or ""),
        )

    voting = rule_set.policy is Policy.VOTE and bool(rule_set.rules)
    arms = [Arm(rule.conditions, rule) for rule in rule_set.with_default]
    inputs = [
        Input(
            names[name],
            _READERS[column.kind],
            reader_arguments(column),
            "" if column.missing_markers else _READY.get(column.kind, ""),
        )
        for name, column in columns.items()
    ]
    label_types = {type(native(label)).__name__ for label in rule_set.classes or (0.0,)}
    return fill(
        "python/module.py.j2",
        target=None if rule_set.target is None else quote(rule_set.target),
        classes=[python_literal(label) for label in rule_set.classes],
        label_type=" | ".join(sorted(label_types)),
        voting=voting,
        arms=choices(arms if voting else arms_of(rule_set, _MOST_DEPTH), block, write),
        inputs=inputs,
        readers={one.reader for one in inputs},
        marked=any(column.missing_markers for column in columns.values()),
        respelled=any(column.truth_spelling for column in columns.values()),
        encodings=[
            (quote(name), _escaped(other), _escaped(own))
            for name, column in columns.items()
            for other, own in column.other_encodings.items()
        ],
        infinite_class=any(label in (math.inf, -math.inf) for label in rule_set.classes),
        no_value=_listed(sorted(MISSING_MARKERS)),
        falses=_listed(false for false, _ in TRUTH_SPELLINGS),
        trues=_listed(true for _, true in TRUTH_SPELLINGS),
    )


def reader_arguments(column: Column, module: str = "math") -> list[str]:
    arguments = [quote(column.name)]
    if column.missing_markers:
        numbers = column.marker_numbers
        markers = (numbers.get(marker, marker) for marker in column.missing_markers)
        arguments.append(f"missing=[{', '.join(python_literal(one, module) for one in markers)}]")
    if column.truth_spelling:
        arguments.append(f"booleans=({_listed(column.truth_spelling)})")
    return arguments


def _condition(condition: Condition, column: Column, variable: str) -> list[str]:
    """Tests to join with `and`."""
    numeric = column.kind in _NUMERIC
    missing = f"math.isnan({variable})" if numeric else f"{variable} is None"
    present = f"not math.isnan({variable})" if numeric else f"{variable} is not None"
    if isinstance(condition, Missing):
        return [present if condition.negated else missing]
    if isinstance(condition, Range):
        test = chained(condition, variable, lambda value: python_literal(typed(value, column)))
        if condition.or_missing:
            return [f"({missing} or {test})"]
        return [test] if numeric else [present, test]
    test = _membership(condition, column, variable)
    if condition.negated:
        # A missing value is in no set, so it passes unless it is stopped.
        return [test] if condition.or_missing else [present, test]
    return [f"({missing} or {test})" if condition.or_missing else test]


def _membership(condition: Membership, column: Column, variable: str) -> str:
    values = list(dict.fromkeys(typed(value, column) for value in condition.values))
    if len(values) > 1:
        return f"{variable} {'not in' if condition.negated else 'in'} {{{_listed(values)}}}"
    if column.kind is Kind.BOOLEAN:
        return f"{variable} {'is not' if condition.negated else 'is'} {values[0]}"
    return f"{variable} {'!=' if condition.negated else '=='} {python_literal(values[0])}"


def _escaped(text: str) -> str:
    """In ASCII, so that texts that look alike can be told apart."""
    return quote(text).encode("ascii", "backslashreplace").decode()


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(python_literal(value) for value in values)


def python_literal(value: Value, numbers: str = "math") -> str:
    value = native(value)
    if isinstance(value, str):
        # The escapes of rule text are also Python's.
        return quote(value)
    if isinstance(value, datetime):
        fields = [*value.timetuple()[:6], value.microsecond]
        while len(fields) > 3 and not fields[-1]:
            fields.pop()
        return f"datetime({', '.join(map(str, fields))})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return repr(value).replace("inf", f"{numbers}.inf")
