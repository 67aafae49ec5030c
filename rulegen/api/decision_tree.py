"""A decision tree as users hold it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from rulegen.api.keywords import ReadOptions
from rulegen.api.parameters import Data
from rulegen.api.rules import Rules
from rulegen.api.signatures import described
from rulegen.export.documents.drawing import DrawnNode, draw
from rulegen.learn.aims.costs import Costs
from rulegen.learn.derive.paths import tree_rules
from rulegen.learn.learners.classic import emphasised
from rulegen.learn.lets.saving import without_unused_lets
from rulegen.learn.settings import Settings
from rulegen.learn.tree.algorithms import cart, choose, criteria
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import conditions, learned_branches
from rulegen.learn.tree.grower import learn, root_merits
from rulegen.rules.conditions import Condition
from rulegen.rules.withholding import without_private_values
from rulegen.support.notes import log_note
from rulegen.support.options import About
from rulegen.table.training import TrainingSet

TreeFormat = Literal["text", "dot", "svg"]

_MOST_LEAVES_TO_SHOW = 500


class DecisionTree:
    """One pruned tree, from `grow`. It prints as text, and shows as a picture in a notebook."""

    def __init__(self, training: TrainingSet, settings: Settings) -> None:
        self._settings, self._costs = settings, Costs.of(training, settings)
        self._cases = emphasised(Cases.encode(training), self._costs)
        self._algorithm = choose(settings, self._cases)
        self._tree = learn(self._cases, self._algorithm)
        if self.n_leaves == 1 and settings.max_depth != 0:
            log_note(self._why_one_node())

    @property
    def n_leaves(self) -> int:
        """The number of leaves, including branches that no training row took."""
        return self._tree.n_leaves

    @property
    def depth(self) -> int:
        """The most tests on a path."""
        return len(self._tree.levels)

    @property
    def root_column(self) -> str | None:
        """The column of the first test, or None if the tree is a single leaf."""
        return self._column_of(0)

    @cached_property
    def rules(self) -> Rules:
        """The tree's paths, which predict exactly as it does."""
        rule_set = without_unused_lets(tree_rules(self._tree).finish())
        return Rules.of(without_private_values(rule_set, self._cases.training.rows))

    @described
    def predict(self, data: Data, **options: Unpack[ReadOptions]) -> NDArray[Any]:
        """Each row's class or, in regression, its number."""
        return self.rules.decide(data, **options).prediction

    @described
    def export(
        self,
        format: Annotated[
            TreeFormat, About("Indented text, a Graphviz file or a picture.")
        ] = "text",
    ) -> str:
        """Draw the tree."""
        return draw(list(self._nodes()), format, self._cases.training.target)

    def scores(self) -> dict[str, dict[str, str | None]]:
        """Each column's score at the root under every criterion, or None if it has no split."""
        cases, names = self._cases, [feature.column.name for feature in self._cases.features]
        scores: dict[str, dict[str, str | None]] = {name: {} for name in names}
        for name, criterion in criteria(self._settings, cases).items():
            # Twoing has a meaning only for two branches.
            shapes = cart(self._settings, cases) if name == "twoing" else self._algorithm
            merits = root_merits(cases, replace(shapes, criterion=criterion, excluded=frozenset()))
            for column, merit in zip(names, merits.tolist(), strict=True):
                has_split = np.isfinite(merit)
                figure = criterion.figure(merit, cases.total_weight).text if has_split else None
                scores[column][name] = figure
        return scores

    def _why_one_node(self) -> str:
        if self._settings.algorithm == "chaid":
            return (
                "The tree is one node, since no column's groups differ significantly. A higher "
                "--alpha or a lower --min-leaf allows weaker splits."
            )
        hint = (
            "The tree is one node, since no split lowers the error enough to keep. To see groups "
            "that differ although they get the same prediction, use --algorithm chaid."
        )
        can_balance = not (self._cases.is_regression or self._costs)
        return hint + " To give a rare class more weight, use --balance." * can_balance

    def _column_of(self, node: int) -> str | None:
        splits = self._tree.splits
        feature = self._cases.features[splits.feature[node]] if splits.n_branches[node] else None
        return feature.column.name if feature else None

    def _nodes(self) -> Iterator[DrawnNode]:
        tree, classes = self._tree, self._cases.training.classes
        pending: list[tuple[int, int | None, int, Condition | None, bool]] = [
            (0, None, 0, None, False)
        ]
        for position in range(len(tree.counts)):
            node, parent, depth, condition, takes_others = pending.pop()
            column, weight, score = self._column_of(node), float(tree.weights[node]), ""
            if column is not None:
                score = " ".join(self._algorithm.criterion.figure(tree.score[node], weight))
                for branch, test in reversed(list(enumerate(learned_branches(tree, node)))):
                    (branch_condition,) = conditions([test], tree.cases.features)
                    child, is_heaviest = (
                        tree.first_child[node] + branch,
                        tree.heaviest[node] == branch,
                    )
                    pending.append(
                        (child, position, depth + 1, branch_condition, bool(is_heaviest))
                    )
            real = tree.counts[node] / (self._costs.emphasis if self._costs else 1)
            counts = dict(zip(classes, real.tolist(), strict=False))
            weight = float(real.sum()) if self._costs else weight
            outcome = tree.outcome(node)
            yield DrawnNode(
                parent, depth, condition, takes_others, outcome, weight, counts, column, score
            )

    def _repr_svg_(self) -> str | None:
        return self.export("svg") if self.n_leaves <= _MOST_LEAVES_TO_SHOW else None

    def __str__(self) -> str:
        return self.export("text")

    def __repr__(self) -> str:
        return f"<DecisionTree: {self.n_leaves} leaves, depth {self.depth}>"
