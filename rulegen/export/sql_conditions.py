"""Conditions in SQL, and the readings that make a stored column mean what it means in memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rulegen.errors import ExportError
from rulegen.export.blocks import typed
from rulegen.export.dialect import Dialect
from rulegen.export.sql_literals import literal, result
from rulegen.rules.columns import TRUTH_SPELLINGS, Column, Kind, Value
from rulegen.rules.conditions import Condition, Membership, Missing, Range, values_of
from rulegen.rules.notation import LARGEST_EXACT_DOUBLE, comparisons

_DAY = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class StoredColumn:
    """A column as the table holds it. `large` says that a double cannot decide its tests."""

    column: Column
    reference: str
    large: bool
    dialect: Dialect

    @classmethod
    def of(
        cls, column: Column, reference: str, conditions: Iterable[Condition], dialect: Dialect
    ) -> "StoredColumn":
        values = [value for condition in conditions for value in values_of(condition)]
        large = any(
            isinstance(value, int | float) and abs(value) >= LARGEST_EXACT_DOUBLE
            for value in values
        )
        return cls(column, reference, large, dialect)

    def read(self, expression: str) -> str:
        return expression.format(x=self.reference)

    @property
    def text(self) -> str:
        return self.read(self.dialect.text)

    @property
    def normalised(self) -> str:
        """The column's value in its own type, and NULL wherever it is missing."""
        reading = self._typed()
        numbers = self.column.marker_numbers
        for number in numbers.values():
            reading = f"NULLIF({reading}, {literal(number, self.dialect)})"
        markers = [marker for marker in self.column.missing_markers if marker not in numbers]
        tests = " AND ".join(map(self._is_not, filter(None, markers)))
        return f"CASE WHEN {tests} THEN {reading} END" if tests else reading

    def _is_not(self, marker: str) -> str:
        if self.column.kind is Kind.TEXT:
            return f"{self.text} <> {literal(marker, self.dialect)}"
        text = self.read(self.dialect.loose_text or self.dialect.text)
        if self.column.kind in (Kind.DATE, Kind.TIMESTAMP) and _DAY.fullmatch(marker):
            return f"{self.dialect.substring}({text}, 1, 10) <> {result(marker, self.dialect)}"
        return f"trim({text}) <> {result(marker, self.dialect)}"

    def spells(self, truth: bool) -> str:
        spellings = ", ".join(f"'{pair[truth]}'" for pair in TRUTH_SPELLINGS)
        text = self.read(self.dialect.loose_text or self.dialect.text)
        return f"lower(trim({text})) IN ({spellings})"

    def _typed(self) -> str:
        dialect = self.dialect
        match self.column.kind:
            case Kind.TEXT:
                return self._category()
            case Kind.BOOLEAN:
                false, true = dialect.booleans
                return (
                    f"CASE WHEN {self.spells(True)} THEN {true} "
                    f"WHEN {self.spells(False)} THEN {false} END"
                )
            case Kind.DATE:
                return self.read(dialect.date)
            case Kind.TIMESTAMP:
                return self.read(dialect.timestamp)
            case Kind.INTEGER if self.large:
                return self.read(dialect.large_whole)
        return self.read(dialect.number)

    def _category(self) -> str:
        dialect = self.dialect
        reading = f"NULLIF({self.text}, {literal('', dialect)})"
        if self.column.truth_spelling is None or dialect.tagged is None:
            return reading
        # Loaders turn a yes/no column into booleans, which must read as its categories again.
        pairs = zip(dialect.tagged_booleans, self.column.truth_spelling, strict=True)
        arms = " ".join(f"WHEN '{tag}' THEN {literal(text, dialect)}" for tag, text in pairs)
        return f"CASE {self.read(dialect.tagged)} {arms} ELSE {reading} END"


def on_normalised(
    condition: Condition, column: Column, subject: str, dialect: Dialect
) -> list[str]:
    """Tests to join with AND. NULL fails a comparison, and none is ever negated."""
    if isinstance(condition, Missing):
        return [f"{subject} IS NOT NULL" if condition.negated else f"{subject} IS NULL"]
    return _or_missing(condition, _compare(condition, column, subject, dialect), subject)


def on_stored(condition: Condition, stored: StoredColumn) -> list[str]:
    """The same on the table's own column, with no guard that this condition can do without."""
    if not isinstance(condition, Missing) and (tests := _unguarded(condition, stored)):
        return _or_missing(condition, tests, stored.normalised)
    return on_normalised(condition, stored.column, stored.normalised, stored.dialect)


def _unguarded(condition: Range | Membership, stored: StoredColumn) -> list[str]:
    column, dialect = stored.column, stored.dialect
    if column.missing_markers or stored.large:
        return []
    if isinstance(condition, Range):
        if condition.high and column.kind in (Kind.NUMBER, Kind.INTEGER):
            subject = stored.read(dialect.capped_number or dialect.number)
            return _compare(condition, column, subject, dialect, dialect.cap)
    elif column.kind is Kind.BOOLEAN and len(condition.values) == 1:
        return [stored.spells(typed(condition.values[0], column) != condition.negated)]
    elif column.kind is Kind.TEXT and column.truth_spelling and dialect.tagged:
        if not condition.negated and condition.values in [
            (text,) for text in column.truth_spelling
        ]:
            tag = dialect.tagged_booleans[condition.values[0] == column.truth_spelling[1]]
            (as_text,) = _compare(condition, column, stored.text, dialect)
            return [f"({as_text} OR {stored.read(dialect.tagged)} = '{tag}')"]
    # The empty text is missing, so it must either fail the test or be meant to pass.
    elif column.kind is Kind.TEXT and (condition.or_missing or not condition.negated):
        return _compare(condition, column, stored.text, dialect)
    return []


def _compare(
    condition: Range | Membership, column: Column, subject: str, dialect: Dialect, cap: str = "{}"
) -> list[str]:
    if isinstance(condition, Range):
        return [
            f"{subject} {operator} {cap.format(literal(typed(value, column), dialect))}"
            for operator, value in comparisons(condition)
        ]
    # The empty text is missing, so no value equals it. To Oracle it is even NULL.
    values = [typed(value, column) for value in condition.values if value != ""]
    if not values:
        return [f"{subject} IS NOT NULL" if condition.negated else "1 = 0"]
    if len(values) > dialect.most_in_items:
        raise ExportError(
            f"{dialect.title} takes {dialect.most_in_items:,} values in a list, and a condition "
            f"on {column.name!r} has {len(values):,}. Group its categories, and fit again."
        )
    wholes = tuple(value for value in values if type(value) is int)
    if 0 < len(wholes) < len(values):
        # In one list with a fraction, a large whole number would be rounded.
        others = tuple(value for value in values if type(value) is not int)
        tests = [
            _compare(replace(condition, values=own), column, subject, dialect)[0]
            for own in (wholes, others)
        ]
        return tests if condition.negated else [f"({' OR '.join(tests)})"]
    if len(values) == 1:
        return [f"{subject} {'<>' if condition.negated else '='} {literal(values[0], dialect)}"]
    return [f"{subject} {'NOT IN' if condition.negated else 'IN'} {_listed(values, dialect)}"]


def _or_missing(condition: Range | Membership, tests: list[str], normalised: str) -> list[str]:
    if not condition.or_missing:
        return tests
    joined = tests[0] if len(tests) == 1 else f"({' AND '.join(tests)})"
    return [f"({joined} OR {normalised} IS NULL)"]


def _listed(values: Iterable[Value], dialect: Dialect) -> str:
    return f"({', '.join(literal(value, dialect) for value in values)})"
