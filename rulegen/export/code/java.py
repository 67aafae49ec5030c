"""One class for Java 17, with no dependencies."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, datetime

from rulegen.export.arithmetic import Arithmetic, in_pairs
from rulegen.export.cells import tested_by_number
from rulegen.export.code.derived import WHOLE_OR_NULL
from rulegen.export.code.javascript import FUNCTIONS
from rulegen.export.code.names import USUAL_FIELDS, Naming, camel_case
from rulegen.export.code.program import MOST_ALTERNATIVES, Language, Program
from rulegen.export.code.statements import Statements, statements_of
from rulegen.export.limits import what_fits
from rulegen.export.lowering import in_no_set, unordered
from rulegen.export.syntax import Syntax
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
from rulegen.plan.plan import Plan
from rulegen.plan.policies import plan_of
from rulegen.rules import operators as op
from rulegen.rules.columns import Value
from rulegen.rules.expressions import Call
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import native
from rulegen.support.errors import ExportError, OptionError

DEFAULT_CLASS = "Rules"
_KEYWORDS = """
    _ abstract assert boolean break byte case catch char class const continue default do double else
    enum extends false final finally float for goto if implements import instanceof int interface
    long native new null package permits private protected public record return sealed short static
    strictfp super switch synchronized this throw throws transient true try var void volatile while
    yield
"""
_IMPORTABLE = {
    "java.math": "BigDecimal BigInteger",
    "java.time": "DateTimeException LocalDate LocalDateTime ZoneOffset ZonedDateTime",
    "java.time.temporal": "Temporal",
    "java.util": "ArrayList Arrays Comparator HashMap List Locale Map Objects Optional Set",
    "java.util.regex": "MatchResult Matcher Pattern",
}
# The class uses these too, so it cannot be called by one of them.
_OTHER_TYPES = """
    Boolean Character Decision Double IllegalArgumentException Integer Layout Long Loss Math
    Notation Number Object SafeVarargs String StringBuilder java
"""
# A record cannot have a component with the name of one of these.
_METHODS_OF_OBJECT = "clone finalize getClass hashCode notify notifyAll toString wait"
# The JVM leaves a method of over 8,000 bytes uncompiled. A statement, with its margin and
# comment, takes well under two bytes for three characters.
_CHARACTERS_IN_A_METHOD = 12_000
# A method has at most 65,535 bytes, and a class as many constants. A list's item takes 8 bytes and
# 2 constants, and a table's entry up to 24 bytes.
_MOST_ITEMS, _MOST_ENTRIES, _MOST_LITERALS, _MOST_TEXT_BYTES = 6_000, 2_000, 30_000, 60_000
# Statements go on in an inner class after so many literals, which leaves room for one more method.
_LITERALS_IN_A_CLASS = 15_000
# A tree is one nested statement if it fits a method, and otherwise has one statement for each leaf.
_MOST_LEAVES_IN_A_METHOD, _DEPTH_OF_A_TREE = 500, 12
_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*"|\b[0-9][0-9.e+-]*')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _literal(value: Value | None) -> str:
    if value is None:
        return "null"
    value = native(value)
    if isinstance(value, str):
        if len(value.encode(errors="replace")) > _MOST_TEXT_BYTES:
            raise ExportError(
                f"Java cannot hold a text of {len(value):,} characters in its source."
            )
        return f'"{"".join(_ESCAPES.get(character, character) for character in value)}"'
    if isinstance(value, datetime):
        fields = [*value.timetuple()[:6], value.microsecond * 1000]
        while len(fields) > 5 and not fields[-1]:
            fields.pop()
        return f"LocalDateTime.of({', '.join(map(str, fields))})"
    if isinstance(value, date):
        return f"LocalDate.of({value.year}, {value.month}, {value.day})"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value}L" if -(2**63) <= value < 2**63 else f'new BigInteger("{value}")'
    if math.isinf(value):
        return f"Double.{'NEGATIVE' if value < 0 else 'POSITIVE'}_INFINITY"
    return repr(value)


def _number(value: Value | None) -> str:
    """A whole number that fits an int needs no L, since Java widens it wherever that is needed."""
    is_small = isinstance(value, int) and abs(value) < 2**31
    return _literal(value).removesuffix("L") if is_small else _literal(value)


def _threshold(value: Value) -> str:
    is_small_whole = isinstance(value, float) and abs(value) < 2**31 and value.is_integer()
    return _number(value).removesuffix(".0") if is_small_whole else _number(value)


def _highest(_: Call, operands: list[str]) -> str:
    """Math.max takes totals and probabilities alike, two at a time."""
    if len(operands) == 1:
        return operands[0]
    halves = (_highest(_, some) for some in (operands[::2], operands[1::2]))
    return f"Math.max({', '.join(halves)})"


_VALUES = Syntax(
    literal=_literal,
    on_missing=unordered,
    missing="{x} == null",
    present="{x} != null",
    bound="{x}.compareTo({value}) {sign} 0",
    equals="{values}.equals({x})",
    differs="!{values}.equals({x})",
    among="isIn({x}, {values})",
    not_among="!isIn({x}, {values})",
    both=" && ",
    either=" || ",
    never="false",
)
# A missing number is NaN, which fails every bound by itself.
_NUMBERS = replace(
    _VALUES,
    literal=_threshold,
    on_missing=in_no_set,
    missing="Double.isNaN({x})",
    present="!Double.isNaN({x})",
    bound="{x} {sign} {value}",
    equals="{x} == {values}",
    differs="{x} != {values}",
    among="isOneOf({x}, {values})",
    not_among="!isOneOf({x}, {values})",
)
_LARGE_WHOLES = replace(
    _VALUES,
    bound="compare({x}, {value}) {sign} 0",
    equals="isExactly({x}, {values})",
    differs="!isExactly({x}, {values})",
    among="isExactly({x}, {values})",
    not_among="!isExactly({x}, {values})",
)
JAVA = Language(
    template="java/class.java.j2",
    literal=_literal,
    whole_readers=("Number", "LargeWhole"),
    syntaxes=dict.fromkeys(["Text", "Date", "Timestamp"], _VALUES)
    | {
        "Number": _NUMBERS,
        "Double": _NUMBERS,
        "LargeWhole": _LARGE_WHOLES,
        "Boolean": replace(_VALUES, literal=lambda truth: f"Boolean.{str(truth).upper()}"),
    },
    arithmetic=Arithmetic(
        literal=_number,
        functions={
            **FUNCTIONS,
            AS_DOUBLE: "toDouble({})",
            WHOLE_OR_NULL: "wholeOrNull({})",
            op.LEAST: in_pairs("Math.min"),
            op.GREATEST: in_pairs("Math.max"),
            POWER_OF_TWO: "Math.pow(2, {})",
            POWER: "Math.pow({})",
            WHOLE_STEPS: "(long) Math.floor({})",
            ROUNDED_DOWN: "(long) Math.floor({})",
            CLAMPED: "Math.min(Math.max({a}, {b}), {c})",
            NOT_NEGATIVE: "Math.max({}, 0)",
            HIGHEST: _highest,
        },
        symbols={op.EQUAL: "=="},
    ),
    naming=Naming(
        camel_case,
        frozenset([*_KEYWORDS.split(), "java", "losses", "probabilities", "row"]),
        "Cell",
    ),
    most_alternatives=MOST_ALTERNATIVES,
    patterns={
        op.STARTS_WITH: "{no}{x}.startsWith({value})",
        op.ENDS_WITH: "{no}{x}.endsWith({value})",
        op.CONTAINS: "{no}{x}.contains({value})",
        op.LIKE: "{no}isLike({x}, {value})",
    },
    outputs=Naming(
        camel_case, USUAL_FIELDS | {*_KEYWORDS.split(), *_METHODS_OF_OBJECT.split()}, "Output"
    ),
)
# Every variable is a field, so that the methods share them.
_STATEMENTS = Statements(
    margin="        ",
    indent="    ",
    long_tests=("{}", "\n        && ", "\n        || "),
    answer=("new Decision(", "{value}", ")"),
    listing=lambda items: f"List.of({', '.join(items)})",
    no_probabilities="List.of()",
    add_loss="losses.add(new Loss({}, {}));",
    first_reasons="largestLosses({})",
)


def render_java(rule_set: RuleSet, reasons: int | None = None, name: str = DEFAULT_CLASS) -> str:
    package, _, class_name = name.rpartition(".")
    used = " ".join([_OTHER_TYPES, *_IMPORTABLE.values()]).split()
    if (
        class_name in used
        or re.fullmatch(r"Part[0-9]+", class_name)
        or not all(map(_is_identifier, name.split(".")))
    ):
        raise OptionError(
            f"The Java class cannot be called {name!r}. Give it a name such as LoanRules or "
            "com.example.LoanRules with --name, and call its file the same."
        )
    is_small = all(len(tree.leaves) <= _MOST_LEAVES_IN_A_METHOD for tree in rule_set.trees)
    plan = plan_of(rule_set, reasons, _DEPTH_OF_A_TREE if rule_set.trees and is_small else 1)
    program = Program(plan, JAVA)
    statements = statements_of(program, _STATEMENTS)
    label_type, boxed_type = _label_types(plan)
    source = program.source(
        package=package,
        class_name=class_name,
        label_type=label_type,
        boxed_type=boxed_type,
        imports_of=_imports_of,
        classes=list(_classes(_methods(statements))),
    )
    entries = sum(len(tested_by_number(*one)) for one in plan.inputs)
    operands = (column for name, column in plan.columns.items() if name in plan.operands)
    entries += sum(len(one.accent_aliases) + len(one.unpadded_codes) for one in operands)
    # The later classes hold only statements. A field takes fewer constants than two literals do.
    first_class = re.sub(r"(?ms)^    private final class Part.*?^    }$", "", source)
    n_literals = len(set(_LITERAL.findall(first_class))) + 2 * len(program.derived)
    if (
        entries + len(plan.classes) + len(plan.inputs) > _MOST_ENTRIES
        or any(_n_items(statement) > _MOST_ITEMS for statement in statements)
        or n_literals > _MOST_LITERALS
    ):
        raise ExportError(
            "These rules have too many columns, classes or listed values for a Java class. "
            + what_fits(rule_set, 1)
        )
    # Java 17 reads source in the machine's own encoding, so the file is all ASCII.
    return re.sub("[^\n -~]", lambda found: _spelled(found[0]), source)


def _n_items(statement: str) -> int:
    """A test takes about as many bytes as two items of a list."""
    return statement.count(",") + 2 * (statement.count("&&") + statement.count("||"))


def _imports_of(source: str) -> list[str]:
    code = re.sub(rf"{_LITERAL.pattern}|//.*|/\*(?s:.*?)\*/", "", source)
    words = set(re.findall(r"\w+", code))
    types = ((package, name) for package, names in _IMPORTABLE.items() for name in names.split())
    return [f"{package}.{name}" for package, name in types if name in words]


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in _KEYWORDS.split()


def _spelled(character: str) -> str:
    units = memoryview(character.encode("utf-16", "surrogatepass")).cast("H")[1:]
    return "".join(f"\\u{unit:04x}" for unit in units)


def _label_types(plan: Plan) -> tuple[str, str]:
    """As a variable's type, and as a list's."""
    labels = [native(label) for label in plan.classes or (0.0,)]
    types = {str: "String", bool: "Boolean", int: "Long", float: "Double"}
    boxed, *others = {types[type(label)] for label in labels}
    if others or any(type(label) is int and not _literal(label).endswith("L") for label in labels):
        return "Object", "Object"
    return boxed if boxed == "String" or plan.may_not_decide else boxed.lower(), boxed


def _classes(methods: Iterable[str]) -> Iterator[list[str]]:
    """The methods, in groups that each fit in a class."""
    group, literals = list[str](), set[str]()
    for method in methods:
        if len(literals) > _LITERALS_IN_A_CLASS:
            yield group
            group, literals = [], set()
        group.append(method)
        literals.update(_LITERAL.findall(method))
    yield group


def _methods(statements: list[str]) -> Iterator[str]:
    """The statements, in groups that each fit in a method."""
    method: list[str] = []
    size = 0
    for statement in statements:
        if method and size + len(statement) > _CHARACTERS_IN_A_METHOD:
            yield "\n\n".join(method)
            method, size = [], 0
        method.append(statement)
        size += len(statement)
    yield "\n\n".join(method)
