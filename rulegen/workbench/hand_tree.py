"""A tree that is grown by hand. Its nodes are numbered from 1, depth first, as they are drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulegen.export.documents.drawing import DrawnNode, draw
from rulegen.measure.catches import ratio
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition, opposite
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Flags
from rulegen.support.errors import OptionError
from rulegen.workbench.edits import intersected, next_id
from rulegen.workbench.figures import Figures
from rulegen.workbench.rows import BothSums


class HandNode(NamedTuple):
    """`condition` leads here from the parent. `score` is that of the node's own split, in words."""

    condition: Condition | None = None
    children: tuple["HandNode", ...] = ()
    score: str = ""

    @property
    def branches(self) -> list[Condition]:
        """The condition that leads to each child."""
        return [child.condition for child in self.children if child.condition]


class PlacedNode(NamedTuple):
    """`path` has the conditions from the root down, and `parent` is a number or 0."""

    number: int
    parent: int
    path: tuple[Condition, ...]
    node: HandNode


class NodeFigures(NamedTuple):
    """`indices` are 100 * its rate / that of all rows, for the training and the held-out ones."""

    place: PlacedNode
    sums: BothSums
    indices: list[float | None]
    outcome: Label | None


def placed(tree: HandNode) -> list[PlacedNode]:
    found: list[PlacedNode] = []

    def add(node: HandNode, parent: int, path: tuple[Condition, ...]) -> None:
        found.append(place := PlacedNode(len(found) + 1, parent, path, node))
        for child in node.children:
            add(child, place.number, (*path, *filter(None, [child.condition])))

    add(tree, 0, ())
    return found


def place_of(tree: HandNode, number: int) -> PlacedNode:
    if not 1 <= number <= len(nodes := placed(tree)):
        raise OptionError(f"There is no node {number}.")
    return nodes[number - 1]


def with_subtree(tree: HandNode, number: int, subtree: HandNode) -> HandNode:
    """The subtree's branches replace those of this node. So an empty one prunes it."""
    target = place_of(tree, number).node

    def rebuilt(node: HandNode) -> HandNode:
        if node is target:
            return subtree._replace(condition=node.condition)
        return node._replace(children=tuple(map(rebuilt, node.children)))

    return rebuilt(tree)


def forced_split(conditions: Sequence[Condition]) -> HandNode:
    """The rows that meet a condition, and all others."""
    if not (rest := opposite(conditions)):
        raise OptionError("A split is one threshold or one list, such as amount > 5000.")
    return HandNode(None, (HandNode(conditions[0]), HandNode(rest)), "by hand")


def node_figures(tree: HandNode, figures: Figures, columns: RuleSet) -> Iterator[NodeFigures]:
    """`columns` declares all that the tree tests."""
    for place, rows in _with_rows(tree, figures, columns):
        sums = figures.rows.sums(figures.aim, rows)
        indices = [
            None if own.rate is None else ratio(100 * own.rate, max(whole.rate or 0, 0))
            for own, whole in zip(sums, figures.whole, strict=True)
        ]
        yield NodeFigures(place, sums, indices, outcome_for(figures, rows))


def drawing_of(tree: HandNode, figures: Figures, columns: RuleSet, format: str) -> str:
    """With the figures of the training rows."""
    table, nodes = figures.rows, []
    for (_, parent, path, node), rows in _with_rows(tree, figures, columns):
        tested = node.branches[0] if node.children else None
        nodes.append(
            DrawnNode(
                parent - 1 if parent else None,
                len(path),
                node.condition,
                False,
                table.best_outcome(rows),
                table.sums(figures.aim, rows).training.weight,
                table.class_weights(rows),
                tested.column if tested else None,
                node.score,
            )
        )
    return draw(nodes, format, figures.rule_set.measured_target, figures.aim.label)


def with_leaves_as_rules(tree: HandNode, figures: Figures, rule_set: RuleSet) -> RuleSet:
    """A rule for each leaf. After other rules, only the leaves that would change a row are added.

    A leaf gives the commonest class of its rows, or their mean. Where one class is to be found, it
    flags its rows if their rate is above that of the table.
    """
    if not rule_set.policy.is_ordered:
        raise OptionError("Leaves become rules of a first-match list, and these rules are none.")
    if not tree.children:
        raise OptionError("Split the tree first.")
    left, rules = figures.rows_of(DEFAULT_ID), list[Rule]()
    for place, rows in _with_rows(tree, figures, rule_set):
        outcome = outcome_for(figures, rows)
        is_idle = outcome == rule_set.default.outcome or not (rows & left).any()
        if not (place.node.children or (rule_set.rules and is_idle)):
            rules.append(Rule(next_id(rule_set) + len(rules), intersected(place.path), outcome))
    if not rules:
        raise OptionError("After the rules that there are, these leaves would change no row.")
    return replace(rule_set, rules=(*rule_set.rules, *rules))


def outcome_for(figures: Figures, rows: Flags) -> Label | None:
    rule_set, table = figures.rule_set, figures.rows
    if not (sought := rule_set.sought):
        return table.best_outcome(rows)
    flagging = sought.actions if rule_set.gives_actions else (sought.label,)
    if (table.sums(figures.aim, rows).training.rate or 0) > (figures.whole.training.rate or 0):
        return flagging[-1]
    others = (rule_set.default.outcome, *rule_set.classes)
    return next((one for one in others if one not in flagging), flagging[-1])


def _with_rows(
    tree: HandNode, figures: Figures, columns: RuleSet
) -> Iterator[tuple[PlacedNode, Flags]]:
    nodes = placed(tree)
    return zip(nodes, figures.rows.meeting(columns, [one.path for one in nodes]), strict=True)
