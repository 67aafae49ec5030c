"""Reading a remote target or weight as numbers.

A rule set saves the notation of its inputs only, so that of these columns is found from the table.
"""

import numpy as np

from rulegen.engines.readable import require_readable
from rulegen.engines.remote_table import Remote
from rulegen.export.sql.literals import result
from rulegen.export.sql.readings import StoredColumn
from rulegen.rules.columns import Column, Kind
from rulegen.rules.losses import GAMMA, Loss
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.exposure import NEEDS_EXPOSURE, NO_EXPOSURE
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.source import open_table
from rulegen.table.types.infer import infer
from rulegen.table.types.observed import with_notation

# Enough cells to find the notation from. Any later cell that does not fit it is refused.
_MOST_TEXTS = 20_000


def as_number(remote: Remote, name: str, markers: tuple[str, ...] = ()) -> str:
    """SQL for the column's amounts. Every cell is checked first."""
    if (name, markers) not in remote.amounts:
        column = _as_written(name, _texts_of(remote, name), markers, remote.written)
        stored = StoredColumn(column, remote.reference(name), remote.database.dialect)
        require_readable([stored], remote)
        remote.amounts[name, markers] = f"CAST({stored.normalised} AS {remote.database.double})"
    return remote.amounts[name, markers]


def _texts_of(remote: Remote, name: str) -> list[str | None]:
    database, dialect, x = remote.database, remote.database.dialect, remote.reference(name)
    text = dialect.raw_text(x)
    is_text = f"NOT {dialect.numbers.is_typed.format(x=x)} AND {x} IS NOT NULL"
    query = f"SELECT {text} AS cell FROM {remote.source} source WHERE {is_text}"
    return [
        database.decoded(row[0])
        for row in database.run(database.first_rows(query, _MOST_TEXTS)).rows
    ]


@uses_polars
def _as_written(
    name: str, texts: list[str | None], markers: tuple[str, ...], written: FileOptions
) -> Column:
    if not texts:
        return Column(name, Kind.NUMBER, missing_markers=markers)
    table = open_table({name: texts}, written)
    cells = table.column(name)
    typed = infer(cells, ColumnOptions(name, numeric=name, missing=markers), table.reader)
    return with_notation(cells, typed.column, typed.values, table.reader)[0]


def exposure_of(remote: Remote, name: str, target: str, amount: str) -> str:
    """SQL for a row's exposure, which is checked in all rows that have an `amount`."""
    exposure = as_number(remote, name)
    faults = {
        NO_EXPOSURE: f"CASE WHEN {exposure} >= 0 AND {exposure} < 1e300 THEN 0 ELSE 1 END = 1",
        NEEDS_EXPOSURE.format(target=target): f"{exposure} = 0 AND {amount} <> 0",
    }
    for problem, test in faults.items():
        _require_none(remote, name, f"{amount} IS NOT NULL AND {test}", problem)
    return exposure


def require_taken(remote: Remote, target: str, markers: tuple[str, ...], loss: Loss) -> None:
    if loss.power:
        test = f"{as_number(remote, target, markers)} {'<=' if loss == GAMMA else '<'} 0"
        _require_none(remote, target, test, loss.refusal)


def _require_none(remote: Remote, name: str, test: str, problem: str) -> None:
    """Refuse the table if a row passes the test. Its rows have no numbers, so the cell is named."""
    database, cell = remote.database, remote.database.dialect.raw_text(remote.reference(name))
    query = f"SELECT {cell} AS cell FROM {remote.source} source WHERE {test}"
    for (found,) in database.run(database.first_rows(query, 1)).rows:
        text = "NULL" if found is None else repr(database.decoded(found))
        raise DataError(f"In column {name!r}, {text} {problem}")


def weight_of(remote: Remote, weight: str | None, labelled: str) -> str:
    """SQL for a row's weight. As in learning, weights that are not counts get a mean of 1."""
    if weight is None:
        return "1"
    amount, database = as_number(remote, weight), remote.database
    positive = f"CASE WHEN {amount} > 0 THEN {amount} END"
    (lowest, mean, fraction, n_bad), *_ = database.run(
        f"SELECT MIN({positive}), AVG({positive}), "
        f"MAX({amount} - floor({amount})) - MIN({amount} - floor({amount})), "
        f"SUM(CASE WHEN {amount} >= 0 THEN 0 ELSE 1 END) "
        f"FROM {remote.source} source WHERE {labelled} IS NOT NULL"
    ).rows
    if n_bad or not (mean and np.isfinite(mean)):
        raise DataError(
            f"Column {weight!r} cannot be a --weight, which is a finite number, zero or more."
        )
    return (
        amount
        if lowest == 1 and not fraction
        else f"{amount} / {result(float(mean), database.dialect)}"
    )
