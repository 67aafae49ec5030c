"""One rule, and what is known of its training rows."""

from collections.abc import Iterable
from dataclasses import dataclass

from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition, simple_conditions
from rulegen.rules.expressions import Constant, Field
from rulegen.rules.lines import LinearTerm
from rulegen.rules.sloping import Slope, span_of

DEFAULT_ID = 0


@dataclass(frozen=True)
class Statistics:
    """The training rows that a rule decided or, under voting, that it matched.

    `class_weights` follows `RuleSet.target_classes`, and counts rows unless they had weights.
    In regression it is empty, and `mean` and `deviation` describe the target, if there are rows.
    Under voting the rules share rows, so `out_of` says how many there were.
    """

    rows: int
    class_weights: tuple[float, ...] = ()
    mean: float | None = None
    deviation: float | None = None
    out_of: int | None = None

    @property
    def is_weighted(self) -> bool:
        return bool(self.class_weights) and sum(self.class_weights) != self.rows


@dataclass(frozen=True)
class Assignment:
    """A further output of a rule, after SET. Its value is a constant, a column or a derived one."""

    name: str
    value: Constant | Field


@dataclass(frozen=True)
class Rule:
    """If all the conditions hold, then the outcome: a class, or in regression a float.

    The outcome None is "no decision". In a scorecard, `votes` are its points, and the outcome is
    the class that they are for. A `slope` adds to those points, by the row's value. In a model
    that is the mean of several parts, `part` is the number of the rule's, from 1.
    """

    id: int
    conditions: tuple[Condition, ...]
    outcome: Label | None
    votes: int = 1
    statistics: Statistics | None = None
    name: str | None = None
    comments: tuple[str, ...] = ()
    outputs: tuple[Assignment, ...] = ()
    slope: Slope | LinearTerm | None = None
    part: int = 0

    @property
    def possible_votes(self) -> list[int]:
        """What it can give a row that matches it: on a slope, from the lowest value up.

        For a linear term, these are only the two ends.
        """
        if (slope := self.slope) is None:
            return [self.votes]
        steps: Iterable[int]
        if isinstance(slope, LinearTerm):
            steps = slope.steps(slope.ends(self.conditions)).tolist()
        else:
            steps = slope.steps_within(span_of(self.conditions))
        return [self.votes + slope.votes * step for step in steps]

    @property
    def stepped_slope(self) -> Slope | None:
        """Its slope, unless that is a linear term. Only these are learned and refitted."""
        return self.slope if isinstance(self.slope, Slope) else None

    @property
    def score(self) -> tuple[Label | None, int]:
        """In a scorecard, what tells which total the rule adds to."""
        return self.outcome, self.part

    @property
    def number(self) -> float:
        """In regression, what its rows' errors are measured from. Without a decision, that is 0."""
        return float(self.outcome or 0)

    @property
    def n_conditions(self) -> int:
        return sum(condition.size for condition in simple_conditions(self.conditions))
