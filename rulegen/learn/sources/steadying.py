"""The outcomes of a list for a number, where the plain means of its rules' rows will not do.

They will not if some amounts are extreme or, under a loss that needs a prediction above zero, if a
rule has only zeros.
"""

from dataclasses import replace

import numpy as np

from rulegen.learn.sources.source import TableSource
from rulegen.measure.tallies import ERROR, EXPECTED, SUMS, WEIGHT
from rulegen.rules.losses import SQUARED
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import decide
from rulegen.support.arrays import sums_by
from rulegen.table.extremes import capped

# As many significant digits as any other outcome has.
_DIGITS = 6


def with_steady_outcomes(rule_set: RuleSet, source: TableSource) -> RuleSet:
    """Each rule gets the mean of its capped amounts or, for zeros, that with one more average row.

    All are then scaled, or shifted if some amounts are negative, to the whole table's total.
    """
    training, sums = source.training, source.count(rule_set).tally.decided[:, SUMS:]
    sizes, totals = sums[:, WEIGHT], sums[:, EXPECTED] + sums[:, ERROR]
    amounts, mean = capped(training.outcomes), totals.sum() / sizes.sum()
    has_zeros = rule_set.loss != SQUARED.name and (totals <= 1e-9 * totals.sum()).any()
    if not (has_zeros or (amounts != training.outcomes).any()):
        return rule_set
    positions = decide(rule_set, training.rows).positions
    rows, weights, weighted = (
        sums_by(positions, one, len(sizes))
        for one in (np.ones(len(amounts)), training.weights, training.weights * amounts)
    )
    means = np.where(rows > 0, weighted / weights.clip(1e-300), mean)
    if has_zeros:
        means = np.where(means > 0, means, mean / (rows + 1))
    predicted = sizes @ means / sizes.sum()
    is_scaled = amounts.min() >= 0 and predicted > 0
    outcomes = means * (mean / predicted) if is_scaled else means + (mean - predicted)
    pairs = zip(rule_set.with_default, outcomes.tolist(), strict=True)
    *rules, default = (replace(rule, outcome=float(f"{x:.{_DIGITS}g}")) for rule, x in pairs)
    return source.measured(replace(rule_set, rules=tuple(rules), default=default))
