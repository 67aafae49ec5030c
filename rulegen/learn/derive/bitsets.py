"""Sets of training rows, at one bit for each row."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import count_bits, kernel, lowest_bit, plain_int
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import Constraint
from rulegen.support.arrays import Bits, Flags, Floats, Ints

# The memory for cached sets of rows. 256 MB is a judgement, and changes no result.
CACHE_BYTES = 2**28
# `list_both` writes this many rows in each step of its loop. Four was slower, and 16 no quicker.
_ROWS_AT_ONCE = 8


def pack(flags: Flags) -> Bits:
    """The set of the true flags along the last axis. Row r is bit r % 64 of word r // 64.

    >>> pack(np.array([True, False, True])).tolist()
    [5]
    """
    *lines, n_rows = flags.shape
    padded = np.zeros((*lines, -(-n_rows // 64) * 8), dtype=np.uint8)
    padded[..., : -(-n_rows // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return padded.view(np.uint64)


def members(bits: Bits) -> Ints:
    """The rows in a set, in rising order."""
    rows = room_to_list(int(np.bitwise_count(bits).sum()))
    return rows[: list_both(bits, bits, rows)]


def room_to_list(n_rows: int) -> Ints:
    """A buffer for `list_both`, which may write a few places past the last row."""
    return np.empty(n_rows + _ROWS_AT_ONCE, dtype=np.int64)


class ClassBitsets(NamedTuple):
    """The rows of positive weight, and those of each class. `weights` is empty if all are 1."""

    everyone: Bits
    classes: Bits
    weights: Floats


class Coverage:
    """Which rows pass a constraint, and what a set of rows weighs."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        present = cases.weights > 0
        classes = [pack(present & (cases.labels == label)) for label in range(cases.n_classes)]
        weights = cases.weights[: 0 if (cases.weights[present] == 1).all() else None]
        self.rows = ClassBitsets(pack(present), np.array(classes), weights)
        self.n_words = len(self.rows.everyone)
        self.passing = lru_cache(CACHE_BYTES // self.rows.everyone.nbytes)(
            lambda constraint: pack(constraint.passes(cases.codes[constraint.feature]))
        )

    def of_rule(self, constraints: Iterable[Constraint]) -> Bits:
        covered = self.rows.everyone.copy()
        for constraint in constraints:
            covered &= self.passing(constraint)
        return covered

    def of_rules(self, rules: Sequence[Iterable[Constraint]]) -> Bits:
        covered = np.empty((len(rules), self.n_words), dtype=np.uint64)
        for index, constraints in enumerate(rules):
            covered[index] = self.of_rule(constraints)
        return covered

    def weigh(self, sets: Bits) -> Floats:
        """The weight of each of the (sets, words)."""
        totals = np.empty(len(sets))
        _weigh(np.ascontiguousarray(sets), self.rows.weights, totals)
        return totals


@kernel
def weigh_both(first: Bits, second: Bits, weights: Floats) -> float:
    """The weight of the rows that are in both sets."""
    if len(weights) == 0:
        count = 0
        for index in range(len(first)):
            count += count_bits(first[index] & second[index])
        return float(count)
    total = 0.0
    for index in range(len(first)):
        word = first[index] & second[index]
        while word:
            total += weights[64 * index + lowest_bit(word)]
            word &= word - np.uint64(1)
    return total


@kernel
def _weigh(sets: Bits, weights: Floats, totals: Floats) -> None:
    for index in range(len(sets)):
        totals[index] = weigh_both(sets[index], sets[index], weights)


@kernel
def list_both(first: Bits, second: Bits, rows: Ints) -> int:
    """Put the rows that are in both sets into `rows`, from `room_to_list`, and count them.

    A loop over such a list is quicker than one over the bits, because the processor can fetch the
    data of many rows at once. It cannot predict how many rows a word has, so they are written a
    fixed number at a time, and the next word's rows overwrite the surplus.
    """
    count = np.uint64(0)
    for index in range(len(first)):
        word = first[index] & second[index]
        place, count = count, count + np.uint64(count_bits(word))
        while word:
            for step in range(_ROWS_AT_ONCE):
                rows[place + np.uint64(step)] = 64 * index + lowest_bit(word)
                word &= word - np.uint64(1)
            place += np.uint64(_ROWS_AT_ONCE)
    return plain_int(count)
