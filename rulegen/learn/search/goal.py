"""What a search is asked for."""

from dataclasses import dataclass

from rulegen.learn.costs import Costs
from rulegen.learn.search.grid import Grid
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.objectives import COST, LOG_LOSS, SQUARES, Objective
from rulegen.learn.settings import Settings
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Floats

# One row is no pattern, unless it has a weight or the table is as small as a textbook's.
_FEWEST_ROWS_FOR_A_RULE = 2
_TEXTBOOK_ROWS = 20


@dataclass(frozen=True, eq=False)
class Goal:
    """The training rows, and the settings and costs that a list must serve on them."""

    cases: Cases
    settings: Settings
    costs: Costs | None

    @property
    def kind(self) -> int:
        if self.cases.is_regression:
            return SQUARES
        return LOG_LOSS if self.settings.objective == "score" else COST

    @property
    def matrix(self) -> Floats | None:
        return self.costs.matrix if self.costs else None

    def problem(self, grid: Grid, weights: Floats) -> Problem:
        """On the grid's rows, which begin with the cases and have these weights by class."""
        n_rows = len(self.cases.weights)
        least_rows = self.settings.least_rows(n_rows)
        if (
            not self.settings.min_rows
            and n_rows >= _TEXTBOOK_ROWS
            and self.cases.weights.max() == 1
        ):
            least_rows = _FEWEST_ROWS_FOR_A_RULE
        return Problem(
            grid,
            Objective.of(self.kind, weights, self.matrix),
            most_tests=self.settings.max_conditions or 2 * len(self.cases.features) + 2,
            least_rows=least_rows,
            n_real=n_rows,
        )
