"""Python: a module that needs only the standard library, and one that scores columns with numpy."""

import keyword
import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime
from functools import partial

from rulegen.export.arithmetic import Arithmetic, in_pairs
from rulegen.export.code.derived import FIRST_NUMBER, NUMBER_OR_NULL, WHOLE_OR_NULL
from rulegen.export.code.names import USUAL_FIELDS, Naming, snake_case
from rulegen.export.code.program import MOST_ALTERNATIVES, Language, Program
from rulegen.export.code.statements import Statements, statements_of
from rulegen.export.lowering import in_no_set, undefined, unordered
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
from rulegen.plan.plan import Plan
from rulegen.plan.policies import plan_of
from rulegen.rules import operators as op
from rulegen.rules.columns import DTYPES, PADDING, Column, Kind, Value
from rulegen.rules.expressions import MISSING, Call, Constant, Field, is_test, kind_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.sloping import MOST_STEPS
from rulegen.rules.spelling import native, quote
from rulegen.support.spreadsheets import FORMULA_START, inert

# What the generated function uses itself, and names that linters or readers would trip over.
_IN_USE = """
    all any arms bool bytes cell date datetime decide dict dir filter float format frame hash id
    input int l len list losses map math max min n_rows next np object open predict probabilities
    property range reasons round row set slice str sum super taken tuple type vars zip
"""
NAMING = Naming(snake_case, frozenset([*keyword.kwlist, *_IN_USE.split()]), "_")
# A named tuple's own methods, the types of its fields, and letters that linters take for digits.
_NOT_FIELDS = "count index Any NDArray bool date datetime float int np str tuple I O l"
# The type of a cell that is a value as it stands.
_READY = {Kind.NUMBER: "float", Kind.INTEGER: "int", Kind.TEXT: "str"}


def _literal(value: Value | None) -> str:
    if value is None:
        return "None"
    value = native(value)
    if isinstance(value, str):
        # The escapes of rule text are also Python's.
        return quote(value)
    if isinstance(value, datetime):
        fields = [*value.timetuple()[:6], value.microsecond]
        while len(fields) > 3 and not fields[-1]:
            fields.pop()
        return f"datetime({', '.join(map(str, fields))})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return repr(value).replace("inf", "math.inf")


def _numpy_literal(value: Value | None) -> str:
    return f'np.datetime64("{value.isoformat()}")' if isinstance(value, date) else _literal(value)


def _escaped(text: str) -> str:
    """In ASCII, so that texts that look alike can be told apart."""
    return quote(text).encode("ascii", "backslashreplace").decode()


_VALUES = Syntax(
    literal=_literal,
    on_missing=unordered,
    missing="{x} is None",
    present="{x} is not None",
    between="{low} {mirrored} {x} {below} {high}",
    among="{x} in {{{values}}}",
    not_among="{x} not in {{{values}}}",
)
# A missing number is NaN, which fails every bound by itself.
_NUMBERS = replace(
    _VALUES, on_missing=in_no_set, missing="math.isnan({x})", present="not math.isnan({x})"
)
# For these, the template has a function of single values, which is named after the operator.
_ON_VALUES = {
    operator: f"_{operator.name.lower()}"
    for operator in (
        *(op.COALESCE, op.YEAR, op.MONTH, op.DAY, op.WEEKDAY, op.HOUR, op.DAYS),
        *(op.LOWER, op.UPPER, op.TRIM, op.LENGTH, op.LEFT, op.RIGHT, op.SUBSTRING),
    )
} | {WHOLE_OR_NULL: "_int_or_none"}
_CHECKS = {FINITE: "_finite({})", NONZERO: "_nonzero({})", FIRST_NUMBER: "_first_number({})"}
PYTHON = Language(
    template="python/module.py.j2",
    literal=_literal,
    whole_readers=("Whole", "Whole"),
    syntaxes=dict.fromkeys(["Text", "Date", "Timestamp"], _VALUES)
    | dict.fromkeys(["Number", "Whole", "Double"], _NUMBERS)
    | {"Boolean": replace(_VALUES, equals="{x} is {values}", differs="{x} is not {values}")},
    arithmetic=Arithmetic(
        literal=_literal,
        functions={
            **{operator: name + "({})" for operator, name in _ON_VALUES.items()},
            **_CHECKS,
            POWER_OF_TWO: "2 ** ({})",
            POWER: "{a} ** {b}",
            WHOLE_STEPS: "int({})",
            ROUNDED_DOWN: "int(({}) // 1)",
            CLAMPED: "min(max({a}, {b}), {c})",
            NOT_NEGATIVE: "max({}, 0)",
            HIGHEST: "max({})",
            AS_DOUBLE: "float({})",
            NUMBER_OR_NULL: "_or_none({})",
            op.ABS: "abs({})",
            op.LEAST: "_least({})",
            op.GREATEST: "_greatest({})",
        },
        symbols={op.EQUAL: "=="},
    ),
    naming=NAMING,
    # Python takes at most 100 levels of indentation, and people far fewer.
    most_depth=20,
    patterns={
        op.STARTS_WITH: "{no}{x}.startswith({value})",
        op.ENDS_WITH: "{no}{x}.endswith({value})",
        op.CONTAINS: "{value} {no}in {x}",
        op.LIKE: "{no}_is_like({x}, {value})",
    },
    negation="not ",
    unless_missing="None if {missing} else {test}",
    helpers=frozenset(["abs"]),
    outputs=Naming(str, USUAL_FIELDS | {*keyword.kwlist, *_NOT_FIELDS.split()}, "_"),
)
_STATEMENTS = Statements(
    margin="    ",
    indent="    ",
    comment="# {}",
    ending="",
    if_="if {}:",
    else_if="elif {}:",
    else_="else:",
    end_if="",
    always="True",
    both=" and ",
    long_tests=("(\n    {}\n)", "\n    and ", "\n    or "),
    answer=("(", "{value}", ")"),
    listing=lambda items: f"({', '.join(items)}{',' * (len(items) == 1)})",
    no_probabilities="None",
    add_loss="losses.append(({}, {}))",
    first_reasons="_largest(losses, {})",
)
# Where a value is missing, the column's data holds an arbitrary one.
_COLUMNS = Syntax(
    literal=_numpy_literal,
    on_missing=undefined,
    missing="{x}.missing",
    present="~{x}.missing",
    bound="({x}.data {sign} {value})",
    equals="{x}.among({values})",
    differs="~{x}.among({values})",
    among="{x}.among({values})",
    not_among="~{x}.among({values})",
    both=" & ",
    either=" | ",
)
# Inside an expression, numbers are a plain array in which NaN is missing.
_DOUBLES = replace(
    _COLUMNS,
    missing="np.isnan({x})",
    present="~np.isnan({x})",
    bound="({x} {sign} {value})",
    equals="({x} == {values})",
    differs="({x} != {values})",
)
NUMPY = replace(
    PYTHON,
    template="python/numpy.py.j2",
    syntaxes=dict.fromkeys(PYTHON.syntaxes, _COLUMNS) | {"Double": _DOUBLES},
    arithmetic=replace(
        PYTHON.arithmetic,
        functions={
            **{
                operator: f"_each({name}, {{}})"
                + ".astype(float)" * (operator.gives is Kind.INTEGER)
                for operator, name in _ON_VALUES.items()
            },
            **_CHECKS,
            POWER_OF_TWO: "np.exp2({})",
            POWER: "{a} ** {b}",
            WHOLE_STEPS: "_steps({})",
            ROUNDED_DOWN: "np.floor(np.nan_to_num({})).astype(np.int64)",
            CLAMPED: "np.clip({})",
            NOT_NEGATIVE: "np.maximum({}, 0)",
            HIGHEST: "np.max(np.broadcast_arrays({}), 0)",
            AS_DOUBLE: "{}",
            NUMBER_OR_NULL: "{}",
            op.ABS: "np.abs({})",
            op.LEAST: in_pairs("np.minimum"),
            op.GREATEST: in_pairs("np.maximum"),
        },
    ),
    most_depth=1,
    most_alternatives=MOST_ALTERNATIVES,
    patterns={
        op.STARTS_WITH: "{no}{x}.passes(str.startswith, {value})",
        op.ENDS_WITH: "{no}{x}.passes(str.endswith, {value})",
        op.CONTAINS: "{no}{x}.passes(str.__contains__, {value})",
        op.LIKE: "{no}{x}.passes(_is_like, {value})",
    },
    negation="~",
    unless_missing="_Column({test}, {missing})",
    operand="{}.values",
    compared="{}.data",
)


def render_numpy(rule_set: RuleSet, reasons: int | None = None) -> str:
    is_by_tree = bool(rule_set.trees) and reasons is None
    plan = plan_of(rule_set, reasons, PYTHON.most_depth if is_by_tree else 1)
    # numpy's own type for text would pad every class to the longest, and has no None.
    are_objects = plan.classes and (isinstance(plan.classes[0], str) or plan.may_not_decide)
    program = Program(plan, NUMPY)
    # A test and a second name for a column are columns already. Any other value is a bare array.
    stored_as = {
        name: "float64" if column.is_numeric else DTYPES[column.kind]
        for name, (column, value) in program.workings.variables.items()
        if not (isinstance(value, Field) or is_test(value))
    }
    return program.source(
        escaped=_escaped,
        most_steps=MOST_STEPS,
        dtypes=DTYPES,
        are_objects=are_objects,
        is_by_tree=is_by_tree,
        stored_as=stored_as,
        on_values=[operator.name for operator in _ON_VALUES],
        time_types=_time_types(program),
    )


def render_python(rule_set: RuleSet, reasons: int | None = None) -> str:
    plan = plan_of(rule_set, reasons, PYTHON.most_depth)
    program, columns = Program(plan, PYTHON), plan.columns.values()
    label_types = {type(native(label)).__name__ for label in plan.classes or (0.0,)}
    stored_numbers = [number for column in columns for number in column.texts_by_number]
    return program.source(
        statements=statements_of(program, _STATEMENTS),
        escaped=_escaped,
        ready=partial(_ready_type, plan),
        time_types=_time_types(program, plan.further.values()),
        label_type=" | ".join(sorted(label_types) + ["None"] * plan.may_not_decide),
        has_infinity=bool({math.inf, -math.inf} & {*plan.classes, *stored_numbers}),
        **_script_context(plan),
    )


def _time_types(program: Program, annotated: Iterable[Kind] = ()) -> list[str]:
    """The classes to import for the expressions, even if no column holds a time."""
    parts, kinds = program.workings.parts, set(annotated)
    kinds |= {kind_of(one, {}) for one in parts if isinstance(one, Constant) and one != MISSING}
    takes = {one.operator.takes[:1] for one in parts if isinstance(one, Call)}
    return [
        name
        for name, kind, taken in [
            ("date", Kind.DATE, op.Takes.DAY),
            ("datetime", Kind.TIMESTAMP, op.Takes.TIME),
        ]
        if kind in kinds or (taken,) in takes
    ]


def _ready_type(plan: Plan, column: Column) -> str | None:
    """The type of a cell that can skip its reader, which saves a call for nearly every cell."""
    # An operand's reader respells a text, and refuses a whole number that no double can hold.
    is_respelled = column.accent_aliases or column.pads_codes
    if column.name in plan.operands and (is_respelled or column.kind is Kind.INTEGER):
        return None
    padding = column.notation.padding if column.kind is Kind.TEXT else ""
    is_checked = any(column.missing_markers) or column.most_stored or column.guarded_categories
    return _READY.get(column.kind) if not is_checked and padding in ("", PADDING) else None


def _script_context(plan: Plan) -> dict[str, object]:
    """What the module needs when it is run as a script, to read and write CSV as rulegen does."""
    categories = [column for column in plan.columns.values() if column.kind is Kind.TEXT]
    untrimmed = [column for column in categories if column.is_trimmed_only_in_files]
    texts = [label for label in plan.classes if isinstance(label, str)]
    texts += plan.reason_texts
    outputs = [
        value
        for answer in plan.answers
        for value, kind in zip(answer.further, plan.further.values(), strict=True)
        if kind is Kind.TEXT
    ]
    texts += [
        one.value for one in outputs if isinstance(one, Constant) and isinstance(one.value, str)
    ]
    # A text that comes from the row can only be checked when the script runs.
    is_open = not all(isinstance(one, Constant) for one in outputs)
    return {
        "formula_start": FORMULA_START.pattern if is_open else None,
        "exact": [column.name for column in categories if column.notation.is_exact],
        "untrimmed": [column.name for column in untrimmed],
        "spellings": [
            (column.name, cell, category)
            for column in untrimmed
            for cell, category in _in_files(column).items()
        ],
        "formulas": {text: inert(text) for text in texts if inert(text) != text and not is_open},
    }


def _in_files(column: Column) -> dict[str, str]:
    """The cells of a file that stand for a category which stripping them would not give."""
    padded = {text: text for text in map(str, column.categories) if text != text.strip()}
    return padded | column.other_encodings
