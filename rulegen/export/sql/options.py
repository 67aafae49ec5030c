"""What a user can say about exported SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

from rulegen.export.sql.storage import Catalog
from rulegen.support.options import About, OptionGroup

if TYPE_CHECKING:
    from rulegen.plan.plan import Plan

# The keys of `DIALECTS`. Every command needs them, and few need the dialects themselves.
DIALECT_NAMES = (
    *("sqlite", "duckdb", "postgres", "mysql", "spark", "clickhouse", "tsql", "oracle"),
    *("bigquery", "snowflake", "trino", "redshift", "databricks", "athena"),
)
DEFAULT_DIALECT = "sqlite"
PROBABILITIES_ABOUT = About("Add a column for each class's probability.")
REASONS_ABOUT = About(
    "Add the N characteristics of a scorecard on which each row lost the most points.", "N"
)


@dataclass(frozen=True, kw_only=True)
class QueryShape(OptionGroup):
    title = "The SQL query"

    table: Annotated[
        str | None, About("Write a whole query on this table, not a bare CASE.", "NAME")
    ] = None
    view: Annotated[str | None, About("Make the query a view of this name.", "NAME")] = None
    probabilities: Annotated[bool, PROBABILITIES_ABOUT] = False
    reasons: Annotated[int | None, REASONS_ABOUT] = None


@dataclass(frozen=True, kw_only=True)
class SqlNames(OptionGroup):
    title = "Names in SQL"

    prefix: Annotated[str, About("Put this before the names of the added columns.", "TEXT")] = ""
    rename_input: Annotated[
        Mapping[str, str],
        About(
            "The table's name for a column that the rules test.",
            "COL=NAME",
            example='{"age": "AGE_YEARS"}',
        ),
    ] = field(default_factory=dict)
    rename_output: Annotated[
        Mapping[str, str],
        About("Another name for an added column.", "OUTPUT=NAME", example='{"rule": "reason"}'),
    ] = field(default_factory=dict)


@dataclass(frozen=True)
class ChainLink:
    """What makes a query a link of a chain, as chain.py describes it.

    A part is `giving` these totals, without their bases. The last link is `adding`, to each total,
    the columns that the parts gave. `about` is for the header, and `whole` is the model's own plan.
    """

    about: str
    whole: "Plan"
    giving: tuple[str, ...] = ()
    adding: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SqlOptions(QueryShape, SqlNames):
    dialect: str = DEFAULT_DIALECT
    plain: bool = False
    # The table's real types, in place of those that `plain` assumes.
    catalog: Catalog | None = None
    is_dbt: bool = False
    # Counting in an engine groups a scorecard's rows by their totals, so it asks for those too.
    adds_totals: bool = False
    link: ChainLink | None = None
    # A dbt model is usually a view, and an engine may have a lower limit for those.
    must_fit_a_view: bool = False
