"""The output formats, and the options that each takes."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from rulegen.export.options import ExportSettings
from rulegen.export.sql.options import QueryShape, SqlNames
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError, look_up
from rulegen.support.options import flag, given, options_of


@dataclass(frozen=True)
class Format:
    """`module` is imported only when it is asked for, which keeps the command quick."""

    module: str
    suffixes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()


_SQL = ("dialect", *(option.name for option in options_of(QueryShape) + options_of(SqlNames)))
FORMATS = {
    "text": Format("documents.text", (".rules", ".txt")),
    "python": Format("code.python", (".py",), ("reasons",)),
    "numpy": Format("code.vectorised", (), ("reasons",)),
    "sql": Format("sql.query", (".sql",), _SQL),
    "dbt": Format("sql.dbt", (), tuple(name for name in _SQL if name != "view")),
    "pmml": Format("documents.pmml", (".pmml",)),
    "dmn": Format("documents.dmn", (".dmn",)),
    "json": Format("documents.json_document", (".json",)),
    "markdown": Format("documents.decision_table", (".md",)),
    "csv": Format("documents.decision_table", (".csv",)),
    "template": Format("documents.json_document", (), ("template",)),
}


def render(rule_set: RuleSet, format: str, settings: ExportSettings | None = None) -> str:
    """The rule set, written in a format. The same rule set always gives the same text."""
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
    write: Callable[..., str] = getattr(
        import_module(f"rulegen.export.{chosen.module}"), f"render_{format}"
    )
    return write(rule_set, **options)
