"""The splitter of the search's forest: binary splits on a random subset of the features.

It works on histograms of binned features, so it needs no sorted lists. A split's score is the sum,
over both sides and all classes, of weight * p, where p is the class's share of that side. That is
the node's weight minus the weighted Gini impurity of the sides. With three or more classes, sqrt(p)
replaces p.

The numbers below are judgements. `benchmarks.stages` measures the search with each mechanism
switched off.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import count_bits, kernel, lowest_bit, part, plain_int
from rulegen.learn.tree.features import is_nominal
from rulegen.learn.tree.frontier import Entries, Frontier
from rulegen.learn.tree.interfaces import BestSplits, SplitBuilder, SplitSettings
from rulegen.learn.tree.measures import TIE, WEIGHT_SLACK
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Flags, Floats, Ints, ranges, starts_of
from rulegen.support.threads import in_slices

# A set of a feature's values is one 64-bit integer. Bit 0 stands for missing, bit c + 1 for code c,
# and the sign bit is unused.
MOST_CODES = 62
# A node tries factor * sqrt(number of features) features, where the factor is interpolated from
# these by the number of rows per pair of classes, which for two classes is all rows. Few features
# make the trees differ more, which a small table needs. Many make the result steadier from seed to
# seed. A node that has found no significant split keeps trying, up to the middle factor.
FEATURE_FACTORS, _ROWS_FOR_FEATURES = (1.1, 2.5, 3.3), (300, 1_500, 10_000)
# A split is significant if its chi-square exceeds what chance would give by this much. Below the
# top levels, a node with no such split stays a leaf, which keeps the trees small and their
# predictions steady.
MIN_CHI_SQUARE = 5.0
# A node of a few rows can never reach that chi-square, so a split also counts as significant if it
# removes this share of the node's impurity.
MIN_IMPURITY_SHARE = 0.2
# The top three levels split even without significance, because a band or an interaction shows only
# after a second split.
ALWAYS_SPLIT_LEVELS = 3
# The best of many splits has a high chi-square by chance alone. With v values, the allowance for
# that is 1.0 * log2(v - 1) if they have an order, and 0.8 * (v - 2) if they have none.
CUT_ALLOWANCE, SET_ALLOWANCE = 1.0, 0.8
# For speed only. An addition to a histogram's cell must wait for the previous one to that cell, and
# with a rare outcome most rows hit the same few cells. So one pass over a node's rows fills the
# histograms of four features, whose additions overlap. `_fill_histograms` spells out the four.
_AT_ONCE = 4
_N_BINS = MOST_CODES + 2
# Without the padding, a bin's cells for all classes would compete for one place in the cache.
_LINE_LENGTH = _AT_ONCE * _N_BINS + 8
# Knuth's constants for a linear congruential generator.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407


class _FeaturePool(NamedTuple):
    """The features that a node draws from. It tries from `n_tried` to `max_tried` of them.

    `allowance[is nominal, number of values in the node]` is the chi-square that chance gives.
    """

    codes: Codes
    features: Ints
    nominal: Flags
    allowance: Floats
    n_tried: int
    max_tried: int


class _Scratch(NamedTuple):
    """Working arrays for one thread, since a kernel cannot allocate.

    `histograms` has a line for each class, with the bins of the `drawn` features side by side.
    `left` has the class weights on the left of a cut. `order` lists the bins, sorted by their
    `keys`. `classes` are those present in the node, and `unused` the features not yet drawn.
    """

    histograms: Floats
    left: Floats
    keys: Floats
    drawn: Ints
    order: Ints
    classes: Ints
    unused: Ints


class _NodeSplits(NamedTuple):
    """Each node's best split so far: its score, its feature's position, and its two sides.

    `lefts` and `rights` are bit sets of values. `min_scores` is the score of a split that is just
    significant, and `unit_gains` is the gain in score that equals a chi-square of 1.
    """

    scores: Floats
    positions: Ints
    lefts: Ints
    rights: Ints
    min_scores: Floats
    unit_gains: Floats


@dataclass(frozen=True)
class RandomSplitter:
    """Each node takes the best binary split among a random few of the features that vary in it.

    Below the top three levels, a node with no significant split stays a leaf. A feature may have at
    most MOST_CODES codes. For a numeric target, the best split explains most variance.
    """

    random: np.random.Generator
    reads_lists: ClassVar[bool] = False

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, settings: SplitSettings
    ) -> tuple[BestSplits, SplitBuilder]:
        cases, entries, n_nodes = frontier.cases, frontier.entries, len(frontier.nodes)
        nominal = np.array([is_nominal(cases.features[index]) for index in features.tolist()])
        # Each pair of classes has its own boundary to learn, so more classes need more rows.
        rows_per_class_pair = len(cases.weights) / math.comb(max(cases.n_classes, 2), 2)
        factor = np.interp(rows_per_class_pair, _ROWS_FOR_FEATURES, FEATURE_FACTORS)
        n_tried, max_tried = (
            math.ceil(x * math.sqrt(len(features)))
            for x in (factor, max(factor, FEATURE_FACTORS[1]))
        )
        beyond_two = np.arange(-2.0, MOST_CODES + 1).clip(0)
        allowance = np.array([CUT_ALLOWANCE * np.log2(1 + beyond_two), SET_ALLOWANCE * beyond_two])
        pool = _FeaturePool(cases.codes, features, nominal, allowance, n_tried, max_tried)
        seeds = self.random.integers(2**63, size=n_nodes)
        positions, lefts, rights = np.zeros((3, n_nodes), dtype=np.int64)
        best = _NodeSplits(
            np.full(n_nodes, -np.inf), positions, lefts, rights, *_stopping_scores(frontier)
        )

        def search(some: slice) -> None:
            first, end = entries.starts.searchsorted((some.start, some.stop)).tolist()
            n_classes = cases.n_classes
            sizes = _AT_ONCE, _N_BINS, n_classes, len(features)
            scratch = _Scratch(
                np.zeros((n_classes, _LINE_LENGTH)),
                np.empty(n_classes),
                np.empty(_N_BINS),
                *(np.empty(size, dtype=np.int64) for size in sizes),
            )
            _search(
                first, end, entries, frontier.counts, pool, seeds, settings.min_leaf, scratch, best
            )

        in_slices(search, len(entries.rows), len(entries.rows) * pool.n_tried)
        if frontier.depth >= ALWAYS_SPLIT_LEVELS:
            best.scores[best.scores < best.min_scores] = -np.inf
        found = BestSplits.none(len(features), n_nodes)
        found.score[best.positions, np.arange(n_nodes)] = best.scores

        def build(positions: Ints, nodes: Ints) -> Splits:
            chosen = features[positions]
            n_mapped = cases.n_codes[chosen] * nominal[positions]
            return _splits_from_sets(chosen, n_mapped, best.lefts[nodes], best.rights[nodes])

        return found, build


def _stopping_scores(frontier: Frontier) -> tuple[Floats, Floats]:
    """For each node, the score of a split that is just significant, and that of one chi-square.

    By Light and Margolin's analysis of variance for categories, with n rows and K classes,

        chi-square = n * (K - 1) * (gain in score) / (the node's impurity)
    """
    counts = frontier.counts
    totals, n_classes = np.einsum("nk->n", counts), np.count_nonzero(counts, axis=1)
    shares = counts / totals[:, np.newaxis]
    purity_terms = np.where(n_classes[:, np.newaxis] > 2, np.sqrt(shares), shares)
    unsplit = np.einsum("nk,nk->n", counts, purity_terms)
    # Regression counts as two classes, and each has the target's whole sum of squares.
    impurity = 2 * frontier.squares if frontier.cases.is_regression else totals - unsplit
    unit_gains = impurity / totals / (n_classes - 1).clip(1)
    return unsplit + np.minimum(
        MIN_CHI_SQUARE * unit_gains, MIN_IMPURITY_SHARE * impurity
    ), unit_gains


def _splits_from_sets(features: Ints, n_mapped: Ints, lefts: Ints, rights: Ints) -> Splits:
    """The `Splits` of these bit sets of values. `n_mapped` is 0 for a feature with an order.

    Such a feature is cut halfway between its two sides. A nominal one gets a map of its codes.
    """
    starts = starts_of(n_mapped)
    owners, bits = np.arange(len(features)).repeat(n_mapped), ranges(np.ones_like(lefts), n_mapped)
    maps = _branch_of_lowest_bit(lefts[owners] >> bits, rights[owners] >> bits).astype(np.int32)
    # The highest code on the left and the lowest on the right. frexp's exponent is the length of a
    # number in bits, so it is the code plus 2.
    below = np.frexp(lefts & ~(lefts >> 1))[1] - 2
    values = rights & ~1
    above = np.frexp(values & -values)[1] - 2
    cuts = np.where(below < 0, -1, np.where(above < 0, MOST_CODES, (below + above - 1) // 2))
    map_starts = np.where(n_mapped > 0, starts[:-1], NONE)
    two_each = np.full(len(features), 2)
    return Splits(features, two_each, cuts, map_starts, _branch_of_lowest_bit(lefts, rights), maps)


def _branch_of_lowest_bit(lefts: Ints, rights: Ints) -> Ints:
    """0 where bit 0 is set in `lefts`, 1 where it is set in `rights`, and NONE where in neither."""
    return NONE + (lefts & 1) + 2 * (rights & 1)


@kernel
def _search(
    first_node: int,
    end_node: int,
    entries: Entries,
    counts: Floats,
    pool: _FeaturePool,
    seeds: Ints,
    min_leaf: float,
    scratch: _Scratch,
    best: _NodeSplits,
) -> None:
    """For a range of nodes, draw features without replacement and keep the best split in `best`."""
    unused, drawn = scratch.unused, scratch.drawn
    for node in range(first_node, end_node):
        n_classes = plain_int(0)
        for label in range(counts.shape[1]):
            scratch.classes[n_classes] = label
            n_classes += counts[node, label] > 0
        for position in range(len(unused)):
            unused[position] = position
        random, n_unused, n_tried = seeds[node], len(unused), 0
        is_done = False
        while n_unused and not is_done:
            n_drawn = min(_AT_ONCE, n_unused, pool.max_tried - n_tried)
            for slot in range(n_drawn):
                random = random * _MULTIPLIER + _INCREMENT
                place = (random >> 32 & 0xFFFFFFFF) * n_unused >> 32
                drawn[slot], n_unused = unused[place], n_unused - 1
                unused[place] = unused[n_unused]
            # The spare slots are read but not added up, so they need only name some feature.
            for slot in range(n_drawn, _AT_ONCE):
                drawn[slot] = drawn[0]
            _fill_histograms(pool, entries, node, n_classes, n_drawn, scratch)
            for slot in range(n_drawn):
                position = drawn[slot]
                score, left, present = _best_partition(
                    slot, pool.nominal[position], counts[node], n_classes, min_leaf, scratch
                )
                n_tried += left != 0
                allowance = pool.allowance[plain_int(pool.nominal[position]), count_bits(present)]
                score -= allowance * best.unit_gains[node]
                if left and score > best.scores[node]:
                    best.scores[node], best.positions[node] = score, position
                    best.lefts[node], best.rights[node] = left, present ^ left
                is_significant = best.scores[node] >= best.min_scores[node]
                is_done = n_tried >= (pool.n_tried if is_significant else pool.max_tried)
                if is_done:
                    break


@part
def _fill_histograms(
    pool: _FeaturePool, entries: Entries, node: int, n_classes: int, n_drawn: int, scratch: _Scratch
) -> None:
    """For each drawn feature, add up the node's weights by class and value."""
    codes, features, drawn = pool.codes, pool.features, scratch.drawn
    histograms, targets = scratch.histograms, entries.targets
    for index in range(n_classes):
        line = histograms[scratch.classes[index]]
        for cell in range(len(line)):
            line[cell] = 0.0
    columns = (
        codes[features[drawn[0]]],
        codes[features[drawn[1]]],
        codes[features[drawn[2]]],
        codes[features[drawn[3]]],
    )
    for entry in range(np.uint64(entries.starts[node]), np.uint64(entries.starts[node + 1])):
        row, weight = np.uint32(entries.rows[entry]), entries.weights[entry]
        values = columns[0][row], columns[1][row], columns[2][row], columns[3][row]
        if len(targets):
            _add(histograms[0], values, n_drawn, weight * (1 - targets[entry]))
            _add(histograms[1], values, n_drawn, weight * targets[entry])
        else:
            _add(histograms[np.uint32(entries.labels[entry])], values, n_drawn, weight)


@part
def _add(line: Floats, codes: tuple[int, ...], n_drawn: int, weight: float) -> None:
    """Add a row's weight to its bin of each drawn feature."""
    line[np.uint32(codes[0] + 1)] += weight
    if n_drawn > 1:
        line[np.uint32(codes[1] + 1 + _N_BINS)] += weight
    if n_drawn > 2:
        line[np.uint32(codes[2] + 1 + 2 * _N_BINS)] += weight
    if n_drawn > 3:
        line[np.uint32(codes[3] + 1 + 3 * _N_BINS)] += weight


@part
def _best_partition(
    slot: int,
    is_nominal: bool,
    totals: Floats,
    n_classes: int,
    min_leaf: float,
    scratch: _Scratch,
) -> tuple[float, int, int]:
    """The best split on one of the drawn features.

    It returns the score, and the bit sets of the values on the left and of all in the node. The
    first set is 0 if there is no split. Categories are sorted by their share of the node's majority
    class, and each cut in that order is tried. Missing is one more category or, if the feature has
    an order, is tried on each side.
    """
    histogram = scratch.histograms[:, slot * _N_BINS :].T
    left, order, keys = scratch.left, scratch.order, scratch.keys
    total, heaviest, present = 0.0, scratch.classes[0], 0
    for index in range(n_classes):
        label = scratch.classes[index]
        total += totals[label]
        if totals[label] > totals[heaviest]:
            heaviest = label
        weights = scratch.histograms[label, slot * _N_BINS :]
        for bin_number in range(_N_BINS):
            present |= plain_int(weights[bin_number] > 0) << bin_number
    n_values, rest = 0, present
    while rest:
        bit, key, place = lowest_bit(rest), 0.0, n_values
        if is_nominal:
            for index in range(n_classes):
                key += histogram[bit, scratch.classes[index]]
            key = histogram[bit, heaviest] / key
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
        keys[place], order[place] = key, bit
        n_values, rest = n_values + 1, rest & rest - 1
    best, best_set = 0.0, 0
    for first in range(2 if present & 1 and not is_nominal else 1):
        for index in range(n_classes):
            left[scratch.classes[index]] = 0.0
        on_left, chosen = 0.0, 0
        for place in range(first, n_values - 1):
            bit, left_sum, right_sum = np.uint64(order[np.uint64(place)]), 0.0, 0.0
            chosen |= 1 << order[np.uint64(place)]
            for index in range(n_classes):
                column = np.uint64(scratch.classes[index])
                on_left += histogram[bit, column]
                weight = left[column] = left[column] + histogram[bit, column]
                on_right = totals[column] - weight
                left_sum += weight * _purity_term(weight, n_classes)
                right_sum += on_right * _purity_term(on_right, n_classes)
            score = left_sum / _purity_term(on_left, n_classes)
            score += right_sum / _purity_term(total - on_left, n_classes)
            fits = min_leaf - WEIGHT_SLACK <= on_left <= total - min_leaf + WEIGHT_SLACK
            if fits and on_left < total and score > best * (1 + TIE):
                best, best_set = score, chosen
    return best, best_set, present


@part
def _purity_term(weight: float, n_classes: int) -> float:
    """The f in a side's score, which is sum(w * f(w)) / f(sum(w)) over its class weights w.

    With two classes f(w) = w, which gives Gini's criterion. With more, Gini tends to split off one
    class at a time. f(w) = sqrt(w) divides the classes evenly, as the information gain does, and is
    far quicker than a logarithm.
    """
    if n_classes <= 2:
        return weight
    return math.sqrt(weight) if weight > 0 else 0.0
