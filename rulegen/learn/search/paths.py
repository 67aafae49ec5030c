"""Candidate rules, held as paths in trees, so that common first tests are run only once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import part
from rulegen.learn.derive.bitsets import room_to_list
from rulegen.learn.search.grid import BinBitsets, Test, Tests, narrow
from rulegen.learn.tree.splits import NONE
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Bits, Ints, ranges, starts_of


class Paths(NamedTuple):
    """Node m stands for the rule "its parent's tests AND `tests[m]`", which predicts `labels[m]`.

    A root has depth 0, passes all rows, and is its own parent. A forest's nodes are in depth-first
    order.
    """

    parents: Ints
    depths: Ints
    tests: Ints
    labels: Ints

    @classmethod
    def of_trees(cls, trees: Tree, possible: Ints) -> tuple["Paths", Ints]:
        """The paths, and the node of the trees that each one ends in."""
        depths = np.zeros(len(trees.counts), dtype=np.int64)
        for depth, nodes in enumerate(trees.levels, 1):
            depths[trees.children_of(nodes)] = depth
        order = np.argsort(trees.places(), kind="stable")
        unordered = cls(trees.parents, depths, _tests(trees, possible), trees.counts.argmax(axis=1))
        return unordered.take(order), order

    @classmethod
    def of_rules(cls, rules: Sequence[Tests], labels: Sequence[int]) -> "Paths":
        """One tree of the rules' prefixes. Rules of one label share their common first tests.

        >>> a, b, c = (0, 0b10), (1, 0b10), (2, 0b10)
        >>> Paths.of_rules([(a, b), (a, c)], labels=[1, 1]).parents.tolist()
        [0, 0, 1, 1]
        """
        nodes = [(0, 0, 0, 0, 0)]
        known: dict[tuple[int, Test, int], int] = {}
        for tests, label in zip(rules, labels, strict=True):
            node = 0
            for depth, test in enumerate(tests, 1):
                parent, node = node, known.setdefault((node, test, label), len(nodes))
                if node == len(nodes):
                    nodes.append((parent, depth, *test, label))
        table = np.array(nodes, dtype=np.int64)
        return cls(table[:, 0].copy(), table[:, 1].copy(), table[:, 2:4].copy(), table[:, 4].copy())

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        offsets = starts_of(np.array([len(paths.parents) for paths in parts]))
        shifted = (p._replace(parents=p.parents + n) for p, n in zip(parts, offsets, strict=False))
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    @property
    def tree_of(self) -> Ints:
        """The number of each node's tree."""
        return np.cumsum(self.depths == 0, dtype=np.int64) - 1

    @property
    def leaves(self) -> Ints:
        return np.flatnonzero(np.diff(self.depths, append=0) <= 0)

    def take(self, nodes: Ints) -> "Paths":
        """These nodes, among which must be the parent of each."""
        renumbered = np.empty(len(self.parents), dtype=np.int64)
        renumbered[nodes] = np.arange(len(nodes))
        taken = Paths._make(field[nodes] for field in self)
        return taken._replace(parents=renumbered[taken.parents])

    def levels(self) -> list[Ints]:
        """The nodes of each depth, from 1 down."""
        by_depth = np.argsort(self.depths.astype(np.int16), kind="stable")
        return np.split(by_depth, np.bincount(self.depths).cumsum()[:-1])[1:]

    def last_alike(self, kinds: Ints) -> Ints:
        """For each node, its nearest ancestor of the same kind, or else its root."""
        found, seeking = self.parents.copy(), np.arange(len(kinds))
        while len(seeking):
            above = found[seeking]
            seeking = seeking[(kinds[above] != kinds[seeking]) & (self.depths[above] > 0)]
            found[seeking] = self.parents[found[seeking]]
        return found

    def tests_of(self, node: int) -> Iterator[Test]:
        while self.depths[node]:
            yield int(self.tests[node, 0]), int(self.tests[node, 1])
            node = self.parents[node]


class Walk(NamedTuple):
    """Buffers for visiting nodes, so that a node's rows are found from its parent's.

    For each depth, `nodes` has the node that was last visited there and `passing` has its bitset.
    `row_numbers` has space for all rows.
    """

    nodes: Ints
    passing: Bits
    row_numbers: Ints

    @classmethod
    def on(cls, paths: Paths, bitsets: BinBitsets) -> "Walk":
        n_depths = paths.depths.max() + 1
        row_numbers = room_to_list(64 * len(bitsets.everyone))
        return cls(np.full(n_depths, NONE), np.tile(bitsets.everyone, (n_depths, 1)), row_numbers)


def _tests(trees: Tree, possible: Ints) -> Ints:
    """The test that leads to each node. An unseen value takes the heaviest branch."""
    splits, tests = trees.splits, np.zeros((len(trees.counts), 2), dtype=np.int64)
    nodes = np.flatnonzero(~trees.is_leaf)
    cut, mapped = nodes[splits.map_start[nodes] == NONE], nodes[splits.map_start[nodes] != NONE]
    values, firsts = tests[:, 1], trees.first_child
    values[firsts[cut]] = ((1 << splits.cut[cut] + 1) - 1) * 2
    values[firsts[cut] + 1] = ~values[firsts[cut]] & ~1
    n_codes = trees.cases.n_codes[splits.feature[mapped]]
    owners = np.concatenate([mapped.repeat(n_codes), nodes])
    bits = np.concatenate([ranges(np.ones_like(mapped), n_codes), np.zeros_like(nodes)])
    branches = np.concatenate(
        [splits.maps[ranges(splits.map_start[mapped], n_codes)], splits.missing_branch[nodes]]
    )
    children = firsts[owners] + np.where(branches == NONE, trees.heaviest[owners], branches)
    np.add.at(values, children, 1 << bits)
    below = slice(trees.n_roots, None)
    tests[below, 0] = splits.feature[trees.parents[below]]
    values[below] &= possible[tests[below, 0]]
    return tests


@part
def visit(paths: Paths, node: int, bitsets: BinBitsets, walk: Walk) -> None:
    """Bring `walk.passing` up to date at the node's depth, from its nearest known ancestor."""
    depth = known = paths.depths[node]
    while known and walk.nodes[known] != node:
        walk.nodes[known] = node
        node, known = paths.parents[node], known - 1
    for above in range(known, depth):
        node = walk.nodes[above + 1]
        feature, values = paths.tests[node, 0], paths.tests[node, 1]
        narrow(bitsets, feature, values, walk.passing[above], walk.passing[above + 1])
