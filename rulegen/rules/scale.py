"""What a scorecard's totals start from, and what they mean."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from rulegen.rules.columns import Label
from rulegen.rules.curves import CalibrationCurve
from rulegen.rules.factors import factor_of
from rulegen.rules.lines import LinearTerm
from rulegen.rules.rule import Rule
from rulegen.rules.sloping import Slope
from rulegen.rules.spelling import spell_value
from rulegen.support.wording import in_full

# A total of even odds that follows from other odds is rounded to this many decimals, so that it
# prints briefly in exports and gives the stated total back exactly.
_EVEN_DIGITS = 6
# Sums of such points stay exact in a double.
MOST_POINTS = 10**12
# Odds within so many doublings can be computed and added in every engine.
MOST_DOUBLINGS = 500
# In SQL each class's probability repeats every score's odds, so a query grows with their square.
MOST_SCORES = 40
MULTIPLYING = "The prediction is the base times the factor of every rule that matches the row."


class Link(Enum):
    """What `step` points do. Forests and some boosted models need SHARES and DOUBLING."""

    # They double the odds or, in regression, each point is worth `step`.
    USUAL = "usual"
    # They mean certainty, so a probability is a share of them.
    SHARES = "shares"
    # They double the predicted number, which is 1 at no points.
    DOUBLING = "doubling"
    # The same, where people read and write factors in place of the points: see factors.py.
    FACTORS = "factors"


@dataclass(frozen=True)
class Score:
    """The total of one class, or of a number. At the total `even`, the class's odds are even.

    A team states its scale by other `odds`, as in "600 points mean 50 to 1". They change no answer.
    In a calibrated model, each score has a `curve`, and each `part` has its own scores.
    """

    label: Label | None
    base: int
    even: float = 0.0
    odds: float = 1.0
    part: int = 0
    curve: CalibrationCurve | None = None

    def anchor(self, step: float) -> float:
        """The total at which the class has the stated `odds`."""
        if self.odds == 1:
            return self.even
        return round(self.even + step * math.log2(self.odds), _EVEN_DIGITS - 1)

    def anchored(self, total: float, step: float) -> "Score":
        """The score with its stated `odds` at this total."""
        if self.odds == 1:
            return replace(self, even=total)
        even = round(total, _EVEN_DIGITS - 1) - step * math.log2(self.odds)
        return replace(self, even=round(even, _EVEN_DIGITS))


class Tier(NamedTuple):
    """From the total `least` up, a row gets this outcome, unless it reaches a higher cut-off."""

    least: int
    outcome: Label


@dataclass(frozen=True)
class Scale:
    """`step` points double the odds or, in regression, a point is worth `step`, as `link` says.

    Two classes have one score, whose class is predicted from the `cut_off` up. With more scores,
    the highest total wins. A card that gives `actions` has a cut-off for each, the highest first.
    If a number is `never_negative`, a total below 0 predicts 0.

    In a calibrated model, probabilities decide in place of totals, as curves.py describes. Two
    classes then have a `least_probability` for a cut-off. Unless it `is_normalised`, each class
    keeps the probability that its own curve gives, as in a one-versus-all model.
    """

    scores: tuple[Score, ...]
    step: float
    cut_off: int | None = None
    link: Link = Link.USUAL
    actions: tuple[Tier, ...] = ()
    never_negative: bool = False
    least_probability: float | None = None
    is_normalised: bool = True

    @property
    def is_calibrated(self) -> bool:
        return any(score.curve for score in self.scores)

    @cached_property
    def parts(self) -> list[list[int]]:
        """The positions of each part's scores. Most models have one part."""
        numbers = [score.part for score in self.scores]
        return [
            [at for at, own in enumerate(numbers) if own == number]
            for number in dict.fromkeys(numbers)
        ]

    @property
    def verdict(self) -> str:
        """How a class follows from the totals if they have no cut-off, in a sentence or two."""
        if not self.is_calibrated:
            return "The highest total wins."
        mean = f", and the {len(self.parts)} parts' are averaged" * bool(self.parts[1:])
        winner = "The likeliest class wins."
        if (least := self.least_probability) is not None:
            label = spell_value(self.scores[0].label)
            winner = f"From a probability of {least:.10g} the prediction is {label}."
        return f"A calibration curve gives each probability{mean}. {winner}"

    @property
    def cut_offs(self) -> tuple[Tier, ...]:
        """Those of the actions, or else the one of two classes. The default takes lower totals."""
        label = self.scores[0].label
        if self.cut_off is None or label is None:
            return self.actions
        return (Tier(self.cut_off, label),)

    @property
    def is_shares(self) -> bool:
        return self.link is Link.SHARES

    @property
    def is_doubling(self) -> bool:
        return self.link in (Link.DOUBLING, Link.FACTORS)

    @property
    def multiplies(self) -> bool:
        return self.link is Link.FACTORS

    @property
    def meaning(self) -> str:
        """What the step does, in a sentence."""
        if self.is_shares:
            return f"A probability is the total over {self.step:.15g}."
        if self.multiplies:
            return MULTIPLYING
        if self.is_doubling:
            return f"The prediction is 1 at no points, and every {self.step:g} points double it."
        if self.scores[0].label is None:
            floor = ", but never below 0" * self.never_negative
            return f"The prediction is the total times {self.step:,.15g}{floor}."
        return f"Every {self.step:g} points double the odds."

    @property
    def points_for_one(self) -> float | None:
        """Dividing by 10 gives 0.3 where multiplying by 0.1 would give 0.30000000000000004."""
        return 1 / self.step if self.step < 1 and (1 / self.step).is_integer() else None

    @property
    def unit(self) -> str:
        """What each rule gives, which is also the name of the output that combines them."""
        return "factor" if self.multiplies else "points"

    def shown(self, points: int, slope: Slope | LinearTerm | None = None) -> str:
        """For people: "+20", "×1.15", or "+20, plus 2 for each 100 above 500"."""
        text = f"×{factor_of(points):,.12g}" if self.multiplies else f"{points:+d}"
        return f"{text}, {self.shown_slope(slope)}" if slope else text

    def shown_slope(self, slope: Slope | LinearTerm) -> str:
        word = "minus" if slope.votes < 0 else "plus"
        if isinstance(slope, LinearTerm):
            start = f" above {in_full(slope.start)}" * bool(slope.start)
            return f"{word} {in_full(abs(slope.rate))} per unit{start}"
        step = f"{word} {abs(slope.votes)}"
        if self.multiplies:
            step = f"times {factor_of(slope.votes):.12g}"
        return f"{step} for each {in_full(slope.each)} above {in_full(slope.start)}"

    def shown_base(self, score: Score) -> str:
        return in_full(factor_of(score.base)) if self.multiplies else str(score.base)

    def position_of(self, rule: Rule) -> int:
        """The score that a rule adds to."""
        if not self.scores[1:]:
            return 0
        return [(score.label, score.part) for score in self.scores].index(rule.score)
