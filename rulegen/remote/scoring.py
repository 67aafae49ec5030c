"""Scoring a remote table into a new table or view, or into a Spark data frame."""

import uuid
from typing import Any

from rulegen.database.base import Database
from rulegen.database.spark import Spark
from rulegen.errors import DatabaseError, DataError, OptionError
from rulegen.export.sql import qualified
from rulegen.export.sql_names import quoted, table_parts
from rulegen.remote.queries import scoring_query
from rulegen.remote.source import Remote
from rulegen.rules.ruleset import RuleSet
from rulegen.settings import deal_options


def score_remote(
    rule_set: RuleSet,
    remote: Remote,
    into: str | None = None,
    view: bool = False,
    replace: bool = False,
    prefix: str = "",
    **others: Any,
) -> Any:
    deal_options(others)
    database = remote.database
    for output in ("prediction", "confidence", "rule"):
        if remote.spelled(prefix + output):
            raise DataError(
                f"The table already has a column {prefix + output!r}. Use --prefix to give the new "
                "columns other names."
            )
    query = scoring_query(rule_set, remote, prefix=prefix)
    if into is None and isinstance(database, Spark):
        with database.reporting():
            return database.session.sql(query)
    if into is None:
        raise OptionError("Name the table that is to hold the predictions, with --into.")
    name, parts = qualified(into, database.dialect), table_parts(into)
    if view and remote.is_temporary:
        raise OptionError("A view needs a --table to read. For files or a data frame, omit --view.")
    if all(
        a.casefold() == b.casefold()
        for a, b in zip(parts[::-1], table_parts(remote.table)[::-1], strict=False)
    ):
        raise OptionError(f"{into!r} is the input of this command. Write --into another table.")
    if not _exists(database, name):
        database.run(f"CREATE {'VIEW' if view else 'TABLE'} {name} AS\n{query}")
    elif not replace:
        raise OptionError(
            f"There is already a table or view {into!r}. To replace it, add --replace."
        )
    elif view:
        database.names_in(f"(\n{query}\n) checked")
        _drop(database, name)
        database.run(f"CREATE VIEW {name} AS\n{query}")
    else:
        _replace_table(database, parts, query)
    return None


def _drop(database: Database, name: str) -> None:
    try:
        database.run(f"DROP TABLE {name}")
    except DatabaseError as refusal:
        try:
            database.run(f"DROP VIEW {name}")
        except DatabaseError:
            raise refusal from None


def _exists(database: Database, name: str) -> bool:
    """If it is wrong to say no, creating the table fails, and nothing is lost."""
    try:
        database.names_in(name)
    except DatabaseError:
        return False
    return True


def _replace_table(database: Database, parts: list[str], query: str) -> None:
    """The old table goes only once the new one is whole."""
    *schema, table = (quoted(part, database.dialect) for part in parts)
    old, new = ".".join([*schema, table]), ".".join([*schema, f"rulegen_{uuid.uuid4().hex[:16]}"])
    database.run(f"CREATE TABLE {new} AS\n{query}")
    try:
        _drop(database, old)
    except DatabaseError:
        database.run(f"DROP TABLE {new}")
        raise
    try:
        database.run(database.dialect.renaming.format(old=new, new=old, bare=table))
    except DatabaseError as error:
        raise DatabaseError(f"{error} The predictions are in the table {new}.") from None
