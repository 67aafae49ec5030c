"""interpret's explainable boosting machine, in which each term is a table of bins with scores.

Along each axis of a table, the first bin is for missing values and the last for unseen ones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.load.models.model import FittedTree, Model, NodeSplit, RawScore, classes_of, refusal
from rulegen.load.models.samples import categories_as_stored
from rulegen.support.arrays import Floats

_OUTPUTS = {
    "identity": RawScore.NUMBER,
    "log": RawScore.LOG_OF_NUMBER,
    **dict.fromkeys(["logit", "mlogit"], RawScore.LOG_ODDS),
}
# No split lists this code, so an unseen category takes the last branch.
_UNSEEN = -1.0


def read_explainable_boosting(machine: Any) -> Model:
    if machine.link_ not in _OUTPUTS:
        raise refusal(f"An explainable boosting machine with the link {machine.link_}")
    bases = np.atleast_1d(machine.intercept_).tolist()
    texts = {at: [*own[0]] for at, own in enumerate(machine.bins_) if isinstance(own[0], dict)}
    trees = []
    for features, scores in zip(machine.term_features_, machine.term_scores_, strict=True):
        # A pair of columns has coarser bins than each column has by itself.
        axes = [(at, machine.bins_[at][: len(features)][-1]) for at in features]
        for score in range(len(bases)):
            tree = _TermTree(texts)
            tree.add(axes, scores[..., score] if bases[1:] else scores)
            trees.append(FittedTree(tree.splits, tree.leaves, score))
    names = list(machine.feature_names_in_)
    is_numbered = names == [f"feature_{at:04d}" for at in range(len(names))]

    def for_rows(model: Model, rows: Any) -> Model:
        return replace(model, categories=lambda _: categories_as_stored(texts, rows))

    return Model(
        trees=trees,
        bases=bases,
        output=_OUTPUTS[machine.link_],
        classes=classes_of(machine),
        n_features=len(names),
        names=None if is_numbered else names,
        categories=lambda _: texts,
        unseen_code=_UNSEEN,
        for_rows=for_rows,
        is_card=True,
    )


class _TermTree:
    """A tree that has a leaf for each cell of a table, or for each run of equal cells."""

    def __init__(self, texts: dict[int, list[str]]) -> None:
        self._texts, self._n_nodes = texts, 0
        self.splits: dict[int, NodeSplit] = {}
        self.leaves: dict[int, float] = {}

    def add(self, axes: Sequence[tuple[int, Any]], table: Floats) -> int:
        """Add the subtree of a table, and return the number of its root."""
        if (table == table.flat[0]).all():
            self.leaves[node := self._new()] = float(table.flat[0])
            return node
        (feature, bins), others = axes[0], axes[1:]
        node = self._new()
        if isinstance(bins, dict):
            codes: dict[int, list[int]] = {}
            for code, text in enumerate(self._texts[feature]):
                codes.setdefault(bins.get(text, -1), []).append(code)
            present = self._by_category(feature, list(codes.items()), others, table)
            everything = NodeSplit(feature, 0, 0, True, codes=frozenset())
            self.splits[node] = everything._replace(left=self.add(others, table[0]), right=present)
            return node
        cuts = [at for at in range(len(bins)) if not np.array_equal(table[at + 1], table[at + 2])]
        present = self._by_amount(feature, bins, cuts, 1, others, table)
        self.splits[node] = NodeSplit(feature, present, self.add(others, table[0]), False, math.inf)
        return node

    def _by_amount(
        self,
        feature: int,
        bins: Floats,
        cuts: list[int],
        first: int,
        others: Sequence[tuple[int, Any]],
        table: Floats,
    ) -> int:
        """The bins from `first` on are halved at these cuts. A bin holds its lower cut."""
        if not cuts:
            return self.add(others, table[first])
        node, middle = self._new(), len(cuts) // 2
        left = self._by_amount(feature, bins, cuts[:middle], first, others, table)
        right = self._by_amount(feature, bins, cuts[middle + 1 :], cuts[middle] + 2, others, table)
        last = math.nextafter(float(bins[cuts[middle]]), -math.inf)
        self.splits[node] = NodeSplit(feature, left, right, False, last)
        return node

    def _by_category(
        self,
        feature: int,
        groups: list[tuple[int, list[int]]],
        others: Sequence[tuple[int, Any]],
        table: Floats,
        has_unseen: bool = True,
    ) -> int:
        """`groups` are bins with their categories' codes. Unseen ones always go right."""
        if len(groups) + has_unseen == 1:
            return self.add(others, table[groups[0][0] if groups else -1])
        node, middle = self._new(), (len(groups) + has_unseen) // 2
        left = self._by_category(feature, groups[:middle], others, table, False)
        right = self._by_category(feature, groups[middle:], others, table, has_unseen)
        codes = frozenset(code for _, some in groups[:middle] for code in some)
        self.splits[node] = NodeSplit(feature, left, right, False, codes=codes)
        return node

    def _new(self) -> int:
        self._n_nodes += 1
        return self._n_nodes - 1
