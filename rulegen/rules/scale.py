"""What a scorecard's totals start from, and what they mean."""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

from rulegen.rules.columns import Label
from rulegen.rules.factors import factor_of
from rulegen.rules.sloping import Slope
from rulegen.support.wording import in_full

# A total of even odds that follows from other odds is rounded to this many decimals, so that it
# prints briefly in exports and gives the stated total back exactly.
_EVEN_DIGITS = 6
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
    """

    label: Label | None
    base: int
    even: float = 0.0
    odds: float = 1.0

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
    """

    scores: tuple[Score, ...]
    step: float
    cut_off: int | None = None
    link: Link = Link.USUAL
    actions: tuple[Tier, ...] = ()
    never_negative: bool = False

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

    def shown(self, points: int, slope: Slope | None = None) -> str:
        """For people: "+20", "×1.15", or "+20, plus 2 for each 100 above 500"."""
        text = f"×{factor_of(points):,.12g}" if self.multiplies else f"{points:+d}"
        return f"{text}, {self.shown_slope(slope)}" if slope else text

    def shown_slope(self, slope: Slope) -> str:
        step = f"{'minus' if slope.votes < 0 else 'plus'} {abs(slope.votes)}"
        if self.multiplies:
            step = f"times {factor_of(slope.votes):.12g}"
        return f"{step} for each {in_full(slope.each)} above {in_full(slope.start)}"

    def shown_base(self, score: Score) -> str:
        return in_full(factor_of(score.base)) if self.multiplies else str(score.base)

    def position_of(self, label: Label | None) -> int:
        """The score that a rule with this outcome adds to."""
        return [score.label for score in self.scores].index(label) if self.scores[1:] else 0
