"""Choosing the value that stands for a gap between two neighbouring training values."""

import math
from decimal import Context, Decimal, localcontext

import numpy as np

from rulegen.support.arrays import Floats

_MOST_DECIMALS = 8
# Enough digits for the sum of any two floats.
_EXACT = Context(prec=700)
# Microseconds in a day, an hour, a minute, a second and a millisecond.
_CLOCK_STEPS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000)


def decimals_of(values: Floats) -> int | None:
    """How many decimals the values were recorded with, or None if they follow no such grid."""
    finite = values[np.abs(values) < 1e15]
    for decimals in range(_MOST_DECIMALS + 1):
        if all(np.array_equal(part.round(decimals), part) for part in (finite[:64], finite)):
            return decimals
    return None


def whole_threshold(low: int, high: int) -> int:
    """The roundest integer near the middle of low <= threshold < high."""
    return _roundest(low, high, [10**power for power in range(18, 0, -1)])


def clock_threshold(low: int, high: int) -> int:
    """The same for microseconds, where midnight is rounder than any other time."""
    return _roundest(low, high, list(_CLOCK_STEPS))


def _roundest(low: int, high: int, steps: list[int]) -> int:
    middle = (low + high) // 2
    for step in steps:
        nearest = (middle + step // 2) // step * step
        if 4 * abs(nearest - middle) <= high - low and low <= nearest < high:
            return nearest
    return middle


def decimal_threshold(low: float, high: float, decimals: int | None) -> float:
    """A short decimal strictly inside the gap, and one digit finer than the data.

    For data in tenths it may be 2.45, but not 2.4. A later row could hold 2.4, and as a 4-byte
    float that is slightly more than 2.4, so it would take the other branch.
    """
    if decimals is None:
        decimals = 1 - math.floor(math.log10(min(high - low, 1e308)))
    with localcontext(_EXACT):
        middle = (Decimal(repr(low)) + Decimal(repr(high))) / 2
        steps = math.floor(middle.scaleb(decimals))
        threshold = float(Decimal(10 * steps + 5).scaleb(-decimals - 1))
    return threshold if low < threshold < high else float(middle)
