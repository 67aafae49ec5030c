"""What a scorecard's totals start from, and what they mean."""

from dataclasses import dataclass

from rulegen.rules.columns import Label


@dataclass(frozen=True)
class Score:
    """The total of one class, or of a number. At the total `even`, the class's odds are even."""

    label: Label | None
    base: int
    even: float = 0.0


@dataclass(frozen=True)
class Scale:
    """`step` points double the odds or, in regression, a point is worth `step`.

    Two classes have one score, whose class is predicted from the `cut_off` up. With more scores,
    the highest total wins.
    """

    scores: tuple[Score, ...]
    step: float
    cut_off: int | None = None

    @property
    def points_for_one(self) -> float | None:
        """Dividing by 10 gives 0.3 where multiplying by 0.1 would give 0.30000000000000004."""
        return 1 / self.step if self.step < 1 and (1 / self.step).is_integer() else None

    def position_of(self, label: Label) -> int:
        """The score that a rule with this outcome adds to."""
        return [score.label for score in self.scores].index(label) if self.scores[1:] else 0
