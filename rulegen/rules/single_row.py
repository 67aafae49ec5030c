"""The decision for one row of plain Python values, without the cost of making columns of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rulegen.rules.leaves import leaves_of_atoms, totals_of_leaves
from rulegen.rules.points import steps_at
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, Rows, Totals, matched_rows, winner_of_vote


def decide_one(
    rule_set: RuleSet, matching: Iterable[int], row: Mapping[str, object] | None = None
) -> Decisions:
    """For a single row, from the positions of the rules that it matches, in their order.

    Only reasons and slopes need the `row` itself.
    """
    rules = rule_set.rules
    if rule_set.policy.is_ordered:
        return Decisions(rule_set, np.array([next(iter(matching), len(rules))], dtype=np.intp))
    positions = list(matching)
    if rule_set.scale:
        matched = np.zeros((len(rules), 1), dtype=np.bool_)
        matched[positions] = True
        cells = row or {}
        is_missing = np.array([cell is None for cell in cells.values()])[:, np.newaxis]
        steps = {
            at: steps_at(
                rule_set, rules[at], [cells[rules[at].conditions[0].column] if met else slope.start]
            )
            for at, (met,) in enumerate(matched if rule_set.has_slopes else ())
            if (slope := rules[at].slope)
        }
        return Totals.of(rule_set, matched, dict(zip(cells, is_missing, strict=True)), steps)
    voters, met = [rules[at] for at in positions], np.ones(1, dtype=np.bool_)
    winner = winner_of_vote(voters, rule_set.classes, lambda rule: met, 1)
    return Decisions(rule_set, np.array([*positions, len(rules)], dtype=np.intp)[winner])


def decide_one_by_tree(rule_set: RuleSet, row: Mapping[str, Any]) -> Decisions:
    """For a single row of an ensemble that has an index, and no derived values."""
    assert rule_set.match_index
    reached = leaves_of_atoms(rule_set, rule_set.match_index.atoms_of_one(row))
    is_missing = np.array([cell is None for cell in row.values()])[:, np.newaxis]
    return Totals(
        rule_set,
        np.array([len(rule_set.rules)], dtype=np.intp),
        lambda: matched_rows(rule_set, Rows.of(rule_set.used_columns, [row])),
        totals_of_leaves(rule_set, reached, 1),
        dict(zip(row, is_missing, strict=True)),
    )
