"""The target column: its classes when learning, and its outcomes when evaluating."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.rules.columns import TRUTH_SPELLINGS, Column, Kind, Label, Values
from rulegen.support.errors import DataError
from rulegen.table.cells import ColumnCells, blanked
from rulegen.table.limits import MAX_CLASSES
from rulegen.table.options import ColumnOptions
from rulegen.table.types.amounts import MOST_GRADES
from rulegen.table.types.convert import holds_single_values, read_column, without_markers
from rulegen.table.types.infer import TypedColumn, as_categories, as_text, infer
from rulegen.table.types.reader import NotationReader


@dataclass(frozen=True, eq=False)
class Target:
    """Rows that are not `known` hold an arbitrary outcome. Regression has no `classes`.

    If it `may_be_amounts`, its classes are whole numbers that nobody said were classes.
    """

    outcomes: NDArray[Any]
    known: NDArray[np.bool_]
    classes: tuple[Label, ...]
    notes: tuple[str, ...]
    may_be_amounts: bool = False


def learn_target(cells: ColumnCells, options: ColumnOptions, reader: NotationReader) -> Target:
    name = cells.name
    if not holds_single_values(cells.series):
        raise DataError(f"The target {name!r} must hold one label or number in each row.")
    if options.task == "regression" or (options.task is None and name in options.numeric):
        typed = infer(cells, ColumnOptions(name, numeric=name, missing=options.markers), reader)
        return _regression(typed)
    cells = without_markers(cells, options.markers)
    is_declared = name in (*options.categorical, *options.ordered, *cells.source.categorical)
    is_labelled = cells.series.dtype == pl.String and not cells.source.loosely_typed
    if is_declared or (is_labelled and options.task):
        typed = as_categories(cells, options)
    else:
        typed = infer(cells, options, reader)
        if typed.column.kind is Kind.NUMBER and options.task is None:
            return _regression(typed)
    is_whole = typed.column.kind is Kind.INTEGER and not (options.task or is_declared)
    if not _keeps_spelling(cells, typed) and not (is_whole and _is_varied(typed)):
        gaps = pl.Series(typed.values.missing) & cells.source.loosely_typed
        typed = as_text(cells.holding(blanked(cells.series, gaps)))
    outcomes, classes = _positions(typed.values, typed.column.kind, ())
    may_be_amounts = is_whole and typed.column.kind is Kind.INTEGER
    return Target(outcomes, ~typed.values.missing, classes, typed.notes, may_be_amounts)


def check_classes(name: str, classes: tuple[Label, ...]) -> None:
    if len(classes) > MAX_CLASSES:
        is_number = isinstance(classes[0], int | float)
        advice = "Use --task regression to predict a number." if is_number else "Check --target."
        raise DataError(
            f"The target {name!r} has {len(classes):,} different values, and the limit is "
            f"{MAX_CLASSES:,} classes. {advice}"
        )


def _is_varied(typed: TypedColumn) -> bool:
    return len(np.unique(typed.values.data)) > MOST_GRADES


def _regression(typed: TypedColumn) -> Target:
    return Target(typed.values.data.astype(np.float64), ~typed.values.missing, (), typed.notes)


def _keeps_spelling(cells: ColumnCells, typed: TypedColumn) -> bool:
    """Whether labels of this type would be written out as they came in."""
    kind = typed.column.kind
    if kind is Kind.TEXT or cells.series.dtype != pl.String:
        return kind not in (Kind.DATE, Kind.TIMESTAMP)
    if not cells.source.loosely_typed:
        return False
    texts = cells.series.filter(~typed.values.missing).unique().str.strip_chars()
    if kind is Kind.BOOLEAN:
        # With TRUE beside true there is no one spelling to keep.
        return set(texts) <= {"true", "false"} or bool(
            texts.str.to_lowercase().is_duplicated().any()
        )
    return kind is Kind.INTEGER and not texts.str.contains(r"^\+|[^0-9.,\s-]").any()


def known_outcomes(
    cells: ColumnCells, classes: tuple[Label, ...], missing: tuple[str, ...], reader: NotationReader
) -> tuple[NDArray[Any], NDArray[np.bool_], tuple[Label, ...]]:
    column = replace(_column_of(cells.name, classes), missing_markers=missing)
    try:
        values = read_column(cells, column, reader)
    except DataError:
        has_words = cells.series.dtype == pl.String and not cells.series.str.contains(r"\d").any()
        if not (classes and column.is_numeric and has_words):
            raise
        raise DataError(
            f"The rules' classes are numbers, such as {classes[0]}, but column {cells.name!r} has "
            "words. Write its labels in the rules in place of those numbers, or check --target."
        ) from None
    if not classes:
        infinite = np.isinf(values.data)
        if infinite.any():
            raise cells.error(infinite, "is not a finite number.")
        return values.data, ~values.missing, ()
    if column.kind is Kind.TEXT:
        values = replace(values, labels=tuple(_as_class(text, classes) for text in values.labels))
    outcomes, extended = _positions(values, column.kind, classes)
    if len(extended) > max(MAX_CLASSES, len(classes)):
        raise DataError(
            f"Column {cells.name!r} has {len(extended):,} different labels, and the "
            f"limit is {MAX_CLASSES:,} classes. Check --target."
        )
    return outcomes, ~values.missing, extended


def _column_of(name: str, classes: tuple[Label, ...]) -> Column:
    types = set(map(type, classes))
    if types == {bool}:
        return Column(name, Kind.BOOLEAN)
    if types == {int}:
        return Column(name, Kind.INTEGER)
    if types <= {int, float}:
        return Column(name, Kind.NUMBER)
    return Column(name, Kind.TEXT, tuple(map(str, classes)))


def _as_class(text: str, classes: tuple[Label, ...]) -> Any:
    """The class that a text spells. A spreadsheet saves True as TRUE, so those two match."""
    if text in classes:
        return text
    if (stripped := text.strip()) in classes:
        return stripped
    is_truth = text.lower() in TRUTH_SPELLINGS[0]
    same = (
        c
        for c in classes
        if str(c).strip() == stripped or (is_truth and str(c).lower() == text.lower())
    )
    return next(same, text)


def _positions(
    values: Values, kind: Kind, classes: tuple[Label, ...]
) -> tuple[NDArray[np.int32], tuple[Label, ...]]:
    present = ~values.missing
    distinct = np.sort(pl.Series(values.data[present]).unique().to_numpy())
    seen = [values.labels[code] for code in distinct] if kind is Kind.TEXT else distinct.tolist()
    positions = {label: i for i, label in enumerate(dict.fromkeys([*classes, *seen]))}
    outcomes = np.zeros(len(present), dtype=np.int32)
    by_rank = np.array([positions[label] for label in seen], dtype=np.int32)
    outcomes[present] = by_rank[np.searchsorted(distinct, values.data[present])]
    return outcomes, tuple(positions)
