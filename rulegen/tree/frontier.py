"""The nodes of one depth that are still to be split, with their rows sorted by every feature.

A whole depth is searched and divided at once, so Python runs once for each depth and compiled
code for each row. An *entry* is a row at a node: a row with a missing value may be at several.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.arrays import Codes, Flags, Floats, Ints, starts_of, sums_by
from rulegen.compiled import kernel
from rulegen.tree.cases import Cases
from rulegen.tree.measures import add_case, total_of
from rulegen.tree.splits import NONE, Splits, branch_of

# An item of a sorted list is `code << 32 | entry`, so missing values come first.
ENTRY = 0xFFFFFFFF
_SHARED = -2


class Entries(NamedTuple):
    """Node m holds the entries from `starts[m]` up to `starts[m + 1]`."""

    starts: Ints
    rows: Codes
    labels: Codes
    amounts: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Frontier:
    """`lists` has one (features, entries) array for each group of features."""

    cases: Cases
    depth: int
    nodes: Ints
    counts: Floats
    squares: Floats
    entries: Entries
    lists: list[Ints]

    @classmethod
    def root(cls, cases: Cases, groups: list[Ints]) -> "Frontier":
        rows = np.flatnonzero(cases.weights).astype(np.int32)
        amounts = cases.amounts[rows] if cases.is_regression else cases.amounts
        starts = np.array([0, len(rows)])
        entries = Entries(starts, rows, cases.labels[rows], amounts, cases.weights[rows])
        lists = [np.empty((len(group), len(rows)), dtype=np.int64) for group in groups]
        for group, items in zip(groups, lists, strict=True):
            for feature, feature_items in zip(group, items, strict=True):
                feature_items[:] = cases.codes[feature][rows]
            items <<= 32
            items |= np.arange(len(rows))
            items.sort()
        counts = cases.class_weights[np.newaxis]
        squares = _squares(entries, np.zeros(len(rows), dtype=np.int64), counts)
        return cls(cases, 0, np.zeros(1, dtype=np.int64), counts, squares, entries, lists)

    @property
    def weights(self) -> Floats:
        weights: Floats = self.counts.sum(axis=1)
        return weights


class Routes(NamedTuple):
    """Where a frontier's splits send its entries.

    Node m has the children from `first_child[m]` up to `first_child[m + 1]`. An entry without a
    branch enters every child, with that child's share of its weight.
    """

    first_child: Ints
    child_of: Ints
    counts: Floats
    squares: Floats
    shares: Floats
    n_entries: Ints
    n_shared: Ints


def route(frontier: Frontier, splits: Splits, share_missing: bool) -> Routes:
    first_child = starts_of(splits.n_branches)
    n_children = first_child[-1]
    routes = Routes(
        first_child,
        child_of=np.full(len(frontier.entries.rows), NONE),
        counts=np.zeros((n_children, frontier.cases.n_classes)),
        squares=np.zeros(n_children),
        shares=np.zeros(n_children),
        n_entries=np.zeros(n_children, dtype=np.int64),
        n_shared=np.zeros(len(frontier.nodes), dtype=np.int64),
    )
    _route(frontier.entries, frontier.cases.codes, splits, share_missing, routes)
    return routes._replace(squares=_squares(frontier.entries, routes.child_of, routes.counts))


def descend(frontier: Frontier, routes: Routes, kept: Flags, first_id: int) -> Frontier:
    """The frontier of the kept children. Child c has the node id `first_id + c`."""
    children = np.flatnonzero(kept)
    node_of_child = np.full(len(kept), len(children))
    node_of_child[children] = np.arange(len(children))
    starts = starts_of(routes.n_entries[children])
    size = starts[-1]
    rows, labels = np.empty((2, size), dtype=np.int32)
    amounts = np.empty(size if frontier.cases.is_regression else 0)
    entries = Entries(starts, rows, labels, amounts, np.empty(size))
    moves = np.empty(len(routes.child_of), dtype=np.int64)
    _move_entries(frontier.entries, routes, node_of_child, starts.copy(), entries, moves)
    lists = []
    for old in frontier.lists:
        # The extra slot takes the items of finished nodes, which saves the kernel a branch.
        new = np.empty((len(old), size + 1), dtype=np.int64)
        old_starts, cursors = frontier.entries.starts, starts.copy()
        _move_lists(old, old_starts, routes, node_of_child, moves, starts, cursors, new)
        lists.append(new)
    counts, squares = routes.counts[children], routes.squares[children]
    depth = frontier.depth + 1
    return Frontier(frontier.cases, depth, first_id + children, counts, squares, entries, lists)


def _squares(entries: Entries, node_of: Ints, counts: Floats) -> Floats:
    """Each node's summed squared deviations from its mean. Zero in classification."""
    if not len(entries.amounts):
        return np.zeros(len(counts))
    placed = node_of >= 0
    nodes = node_of[placed]
    deviations = entries.amounts[placed] - counts[nodes, 1] / counts.sum(axis=1)[nodes]
    return sums_by(nodes, entries.weights[placed] * deviations**2, len(counts))


@kernel
def _route(entries: Entries, codes: Codes, splits: Splits, share: bool, routes: Routes) -> None:
    labels, amounts, weights = entries.labels, entries.amounts, entries.weights
    for node in range(len(splits.feature)):
        first, end = routes.first_child[node], routes.first_child[node + 1]
        if first == end:
            continue
        column = codes[splits.feature[node]]
        n_unplaced = 0
        for entry in range(entries.starts[node], entries.starts[node + 1]):
            branch = branch_of(splits, node, column[entries.rows[entry]])
            if branch == NONE:
                n_unplaced += 1
            else:
                routes.child_of[entry] = first + branch
                routes.n_entries[first + branch] += 1
                add_case(routes.counts[first + branch], entry, labels, amounts, weights[entry])
        if n_unplaced == 0:
            continue
        known, heaviest = 0.0, first
        for child in range(first, end):
            routes.shares[child] = total_of(routes.counts[child])
            known += routes.shares[child]
            if routes.shares[child] > routes.shares[heaviest]:
                heaviest = child
        for child in range(first, end):
            routes.shares[child] = routes.shares[child] / known if share else child == heaviest
            if routes.shares[child] > 0:
                routes.n_entries[child] += n_unplaced
        routes.n_shared[node] = n_unplaced if share else 0
        for entry in range(entries.starts[node], entries.starts[node + 1]):
            if routes.child_of[entry] == NONE:
                routes.child_of[entry] = _SHARED if share else heaviest
                for child in range(first, end):
                    weight = weights[entry] * routes.shares[child]
                    add_case(routes.counts[child], entry, labels, amounts, weight)


@kernel
def _move_entries(
    old: Entries, routes: Routes, node_of_child: Ints, cursors: Ints, new: Entries, moves: Ints
) -> None:
    """Copy the entries, and note each one's move as `new node << 32 | new entry`.

    Shared entries end each child's run, and their move is negative: the distance from that end.
    """
    finished = len(new.starts) - 1
    for node in range(len(old.starts) - 1):
        from_end = -routes.n_shared[node]
        for entry in range(old.starts[node], old.starts[node + 1]):
            child = routes.child_of[entry]
            if child == _SHARED:
                for child in range(routes.first_child[node], routes.first_child[node + 1]):
                    target = node_of_child[child]
                    if target != finished:
                        slot = new.starts[target + 1] + from_end
                        _copy_entry(old, entry, new, slot, routes.shares[child])
                moves[entry] = from_end
                from_end += 1
                continue
            target = finished if child == NONE else node_of_child[child]
            moves[entry] = target << 32 | cursors[target]
            if target != finished:
                _copy_entry(old, entry, new, cursors[target], 1.0)
                cursors[target] += 1


@kernel
def _copy_entry(old: Entries, entry: int, new: Entries, slot: int, share: float) -> None:
    new.rows[slot] = old.rows[entry]
    new.labels[slot] = old.labels[entry]
    new.weights[slot] = old.weights[entry] * share
    if len(old.amounts):
        new.amounts[slot] = old.amounts[entry]


@kernel
def _move_lists(
    old: Ints,
    old_starts: Ints,
    routes: Routes,
    node_of_child: Ints,
    moves: Ints,
    starts: Ints,
    cursors: Ints,
    new: Ints,
) -> None:
    finished = len(starts) - 1
    for feature in range(len(old)):
        source, sink = old[feature], new[feature]
        for target in range(len(starts)):
            cursors[target] = starts[target]
        for node in range(len(old_starts) - 1):
            first, end = routes.first_child[node], routes.first_child[node + 1]
            if first == end:
                continue
            for item in source[old_starts[node] : old_starts[node + 1]]:
                move, code = moves[item & ENTRY], item & ~ENTRY
                if move >= 0:
                    target = move >> 32
                    sink[np.uint64(cursors[target])] = code | move & ENTRY
                    cursors[target] += target != finished
                    continue
                for child in range(first, end):
                    target = node_of_child[child]
                    if target != finished:
                        sink[cursors[target]] = code | starts[target + 1] + move
                        cursors[target] += 1
