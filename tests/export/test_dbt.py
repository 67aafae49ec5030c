"""The dbt model and its tests, built by dbt itself on DuckDB."""

import json
import os
import re
import shutil
import subprocess

import duckdb
import pytest
import sqlglot
from ruamel.yaml import YAML

import rulegen
from rulegen.cli.exporting import write_export
from rulegen.engines.connecting import connected
from rulegen.export.sql.dialects import DIALECTS
from rulegen.support.errors import ExportError, OptionError
from tests.helpers.shared_data import unavailable
from tests.helpers.tables import LOANS

AWKWARD = rulegen.parse(
    'IF `a b` = "{% raw %}\'" AND day > 2024-01-01 AND seen < 2024-01-01T10:00:00.5 '
    'THEN "{{ 1 / 0 }}" IF vip = TRUE AND n > 9007199254740992 THEN "it\'s \\\\" '
    'IF rate <= 0.105 THEN "env_var(\'x\')" ELSE "{#" COLUMN n WHOLE NUMBER COLUMN day DATE '
    "COLUMN `a b` CATEGORY COLUMN seen TIMESTAMP COLUMN vip BOOLEAN COLUMN rate NUMBER"
)
FILES = {
    "dbt_project.yml": "name: bank\nprofile: bank\nflags: {send_anonymous_usage_stats: false}",
    "profiles.yml": "bank: {target: test, outputs: {test: {type: duckdb, path: bank.duckdb}}}",
    "models/sources.yml": "sources: [{name: raw, schema: main, tables: [{name: odd}, {name: l}]}]",
    "models/loans.sql": "SELECT * FROM {{ source('raw', 'l') }}",
}


def built(project, *arguments):
    """Each model's and test's status."""
    done = subprocess.run(
        ["dbt", "build", "--warn-error", *arguments],
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    results = project / "target" / "run_results.json"
    assert results.exists(), done.stdout + done.stderr
    found = {one["unique_id"]: one["status"] for one in json.loads(results.read_text())["results"]}
    results.unlink()
    print(done.stdout)
    assert bool(done.returncode) == bool(set(found.values()) - {"pass", "success"})
    return found


def project_in(folder):
    """Gives the folder of its models."""
    if not shutil.which("dbt"):
        unavailable("dbt is not installed")
    (folder / "models").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder / "models"


@pytest.mark.slow
def test_dbt_build_passes_and_fails_once_a_threshold_is_changed(tmp_path):
    models = project_in(tmp_path)
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        # Left alone, DuckDB would make a boolean of yes and no, where --plain states text.
        database.execute(
            "CREATE TABLE l AS FROM read_csv(?, types = {'arrears': 'VARCHAR'})", [str(LOANS)]
        )
        # A 4-byte float would round the probe rows, if they took the table's types.
        database.execute(
            "CREATE TABLE odd AS SELECT 'a' AS \"a b\", DATE '2024-01-01' AS day, "
            "TIMESTAMP '2024-01-01' AS seen, true AS vip, 1 AS n, 0.1::FLOAT AS rate"
        )
    rules, card = (rulegen.fit(LOANS, "status", **o) for o in ({}, {"policy": "points"}))
    exports = {
        "scored": (rules, {"table": "loans", "probabilities": True}),
        "plain": (rules, {"table": "l", "source": "raw", "plain": True, "prefix": "Model "}),
        "card": (card, {"table": "loans", "reasons": 2}),
        "amounts": (rulegen.fit(LOANS, "amount", task="regression"), {"table": "loans"}),
        "factors": (
            rulegen.fit(LOANS, "amount", policy="points", loss="gamma"),
            {"table": "loans"},
        ),
        "awkward": (AWKWARD, {"table": "odd", "source": "raw"}),
    }
    for name, (exported, options) in exports.items():
        write_export(exported, "dbt", {"dialect": "duckdb", **options}, models / f"{name}.sql")

    found = built(tmp_path)
    assert set(found.values()) == {"pass", "success"}
    assert sum(name.startswith("unit_test") for name in found) >= len(exports)
    assert sum("accepted_values" in name for name in found) == 10
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        predictions = database.sql("SELECT prediction FROM scored").fetchall()
        assert [one for (one,) in predictions] == rules.predict(LOANS).tolist()
        assert database.sql("SELECT prediction FROM awkward").fetchall() == [("env_var('x')",)]

    model = models / "awkward.sql"
    model.write_text(model.read_text().replace("<= 0.105e0", "<= 0.1050001e0"))
    found = built(tmp_path, "--select", "awkward")
    assert found["unit_test.bank.awkward.awkward_agrees_with_rulegen"] == "fail"


REAL_TYPES = (
    'CREATE OR REPLACE TABLE odd AS SELECT 1 AS id, 0.5::{} AS "RATE", true AS late, 1 AS vip,'
    " '7' AS n, 12 AS code, TIMESTAMPTZ '2024-01-01 00:00:00+00' AS seen"
)
ON_REAL_TYPES = rulegen.parse(
    'IF rate > 0.1 AND late = "yes" THEN "a" IF vip = TRUE AND n > 5 THEN "b" '
    'IF code != "012" AND seen > 2024-01-01T10:00:00 THEN "c" ELSE "d" COLUMN n WHOLE NUMBER '
    "COLUMN rate NUMBER COLUMN vip BOOLEAN COLUMN seen TIMESTAMP "
    'COLUMN late CATEGORY ("no", "yes") TRIMMED COLUMN code CATEGORY ("012", "013") TRIMMED'
)


def test_with_db_the_model_states_and_tests_the_real_types():
    with connected("duckdb") as database:
        database.run(REAL_TYPES.format("FLOAT"))
        options = {"db": database, "table": "main.odd"}
        model, schema = (ON_REAL_TYPES.export(to, **options) for to in ("dbt", "dbt_schema"))
        assert ON_REAL_TYPES.verify(sql=model, **options).ok
    assert '{{ ref("odd") }}' in model
    assert dict(re.findall(r"--   (\w+): (.*)", model)) == {
        "rate": "a 4-byte float",
        "late": "a boolean",
        "vip": "an integer",
        "n": "any type",
        "code": "an integer",
        "seen": "a timestamp with a zone",
    }
    tested = re.findall(r"rulegen_(\w+)_has_the_stated_type", schema)
    assert sorted(tested) == ["code", "late", "rate", "seen", "vip"]


@pytest.mark.slow
def test_a_model_from_db_builds_until_a_type_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    model, file = project_in(tmp_path) / "real.sql", tmp_path / "bank.duckdb"
    options = {"db": f"duckdb:///{file}", "table": "odd", "source": "raw"}
    for number_type, failures in [
        ("FLOAT", []),
        ("DOUBLE", ["real_rulegen_rate_has_the_stated_type"]),
    ]:
        with duckdb.connect(file) as database:
            database.execute(REAL_TYPES.format(number_type))
        if not model.exists():
            write_export(ON_REAL_TYPES, "dbt", options, model)
        found = built(tmp_path, "--select", "real")
        assert found["unit_test.bank.real.real_agrees_with_rulegen"] == "pass"
        failed = [name for name, status in found.items() if status not in ("pass", "success")]
        assert [name.split(".")[2] for name in failed] == failures


def test_a_name_that_dbt_would_expand_is_refused():
    with pytest.raises(ExportError, match="--rename-input"):
        rulegen.parse("IF `{{ x }}` > 1 THEN 1 ELSE 0").export("dbt_schema", table="t")


TYPED = rulegen.parse(
    'IF job = "fixed" AND rate > 0.1 AND age < 30 AND opened > 2024-01-01 AND vip = TRUE '
    'AND seen > 2024-01-01T10:00:00 THEN "bad" ELSE "good" COLUMN job CATEGORY TRIMMED '
    "COLUMN rate NUMBER COLUMN age WHOLE NUMBER COLUMN opened DATE COLUMN vip BOOLEAN "
    "COLUMN seen TIMESTAMP"
)
USUAL = {
    "job": "'fixed '",
    "rate": "0.5::DOUBLE",
    "age": "20",
    "opened": "DATE '2024-06-01'",
    "vip": "true",
    "seen": "TIMESTAMP '2024-06-01'",
}
# The model runs on each of these without an error.
OTHER = {
    "job": "'FIXED' COLLATE NOCASE",
    "rate": "0.1::FLOAT",
    "age": "'NaN'::DOUBLE",
    "opened": "TIMESTAMP '2024-01-01 10:00:00'",
    "vip": "2",
    "seen": "TIMESTAMPTZ '2024-06-01 00:00:00+00'",
}


@pytest.mark.slow
def test_dbt_build_fails_on_each_column_of_another_type_and_keeps_the_users_config(tmp_path):
    models = project_in(tmp_path)

    def build_on(cells):
        with duckdb.connect(tmp_path / "bank.duckdb") as database:
            items = ", ".join(f"{cell} AS {name}" for name, cell in cells.items())
            database.execute(f"CREATE OR REPLACE VIEW odd AS SELECT {items}")
        return built(tmp_path, "--select", "scored")

    model = models / "scored.sql"
    options = {"dialect": "duckdb", "table": "odd", "source": "raw", "plain": True}
    write_export(TYPED, "dbt", options, model)
    model.write_text("{{ config(materialized='table', alias='mine') }}\n" + model.read_text())
    write_export(TYPED, "dbt", options | {"probabilities": True}, model)

    assert set(build_on(USUAL).values()) == {"pass", "success"}
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        assert database.sql("SELECT prediction FROM mine").fetchall() == [("bad",)]
    failed = {name.split(".")[2] for name, status in build_on(OTHER).items() if status == "fail"}
    assert failed == {f"scored_rulegen_{name}_has_the_stated_type" for name in OTHER}


@pytest.mark.slow(quick="clickhouse|snowflake")
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_stated_type_has_a_test_that_parses(dialect):
    options = {"dialect": dialect, "table": "t", "plain": True}
    stated = re.findall(r"^--   (\w+): (?!any type)", TYPED.export("dbt", **options), re.MULTILINE)
    (model,) = YAML().load(TYPED.export("dbt_schema", **options))["models"]
    fields = [test["relationships"]["arguments"]["field"] for test in model["data_tests"]]
    trees = [sqlglot.parse_one(field, read=dialect) for field in fields]
    assert [tree.find(sqlglot.exp.Column).name for tree in trees] == stated
    assert len(stated) >= 4


def test_snowflakes_outputs_can_be_named_without_quotes():
    options = {"dialect": "snowflake", "table": "t", "rename_output": {"confidence": "sure"}}
    query = re.sub("{{.*}}", "t", TYPED.export("dbt", **options))
    assert sqlglot.parse_one(query, "snowflake").named_selects[1:] == ["PREDICTION", "sure", "RULE"]
    (test,) = YAML().load(TYPED.export("dbt_schema", **options))["unit_tests"]
    assert list(test["expect"]["rows"][0]) == ["probe", "PREDICTION", "RULE"]


@pytest.mark.slow(quick="True")
@pytest.mark.parametrize("plain", [False, True])
def test_verify_takes_the_model_as_it_is(plain):
    rules = rulegen.parse('IF job = "{{ a }}" AND rate > 0.5 THEN "{#" ELSE "good"')
    model = (
        "{{ config(schema=var('x'), meta={'a': {'b': 1}}, post_hook=\"grant {{ this }}\") }}\n"
        "{# Ours #}\n"
        + rules.export("dbt", dialect="duckdb", table="l", source="raw", plain=plain)
        + "{% if is_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}"
    )
    assert rules.verify(db="duckdb", sql=model).ok
    assert not rules.verify(db="duckdb", sql=model.replace("> 0.5", "> 0.6")).ok
    with connected("duckdb") as database:
        database.run("CREATE TABLE real_one AS SELECT '{{ a }}' AS job, 0.7::DOUBLE AS rate")
        database.run("CREATE TABLE narrow AS SELECT job, rate::FLOAT AS rate FROM real_one")
        result = rules.verify(db=database, table="main.real_one", sql=model)
        assert (result.ok, result.rows) == (True, {"rows of main.real_one": 1})
        wrong = rules.verify(db=database, table="narrow", sql=model).wrong_types
        assert [one.column for one in wrong] == ["rate"] * plain


@pytest.mark.parametrize("added", ["WHERE {{ my_filter() }}", "JOIN {{ ref('other') }} ON true"])
def test_verify_says_what_to_do_with_a_model_that_only_dbt_can_compile(added):
    with pytest.raises(OptionError, match="dbt compile"):
        TYPED.verify(sql=TYPED.export("dbt", table="t") + added)
