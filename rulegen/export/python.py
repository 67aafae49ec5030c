"""A Python module that needs only the standard library."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from rulegen.export.blocks import Block, chained, marker_numbers, summary, typed
from rulegen.export.python_names import variables
from rulegen.export.templating import fill
from rulegen.rules.columns import MISSING_MARKERS, TRUTH_SPELLINGS, Column, Kind, Value
from rulegen.rules.conditions import Condition, Membership, Missing, Range
from rulegen.rules.notation import native, quote
from rulegen.rules.ruleset import Policy, Rule, RuleSet

_READERS = {
    Kind.NUMBER: "number",
    Kind.INTEGER: "whole",
    Kind.TEXT: "text",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "timestamp",
}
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


def render_python(rule_set: RuleSet) -> str:
    columns = {column.name: column for column in rule_set.used_columns}
    names = variables(columns)

    def block(rule: Rule) -> PythonBlock:
        return PythonBlock(
            rule.id,
            [
                part
                for test in rule.conditions
                for part in _condition(test, columns[test.column], names[test.column])
            ],
            _literal(rule.outcome),
            rule.votes,
            summary(rule_set, rule),
            repr(rule_set.confidence(rule)),
            [repr(probability) for probability in rule_set.probabilities(rule) or ()],
        )

    inputs = [
        Input(names[name], _READERS[column.kind], _arguments(column))
        for name, column in columns.items()
    ]
    label_types = {type(native(label)).__name__ for label in rule_set.classes or (0.0,)}
    return fill(
        "python/module.py.j2",
        target=None if rule_set.target is None else quote(rule_set.target),
        classes=[_literal(label) for label in rule_set.classes],
        label_type=" | ".join(sorted(label_types)),
        voting=rule_set.policy is Policy.VOTE and bool(rule_set.rules),
        rules=[block(rule) for rule in rule_set.rules],
        default=block(rule_set.default),
        inputs=inputs,
        readers={one.reader for one in inputs},
        marked=any(column.missing_markers for column in columns.values()),
        respelled=any(column.truth_spelling for column in columns.values()),
        infinite_class=any(label in (math.inf, -math.inf) for label in rule_set.classes),
        no_value=_listed(sorted(MISSING_MARKERS)),
        falses=_listed(false for false, _ in TRUTH_SPELLINGS),
        trues=_listed(true for _, true in TRUTH_SPELLINGS),
    )


def _arguments(column: Column) -> list[str]:
    arguments = [quote(column.name)]
    if column.missing_markers:
        numbers = marker_numbers(column)
        markers = (numbers.get(marker, marker) for marker in column.missing_markers)
        arguments.append(f"missing=[{_listed(markers)}]")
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
        test = chained(condition, variable, lambda value: _literal(typed(value, column)))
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
    return f"{variable} {'!=' if condition.negated else '=='} {_literal(values[0])}"


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(_literal(value) for value in values)


def _literal(value: Value) -> str:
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
    return repr(value).replace("inf", "math.inf")
