"""The typed rows that a rule set is learned from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Label
from rulegen.rules.scoring import Rows


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows that all have a target and a positive weight.

    `outcomes` are int32 positions in `classes` or, in regression, float64 numbers.
    `left_out` gives the reason for each column that is not among `columns`.
    """

    columns: tuple[Column, ...]
    rows: Rows
    target: str
    classes: tuple[Label, ...]
    outcomes: NDArray[Any]
    weights: NDArray[np.float64]
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def take(self, rows: NDArray[np.intp]) -> "TrainingSet":
        """Some of the rows, for learning that must not see the others."""
        return replace(
            self,
            rows=self.rows.take(rows),
            outcomes=self.outcomes[rows],
            weights=self.weights[rows],
        )
