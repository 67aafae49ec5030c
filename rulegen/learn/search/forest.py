"""The trees that propose rules and give an opinion. Each sees some of the rows and columns."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.paths import Paths
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.grower import grow_together, learn
from rulegen.learn.tree.halves import RandomHalves
from rulegen.learn.tree.parts import Algorithm
from rulegen.support.arrays import Flags, Floats, Ints

# A tree sees this share of the rows, which rises from the first number to the second as they do.
# Trees that see more agree more from seed to seed, but in a small table all follow one outlier.
SHARE_SEEN, _ROWS_FOR_SHARE = (0.6, 0.8), (300, 800)
# A tree sees no more than this many rows for each class. It only saves time.
ROWS_FOR_A_CLASS = 11_000
# A tree's work is its rows times the root of the features. All trees together get this much, so a
# small table gets more of them.
WORK_OF_ALL_TREES = 950_000
# Fewer trees give too rough an opinion, and more no longer change it.
FEWEST_TREES, MOST_TREES = 8, 128
# Each depth takes a step of the interpreter, and hardly any tree needs more.
MOST_DEPTH = 32
# Trees are grown together while their samples, times the classes, stay within this.
MOST_CELLS_AT_ONCE = 1_500_000
# A wide table needs memory too: so many features take about as much as one class.
_FEATURES_FOR_A_CLASS = 8


class Grove(NamedTuple):
    """Some of a forest's trees. `counts` is (nodes, classes), and `seen` is (trees, rows)."""

    paths: Paths
    counts: Floats
    seen: Flags


def grow_forest(cases: Cases, algorithm: Algorithm, possible: Ints) -> Iterator[Grove]:
    """Grow each tree on a random sample. `possible` is each feature's set of bins."""
    n_rows, n_classes = len(cases.weights), cases.n_classes
    share = float(np.interp(n_rows, _ROWS_FOR_SHARE, SHARE_SEEN))
    size = min(share * n_rows, ROWS_FOR_A_CLASS * n_classes)
    algorithm = replace(
        algorithm,
        min_leaf=algorithm.min_leaf * size / n_rows,
        max_depth=MOST_DEPTH if algorithm.max_depth is None else algorithm.max_depth,
    )
    work = size * math.sqrt(len(cases.features) or 1)
    n_trees = int(min(max(WORK_OF_ALL_TREES / work, FEWEST_TREES), MOST_TREES))
    # The parts of the classic methods look at a whole table, so their trees grow one by one.
    is_classic = not isinstance(algorithm.numeric, RandomHalves)
    cells = size * max(n_classes, len(cases.features) / _FEATURES_FOR_A_CLASS)
    together = 1 if is_classic else max(int(MOST_CELLS_AT_ONCE / cells), 1)
    random = np.random.default_rng(algorithm.seed)
    for first in range(0, n_trees, together):
        seen = random.random((min(together, n_trees - first), n_rows), np.float32) < size / n_rows
        seen[:, random.integers(n_rows)] |= ~seen.any(axis=1)
        if is_classic:
            trees = learn(cases.weighted(cases.weights * seen[0]), algorithm)
        else:
            trees = grow_together(cases, algorithm, seen)
        paths, nodes = Paths.of_trees(trees, possible)
        grove = Grove(paths, trees.counts[nodes], seen)
        del trees
        yield grove
