"""Refining each rule where it stands in the list, by dropping, replacing and adding tests.

A row's saving is its loss under the later rules less its loss under this rule. A rule's net gain is
the sum of the savings of its rows, less its penalty. Changing test t affects only the rows that
fail no other test. So the rows are grouped by the one test that they fail, and a histogram of each
group's savings by bin gives the best replacement for every test at once.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import count_bits, kernel, part, plain_int
from rulegen.learn.derive.bitsets import list_both, members, pack, room_to_list
from rulegen.learn.search.grid import (
    BinBitsets,
    PenaltyTable,
    Tests,
    as_array,
    narrow,
    penalty_of_test,
)
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import ROUNDING
from rulegen.support.arrays import Bits, Floats, Ints

# `benchmarks.stages` measures what replacing and adding tests is worth. The values of these
# constants are judgements.

# A change must gain this share of the fixed penalty that every rule pays, which is that of
# `RULE_BITS`, without the rule's tests. Smaller changes take time, and follow noise.
LEAST_GAIN = 0.1
# The most changes to one rule. With extreme weights, rounding can make two undo each other for
# ever.
_MOST_CHANGES = 100
# If the minimum is at most this many rows, a rule that falls below it hardly changes the list. It
# is left for the check on the real rows. That drops its weakest tests until it has enough rows, and
# drops the rule only if it then saves less than its penalty.
_TINY_RULE = 2
# The buffers always have space for a rule to gain this many tests.
_SPARE_TESTS = 4


class _RuleContext(NamedTuple):
    """A rule's surroundings: the bitset of the rows that `reach` it, and each row's two losses.

    The losses are as in `Problem.revised`. `direction` is 0 unless some column is monotone.
    """

    reach: Bits
    rule_losses: Floats
    later_losses: Floats
    direction: int


class _RuleLimits(NamedTuple):
    most_tests: int
    least_rows: int
    real: Bits
    least_gain: float


class _NearMisses(NamedTuple):
    """Group t is the rows that fail test t and no other. The last group is those that fail none.

    `savings` has each group's total. The rows whose saving is not zero are listed group after group
    in `row_numbers`, with their savings in `saved`, and `ends` tells where each group stops.
    """

    savings: Floats
    ends: Ints
    row_numbers: Ints
    saved: Floats


class _RefinementBuffers(NamedTuple):
    """The arrays of `_refine`, which cannot allocate any.

    `near` has each group's bitset, and two spare ones. `histograms` has each group's savings by
    slot. `gains[t, f]` and `sets[t, f]` are the gain and the mask of feature f's best test in the
    place of test t. The position after the last test stands for adding one.
    """

    groups: _NearMisses
    near: Bits
    histograms: Floats
    gains: Floats
    sets: Ints


class RuleRefiner:
    """Improves the rules of a list one by one.

    It drops tests and rules that save less than their penalty. On a grid with bins, it also
    replaces and adds tests.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        real = pack(np.arange(problem.objective.table.shape[1]) < problem.n_real)
        least_gain = LEAST_GAIN * problem.grid.penalties.rule
        self._limits = _RuleLimits(problem.most_tests, problem.least_rows, real, least_gain)
        self._tests = np.empty((0, 2), dtype=np.int64)
        # For each rule that has been refined, a checksum of its groups' savings. While that hardly
        # changes, the costly search for better tests is not repeated.
        self._checksums: dict[Tests, float] = {}

    def refined(self, start: RuleList) -> RuleList:
        """One sweep, after which each rule still has enough rows."""
        problem, rules = self._problem, self.sweep(start)
        n_rows = (rows.searchsorted(problem.n_real) for rows in rules.decided[:-1])
        if problem.least_rows <= _TINY_RULE or all(n >= problem.least_rows for n in n_rows):
            return rules
        # A rule that grew has left a later one with too few rows, which may undo the gain.
        return min(pruned(problem, rules), pruned(problem, start), key=lambda each: each.value)

    def sweep(self, start: RuleList) -> RuleList:
        """Improve each rule once. If none changes, the result is the same object."""

        def improve(index: int, rule_losses: Floats, later_losses: Floats) -> Tests | None:
            if not len(start.decided[index]):
                return None
            tests, reach, direction = start.rules[index], start.reaching[index], 0
            if monotone := self._problem.monotone:
                direction = monotone.of_outcome(start.outcomes[index], members(reach))
                tests = monotone.allowed(tests, direction)
            tests, net_gain = self._improved(
                tests, _RuleContext(reach, rule_losses, later_losses, direction)
            )
            return tests if net_gain > ROUNDING else None

        rules = self._problem.revised(start, improve)
        return start if rules == start.rules else self._problem.evaluated(rules)

    def _improved(self, tests: Tests, context: _RuleContext) -> tuple[Tests, float]:
        grid = self._problem.grid
        if len(self._tests) < len(tests) + _SPARE_TESTS:
            self._allocate(2 * (len(tests) + _SPARE_TESTS))
        self._tests[: len(tests)] = as_array(tests)
        n_tests, net_gain, checksum = _refine(
            self._tests,
            len(tests),
            self._checksums.get(tests, np.inf),
            grid.bitsets,
            grid.penalties,
            grid.bins,
            context,
            self._limits,
            self._buffers,
        )
        tests = tuple(sorted(map(tuple, self._tests[:n_tests].tolist())))
        self._checksums[tests] = checksum
        return tests, net_gain

    def _allocate(self, n_tests: int) -> None:
        grid, n_rows = self._problem.grid, self._problem.objective.table.shape[1]
        n_features, n_words, n_groups = grid.bins.shape[1], len(grid.bitsets.everyone), n_tests + 1
        self._tests = np.empty((n_tests, 2), dtype=np.int64)
        self._buffers = _RefinementBuffers(
            groups=_NearMisses(
                savings=np.empty(n_groups),
                ends=np.empty(n_groups, dtype=np.int64),
                row_numbers=room_to_list(n_rows),
                saved=np.empty(n_rows),
            ),
            near=np.empty((n_groups + 2, n_words), dtype=np.uint64),
            histograms=np.empty((n_groups, grid.bitsets.starts[n_features])),
            gains=np.empty((n_groups, n_features)),
            sets=np.empty((n_groups, n_features), dtype=np.int64),
        )


def pruned(problem: Problem, rules: RuleList) -> RuleList:
    """Drop tests and rules until each saves more than its penalty, and keeps the limits."""
    no_bins = problem.grid._replace(bins=np.empty((0, 0), dtype=np.uint8))
    refiner = RuleRefiner(replace(problem, grid=no_bins))
    while (swept := refiner.sweep(rules)) is not rules:
        rules = swept
    return rules


@kernel
def _refine(
    tests: Ints,
    n_tests: int,
    last_checksum: float,
    bitsets: BinBitsets,
    table: PenaltyTable,
    bins: NDArray[np.uint8],
    context: _RuleContext,
    limits: _RuleLimits,
    buffers: _RefinementBuffers,
) -> tuple[int, float, float]:
    """Improve one rule's `tests` in place. Give their number, its net gain, and its checksum.

    Each pass drops the weakest test if it saves no more than its penalty, or if the rule breaks a
    limit. Otherwise it makes the best replacement or addition. It ends when neither helps.

    Each part is given only the arrays that it needs, as every one adds to the time to compile.
    """
    n_changes, starts, near, savings = 0, bitsets.starts, buffers.near, buffers.groups.savings
    while True:
        n_rows = _find_near_misses(tests, n_tests, bitsets, context.reach, limits.real, near)
        _add_up(n_tests, near, context.rule_losses, context.later_losses, buffers.groups)
        net_gain = checksum = savings[n_tests]
        weakest, if_dropped = 0, -np.inf
        for index in range(n_tests):
            penalty = penalty_of_test(table, starts, tests[index, 0], tests[index, 1])
            net_gain, checksum = net_gain - penalty, checksum - savings[index]
            if savings[index] + penalty > if_dropped:
                weakest, if_dropped = index, savings[index] + penalty
            # From here on, this is the saving that a replacement for the test has to beat.
            savings[index] = savings[n_tests] - penalty
        if n_tests == 0:
            break
        # On a grid with bins a small rule is spared, since an earlier rule may yet change and leave
        # it more rows.
        is_too_small = n_rows < limits.least_rows and len(bins) == 0
        if if_dropped > -ROUNDING or is_too_small or n_tests > limits.most_tests:
            n_tests -= 1
            tests[weakest, 0], tests[weakest, 1] = tests[n_tests, 0], tests[n_tests, 1]
            continue
        net_gain -= table.rule
        is_unchanged = (checksum - last_checksum) ** 2 < limits.least_gain**2
        if len(bins) == 0 or is_unchanged or n_changes == _MOST_CHANGES:
            break
        n_positions = n_tests + (n_tests < limits.most_tests and n_tests < len(tests))
        _add_up_by_bin(n_tests, bins, starts, buffers.groups, buffers.histograms)
        for index in range(n_positions):
            histogram = buffers.histograms[index]
            for feature in range(bins.shape[1]):
                saved, buffers.sets[index, feature] = _best_test(
                    histogram, table, starts, feature, bitsets.possible[feature], context.direction
                )
                buffers.gains[index, feature] = saved - savings[index]
        changed = _change(
            tests, n_tests, n_positions, bitsets, limits, near, buffers.gains, buffers.sets
        )
        if changed < 0:
            break
        n_tests, n_changes, last_checksum = n_tests + (changed == n_tests), n_changes + 1, np.inf
    return n_tests, net_gain, checksum


@part
def _find_near_misses(
    tests: Ints, n_tests: int, bitsets: BinBitsets, reach: Bits, real: Bits, near: Bits
) -> int:
    """Fill in each group's bitset in `near`, and count the real rows that pass every test."""
    fails_none, fails_one = near[n_tests], near[n_tests + 1]
    for word in range(len(reach)):
        fails_none[word], fails_one[word] = reach[word], 0
    for index in range(n_tests):
        passes = near[index]
        narrow(bitsets, tests[index, 0], tests[index, 1], reach, passes)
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
    n_tests: int, near: Bits, rule_losses: Floats, later_losses: Floats, groups: _NearMisses
) -> None:
    """Fill in `groups` from their bitsets."""
    listed, n_kept = groups.row_numbers, np.uint64(0)
    for index in range(n_tests + 1):
        group, row_numbers, total = near[index], listed[n_kept:], 0.0
        for position in range(list_both(group, group, row_numbers)):
            row = np.uint64(row_numbers[position])
            saved = later_losses[row] - rule_losses[row]
            listed[n_kept], groups.saved[n_kept] = row, saved
            n_kept, total = n_kept + np.uint64(saved != 0), total + saved
        groups.savings[index], groups.ends[index] = total, n_kept


@part
def _add_up_by_bin(
    n_tests: int, bins: NDArray[np.uint8], starts: Ints, groups: _NearMisses, histograms: Floats
) -> None:
    """Fill in histogram t with the savings by slot of the rows that would pass without test t.

    Those are group t and the rows that fail no test.
    """
    for index in range(n_tests, -1, -1):
        histogram = histograms[index]
        for slot in range(len(histogram)):
            histogram[slot] = histograms[n_tests, slot] if index < n_tests else 0.0
        first = groups.ends[index - 1] if index else 0
        for position in range(np.uint64(first), np.uint64(groups.ends[index])):
            row, saved = np.uint64(groups.row_numbers[position]), groups.saved[position]
            for feature in range(bins.shape[1]):
                histogram[np.uint64(starts[feature] + bins[row, feature])] += saved


@part
def _change(
    tests: Ints,
    n_tests: int,
    n_positions: int,
    bitsets: BinBitsets,
    limits: _RuleLimits,
    near: Bits,
    gains: Floats,
    sets: Ints,
) -> int:
    """Make the best change that keeps enough rows. Give the changed test's position, or -1."""
    allowed, passing = near[n_tests + 1], near[n_tests + 2]
    while True:
        best, position, chosen = limits.least_gain, -1, plain_int(0)
        for index in range(n_positions):
            for feature in range(gains.shape[1]):
                if gains[index, feature] > best:
                    best, position, chosen = gains[index, feature], index, feature
        if position < 0:
            return position
        gains[position, chosen], n_rows = 0.0, 0
        for word in range(len(allowed)):
            allowed[word] = (near[position, word] | near[n_tests, word]) & limits.real[word]
        narrow(bitsets, chosen, sets[position, chosen], allowed, passing)
        for word in range(len(passing)):
            n_rows += count_bits(passing[word])
        if n_rows >= limits.least_rows:
            tests[position, 0], tests[position, 1] = chosen, sets[position, chosen]
            return position


@part
def _best_test(
    histogram: Floats,
    table: PenaltyTable,
    starts: Ints,
    feature: int,
    possible: int,
    direction: int,
) -> tuple[float, int]:
    """The feature's best test for these savings by bin: its saving less its penalty, and its mask.

    `direction` is 1 if the rule raises the risk, and -1 if it lowers it. Times the feature's
    monotone trend, it gives the `side` that the test may pass: 1 for only high values (x > a), -1
    for only low values (x <= b), and 0 for either.
    """
    first, end, is_nominal = starts[feature], starts[feature + 1], table.nominal[feature]
    side = direction * table.trends[feature]
    # Two forms are tried. One names what passes: IN, or an upper bound. The other names what fails:
    # NOT IN, or a lower bound. `if_failing` is what that saves beyond passing every bin.
    if_passing, passing, if_failing, failing, total = 0.0, 0, 0.0, 0, 0.0
    for bit in range(1, end - first):
        saved, penalty = histogram[np.uint64(first + bit)], table.per_value[np.uint64(first + bit)]
        total += saved
        if is_nominal:
            if saved > penalty:
                if_passing, passing = if_passing + saved - penalty, passing | 1 << bit
            elif -saved > penalty:
                if_failing, failing = if_failing - saved - penalty, failing | 1 << bit
        elif side <= 0 and total - penalty > if_passing:
            if_passing, passing = total - penalty, (2 << bit) - 2
        elif side >= 0 and -total - penalty > if_failing:
            if_failing, failing = -total - penalty, (2 << bit) - 2
    if total + if_failing > if_passing:
        if_passing, passing = total + if_failing, possible & ~1 & ~failing
    if histogram[first] > table.or_missing:
        if_passing, passing = if_passing + histogram[first] - table.or_missing, passing | 1
    return if_passing - table.per_test[feature], passing
