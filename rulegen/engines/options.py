"""What a user can say about a table in an engine, and about where its predictions go."""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from rulegen.export.sql.options import PROBABILITIES_ABOUT, REASONS_ABOUT, SqlNames
from rulegen.support.options import About, OptionGroup


class SparkSession(Protocol):
    """pyspark's session, described here so that type checkers need no pyspark."""

    def createDataFrame(self, *arguments: Any, **keywords: Any) -> Any: ...


@dataclass(frozen=True)
class Location(OptionGroup):
    title = "In a database"

    db: Annotated[
        str | SparkSession | None,
        About("A SQLAlchemy URL, or sqlite:///FILE, duckdb:///FILE or spark.", "URL"),
    ] = None
    table: Annotated[str | None, About("The table there, in place of the data.", "NAME")] = None


@dataclass(frozen=True)
class TypedTable(OptionGroup):
    title = "SQL for one table"

    db: Annotated[
        str | SparkSession | None,
        About("Read the names and types of --table here, and guard only against those.", "URL"),
    ] = None


@dataclass(frozen=True)
class Destination(SqlNames):
    title = "Where the predictions go"

    into: Annotated[str | None, About("The new table in the database.", "NAME")] = None
    view: Annotated[bool, About("Make it a view.")] = False
    replace: Annotated[bool, About("Replace a table or view of that name.")] = False
    probabilities: Annotated[bool, PROBABILITIES_ABOUT] = False
    reasons: Annotated[int | None, REASONS_ABOUT] = None
