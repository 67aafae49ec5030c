"""Using a limit to the full: changing tests in several rules at once, as in a knapsack."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members
from rulegen.learn.finding.changes import Changer, Changes
from rulegen.learn.search.grid import Tests, as_array
from rulegen.learn.search.histograms import COUNT, WORTH
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.prices import Prices
from rulegen.support.arrays import Bits, Floats, Ints

# Each round changes at most one test of each rule. Later ones gain hardly anything.
MOST_ROUNDS = 4
# Of the changes that no other beats, so many are kept, the nearest to using the room that is left.
_MOST_CHOICES = 60
# Two changes may win the same rows, so a plan can fail. So many others are then tried.
_MOST_PLANS = 8

Rules = tuple[Tests, ...]


class Flagging(NamedTuple):
    """`worth` is net of the `price`. The rules meet the limit unless `slack` is negative."""

    rules: Rules
    worth: float
    price: float
    slack: float

    @property
    def rank(self) -> tuple[float, float]:
        """More is better."""
        return min(self.slack, 0), self.worth


class Filler:
    def __init__(
        self, problem: Problem, prices: Prices, figures: Floats, slack: Callable[[Ints, int], float]
    ) -> None:
        """`slack` is the load that some rows leave room for, given how many tests chose them."""
        self._problem, self._prices, self._figures, self._slack = problem, prices, figures, slack
        self._changer = Changer(problem, figures)

    def judged(self, rules: Rules) -> Flagging:
        """The rules, less those whose own rows are too few, or do not pay for a narrow window."""
        grid = self._problem.grid
        rules = tuple(grid.merged(rule) for rule in rules if rule)
        while True:
            covers = [grid.cover(rule, grid.rows.everyone) for rule in rules]
            windows, unfit = list(map(self._for_windows, rules)), []
            for at, cover in enumerate(covers):
                alone = self._figures[members(cover & self._free(covers, at))].sum(axis=0)
                if alone[COUNT] < self._problem.least_rows or windows[at] > max(alone[WORTH], 0):
                    unfit.append((alone[COUNT], at))
            if not unfit:
                break
            _, smallest = min(unfit)
            rules = rules[:smallest] + rules[smallest + 1 :]
        rows = members(grid.rows.everyone ^ self._free(covers, len(covers)))
        tests = as_array([test for rule in rules for test in rule])
        price = float(grid.prices(tests).sum() + grid.tariff.rule * len(rules) + sum(windows))
        worth = float(self._figures[rows, WORTH].sum() - price)
        return Flagging(rules, worth, price, self._slack(rows, len(tests)))

    def _for_windows(self, rule: Tests) -> float:
        """A merged rule has two tests of a feature only if they are the two bounds of a window."""
        grid, pairs = (
            self._problem.grid,
            (pair for pair in pairwise(rule) if pair[0][0] == pair[1][0]),
        )
        sizes = (np.bitwise_count(grid.cover(pair, grid.rows.everyone)).sum() for pair in pairs)
        return sum(self._prices.of_window(size / len(self._figures)) for size in sizes)

    def filled(self, best: Flagging, most_rules: int) -> Flagging:
        grid = self._problem.grid
        for _ in range(MOST_ROUNDS):
            rules = best.rules + ((),) * (len(best.rules) < most_rules)
            covers = [grid.cover(rule, grid.rows.everyone) for rule in best.rules]
            changes = [
                self._changer.of_rule(rule, self._free(covers, at)) for at, rule in enumerate(rules)
            ]
            start = best
            for plan in _plans(changes, best.slack):
                picks = zip(plan, changes, rules, strict=True)
                changed = (rule if at < 0 else ways.applied(at, rule) for at, ways, rule in picks)
                best = max(best, self.judged(tuple(changed)), key=lambda found: found.rank)
            if best is start:
                break
        return best

    def _free(self, covers: list[Bits], but: int) -> Bits:
        free = self._problem.grid.rows.everyone.copy()
        for cover in covers[:but] + covers[but + 1 :]:
            free &= ~cover
        return free


def _plans(changes: list[Changes], slack: float) -> list[list[int]]:
    """The best few ways to choose one change for each rule, or -1 for none, within the slack."""
    plans, gains, loads = np.empty((1, 0), dtype=np.int64), np.zeros(1), np.zeros(1)
    singles = []
    for index, ways in enumerate(changes):
        # The last choice is to change nothing.
        way_gains, way_loads = np.append(ways.gains, 0), np.append(ways.loads, 0)
        chosen = _unbeaten(way_gains, way_loads, slack)
        gains, loads = (
            np.add.outer(sums, added[chosen]).ravel()
            for sums, added in ((gains, way_gains), (loads, way_loads))
        )
        kept = _unbeaten(gains, loads, slack)
        chosen[chosen == len(ways.gains)] = -1
        earlier, latest = np.divmod(kept, len(chosen))
        plans = np.column_stack([plans[earlier], chosen[latest]])
        gains, loads = gains[kept], loads[kept]
        if len(fitting := chosen[way_loads[chosen] <= slack]):
            singles.append([fitting[-1] if at == index else -1 for at in range(len(changes))])
    n_fitting = max(int(loads.searchsorted(slack, "right")), 1)
    steps_back = np.unique((np.arange(_MOST_PLANS) ** 1.5).astype(int).clip(max=n_fitting - 1))
    return [*plans[n_fitting - 1 - steps_back].tolist(), *singles]


def _unbeaten(gains: Floats, loads: Floats, slack: float) -> Ints:
    """Those that gain more than any with less load, by rising load."""
    order = np.argsort(loads, kind="stable")
    best = np.maximum.accumulate(gains[order])
    order = order[np.append(True, best[1:] > best[:-1])]
    nearest = np.argsort(np.abs(loads[order] - slack), kind="stable")[:_MOST_CHOICES]
    chosen: Ints = order[np.sort(nearest)]
    return chosen
