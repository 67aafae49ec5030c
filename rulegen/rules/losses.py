"""The losses that a number can be learned for: the deviances of the Tweedie family.

Each is least at the mean. They differ in how much a miss on a large amount counts, since each takes
the variance of a row to be in proportion to mean ** power.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulegen.support.arrays import Flags, Floats


@dataclass(frozen=True)
class Loss:
    """`title` is its name in a sentence, and `takes` says which values the target may have."""

    name: str
    title: str
    power: float
    takes: str

    def can_take(self, values: Floats) -> Flags:
        if self == SQUARED:
            return np.isfinite(values)
        return values > 0 if self == GAMMA else values >= 0

    @property
    def refusal(self) -> str:
        """What an error says of a value that it cannot take."""
        other = " For amounts with zeros, there is --loss tweedie." * (self == GAMMA)
        return f"does not suit the {self.title} loss, whose values must be {self.takes}.{other}"

    def deviances(self, actual: Any, means: Any) -> Floats:
        """By row, for values that it can take and, unless it is squared, means above 0.

        >>> POISSON.deviances(np.array([0.0, 2.0]), 2.0).tolist()
        [4.0, 0.0]
        """
        if self == SQUARED:
            halves: Floats = (actual - means) ** 2 / 2
        elif self == POISSON:
            halves = actual * np.log(np.where(actual > 0, actual / means, 1)) - actual + means
        elif self == GAMMA:
            halves = actual / means - 1 - np.log(actual / means)
        else:
            halves = 2 * (np.sqrt(actual) - np.sqrt(means)) ** 2 / np.sqrt(means)
        return halves + halves


SQUARED = Loss("squared", "squared", 0, "any number")
POISSON = Loss("poisson", "Poisson", 1, "zero or more")
# The power 1.5 is the usual choice for the cost of claims, which is mostly zero and else skewed.
TWEEDIE = Loss("tweedie", "Tweedie", 1.5, "zero or more")
GAMMA = Loss("gamma", "gamma", 2, "above zero")
LOSSES = {loss.name: loss for loss in (SQUARED, POISSON, GAMMA, TWEEDIE)}
