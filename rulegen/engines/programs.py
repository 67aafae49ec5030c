"""Running the exported programs and workbook on rows, in runtimes of their own.

JavaScript and Java get a line of names, and then one line for each row. A cell is a letter for its
type and then its text, with percent escapes. An answer comes back as four such lists, between
bars: prediction, confidence and rule or points; the probabilities; the reasons; and the further
outputs. A row that cannot be read gets an empty line.
"""

import json
import math
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from rulegen.engines.database import CellsByColumn
from rulegen.export.templating import fill
from rulegen.rules.columns import Kind
from rulegen.support.errors import ExportError

# A short run is over before the optimising compiler pays.
_QUICK_START = "-XX:TieredStopAtLevel=1"
# Few enough to take little memory, and enough for the work on each batch not to count.
_ROWS_AT_ONCE = 10_000
_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9_.-]*").fullmatch
_PYTHON_RUNNER = """
import pickle, runpy, sys
decide = runpy.run_path(sys.argv[1])["decide"]
def rows():
    while sys.stdin.buffer.peek():
        cells, count = pickle.load(sys.stdin.buffer)
        yield from (dict(zip(cells, row)) for row in zip(*cells.values(), range(count)))
def answer(row):
    try:
        return tuple(decide(row))
    except ValueError:
        return None
pickle.dump([answer(row) for row in rows()], sys.stdout.buffer)
"""
_DECODERS: dict[str, Callable[[str], Any]] = {
    "n": lambda _: None,
    "s": str,
    "b": "true".__eq__,
    "d": float,
    "i": int,
    "D": date.fromisoformat,
    "T": datetime.fromisoformat,
}
# JavaScript has one type for all numbers, and gives times as text.
_FROM_JAVASCRIPT = {Kind.INTEGER: int, Kind.DATE: _DECODERS["D"], Kind.TIMESTAMP: _DECODERS["T"]}


class ProgramAnswer(NamedTuple):
    """`rule` is a card's points or factor. `further` has the outputs of SET and OUTPUT."""

    prediction: Any
    confidence: float | None
    rule: float
    probabilities: Sequence[float] | None
    reasons: Sequence[str] = ()
    further: Sequence[Any] = ()


# None stands for a row that the program refuses.
ProgramAnswers = list[ProgramAnswer | None]


@cache
def has_program(command: str, least_version: int) -> bool:
    if not shutil.which(command):
        return False
    done = subprocess.run([command, "--version"], capture_output=True, text=True)
    found = re.search(r"\d+", done.stdout)
    return not done.returncode and found is not None and int(found[0]) >= least_version


def run_python(source: str, cells: CellsByColumn, count: int) -> ProgramAnswers:
    with _folder({"exported.py": source}) as folder:
        command = [sys.executable, "-I", "-S", "-c", _PYTHON_RUNNER, "exported.py"]
        output = _output("Python", command, folder, map(pickle.dumps, _batches(cells, count)))
    return [answer and answer_of(answer) for answer in pickle.loads(output)]


def answer_of(decision: Sequence[Any]) -> ProgramAnswer:
    """From the fields of a Python decision. Only a scorecard's has reasons, which are a tuple."""
    prediction, confidence, rule, probabilities, *further = decision
    reasons = further.pop(0) if further and isinstance(further[0], tuple | list) else ()
    return ProgramAnswer(prediction, confidence, rule, probabilities, reasons, tuple(further))


def run_javascript(
    source: str, cells: CellsByColumn, count: int, kinds: Collection[Kind] = ()
) -> ProgramAnswers:
    """`kinds` are the types of the further outputs."""

    def typed(value: Any, kind: Kind) -> Any:
        convert = _FROM_JAVASCRIPT.get(kind)
        return convert(value) if convert and value is not None else value

    with _folder({"rules.mjs": source, "runner.mjs": fill("javascript/runner.js.j2")}) as folder:
        output = _output("JavaScript", ["node", "runner.mjs"], folder, _lines(cells, count))
    return [
        answer._replace(further=tuple(map(typed, answer.further, kinds)))
        if answer and kinds
        else answer
        for answer in _answers(output)
    ]


def run_java(source: str, cells: CellsByColumn, count: int) -> ProgramAnswers:
    files = {
        "Rules.java": source,
        "Runner.java": fill("java/runner.java.j2"),
    }
    with _folder(files) as folder:
        strictly = ["--release", "17", "-Xlint:all", "-Werror", "-cp", "."]
        _output("Java", ["javac", f"-J{_QUICK_START}", *strictly, *files], folder)
        # The first `java` on the path may be an older one than the compiler's own.
        java = shutil.which("java", path=Path(shutil.which("javac") or "").resolve().parent)
        command = [java or "java", _QUICK_START, "-cp", ".", "Runner"]
        return _answers(_output("Java", command, folder, _lines(cells, count)))


def recalculated(workbook: bytes, sheet: str) -> list[tuple[Any, ...]] | None:
    """A sheet's values as LibreOffice works them out, or None if it has no spreadsheet program."""
    import openpyxl

    from rulegen.table.files.xlsx import unescaped

    with _folder({}) as folder:
        (folder / "rules.xlsx").write_bytes(workbook)
        # With a profile of its own, it does not hand the work to a window that the user has open.
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        converting = ["--headless", "--convert-to", "xlsx", "--outdir", "out", "rules.xlsx"]
        subprocess.run(["soffice", profile, *converting], cwd=folder, capture_output=True)
        if not (saved := folder / "out" / "rules.xlsx").exists():
            return None
        with saved.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            # openpyxl leaves a formula's text as the file has it, with _x0006_ for U+0006.
            return [
                tuple(unescaped(cell) if isinstance(cell, str) else cell for cell in row)
                for row in book[sheet].values
            ]


@contextmanager
def _folder(files: dict[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        yield Path(folder)


def _output(language: str, command: list[str], folder: Path, given: Iterable[bytes] = ()) -> bytes:
    """The input goes through a file, so that it is never in memory all at once."""
    with tempfile.TemporaryFile(dir=folder) as stream:
        stream.writelines(given)
        stream.seek(0)
        done = subprocess.run(command, cwd=folder, stdin=stream, capture_output=True)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [""]
        telling = [line for line in lines if re.search("Error|Exception|error:|warning:", line)]
        reason = lines[-1] if language == "Python" or not telling else telling[0]
        raise ExportError(f"The exported {language} failed: {reason}")
    return done.stdout


def _batches(cells: CellsByColumn, count: int) -> Iterator[tuple[CellsByColumn, int]]:
    for start in range(0, count, _ROWS_AT_ONCE):
        end = min(start + _ROWS_AT_ONCE, count)
        yield {name: values[start:end] for name, values in cells.items()}, end - start


def _lines(cells: CellsByColumn, count: int) -> Iterator[bytes]:
    # Each line starts with a word, since a row may have no cells.
    yield " ".join(["row", *map(_encoded, cells)]).encode() + b"\n"
    encoders = [lru_cache(_ROWS_AT_ONCE, typed=True)(_encoded) for _ in cells]
    for batch, size in _batches(cells, count):
        rows = zip(["row"] * size, *map(map, encoders, batch.values()), strict=True)
        yield "\n".join([*map(" ".join, rows), ""]).encode()


def _encoded(cell: Any) -> str:
    if type(cell) is str and _NEEDS_NO_ESCAPE(cell):
        return "s" + cell
    if cell is None or cell != cell:
        return "n"
    if type(cell) is float and math.isfinite(cell):
        return f"d{cell!r}"
    if isinstance(cell, bool | int | float):
        return {bool: "b", int: "i"}.get(type(cell), "d") + json.dumps(cell)
    if isinstance(cell, Decimal):
        return f"m{cell:f}" if cell.is_finite() else _encoded(float(cell))
    if isinstance(cell, datetime):
        return (
            f"T{(cell.astimezone(UTC) if cell.tzinfo else cell).replace(tzinfo=None).isoformat()}"
        )
    return f"D{cell}" if isinstance(cell, date) else f"s{quote(str(cell), safe='')}"


def _answers(output: bytes) -> ProgramAnswers:
    return list(map(cache(_answer), output.decode().splitlines()))


def _answer(line: str) -> ProgramAnswer | None:
    if not line:
        return None
    (prediction, confidence, rule), probabilities, reasons, further = (
        tuple(_DECODERS[cell[0]](unquote(cell[1:])) for cell in part.split())
        for part in line.split("|")
    )
    return ProgramAnswer(prediction, confidence, rule, probabilities or None, reasons, further)
