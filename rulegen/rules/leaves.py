"""The leaf that each row reaches in each tree of an ensemble, and the totals that follow."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Values
from rulegen.rules.points import bases_of, scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.trees import RuleTree
from rulegen.support.arrays import Codes, Ints


class Reached(NamedTuple):
    """Some trees of one score. In tree t, row r matches the rule `positions[t, leaves[r, t]]`.

    A large tree may be given as several. The position after the last rule's stands for no rule.
    """

    positions: Ints
    leaves: NDArray[Any]


def leaves_reached(
    rule_set: RuleSet, columns: Mapping[str, Values], n_rows: int
) -> Iterator[Reached]:
    if index := rule_set.match_index:
        return leaves_of_atoms(rule_set, index.atoms(columns, n_rows))
    return (_walked(tree, len(rule_set.rules), columns, n_rows) for tree in rule_set.trees)


def leaves_of_atoms(rule_set: RuleSet, atoms: Codes) -> Iterator[Reached]:
    assert rule_set.match_index
    return (Reached(one.positions, one.first_matches(atoms)) for one in rule_set.match_index.blocks)


def totals_of_leaves(rule_set: RuleSet, reached: Iterable[Reached], n_rows: int) -> Ints:
    """As (rows, scores)."""
    scale, totals = scale_of(rule_set), bases_of(rule_set, n_rows)
    for positions, leaves in reached:
        cells = leaves + np.arange(0, positions.size, positions.shape[1])
        points = rule_set.points_by_position.take(positions).take(cells)
        totals[scale.position_of(rule_set.rules[positions[0, 0]])] += points.sum(axis=1)
    return totals.T


def _walked(tree: RuleTree, no_rule: int, columns: Mapping[str, Values], n_rows: int) -> Reached:
    """Send the rows down the tree, so that each meets only the tests on its way."""
    number_of = {id(leaf): number for number, leaf in enumerate(tree.leaves)}
    leaves, pending = np.empty(n_rows, dtype=np.intp), [(tree.branches, np.arange(n_rows))]
    while pending:
        branches, left = pending.pop()
        for conditions, then in branches:
            passed = np.ones(len(left), dtype=np.bool_)
            for test in conditions:
                passed &= test.matches(columns[test.column].take(left))
            taken, left = left[passed], left[~passed]
            if isinstance(then, Rule):
                leaves[taken] = number_of.get(id(then), len(number_of))
            elif len(taken):
                pending.append((then, taken))
            if not len(left):
                break
    return Reached(np.array([[*tree.positions, no_rule]]), leaves[:, np.newaxis])
