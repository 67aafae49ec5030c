"""The smooth model that a card is fitted to.

A card that is fitted to the outcomes themselves spends its terms on their noise. So an additive
model is fitted first, with a smooth curve for each column (`finding/additive.py`). A curve that may
be noise is left off the card, and one that is better explained by sharp steps is replaced by them.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learn.finding.additive import LOGIT, Curve, Prior, backfitted
from rulegen.learn.points.classing import FineBins
from rulegen.learn.points.regression import Outcomes
from rulegen.learn.points.shapes import sharp_steps
from rulegen.learn.points.significance import COLUMN_LEVEL, evidence, has_signal, p_value
from rulegen.support.arrays import Floats, Ints, sums_by

# These two were chosen on the tables of `benchmarks.points` and nine others.
PRIOR = Prior(variance=0.1, freedom=3, has_long_tails=True)
# A soft label takes this share from the row's own outcome: from 0.05 if the model's R² is 0, to 0.8
# if it is 1. Where there is little noise, the outcomes can be trusted.
OWN_OUTCOME_SHARE = 0.05, 0.8
# For a number, the share reaches 1 at an R² of about two thirds. This was chosen on the tables of
# `benchmarks.amounts`.
OWN_AMOUNT_SHARE = 0.05, 1.5
# Several sharp steps are preferred to a curve with up to this many more nats of evidence, since the
# curve's scale was fitted to the same rows. One step is not, as any weak effect looks like one.
FOR_SEVERAL_STEPS = 1.0
# A card's probabilities matter as well as its ranking, and they gain from a sweep more than
# `--find` takes. That was measured on generated tables, whose true chances are known.
_N_SWEEPS = 4
# A number often has little noise, so it matters how like columns share an effect. The strongest
# columns, with up to this many slots, are therefore fitted together. The time grows with its cube.
_MOST_SLOTS_TOGETHER = 500
# The variance of the prior that columns are tested with. It must not be estimated from the rows.
_TESTED_VARIANCE = 0.05
# A smaller p-value passes every test, so there is no need for a second one.
_BEYOND_DOUBT = 1e-6
# A standardised number is taken to have at least this much noise, so that its precision is finite.
_LEAST_VARIANCE = 1e-4
_SHRINKING_ROWS = 10


class ColumnEffect(NamedTuple):
    """A column's `heights` by slot, and the sums of the derivatives without its own curve.

    If it moves in sharp steps, `edges` has the slots at which they start.
    """

    bins: FineBins
    heights: Floats
    gradients: Floats
    hessians: Floats
    p_value: float
    edges: list[int] | None = None

    @property
    def order(self) -> Ints:
        """The slots in a line. Categories stand in the order of their heights."""
        order, n_ordinary = np.arange(self.bins.n_slots), self.bins.n_ordinary
        if not self.bins.is_ordered:
            order[:n_ordinary] = np.argsort(self.heights[:n_ordinary], kind="stable")
        return order


class SmoothModel(NamedTuple):
    """`sums` are its linear predictors. For a number, the `outcomes` are weighted by precision."""

    outcomes: Outcomes
    sums: Floats
    effects: list[ColumnEffect]

    @classmethod
    def of(cls, columns: list[FineBins], outcomes: Outcomes, least_rows: int) -> "SmoothModel":
        values, weights, offsets, link = outcomes
        flat = np.full(len(values), outcomes.intercept)
        if link is not LOGIT:
            columns = _strongest_first(columns, *outcomes.derivatives(flat))
        curves = [
            Curve(sums_by(one.slots, weights, one.n_slots), one.ordered_slots, PRIOR)
            for one in columns
        ]

        def noise_at(sums: Floats) -> float:
            if link is LOGIT:
                return 1.0
            return max(link.dispersion(values, weights, sums + offsets), _LEAST_VARIANCE)

        before = noise_at(flat)
        slots, n_slots = [one.slots for one in columns], np.cumsum([one.n_slots for one in columns])
        n_together = 0 if link is LOGIT else int(n_slots.searchsorted(_MOST_SLOTS_TOGETHER))
        precision = weights / before
        sums = backfitted(curves, slots, values, precision, link, offsets, _N_SWEEPS, n_together)
        sums -= offsets
        alone = outcomes._replace(weights=weights / before).derivatives(flat)
        outcomes = outcomes._replace(weights=weights / noise_at(sums))
        (gradients, hessians), effects = outcomes.derivatives(sums), []
        for bins, curve in zip(columns, curves, strict=True):
            effect = _tested(bins, curve, (gradients, hessians), alone)
            if effect.p_value <= COLUMN_LEVEL and (stepped := _in_steps(effect, curve, least_rows)):
                change = (stepped.heights - effect.heights).take(bins.slots)
                effect, sums, gradients = stepped, sums + change, gradients - hessians * change
            effects.append(effect)
        return cls(outcomes, sums, effects)

    @property
    def useful(self) -> list[ColumnEffect]:
        """The effects that are no noise."""
        if not has_signal([effect.p_value for effect in self.effects]):
            return []
        return [effect for effect in self.effects if effect.p_value <= COLUMN_LEVEL]

    def soft_outcomes(self) -> Outcomes:
        """The predictions, mixed with the outcomes."""
        values, weights, offsets, link = self.outcomes
        means = link.inverse(self.sums + offsets)
        left, whole = (
            (weights * (values - fit) ** 2).sum()
            for fit in (means, np.average(values, weights=weights))
        )
        shares = OWN_OUTCOME_SHARE if link is LOGIT else OWN_AMOUNT_SHARE
        share = np.interp(1 - left / (whole or 1), (0, 1), shares).clip(max=1)
        return self.outcomes._replace(values=means + share * (values - means))


def _strongest_first(
    columns: list[FineBins], gradients: Floats, hessians: Floats
) -> list[FineBins]:
    """By the gain of each column alone. A bin of a few rows is shrunk, so that it adds little."""

    def gain(one: FineBins) -> float:
        g, h = (sums_by(one.slots, values, one.n_slots) for values in (gradients, hessians))
        return float((g**2 / (h + _SHRINKING_ROWS * hessians.mean())).sum())

    return sorted(columns, key=gain, reverse=True)


def _tested(
    bins: FineBins, curve: Curve, beside: tuple[Floats, Floats], alone: tuple[Floats, Floats]
) -> ColumnEffect:
    """Test a column `beside` the others and, since two like columns hide each other, `alone`.

    Both are the rows' gradients and hessians: at the model, and at a model without any column.
    """
    gradients, hessians = (sums_by(bins.slots, values, bins.n_slots) for values in beside)
    gradients += hessians * curve.heights
    prior = _TESTED_VARIANCE * curve.covariance
    if (chance := p_value(gradients, hessians, prior)) > _BEYOND_DOUBT:
        g, h = (sums_by(bins.slots, values, bins.n_slots) for values in alone)
        chance = min(chance, p_value(g, h, prior))
    return ColumnEffect(bins, curve.heights, gradients, hessians, chance)


def _in_steps(effect: ColumnEffect, curve: Curve, least_rows: int) -> ColumnEffect | None:
    """The effect as a few sharp steps, if there is more evidence for those than for its curve.

    A curve blurs a step, and the card would then put several cuts where one belongs.
    """
    bins, n = effect.bins, effect.bins.n_ordinary
    if not bins.is_ordered or n < 3:
        return None
    g, h, rows = effect.gradients[:n], effect.hessians[:n], np.append(0, bins.rows[:n].cumsum())
    edges, for_steps = sharp_steps(g, h, rows - rows[:, np.newaxis] >= least_rows, bins.digit_bits)
    for_curve = evidence(g, h, curve.scale * curve.covariance[:n, :n])
    if for_steps <= max(for_curve - (FOR_SEVERAL_STEPS if edges[3:] else 0), 0):
        return None
    heights = np.add.reduceat(g, edges[:-1]) / (np.add.reduceat(h, edges[:-1]) + 1)
    return effect._replace(
        heights=np.append(heights.repeat(np.diff(edges)), effect.heights[n:]), edges=edges
    )
