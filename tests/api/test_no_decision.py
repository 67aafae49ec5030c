"""The outcome MISSING. The agreement tests run it through every export."""

import math

import polars as pl
import pytest

import rulegen
from rulegen.cli.printing.evaluation import describe
from rulegen.engines.connecting import connected
from rulegen.support.errors import ExportError, ParseError
from rulegen.table.options import FileOptions
from rulegen.table.scored.rows import write_scored

ROWS = {"x": [9, 9, 3, 1, None, 1], "y": [1, 0, 1, 0, 0, 0], "g": list("aaabbb")}
CLASSES = rulegen.parse(
    "PREDICT y AS ONE OF (0, 1) IF x > 5 THEN 1 IF x > 2 THEN MISSING IF x > 0 THEN 0 ELSE MISSING"
)
NUMBERS = rulegen.parse("PREDICT y AS NUMBER IF x > 5 THEN 0.5 ELSE NULL")


def test_it_is_none_or_nan_and_keeps_its_rule():
    decisions = CLASSES.refresh(ROWS).decide(ROWS)
    assert decisions.prediction.tolist() == [1, 1, None, 0, None, 0]
    assert decisions.rule.tolist() == [1, 1, 2, 3, 0, 3]
    assert [math.isnan(one) for one in decisions.confidence] == [0, 0, 1, 0, 1, 0]
    assert [math.isnan(one) for one in NUMBERS.predict(ROWS)] == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("rules", [CLASSES, NUMBERS], ids=["classes", "numbers"])
def test_a_scored_file_has_an_empty_cell(rules, suffix, tmp_path):
    pl.DataFrame(ROWS).write_csv(source := tmp_path / "rows.csv")
    output = tmp_path / f"scored.{suffix}"
    score = lambda rows: rulegen.rules.scoring.decide(rules, rows).outputs()  # noqa: E731
    write_scored(source, output, rules.used_columns, score, FileOptions())
    if suffix == "xlsx":
        import openpyxl

        found = [row[3] for row in openpyxl.load_workbook(output).active.values][1:]
    else:
        found = getattr(pl, f"read_{suffix}")(output)["prediction"].to_list()
    assert found == rules.decide(ROWS).outcomes.tolist()


def test_evaluation_tells_of_those_rows_in_memory_and_in_an_engine():
    with connected("duckdb") as database:
        database.load("t", {"x": "INTEGER", "y": "INTEGER", "g": "TEXT"}, ROWS)
        for source in ({"data": ROWS}, {"db": database, "table": "t"}):
            classes, numbers = (rules.evaluate(**source, by="g") for rules in (CLASSES, NUMBERS))
            assert (classes.undecided_rows, classes.accuracy) == (2, 0.5)
            assert classes.confusion == [[2, 1], [0, 1]]
            assert (numbers.undecided_rows, numbers.rmse) == (4, 0.5)
    assert "2 rows got no decision" in describe(classes, CLASSES, "y", False)


@pytest.mark.parametrize("rules", [CLASSES, NUMBERS], ids=["classes", "numbers"])
def test_reviewing(rules):
    counted = rules.refresh(ROWS)
    assert rulegen.parse(counted.export()) == counted
    assert counted.check().findings == []
    assert rules.explain(ROWS, row=5).prediction is None
    assert "no decision" in counted.report(ROWS)
    assert rules.diff(rulegen.from_sql(rules.export(dialect="postgres", table="t")), ROWS).equal
    other = rulegen.parse(rules.export().replace("ELSE MISSING", "ELSE 0"))
    assert {change.old_outcome for change in rules.diff(other, ROWS).effect.changes} == {None}
    for format in ("markdown", "csv", "dmn"):
        assert "None" not in rules.export(format)


def test_where_it_cannot_stand():
    with pytest.raises(ParseError, match="Only a first-match rule"):
        rulegen.parse("DECIDE BY VOTE IF x > 1 THEN MISSING ELSE 1")
    with pytest.raises(ExportError, match="only ELSE"):
        CLASSES.export("pmml")
    assert "defaultScore" not in rulegen.parse("IF x > 1 THEN 1 ELSE MISSING").export("pmml")
