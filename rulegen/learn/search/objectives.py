"""What a list of rules is chosen for. Each objective is a sum of losses over the rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.support.arrays import Floats, Ints

COST, LOG_LOSS, SQUARES = range(3)

# A gain in loss that is smaller than this is rounding noise.
ROUNDING = 1e-12

# What a rule predicts. Under COST it is a class. Otherwise it gives, for each class, the loss that
# the prediction causes on a row of that class with weight 1.
Outcome = int | Floats


class Objective(NamedTuple):
    """`table` has shape (classes, rows).

    Under COST it holds the cost of predicting each class. Otherwise it holds each row's weight by
    class, where a numeric target counts as two classes, and the log loss is in bits.
    """

    kind: int
    table: Floats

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
        """The outcome that is best for each group of rows, and the loss of them all."""
        totals = np.array([self.table.take(rows, axis=1).sum(axis=1) for rows in groups])
        if self.kind == COST:
            return totals.argmin(axis=1).tolist(), float(totals.min(axis=1).sum())
        sizes = totals.sum(axis=1, keepdims=True)
        if self.kind == LOG_LOSS:
            losses = -np.log2((totals + 2 / len(self.table)) / (sizes + 2))
        else:
            losses = (totals[:, ::-1] / sizes.clip(1e-300)) ** 2
        return list(losses), float((losses * totals).sum())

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


def squared_errors(actual: Floats, guessed: Floats) -> tuple[float, float]:
    """The squared error of the guessed class shares, and that of guessing the overall shares."""
    weights = np.einsum("rk->r", actual)
    shares = actual / weights[:, np.newaxis]
    left, whole = (
        float(np.einsum("r,rk->", weights, (shares - guess) ** 2))
        for guess in (guessed, actual.sum(axis=0) / weights.sum())
    )
    return left, whole
