import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import rulegen
from rulegen.rules.columns import Kind
from tests.helpers.databases import SQL_ENGINES, address, connect, load, run_sql
from tests.helpers.tables import LOANS

RULES = rulegen.parse("""
    IF income <= 102.5 AND job != "fixed" THEN "bad"
    IF (age > 60 OR age IS MISSING) AND opened <= 2024-03-01 THEN "bad"
    IF age > 30 AND income > 50 THEN "review"
    IF vip = TRUE THEN "vip"
    ELSE "good"
""")


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_probes_reach_every_rule_and_leave_nothing_behind(engine):
    database = connect(engine)
    result = RULES.verify(db=database)
    assert (result.ok, result.unreached) == (True, [])
    assert result.rows["probe rows"] > 20
    if engine in ("duckdb", "spark"):
        assert not [row for row in run_sql(engine, "SHOW TABLES").rows if "rulegen" in str(row)]


def swapped(rules):
    first, second, third, fourth = rules.rules
    return replace(rules, rules=(first, third, second, fourth))


@pytest.mark.parametrize("table", [None, "loans"])
@pytest.mark.parametrize(
    "fault",
    [
        lambda export: (
            export(RULES).replace("<= 102.5", "< 102.5").replace("<= CAST(102.5", "< CAST(102.5")
        ),
        lambda export: export(RULES).replace("IS NULL", "IS NULL AND 1 = 0"),
        lambda export: export(swapped(RULES)),
    ],
    ids=["flipped bound", "dropped NULL guard", "swapped rules"],
)
def test_probes_alone_catch_a_fault_in_sql(fault, table):
    def export(rules):
        return rules.export("sql", table=table)

    assert RULES.verify(sql=export(RULES)).ok
    result = RULES.verify(sql=fault(export))
    assert {mismatch.output for mismatch in result.mismatches} == {"SQL on SQLite"}


def test_probes_alone_catch_each_flipped_bound_in_python():
    rules = rulegen.fit(LOANS, "status", max_rules=3)
    head, _, body = rules.export("python").partition("# Rule 1")
    places = [at for at in range(body.index("# Otherwise")) if body.startswith(("<= ", "> "), at)]
    assert len(places) > 2
    for at in places:
        flipped = body[:at] + ("<" + body[at + 2 :] if body[at] == "<" else ">=" + body[at + 1 :])
        assert not rules.verify(python=f"{head}# Rule 1{flipped}").ok


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_a_table_is_checked_in_its_real_types(engine):
    rules = rulegen.parse('IF x <= 0.1 THEN 1 IF job = "a" THEN 2 ELSE 0')
    types = {
        "x": "FLOAT" if engine != "postgres" else "FLOAT4",
        "work": connect(engine).sql_type(Kind.TEXT),
    }
    load(engine, types, {"x": [0.1, 5.0, None], "work": ["a", "A", "a"]})
    result = rules.verify(db=connect(engine), table="scored_rows", rename_input={"job": "work"})
    assert (result.ok, result.rows) == (True, {"rows of scored_rows": 3})


def test_a_file_is_only_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "bank.db")) as connection:
        connection.executescript("CREATE TABLE t (x, rule); INSERT INTO t VALUES ('many', 1)")
    before, rules = (tmp_path / "bank.db").read_bytes(), rulegen.parse("IF x > 1 THEN 1 ELSE 0")
    options = {"db": f"sqlite:///{tmp_path}/bank.db", "table": "t"}
    with pytest.raises(rulegen.RulegenError, match="already has a column 'rule'"):
        rules.verify(**options)
    with pytest.raises(rulegen.RulegenError, match="'many' is not a number"):
        rules.verify(**options, prefix="model_")
    with pytest.raises(rulegen.RulegenError, match="unable to open"):
        rules.verify(db=f"sqlite:///{tmp_path}/absent.db")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@/bank?host={folder}",
        "postgresql://me:s3@cret@/bank?host={folder}",
        "postgresql:///bank?host={folder}&password=s3cret&s3cret=1",
        "postgresql://me:s3cret",
        "mysql://me:s3cret@/bank?unix_socket={folder}/none",
        "me:s3cret@nowhere",
    ],
)
def test_a_password_is_never_shown(url, tmp_path):
    with pytest.raises(rulegen.RulegenError) as caught:
        RULES.verify(db=url.format(folder=tmp_path))
    assert "cret" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_a_server_is_reached_by_its_url():
    assert RULES.verify(db=address("postgres")).ok


def test_a_given_query_is_checked_for_what_it_is(tmp_path):
    rules, renamed = rulegen.parse("IF x > 1 THEN 1 ELSE 0"), {"rule": "why"}
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT 2 AS X; CREATE TABLE none (x)")
    db = f"sqlite+pysqlite:///{tmp_path}/a.db"
    view = rules.export("sql", table="t", view="v", rename_output=renamed)
    assert rules.verify(sql=view).not_compared == ["rule"]
    result = rules.verify(sql=view, db=db, table="t", rename_output=renamed)
    assert (result.ok, result.not_compared) == (True, [])
    refused = {
        "does not read 'none'": {"sql": view, "table": "none"},
        "no rows": {"table": "none"},
        "takes a CASE": {"sql": "DROP TABLE t"},
    }
    for message, options in refused.items():
        with pytest.raises(rulegen.RulegenError, match=message):
            rules.verify(db=db, **options)


def test_a_url_in_place_of_a_file_is_not_shown():
    with pytest.raises(rulegen.RulegenError, match="use --db") as caught:
        RULES.verify("postgresql://me:s3cret@/bank")
    assert "cret" not in str(caught.value)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "mysql"])
def test_blanks_among_numbers_held_as_text_are_missing(engine):
    load(engine, {"x": "VARCHAR(9)"}, {"x": ["", "0", "9", "NA"]})
    rules = rulegen.parse("IF x <= 5.5 THEN 1 IF x IS MISSING THEN 2 ELSE 0")
    assert rules.verify(db=connect(engine), table="scored_rows").ok


def test_a_file_for_another_engine_gets_a_note_before_it_fails(caplog):
    rules = rulegen.parse('IF x > 1 THEN "a" ELSE "b"')
    with pytest.raises(rulegen.RulegenError):
        rules.verify(sql=rules.export(dialect="duckdb", table="t"))
    assert "written for DuckDB, but is run on SQLite" in caplog.text


@pytest.mark.parametrize("kind", ["sql", "python"])
def test_a_file_from_other_rules_gets_a_note(kind, caplog):
    old, new = (rulegen.parse(f'IF x > {bound} THEN "a" ELSE "b"') for bound in (1, 2))
    assert old.verify(**{kind: old.export(kind)}).ok
    assert not caplog.text
    assert not new.verify(**{kind: old.export(kind)}).ok
    assert "was exported from other rules" in caplog.text


def test_a_query_without_the_prediction_is_told_the_option():
    rules = rulegen.parse('IF x > 1 THEN "a" ELSE "b"')
    query = "SELECT t.*, CASE WHEN x > 1 THEN 'a' ELSE 'b' END AS decision FROM t"
    with pytest.raises(rulegen.RulegenError, match="--rename-output prediction=decision"):
        rules.verify(sql=query)
    assert rules.verify(sql=query, rename_output={"prediction": "decision"}).ok
