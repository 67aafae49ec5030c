"""SQL dialects, each a declaration of how it differs."""

from rulegen.export.sql.dialect import Dialect
from rulegen.export.sql.strings import Concatenated, Escaped, plain_or_hex
from rulegen.rules.written_dates import ISO_IN_ANY_ZONE

# datetime() moves to UTC but rounds to milliseconds, so it is given no fraction.
_SQLITE_SECONDS = "substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789')"
SQLITE = Dialect(
    title="SQLite",
    query="sql/correlated.sql.j2",
    text="CAST({x} AS TEXT)",
    exact="{} COLLATE BINARY",
    # Any column may hold text. Comparing with a cast converts just the text that is a number.
    number="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
    large_whole="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS NUMERIC) END",
    date=f"date({_SQLITE_SECONDS})",
    timestamp=(
        f"(datetime({_SQLITE_SECONDS}) || substr(printf('%.6f', '0' || substr({{x}}, 20, 7)), 2))"
    ),
    day_of="substr({}, 1, 10)",
    is_number="typeof({x}) IN ('integer', 'real')",
    # The plus takes away the column's affinity, which would convert text.
    stored_number="+{x}",
    has_nan=False,
    padding="char(32, 9, 10, 13, 160)",
    text_checks=(
        "{x} <> CAST({x} AS NUMERIC)",
        "(trim({x}) GLOB '*.[0-9][0-9][0-9]' AND abs({x}) BETWEEN 1 AND 1000)",
        # Left alone, date() would take 30 February, and the hour 24.
        "(date(substr({x}, 1, 10), '+0 days') IS NOT substr({x}, 1, 10) OR length({x}) > 10"
        " AND (substr({x}, 11) NOT GLOB '[T ][0-2]*' OR substr({x}, 12, 2) = '24'"
        " OR datetime({x}) IS NULL))",
    ),
    reads_large_text=True,
    has_globs=True,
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
    greatest=("max(", ", ", ")"),
    fence="LIMIT -1 OFFSET 0",
)

# A zone follows the time, whether the column is text or a zoned type printed as text.
_ZONED = "':.*[-+A-Z]'"

_DUCKDB_UTC = (
    f"CASE WHEN regexp_matches({{x}}::VARCHAR, {_ZONED})"
    " THEN make_timestamp(epoch_us(TRY_CAST({x} AS TIMESTAMPTZ)))"
    " ELSE TRY_CAST({x} AS TIMESTAMP) END"
)
_DUCKDB_IS_NUMBER = "regexp_matches(typeof({x}), 'INT$|^U?INTEGER|^(FLOAT|DOUBLE|DEC|BOOL)')"
DUCKDB = Dialect(
    title="DuckDB",
    query="sql/struct.sql.j2",
    text="{x}::VARCHAR",
    exact='{} COLLATE "binary"',
    number="NULLIF(TRY_CAST({x} AS DOUBLE), 'NaN')",
    large_whole="CASE WHEN NOT isnan({x}::DOUBLE) THEN {x} END",
    timestamp=_DUCKDB_UTC,
    is_number=_DUCKDB_IS_NUMBER,
    is_moment="regexp_matches(typeof({x}), '^(DATE|TIMESTAMP)')",
    stored_number=f"CASE WHEN {_DUCKDB_IS_NUMBER} THEN TRY_CAST({{x}} AS DOUBLE) END",
    # Trimming takes three times as long as this look at the ends.
    trim="CASE WHEN {x} GLOB '[0-z]*[0-z]' THEN {x} ELSE trim({x}, {characters}) END",
    padding="e' \\t\\n\\r' || chr(160)",
    matches="regexp_matches({x}, {pattern})",
    iso=ISO_IN_ANY_ZONE,
    local_time="TRY_CAST({x} AS TIMESTAMP)",
    capped_number="TRY_CAST({x} AS DOUBLE)",
    double="TRY_CAST({x} AS DOUBLE)",
    packed_row="struct_pack(*COLUMNS(source.*))",
    unpacked_row="unnest({})",
    array=("[", "][{} + 1]"),
)

_POSTGRES_UTC = (
    f"CASE WHEN {{x}}::text ~ {_ZONED} THEN {{x}}::timestamptz AT TIME ZONE 'UTC'"
    " WHEN {x}::text ~ '[0-9]' THEN {x}::timestamp END"
)
POSTGRES = Dialect(
    title="PostgreSQL",
    text="{x}::text",
    exact='{} COLLATE "C"',
    number="NULLIF({x}::float8, 'NaN')",
    large_whole="CASE WHEN {x}::float8 <> 'NaN' THEN {x} END",
    day_of="CAST({} AS date)",
    timestamp=_POSTGRES_UTC,
    holds_number=(
        "pg_typeof({x}) NOT IN ('text', 'varchar', 'bpchar') OR {x}::text ~* '[0-9]|inf'"
    ),
    # COALESCE looks through a domain.
    is_number=(
        "pg_typeof(COALESCE({x}, NULL)) IN ('int2', 'int4', 'int8', 'float4', 'float8', 'numeric')"
    ),
    is_moment="pg_typeof(COALESCE({x}, NULL)) IN ('date', 'timestamp', 'timestamptz')",
    stored_number="to_jsonb({x})",
    stored_literal="'{}'",
    stored_booleans=("'false'", "'true'"),
    trim="btrim({x}, {characters})",
    padding="E' \\t\\n\\r\\u00A0'",
    matches="{x} ~ {pattern}",
    # A backslash in a plain string would depend on a setting.
    rewrite="regexp_replace({x}, {pattern}, replace({into}, '$', chr(92)))",
    group="${}",
    iso=ISO_IN_ANY_ZONE,
    double="{x}::float8",
    capped_number="{x}::float8",
    string=Concatenated(backslash_may_escape=True),
    exponent="",
    infinity="'Infinity'::float8",
    double_result="{}::float8",
    null_double="NULL::float8",
    names_ignore_case=False,
    unquoted=bytes.lower,
    name_bytes=63,
    fence="OFFSET 0",
    advice_when_large="Run SET jit = off first: compiling so many rules is very slow.",
)

# COALESCE gives a BIT's number and an ENUM's text. A blank or NA would be read as 0.
_MYSQL_NUMBER = "IF(COALESCE({x}) RLIKE '[0-9]', COALESCE({x}) + 0, NULL)"
_MYSQL_IS_NUMBER = "(COERCIBILITY(COALESCE({x})) > 4 AND COALESCE({x}) NOT LIKE '____-__-__%')"
# MariaDB ignores a zone in text, and MySQL moves the time to the session's. A cast of '' would
# fail in a statement that writes.
_MYSQL_UTC = (
    "SUBTIME(CAST(IF({x} RLIKE '^[0-9]+-[0-9]+-[0-9]',"
    " REGEXP_SUBSTR({x}, '^[0-9]+-[0-9]+-[0-9]+([T ][0-9:.]+)?'), NULL) AS DATETIME(6)),"
    " IF({x} RLIKE ':.*[-+]', TRIM('+' FROM RIGHT({x}, 6)), '0:0'))"
)
MYSQL = Dialect(
    title="MySQL and MariaDB",
    query="sql/json_table.sql.j2",
    joined=("CONCAT(", ", ", ")"),
    reads_once=False,
    alias_prefix="rulegen_",
    text="CONVERT(COALESCE({x}) USING utf8mb4)",
    exact="CAST({} AS BINARY)",
    number=_MYSQL_NUMBER,
    large_whole=_MYSQL_NUMBER,
    timestamp=_MYSQL_UTC,
    is_number=_MYSQL_IS_NUMBER,
    stored_number="IF(COERCIBILITY(COALESCE({x})) > 4, COALESCE({x}) + 0, NULL)",
    has_nan=False,
    trim="REGEXP_REPLACE({x}, {edges}, '')",
    matches="{x} COLLATE utf8mb4_bin RLIKE {pattern}",
    # MariaDB names a group with a backslash, and MySQL with a dollar.
    rewrite=(
        "REGEXP_REPLACE({x}, {pattern},"
        " REPLACE({into}, '$', IF(VERSION() LIKE '%MariaDB%', CHAR(92 USING ascii), '$')))"
    ),
    group="${}",
    reads_infinity=False,
    local_time="CAST({x} AS DATETIME(6))",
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
_SPARK_IS_NUMBER = "typeof({x}) RLIKE 'int$|^(float|double|decimal|boolean)'"
SPARK = Dialect(
    title="Spark",
    query="sql/struct.sql.j2",
    text="CAST({x} AS STRING)",
    # Going through bytes drops any collation, in every version.
    exact="CAST(CAST({} AS BINARY) AS STRING)",
    number="NULLIF(TRY_CAST({x} AS DOUBLE), double('NaN'))",
    large_whole="CASE WHEN NOT isnan({x}) THEN {x} END",
    day_of="date_from_unix_date(int(floor(unix_seconds({}) / 86400)))",
    timestamp=_SPARK_UTC,
    is_number=_SPARK_IS_NUMBER,
    is_moment="typeof({x}) RLIKE '^(date|timestamp)'",
    stored_number=f"IF({_SPARK_IS_NUMBER}, TRY_CAST({{x}} AS DOUBLE), NULL)",
    trim="btrim({x}, {characters})",
    matches="{x} RLIKE {pattern}",
    group="${}",
    iso=ISO_IN_ANY_ZONE,
    local_time="TRY_CAST(concat(TRY_CAST({x} AS TIMESTAMP_NTZ), 'Z') AS TIMESTAMP)",
    capped_number="TRY_CAST({x} AS DOUBLE)",
    double="TRY_CAST({x} AS DOUBLE)",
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
_CLICKHOUSE_IS_NUMBER = "match(toTypeName({x}), '^([A-Za-z]+[(])*(U?Int[0-9]|Float|Decimal|Bool)')"
CLICKHOUSE = Dialect(
    title="ClickHouse",
    query="sql/excluding.sql.j2",
    alias_prefix="rulegen_",
    # If a column is called source too, source.size is the length of its text.
    qualifier="",
    text="toString({x})",
    number=f"if(isNaN({_CLICKHOUSE_DOUBLE}), NULL, {_CLICKHOUSE_DOUBLE})",
    large_whole="if({x} = {x}, {x}, NULL)",
    day_of="toDate32({})",
    timestamp=_CLICKHOUSE_UTC,
    is_number=_CLICKHOUSE_IS_NUMBER,
    is_moment="match(toTypeName({x}), '^([A-Za-z]+[(])*Date')",
    stored_number=f"if({_CLICKHOUSE_IS_NUMBER}, {_CLICKHOUSE_DOUBLE}, NULL)",
    # Its own trim takes bytes, and would cut a letter in two.
    trim="replaceRegexpAll({x}, {edges}, '')",
    matches="match({x}, {pattern})",
    rewrite="replaceRegexpOne({x}, {pattern}, {into})",
    double=_CLICKHOUSE_DOUBLE,
    local_time=_CLICKHOUSE_UTC,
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

# Only text has the same bytes as its own text.
_TSQL_IS_TYPED = (
    "CAST({x} AS VARBINARY(MAX)) NOT IN (CAST(CAST({x} AS VARCHAR(MAX)) AS VARBINARY(MAX)),"
    " CAST(CAST({x} AS NVARCHAR(MAX)) AS VARBINARY(MAX)))"
)
_TSQL_TEXT = "CAST({x} AS NVARCHAR(MAX))"
# Left alone, '' would be cast to 0 and to 1900-01-01.
_TSQL_HAS_DIGIT = f"{_TSQL_TEXT} LIKE '%[0-9]%'"
TSQL = Dialect(
    title="SQL Server",
    lateral="CROSS APPLY",
    text=_TSQL_TEXT,
    # As text, a trailing space would be ignored.
    exact="CAST({} AS VARBINARY(MAX))",
    compared_text="CAST({} AS VARBINARY(MAX))",
    number="TRY_CAST({x} AS FLOAT)",
    holds_number=_TSQL_HAS_DIGIT,
    timestamp=(
        f"CASE WHEN {_TSQL_HAS_DIGIT}"
        " THEN CAST(SWITCHOFFSET(TRY_CAST({x} AS DATETIMEOFFSET), 0) AS DATETIME2(6)) END"
    ),
    is_number=_TSQL_IS_TYPED,
    is_moment=_TSQL_IS_TYPED,
    stored_number=f"CASE WHEN {_TSQL_IS_TYPED} THEN TRY_CAST({{x}} AS FLOAT) END",
    has_nan=False,
    trim="TRIM({characters} FROM {x})",
    text_checks=(
        f"(TRY_CAST({{x}} AS FLOAT) IS NULL OR NOT {_TSQL_HAS_DIGIT}"
        f" OR {_TSQL_TEXT} LIKE '%[^-+0-9.eE ]%')",
        "(trim({x}) LIKE '%.[0-9][0-9][0-9]' AND abs(TRY_CAST({x} AS FLOAT)) BETWEEN 1 AND 1000)",
        f"{_TSQL_TEXT} NOT LIKE '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]%'",
    ),
    reads_notations=False,
    string=Concatenated("NCHAR({})", " + ", prefix="N", utf16=True),
    booleans=("0", "1"),
    infinity=None,
    null_double="CAST(NULL AS FLOAT)",
    date_literal="CAST('{}' AS DATE)",
    timestamp_literal="CAST('{}' AS DATETIME2(6))",
    name_quotes=("[", "]"),
    bad_name=r"(?s)^.{129}",
    # GREATEST came only in 2022.
    greatest=("(SELECT MAX(votes) FROM (VALUES (", "), (", ")) AS totals (votes))"),
    joined=("(", "+ ", ")"),
    substring="SUBSTRING",
    # CASE nests ten deep, and a column's reading may take four.
    most_depth=6,
)

# DUMP starts with the code of the value's type.
_ORACLE_IS_NUMBER = "REGEXP_LIKE(DUMP({x}), '^Typ=(2|100|101|252) ')"
ORACLE = Dialect(
    title="Oracle",
    lateral="CROSS APPLY",
    table_as="",
    no_table="FROM dual",
    text="TO_CHAR({x})",
    exact="{} COLLATE BINARY",
    number="NANVL(CAST({x} AS BINARY_DOUBLE), NULL)",
    holds_number="REGEXP_LIKE(TO_CHAR({x}), '[0-9]|inf', 'i')",
    timestamp=(
        "CASE WHEN REGEXP_LIKE(DUMP({x}), '^Typ=(181|188|231) ')"
        " THEN SYS_EXTRACT_UTC(CAST({x} AS TIMESTAMP WITH TIME ZONE))"
        " WHEN REGEXP_LIKE(TO_CHAR({x}), '[0-9]') THEN CAST({x} AS TIMESTAMP) END"
    ),
    day_of="TRUNC({})",
    is_number=_ORACLE_IS_NUMBER,
    is_moment="REGEXP_LIKE(DUMP({x}), '^Typ=(12|13|180|181|187|188|231) ')",
    stored_number=f"CASE WHEN {_ORACLE_IS_NUMBER} THEN CAST({{x}} AS BINARY_DOUBLE) END",
    empty_is_null=True,
    trim="LTRIM(RTRIM({x}, {characters}), {characters})",
    matches="REGEXP_LIKE({x}, {pattern}, 'c')",
    reads_infinity=False,
    # Its casts of text follow the session's language.
    reads_notations=False,
    string=Concatenated("UNISTR('\\{:04X}')", utf16=True),
    booleans=("0", "1"),
    exponent="",
    double_literal="CAST({} AS BINARY_DOUBLE)",
    infinity="BINARY_DOUBLE_INFINITY",
    null_double="CAST(NULL AS BINARY_DOUBLE)",
    large_zero="0",
    names_ignore_case=False,
    unquoted=bytes.upper,
    name_bytes=128,
    bad_name='"',
    most_arms=32_000,
    most_in_items=1_000,
)


def _by_text(is_number: str, text: str, cast: str) -> str:
    """A stored number, where no one cast takes booleans, numbers and every kind of text."""
    return (
        f"CASE WHEN {is_number} THEN CASE {text} WHEN 'false' THEN 0 WHEN 'true' THEN 1"
        f" ELSE {cast.format(text)} END END"
    )


# %T writes a value as its literal, so text starts with a quote.
_BIGQUERY_IS_NUMBER = (
    "REGEXP_CONTAINS(FORMAT('%T', {x}), '^([-0-9]|(BIG)?NUMERIC|CAST|true|false)')"
)
BIGQUERY = Dialect(
    title="BigQuery",
    query="sql/struct.sql.j2",
    text="COLLATE(CAST({x} AS STRING), '')",
    number="IF(IS_NAN(SAFE_CAST({x} AS FLOAT64)), NULL, SAFE_CAST({x} AS FLOAT64))",
    day_of="DATE({})",
    timestamp="SAFE_CAST({x} AS TIMESTAMP)",
    is_number=_BIGQUERY_IS_NUMBER,
    is_moment="REGEXP_CONTAINS(FORMAT('%T', {x}), '^(DATE|TIMESTAMP)')",
    stored_number=_by_text(_BIGQUERY_IS_NUMBER, "CAST({x} AS STRING)", "SAFE_CAST({} AS FLOAT64)"),
    matches="REGEXP_CONTAINS({x}, {pattern})",
    double="SAFE_CAST({x} AS FLOAT64)",
    local_time="SAFE_CAST({x} AS TIMESTAMP)",
    afternoon="TIMESTAMP_ADD({}, INTERVAL 12 HOUR)",
    capped_number="SAFE_CAST({x} AS FLOAT64)",
    string=Escaped(),
    infinity="CAST('Infinity' AS FLOAT64)",
    null_double="CAST(NULL AS FLOAT64)",
    name_quotes=("`", "`"),
    escapes_in_names=True,
    packed_row="source",
    most_bytes=1_024_000,
)

_SNOWFLAKE_TEXT = "COLLATE(CAST({x} AS VARCHAR), '')"
_SNOWFLAKE_IS_NUMBER = "TYPEOF(TO_VARIANT({x})) IN ('INTEGER', 'DECIMAL', 'DOUBLE', 'BOOLEAN')"
SNOWFLAKE = Dialect(
    title="Snowflake",
    query="sql/excluding.sql.j2",
    excluding="EXCLUDE",
    alias_prefix="rulegen_",
    text=_SNOWFLAKE_TEXT,
    number="NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
    holds_number=f"{_SNOWFLAKE_IS_NUMBER} OR REGEXP_INSTR({_SNOWFLAKE_TEXT}, '[0-9]') > 0",
    timestamp=(
        "CASE WHEN TYPEOF(TO_VARIANT({x})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')"
        " OR TYPEOF(TO_VARIANT({x})) = 'VARCHAR'"
        f" AND REGEXP_INSTR({_SNOWFLAKE_TEXT}, {_ZONED}) > 0"
        " THEN CAST(CONVERT_TIMEZONE('UTC', CAST({x} AS TIMESTAMP_TZ)) AS TIMESTAMP_NTZ)"
        f" WHEN REGEXP_INSTR({_SNOWFLAKE_TEXT}, '[0-9]') > 0 THEN CAST({{x}} AS TIMESTAMP_NTZ) END"
    ),
    is_number=_SNOWFLAKE_IS_NUMBER,
    is_moment="REGEXP_LIKE(TYPEOF(TO_VARIANT({x})), 'DATE|TIMESTAMP.*')",
    stored_number=_by_text(_SNOWFLAKE_IS_NUMBER, "CAST({x} AS VARCHAR)", "TRY_TO_DOUBLE({})"),
    reads_infinity=False,
    local_time="TRY_TO_TIMESTAMP_NTZ({x})",
    afternoon="DATEADD(hour, 12, {})",
    # Even with an exponent, a bare number is a decimal.
    exponent="",
    double_literal="'{}'::DOUBLE",
    capped_number="CAST({x} AS DOUBLE)",
    string=Concatenated(backslash_may_escape=True),
    infinity="CAST('inf' AS DOUBLE)",
    timestamp_literal="CAST('{}' AS TIMESTAMP_NTZ)",
    names_ignore_case=False,
    unquoted=bytes.upper,
    bad_name=r"(?s)^.{256}",
    most_bytes=1_000_000,
)

_TRINO_TEXT = "CAST({x} AS VARCHAR)"
_TRINO_IS_NUMBER = "regexp_like(typeof({x}), 'int$|^(integer|real|double|decimal|boolean)')"
# Its casts take no T between the day and the time.
_TRINO_SPACED = f"regexp_replace({_TRINO_TEXT}, '(?<=[0-9])T', ' ')"
TRINO = Dialect(
    title="Trino",
    query="sql/chained.sql.j2",
    alias_prefix="rulegen_",
    # An expression becomes one Java method, of at most 64 KB. Each TRY starts another.
    apart="TRY({})",
    # Version 434 fails at about 1,000.
    most_compiled=900,
    # As VARCHAR, a CHAR would keep the spaces that fill it.
    text=f"IF(typeof({{x}}) LIKE 'char%', rtrim({_TRINO_TEXT}, ' '), {_TRINO_TEXT})",
    number="IF(NOT is_nan(TRY_CAST({x} AS DOUBLE)), TRY_CAST({x} AS DOUBLE))",
    timestamp=(
        f"IF(regexp_like({_TRINO_TEXT}, {_ZONED}), CAST(at_timezone("
        f"TRY_CAST({_TRINO_SPACED} AS TIMESTAMP(6) WITH TIME ZONE), 'UTC') AS TIMESTAMP(6)),"
        f" TRY_CAST({_TRINO_SPACED} AS TIMESTAMP(6)))"
    ),
    capped_number="TRY_CAST({x} AS DOUBLE)",
    double="TRY_CAST({x} AS DOUBLE)",
    more_truths=(("0e0", "1.0e0"),),
    is_number=_TRINO_IS_NUMBER,
    is_moment="regexp_like(typeof({x}), '^(date|timestamp)')",
    stored_number=_by_text(_TRINO_IS_NUMBER, _TRINO_TEXT, "TRY_CAST({} AS DOUBLE)"),
    group="${}",
    reads_infinity=False,
    local_time="TRY_CAST({x} AS TIMESTAMP(6))",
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
