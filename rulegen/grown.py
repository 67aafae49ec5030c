"""A decision tree as users hold it."""

from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from rulegen.derive.paths import tree_rules
from rulegen.model import Rules
from rulegen.tree.tree import Tree


class DecisionTree:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @property
    def n_leaves(self) -> int:
        """Branches that no training row took are leaves too."""
        return self._tree.n_leaves

    @property
    def depth(self) -> int:
        return len(self._tree.levels)

    @property
    def root_column(self) -> str | None:
        """The column of the first test, or None if the tree is a single leaf."""
        tree = self._tree
        return tree.cases.features[int(tree.splits.feature[0])].column.name if self.depth else None

    @cached_property
    def rules(self) -> Rules:
        """The tree's paths, which predict exactly as it does."""
        return Rules.of(tree_rules(self._tree))

    def predict(self, data: Any, **file_options: Any) -> NDArray[Any]:
        return self.rules.predict(data, **file_options)

    def __repr__(self) -> str:
        return f"<DecisionTree: {self.n_leaves} leaves, depth {self.depth}>"
