"""Training rows, encoded once for every tree and rule that is learned from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learn.tree.features import Feature, ScaleFeature, encode_column
from rulegen.rules.columns import Column, Values
from rulegen.support.arrays import Codes, Floats, Ints, sums_by
from rulegen.support.threads import cached_property, in_parallel
from rulegen.table.extremes import capped
from rulegen.table.training import TrainingSet

# The significant digits of a predicted mean. Six is a judgement: it is more than data supports, and
# still short enough to read.
_OUTCOME_DIGITS = 6


@dataclass(frozen=True, eq=False)
class Cases:
    """The training rows, with each cell as an integer code. See `features` for the codes.

    `codes` has shape (features, rows), and `labels` is each row's class. Rows of weight zero take
    no part in learning.

    Regression is handled as classification with two classes, so that one set of kernels serves
    both. `targets` has each row's target t, scaled to [0, 1]. A row of weight w adds w * t to the
    second class and w * (1 - t) to the first. A node's share of the second class is then its mean
    scaled target. In classification, `targets` is empty.
    """

    training: TrainingSet
    features: tuple[Feature, ...]
    codes: Codes
    labels: Codes
    targets: Floats
    weights: Floats

    @classmethod
    def encode(cls, training: TrainingSet) -> "Cases":
        return cls._of(training, lambda _, column, values: encode_column(column, values))

    def take(self, rows: Ints, training: TrainingSet) -> "Cases":
        """The cases of a subset: `training` holds these `rows`. No column is sorted again."""

        def encode(index: int, column: Column, values: Values) -> tuple[Feature, Codes]:
            if isinstance(feature := self.features[index], ScaleFeature):
                return feature.among(self.codes[index].take(rows))
            return encode_column(column, values)

        return self._of(training, encode)

    @classmethod
    def _of(
        cls, training: TrainingSet, encoder: Callable[[int, Column, Values], tuple[Feature, Codes]]
    ) -> "Cases":
        n_rows = training.rows.count
        codes = np.empty((len(training.columns), n_rows), dtype=np.int32)

        def encode(index: int) -> Feature:
            column = training.columns[index]
            feature, codes[index] = encoder(index, column, training.rows.columns[column.name])
            return feature

        features = in_parallel(encode, range(len(codes)), codes.shape[1])
        if training.classes:
            labels, targets = training.outcomes.astype(np.int32), np.empty(0)
        else:
            labels = np.zeros(n_rows, dtype=np.int32)
            targets = (training.outcomes - training.outcomes.min()) / (
                np.ptp(training.outcomes) or 1.0
            )
        return cls(training, tuple(features), codes, labels, targets, training.weights.copy())

    @property
    def is_regression(self) -> bool:
        return not self.training.classes

    @property
    def outcomes(self) -> Codes | Floats:
        return self.targets if self.is_regression else self.labels

    @property
    def n_classes(self) -> int:
        return len(self.training.classes) or 2

    @cached_property
    def n_codes(self) -> Ints:
        return np.array([feature.n_codes for feature in self.features], dtype=np.int64)

    @cached_property
    def class_weights(self) -> Floats:
        if self.is_regression:
            return np.array([self.weights @ (1 - self.targets), self.weights @ self.targets])
        return sums_by(self.labels, self.weights, self.n_classes)

    @property
    def total_weight(self) -> float:
        return float(self.class_weights.sum())

    def target_value(self, mean: float) -> float:
        """A mean of `targets`, converted to the target's own scale and rounded.

        It keeps six significant digits, or more if the target varies little for its size.
        """
        lowest, span, deviation = self._target_scale
        value = lowest + span * float(mean)
        if not deviation or abs(value) < 1e-12 * span:
            return 0.0 if deviation else value
        scale = min(abs(value), 10 * deviation)
        return round(value, _OUTCOME_DIGITS - 1 - math.floor(math.log10(scale)))

    @cached_property
    def _target_scale(self) -> tuple[float, float, float]:
        lowest, span = float(self.training.outcomes.min()), float(np.ptp(self.training.outcomes))
        return lowest, span, span * float(self.targets.std())

    def by_class(self) -> Floats:
        """Each row's weight in each class, as (rows, classes)."""
        return self.weights_in(np.arange(len(self.weights)), len(self.weights))

    def weights_in(self, groups: Ints, n_groups: int, rows: Ints | slice = slice(None)) -> Floats:
        """The weight by class in each group of these rows, as (groups, classes)."""
        weights = self.weights[rows]
        if self.is_regression:
            shares = 1 - self.targets[rows], self.targets[rows]
            return np.column_stack([sums_by(groups, weights * s, n_groups) for s in shares])
        cells = groups * self.n_classes + self.labels[rows]
        return sums_by(cells, weights, n_groups * self.n_classes).reshape(n_groups, self.n_classes)

    def code_weights(self, feature: int) -> Floats:
        """The weight of the rows that have each code of a feature. Missing values are left out."""
        return sums_by(self.codes[feature] + 1, self.weights, self.n_codes[feature] + 1)[1:]

    def weighted(self, weights: Floats) -> "Cases":
        return replace(self, weights=weights)

    def capped(self) -> "Cases":
        """The same rows of a number, with its few extreme amounts capped."""
        amounts = capped(self.training.outcomes)
        if np.array_equal(amounts, self.training.outcomes):
            return self
        targets = (amounts - amounts.min()) / np.ptp(amounts)
        return replace(self, training=replace(self.training, outcomes=amounts), targets=targets)

    def as_evidence(self) -> "Cases":
        """The same rows, with relative weights rescaled for tests of significance.

        Rows of uneven weight carry less information than as many rows of equal weight. So the
        weights are scaled to sum to Kish's effective sample size, sum(w)² / sum(w²). Weights with a
        mean above 1 count repeated rows, and stay as they are.
        """
        weights = self.weights
        is_relative = weights.mean() < 1 + 1e-12
        return (
            self.weighted(weights * (weights.sum() / (weights**2).sum())) if is_relative else self
        )

    def binned(self, n_bins: int | None) -> "Cases":
        """The same rows, with each number or date column in at most `n_bins` quantile bins."""
        if n_bins is None:
            return self
        features, codes = list(self.features), self.codes.copy()
        for index, feature in enumerate(features):
            if isinstance(feature, ScaleFeature) and feature.n_codes > n_bins:
                features[index], bin_of = feature.binned(self.code_weights(index), n_bins)
                codes[index] = np.where(codes[index] < 0, codes[index], bin_of[codes[index]])
        return replace(self, features=tuple(features), codes=codes)


@dataclass(frozen=True, eq=False)
class Encoding:
    """Rows that are encoded when first needed. A fold reuses the sorting of the whole table."""

    training: TrainingSet
    part_of: "tuple[Encoding, Ints] | None" = None

    def take(self, rows: Ints) -> "Encoding":
        return Encoding(self.training.take(rows), (self, rows))

    @cached_property
    def cases(self) -> Cases:
        if self.part_of is None:
            return Cases.encode(self.training)
        whole, rows = self.part_of
        return whole.cases.take(rows, self.training)
