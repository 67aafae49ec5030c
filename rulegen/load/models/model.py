"""A fitted model in one form, whichever library made it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from rulegen.rules.columns import Label
from rulegen.rules.curves import CalibrationCurve
from rulegen.rules.spelling import native
from rulegen.support.arrays import Floats
from rulegen.support.errors import RulegenError

# Up to here, a 4-byte float tells each whole number from the next.
LARGEST_EXACT_FLOAT = 2**24
# The relative error of one addition of 4-byte floats.
FOUR_BYTE_ROUNDING = 2**-23
# For each input that a library encodes by itself, the categories in the order of their codes.
Categories = Mapping[int, Sequence[Any]]


class RawScore(Enum):
    """What the sum of the leaves means, before the library applies its inverse link."""

    NUMBER = auto()
    LOG_OF_NUMBER = auto()
    LOG_ODDS = auto()
    PROBABILITY = auto()


class NodeSplit(NamedTuple):
    """A value goes left if it is at most `threshold` or, where there are `codes`, one of them.

    A code's fraction is dropped. A value in the range `sentinel`, both ends included, counts as
    missing, as -999 does in an XGBoost model that was fitted with missing=-999.
    """

    feature: int
    left: int
    right: int
    missing_goes_left: bool
    threshold: float = 0.0
    codes: frozenset[int] | None = None
    sentinel: tuple[float, float] | None = None

    def goes_left(self, value: float) -> bool:
        if value != value or (self.sentinel and self.sentinel[0] <= value <= self.sentinel[1]):
            return self.missing_goes_left
        return value <= self.threshold if self.codes is None else value // 1 in self.codes


class FittedTree(NamedTuple):
    """A tree's nodes by number, with the root as 0. `score` is the index of the sum it adds to."""

    splits: Mapping[int, NodeSplit]
    leaves: Mapping[int, float]
    score: int = 0

    def times(self, factor: float, score: int) -> "FittedTree":
        return FittedTree(self.splits, {at: factor * x for at, x in self.leaves.items()}, score)


class Coefficient(NamedTuple):
    """A linear model adds `weight` times this input to the sum with the index `score`."""

    feature: int
    weight: float
    score: int = 0


class ProbabilityCutOff(NamedTuple):
    """The second class is predicted above this probability of it or, if `inclusive`, at it too."""

    probability: float
    inclusive: bool

    def is_met(self, probability: float) -> bool:
        return probability > self.probability or (
            self.inclusive and probability == self.probability
        )


def codes_in(words: Any) -> frozenset[int]:
    """List the bits that are set in these 32-bit words. A split saves its categories so."""
    bits = np.unpackbits(np.array(words, dtype="<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def in_four_bytes(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class Model:
    """Trees whose leaves add up to raw scores, each of which starts from one of `bases`.

    A number has one score. So have two classes, where it is for the second. More classes have one
    each. A linear model has `coefficients` in place of trees. A calibrated one has a curve for each
    score, which takes its sum or its probability, and may be the mean of `n_parts` models.
    """

    trees: Sequence[FittedTree]
    bases: Sequence[float]
    output: RawScore
    classes: tuple[Label, ...]
    n_features: int
    names: Sequence[str] | None
    coefficients: Sequence[Coefficient] = ()
    curves: Sequence[CalibrationCurve] = ()
    n_parts: int = 1
    # A one-versus-all model does not make its probabilities add up to 1.
    is_normalised: bool = True
    # Whether each tree is a whole characteristic of a card.
    is_card: bool = False
    # The sum is this many times what the estimator's decision_function gives.
    sum_per_decision: float = 1.0
    # The library applies `preprocess` to every value before the splits, as by rounding it to 4
    # bytes. It then applies `as_code` to a value that is a category's code.
    preprocess: Callable[[Floats], Floats] = np.asarray
    as_code: Callable[[Floats], Floats] = np.asarray
    # This returns the categories that the library encodes by itself. Its argument is those of the
    # user's data frame, or None if there is no frame.
    categories: Callable[[Categories | None], Categories] = lambda _: {}
    # The code of a category that it has not seen. By default it is taken for a missing value.
    unseen_code: float = math.nan
    # This returns the model as the library runs it on the given rows, such as a sparse matrix.
    for_rows: Callable[["Model", Any], "Model"] = lambda model, _: model
    # If its answers depend on a type that it does not record, this is the message that says so.
    ambiguity: str | None = None
    # The inputs that the saved model shows to be booleans.
    booleans: frozenset[int] = frozenset()
    # From these log odds up, the library predicts the second of two classes.
    least_log_odds: float = math.ulp(0)
    # If a wrapper moves that cut-off, this is it.
    cut_off: ProbabilityCutOff | None = None
    # The name of an objective whose last step rules cannot take. They then give the raw score.
    raw_objective: str | None = None
    # The relative error of one addition, in the library or in whole points if that is larger.
    rounding: float = 1e-8
    # Whether a split lies on a value of the training rows, and not halfway between two.
    splits_on_values: bool = False

    @property
    def is_raw(self) -> bool:
        return self.raw_objective is not None

    def rescaled(self, factor: float, shift: float = 0.0) -> "Model":
        """The model whose sums are `factor` times these, plus `shift`."""
        return replace(
            self,
            trees=[tree.times(factor, tree.score) for tree in self.trees],
            coefficients=[one._replace(weight=one.weight * factor) for one in self.coefficients],
            bases=[base * factor + shift for base in self.bases],
        )

    @property
    def epsilon(self) -> float:
        """The step from 1 to the next number of the type that its probabilities have."""
        return FOUR_BYTE_ROUNDING if self.rounding == FOUR_BYTE_ROUNDING else 2.0**-52

    def with_one_score(self) -> "Model":
        """A softmax of two scores is the logistic function of their difference."""
        if (len(self.classes), len(self.bases)) != (2, 2) or self.curves:
            return self
        trees = [tree.times(1 if tree.score else -1, 0) for tree in self.trees]
        return replace(self, trees=trees, bases=[self.bases[1] - self.bases[0]])


def refusal(what: str, advice: str = "") -> RulegenError:
    return RulegenError(f"{what} cannot be imported. {advice}".rstrip())


def unknown_structure(library: str, part: str) -> RulegenError:
    return refusal(
        f"A file of {library} with {part}",
        "rulegen does not know what that means for the answers. Load the model in Python and pass "
        "it to rulegen.from_booster, which checks the rules against it.",
    )


def check_fields(library: str, part: Mapping[str, Any], known: str) -> None:
    for name in sorted(part.keys() - known.split()):
        raise unknown_structure(library, f"the field {name!r}")


def needing_data(problem: str) -> RulegenError:
    return RulegenError(
        f"{problem} Pass some of its training rows as data=, to rulegen.from_sklearn or "
        "rulegen.from_booster."
    )


def classes_of(estimator: Any) -> tuple[Label, ...]:
    classes: tuple[Any, ...] = tuple(map(native, getattr(estimator, "classes_", ())))
    if not all(isinstance(label, Label) for label in classes):
        raise refusal(f"Classes of the type {type(classes[0]).__name__}")
    return classes
