"""Choosing the loss for a number, from the target and from held-out rows.

1. The target says which losses may compete with the squared one. For counts that is Poisson's, for
   other amounts with zeros Tweedie's, and for amounts above zero both Poisson's and the gamma loss.
2. Under each, a quick additive model of the strongest columns predicts each half of some rows from
   the other half.
3. Of the losses whose squared error is nearly the lowest, the one that best describes the spread of
   the errors is taken. That is the one with the highest extended quasi-likelihood, which by row is

       -(log(mean deviance) + power * mean(log(amount))) / 2

   A zero has no logarithm, so with zeros the squared loss is taken only if it is clearly better.
"""

import numpy as np

from rulegen.learn.finding.additive import (
    IDENTITY,
    LOG,
    Curve,
    LinkFunction,
    Prior,
    refitted_together,
)
from rulegen.learn.search.canonical import canonical
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.features import is_nominal
from rulegen.rules.losses import GAMMA, POISSON, SQUARED, TWEEDIE, Loss
from rulegen.support.arrays import Floats, Ints, sums_by
from rulegen.table.training import TrainingSet

# These are judgements. The first four bound the time.
_MOST_ROWS, _MOST_COLUMNS, _N_BINS, _NEWTON_STEPS = 4_000, 8, 16, 4
_PRIOR = Prior(variance=0.3, has_long_tails=True)
# With fewer rows, two halves cannot tell the losses apart.
_FEWEST_ROWS = 50
# A loss is near enough to the best if its squared error is at most so many times as high.
# The limit is wider where chance alone could make the difference: for amounts with zeros, which are
# very noisy, and for a difference of at most so many standard errors.
_NEAR_ENOUGH, _NEAR_ENOUGH_BY_CHANCE, _STANDARD_ERRORS = 1.005, 1.03, 2
# Points are the simpler card, so factors need a likelihood that is higher by so many nats in all.
_CLEAR_LEAD = 4.0
# A perfect fit has no deviance, and must still have a logarithm.
_TINY = 1e-300


def standardised(cases: Cases, loss: Loss) -> tuple[Floats, LinkFunction]:
    """The amounts for a regression: in standard deviations, or as shares of their mean."""
    if not loss.power:
        return cases.targets / (cases.targets.std() or 1), IDENTITY
    amounts = cases.training.outcomes
    shares = (amounts.min() + np.ptp(amounts) * cases.targets) / amounts.mean()
    return shares, LOG._replace(power=loss.power)


def best_loss(cases: Cases, whole: TrainingSet) -> Loss:
    """The `cases` may be a sample of the `whole` rows."""
    if not (rivals := _rivals(whole)) or not np.ptp(cases.targets):
        return SQUARED
    # The canonical order of the rows is as good as a random one.
    cases = canonical(cases.capped(), repeats=True).as_evidence()
    shares, weights = standardised(cases, POISSON)[0][:_MOST_ROWS], cases.weights[:_MOST_ROWS]
    if len(shares) < _FEWEST_ROWS or not (shares[::2].std() and shares[1::2].std()):
        return SQUARED
    slots = {at: _slots(cases, at, len(shares)) for at in range(len(cases.features))}
    strongest = sorted(slots, key=lambda at: -_gain(slots[at], shares, weights))[:_MOST_COLUMNS]
    columns = [(slots[at], is_nominal(cases.features[at])) for at in strongest]
    means = {loss: _held_out(loss, columns, shares, weights) for loss in (SQUARED, *rivals)}
    errors = {loss: np.average((shares - means[loss]) ** 2, weights=weights) for loss in means}
    if GAMMA not in rivals:
        is_near = errors[rivals[0]] <= errors[SQUARED] * _NEAR_ENOUGH_BY_CHANCE
        return rivals[0] if is_near else SQUARED
    best = min(errors, key=errors.__getitem__)

    def is_near_best(loss: Loss) -> bool:
        excess = weights * ((shares - means[loss]) ** 2 - (shares - means[best]) ** 2)
        is_chance = excess.sum() <= _STANDARD_ERRORS * excess.std() * np.sqrt(len(excess))
        most = _NEAR_ENOUGH_BY_CHANCE if is_chance else _NEAR_ENOUGH
        return bool(errors[loss] <= errors[best] * most)

    near = filter(is_near_best, errors)
    return max(near, key=lambda loss: _likelihood(loss, shares, means[loss], weights))


def _likelihood(loss: Loss, shares: Floats, means: Floats, weights: Floats) -> float:
    """The extended quasi-likelihood of step 3, less the lead that factors need."""
    shares = np.maximum(shares, _TINY)
    deviance = max(np.average(loss.deviances(shares, means), weights=weights), _TINY)
    by_row = -(np.log(deviance) + loss.power * np.average(np.log(shares), weights=weights)) / 2
    return float(weights.sum() * by_row - _CLEAR_LEAD * bool(loss.power))


def _rivals(training: TrainingSet) -> tuple[Loss, ...]:
    amounts = training.outcomes
    if amounts.min() < 0:
        return ()
    if amounts.min() > 0:
        return POISSON, GAMMA
    return (POISSON,) if training.holds_counts else (TWEEDIE,)


def _slots(cases: Cases, at: int, n_rows: int) -> Ints:
    """The bins of the first rows, with 0 for a missing value. The rarer categories share one."""
    codes = cases.codes[at, :n_rows] + np.int64(1)
    sizes = np.bincount(codes)[1:]
    if is_nominal(cases.features[at]):
        bin_of = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=_N_BINS)
    else:
        parts = (sizes.cumsum() - sizes / 2) * _N_BINS // (sizes.sum() or 1)
        bin_of = np.unique(parts, return_inverse=True)[1]
    slots: Ints = np.append(0, bin_of + 1)[codes]
    return slots


def _gain(slots: Ints, shares: Floats, weights: Floats) -> float:
    """The squared error that one column explains by itself, less what chance would."""
    residuals, sizes = (
        weights * (shares - np.average(shares, weights=weights)),
        sums_by(slots, weights),
    )
    return float((sums_by(slots, residuals) ** 2 / (sizes + 1)).sum() - len(sizes) * shares.var())


def _held_out(
    loss: Loss, columns: list[tuple[Ints, bool]], shares: Floats, weights: Floats
) -> Floats:
    """Each row's prediction from the other half. A column is its bins and whether it is nominal."""
    link = LOG._replace(power=loss.power) if loss.power else IDENTITY
    means, halves = np.empty(len(shares)), (slice(0, None, 2), slice(1, None, 2))
    for learned, tested in halves, halves[::-1]:
        values, own = shares[learned], weights[learned]
        curves = [
            Curve(
                sums_by(one[learned], own, one.max() + 1),
                slice(1, 0 if is_listed else None),
                _PRIOR,
            )
            for one, is_listed in columns
        ]
        sums = link.forward(np.full(len(shares), np.average(values, weights=own)))
        for _ in range(_NEWTON_STEPS if loss.power else 2):
            precision = own / max(link.dispersion(values, own, sums[learned]), 1e-9)
            derivatives = link.derivatives(values, precision, sums[learned])
            sums += refitted_together(curves, [one for one, _ in columns], learned, *derivatives)
        means[tested] = link.inverse(sums[tested])
    return means
