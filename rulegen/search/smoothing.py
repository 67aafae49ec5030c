"""The forest's opinion of the training rows, and of made-up rows that lie between them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.arrays import Codes, Floats
from rulegen.search.forest import Forest
from rulegen.search.objectives import squared_errors
from rulegen.threads import in_parallel
from rulegen.tree.cases import Cases
from rulegen.tree.held_out import leaves_of
from rulegen.tree.tree import Tree

_TRUST = 0.55
_LEAST_TRUST_IN_BLENDS, _MOST_TRUST_IN_BLENDS = 0.6, 0.97
_DISCOUNT_FOR_NOISE = 0.6
_SHRINKAGES = (0, 4, 16, 64, 512)
_POWERS = (1, 1.25, 1.5, 2, 3)
_ROWS_TO_CHOOSE_BY = 5_000
_MOST_BLENDS = 12_000
_MOST_BLENDS_OF_A_ROW = 20
_NEIGHBOURHOOD = 200
_SWAPPED_SHARE = 0.35


class Smoothed(NamedTuple):
    """The codes to search on, with their weights by class. `guessed` is for the real rows.

    `price_factor` is below 1 where so much noise is smoothed away that a rule needs less proof.
    """

    cases: Cases
    weights: Floats
    guessed: Floats
    price_factor: float = 1.0


def smoothed(forest: Forest, cases: Cases, seed: int) -> Smoothed:
    """Part of each row's weight goes to the forest's opinion, which has less noise.

    A large table asks it about the rows themselves, and a small one about made-up rows near them.
    """
    opinion = _Opinion(forest, cases)
    actual, guessed = cases.by_class(), opinion.out_of_bag()
    n_each = min(_MOST_BLENDS // len(actual), _MOST_BLENDS_OF_A_ROW)
    if not n_each:
        # Trees that each saw a small part of the rows know less than the rows do.
        trust = min(_TRUST, 2 * np.count_nonzero(forest.trees[0].cases.weights) / len(actual))
        weights = (1 - trust) * actual + trust * guessed * cases.weights[:, np.newaxis]
        # With like rows side by side, a rule's rows are near each other in memory.
        first = forest.trees[0]
        order = np.argsort(first.places()[leaves_of(first, np.arange(len(actual)))], kind="stable")
        return Smoothed(
            replace(cases, codes=cases.codes.take(order, axis=1), weights=cases.weights[order]),
            weights[order],
            guessed,
        )
    codes = _blends(forest, cases, n_each, seed)
    made_up = opinion.of(codes) * np.tile(cases.weights / n_each, n_each)[:, np.newaxis]
    left, whole = squared_errors(actual, guessed)
    noise = min(left / (whole or 1), 1)
    trust = min(_LEAST_TRUST_IN_BLENDS + noise / 2, _MOST_TRUST_IN_BLENDS)
    weights = np.vstack([(1 - trust) * actual, trust * made_up])
    both = replace(cases, codes=np.hstack([cases.codes, codes]), weights=weights.sum(axis=1))
    return Smoothed(both, weights, guessed, 1 - _DISCOUNT_FOR_NOISE * noise)


class _Opinion:
    """Class shares as (rows, classes), shrunk and sharpened to predict unseen rows best."""

    def __init__(self, forest: Forest, cases: Cases) -> None:
        self._trees, self._cases = forest.trees, cases
        self._leaves = in_parallel(
            _unseen_leaves, forest.trees, len(cases.weights) * len(forest.trees)
        )
        step = len(cases.weights) // _ROWS_TO_CHOOSE_BY + 1
        actual = cases.by_class()[::step] / cases.weights[::step, np.newaxis]
        choices = zip(
            *(_shrunk_shares(tree, forest.emphasis) for tree in forest.trees), strict=True
        )
        lowest = np.inf
        for shares in choices:
            votes = self._vote(shares, step)
            for power in _POWERS:
                if (error := ((self._sharpened(votes, power) - actual) ** 2).sum()) < lowest:
                    lowest, self._shares, self._power = error, shares, power

    def out_of_bag(self) -> Floats:
        """For each training row, from the trees that did not see it."""
        return self._sharpened(self._vote(self._shares, 1), self._power)

    def of(self, codes: Codes) -> Floats:
        rows, cases = np.arange(codes.shape[1]), replace(self._cases, codes=codes)
        votes = np.zeros((len(rows), cases.n_classes))
        for tree, shares in zip(self._trees, self._shares, strict=True):
            votes += shares.take(leaves_of(replace(tree, cases=cases), rows), axis=0)
        return self._sharpened(votes, self._power)

    def _sharpened(self, votes: Floats, power: float) -> Floats:
        """An average of trees leans toward the classes' overall shares. A power undoes that."""
        overall = self._cases.class_weights.clip(1e-9)
        sharpened: Floats = overall * (votes.clip(0) / overall) ** power
        sharpened /= sharpened.sum(axis=1, keepdims=True)
        return sharpened

    def _vote(self, by_tree: tuple[Floats, ...], step: int) -> Floats:
        """For every so-manyth row."""
        cases = self._cases
        votes = np.tile(
            cases.class_weights / cases.total_weight / 100, (len(cases.weights[::step]), 1)
        )
        for leaves, shares in zip(self._leaves, by_tree, strict=True):
            votes += shares.take(leaves[::step], axis=0)
        return votes


def _unseen_leaves(tree: Tree) -> Codes:
    """Each row's leaf, or -1 if the tree saw it."""
    leaves, unseen = (
        np.full(len(tree.cases.weights), -1, dtype=np.int32),
        np.flatnonzero(tree.cases.weights == 0),
    )
    leaves[unseen] = leaves_of(tree, unseen)
    return leaves


def _blends(forest: Forest, cases: Cases, n_each: int, seed: int) -> Codes:
    """Copies of the rows, each with some values from a row that a tree put near it."""
    random, n_rows, copies = np.random.default_rng(seed), len(cases.weights), []
    for copy in range(n_each):
        tree = forest.trees[copy % len(forest.trees)]
        coarse = tree.collapsed(tree.weights < _NEIGHBOURHOOD)
        leaves = leaves_of(coarse, np.arange(n_rows))
        partners = np.empty(n_rows, dtype=np.int64)
        partners[np.argsort(leaves, kind="stable")] = np.lexsort((random.random(n_rows), leaves))
        swapped = random.random(cases.codes.shape) < _SWAPPED_SHARE
        copies.append(np.where(swapped, cases.codes[:, partners], cases.codes))
    return np.ascontiguousarray(np.hstack(copies))


def _shrunk_shares(tree: Tree, emphasis: Floats) -> Floats:
    """Each split moves the shares less, the fewer rows it had: (shrinkages, nodes, classes)."""
    shares = tree.shares / emphasis
    shares /= shares.sum(axis=1, keepdims=True)
    weights = tree.weights[tree.parents]
    trust = weights / (weights + np.array(_SHRINKAGES)[:, np.newaxis]).clip(1e-300)
    shrunk: Floats = trust[..., np.newaxis] * (shares - shares[tree.parents])
    shrunk[:, 0] = shares[0]
    for nodes in tree.levels:
        children = tree.children_of(nodes)
        shrunk[:, children] += shrunk[:, tree.parents[children]]
    # A last node with no shares is for the rows that get no vote.
    return np.concatenate([shrunk, np.zeros_like(shrunk[:, :1])], axis=1)
