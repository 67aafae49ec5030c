"""The figures of a risk team, each against a count that is made here."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics

import rulegen
from tests.helpers.tables import fraud_table

ROWS = fraud_table(0, 4_000, with_day=True).with_columns(w=0.5 + pl.int_range(4_000) % 3)
TESTS = [
    pl.col("abroad") & (pl.col("amount") > 60),
    pl.col("declines") >= 2,
    pl.col("card_months") < 12,
]
TEXT = """
    PREDICT y AS ONE OF ("fraud", "ok")
    IF abroad = TRUE AND amount > 60 THEN "fraud"
    IF declines >= 2 THEN "fraud"
    IF card_months < 12 THEN "fraud"
    ELSE "ok"
"""
RULES = rulegen.parse(TEXT).refresh(fraud_table(1, 4_000))
IS_CASE, FLAGGED = pl.col("y") == "fraud", pl.any_horizontal(TESTS)


def assert_describes(catch, chosen, rows, weight):
    def total(*tests, times=1):
        return rows.filter(True, *tests).select((pl.col(weight) * times).sum()).item()

    money = pl.col("amount")
    precision = total(chosen, IS_CASE) / total(chosen)
    assert (catch.rows, catch.share, catch.cases, catch.caught) == pytest.approx(
        (
            len(rows.filter(chosen)),
            total(chosen) / total(),
            total(chosen, IS_CASE) * len(ROWS) / ROWS.with_columns(one=1)[weight].sum(),
            total(chosen, IS_CASE) / total(IS_CASE),
        )
    )
    assert (catch.precision.value, catch.lift, catch.amount_caught) == pytest.approx(
        (
            precision,
            precision * total() / total(IS_CASE),
            total(chosen, IS_CASE, times=money) / total(IS_CASE, times=money),
        )
    )


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_rule_alone_what_it_adds_and_all_so_far(weight):
    found = RULES.evaluate(ROWS, amount="amount", weight=weight).catches
    rows, weight = ROWS.with_columns(one=1), weight or "one"
    assert [rule.rule for rule in found.rules] == [1, 2, 3]
    for index, rule in enumerate(found.rules):
        above = pl.any_horizontal(False, *TESTS[:index])
        assert_describes(rule.alone, TESTS[index], rows, weight)
        assert_describes(rule.added, TESTS[index] & ~above, rows, weight)
        assert_describes(rule.cumulative, TESTS[index] | above, rows, weight)
    scores = RULES.predict_proba(ROWS)[:, 0]
    is_case = (ROWS["y"] == "fraud").to_numpy()
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(is_case, scores, sample_weight=rows[weight])
    )


def test_intervals_ks_and_calibration():
    found, scores = RULES.evaluate(ROWS).catches, RULES.predict_proba(ROWS)[:, 0]
    is_case = (ROWS["y"] == "fraud").to_numpy()
    assert found.ks == pytest.approx(ks_2samp(scores[is_case], scores[~is_case]).statistic)
    assert [band.probability for band in found.bands] == sorted(set(scores), reverse=True)
    for band in found.bands:
        cases, rate = is_case[scores == band.probability], band.decided.precision
        wilson = binomtest(cases.sum(), len(cases)).proportion_ci(method="wilson")
        assert (rate.low, rate.high) == pytest.approx(wilson, abs=1e-4)


def test_counts_as_weights_are_repeated_rows_and_uneven_weights_are_less_evidence():
    counts = ROWS.with_columns(n=1 + pl.int_range(4_000) % 3)
    copies = counts[np.arange(4_000).repeat(counts["n"])]
    weighted, repeated = RULES.evaluate(counts, weight="n"), RULES.evaluate(copies)
    assert weighted.confusion == repeated.confusion
    assert weighted.catches.flagged.precision == repeated.catches.flagged.precision
    plain, uneven = (RULES.evaluate(ROWS, weight=w).catches.flagged.precision for w in (None, "w"))
    assert uneven.high - uneven.low > 1.05 * (plain.high - plain.low)


def test_weighted_figures_of_classes_and_numbers_match_scikit_learn():
    result, pair = RULES.evaluate(ROWS, weight="w"), (ROWS["y"], RULES.predict(ROWS))
    assert result.accuracy == pytest.approx(metrics.accuracy_score(*pair, sample_weight=ROWS["w"]))
    rules = rulegen.parse("IF age > 40 THEN 70.5 ELSE 40.0")
    result, pair = rules.evaluate(ROWS, "amount", weight="w"), (ROWS["amount"], rules.predict(ROWS))
    assert (result.rmse, result.r2) == pytest.approx(
        [
            f(*pair, sample_weight=ROWS["w"])
            for f in (metrics.root_mean_squared_error, metrics.r2_score)
        ]
    )


def test_figures_by_month():
    segments = RULES.evaluate(ROWS, by="day", amount="amount").by.segments
    months = ROWS.with_columns(one=1, month=pl.col("day").dt.strftime("%Y-%m")).sort("month")
    for segment, (name, rows) in zip(
        segments, months.group_by("month", maintain_order=True), strict=True
    ):
        assert (segment.name,) == name
        assert_describes(segment.catch, FLAGGED, rows, "one")
        alarms = rows.filter(~IS_CASE).select(FLAGGED.mean()).item()
        wrong = rows.select((FLAGGED != IS_CASE).mean()).item()
        assert (segment.false_alarms.value, segment.error) == pytest.approx((alarms, wrong))


def test_segments_are_bands_categories_or_missing_and_need_no_outcomes():
    rows = ROWS.drop("y").with_columns(shop=pl.when(pl.col("age") > 20).then("shop"))
    shops, amounts = (RULES.evaluate(rows, by=name).by.segments for name in ("shop", "amount"))
    assert [segment.name for segment in shops] == ["food", "fuel", "games", "travel", "(missing)"]
    assert shops[0].flagged.value == rows.filter(shop="food").select(FLAGGED.mean()).item()
    cut = float(amounts[0].name.removeprefix("up to "))
    assert (len(amounts), amounts[0].rows) == (5, (rows["amount"] <= cut).sum())


def test_the_tested_column_that_stands_in_for_a_protected_one_is_named():
    random = np.random.default_rng(0)
    rows = ROWS.with_columns(
        origin=pl.when(pl.col("abroad") ^ (random.random(4_000) < 0.1))
        .then(pl.lit("x"))
        .otherwise(pl.lit("z")),
        sex=pl.Series(random.choice(["f", "m"], 4_000)),
    )
    rules = rulegen.parse(f"PROTECTED origin {TEXT}")
    origin, sex = rules.evaluate(rows, protected="sex").protected
    assert ([proxy.column for proxy in origin.proxies], sex.proxies) == (["abroad"], [])
    assert origin.segments[0].flagged.value == rows.filter(origin="x").select(FLAGGED.mean()).item()
    assert rules.evaluate(ROWS).protected == []
    assert "<b>abroad</b> stands in for it" in rules.report(rows)


def test_diff_lists_the_rows_that_are_newly_flagged_and_let_go():
    new = rulegen.parse(TEXT.replace("> 60", "> 30").replace("< 12", "< 6"))
    now = pl.any_horizontal(
        pl.col("abroad") & (pl.col("amount") > 30), TESTS[1], pl.col("card_months") < 6
    )
    effect, rows = (
        RULES.diff(new, ROWS, amount="amount", by="shop").effect,
        ROWS.with_row_index(offset=1),
    )
    for moved, chosen in (effect.newly_flagged, now & ~FLAGGED), (effect.let_go, FLAGGED & ~now):
        found, cases = rows.filter(chosen), rows.filter(chosen, IS_CASE)
        assert (moved.rows, moved.outcomes) == (found["index"].to_list(), found["y"].to_list())
        assert (moved.cases, moved.amount) == pytest.approx((len(cases), cases["amount"].sum()))
    assert effect.groups[0].let_go == len(rows.filter(FLAGGED & ~now, shop="food"))


def test_a_users_text_stays_text_in_every_table_of_the_report():
    mark = "<i>&"
    rows = ROWS.select(
        pl.all().exclude("y"),
        y=pl.col("y").replace("fraud", mark),
        **{
            f"{mark}a": pl.col("amount"),
            f"{mark}b": pl.col("abroad").replace_strict({True: mark, False: "z"}),
        },
    )
    rules = rulegen.parse(TEXT.replace("fraud", mark)).refresh(rows)
    page = rules.report(rows, amount=f"{mark}a", by=f"{mark}b", protected=f"{mark}b")
    assert "<i>" not in page
    assert "&amp;lt;" not in page
    assert "&lt;span" not in page
    assert page.count("&lt;i&gt;&amp;") > 10
