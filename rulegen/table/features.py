"""Typing the columns that are learned from, and leaving out those that teach nothing."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from rulegen.rules.columns import PADDING, Column, Kind, Notation
from rulegen.support.errors import DataError, OptionError
from rulegen.support.threads import in_parallel
from rulegen.table.limits import MAX_CATEGORIES
from rulegen.table.options import ColumnOptions
from rulegen.table.source import Table
from rulegen.table.types import codes
from rulegen.table.types.convert import holds_single_values
from rulegen.table.types.infer import TypedColumn, infer
from rulegen.table.types.observed import with_notation
from rulegen.table.types.screening import (
    holds_codes,
    may_be_serial_dates,
    why_empty,
    why_unrepeatable,
)

# More problems than this would bury the first.
_MOST_PROBLEMS = 10


def typed_features(
    table: Table,
    names: Sequence[str],
    options: ColumnOptions,
    markers: Mapping[str, tuple[str, ...]],
    barred: Mapping[str, str],
) -> list[TypedColumn | str]:
    """Each typed column, or the reason to leave it out. One error lists all their problems.

    `barred` gives the columns that already have such a reason. A column that a kept rule tests is
    used even so, unless it is protected.
    """
    settled = {table.spelled(column.name): column for column in options.settled}
    for name in settled:
        table.column(name)
        if name in options.protected:
            raise OptionError(f"The kept rules test {name!r}, so it cannot be --protected.")
        if name not in names or name in options.ignore:
            raise OptionError(f"The kept rules test {name!r}, so it must be among the inputs.")
    declared = {table.spelled(column.name): column for column in options.declared}
    problems: dict[str, DataError] = {}

    def typed(name: str) -> TypedColumn | str:
        try:
            if name in settled:
                return _as_settled(table, settled[name], markers[name])
            if name in declared and name not in (*barred, *options.ignore):
                read = _as_settled(table, declared[name], markers[name])
                return why_empty(read.values) or why_unrepeatable(read.column, read.values) or read
            return barred.get(name) or _feature(
                table, replace(options, missing=markers[name]), name
            )
        except DataError as error:
            problems[name] = error
            return str(error)

    results = in_parallel(typed, names, table.n_rows)
    if problems:
        lines = list(dict.fromkeys(str(problems[name]) for name in names if name in problems))
        if len(lines) > _MOST_PROBLEMS:
            lines[_MOST_PROBLEMS:] = [
                f"{len(lines) - _MOST_PROBLEMS:,} more columns have problems."
            ]
        raise DataError("\n".join(lines))
    return results


def typed_operands(
    table: Table,
    left_out: Collection[str],
    options: ColumnOptions,
    markers: Mapping[str, tuple[str, ...]],
) -> Iterator[TypedColumn]:
    """The columns that an expression needs, among those that are `left_out` of the tests."""
    declared = {column.name: column for column in options.declared}
    for wanted in options.operands:
        name = table.spelled(wanted) if wanted in declared else wanted
        if name not in left_out or not holds_single_values(table.column(name).series):
            continue
        if wanted in declared:
            read = _as_settled(table, declared[wanted], markers[name])
            column, values = read.column, read.values
        else:
            cells = table.column(name)
            read = infer(cells, replace(options, missing=markers[name]), table.reader)
            column, values = with_notation(cells, read.column, read.values, table.reader)
        # These may be ids or addresses, which do not belong in the rules' file.
        listed = declared[wanted].unpadded_codes if wanted in declared else ()
        yield TypedColumn(column if column.ordered else replace(column, categories=listed), values)


def _as_settled(table: Table, column: Column, markers: tuple[str, ...]) -> TypedColumn:
    """The column as kept rules declare it, with the categories that these rows add."""
    markers = tuple(dict.fromkeys((*column.missing_markers, *markers)))
    column = replace(column, missing_markers=markers)
    cells, values = table.column(table.spelled(column.name)), table.read(column)
    if column.kind is Kind.TEXT or column.categories:
        seen = values.labels or np.unique(values.data[~values.missing]).tolist()
        added = [value for value in seen if value not in column.category_set]
        if added and column.ordered:
            raise DataError(
                f"Column {column.name!r} has {added[0]!r}, which is not in the kept rules' order. "
                "Add it to their COLUMN line."
            )
        column = replace(column, categories=(*column.categories, *added), has_others=False)
    if column.notation in (Notation(), Notation(PADDING)):
        column, values = with_notation(cells, column, values, table.reader)
    return TypedColumn(replace(column, pads_codes=False), values)


def _is_padded(table: Table, typed: TypedColumn) -> bool:
    column = typed.column
    is_open = column.kind is Kind.TEXT and column.name not in table.cells.categorical
    return is_open and codes.are_padded_numbers(typed.values.labels)


def _feature(table: Table, options: ColumnOptions, name: str) -> TypedColumn | str:
    """The typed column, or the reason to leave it out."""
    cells = table.column(name)
    is_wanted = name in (*options.categorical, *options.numeric, *options.ordered)
    if name in options.ignore:
        return "--ignore names it"
    if name in table.cells.ignored and not is_wanted:
        return "the file says to ignore it"
    if name.startswith("__index_level_") and not is_wanted:
        return "it is the index of a pandas data frame"
    if not holds_single_values(cells.series):
        return "its cells are not single values"
    typed = infer(cells, options, table.reader)
    is_padded = not is_wanted and _is_padded(table, typed)
    if is_padded and codes.is_named_as_amount(name):
        typed, is_padded = infer(cells, replace(options, numeric=name), table.reader), False
        note = f"Column {name!r} has leading zeros, but is read as amounts, as its name suggests."
        typed = replace(typed, notes=(f"{note} For codes, use --categorical {shlex.quote(name)}.",))
    column, values = typed.column, typed.values
    if not is_wanted or values.missing.all():
        reason = why_empty(values)
        # A table's only column is what the user means to learn from, even if it runs 1, 2, 3.
        is_only_amount = len(table.names) == 2 and not column.is_categorical
        if not (reason or column.ordered or is_only_amount):
            reason = why_unrepeatable(column, values)
        if reason:
            return reason
    if is_padded and not codes.is_named_as_code(name) and codes.spread_like_amounts(values.labels):
        raise cells.error(
            cells.series.str.contains(r"^\s*[+-]?0[0-9]"),
            f"could be an amount or a code. Use --numeric {shlex.quote(name)} to compare such "
            f"values by size, or --categorical {shlex.quote(name)} to keep their zeros.",
        )
    if not is_wanted and holds_codes(column, values):
        typed = infer(cells, replace(options, categorical=name), table.reader)
        note = f"Column {name!r} is read as codes, as its name suggests. To compare them by size,"
        typed = replace(typed, notes=(f"{note} use --numeric {shlex.quote(name)}.",))
        column, values = typed.column, typed.values
    if len(column.categories) > MAX_CATEGORIES:
        raise DataError(
            f"Column {name!r} has {len(column.categories):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or leave the column out with --ignore."
        )
    if not is_wanted and table.cells.loosely_typed and may_be_serial_dates(column, values):
        first = date(1899, 12, 30) + timedelta(days=int(values.data[~values.missing][0]))
        raise cells.error(
            ~values.missing,
            f"could be the date {first}, as a spreadsheet counts days. Format the column as "
            f"dates and save it again, or use --numeric {shlex.quote(name)} if it holds amounts.",
        )
    return TypedColumn(*with_notation(cells, column, values, table.reader), typed.notes)
