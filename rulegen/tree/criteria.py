"""Choosing which column a node tests."""

from dataclasses import dataclass

import numpy as np

from rulegen.arrays import Flags, Floats
from rulegen.tree import measures
from rulegen.tree.cases import Cases
from rulegen.tree.frontier import Frontier
from rulegen.tree.parts import Candidates

_EPSILON = 0.001
_MANY_VALUES = 0.3


@dataclass(frozen=True)
class GainRatio:
    """Gain over split information, among the tests of at least average gain."""

    measure: int = measures.GAIN

    def rank(self, candidates: Candidates, frontier: Frontier) -> Floats:
        gain, split_information = candidates.score, candidates.split_information
        competes = (split_information > _EPSILON) & (gain >= self.floor(gain, frontier) - _EPSILON)
        return np.where(competes, gain / np.maximum(split_information, _EPSILON), -np.inf)

    def floor(self, gain: Floats, frontier: Frontier) -> Floats:
        counted = np.isfinite(gain) & ~many_valued(frontier.cases)[:, np.newaxis]
        n_counted = counted.sum(axis=0)
        mean = np.where(counted, gain, 0).sum(axis=0) / np.maximum(n_counted, 1)
        return np.where(n_counted > 0, mean, np.inf)


def many_valued(cases: Cases) -> Flags:
    """The nominal features whose gain is high only because they nearly name the row."""
    nominal = np.array([f.column.is_categorical and not f.column.ordered for f in cases.features])
    many: Flags = nominal & (cases.n_codes >= _MANY_VALUES * cases.total_weight)
    return many & ~many.all()
