"""How good a split is, given the weight of each class in each branch. Higher is better."""

import math

import numpy as np

from rulegen.learn.compiled import kernel, part
from rulegen.support.arrays import Codes, Floats, Ints

GAIN, DISTANCE, GINI, TWOING, CHI_SQUARE, INTUITIVE, VARIANCE = range(7)

# Sums of fractional weights miss their exact value by less than this.
WEIGHT_SLACK = 1e-7
# Scores this close, relatively, are tied, and the earlier candidate keeps its place.
TIE = 1e-9
# More than any gain in bits. INTUITIVE adds gain / _MOST_BITS to a count of rows, where it is worth
# less than one row and so only breaks ties.
_MOST_BITS = 16


def n_log_n_table(total_weight: float, n_rows: int) -> Floats:
    counts = np.arange(min(total_weight, 4 * n_rows) + 2, dtype=np.float64)
    return counts * np.log2(np.maximum(counts, 1))


def whole_terms(measure: int, logs: Floats) -> Ints:
    """Each count's term in the gain or the Gini gain, as a whole number, so that sums are exact."""
    if measure == GINI:
        return np.arange(len(logs)) ** 2
    terms: Ints = (logs * 2 ** int(60 - math.log2(logs[-1] + 1))).round().astype(np.int64)
    return terms


@kernel
def n_log_n(weight: float, logs: Floats) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(logs):
        return float(logs[whole])
    return weight * math.log2(weight) if weight > 0 else 0.0


@part
def add_case(counts: Floats, case: int, labels: Codes, amounts: Floats, weight: float) -> None:
    if len(amounts):
        counts[0] += weight * (1 - amounts[case])
        counts[1] += weight * amounts[case]
    else:
        counts[labels[case]] += weight


@part
def total_of(counts: Floats) -> float:
    total = 0.0
    for weight in counts:
        total += weight
    return total


@kernel
def information(counts: Floats, logs: Floats) -> float:
    """The entropy of the counts, times their total."""
    total = cells = 0.0
    for weight in counts:
        total += weight
        cells += n_log_n(weight, logs)
    return n_log_n(total, logs) - cells


@kernel
def score_split(measure: int, table: Floats, totals: Floats, logs: Floats) -> float:
    """`table` has shape (branches, classes), and `totals` are its column sums.

    Every score is per unit of weight: chi-square is X² / n, and distance is one less the distance.
    """
    total = total_of(totals)
    if measure in (GINI, CHI_SQUARE, VARIANCE):
        return _spread(measure, table, totals) / total
    if measure == TWOING:
        return _twoing(table) / total**2
    gained = information(totals, logs)
    for branch in range(len(table)):
        gained -= information(table[branch], logs)
    if measure == DISTANCE:
        return gained / _joint_information(table, total, logs)
    if measure == INTUITIVE:
        return (_pure_weight(table) + gained / total / _MOST_BITS) / total
    return gained / total


@kernel
def _spread(measure: int, table: Floats, totals: Floats) -> float:
    """How far the branches' class shares lie from the node's, in weighted squares."""
    total, spread = total_of(totals), 0.0
    for branch in range(len(table)):
        size = total_of(table[branch])
        for label in range(measure == VARIANCE, len(totals)):
            if size > 0 and totals[label] > 0:
                share = totals[label] / total
                square = size * (table[branch, label] / size - share) ** 2
                spread += square / share if measure == CHI_SQUARE else square
    return spread


@kernel
def _twoing(table: Floats) -> float:
    left, right, apart = total_of(table[0]), total_of(table[1]), 0.0
    for label in range(table.shape[1]):
        apart += abs(table[0, label] / left - table[1, label] / right)
    return left * right / 4 * apart**2


@kernel
def _joint_information(table: Floats, total: float, logs: Floats) -> float:
    joint = n_log_n(total, logs)
    for branch in range(len(table)):
        for weight in table[branch]:
            joint -= n_log_n(weight, logs)
    return joint


@kernel
def _pure_weight(table: Floats) -> float:
    pure = 0.0
    for branch in range(len(table)):
        size = total_of(table[branch])
        for weight in table[branch]:
            if weight > size - WEIGHT_SLACK:
                pure += weight
    return pure
