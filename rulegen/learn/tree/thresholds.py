"""Choosing the value that stands for a gap between two neighbouring training values.

Each function gives an upper bound that the lower value passes and the higher one fails.
"""

from collections.abc import Iterator
from decimal import Context, Decimal, localcontext

import numpy as np

from rulegen.rules.conditions import Bound
from rulegen.rules.spelling import as_typed

# Floats span about 650 powers of ten, so this many digits hold the sum of any two exactly.
_EXACT = Context(prec=700)
# A float has 17 digits and an integer 19, so any gap holds a number with this many.
_MOST_DIGITS = 20
# numpy's names for a year, a month, a day, an hour, a minute, and a second with its parts.
CALENDAR_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")


def number_threshold(low: float, high: float) -> Bound:
    """The roundest number in the gap or at one of its ends, as a bound that is safe in 4 bytes.

    >>> number_threshold(2480, 2630)
    Bound(value=2500, inclusive=True)

    A database may store the column as 4-byte floats, in which 0.3 becomes slightly more than 0.3. A
    row that holds 0.3 then fails `< 0.3` in every storage, but passes `<= 0.3` only in 8 bytes. So
    0.3 is used only with `<`. 0.7 becomes slightly less, and is used only with `<=`.

    >>> number_threshold(0.28, 0.31), number_threshold(0.68, 0.71)
    (Bound(value=0.3, inclusive=False), Bound(value=0.7, inclusive=True))
    """
    with localcontext(_EXACT), np.errstate(over="ignore"):
        for value in map(type(low), _round_numbers(low, high)):
            as_float32 = float(np.float32(value)) if low <= value <= high else value
            if low <= value < high and as_float32 <= value:
                return Bound(as_typed(value), inclusive=True)
            if low < value <= high and as_float32 >= value:
                return Bound(as_typed(value), inclusive=False)
    return Bound(low, inclusive=True)


def _round_numbers(low: float, high: float) -> Iterator[Decimal]:
    """Zero, and then the neighbours of the gap's middle in ever finer steps: 100, 50, 10, 5, …"""
    yield Decimal(0)
    first, last = Decimal(repr(low)), Decimal(repr(high))
    middle, top = (first + last) / 2, max(abs(first), abs(last)).adjusted()
    # A step that is wider than the gap has at most one multiple in it, which any rounder number in
    # the gap must be. So the search starts at the finest such step.
    for power in range(min(top, (last - first).adjusted() + 1), top - _MOST_DIGITS, -1):
        for step in Decimal(1).scaleb(power), Decimal(5).scaleb(power - 1):
            if step < 1 and isinstance(low, int):
                return
            below = (middle / step).to_integral_value("ROUND_FLOOR") * step
            pair = below, below + step
            yield from pair if 2 * (middle - below) <= step else reversed(pair)


def moment_threshold(low: np.datetime64, high: np.datetime64) -> Bound:
    """Before the start of a year if the gap holds one, or else of a month, a day, and so on."""
    middle = low + (high - low) // 2
    units = (middle.astype(f"datetime64[{unit}]") for unit in CALENDAR_UNITS)
    starts = (start for unit in units for start in (unit, unit + 1))
    start = next(start for start in starts if low < start <= high)
    return Bound(start.astype(low.dtype).item(), inclusive=False)
