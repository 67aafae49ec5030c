"""Cells to the values of a column whose type is known."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.rules.columns import (
    LARGEST_EXACT_DOUBLE,
    PLAIN_NUMBER,
    TRUTH_SPELLINGS,
    Column,
    Kind,
    Values,
    loosely_spelled,
)
from rulegen.table.cells import ColumnCells, blanked
from rulegen.table.types.reader import NotationReader, tidied
from rulegen.table.types.units import in_trained_unit

_TRUTHS = {text: bool(truth) for pair in TRUTH_SPELLINGS for truth, text in enumerate(pair)}


def read_column(cells: ColumnCells, column: Column, reader: NotationReader) -> Values:
    cells = replace(cells, trained_as=column)
    cells = without_markers(cells, column.missing_markers)
    if cells.series.null_count() == len(cells.series):
        cells = cells.holding(pl.repeat(None, len(cells.series), dtype=pl.String, eager=True))
    if not holds_single_values(cells.series):
        raise cells.error(_containers(cells.series), f"is not a {column.type_name}.")
    match column.kind:
        case Kind.TEXT:
            values = _categories(cells, column)
            return _with_padded_codes(values, column) if column.pads_codes else values
        case Kind.BOOLEAN:
            return boolean_values(_booleans(cells))
        case Kind.NUMBER | Kind.INTEGER:
            numbers = without_numbers(as_numbers(cells, reader), column.missing_markers)
            numbers = in_trained_unit(cells, numbers, reader.options.percent)
            return number_values(numbers, column.kind)
        case Kind.DATE | Kind.TIMESTAMP:
            moments = without_days(as_moments(cells, reader), column.missing_markers)
            return time_values(moments, column.kind)


def _containers(series: pl.Series) -> pl.Series:
    """Which cells to blame. In a list of Python values, one container makes bytes of them all."""
    if series.dtype == pl.Binary:
        is_bracketed = series.bin.ends_with(b"]") | series.bin.ends_with(b")")
        if (is_bracketed := is_bracketed | series.bin.ends_with(b"}")).any():
            return is_bracketed
    return series.is_not_null()


def holds_single_values(series: pl.Series) -> bool:
    return not (series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary))


def without_markers(cells: ColumnCells, markers: Sequence[str]) -> ColumnCells:
    """The cells in one dtype for each kind of value, with null for NaN and declared markers."""
    column, series = cells.trained_as, cells.series
    if column and column.kind is Kind.TEXT and column.notation.is_exact and cells.has_padded_name:
        # In a file written as `id, job`, the space belongs to the layout and not to the cell.
        series = series.cast(pl.String).str.strip_chars()
        series = blanked(series, series == "")
    if column and column.notation.is_local and series.dtype == pl.Datetime:
        series = series.dt.replace_time_zone(None)
    series = _standard(series)
    if markers and series.dtype.is_numeric():
        series = without_numbers(series, markers)
    elif markers and holds_single_values(series):
        texts = series.dt.date() if series.dtype == pl.Datetime else series
        texts = texts.cast(pl.String)
        if column and column.kind is Kind.TEXT and not column.is_trimmed_only_in_files:
            texts = texts.str.strip_chars(column.notation.padding)
        elif cells.source.loosely_typed or (column and column.kind is not Kind.TEXT):
            texts = texts.str.strip_chars()
        series = blanked(series, texts.is_in(list(markers)))
    return cells.holding(series)


def without_numbers(numbers: pl.Series, markers: Sequence[str]) -> pl.Series:
    """`--missing -999` also covers -999.0."""
    if not markers:
        return numbers
    marked = pl.Series(markers).cast(pl.Float64, strict=False).drop_nulls()
    return blanked(numbers, numbers.cast(pl.Float64).is_in(marked.to_list()))


def without_days(moments: pl.Series, markers: Sequence[str]) -> pl.Series:
    """`--missing 9999-12-31` covers that day, however it is written."""
    if not markers:
        return moments
    return blanked(moments, moments.dt.date().cast(pl.String).is_in(list(markers)))


def _standard(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if dtype.is_float():
        series = series.cast(pl.Float64)
        return series.fill_nan(None) if series.is_nan().any() else series
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        narrowed = series.cast(pl.Int64, strict=False)
        return narrowed if narrowed.null_count() == series.null_count() else series.cast(pl.String)
    if isinstance(dtype, pl.Decimal):
        return series.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (pl.Date, pl.Datetime):
        return series.cast(pl.Datetime("us"))
    if dtype == pl.Duration:
        return series.dt.total_microseconds() / 1_000_000
    if dtype in (pl.Categorical, pl.Enum, pl.Time, pl.Null):
        return series.cast(pl.String)
    return series


def as_stored(cells: ColumnCells) -> tuple[Kind, list[Any]]:
    """The type that a database would give the cells, and the cells as Python values."""
    series = _standard(cells.series)
    kinds = {pl.Float64: Kind.NUMBER, pl.Int64: Kind.INTEGER, pl.Boolean: Kind.BOOLEAN}
    if cells.series.dtype == pl.Date:
        return Kind.DATE, cells.series.to_list()
    kind = Kind.TIMESTAMP if series.dtype == pl.Datetime else kinds.get(type(series.dtype))
    if series.dtype != pl.String:
        return kind or Kind.TEXT, series.to_list()
    # Equal texts share one object, which saves most of the memory.
    return Kind.TEXT, text_values(series, keep_empty=True).tolist()


def as_numbers(cells: ColumnCells, reader: NotationReader, advice: str = "") -> pl.Series:
    series = cells.without_labels().series
    if series.dtype == pl.String:
        numbers = reader.plain_numbers(cells)
        if numbers is None:
            cells = cells.holding(tidied(series))
            numbers = reader.numbers(cells)
            check_all_read(cells, numbers, "a number", advice)
        return numbers.fill_nan(None) if numbers.dtype.is_float() else numbers
    if series.dtype == pl.Datetime:
        raise cells.error(series.is_not_null(), "is a date, not a number.")
    return series.cast(pl.Int64) if series.dtype == pl.Boolean else series


def as_moments(cells: ColumnCells, reader: NotationReader, advice: str = "") -> pl.Series:
    if cells.series.dtype == pl.Datetime:
        return cells.series
    cells = cells.holding(tidied(cells.series.cast(pl.String)))
    moments = reader.dates(cells)
    check_all_read(cells, moments, "a date", advice)
    return moments


def _booleans(cells: ColumnCells) -> pl.Series:
    if cells.series.dtype == pl.Boolean:
        return cells.series
    cells = cells.holding(tidied(cells.series.cast(pl.String)))
    folded = cells.series.str.to_lowercase()
    truths = folded.replace_strict(_TRUTHS, default=None, return_dtype=pl.Boolean)
    check_all_read(cells, truths, "true or false", "")
    return truths


def check_all_read(cells: ColumnCells, read: pl.Series, expected: str, advice: str) -> None:
    unread = read.is_null() & cells.series.is_not_null()
    if unread.any():
        advice = advice or "Correct the cell, or empty it if there is no value."
        raise cells.error(unread, f"is not {expected}. {advice}")


def _categories(cells: ColumnCells, column: Column) -> Values:
    series, padding = cells.series, column.notation.padding
    known = tuple(map(str, column.categories))
    if series.dtype == pl.Boolean or series.dtype.is_numeric():
        return text_values(_respelled_numbers(cells, column), known)
    texts = as_texts(series)
    if column.notation.is_exact:
        return _exact_categories(cells.holding(texts), column)
    if padding:
        distinct = texts.unique().drop_nulls()
        meant = distinct.str.strip_chars(padding).replace(column.aliases or {"": ""})
        is_clean = (meant == distinct).all()
        return text_values(texts if is_clean else texts.replace(distinct, meant), known)
    if cells.source.loosely_typed and column.other_encodings:
        texts = texts.str.strip_chars().replace_strict(column.other_encodings, default=texts)
    texts = texts.replace(column.aliases) if column.aliases else texts
    return text_values(texts, known, strip=cells.source.loosely_typed)


def _with_padded_codes(values: Values, column: Column) -> Values:
    meant = tuple(map(column.respelled, values.labels))
    if meant == values.labels:
        return values
    codes = {label: code for code, label in enumerate(dict.fromkeys(meant))}
    recoded = np.array([codes[label] for label in meant], dtype=np.int32)
    return Values(recoded[values.data], values.missing, (*codes,))


def _exact_categories(cells: ColumnCells, column: Column) -> Values:
    texts = cells.series.replace(column.aliases) if column.aliases else cells.series
    if column.empty_is_value and cells.source.quotes_missing and (texts == "").any():
        raise cells.error(
            texts == "",
            'is written "", which in this file could be the empty text or no value, and the rules '
            'tell those apart. If it is no value, add MISSING WHEN ("") to its COLUMN line. '
            "Otherwise save the file with quotes only where they are needed, or as Parquet.",
        )
    known = tuple(map(str, column.categories))
    values = text_values(texts, known, keep_empty=column.empty_is_value)
    guarded = {loosely_spelled(category): category for category in column.guarded_categories}
    for text in values.labels if guarded else ():
        if text not in column.category_set and loosely_spelled(text) in guarded:
            raise cells.error(
                texts == text,
                f"looks like {guarded[loosely_spelled(text)]!r}, and the collation of the SQL that "
                "these rules came from may have taken the two for equal. Spell them alike, or name "
                "both in the rules. If they do differ, take WITHOUT LOOKALIKES off its line.",
            )
    return values


def _respelled_numbers(cells: ColumnCells, column: Column) -> pl.Series:
    """Stored numbers as the categories that they stand for, such as 2134 as "02134".

    Otherwise a code that a loader had made a number would count as an unseen category.
    """
    numbers, texts = cells.series.cast(pl.Float64), column.texts_by_number
    for number in numbers.drop_nulls().unique(maintain_order=True):
        if texts.get(number, "") is None:
            alike = (text for text in map(str, column.categories) if PLAIN_NUMBER.fullmatch(text))
            alike = (text for text in alike if np.float32(text) == np.float32(number))
            choices = " or ".join(map(repr, alike))
            raise cells.error(numbers == number, f"could be {choices}. Load the column as text.")
    written = as_texts(cells.series)
    if not texts:
        return written
    known = pl.Series(list(map(float, texts)), dtype=pl.Float64)
    meant = pl.Series(list(texts.values()), dtype=pl.String)
    return numbers.replace_strict(known, meant, default=written)


def as_texts(series: pl.Series) -> pl.Series:
    """Native values as a text file would hold them."""
    if series.dtype == pl.Datetime:
        return series.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    texts = series.cast(pl.String)
    return texts.str.strip_suffix(".0") if series.dtype.is_float() else texts


def text_values(
    texts: pl.Series, known: tuple[str, ...] = (), *, strip: bool = False, keep_empty: bool = False
) -> Values:
    """The labels are the `known` categories in their order, then the others, sorted."""
    # Most columns have no padding, which their few distinct values show at little cost.
    seen = texts.unique()
    distinct = sorted(text for text in seen.to_list() if text is not None)
    may_be_padded = strip and any(text != text.strip() for text in distinct)
    if may_be_padded and (seen != seen.str.strip_chars()).any():
        is_known = texts.is_in(list(known)).fill_null(False)
        return text_values(texts.zip_with(is_known, texts.str.strip_chars()), known)
    labels = tuple(label for label in dict.fromkeys([*known, *distinct]) if label or keep_empty)
    if not labels:
        return Values(np.zeros(len(texts), dtype=np.int32), np.ones(len(texts), dtype=np.bool_))
    codes = texts.cast(pl.Enum(labels), strict=False).to_physical()
    data, missing = _filled(codes)
    return Values(data.astype(np.int32), missing, labels)


def boolean_values(truths: pl.Series) -> Values:
    return Values(_array(truths.fill_null(False)), _array(truths.is_null()))


def number_values(numbers: pl.Series, kind: Kind) -> Values:
    data, missing = _filled(numbers)
    whole = kind is Kind.INTEGER and (numbers.dtype.is_integer() or _all_whole(data))
    return Values(data.astype(np.int64 if whole else np.float64, copy=False), missing)


def time_values(moments: pl.Series, kind: Kind) -> Values:
    data = _array(moments.cast(pl.Int64).fill_null(0)).view("datetime64[us]")
    data = data.astype("datetime64[D]") if kind is Kind.DATE else data
    return Values(data, _array(moments.is_null()))


def _all_whole(data: NDArray[np.float64]) -> bool:
    return all(
        ((part == np.floor(part)) & (np.abs(part) <= LARGEST_EXACT_DOUBLE)).all()
        for part in (data[:100], data)
    )


def _filled(numbers: pl.Series) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The numbers with zero for null, and which were null."""
    if numbers.has_nulls():
        return _array(numbers.fill_null(0)), _array(numbers.is_null())
    return _array(numbers), np.zeros(len(numbers), np.bool_)


def _array(series: pl.Series) -> NDArray[Any]:
    """It may share the series' memory, and then is read-only."""
    if series.n_chunks() == 1:
        return series.to_numpy()
    return np.concatenate([chunk.to_numpy() for chunk in series.get_chunks() or [series]])
