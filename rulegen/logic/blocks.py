"""A scorecard's rows as independent blocks, over which totals are found by dynamic programming.

Rules that share no column, directly or through other rules, cannot affect each other. A block is a
group that does, which is usually one characteristic. A row takes one cell of each block, so a
question about totals is a multiple-choice knapsack problem. Its work grows with the number of
different totals, and not with the number of combinations of bins.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.logic.space import Box, Space

# Beyond so many cells in one block, or so many part totals that are worth keeping, a search by
# branch and bound is the better try. Both are judgements.
_MOST_CELLS, _MOST_KEPT = 2_000, 5_000


class BlockCell(NamedTuple):
    """Some rows, with the points that each sum gets there from the rules of one block."""

    box: Box
    points: tuple[int, ...]


class Choice(NamedTuple):
    """Some rows with their `total`, and a `value` that is to be as high as it can."""

    total: int
    value: float
    box: Box


def blocks_of(
    space: Space, sums: Sequence[Mapping[Box, int]], within: Box, cuts: Iterable[Box] = ()
) -> list[list[BlockCell]] | None:
    """The cells of each block, or None if there are too many. No cell straddles one of the cuts."""
    terms = dict.fromkeys([*(box for one in sums for box in one), *cuts])
    groups: dict[int, list[Box]] = {}
    for box in (*terms, *space.facts):
        columns, members = space.columns_of(box), [box] * (box in terms)
        for other in [other for other in groups if other & columns or other == columns]:
            columns, members = columns | other, groups.pop(other) + members
        groups[columns] = members
        if len(members) > _MOST_CELLS:
            return None
    blocks = []
    for members in filter(None, groups.values()):
        cells = [BlockCell(within, (0,) * len(sums))]
        for term in members:
            space.spend(len(cells))
            added = [one.get(term, 0) for one in sums]
            cells = [part for cell in cells for part in _divided(space, cell, term, added)]
            if len(cells) > _MOST_CELLS:
                return None
        blocks.append([cell for cell in cells if not space.facts or space.uncovered(cell.box, [])])
    return blocks


def _divided(space: Space, cell: BlockCell, term: Box, added: Sequence[int]) -> list[BlockCell]:
    if space.is_empty(cell.box & term):
        return [cell]
    inside = BlockCell(cell.box & term, tuple(map(sum, zip(cell.points, added, strict=True))))
    return [inside, *(BlockCell(part, cell.points) for part in space.outside(cell.box, term))]


def best_choices(
    space: Space, blocks: Sequence[Sequence[Choice]], least: int, least_value: float = -math.inf
) -> list[Choice] | None:
    """Take one choice from each block, so that totals and values reach their limits.

    The result has the ways that no other beats in both, from the highest value down. It is None if
    there were too many to keep.
    """
    if not all(blocks):
        return []
    total_left = sum(max(one.total for one in block) for block in blocks)
    value_left = sum(max(one.value for one in block) for block in blocks)
    if not (blocks or least <= 0 >= least_value):
        return []
    totals, values, steps = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64), []
    for block in blocks:
        space.spend(len(totals) * len(block))
        total_left -= max(one.total for one in block)
        value_left -= max(one.value for one in block)
        totals = np.add.outer(totals, [one.total for one in block]).ravel()
        values = np.add.outer(values, [one.value for one in block]).ravel()
        ways = np.flatnonzero((totals >= least - total_left) & (values + value_left >= least_value))
        ways = ways[np.lexsort((-totals[ways], -values[ways]))]
        # A way is worth keeping only if its total beats that of every way with a higher value.
        ways = ways[np.unique(np.maximum.accumulate(totals[ways]), return_index=True)[1]]
        if len(ways) > _MOST_KEPT:
            return None
        totals, values = totals[ways], values[ways]
        steps.append(np.divmod(ways, len(block)))
    boxes, ways = [space.everything] * len(totals), np.arange(len(totals))
    for block, (earlier, choices) in zip(reversed(blocks), reversed(steps), strict=True):
        boxes = [box & block[at].box for box, at in zip(boxes, choices[ways].tolist(), strict=True)]
        ways = earlier[ways]
    return [*map(Choice, totals.tolist(), values.tolist(), boxes)]
