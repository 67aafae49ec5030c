"""Rows that reach every rule, and lie on both sides of every condition."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse, islice
from typing import Any

from rulegen.logic.canonical import expression_of, written_out
from rulegen.logic.edges import edges_of, gaps_in
from rulegen.logic.inverting import Row
from rulegen.logic.row_space import RowSpace
from rulegen.logic.space import Box, OutOfBudgetError
from rulegen.logic.sums import Inequality, all_satisfying, sums_of, without_slopes
from rulegen.rules.axes import Axis
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition, alternatives_of, values_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import as_kind

# These limits bound the time for a large rule set. They are judgements, and were not measured.
_BUDGET, _BUDGET_FOR_A_TOTAL = 5_000_000, 200_000
_MOST_RULES_TO_PAIR, _PAIRS_OF_A_RULE = 200, 10
_MOST_OPEN_ROWS = 300
_MOST_VALUES_OF_A_SET = 50
_MOST_BOXES_FOR_A_TOTAL = 10
_MOST_STEPS_OF_A_SLOPE = 3
_STEPS_TO_REACH, _STEPS_TO_VARY = 30, 4
# An operand's neighbour of zero. Dividing by the very next double would overflow, and some engines
# raise an error for that.
_NEAR_ZERO = 1e-9

_Tests = tuple[Condition, ...]


def probe_rows(rule_set: RuleSet, budget: int = _BUDGET) -> list[Row]:
    """Build rows for each rule, each side of each condition, and pairs of rules that overlap.

    Where it can, a row avoids the rules that would decide it before the rule that it probes, and
    the other alternatives of its OR. The rows of the rules' examples come last.
    """
    blank = dict.fromkeys(column.name for column in rule_set.used_columns)
    prober = _Prober(without_slopes(rule_set, _MOST_STEPS_OF_A_SLOPE), budget)
    is_packed = (
        len(rule_set.rules) > _MOST_RULES_TO_PAIR and rule_set.trees and not rule_set.derived
    )
    rows = [blank, *(prober.packed_rows() if is_packed else prober.rows())]
    for least, _ in rule_set.scale.cut_offs if rule_set.scale else ():
        rows += _around_cut_off(without_slopes(rule_set), least)
    rows += [dict(example.cells) for example in rule_set.examples]
    whole = ({name: row.get(name) for name in blank} for row in rows)
    return list({tuple(row.values()): row for row in whole}.values())


class _Prober:
    def __init__(self, rule_set: RuleSet, budget: int) -> None:
        self.space = RowSpace(rule_set, budget=budget)
        self.rule_set, self.boxes = self.space.of(rule_set), self.space.boxes(rule_set)
        self.columns = self.rule_set.columns_by_name
        self._last_hiding: tuple[int, list[Box]] = -1, []

    def rows(self) -> Iterator[Row]:
        space, rule_set, boxes = self.space, self.rule_set, self.boxes
        reached = {
            position: self._row(box, position, n_steps=_STEPS_TO_REACH)
            for position, box in enumerate(boxes)
            if not space.is_empty(box)
        }
        yield from reached.values()
        tried: set[Condition] = set()
        for position, row in reached.items():
            rule = rule_set.with_default[position]
            for test, others, siblings in _in_context(rule.conditions):
                if space.budget >= 0 or test not in tried:
                    tried.add(test)
                    yield from self._around(test, others, siblings, position, row)
            for value in rule_set.further_values(rule):
                yield from gaps_in(written_out(rule_set, value), row, space.solver.inverter)
        paired = boxes[:-1][:_MOST_RULES_TO_PAIR]
        for earlier, box in enumerate(paired):
            overlaps = (box & later for later in paired[earlier + 1 :])
            for both in islice(filterfalse(space.is_empty, overlaps), _PAIRS_OF_A_RULE):
                yield self._row(both, earlier)

    def packed_rows(self) -> Iterator[Row]:
        """For an ensemble without expressions: rows for each leaf, and for each distinct threshold.

        A row reaches a leaf in every tree, so one row serves all probes that do not contradict each
        other. The latest rows stay open, each as a box and the values that are fixed in it.
        """
        space, rows = self.space, list[tuple[Box, Row]]()
        for box, fixed in self._probes_of_leaves():
            for at in range(len(rows) - 1, max(len(rows) - _MOST_OPEN_ROWS, 0) - 1, -1):
                both, values = rows[at][0] & box, rows[at][1]
                if not space.is_empty(both) and values.keys().isdisjoint(fixed):
                    rows[at] = both, values | fixed
                    break
            else:
                rows.append((box, fixed))
        return (space.example(box) | values for box, values in rows)

    def _probes_of_leaves(self) -> Iterator[tuple[Box, Row]]:
        space, tried = self.space, set[object]()
        for rule, box in zip(self.rule_set.rules, self.boxes, strict=False):
            if space.is_empty(box):
                continue
            yield box, {}
            for test in (test for test in rule.conditions if id(test) not in tried):
                name, axis = test.column, space.axes[test.column]
                tried.add(id(test))
                for value in _values_around(test, axis):
                    if (name, value) not in tried:
                        tried.add((name, value))
                        yield space.with_mask(box, name, 1 << axis.bit_of(value)), {name: value}

    def _around(
        self, test: Condition, others: _Tests, siblings: list[_Tests], position: int, reached: Row
    ) -> Iterator[Row]:
        """Rows on each side of one test, in which the rest of its rule lets it decide."""
        space, name, axis = self.space, test.column, self.space.axes[test.column]
        context, apart = (
            space.box(others, self.columns),
            [space.box(one, self.columns) for one in siblings],
        )
        if siblings:
            passing = context & space.box([test], self.columns)
            yield (reached := self._row(passing, position, apart, _STEPS_TO_REACH))
        if name in reached:
            for value in _values_around(test, axis):
                is_tiny = isinstance(value, float) and 0 < abs(value) < sys.float_info.min
                if is_tiny and name in self.rule_set.operands:
                    value = math.copysign(_NEAR_ZERO, value)
                box = space.with_mask(context, name, 1 << axis.bit_of(value))
                row = self._row(box, position, apart) if space.budget >= 0 else reached
                yield (row if space.budget >= 0 else reached) | {name: value}
            return
        expression, inverter = expression_of(name), space.solver.inverter
        for bit in dict.fromkeys(map(axis.bit_of, _values_around(test, axis))):
            yield self._row(space.with_mask(context, name, 1 << bit), position, apart)
        goal = space.goal(context, [*self._hiding(position), *apart])
        constants = values_of(test)[:_MOST_VALUES_OF_A_SET]
        yield from edges_of(expression, constants, reached, space.solver, goal)
        yield from gaps_in(expression, reached, inverter)

    def _hiding(self, position: int) -> list[Box]:
        if self._last_hiding[0] != position:
            rivals = self.rule_set.policy.rivals(position, len(self.rule_set.rules))
            self._last_hiding = position, [self.boxes[rival] for rival in rivals]
        return self._last_hiding[1]

    def _row(
        self, box: Box, position: int, apart: Sequence[Box] = (), n_steps: int = _STEPS_TO_VARY
    ) -> Row:
        """A row in the box, which avoids as much as it can."""
        space, hiding = self.space, self._hiding(position)
        with suppress(OutOfBudgetError):
            for avoiding in [[*hiding, *apart], hiding] if apart else [hiding]:
                if (row := space.row_in(box, avoiding, n_steps=n_steps)) is not None:
                    return row
        row = space.example(box)
        if space.has_derived:
            return space.solver.solve(space.goal(box), row, _STEPS_TO_VARY) or row
        return row


def _in_context(conditions: _Tests) -> Iterator[tuple[Condition, _Tests, list[_Tests]]]:
    """Yield each test, with the conditions beside it and the alternatives that are not its own."""
    for condition in conditions:
        others = tuple(other for other in conditions if other is not condition)
        if not (alternatives := alternatives_of(condition)):
            yield condition, others, []
        for alternative in alternatives:
            siblings = [other for other in alternatives if other is not alternative]
            for test, beside, inner_siblings in _in_context(alternative):
                yield test, (*others, *beside), [*siblings, *inner_siblings]


def readable_probes(rule_set: RuleSet, has_infinity: bool = True) -> list[dict[str, Any]]:
    """Return the probe rows as a table would store them, with only the tested columns."""
    limited = [column for column in rule_set.used_columns if column.most_stored is not None]
    return [
        row | {column.name: _clipped(row[column.name], column) for column in limited}
        for row in probe_rows(rule_set)
        if has_infinity or not {math.inf, -math.inf}.intersection(row.values())
    ]


def _clipped(value: Any, column: Column) -> Any:
    """Clip a probe to the column's limit on stored percentages.

    Every output refuses a value past that limit, so there would be nothing to compare.
    """
    most = column.most_stored
    return value if most is None or value is None else min(max(value, -most), most) * 1.0


def _around_cut_off(rule_set: RuleSet, cut_off: int) -> Iterator[dict[str, Any]]:
    """Yield a row on each side of the cut-off, one just on it, and one a point below it."""
    space = RowSpace(rule_set)
    (points,) = sums_of(space, rule_set)
    reached = Inequality(points, cut_off)
    exactly = (
        [Inequality(points, n), Inequality(points, n + 1).opposite] for n in (cut_off, cut_off - 1)
    )
    for inequalities in [reached], [reached.opposite], *exactly:
        space.budget = _BUDGET_FOR_A_TOTAL
        with suppress(OutOfBudgetError):
            boxes = all_satisfying(space, inequalities, space.everything)
            rows = map(space.row_in, islice(boxes, _MOST_BOXES_FOR_A_TOTAL))
            yield from islice(filter(None, rows), 1)


def _values_around(condition: Condition, axis: Axis) -> Iterator[Any]:
    """Yield the missing value, and each of the condition's constants with its neighbours."""
    yield None
    if axis.column.kind is Kind.TEXT:
        yield from ["never seen"] + [""] * axis.column.empty_is_value
    for value in values_of(condition)[:_MOST_VALUES_OF_A_SET]:
        typed = as_kind(value, axis.column.kind)
        if isinstance(typed, str):
            is_guarded = axis.column.notation.refuses_lookalikes
            lookalikes = () if is_guarded else (typed.swapcase(), typed + " ")
            yield from (text for text in (typed, *lookalikes) if text.strip())
            continue
        bit = axis.bit_of(typed)
        below, above = (
            next(filter(None, map(axis.atoms.__getitem__, bits)), None)
            for bits in (range(bit - 1, 0, -1), range(bit + 1, axis.width))
        )
        yield from (below and below.last, axis.atoms[bit] and typed, above and above.first)
