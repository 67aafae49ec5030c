"""The interfaces that an algorithm is assembled from, and the records that they exchange.

At each node, a `Splitter` finds the best split of each column, and the `Criterion` chooses among
the columns. Once the tree is grown, each `Pruner` cuts it back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.frontier import Frontier
from rulegen.learn.tree.splits import Splits
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Floats, Ints


class BestSplits(NamedTuple):
    """Each feature's best split at each node, as (features, nodes) arrays.

    `score` is by the criterion's measure, and is -inf where the feature has no admissible split.
    `split_information` is the entropy of the branch sizes, which the gain ratio divides by.
    `log_multiplier` is the natural log of CHAID's Bonferroni multiplier, and 0 for other splitters.
    """

    score: Floats
    split_information: Floats
    n_branches: Ints
    log_multiplier: Floats

    @classmethod
    def none(cls, n_features: int, n_nodes: int) -> "BestSplits":
        size = (n_features, n_nodes)
        n_branches = np.zeros(size, dtype=np.int64)
        return cls(np.full(size, -np.inf), np.zeros(size), n_branches, np.zeros(size))


class MissingValues(Enum):
    """What happens to a row that lacks the tested value, while the tree grows."""

    SHARED = "enters every branch with a share of its weight"
    HEAVIEST = "takes the heaviest branch"
    LEARNED = "takes the branch that gives the best score"


class SplitSettings(NamedTuple):
    """What a splitter needs to know of the algorithm, in a form that compiled code can take.

    `measure` is one of the constants in `measures`. At least two branches must weigh `min_leaf`.
    With `learn_missing`, the splitter also chooses the branch of missing values. `logs` and
    `integer_terms` are the look-up tables of `n_log_n_table` and `integer_terms`.
    """

    measure: int
    min_leaf: float
    learn_missing: bool
    logs: Floats
    integer_terms: Ints


# Builds the splits of the winning (feature position, node) pairs. A splitter returns this function
# in place of the splits themselves, because most candidates lose and need none.
SplitBuilder = Callable[[Ints, Ints], Splits]


class Splitter(Protocol):
    """A way to divide the values of a column into branches, such as a cut or a set of subsets."""

    # Whether it needs each node's rows sorted by each feature. Keeping them so is costly.
    reads_lists: ClassVar[bool]

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, settings: SplitSettings
    ) -> tuple[BestSplits, SplitBuilder]: ...


class Criterion(Protocol):
    """A way to choose among the columns. Its `measure` chooses the split within each column.

    For example, C4.5 picks each column's cut by the gain, and then the column by the gain ratio.
    """

    @property
    def measure(self) -> int: ...

    def merits(self, candidates: BestSplits, frontier: Frontier) -> Floats:
        """The merit of each candidate. Higher is better, and -inf marks a column with no split."""

    def rank(self, candidates: BestSplits, frontier: Frontier) -> Floats:
        """The merits, with -inf also for each candidate that may not compete."""

    def figure(self, merit: float, weight: float) -> "Figure":
        """A merit as the method's literature reports it, such as p for a merit of -log p."""


class Figure(NamedTuple):
    name: str
    text: str


class Pruner(Protocol):
    def prune(self, tree: Tree, algorithm: "Algorithm") -> Tree: ...


@dataclass(frozen=True)
class Algorithm:
    """A tree learner, as a criterion, a splitter for each kind of column, limits and pruners.

    `finishers` are pruners that count as part of growing, so they run even with `--prune none`. If
    `bins` is set, numbers are first put in at most that many bins. A node is a leaf if it weighs
    less than `min_split`, or if one class has the share `purity` of its weight. The `excluded`
    features are never tested.
    """

    criterion: Criterion
    numeric: Splitter
    ordered: Splitter
    nominal: Splitter
    missing: MissingValues
    min_leaf: float = 1
    min_split: float = 0
    max_depth: int | None = None
    bins: int | None = None
    purity: float = 1.0
    excluded: frozenset[int] = frozenset()
    finishers: tuple[Pruner, ...] = ()
    pruners: tuple[Pruner, ...] = ()
    seed: int = 0


def default_min_leaf(cases: Cases) -> int:
    """The mean of fewer than five rows is mostly noise. The number is a judgement."""
    return 5 if cases.is_regression else 1
