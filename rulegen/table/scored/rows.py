"""The user's rows, followed by what a rule set says of them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Kind
from rulegen.rules.scoring import Rows
from rulegen.support import files
from rulegen.support.errors import DataError, FileError, OptionError
from rulegen.support.notes import log_note
from rulegen.support.spreadsheets import inert
from rulegen.table.cells import unnamed
from rulegen.table.files.formats import batches_of
from rulegen.table.files.frames import series_of
from rulegen.table.options import FileOptions
from rulegen.table.scored.shared import Scored, writable
from rulegen.table.source import Table
from rulegen.table.types.reader import NotationReader

Scorer = Callable[[Rows], Mapping[str, NDArray[Any]]]

_UNWRITTEN_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson", ".gz")
_TYPES: dict[Kind | None, pl.DataType] = {
    Kind.INTEGER: pl.Int64(),
    Kind.TEXT: pl.String(),
    Kind.BOOLEAN: pl.Boolean(),
    Kind.DATE: pl.Date(),
    Kind.TIMESTAMP: pl.Datetime("us"),
}


def write_scored(
    source: object,
    destination: files.PathLike | None,
    columns: Iterable[Column],
    score: Scorer,
    options: FileOptions = FileOptions(),  # noqa: B008
    kinds: Mapping[str, Kind] | None = None,
) -> int:
    """Write each row and then its scores, to a file or standard output, and count the rows.

    `kinds` has the type of each score whose values need not show it, as all may be missing.
    """
    suffix = Path(destination or "").suffix.lower()
    if suffix in _UNWRITTEN_SUFFIXES:
        raise OptionError(
            f"Predictions cannot be written as {suffix}. Use .csv, .tsv, .xlsx or .parquet."
        )
    batches = _scored_batches(source, tuple(columns), score, options, kinds or {})
    with files.standard_output() if destination is None else files.replacing(destination) as stream:
        if suffix in (".parquet", ".pq"):
            return _write_parquet(batches, stream)
        if suffix == ".xlsx":
            from rulegen.table.scored.workbook import write_workbook

            return write_workbook(batches, stream)
        return _write_csv(batches, stream, "\t" if suffix == ".tsv" else ",")


def _scored_batches(
    source: object,
    columns: tuple[Column, ...],
    score: Scorer,
    options: FileOptions,
    kinds: Mapping[str, Kind],
) -> Iterator[Scored]:
    reader, noted = NotationReader(options), set[str]()
    for cells in batches_of(source, options):
        table = Table(cells, reader, noted)
        scores = score(table.rows(columns))
        for name in scores:
            if name in table.names:
                raise DataError(
                    f"The table already has a column {name!r}. Use --prefix to give the new "
                    "columns other names."
                )
        added = pl.DataFrame(
            {name: _series(array, kinds.get(name)) for name, array in scores.items()}
        )
        yield Scored(replace(cells, header=cells.header or table.names), added)


def _series(array: NDArray[Any], kind: Kind | None) -> pl.Series:
    if kind in _TYPES:
        return pl.Series(array.tolist(), dtype=_TYPES[kind])
    return (
        series_of(array.tolist()) if array.dtype == object else pl.Series(array, nan_to_null=True)
    )


def _write_csv(batches: Iterator[Scored], stream: BinaryIO, delimiter: str) -> int:
    count, guarded = 0, dict[str, str]()
    for position, (cells, scores) in enumerate(batches):
        if position == 0:
            header = io.StringIO()
            names = (*cells.header, *map(inert, scores.columns))
            csv.writer(header, delimiter=delimiter).writerow(names)
            stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        columns = {series.name: writable(unnamed(series)) for series in (*cells.frame, *scores)}
        for name in scores.columns:
            if formulas := _formulas(columns[name]):
                columns[name] = columns[name].replace(formulas)
                guarded |= formulas
        # polars would report a full disk as an error of its own, so it writes to memory.
        rows = io.BytesIO()
        pl.DataFrame(columns).write_csv(rows, include_header=False, separator=delimiter)
        stream.write(rows.getbuffer())
        count += len(cells.row_numbers)
    if guarded:
        text, written = min(guarded.items())
        log_note(
            f"{text!r} is written as {written!r}, so that a spreadsheet cannot run it as a "
            "formula. An .xlsx or .parquet output keeps it as it is."
        )
    return count


def _formulas(series: pl.Series) -> dict[str, str]:
    """The texts that a spreadsheet would run, each with what to write in its place."""
    texts = series.drop_nulls().unique() if series.dtype == pl.String else ()
    return {text: inert(text) for text in texts if inert(text) != text}


def _write_parquet(batches: Iterator[Scored], stream: BinaryIO) -> int:
    # polars cannot append to a Parquet file, but it can stream many into one.
    count = 0
    with files.scratch_folder() as folder:
        parts: list[Path] = []
        for cells, scores in batches:
            part = io.BytesIO()
            pl.DataFrame([*cells.frame, *scores]).write_parquet(part, compression="lz4")
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            parts[-1].write_bytes(part.getbuffer())
            count += len(cells.row_numbers)
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(stream)
        except (OSError, pl.exceptions.PolarsError) as error:
            reason = str(error).partition("\n")[0]
            raise FileError(f"Cannot write the Parquet file: {reason}.") from None
    return count
