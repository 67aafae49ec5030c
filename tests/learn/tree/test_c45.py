import numpy as np
import pytest

import rulegen
from rulegen.learn.tree import grower
from rulegen.learn.tree.error_based import estimated_errors
from rulegen.learn.tree.error_bound import Confidence, error_bound
from rulegen.learn.tree.grower import grow, prune
from tests.helpers.tables import WEATHER, algorithm_of, cases_of, mixed_table, repeated, rule_lines
from tests.learn.tree.plain_c45 import PlainC45

C45 = algorithm_of(WEATHER, "play", algorithm="c45")


def outline(tree, node=0):
    if tree.is_leaf[node]:
        return ()
    children = tree.children(node)
    name = tree.cases.features[tree.splits.feature[node]].column.name
    return (name, *(outline(tree, child) for child in range(children.start, children.stop)))


@pytest.mark.parametrize(
    ("errors", "weight", "bound"),
    [(0, 6, 0.20630), (0, 9, 0.14276), (0, 1, 0.75), (1, 16, 0.15668), (1.6, 2, 0.934)],
)
def test_error_bound(errors, weight, bound):
    assert error_bound(float(errors), float(weight), Confidence.at(0.25)) == pytest.approx(
        bound, abs=5e-6
    )


def test_the_default_confidence_is_interpolated():
    assert Confidence.at().z == pytest.approx(0.6925)


def test_weather_tree():
    tree = prune(grow(cases_of(WEATHER, "play"), C45), C45)
    assert outline(tree) == ("outlook", (), ("windy", (), ()), ("humidity", (), ()))
    estimate = estimated_errors(tree.counts[tree.is_leaf], Confidence.at()).sum()
    assert estimate == pytest.approx(5.39, abs=0.005)
    assert tree.score[0] == pytest.approx(0.15643, abs=5e-6)


@pytest.mark.parametrize("seed", range(12))
def test_growing_and_pruning_follow_the_formulas(seed):
    table = mixed_table(seed, n_rows=120, missing=0.15 * (seed % 3))
    table["w"] = np.random.default_rng(seed).integers(1, 2 + 2 * (seed % 2), 120).tolist()
    cases = cases_of(table, ignore="amount", weight="w", categorical="grade")
    plain, everyone = (
        PlainC45(table, "y", ["size", "count", "colour", "grade"]),
        list(enumerate(table["w"])),
    )
    expected, _ = plain.grow(everyone)
    unpruned = grow(cases, C45)
    assert outline(unpruned) == expected.outline()
    assert outline(prune(unpruned, C45)) == plain.prune(expected, everyone).outline()


def test_whole_weights_count_as_repeated_rows():
    table = mixed_table(1)
    weights = np.random.default_rng(1).integers(1, 4, 150)
    copies = {name: np.repeat(np.array(cells, object), weights) for name, cells in table.items()}
    options = {"ignore": "amount", "algorithm": "c45"}
    weighted = rulegen.fit(table | {"w": weights}, "y", weight="w", **options)
    copied = rulegen.fit({name: list(cells) for name, cells in copies.items()}, "y", **options)
    assert rule_lines(weighted) == rule_lines(copied)


def test_growing_in_batches_gives_the_same_tree(monkeypatch):
    cases = cases_of(mixed_table(2, n_rows=600, missing=0.4), ignore="amount")
    at_once = outline(grow(cases, C45))
    monkeypatch.setattr(grower, "_SMALLEST_BATCH", 50)
    monkeypatch.setattr(grower, "_ENTRIES_PER_ROW", 0)
    assert outline(grow(cases, C45)) == at_once


@pytest.mark.parametrize("seed", range(4))
def test_paths_predict_as_a_walk_down_the_tree_does(seed):
    table, new = mixed_table(seed, n_rows=400), mixed_table(seed + 100, n_rows=300, missing=0.3)
    new["colour"][:60] = ["violet"] * 60
    tree = prune(grow(cases_of(table, ignore="amount", categorical="grade"), C45), C45)

    def walk(row):
        node = 0
        while not tree.is_leaf[node]:
            feature, children = tree.cases.features[tree.splits.feature[node]], tree.children(node)
            cell, branch = new[feature.column.name][row], tree.weights[children].argmax()
            if cell in feature.column.categories:
                branch = feature.column.categories.index(cell)
            elif cell is not None and not feature.column.categories:
                bound = feature.threshold(tree.splits.cut[node])
                branch = int(cell > bound.value if bound.inclusive else cell >= bound.value)
            node = children.start + branch
        return tree.outcome(node)

    decisions = rulegen.fit(
        table, "y", categorical="grade", ignore="amount", algorithm="c45", simplify="none"
    ).decide(new)
    assert decisions.prediction.tolist() == [walk(row) for row in range(300)]
    assert 0 not in decisions.rule


def test_a_missing_value_takes_one_stated_branch():
    table = repeated(
        "a b y",
        (30, "p", "u", "no"),
        (10, "p", "v", "yes"),
        (25, "q", "u", "yes"),
        (5, "q", "v", "yes"),
    )
    tree = rulegen.grow(table, "y", algorithm="c45")
    assert tree.root_column == "a"
    assert tree.predict({"a": [None, "new"], "b": ["u", "u"]}).tolist() == ["no", "no"]


def test_a_column_tested_twice_becomes_one_range():
    table = repeated("x y", (20, 10, "out"), (30, 20, "in"), (20, 30, "out"))
    rules = rulegen.fit(table, "y", algorithm="c45", simplify="none")
    assert rule_lines(rules)[:3] == [
        'IF x <= 10 THEN "out"',
        'IF (10 < x <= 20 OR x IS MISSING) THEN "in"',
        'IF x > 20 THEN "out"',
    ]


def test_limits_on_depth_and_leaf_size():
    table, options = mixed_table(3, n_rows=500, missing=0), {"ignore": "amount", "algorithm": "c45"}
    assert rulegen.grow(table, "y", **options).depth > 2
    assert rulegen.grow(table, "y", max_depth=2, **options).depth == 2
    assert rulegen.grow(table, "y", min_leaf=251, **options).n_leaves == 1
