"""Counting what each rule meets. Statistics and evaluations both come from these counts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Label
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide, matches
from rulegen.support.arrays import Floats

# The first columns of a tally. One for each class follows, or in regression these of the errors.
ROWS, LABELLED, SUMS = 0, 1, 2
WEIGHT, ERROR, SQUARED, ABSOLUTE = range(4)


class Tally(NamedTuple):
    """A line for each rule and the default: of the rows that it decided, and that it describes.

    A rule describes the rows that it decides or, under voting or if asked, all that it matches.
    """

    decided: Floats
    described: Floats

    @property
    def n_rows(self) -> int:
        return int(self.decided[:, ROWS].sum())

    @property
    def n_labelled(self) -> int:
        return int(self.decided[:, LABELLED].sum())


class Counted(NamedTuple):
    """`classes` are the rule set's, and then any others that the rows have."""

    tally: Tally
    classes: tuple[Label, ...]


def tally(
    rule_set: RuleSet,
    rows: Rows,
    outcomes: NDArray[Any],
    weights: Floats,
    n_classes: int,
    matching: bool = False,
) -> Tally:
    """`outcomes` are class positions or numbers. A row without one has the weight zero."""
    positions, size = decide(rule_set, rows).positions, len(rule_set.with_default)

    def count(groups: NDArray[np.intp], chosen: NDArray[np.intp] | slice, n_groups: int) -> Floats:
        row_weights, actual = weights[chosen], outcomes[chosen]
        columns = [np.bincount(groups, w, n_groups) for w in (None, row_weights > 0)]
        if n_classes:
            by_class = np.bincount(groups * n_classes + actual, row_weights, n_groups * n_classes)
            return np.column_stack([*columns, by_class.reshape(n_groups, n_classes)]).astype(
                np.float64
            )
        errors = actual - np.array([rule.outcome for rule in rule_set.with_default])[groups]
        terms = (
            row_weights,
            row_weights * errors,
            row_weights * errors**2,
            row_weights * np.abs(errors),
        )
        return np.column_stack(
            [*columns, *(np.bincount(groups, t, n_groups) for t in terms)]
        ).astype(np.float64)

    decided = count(positions, slice(None), size)
    if not (matching or rule_set.policy.shares_rows):
        return Tally(decided, decided)
    matched = (np.flatnonzero(matches(rule, rows)) for rule in rule_set.rules)
    return Tally(
        decided,
        np.vstack([*(count(np.zeros_like(chosen), chosen, 1) for chosen in matched), decided[-1:]]),
    )


def measured(rule_set: RuleSet, counts: Tally) -> RuleSet:
    """The same logic, with these statistics."""
    out_of = counts.n_labelled if rule_set.policy.shares_rows else None
    rules = []
    for rule, line in zip(rule_set.with_default, counts.described.tolist(), strict=True):
        statistics, sums = Statistics(int(line[LABELLED]), out_of=out_of), line[SUMS:]
        if rule_set.classes:
            statistics = replace(
                statistics, class_weights=tuple(round(weight, 3) for weight in sums)
            )
        elif statistics.rows:
            shift = sums[ERROR] / sums[WEIGHT]
            variance = sums[SQUARED] / sums[WEIGHT] - shift**2
            # What is left of a constant target is rounding.
            deviation = variance**0.5 if variance > 1e-12 * shift**2 else 0.0
            mean = float(rule.outcome) + shift
            # A narrow spread far from zero needs more digits.
            digits = min(max(6, len(f"{abs(mean) / deviation:.0f}") + 3), 15) if deviation else 12
            statistics = replace(
                statistics, mean=float(f"{mean:.{digits}g}"), deviation=float(f"{deviation:.4g}")
            )
        rules.append(replace(rule, statistics=statistics))
    return replace(rule_set, rules=tuple(rules[:-1]), default=rules[-1])
