"""The workbook, with rows pasted in as a user would, and worked out by LibreOffice."""

import io
from datetime import date, datetime

import openpyxl
import pytest

import rulegen
from rulegen.engines.programs import recalculated
from rulegen.support.errors import ExportError
from tests.helpers.programs import require_runtime, run_program

NO_ANSWER = "#N/A"
RULES = rulegen.parse(
    'IF job IN ("a*", "b?", "~", "two  spaces", "SORT(x)", "_x0041_") THEN "=1+1" '
    'IF job IS MISSING THEN "none" IF zip = "02134" THEN "zip" IF pay <= 0 THEN "low" '
    'IF pay > 102.5 THEN "high" IF opened < 2024-01-01 THEN "old" IF vip = FALSE THEN "<r>x</r>" '
    'ELSE "usual" COLUMN job CATEGORY TRIMMED COLUMN pay NUMBER MISSING WHEN ("-999") '
    'COLUMN zip CATEGORY ("02134", "90210") WRITTEN AS "00000" COLUMN opened DATE '
    "COLUMN vip BOOLEAN"
)
USUAL = {"note": "x", "vip": True, "opened": date(2024, 1, 1), "pay": 50, "zip": 90210, "job": "z"}
# A change to the usual row, and the answer that it must bring.
CASES = [
    ({}, "usual"),
    *[({"job": job}, "=1+1") for job in ("a*", " b?\xa0", "~", "two  spaces ", "SORT(x)")],
    *[({"job": job}, "usual") for job in ("A*", "ab", "bb", "*", "two spaces", "A", "NA")],
    *[({"job": job}, "none") for job in (None, " ")],
    # Excel has made a date of some text.
    ({"job": 45659}, NO_ANSWER),
    *[({"zip": code}, "zip") for code in (2134, "02134")],
    ({"zip": 12345}, "usual"),
    *[({"pay": pay}, "usual") for pay in (None, " ", "N/A", -999, 102.5)],
    ({"pay": 0}, "low"),
    ({"pay": 102.5000001}, "high"),
    *[({"pay": pay}, NO_ANSWER) for pay in ("ten", "*", "=102.5+2^-46", "=1/0")],
    ({"opened": datetime(2023, 12, 31, 23, 59)}, "old"),
    ({"opened": None}, "usual"),
    *[({"opened": day}, NO_ANSWER) for day in (20240101, "31.12.23x")],
    *[({"vip": vip}, "<r>x</r>") for vip in (False, 0, "No")],
    ({"vip": None}, "usual"),
    ({"vip": 2}, NO_ANSWER),
]


def scored(rules, header, rows):
    require_runtime("excel")
    book = openpyxl.load_workbook(io.BytesIO(rules.export("excel")), rich_text=True)
    for at, cells in enumerate([header, *rows], 1):
        for column, cell in enumerate(cells, 1):
            book["Paste"].cell(at, column).value = cell
    book.save(stream := io.BytesIO())
    return recalculated(stream.getvalue(), "Scores")


@pytest.mark.slow
def test_case_blanks_wildcards_and_rounding_change_no_answer():
    header, *found = scored(RULES, USUAL, [(USUAL | change).values() for change, _ in CASES])
    assert [(change, row[1]) for (change, _), row in zip(CASES, found, strict=False)] == CASES
    problem = header.index("problem")
    assert {row[problem] for row in found if row[1] == NO_ANSWER} == {
        f"Cannot read {name}" for name in ("job", "pay", "opened", "vip")
    }
    assert header[0] == "row"
    assert not any(found[len(CASES)])


@pytest.mark.slow
def test_an_absent_column_and_rows_past_the_formulas_are_in_plain_sight():
    header, first, *_ = scored(rulegen.parse("IF x > 1 THEN 1 ELSE 0"), ["X"], [[5]] * 1001)
    assert "not scored" in header[0]
    assert (first[1], first[header.index("problem")]) == (NO_ANSWER, "Cannot read x")


@pytest.mark.slow
def test_a_users_text_is_no_formula_and_the_bytes_do_not_vary():
    content = RULES.export("excel")
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(content))["Rules"] for cell in row]
    assert [cell.data_type for cell in cells if cell.value == "=1+1"] == ["s"]
    assert content == RULES.export("excel")


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("x > 9007199254740993 THEN 1 ELSE 0 COLUMN x WHOLE NUMBER", "exactly"),
        ("x = 0.30000000000000004 THEN 1 ELSE 0", "exactly"),
        ("x > 1899-01-01 THEN 1 ELSE 0", "calendar"),
        ("x > 2024-01-01T10:00:00.000001 THEN 1 ELSE 0", "millisecond"),
        ('x = "a\\r\\nb" THEN 1 ELSE 0', "character"),
        (f"x IN ({', '.join(f'{n}' for n in range(2_000))}) THEN 1 ELSE 0", "8,192 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_rules_past_its_limits_are_refused(test, message):
    with pytest.raises(ExportError, match=f"past Excel's limits.*{message}"):
        rulegen.parse(f"IF {test}").export("excel")


@pytest.mark.slow
def test_an_outcome_that_the_file_must_escape_is_read_back_as_it_is():
    rules = rulegen.parse('IF a > 1 THEN "\\u0006" ELSE "_x0006_"')
    answers = run_program("excel", rules, {"a": [2.0, 0.0]}, 2)
    assert [answer.prediction for answer in answers] == ["\x06", "_x0006_"]
