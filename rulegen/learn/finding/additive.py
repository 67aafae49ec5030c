"""A smooth curve for each feature, which add up to a row's log odds or the log of its amount.

Trees are poor at many weak effects, and a rare outcome has little else. Each curve is a Gaussian
process over the feature's bins, whose scale is estimated from the rows by MacKay's update. So the
curve of a feature that tells nothing shrinks to zero.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulegen.learn.tree.features import Feature, is_nominal
from rulegen.support.arrays import Codes, Floats, Ints, sums_by

# Further passes over the features hardly change the ranking.
PASSES = 3
# The variance that a curve is expected to have, and how many degrees of freedom that counts for.
USUAL_VARIANCE, FAITH = 0.05, 0.3
# A curve is a random walk from low to high values plus a straight line, in these proportions.
_WALK, _LINE = 1.5, 2.0
# The slopes of the loss change little with one curve, so they are worked out once for so many.
_CURVES_AT_ONCE = 4
# Newton's step overshoots where a rare outcome is common, so a curve moves by no more than this.
_LONGEST_STEP = 2.0


class Link(NamedTuple):
    """From a mean to a sum of curves and back, and the variance that goes with a mean."""

    of_mean: Callable[[Floats], Floats]
    to_mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]


ODDS = Link(lambda p: np.log(p / (1 - p)), lambda x: (1 + np.tanh(x / 2)) / 2, lambda p: p - p * p)
PLAIN = Link(np.positive, np.positive, np.ones_like)
SIZES = Link(np.log, np.exp, lambda mean: mean)


class Fitted(NamedTuple):
    """`unseen` is about what each real row would get from curves that were fitted without it."""

    means: Floats
    unseen: Floats


def fitted_curves(
    features: tuple[Feature, ...], codes: Codes, outcomes: Floats, weights: Floats, link: Link
) -> Fitted:
    """The first rows of `codes` have the `outcomes`. The others are only predicted."""
    real = slice(len(outcomes))
    curves = [
        _Curve(feature, codes[index, real], weights) for index, feature in enumerate(features)
    ]
    sums = link.of_mean(np.full(codes.shape[1], np.average(outcomes, weights=weights)))

    def slopes() -> tuple[Floats, Floats]:
        means = link.to_mean(sums[real])
        return weights * (outcomes - means), weights * link.variance(means)

    for _ in range(PASSES):
        for index, curve in enumerate(curves):
            if index % _CURVES_AT_ONCE == 0:
                residuals, curvatures = slopes()
            bins = codes[index] + np.intp(1)
            step = curve.refitted(bins[real], residuals, curvatures).take(bins)
            sums += step
            residuals -= curvatures * step[real]
        residuals, curvatures = slopes()
        sums += np.clip(residuals.sum() / (curvatures.sum() or 1), -_LONGEST_STEP, _LONGEST_STEP)
    doubts = sum(
        curve.doubts.take(bins + 1) for curve, bins in zip(curves, codes[:, real], strict=True)
    )
    return Fitted(link.to_mean(sums), link.to_mean(sums[real] - doubts * slopes()[0]))


class _Curve:
    """Its `heights` by bin, and their variances, or `doubts`. Bin 0 is for missing values."""

    def __init__(self, feature: Feature, codes: Codes, weights: Floats) -> None:
        shares = sums_by(codes + 1, weights, feature.n_codes + 1) / weights.sum()
        alike = np.eye(len(shares))
        if not is_nominal(feature):
            # The square root keeps a common value from taking up most of the scale.
            widths = np.sqrt(shares[1:])
            places = (widths.cumsum() - widths / 2) / (widths.sum() or 1) - 0.5
            distances = np.abs(places[:, np.newaxis] - places)
            alike[1:, 1:] = _LINE * np.outer(places, places) - _WALK * distances
        # A curve's mean over the rows is zero.
        means = alike @ shares
        self._alike = alike - means - means[:, np.newaxis] + shares @ means
        self._scale = USUAL_VARIANCE
        self.heights, self.doubts = np.zeros((2, len(shares)))

    def refitted(self, bins: Ints, residuals: Floats, curvatures: Floats) -> Floats:
        """Take one Newton step, and give the change in each bin's height."""
        n_bins = len(self.heights)
        evidence = sums_by(bins, curvatures, n_bins)
        pulls = sums_by(bins, residuals, n_bins) + evidence * self.heights
        prior = self._scale * self._alike
        shrinking = np.linalg.inv(np.eye(n_bins) + evidence[:, np.newaxis] * prior)
        heights = prior @ (shrunk := shrinking @ pulls)
        freedom = n_bins - shrinking.trace()
        self._scale = (self._scale * (shrunk @ heights) + FAITH * USUAL_VARIANCE) / (
            freedom + FAITH
        )
        self.doubts = np.einsum("ab,ba->a", prior, shrinking)
        step: Floats = (heights - self.heights).clip(-_LONGEST_STEP, _LONGEST_STEP)
        self.heights += step
        return step
