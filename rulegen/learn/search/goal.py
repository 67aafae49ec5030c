"""What a search is asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rulegen.learn.aims.costs import Costs
from rulegen.learn.search.directions import MonotoneConstraint
from rulegen.learn.search.grid import Grid
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.objectives import COST, LOG_LOSS, SQUARES, Objective
from rulegen.learn.settings import Settings
from rulegen.learn.tree.cases import Cases
from rulegen.rules.columns import Value
from rulegen.rules.losses import SQUARED, Loss
from rulegen.rules.record import Trend
from rulegen.support.arrays import Floats, Ints
from rulegen.support.threads import cached_property

# These constants are judgements about what a person would sign. No benchmark varies them.

# By default a rule must decide this many rows. With fewer it would be an anecdote.
ROWS_FOR_A_RULE = 10
# In a small table the minimum falls to this share of the rows, so it is 5 rows of 200.
_SHARE_OF_THE_ROWS = 1 / 40
# For a numeric target the share is smaller, since its few extreme values matter most.
_SHARE_FOR_A_NUMBER = 1 / 80
# A rule may list a category only if the category has this share of a rule's minimum rows. Listing
# rarer ones would only memorise them.
SHARE_TO_NAME = 0.5
# The minimum is at least two rows, or fewer if each row's weight stands for several. A table with
# fewer rows than `_TEXTBOOK_ROWS` is taken to be a teaching example, in which one row is enough.
_FEWEST_ROWS_FOR_A_RULE = 2
_TEXTBOOK_ROWS = 20
# An amount is very skewed from this variance over its squared mean. A rule or a bin then needs the
# rows that give its mean this relative standard error, but at most this share of all rows.
_VERY_SKEWED, _CREDIBLE_ERROR, _MOST_FOR_CREDIBILITY = 4, 0.3, 0.05
# More rules always predict a smooth number a little better. So many terms fit on two pages.
TERMS_FOR_A_NUMBER = 100
# Predicting zero has an infinite deviance. So while a list is chosen, all amounts are raised until
# the least is this share of their mean.
_LEAST_SHARE_OF_THE_MEAN = 0.02


@dataclass(frozen=True, eq=False)
class Goal:
    """The training rows, and the settings and costs that a list must serve on them."""

    cases: Cases
    settings: Settings
    costs: Costs | None
    trends: tuple[Trend, ...] = ()
    # By column, the numbers or dates that are codes and no amounts, from low to high.
    special: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    loss: Loss = SQUARED

    @property
    def kind(self) -> int:
        """The loss to minimise: COST, LOG_LOSS or SQUARES."""
        if self.cases.is_regression:
            return SQUARES
        return LOG_LOSS if self.settings.objective == "score" else COST

    @property
    def is_kept_short(self) -> bool:
        """Whether it is a list for a number, whose size the user has left open."""
        settings = self.settings
        is_open = settings.max_terms is None and settings.max_rules is None
        return self.cases.is_regression and settings.searches and is_open

    @property
    def most_terms(self) -> int | None:
        return TERMS_FOR_A_NUMBER if self.is_kept_short else self.settings.max_terms

    @property
    def matrix(self) -> Floats | None:
        return self.costs.matrix if self.costs else None

    @property
    def directions(self) -> Ints:
        """By feature: 1 if the risk may only rise with it, -1 if it may only fall, or else 0."""
        ways = {trend.column: 1 if trend.is_up else -1 for trend in self.trends}
        # The feature that holds a column's special codes has the column's name, but no order.
        columns = (feature.column for feature in self.cases.features)
        return np.array([ways.get(one.name, 0) * one.has_order for one in columns], dtype=np.int64)

    @property
    def least_rows(self) -> int:
        """The fewest rows that a rule must decide: `--min-rows`, or else a default.

        The default is 10 for a large table with two classes. With k classes, or 2 for a number:

            usual = min(10, share * rows) * 2 / k, but at most half of the rarest class's rows
            default = max(usual, 2) / max(round(mean weight), 1), rounded up

        The share is 1/40, or 1/80 for a number. Below 20 rows the default is 1. A very skewed
        amount needs its `credible_rows`.
        """
        cases, n_rows = self.cases, len(self.cases.weights)
        if self.settings.min_rows or n_rows < _TEXTBOOK_ROWS:
            return self.settings.least_rows(n_rows)
        sizes = np.bincount(cases.labels)
        sizes = sizes[sizes > 0]
        share = _SHARE_FOR_A_NUMBER if cases.is_regression else _SHARE_OF_THE_ROWS
        usual = min(ROWS_FOR_A_RULE, share * n_rows) * 2 / max(len(sizes), 2)
        usual = min(usual, sizes.min() / 2)
        # A row with a weight stands for several.
        usual = max(usual, self.credible_rows)
        return math.ceil(max(usual, _FEWEST_ROWS_FOR_A_RULE) / max(cases.weights.mean().round(), 1))

    @cached_property
    def credible_rows(self) -> float:
        """For a very skewed amount, the rows whose mean does not hang on one or two of them.

        That mean has the relative standard error sqrt(relative variance / rows).
        """
        amounts, weights = self.cases.training.outcomes, self.cases.training.weights
        if not self.cases.is_regression or amounts.min() < 0 or not amounts.any():
            return 0.0
        shares = amounts / np.average(amounts, weights=weights)
        if (variance := float(np.average((shares - 1) ** 2, weights=weights))) < _VERY_SKEWED:
            return 0.0
        return min(variance / _CREDIBLE_ERROR**2, _MOST_FOR_CREDIBILITY * len(self.cases.weights))

    @property
    def rows_to_name(self) -> float:
        """The fewest rows of a category that a rule may list."""
        return SHARE_TO_NAME * min(self.least_rows, ROWS_FOR_A_RULE)

    def objective(self, weights: Floats) -> Objective:
        """`weights` has each row's weight by class, as (rows, classes)."""
        objective = Objective.of(self.kind, weights, self.matrix)
        if not self.loss.power:
            return objective
        amounts = self.cases.training.outcomes
        least = max(amounts.min(), _LEAST_SHARE_OF_THE_MEAN * amounts.mean())
        offset = float(least / (np.ptp(amounts) or 1))
        return objective._replace(power=float(self.loss.power), offset=offset)

    def problem(self, grid: Grid, weights: Floats) -> Problem:
        """The problem to solve on a grid, whose first rows are the cases and the rest synthetic.

        `weights` has each of its rows' weight by class, as (rows, classes).
        """
        objective = self.objective(weights)
        label = self.trends[0].label if self.trends else None
        risk = 1 if label is None else self.cases.training.classes.index(label)
        return Problem(
            grid,
            objective,
            most_tests=self.settings.max_conditions or 2 * len(self.cases.features) + 2,
            least_rows=self.least_rows,
            n_real=len(self.cases.weights),
            monotone=MonotoneConstraint(grid, objective, risk)
            if grid.penalties.trends.any()
            else None,
        )
