"""For each server, a transaction in which it refuses to write. Each ends in a rollback."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any


def _execute(connection: Any, sql: str) -> Any:
    with closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def _rolled_back(connection: Any, *opening: str) -> Iterator[None]:
    try:
        for sql in opening:
            _execute(connection, sql)
        yield
    finally:
        connection.rollback()


@contextmanager
def _postgres(connection: Any) -> Iterator[None]:
    # In a pipeline psycopg uses the extended protocol, which takes one statement at a time.
    one_statement = getattr(connection, "pipeline", nullcontext)
    with _rolled_back(connection, "SET TRANSACTION READ ONLY"), one_statement():
        yield


@contextmanager
def _mysql(connection: Any) -> Iterator[None]:
    # On the session, because a statement such as DROP first commits the transaction.
    try:
        with _rolled_back(connection, "SET SESSION TRANSACTION READ ONLY", "START TRANSACTION"):
            yield
    finally:
        _execute(connection, "SET SESSION TRANSACTION READ WRITE")


@contextmanager
def _trino(connection: Any) -> Iterator[None]:
    """Start the transaction by a request of our own, and hand its id to the driver.

    The driver ignores a transaction that SQL starts, and cannot start a read-only one itself.
    """
    request = connection.start_transaction().request
    connection.rollback()
    outside = request.transaction_id
    responses = [request.post("START TRANSACTION READ ONLY")]
    while following := request.process(responses[-1]).next_uri:
        responses.append(request.get(following))
    started = (response.headers.get("X-Trino-Started-Transaction-Id") for response in responses)
    request.transaction_id = [transaction_id for transaction_id in started if transaction_id][-1]
    try:
        yield
    finally:
        try:
            _execute(connection, "ROLLBACK")
        finally:
            request.transaction_id = outside


READ_ONLY: dict[str, Callable[[Any], AbstractContextManager[None]]] = {
    "postgres": _postgres,
    "mysql": _mysql,
    "trino": _trino,
    "oracle": lambda connection: _rolled_back(connection, "SET TRANSACTION READ ONLY"),
    "redshift": lambda connection: _rolled_back(connection, "BEGIN READ ONLY"),
    # These have no read-only transaction.
    "tsql": _rolled_back,
    "snowflake": lambda connection: _rolled_back(connection, "BEGIN"),
    # These have no transaction that spans statements. `Traits.only_query` guards them.
    **dict.fromkeys(["bigquery", "clickhouse", "databricks", "athena"], nullcontext),
}
