"""One column's values, divided into the classes that a rule set's conditions cannot tell apart.

Each such class is called an atom. If the rules compare `age` only with 18 and 65, every condition
treats all ages between the two alike, so one example stands for them all.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range
from rulegen.rules.spelling import as_kind, as_typed

MISSING = 1
_STEPS = {Kind.DATE: timedelta(days=1), Kind.TIMESTAMP: timedelta(microseconds=1)}
_ANY_VALUE: dict[Kind, Value] = {Kind.DATE: date(2024, 1, 1), Kind.TIMESTAMP: datetime(2024, 1, 1)}


class Atom(NamedTuple):
    """Values that pass the same conditions: an `example`, and the lowest and highest of them.

    The example of the missing value is None. So is an end that the atom does not have.
    """

    example: Any
    first: Any = None
    last: Any = None


class Axis:
    """The atoms of a column. A set of atoms is an integer, with one bit for each.

    Bit 0 is the missing value. Constant i has bit 2i + 2, and the odd bits are the gaps beside the
    constants. With the constants 18 and 65:

        bit     5      4      3        2      1      0
        atom    > 65   = 65   between  = 18   < 18   missing

    >>> age = Column("age", Kind.NUMBER)
    >>> axis = Axis(age, [18, 65])
    >>> f"{axis.mask(Range('age', low=Bound(18, inclusive=True)), age):06b}"
    '111100'
    >>> axis.bit_of(30)
    3

    `possible` is the set of atoms that hold a value. For whole numbers there is none between 1 and
    2, unless the axis is `dense`. For text, bit 1 stands for every category that no rule names, and
    the other gaps are empty.

    A whole-number column still gives an answer for a cell of 4.5. With `fractions`, the gaps that
    hold only such values are possible too, and `without_fractions` is the set that leaves them out.
    """

    def __init__(
        self, column: Column, constants: Iterable[Any], dense: bool = False, fractions: bool = False
    ) -> None:
        self.column, self.dense, self._has_fractions = column, dense, fractions
        truths = (False, True) if column.kind is Kind.BOOLEAN else ()
        self.constants = sorted({*constants, *truths})
        self._bits = {constant: 2 * index + 2 for index, constant in enumerate(self.constants)}
        self.width = 2 * len(self.constants) + 2
        self.possible = sum(1 << bit for bit, atom in enumerate(self.atoms) if atom)
        self.without_fractions = self.possible
        if fractions and column.kind is Kind.INTEGER:
            self.without_fractions = Axis(column, self.constants).possible

    @cached_property
    def atoms(self) -> list[Atom | None]:
        """The atom of each bit, or None where it holds no value."""
        atoms: list[Atom | None] = [Atom(None)]
        for low, high in zip([None, *self.constants], [*self.constants, None], strict=True):
            atoms.append(self._gap(low, high))
            if high is not None:
                atoms.append(Atom(high, high, high) if self._holds(high) else None)
        return atoms

    def mask(self, condition: Condition, column: Column) -> int:
        """Return the set of atoms that pass. `column` is from the condition's own rule set."""
        markers = column.missing_texts if column.kind is Kind.TEXT else markers_of(column)
        missing = MISSING | sum(1 << self._bits[one] for one in markers if one in self._bits)
        if isinstance(condition, Missing):
            return self.possible & (~missing if condition.negated else missing)
        if isinstance(condition, Membership):
            passing = sum({1 << self._bit(value, column) for value in condition.values})
            passing = ~passing if condition.negated else passing
        else:
            passing = -1
            if low := condition.low:
                passing &= -1 << self._bit(low.value, column) + (not low.inclusive)
            if high := condition.high:
                passing &= (1 << self._bit(high.value, column) + high.inclusive) - 1
        return self.possible & (passing | missing if condition.or_missing else passing & ~missing)

    def bit_of(self, value: Any) -> int:
        """Return the bit of the atom that holds this value."""
        if value is None or value in self._bits:
            return 0 if value is None else self._bits[value]
        is_text = self.column.kind is Kind.TEXT
        return 1 if is_text else 2 * bisect_left(self.constants, value) + 1

    def atom(self, bit: int) -> Atom:
        atom = self.atoms[bit]
        assert atom
        return atom

    def example(self, mask: int) -> int:
        """Choose the bit of an atom in the set that makes a natural example.

        That is a number between the constants, or a category that a rule names. A negative number
        or the missing value is chosen only if the set has nothing else.
        """
        bits = bits_of((mask & self.without_fractions or mask) & ~MISSING) or [0]
        is_text = self.column.kind is Kind.TEXT
        if self.column.is_numeric and bits[0]:
            bits = [bit for bit in bits if self.atom(bit).example >= 0] or bits
        return next((bit for bit in bits if bit % 2 != is_text), bits[0])

    def conditions(self, mask: int) -> list[Condition]:
        """Describe a set of atoms by conditions that are to be joined with OR.

        The list is empty if the set has every atom.
        """
        name, missing, present = self.column.name, bool(mask & MISSING), mask & ~MISSING
        if not present or present == self.possible & ~MISSING:
            return [] if mask == self.possible else [Missing(name, negated=bool(present))]
        gaps = self.possible & int("10" * (self.width // 2), 2)
        # A set of constants is written with IN, and a set that has every gap with NOT IN.
        negated = bool(present & gaps)
        if not negated or (present & gaps == gaps and self._is_set(present)):
            listed = bits_of(self.possible & ~MISSING & ~present if negated else present)
            values = tuple(as_typed(self.atom(bit).example) for bit in listed)
            return [Membership(name, values, negated, missing)]
        return [
            self._range(run, missing and not index) for index, run in enumerate(self._runs(present))
        ]

    def _is_set(self, present: int) -> bool:
        return self.column.kind is Kind.TEXT or len(self._runs(present)) > 1

    def _runs(self, present: int) -> list[list[int]]:
        """Split a set into runs of neighbouring atoms, each of which is one range."""
        runs: list[list[int]] = [[]]
        for bit in bits_of(self.possible & ~MISSING):
            if present >> bit & 1:
                runs[-1].append(bit)
            elif runs[-1]:
                runs.append([])
        return [run for run in runs if run]

    def _range(self, run: list[int], missing: bool) -> Range:
        first, last, present = run[0], run[-1], self.possible & ~MISSING
        low = high = None
        if present & (1 << first) - 1:
            low = Bound(as_typed(self.constants[first // 2 - 1]), first % 2 == 0)
        if present >> last + 1:
            high = Bound(as_typed(self.constants[(last - 1) // 2]), last % 2 == 0)
        return Range(self.column.name, low, high, missing)

    def _bit(self, value: Value, column: Column) -> int:
        return self._bits[as_kind(value, column.kind)]

    def _holds(self, constant: Any) -> bool:
        if self.column.kind is Kind.INTEGER and not (self.dense or self._has_fractions):
            return isinstance(constant, int)
        return bool(constant != "" or self.column.empty_is_value)

    def _gap(self, low: Any, high: Any) -> Atom | None:
        """Return the atom between two neighbouring constants. None for a constant is no limit."""
        kind = self.column.kind
        if kind is Kind.TEXT and low is None:
            others = (*self.column.categories, *("other" + "_" * n for n in range(self.width)))
            return Atom(next(text for text in others if text not in self._bits))
        if kind in (Kind.TEXT, Kind.BOOLEAN):
            return None
        if self.dense or (low is None and high is None):
            return Atom(_ANY_VALUE.get(kind, 0))
        atom = _between(low, high, kind)
        if atom is None and kind is Kind.INTEGER and self._has_fractions:
            return _between(low, high, Kind.NUMBER)
        return atom


def _between(low: Any, high: Any, kind: Kind) -> Atom | None:
    try:
        first = None if low is None else _next(low, kind, 1)
        last = None if high is None else _next(high, kind, -1)
    except OverflowError:
        return None
    if first is not None and last is not None and first > last:
        return None
    return Atom(_plain_example(first, last, kind), first, last)


def _next(value: Any, kind: Kind, way: int) -> Any:
    """Return the next value up (`way` 1) or down (-1). Raise OverflowError if there is none."""
    if kind in _STEPS:
        return value + way * _STEPS[kind]
    if kind is Kind.NUMBER and value != way * math.inf:
        return math.nextafter(value, way * math.inf)
    inside = min(max(way * value, -(2**63)), 2**63)
    if inside >= 2**63 - 1:
        raise OverflowError
    return way * (math.floor(inside) + 1)


def _plain_example(first: Any, last: Any, kind: Kind) -> Any:
    """Choose a value in the interval, with as few decimals as possible."""
    near = last if first is None else first
    if kind is Kind.NUMBER and math.isfinite(near):
        low, high = (near - 2 if first is None else first), (near + 2 if last is None else last)
        # Most amounts cannot be negative, so the example for `price < 0.5` stays above zero.
        low = max(low, 0) if first is None and last > 0 else low
        candidates = (round(low / 2 + high / 2, digits) for digits in range(17))
        return next((value for value in candidates if low < value < high), near)
    return near


def markers_of(column: Column) -> list[Any]:
    """List the declared missing markers that are values of the column's type."""
    if column.kind is Kind.TEXT:
        return list(column.missing_markers)
    if column.kind in _STEPS:
        return [day for day in column.marker_days if column.kind is Kind.DATE]
    numbers = (as_kind(number, column.kind) for number in column.marker_numbers.values())
    return list({number for number in numbers if number is not None})


def bits_of(mask: int) -> list[int]:
    skipped = max((mask & -mask).bit_length() - 1, 0)
    digits = reversed(f"{mask >> skipped:b}")
    return [bit for bit, digit in enumerate(digits, skipped) if digit == "1"]
