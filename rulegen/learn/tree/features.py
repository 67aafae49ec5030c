"""Columns as the learners see them: every value is a small integer code.

A category's code is its position among the column's categories. The code of a number or a date is
its rank among the distinct training values, or the number of its bin.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.tree import digit_costs, thresholds
from rulegen.rules.columns import DTYPES, Column, Kind, Label, Values
from rulegen.rules.conditions import Bound
from rulegen.support.arrays import Codes, Floats, Ints, radix_order
from rulegen.support.threads import cached_property

MISSING = -1
# The code of a category that the column does not list.
UNSEEN = -2

# Floats whose relative difference is below this share a code, as 0.3 and 0.1 + 0.2 do. No threshold
# could part them reliably. It is a judgement: some 45 times the precision of a float.
_NOISE = 1e-14


@dataclass(frozen=True, eq=False)
class CategoryFeature:
    """A column of categories or booleans, with or without an order."""

    column: Column

    @property
    def categories(self) -> tuple[Label, ...]:
        return (False, True) if self.column.kind is Kind.BOOLEAN else self.column.categories

    @property
    def n_codes(self) -> int:
        return len(self.categories)

    @property
    def positions(self) -> Floats:
        return np.arange(self.n_codes, dtype=np.float64)

    @property
    def digit_costs(self) -> NDArray[np.int8]:
        """No cut between two categories is rounder than another."""
        return np.zeros(max(self.n_codes - 1, 0), dtype=np.int8)

    def encode(self, values: Values) -> Codes:
        code_of = {category: code for code, category in enumerate(self.categories)}
        if self.column.kind is Kind.TEXT:
            distinct, positions = list(values.labels or [""]), values.data
        else:
            unique, positions = np.unique(values.data, return_inverse=True)
            distinct = unique.tolist()
        codes = np.array([code_of.get(value, UNSEEN) for value in distinct], dtype=np.int32)
        return np.where(values.missing, np.int32(MISSING), codes[positions])

    def decode(self, codes: Codes) -> Values:
        if self.column.kind is Kind.TEXT:
            return Values(codes.clip(0), codes < 0, tuple(map(str, self.categories)))
        return Values(np.array(self.categories)[codes.clip(0)], codes < 0)

    def middle_codes(self, below: Ints, above: Ints) -> Ints:
        """The last code on the left of a cut that lies halfway between two codes."""
        return (below + above - 1) // 2


@dataclass(frozen=True, eq=False)
class ScaleFeature:
    """A column of numbers or dates. Code i holds the values from `lows[i]` to `highs[i]`."""

    column: Column
    lows: NDArray[Any]
    highs: NDArray[Any]

    @property
    def n_codes(self) -> int:
        return len(self.lows)

    def middle_codes(self, below: Ints, above: Ints) -> Ints:
        """The last code on the left of a cut that lies halfway between two codes' values."""
        low, high = self.highs[below], self.lows[above]
        is_whole = low.dtype.kind == "i"
        # Halving each value first avoids overflow.
        midpoints = low // 2 + (high + low % 2) // 2 if is_whole else low / 2 + high / 2
        codes: Ints = np.searchsorted(self.highs, midpoints, "right") - 1
        return codes.clip(below, above - 1)

    def binned(self, weights: Floats, n_bins: int) -> tuple["ScaleFeature", Ints]:
        """The feature whose codes are quantile bins, and the bin of each old code.

        As in CHAID, a value's bin is ceil(n_bins * the share of weight at or below the value).
        """
        shares = np.cumsum(weights) / (weights.sum() or 1)
        indices = np.ceil((n_bins * shares).round(9)).clip(1)
        _, firsts, bin_of = np.unique(indices, return_index=True, return_inverse=True)
        return self.merged(firsts), bin_of

    def decode(self, codes: Codes) -> Values:
        # The code of a missing value is -1, which picks the filler that is appended here.
        return Values(self._typed(np.append(self.lows, 0))[codes], codes < 0)

    def among(self, codes: Codes) -> tuple["ScaleFeature", Codes]:
        """The feature that has only the values of these codes, and their codes in it."""
        present = np.bincount(codes + 1, minlength=self.n_codes + 1)[1:] > 0
        renumbered = np.append(present.cumsum() - 1, MISSING).astype(np.int32)
        return replace(self, lows=self.lows[present], highs=self.highs[present]), renumbered[codes]

    def merged(self, firsts: Ints) -> "ScaleFeature":
        """The feature in which each run of codes, from one of `firsts` to the next, is one code."""
        lasts = np.append(firsts[1:], self.n_codes) - 1
        return replace(self, lows=self.lows[firsts], highs=self.highs[lasts])

    @cached_property
    def positions(self) -> Floats:
        """Where each code lies on the column's scale."""
        positions: Floats = self.lows / 2 + self.highs / 2
        return positions

    def threshold(self, code: int) -> Bound:
        """The upper bound that this code and those below it pass, and the higher ones fail."""
        if code not in self._thresholds:
            low, high = self._typed(self.highs)[code], self._typed(self.lows)[code + 1]
            self._thresholds[code] = (
                thresholds.moment_threshold(low, high)
                if self.column.is_moment
                else thresholds.number_threshold(low.item(), high.item())
            )
        return self._thresholds[code]

    @cached_property
    def _thresholds(self) -> dict[int, Bound]:
        return {}

    @cached_property
    def digit_costs(self) -> NDArray[np.int8]:
        """How far from round the threshold between each code and the next would be."""
        if self.n_codes < 2:
            return np.zeros(0, dtype=np.int8)
        measure = digit_costs.of_moments if self.column.is_moment else digit_costs.of_numbers
        return measure(self._typed(self.lows), self._typed(self.highs))

    def _typed(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.view(DTYPES[self.column.kind]) if self.column.is_moment else values


Feature = CategoryFeature | ScaleFeature


def encode_column(column: Column, values: Values) -> tuple[Feature, Codes]:
    """The feature of a column, and each row's code.

    >>> values = Values(np.array([7.5, 0.3, 0.0, 0.1 + 0.2]), np.array([False, False, True, False]))
    >>> encode_column(Column("x", Kind.NUMBER), values)[1].tolist()
    [1, 0, -1, 0]
    """
    if column.is_categorical:
        feature = CategoryFeature(column)
        return feature, feature.encode(values)
    data = values.data.view(np.int64) if values.data.dtype.kind == "M" else values.data
    known = np.flatnonzero(~values.missing) if values.missing.any() else None
    present = data if known is None else data[known]
    order = radix_order(present)
    order = np.argsort(present) if order is None else order
    known = order if known is None else known[order]
    ordered = data[known]
    starts_code = np.ones(len(known), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=starts_code[1:])
    firsts = np.flatnonzero(starts_code)
    distinct: NDArray[Any] = ordered[firsts]
    is_apart = np.ones(len(distinct), dtype=np.bool_)
    is_apart[1:] = distinct[1:] > _highest_equal(distinct[:-1])
    starts_code[firsts] = is_apart
    codes = np.full(len(data), MISSING, dtype=np.int32)
    codes[known] = np.cumsum(starts_code, dtype=np.int32) - 1
    lows = distinct[is_apart]
    highs = lows if is_apart.all() else distinct[np.roll(is_apart, -1)]
    return ScaleFeature(column, lows, highs), codes


def is_nominal(feature: Feature) -> bool:
    return feature.column.is_categorical and not feature.column.ordered


def _highest_equal(ordered: NDArray[Any]) -> NDArray[Any]:
    """For each value, the highest that differs from it only by rounding noise."""
    if ordered.dtype.kind != "f":
        return ordered
    factors: Floats = np.where(ordered < 0, 1 - _NOISE, 1 + _NOISE)
    with np.errstate(over="ignore"):
        widened: Floats = np.nextafter(ordered * factors, np.inf)
    return widened
