"""Database servers, reached through SQLAlchemy."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import quote, quote_plus

from rulegen.engines.database import Database, QueryResult, fetched
from rulegen.engines.read_only import READ_ONLY
from rulegen.support.errors import DatabaseError, look_up

_DIALECTS = {
    "postgresql": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "mssql": "tsql",
    "awsathena": "athena",
    **{name: name for name in ("clickhouse", "oracle", "bigquery", "snowflake", "trino")},
    **{name: name for name in ("redshift", "databricks")},
}
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}


class Server(Database):
    _in_transaction = False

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
            spell(str(password))
            for password in passwords
            if password
            for spell in (str, quote, quote_plus)
        )
        self.dialect_name = look_up("kind of database", url.get_backend_name(), _DIALECTS)
        with self.reporting():
            self._engine = create_engine(url, poolclass=NullPool)
            self._connect()

    def _connect(self) -> None:
        self._connection = self._engine.raw_connection()
        for setting in self.traits.settings:
            self._run(setting)
        if self.traits.killing:
            naming, killing = self.traits.killing
            self._kill = killing.format(self._run(naming).rows[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._in_transaction = True
        try:
            yield
            with self.reporting():
                self._connection.commit()
        finally:
            self._in_transaction = False
            # If the connection is lost, the server rolls back by itself.
            with suppress(Exception):
                self._connection.rollback()

    @contextmanager
    def _executed(self, sql: str) -> Iterator[Any]:
        try:
            with closing(self._connection.cursor()) as cursor:
                # With no parameters, a driver leaves % and :name alone.
                cursor.execute(sql)
                yield cursor
        except (KeyboardInterrupt, SystemExit):
            with suppress(Exception):
                self._end_statement()
            raise

    def _end_statement(self) -> None:
        if self.traits.killing:
            kill = self._kill
            self._connection.invalidate()
            self._connect()
            self._run(kill)

    @contextmanager
    def _committed(self) -> Iterator[None]:
        if self._in_transaction:
            yield
            return
        with self.transaction():
            yield

    def _run(self, sql: str) -> QueryResult:
        with self._committed(), self._executed(sql) as cursor:
            return fetched(cursor)

    def _read(self, sql: str) -> QueryResult:
        from rulegen.engines.statement import single_statement
        from rulegen.engines.syntax import UnreadableSql

        try:
            # A URL may name a driver that takes several.
            if ";" in sql or self.traits.statement_words:
                single_statement(sql, self.dialect_name)
        except UnreadableSql as error:
            raise DatabaseError(f"This SQL was not run: {error}.") from None
        connection = self._connection.dbapi_connection
        with closing(self._connection.cursor()) as cursor, READ_ONLY[self.dialect_name](connection):
            cursor.execute(self.traits.only_query.format(sql))
            rows = list(map(tuple, cursor.fetchall()))
            return QueryResult([column[0] for column in cursor.description or ()], rows)

    def _load(self, table: str, types: Mapping[str, str], columns: list[Sequence[Any]]) -> None:
        if self.traits.temporary_name is None:
            raise DatabaseError(
                f"rulegen makes no temporary tables in {self.dialect.title}. "
                "Name a table of yours with --table."
            )
        table = self.traits.temporary_name.format(table)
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

    def _types_in(self, source: str) -> dict[str, int | str]:
        with self._committed(), self._executed(f"SELECT * FROM {source} WHERE 1 = 0") as cursor:
            cursor.fetchall()
            return {
                name: code.partition("(")[0] if isinstance(code, str) else code
                for name, code, *_ in cursor.description
            }

    def close(self) -> None:
        self._connection.close()
