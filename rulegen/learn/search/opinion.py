"""What the trees of a forest together predict for the rows of a search."""

import math

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.bitsets import list_both, pack
from rulegen.learn.search.grid import RowSets
from rulegen.learn.search.paths import Paths, Walk, visit
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Bits, Flags, Floats, Ints
from rulegen.support.threads import in_parallel

# The splits of few rows are mostly noise. One of this many keeps half of the difference it found.
SHRINKAGE = 8
# But a tree's rows are always at least this many times the shrinkage.
_TINY_SHRINKAGES = 8
# The overall shares have this much of a vote, for a row that every tree saw.
_PRIOR_VOTE = 0.01
# Rows go down the trees in blocks of at most so many words, which stay in the processor's cache.
_BLOCK_WORDS = 512


class Opinion:
    """Gathers the votes of trees for the first `n_rows` of the rows."""

    def __init__(self, cases: Cases, rows: RowSets, n_rows: int) -> None:
        self._rows = rows
        self._votes = np.tile(_PRIOR_VOTE * cases.class_weights / cases.total_weight, (n_rows, 1))

    def hear(self, paths: Paths, shares: Floats, seen: Flags | None = None) -> None:
        """`shares` are by node. If `seen` is given, as (trees, rows), no tree votes on its own."""
        leaves, tree_of, rows, n_rows = paths.leaves, paths.tree_of, self._rows, len(self._votes)
        if seen is None:
            voted_on = np.tile(pack(np.ones(n_rows, dtype=np.bool_)), (tree_of[-1] + 1, 1))
        else:
            voted_on = pack(~seen[:, :n_rows])
        n_words = voted_on.shape[1]
        step = math.ceil(n_words / math.ceil(n_words / _BLOCK_WORDS))

        def vote(first: int) -> None:
            words = slice(first, min(first + step, n_words))
            up_to, some = (np.ascontiguousarray(sets[:, words]) for sets in (rows.up_to, voted_on))
            block = rows._replace(up_to=up_to, everyone=rows.everyone[words])
            walk, votes = Walk.on(paths, block), self._votes[64 * first :]
            _vote(paths, leaves, tree_of, shares, block, some, walk, votes)

        in_parallel(vote, range(0, n_words, step), self._votes.size)

    def shares(self) -> Floats:
        """As (rows, classes). They replace the votes."""
        self._votes /= np.einsum("rk->r", self._votes)[:, np.newaxis]
        return self._votes


def first_leaves(paths: Paths, rows: RowSets, n_rows: int) -> Floats:
    """Each row's leaf in the first tree, which votes for it with its own number."""
    leaves, tree_of = paths.leaves, paths.tree_of
    numbers, votes = np.arange(float(len(tree_of)))[:, np.newaxis].copy(), np.zeros((n_rows, 1))
    everyone, walk = rows.everyone[np.newaxis], Walk.on(paths, rows)
    _vote(paths, leaves[tree_of[leaves] == 0], tree_of, numbers, rows, everyone, walk, votes)
    return votes[:, 0]


def shrunk_shares(paths: Paths, counts: Floats) -> Floats:
    """Each node's class shares, pulled toward its parent's. They replace the counts.

    Of the difference between them it keeps `n / (n + SHRINKAGE)`, where n is the parent's weight.
    """
    weights = np.einsum("nk->n", counts)[:, np.newaxis]
    shares: Floats = np.divide(counts, weights.clip(1e-300), out=counts)
    # In a tiny table, all splits are of few rows.
    shrinkage = min(SHRINKAGE, weights[0, 0] / _TINY_SHRINKAGES)
    levels = [(nodes, paths.parents[nodes]) for nodes in paths.levels()]
    for nodes, parents in reversed(levels):
        # A branch that no row took stays with its parent.
        kept = weights[parents] / (weights[parents] + shrinkage) * (weights[nodes] > 0)
        shares[nodes] = (shares.take(nodes, axis=0) - shares.take(parents, axis=0)) * kept
    for nodes, parents in levels:
        shares[nodes] = shares.take(nodes, axis=0) + shares.take(parents, axis=0)
    return shares


@kernel
def _vote(
    paths: Paths,
    leaves: Ints,
    tree_of: Ints,
    shares: Floats,
    rows: RowSets,
    voted_on: Bits,
    walk: Walk,
    votes: Floats,
) -> None:
    for index in range(len(leaves)):
        leaf = leaves[index]
        visit(paths, leaf, rows, walk)
        passing, allowed = walk.passing[paths.depths[leaf]], voted_on[tree_of[leaf]]
        for position in range(list_both(passing, allowed, walk.listed)):
            row = np.uint64(walk.listed[position])
            for label in range(shares.shape[1]):
                votes[row, label] += shares[np.uint64(leaf), label]
