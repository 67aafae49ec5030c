"""The rules that a scorecard may take next: every single test, and the best longer ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.bitsets import members, weigh_both
from rulegen.learn.search.grid import Grid, Tests, as_array
from rulegen.learn.search.histograms import COUNT, LOAD, WORTH, Histograms
from rulegen.support.arrays import Bits, Flags, Floats, Ints, sums_by

# Rules stand about in the order of their worth, and a later one seldom pays for a further test.
RULES_TO_EXTEND = 12
# Each rule is tried with a further test on so many features, those that split its rows best.
FEATURES_FOR_A_PARENT = 4
# Those are sought among so many of its clearest splits.
_SPLITS_TO_PRICE = 200
# The lean of a rule whose tests of monotone columns point both ways.
_BOTH_WAYS = 2


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`values` has the number of categories in each slot, or infinity if they may not be listed."""

    grid: Grid
    values: Floats
    most_tests: int
    least_rows: int

    @cached_property
    def histograms(self) -> Histograms:
        return Histograms(self.grid)

    def terms(self, tests: Ints) -> Floats:
        """Of each of the (tests, 2)."""
        features, values = tests.T
        known, possible = values & ~1, self.grid.rows.possible[features] & ~1
        inside, outside = (
            self.histograms.over(np.column_stack([features, side]), self.values)
            for side in (known, possible & ~known)
        )
        stated = np.where(self.grid.tariff.nominal[features], np.minimum(inside, outside), 1)
        terms: Floats = np.where((known == 0) | (known == possible), 1, stated + (values & 1))
        return terms

    def opposite(self, test: tuple[int, int]) -> tuple[int, int]:
        return test[0], int(self.grid.rows.possible[test[0]]) & ~test[1]


class Described(NamedTuple):
    """By candidate. `pulls` and `curvatures` are the sums of those figures over its rows."""

    is_long: Flags
    terms: Floats
    prices: Floats
    leans: Ints
    pulls: Floats
    curvatures: Floats


class Candidates:
    """First come the rules that are held as sets of rows, from the `chosen` on, and then the tests.

    A row's `figures` are the slope of its loss, its curvature, and 1 if it is real. If the choice
    `is_fixed`, there are no others.
    """

    def __init__(
        self, vocabulary: Vocabulary, chosen: list[Tests], figures: Floats, is_fixed: bool
    ) -> None:
        self._vocabulary, self._figures, grid = vocabulary, figures, vocabulary.grid
        self._curvatures = np.ascontiguousarray(figures[:, LOAD])
        self._by_slot: dict[Tests, Floats] = {}
        tests, sums = (as_array(()), np.empty((0, 3))) if is_fixed else self._tests_after(())
        longer = (
            rule
            for parent in self._parents([] if is_fixed else chosen)
            for rule in self._extensions(parent)
        )
        self._rules = list(dict.fromkeys([*chosen, *longer]))
        self._covers = np.empty((len(self._rules), len(grid.rows.everyone)), dtype=np.uint64)
        for cover, rule in zip(self._covers, self._rules, strict=True):
            cover[:] = grid.cover(rule, grid.rows.everyone)
        self._tests = tests
        owners = np.arange(len(self._rules)).repeat([len(rule) for rule in self._rules])
        owners = np.concatenate([owners, len(self._rules) + np.arange(len(tests))])
        every = np.vstack([as_array([test for rule in self._rules for test in rule]), tests])
        leans = grid.leans(every)
        raises, lowers = (sums_by(owners, (leans == way) * 1.0) > 0 for way in (1, -1))
        self.described = Described(
            np.bincount(owners) > 1,
            sums_by(owners, vocabulary.terms(every)),
            sums_by(owners, grid.prices(every)) + grid.tariff.rule,
            np.where(raises & lowers, _BOTH_WAYS, raises.astype(np.int64) - lowers),
            *(
                np.append(self._weighed(grid.rows.everyone, figures[:, at].copy()), sums[:, at])
                for at in (WORTH, LOAD)
            ),
        )

    def rule(self, index: int) -> Tests:
        if index < len(self._rules):
            return self._rules[index]
        feature, values = self._tests[index - len(self._rules)].tolist()
        return ((feature, values),)

    def shared_with(self, index: int) -> Floats:
        """The curvature of the rows that each candidate shares with this one."""
        vocabulary, rule = self._vocabulary, self.rule(index)
        cover = vocabulary.grid.cover(rule, vocabulary.grid.rows.everyone)
        shared = self._weighed(cover, self._curvatures)
        if not len(self._tests):
            return shared
        return np.append(
            shared, vocabulary.histograms.over(self._tests, self._histogram(rule)[:, LOAD])
        )

    def _weighed(self, rows: Bits, weights: Floats) -> Floats:
        totals = np.empty(len(self._covers))
        _weigh_each(self._covers, rows, weights, totals)
        return totals

    def _histogram(self, rule: Tests) -> Floats:
        """A broad rule's is the whole table's, less that of its other rows."""
        if rule not in self._by_slot:
            grid, histograms = self._vocabulary.grid, self._vocabulary.histograms
            cover = grid.cover(rule, grid.rows.everyone)
            if rule and 2 * np.bitwise_count(cover).sum() > len(self._figures):
                others = histograms.by_slot(members(cover ^ grid.rows.everyone), self._figures)
                self._by_slot[rule] = self._histogram(()) - others
            else:
                self._by_slot[rule] = histograms.by_slot(members(cover), self._figures)
        return self._by_slot[rule]

    def _parents(self, chosen: list[Tests]) -> list[Tests]:
        """Each rule less one test, and the first rules with the opposites of their single tests."""
        shorter = (rule[:at] + rule[at + 1 :] for rule in chosen for at in range(len(rule)))
        first = chosen[:RULES_TO_EXTEND]
        opposites = ((self._vocabulary.opposite(rule[0]),) for rule in first if not rule[1:])
        parents = dict.fromkeys([*first, *shorter, *opposites])
        return [rule for rule in parents if 0 < len(rule) < self._vocabulary.most_tests]

    def _tests_after(self, parent: Tests) -> tuple[Ints, Floats]:
        """Those that leave enough rows, and fail some."""
        tests, sums = self._vocabulary.histograms.tests_in(self._histogram(parent), worst_too=True)
        counts = sums[:, COUNT]
        fit = np.flatnonzero((counts >= self._vocabulary.least_rows) & (counts < counts[-1]))
        return tests[fit], sums[fit]

    def _extensions(self, parent: Tests) -> list[Tests]:
        vocabulary, (tests, sums) = self._vocabulary, self._tests_after(parent)
        whole = self._histogram(parent)[: vocabulary.grid.rows.starts[1]].sum(axis=0)
        passing, failing = (
            side[:, WORTH] ** 2 / (side[:, LOAD] + 1) for side in (sums, whole - sums)
        )
        gains = (passing + failing) / 2
        clearest = np.argsort(-gains, kind="stable")[:_SPLITS_TO_PRICE]
        tests, gains = tests[clearest], gains[clearest]
        gains = (gains - vocabulary.grid.prices(tests)) / (len(parent) + vocabulary.terms(tests))
        order = np.argsort(-gains, kind="stable")
        firsts = np.sort(np.unique(tests[order, 0], return_index=True)[1])[:FEATURES_FOR_A_PARENT]
        clear = {tuple(test) for test in tests.tolist()}
        found = [(feature, values) for feature, values in tests[order[firsts]].tolist()]
        # A test and its opposite split alike, but are other rules.
        found += [test for test in map(vocabulary.opposite, found) if test in clear]
        rules = (vocabulary.grid.merged((*parent, test)) for test in found)
        return [rule for rule in rules if len(rule) <= vocabulary.most_tests]


@kernel
def _weigh_each(covers: Bits, rows: Bits, weights: Floats, totals: Floats) -> None:
    for index in range(len(covers)):
        totals[index] = weigh_both(covers[index], rows, weights)
