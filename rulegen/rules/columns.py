"""Columns: what a rule set knows of one, and the typed values that it is scored on."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import Enum
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.written_dates import DateLayout
from rulegen.rules.written_numbers import NumberNotation

# Beyond this, a float cannot tell one whole number from the next.
LARGEST_EXACT_DOUBLE = 2**53

Label = str | int | float | bool
Value = Label | date | datetime

# Texts that mean "no value" in any column but a text one, compared stripped and in lower case.
MISSING_MARKERS = frozenset(
    {"", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none"}
    | {"\\n"}
)

# The (false, true) pairs that a boolean column accepts as text, stripped and in lower case.
TRUTH_SPELLINGS = (
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("0", "1"),
    ("0.0", "1.0"),
)

# What files put around a cell. It is no longer, since SQL has to spell it out.
PADDING = " \t\n\r\xa0"

PLAIN_NUMBER = re.compile(
    r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf(inity)?)", re.I | re.A
)


class Kind(Enum):
    """The type of a column's values."""

    NUMBER = "number"
    INTEGER = "whole number"
    TEXT = "category"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


DTYPES = {
    Kind.NUMBER: "float64",
    Kind.INTEGER: "int64",
    Kind.TEXT: "object",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "datetime64[D]",
    Kind.TIMESTAMP: "datetime64[us]",
}


@dataclass(frozen=True)
class Notation:
    """How a column's cells are written as text. By default nothing is known of that.

    `padding` is the characters that mean nothing around a cell. `width` is that of codes with
    leading zeros. `usual` is a decimal mark or date order that only settles what a file leaves
    open, which is all that format 1 could say.

    The last three describe a column that came from SQL or from a model:

    - If `is_exact`, a category keeps its padding even in a file, and the empty text is a value.
      For a number, it means that a NaN in a database is not missing, so SQL gives it no answer.
    - If `refuses_lookalikes`, a cell that differs from a category only in case or in trailing
      spaces cannot be read, since the source's collation may have taken the two for equal.
    - If `is_local`, a time is taken as its clock shows it, and is not converted to UTC.
    """

    padding: str = ""
    numbers: NumberNotation | None = None
    layouts: tuple[DateLayout, ...] = ()
    width: int = 0
    usual: str | None = None
    is_exact: bool = False
    refuses_lookalikes: bool = False
    is_local: bool = False


@dataclass(frozen=True)
class Column:
    """A column's name and type.

    `categories` are values seen in training: sorted, or from low to high if `ordered`. A text
    column has them, and so does a number column whose values are codes rather than amounts. If it
    `has_others`, some were withheld. `missing_markers` are further cell values that the user
    declared to mean "no value". A name in `any_case` is one that SQL had without quotes.

    If it `pads_codes`, every short code gets its leading zeros, and not just those of its
    categories. Nobody declares that: a rule set needs it wherever such a column is an operand.
    """

    name: str
    kind: Kind
    categories: tuple[Label, ...] = ()
    ordered: bool = False
    missing_markers: tuple[str, ...] = ()
    notation: Notation = Notation()
    has_others: bool = False
    any_case: bool = False
    pads_codes: bool = False

    @property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.TEXT, Kind.BOOLEAN) or bool(self.categories)

    @property
    def has_order(self) -> bool:
        return not self.is_categorical or self.ordered or self.kind is Kind.BOOLEAN

    @cached_property
    def category_set(self) -> frozenset[Label]:
        return frozenset(self.categories)

    @cached_property
    def other_encodings(self) -> dict[str, str]:
        """Its categories by the other ways to encode their accents, which a saved file may use."""
        texts = (category for category in self.categories if isinstance(category, str))
        forms = (
            (normalize(form, category), category) for category in texts for form in ("NFC", "NFD")
        )
        return {other: category for other, category in forms if other not in self.category_set}

    @property
    def is_trimmed_only_in_files(self) -> bool:
        """What a category without TRIMMED meant in formats 1 and 2."""
        return self.kind is Kind.TEXT and not (self.notation.padding or self.notation.is_exact)

    @property
    def empty_is_value(self) -> bool:
        """Whether the empty text is a category. In any other column it is missing."""
        return self.kind is Kind.TEXT and self.notation.is_exact and "" not in self.missing_markers

    @property
    def missing_texts(self) -> tuple[str, ...]:
        """The cells of a category column that mean "no value"."""
        empty = () if self.empty_is_value else ("",)
        return tuple(dict.fromkeys((*self.missing_markers, *empty)))

    def with_empty_missing(self) -> "Column":
        """The column for a place that has no empty text, such as Oracle or a spreadsheet."""
        if not self.empty_is_value:
            return self
        return replace(self, missing_markers=(*self.missing_markers, ""))

    @property
    def guarded_categories(self) -> tuple[str, ...]:
        """The categories whose lookalikes cannot be read."""
        return tuple(map(str, self.categories)) if self.notation.refuses_lookalikes else ()

    @property
    def is_moment(self) -> bool:
        return self.kind in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.INTEGER)

    @property
    def written_numbers(self) -> NumberNotation | None:
        """Its numbers' notation, unless an engine's own cast reads that."""
        numbers = self.notation.numbers
        return numbers if numbers and not numbers.is_plain else None

    @property
    def most_stored(self) -> float | None:
        return self.notation.numbers.most_stored if self.notation.numbers else None

    @property
    def doubts_points(self) -> bool:
        """Whether the text 1.250 is as likely to mean 1250, and so must be refused."""
        return self.kind is Kind.INTEGER and self.notation.numbers in (None, NumberNotation())

    @property
    def type_name(self) -> str:
        if self.ordered:
            return "ordered category"
        return Kind.TEXT.value if self.categories else self.kind.value

    @property
    def marker_numbers(self) -> dict[str, float]:
        """The markers that stand for a number, however it is written: -999 covers -999.0."""
        return _numbers_among(self.missing_markers) if self.is_numeric else {}

    @property
    def marker_days(self) -> list[date]:
        days = []
        for text in self.missing_markers:
            with suppress(ValueError):
                days.append(date.fromisoformat(text))
        return [day for day in days if str(day) in self.missing_markers]

    @cached_property
    def truth_spelling(self) -> tuple[str, str] | None:
        """The (false, true) categories of a yes/no text column, which loaders make boolean."""
        if self.kind is not Kind.TEXT:
            return None
        by_folded = {str(category).lower(): str(category) for category in self.categories}
        for false, true in TRUTH_SPELLINGS:
            found = by_folded.keys() & {false, true}
            # One word is enough to tell, but one letter, such as F beside M, is not.
            if len(found) == 2 or (found and false.isalpha() and len(false) > 1):
                return by_folded.get(false, false), by_folded.get(true, true)
        return None

    @cached_property
    def texts_by_number(self) -> dict[float, str | None]:
        """What a text column's cell was, before a loader made a number or a boolean of it.

        It is "" for a missing marker, and None where several categories give that number.
        """
        texts: dict[float, str | None] = dict(enumerate(self.truth_spelling or ()))
        by_number: dict[float, str | None] = {}
        for text, number in _numbers_among(map(str, self.categories)).items():
            # A double cannot tell longer codes apart, so those are compared by their digits.
            if abs(number) >= LARGEST_EXACT_DOUBLE:
                continue
            # In a 4-byte column, the code 250.1 has become 250.10000610351562.
            narrowed = float(np.float32(number))
            for form in dict.fromkeys([number] + [narrowed] * (not narrowed.is_integer())):
                by_number[form] = None if form in by_number else text
        return texts | by_number | dict.fromkeys(_numbers_among(self.missing_markers).values(), "")

    @property
    def accent_aliases(self) -> dict[str, str]:
        """Those of its `aliases` that leading zeros do not explain."""
        return self.other_encodings if self.notation.padding else {}

    @cached_property
    def aliases(self) -> dict[str, str]:
        """Its categories by their other spellings: without leading zeros, or encoded otherwise."""
        codes = map(str, self.categories if self.notation.width else ())
        return self.accent_aliases | {short: code for code in codes for short in self._short(code)}

    def _short(self, code: str) -> list[str]:
        """The shorter texts that stand for a code."""
        if len(code) != self.notation.width or not code.isdecimal():
            return []
        texts = [code.lstrip("0") or "0"]
        if self.pads_codes:
            texts = [code[-n:] for n in range(len(texts[0]), len(code)) if code.isascii()]
        return [text for text in texts if text not in self.category_set]

    def _is_short(self, text: str) -> bool:
        return len(text) < self.notation.width and text.isascii() and text.isdecimal()

    @cached_property
    def unpadded_codes(self) -> tuple[str, ...]:
        """The short codes that get no zeros, since they are categories themselves."""
        return tuple(filter(self._is_short, map(str, self.categories))) if self.pads_codes else ()

    def with_padded_codes(self) -> "Column":
        """The column as an operand. If 00000 is a missing marker, then so is 0."""
        if self.notation.width < 2:
            return self
        padded = replace(self, pads_codes=True)
        short = (text for marker in self.missing_markers for text in padded._short(marker))
        return replace(padded, missing_markers=(*dict.fromkeys([*self.missing_markers, *short]),))

    def respelled(self, text: str) -> str:
        """The category that a trimmed cell stands for."""
        if not (self.pads_codes and self._is_short(text)):
            return self.aliases.get(text, text)
        is_kept = text in self.category_set or text in self.missing_markers
        return text if is_kept else text.zfill(self.notation.width)

    def spellings(self, values: Iterable[Value]) -> tuple[Value, ...]:
        """The values, and then their aliases."""
        given = dict.fromkeys(values)
        return (*given, *(other for other, category in self.aliases.items() if category in given))


def alike_names(name: str, names: Iterable[str]) -> list[str]:
    """Those that are this name in any case, as a database or a spreadsheet may have changed it."""
    return [other for other in names if other.strip().casefold() == name.strip().casefold()]


def loosely_spelled(text: str) -> str:
    """Two texts that have this in common are lookalikes, as "Active " and "active" are."""
    return text.rstrip(" ").lower()


def _numbers_among(texts: Iterable[str]) -> dict[str, float]:
    return {text: float(text) for text in texts if PLAIN_NUMBER.fullmatch(text)}


@dataclass(frozen=True, eq=False)
class Values:
    """One column of a table. Where `missing` is true, `data` holds an arbitrary valid value.

    By kind, `data` is float64 (number), int64 (whole number; float64 if some value has a
    fraction), indices into `labels` (text), bool, datetime64[D] or datetime64[us] in UTC.
    """

    data: NDArray[Any]
    missing: NDArray[np.bool_]
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, column: Column, cells: Sequence[Any]) -> "Values":
        """From Python values of the column's own type, where None and its markers are missing."""
        if column.kind is Kind.TEXT:
            trimmed = (cell and cell.strip(column.notation.padding) for cell in cells)
            cells = [cell and column.respelled(cell) for cell in trimmed]
        marked = {
            None,
            *column.missing_texts,
            *column.marker_numbers.values(),
            *column.marker_days,
        }
        missing = np.array([cell in marked for cell in cells], dtype=np.bool_)
        if column.kind is Kind.TEXT:
            texts = dict.fromkeys(cell for cell in cells if cell not in marked)
            codes = {text: code for code, text in enumerate(texts)}
            return cls(
                np.array([codes.get(c, 0) for c in cells], dtype=np.int32), missing, (*codes,)
            )
        filled = [0 if cell is None else cell for cell in cells]
        # A column of whole numbers is held as doubles if some value has a fraction.
        dtype = None if column.kind is Kind.INTEGER else DTYPES[column.kind]
        return cls(np.array(filled, dtype=dtype), missing)

    @cached_property
    def codes_by_label(self) -> dict[Value, list[int]]:
        codes: dict[Value, list[int]] = {}
        for code, label in enumerate(self.labels):
            codes.setdefault(label, []).append(code)
        return codes

    def tolist(self) -> list[Any]:
        """Python values, with None for a missing one."""
        cells = (
            np.array(self.labels, object)[self.data] if self.labels else self.data.astype(object)
        )
        cells[self.missing] = None
        values: list[Any] = cells.tolist()
        return values

    def distinct(self) -> list[Any]:
        """Each value that some row has, as Python's own."""
        found = np.unique(self.data[~self.missing])
        return Values(found, np.zeros(len(found), dtype=np.bool_), self.labels).tolist()

    def take(self, rows: NDArray[Any] | slice) -> "Values":
        return Values(self.data[rows], self.missing[rows], self.labels)
