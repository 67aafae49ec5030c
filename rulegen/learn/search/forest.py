"""The random forest whose paths are the candidate rules, and whose votes smooth the labels.

Each tree grows on a random part of the rows, drawn without replacement: its in-bag rows.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.search.paths import Paths
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.grower import grow_together, learn
from rulegen.learn.tree.interfaces import Algorithm
from rulegen.support.arrays import Flags, Floats, Ints

# The constants from IN_BAG_SHARE to MOST_TREES were tuned on the benchmark tables, and
# `benchmarks.stages` measures ROWS_FOR_A_CLASS and MOST_TREES. Those from MOST_DEPTH on are
# judgements that bound time and memory.

# A tree's share of the rows rises from 0.6 at 300 rows to 0.8 at 800. Trees with more rows agree
# more from seed to seed, but in a small table they would all follow the same outlier.
IN_BAG_SHARE, _ROWS_FOR_SHARE = (0.6, 0.8), (300, 800)
# A tree gets at most ROWS_FOR_A_CLASS * classes rows in all: 22,000 for two classes or a number.
# They are drawn without regard to class. The cap gives a large table more trees for the same work.
ROWS_FOR_A_CLASS = 11_000
# The number of trees is this, over (a tree's rows * sqrt(features)). So a small table gets more.
WORK_OF_ALL_TREES = 950_000
# Fewer trees give too noisy a prediction, and more no longer change it.
FEWEST_TREES, MOST_TREES = 8, 128
# The default depth limit. Each level takes a step of the interpreter, and few trees get this deep.
MOST_DEPTH = 32
# Trees are grown in batches, in which trees * rows * classes stays within this.
MOST_CELLS_AT_ONCE = 1_500_000
# In that product, this many features take about as much memory as one class.
_FEATURES_FOR_A_CLASS = 8
# A tree for a number counts as this much more work, since its nodes never become pure.
_WORK_FOR_A_NUMBER = 1.6
# glibc then keeps up to twice this much freed memory, which is enough for a batch of trees.
_BYTES_TO_KEEP = 16 << 20


class TreeBatch(NamedTuple):
    """Some of a forest's trees. `counts` is (nodes, classes), and `in_bag` is (trees, rows)."""

    paths: Paths
    counts: Floats
    in_bag: Flags


def grow_forest(cases: Cases, algorithm: Algorithm, possible: Ints) -> Iterator[TreeBatch]:
    """Grow the trees, a batch at a time. `possible` is as in `BinBitsets`."""
    n_rows, n_classes = len(cases.weights), cases.n_classes
    share = float(np.interp(n_rows, _ROWS_FOR_SHARE, IN_BAG_SHARE))
    size = min(share * n_rows, ROWS_FOR_A_CLASS * n_classes)
    algorithm = replace(
        algorithm,
        min_leaf=algorithm.min_leaf * size / n_rows,
        max_depth=MOST_DEPTH if algorithm.max_depth is None else algorithm.max_depth,
    )
    work = size * math.sqrt(len(cases.features) or 1)
    work *= _WORK_FOR_A_NUMBER if cases.is_regression else 1
    n_trees = int(min(max(WORK_OF_ALL_TREES / work, FEWEST_TREES), MOST_TREES))
    # The classic methods' split searches read one table's sorted lists, so their trees grow one
    # by one.
    is_classic = algorithm.numeric.reads_lists
    cells = size * max(n_classes, len(cases.features) / _FEATURES_FOR_A_CLASS)
    together = 1 if is_classic else max(int(MOST_CELLS_AT_ONCE / cells), 1)
    random = np.random.default_rng(algorithm.seed)
    # Each depth makes and frees arrays of some megabytes. glibc gives such memory back to the
    # system at once, and getting it again took a tenth of a fit. It stops doing so after it has
    # freed one larger block (see M_MMAP_THRESHOLD in `man mallopt`). This one is never touched.
    np.empty(_BYTES_TO_KEEP, dtype=np.uint8)
    for first in range(0, n_trees, together):
        in_bag = random.random((min(together, n_trees - first), n_rows), np.float32) < size / n_rows
        in_bag[:, random.integers(n_rows)] |= ~in_bag.any(axis=1)
        if is_classic:
            trees = learn(cases.weighted(cases.weights * in_bag[0]), algorithm)
        else:
            trees = grow_together(cases, algorithm, in_bag)
        paths, nodes = Paths.of_trees(trees, possible)
        batch = TreeBatch(paths, trees.counts[nodes], in_bag)
        del trees
        yield batch
