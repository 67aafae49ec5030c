"""Improving each rule where it stands: dropping, replacing and adding tests."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import count_bits, kernel, part, plain_int
from rulegen.learn.derive.bitsets import list_both, members, pack
from rulegen.learn.search.grid import RowSets, Tariff, Tests, as_array, narrow, price_of
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import ROUNDING
from rulegen.support.arrays import Bits, Floats, Ints

# A change must gain this share of a rule's price. Smaller ones take time, and only follow noise.
LEAST_GAIN = 0.1
# With extreme weights, rounding can make two changes undo each other for ever.
_MOST_CHANGES = 100
# Rules that fall below so few rows hardly change a list, and are left for the last check to drop.
_TINY_RULE = 2
# There is always room for a rule to gain so many tests in one sweep.
_SPARE_TESTS = 4


class _Place(NamedTuple):
    """The rows that reach a rule, and each row's loss with the rule's outcome and without it.

    `lean` is 0 unless some column is monotone.
    """

    reach: Bits
    rule_losses: Floats
    later_losses: Floats
    lean: int


class _Limits(NamedTuple):
    most_tests: int
    least_rows: int
    real: Bits
    least_gain: float


class _Groups(NamedTuple):
    """Group t is the rows that fail test t and no other, and the last group those that fail none.

    By group, `savings` is the loss that the rule's outcome would save on its rows. The rows with a
    saving are listed in `rows` and `saved`, where each group stops at its `ends`.
    """

    savings: Floats
    ends: Ints
    rows: Ints
    saved: Floats


class _Room(NamedTuple):
    """The kernel's arrays.

    By group, `near` has its rows, and `histograms` its saving by bin. `near` ends with two spare
    sets. `gains` and `sets` describe each feature's best test, if it took the place of test t.
    """

    groups: _Groups
    near: Bits
    histograms: Floats
    gains: Floats
    sets: Ints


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

    def tightened(self, start: RuleList) -> RuleList:
        problem, rules = self._problem, self.sweep(start)
        n_rows = (rows.searchsorted(problem.n_real) for rows in rules.decided[:-1])
        if problem.least_rows <= _TINY_RULE or all(n >= problem.least_rows for n in n_rows):
            return rules
        # A rule that grew has left a later one with too few rows, which may undo the gain.
        return min(settled(problem, rules), settled(problem, start), key=lambda each: each.value)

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
            tests, reach, lean = start.rules[index], start.reaching[index], 0
            if leaning := self._problem.leaning:
                lean = leaning.of_outcome(start.outcomes[index], members(reach))
                tests = leaning.allowed(tests, lean)
            tests, worth = self._improved(tests, _Place(reach, rule_losses, later_losses, lean))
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
        self._tests[: len(tests)] = as_array(tests)
        n_tests, worth, digest = _tighten(
            self._tests,
            len(tests),
            self._settled.get(tests, np.inf),
            grid.rows,
            grid.tariff,
            grid.bins,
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
            groups=_Groups(
                savings=np.empty(n_groups),
                ends=np.empty(n_groups, dtype=np.int64),
                rows=np.empty(n_rows, dtype=np.int64),
                saved=np.empty(n_rows),
            ),
            near=np.empty((n_groups + 2, n_words), dtype=np.uint64),
            histograms=np.empty((n_groups, grid.rows.starts[n_features])),
            gains=np.empty((n_groups, n_features)),
            sets=np.empty((n_groups, n_features), dtype=np.int64),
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
    rows: RowSets,
    tariff: Tariff,
    bins: NDArray[np.uint8],
    place: _Place,
    limits: _Limits,
    room: _Room,
) -> tuple[int, float, float]:
    """Change the tests in place. Give their number, the rule's worth, and its digest.

    Each part is given only the arrays that it needs, as every one adds to the time to compile.
    """
    n_changes, starts, near, savings = 0, rows.starts, room.near, room.groups.savings
    while True:
        n_rows = _find_near(tests, n_tests, rows, place.reach, limits.real, near)
        _add_up(n_tests, near, place.rule_losses, place.later_losses, room.groups)
        worth = digest = savings[n_tests]
        weakest, if_dropped = 0, -np.inf
        for index in range(n_tests):
            price = price_of(tariff, starts, tests[index, 0], tests[index, 1])
            worth, digest = worth - price, digest - savings[index]
            if savings[index] + price > if_dropped:
                weakest, if_dropped = index, savings[index] + price
            # From here on it is what a test must save in this one's place.
            savings[index] = savings[n_tests] - price
        if n_tests == 0:
            break
        # While tests may change, an earlier rule may yet give this one the rows that it lacks.
        is_too_small = n_rows < limits.least_rows and len(bins) == 0
        if if_dropped > -ROUNDING or is_too_small or n_tests > limits.most_tests:
            n_tests -= 1
            tests[weakest, 0], tests[weakest, 1] = tests[n_tests, 0], tests[n_tests, 1]
            continue
        worth -= tariff.rule
        is_settled = (digest - settled) ** 2 < limits.least_gain**2
        if len(bins) == 0 or is_settled or n_changes == _MOST_CHANGES:
            break
        n_places = n_tests + (n_tests < limits.most_tests and n_tests < len(tests))
        _add_up_by_bin(n_tests, bins, starts, room.groups, room.histograms)
        for index in range(n_places):
            histogram = room.histograms[index]
            for feature in range(bins.shape[1]):
                saved, room.sets[index, feature] = _best_test(
                    histogram, tariff, starts, feature, rows.possible[feature], place.lean
                )
                room.gains[index, feature] = saved - savings[index]
        changed = _change(tests, n_tests, n_places, rows, limits, near, room.gains, room.sets)
        if changed < 0:
            break
        n_tests, n_changes, settled = n_tests + (changed == n_tests), n_changes + 1, np.inf
    return n_tests, worth, digest


@part
def _find_near(
    tests: Ints, n_tests: int, rows: RowSets, reach: Bits, real: Bits, near: Bits
) -> int:
    """Fill in `near`, and count the real rows that pass every test."""
    fails_none, fails_one = near[n_tests], near[n_tests + 1]
    for word in range(len(reach)):
        fails_none[word], fails_one[word] = reach[word], 0
    for index in range(n_tests):
        passes = near[index]
        narrow(rows, tests[index, 0], tests[index, 1], reach, passes)
        for word in range(len(reach)):
            fails_one[word] = fails_one[word] & passes[word] | fails_none[word] & ~passes[word]
            fails_none[word] &= passes[word]
    n_rows = 0
    for word in range(len(reach)):
        n_rows += count_bits(fails_none[word] & real[word])
        for index in range(n_tests):
            near[index, word] = fails_one[word] & ~near[index, word]
    return n_rows


@part
def _add_up(
    n_tests: int, near: Bits, rule_losses: Floats, later_losses: Floats, groups: _Groups
) -> None:
    rows, n_kept = groups.rows, np.uint64(0)
    for index in range(n_tests + 1):
        group, listed, total = near[index], rows[n_kept:], 0.0
        for position in range(list_both(group, group, listed)):
            row = np.uint64(listed[position])
            saved = later_losses[row] - rule_losses[row]
            rows[n_kept], groups.saved[n_kept] = row, saved
            n_kept, total = n_kept + np.uint64(saved != 0), total + saved
        groups.savings[index], groups.ends[index] = total, n_kept


@part
def _add_up_by_bin(
    n_tests: int, bins: NDArray[np.uint8], starts: Ints, groups: _Groups, histograms: Floats
) -> None:
    """Each group's histogram also has the rows that fail no test."""
    for index in range(n_tests, -1, -1):
        histogram = histograms[index]
        for slot in range(len(histogram)):
            histogram[slot] = histograms[n_tests, slot] if index < n_tests else 0.0
        first = groups.ends[index - 1] if index else 0
        for position in range(np.uint64(first), np.uint64(groups.ends[index])):
            row, saved = np.uint64(groups.rows[position]), groups.saved[position]
            for feature in range(bins.shape[1]):
                histogram[np.uint64(starts[feature] + bins[row, feature])] += saved


@part
def _change(
    tests: Ints,
    n_tests: int,
    n_places: int,
    rows: RowSets,
    limits: _Limits,
    near: Bits,
    gains: Floats,
    sets: Ints,
) -> int:
    """Make the best change that keeps enough rows. Give the changed test's position, or -1."""
    allowed, passing = near[n_tests + 1], near[n_tests + 2]
    while True:
        best, position, chosen = limits.least_gain, -1, plain_int(0)
        for index in range(n_places):
            for feature in range(gains.shape[1]):
                if gains[index, feature] > best:
                    best, position, chosen = gains[index, feature], index, feature
        if position < 0:
            return position
        gains[position, chosen], n_rows = 0.0, 0
        for word in range(len(allowed)):
            allowed[word] = (near[position, word] | near[n_tests, word]) & limits.real[word]
        narrow(rows, chosen, sets[position, chosen], allowed, passing)
        for word in range(len(passing)):
            n_rows += count_bits(passing[word])
        if n_rows >= limits.least_rows:
            tests[position, 0], tests[position, 1] = chosen, sets[position, chosen]
            return position


@part
def _best_test(
    histogram: Floats, tariff: Tariff, starts: Ints, feature: int, possible: int, lean: int
) -> tuple[float, int]:
    """What the feature's best test saves beyond its price, and its set of bins."""
    first, end, is_nominal = starts[feature], starts[feature + 1], tariff.nominal[feature]
    side = lean * tariff.trends[feature]
    # A test names the bins that pass, or those that fail: categories, or those up to a bound.
    if_passing, passing, if_failing, failing, total = 0.0, 0, 0.0, 0, 0.0
    for bit in range(1, end - first):
        saved, price = histogram[np.uint64(first + bit)], tariff.each[np.uint64(first + bit)]
        total += saved
        if is_nominal:
            if saved > price:
                if_passing, passing = if_passing + saved - price, passing | 1 << bit
            elif -saved > price:
                if_failing, failing = if_failing - saved - price, failing | 1 << bit
        elif side <= 0 and total - price > if_passing:
            if_passing, passing = total - price, (2 << bit) - 2
        elif side >= 0 and -total - price > if_failing:
            if_failing, failing = -total - price, (2 << bit) - 2
    if total + if_failing > if_passing:
        if_passing, passing = total + if_failing, possible & ~1 & ~failing
    if histogram[first] > tariff.or_missing:
        if_passing, passing = if_passing + histogram[first] - tariff.or_missing, passing | 1
    return if_passing - tariff.naming[feature], passing
