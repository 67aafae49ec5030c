"""Monotone rules, held to a search of every kind of row."""

from itertools import product

import numpy as np
import pytest

import rulegen
from tests.helpers.tables import LOANS

GRADES = ["low", "medium", "high"]
# Every value that training can hold, one beyond each end, and some between.
GRID = {
    "income": [None, *np.arange(-1, 11, 0.5).tolist()],
    "debts": [None, *range(-1, 6)],
    "grade": [None, *GRADES],
    "owner": [None, False, True],
    "job": [None, "fixed", "casual", "never seen"],
}
EVERY_ROW = [dict(zip(GRID, row, strict=True)) for row in product(*GRID.values())]


def wavy_table(seed, n_rows=700):
    """The risk rises and falls with each column, so that free rules would too."""
    random = np.random.default_rng(seed)
    codes = {"income": 10, "debts": 5, "grade": 3, "owner": 2, "job": 2}
    codes = {name: random.integers(count, size=n_rows) for name, count in codes.items()}
    signal = sum(random.normal(size=10)[column] for column in codes.values())
    signal += random.normal(size=(10, 2))[codes["income"], codes["job"]] - 0.2 * codes["income"]
    signal += random.normal(scale=0.5, size=n_rows)
    cells = {name: column.tolist() for name, column in codes.items()}
    cells["income"] = [income + 0.5 for income in cells["income"]]
    cells["grade"] = [GRADES[code] for code in cells["grade"]]
    cells["owner"] = [bool(code) for code in cells["owner"]]
    cells["job"] = [("fixed", "casual")[code] for code in cells["job"]]
    table = {n: [None if random.random() < 0.1 else c for c in cells[n]] for n in cells}
    classes = np.where(signal > np.quantile(signal, 0.65), "bad", "good").tolist()
    return table, classes, signal.tolist()


def goes_the_wrong_way(rules, column, direction, label="bad"):
    decisions = rules.decide(EVERY_ROW)
    if rules.is_regression:
        levels = [decisions.prediction]
    else:
        risks = decisions.probabilities[:, rules.classes.index(label)]
        levels = [decisions.prediction == label, *([] if np.isnan(risks).any() else [risks])]
    axis, shape = list(GRID).index(column), [len(values) for values in GRID.values()]
    steps = (np.diff(np.delete(1.0 * x.reshape(shape), 0, axis), axis=axis) for x in levels)
    return any((step < 0 if direction == "up" else step > 0).any() for step in steps)


AIMS = [{}, {"objective": "score"}, {"cost": {("bad", "good"): 4}}, {"max_terms": 7}, None]


@pytest.mark.slow(quick="[0-4]")
@pytest.mark.parametrize("seed", range(20))
def test_no_possible_row_goes_against_a_trend(seed):
    table, classes, amounts = wavy_table(seed)
    random, aim = np.random.default_rng(seed), AIMS[seed % len(AIMS)]
    names = random.choice(["income", "debts", "grade", "owner"], 1 + seed % 3, replace=False)
    trends = {str(name): str(random.choice(["up", "down"])) for name in names}
    table["y"] = amounts if aim is None else classes
    rules = rulegen.parse(str(rulegen.fit(table, "y", monotone=trends, **(aim or {}))))
    assert {trend.column: trend.direction for trend in rules.monotone} == trends
    assert not any(goes_the_wrong_way(rules, *trend) for trend in trends.items())
    assert len(rules.check().proved) == len(trends)


@pytest.mark.slow(quick="[0-2]")
@pytest.mark.parametrize("seed", range(8))
def test_check_finds_a_breach_exactly_where_some_row_has_one(seed):
    table, classes, amounts = wavy_table(seed)
    free = rulegen.fit(table | {"y": amounts if seed % 2 else classes}, "y", max_rules=1 + seed)
    verdicts = set()
    for column, direction in product(["income", "debts", "grade", "owner"], ["up", "down"]):
        if column == "grade" and column not in free.tested_values:
            continue
        statement = f"MONOTONE {column} {direction} " + ("" if seed % 2 else 'FOR "bad"')
        rules = rulegen.parse(f"{free}\n{statement}")
        is_found = any(found.kind == "not-monotone" for found in rules.check().findings)
        assert is_found == goes_the_wrong_way(rules, column, direction)
        verdicts.add(is_found)
    assert True in verdicts


def test_a_true_trend_costs_little():
    free = rulegen.fit(LOANS, "status")
    bound = rulegen.fit(LOANS, "status", monotone={"income": "down", "amount": "up"})
    assert {"income", "amount"} <= set(bound.tested_values)
    assert bound.summary.training_error < free.summary.training_error + 0.015


def test_an_edit_that_breaks_the_trend_is_shown_with_a_row():
    rules = rulegen.parse(
        """MONOTONE income DOWN FOR "bad"
        IF job = "casual" AND income > 5000 THEN "bad"
        IF income <= 1000 THEN "bad"
        ELSE "good"
        """
    )
    (found,) = rules.check().findings
    assert (found.kind, found.rule, found.others) == ("not-monotone", 1, (0,))
    assert 'from the default ("good") to rule 1 ("bad")' in found.message
    assert 'job is "casual"' in found.message


def test_refresh_says_when_new_rows_break_a_promise(caplog):
    rules = rulegen.parse('MONOTONE x UP FOR "bad" IF x > 0 THEN "bad" ELSE "good"')
    rules.refresh({"x": [0, 1] * 9, "y": ["good", "bad"] * 9}, "y")
    assert not caplog.text
    rules.refresh({"x": [1, 0] * 9, "y": ["good", "bad"] * 9}, "y")
    assert "a MONOTONE statement fails" in caplog.text


def test_refresh_does_not_blame_new_rows_for_a_promise_that_was_broken(caplog):
    rules = rulegen.parse('MONOTONE x DOWN FOR "bad" IF x > 0 THEN "bad" ELSE "good"')
    rules.refresh({"x": [0, 1] * 9, "y": ["good", "bad"] * 9}, "y")
    assert "cannot be proved, with the old statistics or the new" in caplog.text


def test_trends_survive_the_json():
    rules = rulegen.fit(LOANS, "status", monotone={"income": "down"}, max_rules=2)
    assert 'MONOTONE income DOWN FOR "bad"\n' in str(rulegen.parse(rules.export("json")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"incom": "down"}}, "Did you mean 'income'"),
        ({"monotone": {"income": "less"}}, "up or down"),
        ({"monotone": {"job": "up"}}, "--ordered"),
        ({"monotone": {"age": "up"}, "ignore": "age"}, "left out"),
        ({"monotone": {"age": "up"}, "algorithm": "cart"}, "needs the search"),
        ({"monotone": {"age": "up"}, "target": "home"}, "two classes"),
    ],
)
def test_what_cannot_be_monotone_is_refused(options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.fit(LOANS, **{"target": "status"} | options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('MONOTONE x UP IF x > 1 THEN "a" ELSE "b"', "FOR one class"),
        ('MONOTONE z UP FOR "a" IF x > 1 THEN "a" ELSE "b"', "no column 'z'"),
        ('MONOTONE x UP FOR "a" IF x = "p" THEN "a" ELSE "b"', "no order"),
        ('MONOTONE x UP FOR "a" DECIDE BY VOTE IF x > 1 THEN "a" ELSE "b"', "first-match"),
    ],
)
def test_a_statement_that_means_nothing_is_refused_with_its_line(text, message):
    with pytest.raises(rulegen.RulegenError, match=f"line 1.*{message}"):
        rulegen.parse(text)
