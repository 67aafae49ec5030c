"""What a SQL dialect declares, by topic. A dialect overrides only what differs from these defaults.

Most fields are pieces of SQL. In them, `{x}` stands for the column and `{}` for another value.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from rulegen.export.sql.storage import MOST_PLACES, Storage
from rulegen.export.sql.strings import Concatenated
from rulegen.rules.columns import PADDING, Kind
from rulegen.rules.written_dates import ISO_MOMENT
from rulegen.rules.written_numbers import EITHER_MARK, EXPONENT

_NO_LIMIT = 2**62
# A number without its sign, in lower case: 12, 12.5, .5 or 1.2e1.
_PLAIN_DIGITS = f"([0-9]+[.]?[0-9]*|[.][0-9]+){EXPONENT.replace('[eE]', 'e')}"
# Matches a time that has a zone after it, such as 10:30+01 or 10:30 UTC.
ZONED = "':.*[-+A-Z]'"
# Matches :00-05 and :00Z at the end of a time. Its group is the part before the zone.
_CLOCK_AND_ZONE = "(:[0-9.]+)[-+Z].*$"

# The CASE gives 'a' in the column's collation. Only an exact collation tells it from all three.
HAS_EXACT_COLLATION = "CASE WHEN 1 = 0 THEN {x} ELSE 'a' END NOT IN ('A', 'á', 'a ')"
# Matches the (18, 2) of DECIMAL(18, 2), if the type has at most `MOST_PLACES` places.
FEW_PLACES = f"[(][0-9]+, ?[0-{MOST_PLACES}][)]"
# The same test on the value, for an engine that does not tell a decimal type's places.
HAS_FEW_PLACES = f"{{x}} = ROUND({{x}}, {MOST_PLACES})"


def number_by_text(is_number: str, text: str, cast: str) -> str:
    """A `typed_value` that goes through text, since no one cast accepts every type of column."""
    return (
        f"CASE WHEN {is_number} THEN CASE {text} WHEN 'false' THEN 0 WHEN 'true' THEN 1"
        f" ELSE {cast.format(text)} END END"
    )


def type_tests_by_name(form: str, patterns: Mapping[Storage, str]) -> dict[Storage, str]:
    """Type tests for an engine that can name a column's type. `form` has the word PATTERN."""
    return {storage: form.replace("PATTERN", pattern) for storage, pattern in patterns.items()}


def unless_nan(number: str) -> str:
    """The column in its own type, which keeps every digit, or NULL where `number` is NULL."""
    return f"CASE WHEN {number} IS NOT NULL THEN {{x}} END"


@dataclass(frozen=True, kw_only=True)
class Texts:
    """Reading a cell as text, and the functions that work on text."""

    # A cell of any type as text. `boolean_cast` replaces it if it does not accept a boolean.
    cast: str
    boolean_cast: str | None = None
    # Makes a comparison with the text exact, whatever the column's collation is.
    exact: str = "{}"
    empty_is_null: bool = False
    # More (false, true) pairs that a boolean stored as a number gives as text, such as 0e0.
    more_booleans: tuple[tuple[str, str], ...] = ()
    # Takes `characters` off both ends. `edges` is a regular expression for the same.
    trim: str = "trim({x}, {characters})"
    # Takes spaces off both ends, and no character that memory would keep.
    trim_spaces: str = "trim({})"
    # A shorter literal for the usual padding, and a shorter trim of it for a typed column.
    padding: str | None = None
    short_trim: str | None = None
    # Regular expressions. `group` refers to a group in the replacement, as \1 or $1 does.
    matches: str = "regexp_like({x}, {pattern})"
    rewrite: str = "regexp_replace({x}, {pattern}, {into})"
    group: str = "\\{}"
    # An engine without them gives three tests: that the text is no plain number, that its point is
    # ambiguous as in 1.250, and that it is no ISO time.
    checks_without_regex: tuple[str, str, str] | None = None
    # Whether the engine can read text such as 1.234,5 € or 31/01/2024.
    reads_notations: bool = True


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """Reading a cell as a number."""

    # The cell as a double, or NULL if it is missing. NaN counts as missing.
    reading: str
    # The same for an operand, if `reading` may be one bit off for text.
    careful_reading: str | None = None
    # The same for integers above 2^53, which a double would round.
    large_integer: str = "{x}"
    # The bare cast to a double. If that fails on '' or NA, `is_castable` is tested first.
    cast: str = "CAST({x} AS DOUBLE)"
    is_castable: str | None = None
    # The two sides of `x <= 5`, if the engine has a shorter way to write them.
    upper_bound: tuple[str, str] | None = None
    # Whether the cell is stored as a number or a boolean, and not as text.
    is_typed: str
    # The value of such a cell, in a form that no text equals, and the literals to compare it with.
    # This finds the category "01" or "yes" after a loader has stored it as 1 or TRUE.
    typed_value: str
    typed_literal: str = "{}"
    typed_booleans: tuple[str, ...] = ()
    # If the engine keeps booleans apart from 0 and 1: either of them as a boolean, or else NULL.
    typed_truth: str | None = None
    has_nan: bool = True
    # Tests that all hold for a stored NaN, if the engine has shorter ones than the general pair.
    is_nan: tuple[str, ...] = ()
    # Whether the casts read text with spaces around it, the text inf, and a long integer exactly.
    reads_spaces: bool = True
    reads_infinity: bool = True
    reads_large_text: bool = False
    # Whether `reading` gives a double whatever the column's type is.
    gives_double: bool = True


@dataclass(frozen=True, kw_only=True)
class Times:
    """Reading a cell as a date or a timestamp."""

    # The cell as a timestamp in UTC, or NULL if it is missing.
    utc: str = "CAST({x} AS TIMESTAMP)"
    # The time as its clock shows it: a stored time in the session's zone, and text without its
    # zone. By default, the zone is cut off the cell's text.
    wall_clock: str | None = None
    # The date of a timestamp, and a shorter reading of a cell as a date, if there is one.
    day_of: str = "CAST({} AS DATE)"
    date: str | None = None
    # The cast of ISO text that has no zone, and the step that turns 01:00 into 13:00.
    cast: str = "CAST({x} AS TIMESTAMP)"
    plus_12_hours: str = "({} + INTERVAL '12' HOUR)"
    # Whether the cell is stored as a time. Without this test, every cell is checked as text.
    is_typed: str | None = None
    # The regular expression for the ISO text that `utc` reads correctly.
    iso: str = ISO_MOMENT
    # MySQL shows a stored instant in the session's zone. If all these tests hold, that has changed
    # the time. `advice` tells the user how to avoid it.
    is_shifted: tuple[str, ...] = ()
    advice: str = ""


class CaseMapping(Enum):
    """What an engine's own lower() and upper() do with letters beyond ASCII."""

    ASCII = "They stay."
    SIMPLE = "Each becomes one letter."
    FULL = "One may become several, as ß does SS."


@dataclass(frozen=True, kw_only=True)
class Functions:
    """The operators of derived values. In a form, `{a}`, `{b}` and `{c}` are the operands.

    Each form must bind as tightly as a function call does.
    """

    # The parts of a date, and the days from `a` to `b`, as integers. Only `hour` gets a timestamp.
    year: str = "EXTRACT(YEAR FROM {a})"
    month: str = "EXTRACT(MONTH FROM {a})"
    day: str = "EXTRACT(DAY FROM {a})"
    weekday: str = "EXTRACT(ISODOW FROM {a})"
    hour: str = "EXTRACT(HOUR FROM {a})"
    days: str = "({b} - {a})"

    # The test that a double is neither infinite nor NaN. By default it is compared with infinity.
    is_finite: str | None = None
    # The double if it is finite, in a form that names it only once.
    finite: str | None = None
    # Whether a result that is too large for a double, or too small, raises an error.
    overflow_fails: bool = False
    # The opening, the separator and the closing. `Query.greatest` is its counterpart.
    least: tuple[str, str, str] = ("LEAST(", ", ", ")")
    extremes_skip_null: bool = True
    # A small double that is not negative, rounded down to a 64-bit integer.
    whole_steps: str = "CAST(FLOOR({a}) AS BIGINT)"
    # The same for a number that may be negative, if that takes another form.
    rounded_down: str | None = None

    # If `Texts.exact` gives bytes: those as text again, in a collation in which case counts.
    as_text: str | None = None
    # These count code points or, if the engine `counts_utf16`, the units of that encoding.
    length: str = "LENGTH({a})"
    left: str = "LEFT({a}, {b})"
    right: str = "RIGHT({a}, {b})"
    substring: str = "SUBSTRING({a}, {b}, {c})"
    counts_utf16: bool = False
    # It takes off plain spaces, and nothing else.
    trim: str = "TRIM({a})"
    case_mapping: CaseMapping = CaseMapping.FULL
    has_translate: bool = True
    # The operator that matches a pattern, which is GLOB where LIKE would ignore case.
    like: str = "LIKE"
    wildcards: str = "%_"
    # Without an ESCAPE clause, a backslash escapes a wildcard.
    has_escape_clause: bool = True
    # Whether a comparison can be selected as a value.
    selects_tests: bool = True


@dataclass(frozen=True, kw_only=True)
class Types:
    """What the SQL of --db and --plain needs, where each column's type is known."""

    # The types that --plain assumes, where they differ from `USUAL_STORAGE`.
    assumed: Mapping[Kind, Storage] = field(default_factory=dict)
    # For dbt: a test for each type, which is false for some row if the column has another type.
    tests: Mapping[Storage, str] = field(default_factory=dict)
    # The tests (is NaN, is not NaN). The second pair also compiles on an integer column.
    nan_tests: tuple[str, str] = ("isnan({x})", "NOT isnan({x})")
    any_nan_tests: tuple[str, str] | None = None
    # Whether `NaN > 5` is true. Otherwise every ordering comparison with NaN is false.
    nan_is_largest: bool = True
    decimals_have_nan: bool = False
    # Tests for cells that the column's type should rule out: text among numbers, and 0000-00-00.
    holds_text: str | None = None
    is_zero_date: str | None = None
    # A stored instant in UTC, if the engine would otherwise show it in the session's zone.
    instant: str | None = None
    # Literals for times with and without a zone, and the date of a time without one.
    zoned_literal: str | None = None
    local_literal: str | None = None
    local_day: str | None = None


@dataclass(frozen=True, kw_only=True)
class Literals:
    """Writing a value so that the engine reads it back exactly."""

    string: Callable[[str], str] = field(default_factory=Concatenated)
    # The form of a string that is compared with `Texts.exact`.
    compared_text: str = "{}"
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    # Most engines read 0.1 as a decimal and 0.1e0 as a double. Others need the form `double`.
    exponent: str = "e0"
    double: str = "{}"
    # The magnitudes that `double` can hold, and the form for any other, if there is one.
    range: tuple[float, float] = (0, math.inf)
    out_of_range: str | None = None
    # Whether the engine's parser sometimes gives the neighbour of the nearest double.
    misreads_decimals: bool = False
    infinity: str | None = "CAST('Infinity' AS DOUBLE)"
    # The form of a double that is returned, and the NULL of that type.
    double_result: str = "{}"
    null_double: str = "CAST(NULL AS DOUBLE)"
    # The zero that a sum of points starts from, and one that makes the sum 64 bits wide.
    zero: str = "0"
    large_zero: str = "CAST(0 AS BIGINT)"
    date: str = "DATE '{}'"
    timestamp: str = "TIMESTAMP '{}'"
    timestamp_precision: str = "auto"


@dataclass(frozen=True, kw_only=True)
class Names:
    """Quoting the names of tables and columns, and which names the engine refuses or confuses."""

    quotes: tuple[str, str] = ('"', '"')
    # Whether a backslash escapes inside a quoted name.
    has_escapes: bool = False
    ignore_case: bool = True
    # How the engine folds a name that is written without quotes.
    unquoted: Callable[[bytes], bytes] = bytes
    # The engine cuts a longer name off.
    most_bytes: int | None = None
    # Regular expressions: for an invalid name, and for a character that only a table's may have.
    invalid: str | None = None
    not_in_columns: str | None = None


class QueryLayout(Enum):
    """How the steps of a query are put together. Each value names a template."""

    COMMON_TABLES = "common_tables"
    LATERAL = "lateral"
    LATERAL_WITH = "lateral_with"
    JSON_TABLE = "json_table"
    CORRELATED = "correlated"

    @property
    def when_listed(self) -> "QueryLayout":
        """Once the table's columns are known, they can travel through the steps without a join."""
        is_lateral = self in (QueryLayout.LATERAL, QueryLayout.LATERAL_WITH)
        return QueryLayout.LATERAL if is_lateral else QueryLayout.COMMON_TABLES

    def joins(self, step: str) -> bool:
        """Whether the step is joined to the table, so that its columns need the step's name."""
        is_joined = self in (QueryLayout.LATERAL, QueryLayout.JSON_TABLE)
        return is_joined or (self is QueryLayout.LATERAL_WITH and step == "decision")


@dataclass(frozen=True, kw_only=True)
class Query:
    """The layout of the whole query, which must keep the table's row order, and its keywords."""

    layout: QueryLayout = QueryLayout.LATERAL
    qualifier: str = "source."
    lateral: str = "CROSS JOIN LATERAL"
    table_as: str = "AS "
    no_table: str = ""
    # Packs the table's row into one struct, and spreads it into columns again.
    packed_row: str = ""
    unpacked_row: str = "{}.*"
    # What ends each statement of a script.
    statement_end: str = ";"
    # For an ensemble of more leaves than this, a form that keeps the engine from compiling its sum.
    interpreted: tuple[int, str] | None = None
    # The keyword that takes columns out of `*`, and whether it follows the whole select list.
    excluding: str = ""
    excludes_last: bool = False
    # Some engines silently rename an output if the table has a column of its name. This is a test
    # that fails to compile in that case, and the form of each output's name in it.
    name_check: tuple[str, str] | None = None
    # Ends a subquery that the planner would otherwise evaluate again at each use of its columns.
    fence: str = ""
    # Two ways to state a guard once for several columns, which cleaning.py describes. `any_cell`
    # is true if `test` holds for some `cell` among `cells`.
    has_star_expressions: bool = False
    any_cell: str | None = None
    # The opening of a list, and the closing that takes its item at a position counted from 0.
    array: tuple[str, str] | None = None
    # The opening, the separator and the closing of the largest of several numbers.
    greatest: tuple[str, str, str] = ("GREATEST(", ", ", ")")
    # The same for concatenating texts.
    concat: tuple[str, str, str] = ("(", "|| ", ")")
    # A call that makes the engine compile a test separately from the CASE that holds it.
    apart: str | None = None
    # A line for the header of a query with many conditions.
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The largest query that the engine runs with its default settings."""

    # The depth of nested CASEs, and the WHEN arms of one.
    most_depth: int = 12
    most_arms: int = _NO_LIMIT
    most_leaves: int = _NO_LIMIT
    most_tests_in_a_tree: int | None = None
    most_in_items: int = _NO_LIMIT
    most_bytes: int = _NO_LIMIT
    most_bytes_of_a_view: int | None = None
    # How many views may read each other in turn. Where an engine states no limit, this is ours.
    most_views: int = 50
    # The names and constants in one expression.
    most_operands: int | None = None
    # The tests that are compiled `apart`, plus the columns that each of them reads.
    most_compiled: int = _NO_LIMIT


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    texts: Texts
    numbers: Numbers
    times: Times = Times()
    functions: Functions = Functions()
    types: Types = Types()
    literals: Literals = Literals()
    names: Names = Names()
    query: Query = Query()
    limits: Limits = Limits()

    def string(self, text: str) -> str:
        return self.literals.string(text)

    def raw_text(self, column: str) -> str:
        """The column as text that compares exactly, with any padding that it has."""
        return self.texts.exact.format(self.texts.cast.format(x=column))

    def trimmed(self, text: str, padding: str) -> str:
        if not padding:
            return text
        characters = (padding == PADDING and self.texts.padding) or self.string(padding)
        edges = self.string(f"^[{padding}]+|[{padding}]+$")
        return self.texts.trim.format(x=text, characters=characters, edges=edges)

    def replaced(self, text: str, changes: Iterable[tuple[str, str]]) -> str:
        for old, new in changes:
            text = f"replace({text}, {self.string(old)}, {self.string(new)})"
        return text

    def matches(self, text: str, pattern: str) -> str:
        return self.texts.matches.format(x=text, pattern=self.string(pattern))

    def rewritten(self, text: str, regex: str, into: str) -> str:
        return self.texts.rewrite.format(x=text, pattern=self.string(regex), into=self.string(into))

    def wall_clock(self, column: str) -> str:
        if self.times.wall_clock:
            return self.times.wall_clock.format(x=column)
        text, before_zone = self.texts.cast.format(x=column), self.texts.group.format(1)
        return self.times.cast.format(x=self.rewritten(text, _CLOCK_AND_ZONE, before_zone))

    @property
    def number_pattern(self) -> str:
        spaces = " *" if self.numbers.reads_spaces else ""
        infinity = "|inf(inity)?" if self.numbers.reads_infinity else ""
        return f"^{spaces}[+-]?({_PLAIN_DIGITS}{infinity}){spaces}$"

    def is_no_number(self, column: str) -> str:
        if checks := self.texts.checks_without_regex:
            return checks[0].format(x=column)
        return (
            f"NOT {self.matches(f'lower({self.texts.cast.format(x=column)})', self.number_pattern)}"
        )

    def has_ambiguous_point(self, text: str) -> str:
        """A test for text such as 1.250, which may mean 1.25 or 1250."""
        if checks := self.texts.checks_without_regex:
            return checks[1].format(x=text)
        return self.matches(text, f"^ *{EITHER_MARK} *$")

    def is_no_time(self, column: str) -> str:
        if checks := self.texts.checks_without_regex:
            return checks[2].format(x=column)
        return f"NOT {self.matches(self.texts.cast.format(x=column), self.times.iso)}"
