"""How engines differ in connecting, loading and fetching. `Dialect` covers the exported SQL."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulegen.rules.columns import Kind

_STANDARD_TYPES = {
    Kind.NUMBER: "DOUBLE PRECISION",
    Kind.INTEGER: "BIGINT",
    Kind.TEXT: "TEXT",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}
# Only a query can stand in a FROM clause, so the engine's grammar refuses all else.
_AS_SUBQUERY = "SELECT * FROM (\n{}\n)"
# They are reserved, so without quotes each can only start a statement.
_TSQL_STATEMENTS = """
    ALTER BACKUP BEGIN BULK CHECKPOINT COMMIT CREATE DBCC DECLARE DELETE DENY DROP EXEC EXECUTE
    GRANT INSERT KILL MERGE RECONFIGURE RESTORE REVERT REVOKE ROLLBACK SAVE SET SETUSER SHUTDOWN
    TRUNCATE UPDATE UPDATETEXT USE WAITFOR WRITETEXT
"""


@dataclass(frozen=True, kw_only=True)
class Traits:
    types: Mapping[Kind, str] = field(default_factory=_STANDARD_TYPES.copy)
    double: str = "DOUBLE"
    remainder: str = "({} % {})"
    row_number: str = "row_number() OVER ()"
    # `after_select` is the query without its first word.
    first_rows: str = "{query} LIMIT {limit}"
    create_table: str = "CREATE TABLE {name} AS\n{query}"
    # `options` say whose rights the view reads with.
    create_view: str = "CREATE VIEW {name} {options}AS\n{query}"
    # The encoding of a value selected through `Dialect.text`, if the driver gives bytes.
    text_encoding: str = "utf-8"
    # For types that the driver would round or pad, the SQL that fetches the value which the engine
    # itself compares. The key is the type's name, or the driver's code for it.
    exact_forms: Mapping[int | str, str] = field(default_factory=dict)
    # A temporary table may have a real one's name, and dropping it must never reach the real one.
    drop_temporary: str = "DROP TABLE {}"
    # For a chain of views, in an engine that may need one. `limit` rows of it are enough.
    temporary_view: str | None = None

    # What `Database.read` puts around a statement.
    only_query: str = "{}"
    # Words that start a statement with no semicolon before it, and openings of comments that run.
    statement_words: frozenset[str] = frozenset()
    running_comments: tuple[str, ...] = ()

    # For a server.
    settings: tuple[str, ...] = ()
    # If those set the session's zone, the statement that gives it the server's own again.
    usual_zone: str | None = None
    # How to write to a temporary table, if the server has them.
    temporary_name: str | None = None
    # For a server that keeps running a statement after Ctrl-C has dropped the connection: the query
    # that gives the connection's id, and the statement that kills that id.
    killing: tuple[str, str] | None = None


TRAITS = {
    "sqlite": Traits(drop_temporary="DROP TABLE temp.{}"),
    "duckdb": Traits(drop_temporary="DROP TABLE temp.main.{}"),
    "postgres": Traits(
        double="DOUBLE PRECISION",
        # A 4-byte float, and CHAR(n).
        exact_forms={700: "{}::float8", 1042: "{}::text"},
        settings=("SET jit = off",),
        # A search path may put the temporary tables last.
        temporary_name="pg_temp.{}",
        drop_temporary="DROP TABLE pg_temp.{}",
    ),
    "mysql": Traits(
        types=_STANDARD_TYPES | {Kind.TIMESTAMP: "DATETIME(6)"},
        # A 4-byte float, and BIT(n).
        exact_forms={4: "CAST({} AS DOUBLE)", 16: "CAST({} AS UNSIGNED)"},
        create_view="CREATE {options}VIEW {name} AS\n{query}",
        running_comments=("!", "M!"),
        settings=("SET time_zone = '+00:00'",),
        usual_zone="SET time_zone = DEFAULT",
        temporary_name="{}",
        drop_temporary="DROP TEMPORARY TABLE {}",
        killing=("SELECT CONNECTION_ID()", "KILL {}"),
    ),
    "spark": Traits(
        types=_STANDARD_TYPES
        | {Kind.NUMBER: "DOUBLE", Kind.TEXT: "STRING", Kind.TIMESTAMP: "TIMESTAMP_NTZ"},
        exact_forms={"char": "rtrim({})"},
        drop_temporary="DROP VIEW {}",
        only_query=_AS_SUBQUERY,
    ),
    "clickhouse": Traits(
        types=_STANDARD_TYPES | {Kind.DATE: "Date32", Kind.TIMESTAMP: "DateTime64(6, 'UTC')"},
        double="Nullable(Float64)",
        exact_forms=dict.fromkeys(["FixedString", "Enum8", "Enum16"], "toString({})"),
        drop_temporary="DROP TEMPORARY TABLE {}",
        # Its temporary views cannot read each other.
        temporary_view="CREATE TEMPORARY TABLE {name} AS SELECT * FROM (\n{query}\n) LIMIT {limit}",
        # On the session, this setting could never be taken back.
        only_query=_AS_SUBQUERY + " SETTINGS readonly = 2",
    ),
    "tsql": Traits(
        double="FLOAT",
        row_number="row_number() OVER (ORDER BY (SELECT NULL))",
        first_rows="SELECT TOP {limit}{after_select}",
        create_table="SELECT * INTO {name} FROM (\n{query}\n) scored",
        text_encoding="utf-16-le",
        statement_words=frozenset(_TSQL_STATEMENTS.split()),
    ),
    "oracle": Traits(
        double="BINARY_DOUBLE",
        remainder="MOD({}, {})",
        row_number="row_number() OVER (ORDER BY NULL)",
        first_rows="{query} FETCH FIRST {limit} ROWS ONLY",
        only_query=_AS_SUBQUERY,
    ),
    "bigquery": Traits(double="FLOAT64", remainder="MOD({}, {})", only_query=_AS_SUBQUERY),
    "snowflake": Traits(
        temporary_view="CREATE TEMPORARY VIEW {name} AS\n{query}",
        row_number="row_number() OVER (ORDER BY NULL)",
        only_query=_AS_SUBQUERY,
    ),
    "redshift": Traits(
        double="DOUBLE PRECISION",
        row_number="row_number() OVER (ORDER BY 1)",
        only_query=_AS_SUBQUERY + " AS checked_query",
    ),
    "databricks": Traits(row_number="row_number() OVER (ORDER BY NULL)", only_query=_AS_SUBQUERY),
    "athena": Traits(only_query=_AS_SUBQUERY),
    "trino": Traits(
        types=_STANDARD_TYPES | {Kind.TEXT: "VARCHAR", Kind.TIMESTAMP: "TIMESTAMP(6)"},
        exact_forms={
            "real": "CAST({} AS DOUBLE)",
            "char": "TRIM(TRAILING ' ' FROM CAST({} AS VARCHAR))",
        },
    ),
}
