"""Where a scorecard's totals turn into a class, by the costs or by the limit of `--find`."""

import math
from dataclasses import replace

import numpy as np

from rulegen.learn.aims.costs import Costs
from rulegen.learn.aims.quota import ROUND_SHARES, Quota
from rulegen.learn.finding.limits import OPTIMISM, PRECISION_MARGIN, SHARE_MARGIN, TIER_MARGIN
from rulegen.measure.tallies import LABELLED, SUMS, Tally
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Tier
from rulegen.support.arrays import Ints
from rulegen.support.errors import OptionError
from rulegen.support.wording import percent

# A scorecard's weights are fitted to all rows, not chosen for the flagged ones. So it is taken to
# overstate their precision by only this share of what a list does. It is a judgement.
_OPTIMISM_FACTOR = 0.5


def at_least_cost(card: RuleSet, costs: Costs | None) -> RuleSet:
    """The card with the same probabilities, which predicts the class that costs least.

    With one score, the cut-off is the total at which the odds equal cost(false alarm) / cost(miss).
    With several, the highest total wins, so each base rises by step * log2(cost of missing it).
    """
    scale = scale_of(card)
    if card.is_regression:
        return card
    labels = [score.label for score in scale.scores]
    if scale.cut_off is None:
        emphasis = costs.emphasis if costs else np.ones(len(card.classes))
        starts = [scale.step * math.log2(emphasis[card.classes.index(label)]) for label in labels]
        evens = [score.even for score in scale.scores]
        shifts = [round(evens[0] - even + n) for even, n in zip(evens, starts, strict=True)]
        return _shifted(card, shifts)
    one, other = map(card.classes.index, (*labels, card.default.outcome))
    odds = costs.matrix[other, one] / costs.matrix[one, other] if costs else 1
    cut_off = math.ceil(scale.scores[0].even + scale.step * math.log2(odds))
    return replace(card, scale=replace(scale, cut_off=cut_off))


def within(card: RuleSet, counts: Tally, quota: Quota, is_final: bool) -> tuple[RuleSet, Quota]:
    """The card with the lowest cut-off that should keep to the quota on new rows, and that quota.

    Shares and precisions get the safety margins of `finding/limits.py`. If the user gave no limit
    and even the top total flags too many rows, the quota is widened to the next round share.
    """
    assert counts.totals is not None
    # The leads are negated so that `np.unique` puts the highest first.
    minus_leads, line_of = np.unique(-_leads(card, counts.totals, quota), return_inverse=True)
    sums = counts.decided[:, SUMS:]
    # For each total from the highest down: the rows, their weight and the sought class's weight, at
    # or above it.
    sought = card.classes.index(quota.label)
    by_line = counts.decided[:, LABELLED], sums.sum(axis=1), sums[:, sought]
    rows, sizes, caught = (np.bincount(line_of, figure).cumsum() for figure in by_line)
    shares, precisions = sizes / sizes[-1], caught / sizes.clip(1e-300)
    margin = TIER_MARGIN if quota.tiers[1:] else SHARE_MARGIN
    upper_shares = shares + margin * np.sqrt(shares * (1 - shares).clip(0) / rows[-1])
    error = np.sqrt(precisions * (1 - precisions) * rows + 0.5) / rows.clip(1)
    lower_precisions = precisions - error * (
        _OPTIMISM_FACTOR * OPTIMISM * math.sqrt(card.n_terms) + PRECISION_MARGIN
    )
    is_too_coarse = len(minus_leads) > 1 and upper_shares[0] > (quota.max_share or 1)
    if quota.is_open and is_too_coarse:
        quota = replace(quota, max_share=next((s for s in ROUND_SHARES if s >= upper_shares[0]), 1))
    fits = upper_shares <= (quota.max_share or 1)
    fits &= lower_precisions >= (quota.min_precision or -math.inf)
    # A cut-off at the lowest total would flag every row.
    fits[-1] = False
    if is_final and not fits.any() and (card.rules or quota.min_precision):
        nearest = f"--max-share {math.ceil(100 * upper_shares[0]) / 100:g}"
        if quota.min_precision:
            best = lower_precisions[:-1].max(initial=0)
            nearest = f"--min-precision {math.floor(100 * best) / 100:g}"
            if best <= precisions[-1]:
                nearest = f"the {percent(precisions[-1])} of all rows"
        raise OptionError(
            f"No cut-off meets {quota.option} on new rows. What can be met is {nearest}."
        )
    least = -int(minus_leads[np.flatnonzero(fits)[-1]]) if fits.any() else 1 - int(minus_leads[0])
    scale = scale_of(card)
    if scale.cut_off is not None:
        cut_off = least if scale.scores[0].label == quota.label else 1 - least
        return replace(card, scale=replace(scale, cut_off=cut_off)), quota
    return _shifted(card, [-least * (score.label == quota.label) for score in scale.scores]), quota


def tiers_within(card: RuleSet, counts: Tally, quota: Quota, is_final: bool) -> tuple[Tier, ...]:
    """For each action, the least risky total at which it still keeps to its own share."""
    assert counts.totals is not None
    sign = 1 if scale_of(card).scores[0].label == quota.label else -1
    risks, sizes = sign * counts.totals[:, 0], counts.decided[:, SUMS:].sum(axis=1)
    tiers: list[Tier] = []
    flagged = 0.0
    for action, share in quota.tiers:
        whole = replace(quota, max_share=flagged + (share or 0))
        cut_off = scale_of(within(card, counts, whole, is_final=False)[0]).cut_off
        assert cut_off is not None
        least = cut_off if sign > 0 else 1 - cut_off
        if tiers and least >= sign * tiers[-1].least:
            least = sign * tiers[-1].least - 1
        taken = float(sizes[risks >= least].sum() / sizes.sum())
        if is_final and card.rules and not flagged < taken <= flagged + (share or 0):
            next_total = risks[(risks < least) | (taken > flagged)].clip(max=least).max()
            needed = sizes[risks >= next_total].sum() / sizes.sum() - flagged
            raise OptionError(
                f"No cut-off meets --action {action}={share:g}, since the next total down would "
                f"give it {needed:.1%} of the rows. Allow a little more than that, or get finer "
                "totals with a higher --max-terms."
            )
        tiers.append(Tier(sign * least, action))
        flagged = taken
    return tuple(tiers)


def _leads(card: RuleSet, totals: Ints, quota: Quota) -> Ints:
    """The sought class's total or, among several scores, its lead over the best of the others.

    If the one score is for the other class, the lowest totals lead.
    """
    labels = [score.label for score in scale_of(card).scores]
    if totals.shape[1] == 1:
        return totals[:, 0] if labels == [quota.label] else -totals[:, 0]
    at = labels.index(quota.label)
    # A tie goes to the earlier score.
    rivals = np.delete(totals + (np.arange(totals.shape[1]) < at), at, axis=1)
    leads: Ints = totals[:, at] - rivals.max(axis=1)
    return leads


def _shifted(card: RuleSet, shifts: list[int]) -> RuleSet:
    """Add to each score's base and to its even-odds total alike, so that no probability changes."""
    scale = scale_of(card)
    scores = (
        replace(score, base=score.base + shift, even=round(score.even + shift, 6))
        for score, shift in zip(scale.scores, shifts, strict=True)
    )
    return replace(card, scale=replace(scale, scores=tuple(scores)))
