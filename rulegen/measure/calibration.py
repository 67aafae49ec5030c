"""Fitting a scorecard's scale to some rows, without touching its points."""

import math
from dataclasses import replace

import numpy as np

from rulegen.measure.tallies import SUMS, Tally
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_DOUBLINGS, Scale
from rulegen.rules.scale_validity import reach_of
from rulegen.support.arrays import Floats
from rulegen.support.errors import DataError
from rulegen.support.wording import listed

_NEWTON_STEPS = 50
# A prior at the old scale, worth about this many rows, keeps the slope finite if the totals
# separate the classes perfectly.
_OLD_SCALE_ROWS = 1.0
# A scale must stay positive, so points that no longer predict anything keep this share of their
# old slope.
_LEAST_SLOPE = 0.01


def recalibrated(rule_set: RuleSet, counts: Tally, keep_step: bool = False) -> RuleSet:
    """Refit the scale by a logistic regression on the totals, which is Platt scaling.

    Only the probabilities change. The cut-off stays, and so does every prediction.
    """
    scale, classes = rule_set.scale, rule_set.classes
    if (
        scale is None
        or counts.totals is None
        or not classes
        or scale.is_shares
        or scale.is_calibrated
    ):
        return rule_set
    labels = [score.label for score in scale.scores]
    logits = (counts.totals - [score.even for score in scale.scores]) * (math.log(2) / scale.step)
    if scale.cut_off is not None:
        labels, logits = [*labels, rule_set.default.outcome], np.pad(logits, ((0, 0), (0, 1)))
    weights = counts.decided[:, [SUMS + classes.index(label) for label in labels]]
    if not weights.any(axis=0).all() and not keep_step:
        raise DataError(
            "These rows lack one of the scorecard's classes, so they cannot set its scale."
        )
    slope, *shifts = _fitted(logits, weights, keep_step)
    if scale.cut_off is not None:
        shifts = [shifts[0] - shifts[1]]
    step = float(f"{scale.step / slope:.4g}")
    scores = tuple(
        score.anchored(round(score.anchor(step) - shift * step / math.log(2), 1), step)
        for score, shift in zip(scale.scores, shifts, strict=True)
    )
    reach = reach_of(replace(scale, scores=scores), rule_set.rules, rule_set.trees)
    step = max(step, math.ceil(reach / MOST_DOUBLINGS * 100) / 100)
    return replace(rule_set, scale=replace(scale, scores=scores, step=step))


def in_words(old: RuleSet, new: RuleSet) -> str:
    def described(scale: Scale) -> str:
        totals = listed([f"{score.anchor(scale.step):g}" for score in scale.scores])
        odds = "even" if scale.scores[0].odds == 1 else f"{scale.scores[0].odds:g} to 1"
        return f"{scale.step:g} points double the odds, which are {odds} at {totals}"

    return f"Now {described(scale_of(new))}. Before, {described(scale_of(old))}."


def _fitted(logits: Floats, weights: Floats, keep_slope: bool) -> list[float]:
    """Fit probabilities = softmax(slope * logits + shifts) by Newton's method.

    `logits` and `weights` have a row for each total and a column for each class. The result is the
    slope and then the shifts. The slope is held fixed by giving it a huge prior.
    """
    sizes, start = weights.sum(axis=1), np.append(1.0, np.zeros(logits.shape[1]))
    found, prior = start.copy(), np.full(len(start), _OLD_SCALE_ROWS / 4)
    prior[0] = 1e18 if keep_slope else prior[0]
    for _ in range(_NEWTON_STEPS):
        sums = found[0] * logits + found[1:]
        probabilities = np.exp(sums - sums.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        expected = sizes[:, np.newaxis] * probabilities
        residuals = weights - expected
        centred = logits - (probabilities * logits).sum(axis=1, keepdims=True)
        hessian = np.diag(prior)
        hessian[0, 0] += (expected * centred**2).sum()
        hessian[0, 1:] = hessian[1:, 0] = (expected * centred).sum(axis=0)
        hessian[1:, 1:] += np.diag(expected.sum(axis=0)) - np.einsum(
            "ra,rb->ab", expected, probabilities
        )
        gradient = np.append((residuals * logits).sum(), residuals.sum(axis=0))
        step = np.linalg.solve(hessian, gradient - prior * (found - start))
        # A long step could overshoot, so it is shortened.
        found += step / max(2 * np.abs(step).max(), 1)
        if found[0] < _LEAST_SLOPE:
            found[0] = start[0] = _LEAST_SLOPE
            prior[0] = 1e18
        if np.abs(step).max() < 1e-9:
            break
    return list(map(float, found))
