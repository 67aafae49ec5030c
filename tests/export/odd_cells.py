"""The cases of cells.md in the manual: odd cells, and what they mean in each kind of column.

Each case has exactly one expected result in each output. That is its value, or a refusal in the
outputs that the case names.
"""

import math
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import numpy as np

MEMORY = ("table", "one row")
LANGUAGES = ("python", "numpy", "javascript", "java")
ENGINES = ("sqlite", "duckdb", "postgres", "mysql", "mariadb", "clickhouse", "spark", "trino")
EXPORTS = (*LANGUAGES, "excel", *ENGINES)
OUTPUTS = (*MEMORY, *EXPORTS)

COLUMNS = {
    "number": "NUMBER",
    "whole": "WHOLE NUMBER",
    "dollars": 'WHOLE NUMBER WRITTEN AS "$1,234.5"',
    "euros": 'WHOLE NUMBER WRITTEN AS "1.234,5"',
    "word": 'CATEGORY ("a", "A", "NA") TRIMMED',
    "answer": 'CATEGORY ("No", "Yes") TRIMMED',
    "code": 'CATEGORY ("00012", "00001") WRITTEN AS "00000" TRIMMED',
    "flag": "BOOLEAN",
    "day": "DATE",
    "moment": "TIMESTAMP",
    "packed": 'DATE WRITTEN AS ("%d%m%Y", "%d/%m/%Y")',
    "swapped": 'DATE WRITTEN AS "%Y-%d-%m"',
}
REFUSED = "refused"
DAY, MOMENT = date(2024, 3, 1), datetime(2024, 3, 1, 10, 30)


class Case(NamedTuple):
    column: str
    cell: object
    # None for a missing cell, and REFUSED for one that nothing may answer.
    value: object
    refused_by: tuple = ()


def means(column, value, *cells, but=()):
    """Cases in which each cell has this value, but for the outputs that refuse it."""
    return [Case(column, cell, value, but) for cell in cells]


def engines_but(*names):
    return tuple(engine for engine in ENGINES if engine not in names)


# Excel reads the text of a number or a date by its locale, so the workbook takes none.
EXCEL = ("excel",)
MYSQL = ("mysql", "mariadb")

_MARKERS = ["", " ", "?", "-", "--", ".", "NA", " NA ", "n/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT"]
_MARKERS += ["null", "None", "\\N", None]
MISSING = [
    *(Case(name, cell, None) for name in ("number", "whole", "day", "flag") for cell in _MARKERS),
    *means("number", None, math.nan),
    *means("number", None, "\tNA", but=ENGINES),
    *means("number", None, np.ma.masked, but=EXPORTS),
    *means("day", None, np.datetime64("NaT", "s")),
    *means("word", None, None, "", " "),
    *means("word", None, b"", but=EXPORTS),
]
NUMBERS = [
    *means("number", 12, 12, 12.0, Decimal("12.00"), np.float32(12), np.uint8(12)),
    *means("number", 12, timedelta(seconds=12), np.timedelta64(12 * 10**9, "ns")),
    *means("number", 1, True, but=("postgres",)),
    *means("number", 12, "12", "+12", "12.", "1.2e1", "1.2E1", "012", but=EXCEL),
    *means("number", -3, "-3", but=EXCEL),
    *means("number", 1.25, "1.250", but=EXCEL),
    *means("number", 12, " 12 ", " +12. ", but=(*EXCEL, "clickhouse")),
    *means("number", 12, "\t12\xa0", "\u200312", "12\u3000", but=(*EXCEL, *ENGINES)),
    *means("number", 12, "\x0b12", but=(*EXCEL, *engines_but("sqlite"))),
    *means("number", 0, " -   ", but=(*EXCEL, *ENGINES)),
    *means("number", math.inf, "inf", "+Infinity", but=(*EXCEL, "sqlite", *MYSQL, "trino")),
    *means("number", 12, "$12", "１２", b"12", but=EXPORTS),
    *means("whole", 12, "12.0", but=EXCEL),
    *means("dollars", 1250, "$1,250", but=EXCEL),
    *means("dollars", 12, "$12.000", but=EXCEL),
    *means("euros", 1250, "1.250", but=EXCEL),
]
CATEGORIES = [
    *means("word", "a", "a", " a ", "\xa0a\t", np.str_("a")),
    *means("word", "a", b"a", but=EXPORTS),
    *means("word", "A", "A"),
    *means("word", "NA", "NA"),
    *means("code", "00012", "00012", "12", 12, 12.0, Decimal(12), np.int16(12)),
    *means("answer", "Yes", "Yes", " Yes", True, 1, 1.0, Decimal("1.00")),
    *means("answer", "No", "No", False, 0),
]
BOOLEANS = [
    *means("flag", True, True, 1, "TRUE", " yes ", "1.0", np.True_),
    *means("flag", False, "n"),
    *means("flag", True, "\tyes\xa0", but=ENGINES),
    *means("flag", True, "\u2003true", but=(*EXCEL, *engines_but("duckdb"))),
]
_ZONED = datetime(2024, 3, 1, 11, 30, tzinfo=timezone(timedelta(hours=1)))
_NO_SHORT_ZONES = (*EXCEL, *engines_but("duckdb", "postgres", "spark"))
TIMES = [
    *means("day", DAY, DAY, MOMENT, np.datetime64("2024-03-01T10:30:00.123456789")),
    *means("swapped", DAY, DAY),
    *means("moment", MOMENT, MOMENT, _ZONED),
    *means("day", DAY, "2024-03-01", "2024-03-01 23:00:00", but=EXCEL),
    *means("moment", MOMENT, "2024-03-01 10:30", "2024-03-01T10:30:00", but=EXCEL),
    *means("moment", MOMENT, "2024-03-01 11:30:00+01:00", but=EXCEL),
    *means("packed", DAY, "01032024", "1/3/2024", but=EXCEL),
    *means("swapped", DAY, "2024-01-03", but=EXCEL),
    *means("moment", MOMENT, "2024-03-01T11:30:00+0100", but=_NO_SHORT_ZONES),
    *means("moment", MOMENT, "2024-03-01T11:30+01", but=(*_NO_SHORT_ZONES, "spark")),
    *means(
        "moment",
        MOMENT,
        *("2024-03-01 11:30:00 +01:00", "2024-03-01T10:30:00.0000000001Z"),
        but=(*EXCEL, *engines_but("sqlite")),
    ),
    *means("day", DAY, " 2024-03-01 ", "20240301", 20240301, but=(*EXCEL, *ENGINES)),
    *means("moment", MOMENT, "2024-03-01t10:30z", "2024-03-01T10:30:00,0", but=(*EXCEL, *ENGINES)),
    *means("day", DAY, "2024-3-1", "2024/03/01", but=EXPORTS),
    *means("moment", MOMENT, "2024-03-01 10:30 UTC", but=EXPORTS),
]

_NO_NUMBERS = ["١٢", "१२", "²", "1_2", "++12", "1 2", "1e", "1d", "0x10", "1.2.3", "12abc", "true"]
_NO_NUMBERS += ["\u200b12", "\ufeff12", "nan(1)", b"1_2", Fraction(1, 2), np.complex128(12), DAY]
_NO_DATES = ["2024-02-30", "2024-13-01", "2024-03-00", "2024-03", "2024-W09-5", "2024-061", "now"]
_NO_DATES += ["2024-0301", "20240301 10:30", "٢٠٢٤-٠٣-٠١", "2024-03-01 junk", "10:30", True]
_NO_DATES += [f"2024-03-01T{time}" for time in ("10", "24:00", "10:60", "10:30.5", "10:30:15:5")]
_NO_DATES += ["2024-03-01T10:30+01:00:30"]
_CONTAINERS = [[12], ["a"], [], ("a",), {"a"}, {"a": 1}, np.array([12]), bytearray(b"12")]
_NO_VALUES = [
    (("number", "whole", "dollars"), _NO_NUMBERS),
    (("number",), ("\x1c12", "12\x1f", np.datetime64(0, "ns"))),
    (("whole", "dollars"), ("1.250", "-1.250", b"1.250")),
    (("dollars",), ("$1.250", "€12")),
    (("euros",), ("1,250",)),
    (("flag",), ("2", 2, 0.5, "on", "tr", "١", "\x1ftrue", "1.00")),
    (("day", "moment"), _NO_DATES),
    (("packed",), ("31022024", "31/02/2024", "00/03/2024", "01/03/0000")),
    (("number", "word", "code", "flag", "day"), _CONTAINERS),
]
UNREADABLE = [
    case for names, cells in _NO_VALUES for name in names for case in means(name, REFUSED, *cells)
]

CASES = [*MISSING, *NUMBERS, *CATEGORIES, *BOOLEANS, *TIMES, *UNREADABLE]
