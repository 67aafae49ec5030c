"""The three losses that a list can be chosen for. Each is a sum over the rows.

COST is the cost of mistakes, LOG_LOSS is in bits, and SQUARES is the squared error of a numeric
target. That target is scaled to [0, 1] and counted as two classes: a row with the value 0.3 gives
0.7 of its weight to class 0 and 0.3 to class 1. The other losses of a number, such as
Poisson's, differ from it only in the loss that a prediction has on each of those two classes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.rules.losses import LOSSES
from rulegen.support.arrays import Floats, Ints

COST, LOG_LOSS, SQUARES = range(3)

# A gain in loss that is smaller than this is rounding noise.
ROUNDING = 1e-12

# What a rule predicts. Under COST it is a class. Otherwise it gives, for each class, the loss that
# the prediction causes on a row of that class with weight 1.
Outcome = int | Floats


class Objective(NamedTuple):
    """A loss on given rows. `table` has the shape (classes, rows).

    Under COST it holds the cost of predicting each class for each row. Otherwise it holds each
    row's weight in each class. Under SQUARES, `power` is that of the number's `Loss`, and the
    scaled target plus the `offset` is in proportion to the amount.
    """

    kind: int
    table: Floats
    power: float = 0.0
    offset: float = 0.0

    @classmethod
    def of(cls, kind: int, weights: Floats, costs: Floats | None = None) -> "Objective":
        """From each row's weight by class, as (rows, classes), and costs[actual, predicted]."""
        if kind == COST and costs is None:
            return cls(kind, np.subtract(weights.sum(axis=1), weights.T, order="C"))
        return cls(
            kind,
            np.ascontiguousarray((costs_by_row(weights, costs) if kind == COST else weights).T),
        )

    def best_outcomes(self, groups: Sequence[Ints]) -> tuple[list[Outcome], float]:
        """The outcome with the least loss for each group of rows, and the total loss of all groups.

        Under LOG_LOSS, p = (class weight + 2 / classes) / (weight + 2), and the loss is -log2(p).
        Under SQUARES with the mean m, it is m² for class 0 and (1 - m)² for class 1. Their weighted
        sum differs from the squared error by a constant.

        >>> objective = Objective.of(COST, np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]))
        >>> objective.best_outcomes([np.array([0]), np.array([0, 1, 2])])
        ([0, 1], 1.0)
        """
        totals = np.array([self.table.take(rows, axis=1).sum(axis=1) for rows in groups])
        if self.kind == COST:
            return totals.argmin(axis=1).tolist(), float(totals.min(axis=1).sum())
        sizes = totals.sum(axis=1, keepdims=True)
        if self.kind == LOG_LOSS:
            losses = -np.log2((totals + 2 / len(self.table)) / (sizes + 2))
        elif self.power:
            losses = self.deviances(np.arange(2.0), totals[:, 1:] / sizes.clip(1e-300))
        else:
            losses = (totals[:, ::-1] / sizes.clip(1e-300)) ** 2
        return list(losses), float((losses * totals).sum())

    def deviances(self, targets: Floats, means: Floats) -> Floats:
        """Of scaled targets, from predictions on the same scale."""
        loss = next(one for one in LOSSES.values() if one.power == self.power)
        return loss.deviances(targets + self.offset, means + self.offset)

    def losses(self, outcome: Outcome, rows: Ints | slice = slice(None)) -> Floats:
        """The loss of each of these rows, if it had this outcome."""
        if isinstance(outcome, int):
            losses: Floats = self.table[outcome][rows]
        else:
            losses = np.einsum("k,kr->r", outcome, self.table[:, rows])
        return losses


def costs_by_row(weights: Floats, costs: Floats | None) -> Floats:
    """The cost of predicting each class, as (rows, classes)."""
    found: Floats = (
        weights.sum(axis=1, keepdims=True) - weights if costs is None else weights @ costs
    )
    return found


def squared_errors(actual: Floats, predicted: Floats) -> tuple[float, float]:
    """The weighted squared error of predicted class shares, and that of the overall shares.

    `actual` has the rows' weights by class. The ratio of the two results is 1 - R².
    """
    weights = np.einsum("rk->r", actual)
    shares = actual / weights[:, np.newaxis]
    residual, baseline = (
        float(np.einsum("r,rk->", weights, (shares - guess) ** 2))
        for guess in (predicted, actual.sum(axis=0) / weights.sum())
    )
    return residual, baseline
