"""SQL Server."""

import math
import sys

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import MOST_PLACES, Storage
from rulegen.export.sql.strings import Concatenated
from rulegen.rules.columns import Kind

# Only text has the same bytes as its own text.
_IS_TYPED = (
    "CAST({x} AS VARBINARY(MAX)) NOT IN (CAST(CAST({x} AS VARCHAR(MAX)) AS VARBINARY(MAX)),"
    " CAST(CAST({x} AS NVARCHAR(MAX)) AS VARBINARY(MAX)))"
)
_TEXT = "CAST({x} AS NVARCHAR(MAX))"
# Left alone, '' would be cast to 0 and to 1900-01-01.
_HAS_DIGIT = f"{_TEXT} LIKE '%[0-9]%'"
_DOUBLE = "TRY_CAST({x} AS FLOAT)"
_TIME = "TRY_CAST({x} AS DATETIMEOFFSET)"
_TYPE = "CAST(SQL_VARIANT_PROPERTY({x}, 'BaseType') AS VARCHAR(30))"
_TYPE_TESTS = {
    Storage.WHOLE: f"{_TYPE} IN ('tinyint', 'smallint', 'int', 'bigint')",
    Storage.NUMBER: (
        f"{_TYPE} IN ('tinyint', 'smallint', 'int', 'bigint',"
        " 'float', 'decimal', 'numeric', 'money', 'smallmoney')"
        f" AND CAST(SQL_VARIANT_PROPERTY({{x}}, 'Scale') AS INT) <= {MOST_PLACES}"
    ),
    Storage.ANY_TEXT: f"NOT {_IS_TYPED}",
    Storage.BOOLEAN: f"{_TYPE} = 'bit'",
    Storage.DATE: f"{_TYPE} = 'date'",
    Storage.TIMESTAMP: f"{_TYPE} IN ('smalldatetime', 'datetime', 'datetime2')",
}
TSQL = base.Dialect(
    title="SQL Server",
    texts=base.Texts(
        cast=_TEXT,
        # As text, a trailing space would be ignored.
        exact="CAST({} AS VARBINARY(MAX))",
        trim="TRIM({characters} FROM {x})",
        checks_without_regex=(
            f"({_DOUBLE} IS NULL OR NOT {_HAS_DIGIT} OR {_TEXT} LIKE '%[^-+0-9.eE ]%')",
            f"(trim({{x}}) LIKE '%.[0-9][0-9][0-9]' AND abs({_DOUBLE}) BETWEEN 1 AND 1000)",
            f"{_TEXT} NOT LIKE '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]%'",
        ),
        reads_notations=False,
    ),
    numbers=base.Numbers(
        reading=_DOUBLE,
        cast=_DOUBLE,
        is_castable=_HAS_DIGIT,
        is_typed=_IS_TYPED,
        typed_value=f"CASE WHEN {_IS_TYPED} THEN {_DOUBLE} END",
        has_nan=False,
    ),
    times=base.Times(
        utc=f"CASE WHEN {_HAS_DIGIT} THEN CAST(SWITCHOFFSET({_TIME}, 0) AS DATETIME2(6)) END",
        wall_clock=f"CASE WHEN {_HAS_DIGIT} THEN CAST({_TIME} AS DATETIME2(6)) END",
        is_typed=_IS_TYPED,
    ),
    functions=base.Functions(
        year="YEAR({a})",
        month="MONTH({a})",
        day="DAY({a})",
        # DATEPART would follow SET DATEFIRST. The first day of the calendar was a Monday.
        weekday="(DATEDIFF(day, CAST('0001-01-01' AS DATE), {a}) % 7 + 1)",
        hour="DATEPART(hour, {a})",
        days="DATEDIFF(day, {a}, {b})",
        overflow_fails=True,
        least=("(SELECT MIN(number) FROM (VALUES (", "), (", ")) AS numbers (number))"),
        as_text="CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2",
        # LEN would leave out trailing spaces.
        length="(DATALENGTH({a}) / 2)",
        counts_utf16=True,
        has_translate=False,
        wildcards="%_[",
        selects_tests=False,
    ),
    types=base.Types(assumed={Kind.TEXT: Storage.ANY_TEXT}, tests=_TYPE_TESTS),
    literals=base.Literals(
        string=Concatenated("NCHAR({})", " + ", prefix="N", utf16=True),
        compared_text="CAST({} AS VARBINARY(MAX))",
        booleans=("0", "1"),
        # It reads any smaller number as 0, with only a warning.
        range=(sys.float_info.min, math.inf),
        infinity=None,
        null_double="CAST(NULL AS FLOAT)",
        date="CAST('{}' AS DATE)",
        timestamp="CAST('{}' AS DATETIME2(6))",
    ),
    names=base.Names(quotes=("[", "]"), invalid=r"(?s)^.{129}"),
    query=base.Query(
        # CREATE VIEW must be alone in its batch.
        statement_end="\nGO",
        lateral="CROSS APPLY",
        # GREATEST came only in 2022.
        greatest=("(SELECT MAX(votes) FROM (VALUES (", "), (", ")) AS totals (votes))"),
        concat=("(", "+ ", ")"),
    ),
    limits=base.Limits(
        # CASE nests ten deep, and a column's reading may take four.
        most_depth=6,
        # Past this, it raises error 8632.
        most_operands=65_535,
        most_views=32,
    ),
)
