"""The least that would have to change in a row, for it to get another outcome."""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rulegen.logic.blocks import Choice, best_choices, blocks_of
from rulegen.logic.canonical import expression_of
from rulegen.logic.examples import answers_of
from rulegen.logic.inverting import Row
from rulegen.logic.row_space import RowSpace
from rulegen.logic.space import Box, OutOfBudgetError
from rulegen.logic.sums import inequalities_for, without_slopes
from rulegen.rules.axes import MISSING, Axis, bits_of
from rulegen.rules.columns import Kind, Label, Values
from rulegen.rules.conditions import Membership, Missing
from rulegen.rules.lines import LinearTerm
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.rules.single_row import decide_one
from rulegen.rules.spelling import as_typed, spell_cell, spell_condition, spell_name

_MOST_STEPS = 20_000
# With expressions, so many boxes are searched for a real row, each in so many steps.
_MOST_BOXES_TRIED, _STEPS_FOR_A_BOX = 20, 20
# "Leave the cell empty" is seldom useful advice, so it counts as further than any other change.
_DISTANCE_TO_MISSING = 1e6
# Nor is 2000.0000000000002. A number with more digits than this counts as far away.
_MOST_PLAIN_DIGITS, _DISTANCE_TO_ODD = 8, 1e3
# As one number, a further column to change outweighs the distances of a hundred others.
_COST_OF_A_COLUMN = 100 * _DISTANCE_TO_MISSING
# So many steps of 1% lead from a ten-thousandth of a value to ten thousand times it.
_N_DISTANCES = 1_850


@dataclass(frozen=True)
class Edit:
    """`new` is an example of the values that `condition` allows."""

    column: str
    old: Any
    new: Any
    condition: str


@dataclass(frozen=True)
class Alternative:
    edits: list[Edit]
    rule: int | None
    outcome: Label | None


class _Found(NamedTuple):
    """A box, and the point in it that is nearest to the row and has another outcome."""

    box: Box
    point: Box
    bits: dict[str, int]


def smallest_change(rule_set: RuleSet, row: Row, outcome: Label | None) -> Alternative | None:
    """Only the table's own columns change, and the changed row is scored before it is given."""
    if rule_set.n_linear_terms:
        return _along_a_linear_term(rule_set, row, outcome)
    if rule_set.has_slopes:
        # Factors are then multiplied in another way, which can change the last digit.
        rule_set = without_slopes(rule_set)
        outcome = decide(rule_set, Rows.of(rule_set.used_columns, [row])).outcomes[0]
    nearest = _Nearest(rule_set, row, outcome)
    if any(name not in row for name in nearest.row_bits):
        return nearest.by_solving()
    for found in nearest.search():
        edits = [nearest.edit(found.box, name, bit) for name, bit in found.bits.items()]
        for _, answer in nearest.with_other_outcome([row | {one.column: one.new for one in edits}]):
            return Alternative(edits, answer["rule"], answer["prediction"])
    return None


def _along_a_linear_term(rule_set: RuleSet, row: Row, outcome: Label | None) -> Alternative | None:
    """Of the changes to one such column that give another class, the least share of its value.

    Each value is tried at distances that grow by 1% at a time, to three digits.
    """
    found = []
    distances = np.array([float(f"{x:.3g}") for x in np.geomspace(1e-4, 1e4, _N_DISTANCES)])
    terms = {r.conditions[0].column for r in rule_set.rules if isinstance(r.slope, LinearTerm)}
    columns, one = rule_set.used_columns, np.zeros(2 * len(distances), dtype=np.intp)
    rows, shares = Rows.of(columns, [row]).take(one), np.stack([distances, -distances], 1).ravel()
    for name in (name for name in row if name in terms and row[name] is not None):
        if rule_set.is_regression or not math.isfinite(old := row[name]):
            continue
        values = np.array([float(f"{x:.4g}") for x in old + shares * (abs(old) or 1)])
        changed = {**rows.columns, name: Values(values, np.zeros(len(values), dtype=np.bool_))}
        outcomes = decide(rule_set, Rows(changed, rows.count)).outcomes
        for at in np.flatnonzero(outcomes != outcome)[:1].tolist():
            new = float(values[at])
            edit = Edit(name, old, new, f"{spell_name(name)} = {spell_cell(as_typed(new))}")
            found.append((at, Alternative([edit], None, outcomes[at])))
    return min(found, key=lambda pair: pair[0])[1] if found else None


class _Nearest:
    """A best-first search for the nearest row that has another outcome.

    The cost of a box is that of its point nearest to the row: the number of columns to change, and
    then the sum of their distances. The search scores that point of the cheapest box. If the
    outcome is still the same, it goes on with the parts of the box in which the outcome could
    differ.
    """

    def __init__(self, rule_set: RuleSet, row: Row, outcome: Label | None) -> None:
        self.rule_set, self.row, self.outcome = rule_set, row, outcome
        self.rules, self.space = rule_set.with_default, RowSpace(rule_set)
        # A rule with an OR has several boxes.
        self.pieces = [self.space.pieces(box) for box in self.space.boxes(rule_set)]
        self.inverter = self.space.solver.inverter
        tested = (column.name for column in self.space.of(rule_set).tested_columns)
        self.values = {
            name: row[name] if name in row else self.inverter.value(expression_of(name), row)
            for name in tested
            if name not in self.space.ors
        }
        self.row_bits = {name: self.space.axes[name].bit_of(x) for name, x in self.values.items()}
        self._moves: dict[tuple[str, int], tuple[float, int]] = {}

    def search(self) -> Iterator[_Found]:
        if (boxes := self._across_the_cut_off()) is not None:
            yield from map(self._nearest_in, boxes)
            return
        heap, seen = [(0, 0.0, self.space.everything)], set()
        for _ in range(_MOST_STEPS):
            if not heap:
                break
            *_cost, box = heapq.heappop(heap)
            found = self._nearest_in(box)
            matching = {
                index: piece
                for index, pieces in enumerate(self.pieces)
                for piece in pieces
                if not found.point & ~piece
            }
            if decide_one(self.rule_set, [*matching][:-1]).outcomes[0] != self.outcome:
                yield found
                continue
            for part in self._branches(box, matching):
                if part not in seen and not self.space.is_empty(part):
                    seen.add(part)
                    distances = [distance for distance, _ in self._moves_into(part).values()]
                    heapq.heappush(heap, (len(distances), sum(distances), part))

    def _nearest_in(self, box: Box) -> _Found:
        moves, point = {name: bit for name, (_, bit) in self._moves_into(box).items()}, box
        for name, bit in (self.row_bits | moves).items():
            point = self.space.with_mask(point, name, 1 << bit)
        return _Found(box, point, moves)

    def _across_the_cut_off(self) -> list[Box] | None:
        """For a card of bins with classes: boxes in which the row's class loses, cheapest first.

        A row may need other bins in many characteristics, and a best-first search would try each
        combination of them.
        """
        space, ways = self.space, list[Choice]()
        if not (self.rule_set.headings and self.rule_set.classes) or self.rule_set.beyond_proofs:
            return None
        alternatives = [box for _, boxes in space.ors.values() for box in boxes]
        for kept in inequalities_for(space, self.rule_set)[self.outcome]:
            points, least = kept.opposite
            if (blocks := blocks_of(space, [points], space.everything, alternatives)) is None:
                return None
            choices = [
                [Choice(cell.points[0], -self._cost_of(cell.box), cell.box) for cell in block]
                for block in blocks
            ]
            if (found := best_choices(space, choices, least)) is None:
                return None
            ways += found
        return [way.box for way in sorted(ways, key=lambda way: -way.value)]

    def _cost_of(self, box: Box) -> float:
        return sum(_COST_OF_A_COLUMN + distance for distance, _ in self._moves_into(box).values())

    def by_solving(self) -> Alternative | None:
        """The best of some real rows. One input can move several expressions, so no box tells."""
        found = self.with_other_outcome(list(self._across_each_threshold()))
        is_far = all(self._cost(row) >= (1, _DISTANCE_TO_MISSING) for row, _ in found)
        if is_far and not self.rule_set.trees:
            found += self.with_other_outcome(list(self._in_nearest_boxes()))
        if not found:
            return None
        row, answer = min(found, key=lambda pair: self._cost(pair[0]))
        # The search may have changed more than it had to.
        while fewer := self.with_other_outcome(self._with_one_undone(row)):
            row, answer = min(fewer, key=lambda pair: self._cost(pair[0]))
        edits = [self._edit_to(name, row[name]) for name in self._changed(row)]
        return Alternative(edits, answer["rule"], answer["prediction"])

    def with_other_outcome(self, rows: list[Row]) -> list[tuple[Row, dict[str, Any]]]:
        if not rows:
            return []
        answers = answers_of(decide(self.rule_set, Rows.of(self.rule_set.used_columns, rows)))
        pairs = zip(rows, answers, strict=True)
        return [(row, answer) for row, answer in pairs if answer["prediction"] != self.outcome]

    def _with_one_undone(self, row: Row) -> list[Row]:
        return [row | {name: self.row[name]} for name in self._changed(row)]

    def _across_each_threshold(self) -> Iterator[Row]:
        solver = self.space.solver
        for name in self.values:
            axis, expression = self.space.axes[name], expression_of(name)
            wanted = [atom.example for atom in axis.atoms if atom]
            if axis.column.kind is Kind.INTEGER or axis.column.is_moment:
                wanted += [
                    end for atom in axis.atoms if atom for end in atom[1:] if end is not None
                ]
            gaps = [one for one in solver.inputs_of(name) if self.row[one] is None]
            for start in (
                self.row,
                *[self.row | {one: solver.usual[one] for one in gaps}] * bool(gaps),
            ):
                for value in dict.fromkeys(wanted):
                    yield from (start | x for x in self.inverter.changes(expression, value, start))

    def _in_nearest_boxes(self) -> Iterator[Row]:
        space = self.space
        with suppress(OutOfBudgetError):
            possible = (one for one in self.search() if space.uncovered(one.box, []))
            for found in islice(possible, _MOST_BOXES_TRIED):
                for box in (box for box in (found.box, found.point) if space.uncovered(box, [])):
                    if row := space.solved(space.goal(box), self.row, _STEPS_FOR_A_BOX):
                        yield row

    def _changed(self, row: Row) -> list[str]:
        return [name for name, value in row.items() if value != self.row[name]]

    def _cost(self, row: Row) -> tuple[int, float]:
        changed = self._changed(row)
        return len(changed), sum(_relative_distance(self.row[name], row[name]) for name in changed)

    def _edit_to(self, name: str, new: Any) -> Edit:
        """Any value that the same rules pass would do too, unless an expression takes it."""
        if name in self.values and name not in self.space.of(self.rule_set).operands:
            bit = self.space.axes[name].bit_of(new)
            alike = self.space.axes[name].possible
            for mask in (self.space.mask(piece, name) for one in self.pieces for piece in one):
                alike &= mask if mask >> bit & 1 else ~mask
            box = self.space.with_mask(self.space.everything, name, alike)
            return replace(self.edit(box, name, bit), new=new)
        test = Missing(name) if new is None else Membership(name, (as_typed(new),))
        return Edit(name, self.row[name], new, spell_condition(test))

    def _branches(self, box: Box, matching: dict[int, Box]) -> Iterator[Box]:
        """Yield parts of the box that together hold all of its rows with another outcome.

        Such a row must stop matching a rule that supports the outcome, or start matching one that
        opposes it. `matching` has the piece of each rule that the box's nearest point is in.
        """
        policy = self.rule_set.policy
        if self.rule_set.scale:
            for index, rule in enumerate(self.rule_set.rules):
                helps = (rule.votes > 0) == (rule.outcome == self.outcome)
                if index in matching and (helps or self.rule_set.is_regression):
                    yield from self.space.escapes(box, matching[index])
                elif index not in matching and (not helps or self.rule_set.is_regression):
                    yield from (box & piece for piece in self.pieces[index])
            return
        for index in policy.counted([*matching]):
            yield from self.space.escapes(box, matching[index])
        for index in policy.rivals(min(matching), len(self.rule_set.rules)):
            rule = self.rules[index]
            if index not in matching and (rule.outcome != self.outcome or rule.votes < 0):
                yield from (box & piece for piece in self.pieces[index])

    def _moves_into(self, box: Box) -> dict[str, tuple[float, int]]:
        """For each column whose value is outside the box, find the distance and bit to move to."""
        moves = {}
        for name, row_bit in self.row_bits.items():
            mask = self.space.mask(box, name)
            if not mask >> row_bit & 1:
                if (name, mask) not in self._moves:
                    self._moves[name, mask] = min(self._move(name, bit) for bit in bits_of(mask))
                moves[name] = self._moves[name, mask]
        return moves

    def _move(self, name: str, bit: int) -> tuple[float, int]:
        if (key := (name, 1 << bit)) not in self._moves:
            self._moves[key] = distance_to(self.space.axes[name], self.values[name], bit), bit
        return self._moves[key]

    def edit(self, box: Box, name: str, bit: int) -> Edit:
        return edit_within(
            self.space.axes[name], self.values[name], self.space.mask(box, name), bit
        )


def edit_within(axis: Axis, old: Any, mask: int, bit: int) -> Edit:
    """The edit to the atom `bit`. Its condition allows the neighbouring atoms in `mask` too."""
    new = axis.atom(bit).example
    choices = axis.conditions(MISSING if new is None else mask & ~MISSING)
    fitting = next(c for c in choices if axis.mask(c, axis.column) >> bit & 1)
    return Edit(axis.column.name, old, new, spell_condition(fitting))


def distance_to(axis: Axis, value: Any, bit: int) -> float:
    """Measure |new - old| / (highest threshold - lowest threshold). Another category counts as 1.

    A category that no rule names counts as slightly more, so that a named one is preferred.
    """
    atom = axis.atom(bit)
    if atom.example is None:
        return _DISTANCE_TO_MISSING
    if value is None or axis.column.is_categorical or not axis.constants:
        return 1.0 + (axis.column.kind is Kind.TEXT and bit == 1) / 100
    ends = [_number(end) for end in (atom.first, atom.last) if end is not None]
    low, high, current = _number(axis.constants[0]), _number(axis.constants[-1]), _number(value)
    span = high - low or (365.0 if axis.column.is_moment else abs(high) or 1.0)
    distance = min(abs(end - current) for end in ends) / span
    return distance if distance < _DISTANCE_TO_MISSING else _DISTANCE_TO_MISSING / 2


def _relative_distance(old: Any, new: Any) -> float:
    """An operand has no thresholds to measure by, so a number's change is set against its size."""
    if new is None:
        return _DISTANCE_TO_MISSING
    if old is None or isinstance(new, str | bool):
        return 1.0
    gap = abs(_number(new) - _number(old))
    if isinstance(new, date):
        return gap / 365
    is_odd = float(f"{new:.{_MOST_PLAIN_DIGITS}g}") != new and isinstance(new, float)
    return (gap / max(abs(old), abs(new)) if math.isfinite(gap) else 1) + is_odd * _DISTANCE_TO_ODD


def _number(value: Any) -> float:
    if isinstance(value, date):
        return (
            value.toordinal() + getattr(value, "hour", 0) / 24 + getattr(value, "minute", 0) / 1440
        )
    return float(value)
