"""The algorithm of the search's forest, whose paths become the candidate rules."""

from dataclasses import replace

import numpy as np

from rulegen.learn.settings import Deriving, Growing, PruningOptions, Settings
from rulegen.learn.tree import measures
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.criteria import Highest
from rulegen.learn.tree.interfaces import Algorithm, MissingValues, default_min_leaf
from rulegen.learn.tree.random_splits import RandomSplitter
from rulegen.support.options import options_of


def proposing(settings: Settings, cases: Cases) -> Algorithm:
    """By default it grows randomised binary trees.

    If the user gives an algorithm, a criterion, a pruner or `--min-gain`, it grows ordinary trees
    with those. They are pruned only if `--prune` asks for it.
    """
    # The splitter scores splits by Gini impurity itself, so the criterion just takes the highest.
    splitter = RandomSplitter(np.random.default_rng([settings.seed, len(cases.features)]))
    gini = Highest(measures.GINI, "Gini gain")
    if not _has_tree_options(settings):
        missing, min_leaf = MissingValues.LEARNED, default_min_leaf(cases)
        return Algorithm(gini, splitter, splitter, splitter, missing, min_leaf, seed=settings.seed)
    # A default fit does without the classic methods, which take a while to import.
    from rulegen.learn.tree.algorithms import choose

    settings = replace(settings, simplify="search", prune=settings.prune or ("none",))
    if settings.algorithm:
        return choose(settings, cases)
    # The ordinary trees are CART's, but rank splits by information gain unless told otherwise.
    criterion = settings.criterion or ("variance" if cases.is_regression else "gain")
    algorithm = choose(replace(settings, algorithm="cart", criterion=criterion), cases)
    if settings.criterion or algorithm.finishers or algorithm.pruners:
        return algorithm
    # The randomised trees keep only the limits, and any columns that `--winnow` chose.
    return replace(algorithm, criterion=gini, numeric=splitter, ordered=splitter, nominal=splitter)


def _has_tree_options(settings: Settings) -> bool:
    defaults = Settings()
    names = (one.name for group in (Deriving, Growing, PruningOptions) for one in options_of(group))
    return any(getattr(settings, name) != getattr(defaults, name) for name in names)
