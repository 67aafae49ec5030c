"""The rows of a search, stored so that those which pass any test are found at once.

A test is a feature and a set of its bins, held as the bits of one word. Bin 0 is for missing
values. A set of rows is an array of words too, with a bit for each row.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import kernel, lowest_bit, part
from rulegen.learn.derive.bitsets import pack
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.prices import Prices
from rulegen.learn.tree.features import is_nominal
from rulegen.support.arrays import Bits, Codes, Flags, Floats, Ints, starts_of, sums_by
from rulegen.support.threads import in_parallel, in_slices

Bins = NDArray[np.uint8]
Test = tuple[int, int]
# A rule's tests, in order. Each is one condition: a range with two bounds is two tests.
Tests = tuple[Test, ...]
# On a grid of fixed tests, the set that holds the rows which pass.
PASSES = 0b10


class RowSets(NamedTuple):
    """Feature f has the slots from `starts[f]`, one for each bin.

    `up_to[slot - f]` holds the rows of that bin and of those before it. A feature's last bin needs
    none, as that is `everyone`. `possible` is each feature's set of all bins, less bin 0 if no row
    is in it.
    """

    up_to: Bits
    everyone: Bits
    starts: Ints
    possible: Ints

    @classmethod
    def of(cls, codes: Codes, n_codes: Ints) -> "RowSets":
        everyone, starts = pack(np.ones(codes.shape[1], dtype=np.bool_)), starts_of(n_codes + 1)
        up_to = np.empty((n_codes.sum(), len(everyone)), dtype=np.uint64)

        def fill(feature: int) -> None:
            limits = np.arange(-1, n_codes[feature] - 1, dtype=np.int8)[:, np.newaxis]
            first = starts[feature] - feature
            up_to[first : first + len(limits)] = pack(codes[feature].astype(np.int8) <= limits)

        in_parallel(fill, range(len(codes)), codes.size)
        has_missing = codes.min(axis=1, initial=0) < 0
        return cls(up_to, everyone, starts, ((1 << n_codes) - 1) * 2 + has_missing)


class Tariff(NamedTuple):
    """A test costs its feature's `naming`, and `or_missing` more if missing values pass.

    By slot, `each` is the price of listing that bin or, if the feature is not `nominal`, of a
    bound after it. `trends` are `Goal.directions`.
    """

    nominal: Flags
    naming: Floats
    each: Floats
    trends: Ints
    or_missing: float
    rule: float


class Grid(NamedTuple):
    """`bins` has shape (rows, features). It is empty if the search may make up no tests.

    Features with the same number in `sources` are made from one column.
    """

    rows: RowSets
    tariff: Tariff
    bins: Bins
    sources: Ints

    @classmethod
    def of_bins(
        cls, binning: Binning, bins: Bins, rows: RowSets, prices: Prices, directions: Ints
    ) -> "Grid":
        trends = directions[binning.sources]
        nominal = np.array([is_nominal(f) for f in binning.coarse.features], dtype=np.bool_)
        # A boolean that is monotone has an order.
        nominal &= trends == 0
        each = prices.each[binning.sources].repeat(np.diff(rows.starts))
        for feature, source in enumerate(binning.sources):
            bin_of = binning.bins_of[feature]
            sizes, first = np.bincount(bin_of), rows.starts[feature] + 1
            if nominal[feature]:
                each[first : first + len(sizes)] = sums_by(bin_of, prices.of_values(source))
            else:
                cuts = sizes[:-1].cumsum() - 1
                each[first : first + len(cuts)] = prices.of_bounds(source, cuts)
        naming = prices.naming[binning.sources]
        tariff = Tariff(nominal, naming, each, trends, prices.or_missing, prices.rule)
        return cls(rows, tariff, bins, np.array(binning.sources, dtype=np.int64))

    @classmethod
    def of_tests(
        cls,
        passing: Callable[[int], Flags],
        prices: Sequence[float],
        rule_price: float,
        n_rows: int,
    ) -> "Grid":
        """Fixed tests, each as a feature whose bin 0 holds the rows that fail it."""
        everyone, n_tests = pack(np.ones(n_rows, dtype=np.bool_)), len(prices)
        up_to = np.empty((n_tests, len(everyone)), dtype=np.uint64)

        def store(some: slice) -> None:
            for test in range(n_tests)[some]:
                up_to[test] = pack(passing(test)) ^ everyone

        in_slices(store, n_tests, n_rows)
        rows = RowSets(up_to, everyone, 2 * np.arange(n_tests + 1), np.full(n_tests, 0b11))
        nominal, naming = np.zeros(n_tests, dtype=np.bool_), np.array(prices, dtype=np.float64)
        tariff = Tariff(
            nominal, naming, np.zeros(2 * n_tests), np.zeros(n_tests, np.int64), 0.0, rule_price
        )
        return cls(rows, tariff, np.empty((0, 0), dtype=np.uint8), np.arange(n_tests))

    def repriced(self, factor: float) -> "Grid":
        nominal, naming, each, trends, or_missing, rule = self.tariff
        prices = factor * naming, factor * each
        return self._replace(
            tariff=Tariff(nominal, *prices, trends, factor * or_missing, factor * rule)
        )

    def cover(self, tests: Tests, within: Bits) -> Bits:
        covered = np.empty((2, len(within)), dtype=np.uint64)
        _cover(as_array(tests), self.rows, within, covered)
        return covered[0, :]

    def prices(self, tests: Ints) -> Floats:
        """Of each of the (tests, 2)."""
        prices = np.empty(len(tests))
        _price_each(tests, self.tariff, self.rows.starts, prices)
        return prices

    def leans(self, tests: Ints) -> Ints:
        """1 if a test asks for values that raise the risk, -1 if for the others, or else 0."""
        features, values = tests.T
        known, possible = values & ~1, self.rows.possible[features] & ~1
        sides = np.where(known & 0b10, -1, 1) * ((known != 0) & (known != possible))
        leans: Ints = sides * self.tariff.trends[features]
        return leans

    def kinds(self, tests: Ints) -> Ints:
        """Two of the (tests, 2) get the same number if together they are one condition."""
        features, values = tests.T
        is_upper_bound = (values >> 1 & 1 == 1) & ~self.tariff.nominal[features]
        kinds: Ints = 2 * self.sources[features] + is_upper_bound
        return kinds

    def merged(self, tests: Iterable[Test]) -> Tests:
        """With one test for each nominal feature, and for each side of any other."""
        by_feature: dict[int, int] = {}
        for feature, values in tests:
            by_feature[feature] = by_feature.get(feature, values) & values
        return tuple(
            (feature, side)
            for feature, values in sorted(by_feature.items())
            for side in self._sides(feature, values)
        )

    def _sides(self, feature: int, values: int) -> tuple[int, ...]:
        possible, known = int(self.rows.possible[feature]), values & ~1
        if self.tariff.nominal[feature] or not known:
            return (values,)
        at_least = possible & -(known & -known) | values
        at_most = possible & ((1 << known.bit_length()) - 2) | values
        return (values,) if values in (at_least, at_most) else (at_most, at_least)


def bins_by_row(codes: Codes) -> Bins:
    return np.ascontiguousarray((codes.astype(np.uint8) + np.uint8(1)).T)


def as_array(tests: Iterable[Test]) -> Ints:
    return np.array(tests, dtype=np.int64).reshape(-1, 2)


@part
def narrow(rows: RowSets, feature: int, values: int, within: Bits, passing: Bits) -> None:
    """Put into `passing` the rows of `within` that pass a test.

    A row is in `up_to` of its own bin and of each later one. So the rows of any set of bins are the
    exclusive or of `up_to`, taken over the bins that differ from the next in belonging to the set.
    """
    first = rows.starts[feature]
    last = rows.starts[feature + 1] - first - 1
    edges = (values ^ values >> 1) & rows.possible[feature] & (1 << last) - 1
    if_last = np.uint64(-(values >> last & 1))
    for word in range(len(passing)):
        passing[word] = within[word] & if_last
    while edges:
        up_to = rows.up_to[first - feature + lowest_bit(edges)]
        for word in range(len(passing)):
            passing[word] ^= up_to[word] & within[word]
        edges &= edges - 1


@part
def price_of(tariff: Tariff, starts: Ints, feature: int, values: int) -> float:
    first, end = starts[feature], starts[feature + 1]
    inside = outside = bounds = 0.0
    for slot in range(first + 1, end):
        pair = values >> slot - first
        if pair & 1:
            inside += tariff.each[slot]
        else:
            outside += tariff.each[slot]
        if (pair ^ pair >> 1) & 1 and slot + 1 < end:
            bounds += tariff.each[slot]
    if tariff.nominal[feature]:
        bounds = inside if inside < outside else outside
    return np.float64(tariff.naming[feature] + bounds + tariff.or_missing * (values & 1))


@kernel
def _cover(tests: Ints, rows: RowSets, within: Bits, covered: Bits) -> None:
    """The two rows of `covered` take turns, and the result ends in the first."""
    n_tests = len(tests)
    for word in range(len(within)):
        covered[n_tests & 1, word] = within[word]
    for index in range(n_tests):
        turn = (n_tests - index) & 1
        narrow(rows, tests[index, 0], tests[index, 1], covered[turn], covered[1 - turn])


@kernel
def _price_each(tests: Ints, tariff: Tariff, starts: Ints, prices: Floats) -> None:
    for index in range(len(tests)):
        prices[index] = price_of(tariff, starts, tests[index, 0], tests[index, 1])
