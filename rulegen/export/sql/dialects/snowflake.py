"""Snowflake."""

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.strings import Concatenated

_TEXT = "COLLATE(CAST({x} AS VARCHAR), '')"
_IS_NUMBER = "TYPEOF(TO_VARIANT({x})) IN ('INTEGER', 'DECIMAL', 'DOUBLE', 'BOOLEAN')"
_NUMBER = "NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))"
_UTC = "CAST(CONVERT_TIMEZONE('UTC', CAST({} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)"
# The zone Z is not among the formats that its casts promise to read.
_WITH_OFFSET = f"REPLACE({_TEXT}, 'Z', '+00:00')"
_TYPE_TESTS = base.type_tests_by_name(
    # It gives a name such as NUMBER(38,0)[SB16].
    "REGEXP_LIKE(SYSTEM$TYPEOF({x}), '(PATTERN).*')",
    {
        Storage.WHOLE: "NUMBER[(][0-9]+,0[)]",
        Storage.NUMBER: f"FLOAT|DOUBLE|NUMBER{base.FEW_PLACES}",
        Storage.BOOLEAN: "BOOLEAN",
        Storage.DATE: "DATE",
        Storage.TIMESTAMP: "TIMESTAMP_NTZ",
    },
) | {Storage.TEXT: "SYSTEM$TYPEOF({x}) LIKE 'VARCHAR%' AND COALESCE(COLLATION({x}), '') = ''"}
SNOWFLAKE = base.Dialect(
    title="Snowflake",
    texts=base.Texts(cast=_TEXT, short_trim="TRIM({x}, ' \\t\\n\\r\\u00A0')"),
    numbers=base.Numbers(
        reading=_NUMBER,
        large_integer=base.unless_nan(_NUMBER),
        is_castable=f"{_IS_NUMBER} OR REGEXP_INSTR({_TEXT}, '[0-9]') > 0",
        is_typed=_IS_NUMBER,
        # As text, a double keeps only ten digits. As a VARIANT, even a boolean casts to a double.
        typed_value=f"CASE WHEN {_IS_NUMBER} THEN CAST(TO_VARIANT({{x}}) AS DOUBLE) END",
        reads_infinity=False,
    ),
    times=base.Times(
        utc=(
            "CASE WHEN TYPEOF(TO_VARIANT({x})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')"
            f" THEN {_UTC.format('{x}')}"
            " WHEN TYPEOF(TO_VARIANT({x})) = 'VARCHAR'"
            f" AND REGEXP_INSTR({_TEXT}, {base.ZONED}) > 0 THEN {_UTC.format(_WITH_OFFSET)}"
            f" WHEN REGEXP_INSTR({_TEXT}, '[0-9]') > 0 THEN CAST({{x}} AS TIMESTAMP_NTZ) END"
        ),
        wall_clock=(
            f"CASE WHEN REGEXP_INSTR({_TEXT}, '[0-9]') > 0 THEN CAST({{x}} AS TIMESTAMP_NTZ) END"
        ),
        cast="TRY_TO_TIMESTAMP_NTZ({x})",
        plus_12_hours="DATEADD(hour, 12, {})",
        is_typed="REGEXP_LIKE(TYPEOF(TO_VARIANT({x})), 'DATE|TIMESTAMP.*')",
    ),
    functions=base.Functions(
        weekday="DAYOFWEEKISO({a})",
        days="DATEDIFF(day, {a}, {b})",
        extremes_skip_null=False,
    ),
    types=base.Types(tests=_TYPE_TESTS, nan_tests=("{x} = 'NaN'::DOUBLE", "{x} <> 'NaN'::DOUBLE")),
    literals=base.Literals(
        string=Concatenated(backslash_may_escape=True),
        # Even with an exponent, a bare number is a decimal.
        exponent="",
        double="'{}'::DOUBLE",
        infinity="CAST('inf' AS DOUBLE)",
        timestamp="CAST('{}' AS TIMESTAMP_NTZ)",
    ),
    names=base.Names(ignore_case=False, unquoted=bytes.upper, invalid=r"(?s)^.{256}"),
    query=base.Query(layout=base.QueryLayout.COMMON_TABLES, excluding="EXCLUDE"),
    limits=base.Limits(most_bytes=1_000_000, most_views=20),
)
