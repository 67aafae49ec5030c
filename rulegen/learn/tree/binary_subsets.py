"""CART's split of a nominal column into two sets."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.tree.frontier import Frontier
from rulegen.learn.tree.groups import Tallies, grouped_splits, score_groups, tally
from rulegen.learn.tree.measures import TIE, WEIGHT_SLACK, score_split, total_of
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE
from rulegen.support.arrays import Floats, Ints

_MOST_TO_ENUMERATE = 10
_MOST_ORDERS = 16


@dataclass(frozen=True)
class BinarySubset:
    """Finds the best way to divide the categories in two.

    With two classes, it sorts the categories by class share and tries each cut in that order, which
    is sure to find the best. With more classes, it tries every set of up to ten categories. Beyond
    ten, it sorts and cuts once for each of the heaviest classes.
    """

    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        tallies, n_classes = tally(frontier, features, lists), frontier.cases.n_classes
        cells, sizes = tallies.cells, tallies.counts.sum(axis=1)
        unknown = (tallies.codes < 0) & (not terms.learn_missing)
        labels = np.argsort(-frontier.counts.sum(axis=0), kind="stable")[:_MOST_ORDERS]
        if n_classes == 2 or np.diff(tallies.starts).max() <= _MOST_TO_ENUMERATE:
            labels = np.array([1] if n_classes == 2 else [], dtype=np.int64)
        orders = np.empty((len(labels), len(cells)), dtype=np.int64)
        for order, label in zip(orders, labels, strict=True):
            order[:] = np.lexsort((np.where(unknown, -1, tallies.counts[:, label] / sizes), cells))
        branches = np.where(unknown, NONE, 1)
        _search(tallies, orders, terms, np.empty((3, n_classes)), branches)
        found = score_groups(frontier, tallies, branches, terms)
        return found, grouped_splits(frontier, features, tallies, branches)


@kernel
def _search(
    tallies: Tallies, orders: Ints, terms: SearchTerms, scratch: Floats, branches: Ints
) -> None:
    """Move each cell's best set from branch 1 to branch 0."""
    counts, table, totals = tallies.counts, scratch[:2], scratch[2]
    for cell in range(len(tallies.starts) - 1):
        start, end = tallies.starts[cell], tallies.starts[cell + 1]
        start += branches[start] == NONE
        for label in range(len(totals)):
            totals[label] = table[0, label] = 0.0
            for index in range(start, end):
                totals[label] += counts[index, label]
        best, best_choice, best_order = -1.0, 0, 0
        if len(totals) > 2 and 1 < end - start <= _MOST_TO_ENUMERATE:
            for step in range(1, 1 << (end - start - 1)):
                # In Gray code, each set is one move from the last.
                chosen, moved = step ^ step >> 1, 0
                while not step >> moved & 1:
                    moved += 1
                sign = 1.0 if chosen >> moved & 1 else -1.0
                score = _move(counts[start + moved], sign, table, totals, terms)
                if score > best * (1 + TIE) and score >= 0:
                    best, best_choice = score, chosen
            for index in range(start, end):
                branches[index] = 1 - (best_choice >> (index - start) & 1)
            continue
        for order in range(len(orders)):
            for label in range(len(totals)):
                table[0, label] = 0.0
            for position in range(start, end - 1):
                score = _move(counts[orders[order, position]], 1.0, table, totals, terms)
                if score > best * (1 + TIE) and score >= 0:
                    best, best_choice, best_order = score, position + 1, order
        for position in range(start, best_choice):
            branches[orders[best_order, position]] = 0


@kernel
def _move(moved: Floats, sign: float, table: Floats, totals: Floats, terms: SearchTerms) -> float:
    """The score after a category changes sides, or -1 if a side is too light."""
    for label in range(len(totals)):
        table[0, label] += sign * moved[label]
        table[1, label] = totals[label] - table[0, label]
    if min(total_of(table[0]), total_of(table[1])) < terms.min_leaf - WEIGHT_SLACK:
        return -1.0
    return max(score_split(terms.measure, table, totals, terms.logs), 0.0)
