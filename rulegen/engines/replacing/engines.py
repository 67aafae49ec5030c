"""Replacing in each engine's own way. This imports sqlglot, which is slow."""

from collections.abc import Callable

from rulegen.engines.database import Database
from rulegen.engines.replacing.base import TABLE, VIEW, NotReplaceable, Replacement, Replacer
from rulegen.engines.replacing.clickhouse import ClickHouseReplacer
from rulegen.engines.replacing.embedded import DuckDBReplacer, SQLiteReplacer
from rulegen.engines.replacing.mysql import MySQLReplacer
from rulegen.engines.replacing.postgres import PostgresReplacer
from rulegen.engines.replacing.refilling import REFILLS, Refiller
from rulegen.engines.replacing.spark import SparkReplacer
from rulegen.engines.replacing.trino import TrinoReplacer
from rulegen.export.sql.names import table_parts
from rulegen.support.errors import OptionError

_REPLACERS: dict[str, Callable[[Database], Replacer]] = {
    "sqlite": SQLiteReplacer,
    "duckdb": DuckDBReplacer,
    "postgres": PostgresReplacer,
    "mysql": MySQLReplacer,
    "clickhouse": ClickHouseReplacer,
    "trino": TrinoReplacer,
    "spark": SparkReplacer,
    **dict.fromkeys(REFILLS, Refiller),
}


def replace_table(database: Database, into: str, scores: Replacement) -> None:
    try:
        if database.dialect_name not in _REPLACERS:
            raise NotReplaceable(f"rulegen replaces nothing in {database.dialect.title}")
        replacer = _REPLACERS[database.dialect_name](database)
        if (old := replacer.find(tuple(table_parts(into)))) is None:
            raise NotReplaceable("the database's catalog does not say what it is")
        if old.kind not in (TABLE, VIEW):
            raise NotReplaceable(f"it is no plain table or view ({old.kind})")
        replacer.replace(old, scores)
    except NotReplaceable as reason:
        raise OptionError(
            f"{into!r} was not replaced: {reason}. Write --into another table."
        ) from None
