"""The TREE statement, which stands for one rule for each of its leaves."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from lark import Token

from rulegen.load.text.conditions import Conditions
from rulegen.load.text.expressions import errors_at
from rulegen.load.text.literals import Literal, for_column, read_value
from rulegen.load.text.repeats import Repeat
from rulegen.load.text.scale import read_leaf, read_outcome_of_points, read_part
from rulegen.load.text.syntax import Node, TextError, branches, named, tokens
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Bound, Range, alternatives_of
from rulegen.rules.rule import Rule
from rulegen.rules.scale import Scale
from rulegen.rules.spans import Span
from rulegen.rules.written_trees import MOST_TREE_DEPTH, Fork, TreeLeaves

# A column, and the span of its values that pass.
Test = tuple[str, Span]


def subtrees_of(tree: Node) -> Iterator[Node]:
    """Each has one leaf of its own, which is its last ELSE."""
    pending = [(branches(tree)[-1], 1)]
    while pending:
        subtree, depth = pending.pop()
        if depth > MOST_TREE_DEPTH + 1:
            message = f"This tree nests more than {MOST_TREE_DEPTH} deep, which is the limit."
            raise TextError("too-large", subtree, message)
        yield subtree
        if len(subtree.children) > 1:
            pending += [(inner, depth + 1) for inner in named(branches(subtree), "subtree")]


def tests_in(tree: Node) -> Iterator[Node]:
    """Without those that repeat an earlier test's form."""
    parts = (part for subtree in subtrees_of(tree) for part in branches(subtree))
    return (part for part in parts if part.data != "subtree")


def first_number(tree: Node) -> Token | None:
    return next((token for token in tokens(tree) if token.type == "NUMERAL"), None)


class TreeReader:
    """It must be given the trees in their order, since a test may repeat an earlier tree's."""

    def __init__(self, conditions: Conditions) -> None:
        self._conditions, self._leaves = conditions, TreeLeaves()
        # The tests that were read in full, by where they start, and the others by their text.
        self._originals: dict[int | None, Test] = {}
        self._repeats: dict[str, Test] = {}

    def rules(
        self, tree: Node, first: int, scale: Scale, classes: tuple[Label, ...], about: Sequence[str]
    ) -> Iterator[Rule]:
        """They are numbered from `first`, which also gets the comments `about` the tree."""
        outcome, part = read_outcome_of_points(tree, scale, classes), read_part(tree)
        numbers: list[Token] = []
        with errors_at(tree):
            leaves = [*self._leaves.of(self._fork(branches(tree)[-1], numbers))]
        for rule_id, (leaf, number) in enumerate(zip(leaves, numbers, strict=True), first):
            if leaf is None:
                message = (
                    "No row can reach this leaf, since the tests above it rule each other out."
                )
                raise TextError("impossible", number, message)
            comments = tuple(about) if rule_id == first else ()
            yield Rule(rule_id, leaf[0], outcome, leaf[1], comments=comments, part=part)

    def _fork(self, subtree: Node, numbers: list[Token]) -> Fork | int:
        """The token of each leaf's points is added to `numbers`, in order."""
        arms, parts = [], iter(cast(list[Any], subtree.children))
        while (token := next(parts)).type in ("IF", "REPEAT"):
            if token.type == "IF":
                test = self._originals[token.start_pos] = self._test(next(parts))
            else:
                test = self._repeats.get(str(token)) or self._repeat(token)
            then, _else = next(parts), next(parts)
            arms.append((*test, self._fork(then, numbers)))
        numbers.append(number := token.value if token.type == "LEAF" else token)
        return Fork(arms, read_leaf(number)) if arms else read_leaf(number)

    def _repeat(self, token: Token) -> Test:
        original, number = cast(Repeat, token.value)
        name, span = self._originals[original]
        if number and (bound := span.low or span.high):
            column = self._conditions.known.columns[name]
            bound = Bound(for_column(Literal(read_value(number), number), column), bound.inclusive)
            span = Span(span.low and bound, span.high and bound, missing=span.missing)
        return self._repeats.setdefault(str(token), (name, span))

    def _test(self, node: Node) -> Test:
        match self._conditions.alternatives(node):
            case [(test,)] if not (
                alternatives_of(test) or (isinstance(test, Range) and test.low and test.high)
            ):
                return test.column, Span.of(test)
        raise TextError(
            "syntax",
            node,
            "A test in a TREE has one bound or one list of one column, and perhaps OR … IS "
            "MISSING. Nest a second IF, or write a RULE of its own.",
        )
