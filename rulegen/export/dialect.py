"""What a SQL dialect declares. In every expression, `{x}` is the stored column."""

from collections.abc import Callable
from dataclasses import dataclass, field

from rulegen.export.sql_strings import Concatenated

_NO_LIMIT = 2**62


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str

    # Readings. Each but the texts gives NULL for a missing value.
    text: str
    number: str
    large_whole: str = "{x}"
    date: str = "CAST({x} AS DATE)"
    timestamp: str = "CAST({x} AS TIMESTAMP)"
    # A text that can be trimmed and lowered, if `text` cannot.
    loose_text: str | None = None
    # A text that shows a value's type too, and what it is for the engine's own (false, true).
    tagged: str | None = None
    tagged_booleans: tuple[str, str] = ("", "")
    # A shorter reading, in which a missing number may exceed all others, and its bound.
    capped_number: str | None = None
    cap: str = "{}"

    # Literals.
    string: Callable[[str], str] = field(default_factory=Concatenated)
    compared_text: str = "{}"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    exponent: str = "e0"
    double_literal: str = "{}"
    misreads_decimals: bool = False
    infinity: str | None = "CAST('Infinity' AS DOUBLE)"
    double_result: str = "{}"
    null_double: str = "CAST(NULL AS DOUBLE)"
    large_zero: str = "CAST(0 AS BIGINT)"
    date_literal: str = "DATE '{}'"
    timestamp_literal: str = "TIMESTAMP '{}'"
    timestamp_precision: str = "auto"

    # Names. `bad_name` is a pattern.
    name_quotes: tuple[str, str] = ('"', '"')
    escapes_in_names: bool = False
    names_ignore_case: bool = True
    name_bytes: int | None = None
    bad_name: str | None = None

    # The whole query: its template, which keeps the table's row order, and that template's words.
    query: str = "sql/lateral.sql.j2"
    reads_once: bool = True
    qualifier: str = "source."
    lateral: str = "CROSS JOIN LATERAL"
    table_as: str = "AS "
    no_table: str = ""
    packed_row: str = ""
    unpacked_row: str = "{}.*"
    excluding: str = "EXCEPT"
    # Sets our own columns apart, where they travel beside the table's.
    own_prefix: str = ""
    # Ends a subquery that the planner would otherwise evaluate at each use of its columns.
    fence: str = ""
    # The opening of a list, and the closing that takes its item at a position from 0.
    array: tuple[str, str] | None = None
    greatest: str = "GREATEST"
    substring: str = "substr"
    renaming: str = "ALTER TABLE {old} RENAME TO {bare}"
    advice_when_large: str = ""
    advice_on_times: str = ""

    # What the engine takes with its default settings.
    most_depth: int = 12
    most_arms: int = _NO_LIMIT
    most_in_items: int = _NO_LIMIT
    most_bytes: int = _NO_LIMIT
