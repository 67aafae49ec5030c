"""Every way to change one test of a flagging rule, with what it gains and what it uses up."""

from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members
from rulegen.learn.search.grid import Tests, as_array
from rulegen.learn.search.histograms import COUNT, LOAD, WORTH, Histograms
from rulegen.learn.search.lists import Problem
from rulegen.support.arrays import Bits, Floats, Ints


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
        """A row's `figures` are its worth, its use of the limit, and 1 if it is real."""
        self._problem, self._figures = problem, figures
        self._histograms = Histograms(problem.grid)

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
            rows = members(grid.cover(others, free))
            tests, sums = self._histograms.tests_in(self._histograms.by_slot(rows, self._figures))
            added = grid.prices(tests) * (tests[:, 1] != 0)
            gains = sums[:, WORTH] - now[WORTH] - added + prices[place : place + 1].sum()
            gains -= 0 if rule else grid.tariff.rule
            is_fit = (sums[:, COUNT] >= problem.least_rows) & ((tests[:, 1] != 0) | bool(others))
            if leaning := problem.leaning:
                is_fit &= grid.leans(tests) != -leaning.of_outcome(1, rows)
            loads = sums[:, LOAD] - now[LOAD]
            fit = np.flatnonzero(is_fit)
            found.append(Changes(np.full(len(fit), place), tests[fit], gains[fit], loads[fit]))
        return Changes(*map(np.concatenate, zip(*found, strict=True)))
