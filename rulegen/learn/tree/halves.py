"""Splits in two for the trees of a forest, found from counts by code and without sorted lists."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import count_bits, kernel, lowest_bit, part, plain_int
from rulegen.learn.tree.features import is_nominal
from rulegen.learn.tree.frontier import Entries, Frontier
from rulegen.learn.tree.measures import TIE, WEIGHT_SLACK
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Flags, Floats, Ints, ranges, starts_of
from rulegen.support.threads import in_slices

# A set of a feature's values is one signed 64-bit word: bit 0 for missing, bit c + 1 for code c.
MOST_CODES = 62
# A node tries so many times the square root of the number of features. Trees that choose among few
# differ more, which a small table needs. Those that choose among many agree more from seed to seed.
# So the factor rises with the rows. While a node has no clear split, it goes on to the middle one.
FEATURES_PER_ROOT, _ROWS_FOR_FEATURES = (1.1, 2.5, 3.3), (300, 1_500, 10_000)
# A split is clear if its chi-square exceeds what luck would give by this much. Stopping at the
# others makes the trees small, and their opinion steady.
CLEAR_SPLIT = 5.0
# A few rows can never prove that, so it is also clear if it explains this share of the impurity.
CLEAR_SHARE = 0.2
# Near the root a node splits anyway, since a band or an interaction shows only in a second split.
FREE_DEPTHS = 3
# Luck gives about so much chi-square for each doubling of the cuts, and for each further category.
LUCK_OF_CUTS, LUCK_OF_CATEGORIES = 1.0, 0.8
# Adding to a sum waits for the last addition to it, and most rows of a rare outcome share one. So a
# node with so many entries for each class takes turns among several lanes of sums.
_LANES, _ENTRIES_FOR_LANES, _BITS = 4, 200, MOST_CODES + 2
# Knuth's constants for a linear congruential generator.
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407


class _Columns(NamedTuple):
    """The features to choose among, and how many of them a node tries.

    `luck` is by whether a feature is nominal, and by the number of its values in a node.
    """

    codes: Codes
    features: Ints
    nominal: Flags
    luck: Floats
    n_tried: int
    most_tried: int


class _Room(NamedTuple):
    """`by_bit` is (lanes of bits, classes), and all zero between uses. `left` is by class."""

    by_bit: Floats
    left: Floats
    keys: Floats
    order: Ints
    classes: Ints
    unused: Ints


class _Best(NamedTuple):
    """Each node's best split. `lefts` and `rights` are the values that it saw on each side.

    `bars` are the scores of a split that is just clear, and `units` those of a chi-square of 1.
    """

    scores: Floats
    positions: Ints
    lefts: Ints
    rights: Ints
    bars: Floats
    units: Floats


@dataclass(frozen=True)
class RandomHalves:
    """Each node takes the purest split among a random few of the features that vary in it.

    A node that has no clear split stays a leaf.

    A feature has at most MOST_CODES codes. A numeric target counts as two classes, and its purest
    split is the one that explains most variance.
    """

    random: np.random.Generator
    reads_lists: ClassVar[bool] = False

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        cases, entries, n_nodes = frontier.cases, frontier.entries, len(frontier.nodes)
        nominal = np.array([is_nominal(cases.features[index]) for index in features.tolist()])
        # Each pair of classes has its own boundary to learn.
        rows_of_a_pair = len(cases.weights) / math.comb(max(cases.n_classes, 2), 2)
        per_root = np.interp(rows_of_a_pair, _ROWS_FOR_FEATURES, FEATURES_PER_ROOT)
        n_tried, most = (
            math.ceil(x * math.sqrt(len(features)))
            for x in (per_root, max(per_root, FEATURES_PER_ROOT[1]))
        )
        beyond_two = np.arange(-2.0, MOST_CODES + 1).clip(0)
        luck = np.array([LUCK_OF_CUTS * np.log2(1 + beyond_two), LUCK_OF_CATEGORIES * beyond_two])
        columns = _Columns(cases.codes, features, nominal, luck, n_tried, most)
        seeds = self.random.integers(2**63, size=n_nodes)
        positions, lefts, rights = np.zeros((3, n_nodes), dtype=np.int64)
        best = _Best(np.full(n_nodes, -np.inf), positions, lefts, rights, *_bars(frontier))

        def search(some: slice) -> None:
            first, end = entries.starts.searchsorted((some.start, some.stop)).tolist()
            n_classes = cases.n_classes
            by_bit = np.zeros((_LANES * _BITS + 1, n_classes))
            wholes = (np.empty(size, dtype=np.int64) for size in (_BITS, n_classes, len(features)))
            room = _Room(by_bit[1:], by_bit[0], np.empty(_BITS), *wholes)
            _search(
                first, end, entries, frontier.counts, columns, seeds, terms.min_leaf, room, best
            )

        in_slices(search, len(entries.rows), len(entries.rows) * columns.n_tried)
        if frontier.depth >= FREE_DEPTHS:
            best.scores[best.scores < best.bars] = -np.inf
        found = Candidates.none(len(features), n_nodes)
        found.score[best.positions, np.arange(n_nodes)] = best.scores

        def build(positions: Ints, nodes: Ints) -> Splits:
            chosen = features[positions]
            n_mapped = cases.n_codes[chosen] * nominal[positions]
            return _splits(chosen, n_mapped, best.lefts[nodes], best.rights[nodes])

        return found, build


def _bars(frontier: Frontier) -> tuple[Floats, Floats]:
    """The `bars` and `units` of `_Best`. The chi-square is Light and Margolin's."""
    counts = frontier.counts
    totals, n_classes = np.einsum("nk->n", counts), np.count_nonzero(counts, axis=1)
    shares = counts / totals[:, np.newaxis]
    leanings = np.where(n_classes[:, np.newaxis] > 2, np.sqrt(shares), shares)
    unsplit = np.einsum("nk,nk->n", counts, leanings)
    # Each of a number's two classes has all of its variance.
    impurity = 2 * frontier.squares if frontier.cases.is_regression else totals - unsplit
    units = impurity / totals / (n_classes - 1).clip(1)
    return unsplit + np.minimum(CLEAR_SPLIT * units, CLEAR_SHARE * impurity), units


def _splits(features: Ints, n_mapped: Ints, lefts: Ints, rights: Ints) -> Splits:
    """A feature with an order is cut halfway between the two sides. Any other gets a map."""
    starts = starts_of(n_mapped)
    owners, bits = np.arange(len(features)).repeat(n_mapped), ranges(np.ones_like(lefts), n_mapped)
    maps = _branches(lefts[owners] >> bits, rights[owners] >> bits).astype(np.int32)
    # frexp gives the length of a word in bits.
    below = np.frexp(lefts & ~(lefts >> 1))[1] - 2
    values = rights & ~1
    above = np.frexp(values & -values)[1] - 2
    cuts = np.where(below < 0, -1, np.where(above < 0, MOST_CODES, (below + above - 1) // 2))
    map_starts = np.where(n_mapped > 0, starts[:-1], NONE)
    two_each = np.full(len(features), 2)
    return Splits(features, two_each, cuts, map_starts, _branches(lefts, rights), maps)


def _branches(lefts: Ints, rights: Ints) -> Ints:
    """The side that has its lowest bit set, or NONE."""
    return NONE + (lefts & 1) + 2 * (rights & 1)


@kernel
def _search(
    first_node: int,
    end_node: int,
    entries: Entries,
    counts: Floats,
    columns: _Columns,
    seeds: Ints,
    min_leaf: float,
    room: _Room,
    best: _Best,
) -> None:
    unused = room.unused
    for node in range(first_node, end_node):
        n_classes = plain_int(0)
        for label in range(counts.shape[1]):
            room.classes[n_classes] = label
            n_classes += counts[node, label] > 0
        for position in range(len(unused)):
            unused[position] = position
        random, n_unused, n_tried = seeds[node], len(unused), 0
        while n_unused and n_tried < columns.most_tried:
            random = random * _MULTIPLIER + _INCREMENT
            drawn = (random >> 32 & 0xFFFFFFFF) * n_unused >> 32
            position, n_unused = unused[drawn], n_unused - 1
            unused[drawn] = unused[n_unused]
            present = _tally(columns.codes[columns.features[position]], entries, node, room.by_bit)
            score, left = _halve(
                present, columns.nominal[position], counts[node], n_classes, min_leaf, room
            )
            n_tried += left != 0
            luck = columns.luck[plain_int(columns.nominal[position]), count_bits(present)]
            score -= luck * best.units[node]
            if left and score > best.scores[node]:
                best.scores[node], best.positions[node] = score, position
                best.lefts[node], best.rights[node] = left, present ^ left
            if n_tried >= columns.n_tried and best.scores[node] >= best.bars[node]:
                break


@part
def _tally(codes: Codes, entries: Entries, node: int, by_bit: Floats) -> int:
    """Add up the node's weights by value and class, and give the set of its values."""
    present, amounts = 0, entries.amounts
    first, end = np.uint64(entries.starts[node]), np.uint64(entries.starts[node + 1])
    last_lane = np.uint64(_LANES - 1 if end - first > _ENTRIES_FOR_LANES * by_bit.shape[1] else 0)
    for entry in range(first, end):
        bit, weight = codes[np.uint32(entries.rows[entry])] + 1, entries.weights[entry]
        present |= 1 << bit
        line = np.uint64(bit) + (entry & last_lane) * np.uint64(_BITS)
        if len(amounts):
            by_bit[line, 0] += weight * (1 - amounts[entry])
            by_bit[line, 1] += weight * amounts[entry]
        else:
            by_bit[line, np.uint32(entries.labels[entry])] += weight
    rest = present if last_lane else 0
    while rest:
        bit, rest = lowest_bit(rest), rest & rest - 1
        for other in range(bit + _BITS, _LANES * _BITS, _BITS):
            for label in range(by_bit.shape[1]):
                by_bit[bit, label] += by_bit[other, label]
                by_bit[other, label] = 0.0
    return present


@part
def _halve(
    present: int, is_nominal: bool, totals: Floats, n_classes: int, min_leaf: float, room: _Room
) -> tuple[float, int]:
    """The best score, and the values on its left or 0 if there is no split. It clears the counts.

    Categories are tried in the order of their share of the node's heaviest class. Missing values
    are one more category or, if the others have an order, are tried at each end of it.
    """
    by_bit, left, order, keys = room.by_bit, room.left, room.order, room.keys
    total, heaviest = 0.0, room.classes[0]
    for index in range(n_classes):
        label = room.classes[index]
        total += totals[label]
        if totals[label] > totals[heaviest]:
            heaviest = label
    n_values, rest = 0, present
    while rest:
        bit, key, place = lowest_bit(rest), 0.0, n_values
        if is_nominal:
            for index in range(n_classes):
                key += by_bit[bit, room.classes[index]]
            key = by_bit[bit, heaviest] / key
            while place and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
        keys[place], order[place] = key, bit
        n_values, rest = n_values + 1, rest & rest - 1
    best, best_set = 0.0, 0
    for first in range(2 if present & 1 and not is_nominal else 1):
        for index in range(n_classes):
            left[room.classes[index]] = 0.0
        on_left, chosen = 0.0, 0
        for place in range(first, n_values - 1):
            bit, left_sum, right_sum = np.uint64(order[np.uint64(place)]), 0.0, 0.0
            chosen |= 1 << order[np.uint64(place)]
            for index in range(n_classes):
                slot = np.uint64(room.classes[index])
                on_left += by_bit[bit, slot]
                weight = left[slot] = left[slot] + by_bit[bit, slot]
                on_right = totals[slot] - weight
                left_sum += weight * _leaning(weight, n_classes)
                right_sum += on_right * _leaning(on_right, n_classes)
            score = left_sum / _leaning(on_left, n_classes)
            score += right_sum / _leaning(total - on_left, n_classes)
            fits = min_leaf - WEIGHT_SLACK <= on_left <= total - min_leaf + WEIGHT_SLACK
            if fits and on_left < total and score > best * (1 + TIE):
                best, best_set = score, chosen
    for place in range(n_values):
        for index in range(n_classes):
            by_bit[order[place], room.classes[index]] = 0.0
    return best, best_set


@part
def _leaning(weight: float, n_classes: int) -> float:
    """A side scores its weights times this, over this of their sum. With two classes that is Gini.

    With more, Gini would split off one class at a time. The square root halves them, as the
    information gain does, and is far quicker than a logarithm.
    """
    if n_classes <= 2:
        return weight
    return math.sqrt(weight) if weight > 0 else 0.0
