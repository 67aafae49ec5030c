"""The best splits of any group of training rows, found by the tree learner. It loads numba."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.learn.settings import Settings
from rulegen.learn.tree.algorithms import cart, criteria
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import conditions, total_branches
from rulegen.learn.tree.features import ScaleFeature
from rulegen.learn.tree.grower import grow, root_merits
from rulegen.learn.tree.interfaces import Algorithm
from rulegen.learn.tree.tree import Tree
from rulegen.support.arrays import Flags
from rulegen.support.errors import look_up
from rulegen.support.threads import using_threads
from rulegen.workbench.hand_tree import HandNode
from rulegen.workbench.profiles import round_cuts
from rulegen.workbench.rows import BenchRows

# A threshold is one of about so many round values, which people can say aloud.
_CUTS = 100
# A branch needs this share of its node's rows, and so many rows unless the node is tiny. Both are
# judgements, which keep a handful of lucky rows from heading the list.
_LEAST_SHARE, _LEAST_ROWS = 0.02, 10


class SplitFinder:
    """Splits are in two, as CART's are. Every value takes one branch, even a missing one."""

    def __init__(self, rows: BenchRows) -> None:
        self._training = np.flatnonzero(~rows.is_held_out)
        with using_threads():
            self._cases = _at_round_cuts(Cases.encode(rows.typed.take(self._training)))
        self.criteria = criteria(Settings(), self._cases)
        self.usual_criterion = "variance" if self._cases.is_regression else "gini"

    def best(
        self,
        chosen: Flags,
        criterion: str | None = None,
        most: int = 6,
        columns: Collection[str] | None = None,
        least_rows: float = 0,
    ) -> list[HandNode]:
        """The best split on each column, from the best down, as nodes with their two children."""
        cases, algorithm = self._for(chosen, criterion, least_rows)
        if not (cases.total_weight and cases.features):
            return []
        everything = frozenset(range(len(cases.features)))
        merits = root_merits(cases, algorithm)
        ranked = [
            at
            for at in np.argsort(-merits, kind="stable").tolist()
            if np.isfinite(merits[at])
            and (not columns or cases.features[at].column.name in columns)
        ]
        stumps = (
            replace(algorithm, max_depth=1, excluded=everything - {at}) for at in ranked[:most]
        )
        nodes = (_node(grow(cases, stump), stump) for stump in stumps)
        return [node for node in nodes if node.children]

    def grown(self, chosen: Flags, criterion: str | None, levels: int) -> HandNode:
        cases, algorithm = self._for(chosen, criterion, 0)
        if not (cases.total_weight and cases.features):
            return HandNode()
        return _node(grow(cases, replace(algorithm, max_depth=levels)), algorithm)

    def _for(self, chosen: Flags, name: str | None, least_rows: float) -> tuple[Cases, Algorithm]:
        cases = self._cases.weighted(self._cases.weights * chosen[self._training])
        criterion = look_up("criterion", name or self.usual_criterion, self.criteria)
        size = cases.total_weight
        least = max(_LEAST_SHARE * size, min(_LEAST_ROWS, size // 4), least_rows, 1)
        algorithm = replace(
            cart(Settings(), cases), criterion=criterion, min_leaf=least, pruners=()
        )
        return cases, algorithm


def _node(tree: Tree, algorithm: Algorithm, at: int = 0) -> HandNode:
    if tree.is_leaf[at]:
        return HandNode()
    children = tuple(
        _node(tree, algorithm, int(tree.first_child[at]) + branch)._replace(
            condition=conditions([test], tree.cases.features)[0]
        )
        for branch, test in enumerate(total_branches(tree, at))
    )
    score = algorithm.criterion.figure(tree.score[at], float(tree.weights[at]))
    return HandNode(None, children, " ".join(score))


def _at_round_cuts(cases: Cases) -> Cases:
    features, codes = list(cases.features), cases.codes
    for at, feature in enumerate(features):
        if isinstance(feature, ScaleFeature) and feature.n_codes > _CUTS:
            lows = feature.decode(np.arange(feature.n_codes, dtype=np.int32)).data
            starts = [
                lows.searchsorted(
                    np.array(cut.value, lows.dtype), "right" if cut.inclusive else "left"
                )
                for cut in round_cuts(cases.training.rows.columns[feature.column.name], _CUTS)
            ]
            firsts = np.unique([0, *(start for start in starts if start < len(lows))])
            features[at] = feature.merged(firsts)
            # The code of a missing value is -1, and stays so.
            codes[at] = firsts.searchsorted(codes[at], "right") - 1
    return replace(cases, features=tuple(features), codes=codes)
