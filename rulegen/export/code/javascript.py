"""An ES module with no dependencies, and its types in JSDoc."""

import json
from dataclasses import replace
from datetime import date, datetime

from rulegen.export.code.program import Language, program_context
from rulegen.export.lowering import in_no_set, unordered
from rulegen.export.syntax import Syntax
from rulegen.export.templating import fill
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Value
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import is_visible, native

_TAKEN = """
    arguments async await break case catch class const continue debugger default delete do else enum
    eval export extends false finally for function if implements import in instanceof interface let
    new null package private protected public return static super switch this throw true try typeof
    undefined var void while with yield
    against decide elect fromTotals isIn matched predict readBoolean readDate readLargeWhole
    readNumber readText readTimestamp row totals
"""
_MOST_DEPTH = 20


def _literal(value: Value) -> str:
    """A time is ISO text of a fixed width, which keeps its microseconds and sorts as times do."""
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
JAVASCRIPT = Language(
    literal=_literal,
    syntaxes=dict.fromkeys(["Text", "Boolean", "Date", "Timestamp"], _VALUES)
    | dict.fromkeys(["Number", "LargeWhole"], _NUMBERS),
    taken=frozenset(_TAKEN.split()),
    most_depth=_MOST_DEPTH,
    power_of_two="2 ** ({})",
)


def render_javascript(rule_set: RuleSet, reasons: int | None = None) -> str:
    types = sorted({_type_of(native(label)) for label in rule_set.classes or (0.0,)})
    types += ["null"] * rule_set.may_not_decide
    context = program_context(rule_set, JAVASCRIPT, reasons)
    return fill("javascript/module.js.j2", label_type=" | ".join(types), **context)


def _type_of(label: Value) -> str:
    if isinstance(label, str | bool):
        return "string" if isinstance(label, str) else "boolean"
    return "bigint" if _literal(label).endswith("n") else "number"
