"""What it costs to state a rule: its length in bits, times the loss that a bit must save."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.evidence import is_telling
from rulegen.learn.search.objectives import COST, LOG_LOSS, ROUNDING, costs_by_row, squared_errors
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import Constraint, Span
from rulegen.learn.tree.features import Feature, is_nominal
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.threads import in_parallel

# For a rule's outcome and its place in the list.
RULE_BITS = 4
# Letting missing values pass is one more term to read.
OR_MISSING_BITS = 4
# Neighbouring bounds, and the categories of a list, are no independent choices. Each counts for
# this share of its bits.
SHARE_OF_CHOICE_BITS = 0.5
# Naming a doubtful column costs so many more bits for each doubling of the rows, and listing one of
# its categories so many times as much. A strong effect that shows only in combination still pays.
DOUBT_BITS, DOUBT_FACTOR = 2, 3
# Fewer rows than this seldom prove anything, so there every column has the benefit of the doubt.
_FEWEST_ROWS_TO_DOUBT = 50
# Among all the narrow windows on a number, some look good by chance. Each halving of a window's
# rows, from this share down, costs so many bits.
_WIDE_WINDOW, WINDOW_BITS = 0.25, 20
# IS NOT MISSING has no bound or value to charge for, so every test takes this share of a surcharge.
_SURCHARGE_ON_NAMING = 0.1
# No rule saves this much, and it can still be added up.
_OUT_OF_REACH = 1e30
# By its roughness, what a bound costs beyond a round one. A third digit must clearly pay.
ROUGH_BITS = (0, 0.75, 1.5, 6, 7.5, 12)
# A bound is chosen among at most so many places, however many values the column has.
_MOST_PLACES = 1024

# These three set the balance of error and size for classes, risk bands and numbers.
CAUTION = 0.0026
BITS_PER_BIT = 0.001
VARIANCES_PER_BIT = 0.0017
# More rows offer more chances for a rule to fit noise, and more rules that are true but minor. So
# the price rises with the log of the rows, to this power.
POWER_OF_SIZE = 1.75
# Trees that explain less than so many rows' worth of the variance may have fitted pure noise.
CLEAR_EVIDENCE = 5
# So may trees that save fewer errors than this. If they save none, a bit costs so many times more.
CLEAR_SAVING, MOST_DOUBT = 3, 3
# A handful of rows cannot show that a table is noise, so its error rate starts at one in so many.
_ROWS_BEFORE_ANY = 10
# At an error rate of a half an error would take no bits, and no rule could pay its price.
_LEAST_ODDS = 1.1


class Prices(NamedTuple):
    """A test costs its feature's `naming`, and `each` for a bound or for a listed category.

    `unit` is the price of a bit. `rare` are the codes of each feature that no rule may list.
    """

    unit: float
    rule: float
    naming: Floats
    each: Floats
    or_missing: float
    features: tuple[Feature, ...]
    rare: dict[int, Flags]

    @classmethod
    def of(cls, cases: Cases, unit: float) -> "Prices":
        nominal = np.array([is_nominal(feature) for feature in cases.features], dtype=np.bool_)
        choices = np.where(nominal, cases.n_codes, cases.n_codes.clip(max=_MOST_PLACES))
        each = SHARE_OF_CHOICE_BITS * np.log2(choices.clip(2))
        # A test also says which side of the bound passes, or how long its list is.
        naming = math.log2(max(len(nominal), 2)) + np.where(nominal, each, 1)
        rule, or_missing = unit * RULE_BITS, unit * OR_MISSING_BITS
        return cls(unit, rule, unit * naming, unit * each, or_missing, cases.features, {})

    def wary_of_chance(self, cases: Cases, rare: dict[int, Flags]) -> "Prices":
        """A column costs more if, by itself, it tells no more of the outcome than chance would."""
        naming, each, total = self.naming.copy(), self.each.copy(), cases.total_weight
        indices = range(len(self.features) if total >= _FEWEST_ROWS_TO_DOUBT else 0)
        telling = in_parallel(partial(is_telling, cases), indices, cases.codes.size)
        for index in (index for index in indices if not telling[index]):
            naming[index] += self.unit * DOUBT_BITS * math.log2(total)
            each[index] *= DOUBT_FACTOR if is_nominal(self.features[index]) else 1
        return self._replace(naming=naming, each=each, rare=rare)

    def scaled_to(self, unit: float) -> "Prices":
        ratio = unit / self.unit
        rule, or_missing = ratio * self.rule, ratio * self.or_missing
        naming, each = ratio * self.naming, ratio * self.each
        return Prices(unit, rule, naming, each, or_missing, self.features, self.rare)

    def surcharged(self, per_term: float) -> "Prices":
        return self._replace(
            each=self.each + per_term,
            or_missing=self.or_missing + per_term,
            naming=self.naming + per_term * _SURCHARGE_ON_NAMING,
        )

    def of_bounds(self, feature: int, cuts: Ints | list[int]) -> Floats:
        """Of a bound after each of these codes."""
        roughness = self.features[feature].roughness[cuts]
        prices: Floats = self.each[feature] + self.unit * np.take(ROUGH_BITS, roughness)
        return prices

    def of_values(self, feature: int) -> Floats:
        """Of listing each category."""
        is_rare = self.rare.get(feature, np.zeros(self.features[feature].n_codes, np.bool_))
        return np.where(is_rare, _OUT_OF_REACH, self.each[feature])

    def of_test(self, test: Constraint) -> float:
        feature = self.features[test.feature]
        if isinstance(test, Span):
            stated = self.of_bounds(test.feature, test.cuts).sum()
        else:
            inside = test.passes(np.arange(feature.n_codes, dtype=np.int32))
            values = self.of_values(test.feature)
            stated = min(values[inside].sum(), values[~inside].sum())
            if not is_nominal(feature):
                stated = self.each[test.feature] * np.count_nonzero(np.diff(inside))
        return float(self.naming[test.feature] + stated + self.or_missing * test.missing)

    def of_window(self, share: float) -> float:
        """The surcharge for two bounds that leave this share of the rows between them."""
        return (
            self.unit * WINDOW_BITS * math.log2(_WIDE_WINDOW / share)
            if 0 < share < _WIDE_WINDOW
            else 0
        )


def loss_per_bit(kind: int, actual: Floats, guessed: Floats, costs: Floats | None) -> float:
    """The loss that one bit of rule text must save. The noisier the rows, the more.

    `actual` are the rows' weights by class, and `guessed` are class shares for the first of
    them, from trees that did not see them. Each formula turns bits into loss by what the loss
    would take to encode.
    """
    total, n_others = float(actual.sum()), max(int(actual.any(axis=0).sum()) - 1, 1)
    actual = actual[: len(guessed)] * (total / actual[: len(guessed)].sum())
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
    losses = costs_by_row(actual, costs)
    errors = losses[np.arange(len(actual)), chosen].sum()
    # The same holds where the trees do no better than one answer for all rows.
    doubt = np.interp(losses.sum(axis=0).min() - errors, (0, CLEAR_SAVING), (MOST_DOUBT, 1))
    error_rate = (errors + 1) / (total + _ROWS_BEFORE_ANY)
    bits_per_error = math.log2(max(n_others * (1 - error_rate) / error_rate, _LEAST_ODDS))
    return float(doubt * CAUTION * for_size / bits_per_error)
