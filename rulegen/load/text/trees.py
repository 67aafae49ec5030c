"""The TREE statement, which stands for one rule for each of its leaves."""

from collections.abc import Iterator, Sequence

from lark import Token

from rulegen.load.text.conditions import Conditions
from rulegen.load.text.expressions import errors_at
from rulegen.load.text.scale import read_leaf, read_outcome_of_points, read_part
from rulegen.load.text.syntax import Node, TextError, branches, tokens
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Range, alternatives_of
from rulegen.rules.rule import Rule
from rulegen.rules.scale import Scale
from rulegen.rules.spans import Span
from rulegen.rules.written_trees import MOST_TREE_DEPTH, Fork, TreeLeaves


def subtrees_of(tree: Node) -> Iterator[Node]:
    """Each has one leaf of its own, which is its last ELSE."""
    pending = [(branches(tree)[-1], 1)]
    while pending:
        subtree, depth = pending.pop()
        if depth > MOST_TREE_DEPTH + 1:
            message = f"This tree nests more than {MOST_TREE_DEPTH} deep, which is the limit."
            raise TextError("too-large", subtree, message)
        yield subtree
        pending += [(inner, depth + 1) for inner in branches(subtree)[1::2]]


def tests_in(tree: Node) -> Iterator[Node]:
    return (test for subtree in subtrees_of(tree) for test in branches(subtree)[::2])


def first_number(tree: Node) -> Token | None:
    return next((token for token in tokens(tree) if token.type == "NUMERAL"), None)


class TreeReader:
    """An ensemble repeats its tests, so each is read once, by its `text`."""

    def __init__(self, text: str, conditions: Conditions) -> None:
        self._text, self._conditions = text, conditions
        self._tests: dict[str, tuple[str, Span]] = {}
        self._leaves = TreeLeaves()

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
        parts = branches(subtree)
        arms = [
            (*self._test(test), self._fork(then, numbers))
            for test, then in zip(parts[::2], parts[1::2], strict=True)
        ]
        numbers.append(number := tokens(subtree)[-1])
        return Fork(arms, read_leaf(number)) if arms else read_leaf(number)

    def _test(self, node: Node) -> tuple[str, Span]:
        written = self._text[node.meta.start_pos : node.meta.end_pos]
        if written not in self._tests:
            match self._conditions.alternatives(node):
                case [(test,)] if not (
                    alternatives_of(test) or (isinstance(test, Range) and test.low and test.high)
                ):
                    self._tests[written] = test.column, Span.of(test)
                case _:
                    raise TextError(
                        "syntax",
                        node,
                        "A test in a TREE has one bound or one list of one column, and perhaps OR "
                        "… IS MISSING. Nest a second IF, or write a RULE of its own.",
                    )
        return self._tests[written]
