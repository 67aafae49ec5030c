"""All the rows that each rule matches, whether or not it decides them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.leaves import leaves_reached
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, matches
from rulegen.support.arrays import Ints


class Matches(NamedTuple):
    """Some rules that share no row. Row `rows[i]` matches the rule `positions[groups[i]]`.

    The position after the last rule's stands for no rule.
    """

    positions: Ints
    groups: NDArray[Any]
    rows: NDArray[np.intp] | slice


def all_matches(rule_set: RuleSet, rows: Rows) -> Iterator[Matches]:
    """An ensemble's come tree by tree, and any others rule by rule."""
    rows = rows.with_derived(rule_set)
    if rule_set.trees:
        for positions, leaves in leaves_reached(rule_set, rows.columns, rows.count):
            for of_tree, groups in zip(positions, np.ascontiguousarray(leaves.T), strict=True):
                yield Matches(of_tree, groups.astype(np.intp), slice(None))
        return
    for position, rule in enumerate(rule_set.rules):
        chosen = np.flatnonzero(matches(rule, rows))
        yield Matches(np.array([position]), np.zeros_like(chosen), chosen)


def matching_positions(rule_set: RuleSet, rows: Rows) -> list[int]:
    """Those of the rules that some row matches."""
    found = np.zeros(len(rule_set.rules) + 1, dtype=np.bool_)
    for positions, groups, _ in all_matches(rule_set, rows):
        found[positions[np.bincount(groups).nonzero()]] = True
    return [*np.flatnonzero(found[:-1]).tolist()]
