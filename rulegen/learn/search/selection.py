"""The local search for the best list, with or without a limit on its length.

It starts from an empty list, and alternates between inserting candidates and refining the rules. It
does so from a few different starts, and keeps the list with the least loss + penalty.
"""

from itertools import product

import numpy as np

from rulegen.learn.search.grid import Tests
from rulegen.learn.search.insertion import CandidatePool, extended
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, Outcome
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.refinement import RuleRefiner, pruned
from rulegen.support.threads import cached_property, in_parallel

# The four public constants were tuned on the benchmark tables, and `benchmarks.stages` measures
# each. The others are judgements.

# A candidate is charged this share of its penalty when it is inserted, since refining will then
# make it better and shorter.
DISCOUNT = 0.5
# Each round inserts rules and then refines them. Further rounds change hardly anything.
MOST_ROUNDS = 2
# The best default is not always the commonest class, so the search starts from this many defaults.
STARTS = 2
# On more rows than this only one default is tried, since the second takes a third of the time and
# seldom gains anything.
MOST_ROWS_FOR_STARTS = 25_000
# But the second default is tried on any table if each rule needs this share of the rows, since a
# class that is too rare for a rule can then be predicted only by the default.
_LARGE_RULE = 0.01
# The second default is never tried if perfect rules would save less than this share of the loss.
_LITTLE_TO_SAVE = 0.05
# If each rule needs over 5% of the rows, a broad first rule leaves too few for the others. The
# search then also starts from only the candidates of depth 2 or more, and of depth 3 or more.
_HUGE_RULE, _LEAST_DEPTHS = 0.05, (2, 3)
# A runner-up is a candidate that would be inserted if its penalty were multiplied by this.
_RUNNER_UP_DISCOUNT = 0.1


class Selection:
    def __init__(self, problem: Problem, paths: Paths) -> None:
        self.problem, pool = problem, CandidatePool.of(paths, problem)
        self._pool = pool._replace(penalties=pool.penalties * DISCOUNT)

    def best(self, most_rules: int | None) -> RuleList:
        if most_rules == 0 or self._is_hopeless:
            return self._empty_lists[0]
        if most_rules is None or len(self._unlimited.rules) <= most_rules:
            return self._unlimited
        return self._from_each_start(most_rules)

    def continued(self, start: RuleList, most_rules: int | None) -> RuleList:
        """Improve a given list by dropping tests and rules, and by inserting candidates."""
        rules = extended(self.problem, pruned(self.problem, start), self._pool, most_rules)
        return pruned(self.problem, rules)

    def runners_up(self, most_rules: int | None, count: int) -> list[tuple[Tests, Outcome]]:
        """Up to `count` candidates that would enter the best list next, if they cost less."""
        best = self.best(most_rules)
        cheap = self._pool._replace(penalties=self._pool.penalties * _RUNNER_UP_DISCOUNT)
        longer = extended(self.problem, best, cheap, len(best.rules) + count)
        pairs = zip(longer.rules, longer.outcomes, strict=False)
        return [(tests, outcome) for tests, outcome in pairs if tests not in best.rules]

    @cached_property
    def _most_to_save(self) -> float:
        """The loss that giving each row its best class would save."""
        table = self.problem.objective.table
        return float(table.sum(axis=1).min() - table.min(axis=0).sum())

    @property
    def _is_hopeless(self) -> bool:
        """Whether even perfect predictions would save less than the cheapest rule costs."""
        table = self.problem.grid.penalties
        cheapest = table.rule + table.per_test.min(initial=np.inf)
        return self.problem.objective.kind == COST and self._most_to_save <= cheapest

    @cached_property
    def _empty_lists(self) -> list[RuleList]:
        """The lists to start from. They have no rules, and differ in their default class."""
        problem = self.problem
        objective, empty = problem.objective, problem.evaluated(())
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
        problem, pools = self.problem, [self._pool]
        if problem.least_rows > _HUGE_RULE * problem.n_real:
            nodes, depths = self._pool.nodes, self._pool.paths.depths[self._pool.nodes]
            pools += [self._pool._replace(nodes=nodes[depths >= d]) for d in _LEAST_DEPTHS]
        starts = list(product(self._empty_lists, pools))

        def search(start: tuple[RuleList, CandidatePool]) -> RuleList:
            return self._improved(*start, most_rules)

        size = problem.objective.table.size
        found = in_parallel(search, starts, size) if starts[1:] else [search(starts[0])]
        return min(found, key=lambda rules: rules.value)

    def _improved(self, best: RuleList, pool: CandidatePool, most_rules: int | None) -> RuleList:
        refiner = RuleRefiner(self.problem)
        for _ in range(MOST_ROUNDS):
            rules = refiner.refined(extended(self.problem, best, pool, most_rules))
            if rules.value >= best.value:
                break
            best = rules
        return best
