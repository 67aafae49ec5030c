"""Why one row got its outcome, and the least that would have to change for another."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

import numpy as np

from rulegen.logic.axes import MISSING, Axis, bits_of
from rulegen.logic.space import Box, Space
from rulegen.rules.columns import Kind, Label
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.scoring import Rows, Totals, decide, matches
from rulegen.rules.spelling import spell_condition

_MOST_STEPS = 20_000
# A value that is there can be changed more easily than it can be lost.
_DISTANCE_TO_MISSING = 1e6


@dataclass(frozen=True)
class Match:
    rule: int
    name: str | None
    outcome: Label | None
    conditions: list[str]
    columns: list[str]
    points: int | None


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


@dataclass(frozen=True)
class Explanation:
    """`smallest_change` edits the fewest columns, and those by the least.

    None if none was found. In a scorecard the default is `deciding`, the rules that add up to the
    total `points` are `also_matching`, and a change has no rule.
    """

    values: dict[str, Any]
    prediction: Label | None
    confidence: float | None
    deciding: Match
    also_matching: list[Match]
    smallest_change: Alternative | None
    points: int | None
    scale: Scale | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def explain(rule_set: RuleSet, row: Rows) -> Explanation:
    values = {name: column.tolist()[0] for name, column in row.columns.items()}
    decisions = decide(rule_set, row)
    deciding, confidence = (
        rule_set.with_default[int(decisions.positions[0])],
        decisions.confidence[0],
    )
    others = [rule for rule in rule_set.rules if rule is not deciding and matches(rule, row)[0]]
    prediction = decisions.outcomes[0]
    return Explanation(
        values,
        prediction,
        None if np.isnan(confidence) else float(confidence),
        _match(rule_set, deciding),
        [_match(rule_set, rule) for rule in others],
        _Nearest(rule_set, values, prediction).search(),
        int(decisions.points[0]) if rule_set.scale else None,
        rule_set.scale,
    )


def _match(rule_set: RuleSet, rule: Rule) -> Match:
    tests = rule_set.shown(rule)
    return Match(
        rule.id,
        rule.name,
        rule.outcome,
        [*map(spell_condition, tests)],
        [test.column for test in tests],
        rule.votes if rule_set.scale and rule is not rule_set.default else None,
    )


class _Nearest:
    """A best-first search over boxes. Each is judged by its point that is nearest to the row."""

    def __init__(self, rule_set: RuleSet, values: Mapping[str, Any], outcome: Label | None) -> None:
        self.rule_set, self.values, self.outcome = rule_set, values, outcome
        self.rules, self.space = rule_set.with_default, Space(rule_set)
        self.boxes = self.space.boxes(rule_set)
        self.row_bits = {name: axis.bit_of(values[name]) for name, axis in self.space.axes.items()}
        self._moves: dict[tuple[str, int], tuple[float, int]] = {}

    def search(self) -> Alternative | None:
        heap, seen = [(0, 0.0, self.space.everything)], set()
        for _ in range(_MOST_STEPS):
            if not heap:
                break
            *_cost, box = heapq.heappop(heap)
            moves, point = self._moved(box), box
            for name, bit in (
                self.row_bits | {name: bit for name, (_, bit) in moves.items()}
            ).items():
                point = self.space.with_mask(point, name, 1 << bit)
            matching = [index for index, rule_box in enumerate(self.boxes) if not point & ~rule_box]
            rule, outcome = self._deciding(matching)
            if outcome != self.outcome:
                return Alternative(
                    [self._edit(box, name, bit) for name, (_, bit) in moves.items()],
                    rule,
                    outcome,
                )
            for part in self._ways_out(box, matching):
                if part not in seen and not self.space.is_empty(part):
                    seen.add(part)
                    distances = [distance for distance, _ in self._moved(part).values()]
                    heapq.heappush(heap, (len(distances), sum(distances), part))
        return None

    def _deciding(self, matching: list[int]) -> tuple[int | None, Label | None]:
        """The last of the matching rules is the default."""
        rule_set, row = self.rule_set, np.ones(1, dtype=np.bool_)
        if rule_set.scale:
            matched = np.isin(np.arange(len(rule_set.rules)), matching)[:, np.newaxis]
            return None, Totals.of(rule_set, matched).prediction.tolist()[0]
        rules = [self.rules[index] for index in matching]
        (position,) = rule_set.policy.deciding(rules[:-1], rule_set.classes, lambda rule: row, 1)
        return rules[int(position)].id, rules[int(position)].outcome

    def _ways_out(self, box: Box, matching: list[int]) -> Iterator[Box]:
        """Any row with another outcome leaves a rule that counts here, or enters one that would."""
        policy = self.rule_set.policy
        if self.rule_set.scale:
            for index, rule in enumerate(self.rule_set.rules):
                helps = (rule.votes > 0) == (rule.outcome == self.outcome)
                if index in matching and (helps or self.rule_set.is_regression):
                    yield from self.space.escapes(box, self.boxes[index])
                elif index not in matching and (not helps or self.rule_set.is_regression):
                    yield box & self.boxes[index]
            return
        for index in policy.counted(matching):
            yield from self.space.escapes(box, self.boxes[index])
        for index in policy.rivals(matching[0], len(self.rule_set.rules)):
            rule = self.rules[index]
            if index not in matching and (rule.outcome != self.outcome or rule.votes < 0):
                yield box & self.boxes[index]

    def _moved(self, box: Box) -> dict[str, tuple[float, int]]:
        """For each column whose value is not in the box, how far it must go, and to which atom."""
        moves = {}
        for name, axis in self.space.axes.items():
            mask = self.space.mask(box, name)
            if not mask >> self.row_bits[name] & 1:
                if (name, mask) not in self._moves:
                    choices = (
                        (_distance(axis, self.values[name], bit), bit) for bit in bits_of(mask)
                    )
                    self._moves[name, mask] = min(choices)
                moves[name] = self._moves[name, mask]
        return moves

    def _edit(self, box: Box, name: str, bit: int) -> Edit:
        axis = self.space.axes[name]
        new = axis.atom(bit).example
        mask = MISSING if new is None else self.space.mask(box, name) & ~MISSING
        choices = axis.conditions(mask)
        fitting = next(c for c in choices if axis.mask(c, axis.column) >> bit & 1)
        return Edit(name, self.values[name], new, spell_condition(fitting))


def _distance(axis: Axis, value: Any, bit: int) -> float:
    """In spans of the column's thresholds. Another category is one span away."""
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


def _number(value: Any) -> float:
    if isinstance(value, date):
        return (
            value.toordinal() + getattr(value, "hour", 0) / 24 + getattr(value, "minute", 0) / 1440
        )
    return float(value)
