"""The MONOTONE and LEARNED statements of rule text."""

from collections.abc import Mapping, Sequence

from rulegen.load.source import Source
from rulegen.load.text.literals import read_literal, read_name, read_value, read_whole
from rulegen.load.text.outcomes import read_outcome
from rulegen.load.text.syntax import Node, branch, branches, tokens
from rulegen.rules.columns import Column, Label
from rulegen.rules.policies import Policy
from rulegen.rules.record import Origin, Trend
from rulegen.rules.validity import check_trends
from rulegen.support.errors import RuleError

_ROW_COUNTS = range(10**18)


def read_trends(
    source: Source,
    statements: Sequence[Node],
    columns: Mapping[str, Column],
    classes: tuple[Label, ...],
    policy: Policy,
) -> tuple[Trend, ...]:
    trends: list[Trend] = []
    for statement in (node for node in statements if node.data == "monotone"):
        (keyword, direction), label = tokens(statement), branch(statement, "value")
        trends.append(
            Trend(
                read_name(source, branches(statement)[0]),
                direction.type == "UP",
                read_outcome(source, read_literal(source, label), classes) if label else None,
            )
        )
        try:
            check_trends(trends, columns, classes, policy)
        except RuleError as error:
            raise source.error(keyword, str(error)) from None
    return tuple(trends)


def read_origin(source: Source, statement: Node | None) -> Origin | None:
    if statement is None:
        return None
    _, *table, rows = tokens(statement)
    digest, version, *options = (
        str(read_value(source, tokens(part)[0])) for part in branches(statement)
    )
    name = "".join(str(read_value(source, token)) for token in table)
    count = read_whole(source, rows, "The number of rows", _ROW_COUNTS)
    return Origin(name, count, digest, version, *options)
