"""What the writer and the parser of rule text share: spellings and literal types.

Saved files depend on all of it, so within a format version none of it may change.
"""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time

import numpy as np

from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Kind, Value
from rulegen.rules.conditions import Condition, Either, Inline, Missing, Range, alternatives_of
from rulegen.rules.expressions import Call, Constant, Expression, is_test
from rulegen.rules.operators import MULTIPLY, Precedence

FORMAT_VERSION = 3

KIND_KEYWORDS = {
    Kind.NUMBER: "NUMBER",
    Kind.INTEGER: "WHOLE NUMBER",
    Kind.TEXT: "CATEGORY",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}
ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\\": "\\", '"': '"', "'": "'", "`": "`"}

# Some have no meaning yet. Reserving them lets the grammar grow without breaking a saved file.
_RESERVED = re.compile(
    "AND|AS|BETWEEN|CASE|COLUMN|CONTAINS|DECIDE|ELSE|END|FALSE|IF|IN|INFINITY|IS|LIKE|MATCHES"
    "|MISSING|NOT|NULL|OR|OTHERWISE|PREDICT|RULE|RULES|THEN|TRUE|UNLESS|WHEN|WITH",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d]\w*")
# Python calls these printable, but they show as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def is_reserved(word: str) -> bool:
    return _RESERVED.fullmatch(word) is not None


def is_visible(text: str) -> bool:
    return text.isprintable() and not _BLANK.search(text)


def quote(text: str, delimiter: str = '"') -> str:
    """Text between delimiters, on one line and with every character visible."""
    return delimiter + "".join(_escape(character, delimiter) for character in text) + delimiter


def _escape(character: str, delimiter: str) -> str:
    if character == delimiter or character in "\n\r\t\\":
        return "\\" + ESCAPES[character]
    if is_visible(character):
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def spell_name(name: str) -> str:
    if isinstance(name, Inline):
        return (
            f"({name})" if isinstance(name.definition, Either) or is_test(name.definition) else name
        )
    plain = _WORD.fullmatch(name) and is_visible(name) and not is_reserved(name)
    return name if plain else quote(name, "`")


def spell_value(value: Value | None) -> str:
    if value is None:
        return "MISSING"
    value = native(value)
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, date):
        return value.isoformat()
    return repr(value).replace("inf", "INFINITY")


def spell_expression(expression: Expression, within: int = 0) -> str:
    """It is in brackets if it binds less tightly than the precedence that it stands `within`."""
    if isinstance(expression, Constant):
        return spell_value(expression.value)
    if not isinstance(expression, Call):
        return spell_name(expression.name)
    operator, (first, *others) = expression.operator, expression.operands
    if operator.precedence is Precedence.FUNCTION:
        return f"{operator.name}({', '.join(map(spell_expression, expression.operands))})"
    if operator is MULTIPLY and first == Constant(-1) and not isinstance(others[0], Constant):
        negated = f"-{spell_expression(others[0], Precedence.FUNCTION)}"
        return f"({negated})" if within == Precedence.FUNCTION else negated
    # Operators group from the left, so a - (b - c) keeps its brackets.
    left, right = (
        spell_expression(first, operator.precedence),
        spell_expression(others[0], operator.precedence + 1),
    )
    text = f"{left} {operator.name} {right}"
    return f"({text})" if operator.precedence < within else text


def inline(definition: Expression | Either) -> Inline:
    """The name of a derived value that has none."""
    if isinstance(definition, Either):
        alternatives = (" AND ".join(map(spell_condition, one)) for one in definition.alternatives)
        return Inline(" OR ".join(alternatives), definition)
    return Inline(spell_expression(definition), definition)


def spell_conditions(conditions: Sequence[Condition]) -> list[str]:
    """Those of a rule, to be joined by AND. An OR that stands alone needs no brackets."""
    if len(conditions) == 1 and alternatives_of(conditions[0]):
        return [str(conditions[0].column)]
    return list(map(spell_condition, conditions))


def spell_condition(condition: Condition) -> str:
    column = condition.column
    name = spell_name(column)
    if isinstance(condition, Missing):
        return f"{name} IS NOT MISSING" if condition.negated else f"{name} IS MISSING"
    if isinstance(condition, Range):
        test = _chained(condition, name)
    elif name != column and isinstance(column, Inline) and len(condition.values) == 1:
        holds = name if alternatives_of(condition) else str(column)
        test = holds if condition.passes(True) else f"NOT {name}"
    elif len(condition.values) == 1:
        value = _spell_constant(condition.values[0], condition.alias)
        test = f"{name} {'!=' if condition.negated else '='} {value}"
    else:
        listed = spell_name(condition.alias) if condition.alias else spell_values(condition.values)
        test = f"{name} {'NOT IN' if condition.negated else 'IN'} {listed}"
    return f"({test} OR {name} IS MISSING)" if condition.or_missing else test


def _spell_constant(value: Value, alias: str | None) -> str:
    return spell_name(alias) if alias else spell_value(value)


def spell_number(number: float) -> str:
    """Without the ".0" of a whole one."""
    return spell_value(float(number)).removesuffix(".0")


def spell_values(values: Iterable[Value]) -> str:
    items = ", ".join(spell_value(value) for value in values)
    return f"({items})" if items else ""


def comparisons(condition: Range) -> list[tuple[str, Value]]:
    """Each bound as an operator and a value, to follow the column."""
    return [
        (operator + "=" * bool(bound.inclusive), bound.value)
        for operator, bound in ((">", condition.low), ("<", condition.high))
        if bound
    ]


def _chained(condition: Range, subject: str) -> str:
    """`x > 1`, `x <= 2` or `1 < x <= 2`."""
    *lower, last = (_spell_constant(b.value, b.alias) for b in (condition.low, condition.high) if b)
    signs = [sign for sign, _ in comparisons(condition)]
    opening = "".join(f"{low} {signs[0].replace('>', '<')} " for low in lower)
    return f"{opening}{subject} {signs[-1]} {last}"


def as_typed(value: Value) -> Value:
    """3 for 3.0, as a person would type it."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT_DOUBLE
    return int(value) if is_whole else value  # type: ignore[arg-type]


def spell_cell(value: Value | None, missing: str = "missing") -> str:
    """A value of an example row, in a message."""
    return missing if value is None else spell_value(as_typed(value))


def native(value: Value | np.generic) -> Value:
    """numpy's scalars pass for Python's own, until they are printed."""
    return value.item() if isinstance(value, np.generic) else value


def as_kind(value: Value, kind: Kind) -> Value | None:
    """The value as a column of this kind compares it, or None if it is of another type."""
    # Nearly every constant of a large rule set is of this kind, and `match` is slow.
    if kind is Kind.NUMBER and type(value) in (int, float) and value == value:
        return float(value)  # type: ignore[arg-type]
    match native(value), kind:
        case bool(truth), _:
            return truth if kind is Kind.BOOLEAN else None
        case str(text), Kind.TEXT:
            return text
        case float(number), _ if math.isnan(number):
            return None
        case int(number) | float(number), Kind.NUMBER:
            return float(number)
        case int(number) | float(number), Kind.INTEGER:
            return int(number) if abs(number) < 2**63 and number == int(number) else float(number)
        case datetime() as moment, Kind.TIMESTAMP:
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        case datetime(), _:
            return None
        case date() as day, Kind.DATE | Kind.TIMESTAMP:
            return day if kind is Kind.DATE else datetime.combine(day, time())
    return None
