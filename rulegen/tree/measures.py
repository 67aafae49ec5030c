"""How good a split is, given the weight of each class in each branch. Higher is better."""

import math

import numpy as np

from rulegen.arrays import Codes, Floats
from rulegen.compiled import kernel

GAIN = 0

# Sums of fractional weights miss their exact value by less than this.
WEIGHT_SLACK = 1e-7
# Scores this close, relatively, are tied, and the earlier candidate keeps its place.
TIE = 1e-9


def n_log_n_table(total_weight: float, n_rows: int) -> Floats:
    counts = np.arange(min(total_weight, 4 * n_rows) + 2, dtype=np.float64)
    return counts * np.log2(np.maximum(counts, 1))


@kernel
def n_log_n(weight: float, logs: Floats) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(logs):
        return float(logs[whole])
    return weight * math.log2(weight) if weight > 0 else 0.0


@kernel
def add_case(counts: Floats, case: int, labels: Codes, amounts: Floats, weight: float) -> None:
    if len(amounts):
        counts[0] += weight * (1 - amounts[case])
        counts[1] += weight * amounts[case]
    else:
        counts[labels[case]] += weight


@kernel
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
    """`table` has shape (branches, classes), and `totals` are its column sums."""
    remaining = 0.0
    for branch in range(len(table)):
        remaining += information(table[branch], logs)
    return (information(totals, logs) - remaining) / total_of(totals)
