"""`--find`: the most of one class within a limit that holds on new rows."""

import itertools
import re

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.learn.sources import sampling
from tests.helpers.tables import fraud_table, repeated, rule_lines

ROWS, NEW = fraud_table(0, 6_000), fraud_table(1, 60_000)
TERMS = repeated(
    "term y",
    (160, "long", "lost"),
    (340, "long", "paid"),
    (20, "short", "lost"),
    (480, "short", "paid"),
)


def fit(rows=ROWS, **options):
    return rulegen.fit(rows, "y", **{"find": "fraud"} | options)


def figures(rules, rows=NEW):
    """The share flagged, the share caught and the precision."""
    flagged, is_case = rules.predict(rows) == "fraud", (rows["y"] == "fraud").to_numpy()
    return flagged.mean(), flagged[is_case].mean(), is_case[flagged].mean()


def words(rules):
    return " ".join(str(rules.summary).split())


@pytest.mark.parametrize("share", [0.02, 0.05, 0.15])
def test_it_catches_nearly_as_much_as_the_true_risk_does_within_the_share(share):
    rules = fit(max_share=share)
    assert {rule.outcome for rule in rules.rules} == {"fraud"}
    assert figures(rules, ROWS)[0] <= share
    flagged, caught, _ = figures(rules)
    risk = fraud_table(1, 60_000, with_risk=True)["risk"].sort(descending=True)
    assert flagged < 1.12 * share
    assert caught > 0.85 * risk[: int(share * len(risk))].sum() / risk.sum()


@pytest.mark.parametrize("precision", [0.15, 0.3])
def test_a_precision_holds_on_new_rows_and_is_not_far_exceeded(precision):
    found = [
        figures(fit(fraud_table(seed, 4_000), min_precision=precision))[2] for seed in (2, 3, 4)
    ]
    assert precision <= np.mean(found) < 1.3 * precision


def test_a_small_pocket_of_three_conditions_is_found_and_the_rest_of_the_budget_is_left():
    random = np.random.default_rng(0)
    table = {name: random.integers(0, 10, 12_000) for name in "abcdefgh"}
    inside = (table["a"] >= 8) & (table["b"] <= 1) & (table["c"] >= 7)
    rules = fit(table | {"y": np.where(inside, "fraud", "ok")}, max_share=0.1)
    assert np.array_equal(rules.predict(table) == "fraud", inside)
    assert rules.n_conditions == 3


def test_money_is_caught_and_not_cases():
    def money(rules):
        return NEW.filter(rules.predict(NEW) == "fraud", y="fraud")["amount"].sum()

    cases, amounts = fit(max_share=0.03), fit(max_share=0.03, amount="amount")
    assert money(amounts) > 1.3 * money(cases)
    assert figures(amounts)[1] < figures(cases)[1]
    assert "amount" in amounts.tested_values
    assert rulegen.parse(amounts.export()).sought == rulegen.Sought("fraud", "amount")


@pytest.mark.parametrize("on_good_rows", [0, None, -1])
def test_an_amount_that_gives_the_outcome_away_is_left_out_but_still_counts(on_good_rows):
    def with_loss(rows):
        return rows.with_columns(loss=pl.when(y="fraud").then("amount").otherwise(on_good_rows))

    rules = fit(with_loss(ROWS), max_share=0.03, amount="loss")
    assert "gives the outcome away" in rules.summary.left_out["loss"]
    assert "loss" not in rules.columns_by_name
    assert "amount" in rules.tested_values


def test_without_a_limit_it_names_the_one_that_it_chose():
    rules = fit()
    assert 0.02 < (ROWS["y"] == "fraud").mean() < 0.045
    assert "at most 5% of the rows" in words(rules)
    assert 0.04 < figures(rules, ROWS)[0] <= 0.05
    assert rule_lines(fit(TERMS, find="lost")) == ['IF term = "long" THEN "lost"', 'ELSE "paid"']


@pytest.mark.parametrize(
    ("limit", "met"), [({"max_share": 0.1}, "max_share"), ({"min_precision": 0.6}, "min_precision")]
)
def test_a_limit_that_cannot_be_met_is_answered_with_one_that_can(limit, met):
    with pytest.raises(rulegen.OptionError, match="What can be met") as refusal:
        fit(TERMS, find="lost", **limit)
    offer = float(re.search(rf"--{met.replace('_', '-')} ([0-9.]+):", str(refusal.value))[1])
    assert fit(TERMS, find="lost", **{met: offer}).rules


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_rules_with_or_without_a_class_to_find(seed):
    noise = fraud_table(seed, 2_000).with_columns(pl.col("y").shuffle(seed))
    assert not rulegen.fit(noise, "y").rules
    assert "better than luck" in words(fit(noise, max_share=0.1))


@pytest.mark.parametrize(
    "limits", [{"max_rules": 1}, {"max_conditions": 1}, {"max_terms": 3}, {"min_rows": 200}]
)
def test_limits_on_size_hold(limits):
    rules = fit(max_share=0.1, **limits)
    assert 0 < len(rules.rules) <= limits.get("max_rules", 99)
    assert rules.n_terms <= limits.get("max_terms", 99)
    assert max(rule.n_conditions for rule in rules.rules) <= limits.get("max_conditions", 99)
    assert min(rule.statistics.rows for rule in rules.rules) >= limits.get("min_rows", 10)
    assert figures(rules, ROWS)[0] <= 0.1


def test_kept_rules_use_up_their_part_of_the_budget():
    kept = rulegen.parse('IF hour = 23 THEN "fraud" IF age > 75 THEN "ok" ELSE "ok"')
    rules = fit(max_share=0.08, keep=kept)
    assert [rule.conditions for rule in rules.rules[:2]] == [rule.conditions for rule in kept.rules]
    assert 0.07 < figures(rules, ROWS)[0] <= 0.08
    assert figures(fit(min_precision=0.15, keep=kept), ROWS)[2] >= 0.15
    with pytest.raises(rulegen.OptionError, match=r"kept rules alone flag 4\.\d%"):
        fit(max_share=0.02, keep=kept)


def test_with_many_classes_it_is_monotone_for_the_one_to_find():
    three = ROWS.with_columns(
        y=pl.when((pl.col("y") == "ok") & (pl.col("age") < 30))
        .then(pl.lit("refund"))
        .otherwise("y")
    )
    rules = fit(three, max_share=0.1, monotone={"card_months": "up", "declines": "up"})
    assert (rules.default.outcome, rules.check().ok, len(rules.check().proved)) == ("ok", True, 2)
    assert figures(rules, three)[0] <= 0.1
    flags = [
        rules.predict(three.with_columns(card_months=months)) == "fraud" for months in (1, 30, 99)
    ]
    assert all((low <= high).all() for low, high in itertools.pairwise(flags))


def test_the_share_is_of_the_weight():
    rows = ROWS.with_columns(w=pl.when(pl.col("abroad")).then(4.5).otherwise(0.5))
    flagged = fit(rows, max_share=0.05, weight="w").predict(rows) == "fraud"
    assert 0.04 < np.average(flagged, weights=rows["w"]) <= 0.05


def test_a_sample_keeps_the_limit_on_all_rows(monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 2_000)
    for seed in range(3):
        rules = fit(rows := fraud_table(seed, 9_000), max_share=0.05)
        assert 0.04 < figures(rules, rows)[0] <= 0.05
        assert rules == rules.refresh(rows)


def test_the_order_of_rows_and_the_threads_change_nothing():
    options = {"max_share": 0.05, "amount": "amount"}
    assert fit(**options, jobs=1) == fit(ROWS.sample(fraction=1, shuffle=True, seed=0), **options)


@pytest.mark.slow
def test_the_estimate_of_the_catch_covers_that_on_new_rows():
    rules = fit(max_share=0.05, max_rules=3, estimate=True)
    catch = rules.summary.estimate.catch
    for rate, actual in zip(
        (catch.flagged, catch.caught, catch.precision), figures(rules), strict=True
    ):
        assert rate.low - 0.01 < actual < rate.high + 0.01
    assert "'fraud' caught: " in words(rules)


def test_the_classifier_finds_a_class_that_is_false_or_zero():
    inputs = ROWS.drop("y").to_pandas()
    for labels in (ROWS["y"] != "fraud").to_numpy(), (ROWS["y"] != "fraud").cast(int).to_numpy():
        sought = labels.min().item()
        model = rulegen.RuleClassifier(find=sought, max_share=0.05).fit(inputs, labels)
        assert 0.04 < (model.predict(inputs) == sought).mean() <= 0.05
        assert f"--find {sought} " in model.rules_.origin.options


@pytest.mark.slow
def test_compare_shows_more_caught_for_a_larger_share():
    results = rulegen.compare(ROWS, "y", find="fraud", folds=3).catches
    caught = [result.catch.caught.value for result in results if result.max_rules == 3]
    assert caught == sorted(caught)
    assert all(result.rules <= result.max_rules for result in results)
    assert all(result.catch.flagged.low < result.max_share for result in results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"find": "Fraud"}, "no class 'Fraud'. Did you mean 'fraud'"),
        ({"find": None, "max_share": 0.1}, "--max-share needs --find"),
        ({"find": None, "amount": "amount"}, "--amount needs --find"),
        ({"max_share": 10}, "such as 0.1 for 10%"),
        ({"max_share": 0.1, "min_precision": 0.5}, "Give one limit"),
        ({"min_precision": 0.01}, "flagging them all meets"),
        ({"balance": True}, "cannot go with --find"),
        ({"algorithm": "c45"}, "needs the search"),
        ({"amount": "shop"}, "shop"),
        ({"protected": "y"}, "cannot go with --protected"),
        ({"protected": "agee"}, "Did you mean 'age'"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        fit(**options)


def test_a_protected_column_stays_out_of_the_rules_and_their_successors():
    rules = fit(max_share=0.05, max_rules=1, protected="declines")
    assert "declines" not in rules.columns_by_name
    for form in "text", "json":
        assert rulegen.parse(rules.export(form)) == rules
    assert "declines" not in fit(max_share=0.1, keep=rules).columns_by_name
    assert fit(ROWS.drop("declines"), max_share=0.1, keep=rules).protected == ("declines",)
    edited = rulegen.parse('PROTECTED age IF age < 21 THEN "fraud" ELSE "ok"')
    assert [(found.kind, found.rule) for found in edited.check().findings] == [("protected", 1)]


def test_a_plain_fit_gives_risk_bands_where_one_class_is_best_for_all():
    rules = rulegen.fit(TERMS, "y")
    risks = rules.predict_proba({"term": ["long", "short"]})[:, 0]
    assert risks == pytest.approx([161 / 502, 21 / 502], abs=1e-6)
    assert set(rules.predict(TERMS)) == {"paid"}
    assert re.search(r"risk bands.* 32\.0% .* 4\.0% .* --find lost", words(rules))
    assert not rulegen.fit(TERMS, "y", objective="error").rules


def test_customers_are_not_learned_by_heart():
    found = []
    for seed in range(3):
        people = fraud_table(seed, 1_500).with_row_index("customer_id")
        hours = np.random.default_rng(seed).integers(0, 24, 15_000)
        found.append(
            figures(fit(pl.concat([people] * 10).with_columns(hour=hours), min_precision=0.15))[2]
        )
    assert np.mean(found) >= 0.14


def test_money_that_is_negative_is_refused():
    with pytest.raises(rulegen.OptionError, match="as positive amounts"):
        fit(ROWS.with_columns(-pl.col("amount")), amount="amount")
