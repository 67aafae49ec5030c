"""The binned rows of a search, stored so that the rows which pass any test are found quickly.

A test is a pair (feature, values). `values` is a bit mask of the bins that pass, where bit 0 is the
bin of missing values and bit c + 1 is that of code c. For a feature with three codes:

    0b0110    code <= 1
    0b1001    code > 1, or missing
    0b0001    is missing

A set of rows is a bitset: an array of 64-bit words, with a bit for each row. Arrays that have an
entry for each bin of each feature hold the features end to end, and an index into them is a slot.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import kernel, lowest_bit, part
from rulegen.learn.derive.bitsets import members, pack
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.penalties import Penalties
from rulegen.learn.tree.features import is_nominal
from rulegen.support.arrays import Bits, Codes, Flags, Floats, Ints, starts_of, sums_by
from rulegen.support.threads import in_parallel, in_slices

Bins = NDArray[np.uint8]
Test = tuple[int, int]
# A rule's tests, in order. Each is one condition: a range with two bounds is two tests.
Tests = tuple[Test, ...]
# The mask of the rows that pass, on a grid of fixed tests.
PASS_MASK = 0b10
# Before they are packed, flags take a byte each. This many stay in the processor's cache.
_FLAGS_AT_ONCE = 1_000_000


class BinBitsets(NamedTuple):
    """For each bin, the bitset of the rows in that bin or an earlier one.

    Bin b of feature f has the slot `starts[f] + b`, and its bitset is `up_to[slot - f]`. A
    feature's last bin needs none, as that would be `everyone`. `possible[f]` is the mask of all the
    feature's bins, without bit 0 if no value is missing.
    """

    up_to: Bits
    everyone: Bits
    starts: Ints
    possible: Ints

    @classmethod
    def of(cls, codes: Codes, n_codes: Ints) -> "BinBitsets":
        everyone, starts = pack(np.ones(codes.shape[1], dtype=np.bool_)), starts_of(n_codes + 1)
        up_to = np.empty((n_codes.sum(), len(everyone)), dtype=np.uint64)
        step = _FLAGS_AT_ONCE // (codes.shape[1] or 1) + 1

        def fill(feature: int) -> None:
            limits = np.arange(-1, n_codes[feature] - 1, dtype=np.int8)[:, np.newaxis]
            lines, own = up_to[starts[feature] - feature :], codes[feature].astype(np.int8)
            for first in range(0, len(limits), step):
                some = limits[first : first + step]
                lines[first : first + len(some)] = pack(own <= some)

        in_parallel(fill, range(len(codes)), codes.shape[1])
        has_missing = codes.min(axis=1, initial=0) < 0
        return cls(up_to, everyone, starts, ((1 << n_codes) - 1) * 2 + has_missing)


class PenaltyTable(NamedTuple):
    """`Penalties` laid out by slot, for compiled code.

    A test's penalty is its feature's `per_test`, plus `or_missing` if missing values pass, plus
    some `per_value` entries. For a `nominal` feature those are of the bins that it lists. For any
    other, they are of the bins after which it has a bound. `trends` are `Goal.directions`.
    """

    nominal: Flags
    per_test: Floats
    per_value: Floats
    trends: Ints
    or_missing: float
    rule: float


class Grid(NamedTuple):
    """The rows as bitsets and as bin numbers, with the penalty of every possible test.

    `bins` is (rows, features). It is empty on a grid of fixed tests, where the search can make up
    no others. Features with the same number in `sources` are made from one column.
    """

    bitsets: BinBitsets
    penalties: PenaltyTable
    bins: Bins
    sources: Ints

    @classmethod
    def of_bins(
        cls, binning: Binning, bins: Bins, bitsets: BinBitsets, penalties: Penalties, trends: Ints
    ) -> "Grid":
        """`trends` are `Goal.directions`, with an entry for each column."""
        trends = trends[binning.sources]
        nominal = np.array([is_nominal(f) for f in binning.coarse.features], dtype=np.bool_)
        # A boolean that is monotone has an order.
        nominal &= trends == 0
        per_value = penalties.per_value[binning.sources].repeat(np.diff(bitsets.starts))
        for feature, source in enumerate(binning.sources):
            bin_of = binning.bins_of[feature]
            sizes, first = np.bincount(bin_of), bitsets.starts[feature] + 1
            if nominal[feature]:
                per_value[first : first + len(sizes)] = sums_by(bin_of, penalties.of_values(source))
            else:
                cuts = sizes[:-1].cumsum() - 1
                per_value[first : first + len(cuts)] = penalties.of_bounds(source, cuts)
        per_test, or_missing = penalties.per_test[binning.sources], penalties.or_missing
        table = PenaltyTable(nominal, per_test, per_value, trends, or_missing, penalties.rule)
        return cls(bitsets, table, bins, np.array(binning.sources, dtype=np.int64))

    @classmethod
    def of_tests(
        cls,
        passing: Callable[[int], Flags],
        penalties: Sequence[float],
        rule_penalty: float,
        n_rows: int,
    ) -> "Grid":
        """A grid of fixed tests. Test i is `(i, PASS_MASK)`, and `passing(i)` marks its rows."""
        everyone, n_tests = pack(np.ones(n_rows, dtype=np.bool_)), len(penalties)
        up_to = np.empty((n_tests, len(everyone)), dtype=np.uint64)

        def store(some: slice) -> None:
            for test in range(n_tests)[some]:
                up_to[test] = pack(passing(test)) ^ everyone

        in_slices(store, n_tests, n_rows)
        bitsets = BinBitsets(up_to, everyone, 2 * np.arange(n_tests + 1), np.full(n_tests, 0b11))
        nominal, per_test = np.zeros(n_tests, dtype=np.bool_), np.array(penalties, dtype=np.float64)
        table = PenaltyTable(
            nominal, per_test, np.zeros(2 * n_tests), np.zeros(n_tests, np.int64), 0.0, rule_penalty
        )
        return cls(bitsets, table, np.empty((0, 0), dtype=np.uint8), np.arange(n_tests))

    def cover(self, tests: Tests, within: Bits | None = None) -> Bits:
        """The bitset of the rows that pass all the tests, among those `within` or among all."""
        within = self.bitsets.everyone if within is None else within
        covered = np.empty((2, len(within)), dtype=np.uint64)
        _cover(as_array(tests), self.bitsets, within, covered)
        return covered[0, :]

    def passing(self, tests: Tests, within: Bits | None = None) -> Ints:
        """The same rows as `cover` gives, as row numbers."""
        return members(self.cover(tests, within))

    def total_penalty(self, rules: Sequence[Tests]) -> float:
        tests = as_array([test for rule in rules for test in rule])
        return float(self.penalty_of(tests).sum() + self.penalties.rule * len(rules))

    def penalty_of(self, tests: Ints) -> Floats:
        """Each test's penalty. Here and below, an array of tests has the shape (tests, 2)."""
        penalties = np.empty(len(tests))
        _penalty_of_each(tests, self.penalties, self.bitsets.starts, penalties)
        return penalties

    def directions_of(self, tests: Ints) -> Ints:
        """1 if a test passes a monotone column's riskier values, -1 if its safer, else 0."""
        features, values = tests.T
        known, possible = values & ~1, self.bitsets.possible[features] & ~1
        sides = np.where(known & 0b10, -1, 1) * ((known != 0) & (known != possible))
        directions: Ints = sides * self.penalties.trends[features]
        return directions

    def kinds(self, tests: Ints) -> Ints:
        """A number for each test, which is equal for tests that read as one condition together.

        `x > 3` and `x > 5` are of one kind, since the second replaces the first. `x <= 9` is not.
        """
        features, values = tests.T
        is_upper_bound = (values >> 1 & 1 == 1) & ~self.penalties.nominal[features]
        kinds: Ints = 2 * self.sources[features] + is_upper_bound
        return kinds

    def merged(self, tests: Iterable[Test]) -> Tests:
        """The same rule with one test for each nominal feature, and one for each bound."""
        by_feature: dict[int, int] = {}
        for feature, values in tests:
            by_feature[feature] = by_feature.get(feature, values) & values
        return tuple(
            (feature, side)
            for feature, values in sorted(by_feature.items())
            for side in self._sides(feature, values)
        )

    def _sides(self, feature: int, values: int) -> tuple[int, ...]:
        """A range of bins as an upper and a lower bound. Any other mask stays one test."""
        possible, known = int(self.bitsets.possible[feature]), values & ~1
        if self.penalties.nominal[feature] or not known:
            return (values,)
        # `known & -known` is the lowest bit that is set, and its negative has all bits from there
        # up.
        at_least = possible & -(known & -known) | values
        at_most = possible & ((1 << known.bit_length()) - 2) | values
        return (values,) if values in (at_least, at_most) else (at_most, at_least)


def bins_by_row(codes: Codes) -> Bins:
    """From codes as (features, rows) to bin numbers as (rows, features)."""
    return np.ascontiguousarray((codes.astype(np.uint8) + np.uint8(1)).T)


def as_array(tests: Iterable[Test]) -> Ints:
    return np.array(tests, dtype=np.int64).reshape(-1, 2)


@part
def narrow(bitsets: BinBitsets, feature: int, values: int, within: Bits, passing: Bits) -> None:
    """Put into `passing` the rows of `within` that pass a test.

    The bitsets are cumulative, so the rows of bins 3 to 5 are up_to[5] XOR up_to[2]. In general,
    they are the XOR over the mask's edges: the bins whose bit differs from the next bin's.
    """
    first = bitsets.starts[feature]
    last = bitsets.starts[feature + 1] - first - 1
    edges = (values ^ values >> 1) & bitsets.possible[feature] & (1 << last) - 1
    if_last = np.uint64(-(values >> last & 1))
    for word in range(len(passing)):
        passing[word] = within[word] & if_last
    while edges:
        up_to = bitsets.up_to[first - feature + lowest_bit(edges)]
        for word in range(len(passing)):
            passing[word] ^= up_to[word] & within[word]
        edges &= edges - 1


@part
def penalty_of_test(table: PenaltyTable, starts: Ints, feature: int, values: int) -> float:
    """A list of categories is charged as IN or as NOT IN, whichever is cheaper."""
    first, end = starts[feature], starts[feature + 1]
    inside = outside = bounds = 0.0
    for slot in range(first + 1, end):
        pair = values >> slot - first
        if pair & 1:
            inside += table.per_value[slot]
        else:
            outside += table.per_value[slot]
        if (pair ^ pair >> 1) & 1 and slot + 1 < end:
            bounds += table.per_value[slot]
    if table.nominal[feature]:
        bounds = inside if inside < outside else outside
    return np.float64(table.per_test[feature] + bounds + table.or_missing * (values & 1))


@kernel
def _cover(tests: Ints, bitsets: BinBitsets, within: Bits, covered: Bits) -> None:
    """The two lines of `covered` take turns as input and output. The result is the first."""
    n_tests = len(tests)
    for word in range(len(within)):
        covered[n_tests & 1, word] = within[word]
    for index in range(n_tests):
        turn = (n_tests - index) & 1
        narrow(bitsets, tests[index, 0], tests[index, 1], covered[turn], covered[1 - turn])


@kernel
def _penalty_of_each(tests: Ints, table: PenaltyTable, starts: Ints, penalties: Floats) -> None:
    for index in range(len(tests)):
        penalties[index] = penalty_of_test(table, starts, tests[index, 0], tests[index, 1])
