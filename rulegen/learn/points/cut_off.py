"""Where a scorecard's totals turn into a class, by the costs or by the limit of `--find`."""

import math
from dataclasses import replace

import numpy as np

from rulegen.learn.costs import Costs
from rulegen.learn.finding.limits import FLATTERY, PRECISION_MARGIN, SHARE_MARGIN
from rulegen.learn.finding.quota import ROUND_SHARES, Quota
from rulegen.measure.tallies import LABELLED, SUMS, Tally
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Ints
from rulegen.support.errors import OptionError
from rulegen.support.wording import percent

# A rule of a scorecard is fitted to all rows, so it flatters the top ones this much less.
_LESS_FLATTERY = 0.5


def at_least_cost(card: RuleSet, costs: Costs | None) -> RuleSet:
    """With more than two classes, each gets a head start by the cost of missing it."""
    scale = scale_of(card)
    if card.is_regression:
        return card
    labels = [score.label for score in scale.scores]
    if scale.cut_off is None:
        emphasis = costs.emphasis if costs else np.ones(len(card.classes))
        starts = [scale.step * math.log2(emphasis[card.classes.index(label)]) for label in labels]
        evens = [score.even for score in scale.scores]
        return _shifted(
            card, [round(evens[0] - even + n) for even, n in zip(evens, starts, strict=True)]
        )
    one, other = map(card.classes.index, (*labels, card.default.outcome))
    odds = costs.matrix[other, one] / costs.matrix[one, other] if costs else 1
    cut_off = math.ceil(scale.scores[0].even + scale.step * math.log2(odds))
    return replace(card, scale=replace(scale, cut_off=cut_off))


def within(card: RuleSet, counts: Tally, quota: Quota, is_final: bool) -> tuple[RuleSet, Quota]:
    """With the lowest cut-off that keeps to the quota, which is widened only if it was open."""
    assert counts.totals is not None
    leads, line_of = np.unique(-_leads(card, counts.totals, quota), return_inverse=True)
    sums = counts.decided[:, SUMS:]
    rows, sizes, cases = (
        np.bincount(line_of, figure).cumsum()
        for figure in (
            counts.decided[:, LABELLED],
            sums.sum(axis=1),
            sums[:, card.classes.index(quota.label)],
        )
    )
    shares, precisions = sizes / sizes[-1], cases / sizes.clip(1e-300)
    padded = shares + SHARE_MARGIN * np.sqrt(shares * (1 - shares).clip(0) / rows[-1])
    error = np.sqrt(precisions * (1 - precisions) * rows + 0.5) / rows.clip(1)
    sure = precisions - error * (
        _LESS_FLATTERY * FLATTERY * math.sqrt(card.n_conditions) + PRECISION_MARGIN
    )
    is_finest = len(leads) > 1 and padded[0] > (quota.max_share or 1)
    if quota.is_open and is_finest:
        quota = replace(quota, max_share=next((s for s in ROUND_SHARES if s >= padded[0]), 1))
    # The last total would flag every row.
    fits = ((padded <= (quota.max_share or 1)) & (sure >= (quota.min_precision or -math.inf)))[:-1]
    if is_final and not fits.any() and (card.rules or quota.min_precision):
        nearest = f"--max-share {math.ceil(100 * padded[0]) / 100:g}"
        if quota.min_precision:
            best = sure[:-1].max(initial=0)
            nearest = f"--min-precision {math.floor(100 * best) / 100:g}"
            nearest = (
                nearest if best > precisions[-1] else f"the {percent(precisions[-1])} of all rows"
            )
        raise OptionError(
            f"No cut-off meets {quota.option} on new rows. What can be met is {nearest}."
        )
    least = -int(leads[np.flatnonzero(fits)[-1]]) if fits.any() else 1 - int(leads[0])
    scale = scale_of(card)
    if scale.cut_off is not None:
        return replace(card, scale=replace(scale, cut_off=least)), quota
    return _shifted(card, [-least * (score.label == quota.label) for score in scale.scores]), quota


def _leads(card: RuleSet, totals: Ints, quota: Quota) -> Ints:
    """The sought class's total or, among several, by how much it wins."""
    at = scale_of(card).position_of(quota.label)
    if totals.shape[1] == 1:
        return totals[:, 0]
    # A tie goes to the earlier score.
    rivals = np.delete(totals + (np.arange(totals.shape[1]) < at), at, axis=1)
    leads: Ints = totals[:, at] - rivals.max(axis=1)
    return leads


def _shifted(card: RuleSet, shifts: list[int]) -> RuleSet:
    """Each base moves with its even odds, so no probability changes."""
    scale = scale_of(card)
    scores = (
        replace(score, base=score.base + shift, even=round(score.even + shift, 1))
        for score, shift in zip(scale.scores, shifts, strict=True)
    )
    return replace(card, scale=replace(scale, scores=tuple(scores)))
