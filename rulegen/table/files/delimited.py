"""CSV and TSV, a block of rows at a time.

The first lines give the delimiter and the header. polars reads all the rows. It takes only standard
CSV (RFC 4180), so each block is first written that way.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import TextIO, cast

import numpy as np
import polars as pl

from rulegen.support.arrays import Flags, Ints
from rulegen.support.errors import DataError
from rulegen.table.cells import Cells, numbered
from rulegen.table.files.layout import (
    HEAD_ROWS,
    Layout,
    header_position,
    without_repeated_headers,
)
from rulegen.table.files.orange import find_declared_layout
from rulegen.table.options import FileOptions

BLOCK_SIZE = 4 << 20
# On a tie the earlier delimiter wins. The comma is last because it also turns up inside values.
_DELIMITERS = "\t;|,"
# polars needs a delimiter of one byte. ASCII's unit separator stands in for any other.
_UNIT_SEPARATOR = "\x1f"


def delimited_batches(
    text: TextIO, options: FileOptions, source: str, suffix: str
) -> Iterator[Cells]:
    """At least one batch, with every cell as text."""
    # The csv module's own limit on a cell is 128 kB.
    csv.field_size_limit(max(csv.field_size_limit(), 16 * BLOCK_SIZE))
    lines = list(islice(text, HEAD_ROWS + (options.header_row or 0)))
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    if any("\0" in line for line in lines[:1]):
        raise DataError(f"{source} is not a text table. Name its --format or its --encoding.")
    hint = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if hint:
        lines[0] = "\n"
    delimiter = options.delimiter or (hint[1] if hint else _choose_delimiter(lines))
    head = list(_reader(lines, delimiter))
    layout, declared = find_declared_layout(head, options, source, suffix == ".tab")
    unread = iter(lines)
    for _ in islice(_reader(unread, delimiter), layout.skipped):
        pass
    block, row = "".join(unread), layout.skipped + 1
    # A writer that quotes the header quotes every text, and often a missing one too. In a table of
    # one column, writers quote a missing cell so that its line is not blank.
    header_line = "".join(lines)[: -len(block) or None].rstrip().rpartition("\n")[2]
    quotes_missing = len(layout.positions) == 1 or not header_line or header_line[0] == '"'
    block += text.read(BLOCK_SIZE) + text.readline()
    while True:
        block = _with_standard_quotes(block, text, delimiter, row)
        cells, n_records = _block_cells(block, delimiter, layout, row)
        cells = replace(
            cells,
            header=layout.header,
            loosely_typed=True,
            delimiter=delimiter,
            quotes_missing=quotes_missing,
        )
        cells = without_repeated_headers(cells).noting(*layout.notes)
        yield declared.applied_to(cells, layout) if declared else cells
        row += n_records
        if not (block := text.read(BLOCK_SIZE) + text.readline()):
            return


def _reader(lines: Iterable[str], delimiter: str, *, padded: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded or delimiter == " ")


def _choose_delimiter(lines: list[str]) -> str:
    """The delimiter that splits most rows, from the header on.

    On a tie, it is the one that gives most rows as many cells as the header.
    """

    def fit(delimiter: str) -> tuple[int, int]:
        rows = list(_reader(lines, delimiter, padded=True))
        position = header_position(rows)
        if position is None:
            return 0, 0
        lengths = [len(row) for row in rows[position:] if len(row) > 1]
        width = len(rows[position])
        return (len(lengths), lengths.count(width)) if width > 1 else (0, 0)

    fits = {mark: fit(mark) for mark in _DELIMITERS if any(mark in line for line in lines)}
    return max((mark for mark in fits if fits[mark][0]), key=fits.__getitem__, default=",")


def _with_standard_quotes(block: str, rest: TextIO, delimiter: str, first_row: int) -> str:
    r"""The block with every quote around a cell or doubled within one, and with a final line end.

    If its last value runs on, the lines that complete it are taken from `rest`.

    >>> from io import StringIO
    >>> print(_with_standard_quotes('5" pipe, "a,b","two\n', StringIO('lines"\n'), ",", 2), end="")
    "5"" pipe","a,b","two
    lines"
    """
    if '"' not in block:
        return _with_line_end(block)
    in_cell = rf"[^{re.escape(delimiter)}\r\n]"
    # This skips ahead to the first cell whose quotes are not standard. It also stops after 1,000
    # that are, because `re` keeps some memory for each repeat.
    standard_cells = re.compile(
        rf'(?:[^"]*+(?<!{in_cell})(?:"[^"]*+")+(?!{in_cell})){{0,1000}}[^"]*(?<!{in_cell})'
    )
    # A cell is a quoted part, perhaps after spaces, and then a bare part. Either may be absent.
    any_cell = re.compile(rf'(?: *"([^"]*+(?:""[^"]*+)*)"(?!"))?({in_cell}*)')
    pieces, position = [], 0
    block = _with_line_end(block)
    while (skipped := standard_cells.match(block, position)) and skipped.end() < len(block):
        cell = cast(re.Match[str], any_cell.match(block, skipped.end()))
        quoted, bare = cell.groups("")
        pieces.append(skipped[0])
        is_open = cell[1] is None and bare.lstrip(" ").startswith('"')
        if is_open and (more := _lines_through_a_quote(rest)):
            block, position = _with_line_end(block[cell.start() :] + more), 0
        # A stray quote swallows other cells, and the next quote closes it in the middle of one.
        elif is_open or (bare.strip() and not re.fullmatch(f"{in_cell}*", quoted)):
            n_before = len(re.findall("\r\n?|\n", re.sub('"[^"]*"', '""', "".join(pieces))))
            raise DataError(
                f'Row {first_row + n_before} opens a quote that is not closed. Write a " inside a '
                'value as "", and put quotes around that value.'
            )
        else:
            pieces.append('"' + quoted + bare.replace('"', '""') + '"')
            position = cell.end()
    return "".join([*pieces, block[position:]])


def _with_line_end(block: str) -> str:
    return block + "\n" if block and not block.endswith("\n") else block


def _lines_through_a_quote(text: TextIO) -> str:
    """The lines up to and including the next that holds a quote, or nothing if none does."""
    lines = []
    for line in iter(text.readline, ""):
        lines.append(line)
        if '"' in line:
            return "".join(lines)
    return ""


def _replace_outside_quotes(block: str, pattern: str, new: str) -> str:
    if not re.search(pattern, block):
        return block
    return re.sub(f'("[^"]*")|{pattern}', lambda match: match[1] or new, block)


def _block_cells(block: str, delimiter: str, layout: Layout, first_row: int) -> tuple[Cells, int]:
    """The rows of a block with standard quotes, and how many it had, counting the blank ones."""
    separator, width = delimiter, layout.positions[-1] + 1
    if "\r" in block:
        block = _replace_outside_quotes(block, "\r(?!\n)", "\n")
    if delimiter == " ":
        block = _replace_outside_quotes(block, "(?<![^ \n]) ", "")  # A run of spaces is one.
    elif not delimiter.isascii():
        separator = _UNIT_SEPARATOR
        block = _replace_outside_quotes(block, delimiter, separator)
    content = block.encode()
    # Without a header, polars would take the width from the first row, which may be short.
    header = separator.join(f"c{position}" for position in range(width)) + "\n"
    frame = pl.read_csv(
        header.encode() + content,
        separator=separator,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    n_cells, is_outside = _row_lengths(content, separator, width)
    for position in set(range(width)) - set(layout.positions):
        is_outside |= ~_is_blank(frame.to_series(position))
    if is_outside.any():
        row = int(is_outside.argmax())
        raise DataError(
            f"Row {first_row + row} has {n_cells[row]} cells, and not all lie under the header's "
            f"{len(layout.names)} names. Put quotes around a value that holds {delimiter!r}, "
            "or check --delimiter and --header-row."
        )
    # In a table of one column, a blank line is the only way to write a missing value.
    is_kept = (n_cells > 1) | (width == 1)
    is_kept[~is_kept] = ~_is_blank(frame.to_series(0).filter(~is_kept))
    notes = [
        f"Some rows have fewer cells than the header, such as row {first_row + row}. "
        "The cells that they lack at the end are read as missing."
        for row in np.flatnonzero(is_kept & (n_cells < width))[:1]
    ]
    frame = pl.DataFrame(
        dict(zip(layout.names, map(frame.to_series, layout.positions), strict=True))
    )
    return numbered(frame, first_row).keep(is_kept).noting(*notes), len(n_cells)


def _row_lengths(content: bytes, separator: str, width: int) -> tuple[Ints, Flags]:
    """Each row's number of cells, and whether it holds anything beyond the first `width`.

    polars tells neither: it fills a short row with nulls, and cuts a long one.
    """
    data = np.frombuffer(content, dtype=np.uint8)
    ends_cell = (data == ord(separator)) | (data == ord("\n"))
    if b'"' in content:
        # A byte lies within quotes if an odd number of them come before it.
        ends_cell &= ~np.logical_xor.accumulate(data == ord('"'))
    cell_ends = np.flatnonzero(ends_cell)
    last_cells = np.flatnonzero(data[cell_ends] == ord("\n"))
    n_cells = np.diff(last_cells, prepend=-1)
    is_long = n_cells > width
    starts, ends = (
        cell_ends[(last_cells - n_cells)[is_long] + width],
        cell_ends[last_cells[is_long]],
    )
    blanks = f' \t\r"{separator}'.encode()
    is_long[is_long] = [
        bool(content[start:end].strip(blanks))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    return n_cells, is_long


def _is_blank(series: pl.Series) -> Flags:
    """Old programs end a file with Ctrl-Z, which counts as blank."""
    return (series.fill_null("").str.strip_chars(" \t\x1a") == "").to_numpy()
