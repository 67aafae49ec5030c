"""Results go to standard output or a file, and notes to standard error."""

import json
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from rulegen.support.errors import OptionError
from rulegen.support.files import PathLike, refuse_read_only, reporting, write_text
from rulegen.support.progress import showing
from rulegen.support.wording import formatted, shown

# The exit status of a check that found something.
FOUND_SOMETHING = 1
QUIET = ContextVar("quiet", default=False)
_C45_SUFFIXES = (".names", ".data", ".test", ".cases")


def emit(text: str, output: Path | None = None) -> None:
    if output is None:
        with reporting("write standard output"):
            sys.stdout.write(text)
            sys.stdout.flush()
    else:
        write_text(output, text)


def emit_json(content: Any, output: Path | None = None) -> None:
    emit(json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n", output)


def note(text: str) -> None:
    if not QUIET.get():
        # The result may be written already, and a note that is lost does not undo it.
        with suppress(OSError):
            print(text, file=sys.stderr)


def working(activity: str) -> AbstractContextManager[None]:
    logging.getLogger("rulegen").disabled = QUIET.get()
    return nullcontext() if QUIET.get() else showing(activity)


def refuse_overwriting(output: Path | None, *inputs: PathLike | None) -> None:
    """Refuse an output that is read-only or one of the inputs, before any work is done.

    That includes the file behind standard input or a URL such as sqlite:///a.db, a.names when
    a.data is read, and a Parquet file in a folder that is read.
    """
    if not (output and output.is_file()):
        return
    refuse_read_only(output)
    for source in (Path(str(name).rpartition(":///")[2]) for name in inputs if name):
        pair = map(source.with_suffix, _C45_SUFFIXES if source.suffix in _C45_SUFFIXES else ())
        files = [path.stat() for path in (source, *pair) if path.exists()]
        if str(source) == "-":
            with suppress(OSError):
                files.append(os.fstat(sys.stdin.fileno()))
        is_inside = source.is_dir() and output.resolve().is_relative_to(source.resolve())
        if any(os.path.samestat(file, output.stat()) for file in files) or (
            output.suffix == ".parquet" and (is_inside or output.match(str(source)))
        ):
            raise OptionError(
                f"{str(output)!r} is an input of this command. Write to another file."
            )


def grid(rows: Sequence[Sequence[object]], text_columns: int = 1) -> str:
    """Aligned columns: the first few to the left, and the figures after them to the right."""
    cells = [[shown(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            cell + gap if index < text_columns else gap + cell
            for index, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else formatted(value, form)


def table(columns: Mapping[str, Sequence[str]], text_columns: int = 1) -> str:
    """Without the columns that have no figure."""
    return grid(list(zip(*with_figures(columns), strict=True)), text_columns)


def with_figures(columns: Mapping[str, Sequence[str]]) -> list[tuple[str, ...]]:
    """Each column that has a figure, with its name first."""
    return [(name, *cells) for name, cells in columns.items() if set(cells) - {"-"}]
