"""A model as a rule set: one tree as a first-match list, and an ensemble as points."""

import math
from typing import Any

import numpy as np

from rulegen.load.models.leaves import Leaves
from rulegen.load.models.model import Model, RawScore, refusal
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.policies import POINTS
from rulegen.rules.rule import DEFAULT_ID, Rule, Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Link, Scale, Score
from rulegen.rules.validity import MOST_POINTS, MOST_SCORES

# Each leaf is a rule, and so many take about a gigabyte.
MOST_LEAVES = 1_000_000
# Rounding to whole points then moves a probability by less than 1e-10 for each tree.
_POINTS_TO_DOUBLE = 1e9
# Every number up to 16 divides it, so the shares of small leaves are exact, and a tie stays one.
_POINTS_OF_A_TREE = 720_720 * 100


def as_list(estimator: Any, model: Model, leaves: Leaves, target: str | None) -> RuleSet:
    tree, classes = estimator.tree_, model.classes

    def rule(number: int, node: int, tests: tuple[Condition, ...]) -> Rule:
        value, rows = tree.value[node, 0], int(tree.n_node_samples[node])
        if not classes:
            return Rule(number, tests, float(value[0]), statistics=Statistics(rows))
        weights = value / value.sum() * tree.weighted_n_node_samples[node]
        # Counts lose their rounding error, and other weights keep every digit.
        is_count = np.allclose(weights, weights.round(), rtol=1e-12, atol=0)
        statistics = Statistics(rows, tuple((weights.round() if is_count else weights).tolist()))
        at = int(model.cut_off.is_met(value[1] / value.sum()) if model.cut_off else value.argmax())
        return Rule(number, tests, classes[at], statistics=statistics)

    *others, last = leaves.of(model.trees[0])
    rules = tuple(rule(number, *leaf) for number, leaf in enumerate(others, start=1))
    default = rule(DEFAULT_ID, last[0], ())
    return RuleSet(rules, default, leaves.columns, classes, target, smoothed=not classes)


def check_trees(model: Model) -> None:
    if not model.trees:
        raise refusal("A model without trees")
    for tree in model.trees:
        # In a damaged file, a path could lead in a circle.
        children = [0, *(child for split in tree.splits.values() for child in split[1:3])]
        if len(set(children)) < len(children):
            raise refusal("A tree in which two paths meet")
        if not all(child in tree.splits or child in tree.leaves for child in children):
            raise refusal("A tree in which a path leads to no leaf")
        if not all(0 <= split.feature < model.n_features for split in tree.splits.values()):
            raise refusal("A tree that tests a feature that its model does not have")
        if not all(map(math.isfinite, (*tree.leaves.values(), *model.bases))):
            raise refusal("A tree with a leaf that is no finite number")
    if len(model.classes) == 1 or len(model.classes) > MOST_SCORES:
        raise refusal(
            f"An ensemble of {len(model.classes)} classes", f"It takes 2 to {MOST_SCORES}."
        )
    if (n_leaves := sum(len(tree.leaves) for tree in model.trees)) > MOST_LEAVES:
        raise _too_large(f"{n_leaves:,}")


def as_points(model: Model, leaves: Leaves, target: str | None) -> RuleSet:
    classes = model.classes
    labels: tuple[Label | None, ...] = classes[len(classes) == 2 :] or (None,)
    step, for_one, link = _units(model)

    def points(value: float) -> int:
        rounded = round(value * for_one)
        # A value that would tip even odds in the library must not be rounded away.
        tips = model.output is RawScore.LOG_ODDS and value and abs(value) >= model.least_log_odds
        return int(math.copysign(1, value)) if tips and not rounded else rounded

    rules: list[Rule] = []
    # The trees of one class stand together, as their sum does in every export.
    for tree in sorted(model.trees, key=lambda tree: tree.score):
        outcome = 0.0 if labels[0] is None else labels[tree.score]
        for node, tests in leaves.of(tree):
            rules.append(Rule(len(rules) + 1, tests, outcome, points(tree.leaves[node])))
            if len(rules) > MOST_LEAVES:
                raise _too_large("more")
    # A point for each class keeps a forest's totals from all being zero, whatever is edited.
    least = int(link is Link.SHARES and len(labels) > 1)
    scores = tuple(
        Score(label, points(base) + least) for label, base in zip(labels, model.bases, strict=True)
    )
    return RuleSet(
        tuple(rules),
        Rule(DEFAULT_ID, (), (*classes, 0.0)[0]),
        leaves.columns,
        classes,
        target,
        POINTS,
        scale=Scale(scores, step, _cut_off(model, for_one) if len(classes) == 2 else None, link),
    )


def _cut_off(model: Model, for_one: float) -> int:
    """The least total of the second class. `for_one` is the points for a sum of 1."""
    is_share = model.output is RawScore.PROBABILITY
    if model.cut_off is None:
        # A forest gives a tie to the first class.
        return int(for_one) // 2 + 1 if is_share else math.ceil(model.least_log_odds * for_one)
    share, inclusive = model.cut_off
    # A tuned threshold is often some row's own probability. Each leaf is rounded by up to half a
    # point, so this margin keeps such a row on the side that the wrapper gives a tie.
    margin = (len(model.trees) + 1) / 2
    total = for_one * (share if is_share else math.log(share / (1 - share)))
    return math.ceil(total - margin if inclusive else total + margin)


def _units(model: Model) -> tuple[float, float, Link]:
    """The scale's step, the points for a sum of 1, and the link."""
    if model.output is RawScore.PROBABILITY:
        certainty = float(_POINTS_OF_A_TREE * len(model.trees) // len(model.bases))
        return certainty, certainty, Link.SHARES
    if model.output is not RawScore.NUMBER:
        link = Link.USUAL if model.classes else Link.DOUBLING
        return _POINTS_TO_DOUBLE, _POINTS_TO_DOUBLE / math.log(2), link
    # No rule may pass the limit on points, and no total what a double holds exactly.
    sizes = [abs(model.bases[0]), *(max(map(abs, tree.leaves.values())) for tree in model.trees)]
    finest = max(max(sizes), sum(sizes) / 1000) / MOST_POINTS
    step = float(f"1e{math.ceil(math.log10(finest or 1))}")
    return step, 1 / step, Link.USUAL


def _too_large(count: str) -> Exception:
    return refusal(
        f"A model of over {MOST_LEAVES:,} leaves",
        f"This one has {count}, counting a forest's once for each score. Fit fewer or smaller "
        "trees, or use distill.",
    )
