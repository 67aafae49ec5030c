"""Working out an expression in memory: the meaning that every export must reproduce."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import DTYPES, Kind, Values
from rulegen.rules.expressions import Call, Constant, Expression, kind_of
from rulegen.rules.operators import Takes


def evaluate(
    expression: Expression, columns: Mapping[str, Values], kinds: Mapping[str, Kind], n_rows: int
) -> Values:
    """`columns` and `kinds` have the values and the type of each field.

    >>> from rulegen.rules.expressions import Field, call
    >>> from rulegen.rules.operators import DIVIDE
    >>> income = Values(np.array([2, 0, 0]), missing=np.array([False, False, True]))
    >>> seventh = call(DIVIDE, 7, Field("income"))
    >>> evaluate(seventh, {"income": income}, {"income": Kind.INTEGER}, 3).tolist()
    [3.5, None, None]
    """
    kind = kind_of(expression, kinds)
    if isinstance(expression, Constant):
        one = np.array([expression.value], DTYPES[Kind.NUMBER if kind is Kind.INTEGER else kind])
        return _values(one, np.zeros(1, dtype=np.bool_)).take(np.zeros(n_rows, dtype=np.intp))
    if not isinstance(expression, Call):
        return columns[expression.name]
    operator, (subject, *others) = expression.operator, expression.operands
    if operator.takes[0] is Takes.TEXT and operator.meaning:
        # Each distinct text is worked on once. The other operands are constants.
        texts = evaluate(subject, columns, kinds, n_rows)
        constants = [repeat(other.value) for other in others if isinstance(other, Constant)]
        results = list(map(operator.meaning, texts.labels or ("",), *constants))
        if kind is Kind.TEXT:
            return Values(texts.data, texts.missing, tuple(results))
        return Values(np.array(results, DTYPES[kind])[texts.data], texts.missing)
    operands = [evaluate(operand, columns, kinds, n_rows) for operand in expression.operands]
    kind_of_operands = kind_of(subject, kinds)
    arrays = [as_array(operand, kind_of_operands) for operand in operands]
    gaps: Any = np.array([operand.missing for operand in operands])
    if operator.meaning is None:
        data, missing = np.array(arrays)[gaps.argmin(axis=0), np.arange(n_rows)], gaps.all(axis=0)
    else:
        with np.errstate(all="ignore"):
            data, missing = operator.meaning(*arrays), gaps.any(axis=0)
    if kind is Kind.NUMBER:
        missing |= ~np.isfinite(data)
        data = np.where(missing, 0.0, data)
    return _values(data, missing)


def as_array(values: Values, kind: Kind) -> NDArray[Any]:
    """Texts in place of their codes, and doubles in place of whole numbers."""
    if kind is Kind.TEXT:
        return np.array(values.labels or ("",), dtype=object).take(values.data)
    return values.data.astype(np.float64) if kind in (Kind.NUMBER, Kind.INTEGER) else values.data


def _values(data: NDArray[Any], missing: NDArray[np.bool_]) -> Values:
    if data.dtype != object:
        return Values(data, missing)
    codes: dict[str, int] = {}
    coded = [codes.setdefault(text, len(codes)) for text in data.tolist()]
    return Values(np.array(coded, dtype=np.int32), missing, tuple(codes))
