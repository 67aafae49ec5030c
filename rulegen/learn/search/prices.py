"""What it costs to state a rule: its length in bits, times the loss that a bit must save."""

import math
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.objectives import COST, LOG_LOSS, ROUNDING, costs_by_row, squared_errors
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, Constraint, Subset
from rulegen.learn.tree.features import is_nominal
from rulegen.support.arrays import Floats, Ints

# For a rule's outcome and its place in the list.
RULE_BITS = 4
OR_MISSING_BITS = 2
# Neighbouring bounds, and the categories of a list, are no independent choices. Each counts for
# this share of its bits.
SHARE_OF_CHOICE_BITS = 0.5
# A bound is chosen among at most so many places, however many values the column has.
_MOST_PLACES = 1024

# These three set the balance of error and size for classes, risk bands and numbers.
CAUTION = 0.0035
BITS_PER_BIT = 0.0015
VARIANCES_PER_BIT = 0.0017
# More rows offer more chances for a rule to fit noise, and more rules that are true but minor. So
# the price rises with the log of the rows, to this power.
POWER_OF_SIZE = 1.75
# Whoever states costs cares more for them than for a short list.
PRICE_UNDER_COSTS = 0.6
# Trees that explain less than so many rows' worth of the variance may have fitted pure noise.
CLEAR_EVIDENCE = 5
# A handful of rows cannot show that a table is noise, so its error rate starts at one in so many.
_ROWS_BEFORE_ANY = 10
# At an error rate of a half an error would take no bits, and no rule could pay its price.
_LEAST_ODDS = 1.1


class Prices(NamedTuple):
    """A test costs its feature's `naming`, and `each` for a bound or for a listed category.

    `unit` is the price of a bit.
    """

    unit: float
    rule: float
    naming: Floats
    each: Floats
    or_missing: float
    n_codes: Ints

    @classmethod
    def of(cls, cases: Cases, unit: float) -> "Prices":
        nominal = np.array([is_nominal(feature) for feature in cases.features], dtype=np.bool_)
        choices = np.where(nominal, cases.n_codes, cases.n_codes.clip(max=_MOST_PLACES))
        each = SHARE_OF_CHOICE_BITS * np.log2(choices.clip(2))
        # A test also says which side of the bound passes, or how long its list is.
        naming = math.log2(max(len(nominal), 2)) + np.where(nominal, each, 1)
        rule, or_missing = unit * RULE_BITS, unit * OR_MISSING_BITS
        return cls(unit, rule, unit * naming, unit * each, or_missing, cases.n_codes)

    def of_test(self, test: Constraint) -> float:
        if isinstance(test, Subset):
            count = min(len(test.codes), self.n_codes[test.feature] - len(test.codes))
        else:
            count = (test.low > 0) + (test.low <= test.high < UNBOUNDED)
        stated = self.naming[test.feature] + self.each[test.feature] * count
        return float(stated + self.or_missing * test.missing)


def loss_per_bit(kind: int, actual: Floats, guessed: Floats, costs: Floats | None) -> float:
    """The loss that one bit of rule text must save. The noisier the rows, the more.

    `actual` are the rows' weights by class, and `guessed` are class shares from trees that did
    not see them. Each formula turns bits into loss by what the loss would take to encode.
    """
    total = float(actual.sum())
    for_size: float = math.log2(total + 2) ** POWER_OF_SIZE
    if kind != COST:
        left, whole = squared_errors(actual, guessed)
        # In doubt the price is raised, so that a rule which fits by chance does not save enough.
        evidence = total * (1 - left / (whole or 1))
        doubt = CLEAR_EVIDENCE / min(max(evidence, 1), CLEAR_EVIDENCE)
        if kind == LOG_LOSS:
            return doubt * BITS_PER_BIT * for_size
        return doubt * max(VARIANCES_PER_BIT * for_size * left / total, ROUNDING)
    chosen = costs_by_row(guessed, costs).argmin(axis=1)
    errors = costs_by_row(actual, costs)[np.arange(len(actual)), chosen].sum()
    error_rate = (errors + 1) / (total + _ROWS_BEFORE_ANY)
    n_others = max(int(actual.any(axis=0).sum()) - 1, 1)
    bits_per_error = math.log2(max(n_others * (1 - error_rate) / error_rate, _LEAST_ODDS))
    price: float = CAUTION * for_size / bits_per_error
    return price if costs is None else PRICE_UNDER_COSTS * price
