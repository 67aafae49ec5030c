"""Reading a table in memory as a rule set needs it, and counting the rules on it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rulegen.measure.tallies import Counted, tally
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    from rulegen.table.source import Table


class RawRows(NamedTuple):
    """Rows as the rules read them, beside each column's unconverted cells and their type."""

    rows: Rows
    cells: dict[str, list[Any]]
    kinds: dict[str, Kind]


def opened(data: object, file_options: FileOptions) -> "Table":
    # Reading loads polars, which the commands that only export must not wait for.
    from rulegen.table.source import open_table

    return open_table(data, file_options)


@uses_polars
def read_rows(rule_set: RuleSet, data: object, file_options: FileOptions | None = None) -> Rows:
    return opened(data, file_options or FileOptions()).rows(rule_set.used_columns)


@uses_polars
def read_cell(column: Column, cell: object) -> Value | None:
    rows = opened({column.name: [cell]}, FileOptions()).rows([column])
    value: Value | None = rows.columns[column.name].tolist()[0]
    return value


@uses_polars
def read_raw_rows(rule_set: RuleSet, data: object, file_options: FileOptions) -> RawRows:
    from rulegen.table.types.convert import as_stored

    table = opened(data, file_options)
    raw = RawRows(table.rows(rule_set.used_columns), {}, {})
    for name in raw.rows.columns:
        raw.kinds[name], raw.cells[name] = as_stored(table.column(table.spelled(name)))
    return raw


@uses_polars
def count_table(
    rule_set: RuleSet,
    data: object,
    file_options: FileOptions,
    target: str | None,
    weight: str | None,
) -> Counted:
    """If `target` is None, the rule set's target is used, provided that the table has it."""
    from rulegen.table.prepare import case_weights

    table = opened(data, file_options)
    if not table.n_rows:
        raise DataError("The table has no rows.")
    if target is None and rule_set.target and table.spelled(rule_set.target) in table.names:
        target = rule_set.target
    actual, known, classes = (
        np.zeros(table.n_rows, dtype=np.int32),
        np.zeros(table.n_rows, dtype=np.bool_),
        rule_set.classes,
    )
    if target is not None:
        actual, known, classes = table.outcomes(target, classes, rule_set.target_markers)
    weights = known.astype(np.float64)
    if weight is not None and known.any():
        weights[known] = case_weights(table.keep(known), table.spelled(weight))
    rows = table.rows(rule_set.used_columns)
    return Counted(
        tally(rule_set, rows, np.where(known, actual, 0), weights, len(classes)), classes
    )
