"""Capping the few extreme amounts of a table, as insurers cap large losses.

The rules are chosen on the capped amounts. What was cut off is then spread over all predictions, so
that these still add up to the real total.
"""

import math

import numpy as np

from rulegen.support.arrays import Floats

# "A few" is the square root of the rows that differ from the median, over this. That is 2 of 64
# rows, 8 of 1,000 and 25 of 10,000. It is a judgement.
_ROOT_OVER = 4
# An amount is extreme if it is this many times as far from the median as the first that is not
# among those few. The largest of a normal or an exponential sample is seldom so far out.
_TIMES_AS_FAR = 3


def capped(amounts: Floats) -> Floats:
    """An extreme amount counts as the nearest one that is not.

    >>> capped(np.array([*range(1, 100), 2e6]))[-2:].tolist()
    [99.0, 99.0]
    """
    middle = float(np.median(amounts))
    distances = np.abs(amounts - middle)
    if (n_few := int(math.sqrt(np.count_nonzero(distances)) / _ROOT_OVER)) < 1:
        return amounts
    reach = _TIMES_AS_FAR * np.partition(distances, -n_few - 1)[-n_few - 1]
    usual = amounts[distances <= reach]
    return amounts.clip(usual.min(), usual.max())
