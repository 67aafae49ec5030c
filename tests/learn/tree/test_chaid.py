import math

import numpy as np
import pandas as pd
import pytest
from CHAID import Tree as PeerTree
from scipy import stats

import rulegen
from rulegen.learn.tree.chaid import ChiMerged
from rulegen.learn.tree.constraints import learned_branches
from rulegen.learn.tree.grower import learn
from rulegen.rules.conditions import Membership
from tests.helpers.shared_data import shared_table
from tests.helpers.tables import algorithm_of, cases_of, repeated, rule_lines


@pytest.mark.parametrize(
    ("categories", "groups", "ordinal", "nominal", "floating"),
    [(4, 2, 3, 7, 5), (5, 3, 6, 25, 12), (6, 3, 10, 90, 22), (10, 4, 84, 34105, 252)],
)
def test_bonferroni_multipliers(categories, groups, ordinal, nominal, floating):
    found = [
        math.exp(ChiMerged(is_ordinal).log_multiplier(categories, groups, floats))
        for is_ordinal, floats in ((True, False), (False, False), (True, True))
    ]
    assert found == pytest.approx([ordinal, nominal, floating])


def assert_first_split_agrees(frame):
    *columns, target = frame.columns
    peer = PeerTree.from_pandas_df(
        frame,
        dict.fromkeys(columns, "nominal"),
        target,
        max_depth=1,
        min_parent_node_size=2,
        min_child_node_size=1,
    )
    root, *children = peer
    options = {"algorithm": "chaid", "min_leaf": 1, "max_depth": 1, "categorical": columns}
    tree = learn(cases_of(frame, target, **options), algorithm_of(frame, target, **options))
    feature = tree.cases.features[tree.splits.feature[0]]
    assert feature.column.name == root.split.column
    ours = [{feature.categories[code] for code in test.codes} for test in learned_branches(tree, 0)]
    assert set(map(frozenset, ours)) == {frozenset(child.choices) for child in children}


# Not mushroom: the package never merges two categories that hold only the same class.
@pytest.mark.parametrize("name", ["car", "kr-vs-kp", "tic-tac-toe", "vote", "credit-g"])
def test_the_first_split_of_real_tables_agrees_with_the_chaid_package(name):
    frame = pd.read_csv(shared_table(name)[0]).select_dtypes(exclude="number")
    # The package cannot rank p-values that underflow, so the tables are kept small.
    assert_first_split_agrees(frame.fillna("unknown").sample(400, random_state=0).astype(object))


@pytest.mark.parametrize("seed", range(5))
def test_the_first_split_of_generated_tables_agrees_with_the_chaid_package(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({name: random.choice(list("abcdef"), 900) for name in ("p", "q", "r")})
    rates = dict(zip("abcdef", random.choice([0.1, 0.45, 0.8], 6), strict=True))
    frame["y"] = np.where(random.random(900) < frame["q"].map(rates), "yes", "no")
    assert_first_split_agrees(frame.astype(object))


def bands(*rates):
    groups = [(rate, band, "bad") for band, rate in rates]
    return repeated("band y", *groups, *((100 - rate, band, "good") for band, rate in rates))


ORDERED = {"algorithm": "chaid", "ordered": {"band": ["low", "mid", "high"]}}


def test_blanks_join_the_band_that_they_resemble_and_the_adjusted_p_is_shown():
    table = bands(("low", 10), ("mid", 50), ("high", 90), (None, 10))
    tree = rulegen.grow(table, "y", **ORDERED)
    rule = tree.rules.decide({"band": ["low", None, "mid", "high"]}).rule
    assert rule[0] == rule[1] != rule[2] != rule[3]
    p = stats.chi2_contingency([[20, 180], [50, 50], [90, 10]]).pvalue
    # Four categories, one of them floating, can form three groups in five ways.
    assert f"adjusted p {5 * p:.3g}" in tree.export()


def test_blanks_unlike_any_band_stay_alone():
    table = bands(("low", 10), ("mid", 10), ("high", 45), (None, 90))
    assert 'IF band IS MISSING THEN "bad"' in rule_lines(rulegen.fit(table, "y", **ORDERED))


def test_only_neighbouring_bands_merge():
    table = bands(("low", 10), ("mid", 80), ("high", 10))
    assert rulegen.grow(table, "y", **ORDERED).n_leaves == 3
    assert rulegen.grow(table, "y", algorithm="chaid", categorical="band").n_leaves == 2


def test_an_ordered_split_is_a_set_of_labels():
    rules = rulegen.fit(bands(("low", 10), ("mid", 10), ("high", 90)), "y", **ORDERED)
    assert all(isinstance(test, Membership) for rule in rules.rules for test in rule.conditions)
    assert rules.predict({"band": ["low", "mid", "high"]}).tolist() == ["good", "good", "bad"]


def test_exhaustive_merging_goes_on_past_a_significant_stage():
    table = bands(("low", 30), ("mid", 45), ("high", 99))
    assert rulegen.grow(table, "y", algorithm="chaid", max_depth=1).n_leaves == 3
    assert rulegen.grow(table, "y", algorithm="chaid", max_depth=1, exhaustive=True).n_leaves == 2


@pytest.mark.parametrize("algorithm", ["chaid", "id3"])
def test_bins_cover_the_whole_line(algorithm):
    x = np.arange(1, 401) / 7
    rules = rulegen.fit({"x": x, "y": np.arange(400) // 80 % 2}, "y", algorithm=algorithm)
    edges = sorted(t.high.value for rule in rules.rules for t in rule.conditions if t.high)
    probes = np.array([-1e300, 1e300, *np.nextafter(edges, -np.inf), *np.nextafter(edges, np.inf)])
    assert len(edges) == 4
    assert rules.predict({"x": probes}).tolist() == [0, 0, 0, 1, 0, 1, 1, 0, 1, 0]


def test_forty_rows_of_raw_ages_are_enough():
    ages = list(range(20, 60))
    rules = rulegen.fit({"age": ages, "y": [age >= 40 for age in ages]}, "y", algorithm="chaid")
    assert rules.predict({"age": [18, 75]}).tolist() == [False, True]


def test_a_numeric_target_is_merged_by_the_f_test():
    noise = np.random.default_rng(0).normal(size=60)
    table = {"x": np.repeat(list("abc"), 60).tolist(), "y": np.r_[noise, noise + 0.01, noise + 2]}
    tree = rulegen.grow(table, "y", algorithm="chaid", max_depth=1)
    p = stats.f_oneway(table["y"][:120], table["y"][120:]).pvalue
    assert tree.n_leaves == 2
    assert f"adjusted p {3 * p:.3g}" in tree.export()
