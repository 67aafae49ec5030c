"""An ensemble that is too large for one statement or one Java class is split, and still agrees."""

import re
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import duckdb
import numpy as np
import pytest
import sqlglot
from lightgbm import LGBMClassifier

import rulegen
from rulegen.cli.exporting import write_export
from rulegen.export.code import java
from rulegen.export.sql.dialect import Limits
from rulegen.export.sql.dialects import DIALECTS
from rulegen.support.errors import ExportError
from tests.export.test_dbt import built, project_in
from tests.helpers.databases import address, connect
from tests.helpers.models import NUMBERS, table
from tests.helpers.programs import run_program

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.slow]


@cache
def case(n_trees, target="three"):
    """The rules, their rows and the library's probabilities. Each tree has about 25 leaves."""
    inputs, labels = table()[0][NUMBERS], table()[1][target]
    model = LGBMClassifier(
        n_estimators=n_trees, min_child_samples=8, learning_rate=0.02, verbose=-1
    )
    rules = rulegen.from_sklearn(model.fit(inputs, labels), list(inputs))
    return rules, inputs, model.predict_proba(inputs)


@pytest.fixture
def small_duckdb(monkeypatch):
    limited = replace(DIALECTS["duckdb"], limits=Limits(most_leaves=200))
    monkeypatch.setitem(DIALECTS, "duckdb", limited)


@pytest.mark.parametrize("dialect", ["bigquery", "clickhouse", "athena"])
def test_each_view_of_a_chain_is_within_the_engines_limit(dialect):
    script = case(100)[0].export(dialect=dialect, table="bank.loans", view="bank.scored")
    statements = script.split(";\n\n")
    assert len(statements) > 2
    assert max(len(one.encode()) for one in statements) <= 262_144
    last = sqlglot.parse_one(statements[-1], read=dialect)
    assert last.this.name == "scored"
    assert f"scored_part_{len(statements) - 1}" in {
        t.name for t in last.find_all(sqlglot.exp.Table)
    }


def test_without_a_view_the_refusal_names_the_chain():
    with pytest.raises(ExportError, match="into a chain, add --table and --view"):
        case(100)[0].export(dialect="athena", table="loans")


@pytest.mark.usefixtures("small_duckdb")
@pytest.mark.parametrize("target", ["two", "three"])
def test_a_chain_gives_the_librarys_answers_and_none_for_an_unreadable_cell(target, tmp_path):
    rules, inputs, expected = case({"two": 15, "three": 5}[target], target)
    rows = inputs.astype({"age": object}).assign(n=range(len(inputs)))
    rows["age"] = ["old", *(None if x != x else str(x) for x in inputs["age"][1:])]
    script = rules.export(dialect="duckdb", table="loans", view="scored", probabilities=True)
    assert script.count("CREATE VIEW") > 2
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        database.from_df(rows).create("loans")
        database.execute(script)
        found = database.sql("SELECT COLUMNS('^probability_') FROM scored ORDER BY n").fetchall()
        database.execute("DELETE FROM loans WHERE n = 0")
    assert set(found[0]) == {None}
    np.testing.assert_allclose(np.array(found[1:]), expected[1:], atol=1e-6)
    deployed = {"db": f"duckdb:///{tmp_path / 'bank.duckdb'}", "table": "scored", "scored": True}
    assert rules.verify(**deployed).ok
    assert not replace(rules, rules=rules.rules[:-1]).verify(**deployed).ok


def test_verify_runs_a_fresh_chain_and_a_given_one(monkeypatch):
    rules, engine = case(4)[0], address("clickhouse")
    limited = replace(DIALECTS["clickhouse"], limits=Limits(most_leaves=150))
    monkeypatch.setitem(DIALECTS, "clickhouse", limited)
    monkeypatch.setattr(
        "rulegen.engines.verification.checking_other_runtimes", lambda *_: nullcontext()
    )
    script = rules.export(dialect="clickhouse", table="loans", view="scored")
    assert script.count("CREATE VIEW") > 2
    assert rules.verify(db=engine).ok
    assert rules.verify(db=engine, sql=script).ok
    assert not rules.verify(db=engine, sql=re.sub(r"THEN (\d{5})", r"THEN -\1", script, count=1)).ok


@pytest.mark.usefixtures("small_duckdb")
def test_dbt_builds_a_chain_of_models(tmp_path):
    models, (rules, inputs, expected) = project_in(tmp_path), case(4)
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        database.from_df(inputs).create("l")
    options = {"dialect": "duckdb", "table": "loans", "probabilities": True}
    write_export(rules, "dbt", options, models / "scored.sql")
    found = built(tmp_path)
    assert set(found.values()) == {"pass", "success"}
    assert {"model.bank.scored_part_2", "model.bank.scored"} <= found.keys()
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        shares = database.sql("SELECT COLUMNS('^probability_') FROM scored").fetchall()
    np.testing.assert_allclose(np.array(shares), expected, atol=1e-6)


def test_spark_interprets_the_sum_of_many_leaves(monkeypatch):
    (rules, inputs, expected), spark = case(4), DIALECTS["spark"]
    early = replace(spark.query, interpreted=(10, spark.query.interpreted[1]))
    monkeypatch.setitem(DIALECTS, "spark", replace(spark, query=early))
    assert "zip_with" in rules.export(dialect="spark", table="loans")
    scored = rules.predict(connect("spark").session.createDataFrame(inputs), probabilities=True)
    np.testing.assert_allclose([row[-4:-1] for row in scored.collect()], expected, atol=1e-6)


@pytest.mark.runtimes
def test_java_goes_on_in_inner_classes(monkeypatch):
    monkeypatch.setattr(java, "_LITERALS_IN_A_CLASS", 300)
    rules, inputs, expected = case(12)
    assert "private final class Part3" in rules.export("java")
    cells = {name: inputs[name].tolist() for name in inputs}
    answers = run_program("java", rules, cells, len(inputs))
    np.testing.assert_allclose([one.probabilities for one in answers], expected, atol=1e-6)


def test_check_does_not_call_repeated_leaves_duplicates():
    rules = case(4)[0]
    assert len({rule.conditions for rule in rules.rules}) < len(rules.rules)
    assert rules.check().findings == []
