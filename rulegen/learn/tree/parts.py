"""The parts that an algorithm is made of, and what they pass to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from rulegen.learn.tree.frontier import Frontier
from rulegen.learn.tree.splits import Splits
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Floats, Ints


class Candidates(NamedTuple):
    """Each feature's best split at each node, as (features, nodes) arrays.

    `score` is -inf where the feature has no admissible split. `log_trials` is the natural log of
    the Bonferroni multiplier, for a shape that has one.
    """

    score: Floats
    split_information: Floats
    n_branches: Ints
    log_trials: Floats

    @classmethod
    def none(cls, n_features: int, n_nodes: int) -> "Candidates":
        size = (n_features, n_nodes)
        n_branches = np.zeros(size, dtype=np.int64)
        return cls(np.full(size, -np.inf), np.zeros(size), n_branches, np.zeros(size))


class MissingValues(Enum):
    """What happens to a row that lacks the tested value, while the tree grows."""

    SHARED = "enters every branch with a share of its weight"
    HEAVIEST = "takes the heaviest branch"
    LEARNED = "takes the branch that gives the best score"


class SearchTerms(NamedTuple):
    """What every split search must respect."""

    measure: int
    min_leaf: float
    learn_missing: bool
    logs: Floats
    whole_terms: Ints


# Builds the splits of the chosen (feature position, node) pairs. Most candidates never need one.
SplitBuilder = Callable[[Ints, Ints], Splits]


class Shape(Protocol):
    """A way to divide the values of a column into branches."""

    # Whether it needs each node's entries sorted by each feature, which is costly to keep up.
    reads_lists: ClassVar[bool]

    def search(
        self, frontier: Frontier, features: Ints, lists: Ints, terms: SearchTerms
    ) -> tuple[Candidates, SplitBuilder]: ...


class Criterion(Protocol):
    """A way to choose among the columns. Its measure chooses the split within each."""

    @property
    def measure(self) -> int: ...

    def merits(self, candidates: Candidates, frontier: Frontier) -> Floats:
        """Higher is better, and -inf marks a column without a split."""

    def rank(self, candidates: Candidates, frontier: Frontier) -> Floats:
        """The merits, with -inf also for each candidate that may not compete."""

    def figure(self, merit: float, weight: float) -> "Figure":
        """A merit as the method's own literature reports it."""


class Figure(NamedTuple):
    name: str
    text: str


class Pruner(Protocol):
    def prune(self, tree: Tree, algorithm: "Algorithm") -> Tree: ...


@dataclass(frozen=True)
class Algorithm:
    """A choice of parts. `finishers` belong to growing, and run even if nothing is pruned.

    Numbers are put in at most `bins` bins first. A node is a leaf once one class has `purity` of
    its weight. The `excluded` features are never tested.
    """

    criterion: Criterion
    numeric: Shape
    ordered: Shape
    nominal: Shape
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
