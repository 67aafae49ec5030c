"""The output formats, and the options that each takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module

from rulegen.export.options import ExportSettings
from rulegen.export.sql.options import QueryShape, SqlNames
from rulegen.rules.ruleset import RuleSet
from rulegen.support.collector import collector_paused
from rulegen.support.errors import OptionError, look_up
from rulegen.support.options import flag, given, options_of


@dataclass(frozen=True)
class Format:
    """`module` is imported only when it is asked for, which keeps the command quick."""

    module: str
    suffixes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


_QUERY = (option.name for option in options_of(QueryShape) + options_of(SqlNames))
_SQL = ("dialect", "plain", *_QUERY)
_DBT = ("source", "name", *(name for name in _SQL if name != "view"))
FORMATS = {
    "text": Format("documents.text", (".rules", ".txt")),
    "python": Format("code.python", (".py",), ("reasons",)),
    "numpy": Format("code.python", (), ("reasons",)),
    "javascript": Format("code.javascript", (".js", ".mjs"), ("reasons",)),
    "java": Format("code.java", (".java",), ("reasons", "name")),
    "excel": Format("excel.workbook", (".xlsx",), ("reasons",)),
    "sql": Format("sql.chain", (".sql",), _SQL),
    "dbt": Format("sql.dbt", (), _DBT),
    "dbt_models": Format("sql.dbt", (), _DBT),
    "dbt_schema": Format("sql.dbt_schema", (), _DBT),
    "pmml": Format("documents.pmml", (".pmml",), ("reasons",)),
    "dmn": Format("documents.dmn", (".dmn",)),
    "json": Format("documents.json_document", (".json",)),
    "markdown": Format("documents.decision_table", (".md",)),
    "csv": Format("documents.decision_table", (".csv",)),
    "template": Format("documents.json_document", (), ("template",)),
}


def implied_format(options: Mapping[str, object]) -> str | None:
    """The format that these options ask for, if none is named."""
    implying = {"template": "template", "source": "dbt"} | dict.fromkeys(
        ["dialect", "db", "plain"], "sql"
    )
    return next((format for name, format in implying.items() if options.get(name)), None)


@collector_paused()
def render(
    rule_set: RuleSet, format: str, settings: ExportSettings | None = None, **found: object
) -> str | bytes | dict[str, str]:
    """The rule set, written in a format. The same rule set always gives the same result.

    `found` is what a database has told of the table.
    """
    chosen = look_up("format", format, FORMATS)
    options = given(settings) if settings else {}
    # An empty table name is kept, so that it is refused and not taken for a bare CASE.
    options = {
        name: value for name, value in options.items() if value or name in ("table", "reasons")
    }
    for name in options:
        if name not in chosen.options:
            takers = " or ".join(key for key, other in FORMATS.items() if name in other.options)
            raise OptionError(
                f"{flag(name)} has no meaning for the {format} format, only for {takers}."
            )
    if format == "template" and not options:
        raise OptionError("Name the template's file with --template.")
    write: Callable[..., str | bytes | dict[str, str]] = getattr(
        import_module(f"rulegen.export.{chosen.module}"), f"render_{format}"
    )
    return write(rule_set, **options, **found)
