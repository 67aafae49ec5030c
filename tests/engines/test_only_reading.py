"""The SQL that a user gives to verify can only read."""

import uuid
from contextlib import closing

import pytest

import rulegen
from rulegen.engines import connecting
from rulegen.engines.statement import Reading, reading_of
from rulegen.export.sql.dialects import DIALECTS
from tests.helpers.databases import SQL_ENGINES, TABLE, address, connect, load, run_sql

RULES = rulegen.parse("IF x > 1 THEN 1 ELSE 0")
QUERY = f"SELECT x, CASE WHEN x > 1 THEN 1 ELSE 0 END AS prediction FROM {TABLE}"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("-- a; b\ncase when x then ';' end ;\n-- c", ("case when x then ';' end", True, ())),
        ("(CASE WHEN x THEN 1 END)", ("(CASE WHEN x THEN 1 END)", True, ())),
        ('select  1 from A."B"', ('select  1 from A."B"', False, (("a", "B"),))),
        (
            'create view "x AS y" as(select * from t);',
            ("(select * from t)", False, (("t",),), '"x AS y"'),
        ),
        (
            "WITH t AS (SELECT * FROM t), u AS (SELECT * FROM t) SELECT * FROM u, v",
            (
                "WITH t AS (SELECT * FROM t), u AS (SELECT * FROM t) SELECT * FROM u, v",
                False,
                (("v",), ("t",)),
            ),
        ),
    ],
)
def test_the_users_own_text_is_kept(sql, expected):
    assert reading_of(sql, "postgres") == Reading(*expected)


@pytest.mark.parametrize(
    ("dialect", "sql", "cause"),
    [
        ("duckdb", "SELECT 1; DELETE FROM t", "more than one"),
        ("duckdb", "CREATE VIEW v AS\nSELECT 1; DROP TABLE t", "more than one"),
        ("duckdb", "CASE WHEN x THEN 1 END FROM t; DELETE FROM t; SELECT 1", "more than one"),
        ("duckdb", "CASE WHEN x THEN 1 END, 2", "cannot be read"),
        ("duckdb", "CREATE TABLE v AS SELECT 1", "none of these"),
        ("duckdb", "CREATE VIEW v (rule, prediction) AS SELECT 1, 2", "renames"),
        ("duckdb", "-- nothing", "empty"),
        ("duckdb", "SELECT 'a", "not closed"),
        ("sqlite", "WITH a AS (SELECT 1) DELETE FROM t", "none of these"),
        ("postgres", "WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a", "would write"),
        ("postgres", "SELECT * INTO u FROM t", "would write"),
        ("postgres", "SELECT * FROM t FOR UPDATE", "lock"),
        ("mysql", "SELECT 1 /*!50000 INTO @x */ FROM t", "comment"),
        ("mysql", "SELECT * FROM t INTO OUTFILE 'rows'", "cannot be read"),
        ("clickhouse", "SELECT * FROM t INTO OUTFILE 'rows'", "cannot be read"),
        ("tsql", "SELECT 1 DELETE FROM t", "more than one"),
        ("spark", "FROM t INSERT OVERWRITE TABLE u SELECT *", "Nothing was run"),
    ],
)
def test_anything_else_is_refused_with_the_cause(dialect, sql, cause):
    with pytest.raises(rulegen.RulegenError, match=cause):
        reading_of(sql, dialect)


@pytest.fixture(scope="module")
def rule_sets():
    awkward = """
        IF `a;b` = "it's; \\\\ é" AND day <= 2024-03-01 THEN "x;"
        IF vip = TRUE AND seen > 2024-03-01T10:00:00 AND `delete` IS MISSING THEN "y"
        ELSE "z"
    """
    return [
        rulegen.parse(awkward),
        rulegen.parse(
            'DECIDE BY VOTE IF x > 1 THEN "a" WITH 2 VOTES IF z = "k" THEN "b" WITH 1 VOTE ELSE "b"'
        ),
        rulegen.parse(" ".join(f"IF x <= {n} THEN {n}" for n in range(40)) + " ELSE 0"),
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_export_is_accepted(dialect, rule_sets):
    for rules in rule_sets:
        # BigQuery has no column with a semicolon in its name.
        renamed = {"a;b": "ab"} if dialect == "bigquery" and "a;b" in rules.columns_by_name else {}
        expression = rules.export("sql", dialect=dialect, rename_input=renamed)
        assert reading_of(expression, dialect) == (expression.strip(), True, (), "")
        view = rules.export("sql", dialect=dialect, table="s.T", view="v", rename_input=renamed)
        query = view.partition(" AS\n")[2].strip()
        text, is_expression, tables, _ = reading_of(view, dialect)
        assert (text, is_expression, set(tables) - {("DUAL",)}) == (query, False, {("s", "T")})


def test_deep_nesting_is_accepted():
    sql = "CASE WHEN x THEN " * 500 + "1" + " END" * 500
    assert reading_of(sql, "postgres").text == sql


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "clickhouse"])
def test_verify_runs_no_second_statement(engine):
    load(engine, {"x": "INTEGER"}, {"x": [1, 2]})
    with pytest.raises(rulegen.RulegenError) as caught:
        RULES.verify(
            db=connect(engine),
            table=TABLE,
            sql=f"{QUERY}) a; TRUNCATE TABLE {TABLE}; SELECT * FROM ({QUERY}",
        )
    assert run_sql(engine, f"SELECT COUNT(*) FROM {TABLE}").rows == [(2,)]
    assert "more than one statement" in str(caught.value)


@pytest.mark.parametrize("engine", [*SQL_ENGINES, "trino"])
def test_the_engine_itself_refuses_to_write(engine):
    database, name = connect(engine), f"kept_{uuid.uuid4().hex}"
    load(engine, {"x": "INTEGER"}, {"x": [1, 2]})
    database.run(f"CREATE TABLE {name} AS SELECT 1 AS x")
    try:
        for sql in (
            f"INSERT INTO {name} SELECT 2",
            f"DROP TABLE {name}",
            f"SELECT 1; COMMIT; DROP TABLE {name}",
            f"SELECT 1); DROP TABLE {name}; SELECT (1",
        ):
            with pytest.raises(rulegen.RulegenError):
                database.read(sql)
        assert sorted(database.read(f"SELECT x, '%;' FROM {TABLE}").rows) == [(1, "%;"), (2, "%;")]
        database.run(f"INSERT INTO {name} SELECT 3")
        assert sorted(database.run(f"SELECT x FROM {name}").rows) == [(1,), (3,)]
    finally:
        database.run(f"DROP TABLE IF EXISTS {name}")


def test_trino_is_in_a_read_only_transaction():
    with pytest.raises(rulegen.RulegenError, match="read-only transaction"):
        connect("trino").read("CREATE TABLE never AS SELECT 1 AS x")


@pytest.mark.parametrize(
    ("engine", "body"),
    [
        ("postgres", "LANGUAGE sql AS 'DELETE FROM {}; SELECT 0'"),
        ("mysql", "DETERMINISTIC BEGIN DELETE FROM {}; RETURN 0; END"),
        ("mariadb", "DETERMINISTIC BEGIN DELETE FROM {}; RETURN 0; END"),
    ],
)
def test_a_function_in_the_query_cannot_write(engine, body):
    name = f"kept_{uuid.uuid4().hex}"
    with closing(connecting.connect(address(engine))) as database:
        database.run(f"CREATE TABLE {name} AS SELECT 1 AS x")
        database.run(f"CREATE FUNCTION {name}() RETURNS INTEGER {body.format(name)}")
        try:
            with pytest.raises(rulegen.RulegenError, match=r"(?i)read.only transaction"):
                RULES.verify(db=database, sql=f"CASE WHEN x > 1 THEN 1 ELSE {name}() END")
            assert database.run(f"SELECT x FROM {name}").rows == [(1,)]
        finally:
            database.run(f"DROP FUNCTION {name}")
            database.run(f"DROP TABLE {name}")


def test_probe_rows_never_reach_the_table_that_they_stand_in_for():
    name = f"kept_{uuid.uuid4().hex}"
    with closing(connecting.connect(address("postgres"))) as database:
        database.run(f"CREATE TABLE {name} AS SELECT 0 AS rulegen_position, 1.5::float8 AS x")
        database.run("SET search_path = public, pg_temp")
        try:
            with pytest.raises(rulegen.RulegenError, match="each row once"):
                RULES.verify(db=database, sql=RULES.export("sql", dialect="postgres", table=name))
            assert database.run(f"SELECT x FROM {name}").rows == [(1.5,)]
        finally:
            database.run(f"DROP TABLE IF EXISTS public.{name}")
