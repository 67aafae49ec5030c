"""How good a split is, given the weight of each class in each branch. Higher is better."""

import math

import numpy as np

from rulegen.learn.compiled import kernel, part
from rulegen.support.arrays import Codes, Floats, Ints

# The measures are numbered, because compiled code takes no functions. `score_split` has formulas.
GAIN, DISTANCE, GINI, TWOING, CHI_SQUARE, INTUITIVE, VARIANCE = range(7)

# The tolerance in comparing weights, since sums of fractions are not exact. It is a judgement: far
# above rounding error, and far below the weight of a row.
WEIGHT_SLACK = 1e-7
# Scores whose relative difference is below this are tied, and the earlier candidate wins. This
# keeps rounding error from deciding. The value is a judgement too.
TIE = 1e-9
# More than any gain in bits. INTUITIVE adds gain / _MOST_BITS to a count of rows, where it is worth
# less than one row and so only breaks ties.
_MOST_BITS = 16


def n_log_n_table(total_weight: float, n_rows: int) -> Floats:
    """n * log2(n) for n = 0, 1, 2, ... Large weights cannot make it longer than 4 for each row."""
    counts = np.arange(min(total_weight, 4 * n_rows) + 2, dtype=np.float64)
    return counts * np.log2(np.maximum(counts, 1))


def integer_terms(measure: int, logs: Floats) -> Ints:
    """For each count n, its term in a side's score: n² for Gini, and n * log2(n) for the gain.

    They are integers, so that a running sum of them gathers no rounding error. The gain's terms are
    scaled by a power of two that brings the largest near 2^60.
    """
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
def add_case(counts: Floats, case: int, labels: Codes, targets: Floats, weight: float) -> None:
    """Add a row's weight to its class or, in regression, divide it as `Cases` describes."""
    if len(targets):
        counts[0] += weight * (1 - targets[case])
        counts[1] += weight * targets[case]
    else:
        counts[np.uint32(labels[case])] += weight


@part
def total_of(counts: Floats) -> float:
    total = 0.0
    for weight in counts:
        total += weight
    return total


@kernel
def information(counts: Floats, logs: Floats) -> float:
    """The entropy of the counts in bits, times their total."""
    total = cells = 0.0
    for weight in counts:
        total += weight
        cells += n_log_n(weight, logs)
    return n_log_n(total, logs) - cells


@kernel
def score_split(measure: int, table: Floats, totals: Floats, logs: Floats) -> float:
    """The score of a (branches, classes) table of weights, whose column sums are `totals`.

    With n the total weight, H the entropy, and p the class shares:

        GAIN        H(class) - H(class | branch)
        DISTANCE    GAIN / H(class, branch), which is 1 - de Mántaras's distance
        GINI        the fall in 1 - sum(p²)
        TWOING      left share * right share / 4 * sum(|p on the left - p on the right|)²
        CHI_SQUARE  Pearson's X² / n
        INTUITIVE   the weight in branches of a single class / n
        VARIANCE    the sum of squares between the branches / n
    """
    total = total_of(totals)
    if measure in (GINI, CHI_SQUARE, VARIANCE):
        return _between_branches(measure, table, totals) / total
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
def _between_branches(measure: int, table: Floats, totals: Floats) -> float:
    """The sum, over branches and classes, of branch weight * (branch's share - node's share)².

    Chi-square divides each term by the node's share. Variance takes only the second class.
    """
    total, squares = total_of(totals), 0.0
    for branch in range(len(table)):
        size = total_of(table[branch])
        for label in range(measure == VARIANCE, len(totals)):
            if size > 0 and totals[label] > 0:
                share = totals[label] / total
                square = size * (table[branch, label] / size - share) ** 2
                squares += square / share if measure == CHI_SQUARE else square
    return squares


@kernel
def _twoing(table: Floats) -> float:
    left, right, difference = total_of(table[0]), total_of(table[1]), 0.0
    for label in range(table.shape[1]):
        difference += abs(table[0, label] / left - table[1, label] / right)
    return left * right / 4 * difference**2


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
