"""Fitting the points of given bins, by a generalised linear regression with Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import kernel
from rulegen.learn.finding.additive import LinkFunction
from rulegen.support.arrays import Floats, Ints, starts_of

# The L2 penalty: RIDGE * weight² / 2 is added to the loss for each weight. It keeps the points of a
# bin finite if all of its rows have one class. It is a judgement.
RIDGE = 0.5
# Newton's step overshoots where a rare outcome is locally common, so no weight moves further.
_LONGEST_STEP = 2.0
# The fit ends when no weight moves by more than this, which is well below one point.
_CLOSE_ENOUGH = 0.003
_MOST_STEPS = 50
# Several scores take this many turns of one step each. It is a judgement.
_PASSES = 8


class Outcomes(NamedTuple):
    """What one score is to predict: a share, or a standardised number. `offsets` add to its sum."""

    values: Floats
    weights: Floats
    offsets: Floats
    link: LinkFunction

    @property
    def intercept(self) -> float:
        """About the best sum, if all rows must have the same."""
        mean, offset = (
            np.average(one, weights=self.weights) for one in (self.values, self.offsets)
        )
        return float(self.link.forward(np.array(mean)) - offset)

    def derivatives(self, sums: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient and hessian of the log-likelihood, if its score has this sum."""
        return self.link.derivatives(self.values, self.weights, sums + self.offsets)


class Predictor(NamedTuple):
    """A characteristic as the regression sees it. `bins` has each row's bin.

    Its bins' heights are `basis @ weights`. No entry of `constraints @ weights` may be negative.
    """

    bins: Ints
    basis: Floats
    constraints: Floats
    weights: Floats

    @property
    def heights(self) -> Floats:
        return self.basis @ self.weights

    def with_blank_capped(self, blank: Floats, others: Floats, worse: int) -> "Predictor":
        """Forbid a missing value to score better than the best of the `others`.

        Applicants would otherwise gain by leaving the field blank, and even its best value would
        be given as a reason. Both are lines of a basis. `worse` is 1 if higher is worse, or -1.
        """
        best = others[(worse * others @ self.weights).argmin()]
        return self._replace(constraints=np.vstack([self.constraints, worse * (blank - best)]))


class Regression(NamedTuple):
    intercept: float
    predictors: list[Predictor]

    def sums(self, n_rows: int) -> Floats:
        sums = np.full(n_rows, self.intercept)
        for one in self.predictors:
            sums += one.heights.take(one.bins)
        return sums

    def fitted(self, outcomes: Outcomes, most_steps: int = _MOST_STEPS) -> "Regression":
        """The weights of the highest likelihood, found from the present ones."""
        n_rows, start = len(outcomes.values), np.array([self.intercept])
        constant = Predictor(np.zeros(n_rows, np.int64), np.ones((1, 1)), np.zeros((0, 1)), start)
        bins, bases, limits, parts = zip(constant, *self.predictors, strict=True)
        basis, constraints = _block_diagonal(bases), _block_diagonal(limits)
        slots = slots_by_row(bins, starts_of(np.array(list(map(len, bases)))))
        weights = np.concatenate(parts)
        # The intercept has only enough ridge to keep the matrix invertible.
        ridge = np.diag(np.append(1e-9, np.full(len(weights) - 1, RIDGE)))
        for _ in range(most_steps):
            sums = np.zeros(n_rows)
            _add_heights(slots, basis @ weights, sums)
            by_slot, by_pair = np.zeros(len(basis)), np.zeros((len(basis), len(basis)))
            _add_derivatives(slots, *outcomes.derivatives(sums), by_slot, by_pair)
            gram = basis.T @ (by_pair + np.triu(by_pair, 1).T) @ basis
            best = _least_squares(gram + ridge, basis.T @ by_slot + gram @ weights, constraints)
            longest = np.abs(best - weights).max()
            weights += (best - weights) * (_LONGEST_STEP / max(longest, _LONGEST_STEP))
            if longest < _CLOSE_ENOUGH:
                break
        intercept, *own = np.split(weights, np.cumsum(list(map(len, parts)))[:-1])
        pairs = zip(self.predictors, own, strict=True)
        return Regression(float(intercept[0]), [one._replace(weights=w) for one, w in pairs])


def fitted_together(scores: list[Regression], outcomes: list[Outcomes]) -> list[Regression]:
    """Fit each score to its outcomes. Several take turns, each with the others held fixed.

    Under softmax, a class's log odds are its sum less log(sum of exp(the others' sums)).
    """
    if len(scores) == 1:
        return [scores[0].fitted(outcomes[0])]
    scores, n_rows = list(scores), len(outcomes[0].values)
    sums = np.array(
        [one.sums(n_rows) + own.offsets for one, own in zip(scores, outcomes, strict=True)]
    )
    all_values = sum(one.values for one in outcomes)
    for _ in range(_PASSES):
        for at, own in enumerate(outcomes):
            rivals = np.delete(sums, at, axis=0)
            highest = rivals.max(axis=0)
            offsets = own.offsets - highest - np.log(np.exp(rivals - highest).sum(axis=0))
            against = own._replace(values=own.values / all_values, offsets=offsets)
            scores[at] = scores[at].fitted(against, most_steps=1)
            sums[at] = scores[at].sums(n_rows) + own.offsets
    return scores


def _least_squares(gram: Floats, sums: Floats, constraints: Floats) -> Floats:
    """Solve gram @ weights = sums. A constraint that fails is held at zero, the worst first."""
    held: list[int] = []
    free = np.linalg.solve(gram, np.column_stack([sums, constraints.T]))
    weights: Floats = free[:, 0]
    while (values := constraints @ weights).min(initial=0) < -1e-9 and len(held) < len(values):
        held.append(int(values.argmin()))
        active, pulls = constraints[held], free[:, 1:][:, held]
        weights = free[:, 0] - pulls @ np.linalg.lstsq(active @ pulls, active @ free[:, 0])[0]
    return weights


def _block_diagonal(blocks: Sequence[Floats]) -> Floats:
    tops, lefts = (starts_of(np.array([one.shape[axis] for one in blocks])) for axis in (0, 1))
    matrix = np.zeros((tops[-1], lefts[-1]))
    for at, block in enumerate(blocks):
        matrix[tops[at] : tops[at + 1], lefts[at] : lefts[at + 1]] = block
    return matrix


def slots_by_row(bins: Sequence[Ints], starts: Ints) -> NDArray[np.uint32]:
    """As (rows, characteristics), with the bins of all of them numbered end to end."""
    slots = np.empty((len(bins[0]), len(bins)), dtype=np.uint32)
    for at, one in enumerate(bins):
        slots[:, at] = one + starts[at]
    return slots


@kernel
def _add_heights(slots: NDArray[np.uint32], heights: Floats, sums: Floats) -> None:
    for row in range(len(slots)):
        total = 0.0
        for column in range(slots.shape[1]):
            total += heights[slots[row, column]]
        sums[row] = total


@kernel
def _add_derivatives(
    slots: NDArray[np.uint32], gradients: Floats, hessians: Floats, sums: Floats, products: Floats
) -> None:
    """Sum the gradients by slot, and the hessians by pair of slots, on and above the diagonal."""
    for row in range(len(slots)):
        gradient, hessian = gradients[row], hessians[row]
        for first in range(slots.shape[1]):
            slot = slots[row, first]
            sums[slot] += gradient
            for second in range(first, slots.shape[1]):
                products[slot, slots[row, second]] += hessian
