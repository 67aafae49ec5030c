"""From training rows to a list of rules, by way of a forest or of another method's rules."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.drafts import Draft, Drafts
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.exact import Constraints, ExactRules
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import Grid, Tests
from rulegen.learn.search.insertion import Pool
from rulegen.learn.search.objectives import COST, SQUARES, Objective
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.prices import Prices, loss_per_bit
from rulegen.learn.search.selection import Selection
from rulegen.learn.search.smoothing import smoothed
from rulegen.learn.search.tightening import settled
from rulegen.learn.tree.algorithms import proposing
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import Constraint, Subset, merged
from rulegen.rules.columns import Label
from rulegen.support.arrays import Ints

# A path is no candidate unless it has so many rows for each unit of its price. This saves time.
ROWS_PER_PRICE = 4
# A classic method has already judged its rules, so the price of a bit only settles ties.
_TOKEN_PRICE = 0.01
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
    """`source` gives the meaning of the grid's tests."""

    goal: Goal
    prices: Prices
    grid: Grid
    selection: Selection
    source: Binning | ExactRules

    @classmethod
    def of_forest(cls, goal: Goal) -> "Search":
        cases = canonical(goal.cases, repeats=not goal.settings.min_rows)
        algorithm, kind = proposing(goal.settings, cases), goal.kind
        goal = replace(goal, cases=(cases := cases.binned(algorithm.bins)))
        binning = Binning.of(cases)
        # Risk bands are the same whatever a mistake costs. Only their classes change.
        emphasis = goal.costs.emphasis if goal.costs and kind == COST else np.ones(cases.n_classes)
        smooth = smoothed(binning, algorithm, emphasis)
        prices = Prices.of(cases, loss_per_bit(kind, cases.by_class(), smooth.guessed, goal.matrix))
        grid = Grid.of_bins(binning, smooth.codes, smooth.rows, prices)
        problem = goal.problem(grid, smooth.weights)
        pool = Pool.of(smooth.paths, problem)
        is_large = smooth.covered > ROWS_PER_PRICE * pool.prices
        pool = pool._replace(nodes=pool.nodes[is_large[pool.nodes]])
        return cls(goal, prices, grid, Selection(problem, pool), binning)

    @classmethod
    def of_rules(cls, goal: Goal, drafts: Drafts) -> "Search":
        """A search whose candidates are the given rules, and each one's first 1, 2, … tests.

        It makes up no test of its own.
        """
        goal = replace(goal, cases=(cases := replace(drafts.cases, weights=goal.cases.weights)))
        scale = float(cases.amounts.var()) or 1 if cases.is_regression else 1
        prices, classes = Prices.of(cases, _TOKEN_PRICE * scale), cases.training.classes
        sides = [[s for test in draft.constraints for s in test.sides()] for draft in drafts.rules]
        exact = ExactRules.of(goal, sides, prices)
        labels = [classes.index(draft.outcome) if classes else 0 for draft in drafts.rules]
        pool = Pool.of(Paths.of_rules(exact.rules, labels), exact.problem)
        return cls(goal, prices, exact.problem.grid, Selection(exact.problem, pool), exact)

    def drafts(self, most_rules: int | None) -> Drafts:
        """The best list, after a check of each rule and test on the real rows."""
        rules = [self._constraints(tests) for tests in self.selection.best(most_rules).rules]
        exact = ExactRules.of(self.goal, rules, self.prices)
        listed = exact.problem.listed(exact.rules)
        if isinstance(self.source, Binning):
            refined = exact.refined(listed, self.goal.cases, self.prices.unit)
            if refined != rules:
                exact = ExactRules.of(self.goal, refined, self.prices)
                listed = exact.problem.listed(exact.rules)
        listed, cases = settled(exact.problem, listed), self.goal.cases
        *outcomes, default = (
            _outcome(exact.problem.objective, cases, rows) for rows in listed.decided
        )
        drafts = [
            _draft([exact.constraint(*test) for test in tests], outcome, cases)
            for tests, outcome in zip(listed.rules, outcomes, strict=True)
        ]
        return Drafts(drafts, default, cases)

    def shortlist(self, most_rules: int | None) -> Shortlist:
        best, cases = self.drafts(most_rules), self.goal.cases
        drafts, count = list(best.rules), _RUNNERS_UP + len(best.rules) // _RUNNERS_UP
        for tests, outcome in self.selection.runners_up(self.selection.best(most_rules), count):
            label = cases.training.classes[outcome] if isinstance(outcome, int) else best.default
            drafts.append(_draft(self._constraints(tests), label, cases))
        prices = [
            sum(self.prices.of_test(side) for test in draft.constraints for side in test.sides())
            for draft in drafts
        ]
        return Shortlist(
            self.goal, best._replace(rules=drafts), len(best.rules), prices, self.prices.rule
        )

    def _constraints(self, tests: Tests) -> Constraints:
        return [self.source.constraint(*test) for test in self.grid.merged(tests)]


def _draft(tests: Constraints, outcome: Label, cases: Cases) -> Draft:
    return Draft(tuple(_readable(test, cases) for test in merged(tests)), outcome)


def _readable(test: Constraint, cases: Cases) -> Constraint:
    """A test of categories as the shorter of its set and that set's complement."""
    if not cases.features[test.feature].column.is_categorical:
        return test
    every = np.arange(cases.n_codes[test.feature], dtype=np.int32)
    inside = test.passes(every)
    negated = bool(2 * inside.sum() > len(every))
    return Subset(test.feature, frozenset(every[inside != negated].tolist()), negated, test.missing)


def _outcome(objective: Objective, cases: Cases, rows: Ints) -> Label:
    totals = objective.table.take(rows, axis=1).sum(axis=1)
    if objective.kind == SQUARES:
        return cases.target_value(totals[1] / totals.sum())
    return cases.training.classes[
        int(totals.argmin() if objective.kind == COST else totals.argmax())
    ]
