"""Values and conditions as Excel's formulas, and the limits of those."""

import re
import sys
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from rulegen.export.arithmetic import Arithmetic
from rulegen.export.lowering import (
    Among,
    AnyOf,
    Formula,
    IsMissing,
    Within,
    lowered,
    undefined,
    unordered,
)
from rulegen.plan.operators import (
    AS_DOUBLE,
    CLAMPED,
    HIGHEST,
    NOT_NEGATIVE,
    POWER,
    POWER_OF_TWO,
    ROUNDED_DOWN,
    WHOLE_STEPS,
)
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Bound, Condition, Range
from rulegen.rules.spelling import is_visible, native, spell_value
from rulegen.support.errors import ExportError

# Stands for a formula's own row. No text can hold it.
ROW = "\0"
# The name of the whole sheet that rows are pasted into.
PASTED = "pasted"
# Excel takes two numbers for equal if so many digits are, and so they lie within this share.
DIGITS, NEAR = sys.float_info.dig, 1e-14
# Between these, one number can be divided by another.
SMALLEST, LARGEST = 1e-150, 1e150
# Excel takes a number under 2.2E-308 for zero. Above this, no digit of a number is that small.
TINY = "1E-290"
# Two numbers that are equal in 15 digits differ in 13 once this share of one is taken off both.
# Since they are so near, that subtraction is exact (Sterbenz's lemma).
_MOST_OF = "0.9999"
# A sheet rounds a sum to zero only if it is far less than this share of an operand.
_CANCELLED = "1E-9"
# Excel nests 64 functions.
MOST_NESTED = 50
# Excel believes in 29 February 1900, so its numbers for earlier days are off by one.
FIRST_DAY, DAY_ZERO = datetime(1900, 3, 1), datetime(1899, 12, 30)
MILLISECONDS_IN_A_DAY = 86_400_000
MOST_CHARACTERS = 8_192
MOST_ARGUMENTS = 255
# Half of the 255 that a literal may have, since some characters count twice.
_MOST_IN_A_LITERAL = 127
# LibreOffice turns a carriage return in a cell into a line feed.
UNSTORABLE = re.compile("[\0\r\ud800-\udfff\ufffe\uffff]")
# Readers of the file take _x0041_ for an A, and its writer takes SORT( for a function.
_MISTAKEN = re.compile(r"(?<=_)(?=x)|(?<=[A-Z])(?=\()")
ARITHMETIC = Arithmetic(
    literal=lambda number: repr(number).upper(),
    functions={
        POWER_OF_TWO: "2^({})",
        NOT_NEGATIVE: "MAX({},0)",
        HIGHEST: "MAX({})",
        POWER: "POWER({})",
        WHOLE_STEPS: "INT({})",
        ROUNDED_DOWN: "INT({})",
        CLAMPED: "MEDIAN({})",
        AS_DOUBLE: "{}",
    },
    separator=",",
    gap="",
    most_operands=MOST_ARGUMENTS,
)


class Cell(NamedTuple):
    """Where a value stands. An input is missing if it is the empty text.

    A derived value has a test `is_missing` of its own. If it `has_all_digits`, it may differ from a
    threshold in the last bit.
    """

    value: str
    is_missing: str = ""
    has_all_digits: bool = False


def past_limits(problem: str) -> ExportError:
    return ExportError(f"These rules are past Excel's limits: {problem}.")


def shortened(number: float) -> float:
    return float(f"{number:.{DIGITS}g}")


def spelled(character: str) -> str:
    return f"_xlfn.UNICHAR({ord(character)})"


def string(text: str) -> str:
    if found := UNSTORABLE.search(text):
        raise past_limits(f"it cannot hold the character {found[0]!r} in {text!r}")
    pieces: list[str] = []
    for is_plain, run in groupby(text, is_visible):
        if not is_plain:
            pieces += map(spelled, run)
            continue
        for part in _MISTAKEN.split("".join(run)):
            starts = range(0, len(part), _MOST_IN_A_LITERAL)
            doubled = (part[at : at + _MOST_IN_A_LITERAL].replace('"', '""') for at in starts)
            pieces += [f'"{piece}"' for piece in doubled]
    return "&".join(pieces) or '""'


def number(value: float) -> str:
    is_long_whole = isinstance(value, int) and abs(value) >= 10**DIGITS
    if is_long_whole or value != shortened(value) or not SMALLEST < abs(value or 1) < LARGEST:
        raise past_limits(f"it cannot compare a cell with {spell_value(value)} exactly")
    return repr(value).removesuffix(".0").upper()


def exact_number(value: float) -> str:
    """Excel reads 15 digits of a number, so a longer one is written as a sum of two."""
    if isinstance(value, int) and float(value) != value:
        return number(value)
    rounded = shortened(value)
    if rounded == value or not SMALLEST < abs(value) < LARGEST:
        return f"({number(float(value))})" if value < 0 else number(float(value))
    return f"({number(rounded)}+{repr(shortened(value - rounded)).upper()})".replace("+-", "-")


def compared(first: str, sign: str, second: str) -> str:
    """A comparison of two numbers in all their bits, and not just in 15 digits."""
    if second == "0":
        return f"{first}{sign}0"
    return f"{first}-{second}*{_MOST_OF}{sign}{second}-{second}*{_MOST_OF}"


def summed(first: str, sign: str, second: str) -> str:
    """A sum or a difference. Where that all but cancels, a sheet would round it to zero."""
    plain, most = f"{first}{sign}{second}", f"{second}*{_MOST_OF}"
    in_two_steps = f"({first}{sign}{most}){sign}({second}-{most})"
    return f"IF(ABS({plain})<ABS({second})*{_CANCELLED},{in_two_steps},{plain})"


def literal(value: Value) -> str:
    value = native(value)
    if isinstance(value, str):
        return string(value)
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, date):
        return number(value)
    if value.toordinal() < FIRST_DAY.toordinal():
        raise past_limits(f"its calendar starts in March 1900, and they test {value}")
    if not isinstance(value, datetime):
        return f"DATE({value.year},{value.month},{value.day})"
    milliseconds, finer = divmod(value - DAY_ZERO, timedelta(milliseconds=1))
    if finer:
        raise past_limits(f"its times end at the millisecond, and they test {value}")
    # A cell is rounded in just this way, so the two are equal to the last bit.
    return f"{milliseconds}/{MILLISECONDS_IN_A_DAY}"


def joined(function: str, tests: list[str]) -> str:
    """AND or OR of the tests."""
    if len(tests) > MOST_ARGUMENTS:
        starts = range(0, len(tests), MOST_ARGUMENTS)
        return joined(function, [joined(function, tests[n : n + MOST_ARGUMENTS]) for n in starts])
    if len(tests) == 1:
        return tests[0]
    return f"{function}({','.join(tests)})" if tests else str(function == "AND").upper()


def is_among(cell: str, texts: list[str]) -> str:
    """EXACT knows no wildcards, and tells upper case from lower."""
    return joined("OR", [f"EXACT({cell},{string(text)})" for text in texts])


def tests_of(condition: Condition, column: Column, cell: Cell) -> list[str]:
    """What must all hold of a value."""
    if isinstance(condition, Range) and not cell.has_all_digits:
        low, high = _in_digits(condition.low, True), _in_digits(condition.high, False)
        condition = replace(condition, low=low, high=high)
    if not cell.is_missing:
        return _conjuncts(lowered(condition, column, unordered), column, cell)
    if cell.has_all_digits:
        # AND works out all of its tests, and the empty text cannot be subtracted from.
        cell = cell._replace(value=f"N({cell.value})")
    return _conjuncts(lowered(condition, column, undefined), column, cell)


def _in_digits(bound: Bound | None, is_low: bool) -> Bound | None:
    """A bound that takes the same numbers of 15 digits. Longer ones beside it get no answer."""
    if bound and isinstance(bound.value, float) and shortened(bound.value) != bound.value:
        return Bound(shortened(bound.value), (shortened(bound.value) > bound.value) == is_low)
    return bound


def _conjuncts(formula: Formula, column: Column, cell: Cell) -> list[str]:
    def test_of(sign: str, value: Value) -> str:
        if cell.has_all_digits and isinstance(value, int | float):
            return compared(cell.value, sign, exact_number(value))
        return f"{cell.value}{sign}{literal(value)}"

    match formula:
        case IsMissing(negated) if cell.is_missing:
            return [f"NOT({cell.is_missing})" if negated else cell.is_missing]
        case IsMissing(negated):
            return [f"LEN({cell.value}){'>' if negated else '='}0"]
        case Within(bounds):
            return [test_of(sign, value) for sign, value in bounds]
        case Among(values, negated):
            test = joined("OR", [test_of("=", value) for value in values])
            if column.kind is Kind.TEXT:
                test = is_among(cell.value, list(map(str, values)))
            return [f"NOT({test})" if negated else test]
        case AnyOf(parts):
            return [joined("OR", [joined("AND", _conjuncts(p, column, cell)) for p in parts])]
    return [test for part in formula.parts for test in _conjuncts(part, column, cell)]
