"""A fitted model in one form, whichever library made it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from rulegen.rules.columns import Label
from rulegen.rules.spelling import native
from rulegen.support.arrays import Floats
from rulegen.support.errors import RulegenError


class Output(Enum):
    """What the sum of the leaves is."""

    NUMBER = auto()
    LOG_OF_NUMBER = auto()
    LOG_ODDS = auto()
    PROBABILITY = auto()


class Split(NamedTuple):
    """A value goes left if it is at most `threshold` or, where there are `codes`, one of them.

    A value within `gap`, both ends included, counts as missing.
    """

    feature: int
    left: int
    right: int
    missing_goes_left: bool
    threshold: float = 0.0
    codes: frozenset[int] | None = None
    gap: tuple[float, float] | None = None

    def goes_left(self, value: float) -> bool:
        if value != value or (self.gap and self.gap[0] <= value <= self.gap[1]):
            return self.missing_goes_left
        return value <= self.threshold if self.codes is None else value in self.codes


class FittedTree(NamedTuple):
    """Its nodes by number, with the root as 0. It adds to the output at the position `score`."""

    splits: Mapping[int, Split]
    leaves: Mapping[int, float]
    score: int = 0


def in_four_bytes(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class Model:
    """Two classes have one of `bases`, which is for the second. More classes have one each.

    `as_seen` is what the library makes of a value before any split. `categories` has, for a
    feature that it encodes by itself, the values in the order of their codes.
    """

    trees: Sequence[FittedTree]
    bases: Sequence[float]
    output: Output
    classes: tuple[Label, ...]
    n_features: int
    names: Sequence[str] | None
    as_seen: Callable[[Floats], Floats] = np.asarray
    categories: Mapping[int, Sequence[Any]] = field(default_factory=dict)


def refusal(what: str, advice: str = "") -> RulegenError:
    return RulegenError(f"{what} cannot be imported. {advice}".rstrip())


def classes_of(estimator: Any) -> tuple[Label, ...]:
    classes: tuple[Any, ...] = tuple(map(native, getattr(estimator, "classes_", ())))
    if not all(isinstance(label, Label) for label in classes):
        raise refusal(f"Classes of the type {type(classes[0]).__name__}")
    return classes
