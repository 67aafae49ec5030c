"""Given rules on the real rows and their own codes, with no bins and no opinion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members
from rulegen.learn.derive.drafts import Draft, Drafts
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import PASSES, Grid, Tests
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, ROUNDING, SQUARES
from rulegen.learn.search.prices import Prices
from rulegen.learn.search.tightening import settled
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, Constraint, Span, Subset, merged
from rulegen.learn.tree.features import is_nominal
from rulegen.learn.tree.halves import MOST_CODES
from rulegen.rules.columns import Label
from rulegen.support.arrays import Codes, Floats, Ints, sums_by

# Inside a bin, a bound moves only for a gain of so many standard errors. Less is usually noise.
CLEAR_GAIN = 3

Constraints = Sequence[Constraint]


class ExactRules(NamedTuple):
    """Each of the `constraints` is a feature of the problem's grid. The `rules` are as given."""

    problem: Problem
    cases: Cases
    prices: Prices
    constraints: list[Constraint]
    rules: tuple[Tests, ...]

    @classmethod
    def of(cls, goal: Goal, rules: Sequence[Constraints], prices: Prices) -> "ExactRules":
        cases = goal.cases
        priced = list(_priced(rules, cases, prices))
        distinct = list(dict.fromkeys(pair for rule in priced for pair in rule))
        constraints = [test for test, _ in distinct]
        grid = Grid.of_tests(
            lambda index: constraints[index].passes(cases.codes[constraints[index].feature]),
            [price for _, price in distinct],
            prices.rule,
            len(cases.weights),
        )
        tests = {pair: (feature, PASSES) for feature, pair in enumerate(distinct)}
        as_tests = tuple(tuple(tests[pair] for pair in rule) for rule in priced)
        return cls(goal.problem(grid, cases.by_class()), cases, prices, constraints, as_tests)

    def listed(self, rules: tuple[Tests, ...]) -> "Listed":
        return Listed(self, self.problem.listed(rules))

    def constraint(self, feature: int, values: int) -> Constraint:
        return self.constraints[feature]

    def refined(self, listed: RuleList) -> list[Constraints]:
        """The rules, with each bound moved by up to about a bin where that clearly pays."""
        grid, objective, cases = self.problem.grid, self.problem.objective, self.cases
        later_losses = objective.losses(listed.outcomes[-1]).copy()
        refined: list[Constraints] = []
        for index, tests in reversed(list(enumerate(listed.rules))):
            rule_losses = objective.losses(listed.outcomes[index])
            rule = [self.constraints[feature] for feature, _ in tests]
            for position, test in enumerate(rule):
                if isinstance(test, Span) and (nearby := _nearby(test, cases)):
                    others = tests[:position] + tests[position + 1 :]
                    rows = members(grid.cover(others, listed.reaching[index]))
                    codes = cases.codes[test.feature].take(rows)
                    near = np.flatnonzero((codes >= nearby.start) & (codes < nearby.stop))
                    rows, codes = rows[near], codes[near]
                    saved = later_losses[rows] - rule_losses[rows]
                    rule[position] = _moved(test, codes, saved, nearby, self.prices)
            rows = members(grid.cover(tests, grid.rows.everyone))
            later_losses[rows] = rule_losses[rows]
            refined.append(rule)
        return refined[::-1]


@dataclass(frozen=True, eq=False)
class Listed:
    """A list of exact rules."""

    exact: ExactRules
    rules: RuleList

    def settled(self) -> "Listed":
        return Listed(self.exact, settled(self.exact.problem, self.rules))

    @cached_property
    def loss(self) -> float:
        return self.exact.problem.objective.best_outcomes(self.rules.decided)[1]

    @cached_property
    def drafts(self) -> Drafts:
        exact = self.exact
        *outcomes, default = map(self._outcome, self.rules.decided)
        drafts = [
            draft([exact.constraint(*test) for test in tests], outcome, exact.prices)
            for tests, outcome in zip(self.rules.rules, outcomes, strict=True)
        ]
        return Drafts(drafts, default, exact.cases)

    @cached_property
    def n_terms(self) -> int:
        return self.drafts.unmeasured().n_terms

    def _outcome(self, rows: Ints) -> Label:
        objective, cases = self.exact.problem.objective, self.exact.cases
        totals = objective.table.take(rows, axis=1).sum(axis=1)
        if objective.kind == SQUARES:
            return cases.target_value(totals[1] / totals.sum())
        best = totals.argmin() if objective.kind == COST else totals.argmax()
        return cases.training.classes[int(best)]


def draft(tests: Constraints, outcome: Label, prices: Prices) -> Draft:
    return Draft(tuple(_readable(test, prices) for test in merged(tests)), outcome)


def _readable(test: Constraint, prices: Prices) -> Constraint:
    """A test of categories lists its set or that set's complement, whichever costs less.

    Ordered ones always list their set, which is then shown by its bounds.
    """
    feature = prices.features[test.feature]
    if not feature.column.is_categorical:
        return test
    every = np.arange(feature.n_codes, dtype=np.int32)
    inside, values = test.passes(every), prices.of_values(test.feature)
    negated = bool(values[inside].sum() > values[~inside].sum() * (1 + ROUNDING))
    negated &= is_nominal(feature) or bool(inside.all())
    return Subset(test.feature, frozenset(every[inside != negated].tolist()), negated, test.missing)


def _priced(
    rules: Sequence[Constraints], cases: Cases, prices: Prices
) -> Iterator[list[tuple[Constraint, float]]]:
    """Each test with its price. A rule's bounds on a number share the surcharge for a window.

    An earlier rule of one bound may be the window's other side.
    """
    left: dict[int, Span] = {}
    for rule in rules:
        surcharges = {}
        for window in (test for test in merged(rule) if isinstance(test, Span) and test.cuts):
            reached = window.both(left.get(window.feature, window))._replace(missing=False)
            if len(reached.cuts) == 2:
                share = float(reached.passes(cases.codes[window.feature]).mean())
                surcharges[window.feature] = prices.of_window(share) / len(window.cuts)
        yield [(test, prices.of_test(test) + surcharges.get(test.feature, 0)) for test in rule]
        if len(rule) == 1 and isinstance(test := rule[0], Span) and len(test.cuts) == 1:
            (cut,) = test.cuts
            rest = Span(test.feature, high=cut) if test.low else Span(test.feature, low=cut + 1)
            left[test.feature] = rest.both(left.get(test.feature, rest))


def _nearby(test: Span, cases: Cases) -> range | None:
    """The codes within about a bin of the bound, or None if every code has a bin of its own."""
    n_codes = cases.n_codes[test.feature]
    if not test.cuts or n_codes <= MOST_CODES:
        return None
    (cut,), width = test.cuts, 2 * n_codes // MOST_CODES
    return range(max(cut + 1 - width, 0), min(cut + 1 + width, n_codes))


def _moved(test: Span, codes: Codes, saved: Floats, nearby: range, prices: Prices) -> Span:
    """`saved` is what the rule would save on each row that has a code nearby."""
    least_gain = prices.unit * np.log2(len(nearby))
    if np.abs(saved).sum() <= least_gain:
        return test
    (now,), is_upper = test.cuts, test.high < UNBOUNDED
    saved = saved * (1 if is_upper else -1)
    cuts = np.arange(nearby.start, nearby.stop - 1)
    worth = sums_by(codes - nearby.start, saved, len(nearby))[:-1].cumsum()
    worth -= prices.of_bounds(test.feature, cuts)
    gain = worth.max() - worth[now - nearby.start]
    if gain <= least_gain:
        return test
    tied = cuts[worth == worth.max()]
    best = int(tied[len(tied) // 2])
    codes, saved = codes[saved != 0], saved[saved != 0]
    sides = [side for side in (saved[codes <= best], saved[codes > best]) if len(side)]
    noise = sum(side.var() * len(side) for side in sides) / len(saved)
    if gain**2 <= CLEAR_GAIN**2 * noise * np.count_nonzero((codes <= best) != (codes <= now)):
        return test
    return test._replace(high=best) if is_upper else test._replace(low=best + 1)
