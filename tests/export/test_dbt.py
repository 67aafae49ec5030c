"""The dbt model and its tests, built by dbt itself on DuckDB."""

import json
import os
import shutil
import subprocess

import duckdb
import pytest

import rulegen
from rulegen.cli.exporting import write_export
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


@pytest.mark.slow
def test_dbt_build_passes_and_fails_once_a_threshold_is_changed(tmp_path):
    if not shutil.which("dbt"):
        unavailable("dbt is not installed")
    models = tmp_path / "models"
    models.mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        database.execute("CREATE TABLE l AS FROM read_csv(?)", [str(LOANS)])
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


def test_a_name_that_dbt_would_expand_is_refused():
    with pytest.raises(ExportError, match="--rename-input"):
        rulegen.parse("IF `{{ x }}` > 1 THEN 1 ELSE 0").export("dbt_schema", table="t")


def test_no_schema_file_of_the_users_is_replaced(tmp_path):
    def write(name):
        write_export(AWKWARD, "dbt", {"table": "t"}, tmp_path / f"{name}.sql")
        return sorted(path.name for path in tmp_path.glob("*.yml"))

    assert write("a") == write("a") == ["schema.yml"]
    assert write("b") == write("b") == ["b.yml", "schema.yml"]
    (tmp_path / "c.yml").write_text("mine")
    with pytest.raises(OptionError, match="would replace"):
        write("c")
    assert (tmp_path / "c.yml").read_text() == "mine"
    assert not (tmp_path / "c.sql").exists()
