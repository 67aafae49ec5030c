"""The factors of a card that multiplies, which are held as whole points on a scale of logarithms.

    points = round(log2(factor) * FACTOR_STEP)

Multiplying factors is then adding points, so proofs, reasons and counts work as for any other card.
The scale is so fine that a factor of up to 11 digits is given back exactly as it was written.
"""

import math
from functools import lru_cache

FACTOR_STEP = 1e12
# Factors lie between this and its inverse, so that sums of their points stay exact in a double.
LARGEST_FACTOR = 1e15


def points_of_factor(factor: float) -> int:
    return round(math.log2(factor) * FACTOR_STEP)


@lru_cache(maxsize=4096)
def factor_of(points: int) -> float:
    """The number with the fewest digits that has these points.

    >>> factor_of(points_of_factor(1.15))
    1.15
    """
    exact: float = 2 ** (points / FACTOR_STEP)
    shorter = (float(f"{exact:.{digits}g}") for digits in range(1, 16))
    return next((one for one in shorter if points_of_factor(one) == points), exact)
