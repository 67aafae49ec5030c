"""How far from round a threshold would be, for all the gaps of a column at once.

A number's roughness is 0 with one significant digit, and rises by 2 with each further digit. A
final 5 counts half, so 3,000 has 0, 2,500 has 1, 2,600 has 2 and 2,650 has 3.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.tree.thresholds import CALENDAR_UNITS
from rulegen.support.arrays import Floats

Roughness = NDArray[np.int8]

TWO_DIGITS, ROUGHEST = 2, 5
# Round numbers are listed with up to three digits, over this many powers of ten.
_MOST_DECADES = 12
# Beyond this, a power of ten is not exact as a float.
_MOST_POWER = 22
# A column's roundest gaps count as round, however many digits they need. Years always need four.
_ROUND_GAPS = 5
_UNLISTED = 100


class _Ladder(NamedTuple):
    """Round numbers in order, and each one's form in 4 bytes."""

    values: Floats
    narrowed: Floats
    roughness: Roughness


def of_numbers(lows: NDArray[Any], highs: NDArray[Any]) -> Roughness:
    """Gap i lies between `highs[i]` and `lows[i + 1]`. There is at least one."""
    if len(lows) - 1 <= _ROUND_GAPS:
        return np.zeros(len(lows) - 1, dtype=np.int8)
    below, above = highs[:-1].astype(np.float64), lows[1:].astype(np.float64)
    ladder = _ladder(lows.dtype.kind == "i", *_steps(below, above))
    inside = slice(
        ladder.values.searchsorted(below[0]), ladder.values.searchsorted(above[-1], "right")
    )
    ladder = _Ladder._make(part[inside] for part in ladder)
    values = ladder.values
    # A value at an end of its gap is a threshold only on the side that is safe in 4 bytes.
    gaps = np.stack([below.searchsorted(values, "right") - 1, above.searchsorted(values)])
    gaps = gaps.clip(0, len(below) - 1)
    as_upper = (below[gaps[0]] <= values) & (values < above[gaps[0]]) & (ladder.narrowed <= values)
    as_lower = (below[gaps[1]] < values) & (values <= above[gaps[1]]) & (ladder.narrowed >= values)
    roughness = np.full(len(below), _UNLISTED, dtype=np.int8)
    for side, fits in zip(gaps, (as_upper, as_lower), strict=True):
        np.minimum.at(roughness, side[fits], ladder.roughness[fits])
    return _relative(roughness)


def of_moments(lows: NDArray[np.datetime64], highs: NDArray[np.datetime64]) -> Roughness:
    """The start of a month counts as two digits do, and that of a day as three."""
    roughness = np.full(len(lows) - 1, _UNLISTED, dtype=np.int8)
    for position, unit in reversed(list(enumerate(CALENDAR_UNITS))):
        below, above = (ends.astype(f"datetime64[{unit}]") for ends in (highs[:-1], lows[1:]))
        roughness[below < above] = TWO_DIGITS * position
    return _relative(roughness)


def _relative(roughness: Roughness) -> Roughness:
    listed = np.sort(roughness[roughness < _UNLISTED])
    usual = listed[:_ROUND_GAPS].max() if len(listed) else _UNLISTED
    return (roughness - np.int8(usual)).clip(0, ROUGHEST)


def _steps(below: Floats, above: Floats) -> tuple[tuple[int, int, int], ...]:
    """The round numbers of a column, as runs of a first and last multiple of a power of ten."""
    first, last = float(below[0]), float(above[-1])
    near_zero = min(int(above.searchsorted(0)), len(above) - 1)
    sizes = [abs(float(ends[near_zero])) for ends in (below, above)]
    top = _power(max(-first, last))
    bottom = max(_power(min(filter(None, sizes), default=1)), top - _MOST_DECADES)
    runs = [(-999 * (first < 0), 999 * (last > 0), power - 2) for power in range(bottom, top + 1)]
    # Values that lie close together, far from zero, need finer steps than their size suggests.
    if (fine := _power(last / 2 - first / 2) - 2) < top - 3 and abs(first) < 1e15 * 10.0**fine:
        runs.append((math.floor(first / 10.0**fine), math.ceil(last / 10.0**fine), fine))
    return tuple(run for run in runs if abs(run[2]) <= _MOST_POWER)


def _power(size: float) -> int:
    return math.floor(math.log10(size or 1))


@lru_cache(256)
def _ladder(is_whole: bool, *runs: tuple[int, int, int]) -> _Ladder:
    values: list[NDArray[Any]] = [np.zeros(1)]
    roughness = [np.zeros(1, dtype=np.int64)]
    for first, last, power in runs:
        multiples = np.arange(first, last + 1)
        values.append(multiples * 10.0**power if power >= 0 else multiples / 10.0**-power)
        digits = np.strings.strip(np.abs(multiples).astype(str), "0")
        in_halves = 2 * np.strings.str_len(digits) - 2 - np.strings.endswith(digits, "5")
        roughness.append(in_halves.clip(0))
    distinct, firsts = np.unique(np.concatenate(values), return_index=True)
    if is_whole:
        distinct, firsts = distinct[distinct % 1 == 0], firsts[distinct % 1 == 0]
    narrowed = distinct.astype(np.float32).astype(np.float64)
    return _Ladder(distinct, narrowed, np.concatenate(roughness)[firsts].astype(np.int8))
