"""Columns: what a rule set knows of one, and the typed values that it is scored on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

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

DATE_ORDERS = ("dmy", "mdy", "ymd")
# How rule text shows each decimal mark.
NUMBER_FORMS = {".": "1,234.5", ",": "1.234,5"}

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


_DTYPES = {
    Kind.NUMBER: "float64",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "datetime64[D]",
    Kind.TIMESTAMP: "datetime64[us]",
}


@dataclass(frozen=True)
class Column:
    """A column's name and type.

    `categories` are the values seen in training: sorted, or from low to high if `ordered`. A text
    column has them, and so does a number column whose values are codes rather than amounts.
    `missing_markers` are further cell values that the user declared to mean "no value".
    `written_as` is the decimal mark or date order that the user declared, for cells that could be
    read either way.
    """

    name: str
    kind: Kind
    categories: tuple[Label, ...] = ()
    ordered: bool = False
    missing_markers: tuple[str, ...] = ()
    written_as: str | None = None

    @property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.TEXT, Kind.BOOLEAN) or bool(self.categories)

    @cached_property
    def category_set(self) -> frozenset[Label]:
        return frozenset(self.categories)

    @cached_property
    def other_encodings(self) -> dict[str, str]:
        """Its categories by the other ways to encode their accents, which a saved file may use."""
        texts = (own for own in self.categories if isinstance(own, str))
        forms = ((normalize(form, own), own) for own in texts for form in ("NFC", "NFD"))
        return {other: own for other, own in forms if other not in self.category_set}

    @property
    def is_moment(self) -> bool:
        return self.kind in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def written_forms(self) -> tuple[str, ...]:
        """What `written_as` may be."""
        if self.kind in (Kind.NUMBER, Kind.INTEGER):
            return tuple(NUMBER_FORMS.values())
        return DATE_ORDERS if self.is_moment else ()

    @property
    def type_name(self) -> str:
        if self.ordered:
            return "ordered category"
        return Kind.TEXT.value if self.categories else self.kind.value

    @property
    def marker_numbers(self) -> dict[str, float]:
        """The markers that stand for a number, however it is written: -999 covers -999.0."""
        if self.kind not in (Kind.NUMBER, Kind.INTEGER):
            return {}
        return {text: float(text) for text in self.missing_markers if PLAIN_NUMBER.fullmatch(text)}

    @property
    def marker_days(self) -> list[date]:
        days = []
        for text in self.missing_markers:
            with suppress(ValueError):
                days.append(date.fromisoformat(text))
        return [day for day in days if str(day) in self.missing_markers]

    @property
    def truth_spelling(self) -> tuple[str, str] | None:
        """The (false, true) categories of a yes/no text column, which loaders make boolean."""
        if self.kind is not Kind.TEXT or len(self.categories) != 2:
            return None
        by_folded = {str(category).lower(): str(category) for category in self.categories}
        for false, true in TRUTH_SPELLINGS:
            if by_folded.keys() == {false, true}:
                return by_folded[false], by_folded[true]
        return None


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
        marked = {
            None,
            "",
            *column.missing_markers,
            *column.marker_numbers.values(),
            *column.marker_days,
        }
        missing = np.array([cell in marked for cell in cells], dtype=np.bool_)
        if column.kind is Kind.TEXT:
            codes = {text: code for code, text in enumerate(dict.fromkeys(filter(None, cells)))}
            return cls(
                np.array([codes.get(c, 0) for c in cells], dtype=np.int32), missing, (*codes,)
            )
        filled = [0 if cell is None else cell for cell in cells]
        return cls(np.array(filled, dtype=_DTYPES.get(column.kind)), missing)

    @cached_property
    def codes_by_label(self) -> dict[Value, list[int]]:
        codes: dict[Value, list[int]] = {}
        for code, label in enumerate(self.labels):
            codes.setdefault(label, []).append(code)
        return codes

    def tolist(self) -> list[Any]:
        """Python values, with None for a missing one."""
        pairs = zip(self.data.tolist(), self.missing.tolist(), strict=True)
        return [None if gap else self.labels[cell] if self.labels else cell for cell, gap in pairs]

    def take(self, rows: NDArray[Any] | slice) -> "Values":
        return Values(self.data[rows], self.missing[rows], self.labels)
