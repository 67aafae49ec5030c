import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulegen
from rulegen.learn.settings import CHOICES
from rulegen.learn.sources import sampling
from rulegen.rules.conditions import Membership, Missing
from tests.helpers.tables import LOANS, mixed_table, repeated, rule_lines

TABLE = mixed_table(0, n_rows=1_500)
CLASSES, AMOUNTS = {"target": "y", "ignore": "amount"}, {"target": "amount", "ignore": "y"}
GOALS = [CLASSES, AMOUNTS, CLASSES | {"objective": "score"}, CLASSES | {"balance": True}]


def test_planted_rules_are_found_under_label_noise():
    random = np.random.default_rng(0)
    age, debt, noise = random.integers(18, 80, (3, 8_000))
    region = random.choice(list("abcdef"), 8_000)
    planted = ((age <= 25) & (debt > 50)) | (np.isin(region, ["b", "e"]) & (debt > 70))
    table = {"age": age, "debt": debt, "noise": noise, "region": region.tolist()}
    rules = rulegen.fit(table | {"y": planted != (random.random(8_000) < 0.1)}, "y")
    assert (rules.predict(table) == planted).all()
    assert (len(rules.rules), rules.n_conditions) == (2, 4)


@pytest.mark.slow(quick="300-(classes|number)")
@pytest.mark.parametrize("goal", ["classes", "rare class", "three classes", "score", "number"])
@pytest.mark.parametrize("n_rows", [300, 2_000, 12_000])
def test_pure_noise_gives_at_most_one_rule(n_rows, goal):
    random = np.random.default_rng(n_rows)
    table = {f"x{index}": random.random(n_rows).round(3) for index in range(6)}
    table |= {f"c{size}": random.choice(list("abcdefghijkl"[:size]), n_rows) for size in (3, 12)}
    draw = random.random(n_rows)
    table["y"] = {"rare class": draw < 0.1, "three classes": draw * 3 // 1, "number": draw}.get(
        goal, draw < 0.5
    )
    rules = rulegen.fit(table, "y", objective="score" if goal == "score" else None)
    assert len(rules.rules) <= 1


@pytest.mark.slow(quick="0.15-.*'amount'}")
@pytest.mark.parametrize("goal", GOALS, ids=str)
@pytest.mark.parametrize("missing", [0, 0.15])
def test_rules_read_well(goal, missing):
    table = mixed_table(1, n_rows=1_500, missing=missing)
    rules = rulegen.fit(table, **goal)
    deciding, categories = rules.decide(table).rule, {c.name: c.categories for c in rules.columns}
    assert len(rules.rules) > 2
    for position, rule in enumerate(rules.rules):
        assert rule.id in deciding
        assert len({test.column for test in rule.conditions}) == len(rule.conditions)
        for test in rule.conditions:
            assert missing or not (isinstance(test, Missing) or test.or_missing)
            if isinstance(test, Membership):
                assert 2 * len(test.values) <= len(categories[test.column])
            shorter = replace(rule, conditions=tuple(c for c in rule.conditions if c != test))
            edited = (*rules.rules[:position], shorter, *rules.rules[position + 1 :])
            assert (replace(rules, rules=edited).decide(table).rule != deciding).any()


METHODS = [
    *GOALS,
    *(CLASSES | {"algorithm": name} for name in CHOICES["algorithm"]),
    *(CLASSES | {"algorithm": name, "simplify": "search"} for name in CHOICES["algorithm"]),
    *(AMOUNTS | {"algorithm": name} for name in ("cart", "chaid")),
    CLASSES | {"boost": 3},
]


@pytest.mark.slow(quick=".*'algorithm': 'c45'}")
@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize(
    "limits",
    [
        {"max_rules": 2},
        {"max_conditions": 1},
        {"min_rows": 0.1},
        {"max_rules": 4, "max_conditions": 2, "min_rows": 60},
    ],
    ids=str,
)
def test_limits_hold_with_every_method(method, limits):
    table = mixed_table(2, n_rows=600)
    rules = rulegen.fit(table, **method, **limits, ordered={"grade": ["poor", "fair", "good"]})
    assert 0 < len(rules.rules) <= limits.get("max_rules", np.inf)
    assert max(rule.n_conditions for rule in rules.rules) <= limits.get("max_conditions", np.inf)
    if "min_rows" in limits:
        assert min(rule.statistics.rows for rule in rules.rules) >= 60


def test_a_limit_that_is_already_met_changes_nothing():
    options = CLASSES | {"algorithm": "c50"}
    assert rulegen.fit(TABLE, **options, max_rules=500) == rulegen.fit(TABLE, **options)


@pytest.mark.slow
def test_a_budget_gets_a_better_list_than_the_start_of_a_long_one():
    full, gains = rulegen.fit(TABLE, **CLASSES), []
    for limit in (1, 2, 3):
        short, cut = (
            rulegen.fit(TABLE, **CLASSES, max_rules=limit),
            replace(full, rules=full.rules[:limit]),
        )
        gains.append(short.evaluate(TABLE).accuracy - cut.evaluate(TABLE).accuracy)
    assert min(gains) >= 0
    assert max(gains) > 0.02


@pytest.mark.slow
def test_the_order_of_rows_and_columns_changes_nothing():
    reversed_table = {name: cells[::-1] for name, cells in reversed(TABLE.items())}
    assert rulegen.fit(reversed_table, **CLASSES).rules == rulegen.fit(TABLE, **CLASSES).rules


def test_a_budget_of_one_condition_finds_the_best_of_all():
    table = mixed_table(3, n_rows=8_000, missing=0)
    size, high = np.array(table["size"]), np.array(table["y"]) == "high"
    rules = rulegen.fit({"size": size, "y": high}, "y", max_rules=1, max_conditions=1)
    best = max(np.mean((size > cut) == high) for cut in np.unique(size))
    assert rules.evaluate({"size": size, "y": high}).accuracy > best - 0.002


RISKY = repeated("x y", (30, "a", "good"), (10, "a", "bad"), (60, "b", "good"))


@pytest.mark.parametrize("algorithm", [None, *CHOICES["algorithm"]])
@pytest.mark.parametrize(
    "goal", [{"cost": {("bad", "good"): 5}}, {"cost": {"bad:good": 5}}, {"balance": True}], ids=str
)
def test_costs_change_the_class_and_leave_the_counts(algorithm, goal):
    rules = rulegen.fit(RISKY, "y", algorithm=algorithm, **goal)
    decisions = rules.decide({"x": ["a", "b"]})
    assert decisions.prediction.tolist() == ["bad", "good"]
    assert decisions.confidence[0] == pytest.approx(11 / 42, abs=1e-6)
    assert sorted(rule.statistics.class_weights for rule in rules.with_default)[-1] == (10, 30)


def test_the_order_of_a_cost_matters():
    assert set(rulegen.fit(RISKY, "y", cost={"good:bad": 5}).predict(RISKY)) == {"good"}


def test_a_cost_between_two_of_three_classes():
    table = repeated("x y", (50, 1, "a"), (30, 1, "b"), (20, 1, "c"))
    rules = rulegen.fit(table, "y", cost={"c:a": 9})
    assert rule_lines(rules) == ['ELSE "b"']


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ({"bda:good": 5}, "Did you mean 'bad'"),
        ({"bad": 5}, "ACTUAL:PREDICTED"),
        ({"bad:bad": 5}, "one class twice"),
        ({"bad:good": -1}, "above 0"),
    ],
)
def test_bad_costs_are_named(cost, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.fit(RISKY, "y", cost=cost)


def test_weights_decide():
    table = RISKY | {"w": [9 if label == "bad" else 1 for label in RISKY["y"]]}
    assert rulegen.fit(table, "y", weight="w").predict({"x": ["a"]}).tolist() == ["bad"]


def test_a_limit_on_terms_survives_a_rule_that_trimming_leaves_no_rows():
    assert rulegen.fit(mixed_table(0, 2_000), "amount", ignore="y", max_terms=15).n_terms <= 15


def test_score_keeps_bands_that_predict_the_same_class():
    table = repeated(
        "x y",
        *(
            (n, x, y)
            for x, bad in (("a", 5), ("b", 100), ("c", 200))
            for n, y in ((bad, 1), (500 - bad, 0))
        ),
    )
    assert not rulegen.fit(table, "y", objective="error").rules
    risks = rulegen.fit(table, "y", objective="score").predict_proba({"x": ["a", "b", "c"]})[:, 1]
    assert risks == pytest.approx([6 / 502, 101 / 502, 201 / 502], abs=1e-6)


def test_a_class_that_is_never_predicted_is_named_with_the_option_that_helps():
    summary = " ".join(str(rulegen.fit(RISKY, "y", objective="error").summary).split())
    assert "never predict 'bad'" in summary
    assert "--balance" in summary
    assert "never" not in str(rulegen.fit(RISKY, "y", balance=True).summary)


def test_the_estimate_comes_from_unseen_rows():
    random = np.random.default_rng(0)
    noise = {name: random.random(400) for name in "abcdef"} | {"y": np.arange(400) % 5 < 2}
    assert rulegen.fit(noise, "y").summary.estimate is None
    summary = rulegen.fit(noise, "y", algorithm="id3", estimate=True).summary
    assert summary.training_error < 0.05
    assert summary.estimate.rules.error > 0.4
    assert summary.estimate.baseline.error == pytest.approx(0.4)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine, load_diabetes])
def test_held_out_loss_is_below_a_trees_on_tables_outside_the_benchmark(load):
    inputs, target = load(return_X_y=True, as_frame=True)
    learning, held_out, known, hidden = train_test_split(inputs, target, random_state=0)
    if load is load_diabetes:
        ours = rulegen.fit(learning.assign(y=known), "y", task="regression").predict(held_out)
        theirs = DecisionTreeRegressor(random_state=0).fit(learning, known).predict(held_out)
        assert np.mean((ours - hidden) ** 2) < np.mean((theirs - hidden) ** 2)
    else:
        ours = rulegen.fit(learning.assign(y=known), "y", objective="score")
        theirs = DecisionTreeClassifier(max_leaf_nodes=11, random_state=0).fit(learning, known)
        losses = [log_loss(hidden, model.predict_proba(held_out)) for model in (ours, theirs)]
        assert losses[0] < losses[1]


@pytest.mark.slow(quick="{'target': 'y', 'ignore': 'amount'}")
@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_a_large_table_is_searched_on_a_sample_and_counted_whole(goal, monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 600)
    rules = rulegen.fit(TABLE, **goal, min_rows=100)
    assert re.search(
        r"a sample of (5\d\d|6\d\d) rows.* choice and order", "\n".join(rules.summary.notes)
    )
    assert rules == rules.refresh(TABLE)
    assert min(rule.statistics.rows for rule in rules.rules) >= 100


def test_weights_and_copies_of_single_cases_are_not_taken_for_evidence():
    random = np.random.default_rng(0)
    noise = {name: random.random(400) for name in "abc"} | {"y": random.integers(0, 2, 400)}
    weights = random.integers(1, 31, 400)
    weighted = rulegen.fit(noise | {"w": weights}, "y", weight="w")
    copied = rulegen.fit({name: values.repeat(weights) for name, values in noise.items()}, "y")
    assert len(weighted.rules) <= 3
    assert [rule.conditions for rule in copied.rules] == [
        rule.conditions for rule in weighted.rules
    ]


@pytest.mark.slow
def test_large_rules_may_leave_the_rare_class_to_the_default():
    fits = [rulegen.fit(LOANS, "status", min_rows=300, seed=seed) for seed in range(6)]
    assert all(rules.rules for rules in fits)
    classic = rulegen.fit(LOANS, "status", min_rows=300, algorithm="c50")
    assert classic.summary.training_error < 0.2
    # Round thresholds may cost a row or two of the 2,000.
    errors = [rules.summary.training_error for rules in fits]
    assert np.mean(errors) <= classic.summary.training_error + 0.001
