"""The user's rows, followed by what a rule set says of them."""

import csv
import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
from numpy.typing import NDArray

from rulegen import files
from rulegen.errors import DataError, OptionError
from rulegen.rules.columns import Column
from rulegen.rules.scoring import Rows
from rulegen.table.cells import Cells, unnamed
from rulegen.table.convert import holds_single_values
from rulegen.table.formats import batches_of
from rulegen.table.frames import series_of
from rulegen.table.notation import Notation
from rulegen.table.options import FileOptions
from rulegen.table.source import Table

Score = Callable[[Rows], Mapping[str, NDArray[Any]]]

_UNWRITTEN_SUFFIXES = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".gz")


def write_scored(
    source: object,
    destination: files.PathLike | None,
    columns: Iterable[Column],
    score: Score,
    options: FileOptions = FileOptions(),  # noqa: B008
) -> int:
    """Write each row and then its scores, to a file or standard output, and count the rows."""
    batches = _scored_batches(source, tuple(columns), score, options)
    if destination is None:
        sys.stdout.flush()
        count = _write_csv(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return count
    suffix = Path(destination).suffix.lower()
    if suffix in _UNWRITTEN_SUFFIXES:
        raise OptionError(f"Predictions cannot be written as {suffix}. Use .csv, .tsv or .parquet.")
    with files.replacing(destination) as stream:
        if suffix in (".parquet", ".pq"):
            return _write_parquet(batches, stream)
        return _write_csv(batches, stream, "\t" if suffix == ".tsv" else ",")


def _scored_batches(
    source: object, columns: tuple[Column, ...], score: Score, options: FileOptions
) -> Iterator[Cells]:
    notation, noted = Notation(options), set[str]()
    for cells in batches_of(source, options):
        table = Table(cells, notation, noted)
        scores = score(table.rows(columns))
        for name in scores:
            if name in table.names:
                raise DataError(
                    f"The table already has a column {name!r}. Use --prefix to give the new "
                    "columns other names."
                )
        added = [_series(array).alias(name) for name, array in scores.items()]
        frame = pl.DataFrame([*cells.frame, *added])
        yield replace(cells, frame=frame, header=(*(cells.header or table.names), *scores))


def _series(array: NDArray[Any]) -> pl.Series:
    return (
        series_of(array.tolist()) if array.dtype == object else pl.Series(array, nan_to_null=True)
    )


def _write_csv(batches: Iterator[Cells], stream: BinaryIO, delimiter: str) -> int:
    count = 0
    for position, cells in enumerate(batches):
        # polars would report a closed pipe as an error of its own, so it writes to memory.
        rows = io.BytesIO()
        frame = pl.DataFrame({series.name: _writable(unnamed(series)) for series in cells.frame})
        frame.write_csv(rows, include_header=False, separator=delimiter)
        if position == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=delimiter).writerow(cells.header)
            stream.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        stream.write(rows.getbuffer())
        count += frame.height
    return count


def _writable(series: pl.Series) -> pl.Series:
    if series.dtype == pl.Datetime:
        return series.dt.to_string("iso").str.replace(r"\.0+($|[+-])", "${1}")
    if holds_single_values(series) and series.dtype != pl.Duration:
        return series
    texts = [None if value is None else str(value) for value in series.to_list()]
    return pl.Series(texts, dtype=pl.String)


def _write_parquet(batches: Iterator[Cells], stream: BinaryIO) -> int:
    # polars cannot append to a Parquet file, but it can stream many into one.
    count = 0
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []
        for cells in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            cells.frame.write_parquet(parts[-1], compression="lz4")
            count += cells.frame.height
        pl.scan_parquet(parts, glob=False).sink_parquet(stream)
    return count
