"""Binary cuts on columns whose values have an order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.arrays import Floats, Ints
from rulegen.compiled import kernel
from rulegen.tree.frontier import ENTRY, Entries, Frontier
from rulegen.tree.measures import GAIN, TIE, WEIGHT_SLACK, add_case, n_log_n, score_split, total_of
from rulegen.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.tree.splits import NONE, Splits

_MOST_FOR_A_SIDE = 25.0


class Cuts(NamedTuple):
    """The codes beside each best cut, how many cuts were tried, and the node's outermost codes."""

    below: Ints
    above: Ints
    missing_branch: Ints
    n_tried: Ints
    lowest: Ints
    highest: Ints


@dataclass(frozen=True)
class Cut:
    """Each side must hold `side_share` of the mean weight of a class, up to 25."""

    side_share: float = 0.0

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        found = Candidates.none(len(features), len(frontier.nodes))
        cuts = Cuts(*np.zeros((6, *found.score.shape), dtype=np.int64))
        scratch = np.empty((4, frontier.cases.n_classes))
        _search(
            lists, frontier.entries, frontier.counts, terms, self.side_share, scratch, found, cuts
        )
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
                own = has_choice & (splits.feature == feature)
                middle_codes = frontier.cases.features[feature].middle_codes
                splits.cut[own] = middle_codes(below[own], above[own])
            return splits

        return found, build

    def charge(self, found: Candidates, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        """Take from each gain the bits that the choice of its cut costs."""


@dataclass(frozen=True)
class ChargedCut(Cut):
    """C4.5's cut, which must gain more than it takes to name it among those tried."""

    side_share: float = 0.1

    def charge(self, found: Candidates, cuts: Cuts, frontier: Frontier, features: Ints) -> None:
        n_choices = self.n_choices(cuts, frontier, features)
        found.score[:] -= np.log2(np.maximum(n_choices, 1)) / frontier.weights
        found.score[found.score <= TIE] = -np.inf

    def n_choices(self, cuts: Cuts, frontier: Frontier, features: Ints) -> Floats:
        return cuts.n_tried.astype(np.float64)


@dataclass(frozen=True)
class GapChargedCut(ChargedCut):
    """C5.0's cut, which is cheaper to name when it lies in a wide gap."""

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
    terms: SearchTerms,
    side_share: float,
    scratch: Floats,
    found: Candidates,
    cuts: Cuts,
) -> None:
    table, totals, missing = scratch[:2], scratch[2], scratch[3]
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
                score, position, left, n_tried = _scan(scanned, entries, terms, side, table, totals)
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


@kernel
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
