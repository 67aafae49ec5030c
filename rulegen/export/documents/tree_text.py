"""An ensemble's trees in rule text. rules/written_trees.py shows the form."""

from collections.abc import Iterator
from functools import cache

from rulegen.rules.points import scale_of, spell_score, spell_whole_points
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spans import Span
from rulegen.rules.spelling import spell_condition
from rulegen.rules.trees import RuleTree, Siblings
from rulegen.rules.written_trees import MOST_TREE_DEPTH, Fork, TreeLeaves

_INDENT = "  "


def tree_texts(rule_set: RuleSet) -> Iterator[tuple[RuleTree, str]]:
    """Each tree that can be written as one, and so would be read back as just the same rules."""
    leaves = TreeLeaves()

    @cache
    def spelled(column: str, span: Span) -> str:
        text = spell_condition(span.condition(column))
        return text[1:-1] if span.missing and span.has_values else text

    def lines(tree: Fork, pad: str) -> Iterator[str]:
        for at, (column, span, then) in enumerate(tree.arms):
            opening = f"{pad}{'ELSE IF' if at else 'IF'} {spelled(column, span)} THEN"
            if isinstance(then, Fork):
                yield opening
                yield from lines(then, pad + _INDENT)
            else:
                yield f"{opening} {spell_whole_points(then)}"
        yield f"{pad}ELSE {spell_whole_points(tree.otherwise)}"

    for tree in rule_set.trees:
        first = tree.leaves[0]
        fork = _fork(tree.top, 1) if _are_bare(tree) else None
        if isinstance(fork, Fork) and [*leaves.of(fork)] == [
            (rule.conditions, rule.votes) for rule in tree.leaves
        ]:
            heading = f"TREE FROM RULE {first.id}{spell_score(scale_of(rule_set), first)}:"
            yield tree, "\n".join([heading, *lines(fork, _INDENT)])


def _are_bare(tree: RuleTree) -> bool:
    """A leaf has no place for a number, a name, statistics or a comment of its own."""
    first = tree.leaves[0]
    return all(
        rule.id == rule_id
        and not (rule.name is not None or rule.statistics or (rule.comments and rule is not first))
        for rule_id, rule in enumerate(tree.leaves, first.id)
    )


def _fork(top: Rule | Siblings, depth: int) -> Fork | int | None:
    """None if a test would need two bounds, or the tree is too deep."""
    arms = []
    while isinstance(top, Siblings):
        column, (*parts, (rest, top)) = top.column, top.parts
        found = []
        for span, inner in reversed(parts):
            then = _fork(inner, depth + 1) if depth < MOST_TREE_DEPTH else None
            test, joined = span.apart_from(rest)._replace(missing=span.missing), span.joined(rest)
            if not span.has_values:
                test = span
            if then is None or joined is None:
                return None
            found.append((column, test, then))
            rest = joined
        arms += found[::-1]
    return Fork(arms, top.votes) if arms else top.votes
