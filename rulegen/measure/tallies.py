"""Counting what each rule meets. Statistics and evaluations both come from these counts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Label
from rulegen.rules.points import predictions_at, probabilities_at
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide, matches
from rulegen.support.arrays import Floats, Ints

# The first columns of a tally. One for each class follows, or in regression these of the errors.
ROWS, LABELLED, SUMS = 0, 1, 2
WEIGHT, ERROR, SQUARED, ABSOLUTE = range(4)


class Tally(NamedTuple):
    """A line for each rule and the default: of the rows that it decided, and that it describes.

    A rule describes the rows that it decides or, under voting or if asked, all that it matches.
    Of a scorecard, `decided` has a line for each of the `totals` in place of that, and the default
    describes all rows.
    """

    decided: Floats
    described: Floats
    totals: Ints | None = None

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
    decisions, stated = decide(rule_set, rows), [rule.outcome for rule in rule_set.with_default]

    def count(
        groups: NDArray[np.intp], chosen: NDArray[np.intp] | slice, said: list[Label | None]
    ) -> Floats:
        """`said` has each group's outcome."""
        row_weights, actual, n_groups = weights[chosen], outcomes[chosen], len(said)
        columns = [np.bincount(groups, w, n_groups) for w in (None, row_weights > 0)]
        if n_classes:
            by_class = np.bincount(groups * n_classes + actual, row_weights, n_groups * n_classes)
            columns.append(by_class.reshape(n_groups, n_classes))
        else:
            errors = actual - np.array([number or 0 for number in said])[groups]
            terms = 1, errors, errors**2, np.abs(errors)
            columns += [np.bincount(groups, row_weights * term, n_groups) for term in terms]
        return np.column_stack(columns).astype(np.float64)

    decided = described = count(decisions.positions, slice(None), stated)
    if matching or rule_set.policy.shares_rows:
        matched = ((np.flatnonzero(matches(rule, rows)), [rule.outcome]) for rule in rule_set.rules)
        lines = (count(np.zeros_like(chosen), chosen, said) for chosen, said in matched)
        described = np.vstack([*lines, decided[-1:]])
    if not isinstance(decisions, Totals):
        return Tally(decided, described)
    by_row = decisions.totals
    # Sorting whole rows is slow, and most scorecards have one score.
    totals, groups = np.unique(by_row, return_inverse=True, axis=0 if by_row.shape[1] > 1 else None)
    totals = totals.reshape(-1, by_row.shape[1])
    said = predictions_at(rule_set, totals).tolist()
    return Tally(count(groups.ravel(), slice(None), said), described, totals)


def said_by(rule_set: RuleSet, counts: Tally) -> list[Label | None]:
    """The prediction for each line of the rows that were decided."""
    if counts.totals is None:
        return [rule.outcome for rule in rule_set.with_default]
    said: list[Label | None] = predictions_at(rule_set, counts.totals).tolist()
    return said


def numbers_said(rule_set: RuleSet, counts: Tally) -> tuple[Floats, Floats]:
    """In regression, those predictions and their lines, without the ones that give no decision."""
    said = np.array(said_by(rule_set, counts), dtype=np.float64)
    return said[~np.isnan(said)], counts.decided[~np.isnan(said)]


def n_undecided(rule_set: RuleSet, counts: Tally) -> int:
    is_silent = [outcome is None for outcome in said_by(rule_set, counts)]
    return int(counts.decided[is_silent, ROWS].sum())


def chances_of(rule_set: RuleSet, counts: Tally, label: Label) -> list[float] | None:
    """The probability of the class for each of those lines, if all have one."""
    known = [shares for rule in rule_set.with_default if (shares := rule_set.probabilities(rule))]
    if counts.totals is not None:
        known = probabilities_at(rule_set, counts.totals).tolist()
    if label not in rule_set.classes or len(known) < len(counts.decided):
        return None
    return [shares[rule_set.classes.index(label)] for shares in known]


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
            mean = rule.number + shift
            # A narrow spread far from zero needs more digits.
            digits = min(max(6, len(f"{abs(mean) / deviation:.0f}") + 3), 15) if deviation else 12
            statistics = replace(
                statistics, mean=float(f"{mean:.{digits}g}"), deviation=float(f"{deviation:.4g}")
            )
        rules.append(replace(rule, statistics=statistics))
    return replace(rule_set, rules=tuple(rules[:-1]), default=rules[-1])
