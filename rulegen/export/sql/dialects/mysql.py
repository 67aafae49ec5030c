"""MySQL and MariaDB."""

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import MOST_PLACES, Storage
from rulegen.export.sql.strings import plain_or_hex
from rulegen.rules.columns import Kind

# COALESCE gives a BIT's number and an ENUM's text. A blank or NA would be read as 0.
_NUMBER = "IF(COALESCE({x}) RLIKE '[0-9]', COALESCE({x}) + 0, NULL)"
_IS_NUMBER = "(COERCIBILITY(COALESCE({x})) > 4 AND COALESCE({x}) NOT LIKE '____-__-__%')"
# MariaDB ignores a zone in text, and MySQL moves the time to the session's. A cast of '' would
# fail in a statement that writes.
_CLOCK = (
    "CAST(IF({x} RLIKE '^[0-9]+-[0-9]+-[0-9]',"
    " REGEXP_SUBSTR({x}, '^[0-9]+-[0-9]+-[0-9]+([T ][0-9:.]+)?'), NULL) AS DATETIME(6))"
)
_UTC = f"SUBTIME({_CLOCK}, IF({{x}} RLIKE ':.*[-+]', TRIM('+' FROM RIGHT({{x}}, 6)), '0:0'))"
_IS_TYPED = "CHARSET({x}) = 'binary'"
# MySQL tells a TIMESTAMP from a DATETIME by this. MariaDB calls both STRING.
_JSON_TYPE = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({x}), '$[0]'))"
_TYPE_TESTS = {
    Storage.WHOLE: f"{_IS_TYPED} AND CAST({{x}} AS CHAR) RLIKE '^-?[0-9]+$'",
    # A 4-byte float differs from the double that its text spells. A long decimal differs from the
    # text of its double.
    Storage.NUMBER: (
        f"{_IS_NUMBER} AND CAST(CAST({{x}} AS CHAR) AS DOUBLE) = CAST({{x}} AS DOUBLE)"
        f" AND ({{x}} = ROUND({{x}}, {MOST_PLACES})"
        " OR CAST({x} AS CHAR) = CAST(CAST({x} AS DOUBLE) AS CHAR))"
    ),
    Storage.ANY_TEXT: "CHARSET({x}) <> 'binary'",
    Storage.DATE: f"{_IS_TYPED} AND {{x}} LIKE '____-__-__'",
    Storage.TIMESTAMP: f"{_IS_TYPED} AND {{x}} LIKE '____-__-__ %' AND {_JSON_TYPE} <> 'TIMESTAMP'",
}
MYSQL = base.Dialect(
    title="MySQL and MariaDB",
    texts=base.Texts(
        cast="CONVERT(COALESCE({x}) USING utf8mb4)",
        exact="CAST({} AS BINARY)",
        trim="REGEXP_REPLACE({x}, {edges}, '')",
        matches="{x} COLLATE utf8mb4_bin RLIKE {pattern}",
        # MariaDB names a group with a backslash, and MySQL with a dollar.
        rewrite=(
            "REGEXP_REPLACE({x}, {pattern},"
            " REPLACE({into}, '$', IF(VERSION() LIKE '%MariaDB%', CHAR(92 USING ascii), '$')))"
        ),
        group="${}",
    ),
    numbers=base.Numbers(
        reading=_NUMBER,
        large_integer=_NUMBER,
        is_typed=_IS_NUMBER,
        typed_value="IF(COERCIBILITY(COALESCE({x})) > 4, COALESCE({x}) + 0, NULL)",
        has_nan=False,
        reads_infinity=False,
        gives_double=False,
    ),
    times=base.Times(
        utc=_UTC,
        wall_clock=_CLOCK,
        cast="CAST({x} AS DATETIME(6))",
        is_typed="(COERCIBILITY(COALESCE({x})) > 4 AND COALESCE({x}) LIKE '____-__-__%')",
        is_shifted=(
            _IS_TYPED,
            "{x} LIKE '%:%'",
            f"{_JSON_TYPE} <> 'DATETIME'",
            "TIMESTAMPDIFF(SECOND, '1970-01-01', {x}) <> FLOOR(UNIX_TIMESTAMP({x}))",
        ),
        advice=(
            "Run SET time_zone = '+00:00' first, or a time that the session's zone may have moved"
            " gets no answer."
        ),
    ),
    functions=base.Functions(
        whole_steps="CAST(FLOOR({a}) AS SIGNED)",
        weekday="(WEEKDAY({a}) + 1)",
        days="DATEDIFF({b}, {a})",
        overflow_fails=True,
        extremes_skip_null=False,
        as_text="CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin",
        length="CHAR_LENGTH({a})",
        case_mapping=base.CaseMapping.SIMPLE,
        has_translate=False,
    ),
    types=base.Types(
        assumed={Kind.TEXT: Storage.ANY_TEXT, Kind.BOOLEAN: Storage.WHOLE},
        tests=_TYPE_TESTS,
        is_zero_date="MONTH({x}) * DAY({x}) = 0",
        instant="(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({x}) SECOND)",
    ),
    literals=base.Literals(string=plain_or_hex, infinity=None, large_zero="0"),
    names=base.Names(quotes=("`", "`"), invalid=r"(?s)^.{65}|\s$|[\U00010000-\U0010ffff]"),
    query=base.Query(layout=base.QueryLayout.JSON_TABLE, concat=("CONCAT(", ", ", ")")),
)
