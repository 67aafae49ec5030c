"""Scoring a single row, as a service does, without making a table of it.

A cell that plainly has its column's type is used as it is. Any other is left to the reader of
tables, so the answers and the errors are the same.
"""

import math
import re
import sys
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np

from rulegen.measure.tables import read_cell
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Column, Kind, Value
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, Rows, decide
from rulegen.rules.single_row import decide_one, decide_one_by_tree
from rulegen.table.limits import check_width

# Beside a column's categories, so many other texts are remembered with what they stand for.
_MOST_REMEMBERED = 10_000
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_SCALARS = (np.number, np.bool_, np.str_)


class _NotPlain(Exception):
    pass


class OneRowScorer:
    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set = rule_set
        named = rule_set.tested_values
        self._readers = {c.name: _CellReader(c, named[c.name]) for c in rule_set.used_columns}

    def decide(self, data: object) -> Decisions | None:
        """None unless the data is one row, with a plain cell in each column that is tested."""
        rule_set, record = self._rule_set, _only_record(data)
        if record is None or not record.keys() >= self._readers.keys():
            return None
        try:
            row = {name: reader.value_of(record[name]) for name, reader in self._readers.items()}
        except _NotPlain:
            return None
        if rule_set.trees and rule_set.match_index and not rule_set.derived:
            return decide_one_by_tree(rule_set, row)
        if rule_set.derived or rule_set.further_outputs or rule_set.trees:
            # Expressions and very large trees have one implementation, which takes whole columns.
            return decide(rule_set, Rows.of(rule_set.used_columns, [row]))
        matching = (
            position
            for position, rule in enumerate(self._rule_set.rules)
            if all(test.passes(row[test.column]) for test in rule.conditions)
        )
        return decide_one(self._rule_set, matching, row)


class _CellReader:
    def __init__(self, column: Column, named: Iterable[Value]) -> None:
        # Python cannot compare a date with a timestamp, which hand-built rules may mix.
        moment = date if column.kind is Kind.DATE else datetime
        self._takes_moments = column.is_moment and all(type(value) is moment for value in named)
        self._column, self._marked = column, set(column.marker_numbers.values())
        # A larger number may be inexact or, in a column of percentages, in another unit.
        self._largest = column.most_stored or LARGEST_EXACT_DOUBLE
        padding, markers = column.notation.padding, column.missing_markers
        texts = (text for text in column.categories if isinstance(text, str) and text)
        self._texts: dict[str, Value | None] = {
            text: text for text in texts if text == text.strip(padding) and text not in markers
        }

    def value_of(self, cell: Any) -> Value | None:
        column = self._column
        if isinstance(cell, _SCALARS) and not isinstance(cell, np.timedelta64):
            cell = cell.item()
        kind = type(cell)
        if cell is None or (kind is float and math.isnan(cell)):
            return None
        if column.is_numeric and kind in (int, float) and abs(cell) < self._largest:
            number: int | float = cell
            return None if number in self._marked else number
        if column.kind is Kind.TEXT and kind is str:
            return self._category(cell)
        if column.missing_markers:
            raise _NotPlain
        if column.kind is Kind.BOOLEAN and kind is bool:
            return bool(cell)
        if self._takes_moments:
            return self._moment(cell)
        raise _NotPlain

    def _category(self, text: str) -> Value | None:
        try:
            return self._texts[text]
        except KeyError:
            value = read_cell(self._column, text)
            if len(self._texts) < len(self._column.categories) + _MOST_REMEMBERED:
                self._texts[text] = value
            return value

    def _moment(self, cell: Any) -> Value:
        if type(cell) is str and not self._column.notation.layouts and _ISO_DAY.fullmatch(cell):
            try:
                cell = date.fromisoformat(cell)
            except ValueError:
                raise _NotPlain from None
        if type(cell) is date:
            cell = datetime.combine(cell, datetime.min.time())
        if not isinstance(cell, datetime) or cell != cell or cell.tzinfo:
            raise _NotPlain
        day = cell.date()
        return day if self._column.kind is Kind.DATE else datetime.combine(day, cell.time())


def _only_record(data: Any) -> Mapping[Any, Any] | None:
    """The row, if the data is a list of one dict, a dict of lists, or a data frame of one row."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if type(data) is list and len(data) == 1 and type(data[0]) is dict:
        names, cells = list(data[0]), list(data[0].values())
    elif type(data) is dict and all(type(c) is list and len(c) == 1 for c in data.values()):
        names, cells = list(data), [column[0] for column in data.values()]
    elif pandas and type(data) is pandas.DataFrame and len(data) == 1:
        names, cells = data.columns.tolist(), data.to_numpy(dtype=object)[0].tolist()
    elif polars and type(data) is polars.DataFrame and data.height == 1:
        names, cells = data.columns, data.row(0)
    else:
        return None
    check_width(len(names))
    record = dict(zip(map(str, names), cells, strict=True))
    return record if len(record) == len(names) else None
