"""BigQuery."""

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.strings import Escaped
from rulegen.rules.columns import Kind

# %T writes a value as its literal, so text starts with a quote.
_IS_NUMBER = "REGEXP_CONTAINS(FORMAT('%T', {x}), '^([-0-9]|(BIG)?NUMERIC|CAST|true|false)')"
_NUMBER = "IF(IS_NAN(SAFE_CAST({x} AS FLOAT64)), NULL, SAFE_CAST({x} AS FLOAT64))"
_TYPE_TESTS = {
    Storage.WHOLE: "TYPEOF({x}) = 'INT64'",
    Storage.NUMBER: (
        "TYPEOF({x}) IN ('INT64', 'FLOAT64')"
        f" OR TYPEOF({{x}}) LIKE '%NUMERIC' AND {base.HAS_FEW_PLACES}"
    ),
    Storage.TEXT: f"TYPEOF({{x}}) = 'STRING' AND {base.HAS_EXACT_COLLATION}",
    Storage.BOOLEAN: "TYPEOF({x}) = 'BOOL'",
    Storage.DATE: "TYPEOF({x}) = 'DATE'",
    Storage.ZONED: "TYPEOF({x}) = 'TIMESTAMP'",
}
BIGQUERY = base.Dialect(
    title="BigQuery",
    texts=base.Texts(
        cast="COLLATE(CAST({x} AS STRING), '')",
        short_trim="TRIM({x}, ' \\t\\n\\r\\u00A0')",
        matches="REGEXP_CONTAINS({x}, {pattern})",
    ),
    numbers=base.Numbers(
        reading=_NUMBER,
        large_integer=base.unless_nan(_NUMBER),
        cast="SAFE_CAST({x} AS FLOAT64)",
        is_typed=_IS_NUMBER,
        typed_value=base.number_by_text(
            _IS_NUMBER, "CAST({x} AS STRING)", "SAFE_CAST({} AS FLOAT64)"
        ),
    ),
    times=base.Times(
        utc="SAFE_CAST({x} AS TIMESTAMP)",
        day_of="DATE({})",
        cast="SAFE_CAST({x} AS TIMESTAMP)",
        plus_12_hours="TIMESTAMP_ADD({}, INTERVAL 12 HOUR)",
        is_typed="REGEXP_CONTAINS(FORMAT('%T', {x}), '^(DATE|TIMESTAMP)')",
    ),
    functions=base.Functions(
        trim="TRIM({a}, ' ')",
        # Its DAYOFWEEK is 1 on Sunday.
        weekday="(MOD(EXTRACT(DAYOFWEEK FROM {a}) + 5, 7) + 1)",
        days="DATE_DIFF({b}, {a}, DAY)",
        overflow_fails=True,
        extremes_skip_null=False,
        has_escape_clause=False,
    ),
    types=base.Types(
        assumed={Kind.TIMESTAMP: Storage.ZONED},
        tests=_TYPE_TESTS,
        nan_tests=("IS_NAN({x})", "NOT IS_NAN({x})"),
        nan_is_largest=False,
        zoned_literal="TIMESTAMP '{}'",
    ),
    literals=base.Literals(
        string=Escaped(),
        infinity="CAST('Infinity' AS FLOAT64)",
        null_double="CAST(NULL AS FLOAT64)",
    ),
    names=base.Names(
        quotes=("`", "`"),
        has_escapes=True,
        not_in_columns=r'[!"$()*,./;?@\[\\\]^`{}~]',
    ),
    query=base.Query(
        layout=base.QueryLayout.COMMON_TABLES,
        packed_row="source",
        excluding="EXCEPT",
        any_cell="EXISTS (SELECT 1 FROM UNNEST([{cells}]) AS cell WHERE {test})",
    ),
    limits=base.Limits(most_bytes=1_024_000, most_bytes_of_a_view=256_000, most_views=15),
)
