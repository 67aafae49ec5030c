from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulegen
from rulegen.learn.derive.paths import tree_rules
from rulegen.learn.tree.cost_complexity import pruning_alphas
from rulegen.learn.tree.grower import learn, learn_each
from rulegen.learn.tree.held_out import cross_validating
from tests.helpers.tables import algorithm_of, cases_of, mixed_table, repeated, rule_lines


def numeric_table(seed, regression):
    """Uneven weights make every score distinct, and the values are exact as 4-byte floats."""
    random = np.random.default_rng(seed)
    inputs = np.column_stack([random.permutation(400) / 8 for _ in range(4)])
    signal = inputs[:, 0] + inputs[:, 1] * (inputs[:, 2] > 20) + random.normal(0, 15, 400)
    target = signal if regression else np.digitize(signal, [25, 55])
    weights = random.uniform(1, 2, 400)
    weights /= weights.mean()
    table = {f"x{index}": column for index, column in enumerate(inputs.T)}
    return table | {"y": target, "w": weights}, inputs, target, weights


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_tree_and_its_pruning_path_agree_with_scikit_learn(seed, regression):
    table, inputs, target, weights = numeric_table(seed, regression)
    options = {"algorithm": "cart", "prune": "none", "weight": "w", "min_leaf": 15}
    kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
    # Without a least decrease, rounding makes scikit-learn split nodes that are pure.
    peer = kind(min_weight_fraction_leaf=15 / 400, min_impurity_decrease=1e-12, random_state=0)
    peer.fit(inputs, target, weights)

    rules = rulegen.fit(table, "y", simplify="none", **options)
    pairs = set(zip(rules.decide(table).rule, peer.apply(inputs), strict=True))
    assert len(pairs) == len(rules.rules) == peer.get_n_leaves() > 10
    assert rules.predict(table) == pytest.approx(peer.predict(inputs), rel=1e-5)

    # scikit-learn prunes on impurity, where CART prunes on errors.
    tree = learn(cases_of(table, **options), algorithm_of(table, **options))
    gini = tree.weights * (1 - (tree.shares**2).sum(axis=1))
    impurity = tree.squares * np.ptp(target) ** 2 if regression else gini
    path = peer.cost_complexity_pruning_path(inputs, target, weights).ccp_alphas
    assert np.unique(pruning_alphas(tree, impurity)[~tree.is_leaf]) == pytest.approx(path[1:])


@pytest.mark.parametrize("n_values", [3, 40, 100_000])
@pytest.mark.parametrize("seed", range(10))
def test_the_cut_between_two_classes_is_the_best_of_all(seed, n_values):
    """With no signal, many cuts are nearly as good as the best, so none can safely be skipped."""
    random = np.random.default_rng(seed)
    x = random.integers(-n_values, n_values, 500)
    y = (random.random(500) < random.uniform(0.05, 0.95)).astype(int)
    table = {"x": x, "y": y}
    rules = rulegen.fit(table, "y", algorithm="cart", prune="none", max_depth=1, simplify="none")
    found = gini_impurity(y, rules.decide(table).rule == 1)
    assert found == pytest.approx(min(gini_impurity(y, x <= cut) for cut in np.unique(x)[:-1]))


def gini_impurity(y, inside):
    sides = [np.bincount(y[side]) for side in (inside, ~inside)]
    return sum(counts.sum() - (counts**2).sum() / counts.sum() for counts in sides)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_the_subset_is_the_best_of_all(seed, n_classes):
    random = np.random.default_rng(seed)
    x, y = random.choice(list("abcdefg"), 120), random.integers(n_classes, size=120)
    sets = [chosen for size in range(1, 4) for chosen in combinations("abcdefg", size)]
    table = {"x": x.tolist(), "y": y}
    rules = rulegen.fit(table, "y", algorithm="cart", prune="none", max_depth=1)
    found = gini_impurity(y, rules.decide(table).rule == 1)
    assert found == pytest.approx(min(gini_impurity(y, np.isin(x, chosen)) for chosen in sets))


def test_missing_values_take_the_side_that_they_resemble():
    table = repeated("x y", (5, 1, "a"), (20, 3, "b"), (5, None, "a"))
    assert rule_lines(rulegen.fit(table, "y", algorithm="cart", prune="none"))[:2] == [
        'IF (x <= 2 OR x IS MISSING) THEN "a"',
        'IF x > 2 THEN "b"',
    ]


def test_one_standard_error_gives_a_smaller_tree_than_the_best_which_is_smaller_than_all():
    table = mixed_table(1, n_rows=600)
    sizes = [
        rulegen.grow(table, "y", ignore="amount", algorithm="cart", **options).n_leaves
        for options in ({"one_se": True}, {}, {"prune": "none"})
    ]
    assert 2 < sizes[0] < sizes[1] < sizes[2]


def test_a_fractional_target_implies_regression():
    table = repeated("x y", (10, "a", 1.5), (10, "a", 2.5), (20, "b", 10.25))
    rules = rulegen.fit(table, "y", algorithm="cart")
    assert rules.predict({"x": ["a", "b"]}).tolist() == [2.0, 10.25]
    assert rules.evaluate(table).rmse == pytest.approx(0.125**0.5)


@pytest.mark.parametrize("target", ["y", "amount"])
def test_folds_that_grow_together_get_the_trees_that_they_get_alone(target):
    table = mixed_table(3)
    cases, algorithm = cases_of(table, target), algorithm_of(table, target, algorithm="cart")
    algorithm = replace(algorithm, pruners=())
    folds = [held_out.growing for held_out in cross_validating(cases, 4, seed=0)]
    for tree, fold in zip(learn_each(cases, algorithm, folds), folds, strict=True):
        assert tree_rules(tree).rules == tree_rules(learn(fold, algorithm)).rules
