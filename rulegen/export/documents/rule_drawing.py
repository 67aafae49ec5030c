"""A picture of a first-match list whose rules are the leaves of one tree."""

from collections.abc import Iterator

from rulegen.export.documents.drawing import DrawnNode, draw
from rulegen.measure.tallies import ERROR, EXPECTED, SUMS, WEIGHT, Tally
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.trees import Siblings, tree_of_list

# A larger tree is no easier to read than the list of its rules.
_MOST_LEAVES = 40


def tree_picture(rule_set: RuleSet, counts: Tally, label: Label | None) -> str | None:
    """As SVG, with the figures of these counts. None if the rules are no tree."""
    is_list = rule_set.policy.is_ordered and len(rule_set.rules) <= _MOST_LEAVES
    if not (top := is_list and not rule_set.gives_actions and tree_of_list(rule_set.rules)):
        return None
    positions, nodes = {rule.id: at for at, rule in enumerate(rule_set.rules)}, list[DrawnNode]()

    def add(part: Rule | Siblings, parent: int | None, test: Condition | None) -> None:
        own = [positions[leaf.id] for leaf in _leaves(part)]
        weight, weights, usual = _figures(rule_set, counts.decided[own, SUMS:].sum(axis=0).tolist())
        column = part.column if isinstance(part, Siblings) else None
        # The index of a number needs the mean of the node's rows, whatever its rule predicts.
        outcome = usual if column or rule_set.is_regression else rule_set.rules[own[0]].outcome
        depth, position = 0 if parent is None else nodes[parent].depth + 1, len(nodes)
        nodes.append(DrawnNode(parent, depth, test, False, outcome, weight, weights, column, ""))
        for span, child in part.parts if isinstance(part, Siblings) else ():
            add(child, position, span.condition(column or ""))

    add(top, None, None)
    return draw(nodes, "svg", rule_set.target, label if len(rule_set.classes) == 2 else None)


def _figures(rule_set: RuleSet, sums: list[float]) -> tuple[float, dict[Label, float], Label]:
    """The weight of some rows, that of each class, and the commonest class or the mean."""
    if rule_set.is_regression:
        mean = (sums[EXPECTED] + sums[ERROR]) / (sums[WEIGHT] or 1)
        return sums[WEIGHT], {}, float(f"{mean:.6g}")
    weights = dict(zip(rule_set.classes, sums, strict=False))
    return sum(sums), weights, max(weights, key=weights.__getitem__)


def _leaves(part: Rule | Siblings) -> Iterator[Rule]:
    if isinstance(part, Rule):
        yield part
        return
    for _, child in part.parts:
        yield from _leaves(child)
