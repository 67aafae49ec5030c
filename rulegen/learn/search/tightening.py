"""Improving each rule where it stands: dropping, replacing and adding tests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import count_bits, kernel, part, plain_int
from rulegen.learn.derive.bitsets import list_both, members, pack
from rulegen.learn.search.grid import Grid, Tests, narrow, price_of
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import ROUNDING
from rulegen.support.arrays import Bits, Floats, Ints

# A change to one rule gives others room to improve, but less with each sweep.
MOST_SWEEPS = 2
# A change must gain this share of a rule's price. Smaller ones take time, and only follow noise.
LEAST_GAIN = 0.1
# With extreme weights, rounding can make two changes undo each other for ever.
_MOST_CHANGES = 100
# There is always room for a rule to gain so many tests in one sweep.
_SPARE_TESTS = 4


class _Place(NamedTuple):
    """The rows that reach a rule, and each row's loss with the rule's outcome and without it."""

    reach: Bits
    rule_losses: Floats
    later_losses: Floats


class _Limits(NamedTuple):
    most_tests: int
    least_rows: int
    real: Bits
    least_gain: float


class _Room(NamedTuple):
    """The kernel's arrays.

    Group t is the rows that fail test t and no other, and the last group those that fail none. By
    group, `near` has its rows, `savings` the loss that the rule's outcome would save on them, and
    `histograms` that saving by bin. `gains` and `sets` describe each feature's best test, if it
    took the place of test t. The rows with a saving are listed in `rows` and `saved`, where each
    group stops at its `ends`.
    """

    near: Bits
    savings: Floats
    histograms: Floats
    gains: Floats
    sets: Ints
    ends: Ints
    rows: Ints
    saved: Floats
    spare: Bits


class Tightener:
    """Improves the rules of a list one by one.

    It drops tests and rules that do not pay their price. On a grid with bins, it also replaces and
    adds tests.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        real = pack(np.arange(problem.objective.table.shape[1]) < problem.n_real)
        least_gain = LEAST_GAIN * problem.grid.tariff.rule
        self._limits = _Limits(problem.most_tests, problem.least_rows, real, least_gain)
        self._tests = np.empty((0, 2), dtype=np.int64)
        # For each rule that could not be improved, a digest of the savings that it had then.
        self._settled: dict[Tests, float] = {}

    def tightened(self, rules: RuleList) -> RuleList:
        for _ in range(MOST_SWEEPS):
            before, rules = rules, self.sweep(rules)
            if rules is before:
                break
        # A rule that grew may have left a later one with too few rows.
        problem = self._problem
        n_rows = (rows.searchsorted(problem.n_real) for rows in rules.decided[:-1])
        return rules if all(n >= problem.least_rows for n in n_rows) else settled(problem, rules)

    def sweep(self, start: RuleList) -> RuleList:
        """A better list or, if there is none, the same object.

        It goes from the last rule to the first. `later_losses` then always holds the loss that each
        row would have if the current rule let it pass on to the later ones.
        """
        grid, objective = self._problem.grid, self._problem.objective
        later_losses = objective.losses(start.outcomes[-1]).copy()
        kept: list[Tests] = []
        for index in reversed(range(len(start.rules))):
            if not len(start.decided[index]):
                continue
            rule_losses = objective.losses(start.outcomes[index])
            place = _Place(start.reaching[index], rule_losses, later_losses)
            tests, worth = self._improved(start.rules[index], place)
            if worth > ROUNDING:
                rows = members(grid.cover(tests, grid.rows.everyone))
                later_losses[rows] = rule_losses[rows]
                # A rule with no tests left is the new default.
                kept = [*kept, tests] if tests else []
        rules = tuple(reversed(kept))
        return start if rules == start.rules else self._problem.listed(rules)

    def _improved(self, tests: Tests, place: _Place) -> tuple[Tests, float]:
        grid = self._problem.grid
        if len(self._tests) < len(tests) + _SPARE_TESTS:
            self._make_room(2 * (len(tests) + _SPARE_TESTS))
        self._tests[: len(tests)] = tests
        n_tests, worth, digest = _tighten(
            self._tests,
            len(tests),
            self._settled.get(tests, np.inf),
            grid,
            place,
            self._limits,
            self._room,
        )
        tests = tuple(sorted(map(tuple, self._tests[:n_tests].tolist())))
        self._settled[tests] = digest
        return tests, worth

    def _make_room(self, n_tests: int) -> None:
        grid, n_rows = self._problem.grid, self._problem.objective.table.shape[1]
        n_features, n_words, n_groups = grid.bins.shape[1], len(grid.rows.everyone), n_tests + 1
        self._tests = np.empty((n_tests, 2), dtype=np.int64)
        self._room = _Room(
            near=np.empty((n_groups, n_words), dtype=np.uint64),
            savings=np.empty(n_groups),
            histograms=np.empty((n_groups, grid.rows.starts[n_features])),
            gains=np.empty((n_groups, n_features)),
            sets=np.empty((n_groups, n_features), dtype=np.int64),
            ends=np.empty(n_groups, dtype=np.int64),
            rows=np.empty(n_rows, dtype=np.int64),
            saved=np.empty(n_rows),
            spare=np.empty((3, n_words), dtype=np.uint64),
        )


def settled(problem: Problem, rules: RuleList) -> RuleList:
    """Drop tests and rules until each that is left pays its price, and is within the limits."""
    no_bins = problem.grid._replace(bins=np.empty((0, 0), dtype=np.uint8))
    tightener = Tightener(replace(problem, grid=no_bins))
    while (swept := tightener.sweep(rules)) is not rules:
        rules = swept
    return rules


@kernel
def _tighten(
    tests: Ints,
    n_tests: int,
    settled: float,
    grid: Grid,
    place: _Place,
    limits: _Limits,
    room: _Room,
) -> tuple[int, float, float]:
    """Change the tests in place. Give their number, the rule's worth, and its digest."""
    n_changes = 0
    while True:
        n_rows = _find_near(tests, n_tests, grid, place.reach, limits.real, room)
        _add_up(n_tests, place, room)
        worth = digest = room.savings[n_tests]
        weakest, if_dropped = 0, -np.inf
        for index in range(n_tests):
            price = price_of(grid.rows, grid.tariff, tests[index, 0], tests[index, 1])
            worth, digest = worth - price, digest - room.savings[index]
            if room.savings[index] + price > if_dropped:
                weakest, if_dropped = index, room.savings[index] + price
        if n_tests == 0:
            break
        # While tests may change, an earlier rule may yet give this one the rows that it lacks.
        is_too_small = n_rows < limits.least_rows and len(grid.bins) == 0
        if if_dropped > -ROUNDING or is_too_small or n_tests > limits.most_tests:
            n_tests -= 1
            tests[weakest, 0], tests[weakest, 1] = tests[n_tests, 0], tests[n_tests, 1]
            continue
        worth -= grid.tariff.rule
        is_settled = (digest - settled) ** 2 < limits.least_gain**2
        if len(grid.bins) == 0 or is_settled or n_changes == _MOST_CHANGES:
            break
        _add_up_by_bin(n_tests, grid, room)
        changed = _change(tests, n_tests, grid, limits, room)
        if changed < 0:
            break
        n_tests, n_changes, settled = n_tests + (changed == n_tests), n_changes + 1, np.inf
    return n_tests, worth, digest


@part
def _find_near(tests: Ints, n_tests: int, grid: Grid, reach: Bits, real: Bits, room: _Room) -> int:
    """Fill in `near`, and count the real rows that pass every test."""
    fails_none, fails_one = room.near[n_tests], room.spare[0]
    for word in range(len(reach)):
        fails_none[word], fails_one[word] = reach[word], 0
    for index in range(n_tests):
        passes = room.near[index]
        narrow(grid.rows, tests[index, 0], tests[index, 1], reach, passes)
        for word in range(len(reach)):
            fails_one[word] = fails_one[word] & passes[word] | fails_none[word] & ~passes[word]
            fails_none[word] &= passes[word]
    for index in range(n_tests):
        passes = room.near[index]
        for word in range(len(reach)):
            passes[word] = fails_one[word] & ~passes[word]
    n_rows = 0
    for word in range(len(reach)):
        n_rows += count_bits(fails_none[word] & real[word])
    return n_rows


@part
def _add_up(n_tests: int, place: _Place, room: _Room) -> None:
    """Fill in `savings`, and list the rows that add to them."""
    rows, n_kept = room.rows, np.uint64(0)
    for index in range(n_tests + 1):
        listed, total = rows[n_kept:], 0.0
        for position in range(list_both(room.near[index], room.near[index], listed)):
            row = np.uint64(listed[position])
            saved = place.later_losses[row] - place.rule_losses[row]
            rows[n_kept], room.saved[n_kept] = row, saved
            n_kept, total = n_kept + np.uint64(saved != 0), total + saved
        room.savings[index], room.ends[index] = total, n_kept


@part
def _add_up_by_bin(n_tests: int, grid: Grid, room: _Room) -> None:
    bins, starts, first = grid.bins, grid.rows.starts, np.uint64(0)
    for index in range(n_tests + 1):
        histogram, end = room.histograms[index], np.uint64(room.ends[index])
        for slot in range(len(histogram)):
            histogram[slot] = 0.0
        for position in range(first, end):
            row, saved = np.uint64(room.rows[position]), room.saved[position]
            for feature in range(bins.shape[1]):
                histogram[np.uint64(starts[feature] + bins[row, feature])] += saved
        first = end


@part
def _change(tests: Ints, n_tests: int, grid: Grid, limits: _Limits, room: _Room) -> int:
    """Make the best change that keeps enough rows. Give the changed test's position, or -1."""
    may_add = n_tests < limits.most_tests and n_tests < len(tests)
    passing_all = room.histograms[n_tests]
    for index in range(n_tests + may_add):
        histogram, to_beat = room.histograms[index], room.savings[n_tests]
        if index < n_tests:
            to_beat -= price_of(grid.rows, grid.tariff, tests[index, 0], tests[index, 1])
            for slot in range(len(histogram)):
                histogram[slot] += passing_all[slot]
        for feature in range(grid.bins.shape[1]):
            saved, room.sets[index, feature] = _best_test(histogram, grid, feature)
            room.gains[index, feature] = saved - to_beat
    while True:
        best, position, chosen = limits.least_gain, -1, plain_int(0)
        for index in range(n_tests + may_add):
            for feature in range(grid.bins.shape[1]):
                if room.gains[index, feature] > best:
                    best, position, chosen = room.gains[index, feature], index, feature
        if position < 0:
            return position
        room.gains[position, chosen] = 0.0
        allowed, passing, n_rows = room.spare[1], room.spare[2], 0
        for word in range(len(allowed)):
            passing_others = room.near[position, word] | room.near[n_tests, word]
            allowed[word] = passing_others & limits.real[word]
        narrow(grid.rows, chosen, room.sets[position, chosen], allowed, passing)
        for word in range(len(passing)):
            n_rows += count_bits(passing[word])
        if n_rows >= limits.least_rows:
            tests[position, 0], tests[position, 1] = chosen, room.sets[position, chosen]
            return position


@part
def _best_test(histogram: Floats, grid: Grid, feature: int) -> tuple[float, int]:
    """What the feature's best test saves beyond its price, and its set of bins."""
    first, end, each = grid.rows.starts[feature], grid.rows.starts[feature + 1], grid.tariff.each
    known = grid.rows.possible[feature] & ~1
    # A test names the bins that pass, or those that fail: categories, or those up to a bound.
    if_passing, passing, if_failing, failing, total = 0.0, 0, 0.0, 0, 0.0
    for bit in range(1, end - first):
        saved, price = histogram[np.uint64(first + bit)], each[np.uint64(first + bit)]
        total += saved
        if grid.tariff.nominal[feature]:
            if saved > price:
                if_passing, passing = if_passing + saved - price, passing | 1 << bit
            elif -saved > price:
                if_failing, failing = if_failing - saved - price, failing | 1 << bit
        elif total - price > if_passing:
            if_passing, passing = total - price, (2 << bit) - 2
        elif -total - price > if_failing:
            if_failing, failing = -total - price, (2 << bit) - 2
    if total + if_failing > if_passing:
        if_passing, passing = total + if_failing, known & ~failing
    if histogram[first] > grid.tariff.or_missing:
        if_passing, passing = if_passing + histogram[first] - grid.tariff.or_missing, passing | 1
    return if_passing - grid.tariff.naming[feature], passing
