"""Columns: what a rule set knows of one, and the typed values that it is scored on."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum
from typing import Any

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


class Kind(Enum):
    """The type of a column's values."""

    NUMBER = "number"
    INTEGER = "whole number"
    TEXT = "category"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


@dataclass(frozen=True)
class Column:
    """A column's name and type.

    `categories` are the values seen in training: sorted, or from low to high if `ordered`. A text
    column has them, and so does a number column whose values are codes rather than amounts.
    `missing_markers` are further cell values that the user declared to mean "no value".
    """

    name: str
    kind: Kind
    categories: tuple[Label, ...] = ()
    ordered: bool = False
    missing_markers: tuple[str, ...] = ()

    @property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.TEXT, Kind.BOOLEAN) or bool(self.categories)

    @property
    def type_name(self) -> str:
        if self.ordered:
            return "ordered category"
        return Kind.TEXT.value if self.categories else self.kind.value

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

    def take(self, rows: NDArray[Any]) -> "Values":
        return Values(self.data[rows], self.missing[rows], self.labels)
