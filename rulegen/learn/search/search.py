"""From training rows to a list of rules, by way of a forest or of another method's rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.exact import Constraints, ExactRules, Listed, draft
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import Grid, Tests
from rulegen.learn.search.insertion import Pool
from rulegen.learn.search.objectives import COST
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.prices import Prices, loss_per_bit
from rulegen.learn.search.selection import Selection
from rulegen.learn.search.smoothing import Smoothed, smoothed
from rulegen.learn.search.term_limit import within_terms

# A classic method has already judged its rules, so the price of a bit only settles ties.
_TOKEN_PRICE = 0.01
# Bands that stand in for a list are broad, so their candidates come from no deeper in the trees.
_BAND_DEPTH = 3
# A shortlist has so many runners-up, and one more for each so many of its rules.
_RUNNERS_UP = 10


class Shortlist(NamedTuple):
    """The first `n_listed` drafts are the best list, and the others came close."""

    goal: Goal
    drafts: Drafts
    n_listed: int
    prices: list[float]
    rule_price: float


@dataclass(frozen=True, eq=False)
class Search:
    """`source` gives the meaning of the grid's tests.

    `at` gives the same search at other prices. One that is made from a forest keeps its `smooth`.
    """

    goal: Goal
    prices: Prices
    grid: Grid
    selection: Selection
    source: Binning | ExactRules
    at: Callable[[Prices], "Search"]
    smooth: Smoothed | None = None

    @classmethod
    def of_forest(cls, goal: Goal) -> "Search":
        cases = canonical(goal.cases, repeats=not goal.settings.min_rows)
        goal, binning, algorithm = goal.binned(cases)
        cases, kind = goal.cases, goal.kind
        # Risk bands are the same whatever a mistake costs. Only their classes change.
        emphasis = goal.costs.emphasis if goal.costs and kind == COST else np.ones(cases.n_classes)
        smooth = smoothed(binning, algorithm, emphasis)
        prices = Prices.of(cases, _unit(goal, smooth)).wary_of_chance(cases, binning.rare)
        return cls._on_bins(goal, binning, smooth, prices)

    def for_bands(self) -> "Search":
        """The search for risk bands among the same trees."""
        assert self.smooth
        assert isinstance(self.source, Binning)
        goal = replace(self.goal, settings=replace(self.goal.settings, objective="score"))
        prices = self.prices.scaled_to(_unit(goal, self.smooth))
        paths = self.smooth.paths
        shallow = self.smooth._replace(
            paths=paths.take(np.flatnonzero(paths.depths <= _BAND_DEPTH))
        )
        return self._on_bins(goal, self.source, shallow, prices)

    @classmethod
    def _on_bins(cls, goal: Goal, binning: Binning, smooth: Smoothed, prices: Prices) -> "Search":
        grid = Grid.of_bins(binning, smooth.bins, smooth.rows, prices, goal.directions)
        problem = goal.problem(grid, smooth.weights)
        selection = Selection(problem, Pool.of(smooth.paths, problem))
        at = partial(cls._on_bins, goal, binning, smooth)
        return cls(goal, prices, grid, selection, binning, at, smooth)

    @classmethod
    def of_rules(cls, goal: Goal, drafts: Drafts) -> "Search":
        """A search whose candidates are the given rules, and each one's first 1, 2, … tests.

        It makes up no test of its own.
        """
        goal = replace(goal, cases=(cases := replace(drafts.cases, weights=goal.cases.weights)))
        scale = float(cases.amounts.var()) or 1 if cases.is_regression else 1
        return cls._on_rules(goal, drafts, Prices.of(cases, _TOKEN_PRICE * scale))

    @classmethod
    def _on_rules(cls, goal: Goal, drafts: Drafts, prices: Prices) -> "Search":
        classes = goal.cases.training.classes
        sides = [[s for test in rule.constraints for s in test.sides()] for rule in drafts.rules]
        exact = ExactRules.of(goal, sides, prices)
        labels = [classes.index(rule.outcome) if classes else 0 for rule in drafts.rules]
        selection = Selection(
            exact.problem, Pool.of(Paths.of_rules(exact.rules, labels), exact.problem)
        )
        at = partial(cls._on_rules, goal, drafts)
        return cls(goal, prices, exact.problem.grid, selection, exact, at)

    def drafts(self, most_rules: int | None) -> Drafts:
        """The best list within the limits."""
        best, most_terms, at = self._checked(most_rules), self.goal.settings.max_terms, self.at
        if most_terms is None or best.n_terms <= most_terms:
            return best.drafts

        def best_at(surcharge: float) -> Listed:
            return at(self.prices.surcharged(surcharge))._checked(most_rules)

        return within_terms(best, best_at, self.prices.rule, most_terms).drafts

    def _checked(self, most_rules: int | None) -> Listed:
        """The best list, after a check of each rule and test on the real rows."""
        rules = [self._constraints(tests) for tests in self.selection.best(most_rules).rules]
        exact = ExactRules.of(self.goal, rules, self.prices)
        listed = exact.listed(exact.rules)
        if isinstance(self.source, Binning) and (refined := exact.refined(listed.rules)) != rules:
            exact = ExactRules.of(self.goal, refined, self.prices)
            listed = exact.listed(exact.rules)
        return listed.settled()

    def shortlist(self, most_rules: int | None) -> Shortlist:
        best, cases = self.drafts(most_rules), self.goal.cases
        drafts, count = list(best.rules), _RUNNERS_UP + len(best.rules) // _RUNNERS_UP
        # A runner-up could take the list past a limit on terms.
        count *= self.goal.settings.max_terms is None
        for tests, outcome in self.selection.runners_up(self.selection.best(most_rules), count):
            label = cases.training.classes[outcome] if isinstance(outcome, int) else best.default
            drafts.append(draft(self._constraints(tests), label, self.prices))
        prices = [
            sum(self.prices.of_test(side) for test in rule.constraints for side in test.sides())
            for rule in drafts
        ]
        return Shortlist(
            self.goal, best._replace(rules=drafts), len(best.rules), prices, self.prices.rule
        )

    def _constraints(self, tests: Tests) -> Constraints:
        return [self.source.constraint(*test) for test in self.grid.merged(tests)]


def _unit(goal: Goal, smooth: Smoothed) -> float:
    return loss_per_bit(goal.kind, goal.cases.by_class(), smooth.guessed, goal.matrix)
