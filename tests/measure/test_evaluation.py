import pytest
from sklearn import metrics

import rulegen
from tests.helpers.tables import mixed_table, repeated

RULES = rulegen.parse(
    """
    IF age <= 21 THEN "bad"
    IF age > 200 THEN "bad"
    IF job = "fixed" THEN "good"
    ELSE "bad"
    """
)
HOLDOUT = repeated(
    "age job y",
    (3, 20, "fixed", "bad"),
    (1, 20, "fixed", "good"),
    (4, 40, "fixed", "good"),
    (1, 40, None, "good"),
    (1, 40, "other", "bad"),
)


def test_each_rule_is_measured_on_the_rows_that_it_decides():
    results = RULES.evaluate(HOLDOUT, "y").rules
    assert [(r.rule, r.rows, r.precision, r.recall, r.lift) for r in results] == [
        (1, 4, 0.75, 0.75, 1.875),
        (2, 0, None, 0.0, None),
        (3, 4, 1.0, 4 / 6, 10 / 6),
        (0, 2, 0.5, 0.25, 1.25),
    ]


def test_overall_figures_match_scikit_learn():
    rules, new = rulegen.fit(mixed_table(0), "y", ignore="amount"), mixed_table(1)
    result, pair = rules.evaluate(new), (new["y"], rules.predict(new))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert result.confusion == metrics.confusion_matrix(*pair, labels=result.classes).tolist()


def test_an_unseen_class_is_an_error_and_an_unlabelled_row_is_counted():
    result = RULES.evaluate({"age": [20] * 3, "job": ["a"] * 3, "y": ["bad", "fraud", None]}, "y")
    assert (result.rows, result.unlabelled_rows, result.accuracy) == (2, 1, 0.5)
    assert result.classes[-1] == "fraud"


def test_regression_figures_match_scikit_learn():
    rules, table = rulegen.parse("IF size > 0.5 THEN 1.5 ELSE -0.25"), mixed_table(0)
    result, pair = rules.evaluate(table, "amount"), (table["amount"], rules.predict(table))
    assert result.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert result.mae == pytest.approx(metrics.mean_absolute_error(*pair))
    assert result.r2 == pytest.approx(metrics.r2_score(*pair))


def test_rules_without_a_target_give_shares_and_need_one_to_refresh():
    result = RULES.evaluate(HOLDOUT)
    assert (result.rows, sum(rule.share.value for rule in result.drift)) == (0, pytest.approx(1))
    with pytest.raises(rulegen.RulegenError, match="--target"):
        RULES.refresh(HOLDOUT)


def test_words_beside_numbered_classes_are_not_blamed_on_a_cell():
    rules = rulegen.parse("PREDICT AS ONE OF (0, 1) IF x > 1 THEN 1 ELSE 0")
    with pytest.raises(rulegen.DataError, match="classes are numbers, such as 0, but column 'y'"):
        rules.evaluate({"x": [1, 2], "y": ["No", "Yes"]}, "y")
    with pytest.raises(rulegen.DataError, match="'Yes' is not a number"):
        rules.evaluate({"x": [1, 2], "y": ["0", "Yes"]}, "y")
