"""Calibration curves, which turn what a model says into a probability that can be trusted.

A calibrated model may be the mean of several parts, each with its own trees and curves:

    1. In each part, each score's curve maps its total, or its probability, to a new probability.
    2. With three or more classes, a part's new probabilities are divided by their sum.
    3. A class's probability is its mean over the parts.
"""

import math
from typing import NamedTuple

import numpy as np

from rulegen.support.arrays import Floats, Ints
from rulegen.support.errors import RuleError

# Curves have level stretches, so classes often tie. Probabilities as near as this count as equal,
# which keeps an engine's rounding from deciding such a row.
TIE = 1e-9
# This is added to each probability before step 2, so that if all are 0, they come out equal.
NEARLY_IMPOSSIBLE = 1e-200
# The odds are then within 2 ^ 500, which every engine can compute.
MOST_LOG_ODDS = 340
# A double tells no probability from 1 beyond this.
_MOST_RAW_LOG_ODDS = 37
# Each knot is a term of a sum, and SQLite nests an expression 1,000 deep.
_MOST_KNOTS = 800


class CalibrationCurve(NamedTuple):
    """Straight lines between the (x, y) `knots`, and level beyond them.

    x is the score's total or, if `of_probability`, its uncalibrated probability. y is the new
    probability or, if `in_log_odds`, the natural logarithm of its odds. So isotonic regression has
    many knots, and Platt scaling has two in log odds. If `of_log_odds`, x is the logarithm of its
    class's uncalibrated odds against all others, and the curve is one line in log odds.
    """

    knots: tuple[tuple[float, float], ...]
    of_probability: bool = False
    in_log_odds: bool = False
    of_log_odds: bool = False

    def __call__(self, values: Floats | Ints) -> Floats:
        xs, ys = np.array(self.knots).T
        found: Floats = np.interp(values.astype(np.float64), xs, ys)
        return 1 / (1 + np.exp(-found)) if self.in_log_odds else found

    @property
    def is_of_total(self) -> bool:
        return not (self.of_probability or self.of_log_odds)

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest probability that it gives."""
        given = self(np.array([x for x, _ in self.knots]))
        return float(given.min()), float(given.max())


def check_curve(curve: CalibrationCurve) -> None:
    knots = curve.knots
    if not 2 <= len(knots) <= _MOST_KNOTS:
        raise RuleError(f"A calibration has from 2 to {_MOST_KNOTS} pairs.", "bad-value")
    if curve.of_log_odds and (
        knots[2:] or not curve.in_log_odds or max(abs(x) for x, _ in knots) > _MOST_RAW_LOG_ODDS
    ):
        limit = _MOST_RAW_LOG_ODDS
        message = f"FROM LOG ODDS goes TO LOG ODDS, with two pairs that start within ±{limit}."
        raise RuleError(message, "bad-value")
    least, most = (-MOST_LOG_ODDS, MOST_LOG_ODDS) if curve.in_log_odds else (0, 1)
    before = -math.inf
    for number, (x, y) in enumerate(knots, 1):
        if not before < x < math.inf:
            problem = "must start with a higher number than the pair before"
        elif curve.of_probability and not 0 <= x <= 1:
            problem = "must start with a probability, from 0 to 1"
        elif not least <= y <= most:
            problem = f"must end with a value from {least} to {most}"
        else:
            before = x
            continue
        raise RuleError(f"Pair {number} of this calibration {problem}.", "bad-value")
