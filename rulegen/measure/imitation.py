"""How closely rules imitate a model, on rows that they were not learned from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.support.arrays import is_missing
from rulegen.support.rates import Rate
from rulegen.support.wording import formatted


@dataclass(frozen=True)
class Imitation:
    """`agreement` is the share of the held-out `rows` on which both predict the same class.

    In regression it is the share of the variance of the model's predictions that the rules explain.
    `baseline` is what one answer for all rows would reach. Where there are labels, `model_score`
    and `rules_score` are each one's accuracy or, in regression, its RMSE.
    """

    rows: int
    agreement: float
    baseline: float
    is_regression: bool
    model_score: float | None = None
    rules_score: float | None = None

    def __str__(self) -> str:
        opening = f"On {self.rows:,} held-out rows, these rules"
        if self.is_regression:
            lines = [f"{opening} explain {self.agreement:.1%} of the model's variance."]
        else:
            rate = Rate.of(self.agreement * self.rows, self.rows)
            assert rate, "Some rows are held out."
            lines = [
                f"{opening} agree with the model on {self.agreement:.1%} "
                f"({rate.low:.1%} to {rate.high:.1%}).",
                f"One answer for all rows would agree on {self.baseline:.1%}.",
            ]
        if self.model_score is not None and self.rules_score is not None:
            measure, form = ("RMSE", ".4g") if self.is_regression else ("accuracy", ".1%")
            lines += [
                f"Their {measure} is {formatted(self.rules_score, form)}, and the model's is "
                f"{formatted(self.model_score, form)}.",
                "If the model has learned from these rows, that flatters it.",
            ]
        return "\n".join(lines)


def imitation_of(
    ours: NDArray[Any], theirs: NDArray[Any], labels: NDArray[Any] | None, is_regression: bool
) -> Imitation:
    if is_regression:
        unexplained, baseline = np.mean((ours - theirs) ** 2), 0.0
        agreement = 1 - unexplained / theirs.var() if theirs.var() else float(not unexplained)
    else:
        ours, theirs = ours.astype(object), theirs.astype(object)
        agreement = np.mean(ours == theirs)
        baseline = max(np.mean(theirs == label) for label in set(theirs))
    known = [] if labels is None else [at for at, y in enumerate(labels) if not is_missing(y)]

    def score(predictions: NDArray[Any]) -> float | None:
        if labels is None or not known:
            return None
        if is_regression:
            return float(np.mean((predictions[known] - labels[known].astype(float)) ** 2) ** 0.5)
        return float(np.mean(predictions[known] == labels[known]))

    return Imitation(
        len(ours), float(agreement), float(baseline), is_regression, score(theirs), score(ours)
    )
