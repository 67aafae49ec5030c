"""The output formats, and the options that each takes."""

from collections.abc import Callable
from dataclasses import dataclass

from rulegen.errors import ExportError, OptionError, look_up
from rulegen.export.python import render_python
from rulegen.export.sql import render_sql
from rulegen.export.text import render_text
from rulegen.rules.ruleset import Policy, RuleSet


@dataclass(frozen=True)
class Format:
    render: Callable[..., str]
    options: tuple[str, ...] = ()


FORMATS = {
    "text": Format(render_text),
    "python": Format(render_python),
    "sql": Format(render_sql, ("dialect", "table", "prefix")),
}


def render(
    rule_set: RuleSet,
    format: str,
    *,
    dialect: str | None = None,
    table: str | None = None,
    prefix: str = "",
) -> str:
    """The rule set, written in a format. The same rule set always gives the same text."""
    chosen = look_up("format", format, FORMATS)
    options = {"dialect": dialect, "table": table, "prefix": prefix or None}
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in chosen.options:
            takers = " or ".join(key for key, other in FORMATS.items() if name in other.options)
            raise OptionError(
                f"--{name} has no meaning for the {format} format, only for {takers}."
            )
    if rule_set.policy is Policy.VOTE and rule_set.is_regression:
        raise ExportError("A vote needs classes, but these rules predict a number.")
    return chosen.render(rule_set, **given)
