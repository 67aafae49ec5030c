"""A picture of a first-match list whose rules are the leaves of one tree."""

from collections.abc import Iterator

import numpy as np

from rulegen.export.documents.drawing import DrawnNode, draw
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.trees import Siblings, tree_of_list

# A larger tree is no easier to read than the list of its rules.
_MOST_LEAVES = 40


def tree_picture(rule_set: RuleSet, label: Label | None) -> str | None:
    """As SVG, from the rules' statistics. None if the rules are no tree."""
    is_list = rule_set.policy.is_ordered and len(rule_set.rules) <= _MOST_LEAVES
    if not (top := is_list and not rule_set.gives_actions and tree_of_list(rule_set.rules)):
        return None
    outcomes, nodes = {rule.id: rule.outcome for rule in rule_set.rules}, list[DrawnNode]()

    def add(part: Rule | Siblings, parent: int | None, test: Condition | None) -> None:
        weight, weights, usual = _sums(rule_set, part)
        column = part.column if isinstance(part, Siblings) else None
        outcome = outcomes[part.id] if isinstance(part, Rule) else usual
        depth, position = 0 if parent is None else nodes[parent].depth + 1, len(nodes)
        nodes.append(DrawnNode(parent, depth, test, False, outcome, weight, weights, column, ""))
        for span, child in part.parts if isinstance(part, Siblings) else ():
            add(child, position, span.condition(column or ""))

    add(top, None, None)
    return draw(nodes, "svg", rule_set.target, label if len(rule_set.classes) == 2 else None)


def _sums(rule_set: RuleSet, part: Rule | Siblings) -> tuple[float, dict[Label, float], Label]:
    """The weight of a subtree's rows, that of each class, and the commonest class or the mean."""
    known = [leaf.statistics for leaf in _leaves(part) if leaf.statistics]
    if rule_set.is_regression:
        rows = sum(one.rows for one in known)
        mean = sum(one.rows * (one.mean or 0) for one in known) / (rows or 1)
        return rows, {}, float(f"{mean:.6g}")
    sums = np.sum([one.class_weights for one in known], axis=0).tolist()
    weights = dict(zip(rule_set.classes, sums, strict=False))
    return sum(sums), weights, max(weights, key=weights.__getitem__)


def _leaves(part: Rule | Siblings) -> Iterator[Rule]:
    if isinstance(part, Rule):
        yield part
        return
    for _, child in part.parts:
        yield from _leaves(child)
