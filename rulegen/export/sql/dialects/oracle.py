"""Oracle."""

from rulegen.export.sql import dialect as base
from rulegen.export.sql.storage import Storage
from rulegen.export.sql.strings import Concatenated
from rulegen.rules.columns import Kind

# DUMP starts with the code of the value's type.
_IS_NUMBER = "REGEXP_LIKE(DUMP({x}), '^Typ=(2|100|101|252) ')"
_NUMBER = "NULLIF(CAST({x} AS BINARY_DOUBLE), TO_BINARY_DOUBLE('NaN'))"
_PADDING = "UNISTR(' \\0009\\000A\\000D\\00A0')"
_TYPE_TESTS = {
    Storage.WHOLE: "DUMP({x}) LIKE 'Typ=2 %' AND {x} = TRUNC({x})",
    Storage.NUMBER: (
        f"DUMP({{x}}) LIKE 'Typ=101 %' OR DUMP({{x}}) LIKE 'Typ=2 %' AND {base.HAS_FEW_PLACES}"
    ),
    Storage.TEXT: f"DUMP({{x}}) LIKE 'Typ=1 %' AND {base.HAS_EXACT_COLLATION}",
    Storage.TIMESTAMP: "REGEXP_LIKE(DUMP({x}), '^Typ=(12|13|180|187) ')",
}
ORACLE = base.Dialect(
    title="Oracle",
    texts=base.Texts(
        cast="TO_CHAR({x})",
        exact="{} COLLATE BINARY",
        empty_is_null=True,
        trim="LTRIM(RTRIM({x}, {characters}), {characters})",
        short_trim=f"LTRIM(RTRIM({{x}}, {_PADDING}), {_PADDING})",
        matches="REGEXP_LIKE({x}, {pattern}, 'c')",
        # Its casts of text follow the session's language.
        reads_notations=False,
    ),
    numbers=base.Numbers(
        reading=_NUMBER,
        large_integer=base.unless_nan(_NUMBER),
        cast="CAST({x} AS BINARY_DOUBLE)",
        is_castable="REGEXP_LIKE(TO_CHAR({x}), '[0-9]|inf', 'i')",
        is_typed=_IS_NUMBER,
        typed_value=f"CASE WHEN {_IS_NUMBER} THEN CAST({{x}} AS BINARY_DOUBLE) END",
        reads_infinity=False,
    ),
    times=base.Times(
        utc=(
            "CASE WHEN REGEXP_LIKE(DUMP({x}), '^Typ=(181|188|231) ')"
            " THEN SYS_EXTRACT_UTC(CAST({x} AS TIMESTAMP WITH TIME ZONE))"
            " WHEN REGEXP_LIKE(TO_CHAR({x}), '[0-9]') THEN CAST({x} AS TIMESTAMP) END"
        ),
        wall_clock="CASE WHEN REGEXP_LIKE(TO_CHAR({x}), '[0-9]') THEN CAST({x} AS TIMESTAMP) END",
        day_of="TRUNC({})",
        is_typed="REGEXP_LIKE(DUMP({x}), '^Typ=(12|13|180|181|187|188|231) ')",
    ),
    functions=base.Functions(
        whole_steps="CAST(FLOOR({a}) AS INTEGER)",
        # The ISO week starts on Monday, whatever the session's territory is.
        weekday="({a} - TRUNC({a}, 'IW') + 1)",
        hour="EXTRACT(HOUR FROM CAST({a} AS TIMESTAMP))",
        extremes_skip_null=False,
        length="LENGTH4({a})",
        left="SUBSTR4({a}, 1, {b})",
        # A start before the first character would give NULL.
        right="SUBSTR4({a}, -LEAST({b}, LENGTH4({a})))",
        substring="SUBSTR4({a}, {b}, {c})",
        selects_tests=False,
    ),
    types=base.Types(
        # Its DATE has a time of day too.
        assumed={Kind.BOOLEAN: Storage.WHOLE, Kind.DATE: Storage.TIMESTAMP},
        # DUMP tells no type for a NULL.
        tests={storage: f"{{x}} IS NULL OR {test}" for storage, test in _TYPE_TESTS.items()},
        nan_tests=("{x} IS NAN", "{x} IS NOT NAN"),
    ),
    literals=base.Literals(
        string=Concatenated("UNISTR('\\{:04X}')", utf16=True),
        booleans=("0", "1"),
        exponent="",
        double="CAST({} AS BINARY_DOUBLE)",
        # A bare number is a NUMBER, whose range is smaller than a double's.
        range=(1e-130, 1e126),
        out_of_range="CAST('{}' AS BINARY_DOUBLE)",
        infinity="BINARY_DOUBLE_INFINITY",
        null_double="CAST(NULL AS BINARY_DOUBLE)",
        large_zero="0",
    ),
    names=base.Names(ignore_case=False, unquoted=bytes.upper, most_bytes=128, invalid='"'),
    query=base.Query(lateral="CROSS APPLY", table_as="", no_table="FROM dual"),
    limits=base.Limits(most_arms=32_000, most_in_items=1_000),
)
