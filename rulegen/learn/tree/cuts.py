"""Binary cuts on columns whose values have an order."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel, part, plain_int
from rulegen.learn.tree.frontier import ENTRY_MASK, Entries, Frontier
from rulegen.learn.tree.interfaces import BestSplits, SplitBuilder, SplitSettings
from rulegen.learn.tree.measures import (
    GAIN,
    GINI,
    TIE,
    WEIGHT_SLACK,
    add_case,
    n_log_n,
    score_split,
    total_of,
)
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Flags, Floats, Ints
from rulegen.support.threads import in_slices

# C4.5 never asks for more than this weight on each side of a cut.
_MAX_MIN_SIDE = 25.0
# A later cut must beat the best by more than rounding error, so that ties go to the earliest. For
# Gini that is a relative difference. For the gain it is in units of `integer_terms`, each of which
# is off by at most a half. Both are judgements with a safe margin.
_GINI_TOLERANCE = 1e-14
_GAIN_TOLERANCE = 16
# Gini's cuts are ruled out in blocks of this many rows. A longer block has a looser bound.
_BLOCK = 16


class Cuts(NamedTuple):
    """The best cut of each (feature, node).

    It lies between the codes `below` and `above`. The node's codes range from `lowest` to
    `highest`. `n_tried` counts the admissible cuts, for the penalty on a gain. Other measures have
    no penalty, and may only record whether there was a cut.
    """

    below: Ints
    above: Ints
    missing_branch: Ints
    n_tried: Ints
    lowest: Ints
    highest: Ints


class _ClassTables(NamedTuple):
    """Working rows of class weights and of class counts, since a kernel cannot allocate."""

    weights: Floats
    counts: Ints


@dataclass(frozen=True)
class Cut:
    """The binary cut with the best score, as in CART.

    Each side must weigh at least `min_leaf`, and also min(side_share * node weight / classes, 25).
    """

    side_share: float = 0.0
    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, settings: SplitSettings
    ) -> tuple[BestSplits, SplitBuilder]:
        found = BestSplits.none(len(features), len(frontier.nodes))
        cuts = Cuts(*np.zeros((6, *found.score.shape), dtype=np.int64))
        entries, n_classes = frontier.entries, frontier.cases.n_classes
        is_unweighted = np.logical_and.reduceat(entries.weights == 1, entries.starts[:-1])
        is_unweighted &= settings.measure in (GAIN, GINI)

        def search(some: slice) -> None:
            # The padding keeps two threads from sharing a line of the cache.
            scratch = _ClassTables(
                np.empty((20, n_classes))[8:12], np.empty((20, n_classes), dtype=np.int64)[8:10]
            )
            outputs = (
                BestSplits._make(field[some] for field in found),
                Cuts._make(field[some] for field in cuts),
            )
            _search(
                lists[some],
                entries,
                frontier.counts,
                is_unweighted,
                settings,
                self.side_share,
                scratch,
                *outputs,
            )

        in_slices(search, len(features), len(features) * len(entries.rows))
        if settings.measure == GAIN:
            self.penalise(found.score, cuts, frontier, features)

        def build(positions: Ints, nodes: Ints) -> Splits:
            splits = Splits.leaves(len(nodes))
            splits.feature[:] = features[positions]
            splits.n_branches[:] = 2
            splits.missing_branch[:] = cuts.missing_branch[positions, nodes]
            splits.cut[:] = below = cuts.below[positions, nodes]
            above = cuts.above[positions, nodes]
            has_choice = (below >= 0) & (above > below + 1)
            for feature in set(splits.feature[has_choice].tolist()):
                on_feature = has_choice & (splits.feature == feature)
                middle_codes = frontier.cases.features[feature].middle_codes
                splits.cut[on_feature] = middle_codes(below[on_feature], above[on_feature])
            return splits

        return found, build

    def penalise(self, gains: Floats, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        """Subtract from each gain the cost of choosing its cut. CART has no such penalty."""


@dataclass(frozen=True)
class PenalisedCut(Cut):
    """C4.5's cut. Its gain is reduced by log2(cuts tried) / node weight, and must stay positive.

    Without that, a column with many values would win by having many cuts to choose from. The
    `side_share` of 0.1 is also C4.5's.
    """

    side_share: float = 0.1

    def penalise(self, gains: Floats, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        n_choices = self.n_choices(cuts, frontier, features)
        gains -= np.log2(np.maximum(n_choices, 1)) / frontier.weights
        gains[gains <= TIE] = -np.inf

    def n_choices(self, cuts: Cuts, frontier: Frontier, features: Ints) -> Floats:
        return cuts.n_tried.astype(np.float64)


@dataclass(frozen=True)
class GapPenalisedCut(PenalisedCut):
    """C5.0's cut, whose penalty is log2(min(cuts tried, range / gap)) / node weight.

    So a cut in a gap that is a tenth of the node's range counts as one of at most ten cuts.
    """

    def n_choices(self, cuts: Cuts, frontier: Frontier, features: Ints) -> Floats:
        n_choices = cuts.n_tried.astype(np.float64)
        for index, feature in enumerate(features):
            nodes = np.flatnonzero(cuts.n_tried[index])
            below, above, lowest, highest = (
                frontier.cases.features[feature].positions[codes[index, nodes]] / 2
                for codes in (cuts.below, cuts.above, cuts.lowest, cuts.highest)
            )
            with np.errstate(all="ignore"):
                n_gaps = (highest - lowest) / (above - below)
            n_choices[index, nodes] = np.fmin(n_choices[index, nodes], n_gaps)
        return n_choices


@kernel
def _search(
    lists: Ints,
    entries: Entries,
    counts: Floats,
    is_unweighted: Flags,
    settings: SplitSettings,
    side_share: float,
    scratch: _ClassTables,
    found: BestSplits,
    cuts: Cuts,
) -> None:
    """Fill in `found` and `cuts` with the best cut of each feature at each node."""
    table, totals, missing = scratch.weights[:2], scratch.weights[2], scratch.weights[3]
    n_classes = len(totals)
    for feature in range(len(lists)):
        for node in range(len(counts)):
            items = lists[feature, entries.starts[node] : entries.starts[node + 1]]
            if items[0] >> 32 == items[-1] >> 32:
                continue
            for label in range(n_classes):
                missing[label] = 0.0
            n_missing = 0
            while items[n_missing] < 0:
                entry = items[n_missing] & ENTRY_MASK
                add_case(missing, entry, entries.labels, entries.targets, entries.weights[entry])
                n_missing += 1
            cuts.lowest[feature, node] = items[n_missing] >> 32
            cuts.highest[feature, node] = items[-1] >> 32
            learns = settings.learn_missing and n_missing > 0
            for label in range(n_classes):
                totals[label] = counts[node, label] - (0.0 if learns else missing[label])
            weight, scored = total_of(counts[node]), total_of(totals)
            min_side = max(settings.min_leaf, min(side_share * scored / n_classes, _MAX_MIN_SIDE))
            # Missing values sort first. The first attempt skips them, which leaves them on the
            # right if they are in `totals`. The second scans them too, which puts them on the left.
            for attempt in range(1 + learns):
                scanned = items[0 if attempt else n_missing :]
                if is_unweighted[node] and n_classes == 2 and settings.measure == GAIN:
                    best = _scan_two_by_gain(scanned, entries.labels, settings, min_side, totals)
                elif is_unweighted[node] and n_classes == 2:
                    best = _scan_two_by_gini(scanned, entries.labels, min_side, totals)
                elif is_unweighted[node]:
                    best = _scan_unweighted(
                        scanned, entries.labels, settings, min_side, scratch.counts, totals
                    )
                else:
                    best = _scan(scanned, entries, settings, min_side, table, totals)
                score, position, left, n_tried = best
                # As in C4.5, a score on the known values is scaled by their share of the node.
                score *= scored / weight
                cuts.n_tried[feature, node] += n_tried
                if n_tried == 0 or score <= found.score[feature, node] * (1 + TIE):
                    continue
                sizes = n_log_n(left, settings.logs) + n_log_n(scored - left, settings.logs)
                sizes += n_log_n(weight - scored, settings.logs)
                found.split_information[feature, node] = (
                    n_log_n(weight, settings.logs) - sizes
                ) / weight
                found.score[feature, node] = score
                found.n_branches[feature, node] = 2
                cuts.below[feature, node] = scanned[position] >> 32
                cuts.above[feature, node] = scanned[position + 1] >> 32
                cuts.missing_branch[feature, node] = 1 - attempt if learns else NONE


@part
def _scan(
    items: Ints,
    entries: Entries,
    settings: SplitSettings,
    min_side: float,
    table: Floats,
    totals: Floats,
) -> tuple[float, int, float, int]:
    """Try each cut in a node's sorted list, moving one entry at a time to the left side.

    It returns the best score, the position of the last entry on the left of that cut, the weight on
    its left, and the number of cuts tried.
    """
    for label in range(len(totals)):
        table[0, label] = 0.0
    least, most = min_side - WEIGHT_SLACK, total_of(totals) - min_side + WEIGHT_SLACK
    best, best_position, best_left, n_tried = -1.0, 0, 0.0, 0
    left = 0.0
    for position in range(len(items) - 1):
        entry = items[position] & ENTRY_MASK
        add_case(table[0], entry, entries.labels, entries.targets, entries.weights[entry])
        left += entries.weights[entry]
        if items[position] >> 32 == items[position + 1] >> 32 or left < least:
            continue
        if left > most:
            break
        n_tried += 1
        for label in range(len(totals)):
            table[1, label] = totals[label] - table[0, label]
        score = max(score_split(settings.measure, table, totals, settings.logs), 0.0)
        if score > best * (1 + TIE):
            best, best_position, best_left = score, position, left
    return best, best_position, best_left, n_tried


@part
def _scan_unweighted(
    items: Ints,
    labels: Codes,
    settings: SplitSettings,
    min_side: float,
    counts: Ints,
    totals: Floats,
) -> tuple[float, int, float, int]:
    """A quicker `_scan`, for rows that all weigh 1.

    The score is a sum of one term for each class on each side. Moving a row across the cut changes
    only its own class's two terms, so the work does not grow with the number of classes.
    """
    term, left, right = settings.integer_terms, counts[0], counts[1]
    total = on_left = on_right = 0
    for label in range(len(totals)):
        left[label], right[label] = 0, int(totals[label] + 0.5)
        total += right[label]
        on_right += term[right[label]]
    is_gini, unsplit, least = (
        settings.measure == GINI,
        on_right,
        max(math.ceil(min_side - WEIGHT_SLACK), 1),
    )
    best, best_share, best_position, n_tried = -(2**62), -1.0, 0, 0
    for size in range(1, min(len(items) - 1, total - least) + 1):
        item = items[np.uint64(size - 1)]
        label = labels[np.uint64(item & ENTRY_MASK)]
        n_left, n_right = left[np.uint64(label)], right[np.uint64(label)]
        left[np.uint64(label)], right[np.uint64(label)] = n_left + 1, n_right - 1
        on_left += term[np.uint64(n_left + 1)] - term[np.uint64(n_left)]
        on_right += term[np.uint64(n_right - 1)] - term[np.uint64(n_right)]
        is_cut = (item >> 32 != items[np.uint64(size)] >> 32) & (size >= least)
        n_tried += is_cut
        if is_gini:
            share = on_left / size + on_right / (total - size)
            if (share > best_share) & is_cut:
                best_share, best_position = share * (1 + _GINI_TOLERANCE), size - 1
        else:
            gain = on_left + on_right - term[np.uint64(size)] - term[np.uint64(total - size)]
            if (gain > best) & is_cut:
                best, best_position = gain + _GAIN_TOLERANCE, size - 1
    if is_gini:
        score = best_share / (1 + _GINI_TOLERANCE) - unsplit / total
    else:
        # The terms are n * log2(n) times a scale. For n = 2 that is twice the scale, so term[2] / 2
        # converts back to bits.
        score = (best - _GAIN_TOLERANCE - unsplit + term[total]) / term[2] * 2
    return max(score, 0.0) / total, best_position, best_position + 1.0, n_tried


@part
def _scan_two_by_gain(
    items: Ints, labels: Codes, settings: SplitSettings, min_side: float, totals: Floats
) -> tuple[float, int, float, int]:
    """A quicker `_scan_unweighted` for the gain with two classes, whose counts fit in registers."""
    term, n_zeros, n_ones = (
        settings.integer_terms,
        np.uint64(totals[0] + 0.5),
        np.uint64(totals[1] + 0.5),
    )
    total, least = plain_int(n_zeros + n_ones), max(math.ceil(min_side - WEIGHT_SLACK), 1)
    best, best_position, n_tried, ones = -(2**62), 0, 0, np.uint64(0)
    for size in range(1, min(len(items) - 1, total - least) + 1):
        item = items[np.uint64(size - 1)]
        ones += np.uint64(labels[np.uint64(item & ENTRY_MASK)])
        zeros = np.uint64(size) - ones
        gain = term[zeros] + term[ones] + term[n_zeros - zeros] + term[n_ones - ones]
        gain -= term[np.uint64(size)] + term[np.uint64(total - size)]
        is_cut = (item >> 32 != items[np.uint64(size)] >> 32) & (size >= least)
        n_tried += is_cut
        if (gain > best) & is_cut:
            best, best_position = gain + _GAIN_TOLERANCE, size - 1
    gained = best - _GAIN_TOLERANCE - term[n_zeros] - term[n_ones] + term[total]
    return max(gained / term[2] * 2, 0.0) / total, best_position, best_position + 1.0, n_tried


@part
def _scan_two_by_gini(
    items: Ints, labels: Codes, min_side: float, totals: Floats
) -> tuple[float, int, float, int]:
    """A quicker `_scan_unweighted` for Gini with two classes.

    Of n rows, let N be in class 1. If k of the first s are, the cut after them lowers the impurity
    by 2 * (k * n - N * s)² / (s * (n - s)) / n². Only a better cut needs that division.

    The rows are counted in blocks. k * n - N * s would be furthest from zero if all of a block's
    rows of one class came first. Where even that is no better, its cuts are not tried one by one.
    So the number of cuts that this returns says only whether there was one.
    """
    n_ones = int(totals[1] + 0.5)
    total, least = int(totals[0] + 0.5) + n_ones, max(math.ceil(min_side - WEIGHT_SLACK), 1)
    best, best_position, excess = -1.0, 0, 0
    n_sizes = min(len(items) - 1, total - least)
    for first in range(0, n_sizes, _BLOCK):
        end, ones = min(first + _BLOCK, n_sizes), 0
        for position in range(np.uint64(first), np.uint64(end)):
            ones += labels[np.uint64(items[position] & ENTRY_MASK)]
        rise, fall = ones * (total - n_ones), (end - first - ones) * n_ones
        furthest = float(max(excess + rise, fall - excess))
        fewest = min((first + 1) * (total - first - 1), end * (total - end))
        is_one_value = items[np.uint64(first)] >> 32 == items[np.uint64(end)] >> 32
        if is_one_value or furthest * furthest <= best * fewest:
            excess += rise - fall
            continue
        for size in range(first + 1, end + 1):
            item = items[np.uint64(size - 1)]
            excess += labels[np.uint64(item & ENTRY_MASK)] * total - n_ones
            squared, sizes = float(excess) ** 2, float(size * (total - size))
            is_cut = (item >> 32 != items[np.uint64(size)] >> 32) & (size >= least)
            if (squared > best * sizes) & is_cut:
                best, best_position = squared / sizes * (1 + _GINI_TOLERANCE), size - 1
    score = 2 * max(best, 0.0) / (1 + _GINI_TOLERANCE) / total / total
    return score, best_position, best_position + 1.0, int(best >= 0)
