"""Putting each column into at most 62 bins, so that any set of its bins fits in one 64-bit word.

A column arrives as codes: the rank of a number among its distinct values, or the number of a
category, with -1 for missing. A column with few codes keeps them as its bins. A numeric one is cut
where the outcome clearly changes, and at round values between. Of many categories, the commonest
and those whose outcomes stand out get bins of their own.
"""

import heapq
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.evidence import dispersion, log_likelihood_ratio, outlier_scores
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, CodeRange, Constraint, Subset
from rulegen.learn.tree.digit_costs import MAX_DIGIT_COST, TWO_DIGITS, DigitCosts
from rulegen.learn.tree.features import CategoryFeature, Feature, is_nominal
from rulegen.learn.tree.random_splits import MOST_CODES
from rulegen.support.arrays import Flags, Floats, Ints, sums_by
from rulegen.support.threads import in_parallel

# `benchmarks.stages` measures what CLEAR_CHANGE and FALSE_DISCOVERIES are worth, on generated
# tables. The other constants are judgements, which no benchmark varies.

# A change point is sought among at most 1,024 candidate cuts. With many classes they are fewer, so
# that cuts * classes stays within the second number.
_MOST_PLACES, _MOST_COUNTS = 1024, 131_072
# In nats of log-likelihood. A cut is a change point if it gains more than this, plus 1 for each
# class beyond two. Chance seldom gives that.
CLEAR_CHANGE = 8.0
# At most half of a feature's cuts are change points. The others are evenly spread.
_CHANGES_IN_A_FEATURE = MOST_CODES // 2
# The false discovery rate among the categories that are taken to differ from the table. It is the
# conventional 5%.
FALSE_DISCOVERIES = 0.05


class Binning(NamedTuple):
    """The same rows twice: `fine` has the columns' own codes, and `coarse` has bins as its codes.

    Feature f of `coarse` is made from column `sources[f]`, whose code c goes to bin
    `bins_of[f][c]`. A column that needs more than 62 bins to tell the classes apart becomes several
    features. `rare[column]` marks the categories with too few rows to be listed in a rule.
    """

    fine: Cases
    coarse: Cases
    sources: list[int]
    bins_of: list[Ints]
    rare: dict[int, Flags]

    @classmethod
    def of(cls, cases: Cases, rows_to_name: float) -> "Binning":
        rare, indices = _rare(cases, rows_to_name), range(len(cases.features))
        found = in_parallel(lambda i: _bins(cases, i, rare.get(i)), indices, len(cases.weights))
        # Each column's first feature keeps the column's position.
        sources = [*range(len(found)), *(i for i, ways in enumerate(found) for _ in ways[1:])]
        bins_of = [*(ways[0] for ways in found), *(more for ways in found for more in ways[1:])]
        codes, features = np.empty((len(sources), len(cases.weights)), dtype=np.int32), []
        for source, bin_of, binned in zip(sources, bins_of, codes, strict=True):
            # The code of a missing value is -1, which picks the -1 that is appended here.
            np.append(bin_of, -1).astype(np.int32).take(cases.codes[source], None, binned, "wrap")
            features.append(_coarse(cases.features[source], bin_of))
        coarse = replace(cases, features=tuple(features), codes=codes)
        return cls(cases, coarse, sources, bins_of, rare)

    def constraint(self, feature: int, values: int) -> Constraint:
        """Translate a test on bins into a constraint on the column's own codes."""
        source, bin_of = self.sources[feature], self.bins_of[feature]
        known, missing = values >> 1, bool(values & 1)
        if is_nominal(self.fine.features[source]):
            codes = np.flatnonzero(known >> bin_of & 1)
            return Subset(source, frozenset(codes.tolist()), False, missing)
        if not known:
            return CodeRange(source, 0, -1, missing)
        bins = (known & -known).bit_length() - 1, known.bit_length()
        first, end = bin_of.searchsorted(np.array(bins, dtype=bin_of.dtype))
        high = UNBOUNDED if end == len(bin_of) else int(end) - 1
        return CodeRange(source, int(first), high, missing)


def _rare(cases: Cases, rows_to_name: float) -> dict[int, Flags]:
    """For each nominal column that has any, which categories are too rare to be listed.

    A row with a weight above 1 counts as that many rows.
    """
    rare, weights = {}, cases.weights.clip(1)
    for index in (i for i, feature in enumerate(cases.features) if is_nominal(feature)):
        sizes = sums_by(cases.codes[index] + 1, weights, cases.n_codes[index] + 1)[1:]
        if sizes.min(initial=math.inf) < rows_to_name:
            rare[index] = sizes < rows_to_name
    return rare


def _bins(cases: Cases, index: int, rare: Flags | None) -> list[Ints]:
    """Each code's bin, in each feature that the column becomes."""
    if cases.n_codes[index] <= MOST_CODES and rare is None:
        return [np.arange(cases.n_codes[index])]
    return _grouped(cases, index, rare) if is_nominal(cases.features[index]) else _cut(cases, index)


def _coarse(feature: Feature, bin_of: Ints) -> Feature:
    """The feature whose codes are these bins."""
    if np.array_equal(bin_of, np.arange(feature.n_codes)):
        return feature
    if isinstance(feature, CategoryFeature):
        firsts = np.unique(bin_of, return_index=True)[1].tolist()
        named = tuple(feature.categories[code] for code in firsts)
        return CategoryFeature(replace(feature.column, categories=named))
    return feature.merged(np.flatnonzero(np.diff(bin_of, prepend=-1)))


def _cut(cases: Cases, index: int) -> list[Ints]:
    """Bin an ordered column: cut it at its change points, and at evenly spread round values.

    Cut c lies between codes c and c + 1. Its digit cost tells how many digits its threshold needs,
    so 2,500 is rounder than 2,591.
    """
    codes, n_codes = cases.codes[index] + 1, cases.n_codes[index]
    digit_costs = cases.features[index].digit_costs
    # Each code counts as the square root of its number of rows, and `below` is the cumulative share
    # of those roots. The root keeps a common value, such as zero, from using up the cuts.
    below = np.sqrt(np.bincount(codes, minlength=n_codes + 1)[1:]).cumsum()
    below /= below[-1] or 1
    places = np.arange(n_codes - 1)
    if n_codes > (n_places := min(_MOST_PLACES, _MOST_COUNTS // cases.n_classes)):
        is_offered = digit_costs < MAX_DIGIT_COST
        is_offered[below[:-2].searchsorted(np.arange(n_places) / n_places)] = True
        places = _spread(np.flatnonzero(is_offered), below, digit_costs, n_places)
    runs = np.append(0, _runs(places, n_codes) + 1)
    counts = cases.weights_in(runs[codes], len(places) + 2)[1:]
    is_round, ways = digit_costs[places] <= TWO_DIGITS, []
    changes, round_places = places[_changes(counts / dispersion(cases), is_round)], places[is_round]
    for first in range(0, len(changes) or 1, _CHANGES_IN_A_FEATURE):
        some = changes[first : first + _CHANGES_IN_A_FEATURE]
        even = _spread(round_places, below, digit_costs, MOST_CODES - 1 - len(some))
        # There is an item for each distinct value of the column, so a byte each saves much memory.
        ways.append(_runs(np.union1d(some, even), n_codes, np.int8))
    return ways


def _spread(cuts: Ints, below: Floats, digit_costs: DigitCosts, n_parts: int) -> Ints:
    """Divide the column into `n_parts` parts, and choose the roundest of the cuts in each.

    The parts are equally wide on `below`, which is the cumulative share of sqrt(rows) by code. A
    tie goes to the cut nearest to the middle of its part.
    """
    within, parts = np.modf(below[cuts].clip(max=1 - 1e-9) * n_parts)
    order = np.lexsort((np.abs(within - 0.5), digit_costs[cuts], parts))
    chosen: Ints = cuts[order[np.diff(parts[order], prepend=-1) > 0]]
    return chosen


def _runs(cuts: Ints, n_codes: int, dtype: type = np.int64) -> Ints:
    """Each code's bin, which is the number of cuts below it.

    >>> _runs(np.array([1, 2]), n_codes=5).tolist()
    [0, 0, 1, 2, 2]
    """
    bins: Ints = np.arange(len(cuts) + 1, dtype=dtype)
    return bins.repeat(np.diff(cuts, prepend=-1, append=n_codes - 1))


def _changes(counts: Floats, is_round: Flags) -> list[int]:
    """The change points of the class shares, found by binary segmentation, the clearest first.

    `counts` is (intervals, classes), and cut i follows interval i. The best cut of a segment
    divides it in two, and each half is searched again. A cut that is not round moves to the nearest
    round one, unless the change is significant even within the stretch between its two round
    neighbours.
    """
    below = np.vstack([np.zeros_like(counts[0]), counts.cumsum(axis=0)])
    marks = np.flatnonzero(np.concatenate([[True], is_round, [True]]))

    def gains(first: int, end: int, places: slice) -> Floats:
        """The log-likelihood that each cut of a segment gains, less what chance could gain."""
        left, whole = below[places] - below[first], below[end] - below[first]
        # Each further class lets chance gain more.
        by_chance = CLEAR_CHANGE + np.count_nonzero(whole) - 2
        gained: Floats = (
            log_likelihood_ratio(left, whole)
            + log_likelihood_ratio(whole - left, whole)
            - by_chance
        )
        return gained

    def rounded(place: int) -> int:
        if is_round[place - 1]:
            return place
        first, end = marks[marks.searchsorted(place) - 1 :][:2].tolist()
        inner = [mark for mark in (first, end) if 0 < mark < len(counts)]
        if not inner or gains(first, end, slice(place, place + 1))[0] > 0:
            return place
        return int(min(inner, key=lambda mark: abs(below[mark].sum() - below[place].sum())))

    found: list[int] = []
    pending: list[tuple[float, int, int, int]] = []
    runs = [(0, len(counts))]
    while len(found) < max(_CHANGES_IN_A_FEATURE, 2 * counts.shape[1]):
        for first, end in runs:
            if (gained := gains(first, end, slice(first + 1, end))).max(initial=0) > 0:
                best = first + 1 + int(gained.argmax())
                heapq.heappush(pending, (-gained.max(), first, best, end))
        if not pending:
            break
        _, first, place, end = heapq.heappop(pending)
        found.append(rounded(place) - 1)
        runs = [(first, place), (place, end)]
    return list(dict.fromkeys(found))


def _grouped(cases: Cases, index: int, rare: Flags | None) -> list[Ints]:
    """Bin a nominal column. Categories that differ from the table, and the commonest, get bins.

    All others share the last bin. If more categories differ than there are bins, those that favour
    the same class about as strongly share a bin.
    """
    n_codes, n_bins = cases.n_codes[index], MOST_CODES - 1
    counts = cases.weights_in(cases.codes[index] + np.int64(1), n_codes + 1)[1:]
    differs, sizes = _differ(cases, counts), counts.sum(axis=1)
    named = np.arange(n_codes) if rare is None else np.flatnonzero(~rare)
    if not len(named):
        return [np.zeros(n_codes, dtype=np.int64)]
    chosen = named[np.lexsort((-sizes[named], ~differs[named]))][
        : max(differs[named].sum(), n_bins)
    ]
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


def _differ(cases: Cases, counts: Floats) -> Flags:
    """Which categories' class shares differ significantly from the table's.

    `counts` is their weight by class, as (categories, classes).
    """
    n_codes, scores = len(counts), outlier_scores(counts / dispersion(cases), cases.class_weights)
    # This is the Benjamini-Hochberg procedure, with exp(-score) as the p-value.
    critical = math.log(n_codes / FALSE_DISCOVERIES) - np.log(np.arange(1, n_codes + 1))
    differs: Flags = scores >= critical[np.sort(scores)[::-1] >= critical].min(initial=np.inf)
    return differs
