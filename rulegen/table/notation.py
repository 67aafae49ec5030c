"""How one table writes its numbers and dates."""

from dataclasses import dataclass, field

import polars as pl

from rulegen.rules.columns import DATE_ORDERS, MISSING_MARKERS, NUMBER_FORMS, Column
from rulegen.table import dates, numbers
from rulegen.table.cells import Cells, ColumnCells, blanked, unnamed
from rulegen.table.options import FileOptions

_EVIDENCE_ROWS = 2_000
# A spreadsheet's accounting format writes zero as a dash.
_ACCOUNTING_ZERO = r"^ -   $|^\s*(?:\p{Sc}\s*-|-\s*\p{Sc})\s*$"


def is_marker(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(MISSING_MARKERS)


def tidied(texts: pl.Series) -> pl.Series:
    """The cells of a column that is not text: stripped, and null where one says "no value"."""
    stripped = texts.str.replace(_ACCOUNTING_ZERO, "0").str.strip_chars()
    return blanked(stripped, is_marker(stripped))


@dataclass
class Notation:
    """Reads texts as numbers or dates. What one batch of rows settles holds for the next."""

    options: FileOptions
    _evident: set[str] | None = None
    _marks: dict[str, str] = field(default_factory=dict)
    _orders: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def declared(self, column: Column) -> str | None:
        """What the user's options say of this column, to be kept with the rules."""
        forms = self.options.date_order, NUMBER_FORMS.get(self.options.decimal or "")
        return next((form for form in forms if form in column.written_forms), None)

    def plain_numbers(self, cells: ColumnCells) -> pl.Series | None:
        """The quick reading of a clean column, if it is safe."""
        plain = numbers.plain_numbers(cells.series)
        if plain is None or plain.dtype.is_integer():
            return plain
        mark = self._settled_mark(cells)
        if mark is None and numbers.may_group_with_points(cells.series):
            mark = self._usual_mark(cells) or "?"
        if mark not in (None, "."):
            return None
        self._marks[cells.name] = "."
        return plain

    def numbers(self, cells: ColumnCells) -> pl.Series:
        """Tidied texts as numbers, with null where a cell is none."""
        if (plain := self.plain_numbers(cells)) is not None:
            return plain
        mark = self._settled_mark(cells) or numbers.mark_of(cells, lambda: self._usual_mark(cells))
        if mark:
            self._marks[cells.name] = mark
        return numbers.numbers_with_mark(cells, mark or ".")

    def dates(self, cells: ColumnCells) -> pl.Series:
        """Tidied texts as UTC timestamps, with null where a cell is none."""
        if (iso := dates.iso_dates(cells.series)) is not None:
            return iso
        given = self.options.date_order
        orders = self._orders.get(cells.name, (given,) if given else DATE_ORDERS)
        moments, self._orders[cells.name] = dates.written_dates(cells, orders)
        return moments

    def _settled_mark(self, cells: ColumnCells) -> str | None:
        return self.options.decimal or self._marks.get(cells.name)

    def _usual_mark(self, cells: ColumnCells) -> str | None:
        """The decimal mark for a column such as 1.234, which could have either."""
        if self._evident is None:
            self._evident = _evident_marks(cells.source)
        has_commas = cells.series.str.contains(",", literal=True).any()
        # Between comma delimiters, "1,2" may be a list, and proves nothing about 1.234.
        may_be_comma = has_commas or cells.source.delimiter in (";", "\t", "|")
        trained = cells.trained_as.written_as if cells.trained_as else None
        known = self._evident or {mark for mark, form in NUMBER_FORMS.items() if form == trained}
        if known == {"."}:
            return "."
        if known == {","}:
            return "," if may_be_comma else None
        # Semicolons are what spreadsheets write where the decimal mark is a comma.
        if has_commas or cells.source.delimiter == ";" or numbers.seems_grouped(cells):
            return None
        return "."


def _evident_marks(source: Cells) -> set[str]:
    sample = source.frame.head(_EVIDENCE_ROWS)
    texts = (unnamed(series) for series in sample if series.dtype == pl.String)
    return {mark for series in texts if (mark := numbers.evident_mark(tidied(series)))}
