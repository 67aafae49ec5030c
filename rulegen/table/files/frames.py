"""Data frames, arrays and Python collections to cells."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Label
from rulegen.support.arrays import is_missing
from rulegen.support.errors import DataError
from rulegen.table.cells import Cells, numbered
from rulegen.table.limits import check_width


def frame_cells(data: Any) -> Cells:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return polars_cells(data)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        cells = _from_columns(data.items(), data.shape[1])
        return cells if data.shape[1] else _without_columns(len(data))
    if isinstance(data, Mapping):
        return _from_columns(data.items(), len(data))
    if hasattr(data, "sparkSession"):
        return _from_arrow(data.toArrow())
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return _from_arrow(data)
    if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
        return record_cells(data)
    if isinstance(data, list | tuple):
        return _from_array(np.array(data, dtype=object))
    if hasattr(data, "__array__"):
        return _from_array(np.asanyarray(data))
    raise DataError(
        f"A {type(data).__name__} is not a table. Give a path, a data frame, a two-dimensional "
        "array, a dict of columns or a list of dicts."
    )


def polars_cells(frame: pl.DataFrame, first_row: int = 1) -> Cells:
    check_width(frame.width)
    objects = [series for series in frame if series.dtype == pl.Object]
    frame = frame.with_columns(series_of(one.to_list()).alias(one.name) for one in objects)
    categorical = {
        name: tuple(dtype.categories) if isinstance(dtype, pl.Enum) else ()
        for name, dtype in frame.schema.items()
        if dtype in (pl.Enum, pl.Categorical)
    }
    return replace(numbered(frame, first_row), categorical=categorical)


def record_cells(records: Sequence[Mapping[Any, Any]]) -> Cells:
    names = dict.fromkeys(name for record in records for name in record)
    if not names:
        return _without_columns(len(records))
    columns = ((name, [record.get(name) for record in records]) for name in names)
    return _from_columns(columns, len(names))


def _without_columns(n_rows: int) -> Cells:
    return Cells(pl.DataFrame(), np.arange(1, n_rows + 1))


def _from_arrow(table: Any) -> Cells:
    try:
        cells = polars_cells(pl.DataFrame(table))
    except pl.exceptions.PolarsError as error:
        raise DataError(f"The Arrow table cannot be read: {error}") from None
    columns = {name: table[name] for name in getattr(table, "column_names", ())}
    orders = {
        name: _dictionary(column) if column.type.ordered else ()
        for name, column in columns.items()
        if hasattr(column.type, "ordered")
    }
    return replace(cells, categorical={**cells.categorical, **orders})


def _dictionary(column: Any) -> tuple[Label, ...]:
    whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    return tuple(whole.dictionary.to_pylist())


def _from_array(array: np.ndarray[Any, Any]) -> Cells:
    if array.dtype.names and array.ndim == 1:
        names = array.dtype.names
        return _from_columns(((name, array[name]) for name in names), len(names))
    if array.ndim != 2:
        raise DataError(
            f"A table has rows of equal length, but this array has the shape {array.shape}. "
            "Reshape your data to two dimensions."
        )
    if not array.shape[1]:
        return _without_columns(len(array))
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return _from_columns(((f"x{i}", column) for i, column in enumerate(array.T)), array.shape[1])


def _from_columns(columns: Iterable[tuple[Any, Any]], width: int) -> Cells:
    check_width(width)
    by_name: dict[str, pl.Series] = {}
    categorical: dict[str, tuple[Label, ...]] = {}
    for key, column in columns:
        name = str(key)
        if name in by_name:
            raise DataError(f"Two columns are named {name!r}. Rename or drop one of them.")
        if isinstance(column, str | bytes | Mapping) or not isinstance(column, Iterable):
            raise DataError(f"Column {name!r} is not a list of values. For one row, use [row].")
        try:
            by_name[name] = series = _series(name, column)
        except UnicodeEncodeError as error:
            raise DataError(f"Column {name!r} has {error.object!r}, not valid Unicode.") from None
        first = next(iter(by_name))
        if len(series) != len(by_name[first]):
            raise DataError(
                f"Column {name!r} has {len(series)} values, but {first!r} has "
                f"{len(by_name[first])}."
            )
        dtype = getattr(column, "dtype", None)
        if dtype is not None and getattr(dtype, "name", None) == "category":
            categorical[name] = tuple(dtype.categories.tolist()) if dtype.ordered else ()
    cells = polars_cells(pl.DataFrame(by_name))
    return replace(cells, categorical={**cells.categorical, **categorical})


def _series(name: str, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if hasattr(column, "to_pylist"):
        return pl.Series(column)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and not isinstance(column, np.ma.MaskedArray):
        array = np.asarray(column)
        if array.ndim != 1:
            raise DataError(f"Column {name!r} has {array.ndim} dimensions, not one.")
        if dtype.kind == "c":
            raise DataError(f"Complex data not supported: column {name!r} must hold real numbers.")
        if dtype.kind in "biuf":
            native = np.float64 if dtype.kind == "f" else dtype.newbyteorder("=")
            return pl.Series(np.ascontiguousarray(array, dtype=native))
        if dtype.kind in "mM":
            return pl.Series(array.astype(f"{dtype.kind}8[us]"))
    if getattr(dtype, "name", None) == "category":
        # Each category that occurs is converted once. pandas gives a missing value the code -1.
        codes, categories = column.factorize()
        return series_of([None, *categories.tolist()]).gather(codes + 1)
    if hasattr(column, "isna"):
        gaps = np.asarray(column.isna()).tolist()
        return series_of([None if gap else v for v, gap in zip(column.tolist(), gaps, strict=True)])
    return series_of(column.tolist() if hasattr(column, "tolist") else list(column))


def series_of(values: list[Any]) -> pl.Series:
    """Python values in their common type or, if they have none, as a text file would hold them."""
    types = set(map(type, values)) - {type(None)}
    if not types <= {str} and not types <= {float}:
        values = [_plain(value) for value in values]
        types = set(map(type, values)) - {type(None)}
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if any(issubclass(kind, Collection) and not issubclass(kind, str) for kind in types):
        return pl.Series([None if v is None else str(v).encode() for v in values], dtype=pl.Binary)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types == {date}:
        return pl.Series(values, dtype=pl.Date)
    # polars has one zone for a column, so times with offsets of their own go on as ISO text.
    if types <= {date, datetime} and not any(getattr(value, "tzinfo", None) for value in values):
        midnight = datetime.min.time()
        moments = [datetime.combine(v, midnight) if type(v) is date else v for v in values]
        return pl.Series(moments, dtype=pl.Datetime("us"))
    if types <= {bool, int, float}:
        values = [int(v) if type(v) is bool else v for v in values] if bool in types else values
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if float not in types and largest < 2**63:
            return pl.Series(values, dtype=pl.Int64)
        if largest <= LARGEST_EXACT_DOUBLE:
            return pl.Series(values, dtype=pl.Float64, strict=False)
    return pl.Series([text_of(value) for value in values], dtype=pl.String)


def text_of(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return None if value is None else str(value)


def _plain(value: Any) -> Any:
    """A value as a built-in type, with None for every library's way of saying "missing"."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if is_missing(value):
        return None
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, float):
        return value
    if isinstance(value, datetime):
        # A column that is IN LOCAL TIME needs the offset. ISO text holds whole minutes of one.
        if (offset := value.utcoffset()) and not offset % timedelta(minutes=1):
            return datetime.combine(value.date(), value.time(), timezone(offset))
        utc = value.astimezone(UTC) if value.tzinfo else value
        return datetime.combine(utc.date(), utc.time())
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value
