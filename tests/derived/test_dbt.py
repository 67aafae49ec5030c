"""Examples as dbt's unit tests, and further outputs in its schema file."""

import duckdb
import pytest
from ruamel.yaml import YAML

import rulegen
from rulegen.cli.exporting import write_export
from tests.export.test_dbt import built, project_in
from tests.helpers.shared_data import ROOT

POLICY = (ROOT / "examples" / "credit_policy.rules").read_text()
EVERY_TYPE = """
    IF a > 1 THEN "big" SET third = a / 3, due = d, seen = t, vip = TRUE, said = "it's"
    ELSE "small" SET days = DAYS(d, t)
    EXAMPLE "Ünï: {{ x }}": a = 2, d = 2024-01-31, t = 2024-01-31 10:00:00.5 GIVES "big"
        SET third = 0.6666666666666666, due = 2024-01-31, seen = 2024-01-31 10:00:00.5, vip = TRUE,
        said = "it's", days = MISSING
    COLUMN a NUMBER COLUMN d DATE COLUMN t TIMESTAMP
"""
OPTIONS = {"dialect": "duckdb", "table": "l", "source": "raw"}


def exported(text, model, **options):
    write_export(rulegen.parse(text), "dbt", OPTIONS | options, model)
    return YAML(typ="safe").load(model.with_name("schema.yml"))


@pytest.mark.slow
def test_an_example_compares_only_what_it_states_and_goes_when_it_does(tmp_path):
    schema = exported(POLICY, tmp_path / "m.sql", prefix="x_")
    expected = {test["name"]: test["expect"]["rows"] for test in schema["unit_tests"]}
    assert len(expected) == 7
    assert expected["m_rulegen_example_a_blank_application"] == [
        {"x_prediction": "refer", "x_rule": 20}
    ]
    assert expected["m_rulegen_example_exactly_40_is_allowed"] == [
        {"x_prediction": "approve", "x_limit": 15000}
    ]
    columns = {column["name"]: column for column in schema["models"][0]["columns"]}
    assert columns["x_reason"]["description"].startswith("The name of the rule")
    (codes,) = columns["x_code"]["data_tests"]
    assert codes["accepted_values"]["arguments"]["values"] == ["'R01'", "'R04'", "'R07'", "'R09'"]

    edited = POLICY.replace("A blank application", "Nothing").replace("AS reason", "AS why")
    again = exported(edited, tmp_path / "m.sql", prefix="x_")
    (tmp_path / "new").mkdir()
    fresh = exported(edited, tmp_path / "new" / "m.sql", prefix="x_")
    described = (sorted(map(str, one["models"][0]["columns"])) for one in (again, fresh))
    assert next(described) == next(described)
    assert sorted(map(str, again["unit_tests"])) == sorted(map(str, fresh["unit_tests"]))


@pytest.mark.slow
def test_dbt_runs_the_examples_and_fails_on_a_wrong_one(tmp_path):
    models = project_in(tmp_path)
    with duckdb.connect(tmp_path / "bank.duckdb") as database:
        database.execute(
            "CREATE TABLE l AS SELECT 'DE' AS country, false AS fraud, 900 AS income, 1 AS debt, "
            "5 AS amount, 9 AS credit_limit, 'a@b.org' AS email, DATE '2025-01-01' AS opened, "
            "opened AS applied, 2 AS a, opened AS d, TIMESTAMP '2025-01-02' AS t"
        )
    wrong = POLICY.replace("SET limit = 15000", "SET limit = 15001")
    exported(wrong, models / "policy.sql", plain=True)
    exported(EVERY_TYPE, models / "types.sql")
    found = built(tmp_path)
    assert sum("rulegen_example" in name for name in found) == 7
    assert [name for name, status in found.items() if status in ("fail", "error")] == [
        "unit_test.bank.policy.policy_rulegen_example_exactly_40_is_allowed"
    ]
    assert found["model.bank.types"] == "success"
