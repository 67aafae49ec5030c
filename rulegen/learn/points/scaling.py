"""From fitted weights to a scorecard: whole points on the usual scale."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.sources.recounting import numbered
from rulegen.learn.tree.cases import Cases
from rulegen.rules.characteristics import Heading
from rulegen.rules.columns import Column, Label
from rulegen.rules.conditions import values_of
from rulegen.rules.factors import FACTOR_STEP
from rulegen.rules.losses import SQUARED, Loss
from rulegen.rules.policies import POINTS
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_POINTS, Link, Scale, Score
from rulegen.table.training import TrainingSet

# By the convention of credit scoring, 20 more points double the odds. Even odds lie at 500, which
# is a judgement. Nothing keeps a total above zero, but it is negative only at odds below 1 in 2^25.
POINTS_TO_DOUBLE, EVEN_ODDS = 20.0, 500.0
# For a numeric target, one point is the largest power of ten of which a standard deviation holds at
# least this many. It is a judgement of how fine the points should be.
_POINTS_IN_A_DEVIATION = 20


class Scaling(NamedTuple):
    """points = round(weight * `per_weight`). `step` is as in `Scale`."""

    training: TrainingSet
    step: float
    per_weight: float
    multiplies: bool = False

    @classmethod
    def of(cls, cases: Cases, given: float | None, loss: Loss = SQUARED) -> "Scaling":
        """A weight of 1 is a unit of log odds, a number's standard deviation, or the factor e."""
        if loss.power:
            return cls(cases.training, FACTOR_STEP, FACTOR_STEP / math.log(2), multiplies=True)
        targets, step = cases.training.outcomes, given or POINTS_TO_DOUBLE
        if not cases.is_regression:
            return cls(cases.training, step, step / math.log(2))
        if not given:
            # The second bound keeps the largest target within a hundredth of the most points.
            finest = max(
                targets.std() / _POINTS_IN_A_DEVIATION, np.abs(targets).max() / MOST_POINTS * 100
            )
            step = float(f"1e{math.floor(math.log10(finest or 1))}")
        deviation = float(cases.targets.std() * np.ptp(targets)) or 1
        return cls(cases.training, step, deviation / step)

    def scorecard(
        self, rules: list[Rule], headings: list[Heading], intercepts: dict[Label | None, float]
    ) -> RuleSet:
        """`intercepts` has each score's fitted intercept, which becomes its base."""
        training = self.training
        even = EVEN_ODDS if training.classes else 0.0
        at_zero = even if training.classes else float(training.outcomes.min()) / self.step
        if self.multiplies:
            at_zero = math.log(training.outcomes.mean()) * self.per_weight
        link = Link.FACTORS if self.multiplies else Link.USUAL
        scores = tuple(
            Score(label, round(at_zero + intercept * self.per_weight), even)
            for label, intercept in intercepts.items()
        )
        unscored = [label for label in training.classes if label not in intercepts]
        # With one score, the default is the other class, which rows below the cut-off get. With
        # several scores or a number it decides nothing, and is the first class or 0.
        default = (*unscored, *training.classes, 0.0)[0]
        return RuleSet(
            numbered(rules),
            Rule(DEFAULT_ID, (), default),
            tuple(_with_named_categories(one, rules, training) for one in training.inputs),
            training.classes,
            training.target,
            POINTS,
            target_markers=training.target_markers,
            scale=Scale(scores, self.step, round(EVEN_ODDS) if unscored else None, link),
            lets=training.lets,
            headings=tuple(headings),
        )


def _with_named_categories(column: Column, rules: list[Rule], training: TrainingSet) -> Column:
    """The column without the categories that are too rare for a bin, which ANY OTHER would take in.

    One that a derived value uses keeps them all, as they may tell how its codes are padded.
    """
    tests = (test for rule in rules if not rule.conditions[1:] for test in rule.conditions)
    named = {value for test in tests if test.column == column.name for value in values_of(test)}
    known = training.derivations
    if not named or any(column.name in known.inputs_of(name) for name in known.definitions):
        return column
    kept = tuple(category for category in column.categories if category in named)
    return (
        column if kept == column.categories else replace(column, categories=kept, has_others=True)
    )
