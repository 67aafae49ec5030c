"""Names for the array types that the package passes around, and a few operations on them."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Bits = NDArray[np.uint64]


def is_missing(value: object) -> bool:
    """Say whether a cell is None, NaN, NaT, pandas' NA or numpy's masked value."""
    if isinstance(value, float | np.generic | Decimal):
        return bool(value != value)
    # These are told by name, so that pandas need not be imported.
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def sums_by(groups: NDArray[np.integer], weights: Floats, n_groups: int = 0) -> Floats:
    return np.bincount(groups, weights, n_groups).astype(np.float64, copy=False)


def radix_order(values: NDArray[Any]) -> Ints | None:
    """The stable order that sorts integers, or None unless their range fits in 16 bits.

    For those, numpy has a radix sort that is several times as fast as its usual one.

    >>> radix_order(np.array([70_000, 69_999, 70_000])).tolist(), radix_order(np.array([0, 70_000]))
    ([1, 0, 2], None)
    """
    if values.dtype.kind != "i" or not len(values):
        return None
    lowest = values.min()
    if int(values.max()) - int(lowest) > np.iinfo(np.uint16).max:
        return None
    offsets = np.subtract(values, lowest, dtype=np.int64).astype(np.uint16)
    return np.argsort(offsets, kind="stable")


def starts_of(lengths: Ints) -> Ints:
    """Return where each of several consecutive runs starts, and then where the last one ends.

    >>> starts_of(np.array([2, 3])).tolist()
    [0, 2, 5]
    """
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(firsts: Ints, lengths: Ints) -> Ints:
    """Concatenate range(first, first + length) for each pair.

    >>> ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    starts = starts_of(lengths)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)
