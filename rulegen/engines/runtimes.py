"""Checking the exports that are not SQL, each in its own runtime where the machine has that."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from rulegen.engines import programs
from rulegen.engines.comparing import PROBE_ROWS, Expected, Verification
from rulegen.export.code.java import render_java
from rulegen.export.code.javascript import render_javascript
from rulegen.rules.scoring import Rows
from rulegen.support.errors import ExportError
from rulegen.support.threads import n_cores

# The oldest versions that run our modules and classes.
_NODE, _JDK = 16, 17
_PAST_LIMITS = "these rules are past its limits"


class _Run(NamedTuple):
    """An export's answers, and what they should be."""

    output: str
    answers: programs.ProgramAnswers
    expected: Expected
    is_sheet: bool = False


@contextmanager
def checking_other_runtimes(expected: Expected, result: Verification) -> Iterator[None]:
    """JavaScript, Java and the workbook. They run during the block, and are compared at its end."""
    checks = {"JavaScript": _run_javascript, "Java": _run_java, "Excel": _run_workbook}
    with ThreadPoolExecutor(min(n_cores(), len(checks))) as pool:
        # The workbook takes longest, so it starts first.
        started = {name: pool.submit(checks[name], expected) for name in reversed(checks)}
        yield
    for name in checks:
        if isinstance(run := started[name].result(), str):
            result.skipped[name] = run
            continue
        run.expected.compare_program(result, run.output, run.answers, run.is_sheet)
        if run.is_sheet:
            result.workbook_rows = (result.workbook_rows or 0) + run.expected.count


def _run_javascript(expected: Expected) -> _Run | str:
    """Like the others, it gives the reason if it cannot be run."""
    if not programs.has_program("node", _NODE):
        return f"it needs Node.js {_NODE} or later"
    source = render_javascript(expected.rules, expected.n_reasons)
    kinds = expected.rules.further_outputs.values()
    answers = programs.run_javascript(source, expected.cells, expected.count, kinds)
    return _Run("JavaScript", answers, expected)


def _run_java(expected: Expected) -> _Run | str:
    if not programs.has_program("javac", _JDK):
        return f"it needs a JDK of version {_JDK} or later"
    try:
        source = render_java(expected.rules, expected.n_reasons)
    except ExportError:
        return _PAST_LIMITS
    return _Run("Java", programs.run_java(source, expected.cells, expected.count), expected)


def _run_workbook(expected: Expected) -> _Run | str:
    """A sheet holds fewer rows and fewer digits, so it has expected answers of its own."""
    lacking = "it needs LibreOffice Calc"
    if not programs.has_program("soffice", 0):
        return lacking
    from rulegen.engines.spreadsheet import (
        FORMULAS_FOR_PROBES,
        FORMULAS_FOR_ROWS,
        as_pasted,
        run_workbook,
    )

    rules, n_reasons = expected.rules, expected.n_reasons
    most = FORMULAS_FOR_PROBES if expected.source == PROBE_ROWS else FORMULAS_FOR_ROWS
    records, columns = as_pasted(rules, expected.rows, most), rules.used_columns
    cells = {column.name: [record[column.name] for record in records] for column in columns}
    try:
        answers = run_workbook(rules, n_reasons, cells, len(records))
    except ExportError:
        return _PAST_LIMITS
    if answers is None:
        return lacking
    pasted = Expected(rules, n_reasons, expected.source, Rows.of(columns, records), cells)
    return _Run("Excel in LibreOffice", answers, pasted, is_sheet=True)
