"""A file of any format, or a table in memory, as batches of cells."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl

from rulegen.support import files
from rulegen.support.errors import DataError, FileError, OptionError
from rulegen.table.cells import Cells
from rulegen.table.files.arff import arff_cells
from rulegen.table.files.c45 import c45_cells
from rulegen.table.files.delimited import delimited_batches
from rulegen.table.files.frames import frame_cells, polars_cells
from rulegen.table.files.json_lines import json_cells
from rulegen.table.files.layout import without_footer
from rulegen.table.files.statistical import PROGRAMS, statistical_cells
from rulegen.table.limits import check_expansion, check_width
from rulegen.table.options import FileOptions

PARQUET_BATCH_CELLS = 2_000_000
_UNPACKED_AT_ONCE = 1 << 20
# PAR1 alone could begin a column's name, so the first byte of what follows is included.
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xlsx",
    b"$FL2@(#)": "spss",
    b"$FL3@(#)": "spss",
    b"<stata_dta>": "stata",
    b"HEADER RECORD*******": "sas",
}
_SUFFIXES = {".parquet": "parquet", ".arff": "arff", ".dta": "stata", ".sas7bdat": "sas"}


def batches_of(data: object, options: FileOptions) -> Iterator[Cells]:
    """At least one batch. CSV and Parquet files are never held whole."""
    if not isinstance(data, str | os.PathLike):
        yield frame_cells(data)
        return
    path = os.fspath(data)
    source = "Standard input" if path == "-" else repr(path)
    try:
        with ExitStack() as stack:
            yield from _file_batches(path, options, source, stack)
    except UnicodeError as error:
        raise FileError(
            f"{source} is not all in one known encoding ({error}). Name it with --encoding."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(f"{source} is damaged or cut short: {error}.") from None
    except OSError as error:
        raise FileError(f"{source} cannot be read: {error.strerror or error}.") from None


def _file_batches(
    path: str, options: FileOptions, source: str, stack: ExitStack
) -> Iterator[Cells]:
    if parts := files.parquet_parts(path):
        yield from _parquet_batches(parts, source)
        return
    packed = _seekable(path, stack)
    stream = _unpacked(packed, source, stack)
    form = options.format or _format(path, _start(stream))
    if options.sheet is not None and form != "xlsx":
        raise OptionError(f"--sheet applies to workbooks, and {source} is not one.")
    if form == "parquet":
        yield from _parquet_batches(stream, source)
    elif form == "xlsx":
        from rulegen.table.files.workbook import workbook_cells

        yield workbook_cells(stream, os.fstat(packed.fileno()).st_size, options, source)
    elif form in PROGRAMS:
        yield statistical_cells(stream, form, Path(path), options.encoding, source)
    elif form == "c45":
        names = Path(path).with_suffix(".names")
        rows = names.with_suffix(".data") if names == Path(path) else Path(path)
        yield c45_cells(_text(names, options), _text(rows, options), repr(str(names)))
    else:
        text = stack.enter_context(files.text_stream(stream, source, options.encoding))
        notes = []
        if options.encoding is None and not text.encoding.startswith("utf"):
            notes.append(f"Read the text as {text.encoding}. If it looks wrong, use --encoding.")
        if form == "jsonl":
            yield json_cells(text, source).noting(*notes)
        elif form == "arff":
            yield arff_cells(text, source).noting(*notes)
        else:
            batches = delimited_batches(text, options, source, _suffix(path))
            for cells in without_footer(batches, options):
                yield cells.noting(*notes)


def _seekable(path: str, stack: ExitStack) -> BinaryIO:
    """A pipe goes through a temporary file, to be read more than once."""
    stream = sys.stdin.buffer if path == "-" else stack.enter_context(files.open_file(path))
    if path == "-" or not stream.seekable():
        # Closing a copy that failed fails again, so that too happens where it is reported.
        with files.writing_scratch(), ExitStack() as copying:
            copy = copying.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            stack.push(copying.pop_all())
        return copy
    return stream


def _unpacked(stream: BinaryIO, source: str, stack: ExitStack) -> BinaryIO:
    if not _start(stream).startswith(b"\x1f\x8b"):
        return stream
    unpacked = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
    # Unpacking is much quicker than reading rows, so the size is checked first.
    while unpacked.read(_UNPACKED_AT_ONCE):
        check_expansion(stream.tell(), unpacked.tell(), source)
    unpacked.seek(0)
    return cast(BinaryIO, unpacked)


def _suffix(path: str) -> str:
    return Path(path.lower().removesuffix(".gz")).suffix


def _start(stream: BinaryIO) -> bytes:
    start = stream.read(64)
    stream.seek(0)
    return start


def _format(path: str, start: bytes) -> str:
    """Contents decide before names do: many a file called .xls is text."""
    for signature, form in _SIGNATURES.items():
        if start.startswith(signature):
            return form
    suffix = _suffix(path)
    if suffix == ".names" or (
        suffix in (".data", ".test", ".cases") and Path(path).with_suffix(".names").exists()
    ):
        return "c45"
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
    opening = b"".join(start.removeprefix(b"\xef\xbb\xbf").split())
    if opening.lower().startswith(b"@relation"):
        return "arff"
    is_json = suffix in (".jsonl", ".ndjson", ".json") or opening.startswith((b'{"', b'[{"'))
    return "jsonl" if is_json else "csv"


def _text(path: Path, options: FileOptions) -> str:
    with files.text_stream(files.open_file(path), repr(str(path)), options.encoding) as text:
        return text.read()


def _parquet_batches(content: BinaryIO | str, source: str) -> Iterator[Cells]:
    try:
        scan = pl.scan_parquet(
            content.read() if isinstance(content, gzip.GzipFile) else content,
            hive_partitioning=isinstance(content, str),
        )
        width = len(scan.collect_schema())
        check_width(width)
        n_rows = scan.select(pl.len()).collect().item()
        step = PARQUET_BATCH_CELLS // max(width, 10)
        for start in range(0, max(n_rows, 1), step):
            yield polars_cells(scan.slice(start, step).collect(), start + 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"{source} cannot be read as Parquet: {reason}.") from None
