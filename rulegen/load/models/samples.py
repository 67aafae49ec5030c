"""Rows in the form that a model takes, and how each of their columns is stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from rulegen.rules.spelling import native
from rulegen.support.arrays import is_missing
from rulegen.support.errors import DataError, suggest

Cells = Mapping[str, Sequence[Any]]
# Scaling makes zero of the very smallest numbers, which gives bounds such as 2e-321. SQL Server and
# Oracle cannot hold those, so the rules do not tell apart the numbers between zero and this one.
NEARLY_ZERO = 1e-100


@dataclass(frozen=True)
class StoredType:
    """How a raw column is stored, as far as that is known.

    `dtype` is numpy's type of its values. `nulls` are the forms of its missing cells, which
    scikit-learn tells apart: NaN, None, or neither in a type that has no missing value.
    `categories` are those of a categorical type, in the order of their codes.
    """

    dtype: Any = None
    nulls: tuple[Any, ...] = (math.nan,)
    categories: tuple[Any, ...] | None = None
    is_boolean: bool = False

    @property
    def kind(self) -> str:
        """numpy's letter for the type. A column of which nothing is known holds doubles."""
        return "f" if self.dtype is None else str(self.dtype.kind)

    @property
    def float_type(self) -> Any:
        return self.dtype if self.dtype is not None and self.kind == "f" else np.dtype(np.float64)

    def around(self, number: float) -> list[float]:
        """The nearest value of the column's type, and the one on each side of that."""
        if self.kind in "iu":
            return [math.floor(number) + step for step in (0, -1, 1)]
        nearest = self.float_type.type(number)
        beside = np.nextafter(nearest, np.array([-np.inf, np.inf], dtype=self.float_type))
        values = [float(nearest), *beside.tolist()]
        return [x and math.copysign(max(abs(x), NEARLY_ZERO), x) for x in values]


@dataclass(frozen=True, eq=False)
class InputRows:
    """Rows for the model: a data frame, an array or a sparse matrix, with each column's type.

    They are `is_real` if the user gave them, and otherwise were made up from what the model
    records.
    """

    rows: Any
    storage: Mapping[str, StoredType]
    is_real: bool = True

    @classmethod
    def of(cls, rows: Any, names: Sequence[str]) -> "InputRows":
        if _library(rows) == "scipy":
            return cls(rows, dict.fromkeys(names, _storage(rows.data)))
        return cls(rows, dict(zip(names, map(_storage, _columns(rows)), strict=True)))

    @classmethod
    def invented(
        cls, row: Mapping[str, Any], storage: Mapping[str, StoredType], labels: Sequence[str] | None
    ) -> "InputRows":
        """Make up one row. `labels` are the names that the model knows its columns by, if any."""
        columns = {
            label: np.array([row[name]], dtype=_holding(row[name], storage[name]))
            for label, name in zip(range(len(row)) if labels is None else labels, row, strict=True)
        }
        rows: Any
        if find_spec("pandas"):
            import pandas as pd

            series = {}
            for (label, cells), name in zip(columns.items(), row, strict=True):
                categories = storage[name].categories
                dtype = pd.CategoricalDtype(categories) if categories else cells.dtype
                series[label] = pd.Series(cells, dtype=dtype)
            rows = pd.DataFrame(series)
        elif labels is None:
            rows = np.column_stack(list(columns.values()))
        else:
            import polars as pl

            rows = pl.DataFrame(
                {str(k): x.tolist() if x.dtype == object else x for k, x in columns.items()}
            )
        return cls(rows, storage, is_real=False)

    @property
    def count(self) -> int:
        return int(self.rows.shape[0])

    def columns(self) -> dict[str, Any]:
        return dict(zip(self.storage, _columns(self.rows), strict=True))

    def taken(self, positions: Any) -> "InputRows":
        rows = (
            self.rows.iloc[positions] if _library(self.rows) == "pandas" else self.rows[positions]
        )
        return InputRows(rows, self.storage, self.is_real)

    def like(self, cells: Cells) -> Any:
        """Build rows of these cells, in the same container and types. Other columns keep theirs."""
        count = max(map(len, cells.values()), default=1)
        repeated = self.taken(np.arange(count) % self.count).rows
        changed = {at: cells[name] for at, name in enumerate(self.storage) if name in cells}
        if _library(repeated) == "pandas":
            import pandas as pd

            repeated = repeated.reset_index(drop=True)
            for at, values in changed.items():
                repeated.isetitem(at, pd.Series(values, dtype=repeated.dtypes.iloc[at]))
            return repeated
        if _library(repeated) == "polars":
            import polars as pl

            names, dtypes = repeated.columns, repeated.dtypes
            return repeated.with_columns(
                pl.Series(
                    names[at], [None if is_missing(x) else x for x in values], strict=False
                ).cast(dtypes[at])
                for at, values in changed.items()
            )
        is_sparse = _library(repeated) == "scipy"
        array = repeated.toarray() if is_sparse else repeated
        # A fixed width would cut longer texts short.
        array = array.astype(object) if array.dtype.kind == "U" else array
        for at, values in changed.items():
            array[:, at] = values
        return type(repeated)(array) if is_sparse else array


def as_rows(data: Any) -> Any:
    """The user's `data`, in a container whose rows can be picked by position."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple):
        has_text = any(isinstance(cell, str) for row in data for cell in row)
        data = np.array(data, dtype=object if has_text else None)
    is_known = _library(data) in ("pandas", "polars", "numpy", "scipy")
    if not is_known or len(getattr(data, "shape", ())) != 2:
        raise DataError(
            f"data is a {type(data).__name__}. It takes rows as the model does: a data frame of "
            "pandas or polars, an array of two dimensions, or a sparse matrix."
        )
    if not data.shape[0]:
        raise DataError("data has no rows.")
    return data.tocsr() if _library(data) == "scipy" else data


def labels_of(rows: Any) -> list[str] | None:
    return list(map(str, rows.columns)) if hasattr(rows, "columns") else None


def with_columns(rows: Any, wanted: Sequence[str]) -> Any:
    """The frame's columns of these names. LightGBM saves a name with `_` for each space."""
    labels = labels_of(rows) or []
    saved = {label.replace(" ", "_"): at for at, label in enumerate(labels)}
    saved |= {label: at for at, label in enumerate(labels)}
    for name in (name for name in wanted if name not in saved):
        raise DataError(
            f"data has no column {name!r}, which the model takes.{suggest(name, labels)}"
        )
    return rows[[rows.columns[saved[name]] for name in wanted]]


def frame_categories(rows: Any) -> dict[int, Sequence[Any]]:
    """The categories of each column that has pandas' categorical type, by its position."""
    dtypes = rows.dtypes if _library(rows) == "pandas" else ()
    return {at: t.categories.tolist() for at, t in enumerate(dtypes) if t.name == "category"}


def categories_as_stored(texts: Mapping[int, Sequence[str]], rows: Any) -> dict[int, list[Any]]:
    """Some libraries know each category by its text. This gives it the type that the rows have."""

    def typed(text: str, kind: type) -> Any:
        if kind is bool:
            return text in ("True", "1")
        return text if kind is str else float(text) if kind is float else int(float(text))

    columns, found = _columns(rows), {}
    for at, listed in texts.items():
        cells = (native(cell) for cell in columns[at] if not is_missing(cell))
        kind = type(next(cells, ""))
        try:
            found[at] = [typed(text, kind) for text in listed]
        except ValueError:
            message = f"The model has text for its input {at + 1}, where data has numbers."
            raise DataError(message) from None
    return found


def unseen_beside(known: Sequence[Any]) -> Any:
    """Make up a value that has the type of the known ones, but is none of them."""
    if any(isinstance(value, str) for value in known):
        return "?" * (max(map(len, known)) + 1)
    return 2 * math.ceil(max((abs(x) for x in known if math.isfinite(x)), default=0)) + 2


def _library(rows: Any) -> str:
    """The package that defines its class, or the class that it extends."""
    packages = (kind.__module__.partition(".")[0] for kind in type(rows).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "numpy", "scipy")), "")


def _holding(value: Any, storage: StoredType) -> Any:
    return object if isinstance(value, str) or storage.kind == "O" else storage.float_type


def _columns(rows: Any) -> list[Any]:
    match _library(rows):
        case "pandas":
            return [column for _, column in rows.items()]
        case "polars":
            return list(rows)
        case "scipy":
            return list(rows.toarray().T)
    return list(np.asarray(rows).T)


def _storage(column: Any) -> StoredType:
    dtype, categories = column.dtype, None
    if _library(column) == "polars":
        present = column.drop_nulls()
        if type(dtype).__name__ in ("Enum", "Categorical"):
            categories = tuple(present.unique(maintain_order=True))
        values = present.to_numpy().dtype
        # One null would turn whole numbers or booleans into another type for the libraries.
        may_be_missing = values.kind not in "iub" or column.has_nulls()
        nulls = (math.nan if values.kind in "fiu" else None,) * may_be_missing
        return StoredType(values, nulls, categories, values.kind == "b")
    if dtype.name == "category":
        categories = tuple(dtype.categories.tolist())
        is_boolean = set(map(type, categories)) == {bool}
        return StoredType(np.dtype(object), categories=categories, is_boolean=is_boolean)
    if not isinstance(dtype, np.dtype):
        values = getattr(dtype, "numpy_dtype", np.dtype(object))
        return StoredType(values, is_boolean=values.kind == "b")
    if dtype.kind != "O":
        return StoredType(dtype, (math.nan,) * (dtype.kind == "f"), is_boolean=dtype.kind == "b")
    cells = [native(cell) for cell in column]
    forms = {cell is None for cell in cells if is_missing(cell)}
    nulls = tuple(None if is_none else math.nan for is_none in sorted(forms or [False]))
    types = {type(cell) for cell in cells if not is_missing(cell)}
    return StoredType(dtype, nulls, is_boolean=types == {bool})
