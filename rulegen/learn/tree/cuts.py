"""Binary cuts on columns whose values have an order."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel, part, plain_int
from rulegen.learn.tree.frontier import ENTRY, Entries, Frontier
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
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Flags, Floats, Ints
from rulegen.support.threads import in_slices

_MOST_FOR_A_SIDE = 25.0
# Scores that differ by less are tied, and the earlier cut keeps its place.
_ROUNDING = 1e-14
_ROUNDED_TERMS = 16


class Cuts(NamedTuple):
    """The codes beside each best cut, how many cuts were tried, and the node's outermost codes."""

    below: Ints
    above: Ints
    missing_branch: Ints
    n_tried: Ints
    lowest: Ints
    highest: Ints


class _Room(NamedTuple):
    weights: Floats
    counts: Ints


@dataclass(frozen=True)
class Cut:
    """Each side must hold `side_share` of the mean weight of a class, up to 25."""

    side_share: float = 0.0
    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        found = Candidates.none(len(features), len(frontier.nodes))
        cuts = Cuts(*np.zeros((6, *found.score.shape), dtype=np.int64))
        entries, n_classes = frontier.entries, frontier.cases.n_classes
        is_plain = np.logical_and.reduceat(entries.weights == 1, entries.starts[:-1])
        is_plain &= terms.measure in (GAIN, GINI)

        def search(some: slice) -> None:
            # The padding keeps two threads from sharing a line of the cache.
            room = _Room(
                np.empty((20, n_classes))[8:12], np.empty((20, n_classes), dtype=np.int64)[8:10]
            )
            outputs = (
                Candidates._make(field[some] for field in found),
                Cuts._make(field[some] for field in cuts),
            )
            _search(
                lists[some],
                entries,
                frontier.counts,
                is_plain,
                terms,
                self.side_share,
                room,
                *outputs,
            )

        in_slices(search, len(features), len(features) * len(entries.rows))
        if terms.measure == GAIN:
            self.charge(found, cuts, frontier, features)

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

    def charge(self, found: Candidates, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        """Take from each gain the bits that the choice of its cut costs."""


@dataclass(frozen=True)
class ChargedCut(Cut):
    """C4.5's cut, whose gain is reduced by log2(cuts tried) / weight, and must stay positive."""

    side_share: float = 0.1

    def charge(self, found: Candidates, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        n_choices = self.n_choices(cuts, frontier, features)
        found.score[:] -= np.log2(np.maximum(n_choices, 1)) / frontier.weights
        found.score[found.score <= TIE] = -np.inf

    def n_choices(self, cuts: Cuts, frontier: Frontier, features: Ints) -> Floats:
        return cuts.n_tried.astype(np.float64)


@dataclass(frozen=True)
class GapChargedCut(ChargedCut):
    """C5.0's cut, which is charged less when it lies in a wide gap between values.

    A gap that is a tenth of the node's range counts as one of at most ten cuts.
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
    is_plain: Flags,
    terms: SearchTerms,
    side_share: float,
    room: _Room,
    found: Candidates,
    cuts: Cuts,
) -> None:
    table, totals, missing = room.weights[:2], room.weights[2], room.weights[3]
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
                entry = items[n_missing] & ENTRY
                add_case(missing, entry, entries.labels, entries.amounts, entries.weights[entry])
                n_missing += 1
            cuts.lowest[feature, node] = items[n_missing] >> 32
            cuts.highest[feature, node] = items[-1] >> 32
            learns = terms.learn_missing and n_missing > 0
            for label in range(n_classes):
                totals[label] = counts[node, label] - (0.0 if learns else missing[label])
            weight, scored = total_of(counts[node]), total_of(totals)
            side = max(terms.min_leaf, min(side_share * scored / n_classes, _MOST_FOR_A_SIDE))
            # Missing values sort first: skip them to put them right, or include them for left.
            for attempt in range(1 + learns):
                scanned = items[0 if attempt else n_missing :]
                if is_plain[node] and n_classes == 2 and terms.measure == GAIN:
                    best = _scan_two_classes(scanned, entries.labels, terms, side, totals)
                elif is_plain[node]:
                    best = _scan_unweighted(
                        scanned, entries.labels, terms, side, room.counts, totals
                    )
                else:
                    best = _scan(scanned, entries, terms, side, table, totals)
                score, position, left, n_tried = best
                score *= scored / weight
                cuts.n_tried[feature, node] += n_tried
                if n_tried == 0 or score <= found.score[feature, node] * (1 + TIE):
                    continue
                sizes = n_log_n(left, terms.logs) + n_log_n(scored - left, terms.logs)
                sizes += n_log_n(weight - scored, terms.logs)
                found.split_information[feature, node] = (
                    n_log_n(weight, terms.logs) - sizes
                ) / weight
                found.score[feature, node] = score
                found.n_branches[feature, node] = 2
                cuts.below[feature, node] = scanned[position] >> 32
                cuts.above[feature, node] = scanned[position + 1] >> 32
                cuts.missing_branch[feature, node] = 1 - attempt if learns else NONE


@part
def _scan(
    items: Ints, entries: Entries, terms: SearchTerms, side: float, table: Floats, totals: Floats
) -> tuple[float, int, float, int]:
    """The best cut's score, last position on the left and weight there, and the cuts tried."""
    for label in range(len(totals)):
        table[0, label] = 0.0
    least, most = side - WEIGHT_SLACK, total_of(totals) - side + WEIGHT_SLACK
    best, best_position, best_left, n_tried = -1.0, 0, 0.0, 0
    left = 0.0
    for position in range(len(items) - 1):
        entry = items[position] & ENTRY
        add_case(table[0], entry, entries.labels, entries.amounts, entries.weights[entry])
        left += entries.weights[entry]
        if items[position] >> 32 == items[position + 1] >> 32 or left < least:
            continue
        if left > most:
            break
        n_tried += 1
        for label in range(len(totals)):
            table[1, label] = totals[label] - table[0, label]
        score = max(score_split(terms.measure, table, totals, terms.logs), 0.0)
        if score > best * (1 + TIE):
            best, best_position, best_left = score, position, left
    return best, best_position, best_left, n_tried


@part
def _scan_unweighted(
    items: Ints, labels: Codes, terms: SearchTerms, side: float, counts: Ints, totals: Floats
) -> tuple[float, int, float, int]:
    """A quicker `_scan`, for rows that all weigh 1.

    The score is a sum of one term for each class on each side. Moving a row across the cut changes
    only its own class's two terms, so the work does not grow with the number of classes.
    """
    term, left, right = terms.whole_terms, counts[0], counts[1]
    total = on_left = on_right = 0
    for label in range(len(totals)):
        left[label], right[label] = 0, int(totals[label] + 0.5)
        total += right[label]
        on_right += term[right[label]]
    is_gini, unsplit, least = (
        terms.measure == GINI,
        on_right,
        max(math.ceil(side - WEIGHT_SLACK), 1),
    )
    best, best_share, best_position, n_tried = -(2**62), -1.0, 0, 0
    for size in range(1, min(len(items) - 1, total - least) + 1):
        item = items[np.uint64(size - 1)]
        label = labels[np.uint64(item & ENTRY)]
        had, has = left[np.uint64(label)], right[np.uint64(label)]
        left[np.uint64(label)], right[np.uint64(label)] = had + 1, has - 1
        on_left += term[np.uint64(had + 1)] - term[np.uint64(had)]
        on_right += term[np.uint64(has - 1)] - term[np.uint64(has)]
        is_cut = (item >> 32 != items[np.uint64(size)] >> 32) & (size >= least)
        n_tried += is_cut
        if is_gini:
            share = on_left / size + on_right / (total - size)
            if (share > best_share) & is_cut:
                best_share, best_position = share * (1 + _ROUNDING), size - 1
        else:
            gain = on_left + on_right - term[np.uint64(size)] - term[np.uint64(total - size)]
            if (gain > best) & is_cut:
                best, best_position = gain + _ROUNDED_TERMS, size - 1
    if is_gini:
        score = best_share / (1 + _ROUNDING) - unsplit / total
    else:
        # The terms are n * log2(n) times a scale. For n = 2 that is twice the scale, so term[2] / 2
        # converts back to bits.
        score = (best - _ROUNDED_TERMS - unsplit + term[total]) / term[2] * 2
    return max(score, 0.0) / total, best_position, best_position + 1.0, n_tried


@part
def _scan_two_classes(
    items: Ints, labels: Codes, terms: SearchTerms, side: float, totals: Floats
) -> tuple[float, int, float, int]:
    """The same for the gain in the commonest case, where the counts fit in registers."""
    term, n_zeros, n_ones = (
        terms.whole_terms,
        np.uint64(totals[0] + 0.5),
        np.uint64(totals[1] + 0.5),
    )
    total, least = plain_int(n_zeros + n_ones), max(math.ceil(side - WEIGHT_SLACK), 1)
    best, best_position, n_tried, ones = -(2**62), 0, 0, np.uint64(0)
    for size in range(1, min(len(items) - 1, total - least) + 1):
        item = items[np.uint64(size - 1)]
        ones += np.uint64(labels[np.uint64(item & ENTRY)])
        zeros = np.uint64(size) - ones
        gain = term[zeros] + term[ones] + term[n_zeros - zeros] + term[n_ones - ones]
        gain -= term[np.uint64(size)] + term[np.uint64(total - size)]
        is_cut = (item >> 32 != items[np.uint64(size)] >> 32) & (size >= least)
        n_tried += is_cut
        if (gain > best) & is_cut:
            best, best_position = gain + _ROUNDED_TERMS, size - 1
    gained = best - _ROUNDED_TERMS - term[n_zeros] - term[n_ones] + term[total]
    return max(gained / term[2] * 2, 0.0) / total, best_position, best_position + 1.0, n_tried
