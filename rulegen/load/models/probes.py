"""Rows that reach an imported model's leaves, and lie on and beside its thresholds.

`logic/probes.py` searches for such rows, which would take too long for thousands of leaves. Here
every cell is drawn from the values next to its column's thresholds, so each row probes each tree.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from rulegen.load.models.samples import StoredType, unseen_beside
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition, Range, values_of
from rulegen.rules.lines import LinearTerm
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import is_missing

# Each rule gets a row of its own. Above the limit a sample of them does, which bounds the cost.
_LEAST_ROWS, _MOST_ROWS = 500, 5_000
# Missing values are easily read wrongly, so they are drawn more often than any other value.
_SHARE_MISSING = 0.15
# What rounds to a marker: within the precision of 4 bytes or, in LightGBM, within 1e-35 of zero.
_FLOAT_ROUNDING, _TINY = 2**-23, 2e-35
# A threshold is tried itself, and on each side.
_AROUND = 3
# A linear term is tried where the model has usual values, and on to a hundred times as far.
_SHARES_OF_THE_REACH = (-1e-4, -1e-6, -3e-7, -1e-7, 0, 1e-7, 3e-7, 1e-6, 1e-4)
# A library may refuse a missing or unseen value. These are the columns and values to try.
TrialCells = list[tuple[str, Any]]


def probe_cells(
    rule_set: RuleSet,
    columns: Sequence[Column],
    storage: Mapping[str, StoredType],
    markers: Sequence[float],
    accepted: Callable[[TrialCells], TrialCells],
) -> dict[str, list[Any]]:
    """Draw the cells of these columns. `markers` are numbers that may stand for missing."""
    thresholds: defaultdict[str, set[Any]] = defaultdict(set)
    for test in {id(test): test for rule in rule_set.rules for test in rule.conditions}.values():
        if isinstance(test, Range):
            thresholds[test.column].update(values_of(test))
    for rule in rule_set.rules if rule_set.n_linear_terms else ():
        if isinstance(term := rule.slope, LinearTerm):
            name = rule.conditions[0].column
            distances = (share * rule_set.reaches[name] for share in _SHARES_OF_THE_REACH)
            thresholds[name].update(term.start + x for x in distances)
    values: dict[str, list[Any]] = {}
    trials: TrialCells = []
    for column in columns:
        name, stored = column.name, storage[column.name]
        values[name], unusual = _values(column, stored, {0.0, *markers, *thresholds[name]})
        trials += [(name, value) for value in (*unusual, *stored.nulls)]
    nulls: dict[str, list[Any]] = {name: [] for name in values}
    for name, value in accepted(trials):
        (nulls if is_missing(value) else values)[name].append(value)
    for column in columns:
        if column.kind is Kind.NUMBER:
            values[column.name].sort()

    random = Random(0)
    count = min(max(len(rule_set.rules), _LEAST_ROWS), _MOST_ROWS)
    cells = {}
    for name, present in values.items():
        weights = [(1 - _SHARE_MISSING) / len(present) for _ in present]
        weights += [_SHARE_MISSING / len(nulls[name]) for _ in nulls[name]]
        if weights:
            cells[name] = random.choices([*present, *nulls[name]], weights, k=count)
    inside: dict[int, list[Any]] = {}
    for row, rule in enumerate(random.sample(rule_set.rules, min(len(rule_set.rules), count))):
        for test in rule.conditions:
            if id(test) not in inside:
                inside[id(test)] = _just_inside(test, values[test.column], nulls[test.column])
            if inside[id(test)]:
                cells[test.column][row] = random.choice(inside[id(test)])
    return cells


def _values(column: Column, stored: StoredType, edges: set[float]) -> tuple[list[Any], list[Any]]:
    """Values that the column's type holds: those that the library takes, and those it may not."""
    if stored.categories is not None:
        return sorted(stored.categories), []
    if column.kind is Kind.BOOLEAN:
        return [False, True], []
    known: list[Any] = list(column.categories)
    if column.kind is Kind.TEXT:
        others = [unseen_beside(known), f" {known[0]} ", ""] if known else ["text"]
        return known, [text for text in others if text not in column.category_set]
    if known:
        held = [value for value in _held(known, stored) if value in column.category_set]
        return held, _held([unseen_beside(known)], stored)
    near = _held((x for edge in edges if math.isfinite(edge) for x in stored.around(edge)), stored)
    # A marker is one number, where the library also takes those that round to it. See Leaves.
    for marker in column.marker_numbers.values():
        near = [
            x
            for x in near
            if x == marker or not math.isclose(x, marker, rel_tol=_FLOAT_ROUNDING, abs_tol=_TINY)
        ]
    # A library may refuse a value at which one of its steps has no result, such as 0 for a
    # logarithm. Those lie at zero, or around the outermost thresholds.
    outermost = {*near[:_AROUND], *near[-_AROUND:]}
    unusual = [x for x in near if x in outermost or abs(x) < _TINY]
    return sorted(set(near) - set(unusual)), unusual


def _held(numbers: Iterable[Any], stored: StoredType) -> list[Any]:
    """The finite numbers as the column's type has them, in order."""
    if stored.kind in "iu":
        limits = np.iinfo(stored.dtype)
        return sorted({int(x) for x in numbers if limits.min <= x <= limits.max})
    if stored.kind == "O":
        return sorted(set(numbers))
    values = np.unique(np.array(list(numbers), dtype=stored.float_type))
    return list(values[np.isfinite(values)].tolist())


def _just_inside(test: Condition, values: list[Any], nulls: list[Any]) -> list[Any]:
    """Values that pass. Those just outside a range are just inside the neighbouring leaf's."""
    passing = [value for value in values if test.passes(value)]
    if isinstance(test, Range):
        passing = passing[:1] * bool(test.low) + passing[-1:] * bool(test.high)
    return passing + nulls * test.passes(None)
