"""Whether a column's values differ in their outcomes by more than chance would make them."""

import math

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.features import is_nominal
from rulegen.support.arrays import Floats

# Chance passes this many standard deviations once in a hundred times.
CLEAR_DIFFERENCE = 2.33
# Or one category stands out so far that chance would do that to any of them this seldom.
LONE_DISCOVERY = 0.01
# A column with an order is tested in so many equal parts. More would blur a steady trend.
_PARTS_OF_A_SCALE = 5


def is_telling(cases: Cases, feature: int) -> bool:
    """By Pearson's test, in Wilson and Hilferty's form, or by its most surprising category."""
    counts = cases.weights_in(cases.codes[feature] + np.int64(1), cases.n_codes[feature] + 1)
    if not is_nominal(cases.features[feature]):
        sizes = counts[1:].sum(axis=1)
        parts = ((sizes.cumsum() - sizes / 2) * _PARTS_OF_A_SCALE / (sizes.sum() or 1)).astype(int)
        counts = np.add.reduceat(
            counts, np.append(0, np.flatnonzero(np.diff(parts, prepend=-1)) + 1)
        )
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)] / dispersion(cases)
    if not (freedom := (counts.shape[0] - 1) * (counts.shape[1] - 1)):
        return False
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    spread = 2 / (9 * freedom)
    root = (((counts - expected) ** 2 / expected).sum() / freedom) ** (1 / 3)
    if root - 1 + spread > CLEAR_DIFFERENCE * math.sqrt(spread):
        return True
    return bool(
        standing_out(counts, counts.sum(axis=0)).max() > math.log(len(counts) / LONE_DISCOVERY)
    )


def standing_out(counts: Floats, whole: Floats) -> Floats:
    """For each row of counts, about -log(p) of the lead of the class that it favours."""
    sizes, shares = counts.sum(axis=1), whole / whole.sum()
    favoured = (counts - np.outer(sizes, shares)).argmax(axis=1)
    found, usual = counts[np.arange(len(counts)), favoured], shares[favoured]
    gained = surprise(np.column_stack([found, sizes - found]), np.column_stack([usual, 1 - usual]))
    # With more classes, chance has more to favour.
    return gained - math.log(max(len(whole) / 2, 1))


def surprise(counts: Floats, whole: Floats) -> Floats:
    """The log-likelihood that each row of counts gains by having shares other than the whole's."""
    expected = counts.sum(axis=1, keepdims=True) * (
        whole / whole.sum(axis=-1, keepdims=True).clip(1e-300)
    )
    gained: Floats = (counts * np.log((counts.clip(0) + 1e-300) / (expected.clip(0) + 1e-300))).sum(
        axis=1
    )
    return gained


def dispersion(cases: Cases) -> float:
    """A numeric target counts as two classes, but varies less than they would. This is how much."""
    if not cases.is_regression:
        return 1.0
    mean = float(cases.amounts.mean())
    return float(cases.amounts.var()) / (mean * (1 - mean)) if 0 < mean < 1 else 1.0
