"""The steps before a forest is grown: sorting the rows, and binning them.

The list search and `--find` share them. The classic methods do not take them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.binning import Binning
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.penalties import Penalties
from rulegen.learn.search.proposing import proposing
from rulegen.learn.tree.interfaces import Algorithm
from rulegen.support.arrays import Ints


class Prepared(NamedTuple):
    """`goal` has the rows in their canonical order, and `algorithm` grows the forest's trees.

    `rows` has the position that each had in the training rows. It is empty for a list's search.
    """

    goal: Goal
    binning: Binning
    algorithm: Algorithm
    rows: Ints

    @classmethod
    def of(cls, goal: Goal, as_evidence: bool = False) -> "Prepared":
        """With `as_evidence`, relative weights are scaled to sum to the effective sample size."""
        cases, rows = goal.cases, np.empty(0, dtype=np.int64)
        carries_rows = as_evidence and not cases.is_regression
        if carries_rows:
            # A table with classes has no `Cases.targets`, so that field carries the positions
            # through the sorting.
            cases = replace(cases, targets=np.arange(len(cases.weights), dtype=np.float64))
        cases = canonical(cases, repeats=not goal.settings.min_rows)
        if carries_rows:
            cases, rows = replace(cases, targets=np.empty(0)), cases.targets.astype(np.int64)
        if as_evidence:
            cases = cases.as_evidence()
        algorithm = proposing(goal.settings, cases)
        goal = replace(goal, cases=cases.binned(algorithm.bins))
        return cls(goal, Binning.of(goal.cases, goal.rows_to_name), algorithm, rows)

    def penalties(self, per_bit: float) -> Penalties:
        """The penalties on these columns, if one bit of rule text costs `per_bit` of loss."""
        cases = self.goal.cases
        return Penalties.of(cases, per_bit).with_weak_columns(cases, self.binning.rare)
