"""Moving weight from each row's own outcome to a forest's opinion, which has less noise."""

from typing import NamedTuple

import numpy as np

from rulegen.learn.search.binning import Binning
from rulegen.learn.search.forest import grow_forest
from rulegen.learn.search.grid import Bins, RowSets, bins_by_row
from rulegen.learn.search.objectives import squared_errors
from rulegen.learn.search.opinion import Opinion, first_leaves, shrunk_shares
from rulegen.learn.search.paths import Paths
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.parts import Algorithm
from rulegen.support.arrays import Codes, Floats

# The first trees propose rules, up to so many nodes, and at least so many trees. More take longer
# to try, and give hardly a better list.
PROPOSING_NODES, PROPOSING_TREES = 5_000, 6
# Made-up rows, or blends, fill a small table up to this many rows.
ROWS_WITH_BLENDS = 7_000
# So many rows show how noisy a table is.
_ROWS_TO_JUDGE_NOISE = 20_000
# A blend takes this share of its values from another row, and so stays near its own.
SWAPPED_SHARE = 0.35
# The opinion gets this share of the weight where there is no noise, and all where all is noise.
LEAST_TRUST = 0.7
# Trees that each saw less than this share of the rows know less than the rows do.
FULL_SIGHT = 0.6


class Survey(NamedTuple):
    """The real rows and then the made-up ones, with the class `shares` that the trees give them.

    `guessed` is what the trees that did not see them make of the first real rows. `paths` are
    those of the trees that propose rules. `seen` is the share of the rows that a tree grew on.
    """

    codes: Codes
    rows: RowSets
    shares: Floats
    guessed: Floats
    paths: Paths
    seen: float


class Smoothed(NamedTuple):
    """A survey's rows in another order, with their `weights` as (rows, classes)."""

    bins: Bins
    rows: RowSets
    weights: Floats
    guessed: Floats
    paths: Paths


def surveyed(binning: Binning, algorithm: Algorithm, emphasis: Floats) -> Survey:
    """`emphasis` is how much each class counts in the trees, beside its real weight."""
    cases, n_rows = binning.coarse, len(binning.coarse.weights)
    n_blends = max(ROWS_WITH_BLENDS - n_rows, 0)
    codes = _with_blends(cases.codes, binning.sources, n_blends, algorithm.seed)
    rows = RowSets.of(codes, cases.n_codes)
    opinion = Opinion(cases, rows, n_rows + n_blends)
    unbiased = Opinion(cases, rows, min(n_rows, _ROWS_TO_JUDGE_NOISE))
    proposing: list[Paths] = []
    n_trees = 0
    emphasised = cases.weighted(cases.weights * emphasis[cases.labels])
    for grove in grow_forest(emphasised, algorithm, rows.possible):
        node_shares = shrunk_shares(grove.paths, grove.counts / emphasis)
        opinion.hear(grove.paths, node_shares)
        unbiased.hear(grove.paths, node_shares, grove.seen)
        tree_of = grove.paths.tree_of
        room = PROPOSING_NODES - sum(len(paths.depths) for paths in proposing)
        n_fitting = int(np.bincount(tree_of).cumsum().searchsorted(room, "right"))
        if len(nodes := np.flatnonzero(tree_of < max(n_fitting, PROPOSING_TREES - n_trees))):
            proposing.append(grove.paths.take(nodes))
        n_trees, seen = n_trees + len(grove.seen), float(grove.seen[0].mean())
    return Survey(codes, rows, opinion.shares(), unbiased.shares(), Paths.joined(proposing), seen)


def smoothed(binning: Binning, algorithm: Algorithm, emphasis: Floats) -> Smoothed:
    cases = binning.coarse
    codes, rows, shares, guessed, paths, seen = surveyed(binning, algorithm, emphasis)
    # With like rows side by side, a rule's rows are near each other in memory.
    places = first_leaves(paths, rows, len(shares))
    places[len(cases.weights) :] += len(paths.depths)
    order = np.argsort(places.astype(np.min_scalar_type(2 * len(paths.depths))), kind="stable")
    del rows
    codes, weights = (
        codes.take(order, axis=1),
        _shared_out(cases, shares, guessed, seen).take(order, axis=0),
    )
    return Smoothed(bins_by_row(codes), RowSets.of(codes, cases.n_codes), weights, guessed, paths)


def _with_blends(codes: Codes, sources: list[int], n_blends: int, seed: int) -> Codes:
    """The rows, and then copies of them in turn, each with some values from another row."""
    if not n_blends:
        return codes
    random, n_rows = np.random.default_rng([seed, n_blends]), codes.shape[1]
    originals = codes.take(np.arange(n_blends) % n_rows, axis=1)
    others = codes.take(random.integers(n_rows, size=n_blends), axis=1)
    # The features that are made from one column take their values from the same row.
    swapped = (random.random(others.shape, np.float32) < SWAPPED_SHARE)[sources]
    return np.hstack([codes, np.where(swapped, others, originals)])


def _shared_out(cases: Cases, shares: Floats, guessed: Floats, seen: float) -> Floats:
    """The weights by class, which replace the opinion's shares.

    The opinion's part goes to the blends or, as far as those are fewer than the rows, to the rows.
    `seen` is the share of the rows that a tree grew on.
    """
    actual, n_rows = cases.by_class(), len(cases.weights)
    real, blends = shares[:n_rows], shares[n_rows:]
    trust = _trust(actual[: len(guessed)], guessed)
    on_blends = trust * min(len(blends) / n_rows, 1)
    on_real = (trust - on_blends) * min(seen / FULL_SIGHT, 1)
    real *= (on_real * cases.weights)[:, np.newaxis]
    actual *= 1 - on_blends - on_real
    real += actual
    weights = np.resize(cases.weights, len(blends))
    blends *= (weights * (on_blends * cases.total_weight / (weights.sum() or 1)))[:, np.newaxis]
    return shares


def _trust(actual: Floats, guessed: Floats) -> float:
    left, whole = squared_errors(actual, guessed)
    return LEAST_TRUST + (1 - LEAST_TRUST) * min(left / (whole or 1), 1)
