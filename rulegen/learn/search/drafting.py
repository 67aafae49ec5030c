"""Turning the search's result into drafts: rules with real values, outcomes and readable tests."""

from dataclasses import dataclass

import numpy as np

from rulegen.learn.derive.drafts import Draft, Drafts
from rulegen.learn.search.exact import Constraints, ExactRules
from rulegen.learn.search.grid import Tests
from rulegen.learn.search.lists import RuleList
from rulegen.learn.search.objectives import COST, ROUNDING, SQUARES
from rulegen.learn.search.penalties import Penalties
from rulegen.learn.search.refinement import pruned
from rulegen.learn.tree.constraints import Constraint, Subset, merged
from rulegen.learn.tree.features import is_nominal
from rulegen.rules.columns import Label
from rulegen.support.arrays import Ints
from rulegen.support.threads import cached_property


@dataclass(frozen=True, eq=False)
class ExactList:
    """A list on the real rows. `exact` tells which constraints its tests stand for."""

    exact: ExactRules
    rules: RuleList

    @classmethod
    def of(cls, exact: ExactRules, rules: tuple[Tests, ...]) -> "ExactList":
        return cls(exact, exact.problem.evaluated(rules))

    def pruned(self) -> "ExactList":
        return ExactList(self.exact, pruned(self.exact.problem, self.rules))

    @cached_property
    def loss(self) -> float:
        return self.exact.problem.objective.best_outcomes(self.rules.decided)[1]

    @cached_property
    def drafts(self) -> Drafts:
        exact = self.exact
        *outcomes, default = map(self._outcome, self.rules.decided)
        drafts = [
            draft([exact.constraint(*test) for test in tests], outcome, exact.penalties)
            for tests, outcome in zip(self.rules.rules, outcomes, strict=True)
        ]
        return Drafts(drafts, default, exact.cases, are_searched=True)

    @cached_property
    def n_terms(self) -> int:
        return self.drafts.unmeasured().n_terms

    def _outcome(self, rows: Ints) -> Label:
        """The best class for these rows or, for a numeric target, their mean."""
        objective, cases = self.exact.problem.objective, self.exact.cases
        totals = objective.table.take(rows, axis=1).sum(axis=1)
        if objective.kind == SQUARES:
            return cases.target_value(totals[1] / totals.sum())
        best = totals.argmin() if objective.kind == COST else totals.argmax()
        return cases.training.classes[int(best)]


def draft(tests: Constraints, outcome: Label, penalties: Penalties) -> Draft:
    """One rule, with its tests of each column joined into one."""
    return Draft(tuple(_readable(test, penalties) for test in merged(tests)), outcome)


def _readable(test: Constraint, penalties: Penalties) -> Constraint:
    """Write a test of categories as IN or as NOT IN, whichever has the lower penalty.

    Ordered categories always use IN, which is then shown as a range.
    """
    feature = penalties.features[test.feature]
    if not feature.column.is_categorical:
        return test
    every = np.arange(feature.n_codes, dtype=np.int32)
    inside, values = test.passes(every), penalties.of_values(test.feature)
    negated = bool(values[inside].sum() > values[~inside].sum() * (1 + ROUNDING))
    negated &= is_nominal(feature) or bool(inside.all())
    return Subset(test.feature, frozenset(every[inside != negated].tolist()), negated, test.missing)
