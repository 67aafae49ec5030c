"""Finding the trees of an ensemble in its rules, so that a row meets few of their conditions.

The leaves of a tree are neighbouring rules, of which every row matches exactly one. Nothing marks
them as such, so no edit of the rule text can make the trees say something else than the rules.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from rulegen.rules.condition_table import ConditionTable
from rulegen.rules.conditions import Condition
from rulegen.rules.rule import Rule
from rulegen.rules.spans import WHOLE, Span

# A scorecard of up to this size is read rule by rule, unless it is nothing but bare trees.
_MOST_RULES_OF_A_CARD = 100


class Branch(NamedTuple):
    """The first branch of a list whose conditions hold is taken. The last has none."""

    conditions: tuple[Condition, ...]
    then: "Rule | list[Branch]"


@dataclass(frozen=True, eq=False)
class RuleTree:
    """A rule that is in no tree stands alone, and then the rows that it misses get no points.

    The `leaves` are the rules at these `positions`. `top` has them in the order of the rules, and
    `branches` in one that is quick to test.
    """

    leaves: Sequence[Rule]
    positions: range
    is_whole: bool = True
    known_top: "Rule | Siblings | None" = None

    @cached_property
    def top(self) -> "Rule | Siblings":
        return self.known_top or next(_trees(self.leaves)).top

    @cached_property
    def branches(self) -> list[Branch]:
        if self.is_whole:
            return _branches(self.top)
        (rule,) = self.leaves
        return [Branch(rule.conditions, rule), Branch((), replace(rule, votes=0))]


class Siblings(NamedTuple):
    """Subtrees that differ in one column alone."""

    column: str
    parts: list[tuple[Span, "Rule | Siblings"]]


class _Subtree(NamedTuple):
    box: dict[str, Span]
    top: Rule | Siblings
    first: int


def trees_of(
    rules: Sequence[Rule], table: ConditionTable, is_forest: bool = False
) -> tuple[RuleTree, ...]:
    """Empty unless the rules are an ensemble. A forest stays one if its rules get statistics."""
    is_small = len(rules) <= _MOST_RULES_OF_A_CARD
    if is_small and not is_forest and any(rule.name or rule.statistics for rule in rules):
        return ()
    scores = [rule.score for rule in rules]
    found_in, trees = table.remembered("trees", scores, lambda: (rules, tuple(_trees(rules))))
    if found_in is not rules:
        # The trees are in the same places, but their leaves may have other points.
        places = [(tree.positions, tree.is_whole) for tree in trees]
        trees = tuple(RuleTree(rules[at.start : at.stop], at, whole) for at, whole in places)
    if is_small and not all(tree.is_whole for tree in trees):
        return ()
    return trees if any(tree.leaves[1:] for tree in trees) else ()


def tree_of_list(rules: Sequence[Rule]) -> Siblings | None:
    """The tree whose leaves are these rules, if there is one. Its leaves have no outcome."""
    trees = list(_trees([replace(rule, outcome=None) for rule in rules]))
    return trees[0].top if len(trees) == 1 and isinstance(trees[0].top, Siblings) else None


def _trees(rules: Sequence[Rule]) -> Iterator[RuleTree]:
    """Each leaf is joined with the subtree before it, for as long as the two are siblings."""
    pending: list[_Subtree] = []
    spans: dict[int, Span] = {}
    done = 0
    for at, rule in enumerate(rules):
        # Leaves often share their conditions' objects.
        box = {
            test.column: spans.get(id(test)) or spans.setdefault(id(test), Span.of(test))
            for test in rule.conditions
        }
        if len(box) < len(rule.conditions) or (at and rule.score != rules[at - 1].score):
            pending.clear()
        if len(box) < len(rule.conditions):
            continue
        subtree = _Subtree(box, rule, at)
        while pending and subtree.box and (parent := _parent(pending[-1], subtree)):
            pending.pop()
            subtree = parent
        if subtree.box:
            pending.append(subtree)
            continue
        yield from _alone(rules, range(done, subtree.first))
        yield RuleTree(
            rules[subtree.first : at + 1], range(subtree.first, at + 1), True, subtree.top
        )
        done, pending = at + 1, []
    yield from _alone(rules, range(done, len(rules)))


def _alone(rules: Sequence[Rule], positions: range) -> Iterator[RuleTree]:
    return (RuleTree([rules[at]], range(at, at + 1), False, rules[at]) for at in positions)


def _parent(left: _Subtree, right: _Subtree) -> _Subtree | None:
    if left.box.keys() != right.box.keys():
        return None
    differing = [name for name, span in left.box.items() if span != right.box[name]]
    if len(differing) != 1:
        return None
    (column,) = differing
    if (span := left.box[column].joined(right.box[column])) is None:
        return None
    parts: list[tuple[Span, Rule | Siblings]] = []
    for box, top, _ in left, right:
        is_alike = isinstance(top, Siblings) and top.column == column
        parts += top.parts if is_alike else [(box[column], top)]  # type: ignore[union-attr]
    box = left.box | {column: span}
    if span == WHOLE:
        del box[column]
    return _Subtree(box, Siblings(column, parts), left.first)


def _branches(top: Rule | Siblings) -> list[Branch]:
    if isinstance(top, Rule):
        return [Branch((), top)]
    column, parts = top
    if len(parts) == 1:
        return _branches(parts[0][1])
    parts = sorted(parts, key=lambda part: part[0].place)
    halves = [(_union(some), some) for some in (parts[: len(parts) // 2], parts[len(parts) // 2 :])]
    # The test is for the half without missing values, which fail it in every language.
    (span, tested), (other, rest) = sorted(halves, key=lambda h: (h[0].missing, h[0].negated))
    inner = _branches(Siblings(column, tested))
    test = span.apart_from(other).condition(column)
    return [
        Branch((test,), inner if inner[1:] else inner[0].then),
        *_branches(Siblings(column, rest)),
    ]


def _union(parts: list[tuple[Span, Rule | Siblings]]) -> Span:
    def joined(left: Span, right: Span) -> Span:
        span = left.joined(right)
        assert span, "The parts of a fork leave no gap between them."
        return span

    return reduce(joined, (span for span, _ in parts))
