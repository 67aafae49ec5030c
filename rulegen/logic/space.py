"""The space of all possible rows, in which the rows that a rule matches are a box.

A box allows one set of values in each column, as `age > 65 AND job = "a"` does. It is stored as one
integer, in which each column has a field of bits: its set of atoms, which `Axis` explains. The
intersection of two boxes is then `a & b`, and `a` lies inside `b` if `a & ~b` is zero.

A box is empty if any one field is zero. To test all fields at once, each has a carry bit above it,
which is zero in a box. Adding a field of all ones sets that bit unless the field is zero:

    box      0 0110   0 0000
    ones     0 1111   0 1111
    sum      1 0101   0 1111    The second field did not carry, so the box is empty.

Bit 0 belongs to no field and is always set, so that a box is truthy even if there are no columns.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulegen.rules.axes import MISSING, Axis, markers_of
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition, Inline
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import as_kind
from rulegen.support.errors import RulegenError

Box = int
# The most comparisons of two boxes in one proof. It is a judgement.
BUDGET = 30_000_000
# Among up to so many boxes a search is quick anyway, and an example with values reads better.
_MANY_BOXES = 40


class OutOfBudgetError(Exception):
    """A search has used up its budget, so its question stays undecided."""


class Space:
    """The columns that some rule sets test, and the operations on boxes of them.

    >>> from rulegen import parse
    >>> rules = parse('IF age < 18 THEN "a" IF age > 20 THEN "b" ELSE "c"')
    >>> space = Space(rules)
    >>> young, old, everything = space.boxes(rules)
    >>> space.is_empty(young & old)
    True
    >>> space.example(space.uncovered(everything, [young, old]))
    {'age': 19.0}

    Whether boxes cover another is as hard as satisfiability, so searches have a `budget`: the
    number of comparisons of two boxes that they may still make. `Axis` explains `dense` and
    `fractions`. A proof needs `fractions`, so that it covers 4.5 in a whole-number column. The box
    `without_fractions` holds the rows that have no such cell.
    """

    def __init__(
        self,
        *rule_sets: RuleSet,
        dense: bool = False,
        fractions: bool = False,
        budget: int = BUDGET,
    ) -> None:
        self.budget = budget
        # Boxes in which no real row lies. `RowSpace` knows some.
        self.facts: list[Box] = []
        # A part of a date, or the length of a text, never has a fraction.
        self.axes = {
            column.name: Axis(
                column, constants, dense, fractions and not isinstance(column.name, Inline)
            )
            for column, constants in _constants(rule_sets)
        }
        self.everything, self._ones, self._carries, shift = 1, 0, 0, 1
        self.without_fractions = 1
        self._shifts: dict[str, int] = {}
        # The bits of each field, by the field's carry bit.
        self._fields: dict[int, int] = {}
        self._missing = 0
        # By the identities of a condition and its column, which are kept so that those stay theirs.
        self._boxes: dict[tuple[int, int], tuple[Box, Condition, Column]] = {}
        self._examples: dict[tuple[str, int], Any] = {}
        for name, axis in self.axes.items():
            field, carry = (1 << axis.width) - 1 << shift, 1 << shift + axis.width
            self._shifts[name], self._fields[carry] = shift, field
            self._missing |= MISSING << shift
            self.everything |= axis.possible << shift
            self.without_fractions |= axis.without_fractions << shift
            self._ones, self._carries = self._ones | field, self._carries | carry
            shift += axis.width + 1

    def box(self, conditions: Iterable[Condition], columns: Mapping[str, Column]) -> Box:
        box = self.everything
        for condition in conditions:
            name, column = condition.column, columns[condition.column]
            if (key := (id(condition), id(column))) not in self._boxes:
                mask = self.axes[name].mask(condition, column)
                self._boxes[key] = self.with_mask(self.everything, name, mask), condition, column
            box &= self._boxes[key][0]
        return box

    def boxes(self, rule_set: RuleSet) -> list[Box]:
        """Return the box of each rule, and last the default's, which is everything."""
        columns = rule_set.columns_by_name
        return [self.box(rule.conditions, columns) for rule in rule_set.with_default]

    def mask(self, box: Box, name: str) -> int:
        """Return the box's set of atoms in one column."""
        return box >> self._shifts[name] & (1 << self.axes[name].width) - 1

    def with_mask(self, box: Box, name: str, mask: int) -> Box:
        return box ^ (self.mask(box, name) ^ mask) << self._shifts[name]

    def is_empty(self, box: Box) -> bool:
        return (box + self._ones) & self._carries != self._carries

    def spend(self, comparisons: int) -> None:
        self.budget -= comparisons
        if self.budget < 0:
            raise OutOfBudgetError

    def escapes(self, box: Box, other: Box) -> Iterator[Box]:
        """For each column in which the box sticks out of the other, yield the part that does.

        The parts may overlap. Together they are the rows of `box` that are not in `other`.
        """
        exits = ((box & ~other) + self._ones) & self._carries
        while exits:
            # `exits & -exits` is the lowest carry bit that is set.
            yield box & ~(other & self._fields[exits & -exits])
            exits &= exits - 1

    def outside(self, box: Box, other: Box) -> Iterator[Box]:
        """Yield the rows of `box` that are not in `other`, as boxes that do not overlap."""
        while part := next(self.escapes(box, other), 0):
            yield part
            box = next(self.escapes(box, part))

    def columns_of(self, box: Box) -> int:
        """Return the set of columns in which the box leaves out some value, as their carry bits."""
        return ((self.everything & ~box) + self._ones) & self._carries

    def uncovered(self, box: Box, others: Sequence[Box]) -> Box | None:
        """Find a part of the box that none of the others touches, or None if they cover it.

        This is the DPLL search of satisfiability solvers, in which each other box is a clause: "be
        outside me in at least one column". `narrowed` takes the forced steps. Then the search picks
        the box that can be left in the fewest columns, and tries first leaving it in one of them,
        and then staying inside it in that column.

        Among many others, it first tries the part in which all values are missing that may be.
        Those fail nearly every condition, so that part is usually uncovered.
        """
        starts = [box, self._most_missing(box)] if len(others) > _MANY_BOXES else [box]
        pending: list[tuple[Box, Sequence[Box]]] = [(x, [*others, *self.facts]) for x in starts]
        while pending and not self.is_empty(box):
            part, others = self.narrowed(*pending.pop())
            if (cases := self._split(part, others) if part else ()) is None:
                return part
            pending += [(case, others) for case in reversed(cases)]
        return None

    def _most_missing(self, box: Box) -> Box:
        missing = box & self._missing
        # A field's carry bit less its lowest bit is the whole field.
        fields = ((missing + self._ones) & self._carries) - missing
        return box & ~fields | missing

    def _split(self, box: Box, others: Sequence[Box]) -> Sequence[Box] | None:
        """The parts of the box to try in turn, or None if all of it is uncovered."""
        if not others:
            return None
        fewest_exits = min(
            others, key=lambda o: (((box & ~o) + self._ones) & self._carries).bit_count()
        )
        outside = next(self.escapes(box, fewest_exits))
        field = self._fields[((box ^ outside) + self._ones) & self._carries]
        return outside, box & ~(outside & field)

    def narrowed(self, box: Box, others: Sequence[Box]) -> tuple[Box, Sequence[Box]]:
        """Shrink the box by unit propagation, and return it with the others that still touch it.

        If the box sticks out of another in just one column, an uncovered row must lie in that part,
        so the box shrinks to it. If it lies wholly inside another, the result is 0.
        """
        ones, carries, before = self._ones, self._carries, 0
        while box != before:
            self.spend(len(others) + 10)
            before, touching = box, []
            for other in others:
                if ((box & other) + ones) & carries == carries:
                    exits = ((box & ~other) + ones) & carries
                    if not exits:
                        return 0, ()
                    if exits & exits - 1:
                        touching.append(other)
                    else:
                        box &= ~(other & self._fields[exits])
            others = touching
        return box, others

    def example(self, box: Box) -> dict[str, Any]:
        """Return a row that lies in the box."""
        row = {}
        for name, axis in self.axes.items():
            if (key := (name, self.mask(box, name))) not in self._examples:
                self._examples[key] = axis.atom(axis.example(key[1])).example
            row[name] = self._examples[key]
        return row


def _constants(rule_sets: Sequence[RuleSet]) -> Iterator[tuple[Column, set[Any]]]:
    """Yield each tested column, with the constants and missing markers that divide its values."""
    found: dict[str, list[tuple[Column, set[Any]]]] = {}
    for rule_set in rule_sets:
        for column in rule_set.tested_columns:
            named = rule_set.condition_table.named[column.name]
            constants = {*markers_of(column), *(as_kind(value, column.kind) for value in named)}
            found.setdefault(column.name, []).append((column, constants))
    for pairs in found.values():
        # A column that is only tested for missing values could be of any type.
        columns = [column for column, constants in pairs if constants] or [pairs[0][0]]
        column, kinds = columns[0], {column.kind for column in columns}
        values = set().union(*(constants for _, constants in pairs))
        if kinds == {Kind.TEXT} and (exact := [one for one, _ in pairs if one.empty_is_value]):
            # The axis needs the empty text, even if the other rule set takes it for missing.
            column, values = exact[0], values | {""}
        if kinds == {Kind.NUMBER, Kind.INTEGER}:
            column = replace(column, kind=Kind.NUMBER)
        elif len(kinds) > 1:
            raise unlike_types(column, next(one for one in columns if one.kind is not column.kind))
        yield column, values


def unlike_types(first: Column, second: Column) -> RulegenError:
    return RulegenError(
        f"Column {first.name!r} is a {first.type_name} in one rule set and a "
        f"{second.type_name} in the other. Declare it alike in both."
    )
