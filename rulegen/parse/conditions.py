"""Conditions, from their syntax trees."""

from collections.abc import Mapping
from dataclasses import replace

from lark import Token

from rulegen.parse.literals import Literal, for_column, read_literal, read_name
from rulegen.parse.source import Source
from rulegen.parse.syntax import Node, branch, branches, near_miss, tokens
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range
from rulegen.rules.notation import spell_name


def read_condition(source: Source, node: Node, columns: Mapping[str, Column]) -> Condition:
    if node.data != "either":
        return _read_test(source, node, columns)
    tests = [_read_test(source, child, columns) for child in branches(node)]
    if len(tests) == 1:
        return tests[0]
    test, *others = sorted(tests, key=lambda test: isinstance(test, Missing))
    if isinstance(test, Missing) or others != [Missing(test.column)]:
        raise source.error(
            tokens(tested_name(branches(node)[1]))[0],
            "OR joins one test to IS MISSING on the same column. "
            "For other choices, use IN or write two rules.",
        )
    return replace(test, or_missing=True)


def tested_name(test: Node) -> Node:
    return next(child for child in branches(test) if child.data == "name")


def tested_literals(source: Source, test: Node) -> list[Literal]:
    nodes = branches(branch(test, "values") or test)
    return [read_literal(source, node) for node in nodes if node.data == "value"]


def _read_test(source: Source, test: Node, columns: Mapping[str, Column]) -> Condition:
    column = _column(source, tested_name(test), columns)
    operators = tokens(test)
    if test.data == "missing":
        return Missing(column.name, negated=bool(operators))
    values = tuple(for_column(source, literal, column) for literal in tested_literals(source, test))
    if test.data == "membership":
        return Membership(column.name, values, negated=bool(operators))
    if operators[0].type in ("EQUAL", "UNEQUAL"):
        return Membership(column.name, values, negated=operators[0].type == "UNEQUAL")
    if column.kind is Kind.TEXT:
        raise source.error(
            operators[0],
            f"{spell_name(column.name)} is a category column, so {operators[0]} does not apply. "
            "List its categories with IN, or write a number without quotes.",
        )
    bounds = [
        Bound(value, inclusive=operator.endswith("="))
        for value, operator in zip(values, operators, strict=True)
    ]
    return _range(source, column, bounds, operators, value_first=test.data == "interval")


def _range(
    source: Source, column: Column, bounds: list[Bound], operators: list[Token], value_first: bool
) -> Range:
    if operators[0].type != operators[-1].type:
        raise source.error(operators[-1], "Both signs of a range must point the same way.")
    first, second = bounds[0], bounds[1] if len(bounds) == 2 else None
    first_is_low = (operators[0].type == "LESS") == value_first
    return Range(column.name, first, second) if first_is_low else Range(column.name, second, first)


def _column(source: Source, node: Node, columns: Mapping[str, Column]) -> Column:
    name = read_name(source, node)
    if name not in columns:
        spelt = spell_name(name)
        raise source.error(
            tokens(node)[0],
            f"There is no column {name!r}.{near_miss(name, list(columns))} "
            f"To add one, declare it: COLUMN {spelt} NUMBER, or COLUMN {spelt} CATEGORY.",
        )
    return columns[name]
