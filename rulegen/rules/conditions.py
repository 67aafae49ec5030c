"""Conditions. Each tests one column, and states whether a missing value passes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Value, Values
from rulegen.rules.expressions import Expression
from rulegen.support.errors import RuleError

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Bound:
    """`alias` is the name of the LET that the text has in place of the value."""

    value: Value
    inclusive: bool
    alias: str | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Range:
    """The value lies above `low` and below `high`. At least one of them is given."""

    column: str
    low: Bound | None = None
    high: Bound | None = None
    or_missing: bool = False

    def __post_init__(self) -> None:
        if self.low is None and self.high is None:
            raise RuleError(f"A range of {self.column!r} needs a bound.")

    @property
    def size(self) -> int:
        return (self.low is not None) + (self.high is not None)

    def matches(self, values: Values) -> Mask:
        passed = ~values.missing
        if self.low:
            above = np.greater_equal if self.low.inclusive else np.greater
            passed &= above(values.data, as_scalar(self.low.value))
        if self.high:
            below = np.less_equal if self.high.inclusive else np.less
            passed &= below(values.data, as_scalar(self.high.value))
        return passed | values.missing if self.or_missing else passed

    def passes(self, value: Any) -> bool:
        """Like `matches`, for one value or None."""
        low, high = self.low, self.high
        if value is None:
            return self.or_missing
        if low and (value < low.value if low.inclusive else value <= low.value):
            return False
        return not high or (value <= high.value if high.inclusive else value < high.value)


@dataclass(frozen=True)
class Membership:
    """The value is one of `values` or, if `negated`, none of them. There is at least one.

    `alias` is the name of the LET that the text has in place of the values.
    """

    column: str
    values: tuple[Value, ...]
    negated: bool = False
    or_missing: bool = False
    alias: str | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.values:
            raise RuleError(f"A set of {self.column!r} needs a value.")

    @property
    def size(self) -> int:
        return 1

    def matches(self, values: Values) -> Mask:
        found = np.zeros(len(values.data), dtype=np.bool_)
        if values.labels:
            wanted, codes = np.zeros(len(values.labels), dtype=np.bool_), values.codes_by_label
            wanted[[code for value in self.values for code in codes.get(value, ())]] = True
            found = wanted[values.data]
        elif not isinstance(self.values[0], str):
            for value in self.values:
                found |= values.data == as_scalar(value)
        passed: Mask = (found != self.negated) & ~values.missing
        return passed | values.missing if self.or_missing else passed

    def passes(self, value: Any) -> bool:
        return self.or_missing if value is None else (value in self.values) != self.negated


@dataclass(frozen=True)
class Missing:
    """The value is missing or, if `negated`, present."""

    column: str
    negated: bool = False

    @property
    def size(self) -> int:
        return 1

    def matches(self, values: Values) -> Mask:
        return ~values.missing if self.negated else values.missing

    def passes(self, value: Any) -> bool:
        return (value is None) != self.negated


Condition = Range | Membership | Missing


@dataclass(frozen=True)
class Either:
    """An OR, which holds if all conditions of some alternative do. It is never missing."""

    alternatives: tuple[tuple[Condition, ...], ...]


class Inline(str):
    """An expression or an OR that is written where it is used. As a name, it is its own text.

    So `debt / income > 0.4` is a `Range` of the column `Inline("debt / income")`. A test such as
    `amount > limit`, and an OR, is the `Membership` of its own column in (True,).
    """

    definition: Expression | Either

    def __new__(cls, text: str, definition: Expression | Either) -> "Inline":
        name = super().__new__(cls, text)
        name.definition = definition
        return name

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.definition


def alternatives_of(condition: Condition) -> tuple[tuple[Condition, ...], ...]:
    """Those of an OR. Any other condition has none."""
    definition = getattr(condition.column, "definition", None)
    return definition.alternatives if isinstance(definition, Either) else ()


def all_conditions(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """The conditions, with each OR followed by those inside it, however deep."""
    for condition in conditions:
        yield condition
        if alternatives := alternatives_of(condition):
            yield from all_conditions(chain.from_iterable(alternatives))


def simple_conditions(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """The conditions, with those inside each OR in its place."""
    return (one for one in all_conditions(conditions) if not alternatives_of(one))


def values_of(condition: Condition) -> tuple[Value, ...]:
    if isinstance(condition, Range):
        low, high = condition.low, condition.high
        return ((low.value,) if low else ()) + ((high.value,) if high else ())
    return condition.values if isinstance(condition, Membership) else ()


def opposite(conditions: Sequence[Condition]) -> Condition | None:
    """What a row meets if it misses these conditions, where one condition can say that."""
    match conditions:
        case [test] if alternatives_of(test):
            return None
        case [Missing() as test]:
            return replace(test, negated=not test.negated)
        case [Membership() as test]:
            return replace(test, negated=not test.negated, or_missing=not test.or_missing)
        case [Range(column, low, high, or_missing)] if not (low and high):
            low, high = (b and replace(b, inclusive=not b.inclusive) for b in (high, low))
            return Range(column, low, high, not or_missing)
    return None


def tells_empty_from_missing(condition: Condition) -> bool:
    """Whether a test of a category passes just one of the empty text and a missing value."""
    return condition.passes("") != condition.passes(None)


def as_scalar(value: Value) -> Any:
    """A constant as numpy compares it."""
    return np.datetime64(value) if isinstance(value, date) else value
