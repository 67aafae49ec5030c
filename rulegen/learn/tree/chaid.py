"""CHAID's split: merge the categories that do not differ significantly."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from rulegen.learn.tree.counting import log_choose, log_groupings
from rulegen.learn.tree.frontier import Frontier
from rulegen.learn.tree.groups import Tallies, first_blocks, grouped_splits, score_groups, tally
from rulegen.learn.tree.measures import WEIGHT_SLACK
from rulegen.learn.tree.p_values import moments_log_p, table_log_p
from rulegen.learn.tree.parts import Candidates, SearchTerms, SplitBuilder
from rulegen.learn.tree.splits import NONE, Splits
from rulegen.support.arrays import Floats, Ints


class _SignificanceTest(NamedTuple):
    """How groups are compared, and what each row of their table weighs."""

    log_p: Callable[[Floats], Floats]
    weights: Callable[[Floats], Floats]


_CHI_SQUARE = _SignificanceTest(table_log_p, lambda table: table.sum(axis=1))
_F_TEST = _SignificanceTest(moments_log_p, lambda table: table[:, 0])


class _Grouping(NamedTuple):
    """One row of `table` for each group, and the group of each category."""

    table: Floats
    group_of: Ints

    def merged(self, kept: int, gone: int) -> "_Grouping":
        """`kept` must come before `gone`."""
        table = np.delete(self.table, gone, axis=0)
        table[kept] += self.table[gone]
        group_of = np.where(self.group_of == gone, kept, self.group_of)
        return _Grouping(table, group_of - (group_of > gone))


@dataclass(frozen=True)
class ChiMerged:
    """If `ordinal`, only neighbours merge, and missing values float: they may join any group."""

    ordinal: bool
    level: float = 0.05
    exhaustive: bool = False
    reads_lists: ClassVar[bool] = True

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]:
        tallies = tally(frontier, features, lists)
        test, rows = _CHI_SQUARE, tallies.counts
        if frontier.cases.is_regression:
            test, rows = _F_TEST, _moments(frontier, features, lists, tallies)
        branches = first_blocks(tallies, self.ordinal)
        log_trials = np.zeros(len(tallies.starts) - 1)
        for cell in range(len(log_trials)):
            in_cell = slice(*tallies.starts[cell : cell + 2])
            has_missing = branches[in_cell.start] == NONE
            blocks = np.where(
                branches[in_cell] == NONE, branches[in_cell].max() + 1, branches[in_cell]
            )
            table = np.zeros((blocks.max() + 1, rows.shape[1]))
            np.add.at(table, blocks, rows[in_cell])
            missing_floats = self.ordinal and has_missing
            grouping = self._group(table, missing_floats, test, terms.min_leaf)
            log_trials[cell] = self.log_multiplier(len(blocks), len(grouping.table), missing_floats)
            is_significant = min(test.log_p(grouping.table) + log_trials[cell], 0) <= math.log(
                self.level
            )
            branches[in_cell] = grouping.group_of[blocks] if is_significant else 0
        found = score_groups(frontier, tallies, branches, terms)
        found.log_trials[:] = log_trials.reshape(found.score.shape)
        build = grouped_splits(frontier, features, tallies, branches)
        if not self.ordinal:
            return found, build
        return found, lambda positions, nodes: _without_gaps(build(positions, nodes))

    def log_multiplier(self, n_categories: int, n_groups: int, missing_floats: bool) -> float:
        """Bonferroni's: the log of the number of groupings that could have been chosen."""
        c, r = n_categories, n_groups
        if r < 2:
            return 0.0
        if self.exhaustive:
            return math.log(c * (c - 1) / 2 if self.ordinal else c * (c * c - 1) / 2)
        if missing_floats:
            return float(
                np.logaddexp(log_choose(c - 2, r - 2), math.log(r) + log_choose(c - 2, r - 1))
            )
        return log_choose(c - 1, r - 1) if self.ordinal else log_groupings(c, r)

    def _group(
        self, table: Floats, missing_floats: bool, test: _SignificanceTest, min_leaf: float
    ) -> _Grouping:
        n_fixed = len(table) - missing_floats
        if not n_fixed:
            return _Grouping(table, np.zeros(1, dtype=np.int64))
        grouping = self._merge_alike(_Grouping(table[:n_fixed], np.arange(n_fixed)), test)
        while len(grouping.table) > 1:
            weights = test.weights(grouping.table)
            if weights.min() >= min_leaf - WEIGHT_SLACK:
                break
            pairs = self._pairs(len(weights))
            pairs = pairs[(pairs == weights.argmin()).any(axis=1)]
            grouping = grouping.merged(*_most_alike(grouping, pairs, test)[0])
        return _place_missing(grouping, table[-1], test, min_leaf) if missing_floats else grouping

    def _merge_alike(self, grouping: _Grouping, test: _SignificanceTest) -> _Grouping:
        stages = [grouping]
        while len(grouping.table) > 2:
            pair, log_p = _most_alike(grouping, self._pairs(len(grouping.table)), test)
            if not self.exhaustive and log_p <= math.log(self.level):
                break
            stages.append(grouping := grouping.merged(*pair))
        if not self.exhaustive:
            return grouping
        return min(reversed(stages), key=lambda stage: float(test.log_p(stage.table)))

    def _pairs(self, n_groups: int) -> Ints:
        if self.ordinal:
            return np.column_stack([np.arange(n_groups - 1), np.arange(1, n_groups)])
        return np.column_stack(np.triu_indices(n_groups, 1))


def _most_alike(grouping: _Grouping, pairs: Ints, test: _SignificanceTest) -> tuple[Ints, float]:
    log_p = test.log_p(grouping.table[pairs])
    return pairs[log_p.argmax()], float(log_p.max())


def _place_missing(
    grouping: _Grouping, missing: Floats, test: _SignificanceTest, min_leaf: float
) -> _Grouping:
    last = len(grouping.table)
    apart = _Grouping(np.vstack([grouping.table, missing]), np.append(grouping.group_of, last))
    pairs = np.column_stack([np.arange(last), np.full(last, last)])
    joined = apart.merged(*_most_alike(apart, pairs, test)[0])
    may_stay_apart = test.weights(apart.table).min() >= min_leaf - WEIGHT_SLACK
    return (
        apart if may_stay_apart and test.log_p(apart.table) < test.log_p(joined.table) else joined
    )


def _moments(frontier: Frontier, features: Ints, lists: Ints, tallies: Tallies) -> Floats:
    squared = frontier.entries._replace(amounts=frontier.entries.amounts**2)
    squares = tally(replace(frontier, entries=squared), features, lists).counts[:, 1]
    return np.column_stack([tallies.counts.sum(axis=1), tallies.counts[:, 1], squares])


def _without_gaps(splits: Splits) -> Splits:
    """A code that the node lacks follows its nearest neighbour, so ranges leave no hole."""
    for branches in np.split(splits.maps, splits.map_start[1:]):
        seen = np.flatnonzero(branches != NONE)
        nearest = np.searchsorted((seen[:-1] + seen[1:]) / 2, np.arange(len(branches)))
        branches[:] = branches[seen[nearest]]
    return splits
