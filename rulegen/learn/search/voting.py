"""The forest's prediction: the mean over its trees of the class shares in a row's leaf."""

import math

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.bitsets import list_both, pack
from rulegen.learn.search.grid import BinBitsets
from rulegen.learn.search.paths import Paths, Walk, visit
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Bits, Flags, Floats, Ints
from rulegen.support.threads import in_parallel

# SHRINKAGE was tuned on the benchmark tables, where `benchmarks.stages` shows that it buys shorter
# lists and not accuracy. The other constants are judgements.

# A split of n rows keeps n / (n + 8) of the difference that it found, since small ones are mostly
# noise.
SHRINKAGE = 8
# In a tiny table the shrinkage is lowered to the tree's rows over this, or no split would count.
_TINY_SHRINKAGES = 8
# The overall class shares get this much of a vote. That gives an out-of-bag prediction to a row
# that every tree saw.
_PRIOR_VOTE = 0.01
# Rows go down the trees in blocks of at most this many words, which stay in the processor's cache.
_BLOCK_WORDS = 512


class ForestVotes:
    """Adds up the trees' votes for the first `n_rows` of the rows."""

    def __init__(self, cases: Cases, bitsets: BinBitsets, n_rows: int) -> None:
        self._bitsets = bitsets
        self._votes = np.tile(_PRIOR_VOTE * cases.class_weights / cases.total_weight, (n_rows, 1))

    def add_trees(self, paths: Paths, shares: Floats, in_bag: Flags | None = None) -> None:
        """Add each leaf's `shares`, as (nodes, classes), to the votes of its rows.

        If `in_bag` is given, as (trees, rows), each tree votes only on the rows that it did not
        see.
        """
        leaves, tree_of, n_rows = paths.leaves, paths.tree_of, len(self._votes)
        if in_bag is None:
            voted_on = np.tile(pack(np.ones(n_rows, dtype=np.bool_)), (tree_of[-1] + 1, 1))
        else:
            voted_on = pack(~in_bag[:, :n_rows])
        n_words = voted_on.shape[1]
        step = math.ceil(n_words / math.ceil(n_words / _BLOCK_WORDS))

        def vote(first: int) -> None:
            words = slice(first, min(first + step, n_words))
            up_to, some = self._bitsets.up_to[:, words], voted_on[:, words]
            up_to, some = np.ascontiguousarray(up_to), np.ascontiguousarray(some)
            block = self._bitsets._replace(up_to=up_to, everyone=self._bitsets.everyone[words])
            walk, votes = Walk.on(paths, block), self._votes[64 * first :]
            _vote(paths, leaves, tree_of, shares, block, some, walk, votes)

        in_parallel(vote, range(0, n_words, step), self._votes.size)

    def shares(self) -> Floats:
        """The mean votes, as (rows, classes). They overwrite the sums, so call this last."""
        self._votes /= np.einsum("rk->r", self._votes)[:, np.newaxis]
        return self._votes


def first_leaves(paths: Paths, bitsets: BinBitsets, n_rows: int) -> Floats:
    """Each row's leaf in the first tree. It is found by letting each leaf vote its own number."""
    leaves, tree_of = paths.leaves, paths.tree_of
    numbers, votes = np.arange(float(len(tree_of)))[:, np.newaxis].copy(), np.zeros((n_rows, 1))
    everyone, walk = bitsets.everyone[np.newaxis], Walk.on(paths, bitsets)
    _vote(paths, leaves[tree_of[leaves] == 0], tree_of, numbers, bitsets, everyone, walk, votes)
    return votes[:, 0]


def shrunk_shares(paths: Paths, counts: Floats) -> Floats:
    """Each node's class shares under hierarchical shrinkage. They overwrite the counts.

    shrunk(node) = shrunk(parent) + (shares(node) - shares(parent)) * n / (n + SHRINKAGE), where n
    is the parent's weight.
    """
    weights = np.einsum("nk->n", counts)[:, np.newaxis]
    shares: Floats = np.divide(counts, weights.clip(1e-300), out=counts)
    # The root is node 0, so its weight is that of the whole tree.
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
    bitsets: BinBitsets,
    voted_on: Bits,
    walk: Walk,
    votes: Floats,
) -> None:
    for index in range(len(leaves)):
        leaf = leaves[index]
        visit(paths, leaf, bitsets, walk)
        passing, allowed = walk.passing[paths.depths[leaf]], voted_on[tree_of[leaf]]
        n_rows = list_both(passing, allowed, walk.row_numbers)
        for label in range(shares.shape[1]):
            share = shares[leaf, label]
            for position in range(n_rows):
                votes[np.uint64(walk.row_numbers[position]), label] += share
