"""SQLite."""

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.strings import Concatenated
from rulegen.rules.columns import Kind

# datetime() moves to UTC but rounds to milliseconds, so it is given no fraction.
_SECONDS = "substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789')"
_FRACTION = "substr(printf('%.6f', '0' || substr({x}, 20, 7)), 2)"
# Its parser can be one bit off for five decimals or more. A quotient of exact numbers cannot be.
_CAREFUL_NUMBER = (
    "CASE WHEN {x} <> CAST({x} AS NUMERIC) THEN NULL"
    " WHEN typeof({x}) = 'text' AND {x} GLOB '*.?????*' AND {x} NOT GLOB '*[^-0-9.]*'"
    " AND length({x}) < 17"
    " THEN replace({x}, '.', '') / ('1e' || (length({x}) - instr({x}, '.')) + 0.0)"
    " ELSE CAST({x} AS REAL) END"
)
# It is each value that has a type, and not the column.
_TYPE_TESTS = {
    Storage.WHOLE: "typeof({x}) IN ('integer', 'null')",
    Storage.NUMBER: "typeof({x}) IN ('integer', 'real', 'null')",
    # Under NOCASE, a text equals both of its cases. Under RTRIM, it equals itself with a space.
    Storage.TEXT: (
        "typeof({x}) IN ('text', 'null') AND {x} <> {x} || ' '"
        " AND ({x} <> upper({x}) OR {x} <> lower({x}) OR upper({x}) = lower({x}))"
    ),
}
SQLITE = base.Dialect(
    title="SQLite",
    texts=base.Texts(
        cast="CAST({x} AS TEXT)",
        exact="{} COLLATE BINARY",
        padding="char(32, 9, 10, 13, 160)",
        checks_without_regex=(
            "{x} <> CAST({x} AS NUMERIC)",
            "(trim({x}) GLOB '*.[0-9][0-9][0-9]' AND abs({x}) BETWEEN 1 AND 1000)",
            # Left alone, date() would take 30 February, and the hour 24.
            "(date(substr({x}, 1, 10), '+0 days') IS NOT substr({x}, 1, 10) OR length({x}) > 10"
            " AND (substr({x}, 11) NOT GLOB '[T ][0-2]*' OR substr({x}, 12, 2) = '24'"
            " OR datetime({x}) IS NULL))",
        ),
    ),
    numbers=base.Numbers(
        # Any column may hold text. Comparing with a cast converts just the text that is a number.
        reading="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
        careful_reading=_CAREFUL_NUMBER,
        large_integer="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS NUMERIC) END",
        upper_bound=("{x}", "CAST({} AS REAL)"),
        is_typed="typeof({x}) IN ('integer', 'real')",
        # The plus takes away the column's affinity, which would convert text.
        typed_value="+{x}",
        has_nan=False,
        reads_large_text=True,
    ),
    times=base.Times(
        utc=f"(datetime({_SECONDS}) || {_FRACTION})",
        wall_clock=f"(datetime(substr({{x}}, 1, 19)) || {_FRACTION})",
        day_of="substr({}, 1, 10)",
        date=f"date({_SECONDS})",
    ),
    functions=base.Functions(
        whole_steps="CAST({a} AS INTEGER)",
        rounded_down="CAST(FLOOR({a}) AS INTEGER)",
        year="CAST(strftime('%Y', {a}) AS INTEGER)",
        month="CAST(strftime('%m', {a}) AS INTEGER)",
        day="CAST(strftime('%d', {a}) AS INTEGER)",
        weekday="((strftime('%w', {a}) + 6) % 7 + 1)",
        # strftime would round 10:59:59.9999 up to the next hour.
        hour="CAST(substr({a}, 12, 2) AS INTEGER)",
        days="CAST(julianday({b}) - julianday({a}) AS INTEGER)",
        # It gives NULL for NaN by itself.
        finite="NULLIF(NULLIF({a}, 9e999), -9e999)",
        least=("min(", ", ", ")"),
        extremes_skip_null=False,
        left="substr({a}, 1, {b})",
        right="substr({a}, -{b})",
        substring="substr({a}, {b}, {c})",
        case_mapping=base.CaseMapping.ASCII,
        has_translate=False,
        like="GLOB",
    ),
    types=base.Types(
        assumed={Kind.BOOLEAN: Storage.WHOLE, Kind.DATE: Storage.ANY, Kind.TIMESTAMP: Storage.ANY},
        tests=_TYPE_TESTS,
        # Any column may hold text, whatever its declared type.
        holds_text="typeof({x}) IN ('text', 'blob')",
    ),
    literals=base.Literals(
        string=Concatenated("char({})"),
        booleans=("0", "1"),
        exponent="",
        misreads_decimals=True,
        infinity="9e999",
        null_double="NULL",
        date="'{}'",
        timestamp="'{}'",
        timestamp_precision="microseconds",
    ),
    names=base.Names(
        # In double quotes, the name of an absent column would be read as a string.
        quotes=("`", "`"),
    ),
    query=base.Query(
        layout=base.QueryLayout.CORRELATED,
        fence="LIMIT -1 OFFSET 0",
        greatest=("max(", ", ", ")"),
    ),
)
