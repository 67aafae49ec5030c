"""Finding where a function of one number passes a limit, by asking it about the doubles themselves.

Inverting a library's formula by algebra would round differently from the library.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rulegen.support.arrays import Floats, Ints

Step = Callable[[Floats], Floats]
# It is given a value, or a line of values, for each of several limits, and says which pass.
Test = Callable[[Floats], Any]
ALL_NUMBERS = -math.inf, math.inf

_SIGN_BIT = np.int64(-(2**63))
# To tell which way a function goes, it is tried on the tenths up to 100, on 20 values for each
# power of ten, and on their negatives. Its results may go back by rounding, but by no larger share.
_SIZES = np.concatenate([np.arange(1000) / 10, np.logspace(-30, 30, 1201), [math.inf]])
_SURVEYED, _ROUNDING = np.unique([-_SIZES, _SIZES]), 1e-6
# So many values on each side of a crossing are tried for further ones.
_JITTER = 16


class Monotone(NamedTuple):
    """`domain` has the first and the last value for which the function is not NaN."""

    domain: tuple[float, float]
    falls: bool


def as_monotone(function: Step) -> Monotone | None:
    """Survey the function. It must only rise or only fall, over one range of values.

    >>> as_monotone(lambda x: np.where(x > 3, np.nan, -x))
    Monotone(domain=(-inf, 3.0), falls=True)
    """
    results = function(_SURVEYED)
    (known,) = np.nonzero(~np.isnan(results))
    if not len(known):
        return None
    results = results[known[0] : known[-1] + 1]
    falls = bool(results[-1] < results[0])
    before, after = (results[1:], results[:-1]) if falls else (results[:-1], results[1:])
    if not ((before <= after) | np.isclose(before, after, _ROUNDING, _ROUNDING)).all():
        return None
    inside = _SURVEYED[known[len(known) // 2]]

    def is_before_the_ends(values: Floats) -> Any:
        is_known = ~np.isnan(function(values))
        return [values[0] < inside and not is_known[0], values[1] <= inside or is_known[1]]

    below, last = last_passing(is_before_the_ends, 2)
    # A function that fails only at infinity itself is taken to have no gap.
    first = math.nextafter(below, math.inf) if known[0] > 1 else -math.inf
    return Monotone((first, last if known[-1] < len(_SURVEYED) - 2 else math.inf), falls)


def last_passing(test: Test, count: int) -> list[float]:
    """For each of `count` limits, find the largest double that passes. That takes 64 steps."""

    def holds(places: Ints) -> Any:
        return np.asarray(test(_doubles(places)))

    last = np.full(count, np.inf).view(np.int64)
    low, high = -last, last.copy()
    is_never, is_always = ~holds(low), holds(high)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        passed = holds(middle)
        low, high = np.where(passed, middle, low), np.where(passed, high, middle)
    found = np.where(is_never, -np.inf, np.where(is_always, np.inf, _doubles(low)))
    return [float(value) for value in found]


def crossings_near(lasts: list[float], test: Test, dtype: Any) -> list[list[float]]:
    """For each limit, list the values just after which the test changes its answer.

    That is the one in `lasts`, unless rounding makes a curve go back and forth in its last digit,
    as a cube root may. `dtype` is the type to which the function first rounds a value.
    """
    near = np.array(lasts).astype(dtype)[:, np.newaxis]
    for _ in range(_JITTER):
        lower, higher = np.nextafter(near[:, :1], -np.inf), np.nextafter(near[:, -1:], np.inf)
        near = np.hstack([lower, near, higher])
    values = near.astype(np.float64)
    passes = test(values.T).T
    # These are the last doubles that round to each value.
    ends = values[:, :-1] / 2 + values[:, 1:] / 2
    ends = np.where(ends.astype(dtype) == near[:, :-1], ends, np.nextafter(ends, -np.inf))
    turns = (own[np.diff(line)].tolist() for own, line in zip(ends, passes, strict=True))
    return [
        found if line[0] and not line[-1] and found[1:] else [last]
        for found, line, last in zip(turns, passes, lasts, strict=True)
    ]


def _doubles(places: Ints) -> Floats:
    """The doubles at these places in their order, counted from zero."""
    return np.where(places < 0, -places | _SIGN_BIT, places).view(np.float64)
