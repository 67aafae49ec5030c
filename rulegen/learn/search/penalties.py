"""The complexity penalty: a rule's description length in bits, times the loss that a bit must save.

    rule         RULE_BITS
    each test    log2(columns) to name the column, and 1 for its side or more for a list's length
    each value   SHARE_OF_CHOICE_BITS * log2(possible values), for a bound or a listed category

More is charged for OR MISSING, for a bound that is not round, and for a column that is not
informative by itself. `loss_per_bit` turns the bits into loss.

A narrow window a < x <= b costs more too, but only after the rules have been selected on bins: in
`exact.py` for a list, and in `finding/knapsack.py` for `--find`.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.parting import CodeFeature
from rulegen.learn.search.evidence import is_informative
from rulegen.learn.search.objectives import COST, LOG_LOSS, ROUNDING, costs_by_row, squared_errors
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import CodeRange, Constraint
from rulegen.learn.tree.features import Feature, is_nominal
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.threads import in_parallel

# The bits, the rates per bit and POWER_OF_SIZE were tuned together on the 27 benchmark tables, so
# they are empirical and do not follow from coding theory. `benchmarks.stages` measures what most of
# them are worth. The constants whose names begin with an underscore are judgements.

# The bits for a rule's outcome and its place in the list.
RULE_BITS = 4
# The bits for OR MISSING, which is one more term to read.
OR_MISSING_BITS = 4
# Neighbouring bounds, or the categories of one list, are not independent choices. So each is
# charged only this share of log2(possible values).
SHARE_OF_CHOICE_BITS = 0.5
# A test of a column that fails `is_informative` costs 2 * log2(rows) more bits, and each category
# that it lists costs three times as much. A strong interaction can still save more than that.
WEAK_COLUMN_BITS, WEAK_CATEGORY_FACTOR = 2, 3
# With fewer rows than this hardly any column is significant, so none is charged as weak.
_FEWEST_ROWS_TO_SCREEN = 50
# Among all the narrow windows a < x <= b, some look good by chance. A window with less than a
# quarter of the rows costs 20 more bits for each halving of its share.
_WIDE_WINDOW, WINDOW_BITS = 0.25, 20
# IS NOT MISSING has no value to charge for, so each test also bears this share of a surcharge.
_SURCHARGE_ON_A_TEST = 0.1
# The penalty of what is forbidden. No rule saves this much, and unlike infinity it can be
# subtracted.
_PROHIBITIVE = 1e30
# The extra bits for a bound that is not a round number, by its digit cost (`tree/digit_costs.py`).
# So 3,000 pays none, 2,500 pays 0.75, 2,600 pays 1.5, and 2,650, with its third digit, pays 6.
DIGIT_COST_BITS = (0, 0.75, 1.5, 6, 7.5, 12)
# A bound is charged as a choice among at most this many cuts, which is as many as binning tries.
_MOST_PLACES = 1024

# The base rates in `loss_per_bit`, for the cost of mistakes, log loss and squared error. Higher
# rates give shorter lists.
ERRORS_PER_BIT = 0.0026
LOG_LOSS_PER_BIT = 0.001
VARIANCES_PER_BIT = 0.0017
# The rate is multiplied by log2(rows) to this power. More rows offer more chances to fit noise, and
# more rules that are true but too minor to be worth reading.
POWER_OF_SIZE = 1.75
# In rows. Under log loss or squared error, a forest's evidence is rows * out-of-bag R². With less
# than this it may have fitted noise, and the rate is multiplied by up to this same number.
CLEAR_EVIDENCE = 5
# CLEAR_SAVING is in mistakes of cost 1. A forest that saves fewer over the best single class may
# have fitted noise too. If it saves none, the rate is multiplied by MOST_CAUTION.
CLEAR_SAVING, MOST_CAUTION = 3, 3
# The error rate is smoothed to (errors + 1) / (rows + 10), so a tiny table is not taken for noise.
_ROWS_BEFORE_ANY = 10
# The floor on the odds of being right. At even odds an error would take zero bits to encode, and
# the penalty would be infinite.
_LEAST_ODDS = 1.1


class Penalties(NamedTuple):
    """The penalties of a table's tests, in units of loss. `per_bit` is that of one bit.

    `per_test` and `per_value` have an entry for each column. `rare` is as in `Binning`.
    """

    per_bit: float
    rule: float
    per_test: Floats
    per_value: Floats
    or_missing: float
    features: tuple[Feature, ...]
    rare: dict[int, Flags]

    @classmethod
    def of(cls, cases: Cases, per_bit: float) -> "Penalties":
        nominal = np.array([is_nominal(feature) for feature in cases.features], dtype=np.bool_)
        choices = np.where(nominal, cases.n_codes, cases.n_codes.clip(max=_MOST_PLACES))
        per_value = SHARE_OF_CHOICE_BITS * np.log2(choices.clip(2))
        # A test also says which side of the bound passes, or how long its list is.
        per_test = math.log2(max(len(nominal), 2)) + np.where(nominal, per_value, 1)
        rule, or_missing = per_bit * RULE_BITS, per_bit * OR_MISSING_BITS
        return cls(
            per_bit, rule, per_bit * per_test, per_bit * per_value, or_missing, cases.features, {}
        )

    def with_weak_columns(self, cases: Cases, rare: dict[int, Flags]) -> "Penalties":
        """Charge more for columns that fail `is_informative`, and forbid the `rare` categories."""
        per_test, per_value, total = self.per_test.copy(), self.per_value.copy(), cases.total_weight
        indices = range(len(self.features) if total >= _FEWEST_ROWS_TO_SCREEN else 0)
        informative = in_parallel(partial(is_informative, cases), indices, len(cases.weights))
        for index in (index for index in indices if not informative[index]):
            per_test[index] += self.per_bit * WEAK_COLUMN_BITS * math.log2(total)
            per_value[index] *= WEAK_CATEGORY_FACTOR if is_nominal(self.features[index]) else 1
        return self._replace(per_test=per_test, per_value=per_value, rare=rare)

    def scaled_to(self, per_bit: float) -> "Penalties":
        """The same description lengths, at another loss per bit."""
        names = "rule", "per_test", "per_value", "or_missing"
        scaled = {name: per_bit / self.per_bit * getattr(self, name) for name in names}
        return self._replace(per_bit=per_bit, **scaled)

    @property
    def code_terms(self) -> list[Ints]:
        """The guesses to try, by column, of how many special codes a test of its amounts names.

        If -1 is a code, `x <= 5` must name it and `x > 5` need not. A penalty cannot tell the two
        sides apart, so a limit on terms is approached once with none charged, and once with all.
        """
        counts = {
            f.column.name: len(f.special) for f in self.features if isinstance(f, CodeFeature)
        }
        every = np.array([counts.get(f.column.name, 0) * f.column.has_order for f in self.features])
        return [0 * every, every] if counts else [every]

    def surcharged(self, per_term: float, code_terms: Ints | int = 0) -> "Penalties":
        """With each term costing `per_term` more. `code_terms` is one of the guesses above."""
        return self._replace(
            per_value=self.per_value + per_term,
            or_missing=self.or_missing + per_term,
            per_test=self.per_test + per_term * (_SURCHARGE_ON_A_TEST + code_terms),
        )

    def of_bounds(self, feature: int, cuts: Ints | list[int]) -> Floats:
        """The penalty of a bound after each of these codes."""
        extra_bits = np.take(DIGIT_COST_BITS, self.features[feature].digit_costs[cuts])
        penalties: Floats = self.per_value[feature] + self.per_bit * extra_bits
        return penalties

    def of_values(self, feature: int) -> Floats:
        """The penalty of listing each category."""
        is_rare = self.rare.get(feature, np.zeros(self.features[feature].n_codes, np.bool_))
        return np.where(is_rare, _PROHIBITIVE, self.per_value[feature])

    def of_test(self, test: Constraint) -> float:
        """The penalty of an exact test, as `grid.penalty_of_test` gives it for a test on bins."""
        feature = self.features[test.feature]
        if isinstance(test, CodeRange):
            stated = self.of_bounds(test.feature, test.cuts).sum()
        else:
            inside = test.passes(np.arange(feature.n_codes, dtype=np.int32))
            values = self.of_values(test.feature)
            stated = min(values[inside].sum(), values[~inside].sum())
            if not is_nominal(feature):
                stated = self.per_value[test.feature] * np.count_nonzero(np.diff(inside))
        return float(self.per_test[test.feature] + stated + self.or_missing * test.missing)

    def of_window(self, share: float) -> float:
        """The extra penalty of two bounds that leave this share of the rows between them."""
        is_narrow = 0 < share < _WIDE_WINDOW
        return self.per_bit * WINDOW_BITS * math.log2(_WIDE_WINDOW / share) if is_narrow else 0


def loss_per_bit(kind: int, actual: Floats, out_of_bag: Floats, costs: Floats | None) -> float:
    """The loss that one bit of rule text must save. It is higher for larger and noisier tables.

    It is caution * log2(rows + 2) ** POWER_OF_SIZE * rate, where rows is the total weight.

        LOG_LOSS   rate = LOG_LOSS_PER_BIT
        SQUARES    rate = VARIANCES_PER_BIT * the forest's `squared_errors` / rows
        COST       rate = ERRORS_PER_BIT / log2(max((classes - 1) * (1 - e) / e, 1.1))

    Here e = (the cost of the forest's mistakes + 1) / (rows + 10), and the logarithm is the bits
    that it takes to encode one error. The caution is above 1 if the forest is hardly better than no
    model. Under COST it falls in a straight line from 3 to 1, as the forest's saving over the best
    single class rises from 0 to 3. Otherwise it is 5 / (rows * R²), kept between 1 and 5.

    `actual` has the rows' weights by class, and `out_of_bag` has the forest's class shares for the
    first of those rows. The forest's errors are measured on those, and scaled up to all rows.
    """
    total, n_others = float(actual.sum()), max(int(actual.any(axis=0).sum()) - 1, 1)
    actual = actual[: len(out_of_bag)] * (total / actual[: len(out_of_bag)].sum())
    for_size: float = math.log2(total + 2) ** POWER_OF_SIZE
    if kind != COST:
        residual, baseline = squared_errors(actual, out_of_bag)
        # Weak evidence raises the penalty above what a rule could save by fitting noise.
        evidence = total * (1 - residual / (baseline or 1))
        caution = CLEAR_EVIDENCE / min(max(evidence, 1), CLEAR_EVIDENCE)
        if kind == LOG_LOSS:
            return caution * LOG_LOSS_PER_BIT * for_size
        return caution * max(VARIANCES_PER_BIT * for_size * residual / total, ROUNDING)
    chosen = costs_by_row(out_of_bag, costs).argmin(axis=1)
    losses = costs_by_row(actual, costs)
    errors = losses[np.arange(len(actual)), chosen].sum()
    # The first argument is how much the forest saves over the best single class.
    caution = np.interp(losses.sum(axis=0).min() - errors, (0, CLEAR_SAVING), (MOST_CAUTION, 1))
    error_rate = (errors + 1) / (total + _ROWS_BEFORE_ANY)
    bits_per_error = math.log2(max(n_others * (1 - error_rate) / error_rate, _LEAST_ODDS))
    return float(caution * ERRORS_PER_BIT * for_size / bits_per_error)
