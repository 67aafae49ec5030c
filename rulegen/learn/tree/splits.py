"""The tests at a set of nodes, held as one array for each field."""

from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import part, plain_int
from rulegen.support.arrays import Codes, Ints, starts_of

NONE = -1


class Splits(NamedTuple):
    """The test at each node. A leaf has no branches, and any other node tests one `feature`.

    A test is either a cut or a map. If `map_start` is NONE, codes up to `cut` take branch 0 and the
    others branch 1. Otherwise code c takes branch `maps[map_start + c]`, which is NONE for a
    category that the node never saw. `missing_branch` is NONE unless the splitter chose one.
    """

    feature: Ints
    n_branches: Ints
    cut: Ints
    map_start: Ints
    missing_branch: Ints
    maps: Codes

    @classmethod
    def leaves(cls, n_nodes: int) -> "Splits":
        feature, cut, map_start, missing_branch = np.full((4, n_nodes), NONE)
        no_branches, no_maps = np.zeros(n_nodes, dtype=np.int64), np.empty(0, dtype=np.int32)
        return cls(feature, no_branches, cut, map_start, missing_branch, no_maps)

    @classmethod
    def gather(cls, n_nodes: int, parts: list[tuple[Ints, "Splits"]]) -> "Splits":
        """Put each part's splits at the nodes given with it. The other nodes are leaves."""
        whole = cls.leaves(n_nodes)
        offsets = starts_of(np.array([len(some.maps) for _, some in parts], dtype=np.int64))
        for (nodes, some), offset in zip(parts, offsets, strict=False):
            for field, values in zip(whole[:-1], some[:-1], strict=True):
                field[nodes] = values
            whole.map_start[nodes[some.map_start != NONE]] += offset
        return whole._replace(maps=np.concatenate([whole.maps, *(some.maps for _, some in parts)]))

    def take(self, nodes: Ints) -> "Splits":
        return Splits._make([*(field[nodes] for field in self[:-1]), self.maps])


@part
def branch_of(splits: Splits, node: int, code: int) -> int:
    if code < 0:
        return plain_int(splits.missing_branch[node])
    if splits.map_start[node] == NONE:
        return plain_int(code > splits.cut[node])
    return plain_int(splits.maps[np.uint64(splits.map_start[node] + code)])
