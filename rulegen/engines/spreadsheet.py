"""Pasting rows into the exported workbook, and reading what its formulas make of them."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

from rulegen.engines.database import CellsByColumn
from rulegen.engines.programs import ProgramAnswer, ProgramAnswers, recalculated
from rulegen.export.excel.formulas import (
    DIGITS,
    FIRST_DAY,
    LARGEST,
    NEAR,
    SMALLEST,
    UNSTORABLE,
    shortened,
)
from rulegen.export.excel.readings import thresholds_of
from rulegen.export.excel.texts import LAST_OF_ONE_UNIT
from rulegen.export.excel.workbook import MOST_IN_A_CELL, workbook
from rulegen.export.sql.names import unused_name
from rulegen.rules.columns import Kind
from rulegen.rules.derived import n_operators
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows

# So many formulas take about ten seconds to write and to work out. Probe rows may use them all. A
# user's own rows are mostly far from any threshold, and get a fifth.
FORMULAS_FOR_PROBES, FORMULAS_FOR_ROWS = 100_000, 20_000
# A step away from a threshold that Excel can tell, as a share of it.
_STEP = 100 * NEAR
# A product of a dozen numbers that are no larger or smaller is not too near to zero for a sheet.
_FAR = 1e20


def as_pasted(
    rule_set: RuleSet, rows: Rows, most_formulas: int = FORMULAS_FOR_PROBES
) -> list[dict[str, Any]]:
    """The first rows that any sheet can hold and answer, with each value at Excel's precision."""
    columns, tested = rule_set.used_columns, rule_set.tested_values
    n_values = 3 * len(columns) + n_operators(rule_set.derived) + len(rule_set.derived)
    n_outputs = len(rule_set.classes) + len(rule_set.further_outputs) + 5
    most = most_formulas // (len(rule_set.rules) + n_values + n_outputs)
    records: list[dict[str, Any]] = [{} for _ in range(min(rows.count, most))]
    for column in columns:
        thresholds = thresholds_of(column, tested[column.name])
        cells = rows.columns[column.name].take(slice(most)).tolist()
        for record, cell in zip(records, cells, strict=True):
            record[column.name] = _at_its_precision(cell, thresholds)
    operands = [column.name for column in columns if column.name in rule_set.operands]
    return [
        record
        for record in records
        if all(map(_fits_a_cell, record.values()))
        and all(_is_sure_operand(record[name]) for name in operands)
    ]


def run_workbook(
    rule_set: RuleSet, n_reasons: int | None, cells: CellsByColumn, count: int
) -> ProgramAnswers | None:
    """None if LibreOffice cannot open workbooks."""
    # A row whose cells are all missing would otherwise be no row at all.
    numbered = {unused_name("number", cells): list(range(count)), **cells}
    found = recalculated(workbook(rule_set, n_reasons, numbered), "Scores")
    if found is None:
        return None
    n_classes, answers = len(rule_set.classes), ProgramAnswers()
    for _, prediction, confidence, *others in found[1 : count + 1]:
        shares, (rule, *rest) = others[:n_classes], others[n_classes:]
        if isinstance(rule, str):
            answers.append(None)
            continue
        prediction = None if prediction == "" else prediction
        is_known = confidence not in (None, "")
        reasons = [reason for reason in rest[: n_reasons or 0] if reason]
        further = list(map(_output, rest[n_reasons or 0 :], rule_set.further_outputs.values()))
        answers.append(
            ProgramAnswer(prediction, confidence, rule, shares, reasons, further)
            if is_known
            else ProgramAnswer(prediction, None, rule, None, reasons, further)
        )
    return answers


def _output(cell: Any, kind: Kind) -> Any:
    """A sheet shows the empty text as it does a missing value, and has one type for all numbers."""
    if cell in (None, ""):
        return None
    if kind is Kind.DATE and isinstance(cell, datetime):
        return cell.date()
    return bool(cell) if kind is Kind.BOOLEAN and cell in (0, 1) else cell


def _is_sure_operand(cell: Any) -> bool:
    """Whether no sheet has a reason to refuse what is derived from the cell."""
    if isinstance(cell, str):
        return all(map(_is_plain_character, cell))
    return not isinstance(cell, float) or not cell or 1 / _FAR < abs(cell) < _FAR


def _is_plain_character(character: str) -> bool:
    """It takes one unit of UTF-16, and its other case leads back to it wherever it stands."""
    upper = character.upper()
    lower = upper.lower()
    # A Σ has another lower case at the end of a word.
    is_paired = character in (lower, upper) and len(lower + upper) == 2 and upper != "Σ"
    return is_paired and ord(character) <= LAST_OF_ONE_UNIT


def _at_its_precision(cell: Any, thresholds: Sequence[float]) -> Any:
    """A value that lies right beside a threshold stays on its side of it."""
    if isinstance(cell, datetime):
        finer = cell.microsecond % 1000
        return cell + timedelta(microseconds=999 if finer == 1 else -finer)
    if isinstance(cell, bool) or not isinstance(cell, int | float) or not cell:
        return cell
    if abs(cell) < SMALLEST:
        return SMALLEST if cell > 0 else -SMALLEST
    for threshold in thresholds:
        if cell != threshold and abs(cell / threshold - 1) < _STEP:
            return shortened(threshold + abs(threshold) * _STEP * (1 if cell > threshold else -1))
    return shortened(cell) if isinstance(cell, float) or abs(cell) >= 10**DIGITS else cell


def _fits_a_cell(cell: Any) -> bool:
    if isinstance(cell, str):
        return 0 < len(cell) <= MOST_IN_A_CELL and not UNSTORABLE.search(cell)
    if isinstance(cell, date):
        return cell.toordinal() >= FIRST_DAY.toordinal()
    return not isinstance(cell, float) or abs(cell) < LARGEST
