"""Examples, further outputs and derived values in the commands and methods that use rules."""

import csv
import json
from datetime import date, datetime
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from typer.testing import CliRunner

import rulegen
from rulegen.cli.main import application
from rulegen.logic.bins import bins_of
from tests.derived.random_rules import case
from tests.derived.test_memory import as_rows

POLICY = Path(__file__).parents[2] / "examples" / "credit_policy.rules"
CASES = """country,fraud,debt,income,amount,credit_limit,email,opened,applied,decision,code,most
KP,false,0,5000,100,100,a@b.c,2025-01-01,2025-03-01,decline,R01,0
DE,false,2100,5000,9000,1000,a@b.c,2025-01-01,2025-03-01,refer,wrong,
DE,false,100,0.1,900,1000,x@y.z,2025-02-20,2025-03-01,approve,,0.3
"""


def run(*words):
    return CliRunner().invoke(application(), [str(word) for word in words])


@pytest.fixture
def cases(tmp_path):
    (path := tmp_path / "cases.csv").write_text(CASES)
    return path


def test_a_failed_example_names_itself_and_the_deciding_rule(tmp_path):
    assert "6 examples passed" in run("check", POLICY).stdout
    (edited := tmp_path / "edited.rules").write_text(POLICY.read_text().replace("> 0.4", ">= 0.4"))
    result = run("check", edited)
    assert result.exit_code == 1
    assert 'Example 3 "Exactly 40% is allowed" failed. Rule 30 decided it.' in result.stdout
    assert 'prediction is "refer", but should be "approve"' in result.stdout
    (failure,) = json.loads(run("check", edited, "--json").stdout)["failures"]
    assert failure["expected"] == {"prediction": "approve", "limit": 15000}
    assert failure["found"] == {"prediction": "refer", "limit": None}


def test_a_table_of_examples_compares_only_what_is_asked(cases, caplog):
    rules = rulegen.load(POLICY)
    assert rules.check(cases, expect="decision", expect_output={"limit": "most"}).ok
    assert "code is not compared" in caplog.text
    result = run("check", POLICY, cases, "--expect", "decision", "--expect-output", "code=code")
    assert result.exit_code == 1
    assert (
        'Row 2 failed. Rule 30 decided it.\n    code is "R07", but should be "wrong"'
        in result.stdout
    )
    assert [one.row for one in rules.check(cases, expect="code").failures] == [1, 2, 3]
    with pytest.raises(rulegen.OptionError, match="Did you mean 'code'"):
        rules.check(cases, expect_output={"cod": "code"})
    with pytest.raises(rulegen.OptionError, match="need a table"):
        rules.check(expect="decision")


def test_a_scorecard_has_examples_bins_and_reasons():
    card = rulegen.parse(
        "PREDICT y AS NUMBER DECIDE BY POINTS SCALE 1 PER POINT BASE 0 POINTS LET r = a / b "
        "IF r < 1 OR r > 3 THEN 5 POINTS IF a > b OR a > 9 THEN 2 POINTS "
        "EXAMPLE: a = 8, b = 2 GIVES 7 EXAMPLE: a = 4, b = 2 GIVES 7"
    )
    assert [(one.example, one.rule, one.found) for one in card.check().failures] == [
        (2, None, {"prediction": 2})
    ]
    (bins,) = bins_of(card).values()
    assert [one.points for one in bins] == [5, 0, 5, 0]
    rows = {"a": [8, 4], "b": [2, 2], "y": [7.0, 2.0]}
    assert card.decide(rows).reasons(1)[:, 0].tolist() == ["r", "a and b"]
    assert "Fails" in card.report(rows)


def test_explain_shows_derived_values_and_changes_an_input(cases):
    found = rulegen.load(POLICY).explain(cases, row=2)
    assert (found.derived["dti"], found.further["code"]) == (0.42, "R07")
    assert [edit.condition for edit in found.smallest_change.edits] == ["debt = 2000"]
    text = run("explain", POLICY, cases, "--row", 2).stdout
    assert "dti > 0.4    (it is 0.42, debt is 2100, income is 5000)" in text


def test_diff_counts_the_outputs_that_change(cases):
    old, new = (rulegen.parse(POLICY.read_text().replace("R01", code)) for code in ("R01", "R02"))
    found = old.diff(new, cases)
    assert [(one.old_outputs, one.new_outputs) for one in found.regions] == [
        ({"code": "R01"}, {"code": "R02"})
    ]
    assert (found.effect.changed, found.effect.changed_outputs) == (0, {"code": 1})


def test_scored_files_keep_the_types_of_outputs_and_text_stays_text(tmp_path):
    (rules := tmp_path / "a.rules").write_text(
        'IF x > 1 THEN "a" SET t = LOWER(s), n = 3, f = x / 4, b = TRUE, d = DATE "2024-02-29", '
        'at = TIMESTAMP "2024-02-29 10:30:00" ELSE "b"'
    )
    for name, lines in ("both", "2,=A1\n0,x\n"), ("unset", "0,x\n"):
        (data := tmp_path / f"{name}.csv").write_text(f"x,s\n{lines}")
        for suffix in "parquet", "xlsx", "tsv":
            assert run("predict", rules, data, "-o", tmp_path / f"{name}.{suffix}").exit_code == 0
    both, unset = (pl.read_parquet(tmp_path / f"{name}.parquet") for name in ("both", "unset"))
    moments = date(2024, 2, 29), datetime(2024, 2, 29, 10, 30)
    assert [row[5:] for row in both.rows()] == [("=a1", 3, 0.5, True, *moments), (None,) * 6]
    assert unset.schema == both.schema
    cells = openpyxl.load_workbook(tmp_path / "both.xlsx").active[2][5:]
    assert [cell.data_type for cell in cells] == ["s", "n", "n", "b", "d", "d"]
    line = list(csv.reader((tmp_path / "both.tsv").read_text().splitlines(), delimiter="\t"))[1]
    assert line[5:] == ["'=a1", "3", "0.5", "true", "2024-02-29", "2024-02-29 10:30:00"]


def test_one_row_gets_what_it_gets_in_a_table():
    for seed in range(3):
        _, rules, cells, expected = case(seed)
        for at in range(20):
            row = {name: values[at] for name, values in cells.items()}
            assert as_rows(rules.decide([row]).outputs()) == [expected[at]]


def test_measuring_keeps_the_statements_and_follows_expressions():
    rules = rulegen.parse(
        'PREDICT y AS ONE OF ("bad", "good") PROTECTED g OUTPUT RULE NAME LET r = a / b '
        'RULE "<i>": IF r > 1 OR c > 5 THEN "bad" SET note = "<script>" ELSE "good" '
        'EXAMPLE "<u>": a = 2, b = 1 GIVES "bad"'
    )
    rows = {"a": [4, 1] * 40, "b": [2] * 80, "c": [0] * 80, "g": ["f", "m"] * 40}
    rows["y"] = ["bad", "good"] * 40
    fresh = rules.refresh(rows)
    assert (fresh.lets, fresh.examples, fresh.name_output) == (
        rules.lets,
        rules.examples,
        "rule_name",
    )
    assert fresh.diff(rules).equal
    assert fresh.importances() == pytest.approx(dict.fromkeys("abc", 1 / 3))
    evaluation = fresh.evaluate(rows)
    assert (evaluation.accuracy, evaluation.drifted) == (1, False)
    assert [proxy.test for proxy in evaluation.protected[0].proxies] == ["r > 1"]
    page = fresh.report(rows)
    assert all(text in page for text in ("a / b", "either", "Passes", "&lt;script&gt;"))
    assert not any(tag in page for tag in ("<script>", "<i>", "<u>"))
