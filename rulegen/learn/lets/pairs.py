"""Which ratios, differences and sums of two columns make sense, and what they are called.

A table does not state its units, so this goes by the columns' names, notations and values. The
constants are judgements about what a person would sign. No benchmark varies them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.learn.tree.features import ScaleFeature
from rulegen.rules.columns import Column, Kind, Values
from rulegen.rules.expressions import Call, Field
from rulegen.rules.operators import ADD, DAYS, DIVIDE, SUBTRACT, Operator
from rulegen.support.arrays import Floats
from rulegen.support.threads import cached_property
from rulegen.table.types.amounts import MOST_GRADES
from rulegen.table.types.codes import is_named_as_amount, is_named_as_code, names_a_code, words_of
from rulegen.table.types.screening import is_named_as_id

_MONEY_WORDS = {
    *("amount", "amt", "assets", "bal", "balance", "bill", "budget", "charges", "cost", "costs"),
    *("debt", "debts", "due", "expenses", "fee", "income", "liabilities", "limit", "loan", "paid"),
    *("payment", "price", "rent", "revenue", "salary", "sales", "savings", "spend", "spent"),
}
# Other amounts are usually stated as a share of these, as debt is of income.
_BASE_WORDS = {"assets", "budget", "income", "limit", "revenue", "salary", "value"}
# These are places on a calendar, a clock or a map, so their sums and ratios mean nothing.
_POSITION_WORDS = {"day", "hour", "lat", "latitude", "lon", "longitude", "month", "week", "year"}
# Whole numbers that all lie between these are years.
_YEARS = 1800, 2100
# Columns whose values overlap and are correlated so strongly are taken to measure the same thing.
_ALIKE_CORRELATION = 0.7
# So are those whose lowest, middle and highest values agree within this share of their range.
_ALIKE_GAP = 0.1
# A column's lowest and highest values are taken without this share of its rows at either end.
_TAIL = 0.05
# A ratio is written as a share, smaller over larger, unless that is usually below this. It is then
# written as an amount for each unit, as in credit_per_month.
_SMALLEST_SHARE = 0.05
_NAMES = {
    DIVIDE: "{}_per_{}",
    SUBTRACT: "{}_minus_{}",
    ADD: "{}_plus_{}",
    DAYS: "days_from_{}_to_{}",
}


@dataclass(frozen=True, eq=False)
class Quantity:
    """A column of numbers or dates. `values` are doubles or days, and NaN where one is missing."""

    feature: ScaleFeature
    values: Floats

    @classmethod
    def of(cls, feature: ScaleFeature, values: Values) -> "Quantity":
        data = values.data
        if feature.column.is_moment:
            data = data.astype("datetime64[D]").view(np.int64)
        return cls(feature, np.where(values.missing, np.nan, data))

    @property
    def column(self) -> Column:
        return self.feature.column

    @cached_property
    def span(self) -> Floats:
        """Its lowest, middle and highest values."""
        known = np.sort(self.values[~np.isnan(self.values)])
        return known.take([int(share * len(known)) for share in (_TAIL, 0.5, 1 - _TAIL)])

    @cached_property
    def words(self) -> tuple[str, ...]:
        return _words(self.column)

    @cached_property
    def is_position(self) -> bool:
        return _holds_years(self.feature) or not _POSITION_WORDS.isdisjoint(self.words[-1:])

    @property
    def is_money(self) -> bool:
        return not _MONEY_WORDS.isdisjoint(self.words[-1:])

    @property
    def unit(self) -> str:
        numbers = self.column.notation.numbers
        return numbers.unit if numbers else ""


class Pair(NamedTuple):
    """Only a ratio may be of unlike things, such as an amount and a duration."""

    operator: Operator
    first: Quantity
    second: Quantity
    is_of_like_things: bool = True

    @property
    def operands(self) -> tuple[Quantity, Quantity]:
        return self.first, self.second

    @property
    def expression(self) -> Call:
        return Call(self.operator, (Field(self.first.column.name), Field(self.second.column.name)))

    @property
    def name(self) -> str:
        parts = (re.sub(r"\W+", "_", one.column.name).strip("_") for one in self.operands)
        return _NAMES[self.operator].format(*parts)

    def values(self) -> Floats:
        """Those that are not finite are missing."""
        if self.operator is DAYS:
            return self.second.values - self.first.values
        assert self.operator.meaning
        with np.errstate(all="ignore"):
            values: Floats = self.operator.meaning(self.first.values, self.second.values)
        return values


def possible_operands(features: Sequence[ScaleFeature]) -> set[str]:
    """Which columns hold finite quantities, and not codes, ids or flags.

    One that may hold grades counts only if it has a twin to be compared with.
    """
    twins = Counter(_words(feature.column) for feature in features)
    return {
        feature.column.name
        for feature in features
        if feature.n_codes > 2
        and np.isfinite(feature.lows[[0, -1]]).all()
        and not _is_named_as_label(feature.column)
        and (twins[_words(feature.column)] > 1 or not _may_be_grades(feature))
    }


def _words(column: Column) -> tuple[str, ...]:
    """Without the digits and single letters that tell price_a from its twin price_b."""
    words = words_of(column.name)
    return tuple([word for word in words if word[1:]] or words)


def _is_named_as_label(column: Column) -> bool:
    """account_balance is an amount, so only the last word counts."""
    name, last_word = column.name, "".join(_words(column)[-1:])
    is_label = is_named_as_id(name) or names_a_code(name) or is_named_as_code(last_word)
    return is_label and not column.is_moment


def _holds_years(feature: ScaleFeature) -> bool:
    is_whole = feature.column.kind is Kind.INTEGER
    return bool(is_whole and _YEARS[0] <= feature.lows[0] and feature.highs[-1] <= _YEARS[1])


def _may_be_grades(feature: ScaleFeature) -> bool:
    """A few whole numbers may be grades or codes, unless the name says that they are amounts."""
    is_few = feature.column.kind is Kind.INTEGER and feature.n_codes <= MOST_GRADES
    return is_few and not (is_named_as_amount(feature.column.name) or _holds_years(feature))


def pairs_of(one: Quantity, other: Quantity, correlation: float) -> Iterator[Pair]:
    """What makes sense of two columns. A difference comes before the ratio, so it wins a tie."""
    small, large = sorted((one, other), key=lambda quantity: quantity.span[1])
    if one.column.is_moment or other.column.is_moment:
        if one.column.is_moment and other.column.is_moment:
            yield Pair(DAYS, small, large)
        return
    if _may_be_grades(one.feature) or _may_be_grades(other.feature):
        # Twins can still be compared, as stops_a and stops_b can.
        if one.words == other.words:
            yield Pair(SUBTRACT, large, small)
        return
    if are_alike := _are_alike(one, other, correlation):
        yield Pair(SUBTRACT, large, small)
        if not one.is_position:
            yield Pair(ADD, large, small)
    if not (one.is_position or other.is_position):
        are_alike |= one.is_money and other.is_money
        yield from (Pair(DIVIDE, *operands, are_alike) for operands in _ratio(small, large))


def _are_alike(one: Quantity, other: Quantity, correlation: float) -> bool:
    """Whether the two are probably in the same unit."""
    if one.is_position != other.is_position or (one.unit and other.unit and one.unit != other.unit):
        return False
    if _holds_years(one.feature) and _holds_years(other.feature):
        return True
    lows, _, highs = np.column_stack([one.span, other.span])
    if lows.max() > highs.min():
        return False
    return bool(
        (one.is_money and other.is_money)
        or (one.unit and other.unit)
        or one.words[-1:] == other.words[-1:]
        or correlation >= _ALIKE_CORRELATION
        or np.abs(one.span - other.span).max() <= _ALIKE_GAP * (highs.min() - lows.max())
    )


def _ratio(small: Quantity, large: Quantity) -> Iterator[tuple[Quantity, Quantity]]:
    """One of the two ratios, since each orders the rows as the other does.

    The divisor must be positive in nearly all rows, or the ratio would jump or be missing.
    """
    is_share = small.span[1] >= _SMALLEST_SHARE * large.span[1] or (
        small.is_money and large.is_money
    )
    ways = [(small, large), (large, small)] if is_share else [(large, small), (small, large)]
    ways = [way for way in ways if way[1].span[0] > 0]
    if ways:
        yield min(ways, key=lambda way: _BASE_WORDS.isdisjoint(way[1].words[-1:]))
