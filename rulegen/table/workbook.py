"""A sheet of an Excel or OpenDocument workbook."""

from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rulegen.errors import DataError, suggest
from rulegen.table.cells import Cells
from rulegen.table.frames import series_of, text_of
from rulegen.table.layout import HEAD_ROWS, find_layout
from rulegen.table.numbers import LARGEST_EXACT
from rulegen.table.options import FileOptions


def workbook_cells(stream: BinaryIO, options: FileOptions, source: str) -> Cells:
    try:
        rows, notes = _sheet_rows(CalamineWorkbook.from_filelike(stream), options.sheet, source)
    except CalamineError as error:
        raise DataError(
            f"{source} cannot be read as a workbook: {error}. If it is a zip archive, unpack it."
        ) from None
    head = rows[: HEAD_ROWS + (options.header_row or 0)]
    texts = [[text_of(cell) or "" for cell in row] for row in head]
    layout = find_layout(texts, options, source)
    header = rows[layout.skipped - 1] if layout.skipped else None
    body = {
        number: row
        for number, row in enumerate(rows[layout.skipped :], layout.skipped + 1)
        if row != header and any(str(cell).strip() for cell in row)
    }
    frame = pl.DataFrame(
        {
            name: series_of([_value(row[position]) for row in body.values()])
            for name, position in zip(layout.names, layout.positions, strict=True)
        }
    )
    cells = Cells(frame, np.array(list(body), dtype=np.int64), layout.header, hand_written=True)
    return replace(cells, notes=(*notes, *layout.notes))


def _value(cell: Any) -> Any:
    # A workbook stores every number as a float.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= LARGEST_EXACT:
        return int(cell)
    return None if cell == "" else cell


def _sheet_rows(
    workbook: CalamineWorkbook, wanted: str | None, source: str
) -> tuple[list[list[Any]], tuple[str, ...]]:
    names = workbook.sheet_names
    notes: tuple[str, ...] = ()
    if wanted is None:
        wanted, notes = _only_table(workbook, source)
    elif wanted not in names:
        if not (str(wanted).isdecimal() and 1 <= int(wanted) <= len(names)):
            raise DataError(f"{source} has no sheet {wanted!r}.{suggest(str(wanted), names)}")
        wanted = names[int(wanted) - 1]
    sheet = workbook.get_sheet_by_name(wanted)
    rows = sheet.to_python(skip_empty_area=False)
    # A cell that is merged down a column stands for each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    return rows, notes


def _only_table(workbook: CalamineWorkbook, source: str) -> tuple[str, tuple[str, ...]]:
    """The one visible sheet that holds a table. A cover or a column of notes is not one."""
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0], ()
    sheets = {name: workbook.get_sheet_by_name(name) for name in visible}
    filled = [name for name, sheet in sheets.items() if sheet.height]
    tables = [name for name in filled if min(sheets[name].height, sheets[name].width) > 1] or filled
    if not tables:
        raise DataError(f"{source} is empty.")
    if len(tables) > 1:
        raise DataError(
            f"{source} has tables on the sheets {', '.join(map(repr, tables))}. "
            "Choose one with --sheet."
        )
    note = f"Read the sheet {tables[0]!r}. --sheet chooses another."
    return tables[0], (note,) if len(filled) > 1 else ()
