"""Running every output for real, and comparing it with scoring in memory."""

import json
import math
import os
import pickle
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from rulegen.export.formats import render
from rulegen.parse.rule_text import parse_rules
from rulegen.rules.columns import Kind, Values
from rulegen.rules.scoring import Rows, decide
from tests.shared_data import unavailable

SQL_ENGINES = ("sqlite", "duckdb", "postgres")
ENGINES = ("text", "python", *SQL_ENGINES)
TABLE = "scored_rows"

_PREFIX = "rulegen_"
_SQL_TYPES = {
    Kind.NUMBER: "DOUBLE PRECISION",
    Kind.INTEGER: "BIGINT",
    Kind.TEXT: "TEXT",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}
_DTYPES = {
    Kind.NUMBER: "float64",
    Kind.INTEGER: "int64",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "datetime64[D]",
    Kind.TIMESTAMP: "datetime64[us]",
}
_PYTHON_RUNNER = """
import json, pickle, runpy, sys
module = runpy.run_path(sys.argv[1])
cells, count = pickle.load(sys.stdin.buffer)
rows = [{name: values[index] for name, values in cells.items()} for index in range(count)]
decisions = [module["decide"](row) for row in rows]
assert [module["predict"](row) for row in rows[:100]] == [one.prediction for one in decisions[:100]]
print(json.dumps([[d.prediction, d.confidence, d.rule, d.probabilities] for d in decisions]))
"""


def typed_rows(columns, cells, count=None):
    """Rows from lists of Python values by column name, with None for a missing one."""
    typed = {column.name: _values(column.kind, cells[column.name]) for column in columns}
    return Rows(typed, len(next(iter(cells.values()))) if count is None else count)


def _values(kind, cells):
    missing = np.array([cell is None for cell in cells], dtype=bool)
    if kind is Kind.TEXT:
        labels = tuple(sorted({cell for cell in cells if cell is not None}))
        codes = [0 if cell is None else labels.index(cell) for cell in cells]
        return Values(np.array(codes, dtype=np.int32), missing, labels)
    fractions = kind is Kind.INTEGER and any(isinstance(cell, float) for cell in cells)
    filled = [0 if cell is None else cell for cell in cells]
    return Values(np.array(filled, dtype="float64" if fractions else _DTYPES[kind]), missing)


def plain_cells(rule_set, rows):
    """The columns that the rules use, as lists of Python values."""
    cells = {}
    for column in rule_set.used_columns:
        values = rows.columns[column.name]
        pairs = zip(values.data.tolist(), values.missing.tolist(), strict=True)
        cells[column.name] = [
            None if missing else values.labels[cell] if values.labels else cell
            for cell, missing in pairs
        ]
    return cells


def sql_types(rule_set, rows):
    return {
        column.name: _SQL_TYPES[
            Kind.NUMBER if rows.columns[column.name].data.dtype.kind == "f" else column.kind
        ]
        for column in rule_set.used_columns
    }


@cache
def connect(engine):
    """One connection for each process. Its tables are temporary, so workers never collide."""
    if engine == "sqlite":
        return sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)
    if engine == "duckdb":
        import duckdb

        connection = duckdb.connect(config={"threads": 2})
    else:
        import psycopg

        address = os.environ.get("RULEGEN_TEST_POSTGRES")
        if not address:
            unavailable("set RULEGEN_TEST_POSTGRES to a PostgreSQL connection string")
        connection = psycopg.connect(address, autocommit=True, prepare_threshold=None)
        connection.execute("SET jit = off")
    # An answer that leans on the session's time zone shows up anywhere but in UTC.
    connection.execute("SET TIME ZONE 'America/New_York'")
    return connection


def load(engine, types, cells, table=TABLE):
    """Replace the table. `types` and `cells` give each column's SQL type and its values."""
    connection = connect(engine)
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in types}
    connection.execute(f"DROP TABLE IF EXISTS {table}")
    declared = ", ".join(f"{quoted[name]} {sql_type}" for name, sql_type in types.items())
    connection.execute(f"CREATE TEMPORARY TABLE {table} ({declared})")
    columns = [cells[name] for name in types]
    if engine == "sqlite":
        stored = [[str(v) if isinstance(v, date) else v for v in column] for column in columns]
        marks = ", ".join("?" * len(columns))
        connection.executemany(f"INSERT INTO {table} VALUES ({marks})", zip(*stored, strict=True))
    elif engine == "duckdb":
        import pyarrow as pa

        connection.register("incoming", pa.table({f"c{i}": c for i, c in enumerate(columns)}))
        connection.execute(f"INSERT INTO {table} SELECT * FROM incoming")
    else:
        with (
            closing(connection.cursor()) as cursor,
            cursor.copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in zip(*columns, strict=True):
                copy.write_row(row)


def run_sql(engine, query):
    """The names of the result's columns, and its rows."""
    cursor = connect(engine).execute(query)
    return [column[0] for column in cursor.description], cursor.fetchall()


def run_python(source, cells, count):
    """Each row's (prediction, confidence, rule, probabilities), from a bare interpreter."""
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "rules.py")
        module.write_bytes(source.encode())
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-W", "error", "-c", _PYTHON_RUNNER, module],
            input=pickle.dumps((cells, count)),
            capture_output=True,
            check=False,
        )
    assert done.returncode == 0, done.stderr.decode()
    return [(*answer[:3], answer[3] and tuple(answer[3])) for answer in json.loads(done.stdout)]


def in_memory(rule_set, rows):
    """Each row's (prediction, confidence, rule, probabilities), with None for what is unknown."""
    decisions = decide(rule_set, rows)
    confidence = [None if math.isnan(value) else value for value in decisions.confidence.tolist()]
    probabilities = [
        None if known is None else tuple(shares)
        for known, shares in zip(confidence, decisions.probabilities.tolist(), strict=True)
    ]
    columns = decisions.prediction.tolist(), confidence, decisions.rule.tolist(), probabilities
    return list(zip(*columns, strict=True))


def assert_outputs_agree(rule_set, rows, engines=ENGINES, *, cells=None, types=None):
    """Each engine, running its export, gives every row the answer that memory gives it.

    `cells` and `types` store some columns in another form than their kind's own.
    """
    expected = in_memory(rule_set, rows)
    cells = plain_cells(rule_set, rows) | (cells or {})
    for engine in [engines] if isinstance(engines, str) else engines:
        if engine == "text":
            imported = parse_rules(render(rule_set, "text"))
            # Field by field, so that a subclass of RuleSet can be checked too.
            assert vars(imported) == {field: getattr(rule_set, field) for field in vars(imported)}
            _assert_same(engine, in_memory(imported, rows), expected, cells)
        elif engine == "python":
            answers = run_python(render(rule_set, "python"), cells, rows.count)
            _assert_same(engine, answers, expected, cells)
        else:
            _check_sql(engine, rule_set, sql_types(rule_set, rows) | (types or {}), cells, expected)


def _check_sql(engine, rule_set, types, cells, expected):
    position = f"{_PREFIX}row"
    load(engine, {position: "INTEGER"} | types, {position: list(range(len(expected)))} | cells)
    if engine == "sqlite":
        # SQLite has no booleans.
        expected = [(int(p) if isinstance(p, bool) else p, *rest) for p, *rest in expected]

    expression = render(rule_set, "sql", dialect=engine)
    _, bare = run_sql(engine, f"SELECT {position}, {expression} FROM {TABLE}")
    predictions = [row[1:] for row in sorted(bare)]
    _assert_same(f"{engine} expression", predictions, [one[:1] for one in expected], cells)

    query = render(rule_set, "sql", dialect=engine, table=TABLE, prefix=_PREFIX)
    names, table = run_sql(engine, query)
    own_names, _ = run_sql(engine, f"SELECT * FROM {TABLE} LIMIT 0")
    assert names == own_names + [_PREFIX + name for name in ("prediction", "confidence", "rule")]
    # The table's order is that of a plain scan: PostgreSQL may store rows out of loading order.
    same_order = [row[0] for row in table] == [row[0] for row in bare]
    assert same_order, f"{engine} changed the order of the rows"
    answers = [row[-3:] for row in sorted(table)]
    _assert_same(f"{engine} query", answers, [one[:3] for one in expected], cells)


def _assert_same(output, answers, expected, cells):
    assert len(answers) == len(expected), f"{output} gave {len(answers)} rows of {len(expected)}"
    for index, (answer, wanted) in enumerate(zip(answers, expected, strict=True)):
        if answer != wanted or list(map(type, answer)) != list(map(type, wanted)):
            row = {name: values[index] for name, values in cells.items()}
            raise AssertionError(f"{output} gave {answer}, not {wanted}, for row {index}: {row}")
