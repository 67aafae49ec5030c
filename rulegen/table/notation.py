"""How one table writes its numbers and dates."""

from dataclasses import dataclass, field

import polars as pl

from rulegen.rules.columns import MISSING_MARKERS
from rulegen.table import dates, numbers
from rulegen.table.cells import Cells, ColumnCells, blanked, unnamed
from rulegen.table.options import DATE_ORDERS, FileOptions

_EVIDENCE_ROWS = 2_000


def is_marker(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(MISSING_MARKERS)


def tidied(texts: pl.Series) -> pl.Series:
    """The cells of a column that is not text: stripped, and null where one says "no value"."""
    stripped = texts.str.strip_chars()
    return blanked(stripped, is_marker(stripped))


@dataclass
class Notation:
    """Reads texts as numbers or dates. What one batch of rows settles holds for the next."""

    options: FileOptions
    _marks: set[str] | None = None
    _orders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def plain_numbers(self, cells: ColumnCells) -> pl.Series | None:
        """The quick reading of a clean column, if it is safe."""
        plain = numbers.plain_numbers(cells.series)
        if plain is None or plain.dtype.is_integer() or self.options.decimal == ".":
            return plain
        if self.options.decimal == ",":
            return None
        doubtful = numbers.may_group_with_points(cells.series) and self._usual_mark(cells) != "."
        return None if doubtful else plain

    def numbers(self, cells: ColumnCells) -> pl.Series:
        """Tidied texts as numbers, with null where a cell is none."""
        if (plain := self.plain_numbers(cells)) is not None:
            return plain
        if self.options.decimal:
            return numbers.numbers_with_mark(cells, self.options.decimal)
        return numbers.written_numbers(cells, lambda: self._usual_mark(cells))

    def dates(self, cells: ColumnCells) -> pl.Series:
        """Tidied texts as UTC timestamps, with null where a cell is none."""
        if (iso := dates.iso_dates(cells.series)) is not None:
            return iso
        given = self.options.date_order
        orders = self._orders.get(cells.name, (given,) if given else DATE_ORDERS)
        moments, self._orders[cells.name] = dates.written_dates(cells, orders)
        return moments

    def _usual_mark(self, cells: ColumnCells) -> str | None:
        """The decimal mark for a column such as 1.234, going by the table's other columns."""
        if self._marks is None:
            self._marks = _evident_marks(cells.source)
        has_commas = cells.series.str.contains(",", literal=True).any()
        if self._marks == {"."}:
            return "."
        if self._marks == {","}:
            # Between comma delimiters, "1,2" may be a list, and proves nothing about 1.234.
            return "," if has_commas or cells.source.delimiter in (";", "\t", "|") else None
        # Semicolons are what spreadsheets write where the decimal mark is a comma.
        return None if has_commas or cells.source.delimiter == ";" else "."


def _evident_marks(source: Cells) -> set[str]:
    sample = source.frame.head(_EVIDENCE_ROWS)
    texts = (unnamed(series) for series in sample if series.dtype == pl.String)
    return {mark for series in texts if (mark := numbers.evident_mark(tidied(series)))}
