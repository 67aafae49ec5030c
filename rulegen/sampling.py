"""How much of each class a sample keeps."""

import numpy as np

from rulegen.arrays import Floats

# The search gains little from more rows than this.
SEARCH_ROWS = 250_000
_SHARE_FOR_RARE_CLASSES = 0.4


def keep_rates(counts: Floats, size: float) -> Floats:
    """One rate for all, but a class keeps at least an even part of the sample, or all its rows."""
    least = _SHARE_FOR_RARE_CLASSES * size / len(counts)
    rates: Floats = np.maximum(size / counts.sum(), least / counts.clip(1)).clip(max=1)
    return rates
