"""Rule text to a rule set."""

import re
from itertools import count

from rulegen.parse.columns import declared_columns, inferred_columns
from rulegen.parse.conditions import read_condition
from rulegen.parse.literals import read_literal, read_name, read_whole
from rulegen.parse.outcomes import read_classes, read_outcome
from rulegen.parse.source import Source
from rulegen.parse.statistics import restore_statistics
from rulegen.parse.syntax import Node, branch, branches, parse_statements, tokens
from rulegen.rules.notation import FORMAT_VERSION
from rulegen.rules.ruleset import DEFAULT_ID, Policy, Rule, RuleSet

_VERSION_LINE = re.compile(
    r"^[^\S\n]*RULES\s+FORMAT\s+([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE
)
_IDS = range(DEFAULT_ID + 1, 10**9 + 1)
_VOTES = range(-(10**12), 10**12 + 1)


def parse_rules(text: str, source: str = "<text>") -> RuleSet:
    """The rule set that the text states. `source` names the text in errors."""
    origin = Source(source, re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    _refuse_newer_format(origin)
    return restore_statistics(origin, _build(origin, parse_statements(origin)))


def _refuse_newer_format(source: Source) -> None:
    # This comes before parsing, since a newer format may use syntax that is unknown here.
    for line in _VERSION_LINE.finditer(source.text):
        if int(line[1]) > FORMAT_VERSION:
            raise source.error(
                line.start(1),
                f"These rules are in format {line[1]}, and this rulegen reads up to format "
                f"{FORMAT_VERSION}. Upgrade rulegen.",
            )


def _build(source: Source, statements: list[Node]) -> RuleSet:
    version = _at_most_one(source, statements, "version")
    if version and (number := tokens(version)[1]) != str(FORMAT_VERSION):
        raise source.error(number, f"There is no format {number}.")
    predict = _at_most_one(source, statements, "predict")
    decide = _at_most_one(source, statements, "vote", "first_match")
    policy = Policy.VOTE if decide and decide.data == "vote" else Policy.FIRST
    default = _at_most_one(source, statements, "default")
    if default is None:
        raise source.error_at_end(
            'There is no ELSE. Add one, such as ELSE "good", for the rows that match no rule.'
        )
    nodes = [node for node in statements if node.data == "rule"]
    declarations = [node for node in statements if node.data == "column"]
    columns = declared_columns(source, declarations) or inferred_columns(source, nodes)
    outcomes = [read_literal(source, branches(node)[1]) for node in nodes]
    otherwise = read_literal(source, branches(default)[0])
    classes = read_classes(source, predict, [*outcomes, otherwise])
    if decide and policy is Policy.VOTE and not classes:
        raise source.error(
            tokens(decide)[0], "A vote needs classes, but these rules predict a number."
        )
    rules = tuple(
        Rule(
            rule_id,
            tuple(read_condition(source, test, columns) for test in branches(branches(node)[0])),
            read_outcome(source, outcome, classes),
            _votes(source, node, policy),
        )
        for node, rule_id, outcome in zip(nodes, _ids(source, nodes), outcomes, strict=True)
    )
    target = branch(predict, "name") if predict else None
    return RuleSet(
        rules,
        Rule(DEFAULT_ID, (), read_outcome(source, otherwise, classes)),
        tuple(columns.values()),
        classes,
        read_name(source, target) if target else None,
        policy,
    )


def _at_most_one(source: Source, statements: list[Node], *names: str) -> Node | None:
    found = [node for node in statements if node.data in names]
    if len(found) > 1:
        first, second = (tokens(node)[0] for node in found[:2])
        raise source.error(second, f"There is already one {first.type}, on line {first.line}.")
    return found[0] if found else None


def _ids(source: Source, rules: list[Node]) -> list[int]:
    lines: dict[int, int | None] = {}
    given: list[int | None] = []
    for rule in rules:
        token = tokens(rule)[0]
        rule_id = None
        if token.type == "NUMERAL":
            rule_id = read_whole(source, token, "A rule's number", _IDS)
            if rule_id in lines:
                raise source.error(
                    token,
                    f"There is already a RULE {rule_id}, on line {lines[rule_id]}. "
                    "Give this one another number, or start it at IF.",
                )
            lines[rule_id] = token.line
        given.append(rule_id)
    # A gap may be a deleted rule, whose number still stands in past decisions.
    unused = count(max(lines, default=DEFAULT_ID) + 1)
    return [rule_id or next(unused) for rule_id in given]


def _votes(source: Source, rule: Node, policy: Policy) -> int:
    votes = branch(rule, "votes")
    if votes is None:
        return 1
    (token,) = tokens(votes)
    if policy is not Policy.VOTE:
        raise source.error(token, "Votes count only if the text has the line DECIDE BY VOTE.")
    return read_whole(source, token, "Votes", _VOTES)
