"""Telling a table in an engine from one to read into memory."""

import glob
import os
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rulegen.engines.options import Location
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import DataError, OptionError, suggest
from rulegen.support.files import parquet_parts
from rulegen.support.forks import uses_polars
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    from rulegen.engines.database import Database

_MOST_ROWS_FOR_MEMORY = 2_000_000


@dataclass(frozen=True, eq=False)
class Remote:
    """A table in an engine. `table` is its name as the user gave it, and `source` is that in SQL.

    `written` has the decimal mark and date order that the user gave. `amounts` remembers the SQL
    that reads a column of text as numbers, so that each such column is checked only once.
    """

    database: "Database"
    table: str
    source: str
    names: list[str]
    is_temporary: bool
    written: FileOptions = field(default_factory=FileOptions)
    amounts: dict[tuple[str, tuple[str, ...]], str] = field(default_factory=dict)

    def spelled(self, name: str) -> str | None:
        """The engine's own spelling of a column's name, if it has the column."""
        alike = [stored for stored in self.names if stored.casefold() == name.casefold()]
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> str:
        if (stored := self.spelled(name)) is None:
            raise DataError(f"The table has no column {name!r}.{suggest(name, self.names)}")
        return stored

    def reference(self, name: str) -> str:
        from rulegen.export.sql.names import quoted

        dialect = self.database.dialect
        return dialect.query.qualifier + quoted(self.column(name), dialect)

    def renamings(
        self, rule_set: RuleSet, given: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The user's names, and the engine's own spelling of each column that the rules use."""
        names, used = dict(given or {}), (column.name for column in rule_set.used_columns)
        return names | {name: self.column(names.get(name, name)) for name in used}


def is_spark_frame(data: Any) -> bool:
    spark = sys.modules.get("pyspark.sql")
    return spark is not None and isinstance(data, spark.DataFrame)


def is_remote(data: Any, location: Location) -> bool:
    if location.db is not None or location.table or is_spark_frame(data):
        return True
    if data is None:
        raise OptionError("Name a table: a file as DATA, or --db with --table.")
    if not _is_parquet(data) or not find_spec("duckdb"):
        return False
    return not Path(data).is_file() or _count_rows(data) > _MOST_ROWS_FOR_MEMORY


def _is_parquet(data: Any) -> bool:
    """A file, a folder of them, or a pattern."""
    if not isinstance(data, str | os.PathLike):
        return False
    is_file = Path(data).suffix.lower() in (".parquet", ".pq") and Path(data).is_file()
    return is_file or parquet_parts(data) is not None


@uses_polars
def _count_rows(path: Any) -> int:
    import polars as pl

    try:
        return int(pl.scan_parquet(path, glob=False).select(pl.len()).collect().item())
    except (pl.exceptions.PolarsError, OSError):
        # The reader of files says what is wrong with it.
        return 0


@contextmanager
def remote_table(data: Any, location: Location, writes: bool = False) -> Iterator[Remote]:
    """Connect to the table. A Spark data frame or Parquet files become a temporary view."""
    from rulegen.engines.connecting import connected, is_in_memory
    from rulegen.export.sql.literals import result
    from rulegen.export.sql.query import qualified

    db, table = location.db, location.table
    if (data is None) != bool(table) or (table and db is None):
        raise OptionError("Name either a file as DATA, or a database with --db and its --table.")
    view = f"rulegen_{uuid.uuid4().hex}"
    if is_spark_frame(data):
        db = data.sparkSession
        data.createTempView(view)
    elif data is not None and not (_is_parquet(data) and str(db or "duckdb").startswith("duckdb")):
        raise OptionError("With --db, DATA must be Parquet, and the database duckdb.")
    db = "duckdb" if db is None else db
    if writes and is_in_memory(db):
        raise OptionError(
            "A table --into a database in memory would be lost. Name one with --db, such as "
            "duckdb:///scores.duckdb, or write a file with -o."
        )
    with connected(db, writes) as database:
        if data is not None and not is_spark_frame(data):
            path = result(parquet_parts(data) or glob.escape(str(data)), database.dialect)
            # By name, or else the first file's types would round the values of the others.
            files = f"read_parquet({path}, union_by_name = true)"
            database.run(f"CREATE TEMPORARY VIEW {view} AS SELECT * FROM {files}")
        try:
            source = qualified(table or view, database.dialect)
            yield Remote(database, table or view, source, database.names_in(source), not table)
        finally:
            if data is not None:
                database.run(f"DROP VIEW {view}")
