"""What a user can say about an export."""

from dataclasses import dataclass
from typing import Annotated

from rulegen.export.sql.options import DEFAULT_DIALECT, DIALECT_NAMES, QueryShape, SqlNames
from rulegen.support.files import PathLike
from rulegen.support.options import About, OptionGroup


@dataclass(frozen=True, kw_only=True)
class FormatDetails(OptionGroup):
    title = "For some formats"

    dialect: Annotated[
        str | None,
        About(f"The dialect of SQL. Default: {DEFAULT_DIALECT}.", "NAME", choices=DIALECT_NAMES),
    ] = None
    plain: Annotated[
        bool, About("Write SQL for columns of the usual types, which its header states.")
    ] = False
    source: Annotated[
        str | None, About("The dbt source that has the table. By default it is a model.", "NAME")
    ] = None
    name: Annotated[
        str | None,
        About("The name of the dbt model, or of the Java class with its package.", "NAME"),
    ] = None
    template: Annotated[PathLike | None, About("A jinja2 template of your own.", "FILE")] = None


@dataclass(frozen=True, kw_only=True)
class ExportSettings(FormatDetails, QueryShape, SqlNames):
    """The options of every format. Each format refuses those that mean nothing to it."""
