"""Spark, and Databricks, whose SQL extends it."""

from dataclasses import replace

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.strings import Escaped
from rulegen.rules.columns import Kind
from rulegen.rules.written_dates import ISO_IN_ANY_ZONE

_UTC = (
    f"CASE WHEN typeof({{x}}) = 'timestamp' OR CAST({{x}} AS STRING) RLIKE {base.ZONED}"
    " THEN TRY_CAST({x} AS TIMESTAMP)"
    " ELSE TRY_CAST(concat(TRY_CAST({x} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP) END"
)
_IS_NUMBER = "typeof({x}) RLIKE 'int$|^(float|double|decimal|boolean)'"
_TYPE_TESTS = base.type_tests_by_name(
    "typeof({x}) RLIKE '^(PATTERN)$'",
    {
        Storage.WHOLE: "[a-z]*int",
        Storage.NUMBER: f"[a-z]*int|double|decimal{base.FEW_PLACES}",
        Storage.TEXT: "string( collate UTF8_BINARY)?",
        Storage.BOOLEAN: "boolean",
        Storage.DATE: "date",
        Storage.ZONED: "timestamp",
    },
)
SPARK = base.Dialect(
    title="Spark",
    texts=base.Texts(
        cast="CAST({x} AS STRING)",
        # Going through bytes drops the column's collation, in every version.
        exact="CAST(CAST({} AS BINARY) AS STRING)",
        trim="btrim({x}, {characters})",
        short_trim="btrim({x}, ' \\t\\n\\r' || chr(160))",
        matches="{x} RLIKE {pattern}",
        group="${}",
    ),
    numbers=base.Numbers(
        reading="NULLIF(TRY_CAST({x} AS DOUBLE), double('NaN'))",
        large_integer="CASE WHEN NOT isnan({x}) THEN {x} END",
        cast="TRY_CAST({x} AS DOUBLE)",
        is_typed=_IS_NUMBER,
        typed_value=f"IF({_IS_NUMBER}, TRY_CAST({{x}} AS DOUBLE), NULL)",
    ),
    times=base.Times(
        utc=_UTC,
        day_of="date_from_unix_date(int(floor(unix_seconds({}) / 86400)))",
        cast="TRY_CAST(concat(TRY_CAST({x} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP)",
        is_typed="typeof({x}) RLIKE '^(date|timestamp)'",
        iso=ISO_IN_ANY_ZONE,
    ),
    functions=base.Functions(
        weekday="(weekday({a}) + 1)",
        # hour() would follow the session's zone.
        hour="int(pmod(floor(unix_micros({a}) / 3600000000), 24))",
        days="datediff({b}, {a})",
    ),
    types=base.Types(
        assumed={Kind.TIMESTAMP: Storage.ZONED},
        tests=_TYPE_TESTS,
        zoned_literal="TIMESTAMP '{}Z'",
        local_literal="TIMESTAMP_NTZ '{}'",
        local_day="CAST({} AS DATE)",
    ),
    literals=base.Literals(string=Escaped(), timestamp="TIMESTAMP '{}Z'"),
    names=base.Names(quotes=("`", "`"), invalid=r"\$\{"),
    query=base.Query(
        layout=base.QueryLayout.COMMON_TABLES,
        packed_row="struct(source.*)",
        any_cell="exists(array({cells}), cell -> {test})",
        # With [], a NULL position raises an error. It is NULL for a row that cannot be read.
        array=("get(array(", "), {})"),
        # Spark compiles 3,100 leaves in seconds, and 9,300 not in five minutes. But it generates no
        # code for the body of zip_with, and so starts on 31,000 leaves in under half a minute. It
        # also keeps Spark from flattening the sum, which would be too deep for a worker's stack.
        interpreted=(
            4_000,
            "zip_with(array(0), array(0), (rulegen_unused_1, rulegen_unused_2) -> {})[0]",
        ),
    ),
    limits=base.Limits(
        most_arms=1_000,
    ),
)
DATABRICKS = replace(
    SPARK,
    title="Databricks",
    # A cast to STRING takes the default collation of the session, the schema or the view. The
    # manual promises the escapes in this padding, but not \u.
    texts=replace(SPARK.texts, exact="{} COLLATE UTF8_BINARY", padding="' \\t\\n\\r' || chr(160)"),
    query=replace(SPARK.query, excluding="EXCEPT"),
)
