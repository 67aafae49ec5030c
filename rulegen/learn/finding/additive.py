"""A generalised additive model: link(mean) = intercept + a smooth curve for each feature.

Trees are poor at many weak effects, and a rare outcome has little else. Each curve has a height for
each bin, with a Gaussian process as its prior. The curves are fitted in turn by Newton steps, which
is backfitting. The scale of each prior is estimated from the rows by MacKay's update, so the curve
of a useless feature shrinks to zero.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learn.tree.features import Feature, is_nominal
from rulegen.support.arrays import Codes, Floats, Ints, starts_of, sums_by

# These were chosen with the other constants of `--find`: see `finder.py`.

# Backfitting sweeps over all features this many times. More hardly change the ranking.
N_SWEEPS = 3
# The scale that a curve's prior starts from, and how many degrees of freedom that guess counts for
# when the scale is estimated.
PRIOR_VARIANCE, PRIOR_FREEDOM = 0.05, 0.3
# The logit of a uniform variable has this many times its standard deviation.
_LOGISTIC_WIDTH = 2 * np.pi
# An ordered feature's prior is a random walk plus a straight line, in these proportions.
_WALK, _LINE = 1.5, 2.0
# The hessians change little with one curve, so they are worked out afresh only after this many.
_CURVES_AT_ONCE = 4
# Newton's step overshoots where a rare outcome is locally common, so no height moves by more than
# this in one step.
_LONGEST_STEP = 2.0


class LinkFunction(NamedTuple):
    """From a mean to a linear predictor and back, and the variance that goes with a mean.

    With the logarithm as the link, a row's true variance is in proportion to mean ** `power`.
    """

    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    power: float = 1

    def derivatives(self, values: Floats, weights: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient and expected hessian of the log-likelihood, at these predictors."""
        means = self.inverse(sums)
        if self.power != 1:
            weights = weights * np.exp((1 - self.power) * sums)
        return weights * (values - means), weights * self.variance(means)

    def dispersion(self, values: Floats, weights: Floats, sums: Floats) -> float:
        """Pearson's estimate of the noise: the mean of (value - mean)² / variance."""
        gradients, hessians = self.derivatives(values, np.ones(1), sums)
        return float(np.average(gradients**2 / hessians, weights=weights))


LOGIT = LinkFunction(
    lambda p: np.log(p / (1 - p)), lambda x: (1 + np.tanh(x / 2)) / 2, lambda p: p - p * p
)
IDENTITY = LinkFunction(np.positive, np.positive, np.ones_like)
LOG = LinkFunction(np.log, np.exp, lambda mean: mean)


class Prior(NamedTuple):
    """With `has_long_tails`, a curve may change faster among a feature's few extreme values."""

    variance: float = PRIOR_VARIANCE
    freedom: float = PRIOR_FREEDOM
    has_long_tails: bool = False


class CurveFit(NamedTuple):
    """`means` has each row's prediction. `out_of_sample` has each real row's, as if left out."""

    means: Floats
    out_of_sample: Floats


def fitted_curves(
    features: tuple[Feature, ...],
    codes: Codes,
    outcomes: Floats,
    weights: Floats,
    link: LinkFunction,
) -> CurveFit:
    """The first rows of `codes` have the `outcomes`. The others are only predicted."""
    real, slots = slice(len(outcomes)), codes + np.int8(1)
    curves = [
        Curve(
            sums_by(own[real], weights, one.n_codes + 1),
            slice(1, 0 if is_nominal(one) else None),
            Prior(),
        )
        for one, own in zip(features, slots, strict=True)
    ]
    sums = backfitted(curves, slots, outcomes, weights, link, np.zeros(codes.shape[1]))
    # Leaving a row out would move its linear predictor by about -(posterior variance * gradient).
    variances = sum(one.variances.take(own[real]) for one, own in zip(curves, slots, strict=True))
    gradients = weights * (outcomes - link.inverse(sums[real]))
    return CurveFit(link.inverse(sums), link.inverse(sums[real] - variances * gradients))


def backfitted(
    curves: Sequence["Curve"],
    slots: Sequence[Ints] | Codes,
    outcomes: Floats,
    weights: Floats,
    link: LinkFunction,
    offsets: Floats,
    n_sweeps: int = N_SWEEPS,
    n_together: int = 0,
) -> Floats:
    """Fit the curves, and give each row's linear predictor. `slots` has the rows' bins in each.

    Before every second sweep, the first `n_together` curves are `refitted_together`.
    """
    real = slice(len(outcomes))
    sums = link.forward(np.full(len(offsets), np.average(outcomes, weights=weights)))
    sums += offsets - np.average(offsets[real], weights=weights)

    def derivatives() -> tuple[Floats, Floats]:
        return link.derivatives(outcomes, weights, sums[real])

    for sweep in range(n_sweeps):
        if n_together and sweep % 2:
            sums += refitted_together(
                curves[:n_together], [*slots[:n_together]], real, *derivatives()
            )
        for index, curve in enumerate(curves):
            if index % _CURVES_AT_ONCE == 0:
                residuals, hessians = derivatives()
            bins = slots[index].astype(np.intp, copy=False)
            step = curve.refitted(bins[real], residuals, hessians).take(bins)
            sums += step
            residuals -= hessians * step[real]
        residuals, hessians = derivatives()
        sums += np.clip(residuals.sum() / (hessians.sum() or 1), -_LONGEST_STEP, _LONGEST_STEP)
    return sums


def refitted_together(
    curves: Sequence["Curve"],
    slots: Sequence[Ints],
    rows: slice,
    gradients: Floats,
    hessians: Floats,
) -> Floats | float:
    """Take one Newton step with all these curves and the intercept, and give each row's change.

    Backfitting is slow to share an effect out among columns that say nearly the same, such as a
    weight and a length. This does so at once, by the formula of `Curve.refitted` on all of their
    bins. The derivatives are those of the `rows`.
    """
    if not curves:
        return 0.0
    starts = starts_of(np.array([len(curve.heights) for curve in curves]))
    blocks = [slice(start, end) for start, end in pairwise(starts)]
    gram, own = (
        np.zeros((starts[-1], starts[-1])),
        [np.asarray(one[rows], np.intp) for one in slots],
    )
    for first, second in combinations_with_replacement(range(len(curves)), 2):
        shape = gram[blocks[first], blocks[second]].shape
        pairs = sums_by(own[first] * shape[1] + own[second], hessians, shape[0] * shape[1])
        gram[blocks[first], blocks[second]] = pairs.reshape(shape)
        gram[blocks[second], blocks[first]] = pairs.reshape(shape).T
    sizes, total = gram.diagonal().copy(), hessians.sum() or 1
    sums = np.concatenate(
        [sums_by(s, gradients, len(c.heights)) for s, c in zip(own, curves, strict=True)]
    )
    # The intercept has no prior, so it is solved for first, and taken out of the equations.
    gram -= np.outer(sizes, sizes / total)
    sums -= sizes * (gradients.sum() / total)
    before = np.concatenate([curve.heights for curve in curves])
    priors = [curve.scale * curve.covariance for curve in curves]
    weighted = np.hstack(
        [gram[:, block] @ prior for block, prior in zip(blocks, priors, strict=True)]
    )
    shrunk = np.linalg.solve(np.eye(len(gram)) + weighted, sums + gram @ before)
    step = (
        np.concatenate([prior @ shrunk[block] for block, prior in zip(blocks, priors, strict=True)])
        - before
    )
    changes = sum(step[block].take(one) for block, one in zip(blocks, slots, strict=True))
    changes = changes + (gradients.sum() - sizes @ step) / total
    share = min(_LONGEST_STEP / (np.abs(changes[rows]).max() or 1), 1.0)
    for curve, block in zip(curves, blocks, strict=True):
        curve.heights += share * step[block]
    shortened: Floats = share * changes
    return shortened


class Curve:
    """One feature's `heights` and their posterior `variances`, by bin.

    `sizes` are the bins' weights. The `ordered` bins lie on a scale, and any other stands alone.
    """

    def __init__(self, sizes: Floats, ordered: slice, prior: Prior) -> None:
        shares = sizes / sizes.sum()
        covariance = np.eye(len(shares))
        # The square root keeps a common value from taking up most of the scale.
        widths = np.sqrt(shares[ordered])
        places = (widths.cumsum() - widths / 2) / (widths.sum() or 1) - 0.5
        if prior.has_long_tails:
            places = LOGIT.forward(np.clip(places + 0.5, 1e-4, 1 - 1e-4)) / _LOGISTIC_WIDTH
        distances = np.abs(places[:, np.newaxis] - places)
        # Distances say how heights differ, but not what their level is. They become a covariance
        # only once that level is fixed, which must be done before any other bin is set beside them.
        walk = _LINE * np.outer(places, places) - _WALK * distances
        covariance[ordered, ordered] = _about_the_mean(walk, shares[ordered])
        self.covariance = _about_the_mean(covariance, shares)
        self._prior, self.scale = prior, prior.variance
        self.heights, self.variances = np.zeros((2, len(shares)))

    def refitted(self, bins: Ints, residuals: Floats, hessians: Floats) -> Floats:
        """Take one Newton step, and give the change in each bin's height.

        With the prior covariance K, and the bins' summed hessians H and gradients g, the posterior
        mean is K inverse(I + HK) (g + H heights). `freedom` is the effective number of parameters.
        """
        n_bins = len(self.heights)
        bin_hessians = sums_by(bins, hessians, n_bins)
        gradients = sums_by(bins, residuals, n_bins) + bin_hessians * self.heights
        prior = self.scale * self.covariance
        shrinkage = np.linalg.inv(np.eye(n_bins) + bin_hessians[:, np.newaxis] * prior)
        heights = prior @ (shrunk := shrinkage @ gradients)
        freedom = n_bins - shrinkage.trace()
        guess, weight, _ = self._prior
        self.scale = (self.scale * (shrunk @ heights) + weight * guess) / (freedom + weight)
        self.variances = np.einsum("ab,ba->a", prior, shrinkage)
        step: Floats = (heights - self.heights).clip(-_LONGEST_STEP, _LONGEST_STEP)
        self.heights += step
        return step


def _about_the_mean(covariance: Floats, sizes: Floats) -> Floats:
    """The covariance of the heights less their weighted mean."""
    shares = sizes / (sizes.sum() or 1)
    means = covariance @ shares
    centred: Floats = covariance - means - means[:, np.newaxis] + shares @ means
    return centred
