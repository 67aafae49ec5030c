"""A model as a rule set: one tree as a first-match list, and an ensemble as points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from rulegen.load.models.calibration import in_points
from rulegen.load.models.leaves import Leaves
from rulegen.load.models.linear_cards import LinearCard, WeightedBin
from rulegen.load.models.model import Model, RawScore, refusal
from rulegen.rules.characteristics import Heading
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.curves import TIE
from rulegen.rules.lines import LinearTerm
from rulegen.rules.points import scale_of
from rulegen.rules.policies import POINTS
from rulegen.rules.rule import DEFAULT_ID, Rule, Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_POINTS, MOST_SCORES, Link, Scale, Score

# Each leaf is a rule, and so many take about a gigabyte.
MOST_LEAVES = 1_000_000
# Rounding to whole points then moves a probability by less than 1e-10 for each tree.
_POINTS_TO_DOUBLE = 1e9
# With fewer points than this, their rounding could show in the sixth digit.
_LEAST_POINTS_TO_DOUBLE = 1e8
# An isotonic calibration can be a million times as steep as the model, and so magnify rounding.
_POINTS_TO_DOUBLE_IF_STEEP = 1e12
# A linear term's points are this much coarser than a leaf's. They then follow the model to values
# that are about a million times its usual size, and still have nine digits.
_ROOM_FOR_LINEAR_TERMS = 100
# Exports write a characteristic of more bins than this rule by rule.
_MOST_BINS = 100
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
    if not (model.trees or model.is_card):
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


def as_points(model: Model, terms: Leaves | LinearCard, target: str | None) -> RuleSet:
    classes = model.classes
    labels: tuple[Label | None, ...] = classes[len(classes) == 2 :] or (None,)
    parts = range(1, model.n_parts + 1) if model.n_parts > 1 else [0]
    owners = [(label, part) for part in parts for label in labels]
    sizes = [max(map(abs, tree.leaves.values())) for tree in model.trees]
    step, for_one, link = _units(model, terms.sizes if isinstance(terms, LinearCard) else sizes)

    def points(value: float) -> int:
        rounded = round(value * for_one)
        # A value that would tip even odds in the library must not be rounded away.
        tips = model.output is RawScore.LOG_ODDS and value and abs(value) >= model.least_log_odds
        return int(math.copysign(1, value)) if tips and model.trees and not rounded else rounded

    rules: list[Rule] = []
    for score, tests, value, line in _bins(model, terms):
        label, part = owners[score]
        slope = line and LinearTerm(float(f"{line.rate * for_one:.15g}"), line.start)
        outcome = 0.0 if label is None else label
        rules.append(Rule(len(rules) + 1, tests, outcome, points(value), slope=slope, part=part))
        if len(rules) > MOST_LEAVES:
            raise _too_large("more")
    # A point for each class keeps a forest's totals from all being zero, whatever is edited.
    # A logarithm would magnify that point, and needs none.
    has_logarithm = any(curve.of_log_odds for curve in model.curves)
    least = int(link is Link.SHARES and len(labels) > 1 and not has_logarithm)
    curves = [in_points(curve, for_one) for curve in model.curves]
    scores = tuple(
        Score(label, points(base) + least, part=part, curve=curve)
        for (label, part), base, curve in zip_longest(owners, model.bases, curves)
    )
    scale = Scale(scores, step, link=link, is_normalised=model.is_normalised)
    if len(classes) == 2 and model.curves:
        share, inclusive = model.cut_off or (0.5, False)
        scale = replace(scale, least_probability=share - TIE if inclusive else share + TIE)
    elif len(classes) == 2:
        scale = replace(scale, cut_off=_cut_off(model, for_one))
    default = Rule(DEFAULT_ID, (), (*classes, 0.0)[0])
    card = RuleSet(tuple(rules), default, terms.columns, classes, target, POINTS, scale=scale)
    return _with_headings(card) if model.is_card and model.n_parts == 1 else card


def _bins(model: Model, terms: Leaves | LinearCard) -> Iterator[WeightedBin]:
    """Those of one score stand together, as their sum does in every export."""
    if isinstance(terms, LinearCard):
        yield from terms.bins
        return
    for tree in sorted(model.trees, key=lambda tree: tree.score):
        for node, tests in terms.of(tree):
            yield WeightedBin(tree.score, tests, tree.leaves[node])


def _with_headings(card: RuleSet) -> RuleSet:
    """The card with CHARACTERISTIC lines. One with very many bins is quicker to score as trees."""
    scale, found = scale_of(card), card.characteristics
    if card.trees and (
        any(one.columns[1:] or len(one.rules) > _MOST_BINS for one in found)
        or not all(one.is_binned for one in found)
    ):
        return card
    headings = tuple(
        Heading(
            tuple(column.name for column in one.columns), one.label if scale.scores[1:] else None
        )
        for one in found
    )
    return replace(card, headings=headings)


def _cut_off(model: Model, for_one: float) -> int:
    """The least total of the second class. `for_one` is the points for a sum of 1."""
    is_share = model.output is RawScore.PROBABILITY
    if model.cut_off is None:
        # A forest gives a tie to the first class.
        return int(for_one) // 2 + 1 if is_share else math.ceil(model.least_log_odds * for_one)
    share, inclusive = model.cut_off
    # A tuned threshold is often some row's own probability. Each leaf is rounded by up to half a
    # point, so this margin keeps such a row on the side that the wrapper gives a tie.
    margin = (len(model.trees) + 1) / 2 + len(model.coefficients)
    total = for_one * (share if is_share else math.log(share / (1 - share)))
    return math.ceil(total - margin if inclusive else total + margin)


def _units(model: Model, sizes: Sequence[float]) -> tuple[float, float, Link]:
    """The scale's step, the points for a sum of 1, and the link. `sizes` are those of the terms."""
    if model.output is RawScore.PROBABILITY:
        certainty = float(_POINTS_OF_A_TREE * len(model.trees) // len(model.bases))
        return certainty, certainty, Link.SHARES
    # No rule may pass the limit on points, and no total what a double holds exactly.
    finest = max(*map(abs, model.bases), *sizes, sum(sizes) / 1000) / MOST_POINTS
    if model.output is not RawScore.NUMBER:
        link = Link.USUAL if model.classes else Link.DOUBLING
        step = _POINTS_TO_DOUBLE_IF_STEEP if _is_steep(model) else _POINTS_TO_DOUBLE
        while step * finest > math.log(2):
            step /= 10
        if step < _LEAST_POINTS_TO_DOUBLE:
            raise refusal(
                f"A model with a term of {finest * MOST_POINTS:.0e} in its logarithm or log odds",
                "Points cannot hold that beside the small ones. Such a fit has usually diverged, "
                "so fit it with more regularisation.",
            )
        return step, step / math.log(2), link
    finest *= _ROOM_FOR_LINEAR_TERMS if model.coefficients else 1
    step = float(f"1e{math.ceil(math.log10(finest or 1))}")
    return step, 1 / step, Link.USUAL


def _is_steep(model: Model) -> bool:
    return any(curve.knots[2:] for curve in model.curves)


def _too_large(count: str) -> Exception:
    return refusal(
        f"A model of over {MOST_LEAVES:,} leaves",
        f"This one has {count}, counting a forest's once for each score. Fit fewer or smaller "
        "trees, or use distill.",
    )
