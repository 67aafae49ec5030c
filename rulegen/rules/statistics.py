"""Measuring each rule on labelled rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.conditions import Mask
from rulegen.rules.ruleset import Policy, RuleSet, Statistics
from rulegen.rules.scoring import Decisions, Rows, decide, matches


def rule_rows(decisions: Decisions, rows: Rows) -> Iterator[Mask]:
    """For each rule and then the default, the rows that its statistics describe."""
    rule_set = decisions.rule_set
    for position, rule in enumerate(rule_set.with_default):
        if rule_set.policy is Policy.VOTE and rule is not rule_set.default:
            yield matches(rule, rows)
        else:
            yield decisions.positions == position


def with_statistics(
    rule_set: RuleSet, rows: Rows, outcomes: NDArray[Any], weights: NDArray[np.float64]
) -> RuleSet:
    """The same logic, measured. `outcomes` are class positions, or the target's numbers."""
    measured = [
        replace(rule, statistics=_measure(outcomes[own], weights[own], len(rule_set.classes)))
        for rule, own in zip(
            rule_set.with_default, rule_rows(decide(rule_set, rows), rows), strict=True
        )
    ]
    return replace(rule_set, rules=tuple(measured[:-1]), default=measured[-1])


def _measure(outcomes: NDArray[Any], weights: NDArray[np.float64], n_classes: int) -> Statistics:
    if n_classes:
        totals = np.bincount(outcomes, weights, minlength=n_classes)
        return Statistics(len(outcomes), tuple(round(float(total), 3) for total in totals))
    if not len(outcomes):
        return Statistics(0)
    mean = np.average(outcomes, weights=weights)
    deviation = np.sqrt(np.average((outcomes - mean) ** 2, weights=weights))
    return Statistics(len(outcomes), mean=float(f"{mean:.6g}"), deviation=float(f"{deviation:.4g}"))
