"""C5.0's split of a nominal column into any number of sets."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.tree.counting import log_groupings
from rulegen.learn.tree.frontier import Frontier
from rulegen.learn.tree.groups import (
    MOST_BLOCKS,
    Tallies,
    first_blocks,
    grouped_splits,
    score_groups,
    tally,
)
from rulegen.learn.tree.measures import GAIN, TIE, WEIGHT_SLACK, information, n_log_n, total_of
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE
from rulegen.support.arrays import Floats, Ints


class _Blocks(NamedTuple):
    """Scratch arrays for one feature at one node. A block is a set of categories.

    They hold each block's class counts, the gain lost by merging each pair, and the block that each
    original block is in: now, and at the best stage so far.
    """

    counts: Floats
    losses: Floats
    block_of: Ints
    best_block_of: Ints


@dataclass(frozen=True)
class MergedSubsets:
    """Merge the pair that loses least gain, down to two sets, and keep the best stage.

    A stage's gain is charged the bits that name its grouping.
    """

    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        tallies = tally(frontier, features, lists)
        branches = first_blocks(tallies)
        n_known = np.add.reduceat((branches != NONE).astype(np.int64), tallies.starts[:-1])
        distinct, kinds = np.unique(n_known, return_inverse=True)
        bits = np.zeros((len(distinct), MOST_BLOCKS + 1))
        for row, n_values in zip(bits, distinct.tolist(), strict=True):
            for n_groups in range(2, min(n_values, MOST_BLOCKS + 1)):
                row[n_groups] = log_groupings(n_values, n_groups) / math.log(2)
        blocks = _Blocks(
            np.empty((MOST_BLOCKS + 1, frontier.cases.n_classes)),
            np.empty((MOST_BLOCKS, MOST_BLOCKS)),
            *np.empty((2, MOST_BLOCKS), dtype=np.int64),
        )
        _search(tallies, frontier.weights, bits, kinds, terms, blocks, branches)
        found = score_groups(frontier, tallies, branches, terms)
        if terms.measure == GAIN:
            found.score[:] -= (
                bits[kinds.reshape(found.score.shape), found.n_branches] / frontier.weights
            )
            found.score[found.score <= TIE] = -np.inf
        return found, grouped_splits(frontier, features, tallies, branches)


@kernel
def _search(
    tallies: Tallies,
    weights: Floats,
    bits: Floats,
    kinds: Ints,
    terms: SearchTerms,
    blocks: _Blocks,
    branches: Ints,
) -> None:
    for cell in range(len(kinds)):
        start, end = tallies.starts[cell], tallies.starts[cell + 1]
        start += branches[start] == NONE
        if end - start <= 2:
            continue
        n_blocks = min(end - start, MOST_BLOCKS)
        for label in range(blocks.counts.shape[1]):
            for block in range(n_blocks):
                blocks.counts[block, label] = 0.0
            blocks.counts[-1, label] = 0.0
            for index in range(start, end):
                blocks.counts[branches[index], label] += tallies.counts[index, label]
                blocks.counts[-1, label] += tallies.counts[index, label]
        _merge(blocks, n_blocks, weights[cell % len(weights)], bits[kinds[cell]], terms)
        for index in range(start, end):
            branches[index] = blocks.best_block_of[branches[index]]


@kernel
def _merge(blocks: _Blocks, n_first: int, weight: float, bits: Floats, terms: SearchTerms) -> None:
    """On entry, the last row of the counts is their total."""
    counts, losses, logs = blocks.counts, blocks.losses, terms.logs
    gained, unknown = information(counts[-1], logs), weight - total_of(counts[-1])
    for block in range(n_first):
        blocks.block_of[block] = blocks.best_block_of[block] = block
        gained -= information(counts[block], logs)
        for other in range(block):
            losses[block, other] = losses[other, block] = _loss(counts, block, other, logs)
    best = -np.inf
    for n_blocks in range(n_first, 1, -1):
        sizes, n_heavy = n_log_n(weight, logs) - n_log_n(unknown, logs), 0
        for block in range(n_blocks):
            sizes -= n_log_n(total_of(counts[block]), logs)
            n_heavy += total_of(counts[block]) >= terms.min_leaf - WEIGHT_SLACK
        ratio = (gained - bits[n_blocks]) / sizes
        if n_heavy >= 2 and ratio >= best:
            best = ratio
            for block in range(n_first):
                blocks.best_block_of[block] = blocks.block_of[block]
        kept, gone, last = 0, 1, n_blocks - 1
        for block in range(n_blocks):
            for other in range(block + 1, n_blocks):
                if losses[block, other] < losses[kept, gone] - TIE:
                    kept, gone = block, other
        gained -= losses[kept, gone]
        # The last block moves into the place that the merge frees.
        for label in range(counts.shape[1]):
            counts[kept, label] += counts[gone, label]
            counts[gone, label] = counts[last, label]
        for block in range(n_first):
            current = blocks.block_of[block]
            blocks.block_of[block] = (
                kept if current == gone else gone if current == last else current
            )
        for other in range(last):
            losses[gone, other] = losses[other, gone] = losses[last, other]
        for other in range(last):
            losses[kept, other] = losses[other, kept] = _loss(counts, kept, other, logs)


@kernel
def _loss(counts: Floats, first: int, second: int, logs: Floats) -> float:
    for label in range(counts.shape[1]):
        counts[-1, label] = counts[first, label] + counts[second, label]
    apart = information(counts[first], logs) + information(counts[second], logs)
    return information(counts[-1], logs) - apart
