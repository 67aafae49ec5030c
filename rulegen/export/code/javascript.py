"""An ES module with no dependencies, and its types in JSDoc."""

import json
from dataclasses import replace
from datetime import date, datetime

from rulegen.export.arithmetic import Arithmetic
from rulegen.export.code.derived import FIRST_NUMBER, NUMBER_OR_NULL, WHOLE_OR_NULL
from rulegen.export.code.names import Naming, camel_case
from rulegen.export.code.program import Language, Program
from rulegen.export.code.statements import Statements, statements_of
from rulegen.export.lowering import in_no_set, unordered
from rulegen.export.syntax import Syntax
from rulegen.plan.operators import (
    AS_DOUBLE,
    CLAMPED,
    FINITE,
    HIGHEST,
    NONZERO,
    NOT_NEGATIVE,
    POWER,
    POWER_OF_TWO,
    ROUNDED_DOWN,
    WHOLE_STEPS,
)
from rulegen.plan.policies import plan_of
from rulegen.rules import operators as op
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Value
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import is_visible, native

_TAKEN = """
    arguments async await break case catch class const continue debugger default delete do else enum
    eval export extends false finally for function if implements import in instanceof interface let
    new null package private protected public return static super switch this throw true try typeof
    undefined var void while with yield
    decide isIn largestLosses losses predict probabilities readBoolean readDate readLargeWhole
    readNumber readText readTimestamp row
"""


def _literal(value: Value | None) -> str:
    """A time is ISO text of a fixed width, which keeps its microseconds and sorts as times do."""
    if value is None:
        return "null"
    value = native(value)
    if isinstance(value, datetime):
        return f'"{value.isoformat("T", "microseconds")}"'
    if isinstance(value, date):
        return f'"{value.isoformat()}"'
    if isinstance(value, str):
        escaped = (json.dumps(c, ensure_ascii=not is_visible(c))[1:-1] for c in value)
        # In a page, this would end the script.
        return f'"{"".join(escaped)}"'.replace("</", "<\\/")
    if type(value) is int and abs(value) >= LARGEST_EXACT_DOUBLE:
        return f"{value}n"
    return json.dumps(value).removesuffix(".0")


_VALUES = Syntax(
    literal=_literal,
    on_missing=unordered,
    missing="{x} === null",
    present="{x} !== null",
    equals="{x} === {values}",
    differs="{x} !== {values}",
    among="isIn({x}, [{values}])",
    not_among="!isIn({x}, [{values}])",
    both=" && ",
    either=" || ",
    never="false",
)
# A missing number is NaN, which fails every bound by itself.
_NUMBERS = replace(
    _VALUES, on_missing=in_no_set, missing="Number.isNaN({x})", present="!Number.isNaN({x})"
)
# The functions of the template for the operators. Java's have the same names.
HELPERS = {
    FINITE: "finite",
    FIRST_NUMBER: "firstNumber",
    NUMBER_OR_NULL: "orNull",
    op.COALESCE: "coalesce",
    op.YEAR: "yearOf",
    op.MONTH: "monthOf",
    op.DAY: "dayOf",
    op.WEEKDAY: "weekdayOf",
    op.HOUR: "hourOf",
    op.DAYS: "daysBetween",
    op.LOWER: "toLower",
    op.UPPER: "toUpper",
    op.TRIM: "withoutSpaces",
    op.LENGTH: "lengthOf",
    op.LEFT: "leftOf",
    op.RIGHT: "rightOf",
    op.SUBSTRING: "substringOf",
}
FUNCTIONS = {operator: name + "({})" for operator, name in HELPERS.items()} | {
    op.ABS: "Math.abs({})",
    # Division by zero gives infinity or NaN, which the check of the result takes for missing.
    NONZERO: "{}",
}
JAVASCRIPT = Language(
    template="javascript/module.js.j2",
    literal=_literal,
    whole_readers=("Number", "LargeWhole"),
    syntaxes=dict.fromkeys(["Text", "Boolean", "Date", "Timestamp"], _VALUES)
    | dict.fromkeys(["Number", "LargeWhole", "Double"], _NUMBERS),
    arithmetic=Arithmetic(
        literal=_literal,
        functions={
            **FUNCTIONS,
            POWER_OF_TWO: "2 ** ({})",
            POWER: "{a} ** {b}",
            WHOLE_STEPS: "Math.floor({})",
            ROUNDED_DOWN: "Math.floor({})",
            CLAMPED: "Math.min(Math.max({a}, {b}), {c})",
            NOT_NEGATIVE: "Math.max({}, 0)",
            HIGHEST: "Math.max({})",
            AS_DOUBLE: "Number({})",
            WHOLE_OR_NULL: "orNull({})",
            op.LEAST: "Math.min({})",
            op.GREATEST: "Math.max({})",
        },
        symbols={op.EQUAL: "==="},
    ),
    naming=Naming(camel_case, frozenset(_TAKEN.split()), "Cell"),
    most_depth=20,
    patterns={
        op.STARTS_WITH: "{no}{x}.startsWith({value})",
        op.ENDS_WITH: "{no}{x}.endsWith({value})",
        op.CONTAINS: "{no}{x}.includes({value})",
        op.LIKE: "{no}isLike({x}, {value})",
    },
    helpers=frozenset([*HELPERS.values(), "isLike"]),
)
_STATEMENTS = Statements(
    margin="  ",
    indent="  ",
    declarations=("let ", "const "),
    long_tests=("\n  {}\n", " &&\n  ", " ||\n  "),
    answer=("{ ", "{name}: {value}", " }"),
    listing=lambda items: f"[{', '.join(items)}]",
    no_probabilities="null",
    add_loss="losses.push([{}, {}]);",
    first_reasons="largestLosses(losses, {})",
)


def render_javascript(rule_set: RuleSet, reasons: int | None = None) -> str:
    plan = plan_of(rule_set, reasons, JAVASCRIPT.most_depth)
    program = Program(plan, JAVASCRIPT)
    types = sorted({_type_of(native(label)) for label in plan.classes or (0.0,)})
    return program.source(
        statements="\n\n".join(statements_of(program, _STATEMENTS)),
        label_type=" | ".join(types + ["null"] * plan.may_not_decide),
    )


def _type_of(label: Value) -> str:
    if isinstance(label, str | bool):
        return "string" if isinstance(label, str) else "boolean"
    return "bigint" if _literal(label).endswith("n") else "number"
