"""SQL dialects, each a declaration of how it differs."""

from rulegen.export.dialect import Dialect
from rulegen.export.sql_strings import Concatenated, Escaped, plain_or_hex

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
    name_quotes=("`", "`"),
    booleans=("0", "1"),
    string=Concatenated("char({})"),
    exponent="",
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
    packed_row="struct_pack(*COLUMNS(source.*))",
    unpacked_row="unnest({})",
    array=("[", "][{} + 1]"),
)

_POSTGRES_UTC = (
    f"CASE WHEN {{x}}::text ~ {_ZONED} THEN {{x}}::timestamptz AT TIME ZONE 'UTC'"
    " WHEN {x}::text <> '' THEN {x}::timestamp END"
)
POSTGRES = Dialect(
    title="PostgreSQL",
    text='{x}::text COLLATE "C"',
    number="NULLIF({x}::float8, 'NaN')",
    large_whole="CASE WHEN {x}::float8 <> 'NaN' THEN {x} END",
    date=f"CAST({_POSTGRES_UTC} AS date)",
    timestamp=_POSTGRES_UTC,
    tagged="concat(pg_typeof({x}), ' ', {x})",
    tagged_booleans=("boolean f", "boolean t"),
    capped_number="{x}::float8",
    string=Concatenated(backslash_may_escape=True),
    exponent="",
    infinity="'Infinity'::float8",
    double_result="{}::float8",
    null_double="NULL::float8",
    names_ignore_case=False,
    name_bytes=63,
    fence="OFFSET 0",
    advice_when_large="Run SET jit = off first: compiling so many rules is very slow.",
)

# Unguarded, a blank or NA in a text column would be read as 0.
_MYSQL_NUMBER = "IF({x} RLIKE '[0-9]', {x}, NULL)"
MYSQL = Dialect(
    title="MySQL and MariaDB",
    renaming="ALTER TABLE {old} RENAME TO {new}",
    query="sql/json_table.sql.j2",
    reads_once=False,
    own_prefix="rulegen_",
    text="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
    loose_text="CAST({x} AS CHAR)",
    number=_MYSQL_NUMBER,
    large_whole=_MYSQL_NUMBER,
    timestamp="CAST({x} AS DATETIME(6))",
    tagged="concat(charset({x}), ' ', {x})",
    tagged_booleans=("binary 0", "binary 1"),
    string=plain_or_hex,
    infinity=None,
    large_zero="0",
    name_quotes=("`", "`"),
    bad_name=r"(?s)^.{65}|\s$|[\U00010000-\U0010ffff]",
    advice_on_times="Run SET time_zone = '+00:00' first: a TIMESTAMP follows the session's zone.",
)

_SPARK_UTC = (
    f"CASE WHEN typeof({{x}}) = 'timestamp' OR CAST({{x}} AS STRING) RLIKE {_ZONED}"
    " THEN TRY_CAST({x} AS TIMESTAMP)"
    " ELSE TRY_CAST(concat(TRY_CAST({x} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP) END"
)
SPARK = Dialect(
    title="Spark",
    renaming="ALTER TABLE {old} RENAME TO {new}",
    query="sql/struct.sql.j2",
    # Going through bytes drops any collation, in every version.
    text="CAST(CAST(CAST({x} AS STRING) AS BINARY) AS STRING)",
    number="NULLIF(TRY_CAST({x} AS DOUBLE), double('NaN'))",
    large_whole="CASE WHEN NOT isnan({x}) THEN {x} END",
    date=f"date_from_unix_date(int(floor(unix_seconds({_SPARK_UTC}) / 86400)))",
    timestamp=_SPARK_UTC,
    tagged="concat(typeof({x}), ' ', CAST({x} AS STRING))",
    tagged_booleans=("boolean false", "boolean true"),
    capped_number="TRY_CAST({x} AS DOUBLE)",
    string=Escaped(),
    timestamp_literal="TIMESTAMP '{}Z'",
    name_quotes=("`", "`"),
    bad_name=r"\$\{",
    packed_row="struct(source.*)",
    array=("array(", ")[{}]"),
    most_arms=1_000,
)

_CLICKHOUSE_DOUBLE = "CAST({x} AS Nullable(Float64))"
_CLICKHOUSE_UTC = "CAST({x} AS Nullable(DateTime64(6, 'UTC')))"
CLICKHOUSE = Dialect(
    title="ClickHouse",
    renaming="RENAME TABLE {old} TO {new}",
    query="sql/excluding.sql.j2",
    own_prefix="rulegen_",
    # If a column is called source too, source.size is the length of its text.
    qualifier="",
    text="toString({x})",
    number=f"if(isNaN({_CLICKHOUSE_DOUBLE}), NULL, {_CLICKHOUSE_DOUBLE})",
    large_whole="if({x} = {x}, {x}, NULL)",
    date=f"toDate32({_CLICKHOUSE_UTC})",
    timestamp=_CLICKHOUSE_UTC,
    tagged="concat(toTypeName(assumeNotNull({x})), ' ', toString({x}))",
    tagged_booleans=("Bool false", "Bool true"),
    capped_number=_CLICKHOUSE_DOUBLE,
    string=Escaped(in_bytes=True),
    infinity="CAST('Infinity' AS Float64)",
    null_double="CAST(NULL AS Nullable(Float64))",
    date_literal="toDate32('{}')",
    timestamp_literal="toDateTime64('{}', 6, 'UTC')",
    escapes_in_names=True,
    names_ignore_case=False,
    array=("[", "][{} + 1]"),
    most_arms=2_000,
    most_in_items=30_000,
    most_bytes=262_144,
)

TSQL = Dialect(
    title="SQL Server",
    lateral="CROSS APPLY",
    # As text, a trailing space would be ignored.
    text="CAST(CAST({x} AS NVARCHAR(MAX)) AS VARBINARY(MAX))",
    compared_text="CAST({} AS VARBINARY(MAX))",
    loose_text="CAST({x} AS NVARCHAR(MAX))",
    number="CAST({x} AS FLOAT)",
    date="CAST(SWITCHOFFSET(CAST({x} AS DATETIMEOFFSET), 0) AS DATE)",
    timestamp="CAST(SWITCHOFFSET(CAST({x} AS DATETIMEOFFSET), 0) AS DATETIME2(6))",
    string=Concatenated("NCHAR({})", " + ", prefix="N", utf16=True),
    booleans=("0", "1"),
    infinity=None,
    null_double="CAST(NULL AS FLOAT)",
    date_literal="CAST('{}' AS DATE)",
    timestamp_literal="CAST('{}' AS DATETIME2(6))",
    name_quotes=("[", "]"),
    bad_name=r"(?s)^.{129}",
    substring="SUBSTRING",
    # CASE nests ten deep, and a column's reading may take three.
    most_depth=7,
)

ORACLE = Dialect(
    title="Oracle",
    lateral="CROSS APPLY",
    table_as="",
    no_table="FROM dual",
    text="TO_CHAR({x}) COLLATE BINARY",
    loose_text="TO_CHAR({x})",
    number="NANVL(CAST({x} AS BINARY_DOUBLE), NULL)",
    date="TRUNC(CAST({x} AS DATE))",
    string=Concatenated("UNISTR('\\{:04X}')", utf16=True),
    booleans=("0", "1"),
    exponent="",
    double_literal="CAST({} AS BINARY_DOUBLE)",
    infinity="BINARY_DOUBLE_INFINITY",
    null_double="CAST(NULL AS BINARY_DOUBLE)",
    large_zero="0",
    names_ignore_case=False,
    name_bytes=128,
    bad_name='"',
    advice_on_times="A column with a time zone is read in that zone. Store it in UTC.",
    most_arms=32_000,
    most_in_items=1_000,
)

BIGQUERY = Dialect(
    title="BigQuery",
    query="sql/struct.sql.j2",
    text="COLLATE(CAST({x} AS STRING), '')",
    number="IF(IS_NAN(SAFE_CAST({x} AS FLOAT64)), NULL, SAFE_CAST({x} AS FLOAT64))",
    date="DATE(SAFE_CAST({x} AS TIMESTAMP))",
    timestamp="SAFE_CAST({x} AS TIMESTAMP)",
    tagged="FORMAT('%T', {x})",
    tagged_booleans=("false", "true"),
    capped_number="SAFE_CAST({x} AS FLOAT64)",
    string=Escaped(),
    infinity="CAST('Infinity' AS FLOAT64)",
    null_double="CAST(NULL AS FLOAT64)",
    name_quotes=("`", "`"),
    escapes_in_names=True,
    packed_row="source",
    most_bytes=1_024_000,
)

SNOWFLAKE = Dialect(
    title="Snowflake",
    query="sql/excluding.sql.j2",
    excluding="EXCLUDE",
    own_prefix="rulegen_",
    text="COLLATE(CAST({x} AS VARCHAR), 'utf8')",
    number="NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
    timestamp="CAST({x} AS TIMESTAMP_NTZ)",
    tagged="concat(TYPEOF(TO_VARIANT({x})), ' ', CAST({x} AS VARCHAR))",
    tagged_booleans=("BOOLEAN false", "BOOLEAN true"),
    capped_number="CAST({x} AS DOUBLE)",
    string=Concatenated(backslash_may_escape=True),
    infinity="CAST('inf' AS DOUBLE)",
    timestamp_literal="CAST('{}' AS TIMESTAMP_NTZ)",
    names_ignore_case=False,
    bad_name=r"(?s)^.{256}",
    advice_on_times="A column with a time zone is read in that zone. Store it in UTC.",
    most_bytes=1_000_000,
)

TRINO = Dialect(
    title="Trino",
    text="CAST({x} AS VARCHAR)",
    number="IF(NOT is_nan(TRY_CAST({x} AS DOUBLE)), TRY_CAST({x} AS DOUBLE))",
    timestamp="CAST({x} AS TIMESTAMP(6))",
    tagged="concat(typeof({x}), ' ', CAST({x} AS VARCHAR))",
    tagged_booleans=("boolean false", "boolean true"),
    capped_number="TRY_CAST({x} AS DOUBLE)",
    advice_on_times="A column with a time zone is read in that zone. Store it in UTC.",
    most_bytes=1_000_000,
)

DIALECTS = {
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "spark": SPARK,
    "clickhouse": CLICKHOUSE,
    "tsql": TSQL,
    "oracle": ORACLE,
    "bigquery": BIGQUERY,
    "snowflake": SNOWFLAKE,
    "trino": TRINO,
}
DEFAULT_DIALECT = "sqlite"
