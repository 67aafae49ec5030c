"""Database servers, reached through SQLAlchemy."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any
from urllib.parse import quote, quote_plus

from rulegen.database.base import STANDARD_TYPES, Database, Result, fetched
from rulegen.errors import DatabaseError, look_up
from rulegen.rules.columns import Kind

_DIALECTS = {
    "postgresql": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "mssql": "tsql",
    **{name: name for name in ("clickhouse", "oracle", "bigquery", "snowflake", "trino")},
}
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_SETTINGS = {
    "postgres": "SET jit = off",
    "mysql": "SET time_zone = '+00:00'",
}
# By the driver's code for a 4-byte float, or for CHAR(n).
_EXACT_FORMS = {
    ("postgres", 700): "{}::float8",
    ("postgres", 1042): "{}::text",
    ("mysql", 4): "CAST({} AS DOUBLE)",
}


class Server(Database):
    def __init__(self, address: str) -> None:
        from sqlalchemy import NullPool, create_engine, make_url
        from sqlalchemy.exc import ArgumentError

        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        # An @ in a password would make the rest of it the host, which errors would then show.
        if url is None or "@" in (url.host or "") + (url.database or ""):
            raise DatabaseError(
                "--db needs a URL such as postgresql://user:password@host/database. "
                "In a password, write @ as %40 and / as %2F."
            )
        url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
        passwords = [
            url.password,
            *(
                v
                for k, v in url.query.items()
                if "pass" in k.lower() or k.lower() in ("pwd", "token", "odbc_connect")
            ),
        ]
        self.secrets = tuple(
            spell(str(own)) for own in passwords if own for spell in (str, quote, quote_plus)
        )
        self.dialect_name = look_up("kind of database", url.get_backend_name(), _DIALECTS)
        if self.dialect_name == "postgres":
            self.double = "DOUBLE PRECISION"
        with self.reporting():
            self._connection = create_engine(url, poolclass=NullPool).raw_connection()
        if self.dialect_name in _SETTINGS:
            self.run(_SETTINGS[self.dialect_name])

    def sql_type(self, kind: Kind) -> str:
        is_coarse = (self.dialect_name, kind) == ("mysql", Kind.TIMESTAMP)
        return "DATETIME(6)" if is_coarse else STANDARD_TYPES[kind]

    def _run(self, sql: str) -> Result:
        # With no parameters, a driver leaves % and :name alone.
        with closing(self._connection.cursor()) as cursor:
            try:
                cursor.execute(sql)
                return fetched(cursor)
            finally:
                # After an error, this ends the broken transaction.
                self._connection.commit()

    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None:
        if self.dialect_name not in _SETTINGS:
            raise DatabaseError(
                f"rulegen makes no temporary tables in {self.dialect.title}. "
                "Name a table of yours with --table."
            )
        self._run(f"CREATE TEMPORARY TABLE {table} ({self._declared(types)})")
        rows = list(zip(*columns, strict=True))
        with closing(self._connection.cursor()) as cursor:
            if hasattr(cursor, "copy"):
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    for row in rows:
                        copy.write_row(row)
            else:
                marks = ", ".join(["%s"] * len(columns))
                cursor.executemany(f"INSERT INTO {table.replace('%', '%%')} VALUES ({marks})", rows)
        self._connection.commit()

    def exact_forms(self, source: str) -> dict[str, str]:
        with self.reporting(), closing(self._connection.cursor()) as cursor:
            cursor.execute(f"SELECT * FROM {source} WHERE 1 = 0")
            kinds = {
                column[0]: (self.dialect_name, column[1]) for column in cursor.description or ()
            }
        return {name: _EXACT_FORMS[kind] for name, kind in kinds.items() if kind in _EXACT_FORMS}

    def first_rows(self, query: str, limit: int) -> str:
        forms = {
            "tsql": query.replace("SELECT", f"SELECT TOP {limit}", 1),
            "oracle": f"{query} FETCH FIRST {limit} ROWS ONLY",
        }
        return forms.get(self.dialect_name, super().first_rows(query, limit))

    def close(self) -> None:
        self._connection.close()
