"""Rule text to a rule set."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count

from lark import Token

from rulegen.load.source import Source
from rulegen.load.text.characteristics import with_headings, with_other_bins
from rulegen.load.text.columns import (
    declared_columns,
    read_markers,
    trimmed_by_default,
)
from rulegen.load.text.comments import comments_by_rule, restore_statistics
from rulegen.load.text.conditions import Conditions
from rulegen.load.text.expressions import Parsed, parse_expression, parse_lets, read_lets
from rulegen.load.text.implied import implied_columns
from rulegen.load.text.literals import Literal, read_literal, read_name, read_value, read_whole
from rulegen.load.text.older_formats import upgraded
from rulegen.load.text.outcomes import read_class, read_classes, read_outcome
from rulegen.load.text.outputs import (
    assignments_in,
    example_cells,
    read_assignments,
    read_example,
    read_name_output,
)
from rulegen.load.text.record import (
    read_origin,
    read_protected,
    read_sought,
    with_loss,
    with_special,
    with_trends,
)
from rulegen.load.text.scale import (
    LINKS,
    SCALE_STATEMENTS,
    read_factor,
    read_part,
    read_points,
    read_scale,
    with_slope,
)
from rulegen.load.text.syntax import (
    Node,
    TextError,
    branch,
    branches,
    named,
    offsets_of,
    only_one,
    parse_statements,
    tokens,
)
from rulegen.load.text.trees import TreeReader, first_number, subtrees_of, tests_in
from rulegen.logic.formulas import MOST_ADDED_CONDITIONS, TooManyAlternativesError, exclusive
from rulegen.rules.columns import Label
from rulegen.rules.expressions import Expression, call
from rulegen.rules.operators import ABS
from rulegen.rules.policies import FIRST, POINTS, POLICIES, Policy
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import FORMAT_VERSION
from rulegen.support.collector import collector_paused
from rulegen.support.errors import RuleError

_VERSION_LINE = re.compile(
    r"^[^\S\n]*RULES\s+FORMAT\s+([0-9]{1,9})\b", re.IGNORECASE | re.MULTILINE
)
# By the grammar's name for each form of DECIDE BY. Factors are points that are written otherwise.
_POLICIES = POLICIES | {"factors": POINTS}
_IDS = range(DEFAULT_ID + 1, 10**9 + 1)
_NEEDS_FACTORS = "Factors count only if the text has the line DECIDE BY FACTORS."
_VOTES = range(-(10**12), 10**12 + 1)


@collector_paused()
def parse_rules(text: str, source: str = "<text>", strict: bool = True) -> RuleSet:
    """`source` names the text in errors. Unless `strict`, a misspelt category is let through.

    >>> try:
    ...     parse_rules('COLUMN age NUMBER IF agee < 21 THEN "bad" ELSE "good"')
    ... except ValueError as error:
    ...     print(error.diagnostic.code, error.diagnostic.place)
    unknown-column <text>, line 1, column 22
    """
    origin = Source.of(source, text)
    text = origin.text
    try:
        _refuse_newer_format(text)
        statements = parse_statements(text)
        stated = only_one(statements, "version")
        version = _version(stated) if stated else FORMAT_VERSION
        rule_set = _build(text, statements, version, strict)
    except TextError as error:
        raise origin.problem(error.code, *offsets_of(error.place, text), str(error)) from None
    if stated:
        rule_set = upgraded(rule_set, version, origin.place(*offsets_of(stated, text)))
    return restore_statistics(text, rule_set)


def _refuse_newer_format(text: str) -> None:
    # This comes before parsing, since a newer format may use syntax that is unknown here.
    for line in _VERSION_LINE.finditer(text):
        if int(line[1]) > FORMAT_VERSION:
            raise TextError(
                "wrong-format",
                range(*line.span(1)),
                f"These rules are in format {line[1]}, and this rulegen reads up to format "
                f"{FORMAT_VERSION}. Upgrade rulegen.",
            )


def _build(text: str, statements: list[Node], version: int, strict: bool) -> RuleSet:
    comments, trees = comments_by_rule(text, statements), named(statements, "tree")
    predict, decide = only_one(statements, "predict"), only_one(statements, *_POLICIES)
    default, nodes = only_one(statements, "default"), named(statements, "rule")
    policy = _POLICIES[decide.data] if decide else FIRST
    _check_statements(statements, policy)

    declarations, lets = named(statements, "column"), parse_lets(statements)
    columns = declared_columns(declarations, version) or implied_columns(
        statements,
        chain(
            (one for one in map(_formula, nodes) if one.data != "any_other"), *map(tests_in, trees)
        ),
        {
            name: one.expression if isinstance(one, Parsed) else one
            for name, (_, one) in lets.items()
        },
        [
            parse_expression(value).expression
            for node in (*nodes, default)
            for _, value in assignments_in(node)
        ]
        + [*_linear_uses(nodes)],
        example_cells(statements),
        version,
    )
    known = read_lets(lets, columns, comments)
    conditions = Conditions(known, strict, trimmed_by_default(declarations, columns), version >= 3)

    outcomes = [_outcome(branches(node)[1 + bool(branch(node, "heading"))]) for node in nodes]
    otherwise = _outcome(branches(default)[0]) if default else None
    classes = read_classes(predict, list(filter(None, [*outcomes, otherwise])))
    # A scorecard without a cut-off has no ELSE. Its default's outcome is never used.
    default_outcome = None if default else (*classes, 0.0)[0]
    if otherwise:
        default_outcome = read_outcome(otherwise, classes)
    origin, find, adverse = (only_one(statements, name) for name in ("origin", "find", "adverse"))
    sought = read_sought(find, classes, default_outcome) if find else None
    in_target = branch(find, "in_target") if find else None
    labels, actions = (sought.classes, classes) if sought and in_target else (classes, ())
    scale = None
    if decide and policy.adds_points:
        scale = read_scale(statements, decide, labels, actions)
    if decide and not (classes or policy.predicts_numbers):
        raise TextError(
            "conflict", decide, f"A {policy.name} needs classes, but these rules predict a number."
        )

    def outcome_and_weight(node: Node, outcome: Literal | None) -> tuple[Label | None, int]:
        if factor := branch(node, "factor"):
            if not (scale and scale.multiplies):
                raise TextError("conflict", factor, _NEEDS_FACTORS)
            return 0.0, read_factor(tokens(factor)[0])
        if outcome is None:
            if not policy.is_ordered:
                raise TextError("conflict", node, "Only a first-match rule can give MISSING.")
            return None, _votes(node, policy)
        if scale:
            return read_points(node, outcome, scale, labels)
        return read_outcome(outcome, classes), _votes(node, policy)

    numbers = _numbers(named(statements, "rule", "tree"))
    ids = [numbers[id(node)].start for node in nodes]
    drafts = [
        Rule(
            rule_id,
            (),
            *outcome_and_weight(node, outcome),
            name=_name(node),
            comments=tuple(comments.get(id(node), ())),
            outputs=read_assignments(node, conditions),
            part=read_part(branch(node, "for_score")),
        )
        for node, rule_id, outcome in zip(nodes, ids, outcomes, strict=True)
    ]
    target = branch(predict, "name") if predict else None
    naming = only_one(statements, "name_output")
    # A cut-off and its ELSE are one decision, and share their comments.
    endings = [one for one in statements if one.data in ("cut_off", "least_share", "default")]
    others = {
        i: one for i, one in zip(ids, map(_formula, nodes), strict=True) if one.data == "any_other"
    }
    try:
        rules = list(_multiplied_out(drafts, nodes, conditions, policy))
        if any(named(branches(node), "slope", "growth", "linear") for node in nodes):
            written = dict(zip(ids, nodes, strict=True))
            rules = [with_slope(r, written[r.id]) if r.id in written else r for r in rules]
        if trees and scale:
            reader, places = TreeReader(conditions), count()
            for tree in trees:
                first, about = numbers[id(tree)].start, comments.get(id(tree), ())
                rules += reader.rules(tree, first, scale, labels, about)
            # Rules and trees keep the order that they have in the text.
            place = dict(zip(chain(*numbers.values()), places, strict=False))
            rules.sort(key=lambda rule: place.get(rule.id, len(place)))
        rule_set = RuleSet(
            with_other_bins(rules, others, known.columns, policy),
            Rule(
                DEFAULT_ID,
                (),
                default_outcome,
                comments=tuple(line for one in endings for line in comments.get(id(one), ())),
                outputs=read_assignments(default, conditions),
            ),
            tuple(columns.values()),
            classes,
            read_name(target) if target else None,
            policy,
            tuple(comments.get(None, ())),
            read_markers(in_target) or read_markers(predict),
            smoothed=not only_one(statements, "unsmoothed"),
            origin=read_origin(origin) if origin else None,
            sought=sought,
            protected=read_protected(statements),
            scale=scale,
            adverse=read_class(adverse, labels) if adverse else None,
            lets=tuple(known.lets.values()),
            name_output=read_name_output(naming),
        )
    except RuleError as error:
        # Every other part was checked as it was read, so any other fault is of OUTPUT, the
        # actions or the scale.
        by_id: dict[int | None, Node | None] = dict(zip(ids, nodes, strict=True))
        by_id |= {rule_id: tree for tree in trees for rule_id in numbers[id(tree)]}
        by_id |= {DEFAULT_ID: default, None: naming or in_target or only_one(statements, *LINKS)}
        raise TextError(error.code, by_id.get(error.rule), str(error)) from None
    rule_set = with_headings(rule_set, statements, comments, dict(zip(ids, nodes, strict=True)))
    examples = tuple(
        read_example(node, rule_set, comments.get(id(node), []))
        for node in named(statements, "example")
    )
    rule_set = replace(rule_set, examples=examples) if examples else rule_set
    return with_loss(with_trends(with_special(rule_set, statements), statements), statements)


def _linear_uses(rules: list[Node]) -> Iterator[Expression]:
    """`x IS NOT MISSING` tells nothing of a type, but before PER UNIT, x is used as a number."""
    for rule in (rule for rule in rules if branch(rule, "linear")):
        for test in _formula(rule).find_data("missing"):
            yield call(ABS, parse_expression(branches(test)[0]).expression)


def _outcome(node: Node) -> Literal | None:
    return None if node.data in ("undecided", "factor") else read_literal(node)


def _check_statements(statements: list[Node], policy: Policy) -> None:
    """Check that the text has the statements that its policy needs, and none for another."""
    default, cut_off = only_one(statements, "default"), named(statements, "cut_off", "least_share")
    if policy.adds_points and not named(statements, "predict"):
        message = 'Points need a line such as PREDICT status AS ONE OF ("bad", "good").'
        raise TextError("missing-statement", only_one(statements, *_POLICIES), message)
    for node in statements if not policy.adds_points else ():
        if node.data == "base_amount" or branch(node, "factor"):
            raise TextError("conflict", branch(node, "factor") or node, _NEEDS_FACTORS)
        if node.data in SCALE_STATEMENTS or branch(node, "for_score"):
            message = "Points count only if the text has the line DECIDE BY POINTS."
            raise TextError("conflict", branch(node, "for_score") or node, message)
    if policy.adds_points and default and not cut_off:
        message = "Here ELSE needs a cut-off: FROM … POINTS THEN …."
        raise TextError("missing-statement", default, message)
    if default is None and (cut_off or not policy.adds_points):
        message = 'There is no ELSE. Add one, such as ELSE "good", for the rows that match no rule.'
        raise TextError("missing-statement", None, message)


def _version(statement: Node) -> int:
    number = tokens(statement)[1]
    if number not in map(str, range(1, FORMAT_VERSION + 1)):
        raise TextError("wrong-format", number, f"There is no format {number}.")
    return int(number)


def _multiplied_out(
    drafts: list[Rule], nodes: list[Node], conditions: Conditions, policy: Policy
) -> Iterator[Rule]:
    """Give each rule its conditions. Before format 3, one with OR becomes several rules.

    All of those keep its name. Only the first keeps its number and comments.
    """
    unused, n_added = count(max((rule.id for rule in drafts), default=0) + 1), 0
    for rule, node in zip(drafts, nodes, strict=True):
        if (formula := _formula(node)).data == "any_other":
            # Its categories are known once the other bins have been read.
            yield rule
            continue
        try:
            alternatives = conditions.as_one(conditions.alternatives(formula))
            # A row that met two of them would vote twice.
            alternatives = exclusive(alternatives) if policy.shares_rows else alternatives
        except TooManyAlternativesError as error:
            raise TextError("too-large", formula, str(error)) from None
        if not alternatives:
            raise TextError("impossible", formula, "This rule can never hold.")
        if (n_added := n_added + sum(map(len, alternatives[1:]))) > MOST_ADDED_CONDITIONS:
            raise TextError(
                "too-large",
                formula,
                f"The ORs up to here add more than {MOST_ADDED_CONDITIONS:,} conditions, which is "
                "the limit.",
            )
        yield replace(rule, conditions=alternatives[0])
        yield from (
            replace(rule, id=next(unused), conditions=alternative, comments=())
            for alternative in alternatives[1:]
        )


def _formula(rule: Node) -> Node:
    return branches(rule)[bool(branch(rule, "heading"))]


def _heading(rule: Node, *types: str) -> Token | None:
    heading = branch(rule, "heading")
    found = tokens(heading) if heading else []
    return next((token for token in found if token.type in types), None)


def _name(rule: Node) -> str | None:
    if token := _heading(rule, "STRING"):
        return str(read_value(token))
    heading = branch(rule, "heading")
    word = branch(heading, "name") if heading else None
    return read_name(word) if word else None


def _numbers(statements: list[Node]) -> dict[int, range]:
    """The number of each rule, and those of each tree's leaves, by the `id` of its node.

    One without a number gets the next after the highest.
    """
    sizes = [1 if node.data == "rule" else len([*subtrees_of(node)]) for node in statements]
    lines: dict[int, int | None] = {}
    given: list[int | None] = []
    for node, size in zip(statements, sizes, strict=True):
        token = _heading(node, "NUMERAL") if node.data == "rule" else first_number(node)
        given.append(read_whole(token, "A rule's number", _IDS) if token else None)
        for rule_id in range(first, first + size) if (first := given[-1]) else ():
            if rule_id in lines:
                remedy = "start it at IF" if node.data == "rule" else "write just TREE:"
                raise TextError(
                    "repeated",
                    token,
                    f"There is already a RULE {rule_id}, on line {lines[rule_id]}. "
                    f"Give this one another number, or {remedy}.",
                )
            lines[rule_id] = node.meta.line
    # A gap may be a deleted rule, whose number still stands in past decisions.
    unused, found = max(lines, default=DEFAULT_ID) + 1, {}
    for node, first, size in zip(statements, given, sizes, strict=True):
        found[id(node)] = range(first or unused, (first or unused) + size)
        unused += 0 if first else size
    return found


def _votes(rule: Node, policy: Policy) -> int:
    votes = branch(rule, "votes")
    if votes is None:
        return 1
    if policy.weight_name is None:
        raise TextError(
            "conflict", votes, "Votes count only if the text has the line DECIDE BY VOTE."
        )
    return read_whole(tokens(votes)[0], "Votes", _VOTES)
