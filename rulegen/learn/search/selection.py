"""The local search for the best list, with or without a limit on its length."""

import sys
from functools import cached_property
from itertools import product

import numpy as np

from rulegen.learn.search.grid import Tests
from rulegen.learn.search.insertion import Pool, extended
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, Outcome
from rulegen.learn.search.tightening import Tightener, settled
from rulegen.support.threads import in_parallel

# A candidate enters at this share of its price, since tightening will make it better and shorter.
DISCOUNT = 0.5
# Each round inserts rules and then tightens them. Further ones change hardly anything.
MOST_ROUNDS = 2
# The best default is not always the commonest class, so the search starts from this many.
STARTS = 2
# On more rows than this, the second start takes a third of the time and seldom gains anything.
MOST_ROWS_FOR_STARTS = 25_000
# It is still made if each rule needs this share of the rows: a rare class may fit only the default.
_LARGE_RULE = 0.01
# It is never made where rules could save no more than this share of the loss.
_LITTLE_TO_SAVE = 0.05
# If each needs this share, a broad first rule leaves no room for others. The search then also
# starts from the candidates that lie at least so deep in their trees.
_HUGE_RULE, _LEAST_DEPTHS = 0.05, (2, 3)
# A runner-up is a candidate that would enter at this share of the usual price.
_RUNNER_UP_PRICE = 0.1


class Selection:
    def __init__(self, problem: Problem, pool: Pool) -> None:
        self._problem = problem
        self._pool = pool._replace(prices=pool.prices * DISCOUNT)

    def best(self, most_rules: int | None) -> RuleList:
        if most_rules == 0 or self._is_hopeless:
            return self._empty_lists[0]
        if most_rules is None or len(self._unlimited.rules) <= most_rules:
            return self._unlimited
        return self._from_each_start(most_rules)

    def continued(self, start: RuleList, most_rules: int | None) -> RuleList:
        """This list, less the rules that do not pay, and with the candidates that do."""
        rules = self._extended(settled(self._problem, start), self._pool, most_rules)
        return settled(self._problem, rules)

    def runners_up(self, best: RuleList, count: int) -> list[tuple[Tests, Outcome]]:
        """The candidates that would come next, if they cost less."""
        cheap = self._pool._replace(prices=self._pool.prices * _RUNNER_UP_PRICE)
        longer = extended(self._problem, best, cheap, count)
        pairs = zip(longer.rules, longer.outcomes, strict=False)
        return [(tests, outcome) for tests, outcome in pairs if tests not in best.rules]

    @cached_property
    def _most_to_save(self) -> float:
        """The loss that giving each row its best class would save."""
        table = self._problem.objective.table
        return float(table.sum(axis=1).min() - table.min(axis=0).sum())

    @property
    def _is_hopeless(self) -> bool:
        tariff = self._problem.grid.tariff
        cheapest = tariff.rule + tariff.naming.min(initial=np.inf)
        return self._problem.objective.kind == COST and self._most_to_save <= cheapest

    @cached_property
    def _empty_lists(self) -> list[RuleList]:
        problem = self._problem
        objective, empty = problem.objective, problem.listed(())
        is_large = problem.n_real > max(MOST_ROWS_FOR_STARTS, problem.least_rows / _LARGE_RULE)
        if objective.kind != COST or is_large:
            return [empty]
        losses = objective.table.sum(axis=1)
        if self._most_to_save < _LITTLE_TO_SAVE * losses.min():
            return [empty]
        cheapest = np.argsort(losses, kind="stable")[:STARTS].tolist()
        return [empty._replace(outcomes=[label], value=losses[label]) for label in cheapest]

    @cached_property
    def _unlimited(self) -> RuleList:
        return self._from_each_start(None)

    def _from_each_start(self, most_rules: int | None) -> RuleList:
        problem, pools = self._problem, [self._pool]
        if problem.least_rows > _HUGE_RULE * problem.n_real:
            nodes, depths = self._pool.nodes, self._pool.paths.depths[self._pool.nodes]
            pools += [self._pool._replace(nodes=nodes[depths >= d]) for d in _LEAST_DEPTHS]
        starts = list(product(self._empty_lists, pools))

        def search(start: tuple[RuleList, Pool]) -> RuleList:
            return self._improved(*start, most_rules)

        size = problem.objective.table.size
        found = in_parallel(search, starts, size) if starts[1:] else [search(starts[0])]
        return min(found, key=lambda rules: rules.value)

    def _improved(self, best: RuleList, pool: Pool, most_rules: int | None) -> RuleList:
        tightener = Tightener(self._problem)
        for _ in range(MOST_ROUNDS):
            rules = tightener.tightened(self._extended(best, pool, most_rules))
            if rules.value >= best.value:
                break
            best = rules
        return best

    def _extended(self, rules: RuleList, pool: Pool, most_rules: int | None) -> RuleList:
        room = sys.maxsize if most_rules is None else most_rules - len(rules.rules)
        return extended(self._problem, rules, pool, room) if room > 0 else rules
