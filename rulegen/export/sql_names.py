"""Names in SQL: quoting them, and refusing those that an engine would confuse."""

import re
from collections.abc import Iterable

from rulegen.errors import ExportError, OptionError
from rulegen.export.dialects import Dialect
from rulegen.export.sql_literals import require_storable
from rulegen.rules.ruleset import RuleSet

_OUTPUTS = ("prediction", "confidence", "rule")
_TABLE_PART = re.compile(r'"(?:[^"]|"")+"|[^."]+')
_TABLE = re.compile(rf"(?:{_TABLE_PART.pattern})(?:\.(?:{_TABLE_PART.pattern})){{0,2}}")


def quoted(name: str, dialect: Dialect) -> str:
    require_storable(name, dialect)
    if not name:
        raise ExportError(f"A column in {dialect.title} needs a name, and one here has none.")
    mark = dialect.name_quote
    return mark + name.replace(mark, mark * 2) + mark


def table_parts(table: str) -> list[str]:
    if not _TABLE.fullmatch(table):
        raise OptionError(
            f"{table!r} is not a table name. Write table or schema.table, "
            "with double quotes around a part that holds a dot."
        )
    parts: list[str] = _TABLE_PART.findall(table)
    return [part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts]


def folded(name: str, dialect: Dialect) -> str:
    """The name as the engine tells it from others."""
    encoded = name.encode(errors="replace")[: dialect.name_bytes]
    # These engines fold ASCII letters only, as bytes do.
    return (encoded.lower() if dialect.names_ignore_case else encoded).decode(errors="ignore")


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """A name of our own, for use beside the user's."""
    lowered = {name.lower() for name in taken}
    while wanted.lower() in lowered:
        wanted += "_"
    return wanted


def require_distinct_inputs(rule_set: RuleSet, dialect: Dialect) -> None:
    used = {folded(column.name, dialect): column.name for column in rule_set.used_columns}
    for column in rule_set.columns:
        if (other := used.get(folded(column.name, dialect), column.name)) != column.name:
            raise ExportError(
                f"{dialect.title} cannot tell the columns {column.name!r} and {other!r} apart. "
                "Rename one of them."
            )


def output_names(rule_set: RuleSet, prefix: str, dialect: Dialect) -> dict[str, str]:
    """The quoted name of each output column."""
    known = [column.name for column in rule_set.columns] + [rule_set.target or ""]
    taken = {folded(name, dialect): name for name in known}
    for output in _OUTPUTS:
        name = prefix + output
        if dialect.name_bytes and len(name.encode(errors="replace")) > dialect.name_bytes:
            raise ExportError(
                f"{dialect.title} would cut {name!r} at {dialect.name_bytes} bytes. "
                "Choose a shorter --prefix."
            )
        if (column := taken.get(folded(name, dialect))) is not None:
            raise ExportError(
                f"The output column {name!r} would collide with the table's column {column!r}. "
                f"Rename the outputs with --prefix, such as --prefix {prefix}model_."
            )
    return {output: quoted(prefix + output, dialect) for output in _OUTPUTS}
