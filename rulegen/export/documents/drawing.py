"""A tree as indented text, Graphviz DOT or SVG."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich.cells import cell_len

from rulegen.export.templating import fill
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.spelling import spell_condition, spell_name, spell_value
from rulegen.support.errors import look_up

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#999999")
_BOX_CHARACTERS = 46
_CHARACTER, _LINE, _PADDING, _GAP_ACROSS, _GAP_DOWN, _MARGIN = 7.3, 16, 8, 32, 10, 12
# The title's letters are so many times the size of the others.
_TITLE_SIZE = 4 / 3
_OTHERS = "* also takes missing and unseen values that no branch names"
_INDEX = "The index is a node's {} against that of all rows, which is 100."


@dataclass(frozen=True)
class DrawnNode:
    """A drawing lists its nodes depth first. `parent` is a position in that list.

    `column` and `score` describe the node's own test, and are empty in a leaf. `draw` adds the
    `number`, and the `comparison` with the root.
    """

    parent: int | None
    depth: int
    condition: Condition | None
    takes_others: bool
    outcome: Label | None
    weight: float
    class_weights: dict[Label, float]
    column: str | None
    score: str
    number: int = 0
    comparison: str = ""

    @property
    def branch(self) -> str:
        if self.condition is None:
            return "all rows"
        return spell_condition(self.condition) + " *" * self.takes_others

    @property
    def result(self) -> str:
        counts = ", ".join(
            f"{spell_value(label)} {_count(weight)}"
            for label, weight in self.class_weights.items()
            if _count(weight) != "0"
        )
        rows = f"{_count(self.weight)} row{'' if self.weight == 1 else 's'}"
        return f"{spell_value(self.outcome)} ({rows}{': ' if counts else ''}{counts})"

    @property
    def test(self) -> str:
        score = f", {self.score}" * bool(self.score)
        return "" if self.column is None else f"split on {spell_name(self.column)}{score}"

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The text of its box, each line with the part that it belongs to."""
        parts = {
            "number": f"Node {self.number}",
            "branch": self.branch,
            "result": f"→ {self.result}",
            "comparison": self.comparison,
            "test": self.test,
        }
        return [
            (part, line)
            for part, text in parts.items()
            for line in textwrap.wrap(text, _BOX_CHARACTERS, break_on_hyphens=False)
        ]


def _comparison(node: DrawnNode, root: DrawnNode, label: Label | None) -> str:
    """The node's share of the rows, and its index: 100 * its rate or mean / that of all rows."""
    parts = [f"{node.weight / root.weight:.1%} of all"]
    label = node.outcome if label is None else label
    own = whole = 0.0
    if label is not None and label in root.class_weights and node.weight:
        own, whole = (one.class_weights[label] / one.weight for one in (node, root))
        parts.append(f"{own:.1%} {spell_value(label)}")
    elif node.weight and isinstance(node.outcome, float) and isinstance(root.outcome, float):
        own, whole = node.outcome, root.outcome
    if whole > 0 and own >= 0:
        parts.append(f"index {100 * own / whole:.0f}")
    return ", ".join(parts)


def _count(weight: float) -> str:
    return f"{weight:,.1f}".removesuffix(".0")


def _text(nodes: Sequence[DrawnNode], title: str, legend: list[str]) -> str:
    last_child = {node.parent: position for position, node in enumerate(nodes)}
    stems, indents = [""], [""]
    for position, node in enumerate(nodes):
        if node.parent is not None:
            is_last = last_child[node.parent] == position
            stems.append(indents[node.parent] + ("└─ " if is_last else "├─ "))
            indents.append(indents[node.parent] + ("   " if is_last else "│  "))
    return fill(
        "tree/tree.txt.j2", nodes=list(zip(stems, nodes, strict=True)), title=title, legend=legend
    )


def _dot(nodes: Sequence[DrawnNode], title: str, legend: list[str]) -> str:
    def quoted(lines: list[str]) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
        return '"' + "".join(line.translate(escapes) + "\\l" for line in lines) + '"'

    return fill("tree/tree.dot.j2", nodes=nodes, quoted=quoted, title=title, legend=legend)


class _Box(NamedTuple):
    node: DrawnNode
    x: int
    y: int
    width: int
    height: int

    @property
    def bars(self) -> list[tuple[float, float, str]]:
        """The start, length and colour of each class's share of the box's width."""
        bars, start = [], float(self.x)
        for index, weight in enumerate(self.node.class_weights.values()):
            if weight:
                length = self.width * weight / self.node.weight
                bars.append((round(start, 1), round(length, 1), _colour(index)))
                start += length
        return bars


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _boxes(nodes: Sequence[DrawnNode], top: int) -> list[_Box]:
    """Left to right: a column for each depth, and each test level with its first branch."""
    widths: dict[int, int] = {}
    for node in nodes:
        width = round(_CHARACTER * max(cell_len(line) for _, line in node.lines)) + 2 * _PADDING
        widths[node.depth] = max(widths.get(node.depth, 0), width)
    boxes: list[_Box] = []
    bottom = top
    for position, node in enumerate(nodes):
        x, y = _MARGIN, bottom + _GAP_DOWN
        if node.parent is not None:
            parent = boxes[node.parent]
            x = parent.x + parent.width + _GAP_ACROSS
            y = parent.y if position == node.parent + 1 else y
        boxes.append(_Box(node, x, y, widths[node.depth], _LINE * len(node.lines) + 2 * _PADDING))
        bottom = max(bottom, y + boxes[-1].height)
    return boxes


def _svg(nodes: Sequence[DrawnNode], title: str, legend: list[str]) -> str:
    boxes, keys, end = _boxes(nodes, _MARGIN + _LINE * (len(legend) + 3)), [], _MARGIN
    for index, label in enumerate(map(spell_value, nodes[0].class_weights)):
        keys.append((end, _colour(index), label))
        end += round(_CHARACTER * cell_len(label)) + 2 * _LINE
    longest = max(_TITLE_SIZE * cell_len(title), *map(cell_len, legend))
    rights = (end, round(_CHARACTER * longest) + _MARGIN, *(b.x + b.width for b in boxes))
    size = max(rights) + _MARGIN, max(box.y + box.height for box in boxes) + _MARGIN
    return fill(
        "tree/tree.svg.j2",
        boxes=boxes,
        keys=keys,
        size=size,
        title=title,
        legend=legend,
        line_height=_LINE,
        padding=_PADDING,
        margin=_MARGIN,
        gap=_GAP_ACROSS,
    )


_DRAWINGS: dict[str, Callable[[Sequence[DrawnNode], str, list[str]], str]] = {
    "text": _text,
    "dot": _dot,
    "svg": _svg,
}


def draw(
    nodes: Sequence[DrawnNode], format: str, target: str | None, label: Label | None = None
) -> str:
    """Each node shows its rate of the class `label`.

    By default that is the rarer of two classes or, if there are more, the node's own.
    """
    root = nodes[0]
    if label is None and len(root.class_weights) == 2:
        label = min(root.class_weights, key=root.class_weights.__getitem__)
    numbered = [
        replace(node, number=number, comparison=_comparison(node, root, label))
        for number, node in enumerate(nodes, 1)
    ]
    title = "Decision tree" + ("" if target is None else f" for {spell_name(target)}")
    legend = [_INDEX.format("rate" if root.class_weights else "mean")]
    legend += [_OTHERS] * any(node.takes_others for node in nodes)
    return look_up("tree format", format, _DRAWINGS)(numbered, title, legend)
