"""Sums over the rows of each rule, from which both statistics and evaluations are computed.

Sums are all that an engine has to send back, so memory and engines share every later step.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.all_matches import all_matches
from rulegen.rules.columns import Label
from rulegen.rules.points import predictions_at, probabilities_at, scale_of
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import ROWS_AT_ONCE, Rows, Totals, decide
from rulegen.support.arrays import Floats, Ints

# The columns of a tally: the number of rows, the number that have a true outcome, and then sums.
ROWS, LABELLED, SUMS = 0, 1, 2
# With classes, the sums are the weight of each class. In regression they start with the sums of w,
# w * e, w * e**2 and w * |e|, where w is a row's weight and e = true value - prediction.
WEIGHT, ERROR, SQUARED, ABSOLUTE = range(4)
# Then come those of w times the prediction, the true value's square, and its deviance from the
# prediction and from 1. The last is the weight of the rows for which the loss has no deviance.
EXPECTED, ACTUAL_SQUARED, DEVIANCE, DEVIANCE_FROM_ONE, NOT_TAKEN = range(4, 9)
N_NUMBER_SUMS = 9
# Under a card that multiplies, nearly every row has a total of its own. So totals are rounded to a
# multiple of this before they are counted, which joins predictions that are within 0.075%.
POINTS_IN_A_LINE = 2**30


class Tally(NamedTuple):
    """Two tables of counts, each with a line for each rule and a last one for the default.

    `decided` counts each row once, under the rule that decides it. `described` is what a rule's
    statistics come from. It is the same table, unless rules vote or `matching` was asked for. Then
    a rule's line counts all the rows that it matches.

    No rule decides in a scorecard. There, `decided` has a line for each distinct total in `totals`,
    and the default's line of `described` counts all rows.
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
    """A tally and its `classes`: the rule set's, and then any others that the rows have."""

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
    """Count rows in memory. `outcomes` are the positions of the true classes, or true numbers.

    A row without a true outcome must have the weight zero, as the last one here has:

    >>> from rulegen import parse
    >>> rules = parse('IF age < 21 THEN "bad" ELSE "good"')
    >>> rows = Rows.of(rules.used_columns, [{"age": age} for age in (18, 19, 40, 50)])
    >>> tally(rules, rows, np.array([0, 1, 1, 0]), np.array([1, 1, 1, 0.0]), n_classes=2).decided
    array([[2., 2., 1., 1.],
           [2., 1., 0., 1.]])
    """
    if rows.count > ROWS_AT_ONCE and not rule_set.scale:
        parts = [
            tally(rule_set, block, outcomes[some], weights[some], n_classes, matching)[:2]
            for some, block in rows.blocks()
        ]
        return Tally(*np.sum(parts, axis=0))
    decisions = decide(rule_set, rows)
    predicted = np.zeros(0) if n_classes else np.nan_to_num(decisions.prediction.astype(np.float64))
    of_loss = [] if n_classes else _of_loss(rule_set, outcomes, predicted)

    def count(
        groups: NDArray[np.intp], chosen: NDArray[np.intp] | slice, n_groups: int, own: float | None
    ) -> Floats:
        """Sum the `chosen` rows by group. Errors are from a rule's `own` number, if given."""
        row_weights, actual = weights[chosen], outcomes[chosen]
        columns = [np.bincount(groups, w, n_groups) for w in (None, row_weights > 0)]
        if n_classes:
            by_class = np.bincount(groups * n_classes + actual, row_weights, n_groups * n_classes)
            columns.append(by_class.reshape(n_groups, n_classes))
        else:
            errors = actual - (predicted[chosen] if own is None else own)
            terms = 1, errors, errors**2, np.abs(errors), *(one[chosen] for one in of_loss)
            columns += [np.bincount(groups, row_weights * term, n_groups) for term in terms]
        return np.column_stack(columns).astype(np.float64)

    # A scorecard's rules and its base predict nothing by themselves.
    of_base = 0.0 if rule_set.scale else None
    decided = described = count(decisions.positions, slice(None), len(rule_set.rules) + 1, of_base)
    if matching or rule_set.policy.shares_rows:
        described = np.zeros_like(decided)
        for positions, groups, chosen in all_matches(rule_set, rows):
            own = None if n_classes else rule_set.rules[positions[0]].number
            described[positions] = count(groups, chosen, len(positions), own)
        described[-1] = decided[-1]
    if not isinstance(decisions, Totals):
        return Tally(decided, described)
    by_row = decisions.totals
    if scale_of(rule_set).multiplies:
        by_row = (by_row + POINTS_IN_A_LINE // 2) // POINTS_IN_A_LINE * POINTS_IN_A_LINE
    # Sorting whole rows is slow, and most scorecards have one score.
    totals, groups = np.unique(by_row, return_inverse=True, axis=0 if by_row.shape[1] > 1 else None)
    totals = totals.reshape(-1, by_row.shape[1])
    return Tally(count(groups.ravel(), slice(None), len(totals), None), described, totals)


def _of_loss(rule_set: RuleSet, actual: Floats, predicted: Floats) -> list[Floats]:
    """By row, the terms from EXPECTED on."""
    loss = rule_set.measured_loss
    is_taken = loss.can_take(actual) & ((predicted > 0) | (not loss.power))
    taken, means = np.where(is_taken, actual, 1.0), np.where(is_taken, predicted, 1.0)
    deviances = loss.deviances(taken, means), loss.deviances(taken, 1.0)
    return [predicted, np.square(actual, dtype=np.float64), *deviances, 1.0 - is_taken]


def predictions_of(rule_set: RuleSet, counts: Tally) -> list[Label | None]:
    """Return the prediction for each line of `counts.decided`."""
    if counts.totals is None:
        return [rule.outcome for rule in rule_set.with_default]
    predictions: list[Label | None] = predictions_at(rule_set, counts.totals).tolist()
    return predictions


def numeric_predictions(rule_set: RuleSet, counts: Tally) -> tuple[Floats, Floats]:
    """In regression, return the predictions and their lines, without those that are MISSING."""
    predictions = np.array(predictions_of(rule_set, counts), dtype=np.float64)
    if rule_set.scale and rule_set.scale.multiplies:
        sums = counts.decided[:, SUMS:]
        np.divide(sums[:, EXPECTED], sums[:, WEIGHT], out=predictions, where=sums[:, WEIGHT] > 0)
    return predictions[~np.isnan(predictions)], counts.decided[~np.isnan(predictions)]


def n_undecided(rule_set: RuleSet, counts: Tally) -> int:
    predicts_nothing = [outcome is None for outcome in predictions_of(rule_set, counts)]
    return int(counts.decided[predicts_nothing, ROWS].sum())


def class_probabilities(rule_set: RuleSet, counts: Tally, label: Label) -> list[float] | None:
    """Return the class's probability for each line of `counts.decided`, or None if one lacks it."""
    known = [shares for rule in rule_set.with_default if (shares := rule_set.probabilities(rule))]
    if counts.totals is not None:
        known = probabilities_at(rule_set, counts.totals).tolist()
    if label not in rule_set.classes or len(known) < len(counts.decided):
        return None
    return [shares[rule_set.classes.index(label)] for shares in known]


def measured(rule_set: RuleSet, counts: Tally) -> RuleSet:
    """Return the same rules, with statistics from these counts."""
    out_of = counts.n_labelled if rule_set.policy.shares_rows else None
    rules = []
    for rule, line in zip(rule_set.with_default, counts.described.tolist(), strict=True):
        sums = line[SUMS:]
        weights = tuple([round(n, 3) for n in sums]) if rule_set.classes else ()
        statistics = Statistics(int(line[LABELLED]), weights, out_of=out_of)
        if statistics.rows and not rule_set.classes:
            shift = sums[ERROR] / sums[WEIGHT]
            variance = sums[SQUARED] / sums[WEIGHT] - shift**2
            # A constant target leaves a tiny variance, which is only rounding error.
            deviation = variance**0.5 if variance > 1e-12 * shift**2 else 0.0
            mean = rule.number + shift
            # A narrow spread far from zero needs more digits.
            digits = min(max(6, len(f"{abs(mean) / deviation:.0f}") + 3), 15) if deviation else 12
            statistics = replace(
                statistics, mean=float(f"{mean:.{digits}g}"), deviation=float(f"{deviation:.4g}")
            )
        rules.append(replace(rule, statistics=statistics))
    return replace(rule_set, rules=tuple(rules[:-1]), default=rules[-1])


def saved_class_weights(rule_set: RuleSet) -> Floats:
    """The statistics of the rules and the default, as (rules, classes). All must have some."""
    known = (rule.statistics for rule in rule_set.with_default)
    return np.array([statistics.class_weights for statistics in known if statistics])
