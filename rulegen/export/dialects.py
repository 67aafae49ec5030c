"""SQL dialects, each a declaration of how it differs.

In every expression, `{x}` is the stored column.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    # The template of the whole query. Each keeps the table's row order in its own way.
    query: str

    # Readings. Each but `text` gives NULL for a missing value.
    text: str
    number: str
    large_whole: str
    date: str
    timestamp: str
    # A text that shows a value's type too, and what it is for the engine's own (false, true).
    tagged: str
    tagged_booleans: tuple[str, str]
    # A shorter reading, in which a missing number may exceed all others, and its bound.
    capped_number: str
    cap: str = "{}"

    # Literals.
    name_quote: str = '"'
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    character: str = "chr({})"
    backslash_may_escape: bool = False
    fraction_needs_exponent: bool = False
    misreads_decimals: bool = False
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    double_result: str = "{}"
    null_double: str = "CAST(NULL AS DOUBLE)"
    date_literal: str = "DATE '{}'"
    timestamp_literal: str = "TIMESTAMP '{}'"
    timestamp_precision: str = "auto"

    # Names and functions.
    names_ignore_case: bool = True
    name_bytes: int | None = None
    greatest: str = "GREATEST"
    # Ends a subquery that the planner would otherwise evaluate at each use of its columns.
    fence: str = ""
    advice_when_large: str = ""


SQLITE = Dialect(
    title="SQLite",
    query="sql/correlated.sql.j2",
    text="CAST({x} AS TEXT) COLLATE BINARY",
    # Any column may hold text. Comparing with a cast converts just the text that is a number.
    number="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
    large_whole="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS NUMERIC) END",
    date="date({x})",
    # datetime() moves to UTC but knows only milliseconds, so the fraction goes around it.
    timestamp=(
        "(datetime(substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789'))"
        " || substr(printf('%.6f', '0' || substr({x}, 20, 7)), 2))"
    ),
    tagged="quote({x})",
    tagged_booleans=("0", "1"),
    capped_number="{x}",
    cap="CAST({} AS REAL)",
    # In double quotes, the name of an absent column would be read as a string.
    name_quote="`",
    booleans=("0", "1"),
    character="char({})",
    misreads_decimals=True,
    infinity="9e999",
    null_double="NULL",
    date_literal="'{}'",
    timestamp_literal="'{}'",
    timestamp_precision="microseconds",
    greatest="max",
    fence="LIMIT -1 OFFSET 0",
)

# A zone follows the time, whether the column is text or a zoned type printed as text.
_ZONED = "':.*[-+A-Z]'"

_DUCKDB_UTC = (
    f"CASE WHEN regexp_matches({{x}}::VARCHAR, {_ZONED})"
    " THEN make_timestamp(epoch_us(TRY_CAST({x} AS TIMESTAMPTZ)))"
    " ELSE TRY_CAST({x} AS TIMESTAMP) END"
)
DUCKDB = Dialect(
    title="DuckDB",
    query="sql/struct.sql.j2",
    text='{x}::VARCHAR COLLATE "binary"',
    number="NULLIF(TRY_CAST({x} AS DOUBLE), 'NaN')",
    large_whole="CASE WHEN NOT isnan({x}::DOUBLE) THEN {x} END",
    date=f"CAST({_DUCKDB_UTC} AS DATE)",
    timestamp=_DUCKDB_UTC,
    tagged="concat(typeof({x}), ' ', {x})",
    tagged_booleans=("BOOLEAN false", "BOOLEAN true"),
    capped_number="TRY_CAST({x} AS DOUBLE)",
    fraction_needs_exponent=True,
)

_POSTGRES_UTC = (
    f"CASE WHEN {{x}}::text ~ {_ZONED} THEN {{x}}::timestamptz AT TIME ZONE 'UTC'"
    " WHEN {x}::text <> '' THEN {x}::timestamp END"
)
POSTGRES = Dialect(
    title="PostgreSQL",
    query="sql/lateral.sql.j2",
    text='{x}::text COLLATE "C"',
    number="NULLIF({x}::float8, 'NaN')",
    large_whole="CASE WHEN {x}::float8 <> 'NaN' THEN {x} END",
    date=f"CAST({_POSTGRES_UTC} AS date)",
    timestamp=_POSTGRES_UTC,
    tagged="concat(pg_typeof({x}), ' ', {x})",
    tagged_booleans=("boolean f", "boolean t"),
    capped_number="{x}::float8",
    backslash_may_escape=True,
    infinity="'Infinity'::float8",
    double_result="{}::float8",
    null_double="NULL::float8",
    names_ignore_case=False,
    name_bytes=63,
    fence="OFFSET 0",
    advice_when_large="Run SET jit = off first: compiling so many rules is very slow.",
)

DIALECTS = {"sqlite": SQLITE, "duckdb": DUCKDB, "postgres": POSTGRES}
DEFAULT_DIALECT = "sqlite"
