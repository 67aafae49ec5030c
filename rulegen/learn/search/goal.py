"""What a search is asked for."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learn.costs import Costs
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.grid import Grid
from rulegen.learn.search.leaning import Leaning
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.objectives import COST, LOG_LOSS, SQUARES, Objective
from rulegen.learn.settings import Settings
from rulegen.learn.tree.algorithms import proposing
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.parts import Algorithm
from rulegen.rules.record import Trend
from rulegen.support.arrays import Floats, Ints

# By default a rule decides this many rows, or it would be an anecdote.
ROWS_FOR_A_RULE = 10
# A small table needs smaller rules, of this share of its rows. So do more classes, and a rare one.
_SHARE_OF_THE_ROWS = 1 / 40
# A number's few extreme values matter most, so its share is smaller.
_SHARE_FOR_A_NUMBER = 1 / 80
# A listed category has this share of those rows. Rarer ones would only be memorised.
SHARE_TO_NAME = 0.5
# One row is no pattern, unless it has a weight or the table is as small as a textbook's.
_FEWEST_ROWS_FOR_A_RULE = 2
_TEXTBOOK_ROWS = 20


@dataclass(frozen=True, eq=False)
class Goal:
    """The training rows, and the settings and costs that a list must serve on them."""

    cases: Cases
    settings: Settings
    costs: Costs | None
    trends: tuple[Trend, ...] = ()

    @property
    def kind(self) -> int:
        if self.cases.is_regression:
            return SQUARES
        return LOG_LOSS if self.settings.objective == "score" else COST

    @property
    def matrix(self) -> Floats | None:
        return self.costs.matrix if self.costs else None

    @property
    def directions(self) -> Ints:
        """By feature: 1 if the risk may only rise with it, -1 if it may only fall, or else 0."""
        ways = {trend.column: 1 if trend.is_up else -1 for trend in self.trends}
        return np.array([ways.get(f.column.name, 0) for f in self.cases.features], dtype=np.int64)

    @property
    def least_rows(self) -> int:
        cases, n_rows = self.cases, len(self.cases.weights)
        if self.settings.min_rows or n_rows < _TEXTBOOK_ROWS:
            return self.settings.least_rows(n_rows)
        sizes = np.bincount(cases.labels)
        sizes = sizes[sizes > 0]
        share = _SHARE_FOR_A_NUMBER if cases.is_regression else _SHARE_OF_THE_ROWS
        usual = min(ROWS_FOR_A_RULE, share * n_rows) * 2 / max(len(sizes), 2)
        usual = min(usual, sizes.min() / 2)
        # A row with a weight stands for several.
        return math.ceil(max(usual, _FEWEST_ROWS_FOR_A_RULE) / max(cases.weights.mean().round(), 1))

    @property
    def rows_to_name(self) -> float:
        """The fewest rows of a category that a rule may list."""
        return SHARE_TO_NAME * min(self.least_rows, ROWS_FOR_A_RULE)

    def binned(self, cases: Cases) -> tuple["Goal", Binning, Algorithm]:
        """For these cases in place of its own, in the bins of the trees that propose rules."""
        algorithm = proposing(self.settings, cases)
        goal = replace(self, cases=cases.binned(algorithm.bins))
        return goal, Binning.of(goal.cases, goal.rows_to_name), algorithm

    def problem(self, grid: Grid, weights: Floats) -> Problem:
        """On the grid's rows, which begin with the cases and have these weights by class."""
        objective, classes = (
            Objective.of(self.kind, weights, self.matrix),
            self.cases.training.classes,
        )
        label = self.trends[0].label if self.trends else None
        risk = 1 if label is None else classes.index(label)
        return Problem(
            grid,
            objective,
            most_tests=self.settings.max_conditions or 2 * len(self.cases.features) + 2,
            least_rows=self.least_rows,
            n_real=len(self.cases.weights),
            leaning=Leaning(grid, objective, risk) if grid.tariff.trends.any() else None,
        )
