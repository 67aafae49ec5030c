"""Testing whether a scorecard's rows have shifted, from a baseline or from its saved statistics.

A figure has moved if its change is both large enough to matter and too large for chance. The first
keeps a table of millions from failing over a trifle, and the second a table of fifty over noise.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rulegen.measure.cards.counts import (
    BAD,
    GOOD,
    SIZE,
    CardCounts,
    ShownBins,
    bad_class,
    risk_of_a_point,
    with_rest,
)
from rulegen.measure.evidence import divergences
from rulegen.measure.ranking import Ranking
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.support.rates import chance_of_gap, holm_corrected, two_sided

# By the field's rule of thumb, a population is stable while its index is below this.
STABLE_BELOW = 0.1
# These two are judgements: the fall in Gini, and the factor in the odds of bad, that matter.
_GINI_FALL, _ODDS_FACTOR = 0.1, 1.25
# The level of all tests together. With a few rows in each band, the G-test rejects up to twice as
# often as its level says, so unchanged rows report drift about one time in fifty at worst.
_LEVEL = 0.01
# With fewer rows than this, or fewer of either class for a Gini, a z-test is not to be trusted.
_ROWS_FOR_A_Z_TEST = 20

Figure = Literal["stability index", "mean points", "Gini", "bad rate"]


@dataclass(frozen=True)
class Shift:
    """One figure of a `characteristic` or, if that is None, of the whole card.

    A stability index has no `before`. `p_value` allows for the number of tests, by Holm's method.
    """

    characteristic: str | None
    figure: Figure
    before: float | None
    now: float
    p_value: float
    is_large: bool
    moved: bool = False

    def __str__(self) -> str:
        subject = f"{self.figure} of {self.characteristic or 'the score'}"
        if self.before is None:
            return f"The {subject} is {self.now:.3f}."
        subject, form = (subject, ".3f") if self.figure == "Gini" else (self.figure, ".1f")
        form = ".2%" if self.figure == "bad rate" else form
        return f"The {subject} went from {self.before:{form}} to {self.now:{form}}."


class Sample(NamedTuple):
    """One table's lines of counts, for bins that the other table has too."""

    lines: Floats
    rows_per_weight: float


def judged(shifts: list[Shift]) -> list[Shift]:
    chances = holm_corrected([shift.p_value for shift in shifts])
    return [
        replace(shift, p_value=p, moved=shift.is_large and p < _LEVEL)
        for shift, p in zip(shifts, chances, strict=True)
    ]


def stability(name: str | None, before: Sample, now: Sample) -> list[Shift]:
    """The index, with a G-test of the two sets of shares."""
    from scipy.special import chdtrc, xlogy

    index = float(divergences(before.lines[:, SIZE], now.lines[:, SIZE]).sum())
    table = np.array([lines[:, SIZE] * worth for lines, worth in (before, now)])
    if not table.any(axis=1).all():
        return []
    table = table[:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic, degrees = 2 * xlogy(table, table / expected).sum(), table.shape[1] - 1
    p = float(chdtrc(degrees, max(statistic, 0))) if degrees else 1.0
    return [Shift(name, "stability index", None, index, p, index >= STABLE_BELOW)]


def fall_in_gini(name: str | None, before: Sample, now: Sample, risks: Ints) -> list[Shift]:
    """`risks` has the rank of each line, which is the same in both samples."""
    old, new = (
        Ranking.of(risks, lines[:, BAD], lines[:, GOOD], worth)
        if lines[:, [BAD, GOOD]].sum(axis=0).min() * worth >= _ROWS_FOR_A_Z_TEST
        else None
        for lines, worth in (before, now)
    )
    if not (old and new):
        return []
    error = max(math.hypot(old.auc_error, new.auc_error), 1e-12)
    p, is_large = two_sided((old.auc - new.auc) / error), old.gini - new.gini >= _GINI_FALL
    return [Shift(name, "Gini", old.gini, new.gini, p, is_large)]


def bad_rate(before: Sample, now: Sample) -> list[Shift]:
    (old_bad, old_good), (bad, good) = (
        map(float, lines[:, [BAD, GOOD]].sum(axis=0) * worth) for lines, worth in (before, now)
    )
    if not ((n_old := old_bad + old_good) and (n_now := bad + good)):
        return []
    low, high = sorted((old_bad * good, bad * old_good))
    old, new = old_bad / n_old, bad / n_now
    p = chance_of_gap(old, n_old, new, n_now)
    return [Shift(None, "bad rate", old, new, p, high > _ODDS_FACTOR * low)]


def since_training(
    card: RuleSet, binnings: list[ShownBins], counts: CardCounts, with_weights: bool
) -> list[Shift]:
    """Compare with the statistics in the rules, which do not say how the totals were spread.

    Weighted statistics tell their plain rows too, but no plain outcomes.
    """
    if (base := card.default.statistics) is None:
        return []
    bad, sign = card.classes.index(bad_class(card)), risk_of_a_point(card)

    def line(statistics: Statistics) -> list[float]:
        weights = statistics.class_weights
        if not weights or (statistics.is_weighted and not with_weights):
            return [statistics.rows, statistics.rows, 0, 0]
        return [statistics.rows, sum(weights), weights[bad], sum(weights) - weights[bad]]

    whole = np.array(line(base), dtype=np.float64)
    saved = {at: line(rule.statistics) for at, rule in enumerate(card.rules) if rule.statistics}

    def samples(positions: list[int]) -> tuple[Sample, Sample]:
        old = np.array([saved[at] for at in positions], dtype=np.float64).reshape(-1, len(whole))
        return (
            Sample(with_rest(old, whole), counts.rows_per_weight),
            Sample(with_rest(counts.by_rule[positions], counts.whole), counts.rows_per_weight),
        )

    shifts = bad_rate(*samples([]))
    # The statistics do not tell where on a slope its rows were.
    if len(saved) == len(card.rules) and whole[SIZE] and not card.has_slopes:
        points = sum(rule.votes * saved[at][SIZE] for at, rule in enumerate(card.rules))
        mean = scale_of(card).scores[0].base + points / whole[SIZE]
        shifts = _mean_points(float(mean), whole[SIZE], counts) + shifts
    are_bins = {one.name: one.is_binned for one in card.characteristics if not one.columns[1:]}
    for one in (one for one in binnings if saved.keys() >= {*one.positions}):
        if one.is_summed and not are_bins[one.name]:
            # Steps overlap, so each is compared with the rest. The true index is no smaller.
            steps = (found for at in one.positions for found in stability(one.name, *samples([at])))
            largest = sorted(steps, key=lambda shift: shift.now)[-1:]
            shifts += [replace(s, p_value=min(s.p_value * len(one.positions), 1)) for s in largest]
            continue
        risks = sign * np.array(
            [*(np.mean(card.rules[at].possible_votes) for at in one.positions), 0]
        )
        pair = samples(one.positions)
        shifts += stability(one.name, *pair) + fall_in_gini(one.name, *pair, risks)
    return shifts


def _mean_points(before: float, size_before: float, counts: CardCounts) -> list[Shift]:
    """A normal score whose mean moves by d standard deviations has a stability index of d**2."""
    sizes, worth = counts.by_total[:, SIZE], counts.rows_per_weight
    if min(sizes.sum(), size_before) * worth < _ROWS_FOR_A_Z_TEST:
        return []
    mean = float(np.average(counts.totals, weights=sizes))
    # Totals are whole numbers, so a spread below one point is taken as one.
    deviation = max(float(np.average((counts.totals - mean) ** 2, weights=sizes)) ** 0.5, 1)
    gap = (mean - before) / deviation
    p = two_sided(gap / math.sqrt((1 / sizes.sum() + 1 / size_before) / worth))
    return [Shift(None, "mean points", before, mean, p, gap**2 >= STABLE_BELOW)]
