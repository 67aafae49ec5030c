"""CART's pruning: the weakest-link sequence of subtrees, and the choice of one of them."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rulegen.learn.tree.grower import learn, learn_each
from rulegen.learn.tree.held_out import Holdout, cross_validating, holding_out, node_losses
from rulegen.learn.tree.interfaces import Algorithm
from rulegen.learn.tree.measures import TIE
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Floats, sums_by


@dataclass(frozen=True)
class CostComplexity:
    """Keeps the subtree that minimises training loss + alpha * leaves, for the best alpha.

    Alpha is chosen by cross-validation, with the customary ten folds, or on the share `holdout` of
    the rows. With `one_se`, it is the largest whose loss is within one standard error of the best.
    """

    folds: int
    holdout: float | None
    one_se: bool

    def prune(self, tree: Tree, algorithm: Algorithm) -> Tree:
        if tree.n_leaves == 1:
            return tree
        cases = tree.cases
        if self.holdout:
            held_out = holding_out(cases, self.holdout, algorithm.seed)
            tree = learn(held_out.growing, algorithm)
            trials: Iterable[tuple[Tree, Holdout]] = [(tree, held_out)]
        else:
            folds = [*cross_validating(cases, self.folds, algorithm.seed)]
            trials = zip(
                learn_each(cases, algorithm, [f.growing for f in folds]), folds, strict=True
            )
        alphas = pruning_alphas(tree, tree.losses)
        breakpoints = np.unique(np.append(alphas[~tree.is_leaf], 0))
        # As in CART, each subtree is tried at the geometric mean of its range of alphas.
        trial_alphas = np.append(np.sqrt(breakpoints[:-1] * breakpoints[1:]), np.inf)
        loss, squared, weight = sum(_losses_at(trial_alphas, *trial) for trial in trials)  # type: ignore[misc]
        best = loss.argmin()
        allowed = loss[best] * (1 + TIE)
        if self.one_se and weight[best]:
            allowed += np.sqrt(max(squared[best] - loss[best] ** 2 / weight[best], 0))
        return tree.collapsed(alphas <= trial_alphas[np.flatnonzero(loss <= allowed)[-1]])


def pruning_alphas(tree: Tree, losses: Floats) -> Floats:
    """For each node, the least alpha at which it is pruned. It is -inf for a leaf.

        alpha = loss that its subtree saves / leaves that its subtree adds / total weight

    The subtree is what is left after the weaker links within it have been pruned. To find that in
    one pass from the leaves up, each node keeps a heap of the prunings below it, highest alpha
    first. One whose alpha is at least the node's own never happens by itself, so its savings and
    leaves are added to the node's.
    """
    alphas = np.full(len(losses), -np.inf)
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for nodes in reversed(tree.levels):
        savings = (losses[nodes] - tree.sum_children(nodes, losses)).clip(0)
        savings[savings < TIE * losses[nodes]] = 0
        fields = nodes, savings, tree.splits.n_branches[nodes] - 1, tree.parents[nodes]
        found = []
        for node, saved, added, parent in zip(*(one.tolist() for one in fields), strict=True):
            heap = heaps.pop(node, [])
            while heap and -heap[0][0] >= saved / added:
                _, more_saved, more_added = heapq.heappop(heap)
                saved, added = saved + more_saved, added + more_added
            found.append(saved / added)
            heapq.heappush(heap, (-saved / added, saved, added))
            # The smaller of two siblings' heaps goes into the larger.
            if other := heaps.get(parent):
                heap, other = (heap, other) if len(heap) >= len(other) else (other, heap)
                for event in other:
                    heapq.heappush(heap, event)
            heaps[parent] = heap
        alphas[nodes] = found
    for nodes in tree.levels:
        alphas[nodes] = np.minimum(alphas[nodes], alphas[tree.parents[nodes]])
    alphas /= tree.weights[0]
    return alphas


def _losses_at(trial_alphas: Floats, tree: Tree, holdout: Holdout) -> Floats:
    """For each alpha, the pruned tree's held-out loss, sum of squared losses, and weight."""
    alphas = pruning_alphas(tree, tree.losses)
    # A node is a leaf from its own alpha up to its parent's.
    first = np.searchsorted(trial_alphas, alphas)
    end = first[tree.parents]
    end[0] = len(trial_alphas)
    size = len(trial_alphas) + 1
    sums = [
        np.cumsum(sums_by(first, losses, size) - sums_by(end, losses, size))[:-1].clip(0)
        for losses in node_losses(tree, holdout)
    ]
    return np.array([*sums, np.full(len(trial_alphas), holdout.weights.sum())])
