"""Every way to change one test of a flagging rule, with what it gains and what it uses up."""

from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.bitsets import members
from rulegen.learn.search.grid import Bins, Tests, as_array
from rulegen.learn.search.lists import Problem
from rulegen.support.arrays import Bits, Floats, Ints

# The figures of a row, which add up over a rule: its worth, its use of the limit, and 1 if real.
WORTH, LOAD, COUNT = range(3)


class Changes(NamedTuple):
    """Change i puts `tests[i]` in the place of the rule's test `places[i]`, or after the last.

    A test with no bins stands for none. Place -1 drops the rule. `gains` are net of prices.
    """

    places: Ints
    tests: Ints
    gains: Floats
    loads: Floats

    def applied(self, index: int, rule: Tests) -> Tests:
        place, (feature, values) = int(self.places[index]), self.tests[index].tolist()
        added = ((feature, values),) if values else ()
        return () if place < 0 else (*rule[:place], *added, *rule[place + 1 :])


class Changer:
    def __init__(self, problem: Problem, figures: Floats) -> None:
        """`figures` has shape (rows, 3)."""
        self._problem, self._figures = problem, figures
        starts = problem.grid.rows.starts
        features = np.arange(len(starts) - 1).repeat(np.diff(starts))
        self._slots = np.flatnonzero(np.arange(starts[-1]) > starts[features])
        self._features = features[self._slots]
        self._is_nominal = problem.grid.tariff.nominal[self._features]
        # Where each slot's feature starts and ends among the slots, which lack the missing bins.
        self._firsts = starts[self._features] - self._features
        self._ends = starts[self._features + 1] - self._features - 1

    def of_rule(self, rule: Tests, free: Bits) -> Changes:
        """`free` are the rows that no other rule flags. An empty rule is one yet to be made."""
        problem, grid = self._problem, self._problem.grid
        prices = grid.prices(as_array(rule))
        now, price = np.zeros(3), 0.0
        if rule:
            now = self._figures.take(members(grid.cover(rule, free)), axis=0).sum(axis=0)
            price = prices.sum() + grid.tariff.rule
        found = [Changes(np.array([-1]), as_array([(0, 0)]), price - now[[WORTH]], -now[[LOAD]])]
        for place in range(min(len(rule) + 1, problem.most_tests)):
            others = rule[:place] + rule[place + 1 :]
            tests, sums = self._tests_on(members(grid.cover(others, free)))
            added = grid.prices(tests) * (tests[:, 1] != 0)
            gains = sums[:, WORTH] - now[WORTH] - added + prices[place : place + 1].sum()
            gains -= 0 if rule else grid.tariff.rule
            is_fit = (sums[:, COUNT] >= problem.least_rows) & ((tests[:, 1] != 0) | bool(others))
            if leaning := problem.leaning:
                is_fit &= leaning.of_tests(tests) != -leaning.of_outcome(1, self._slots)
            loads = sums[:, LOAD] - now[LOAD]
            fit = np.flatnonzero(is_fit)
            found.append(Changes(np.full(len(fit), place), tests[fit], gains[fit], loads[fit]))
        return Changes(*map(np.concatenate, zip(*found, strict=True)))

    def _tests_on(self, rows: Ints) -> tuple[Ints, Floats]:
        """Each bound, and each list of the best categories, with the figures of those that pass."""
        grid, features = self._problem.grid, self._features
        starts = grid.rows.starts
        by_slot = np.zeros((starts[-1], 3))
        _add_up(rows, grid.bins, starts, self._figures, by_slot)
        known = by_slot[self._slots]
        rates = known[:, WORTH] / (known[:, COUNT] + 1)
        order = np.lexsort((np.where(self._is_nominal, -rates, 0), features))
        sums = np.vstack([np.zeros(3), known[order].cumsum(axis=0)])
        # These sums may wrap around, but their differences are right.
        sets = np.append(0, (1 << self._slots[order] - starts[features]).cumsum())
        # A cut next to a bin without rows may be rounder, but a list gains nothing by such a bin.
        cuts = np.flatnonzero(~self._is_nominal | (known[order, COUNT] > 0))
        above = cuts[~self._is_nominal[cuts] & (cuts + 1 < self._ends[cuts])]
        lows = np.concatenate([self._firsts[cuts], above + 1])
        highs = np.concatenate([cuts + 1, self._ends[above]])
        tests = np.column_stack([features[lows], sets[highs] - sets[lows]])
        figures = sums[highs] - sums[lows]
        missing = by_slot[starts[tests[:, 0]]]
        gaps, alone = np.flatnonzero(missing[:, COUNT]), np.flatnonzero(by_slot[starts[:-1], COUNT])
        only_missing = np.column_stack([alone, np.ones_like(alone)])
        everyone = by_slot[: starts[1]].sum(axis=0)
        return (
            np.vstack([tests, tests[gaps] | (0, 1), only_missing, (0, 0)]),
            np.vstack([figures, figures[gaps] + missing[gaps], by_slot[starts[alone]], everyone]),
        )


@kernel
def _add_up(rows: Ints, bins: Bins, starts: Ints, figures: Floats, by_slot: Floats) -> None:
    for index in range(len(rows)):
        row = np.uint64(rows[index])
        worth, load, count = figures[row, WORTH], figures[row, LOAD], figures[row, COUNT]
        for feature in range(bins.shape[1]):
            slot = np.uint64(starts[feature] + bins[row, feature])
            by_slot[slot, WORTH] += worth
            by_slot[slot, LOAD] += load
            by_slot[slot, COUNT] += count
