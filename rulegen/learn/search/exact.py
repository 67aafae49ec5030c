"""Given rules on the real rows and their own codes, with no bins and no opinion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import PASSES, Grid, Tests
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.prices import Prices
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, Constraint, Span
from rulegen.learn.tree.halves import MOST_CODES
from rulegen.support.arrays import Codes, Floats

# Inside a bin, a bound moves only for a gain of so many standard errors. Less is usually noise.
CLEAR_GAIN = 3

Constraints = Sequence[Constraint]


class ExactRules(NamedTuple):
    """Each of the `constraints` is a feature of the problem's grid. The `rules` are as given."""

    problem: Problem
    constraints: list[Constraint]
    rules: tuple[Tests, ...]

    @classmethod
    def of(cls, goal: Goal, rules: Sequence[Constraints], prices: Prices) -> "ExactRules":
        cases, constraints = goal.cases, list(dict.fromkeys(t for rule in rules for t in rule))
        grid = Grid.of_tests(
            lambda index: constraints[index].passes(cases.codes[constraints[index].feature]),
            [prices.of_test(test) for test in constraints],
            prices.rule,
            len(cases.weights),
        )
        tests = {test: (feature, PASSES) for feature, test in enumerate(constraints)}
        as_tests = tuple(tuple(tests[test] for test in rule) for rule in rules)
        return cls(goal.problem(grid, cases.by_class()), constraints, as_tests)

    def constraint(self, feature: int, values: int) -> Constraint:
        return self.constraints[feature]

    def refined(self, listed: RuleList, cases: Cases, unit: float) -> list[Constraints]:
        """The rules, with each bound moved by up to about a bin where that clearly pays."""
        grid, objective = self.problem.grid, self.problem.objective
        later_losses = objective.losses(listed.outcomes[-1]).copy()
        refined: list[Constraints] = []
        for index, tests in reversed(list(enumerate(listed.rules))):
            rule_losses = objective.losses(listed.outcomes[index])
            rule = [self.constraints[feature] for feature, _ in tests]
            for position, test in enumerate(rule):
                if isinstance(test, Span) and (
                    window := _window(test, cases.n_codes[test.feature])
                ):
                    others = tests[:position] + tests[position + 1 :]
                    rows = members(grid.cover(others, listed.reaching[index]))
                    codes = cases.codes[test.feature].take(rows)
                    near = np.flatnonzero((codes >= window.start) & (codes < window.stop))
                    rows, codes = rows[near], codes[near]
                    saved = later_losses[rows] - rule_losses[rows]
                    rule[position] = _moved(test, codes, saved, unit * np.log2(len(window)))
            rows = members(grid.cover(tests, grid.rows.everyone))
            later_losses[rows] = rule_losses[rows]
            refined.append(rule)
        return refined[::-1]


def _cut_of(test: Span) -> int:
    """The last code below the test's one bound."""
    return test.high if test.high < UNBOUNDED else test.low - 1


def _window(test: Span, n_codes: int) -> range | None:
    """The codes within about a bin of the bound, or None if every code has a bin of its own."""
    cut, width = _cut_of(test), 2 * n_codes // MOST_CODES
    if cut < 0 or n_codes <= MOST_CODES:
        return None
    return range(max(cut + 1 - width, 0), min(cut + 1 + width, n_codes))


def _moved(test: Span, codes: Codes, saved: Floats, price: float) -> Span:
    """`saved` is what the rule would save on each row near its bound."""
    if np.abs(saved).sum() <= price:
        return test
    order, is_upper = np.argsort(codes, kind="stable"), test.high < UNBOUNDED
    order = order[saved[order] != 0]
    codes, saved = codes[order], saved[order] * (1 if is_upper else -1)
    below = np.concatenate([[0], saved.cumsum()])
    now = int(codes.searchsorted(_cut_of(test), "right"))
    places = np.concatenate([[now], np.flatnonzero(np.diff(codes)) + 1])
    best = int(places[below[places].argmax()])
    gain = below[best] - below[now]
    if gain <= price:
        return test
    noise = (saved[:best].var() * best + saved[best:].var() * (len(saved) - best)) / len(saved)
    if gain**2 <= CLEAR_GAIN**2 * noise * abs(best - now):
        return test
    cut = (int(codes[best - 1]) + int(codes[best]) - 1) // 2
    return test._replace(high=cut) if is_upper else test._replace(low=cut + 1)
