"""Splits that give each category a branch, alone or grouped with others."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.tree.frontier import ENTRY_MASK, Entries, Frontier
from rulegen.learn.tree.interfaces import BestSplits, SplitBuilder, SplitSettings
from rulegen.learn.tree.measures import WEIGHT_SLACK, add_case, n_log_n, score_split, total_of
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Codes, Floats, Ints, ranges, starts_of

# The most groups that merging starts from. It compares every pair, so this bounds its time. The
# number is a judgement.
MAX_GROUPS = 64


class CodeCounts(NamedTuple):
    """For each feature and node, the class weights of each code that occurs there.

    Feature f at node m is *cell* `f * nodes + m`. Its codes are `codes[starts[cell]:starts[cell +
    1]]`, with missing first, and the same rows of `counts` are their class weights.
    """

    starts: Ints
    codes: Codes
    counts: Floats

    @property
    def cells(self) -> Ints:
        """The cell that each row of `counts` belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def count_by_code(frontier: Frontier, features: Ints, lists: Ints) -> CodeCounts:
    n_nodes, n_entries = len(frontier.nodes), len(frontier.entries.rows)
    max_size = np.minimum((frontier.cases.n_codes[features] + 1) * n_nodes, n_entries).sum()
    starts = np.zeros(len(features) * n_nodes + 1, dtype=np.int64)
    codes, counts = (
        np.empty(max_size, dtype=np.int32),
        np.zeros((max_size, frontier.cases.n_classes)),
    )
    _count_by_code(lists, frontier.entries, CodeCounts(starts, codes, counts))
    return CodeCounts(starts, codes[: starts[-1]], counts[: starts[-1]])


@dataclass(frozen=True)
class Multiway:
    """One branch for every category of the column, even for those that the node lacks."""

    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, settings: SplitSettings
    ) -> tuple[BestSplits, SplitBuilder]:
        by_code = count_by_code(frontier, features, lists)
        found = score_groups(frontier, by_code, one_branch_each(by_code), settings)

        def build(positions: Ints, nodes: Ints) -> Splits:
            splits = mapped_splits(frontier, features[positions])
            splits.n_branches[:] = n_codes = frontier.cases.n_codes[splits.feature]
            splits.maps[:] = ranges(np.zeros_like(n_codes), n_codes)
            return splits

        return found, build


def one_branch_each(by_code: CodeCounts) -> Ints:
    """Number the categories of each cell from zero, and give missing values NONE."""
    firsts = by_code.starts[:-1]
    return ranges(np.where(by_code.codes[firsts] < 0, NONE, 0), np.diff(by_code.starts))


def mapped_splits(frontier: Frontier, features: Ints) -> Splits:
    """Splits on these features, whose maps are still to be filled."""
    splits = Splits.leaves(len(features))
    starts = starts_of(frontier.cases.n_codes[features])
    maps = np.full(starts[-1], NONE, dtype=np.int32)
    return splits._replace(feature=features, map_start=starts[:-1], maps=maps)


def grouping_builder(
    frontier: Frontier, features: Ints, by_code: CodeCounts, branches: Ints
) -> SplitBuilder:
    """The builder of splits that send each of `by_code.codes` to its place in `branches`."""

    def build(positions: Ints, nodes: Ints) -> Splits:
        splits = mapped_splits(frontier, features[positions])
        cells = positions * len(frontier.nodes) + nodes
        lengths = np.diff(by_code.starts)[cells]
        indices, owners = (
            ranges(by_code.starts[cells], lengths),
            np.repeat(np.arange(len(cells)), lengths),
        )
        codes, known = by_code.codes[indices], by_code.codes[indices] >= 0
        splits.maps[splits.map_start[owners[known]] + codes[known]] = branches[indices[known]]
        splits.missing_branch[owners[~known]] = branches[indices[~known]]
        np.maximum.at(splits.n_branches, owners, branches[indices] + 1)
        return splits

    return build


def initial_groups(by_code: CodeCounts, in_order: bool = False) -> Ints:
    """The group that each category is in before merging starts. Missing values get NONE.

    Each is alone, unless a cell has more than MAX_GROUPS. Those are sorted by their majority class
    and its share, or kept `in_order`, and cut into MAX_GROUPS runs of equal length.
    """
    groups, cells = one_branch_each(by_code), by_code.cells
    n_known = np.diff(by_code.starts) - (by_code.codes[by_code.starts[:-1]] < 0)
    crowded = np.flatnonzero((n_known[cells] > MAX_GROUPS) & (groups != NONE))
    counts = by_code.counts[crowded]
    sort_keys = () if in_order else (counts.max(axis=1) / counts.sum(axis=1), counts.argmax(axis=1))
    alike = crowded[np.lexsort((*sort_keys, cells[crowded]))]
    groups[alike] = groups[crowded] * MAX_GROUPS // n_known[cells[crowded]]
    return groups


def score_groups(
    frontier: Frontier, by_code: CodeCounts, branches: Ints, settings: SplitSettings
) -> BestSplits:
    """Score the splits that send each of `by_code.codes` to its place in `branches`.

    Codes with the branch NONE are treated as C4.5 treats missing values. The score is that of the
    other rows times their share, and they are one more branch in the split information.
    """
    n_nodes = len(frontier.nodes)
    found = BestSplits.none((len(by_code.starts) - 1) // n_nodes, n_nodes)
    scratch = np.empty((branches.max() + 2, frontier.cases.n_classes))
    _score_groups(by_code, branches, frontier.weights, settings, scratch, found)
    return found


@kernel
def _count_by_code(lists: Ints, entries: Entries, by_code: CodeCounts) -> None:
    cell, last = 0, -1
    has_two_classes = by_code.counts.shape[1] == 2 and not len(entries.targets)
    for feature in range(len(lists)):
        for node in range(len(entries.starts) - 1):
            code, zeros, ones = -2, 0.0, 0.0
            for item in lists[feature, entries.starts[node] : entries.starts[node + 1]]:
                if item >> 32 != code:
                    code, zeros, ones = item >> 32, 0.0, 0.0
                    last += 1
                    by_code.codes[last] = code
                entry, counts = item & ENTRY_MASK, by_code.counts[np.uint64(last)]
                weight = entries.weights[entry]
                if has_two_classes:
                    # Sums that stay in registers need not wait for the last write to memory.
                    of_ones = weight * entries.labels[entry]
                    zeros, ones = zeros + (weight - of_ones), ones + of_ones
                    counts[0], counts[1] = zeros, ones
                else:
                    add_case(counts, entry, entries.labels, entries.targets, weight)
            cell += 1
            by_code.starts[cell] = last + 1


@kernel
def _score_groups(
    by_code: CodeCounts,
    branches: Ints,
    weights: Floats,
    settings: SplitSettings,
    scratch: Floats,
    found: BestSplits,
) -> None:
    totals = scratch[-1]
    for cell in range(len(by_code.starts) - 1):
        feature, node = divmod(cell, len(weights))
        n_branches = 0
        for branch in branches[by_code.starts[cell] : by_code.starts[cell + 1]]:
            n_branches = max(n_branches, branch + 1)
        if n_branches < 2:
            continue
        table = scratch[:n_branches]
        for label in range(len(totals)):
            totals[label] = 0.0
            for branch in range(n_branches):
                table[branch, label] = 0.0
        for index in range(by_code.starts[cell], by_code.starts[cell + 1]):
            if branches[index] != NONE:
                for label in range(len(totals)):
                    table[branches[index], label] += by_code.counts[index, label]
                    totals[label] += by_code.counts[index, label]
        weight, scored = weights[node], total_of(totals)
        sizes, n_heavy = n_log_n(weight - scored, settings.logs), 0
        for branch in range(n_branches):
            size = total_of(table[branch])
            sizes += n_log_n(size, settings.logs)
            n_heavy += size >= settings.min_leaf - WEIGHT_SLACK
        if n_heavy >= 2:
            score = max(score_split(settings.measure, table, totals, settings.logs), 0.0)
            found.score[feature, node] = score * scored / weight
            found.split_information[feature, node] = (
                n_log_n(weight, settings.logs) - sizes
            ) / weight
            found.n_branches[feature, node] = n_branches
