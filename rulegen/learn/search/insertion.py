"""Greedy insertion: adding candidate rules to a list, each at the place where it saves most.

A candidate's gain is the loss that it saves less its penalty. At a place in the list, it takes
those of its rows that the later rules or the default decided until then. So one pass over its rows,
which adds up their losses by the rule that decides them now, gives its gain at every place.

The greedy choice is lazy. A gain seldom rises when another rule is added, so an old gain serves as
an upper bound, and only the candidates with the highest ones are measured again.
"""

import math
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel, part
from rulegen.learn.derive.bitsets import list_both, members, pack
from rulegen.learn.search.grid import BinBitsets, Tests
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, ROUNDING, SQUARES, Objective
from rulegen.learn.search.paths import Paths, Walk, visit
from rulegen.learn.tree.splits import NONE
from rulegen.support.arrays import Bits, Codes, Floats, Ints
from rulegen.support.threads import in_slices

# These constants are judgements that trade exactness for time. No benchmark varies them.

# A candidate is inserted if its fresh gain is at least this share of the highest old gain.
NEARLY_BEST = 0.9
# Screening fewer candidates than this takes longer than measuring them in full.
_FEWEST_TO_SCREEN = 30
# A rule whose row count is zero is skipped as untouched, but synthetic rows must not count as rows.
# So each run of rows adds this tiny amount to the count.
_TRACE = 1e-9


class CandidatePool(NamedTuple):
    """The candidates are the paths to `nodes`. `penalties` has an entry for every node."""

    paths: Paths
    nodes: Ints
    penalties: Floats

    @classmethod
    def of(cls, paths: Paths, problem: Problem) -> "CandidatePool":
        """All paths that keep to the limit on tests and to the monotone constraint.

        A test that only narrows an earlier one replaces it, so `x > 3 AND x > 5` counts as one
        test.
        """
        is_test, grid = paths.depths > 0, problem.grid
        kinds, added = np.full(len(is_test), NONE), np.zeros(len(is_test))
        kinds[is_test] = grid.kinds(paths.tests[is_test])
        added[is_test] = grid.penalty_of(paths.tests[is_test])
        replaced = paths.last_alike(kinds)
        penalties = np.where(is_test, added - added[replaced], grid.penalties.rule)
        sizes = (is_test & ~is_test[replaced]).astype(np.int64)
        for nodes in paths.levels():
            penalties[nodes] += penalties[paths.parents[nodes]]
            sizes[nodes] += sizes[paths.parents[nodes]]
        is_offered = is_test & (sizes <= problem.most_tests)
        if problem.monotone:
            is_offered &= problem.monotone.allows(paths)
        return cls(paths, np.flatnonzero(is_offered), penalties)


class _ListState(NamedTuple):
    """The list as compiled code sees it.

    `losses` and `rule_of` have each row's loss and the id of the rule that decides it. `order` has
    the ids in list order. `measured[label]` is the bitset of the rows on which a candidate that
    predicts this label is measured.
    """

    losses: Floats
    rule_of: Codes
    order: Ints
    measured: Bits
    least_rows: int
    n_real: int


def extended(
    problem: Problem, start: RuleList, pool: CandidatePool, most_rules: int | None
) -> RuleList:
    """Insert the best candidate, again and again, while one has a gain and the list has room."""
    most_added = len(pool.nodes) if most_rules is None else most_rules - len(start.rules)
    if most_added <= 0:
        return start
    growing = _GrowingList(problem, start, pool, min(most_added, len(pool.nodes)))
    growing.screen(pool.nodes)
    gains = growing.gains
    useful = pool.nodes[gains[pool.nodes] > ROUNDING]
    # Each round measures the leading candidates again, and inserts those that hold up.
    while len(useful) and not growing.is_full:
        enough = max(NEARLY_BEST * gains[useful].max(), ROUNDING)
        best = useful[gains[useful] >= enough]
        if len(best) > _FEWEST_TO_SCREEN:
            growing.screen(best)
            best = best[gains[best] >= enough]
        growing.insert_from(best[np.argsort(-gains[best], kind="stable")], enough)
        useful = useful[gains[useful] > ROUNDING]
    rules = growing.rules()
    return start if rules == start.rules else problem.evaluated(rules)


def useful_alone(problem: Problem, pool: CandidatePool) -> CandidatePool:
    """The pool with only those candidates that would save some loss as the one rule of a list."""
    growing = _GrowingList(problem, problem.evaluated(()), pool, 0)
    growing.screen(pool.nodes)
    return pool._replace(nodes=pool.nodes[(growing.gains + pool.penalties)[pool.nodes] > ROUNDING])


class _GrowingList:
    """A list that takes insertions. Each rule, and the default, keeps one id wherever it moves."""

    def __init__(
        self, problem: Problem, start: RuleList, pool: CandidatePool, most_added: int
    ) -> None:
        self._problem, self._pool = problem, pool
        self._by_id: list[Tests] = [*start.rules, ()]
        self._most_ids = len(self._by_id) + most_added
        n_classes, n_rows = problem.objective.table.shape
        losses, rule_of = np.empty(n_rows), np.empty(n_rows, dtype=np.int32)
        for rule_id, (rows, outcome) in enumerate(zip(start.decided, start.outcomes, strict=True)):
            losses[rows], rule_of[rows] = problem.objective.losses(outcome, rows), rule_id
        order, limits = np.arange(len(self._by_id)), (problem.least_rows, problem.n_real)
        everyone = np.tile(problem.grid.bitsets.everyone, (n_classes, 1))
        self._state = _ListState(losses, rule_of, order, everyone, *limits)
        # By node: its gain when it was last measured, and the place in the list that gave it.
        self.gains = np.zeros(len(pool.penalties))
        self._places = np.zeros(len(self.gains), dtype=np.int64)
        self._buffers = self._new_buffers()
        # For each class, the bitset of the rows for which the list now predicts another class.
        self._other_class = everyone.copy()
        after = [*start.reaching[1:], np.zeros_like(start.reaching[0])]
        for outcome, reach, left in zip(start.outcomes, start.reaching, after, strict=True):
            if isinstance(outcome, int):
                self._other_class[outcome] ^= reach ^ left

    @property
    def is_full(self) -> bool:
        return len(self._by_id) == self._most_ids

    def rules(self) -> tuple[Tests, ...]:
        return tuple(self._by_id[rule_id] for rule_id in self._state.order[:-1].tolist())

    def screen(self, nodes: Ints) -> None:
        """Measure these candidates quickly, which may overstate their gains.

        Rows that already get a candidate's class add nothing to its gain, so they are skipped. That
        saves most of the work, but the minimum number of rows cannot be checked until later.
        """
        state = self._state
        if self._problem.objective.kind == COST:
            state = state._replace(measured=self._other_class, least_rows=0)

        def measure(some: slice) -> None:
            buffers = self._new_buffers() if some.start else self._buffers
            self._measure(nodes[some], math.inf, state, buffers)

        in_slices(measure, len(nodes), len(nodes) * state.measured.shape[1])

    def insert_from(self, nodes: Ints, enough: float) -> None:
        """Measure these candidates again in turn, and insert those that still gain enough."""
        while not self.is_full:
            index = self._measure(nodes, enough, self._state, self._buffers)
            if index == len(nodes):
                return
            self._insert(int(nodes[index]))
            nodes = nodes[index + 1 :]

    def _insert(self, node: int) -> None:
        """Insert the candidate that was measured last, whose rows are still in the buffers."""
        objective, state, paths = self._problem.objective, self._state, self._pool.paths
        place, rule_id, order = self._places[node], len(self._by_id), state.order
        is_later = np.zeros(rule_id, dtype=np.bool_)
        is_later[order[place:]] = True
        rows = members(self._buffers[0].passing[paths.depths[node]])
        rows = rows[is_later[state.rule_of[rows]]]
        (outcome,), _ = objective.best_outcomes([rows])
        state.losses[rows], state.rule_of[rows] = objective.losses(outcome, rows), rule_id
        if isinstance(outcome, int):
            taken = pack(state.rule_of == rule_id)
            self._other_class |= taken
            self._other_class[outcome] ^= taken
        order = np.concatenate([order[:place], [rule_id], order[place:]])
        self._state, self.gains[node] = state._replace(order=order), 0
        self._by_id.append(self._problem.grid.merged(paths.tests_of(node)))

    def _new_buffers(self) -> tuple[Walk, Floats]:
        objective = self._problem.objective
        n_sums = 2 if objective.kind == COST else 2 + len(objective.table)
        walk = Walk.on(self._pool.paths, self._problem.grid.bitsets)
        return walk, np.zeros((self._most_ids + 1, n_sums))

    def _measure(
        self, nodes: Ints, enough: float, state: _ListState, buffers: tuple[Walk, Floats]
    ) -> int:
        bitsets, objective = self._problem.grid.bitsets, self._problem.objective
        results = self.gains, self._places
        return _measure(nodes, enough, self._pool, bitsets, objective, state, *buffers, *results)


@kernel
def _measure(
    nodes: Ints,
    enough: float,
    pool: CandidatePool,
    bitsets: BinBitsets,
    objective: Objective,
    state: _ListState,
    walk: Walk,
    sums: Floats,
    gains: Floats,
    places: Ints,
) -> int:
    """Update each node's gain and place in turn, until one gains `enough`. Give that one's index.

    `sums` is a buffer with a line for each rule id, as `_add_by_rule` fills it.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        visit(pool.paths, node, bitsets, walk)
        passing, label = walk.passing[pool.paths.depths[node]], pool.paths.labels[node]
        n_rows = list_both(passing, state.measured[label], walk.row_numbers)
        _add_by_rule(walk.row_numbers[:n_rows], objective.table[label], objective, state, sums)
        saved, places[node] = _best_place(objective, state, sums)
        gains[node] = saved - pool.penalties[node]
        if gains[node] >= enough:
            return index
    return len(nodes)


@part
def _add_by_rule(
    rows: Ints, rule_losses: Floats, objective: Objective, state: _ListState, sums: Floats
) -> None:
    """Add up a candidate's rows by the rule that decides them now.

    Column 0 of `sums` counts the real rows. Under COST, column 1 is the loss that the candidate
    would save. Otherwise the candidate's outcome is not known yet: column 1 is the present loss,
    and the further columns have the weight by class, from which its own loss follows. Neighbouring
    rows mostly have the same rule, so each run of them is added up first.
    """
    table, end = objective.table, np.uint64(0)
    while end < np.uint64(len(rows)):
        first, rule_id = end, state.rule_of[np.uint64(rows[end])]
        n_real, before, after = 0, 0.0, 0.0
        while end < np.uint64(len(rows)) and state.rule_of[np.uint64(rows[end])] == rule_id:
            row = np.uint64(rows[end])
            n_real += rows[end] < state.n_real
            before, after = before + state.losses[row], after + rule_losses[row]
            end += np.uint64(1)
        totals = sums[np.uint32(rule_id)]
        totals[0] += n_real + _TRACE
        totals[1] += before - after if objective.kind == COST else before
        for label in range(len(totals) - 2):
            for position in range(first, end):
                totals[2 + label] += table[label, np.uint64(rows[position])]


@part
def _best_place(objective: Objective, state: _ListState, sums: Floats) -> tuple[float, int]:
    """The most loss that the candidate can save, and the place for that. It clears `sums`.

    Going from the end of the list to its start, `taken` accumulates the sums of the rules that
    would come after the candidate.
    """
    taken, best, best_place = sums[len(sums) - 1], 0.0, 0
    for column in range(len(taken)):
        taken[column] = 0.0
    for place in range(len(state.order) - 1, -1, -1):
        rule_id = np.uint64(state.order[np.uint64(place)])
        if sums[rule_id, 0] == 0:
            continue
        total = 0.0
        for column in range(len(taken)):
            taken[column] += sums[rule_id, column]
            sums[rule_id, column] = 0.0
            total += taken[column] if column > 1 else 0.0
        # Take off the candidate's own loss, by the formulas of `Objective.best_outcomes`.
        saved = taken[1]
        if objective.kind == SQUARES and objective.power:
            power, low = objective.power, objective.offset
            ends = taken[2] * _convex(power, low) + taken[3] * _convex(power, low + 1)
            saved -= ends - total * _convex(power, low + taken[3] / total)
        elif objective.kind == SQUARES:
            saved -= taken[2] * taken[3] / total
        else:
            for column in range(2, len(taken)):
                share = (taken[column] + 2 / (len(taken) - 2)) / (total + 2)
                saved += taken[column] * math.log2(share)
        if saved > best + ROUNDING and taken[0] >= state.least_rows:
            best, best_place = saved, place
    return best, best_place


@part
def _convex(power: float, amount: float) -> float:
    """The f for which the deviance of n amounts from their mean is sum(f) - n * f(mean)."""
    if power == 1:
        return 2 * amount * math.log(amount)
    return -2 * math.log(amount) if power == 2 else -8 * math.sqrt(amount)
