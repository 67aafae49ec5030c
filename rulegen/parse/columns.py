"""The columns of rule text: as declared, or else as its conditions imply."""

from dataclasses import replace
from datetime import date

from rulegen.parse.conditions import tested_literals, tested_name, tests_in
from rulegen.parse.literals import Literal, for_column, read_literals, read_moment, read_name
from rulegen.parse.source import Source
from rulegen.parse.syntax import Node, branch, branches, tokens
from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.notation import KIND_KEYWORDS, LARGEST_EXACT_DOUBLE, spell_name, spell_value

_KINDS = {keywords.split()[0]: kind for kind, keywords in KIND_KEYWORDS.items()}


def declared_columns(source: Source, declarations: list[Node]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for declaration in declarations:
        column = _declared(source, declaration)
        if column.name in columns:
            place = tokens(branches(declaration)[0])[0]
            raise source.error(place, f"The column {spell_name(column.name)} is declared twice.")
        columns[column.name] = column
    return columns


def _declared(source: Source, declaration: Node) -> Column:
    name, column_type, *_ = branches(declaration)
    kind = branch(column_type, "kind")
    column = Column(read_name(source, name), _KINDS[tokens(kind)[0].type] if kind else Kind.TEXT)
    if categories := branch(column_type, "categories"):
        literals = read_literals(source, branch(categories, "values"))
        labels = tuple(_category(source, literal, column) for literal in literals)
        column = replace(column, categories=labels, ordered=bool(tokens(categories)))
    for literal in read_literals(source, branch(declaration, "written")):
        if literal.value not in column.written_forms:
            forms = " or ".join(map(spell_value, column.written_forms))
            raise source.error(
                literal.place,
                f"Expected {forms}." if forms else "WRITTEN AS is for numbers and dates.",
            )
        column = replace(column, written_as=str(literal.value))
    markers = branch(declaration, "markers")
    literals = read_literals(source, branch(markers, "values")) if markers else []
    for literal in literals:
        if literal.kind is not Kind.TEXT:
            raise source.error(literal.place, 'Write each missing marker in quotes, as in "-999".')
    return replace(column, missing_markers=tuple(str(literal.value) for literal in literals))


def _category(source: Source, literal: Literal, column: Column) -> Label:
    value = for_column(source, literal, column)
    if isinstance(value, date):
        raise source.error(literal.place, f"A {column.kind.value} column cannot have categories.")
    return value


def inferred_columns(source: Source, formulas: list[Node]) -> dict[str, Column]:
    """Each column in order of first use, typed by the values that it is compared with."""
    compared: dict[str, list[Literal]] = {}
    for formula in formulas:
        for test in tests_in(formula):
            literals = tested_literals(source, test)
            if test.data != "membership" and not {"EQUAL", "UNEQUAL"} & {
                sign.type for sign in tokens(test)
            }:
                literals = [_as_moment(literal) for literal in literals]
            compared.setdefault(read_name(source, tested_name(test)), []).extend(literals)
    return {
        name: Column(name, _implied_kind(literals), yes_and_no({own.value for own in literals}))
        for name, literals in compared.items()
    }


def _as_moment(literal: Literal) -> Literal:
    """Text has no order, so a bound in quotes may be a date."""
    if not isinstance(text := literal.value, str) or "-" not in text:
        return literal
    return replace(
        literal, value=read_moment(text, Kind.DATE) or read_moment(text, Kind.TIMESTAMP) or text
    )


def yes_and_no(values: set[Value]) -> tuple[str, ...]:
    """A test for "yes" implies a "no", so that a column loaded as booleans still matches."""
    for words in (("no", "yes"), ("false", "true")):
        for case in (str.lower, str.upper, str.title):
            if values and values <= set(map(case, words)):
                return tuple(map(case, words))
    return ()


def _implied_kind(literals: list[Literal]) -> Kind:
    kinds = [literal.kind for literal in literals]
    if not kinds:
        return Kind.TEXT
    if kinds[0] is Kind.DATE and Kind.TIMESTAMP in kinds:
        return Kind.TIMESTAMP
    wholes = [literal.value for literal in literals if isinstance(literal.value, int)]
    if kinds[0] is Kind.NUMBER and any(abs(whole) >= LARGEST_EXACT_DOUBLE for whole in wholes):
        return Kind.INTEGER
    return kinds[0]
