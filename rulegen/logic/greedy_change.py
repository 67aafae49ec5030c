"""A small change to a row that gives it another outcome in an ensemble.

Thousands of leaves overlap in too many ways for the search in nearest.py, but rows are quick to
score. So every other value of every column is tried at once. If one of them gives another outcome,
the nearest is the smallest change. Otherwise the one that makes the present class least likely is
kept, and the next round starts from it. The result may then change more columns than it has to.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.logic.inverting import Row
from rulegen.logic.nearest import Alternative, distance_to, edit_within
from rulegen.logic.space import Space
from rulegen.rules.axes import Atom, bits_of
from rulegen.rules.columns import Label, Values
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, Rows, decide
from rulegen.support.arrays import Floats

# Advice to change more columns than this would help nobody.
_MOST_COLUMNS = 10


class _Choices(NamedTuple):
    """The values that a column may be given. The first is the row's own."""

    bits: list[int]
    values: Values
    distances: Floats


def greedy_change(rule_set: RuleSet, row: Row, outcome: Label | None) -> Alternative | None:
    """The rules must test only the table's own columns."""
    axes, choices = Space(rule_set).axes, {}
    for column in rule_set.used_columns:
        axis, own = axes[column.name], row[column.name]
        others = bits_of(axis.possible & ~(1 << axis.bit_of(own)))
        choices[column.name] = _Choices(
            [axis.bit_of(own), *others],
            Values.of(column, [own, *(axis.atom(bit).example for bit in others)]),
            np.array([0.0, *(distance_to(axis, own, bit) for bit in others)]),
        )
    chosen = dict.fromkeys(choices, 0)

    def tried(names: list[str]) -> tuple[list[tuple[str, int]], Decisions]:
        """Score the row as it now is, with each choice of each of these columns in turn."""
        moves = [(name, at) for name in names for at in range(len(choices[name].bits))]
        taken, start = {name: np.full(len(moves), at) for name, at in chosen.items()}, 0
        for name in names:
            count = len(choices[name].bits)
            taken[name][start : start + count], start = np.arange(count), start + count
        columns = {name: choices[name].values.take(at) for name, at in taken.items()}
        return moves, decide(rule_set, Rows(columns, len(moves)))

    changed: list[str] = []
    while free := [name for name in choices if name not in changed]:
        moves, decisions = tried(free)
        distances = np.concatenate([choices[name].distances for name in free])
        if is_found := (is_other := decisions.outcomes != outcome).any():
            best = np.where(is_other, distances, np.inf).argmin()
        elif rule_set.is_regression or rule_set.gives_actions:
            return None
        else:
            chances = decisions.probabilities[:, rule_set.classes.index(outcome)]
            # Leaving a cell empty is a last resort, so it is no step on the way.
            is_gap = np.array([not choices[name].bits[at] and at > 0 for name, at in moves])
            best = np.lexsort((distances, chances, is_gap))[0]
        name, at = moves[best]
        chosen[name], changed = at, [*changed, name]
        if is_found:
            break
        if not at or len(changed) == _MOST_COLUMNS or not free[1:]:
            return None
    else:
        return None

    # The earlier steps went as far as they could, so each is now taken back as far as it can be.
    for name in changed:
        outcomes = tried([name])[1].outcomes
        chosen[name] = int(np.where(outcomes != outcome, choices[name].distances, np.inf).argmin())
    changed = [name for name in changed if chosen[name]]
    edits = []
    for name in changed:
        bits, outcomes = choices[name].bits, tried([name])[1].outcomes
        bit, new_outcome = bits[chosen[name]], outcomes[chosen[name]]
        # Any value with the same outcome would do, unless other columns move too.
        alike = [bit] if changed[1:] else np.compress(outcomes == new_outcome, bits).tolist()
        edit = edit_within(axes[name], row[name], sum(1 << one for one in alike), bit)
        whole = _nearest_whole(edit.old, axes[name].atom(bit))
        is_alike = whole is not None and axes[name].bit_of(whole) in alike
        edits.append(replace(edit, new=whole) if is_alike else edit)
    return Alternative(edits, None, new_outcome)


def _nearest_whole(old: object, atom: Atom) -> float | None:
    """A model reads counts as floats, so a whole number is kept whole: 5 goes to 3, and not 3.5."""
    if not (isinstance(old, float) and old.is_integer()) or atom.example is None:
        return None
    end, rounded = (atom.first, np.ceil) if atom.example > old else (atom.last, np.floor)
    return None if end is None else float(rounded(end))
