"""A table from any source, read by the columns of a rule set."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Label, Values
from rulegen.rules.scoring import Rows
from rulegen.support.errors import DataError, suggest
from rulegen.support.notes import log_note
from rulegen.support.threads import in_parallel
from rulegen.table.cells import Cells, ColumnCells, joined, unnamed
from rulegen.table.files.formats import batches_of
from rulegen.table.options import FileOptions
from rulegen.table.types.convert import read_column
from rulegen.table.types.notes import respelling_note, undeclared_note
from rulegen.table.types.outcomes import known_outcomes
from rulegen.table.types.reader import NotationReader


@dataclass(frozen=True, eq=False)
class Table:
    cells: Cells
    reader: NotationReader
    # The subjects of the notes that scoring has given, for all batches of one table.
    noted: set[str] = field(default_factory=set)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells.frame.columns)

    @property
    def n_rows(self) -> int:
        return len(self.cells.row_numbers)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of how the file was read."""
        return self.cells.notes

    def column(self, name: str) -> ColumnCells:
        series = self.cells.frame.get_column(name, default=None)
        if series is None and not (self.names or self.n_rows or self.cells.loosely_typed):
            # An empty list of rows cannot show which columns they would have.
            series = pl.Series(dtype=pl.Null)
        if series is None:
            hint = suggest(name, self.names)
            if self.cells.header and not hint.endswith("?"):
                hint += " If those are not its columns, check --header-row and --delimiter."
            raise DataError(f"The table has no column {name!r}.{hint}")
        return ColumnCells(name, unnamed(series), self.cells)

    def keep(self, mask: NDArray[np.bool_]) -> "Table":
        return replace(self, cells=self.cells.keep(mask))

    def read(self, column: Column) -> Values:
        """The column's values in the given type, whatever the cells look like."""
        return read_column(self.column(self.spelled(column.name)), column, self.reader)

    def spelled(self, name: str) -> str:
        """A file's own spelling of a name. Exports from a database often change the case."""
        if name in self.cells.frame or not self.cells.loosely_typed:
            return name
        alike = [
            spelling for spelling in self.names if spelling.casefold() == name.strip().casefold()
        ]
        return alike[0] if len(alike) == 1 else name

    def rows(self, columns: Iterable[Column]) -> Rows:
        columns = tuple(columns)
        spellings = Counter(self.spelled(column.name) for column in columns)
        for column in columns:
            if spellings[self.spelled(column.name)] > 1:
                self.column(column.name)  # One column cannot stand in for both x and X.
        read = in_parallel(self.read, columns, self.n_rows * len(columns))
        for note in self.notes:
            self._note_once(note, note)
        for column, values in zip(columns, read, strict=True):
            cells = self.column(self.spelled(column.name))
            self._note_once(column.name, respelling_note(cells, column, values))
            undeclared = undeclared_note(cells, column, self.reader.settled_mark(cells))
            self._note_once(f"the notation of {column.name}", undeclared)
        return Rows(dict(zip((column.name for column in columns), read, strict=True)), self.n_rows)

    def _note_once(self, subject: str, note: str | None) -> None:
        if note and subject not in self.noted:
            self.noted.add(subject)
            log_note(note)

    def outcomes(
        self, target: str, classes: Sequence[Label], missing: Sequence[str] = ()
    ) -> tuple[NDArray[Any], NDArray[np.bool_], tuple[Label, ...]]:
        """Each row's outcome, which rows have one, and `classes` followed by any unseen labels.

        Outcomes are int32 positions in those classes or, if `classes` is empty, float64 numbers.
        """
        cells = self.column(self.spelled(target))
        return known_outcomes(cells, tuple(classes), tuple(missing), self.reader)


def open_table(data: object, options: FileOptions = FileOptions()) -> Table:  # noqa: B008
    """Read a path, "-" for standard input, a data frame, an array, a dict or a list of dicts."""
    if isinstance(data, Table):
        return data
    return Table(joined(list(batches_of(data, options))), NotationReader(options))
