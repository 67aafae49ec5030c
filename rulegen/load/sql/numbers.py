"""SQL's arithmetic.

Rules calculate in doubles. An engine calculates in whole numbers, exact decimals or doubles, by the
types of the columns, and 0.1 + 0.2 > 0.3 holds only in the last. So each result says how far it may
be off, and a comparison that this could turn is refused.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from rulegen.load.sql import behaviours
from rulegen.load.sql.constants import constant_in
from rulegen.load.sql.script import Script
from rulegen.load.sql.values import NumberType, Rounding, SqlValue, Translating
from rulegen.rules.columns import Kind
from rulegen.rules.expressions import Call, Constant, Expression, call, names_in
from rulegen.rules.operators import ABS, ADD, COALESCE, DIVIDE, MULTIPLY, SUBTRACT, Operator, Takes

_Type = exp.DataType.Type
# Up to this size, FLOAT(n) has 4 bytes.
_BITS_OF_A_REAL = 24


def calculated(
    reader: Translating, node: exp.Expr, operator: Operator, left: SqlValue, right: SqlValue
) -> SqlValue:
    """A sum, a difference or a product."""
    left, right = (reader.plain(one, Kind.NUMBER) for one in (left, right))
    number_type, is_whole = _widest([left, right]), left.is_whole and right.is_whole
    expression: Expression = call(operator, left.expression, right.expression)
    # SQLite has no decimals.
    is_alike = is_whole or number_type is NumberType.FLOAT or reader.script.dialect == "sqlite"
    rounding = _rounding(operator, left, right, is_alike)
    for factor, other in ((left, right), (right, left)) if operator is MULTIPLY else ():
        if _is_power_of_two(factor.expression):
            rounding = other.rounding
        # SQL multiplies by 1.0 only to change the type.
        if factor.expression == Constant(1):
            expression = other.expression
    return SqlValue(expression, node, number_type, is_whole, rounding)


def quotient(reader: Translating, node: exp.Expr, over: exp.Expr, under: exp.Expr) -> SqlValue:
    script = reader.script
    guarded = _without_zero(under, script)
    left, right = reader.operand(over, Kind.NUMBER), reader.operand(guarded or under, Kind.NUMBER)
    number_type, dialect = _widest([left, right]), script.dialect
    is_safe = isinstance(node, exp.SafeDivide) or guarded is not None
    if right.expression == Constant(0):
        raise script.refusal(under, "This divides by zero.")
    if dialect in behaviours.DIVIDES_WHOLE_NUMBERS and number_type in (None, NumberType.INTEGER):
        raise script.refusal(
            node,
            "Some engines drop the fraction when they divide whole numbers, and rules never do. "
            + "If yours does not, name it with --dialect. " * (dialect is None)
            + advice([left, right], "float")
            + " To keep the fraction of whole numbers, cast one to a double in the SQL.",
        )
    if dialect in behaviours.DIVIDES_IN_DOUBLES or (
        dialect in behaviours.DIVIDES_WHOLE_NUMBERS_IN_DOUBLES and number_type is NumberType.INTEGER
    ):
        number_type = NumberType.FLOAT
    is_float = number_type is NumberType.FLOAT
    if dialect in behaviours.SHORTENS_QUOTIENTS and not is_float:
        raise script.refusal(
            node,
            "This engine rounds a quotient to a few digits unless it divides floats, and rules "
            f"keep them all. {advice([left, right], 'float')}",
        )
    if dialect in behaviours.DIVIDES_BY_ZERO and not is_safe and names_in(right.expression):
        reader.divisors.append(right)
    rounding = _rounding(DIVIDE, left, right, is_float)
    if rounding and left.is_whole and right.is_whole:
        rounding = Rounding.NEAREST
    expression = call(DIVIDE, left.expression, right.expression)
    return SqlValue(expression, node, number_type or NumberType.DECIMAL, rounding=rounding)


def signed(reader: Translating, node: exp.Neg | exp.Abs) -> SqlValue:
    value = reader.operand(node.this, Kind.NUMBER)
    inner = value.expression
    expression = call(ABS, inner) if isinstance(node, exp.Abs) else call(MULTIPLY, -1, inner)
    return replace(value, expression=expression, node=node)


def extreme(
    reader: Translating, node: exp.Expr, operator: Operator, arguments: list[exp.Expr]
) -> SqlValue:
    """LEAST or GREATEST."""
    script = reader.script
    values = [reader.operand(argument, Kind.NUMBER) for argument in arguments]
    operands = [value.expression for value in values]
    if script.dialect in behaviours.GREATEST_SKIPS_NULL:
        # Any of the other values can stand in for a missing one without changing the result.
        constants = [one for one in operands if isinstance(one, Constant)][:1]
        operands = [
            one
            if isinstance(one, Constant)
            else Call(COALESCE, (one, *(constants or operands[:at] + operands[at + 1 :])))
            for at, one in enumerate(operands)
        ]
    elif script.dialect not in behaviours.GREATEST_KEEPS_NULL:
        raise script.refusal(
            node,
            f"Engines differ on whether {operator.name} skips NULL."
            + " Name yours with --dialect." * (script.dialect is None),
        )
    return one_of(Call(operator, tuple(operands)), node, values)


def one_of(expression: Expression, node: exp.Expr, values: Sequence[SqlValue]) -> SqlValue:
    """The result of an operator that picks one of the values."""
    return SqlValue(
        expression,
        node,
        _widest(values),
        all(value.is_whole for value in values),
        max(value.rounding for value in values),
        all(value.is_day for value in values),
    )


def as_number(reader: Translating, node: exp.Cast) -> SqlValue | None:
    """A cast to a type of number, if it keeps the value."""
    script, to = reader.script, node.to.this
    sizes = [int(size.name) for size in node.to.expressions if size.name.isdigit()]
    is_double = to is _Type.DOUBLE and all(size > _BITS_OF_A_REAL for size in sizes)
    # SQLite has only one type of float.
    is_double |= to in (_Type.DOUBLE, _Type.FLOAT) and script.dialect == "sqlite"
    if not (is_double or to is _Type.DECIMAL or to in exp.DataType.INTEGER_TYPES):
        return None
    value = replace(reader.operand(node.this, Kind.NUMBER), node=node)
    if is_double:
        return replace(value, number_type=NumberType.FLOAT)
    keeps_digits = to is _Type.DECIMAL and not node.to.expressions and script.dialect == "postgres"
    if not (value.is_whole or keeps_digits):
        raise script.refusal(
            node,
            f"This cast rounds a fraction, which rules cannot do. {advice([value], 'integer')}",
        )
    if to is _Type.DECIMAL:
        return replace(value, number_type=NumberType.DECIMAL)
    if script.dialect in behaviours.CASTS_WRAP and to is not _Type.BIGINT:
        raise script.refusal(node, "This cast wraps a number that is out of its range. Use BIGINT.")
    return replace(value, number_type=NumberType.INTEGER)


def refuse_rounded(values: Sequence[SqlValue], is_against_zero: bool, script: Script) -> None:
    """Refuse a comparison of these values that doubles and decimals may answer differently."""
    for value in values:
        if value.rounding > (Rounding.KEEPS_SIGN if is_against_zero else Rounding.NEAREST):
            raise script.refusal(
                value.node,
                "Rules calculate in 64-bit floats, but SQL may calculate this in exact decimals, "
                "and a row on the threshold can then go the other way. "
                + advice([value], "float")
                + " Or give the type integer." * bool(_typing_names(value.expression)),
            )


def advice(values: Sequence[SqlValue], type_name: str) -> str:
    """How to state the type of the columns that give the values theirs."""
    names = dict.fromkeys(name for value in values for name in _typing_names(value.expression))
    if not names:
        is_constant = not any(names_in(value.expression) for value in values)
        return "Write the constant that it comes to." * is_constant
    options = " ".join(f"--type {name}={type_name}" for name in names)
    columns = "columns have" if len(names) > 1 else "column has"
    # Oracle's type DATE has one.
    without_time = " and no time of day" * (type_name == "date")
    return f"If the {columns} the type {type_name}{without_time}, say so: {options}."


def _typing_names(expression: Expression) -> list[str]:
    if not isinstance(expression, Call):
        return names_in(expression)
    is_passed_on = expression.operator.takes[0] in (Takes.NUMBER, Takes.ALIKE)
    return [name for one in expression.operands if is_passed_on for name in _typing_names(one)]


def _without_zero(divisor: exp.Expr, script: Script) -> exp.Expr | None:
    """The x of NULLIF(x, 0). Rules need no such guard, as a quotient by zero is missing."""
    found = script.call(divisor.unnest())
    is_guard = found and found.function == "NULLIF" and len(found.arguments) == 2
    if found and is_guard and constant_in(found.arguments[1], script) == [0]:
        return found.arguments[0]
    return None


def _widest(values: Sequence[SqlValue]) -> NumberType | None:
    types = [value.number_type for value in values]
    order = (NumberType.FLOAT, NumberType.DECIMAL, None, NumberType.INTEGER)
    return next(one for one in order if one in types)


def _rounding(operator: Operator, left: SqlValue, right: SqlValue, is_alike: bool) -> Rounding:
    """If it `is_alike`, the engine gets from two doubles what the rules do."""
    worst = max(left.rounding, right.rounding)
    if not worst:
        return Rounding.NONE if is_alike else Rounding.KEEPS_SIGN
    return Rounding.ANY if operator in (ADD, SUBTRACT) else max(worst, Rounding.KEEPS_SIGN)


def _is_power_of_two(expression: Expression) -> bool:
    value = expression.value if isinstance(expression, Constant) else None
    return isinstance(value, int | float) and abs(math.frexp(value)[0]) == 0.5
