"""Folding scikit-learn's encoders, imputers and scalers into the features that they make."""

import math
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulegen.load.models.features import Feature
from rulegen.load.models.model import refusal
from rulegen.rules.spelling import native
from rulegen.support.arrays import Floats

_ADVICE = "A pipeline may have one-hot and ordinal encoders, SimpleImputer and linear scalers."


def transformed(step: Any, features: list[Feature]) -> list[Feature]:
    """The step's outputs, given its inputs."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else features
    kind = type(step)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _STEPS:
        raise refusal(f"The step {kind.__name__}", _ADVICE)
    return list(_STEPS[kind.__name__](step, features))


def is_sparse(step: Any) -> bool:
    """Whether it gives a sparse matrix, in which XGBoost takes each zero for a missing value."""
    if hasattr(step, "steps"):
        return any(is_sparse(part) for _, part in step.steps)
    return bool(getattr(step, "sparse_output_", getattr(step, "sparse_output", False)))


def _pipeline(pipeline: Any, features: list[Feature]) -> list[Feature]:
    for _, step in pipeline.steps:
        features = transformed(step, features)
    return features


def _by_column(step: Any, features: list[Feature]) -> Iterator[Feature]:
    for name, part, _ in step.transformers_:
        if inputs := [features[at] for at in step._transformer_to_input_indices[name]]:
            weight = (step.transformer_weights or {}).get(name)
            if weight is not None:
                raise refusal("A ColumnTransformer with transformer_weights")
            yield from transformed(part, inputs)


def _function(step: Any, features: list[Feature]) -> list[Feature]:
    """A fitted ColumnTransformer holds one without a function in the place of "passthrough"."""
    if step.func is not None:
        raise refusal("The step FunctionTransformer", _ADVICE)
    return features


def _imputer(step: Any, features: list[Feature]) -> Iterator[Feature]:
    if not _is_missing(step.missing_values):
        raise refusal(f"A SimpleImputer with missing_values={step.missing_values!r}")
    for feature, fill in zip(features, map(native, step.statistics_), strict=True):
        # A column that had no values is dropped.
        if not _is_missing(fill):
            yield _changed(feature, partial(_filled, fill=fill))
    for at in step.indicator_.features_ if step.add_indicator else ():
        feature = features[at]
        if feature.table is None:
            feature = replace(feature, table={}, unseen=0.0, steps=())
        yield _changed(feature, lambda value: float(_is_missing(value)))


def _filled(value: Any, fill: Any) -> Any:
    return fill if _is_missing(value) else value


def _changed(feature: Feature, change: Callable[[Any], Any]) -> Feature:
    """With a change to each result that is known in advance."""
    if feature.table is None:
        return replace(feature, missing=change(feature.missing))
    table = {value: change(result) for value, result in feature.table.items()}
    return replace(
        feature, missing=change(feature.missing), table=table, unseen=change(feature.unseen)
    )


def _scaler(step: Any, features: list[Feature]) -> Iterator[Feature]:
    """Each is worked out as scikit-learn does it, since another order would round otherwise."""

    def scaled(values: Floats, at: int) -> Floats:
        if hasattr(step, "min_"):
            values = values * step.scale_[at] + step.min_[at]
            return np.asarray(values.clip(*step.feature_range)) if step.clip else values
        if getattr(step, "with_mean", False):
            values = values - step.mean_[at]
        if getattr(step, "with_centering", False):
            values = values - step.center_[at]
        values = values if step.scale_ is None else values / step.scale_[at]
        return values.clip(-1, 1) if getattr(step, "clip", False) else values

    return (feature.then(partial(scaled, at=at)) for at, feature in enumerate(features))


def _encoder(step: Any, features: list[Feature]) -> Iterator[Feature]:
    """The encoder itself is asked about each value, which covers dropped and rare categories."""
    is_one_hot = hasattr(step, "drop_idx_")
    widths = step._n_features_outs if is_one_hot else [1] * len(features)
    for at, feature in enumerate(features):
        if feature.steps:
            raise refusal(f"An encoder after a scaler, as on {feature.column!r},")
        listed = list(step.categories_[at])
        known = [value for value in listed if not _is_missing(value)]
        # Of None and NaN, the second is what a data frame has for a missing value.
        gaps = [value for value in listed if _is_missing(value)][-1:]
        start = sum(widths[:at])
        for results in _encoded(step, at, [*known, *gaps])[
            :, start : start + widths[at]
        ].T.tolist():
            *codes, unseen = results
            table = dict(zip(map(native, known), codes, strict=False))
            yield feature.encoded(table, unseen, codes[-1] if gaps else unseen)


def _encoded(encoder: Any, at: int, values: list[Any]) -> Floats:
    """Its outputs for these values of one input, and then for a value that it has never seen."""
    encoder = copy(encoder)
    # Where the encoder would raise an error, the rules go on as if it ignored the value.
    if encoder.handle_unknown == "error" and hasattr(encoder, "drop_idx_"):
        encoder.handle_unknown = "ignore"
    elif encoder.handle_unknown == "error":
        encoder.handle_unknown, encoder.unknown_value = "use_encoded_value", math.nan
        encoder.dtype = np.float64
    known = [value for value in values if not _is_missing(value)]
    is_text = any(isinstance(value, str) for value in known)
    stranger = "?" * (max(map(len, known)) + 1) if is_text else max(known, default=0) + 2
    rows = np.array([[c[0] for c in encoder.categories_]] * (len(values) + 1), dtype=object)
    rows[:, at] = [*values, stranger]
    if all(categories.dtype.kind in "fiub" for categories in encoder.categories_):
        rows = rows.astype(np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = encoder.transform(rows)
    return np.asarray(found.toarray() if hasattr(found, "toarray") else found, dtype=np.float64)


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


_STEPS: dict[str, Callable[[Any, list[Feature]], Any]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _by_column,
    "FunctionTransformer": _function,
    "SimpleImputer": _imputer,
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder"], _encoder),
    **dict.fromkeys(["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], _scaler),
}
