"""The forest's trees: grown together by the one grower, with splits found from counts."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import rulegen
from rulegen.api.functions import prepare
from rulegen.learn.search.grid import BinBitsets
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.proposing import proposing
from rulegen.learn.search.voting import first_leaves
from rulegen.learn.tree import random_splits
from rulegen.learn.tree.algorithms import choose
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.grower import grow, grow_together
from rulegen.learn.tree.held_out import leaves_of
from tests.helpers.tables import mixed_table


def cases_of(table, target="y", **options):
    training, settings = prepare(table, target, options)
    return Cases.encode(training).binned(random_splits.MOST_CODES), settings


def gini_loss(weights):
    return weights.sum() - (weights.sum(axis=0) ** 2).sum() / weights.sum()


def sets_of_codes(cases, feature):
    """Every way to put some of its codes on the left. The code of a missing value is -1."""
    codes = range(cases.n_codes[feature])
    if cases.features[feature].column.is_categorical:
        return [some for size in codes for some in combinations([-1, *codes], size + 1)]
    return [range(first, end) for first in (-1, 0) for end in range(len(codes) + 1)]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_split_among_all_features_is_the_best_there_is(seed, target, monkeypatch):
    monkeypatch.setattr(random_splits, "FEATURE_FACTORS", (100,) * 3)
    monkeypatch.setattr(random_splits, "CUT_ALLOWANCE", 0)
    monkeypatch.setattr(random_splits, "SET_ALLOWANCE", 0)
    table = mixed_table(seed, n_rows=60)
    table["y"] = [label == "high" for label in table["y"]]
    # Each seed leaves out other columns, so that each kind gets to win.
    ignored = ["y", "amount", *["size", "count", "grade"][: seed % 4]]
    ignored.remove(target)
    cases, settings = cases_of(
        table,
        target,
        ignore=ignored,
        categorical=["colour", "grade"][: 1 + (seed % 4 < 3)],
        max_depth=1,
        min_leaf=1,
    )
    tree, weights = grow(cases, proposing(settings, cases)), cases.by_class()
    lefts = [
        np.isin(codes, some)
        for feature, codes in enumerate(cases.codes)
        for some in sets_of_codes(cases, feature)
    ]
    splitting = [left for left in lefts if left.any() and not left.all()]
    least = min(gini_loss(weights[left]) + gini_loss(weights[~left]) for left in splitting)
    assert gini_loss(tree.counts[1:2]) + gini_loss(tree.counts[2:]) == pytest.approx(least)


def test_a_tree_stops_where_only_noise_is_left():
    random = np.random.default_rng(0)
    table = {name: random.integers(50, size=3000) for name in "abcd"}
    cases, settings = cases_of(table | {"y": random.random(3000) < 0.2 + 0.5 * (table["a"] > 20)})
    assert 2 <= grow(cases, proposing(settings, cases)).is_leaf.sum() < 30


@pytest.mark.parametrize("name", ["cart", "c45"])
def test_trees_that_grow_together_are_those_that_grow_alone(name):
    cases, settings = cases_of(mixed_table(0), ignore="amount", algorithm=name)
    algorithm = replace(choose(settings, cases), finishers=())
    samples = np.random.default_rng(0).random((3, len(cases.weights))) < 0.6
    together = grow_together(cases, algorithm, samples)
    paths, nodes = Paths.of_trees(together, BinBitsets.of(cases.codes, cases.n_codes).possible)
    for index, sample in enumerate(samples):
        alone = grow(cases.weighted(cases.weights * sample), algorithm)
        in_order = alone.counts[np.argsort(alone.places(), kind="stable")]
        assert together.counts[nodes[paths.tree_of == index]] == pytest.approx(in_order)


@pytest.mark.parametrize("name", [None, "id3", "chaid", "c50"])
def test_paths_send_each_row_where_the_tree_does(name):
    cases, settings = cases_of(mixed_table(1, n_rows=300), ignore="amount", algorithm=name)
    algorithm = proposing(settings, cases)
    cases, everyone = cases.binned(algorithm.bins), np.arange(300)
    tree = grow(cases.weighted(1.0 * (everyone % 2)), algorithm)
    rows = BinBitsets.of(cases.codes, cases.n_codes)
    paths, nodes = Paths.of_trees(tree, rows.possible)
    assert tree.n_leaves > 3
    assert (nodes[first_leaves(paths, rows, 300).astype(int)] == leaves_of(tree, everyone)).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_limit_that_never_binds_changes_no_rule(task):
    random = np.random.default_rng(0)
    table = dict(zip("abcde", random.integers(9, size=(5, 400)), strict=True))
    table["y"] = (table["a"] + table["b"] + random.integers(5, size=400)) // 7
    plain = rulegen.fit(table, "y", task=task)
    assert plain.rules
    assert rulegen.fit(table, "y", task=task, max_depth=32).rules == plain.rules
