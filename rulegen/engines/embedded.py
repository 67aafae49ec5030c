"""The engines that run inside this process."""

import io
import re
import sqlite3
import tempfile
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rulegen.engines.database import Database, QueryResult, fetched
from rulegen.export.sql.literals import result
from rulegen.support.errors import DatabaseError

# Left alone, DuckDB takes most of the machine's memory before it spills to disk.
_DUCKDB_MEMORY = "800MB"
# The default of max_query_size.
_CLICKHOUSE_QUERY_BYTES = 262_144


class SQLite(Database):
    dialect_name = "sqlite"

    def __init__(self, path: str, writes: bool) -> None:
        address = f"{Path(path).resolve().as_uri()}?mode={'rw' if writes else 'ro'}"
        with self.reporting():
            self._connection = sqlite3.connect(
                address if path else ":memory:", uri=True, isolation_level=None, cached_statements=0
            )

    def _run(self, sql: str) -> QueryResult:
        return fetched(self._connection.execute(sql))

    def _read(self, sql: str) -> QueryResult:
        self._run("PRAGMA query_only = ON")
        try:
            with self._rolling_back("BEGIN"):
                return self._run(sql)
        finally:
            self._run("PRAGMA query_only = OFF")

    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None:
        self._run(f"CREATE TEMPORARY TABLE {table} ({self._declared(types)})")
        stored = (
            [str(cell) if isinstance(cell, date) else cell for cell in column]
            if any(issubclass(kind, date) for kind in {*map(type, column)})
            else column
            for column in columns
        )
        insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
        self._connection.executemany(insert, zip(*stored, strict=True))

    def close(self) -> None:
        self._connection.close()


class DuckDB(Database):
    dialect_name = "duckdb"

    def __init__(self, path: str, writes: bool) -> None:
        import duckdb

        with self.reporting():
            read_only = bool(path) and not writes
            self._connection = duckdb.connect(path or ":memory:", read_only=read_only)
        # DuckDB may draw its own progress bar on standard output, where our results go.
        self.run("SET enable_progress_bar = false")
        self._spill = tempfile.TemporaryDirectory()
        if not path:
            folder = result(self._spill.name, self.dialect)
            self.run(f"SET memory_limit = '{_DUCKDB_MEMORY}'; SET temp_directory = {folder}")

    def columns(self, sql: str) -> list[NDArray[Any]]:
        with self.reporting():
            return [
                column.to_numpy() for column in self._connection.sql(sql).to_arrow_table().columns
            ]

    def _run(self, sql: str) -> QueryResult:
        relation = self._connection.sql(sql)
        return (
            QueryResult([], [])
            if relation is None
            else QueryResult.of_arrow(relation.to_arrow_table())
        )

    def _read(self, sql: str) -> QueryResult:
        # A read-only transaction would still let COPY write a file.
        if [statement.type.name for statement in self._connection.extract_statements(sql)] != [
            "SELECT"
        ]:
            raise DatabaseError("DuckDB does not read this SQL as one query, so it was not run.")
        with self._rolling_back("BEGIN TRANSACTION READ ONLY"):
            return self._run(sql)

    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None:
        self._run(f"CREATE TEMPORARY TABLE {table} ({self._declared(types)})")
        self._connection.from_arrow(arrow_table(columns)).query(
            "cells", f"INSERT INTO {table} FROM cells"
        )

    def close(self) -> None:
        self._connection.close()
        self._spill.cleanup()


class ClickHouse(Database):
    """ClickHouse's own embedded build, chDB."""

    dialect_name = "clickhouse"

    def __init__(self, path: str, writes: bool) -> None:
        from chdb.session import Session

        if path and not Path(path).is_dir():
            raise DatabaseError(f"There is no folder {path!r}.")
        with self.reporting():
            self._session = Session(path or None)

    def _run(self, sql: str) -> QueryResult:
        from pyarrow import ipc

        content = self._session.query(sql, "Arrow").bytes()
        return (
            QueryResult.of_arrow(ipc.open_file(content).read_all())
            if content
            else QueryResult([], [])
        )

    def _read(self, sql: str) -> QueryResult:
        # chDB runs any number of statements, but formatQuery fails on more than one.
        check = f"SELECT ignore(formatQuery({self.dialect.string(sql)}))"
        self._run(f"SET max_query_size = {len(check.encode()) + _CLICKHOUSE_QUERY_BYTES}")
        try:
            self._run(check)
        finally:
            self._run("SET max_query_size = DEFAULT")
        return self._run(self.traits.only_query.format(sql))

    def _types_in(self, source: str) -> dict[str, str]:
        described = self._run(f"DESCRIBE (SELECT * FROM {source})").rows
        return {
            name: re.sub(r"^(LowCardinality\(|Nullable\()*", "", type_name).partition("(")[0]
            for name, type_name, *_ in described
        }

    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None:
        from pyarrow import ipc

        nullable = {name: f"Nullable({sql_type})" for name, sql_type in types.items()}
        self._run(f"CREATE TEMPORARY TABLE {table} ({self._declared(nullable)})")
        for batch in arrow_table(columns).to_batches(100_000):
            stream = io.BytesIO()
            with ipc.new_stream(stream, batch.schema) as writer:
                writer.write(batch)
            self._run(f"SET max_query_size = {2 * stream.tell() + _CLICKHOUSE_QUERY_BYTES}")
            content = f"unhex({result(stream.getvalue().hex(), self.dialect)})"
            self._run(f"INSERT INTO {table} SELECT * FROM format(ArrowStream, {content})")
        self._run("SET max_query_size = DEFAULT")

    def close(self) -> None:
        self._session.close()


def arrow_table(columns: list[Sequence[Any]]) -> Any:
    import pyarrow

    arrays = [pyarrow.array(cells) for cells in columns]
    typed = [array.cast("string") if array.type == "null" else array for array in arrays]
    return pyarrow.table(typed, [f"c{index}" for index in range(len(typed))])
