"""Dividing rows at random, with each outcome spread evenly over the parts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.arrays import Flags, Ints


def deal_folds(outcomes: NDArray[Any], n_folds: int, seed: int) -> Ints:
    """Each row's fold."""
    return _places(outcomes, seed) % n_folds


def hold_out(outcomes: NDArray[Any], share: float, seed: int) -> Flags:
    """Marks this share of the rows, and never the first in the order of dealing."""
    places = _places(outcomes, seed)
    held: Flags = np.floor((places + 1) * share) > np.floor(places * share)
    return held


def _places(outcomes: NDArray[Any], seed: int) -> Ints:
    shuffled = np.random.default_rng(seed).permutation(len(outcomes))
    places = np.empty(len(outcomes), dtype=np.int64)
    places[shuffled[np.argsort(outcomes[shuffled], kind="stable")]] = np.arange(len(outcomes))
    return places
