"""The one tree type, held as an array for each field of its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.rules.columns import Label
from rulegen.support.arrays import Flags, Floats, Ints, ranges, starts_of
from rulegen.support.threads import cached_property


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree whose nodes are numbered, with one array for each field.

    Node 0 is the root. The children of node n have consecutive numbers, from `first_child[n]`.
    `counts` is the training weight of each (node, class). In regression, `squares` is each node's
    sum of squared deviations from its mean. `score` is the merit by which the criterion chose the
    node's test. A forest is held as one `Tree`, whose first `n_roots` nodes are roots.
    """

    cases: Cases
    splits: Splits
    first_child: Ints
    counts: Floats
    squares: Floats
    score: Floats
    n_roots: int = 1

    @property
    def is_leaf(self) -> Flags:
        is_leaf: Flags = self.splits.n_branches == 0
        return is_leaf

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @cached_property
    def weights(self) -> Floats:
        weights: Floats = self.counts.sum(axis=1)
        return weights

    @property
    def losses(self) -> Floats:
        """The training errors, or squared errors, that each node would make as a leaf."""
        return self.squares if self.cases.is_regression else self.weights - self.counts.max(axis=1)

    def children(self, node: int) -> slice:
        first = int(self.first_child[node])
        return slice(first, first + int(self.splits.n_branches[node]))

    def children_of(self, nodes: Ints) -> Ints:
        return ranges(self.first_child[nodes], self.splits.n_branches[nodes])

    def sum_children(self, nodes: Ints, values: Floats) -> Floats:
        """For each of `nodes`, none of which may be a leaf, the sum of its children's values."""
        starts = starts_of(self.splits.n_branches[nodes])
        return np.add.reduceat(values[self.children_of(nodes)], starts[:-1])

    @cached_property
    def levels(self) -> list[Ints]:
        """The nodes that hold a test, for each depth from the root down."""
        levels, nodes = [], np.arange(self.n_roots)
        while len(nodes := nodes[self.splits.n_branches[nodes] > 0]):
            levels.append(nodes)
            nodes = self.children_of(nodes)
        return levels

    @cached_property
    def parents(self) -> Ints:
        """A root is its own parent."""
        parents, tests = np.arange(len(self.first_child)), np.flatnonzero(~self.is_leaf)
        parents[self.children_of(tests)] = np.repeat(tests, self.splits.n_branches[tests])
        return parents

    @cached_property
    def shares(self) -> Floats:
        """Each node's class shares. A branch that no row took has those of its parent."""
        nodes = np.arange(len(self.counts))
        while (empty := self.weights[nodes] == 0).any():
            nodes[empty] = self.parents[nodes[empty]]
        return self.counts[nodes] / self.weights[nodes, np.newaxis]

    @cached_property
    def labels(self) -> Ints:
        """Each node's majority class. Rounding makes near-ties go to the first class."""
        labels: Ints = self.shares.round(12).argmax(axis=1)
        return labels

    def over_leaves(self, values: Floats | Flags) -> Floats:
        """For each node, the sum of the values of the leaves beneath it."""
        sums = values.astype(np.float64)
        for nodes in reversed(self.levels):
            sums[nodes] = self.sum_children(nodes, sums)
        return sums

    def places(self) -> Floats:
        """For each node, how many leaves lie to the left of it."""
        sizes, places = self.over_leaves(self.is_leaf), np.zeros(len(self.counts))
        places[1 : self.n_roots] = sizes[: self.n_roots - 1].cumsum()
        for nodes in self.levels:
            children, n_branches = self.children_of(nodes), self.splits.n_branches[nodes]
            before = np.cumsum(sizes[children]) - sizes[children]
            places[children] = before + np.repeat(
                places[nodes] - before[starts_of(n_branches)[:-1]], n_branches
            )
        return places

    def outcome(self, node: int) -> Label:
        training = self.cases.training
        if training.classes:
            return training.classes[int(self.labels[node])]
        return self.cases.target_value(self.shares[node, 1])

    @cached_property
    def heaviest(self) -> Ints:
        """The branch with most weight at each test, and the first of those that tie."""
        heaviest, tests = np.zeros_like(self.first_child), np.flatnonzero(~self.is_leaf)
        children, sizes = self.children_of(tests), self.splits.n_branches[tests]
        order = np.lexsort((-self.weights[children], np.repeat(tests, sizes)))
        heaviest[tests] = children[order[starts_of(sizes)[:-1]]] - self.first_child[tests]
        return heaviest

    def fallbacks(self, node: int) -> tuple[int, int]:
        """The branch that a missing value takes, and the one that an unseen category takes."""
        heaviest, missing = int(self.heaviest[node]), int(self.splits.missing_branch[node])
        return heaviest if missing == NONE else missing, heaviest

    def collapsed(self, nodes: Flags) -> "Tree":
        """A copy in which the marked nodes are leaves. The nodes below them are dropped."""
        n_branches = np.where(nodes, 0, self.splits.n_branches)
        cut = replace(self, splits=self.splits._replace(n_branches=n_branches))
        return cut.below(range(self.n_roots))

    def below(self, roots: Sequence[int]) -> "Tree":
        """A copy with only these roots, and the nodes below them."""
        levels = [np.array(roots)]
        while len(nodes := self.children_of(levels[-1])):
            levels.append(nodes)
        kept = np.concatenate(levels)
        splits = self.splits.take(kept)
        first_child = len(roots) + starts_of(splits.n_branches)[:-1]
        figures = self.counts[kept], self.squares[kept], self.score[kept]
        return Tree(self.cases, splits, first_child, *figures, len(roots))

    def cheapest(self, as_leaf: Floats, as_test: Floats | float = 0.0, slack: float = 0) -> "Tree":
        """The pruned tree of least total cost, found from the leaves up.

        A node costs `as_leaf` if it is a leaf. Otherwise it costs `as_test` plus the costs of its
        children. It keeps its test only if that is cheaper by more than `slack`.
        """
        costs, test_costs = as_leaf.copy(), np.broadcast_to(as_test, as_leaf.shape)
        pruned = np.zeros(len(costs), dtype=np.bool_)
        for nodes in reversed(self.levels):
            below = test_costs[nodes] + self.sum_children(nodes, costs)
            pruned[nodes] = as_leaf[nodes] <= below + slack
            costs[nodes] = np.where(pruned[nodes], as_leaf[nodes], below)
        return self.collapsed(pruned)
