"""A tree as rule text has it, with each test written once, and the rules that it stands for.

TREE FROM RULE 7:                       RULE 7: IF age <= 30 AND debt <= 5 THEN +4 POINTS
  IF age <= 30 THEN                     RULE 8: IF age <= 30 AND debt > 5 (or missing) …
    IF debt <= 5 THEN +4 POINTS         RULE 9: IF age > 30 (or missing) THEN -1 POINT
    ELSE -9 POINTS
  ELSE -1 POINT
"""

from collections.abc import Iterator
from typing import NamedTuple

from rulegen.rules.conditions import Condition
from rulegen.rules.spans import WHOLE, Span
from rulegen.support.errors import RuleError

# The text nests no deeper than this, and a deeper tree is written rule by rule.
MOST_TREE_DEPTH = 100
Leaf = tuple[tuple[Condition, ...], int]


class Fork(NamedTuple):
    """A row takes the first of the `arms` whose span holds its value, or else goes `otherwise`.

    An arm is a column, a span of its values, and a further fork or a leaf's points.
    """

    arms: list[tuple[str, Span, "Fork | int"]]
    otherwise: int


class TreeLeaves:
    """Leaves share equal conditions, which keeps a large model small and quick to check."""

    def __init__(self) -> None:
        self._sides: dict[tuple[str, Span, Span], list[tuple[Span, Condition | None] | None]] = {}

    def of(self, tree: Fork | int) -> Iterator[Leaf | None]:
        """Each leaf in order, with one condition for each column, or None if no row reaches it."""
        return self._below(tree, {})

    def _below(
        self, tree: Fork | int, box: dict[str, tuple[Span, Condition | None]] | None
    ) -> Iterator[Leaf | None]:
        for column, span, then in tree.arms if isinstance(tree, Fork) else ():
            inside = outside = None
            if box is not None:
                inside, outside = self._divided(column, box.get(column, (WHOLE,))[0], span)
            yield from self._below(then, inside and (box or {}) | {column: inside})
            box = outside and (box or {}) | {column: outside}
        points = tree.otherwise if isinstance(tree, Fork) else tree
        yield None if box is None else (tuple(test for _, test in box.values() if test), points)

    def _divided(
        self, column: str, reaching: Span, tested: Span
    ) -> list[tuple[Span, Condition | None] | None]:
        key = column, reaching, tested
        if key not in self._sides:
            if (reaching.values or tested.values) and any([*reaching[:2], *tested[:2]]):
                raise RuleError(f"A path in a TREE tests {column!r} with both a bound and a list.")
            spans = (reaching.narrowed(side) for side in (tested, tested.complement))
            self._sides[key] = [
                (span, None if span == WHOLE else span.condition(column))
                if span.has_values or span.missing
                else None
                for span in spans
            ]
        return self._sides[key]
