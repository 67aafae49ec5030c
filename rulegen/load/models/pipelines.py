"""Folding scikit-learn's encoders, imputers and other steps into the features that they make.

Rows go through the real steps beside the features. They show what no step's settings tell:
whether a scaler is given 4-byte floats or doubles, and a dense matrix or a sparse one.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulegen.load.models import column_steps
from rulegen.load.models.bisection import ALL_NUMBERS
from rulegen.load.models.column_steps import dense, dtype_of, output_of, recording
from rulegen.load.models.features import Feature
from rulegen.load.models.model import refusal
from rulegen.load.models.samples import StoredType, unseen_beside
from rulegen.load.models.wrappers import kinds_of
from rulegen.rules.spelling import native
from rulegen.support.arrays import Floats, is_missing

_ADVICE = "A pipeline may have steps that encode, impute, scale, bin or select single columns."


def through(steps: Sequence[Any], features: list[Feature], rows: Any) -> tuple[list[Feature], Any]:
    """The features and rows after these steps. Without rows, each scaler computes in doubles."""
    for step in steps:
        features = _transformed(step, features, rows)
        rows = after(step, rows)
    return features, rows


def after(step: Any, rows: Any) -> Any:
    return rows if rows is None or step is None or isinstance(step, str) else output_of(step, rows)


def with_own_encoder(estimator: Any, features: list[Feature]) -> list[Feature]:
    """Histogram boosting encodes its categories by itself, and puts them first."""
    if (steps := getattr(estimator, "_preprocessor", None)) is None:
        return features
    pairs = list(zip(features, estimator.is_categorical_, strict=True))
    encoder = steps.named_transformers_["encoder"]
    encoded = _encoder(encoder, [feature for feature, is_category in pairs if is_category], None)
    return [*encoded, *(feature for feature, is_category in pairs if not is_category)]


def _transformed(step: Any, features: list[Feature], rows: Any) -> list[Feature]:
    """The step's outputs, given its inputs."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else features
    kind = type(step)
    name = "selector" if "SelectorMixin" in kinds_of(step) else kind.__name__
    if not kind.__module__.startswith("sklearn.") or name not in _STEPS:
        raise refusal(f"The step {kind.__name__}", _ADVICE)
    return list(_STEPS[name](step, features, rows))


def _with_nulls(feature: Feature, nulls: tuple[Any, ...]) -> Feature:
    return replace(feature, recorded=replace(feature.recorded or StoredType(), nulls=nulls))


def _pipeline(pipeline: Any, features: list[Feature], rows: Any) -> list[Feature]:
    return through([step for _, step in pipeline.steps], features, rows)[0]


def _by_column(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    from sklearn.utils import _safe_indexing

    for name, part, _ in step.transformers_:
        if positions := step._transformer_to_input_indices[name]:
            if (step.transformer_weights or {}).get(name) is not None:
                raise refusal("A ColumnTransformer with transformer_weights")
            chosen = None if rows is None else _safe_indexing(rows, list(positions), axis=1)
            yield from _transformed(part, [features[at] for at in positions], chosen)


def _selector(step: Any, features: list[Feature], _: Any) -> list[Feature]:
    return [features[at] for at in step.get_support(indices=True)]


def _imputer(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    marker = step.missing_values
    if not is_missing(marker):
        raise refusal(f"A SimpleImputer with missing_values={marker!r}")

    def is_filled(value: Any) -> bool:
        # Among objects, None is not NaN, and only pandas' NA stands for both.
        if step._fit_dtype.kind != "O" or type(marker).__name__ == "NAType":
            return is_missing(value)
        return is_missing(value) and (value is None) == (marker is None)

    def filled(value: Any, fill: Any) -> Any:
        return fill if is_filled(value) else value

    features = [recording(feature, step._fit_dtype) for feature in features]
    if marker is None:
        features = [_with_nulls(feature, (None,)) for feature in features]
    fills = step.statistics_
    # A fill is rounded to the type of the training rows, and then to that of the scored ones.
    dtypes = (
        getattr(step, "_fill_dtype", None),
        rows is not None and dtype_of(output_of(step, rows)),
    )
    for dtype in (dtype for dtype in dtypes if isinstance(dtype, np.dtype) and dtype.kind == "f"):
        fills = fills.astype(dtype)
    for feature, fill in zip(features, map(native, fills), strict=True):
        # A column that had no values is dropped.
        if step.keep_empty_features or fill == fill:
            yield replace(
                feature.changed(partial(filled, fill=fill)), is_imputed=not is_missing(fill)
            )
    for at in step.indicator_.features_ if step.add_indicator else ():
        feature = features[at]
        if feature.domain != ALL_NUMBERS:
            raise refusal(f"An indicator of the gaps that a step makes in {feature.column!r}")
        if feature.table is None:
            feature = replace(feature, table={}, unseen=0.0, steps=(), by_bin=None)
        yield feature.changed(lambda value: float(is_filled(value)))


def _encoder(step: Any, features: list[Feature], _: Any) -> Iterator[Feature]:
    """The encoder itself is asked about each value, which covers dropped and rare categories."""
    is_one_hot = hasattr(step, "drop_idx_")
    # For three or more classes, TargetEncoder gives a column for each.
    width = len(step.classes_) if getattr(step, "target_type_", None) == "multiclass" else 1
    widths = step._n_features_outs if is_one_hot else [width] * len(features)
    for at, feature in enumerate(features):
        if feature.table is None and feature.by_bin is None and feature.scalings:
            raise refusal(f"An encoder after a scaler, as on {feature.column!r},")
        listed = list(step.categories_[at])
        known = [value for value in listed if not is_missing(value)]
        nulls = [value for value in listed if is_missing(value)]
        feature = recording(feature, step.categories_[at].dtype)
        # Training rows had None if the encoder knows it. So they did if a missing value got past an
        # imputer, after which pandas may have made NaN of it.
        had_none = feature.table is None and (feature.is_imputed or None in nulls)
        if nulls and had_none:
            feature = _with_nulls(feature, (None, *nulls[1:]))
        is_none = feature.missing is None
        met = [x for x in nulls if feature.is_imputed or (x is None) == is_none][:1]
        start = sum(widths[:at])
        outputs = _encoded(step, at, [*known, *met])[:, start : start + widths[at]]
        for *codes, unseen in outputs.T.tolist():
            table = dict(zip(map(native, known), codes, strict=False))
            yield feature.encoded(table, unseen, codes[-1] if met else unseen)


def _encoded(encoder: Any, at: int, values: list[Any]) -> Floats:
    """Its outputs for these values of one input, and then for a value that it has never seen."""
    encoder = copy(encoder)
    # Where the encoder would raise an error, the rules go on as if it ignored the value.
    is_strict = getattr(encoder, "handle_unknown", None) == "error"
    if is_strict and hasattr(encoder, "drop_idx_"):
        encoder.handle_unknown = "ignore"
    elif is_strict:
        encoder.handle_unknown, encoder.unknown_value = "use_encoded_value", math.nan
        encoder.dtype = np.float64
    known = [value for value in values if not is_missing(value)]
    is_text = any(isinstance(value, str) for value in known)
    if not all(isinstance(native(value), str if is_text else int | float) for value in known):
        raise refusal(f"An encoder of categories of the type {type(known[-1]).__name__}")
    unseen = unseen_beside(list(map(native, known)))
    rows = np.array([[c[0] for c in encoder.categories_]] * (len(values) + 1), dtype=object)
    rows[:, at] = [*values, unseen]
    if all(categories.dtype.kind in "fiub" for categories in encoder.categories_):
        rows = rows.astype(np.float64)
    return dense(encoder.transform(rows))


_STEPS: dict[str, Callable[[Any, list[Feature], Any], Any]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _by_column,
    "FrozenEstimator": lambda step, features, rows: _transformed(step.estimator, features, rows),
    "selector": _selector,
    "FunctionTransformer": column_steps.by_function,
    "SimpleImputer": _imputer,
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder", "TargetEncoder"], _encoder),
    **dict.fromkeys(
        ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"], column_steps.scaled
    ),
    **dict.fromkeys(["PowerTransformer", "QuantileTransformer"], column_steps.curved),
    **dict.fromkeys(["KBinsDiscretizer", "Binarizer"], column_steps.binned),
}
