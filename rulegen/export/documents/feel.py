"""Values and derived values in FEEL, the expression language of DMN."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import reduce

from rulegen.export.documents.rule_engines import AFTER_LOWER, BEFORE_LOWER, no_exact_form
from rulegen.export.single_steps import SingleSteps
from rulegen.plan.operators import RESPELLED, ZERO_PADDED, width_and_exceptions
from rulegen.rules import operators
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Kind, Value
from rulegen.rules.conditions import Either
from rulegen.rules.expressions import Call, Constant, Expression, kind_of
from rulegen.rules.operators import Precedence, like_regex
from rulegen.rules.spelling import is_visible, native
from rulegen.support.errors import ExportError

# `{}` is the list of operands, and `{a}`, `{b}` and `{c}` are the first three. Engines differ on a
# part that reaches past the end of a text, so none is asked for.
_FORMS = {
    operators.ABS: "abs({})",
    operators.LEAST: "min({})",
    operators.GREATEST: "max({})",
    operators.YEAR: "{a}.year",
    operators.MONTH: "{a}.month",
    operators.DAY: "{a}.day",
    operators.WEEKDAY: "{a}.weekday",
    operators.HOUR: "{a}.hour",
    operators.DAYS: "({b} - {a}).days",
    # In some engines $ also matches before a last line break, so the text gets another end.
    operators.TRIM: 'replace({} + "#", "^ +| *#$", "")',
    operators.LENGTH: "string length({})",
    operators.LEFT: "if string length({a}) <= {b} then {a} else substring({a}, 1, {b})",
    operators.RIGHT: "if string length({a}) <= {b} then {a} "
    "else substring({a}, string length({a}) - {b} + 1)",
    operators.SUBSTRING: 'if string length({a}) < {b} then "" '
    "else if string length({a}) < {b} + {c} then substring({a}, {b}) else substring({})",
    operators.STARTS_WITH: "starts with({})",
    operators.ENDS_WITH: "ends with({})",
    operators.CONTAINS: "contains({})",
}
# A variable with one of these names would hide a function that a step may call.
FUNCTION_NAMES = {
    "abs",
    "contains",
    "date",
    "floor",
    "matches",
    "max",
    "min",
    "replace",
    "substring",
}
# No part of a date, number of days or length of a text is larger.
_LARGEST_COUNT = 2**31


def literal(value: Value | None) -> str:
    match value if value is None else native(value):
        case None:
            return "null"
        case bool(truth):
            return str(truth).lower()
        case str(text):
            return '"' + "".join(map(_character, text)) + '"'
        case datetime() as moment:
            return f'date and time("{moment.isoformat()}")'
        case date() as day:
            return f'date("{day}")'
        case number if number in (math.inf, -math.inf):
            raise ExportError("DMN has no infinity. Take it out of the rules.")
        case number:
            # FEEL has no exponents.
            return f"{Decimal(repr(number)):f}".removesuffix(".0")


def _character(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if is_visible(character):
        return character
    code = ord(character)
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:06X}"


def operand(part: Expression, variables: Mapping[str, str]) -> str:
    assert not isinstance(part, Call), "A step has a single operator."
    return literal(part.value) if isinstance(part, Constant) else variables[part.name]


def step_texts(single: SingleSteps, variables: Mapping[str, str]) -> dict[str, str]:
    """The expression of each step that is not an OR. It is null if the value is missing."""
    kinds = {name: column.kind for name, column in single.columns.items()}
    texts: dict[str, str] = {}
    # How large each value can be that is sure to be a whole number.
    largest: dict[str, float] = {}
    for name, (_, definition) in single.steps.items():
        if isinstance(definition, Either):
            continue
        largest[name] = _largest(definition, largest)
        if not isinstance(definition, Call):
            texts[name] = operand(definition, variables)
            continue
        is_arithmetic = definition.operator.precedence in (Precedence.SUM, Precedence.PRODUCT)
        is_negation = definition.operator is operators.MULTIPLY and (
            Constant(-1) in definition.operands
        )
        if is_arithmetic and not is_negation and largest[name] > LARGEST_EXACT_DOUBLE:
            raise no_exact_form("DMN", definition.operator, name)
        texts[name] = _applied(name, definition, variables, kinds)
    return texts


def _largest(part: Expression, largest: Mapping[str, float]) -> float:
    """A bound on a whole number, where decimals and doubles agree. Any other has no bound."""
    if isinstance(part, Constant):
        return abs(part.value) if type(part.value) is int else math.inf
    if not isinstance(part, Call):
        return largest.get(part.name, math.inf)
    if part.operator.gives is Kind.INTEGER:
        return _LARGEST_COUNT
    bounds = [max(_largest(one, largest), 1) for one in part.operands]
    if part.operator is operators.MULTIPLY:
        return math.prod(bounds)
    return math.inf if part.operator is operators.DIVIDE else sum(bounds)


def _applied(name: str, call: Call, variables: Mapping[str, str], kinds: Mapping[str, Kind]) -> str:
    operator, values = call.operator, [operand(one, variables) for one in call.operands]
    if operator is operators.COALESCE:
        return "".join(f"if {one} != null then {one} else " for one in values[:-1]) + values[-1]
    first, *others = values
    fields = (one for one in call.operands if not isinstance(one, Constant))
    tests = list(dict.fromkeys(f"{operand(one, variables)} = null" for one in fields))
    # Without brackets, pySFeel would take the `or` first.
    gaps = " or ".join(f"({test})" if tests[1:] else test for test in tests)
    if operator is operators.DAYS:
        are_times = (kind_of(one, kinds) is Kind.TIMESTAMP for one in call.operands)
        values = [
            f"date({v})" if is_time else v for v, is_time in zip(values, are_times, strict=True)
        ]
    if operator in (operators.LEFT, operators.RIGHT, operators.SUBSTRING) and values[-1] == "0":
        value = '""'
    elif operator in _FORMS:
        value = _FORMS[operator].format(", ".join(values), **dict(zip("abc", values, strict=False)))
    elif operator is RESPELLED:
        pairs = zip(others[::2], others[1::2], strict=True)
        value = "".join(f"if {first} = {old} then {new} else " for old, new in pairs) + first
    elif operator is ZERO_PADDED:
        value = _zero_padded(first, *width_and_exceptions(call))
    elif operator is operators.LIKE:
        # In some engines $ also matches before a last line break, so the text gets another end.
        pattern = like_regex(str(getattr(call.operands[1], "value", "")), _escaped)
        value = f'matches({first} + "#", {literal(f"^{pattern}#$")}, "s")'
    elif operator is operators.LOWER:
        lowered = f"lower case({reduce(_replaced, BEFORE_LOWER, first)})"
        value = reduce(_replaced, AFTER_LOWER, lowered)
    elif operator.precedence is not Precedence.FUNCTION:
        value = f" {operator.name} ".join(f"({v})" if v[0] == "-" else v for v in values)
    else:
        raise no_exact_form("DMN", operator, name)
    return f"if {gaps} then null else {value}" if gaps else value


def _zero_padded(text: str, width: int, exceptions: list[str]) -> str:
    kept = f"if {text} in ({', '.join(map(literal, exceptions))}) then {text} else "
    is_short = f'matches({text} + "#", "^[0-9]{{1,{width - 1}}}#$")'
    padded = f'substring("{"0" * (width - 1)}" + {text}, string length({text}))'
    return kept * bool(exceptions) + f"if {is_short} then {padded} else {text}"


def _replaced(text: str, replacement: tuple[str, str]) -> str:
    return f"replace({text}, {', '.join(map(literal, replacement))})"


def _escaped(character: str) -> str:
    """FEEL has the patterns of XPath, in which only these signs may follow a backslash."""
    return re.sub(r"[\\|.?*+(){}\[\]^$]", r"\\\g<0>", character)
