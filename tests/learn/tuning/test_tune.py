"""`tune`. The table's fraud is abroad above 60, after two declines up to 60, and in new games."""

import re

import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen import DataError, OptionError
from rulegen.learn.sources import sampling
from rulegen.rules.columns import Kind
from tests.helpers.databases import TABLE, connect, load
from tests.helpers.tables import fraud_table

ROWS, NEW = fraud_table(0, 8_000, with_day=True), fraud_table(1, 40_000, with_day=True)
BASE = """
# Agreed with the card scheme.
RULE 10 "Abroad": IF abroad = TRUE AND amount > 20 THEN "fraud"
RULE 20 "Night": IF hour < 2 THEN "fraud"
# Card testing.
RULE 30 "Declines": IF declines >= 2 AND amount <= 60 THEN "fraud"
RULE 40 "Copy": IF amount <= 60 AND declines >= 2 THEN "fraud"
RULE 50 "Old": IF age > 75 THEN "fraud"
RULE 60 "Blocked": IF shop = "weapons" THEN "fraud"
ELSE "ok"
"""


def tune(text=BASE, rows=ROWS, **options):
    return rulegen.parse(text).tune(rows, "y", **{"find": "fraud", "max_share": 0.1} | options)


def figures(rules, rows=NEW, passing="ok"):
    flagged, is_case = rules.predict(rows) != passing, (rows["y"] == "fraud").to_numpy()
    return flagged.mean(), flagged[is_case].mean()


def edits(rules):
    return {(edit.kind, edit.rule) for edit in rules.tuning.edits}


@pytest.fixture(scope="module")
def tuned():
    return tune()


def test_it_retires_the_useless_tightens_the_loose_and_adds_what_is_missing(tuned):
    assert edits(tuned) == {
        ("retire", 20),
        ("retire", 40),
        ("retire", 50),
        ("move threshold", 10),
        ("add rule", 61),
    }
    assert {test.column for test in tuned.rules[-1].conditions} == {"shop", "card_months"}
    assert figures(tuned, ROWS)[0] <= 0.1
    assert (
        figures(tuned)[1] > 0.95 * figures(rulegen.fit(ROWS, "y", find="fraud", max_share=0.1))[1]
    )


def test_the_file_keeps_numbers_names_and_comments(tuned):
    loaded = rulegen.parse(tuned.export())
    assert [(rule.id, rule.name, rule.comments) for rule in loaded.rules] == [
        (10, "Abroad", ("Agreed with the card scheme.",)),
        (30, "Declines", ("Card testing.",)),
        (60, "Blocked", ()),
        (61, None, ()),
    ]
    assert loaded == loaded.refresh(ROWS)
    assert tuned.tuning.notes == ["Rule 60 matches too few of these rows to be judged, and stayed."]


@pytest.mark.slow
def test_the_effects_are_those_of_the_latest_rows_which_chose_nothing():
    rules = tune(time="day")
    n_held_out = int(re.search(r"latest ([\d,]+)", rules.tuning.held_out)[1].replace(",", ""))
    latest = ROWS.sort("day").tail(n_held_out)
    for catch, version in (rules.tuning.before, rulegen.parse(BASE)), (rules.tuning.after, rules):
        assert (catch.share, catch.caught) == pytest.approx(figures(version, latest))
    is_latest = pl.col("day") >= latest["day"].min()
    scrambled = ROWS.with_columns(y=pl.when(is_latest).then(pl.col("y").shuffle(0)).otherwise("y"))
    assert tune(rows=scrambled, time="day").predict(NEW).tolist() == rules.predict(NEW).tolist()


def test_rules_that_are_as_good_as_can_be_get_no_edit(tuned):
    again = tuned.tune(ROWS, max_share=0.1)
    assert (again.tuning.edits, again.rules) == ([], tuned.rules)


def test_without_a_limit_it_flags_no_more_than_before():
    rules = tune(max_share=None)
    assert figures(rules, ROWS)[0] <= figures(rulegen.parse(BASE), ROWS)[0]
    assert figures(rules)[1] > figures(rulegen.parse(BASE))[1] - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("most", [0, 1, 2])
def test_max_edits_keeps_the_edits_that_are_worth_most(most):
    rules = tune(max_share=None, max_edits=most)
    assert len(rules.tuning.edits) == most
    assert ("retire", 40) not in edits(rules)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"max_edits": 1}, {"lock": ["Night", 50]}, {"max_share": None, "min_precision": 0.9}],
    ids=["edits", "locked", "precision"],
)
def test_a_limit_that_cannot_be_met_is_answered_with_one_that_can(options):
    with pytest.raises(OptionError, match="What can be met") as raised:
        tune(**options)
    name, limit = re.search(r"met is --([a-z-]+) ([\d.]*\d)", str(raised.value)).groups()
    assert tune(**options | {name.replace("-", "_"): float(limit)}).rules
    if "max_edits" in options:
        enough = int(re.search(r"--max-edits (\d+)", str(raised.value))[1])
        assert tune(max_edits=enough).rules
        with pytest.raises(OptionError):
            tune(max_edits=enough - 1)


def test_each_rule_meets_a_precision():
    rules = tune(max_share=None, min_precision=0.2)
    assert min(rules.precision(rule) for rule in rules.rules if rule.id != 60) >= 0.2
    assert figures(rules)[1] > 0.7


def test_locks_examples_and_protected_columns_hold():
    text = BASE + 'PROTECTED card_months EXAMPLE: age = 79, hour = 9 GIVES "fraud" '
    text += 'EXAMPLE: abroad = TRUE, amount = 45 GIVES "fraud" BY RULE 10'
    rules = tune(text, max_share=0.23, lock=20)
    assert {20, 50} <= {rule.id for rule in rules.rules}
    assert "card_months" not in rules.tested_values
    assert not rules.check().failures
    assert figures(rules, ROWS)[0] <= 0.23


@pytest.mark.slow
@pytest.mark.parametrize("change", ["tune", "keep"])
def test_a_protected_column_gets_no_new_condition_although_an_old_rule_tests_it(change):
    text = 'PROTECTED card_months RULE 1: IF card_months > 118 THEN "fraud" ELSE "ok"'
    kept = {"keep": rulegen.parse(text), "find": "fraud", "max_share": 0.15}
    rules = tune(text) if change == "tune" else rulegen.fit(ROWS, "y", **kept)
    new = [rule for rule in rules.rules if rule.id != 1]
    assert new
    assert "card_months" not in {test.column for rule in new for test in rule.conditions}


def test_no_edit_leaves_an_or_idle():
    assert tune('IF hour > 20 OR declines >= 1 THEN "fraud" ELSE "ok"').check().ok


def test_rows_that_get_a_stricter_action_are_counted():
    text = 'IF age < 40 THEN "approve" IF declines >= 2 THEN "decline" IF hour < 1 THEN "review"'
    notes = tune(
        'FIND "fraud" IN y WITH ("decline", "review")' + text + ' ELSE "approve"'
    ).tuning.notes
    assert re.search(r"\d+ rows from 'approve' to 'decline'", " ".join(notes))


def test_monotone_statements_hold():
    text = """MONOTONE declines UP FOR "fraud" MONOTONE hour UP FOR "fraud"
    IF declines >= 1 AND amount <= 60 THEN "fraud" IF abroad = TRUE AND amount > 60 THEN "fraud"
    IF hour > 22 THEN "fraud" ELSE "ok" """
    check = tune(text).check()
    assert (check.findings, len(check.proved)) == ([], 2)


def test_a_rule_that_keeps_a_promise_stays_although_it_is_useless():
    text = """MONOTONE amount UP FOR "fraud"
    IF declines >= 2 AND amount <= 60 THEN "fraud" IF declines >= 2 AND amount > 60 THEN "fraud"
    ELSE "ok" """
    rules = tune(text, max_share=0.06)
    assert len(rules.check().proved) == 1
    assert rules.predict(NEW.with_columns(declines=3, amount=500))[0] == "fraud"


def test_actions_outputs_and_expressions_are_kept():
    text = """
    LET big = 60
    RULE 1: IF abroad = TRUE AND amount > 200 THEN "decline" SET code = "A"
    RULE 2: IF declines > 2 THEN "decline" SET code = "B"
    RULE 3: IF abroad = TRUE AND amount + declines > 20 THEN "review" SET code = "C"
    RULE 4: IF (declines = 2 OR declines = 3) AND amount <= big THEN "review" SET code = "D"
    ELSE "approve"
    """
    old, rules = rulegen.parse(text), tune(text)
    rules = rulegen.parse(rules.export())
    assert [rule.id for rule in rules.rules][:4] == [1, 2, 3, 4]
    assert re.search(r"amount \+ declines > [56]\d\b", rules.export())
    assert "amount <= big" in rules.export()
    assert [let.name for let in rules.lets] == ["big"]
    assert not ((rules.predict(NEW) == "decline") & (old.predict(NEW) != "decline")).any()
    assert {rule.outcome for rule in rules.rules[4:]} == {"review"}
    assert figures(rules, ROWS, "approve")[0] <= 0.1


@pytest.mark.slow
def test_a_rule_that_sees_what_the_search_cannot_stays():
    blocked = (pl.col("y") == "fraud") & (pl.col("age") % 9 == 0)
    rows = ROWS.with_row_index().with_columns(
        mail=pl.format(
            "{}{}@x.org", pl.when(blocked).then(pl.lit("z")).otherwise(pl.lit("a")), "index"
        )
    )
    rules = tune(
        'RULE 1: IF mail STARTS WITH "z" THEN "fraud" IF hour < 9 THEN "fraud" ELSE "ok"',
        rows.drop("index"),
    )
    assert (
        rules.rules[0].conditions
        == rulegen.parse('IF mail STARTS WITH "z" THEN 1 ELSE 0').rules[0].conditions
    )


def test_a_list_of_approvals_is_tuned_too():
    text = """IF abroad = FALSE AND declines < 1 THEN "approve"
    IF amount < 10 THEN "approve" ELSE "refer" """
    rules = tune(text, max_share=0.15)
    flagged, caught = figures(rules, ROWS, "approve")
    assert flagged <= 0.15
    assert caught > 3 * flagged


@pytest.mark.slow
def test_money_and_weights_decide_what_is_kept():
    ids = [
        {rule.id for rule in tune(max_share=0.03, derive=False, **options).rules}
        for options in ({}, {"amount": "amount"})
    ]
    assert (30 in ids[0], 30 in ids[1]) == (True, False)
    rows = ROWS.with_columns(w=1 + 4 * pl.col("abroad"))
    flagged = tune(rows=rows, weight="w").predict(rows) == "fraud"
    assert 0.07 < np.average(flagged, weights=rows["w"]) <= 0.1


@pytest.mark.slow(quick="duckdb")
@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_a_table_in_an_engine_is_sampled_and_the_limit_holds_on_all_of_it(engine, monkeypatch):
    rows, database = ROWS.drop("day"), connect(engine)
    kinds = {"y": Kind.TEXT, "shop": Kind.TEXT, "abroad": Kind.BOOLEAN}
    types = {name: database.sql_type(kinds.get(name, Kind.NUMBER)) for name in rows.columns}
    load(engine, types, rows.to_dict(as_series=False))
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 3_000)
    rules = tune(rows=None, db=database, table=TABLE, max_share=0.06)
    assert figures(rules, rows)[0] <= 0.06
    assert sum(rule.statistics.rows for rule in rules.with_default) == len(rows)
    assert {("retire", 20), ("retire", 50)} <= edits(rules)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (BASE, {"find": None}, "with --find"),
        (BASE, {"lock": "Nihgt"}, "no rule 'Nihgt'.*Night"),
        (BASE, {"min_precision": 0.2}, "one limit"),
        (BASE, {"max_edits": -1}, "--max-edits"),
        ('ELSE "ok"', {}, "no rules to tune"),
        ("IF hour > 3 THEN 1.5 ELSE 0.5", {}, "classes or actions"),
        ('IF hour > 99 THEN "fraud" ELSE "ok"', {"max_share": None}, "flag no row"),
    ],
)
def test_what_cannot_be_tuned_is_refused(text, options, message):
    with pytest.raises(OptionError, match=message):
        tune(text, **options)


def test_too_few_cases_are_refused():
    with pytest.raises(DataError, match="at least 10 rows"):
        tune(rows=ROWS.head(100))


@pytest.mark.slow
def test_a_value_that_tune_derives_is_defined_in_a_note():
    debt, income = np.random.default_rng(0).uniform(100, 5000, (2, 4000)).round()
    rows = {"debt": debt, "income": income, "status": np.where(debt > 4 * income, "bad", "good")}
    rules = rulegen.parse('IF debt > 4000 THEN "bad" ELSE "good"')
    notes = rules.tune(rows, "status", find="bad", max_share=0.15).tuning.notes
    assert any(note.startswith("The search derived") and " / " in note for note in notes)
