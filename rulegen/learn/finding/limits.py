"""How much room a limit leaves on the training rows, if it is to hold on new ones."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from rulegen.learn.finding.quota import Quota
from rulegen.learn.finding.risk import Risk
from rulegen.support.arrays import Floats, Ints

# New rows vary, so the rules stay so many standard errors inside a limit on share or precision.
SHARE_MARGIN, PRECISION_MARGIN = 0.25, 0.5
# The search flatters precision by so many standard errors, times the root of its number of tests.
FLATTERY = 0.55


class Limit(Protocol):
    """Each row that is flagged uses its load of the room."""

    @property
    def loads(self) -> Floats: ...

    def slack(self, rows: Ints, n_tests: int) -> float:
        """The room that is left if so many tests flag these rows. It is negative past the limit."""

    def worths(self, bar: float) -> Floats:
        """What flagging each row gains, before the bar is taken off."""

    def n_within(self, order: Ints) -> int:
        """About how many of the rows could be flagged in this order."""


def limit_of(quota: Quota, risk: Risk) -> Limit:
    # The quota's shares are of the whole table, which kept rules have taken a part of.
    whole = risk.real.sum() / quota.left
    if quota.min_precision:
        surplus = (quota.caught - quota.min_precision * quota.flagged) * whole
        return _Precision(risk, quota.min_precision, surplus)
    room = ((quota.max_share or 1) - quota.flagged) * whole
    share = min(max(room / risk.real.sum(), 0), 1)
    error = math.sqrt(share * (1 - share) * risk.noise.sum())
    return _Share(risk, max(room - SHARE_MARGIN * error, 0))


class _Share(NamedTuple):
    risk: Risk
    room: float

    @property
    def loads(self) -> Floats:
        return self.risk.real

    def slack(self, rows: Ints, n_tests: int) -> float:
        return self.room - float(self.risk.real[rows].sum())

    def worths(self, bar: float) -> Floats:
        return self.risk.chances * self.risk.stakes

    def n_within(self, order: Ints) -> int:
        return int(self.risk.sizes[order].cumsum().searchsorted(self.room))


class _Precision(NamedTuple):
    """`surplus` is the cases that kept rules catch beyond those that the precision asks of them."""

    risk: Risk
    wanted: float
    surplus: float

    @property
    def loads(self) -> Floats:
        return self.risk.real * (self.wanted - self.risk.chances)

    def slack(self, rows: Ints, n_tests: int) -> float:
        real, cases = self.risk.real[rows], self.risk.cases[rows]
        if not (size := real.sum()):
            return self.surplus
        # The table's spread of weights counts, since a rule may have dodged its heavy rows by luck.
        for_one, precision = self.risk.noise.sum() / self.risk.real.sum(), cases.sum() / size
        misses = (cases > 0) - precision
        spread = max((self.risk.noise[rows] * misses**2).sum(), for_one * (real * misses**2).sum())
        # Half a case is added, since a rule that has never missed still may.
        error = math.sqrt(spread + 0.5)
        allowance = error * (FLATTERY * math.sqrt(n_tests) + PRECISION_MARGIN)
        return float(self.surplus + cases.sum() - allowance - self.wanted * size)

    def worths(self, bar: float) -> Floats:
        """This is the Lagrangian, scaled. The tighter the limit, the less the money counts."""
        stakes = 1 + (self.risk.stakes - 1) * max(1 - bar / self.wanted, 0)
        return self.risk.chances * stakes

    def n_within(self, order: Ints) -> int:
        surpluses = self.risk.sizes[order] * (self.risk.expected[order] - self.wanted)
        return int(np.count_nonzero(surpluses.cumsum() + self.surplus > 0))
