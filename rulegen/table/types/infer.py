"""The type of a column, worked out from its cells."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, MISSING_MARKERS, Column, Kind, Label, Values
from rulegen.table.cells import ColumnCells, blanked
from rulegen.table.files.frames import series_of
from rulegen.table.options import ColumnOptions
from rulegen.table.types import convert
from rulegen.table.types.codes import are_lettered_codes, words_of
from rulegen.table.types.dates import date_like, iso_dates, month_like
from rulegen.table.types.days import are_months
from rulegen.table.types.notes import (
    century_notes,
    marker_notes,
    order_note,
    twin_notes,
    unit_notes,
)
from rulegen.table.types.numbers import has_leading_zeros, number_like
from rulegen.table.types.orders import natural_order
from rulegen.table.types.reader import ACCOUNTING_ZERO, NotationReader, tidied

_SAMPLE_SIZE = 300
# A column repeats as codes do if, in its first 20,000 rows, each value occurs 4 times on average.
_CODE_ROWS, _ROWS_OF_A_CODE = 20_000, 4
# An IP address. 192.168.100.200 could be a number with grouped digits, but a column in which every
# cell has this form is text.
_ADDRESS = r"^(?:[12]?[0-9]?[0-9]\.){3}[12]?[0-9]?[0-9]$"
# A column with no such cell holds no numbers, dates or truths.
_MORE_THAN_WORDS = rf"[0-9０-９]|(?i:true|false)|{ACCOUNTING_ZERO}"
_WHOLE = r"^(?:0|-?[1-9][0-9]*)(?:\.0+)?$"

_NO_MONTHS = frozenset({"week", "wk", "code", "id"})


@dataclass(frozen=True, eq=False)
class TypedColumn:
    column: Column
    values: Values
    notes: tuple[str, ...] = ()


def infer(cells: ColumnCells, options: ColumnOptions, reader: NotationReader) -> TypedColumn:
    name = cells.name
    cells = convert.without_markers(cells, options.markers)
    declared = cells.source.categorical
    if name in options.numeric:
        advice = "If it means that there is no value, name it with --missing."
        typed = _numbers(cells, convert.as_numbers(cells, reader, advice), options)
    elif name in options.ordered or (name not in options.categorical and declared.get(name)):
        order = options.ordered.get(name) or declared[name]
        typed = _in_order(cells, as_categories(cells, options), tuple(order), options)
    elif name in options.categorical or name in declared:
        typed = as_categories(cells, options)
    else:
        typed = _guess(cells.without_labels(), options, reader)
    is_text = typed.column.kind is Kind.TEXT
    markers = [m for m in options.markers if is_text or m.strip().lower() not in MISSING_MARKERS]
    typed = replace(typed, column=replace(typed.column, missing_markers=tuple(markers)))
    is_open = not (typed.column.ordered or name in (options.target, *options.categorical))
    return _in_natural_order(cells, typed) if is_text and is_open else typed


def _in_natural_order(cells: ColumnCells, typed: TypedColumn) -> TypedColumn:
    found = natural_order(cells.name, typed.values.labels)
    if found is None:
        return typed
    order, unanswered = found
    markers = (*typed.column.missing_markers, *(label.strip() for label in unanswered))
    column = replace(typed.column, categories=order, ordered=True, missing_markers=markers)
    values = _text_values(convert.without_markers(cells, unanswered), order)
    seen = [label for label in order if label in typed.values.labels]
    twins = twin_notes(cells, values, is_target=False)
    return TypedColumn(column, values, (order_note(cells.name, seen, unanswered), *twins))


def _guess(cells: ColumnCells, options: ColumnOptions, reader: NotationReader) -> TypedColumn:
    series = cells.series
    if series.dtype == pl.Boolean:
        return _booleans(cells, series)
    if series.dtype == pl.Datetime:
        return _moments(cells, series, options)
    if series.dtype != pl.String:
        return _numbers(cells, series, options)
    numbers = reader.plain_numbers(cells)
    if numbers is not None:
        return _numbers_or_codes(cells, numbers, options)
    iso = iso_dates(series)
    if iso is not None:
        return _moments(cells, iso, options)
    spellings = series.unique()
    if not spellings.str.contains(_MORE_THAN_WORDS).any():
        return _words(cells, options)
    distinct = tidied(spellings).drop_nulls()
    if distinct.is_empty() or distinct.str.contains(_ADDRESS).all():
        return as_text(cells)
    if _are_truths(distinct):
        truths = tidied(spellings).str.to_lowercase() == "true"
        is_true = series.is_in(spellings.filter(truths).to_list())
        gaps = spellings.filter(truths.is_null()).drop_nulls().to_list()
        return _booleans(cells, blanked(is_true, series.is_in(gaps)) if gaps else is_true)
    has_digits = distinct.str.contains("[0-9０-９]").any()
    if has_digits and _mostly(number_like, series, distinct):
        tidy = cells.holding(tidied(series))
        if labels := _labels_among_numbers(cells, tidy.series, distinct):
            return labels
        if not has_leading_zeros(distinct) and _is_all(tidy, number_like, distinct, "a number"):
            advice = "Check --decimal."
            return _numbers_or_codes(tidy, convert.as_numbers(tidy, reader, advice), options)
    elif has_digits and (is_date := _test_of_dates(cells.name, series, distinct)):
        tidy = cells.holding(tidied(series))
        moments = reader.dates(tidy)
        readable = tidy.series.filter(moments.is_not_null())
        if len(readable) == tidy.series.count() or _is_all(tidy, is_date, distinct, "a date"):
            convert.check_all_read(tidy, moments, "a date", "Check --years-from.")
            notes = century_notes(cells.name, reader)
            return replace(_moments(cells, moments, options), notes=notes)
    return _words(cells, options)


def _test_of_dates(
    name: str, series: pl.Series, distinct: pl.Series
) -> Callable[[pl.Series], pl.Series] | None:
    """The test that most cells pass, if they are dates or months."""
    # Under a name such as week or account_code, 2024-03 is no month.
    may_be_months = not _NO_MONTHS.intersection(words_of(name))
    if (
        may_be_months
        and _mostly(month_like, series, distinct)
        and are_months(distinct.unique().to_list())
    ):
        return month_like
    return date_like if _mostly(date_like, series, distinct) else None


def _labels_among_numbers(
    cells: ColumnCells, tidy: pl.Series, distinct: pl.Series
) -> TypedColumn | None:
    """The column as text, if its cells that are no numbers are bands or codes, and so no slips."""
    words = distinct.filter(~number_like(distinct))
    if words.is_empty():
        return None
    if natural_order(cells.name, distinct.unique().to_list()):
        return as_text(cells)
    if are_lettered_codes(tidy.filter(tidy.is_in(words.to_list())), distinct):
        note = f"Column {cells.name!r} has codes such as {words.min()!r}, so it holds categories."
        return replace(as_text(cells), notes=(note,))
    return None


def _words(cells: ColumnCells, options: ColumnOptions) -> TypedColumn:
    typed = as_text(cells)
    twins = twin_notes(cells, typed.values, is_target=cells.name == options.target)
    return replace(typed, notes=(*typed.notes, *twins, *unit_notes(cells, typed.values)))


def _are_truths(texts: pl.Series) -> bool:
    return len(texts) < 50 and set(texts.str.to_lowercase()) <= {"true", "false"}


def _mostly(test: Callable[[pl.Series], pl.Series], series: pl.Series, distinct: pl.Series) -> bool:
    """A cheap look at evenly spread cells, which spares ordinary text the full test."""
    spread = tidied(series.gather_every(len(series) // _SAMPLE_SIZE + 1)).drop_nulls()
    if len(distinct) <= _SAMPLE_SIZE or len(spread) < 10:
        spread = distinct
    passing = spread.filter(test(spread))
    return 2 * len(passing) >= len(spread) or passing.n_unique() >= 10


def _is_all(
    cells: ColumnCells, test: Callable[[pl.Series], pl.Series], distinct: pl.Series, expected: str
) -> bool:
    """Whether every cell passes the test.

    If only a few fail, they are taken for typing slips, and an error names the first. If many fail,
    the answer is False and the column is text.
    """
    words = distinct.filter(~test(distinct)).unique()
    if words.is_empty():
        return True
    stray = cells.series.is_in(words.to_list())
    n_stray, n_filled = int(stray.sum()), cells.series.count()
    varied = len(distinct) - len(words) >= 10
    few = 5 * n_stray <= n_filled
    if not ((varied and (few or len(words) <= 3)) or (n_stray == 1 and n_filled >= 4)):
        return False
    row, word = cells.locate(stray)
    advice = (
        f"Use --missing {shlex.quote(word[:60])} if it means that there is no value, or "
        f"--categorical {shlex.quote(cells.name)} to read the column as categories."
    )
    if cells.source.loosely_typed and row == cells.source.row_numbers[0]:
        advice += f" If that row names the columns, use --header-row {row}."
    elif cells.source.loosely_typed and row == cells.source.row_numbers[-1]:
        advice += " If that row is not data, use --footer-rows 1."
    raise cells.error(stray, f"is not {expected}, unlike other cells in the column. {advice}")


def _numbers_or_codes(
    cells: ColumnCells, numbers: pl.Series, options: ColumnOptions
) -> TypedColumn:
    texts = cells.series
    if has_leading_zeros(
        texts.filter(numbers == numbers.floor()) if numbers.dtype.is_float() else texts
    ):
        return as_text(cells)
    if numbers.dtype.is_float() and not _is_ordinary(numbers):
        numbers = numbers.fill_nan(None)
        large = (numbers.abs() >= LARGEST_EXACT_DOUBLE) & numbers.is_finite()
        if large.any() and texts.str.contains(r"^[+-]?[0-9]+$").all():
            return as_text(cells)
        if large.any() and texts.str.contains(_WHOLE).all():
            exact = texts.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
            numbers = exact if exact.null_count() == texts.null_count() else numbers
        long = large & texts.str.contains(_WHOLE) if large.any() else large
        if long.any() and texts.filter(long).n_unique() > numbers.filter(long).n_unique():
            raise cells.error(
                long,
                "has too many digits to stay distinct in a column with fractions. Use "
                "--categorical to keep every digit, or --numeric to round it.",
            )
    if numbers.dtype.is_float() and (twins := _spelled_twice(texts, numbers)):
        if cells.name == options.target and options.task == "classification":
            return as_text(cells)
        name = shlex.quote(cells.name)
        raise cells.error(
            texts == twins[1],
            f"is the same number as {twins[0]!r}, but may be another code. Use --categorical "
            f"{name} to keep them apart, or --numeric {name} if they are amounts.",
        )
    typed = _numbers(cells, numbers, options)
    if texts.head(_SAMPLE_SIZE).str.ends_with("%").any():
        note = f"Column {cells.name!r} holds percentages, read as fractions: 12% is 0.12."
        return replace(typed, notes=(note,))
    return typed


def _spelled_twice(texts: pl.Series, numbers: pl.Series) -> list[str]:
    """Cells such as 250.1 and 250.10, in a column whose values repeat as codes do."""
    head = texts.head(_CODE_ROWS)
    if head.n_unique() * _ROWS_OF_A_CODE > len(head):
        return []
    pairs = pl.DataFrame({"text": texts, "number": numbers}).unique("text", maintain_order=True)
    # 1 beside 1.0 is an everyday way to write amounts.
    pairs = pairs.filter(pl.col("text").str.contains(r"^[0-9]+\.[0-9]*[1-9]0*$"))
    twins = pairs.filter(pl.col("number").is_duplicated())
    return twins.filter(pl.col("number") == pl.col("number").first())["text"].to_list()


def _is_ordinary(numbers: pl.Series) -> bool:
    """Whether there is no NaN, and no number too large to be exact."""
    ends = numbers.nan_min(), numbers.nan_max()
    return all(isinstance(end, float) and abs(end) < LARGEST_EXACT_DOUBLE for end in ends)


def _numbers(cells: ColumnCells, numbers: pl.Series, options: ColumnOptions) -> TypedColumn:
    values = convert.number_values(convert.without_numbers(numbers, options.markers), Kind.INTEGER)
    if values.data.dtype == np.int64:
        return TypedColumn(Column(cells.name, Kind.INTEGER), values)
    infinite = np.isinf(values.data)
    if infinite.any():
        sign = "-" if values.data[infinite][0] < 0 else ""
        raise cells.error(
            infinite, f"is not a finite number. Use --missing={sign}inf to read it as no value."
        )
    return TypedColumn(Column(cells.name, Kind.NUMBER), values)


def _booleans(cells: ColumnCells, truths: pl.Series) -> TypedColumn:
    return TypedColumn(Column(cells.name, Kind.BOOLEAN), convert.boolean_values(truths))


def _moments(cells: ColumnCells, moments: pl.Series, options: ColumnOptions) -> TypedColumn:
    moments = convert.without_days(moments, options.markers)
    has_times = (moments.cast(pl.Int64) % 86_400_000_000 != 0).any()
    kind = Kind.TIMESTAMP if has_times else Kind.DATE
    return TypedColumn(Column(cells.name, kind), convert.time_values(moments, kind))


def as_categories(cells: ColumnCells, options: ColumnOptions) -> TypedColumn:
    """Plain whole numbers and booleans keep their type, and all else is text."""
    series = cells.series
    if series.dtype == pl.Boolean:
        return _booleans(cells, series)
    if series.dtype.is_numeric() or (series.dtype == pl.String and cells.source.loosely_typed):
        texts = tidied(convert.as_texts(series))
        distinct = texts.drop_nulls().unique()
        if len(distinct) and _are_truths(distinct):
            return _booleans(cells, texts.str.to_lowercase() == "true")
        whole = texts.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
        if distinct.str.contains(_WHOLE).all() and whole.count() == texts.count() > 0:
            whole = convert.without_numbers(whole, options.markers)
            codes = tuple(whole.drop_nulls().unique().sort())
            column = Column(cells.name, Kind.INTEGER, codes)
            return TypedColumn(column, convert.number_values(whole, Kind.INTEGER))
    return as_text(cells)


def _in_order(
    cells: ColumnCells, typed: TypedColumn, order: tuple[Label, ...], options: ColumnOptions
) -> TypedColumn:
    texts = convert.as_texts(series_of(list(order)))
    spelled = tuple(text for text in texts if text not in options.markers)
    if typed.column.kind is Kind.BOOLEAN:
        return typed
    if typed.column.kind is Kind.INTEGER and pl.Series(spelled).str.contains(_WHOLE).all():
        codes = tuple(int(text.partition(".")[0]) for text in spelled)
        column, values = Column(cells.name, Kind.INTEGER, codes, ordered=True), typed.values
        unlisted = ~np.isin(values.data, codes)
    else:
        column = Column(cells.name, Kind.TEXT, spelled, ordered=True)
        values = _text_values(cells, spelled)
        unlisted = values.data >= len(spelled)
    unlisted &= ~values.missing
    if unlisted.any():
        raise cells.error(
            unlisted, "is not in the --ordered list. Add it there, or name it with --missing."
        )
    return TypedColumn(column, values)


def _text_values(cells: ColumnCells, known: tuple[str, ...] = ()) -> Values:
    texts = convert.as_texts(cells.series)
    return convert.text_values(texts, known, strip=cells.source.loosely_typed)


def as_text(cells: ColumnCells) -> TypedColumn:
    values = _text_values(cells)
    return TypedColumn(
        Column(cells.name, Kind.TEXT, values.labels), values, marker_notes(cells, values)
    )
