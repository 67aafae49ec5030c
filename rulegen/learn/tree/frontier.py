"""The nodes of one depth that are still to be split, with their rows sorted by every feature.

A whole depth is searched and divided at once, so Python runs once for each depth, and compiled code
once for each row. An *entry* is a row at a node. In C4.5, a row that lacks the tested value enters
every branch with a share of its weight, so one row may have several entries.

Each feature has a *list* of the entries, sorted by node and then by the feature's code. The lists
are sorted once, at the root. Moving their items to the children in order keeps them sorted.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel, part
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.measures import add_case, total_of
from rulegen.learn.tree.splits import NONE, Splits, branch_of
from rulegen.support.arrays import Codes, Flags, Floats, Ints, radix_order, starts_of, sums_by
from rulegen.support.threads import in_parallel, in_slices

# An item of a list is `code << 32 | entry`. So `item >> 32` is the code, `item & ENTRY_MASK` is the
# entry, and missing values, whose code is -1, sort first.
ENTRY_MASK = 0xFFFFFFFF
# In `Routes.child_of`, this marks an entry that goes to every child.
_SHARED = -2


class Entries(NamedTuple):
    """Node m holds the entries from `starts[m]` up to `starts[m + 1]`."""

    starts: Ints
    rows: Codes
    labels: Codes
    targets: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Frontier:
    """The nodes to be split next, with their ids in the tree, class weights and entries.

    `lists` has one (features, entries) array for each splitter. An array that was taken over from
    the parent has unused columns at its end. That of a splitter which reads no lists has no rows.
    """

    cases: Cases
    depth: int
    nodes: Ints
    counts: Floats
    squares: Floats
    entries: Entries
    lists: list[Ints]

    @classmethod
    def of_roots(cls, cases: Cases, samples: Flags, groups: list[Ints]) -> "Frontier":
        """A root for each row of `samples`. `groups` are the features of each splitter."""
        by_root = [*map(np.flatnonzero, samples)]
        rows, starts = np.concatenate(by_root), starts_of(np.array([*map(len, by_root)]))
        root_of = np.arange(len(samples)).repeat(np.diff(starts))
        targets = cases.targets[rows] if cases.is_regression else cases.targets
        entries = Entries(
            starts, rows.astype(np.int32), cases.labels[rows], targets, cases.weights[rows]
        )
        lists = [np.empty((len(group), len(rows)), dtype=np.int64) for group in groups]
        numbers = np.arange(len(rows) * any(map(len, groups)))
        chosen = slice(None) if len(samples) == 1 and samples.all() else rows

        def fill(pair: tuple[int, Ints]) -> None:
            feature, items = pair
            codes = cases.codes[feature][chosen]
            np.left_shift(codes, 32, out=items, dtype=np.int64)
            items |= numbers
            for first, end in pairwise(starts):
                order = radix_order(codes[first:end])
                if order is None:
                    items[first:end].sort()
                else:
                    items[first:end] = items[first:end][order]

        pairs = [
            pair
            for group, group_lists in zip(groups, lists, strict=True)
            for pair in zip(group, group_lists, strict=True)
        ]
        in_parallel(fill, pairs, len(rows) * len(pairs))
        counts = cases.weights_in(root_of, len(samples), chosen)
        squares = _squares(entries, root_of, counts)
        return cls(cases, 0, np.arange(len(samples)), counts, squares, entries, lists)

    @property
    def weights(self) -> Floats:
        weights: Floats = self.counts.sum(axis=1)
        return weights


class Routes(NamedTuple):
    """Where a frontier's splits send its entries.

    Node m has the children from `first_child[m]` up to `first_child[m + 1]`. `child_of` gives each
    entry's child: NONE if its node stays a leaf, and _SHARED if it enters every child, with that
    child's part in `shares` of its weight. `n_shared` counts such entries for each node. `counts`,
    `squares` and `n_entries` describe each child.
    """

    first_child: Ints
    child_of: Codes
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
        child_of=np.full(len(frontier.entries.rows), NONE, dtype=np.int32),
        counts=np.zeros((n_children, frontier.cases.n_classes)),
        squares=np.zeros(n_children),
        shares=np.zeros(n_children),
        n_entries=np.zeros(n_children, dtype=np.int64),
        n_shared=np.zeros(len(frontier.nodes), dtype=np.int64),
    )
    entries, codes = frontier.entries, frontier.cases.codes

    def route_some(some: slice) -> None:
        first, end = entries.starts.searchsorted((some.start, some.stop)).tolist()
        _route(first, end, entries, codes, splits, share_missing, routes)

    in_slices(route_some, len(entries.rows), len(entries.rows))
    return routes._replace(squares=_squares(frontier.entries, routes.child_of, routes.counts))


def descend(
    frontier: Frontier, routes: Routes, kept: Flags, first_id: int, is_last: bool = False
) -> Frontier:
    """The frontier of the `kept` children. Child c has the node id `first_id + c`.

    `is_last` says that no further batch will descend from this frontier, so the memory of its lists
    can be reused.
    """
    children = np.flatnonzero(kept)
    node_of_child = np.full(len(kept), len(children))
    node_of_child[children] = np.arange(len(children))
    starts = starts_of(routes.n_entries[children])
    size = starts[-1]
    # The extra slot takes the entries of dropped children, which saves the kernel an `if`.
    rows, labels = np.empty((2, size + 1), dtype=np.int32)
    targets = np.empty(size + 1 if frontier.cases.is_regression else 0)
    entries = Entries(starts, rows, labels, targets, np.empty(size + 1))
    moves = np.empty(len(routes.child_of) * any(map(len, frontier.lists)), dtype=np.int64)
    _move_entries(frontier.entries, routes, node_of_child, starts.copy(), entries, moves)
    entries = Entries._make([starts, *(field[:size] for field in entries[1:])])
    lists = []
    for old in frontier.lists:
        new = (
            old if is_last and size <= old.shape[1] else np.empty((len(old), size), dtype=np.int64)
        )

        def move(some: slice, old: Ints = old, new: Ints = new) -> None:
            # The buffer's extra slot takes the items of dropped children, which saves the kernel an
            # `if`. The cursors are padded, to keep threads off each other's cache lines.
            scratch = np.empty(size + 1, dtype=np.int64), np.empty(len(starts) + 16, dtype=np.int64)
            _move_lists(
                old[some],
                frontier.entries.starts,
                routes,
                node_of_child,
                moves,
                starts,
                *scratch,
                new[some],
            )

        if len(old):
            in_slices(move, len(old), len(old) * len(moves))
        lists.append(new)
    counts, squares = routes.counts[children], routes.squares[children]
    depth = frontier.depth + 1
    return Frontier(frontier.cases, depth, first_id + children, counts, squares, entries, lists)


def _squares(entries: Entries, node_of: Ints | Codes, counts: Floats) -> Floats:
    """Each node's summed squared deviations from its mean. Zero in classification."""
    if not len(entries.targets):
        return np.zeros(len(counts))
    placed = node_of >= 0
    nodes = node_of[placed]
    deviations = entries.targets[placed] - counts[nodes, 1] / counts.sum(axis=1)[nodes]
    return sums_by(nodes, entries.weights[placed] * deviations**2, len(counts))


@kernel
def _route(
    first_node: int,
    end_node: int,
    entries: Entries,
    codes: Codes,
    splits: Splits,
    share: bool,
    routes: Routes,
) -> None:
    """Fill in `routes` for a range of nodes.

    An entry for which the split has no branch goes to the heaviest child. With `share`, it goes to
    every child in proportion to the weight that the child already has.
    """
    labels, targets, weights = entries.labels, entries.targets, entries.weights
    for node in range(first_node, end_node):
        first, end = routes.first_child[node], routes.first_child[node + 1]
        if first == end:
            continue
        column = codes[splits.feature[node]]
        start, stop = np.uint64(entries.starts[node]), np.uint64(entries.starts[node + 1])
        n_missing = 0
        # The codes are fetched in a loop of their own, so that the processor can overlap the cache
        # misses of many rows.
        for entry in range(start, stop):
            routes.child_of[entry] = column[np.uint32(entries.rows[entry])]
        for entry in range(start, stop):
            branch = branch_of(splits, node, routes.child_of[entry])
            if branch == NONE:
                routes.child_of[entry] = NONE
                n_missing += 1
            else:
                taken = routes.child_of[entry] = np.uint64(first + branch)
                routes.n_entries[taken] += 1
                add_case(routes.counts[taken], entry, labels, targets, weights[entry])
        if n_missing == 0:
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
                routes.n_entries[child] += n_missing
        routes.n_shared[node] = n_missing if share else 0
        for entry in range(start, stop):
            if routes.child_of[entry] == NONE:
                routes.child_of[entry] = _SHARED if share else heaviest
                for child in range(first, end):
                    weight = weights[entry] * routes.shares[child]
                    add_case(routes.counts[child], entry, labels, targets, weight)


@kernel
def _move_entries(
    old: Entries, routes: Routes, node_of_child: Ints, cursors: Ints, new: Entries, moves: Ints
) -> None:
    """Copy the entries to their children, and record in `moves` where each one went.

    A move is `new node << 32 | new entry`. A child that is not kept has the node number `dropped`,
    one past the last. Shared entries are put at the end of every child's entries, and their move is
    their negative offset from that end. If no lists are to be moved, `moves` is empty.
    """
    dropped = len(new.starts) - 1
    for node in range(len(old.starts) - 1):
        from_end = -routes.n_shared[node]
        if routes.first_child[node] == routes.first_child[node + 1]:
            continue
        for entry in range(np.uint64(old.starts[node]), np.uint64(old.starts[node + 1])):
            child = routes.child_of[entry]
            if child == _SHARED:
                for child in range(routes.first_child[node], routes.first_child[node + 1]):
                    target = node_of_child[child]
                    if target != dropped:
                        slot = np.uint64(new.starts[target + 1] + from_end)
                        _copy_entry(old, entry, new, slot, routes.shares[child])
                move, from_end = from_end, from_end + 1
            else:
                target = node_of_child[np.uint32(child)]
                cursor = cursors[np.uint64(target)]
                _copy_entry(old, entry, new, np.uint64(cursor), 1.0)
                cursors[np.uint64(target)] = cursor + (target != dropped)
                move = target << 32 | cursor
            if len(moves):
                moves[entry] = move


@part
def _copy_entry(old: Entries, entry: int, new: Entries, slot: np.uint64, share: float) -> None:
    new.rows[slot] = old.rows[entry]
    new.labels[slot] = old.labels[entry]
    new.weights[slot] = old.weights[entry] * share
    if len(old.targets):
        new.targets[slot] = old.targets[entry]


@kernel
def _move_lists(
    old: Ints,
    old_starts: Ints,
    routes: Routes,
    node_of_child: Ints,
    moves: Ints,
    starts: Ints,
    buffer: Ints,
    cursors: Ints,
    new: Ints,
) -> None:
    """Carry out `moves` on each feature's list, through `buffer`, since `new` may be `old`."""
    dropped = len(starts) - 1
    for feature in range(len(old)):
        source = old[feature]
        for target in range(len(starts)):
            cursors[target] = starts[target]
        for node in range(len(old_starts) - 1):
            first, end = routes.first_child[node], routes.first_child[node + 1]
            if first == end:
                continue
            items = source[old_starts[node] : old_starts[node + 1]]
            if end - first == 2 and routes.n_shared[node] == 0:
                _move_in_two(
                    items, moves, node_of_child[first], node_of_child[first + 1], starts, buffer
                )
                continue
            for item in items:
                move, code = moves[item & ENTRY_MASK], item & ~ENTRY_MASK
                if move >= 0:
                    target = move >> 32
                    buffer[np.uint64(cursors[target])] = code | move & ENTRY_MASK
                    cursors[target] += target != dropped
                    continue
                for child in range(first, end):
                    target = node_of_child[child]
                    if target != dropped:
                        buffer[cursors[target]] = code | starts[target + 1] + move
                        cursors[target] += 1
        result = new[feature]
        for slot in range(len(buffer) - 1):
            result[slot] = buffer[slot]


@kernel
def _move_in_two(
    items: Ints, moves: Ints, left: int, right: int, starts: Ints, buffer: Ints
) -> None:
    """A quicker `_move_lists` for one binary split with no shared entries, the usual case.

    The processor cannot predict which side an item takes, so bit masks replace the `if`.
    """
    dropped = len(starts) - 1
    if left == right:
        return
    on_left, on_right = starts[left], starts[right]
    left_step, right_step = np.int64(left != dropped), np.int64(right != dropped)
    for item in items:
        move = moves[np.uint64(item & ENTRY_MASK)]
        goes_right = np.int64(move >> 32 != left)
        buffer[np.uint64(on_left + (on_right - on_left & -goes_right))] = (
            item & ~ENTRY_MASK | move & ENTRY_MASK
        )
        on_left += left_step & ~goes_right
        on_right += right_step & goes_right
