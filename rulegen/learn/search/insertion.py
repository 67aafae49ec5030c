"""Adding candidates to a list, each at the place where it saves most."""

import math
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel, part
from rulegen.learn.derive.bitsets import list_both, members, pack
from rulegen.learn.search.grid import RowSets, Tests
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, ROUNDING, SQUARES, Objective
from rulegen.learn.search.paths import Paths, Walk, visit
from rulegen.learn.tree.splits import NONE
from rulegen.support.arrays import Bits, Codes, Floats, Ints
from rulegen.support.threads import in_slices

# A candidate is taken if it gains this share of the most that any other did when last measured.
NEARLY_BEST = 0.9
# Screening fewer candidates than this takes longer than measuring them in full.
_FEWEST_TO_SCREEN = 30
# Made-up rows must not count toward a rule's rows, but a slot whose count is zero is skipped. So
# each run of rows adds this trace to the count.
_TRACE = 1e-9


class Pool(NamedTuple):
    """The `nodes` of the paths that are on offer. `prices` is for every node."""

    paths: Paths
    nodes: Ints
    prices: Floats

    @classmethod
    def of(cls, paths: Paths, problem: Problem) -> "Pool":
        """A test that only narrows an earlier one on its path takes that one's place."""
        is_test, grid = paths.depths > 0, problem.grid
        kinds, added = np.full(len(is_test), NONE), np.zeros(len(is_test))
        kinds[is_test] = grid.kinds(paths.tests[is_test])
        added[is_test] = grid.prices(paths.tests[is_test])
        replaced = paths.last_alike(kinds)
        prices = np.where(is_test, added - added[replaced], grid.tariff.rule)
        sizes = (is_test & ~is_test[replaced]).astype(np.int64)
        for nodes in paths.levels():
            prices[nodes] += prices[paths.parents[nodes]]
            sizes[nodes] += sizes[paths.parents[nodes]]
        is_offered = is_test & (sizes <= problem.most_tests)
        if problem.leaning:
            is_offered &= problem.leaning.allows(paths)
        return cls(paths, np.flatnonzero(is_offered), prices)


class _Standing(NamedTuple):
    """Each row's loss and the slot of the rule that decides it, and the slots in list order.

    `measured` has, for each label, the rows that a candidate with that label is measured on.
    """

    losses: Floats
    slot_of: Codes
    order: Ints
    measured: Bits
    least_rows: int
    n_real: int


class _Offers(NamedTuple):
    """By node, what it saved beyond its price when it was last measured, and at which place."""

    gains: Floats
    places: Ints


def extended(problem: Problem, start: RuleList, pool: Pool, most_added: int) -> RuleList:
    """Insert the best candidate while one saves more than its price."""
    growing = _GrowingList(problem, start, pool, min(most_added, len(pool.nodes)))
    growing.screen(pool.nodes)
    gains = growing.gains
    useful = pool.nodes[gains[pool.nodes] > ROUNDING]
    # A gain seldom rises when another rule is added, so only the best are measured again.
    while len(useful) and not growing.is_full:
        enough = max(NEARLY_BEST * gains[useful].max(), ROUNDING)
        best = useful[gains[useful] >= enough]
        if len(best) > _FEWEST_TO_SCREEN:
            growing.screen(best)
            best = best[gains[best] >= enough]
        growing.insert_from(best[np.argsort(-gains[best], kind="stable")], enough)
        useful = useful[gains[useful] > ROUNDING]
    rules = growing.rules()
    return start if rules == start.rules else problem.listed(rules)


def saving_any(problem: Problem, pool: Pool) -> Pool:
    """The pool with only those candidates that would save some loss as the one rule of a list."""
    growing = _GrowingList(problem, problem.listed(()), pool, 0)
    growing.screen(pool.nodes)
    return pool._replace(nodes=pool.nodes[(growing.gains + pool.prices)[pool.nodes] > ROUNDING])


class _GrowingList:
    """A rule keeps the slot that it came with, wherever it stands. The default has one too."""

    def __init__(self, problem: Problem, start: RuleList, pool: Pool, most_added: int) -> None:
        self._problem, self._pool = problem, pool
        self._by_slot: list[Tests] = [*start.rules, ()]
        self._n_slots = len(self._by_slot) + most_added
        n_classes, n_rows = problem.objective.table.shape
        losses, slot_of = np.empty(n_rows), np.empty(n_rows, dtype=np.int32)
        for slot, (rows, outcome) in enumerate(zip(start.decided, start.outcomes, strict=True)):
            losses[rows], slot_of[rows] = problem.objective.losses(outcome, rows), slot
        order, limits = np.arange(len(self._by_slot)), (problem.least_rows, problem.n_real)
        everyone = np.tile(problem.grid.rows.everyone, (n_classes, 1))
        self._standing = _Standing(losses, slot_of, order, everyone, *limits)
        self._offers = _Offers(np.zeros(len(pool.prices)), np.zeros(len(pool.prices), np.int64))
        self._room = self._new_room()
        # For each class, the rows that the list gives another.
        self._other_class = everyone.copy()
        after = [*start.reaching[1:], np.zeros_like(start.reaching[0])]
        for outcome, reach, left in zip(start.outcomes, start.reaching, after, strict=True):
            if isinstance(outcome, int):
                self._other_class[outcome] ^= reach ^ left

    @property
    def is_full(self) -> bool:
        return len(self._by_slot) == self._n_slots

    def rules(self) -> tuple[Tests, ...]:
        return tuple(self._by_slot[slot] for slot in self._standing.order[:-1].tolist())

    @property
    def gains(self) -> Floats:
        """By node, as last measured."""
        return self._offers.gains

    def screen(self, nodes: Ints) -> None:
        """Measure these candidates quickly. Their gains may be too high.

        Rows that already get a candidate's class add nothing to its gain, so they are skipped. That
        saves most of the work, but leaves the count of its rows for later.
        """
        standing = self._standing
        if self._problem.objective.kind == COST:
            standing = standing._replace(measured=self._other_class, least_rows=0)

        def measure(some: slice) -> None:
            room = self._new_room() if some.start else self._room
            self._measure(nodes[some], math.inf, standing, room)

        in_slices(measure, len(nodes), len(nodes) * standing.measured.shape[1])

    def insert_from(self, nodes: Ints, enough: float) -> None:
        """Measure these candidates again in turn, and insert those that still gain enough."""
        while not self.is_full:
            index = self._measure(nodes, enough, self._standing, self._room)
            if index == len(nodes):
                return
            self._insert(int(nodes[index]))
            nodes = nodes[index + 1 :]

    def _insert(self, node: int) -> None:
        """It must be the node that was measured last."""
        objective, standing, paths = self._problem.objective, self._standing, self._pool.paths
        place, slot, order = self._offers.places[node], len(self._by_slot), standing.order
        is_later = np.zeros(slot, dtype=np.bool_)
        is_later[order[place:]] = True
        rows = members(self._room[0].passing[paths.depths[node]])
        rows = rows[is_later[standing.slot_of[rows]]]
        (outcome,), _ = objective.best_outcomes([rows])
        standing.losses[rows], standing.slot_of[rows] = objective.losses(outcome, rows), slot
        if isinstance(outcome, int):
            taken = pack(standing.slot_of == slot)
            self._other_class |= taken
            self._other_class[outcome] ^= taken
        order = np.concatenate([order[:place], [slot], order[place:]])
        self._standing, self._offers.gains[node] = standing._replace(order=order), 0
        self._by_slot.append(self._problem.grid.merged(paths.tests_of(node)))

    def _new_room(self) -> tuple[Walk, Floats]:
        objective = self._problem.objective
        n_sums = 2 if objective.kind == COST else 2 + len(objective.table)
        walk = Walk.on(self._pool.paths, self._problem.grid.rows)
        return walk, np.zeros((self._n_slots + 1, n_sums))

    def _measure(
        self, nodes: Ints, enough: float, standing: _Standing, room: tuple[Walk, Floats]
    ) -> int:
        rows, objective = self._problem.grid.rows, self._problem.objective
        return _measure(nodes, enough, self._pool, rows, objective, standing, *room, self._offers)


@kernel
def _measure(
    nodes: Ints,
    enough: float,
    pool: Pool,
    rows: RowSets,
    objective: Objective,
    standing: _Standing,
    walk: Walk,
    sums: Floats,
    offers: _Offers,
) -> int:
    """Measure the nodes in turn. Stop at the first whose gain is enough, and give its index.

    `sums` is room for a total by slot: the real rows, the loss, and the weight by class.
    """
    for index in range(len(nodes)):
        node = nodes[index]
        visit(pool.paths, node, rows, walk)
        passing, label = walk.passing[pool.paths.depths[node]], pool.paths.labels[node]
        n_listed = list_both(passing, standing.measured[label], walk.listed)
        _add_by_slot(walk.listed[:n_listed], objective.table[label], objective, standing, sums)
        saved, offers.places[node] = _best_place(objective.kind, standing, sums)
        offers.gains[node] = saved - pool.prices[node]
        if offers.gains[node] >= enough:
            return index
    return len(nodes)


@part
def _add_by_slot(
    listed: Ints, rule_losses: Floats, objective: Objective, standing: _Standing, sums: Floats
) -> None:
    """Neighbouring rows mostly have the same slot, so each run of them is added up first."""
    table, end = objective.table, np.uint64(0)
    while end < np.uint64(len(listed)):
        first, slot = end, standing.slot_of[np.uint64(listed[end])]
        n_real, before, after = 0, 0.0, 0.0
        while end < np.uint64(len(listed)) and standing.slot_of[np.uint64(listed[end])] == slot:
            row = np.uint64(listed[end])
            n_real += listed[end] < standing.n_real
            before, after = before + standing.losses[row], after + rule_losses[row]
            end += np.uint64(1)
        totals = sums[np.uint32(slot)]
        totals[0] += n_real + _TRACE
        totals[1] += before - after if objective.kind == COST else before
        for label in range(len(totals) - 2):
            for position in range(first, end):
                totals[2 + label] += table[label, np.uint64(listed[position])]


@part
def _best_place(kind: int, standing: _Standing, sums: Floats) -> tuple[float, int]:
    """The most loss that a rule can save, and the place for that. It clears the sums."""
    taken, best, best_place = sums[len(sums) - 1], 0.0, 0
    for column in range(len(taken)):
        taken[column] = 0.0
    for place in range(len(standing.order) - 1, -1, -1):
        slot = np.uint64(standing.order[np.uint64(place)])
        if sums[slot, 0] == 0:
            continue
        total = 0.0
        for column in range(len(taken)):
            taken[column] += sums[slot, column]
            sums[slot, column] = 0.0
            total += taken[column] if column > 1 else 0.0
        saved = taken[1]
        if kind == SQUARES:
            saved -= taken[2] * taken[3] / total
        else:
            for column in range(2, len(taken)):
                share = (taken[column] + 2 / (len(taken) - 2)) / (total + 2)
                saved += taken[column] * math.log2(share)
        if saved > best + ROUNDING and taken[0] >= standing.least_rows:
            best, best_place = saved, place
    return best, best_place
