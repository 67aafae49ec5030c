"""The search for the few rules that catch the most of one class within a limit.

1. Fit the risk model (`risk.py`). A row's value is its probability of being a case, which is a row
   of the sought class, times its expected amount under `--amount`.
2. Work out the limit's capacity on the training rows, with a safety margin (`limits.py`).
3. Replace the limit by a threshold, as a Lagrange multiplier: flagging a row gains its value less
   the threshold. The list search of `search/` finds the rules that gain most. The threshold is
   raised if they break the limit and lowered if they keep it, until they are close.
4. Use up the remaining capacity, by changing single tests in several rules at once (`knapsack.py`).
5. Order the rules by their precision.

Step 4 keeps only the tests and rules that make sense by themselves (`sense.py`).
"""

import math
import sys
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.learn.aims.quota import Quota
from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.finding.knapsack import KnapsackSearch, Solution
from rulegen.learn.finding.limits import PrecisionLimit, ShareLimit, limit_of
from rulegen.learn.finding.risk import Risk, RiskModel
from rulegen.learn.finding.sense import Rules, Sense
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.insertion import CandidatePool, extended, useful_alone
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, Objective
from rulegen.learn.search.refinement import RuleRefiner
from rulegen.learn.search.selection import DISCOUNT, MOST_ROUNDS
from rulegen.learn.search.term_limit import bracketed
from rulegen.rules.columns import Label
from rulegen.support.arrays import Ints
from rulegen.support.threads import cached_property

# The constants of `--find` were chosen together, on other folds of the tables of
# `benchmarks.finding`. No benchmark varies them one by one.

# Let V be the value that the risk model itself could catch within the limit. One bit of rule text
# must catch NOISE_PENALTY * sqrt(V), since the noise in a count grows with its root. With no limit
# on size it must also catch LENGTH_PENALTY * V, which keeps the list short on a large table.
NOISE_PENALTY, LENGTH_PENALTY = 0.002, 0.0002
# Rules rank rows less well than the risk model does. So the first threshold is this share of the
# value at which the model's own ranking meets a limit on share. A precision is its own threshold.
FIRST_THRESHOLD = 0.85
# No threshold is below this share of the mean value, since a false alarm is never free.
LEAST_THRESHOLD = 0.2
# The threshold moves by this factor until two lie on either side of the limit, and is then
# bisected. At most MOST_THRESHOLDS are tried.
_THRESHOLD_STEP, MOST_THRESHOLDS = 1.3, 6
_UNLIMITED = sys.maxsize


class FlagRules(NamedTuple):
    """Rules that keep the limit, and the `value` that they catch, before their penalty.

    `tests` are the same rules on the risk model's grid.
    """

    drafts: Drafts
    value: float
    tests: Rules = ()

    @property
    def n_terms(self) -> int:
        return self.drafts.unmeasured().n_terms


class _FlaggingProblem(Problem):
    """A problem in which every rule flags its rows as class 1, and the default gives class 0."""

    def evaluated(self, rules: Rules) -> RuleList:
        rule_list = super().evaluated(rules)
        return rule_list._replace(outcomes=[*(1 for _ in rule_list.rules), 0])


@dataclass(frozen=True, eq=False)
class Finder:
    """Finds rules for the class `label`. The risk model is fitted once for all limits."""

    goal: Goal
    label: Label

    @property
    def is_informative(self) -> bool:
        """Whether anything in the rows tells the class from the others."""
        weights = self.goal.cases.class_weights
        return 0 < weights[self._sought] < weights.sum() and self.model.risk.is_informative

    def best(
        self,
        quota: Quota,
        most_rules: int | None,
        most_terms: int | None,
        earlier: Rules = (),
        most_tests: int | None = None,
    ) -> FlagRules:
        """The best rules within the quota, for the rows that the `earlier` ones leave.

        There are none if no rule keeps the quota. `most_tests` overrides the settings.
        """
        if not self.is_informative:
            return FlagRules(Drafts([], self._default, self.goal.cases), 0)
        most_rules = min(n for n in (most_rules, most_terms, _UNLIMITED) if n is not None)
        search = _ThresholdSearch(self.model.after(earlier), quota, most_rules, most_tests)
        best = search.best(0)
        if most_terms is not None and best.n_terms > most_terms:
            fitting: list[FlagRules] = []
            for guess in search.penalties.code_terms:
                best_at = partial(search.best, code_terms=guess)
                fitting += bracketed(best, best_at, search.penalties.rule, most_terms)[1]
            best = max(fitting, key=lambda found: found.value)
        cases = replace(best.drafts.cases, training=self.goal.cases.training)
        return best._replace(drafts=best.drafts._replace(cases=cases))

    @property
    def _sought(self) -> int:
        return self.goal.cases.training.classes.index(self.label)

    @property
    def _default(self) -> Label:
        """The commonest of the other classes."""
        weights = self.goal.cases.class_weights.copy()
        weights[self._sought] = -1
        return self.goal.cases.training.classes[int(weights.argmax())]

    @cached_property
    def model(self) -> RiskModel:
        """It has two classes: all the others together, and then the one that is sought."""
        cases = self.goal.cases
        labels = (cases.labels == self._sought).astype(np.int32)
        training = replace(cases.training, classes=(self._default, self.label), outcomes=labels)
        cases = replace(cases, training=training, labels=labels)
        return RiskModel.of(replace(self.goal, cases=cases))


class Reach(NamedTuple):
    """What the risk model's own ranking could do within a limit.

    It would catch the `value`, and the last row that it flags would be worth the `threshold`.
    `floor` is the mean value of the rows that it would leave unflagged. No row below that is worth
    flagging, so rules may flag less than the limit: they stop when the next rows are no riskier
    than the rest.
    """

    value: float
    threshold: float
    floor: float

    @classmethod
    def of(cls, risk: Risk, limit: "ShareLimit | PrecisionLimit", goal: Goal) -> "Reach":
        values = risk.predicted * risk.amounts
        order = np.argsort(-values, kind="stable")
        order = order[risk.weights[order] > 0]
        values, sizes = values[order], risk.weights[order]
        n_best = min(max(limit.n_within(order), goal.least_rows), len(order) - 1)
        of_the_rest = (values * sizes)[n_best:].sum() / (sizes[n_best:].sum() or 1)
        floor = max(of_the_rest, LEAST_THRESHOLD * np.average(values, weights=sizes))
        return cls(float((values * sizes)[:n_best].sum()), float(values[n_best]), float(floor))


class _ThresholdSearch:
    """Steps 2 to 5, for one limit."""

    def __init__(
        self, model: RiskModel, quota: Quota, most_rules: int, most_tests: int | None
    ) -> None:
        risk, prepared = model.risk, model.prepared
        self._model, self._risk, self._most_rules = model, risk, most_rules
        self._min_precision, self._most_tests = quota.min_precision, most_tests
        self._limit = limit_of(quota, risk)
        value, threshold, self._floor = Reach.of(risk, self._limit, prepared.goal)
        self._first_threshold = max(quota.min_precision or FIRST_THRESHOLD * threshold, self._floor)
        for_length = LENGTH_PENALTY * value if most_rules == _UNLIMITED else 0
        self.penalties = prepared.penalties(max(NOISE_PENALTY * math.sqrt(value), for_length))

    def best(self, surcharge: float, code_terms: Ints | int = 0) -> FlagRules:
        """The best rules if each term's penalty is higher by `surcharge`."""
        goal, risk = self._model.prepared.goal, self._risk
        penalties = self.penalties.surcharged(surcharge, code_terms)
        grid = self._model.grid(penalties)
        problem = _FlaggingProblem(**vars(goal.problem(grid, np.ones((len(grid.bins), 2)))))
        problem = replace(problem, most_tests=self._most_tests or problem.most_tests)
        values = risk.weights * (risk.soft_labels * risk.amounts - self._floor)
        row_stats = np.column_stack([values, self._limit.loads, risk.real_weights > 0])
        sense = Sense(grid, risk, self._model.trends, self._min_precision)
        knapsack = KnapsackSearch(problem, penalties, row_stats, self._limit.slack, sense)
        best = knapsack.evaluated(())
        for start in self._starts(problem, knapsack):
            improved = knapsack.improved(start, self._most_rules)
            best = max(best, improved, key=lambda found: found.rank)
            # Mending may have cost this start a good rule, which another start can still have.
            if best.rules and not (self._min_precision or knapsack.has_mended):
                break
        default, label = goal.cases.training.classes
        ordered = tuple(rule for rule, _ in sense.by_precision(best.rules))
        rules = [self._model.draft(rule, label, penalties) for rule in ordered]
        drafts = Drafts(rules, default, goal.cases, are_searched=True)
        return FlagRules(drafts, best.value + best.penalty, ordered)

    def _starts(self, problem: Problem, knapsack: KnapsackSearch) -> list[Solution]:
        """Step 3: the last rules that kept the limit and that broke it, the closer first.

        Under a precision, a low threshold gives rules that are too weak by themselves. So the rules
        of every threshold are mended, and the starts are the best of those and the last.
        """
        sizes, paths = self._risk.weights, self._model.paths
        pool = CandidatePool.of(paths._replace(labels=np.ones_like(paths.labels)), problem)

        def at(threshold: float) -> Problem:
            # Leaving a row unflagged loses its value, and flagging it costs the threshold.
            losses = np.array([self._limit.values(threshold) * sizes, threshold * sizes])
            return replace(problem, objective=Objective(COST, losses))

        lowest = max(self._first_threshold / _THRESHOLD_STEP ** (MOST_THRESHOLDS - 1), self._floor)
        pool = useful_alone(at(lowest), pool._replace(penalties=pool.penalties * DISCOUNT))
        nearest: dict[bool, tuple[float, Solution]] = {}
        threshold, rules, tried = self._first_threshold, Rules(), []
        for _ in range(MOST_THRESHOLDS):
            at_threshold = at(threshold)
            rule_list, refiner = at_threshold.evaluated(rules), RuleRefiner(at_threshold)
            for _ in range(MOST_ROUNDS):
                rule_list = refiner.sweep(extended(at_threshold, rule_list, pool, self._most_rules))
            found = knapsack.evaluated(rules := rule_list.rules)
            tried.append(found)
            nearest[fits := found.slack >= 0] = threshold, found
            if len(nearest) == 2:
                threshold = math.sqrt(nearest[True][0] * nearest[False][0])
            elif not fits:
                threshold *= _THRESHOLD_STEP
            elif threshold > self._floor:
                threshold = max(threshold / _THRESHOLD_STEP, self._floor)
            else:
                break
        if self._min_precision:
            best = max(map(knapsack.sensible, tried), key=lambda one: (bool(one.rules), one.rank))
            return [best, tried[-1]]
        starts = (found for _, found in nearest.values())
        return sorted(starts, key=lambda found: (not found.rules, abs(found.slack)))
