"""Columns as the grower sees them: every value is a small integer code."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.tree import roughness, thresholds
from rulegen.rules.columns import DTYPES, Column, Kind, Label, Values
from rulegen.rules.conditions import Bound
from rulegen.support.arrays import Codes, Floats, Ints

MISSING = -1
UNSEEN = -2

# Values this close, relatively, differ by rounding noise, and leave no room for a threshold.
_NOISE = 1e-14


@dataclass(frozen=True, eq=False)
class CategoryFeature:
    """The code is the position among the column's categories."""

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
    def roughness(self) -> NDArray[np.int8]:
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
        """Where to cut an ordered column between two codes with none of a node's rows between."""
        return (below + above - 1) // 2


@dataclass(frozen=True, eq=False)
class ScaleFeature:
    """The code is a rank. Code i holds the training values from `lows[i]` to `highs[i]`."""

    column: Column
    lows: NDArray[Any]
    highs: NDArray[Any]

    @property
    def n_codes(self) -> int:
        return len(self.lows)

    def middle_codes(self, below: Ints, above: Ints) -> Ints:
        """The highest codes that do not pass the midpoints between the values of two codes."""
        low, high = self.highs[below], self.lows[above]
        is_whole = low.dtype.kind == "i"
        midpoints = low // 2 + (high + low % 2) // 2 if is_whole else low / 2 + high / 2
        codes: Ints = np.searchsorted(self.highs, midpoints, "right") - 1
        return codes.clip(below, above - 1)

    def binned(self, weights: Floats, n_bins: int) -> tuple["ScaleFeature", Ints]:
        """The feature whose codes are bins, and the bin of each present code."""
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
        """The feature whose codes are the runs that begin at these codes."""
        lasts = np.append(firsts[1:], self.n_codes) - 1
        return replace(self, lows=self.lows[firsts], highs=self.highs[lasts])

    @cached_property
    def positions(self) -> Floats:
        """Where each code lies on the column's scale."""
        positions: Floats = self.lows / 2 + self.highs / 2
        return positions

    def threshold(self, code: int) -> Bound:
        """The upper bound that this code and those below it pass."""
        low, high = self._typed(self.highs)[code], self._typed(self.lows)[code + 1]
        if self.column.is_moment:
            return thresholds.moment_threshold(low, high)
        return thresholds.number_threshold(low.item(), high.item())

    @cached_property
    def roughness(self) -> NDArray[np.int8]:
        """Of the threshold after each code but the last."""
        if self.n_codes < 2:
            return np.zeros(0, dtype=np.int8)
        measure = roughness.of_moments if self.column.is_moment else roughness.of_numbers
        return measure(self._typed(self.lows), self._typed(self.highs))

    def _typed(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.view(DTYPES[self.column.kind]) if self.column.is_moment else values


Feature = CategoryFeature | ScaleFeature


def encode_column(column: Column, values: Values) -> tuple[Feature, Codes]:
    if column.is_categorical:
        feature = CategoryFeature(column)
        return feature, feature.encode(values)
    data = values.data.view(np.int64) if values.data.dtype.kind == "M" else values.data
    known = np.flatnonzero(~values.missing) if values.missing.any() else None
    known = np.argsort(data) if known is None else known[np.argsort(data[known])]
    ordered = data[known]
    opens = np.ones(len(known), dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    firsts = np.flatnonzero(opens)
    distinct: NDArray[Any] = ordered[firsts]
    is_apart = np.ones(len(distinct), dtype=np.bool_)
    is_apart[1:] = distinct[1:] > _with_noise(distinct[:-1])
    opens[firsts] = is_apart
    codes = np.full(len(data), MISSING, dtype=np.int32)
    codes[known] = np.cumsum(opens, dtype=np.int32) - 1
    lows = distinct[is_apart]
    highs = lows if is_apart.all() else distinct[np.roll(is_apart, -1)]
    return ScaleFeature(column, lows, highs), codes


def is_nominal(feature: Feature) -> bool:
    return feature.column.is_categorical and not feature.column.ordered


def _with_noise(ordered: NDArray[Any]) -> NDArray[Any]:
    if ordered.dtype.kind != "f":
        return ordered
    factors: Floats = np.where(ordered < 0, 1 - _NOISE, 1 + _NOISE)
    with np.errstate(over="ignore"):
        widened: Floats = np.nextafter(ordered * factors, np.inf)
    return widened
