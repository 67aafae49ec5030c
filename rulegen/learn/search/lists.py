"""A first-match list while it is searched, and the problem that it must solve."""

from dataclasses import dataclass
from typing import NamedTuple

from rulegen.learn.derive.bitsets import members
from rulegen.learn.search.grid import Grid, Tests, as_array
from rulegen.learn.search.leaning import Leaning
from rulegen.learn.search.objectives import Objective, Outcome
from rulegen.support.arrays import Bits, Ints


class RuleList(NamedTuple):
    """For each rule and then the default: the rows that reach it, those it decides, its outcome.

    `value` is the list's loss plus its price.
    """

    rules: tuple[Tests, ...]
    reaching: list[Bits]
    decided: list[Ints]
    outcomes: list[Outcome]
    value: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Find the list with the least loss plus price, within the limits.

    Only the first `n_real` rows count toward `least_rows`.
    """

    grid: Grid
    objective: Objective
    most_tests: int
    least_rows: int
    n_real: int
    leaning: Leaning | None = None

    def listed(self, rules: tuple[Tests, ...]) -> RuleList:
        """The rules, each with the outcome that is best for the rows that it decides."""
        reaching = [self.grid.rows.everyone]
        decided: list[Ints] = []
        for tests in rules:
            taken = self.grid.cover(tests, reaching[-1])
            if not (left := reaching[-1] ^ taken).any():
                # A rule that leaves no row for the default takes its place.
                rules = rules[: len(decided)]
                break
            reaching.append(left)
            decided.append(members(taken))
        decided.append(members(reaching[-1]))
        outcomes, loss = self.objective.best_outcomes(decided)
        prices = self.grid.prices(as_array([test for tests in rules for test in tests]))
        price = prices.sum() + self.grid.tariff.rule * len(rules)
        return RuleList(rules, reaching, decided, outcomes, float(loss + price))
