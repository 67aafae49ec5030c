"""Which way a rule may test a monotone column.

A rule that raises the risk may ask only for values that raise it, and one that lowers it only for
the others. Either way is a lean, of 1 or -1.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learn.search.grid import Grid, Tests, as_array
from rulegen.learn.search.objectives import COST, Objective, Outcome
from rulegen.learn.search.paths import Paths
from rulegen.support.arrays import Flags, Ints


class Leaning(NamedTuple):
    """`risk` is the class that the trends are about. A number's high end is class 1."""

    grid: Grid
    objective: Objective
    risk: int

    def of_outcome(self, outcome: Outcome, rows: Ints) -> int:
        """`rows` are those that reach the rule."""
        if isinstance(outcome, int):
            return 1 if outcome == self.risk else -1
        (usual,), _ = self.objective.best_outcomes([rows])
        return 1 if outcome[self.risk] < np.take(usual, self.risk) else -1

    def allowed(self, tests: Tests, lean: int) -> Tests:
        leans = self.grid.leans(as_array(tests)).tolist()
        return tuple(test for test, way in zip(tests, leans, strict=True) if way != -lean)

    def allows(self, paths: Paths) -> Flags:
        """By node. A path with no class of its own must lean just one way."""
        leans = self.grid.leans(paths.tests) * (paths.depths > 0)
        raises, lowers = leans > 0, leans < 0
        for nodes in paths.levels():
            raises[nodes] |= raises[paths.parents[nodes]]
            lowers[nodes] |= lowers[paths.parents[nodes]]
        if self.objective.kind == COST:
            return ~np.where(paths.labels == self.risk, lowers, raises)
        return ~(raises & lowers)
