"""Tables as they really arrive get one answer from memory, every export and every engine."""

import csv
import subprocess
import sys
from datetime import date, timedelta
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulegen
from rulegen.learn.sources import sampling
from tests.helpers.databases import LIGHT_ENGINES, TABLE, connect, dialect_of, load
from tests.helpers.programs import run_numpy, run_python

N = 120
LABELS = ["high" if n >= 70 else "low" for n in range(N)]
# Each column grows with the row, so one cut on it gives the label.
WRITTEN = {
    "percent": [f"{n / 2}%" for n in range(N)],
    "thousands": [f"{n * 37.5 + 500:,.2f}" for n in range(N)],
    "brackets": [f"({70 - n}.00)" if n < 70 else f"{n - 70}.00" for n in range(N)],
    "points": [f"{n * 13 + 200:,}".replace(",", ".") for n in range(N)],
    "day first": [f"{date(2024, 1, 1) + timedelta(3 * n):%d/%m/%Y}" for n in range(N)],
    "padded": [" gold" if n >= 70 else ("plain ", "plain")[n % 2] for n in range(N)],
    "codes": ["02134" if n >= 70 else ("10001", "00501")[n % 2] for n in range(N)],
}
ENGINES = [*LIGHT_ENGINES, "mysql"]


def saved(folder, **columns):
    path = folder / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def learned(folder, name):
    options = {"decimal": ","} if name == "points" else {}
    path = saved(folder, x=WRITTEN[name], y=LABELS)
    return rulegen.parse(rulegen.fit(path, "y", algorithm="cart", **options).export()), path


def by_sql(engine, rules, cells, sql_type="TEXT"):
    load(engine, {"n": "INTEGER", "x": sql_type}, {"n": list(range(len(cells))), "x": cells})
    query, case = (rules.export("sql", dialect=dialect_of(engine), table=t) for t in (TABLE, None))
    answers = [row[2] for row in sorted(connect(engine).run(query).rows)]
    assert answers == [
        row[1] for row in sorted(connect(engine).run(f"SELECT n, {case} FROM {TABLE}").rows)
    ]
    return answers


def by_modules(rules, cells):
    runs = {"python": run_python, "numpy": run_numpy}
    return [
        [answer[0] for answer in run(rules.export(name), {"x": cells}, len(cells))]
        for name, run in runs.items()
    ]


@pytest.mark.parametrize("name", WRITTEN)
def test_every_output_reads_what_fit_read(tmp_path, name):
    rules, path = learned(tmp_path, name)
    assert rules.predict(path).tolist() == rules.predict({"x": WRITTEN[name]}).tolist() == LABELS
    assert by_modules(rules, WRITTEN[name]) == [LABELS, LABELS]
    assert by_sql("sqlite", rules, WRITTEN[name]) == LABELS
    assert rules.verify(path).ok


@pytest.mark.slow(quick="sqlite|duckdb")
@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres", "mysql", "trino", "spark"])
def test_codes_that_a_loader_made_numbers(tmp_path, engine):
    rules, _ = learned(tmp_path, "codes")
    for number, sql_type in ((int, "INTEGER"), (float, "FLOAT8"), (int, "DECIMAL(9, 2)")):
        cells = [number(code) for code in WRITTEN["codes"]]
        sql_type = "DOUBLE" if number is float and engine in ("trino", "spark") else sql_type
        assert by_sql(engine, rules, cells, sql_type) == LABELS
        assert engine != "sqlite" or by_modules(rules, cells) == [LABELS, LABELS]


def test_a_number_that_could_be_two_codes_gets_no_answer():
    rules = rulegen.parse('IF x = "1.10" THEN "a" ELSE "b" COLUMN x CATEGORY ("1.1", "1.10", "2")')
    assert by_sql("duckdb", rules, [1.1, 2.0], "DOUBLE") == [None, "b"]
    assert by_sql("duckdb", rules, [1.1, 2.0], "FLOAT") == [None, "b"]
    for score in (rules.predict, lambda row: run_numpy(rules.export("numpy"), row, 1)):
        with pytest.raises((rulegen.RulegenError, ValueError), match="'x'"):
            score({"x": np.array([1.1], dtype=np.float32)})


@pytest.mark.parametrize(
    ("declaration", "test", "readable", "unreadable"),
    [
        ("NUMBER", "x > 5", "7", ["abc", "12%", "1,234", "5d", "1_000", "0x10", " -   "]),
        ("WHOLE NUMBER", "x > 5", "7.0", ["1.026", "seven"]),
        ("BOOLEAN", "x = TRUE", "Y", ["maybe", "2"]),
        ("DATE", "x > 2020-01-01", "2024-01-31", ["31/01/2024", "2024-02-30", "45292", "now"]),
    ],
)
@pytest.mark.parametrize("engine", [*ENGINES, "mariadb", "clickhouse", "trino"])
def test_an_unreadable_cell_is_not_a_missing_one(engine, declaration, test, readable, unreadable):
    rules = rulegen.parse(
        f'IF x IS MISSING THEN "missing" IF {test} THEN "yes" ELSE "no" COLUMN x {declaration}'
    )
    known = [readable, None, "", " NA ", "?"]
    assert by_sql(engine, rules, known, "VARCHAR(20)") == ["yes", *["missing"] * 4]
    for cell in unreadable:
        try:
            assert by_sql(engine, rules, [cell], "VARCHAR(20)") == [None], cell
        except rulegen.RulegenError:
            assert engine == "postgres"


def test_a_vote_gives_no_answer_either():
    rules = rulegen.parse('DECIDE BY VOTE IF x > 5 THEN "yes" ELSE "no"')
    assert by_sql("sqlite", rules, ["7", "abc", "NA"]) == ["yes", None, "no"]


def test_sqlite_refuses_the_text_that_it_misreads():
    rules = rulegen.parse('IF x <= 0.044908 THEN "a" IF x >= 0.044908 THEN "b" ELSE "c"')
    other = rulegen.parse('IF x >= 0.044908 THEN "a" ELSE "b"')
    assert {*by_sql("sqlite", rules, ["0.044908"]), *by_sql("sqlite", other, ["0.044908"])} <= {
        "a",
        None,
    }


def test_a_bare_number_is_no_percentage(tmp_path):
    rules, _ = learned(tmp_path, "percent")
    path = saved(tmp_path, x=["5", "50"])
    with pytest.raises(rulegen.RulegenError, match=r"'x'.*--percent points"):
        rules.predict(path)
    assert rules.predict(path, percent="points").tolist() == ["low", "high"]
    assert rules.predict({"x": [0.05, 0.5]}).tolist() == ["low", "high"]
    assert by_sql("sqlite", rules, ["5", "5%"]) == [None, "low"]
    assert by_sql("sqlite", rules, [5.0, 0.05, 0.5], "REAL") == [None, "low", "high"]
    for cells in ([5.0], np.array([0.1, 5.0])):
        with pytest.raises(ValueError, match="'x' holds 5"):
            run_numpy(rules.export("numpy"), {"x": cells}, len(cells))


@pytest.mark.parametrize("name", ["percent", "padded", "day first"])
def test_the_script_reads_the_file_too(tmp_path, name):
    rules, path = learned(tmp_path, name)
    (tmp_path / "score.py").write_text(rules.export("python"), encoding="utf-8")
    scored = subprocess.check_output(
        [sys.executable, "-IS", tmp_path / "score.py"], input=path.read_bytes()
    )
    assert pl.read_csv(scored)["prediction"].to_list() == LABELS


def test_the_script_writes_no_formula(tmp_path):
    rules = rulegen.parse('IF x > 1 THEN "=1+1" ELSE "-1"')
    (tmp_path / "score.py").write_text(rules.export("python"), encoding="utf-8")
    scored = subprocess.check_output([sys.executable, tmp_path / "score.py"], input=b"x\n2\n0\n")
    assert scored.splitlines()[1:] == [b"2,'=1+1,,1", b"0,-1,,0"]


def test_verify_fails_where_the_exports_lack_the_notation(tmp_path, caplog):
    for name, rule, clause in (
        ("padded", 'x = "gold"', "TRIMMED"),
        ("day first", "x > 2024-07-27", ""),
    ):
        rules = rulegen.parse(f'RULES FORMAT 2 IF {rule} THEN "high" ELSE "low"')
        result = rules.verify(saved(tmp_path, x=WRITTEN[name]))
        assert result.n_mismatches >= 3 * 50
        assert clause in caplog.text


def test_verify_runs_the_sql_that_export_writes(monkeypatch):
    rules, database, queries = rulegen.parse('IF x > 1 THEN "a" ELSE "b"'), connect("sqlite"), []
    load("sqlite", {"x": "TEXT"}, {"x": ["2", "NA"]})
    read = database.read
    monkeypatch.setattr(database, "read", lambda sql: queries.append(sql) or read(sql))
    assert rules.verify(db=database, table=TABLE).ok
    for table in (TABLE, None):
        assert any(rules.export("sql", table=table) in query for query in queries)


@pytest.mark.parametrize("name", WRITTEN)
def test_a_folder_of_parquet_files(tmp_path, name):
    rules, _ = learned(tmp_path, name)
    (folder := tmp_path / "parts").mkdir()
    pl.DataFrame({"x": WRITTEN[name], "y": LABELS}).write_parquet(folder / "0.parquet")
    assert rules.evaluate(folder).accuracy == 1
    assert rules.refresh(folder) == rules


@pytest.mark.parametrize("engine", ENGINES)
def test_learning_from_text_in_an_engine(engine, monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 600)
    cells = {
        "x": WRITTEN["day first"] * 10,
        "y": [f"{1000 + 5000 * (label == 'high'):,}.50" for label in LABELS] * 10,
        "w": ["1,000.5"] * N * 10,
    }
    load(engine, dict.fromkeys(cells, "TEXT"), cells)
    there = {"db": connect(engine), "table": TABLE}
    rules = rulegen.fit(**there, target="y", weight="w", task="regression")
    assert {rule.outcome for rule in rules.with_default} == {1000.5, 6000.5}
    assert rules.evaluate(**there).rmse == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_refuses_an_unreadable_cell_before_it_writes(engine):
    rules = rulegen.parse("PREDICT y AS NUMBER IF x > 1 THEN 1.0 ELSE 0.0")
    load(engine, {"x": "TEXT", "y": "TEXT"}, {"x": ["2", "NA", "12%"], "y": ["1", "0", "1"]})
    there = {"db": connect(engine), "table": TABLE}
    for command in (rules.evaluate, rules.refresh, partial(rules.predict, into="lost")):
        with pytest.raises(rulegen.RulegenError, match="'x' holds '12%'"):
            command(**there)
    with pytest.raises(rulegen.RulegenError, match="lost"):
        connect(engine).run("SELECT * FROM lost")

    load(engine, {"x": "TEXT", "y": "TEXT"}, {"x": ["2", "0"], "y": ["1", "lots"]})
    with pytest.raises(rulegen.RulegenError, match=r"'y'.*'lots'"):
        rules.evaluate(**there)


def test_a_target_of_codes_that_became_numbers():
    rules = rulegen.parse('PREDICT y AS ONE OF ("01", "02") IF x > 1 THEN "01" ELSE "02"')
    load("sqlite", {"x": "REAL", "y": "INTEGER"}, {"x": [2.0, 0.0], "y": [1, 2]})
    assert rules.evaluate(db=connect("sqlite"), table=TABLE).accuracy == 1


def test_a_data_frame_with_padding_learns_what_its_file_does(tmp_path):
    frame = pd.DataFrame({"x": [" gold" if n >= 70 else " plain" for n in range(N)], "y": LABELS})
    rules = rulegen.fit(frame, "y", algorithm="cart")
    assert rules.predict(saved(tmp_path, x=["gold", "plain  "])).tolist() == ["high", "low"]


@pytest.mark.parametrize("format", ["pmml", "dmn"])
@pytest.mark.parametrize("name", ["percent", "points"])
def test_rule_engines_refuse_a_notation(tmp_path, format, name):
    with pytest.raises(rulegen.RulegenError, match="cannot read 'x', which is written as"):
        learned(tmp_path, name)[0].export(format)
