"""Splits that give each category a branch, alone or grouped with others."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.tree.frontier import ENTRY, Entries, Frontier
from rulegen.learn.tree.measures import WEIGHT_SLACK, add_case, n_log_n, score_split, total_of
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Floats, Ints, ranges, starts_of

MOST_BLOCKS = 64


class Tallies(NamedTuple):
    """The class weights of each code that is present, missing first, for each feature and node.

    The pair (feature f, node m) is cell `f * nodes + m`, and its tallies run from `starts[cell]`.
    """

    starts: Ints
    codes: Codes
    counts: Floats

    @property
    def cells(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def tally(frontier: Frontier, features: Ints, lists: Ints) -> Tallies:
    n_nodes, n_entries = len(frontier.nodes), len(frontier.entries.rows)
    most = np.minimum((frontier.cases.n_codes[features] + 1) * n_nodes, n_entries).sum()
    starts = np.zeros(len(features) * n_nodes + 1, dtype=np.int64)
    codes, counts = np.empty(most, dtype=np.int32), np.zeros((most, frontier.cases.n_classes))
    _tally(lists, frontier.entries, Tallies(starts, codes, counts))
    return Tallies(starts, codes[: starts[-1]], counts[: starts[-1]])


@dataclass(frozen=True)
class Multiway:
    """One branch for every category of the column, even for those that the node lacks."""

    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        tallies = tally(frontier, features, lists)
        found = score_groups(frontier, tallies, one_branch_each(tallies), terms)

        def build(positions: Ints, nodes: Ints) -> Splits:
            splits = mapped_splits(frontier, features[positions])
            splits.n_branches[:] = n_codes = frontier.cases.n_codes[splits.feature]
            splits.maps[:] = ranges(np.zeros_like(n_codes), n_codes)
            return splits

        return found, build


def one_branch_each(tallies: Tallies) -> Ints:
    """Number the categories of each cell from zero, and give missing values NONE."""
    firsts = tallies.starts[:-1]
    return ranges(np.where(tallies.codes[firsts] < 0, NONE, 0), np.diff(tallies.starts))


def mapped_splits(frontier: Frontier, features: Ints) -> Splits:
    """Splits on these features, whose maps are still to be filled."""
    splits = Splits.leaves(len(features))
    starts = starts_of(frontier.cases.n_codes[features])
    maps = np.full(starts[-1], NONE, dtype=np.int32)
    return splits._replace(feature=features, map_start=starts[:-1], maps=maps)


def grouped_splits(
    frontier: Frontier, features: Ints, tallies: Tallies, branches: Ints
) -> SplitBuilder:
    """Builds the splits that send each tally's code to its branch."""

    def build(positions: Ints, nodes: Ints) -> Splits:
        splits = mapped_splits(frontier, features[positions])
        cells = positions * len(frontier.nodes) + nodes
        lengths = np.diff(tallies.starts)[cells]
        indices, owners = (
            ranges(tallies.starts[cells], lengths),
            np.repeat(np.arange(len(cells)), lengths),
        )
        codes, known = tallies.codes[indices], tallies.codes[indices] >= 0
        splits.maps[splits.map_start[owners[known]] + codes[known]] = branches[indices[known]]
        splits.missing_branch[owners[~known]] = branches[indices[~known]]
        np.maximum.at(splits.n_branches, owners, branches[indices] + 1)
        return splits

    return build


def first_blocks(tallies: Tallies, in_order: bool = False) -> Ints:
    """Like `one_branch_each`, but past MOST_BLOCKS, categories that are alike start together.

    Merging tries every pair of blocks, which thousands of categories would make too slow.
    """
    blocks, cells = one_branch_each(tallies), tallies.cells
    n_known = np.diff(tallies.starts) - (tallies.codes[tallies.starts[:-1]] < 0)
    crowded = np.flatnonzero((n_known[cells] > MOST_BLOCKS) & (blocks != NONE))
    counts = tallies.counts[crowded]
    likeness = () if in_order else (counts.max(axis=1) / counts.sum(axis=1), counts.argmax(axis=1))
    alike = crowded[np.lexsort((*likeness, cells[crowded]))]
    blocks[alike] = blocks[crowded] * MOST_BLOCKS // n_known[cells[crowded]]
    return blocks


def score_groups(
    frontier: Frontier, tallies: Tallies, branches: Ints, terms: SearchTerms
) -> Candidates:
    """Score the splits that send each tally to its branch. NONE counts as unknown."""
    n_nodes = len(frontier.nodes)
    found = Candidates.none((len(tallies.starts) - 1) // n_nodes, n_nodes)
    scratch = np.empty((branches.max() + 2, frontier.cases.n_classes))
    _score_groups(tallies, branches, frontier.weights, terms, scratch, found)
    return found


@kernel
def _tally(lists: Ints, entries: Entries, tallies: Tallies) -> None:
    cell, last = 0, -1
    for feature in range(len(lists)):
        for node in range(len(entries.starts) - 1):
            code = -2
            for item in lists[feature, entries.starts[node] : entries.starts[node + 1]]:
                if item >> 32 != code:
                    code = item >> 32
                    last += 1
                    tallies.codes[last] = code
                entry = item & ENTRY
                weight = entries.weights[entry]
                add_case(tallies.counts[last], entry, entries.labels, entries.amounts, weight)
            cell += 1
            tallies.starts[cell] = last + 1


@kernel
def _score_groups(
    tallies: Tallies,
    branches: Ints,
    weights: Floats,
    terms: SearchTerms,
    scratch: Floats,
    found: Candidates,
) -> None:
    totals = scratch[-1]
    for cell in range(len(tallies.starts) - 1):
        feature, node = divmod(cell, len(weights))
        n_branches = 0
        for branch in branches[tallies.starts[cell] : tallies.starts[cell + 1]]:
            n_branches = max(n_branches, branch + 1)
        if n_branches < 2:
            continue
        table = scratch[:n_branches]
        for label in range(len(totals)):
            totals[label] = 0.0
            for branch in range(n_branches):
                table[branch, label] = 0.0
        for index in range(tallies.starts[cell], tallies.starts[cell + 1]):
            if branches[index] != NONE:
                for label in range(len(totals)):
                    table[branches[index], label] += tallies.counts[index, label]
                    totals[label] += tallies.counts[index, label]
        weight, scored = weights[node], total_of(totals)
        sizes, n_heavy = n_log_n(weight - scored, terms.logs), 0
        for branch in range(n_branches):
            size = total_of(table[branch])
            sizes += n_log_n(size, terms.logs)
            n_heavy += size >= terms.min_leaf - WEIGHT_SLACK
        if n_heavy >= 2:
            score = max(score_split(terms.measure, table, totals, terms.logs), 0.0)
            found.score[feature, node] = score * scored / weight
            found.split_information[feature, node] = (n_log_n(weight, terms.logs) - sizes) / weight
            found.n_branches[feature, node] = n_branches
