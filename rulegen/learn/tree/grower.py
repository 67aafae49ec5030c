"""Growing a tree from the root down, for every algorithm.

All the nodes of one depth are handled together. The splitters find each feature's best split, the
criterion picks a feature for each node, and the rows are routed to the children. The children that
may still split are the next frontier.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.criteria import GainRatio
from rulegen.learn.tree.frontier import Frontier, Routes, descend, route
from rulegen.learn.tree.interfaces import (
    Algorithm,
    BestSplits,
    MissingValues,
    SplitBuilder,
    SplitSettings,
    Splitter,
)
from rulegen.learn.tree.measures import TIE, WEIGHT_SLACK, integer_terms, n_log_n_table
from rulegen.learn.tree.splits import Splits
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Flags, Floats, Ints

# In C4.5, a row with a missing value enters every branch, so a deep frontier can hold many entries
# for each row. To bound memory, a frontier with more entries than this for each row is grown in
# batches, unless it is small anyway. Both numbers are judgements, and change no tree.
_ENTRIES_PER_ROW = 2
_SMALLEST_BATCH = 100_000
# Trees that grow together have at most this many items in their sorted lists. With more, the time
# that Python takes for each depth no longer counts. It is a judgement.
_MOST_CELLS_TOGETHER = 4_000_000
# A numeric target is scaled to [0, 1]. A variance below this, which is a standard deviation of
# 1e-13, is taken as rounding error in a constant target.
_ZERO_VARIANCE = 1e-26


def grow(cases: Cases, algorithm: Algorithm) -> Tree:
    """The tree after the algorithm's finishers, and before its pruners."""
    return _finished(
        grow_together(cases.binned(algorithm.bins), algorithm, _all_rows(cases)), algorithm
    )


def _finished(tree: Tree, algorithm: Algorithm) -> Tree:
    for finisher in algorithm.finishers:
        tree = finisher.prune(tree, algorithm)
    return tree


def grow_together(cases: Cases, algorithm: Algorithm, samples: Flags) -> Tree:
    """One tree for each row of `samples`, a (trees, rows) mask. No finisher or pruner is run.

    The trees share each frontier, so a forest takes as few Python steps as its deepest tree.
    """
    return _Grower(cases, algorithm).grow(samples)


def prune(tree: Tree, algorithm: Algorithm) -> Tree:
    for position, pruner in enumerate(algorithm.pruners):
        # A pruner that grows more trees, as cross-validation does, must make them as this tree was
        # made: with the pruners that came before it, and no others.
        tree = pruner.prune(tree, replace(algorithm, pruners=algorithm.pruners[:position]))
    return tree


def learn(cases: Cases, algorithm: Algorithm) -> Tree:
    return prune(grow(cases, algorithm), algorithm)


def learn_each(cases: Cases, algorithm: Algorithm, folds: Sequence[Cases]) -> Iterator[Tree]:
    """The tree that `learn` gives for each fold, which is `cases` with some weights set to zero.

    Small trees grow together, unless their bins or their criterion depend on the fold's weights.
    """
    together = _MOST_CELLS_TOGETHER // (cases.codes.size or 1)
    if together < 2 or algorithm.bins or isinstance(algorithm.criterion, GainRatio):
        yield from (learn(fold, algorithm) for fold in folds)
        return
    for first in range(0, len(folds), together):
        some = folds[first : first + together]
        forest = grow_together(cases, algorithm, np.vstack([*map(_all_rows, some)]))
        for root, fold in enumerate(some):
            yield prune(_finished(replace(forest.below([root]), cases=fold), algorithm), algorithm)


def root_merits(cases: Cases, algorithm: Algorithm) -> Floats:
    """The merit of each feature's best split of all the rows."""
    grower = _Grower(cases.binned(algorithm.bins), algorithm)
    root = grower.roots(_all_rows(cases))
    return algorithm.criterion.merits(grower.search(root)[0], root)[:, 0]


def features_by_splitter(cases: Cases, algorithm: Algorithm) -> dict[Splitter, Ints]:
    groups: dict[Splitter, list[int]] = {}
    for index, feature in enumerate(cases.features):
        categorical = algorithm.ordered if feature.column.ordered else algorithm.nominal
        splitter = categorical if feature.column.is_categorical else algorithm.numeric
        if index not in algorithm.excluded:
            groups.setdefault(splitter, []).append(index)
    return {splitter: np.array(features) for splitter, features in groups.items()}


def _all_rows(cases: Cases) -> Flags:
    return cases.weights[np.newaxis] > 0


class _Grower:
    def __init__(self, cases: Cases, algorithm: Algorithm) -> None:
        self.cases = cases
        self.algorithm = algorithm
        self.groups = features_by_splitter(cases, algorithm)
        logs = n_log_n_table(cases.total_weight, len(cases.weights))
        self.settings = SplitSettings(
            algorithm.criterion.measure,
            float(algorithm.min_leaf),
            algorithm.missing is MissingValues.LEARNED,
            logs,
            integer_terms(algorithm.criterion.measure, logs),
        )

    def roots(self, samples: Flags) -> Frontier:
        listed = [
            group if splitter.reads_lists else group[:0] for splitter, group in self.groups.items()
        ]
        return Frontier.of_roots(self.cases, samples, listed)

    def grow(self, samples: Flags) -> Tree:
        root = self.roots(samples)
        counts, squares = [root.counts], [root.squares]
        n_nodes = len(samples)
        max_entries = max(_ENTRIES_PER_ROW * len(root.entries.rows), _SMALLEST_BATCH)
        tests: list[tuple[Ints, Splits]] = []
        records: list[tuple[Ints, Ints, Floats]] = []
        may_split = self.groups and self._may_split(root.counts, root.squares, 0).any()
        pending = [root] if may_split else []
        # A stack with one iterator for each depth, which yields that depth's batches of nodes.
        batches: list[Iterator[Frontier]] = [iter(pending)]
        # Only the iterator may hold the root, so that its memory is freed once it is split.
        del root, pending
        while batches:
            frontier = next(batches[-1], None)
            if frontier is None:
                batches.pop()
                continue
            splits, merits = self._best_splits(frontier)
            routes = route(frontier, splits, self.algorithm.missing is MissingValues.SHARED)
            tests.append((frontier.nodes, splits))
            records.append((frontier.nodes, n_nodes + routes.first_child[:-1], merits))
            counts.append(routes.counts)
            squares.append(routes.squares)
            batches.append(self._children(frontier, routes, n_nodes, max_entries))
            n_nodes += len(routes.counts)
        first_child, score = np.zeros(n_nodes, dtype=np.int64), np.zeros(n_nodes)
        for nodes, firsts, merits in records:
            first_child[nodes], score[nodes] = firsts, merits
        return Tree(
            self.cases,
            Splits.gather(n_nodes, tests),
            first_child,
            np.concatenate(counts),
            np.concatenate(squares),
            score,
            len(samples),
        )

    def search(self, frontier: Frontier) -> tuple[BestSplits, list[SplitBuilder]]:
        candidates = BestSplits.none(len(self.cases.features), len(frontier.nodes))
        builders = []
        for (splitter, features), lists in zip(self.groups.items(), frontier.lists, strict=True):
            found, build = splitter.search(frontier, features, lists, self.settings)
            for whole, part in zip(candidates, found, strict=True):
                whole[features] = part
            builders.append(build)
        return candidates, builders

    def _best_splits(self, frontier: Frontier) -> tuple[Splits, Floats]:
        candidates, builders = self.search(frontier)
        merits = self.algorithm.criterion.rank(candidates, frontier)
        best = merits.max(axis=0)
        winners = (merits >= best - TIE * np.abs(best)).argmax(axis=0)
        parts = []
        for features, build in zip(self.groups.values(), builders, strict=True):
            position_of = np.full(len(merits), -1)
            position_of[features] = np.arange(len(features))
            nodes = np.flatnonzero((position_of[winners] >= 0) & (best > -np.inf))
            if len(nodes):
                parts.append((nodes, build(position_of[winners[nodes]], nodes)))
        return Splits.gather(len(frontier.nodes), parts), best

    def _may_split(self, counts: Floats, squares: Floats, depth: int) -> Flags:
        weights = counts.sum(axis=1)
        if self.cases.is_regression:
            is_impure = squares > _ZERO_VARIANCE * weights
        else:
            is_impure = self.algorithm.purity * weights - counts.max(axis=1) > WEIGHT_SLACK
        max_depth = self.algorithm.max_depth
        min_weight = max(2 * self.algorithm.min_leaf, self.algorithm.min_split)
        may_split: Flags = is_impure & (weights >= min_weight - WEIGHT_SLACK)
        return may_split & (max_depth is None or depth < max_depth)

    def _children(
        self, frontier: Frontier, routes: Routes, first_id: int, max_entries: int
    ) -> Iterator[Frontier]:
        """The children that may split, as one frontier or as several of about `max_entries`."""
        kept = self._may_split(routes.counts, routes.squares, frontier.depth + 1)
        if not kept.any():
            return
        batch_of = np.cumsum(routes.n_entries * kept) // max_entries
        *earlier, last = np.unique(batch_of[kept])
        for batch in earlier:
            yield descend(frontier, routes, kept & (batch_of == batch), first_id)
        children = [descend(frontier, routes, kept & (batch_of == last), first_id, is_last=True)]
        # While it is suspended, this generator must not hold the parent's sorted lists, or those of
        # every depth would stay in memory.
        del frontier, routes
        yield children.pop()
