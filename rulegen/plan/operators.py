"""The operators that only a plan has, and a derived value in terms of them.

A plan's own arithmetic on totals uses + - * / and the comparisons too. Totals are never missing,
and one operand of a division is always a double, so there they are every language's bare operators.
"""

from collections.abc import Mapping

from rulegen.rules.columns import Column, Kind
from rulegen.rules.expressions import Call, Constant, Expression, Field, call, kind_of, names_in
from rulegen.rules.operators import DIVIDE, Operator, Precedence

POWER_OF_TWO = Operator("power of two")
# A factor, to the power of a slope's steps.
POWER = Operator("power")
# A double rounded down, as an integer. It counts a slope's steps, so it is from 0 to `MOST_STEPS`.
WHOLE_STEPS = Operator("whole steps")
# The same for a linear term, whose points may be negative and need 64 bits.
ROUNDED_DOWN = Operator("rounded down")
# A number, and the least and the most that it may be. In SQL, a NULL stays NULL.
CLAMPED = Operator("clamped")
# A total, or 0 if it is negative. In SQL, the NULL of a row that cannot be read stays NULL.
NOT_NEGATIVE = Operator("not negative")
# The largest of some totals. Unlike GREATEST, it need not care for missing values.
HIGHEST = Operator("highest")

# A whole number as a double, so that no language computes with integers: 7 / 2 is 3.5.
AS_DOUBLE = Operator("as double")
# A divisor, which is missing if it is zero.
NONZERO = Operator("nonzero")
# A result, which is missing if it is infinite or NaN.
FINITE = Operator("finite")
# The operands are a text, and then pairs of constants. If the text equals the first of a pair, the
# result is the second. This gives a category whose accents a file has encoded in another way.
RESPELLED = Operator("respelled")
# The operands are a text, a width, and any codes to leave alone. Any other text of fewer ASCII
# digits gets leading zeros. This gives "02134" where a spreadsheet has left "2134".
ZERO_PADDED = Operator("zero padded")
# These give a column's text as its declaration means it.
AS_DECLARED = (RESPELLED, ZERO_PADDED)


def lowered(expression: Expression, columns: Mapping[str, Column]) -> Expression:
    """The expression with the checks that a language must make, as operators of their own.

    After this, + - * / and ABS only have to pass a missing operand on, as NULL and NaN do by
    themselves. A sum or product with an infinite operand is not finite either, so one FINITE
    around a whole chain of them is enough. A divisor needs its own, since 1 / infinity is 0.

    >>> from rulegen.rules.spelling import spell_expression
    >>> columns = {"debt": Column("debt", Kind.INTEGER), "income": Column("income", Kind.NUMBER)}
    >>> spell_expression(lowered(call(DIVIDE, Field("debt"), Field("income")), columns))
    'finite(as double(debt) / nonzero(income))'
    """
    kinds = {name: columns[name].kind for name in names_in(expression)}

    def value(part: Expression, is_in_chain: bool = False) -> Expression:
        if isinstance(part, Field):
            return _as_declared(part, columns[part.name])
        if not isinstance(part, Call):
            return part
        is_chain = part.operator.precedence in (Precedence.SUM, Precedence.PRODUCT)
        operands = list(part.operands)
        for at, operand in enumerate(part.operands):
            is_divisor = part.operator is DIVIDE and at == 1
            operands[at] = value(operand, is_chain and not is_divisor)
            if kind_of(part.operands[0], kinds) in (Kind.NUMBER, Kind.INTEGER):
                operands[at] = as_double(operands[at], kind_of(operand, kinds))
            if is_divisor and not (isinstance(operand, Constant) and operand.value):
                operands[at] = call(NONZERO, operands[at])
        result = Call(part.operator, tuple(operands))
        needs_check = kind_of(part, kinds) is Kind.NUMBER and not (is_chain and is_in_chain)
        return call(FINITE, result) if needs_check else result

    return value(expression)


def _as_declared(value: Expression, column: Column) -> Expression:
    if aliases := column.accent_aliases:
        pairs = (Constant(text) for pair in aliases.items() for text in pair)
        value = call(RESPELLED, value, *pairs)
    if column.pads_codes:
        constants = [Constant(column.notation.width), *map(Constant, column.unpadded_codes)]
        value = call(ZERO_PADDED, value, *constants)
    return value


def width_and_exceptions(padded: Call) -> tuple[int, list[str]]:
    """The constants of a ZERO_PADDED."""
    width, *codes = (str(one.value) for one in padded.operands[1:] if isinstance(one, Constant))
    return int(width), codes


def as_double(number: Expression, kind: Kind) -> Expression:
    if kind is not Kind.INTEGER:
        return number
    if isinstance(number, Constant) and isinstance(number.value, int):
        return Constant(float(number.value))
    return call(AS_DOUBLE, number)
