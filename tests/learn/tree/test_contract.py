"""What every choice of algorithm, criterion and pruner must do."""

from itertools import product

import numpy as np
import pytest

import rulegen
from rulegen.learn.settings import CHOICES
from rulegen.learn.tree.grower import learn
from rulegen.learn.tree.held_out import leaves_of
from rulegen.table.source import open_table
from tests.helpers.agreement import assert_outputs_agree
from tests.helpers.tables import algorithm_of, cases_of, mixed_table, repeated

ALGORITHMS, PRUNERS = CHOICES["algorithm"], CHOICES["prune"]
FOR_NUMBERS = ("variance", "f-test", "significance")
FOR_CLASSES = tuple(name for name in CHOICES["criterion"] if name not in FOR_NUMBERS[:2])
CLASSIFIERS = [
    {"algorithm": algorithm, "criterion": criterion, "prune": pruner}
    for algorithm, criterion, pruner in product(ALGORITHMS, FOR_CLASSES, PRUNERS)
    if criterion != "twoing" or algorithm == "cart"
]
REGRESSORS = [
    {"algorithm": algorithm, "criterion": criterion, "prune": pruner, "task": "regression"}
    for algorithm, criterion, pruner in product(("cart", "chaid"), FOR_NUMBERS, PRUNERS)
    if pruner not in ("error-based", "mdl")
]
# Every part once, for the tables on which all the combinations would take too long.
EACH_PART = [
    *({"algorithm": algorithm} for algorithm in ALGORITHMS),
    *({"algorithm": "cart", "criterion": name, "prune": "none"} for name in FOR_CLASSES),
    *({"algorithm": "c45", "prune": pruner} for pruner in PRUNERS),
    {"algorithm": "chaid", "exhaustive": True},
    {"algorithm": "c50", "winnow": True},
    {"algorithm": "cart", "holdout": 0.3, "one_se": True},
    {"algorithm": "cart", "simplify": "c45"},
    {"algorithm": "chaid", "simplify": "c50"},
    {"boost": 4},
    {"simplify": "search"},
    {"objective": "score"},
    {"task": "regression"},
    {"algorithm": "cart", "task": "regression"},
    {"algorithm": "chaid", "task": "regression"},
]
TABLE = mixed_table(0)
ORDERED = {"ordered": {"grade": ["poor", "fair", "good"]}}
NEW_ROWS = mixed_table(1, missing=0.3)
NEW_ROWS["colour"][:10] = ["mauve"] * 10


def named(options):
    return "-".join(str(value) for value in options.values())


def roles(options):
    target, other = ("amount", "y") if "task" in options else ("y", "amount")
    return {"target": target, "ignore": other, **ORDERED, **options}


def assert_exports_agree(rules, data, engines=("text", "sqlite")):
    assert_outputs_agree(rules, open_table(data).rows(rules.used_columns), engines)


@pytest.mark.slow(quick="(id3|chaid|c50)-gain-none|cart-(gini|twoing)-none|c45-gain-ratio-.*")
@pytest.mark.parametrize("options", CLASSIFIERS + REGRESSORS, ids=named)
def test_the_paths_predict_as_the_tree_does_in_every_export(options):
    rules = rulegen.fit(TABLE, **roles(options), simplify="none")
    tree = learn(cases_of(TABLE, **roles(options)), algorithm_of(TABLE, **roles(options)))
    by_tree = [tree.outcome(leaf) for leaf in leaves_of(tree, np.arange(len(TABLE["y"])))]
    assert rules.predict(TABLE).tolist() == by_tree
    assert not rules.rules or 0 not in rules.decide(NEW_ROWS).rule
    assert_exports_agree(rules, NEW_ROWS, ("text", "numpy", "sqlite"))


@pytest.mark.slow(quick="(id3|c45|cart|chaid|c50|search|score|regression|4)-python")
@pytest.mark.parametrize("engine", ["python", "duckdb", "postgres"])
@pytest.mark.parametrize("options", EACH_PART, ids=named)
def test_the_methods_own_rules_agree_in_every_export(options, engine):
    rules = rulegen.fit(TABLE, **roles(options))
    assert rules.rules
    assert_exports_agree(rules, NEW_ROWS, ("text", engine))


# Each has nothing to learn from, and 1 as its commonest outcome.
BARREN = {
    "one class": {"x": [1, 2, 3, 4, 5, 6], "y": [1] * 6},
    "one row": {"x": [1], "y": [1]},
    "constant columns": {"x": [7] * 6, "z": ["a"] * 6, "y": [1, 1, 1, 1, 0, 0]},
    "all-missing columns": {"x": [None] * 6, "y": [1, 1, 1, 1, 0, 0]},
    "contradictions": repeated("x y", (4, "a", 1), (2, "a", 0), (4, "b", 1), (2, "b", 0)),
}


@pytest.mark.slow(quick="id3|c45|cart|chaid|c50|search|score|regression")
@pytest.mark.parametrize("options", CLASSIFIERS + REGRESSORS + EACH_PART, ids=named)
def test_tables_with_nothing_to_learn_give_one_answer(options):
    for name, table in BARREN.items():
        rules = rulegen.fit(table, "y", **options)
        (answer,) = set(rules.predict(table).tolist())
        if "task" not in options:
            assert answer == 1, name
        elif options.get("prune") != "reduced-error":
            assert answer == pytest.approx(np.mean(table["y"]), abs=1e-5), name
        if options in EACH_PART:
            assert_exports_agree(rules, table)


@pytest.mark.slow(quick="c45|search")
@pytest.mark.parametrize("options", EACH_PART, ids=named)
def test_an_id_column_is_never_tested(options):
    table = TABLE | {"id": [f"C{number:04}" for number in range(len(TABLE["y"]))]}
    rules = rulegen.fit(table, **roles(options))
    assert "id" in rules.summary.left_out
    assert rules == rulegen.fit(TABLE, **roles(options))


@pytest.mark.slow
@pytest.mark.parametrize("options", EACH_PART, ids=named)
def test_a_category_with_5000_values(options):
    shops = np.arange(20_000) % 5_000
    table = {"shop": [f"s{shop}" for shop in shops], "y": (shops % 7 % 3).tolist()}
    rules = rulegen.fit(table, "y", **options)
    assert "shop" not in rules.summary.left_out
    assert_exports_agree(rules, {"shop": [*table["shop"][:300], "new", None]})
    if options.get("prune") == "none":
        assert rules.predict(table).tolist() == table["y"]


def staircase(n_steps):
    """Alternating classes, which a tree can only peel off one step at a time."""
    steps = np.arange(n_steps).repeat(2)
    return {"x": steps.tolist(), "y": (steps % 2).tolist()}


@pytest.mark.slow
@pytest.mark.parametrize("options", EACH_PART, ids=named)
def test_a_staircase_deeper_than_pythons_limit_on_recursion(options):
    table = staircase(1_201)
    cross_validates = options.get("prune", options.get("algorithm")) in ("cost-complexity", "cart")
    few_folds = (
        {"folds": 2} if cross_validates and not {"holdout", "simplify"} & set(options) else {}
    )
    assert_exports_agree(rulegen.fit(table, "y", **options, **few_folds), staircase(100))


@pytest.mark.slow
@pytest.mark.parametrize("pruner", PRUNERS)
def test_a_tree_2000_levels_deep(pruner):
    table, options = staircase(2_001), {"algorithm": "cart", "prune": pruner}
    options |= {"folds": 2} if pruner == "cost-complexity" else {}
    tree = rulegen.grow(table, "y", **options)
    if pruner == "none":
        assert tree.depth == 2_000
        assert tree.predict(table).tolist() == table["y"]
    assert all(tree.export(form) for form in ("text", "dot", "svg"))
    assert_exports_agree(tree.rules, staircase(100))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"algorithm": "c45", "criterion": "twoing"}, "compares two branches"),
        ({"criterion": "variance"}, "compares means"),
        ({"algorithm": "id3", "task": "regression"}, "counts classes"),
        ({"prune": "mdl", "task": "regression"}, "counts classes"),
        ({"prune": ["none", "mdl"]}, "cannot go with"),
        ({"algorithm": "cart", "exhaustive": True}, "only with --algorithm chaid"),
        ({"algorithm": "c45", "one_se": True}, "only with --prune cost-complexity"),
        ({"boost": 5, "simplify": "c45"}, "cannot go with"),
    ],
)
def test_a_choice_without_meaning_says_why(options, reason):
    with pytest.raises(rulegen.RulegenError, match=reason):
        rulegen.fit(TABLE, **roles(options))
