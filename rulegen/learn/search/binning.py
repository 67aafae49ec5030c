"""Putting each feature's codes into the few bins that a search tells apart."""

import heapq
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, Constraint, Span, Subset
from rulegen.learn.tree.features import CategoryFeature, Feature, is_nominal
from rulegen.learn.tree.halves import MOST_CODES
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.threads import in_parallel

# A change in the outcome is looked for at this many places. They are fewer with many classes, so
# that their counts stay within the second number.
_MOST_PLACES, _MOST_COUNTS = 1024, 131_072
# The log-likelihood that marks such a change between two classes. Chance seldom gives it.
CLEAR_CHANGE = 8.0
# The other half of a feature's cuts are evenly spread.
_CHANGES_IN_A_FEATURE = MOST_CODES // 2
# Of the rare categories that are taken to differ from the rest, this share may do so by chance.
FALSE_DISCOVERIES = 0.05
# Categories that say this many times as much as shuffled ones all count, however rare.
TELLING_COLUMN = 2.0


class Binning(NamedTuple):
    """The rows of `fine` in bins. Feature f of `coarse` is made from `sources[f]`, by `bins_of[f]`.

    A column that tells more classes apart than a feature has bins becomes several features.
    """

    fine: Cases
    coarse: Cases
    sources: list[int]
    bins_of: list[Ints]

    @classmethod
    def of(cls, cases: Cases) -> "Binning":
        found = in_parallel(partial(_bins, cases), range(len(cases.features)), cases.codes.size)
        # Each column's first feature keeps the column's position.
        sources = [*range(len(found)), *(i for i, ways in enumerate(found) for _ in ways[1:])]
        bins_of = [*(ways[0] for ways in found), *(more for ways in found for more in ways[1:])]
        codes, features = np.empty((len(sources), len(cases.weights)), dtype=np.int32), []
        for source, bin_of, binned in zip(sources, bins_of, codes, strict=True):
            # The code of a missing value is -1, which picks the -1 that is appended here.
            np.append(bin_of, -1).astype(np.int32).take(cases.codes[source], None, binned, "wrap")
            features.append(_coarse(cases.features[source], bin_of))
        return cls(cases, replace(cases, features=tuple(features), codes=codes), sources, bins_of)

    def constraint(self, feature: int, values: int) -> Constraint:
        """The test that passes a set of bins, in the column's own codes."""
        source, bin_of = self.sources[feature], self.bins_of[feature]
        known, missing = values >> 1, bool(values & 1)
        if is_nominal(self.fine.features[source]):
            codes = np.flatnonzero(known >> bin_of & 1)
            return Subset(source, frozenset(codes.tolist()), False, missing)
        if not known:
            return Span(source, 0, -1, missing)
        first, end = bin_of.searchsorted(((known & -known).bit_length() - 1, known.bit_length()))
        return Span(source, int(first), UNBOUNDED if end == len(bin_of) else int(end) - 1, missing)


def _bins(cases: Cases, index: int) -> list[Ints]:
    """Each code's bin, in each feature that the column becomes."""
    if cases.n_codes[index] <= MOST_CODES:
        return [np.arange(cases.n_codes[index])]
    return (_grouped if is_nominal(cases.features[index]) else _cut)(cases, index)


def _coarse(feature: Feature, bin_of: Ints) -> Feature:
    if feature.n_codes <= MOST_CODES:
        return feature
    if isinstance(feature, CategoryFeature):
        firsts = np.unique(bin_of, return_index=True)[1].tolist()
        named = tuple(feature.categories[code] for code in firsts)
        return CategoryFeature(replace(feature.column, categories=named))
    return feature.merged(np.flatnonzero(np.diff(bin_of, prepend=-1)))


def _cut(cases: Cases, index: int) -> list[Ints]:
    """Cuts where the outcome clearly changes, and others that are evenly spread."""
    codes, n_codes = cases.codes[index] + 1, cases.n_codes[index]
    # The square root keeps a common value, such as an amount of zero, from using up the cuts.
    below = np.sqrt(np.bincount(codes, minlength=n_codes + 1)[1:]).cumsum()
    n_places = min(_MOST_PLACES, _MOST_COUNTS // cases.n_classes)
    place_of = _evenly(below, n_places) if n_codes > n_places else np.arange(n_codes)
    counts = cases.weights_in(np.append(0, place_of + 1)[codes], place_of[-1] + 2)[1:]
    changes = _changes(counts / _dispersion(cases))
    ways = []
    for first in range(0, len(changes) or 1, _CHANGES_IN_A_FEATURE):
        some = changes[first : first + _CHANGES_IN_A_FEATURE]
        opens = np.diff(_evenly(below, MOST_CODES - len(some)), prepend=0) > 0
        opens[place_of.searchsorted(some)] = True
        ways.append(opens.cumsum())
    return ways


def _evenly(below: Floats, n_bins: int) -> Ints:
    """Each code's bin, given the mass up to and including each code."""
    middles = (below + np.append(0, below[:-1])) / 2
    bins = (middles * (n_bins / (below[-1] or 1))).astype(np.int64).clip(max=n_bins - 1)
    return np.cumsum(np.diff(bins, prepend=bins[0]) > 0, dtype=np.int64)


def _changes(counts: Floats) -> list[int]:
    """The places that begin a run with other class shares, from the clearest down."""
    below = np.vstack([np.zeros_like(counts[0]), counts.cumsum(axis=0)])
    found: list[int] = []
    pending: list[tuple[float, int, int, int]] = []
    runs = [(0, len(counts))]
    while len(found) < max(_CHANGES_IN_A_FEATURE, 2 * counts.shape[1]):
        for first, end in runs:
            left, whole = below[first + 1 : end] - below[first], below[end] - below[first]
            gains = _surprise(left, whole) + _surprise(whole - left, whole)
            # Each further class lets chance gain more.
            if gains.max(initial=0) > CLEAR_CHANGE + np.count_nonzero(whole) - 2:
                heapq.heappush(pending, (-gains.max(), first, first + 1 + int(gains.argmax()), end))
        if not pending:
            break
        _, first, place, end = heapq.heappop(pending)
        found.append(place)
        runs = [(first, place), (place, end)]
    return found


def _grouped(cases: Cases, index: int) -> list[Ints]:
    """The commonest categories and those that differ get bins, and the rest share one.

    If too many differ, those that favour the same class about as strongly go together.
    """
    n_codes, n_bins = cases.n_codes[index], MOST_CODES - 1
    counts = cases.weights_in(cases.codes[index] + np.int64(1), n_codes + 1)[1:]
    differs, sizes = _differ(cases, index, counts), counts.sum(axis=1)
    chosen = np.lexsort((-sizes, ~differs))[: max(differs.sum(), n_bins)]
    excess = counts[chosen] / sizes[chosen, np.newaxis].clip(1e-300)
    excess -= cases.class_weights / cases.total_weight
    alike = np.lexsort((excess.max(axis=1), excess.argmax(axis=1)))
    chosen, favoured = chosen[alike], excess.argmax(axis=1)[alike]
    groups = np.arange(len(chosen))
    if len(chosen) > n_bins:
        # No group favours two classes. The bins that this leaves divide the groups by strength.
        by_strength = groups * max(n_bins - len(set(favoured.tolist())) + 1, 1) // len(groups)
        groups = np.unique(favoured + by_strength, return_inverse=True)[1]
    ways = []
    for first in range(0, groups[-1] + 1, n_bins):
        inside = (groups >= first) & (groups < first + n_bins)
        bin_of = np.full(n_codes, min(groups[-1] + 1 - first, n_bins))
        bin_of[chosen[inside]] = groups[inside] - first
        ways.append(bin_of)
    return ways


def _differ(cases: Cases, index: int, counts: Floats) -> Flags:
    """Which categories have other class shares than the table. `counts` are their weights."""
    n_codes, dispersion = len(counts), _dispersion(cases)
    moved = np.random.default_rng(0).permutation(cases.codes[index])
    shuffled = cases.weights_in(moved + np.int64(1), n_codes + 1)[1:]
    surprise, by_chance = (
        _surprise(c / dispersion, cases.class_weights) for c in (counts, shuffled)
    )
    if surprise.sum() > TELLING_COLUMN * by_chance.sum():
        return np.ones(n_codes, dtype=np.bool_)
    # With more classes, chance alone gives more surprise.
    surprise /= max((cases.n_classes - 1) / 2, 1)
    # This is Benjamini and Hochberg's rule, with exp(-surprise) as the p-value.
    bars = math.log(n_codes / FALSE_DISCOVERIES) - np.log(np.arange(1, n_codes + 1))
    differs: Flags = surprise >= bars[np.sort(surprise)[::-1] >= bars].min(initial=np.inf)
    return differs


def _surprise(counts: Floats, whole: Floats) -> Floats:
    """The log-likelihood that each row of counts gains by having shares other than the whole's."""
    expected = counts.sum(axis=1, keepdims=True) * (whole / (whole.sum() or 1))
    gained: Floats = (counts * np.log((counts.clip(0) + 1e-300) / (expected.clip(0) + 1e-300))).sum(
        axis=1
    )
    return gained


def _dispersion(cases: Cases) -> float:
    """A numeric target counts as two classes, but varies less than they would. This is how much."""
    if not cases.is_regression:
        return 1.0
    mean = float(cases.amounts.mean())
    return float(cases.amounts.var()) / (mean * (1 - mean)) if 0 < mean < 1 else 1.0
