"""Folding the steps that map each column of numbers by itself, by asking the fitted step.

No formula of such a step is repeated here. It is called on the values that matter, so its own
rounding decides on which side of a threshold a raw value falls.
"""

from collections.abc import Iterator
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from rulegen.load.models.bisection import Step
from rulegen.load.models.features import Feature
from rulegen.load.models.model import needing_data, refusal
from rulegen.load.models.samples import InputRows, StoredType
from rulegen.support.arrays import Floats

# These attributes of a fitted scaler have the type of its training rows. StandardScaler has none.
_TYPED_LIKE_THE_ROWS = ("data_min_", "max_abs_", "center_")
_WORK_IT_OUT = "Work out such a column before the pipeline, and give it to the model as an input."


def scaled(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    """A linear scaler. Without rows, it computes in doubles."""
    dtype = np.dtype(np.float64) if rows is None else dtype_of(output_of(step, rows))
    typed = (getattr(step, name, None) for name in _TYPED_LIKE_THE_ROWS)
    trained_on = next((array.dtype for array in typed if array is not None), None)
    for at, feature in enumerate(features):
        if getattr(step, "mean_", None) is not None and not feature.scalings:
            n_rows = np.broadcast_to(step.n_samples_seen_, len(features))[at]
            feature = replace(feature, total=float(step.mean_[at] * n_rows))
        one = partial(_asked, _of_one(step, at), dtype, sparse.issparse(rows))
        yield _computed_in(recording(feature, trained_on).then(one), step, dtype)


def curved(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    """PowerTransformer and QuantileTransformer."""
    dtype = _float_type(step, rows)
    for at, feature in enumerate(features):
        one = partial(_asked, _of_one(step, at), dtype, sparse.issparse(rows))
        yield _computed_in(_followed(feature, one, step), step, dtype)


def binned(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    """KBinsDiscretizer, and Binarizer, which has two bins."""
    dtype, is_one_hot = _float_type(step, rows), getattr(step, "encode", "ordinal") != "ordinal"
    sizes = [2] * len(features)
    if hasattr(step, "n_bins_"):
        sizes, dtype = step.n_bins_.tolist(), np.dtype(step.dtype or dtype)
    for at, (feature, size) in enumerate(zip(features, sizes, strict=True)):
        one = partial(_asked, _of_one(step, at), dtype, False)
        feature = _computed_in(_followed(feature, one, step), step, dtype).in_bins(size)
        if is_one_hot:
            yield from (feature.then(partial(_is_in_bin, number)) for number in range(size))
        else:
            yield feature


def by_function(step: Any, features: list[Feature], rows: Any) -> Iterator[Feature]:
    """A fitted ColumnTransformer holds one without a function in the place of "passthrough"."""
    if step.func is None:
        yield from features
        return
    _require_rows(step, rows)
    given = InputRows.of(rows, [str(at) for at in range(len(features))])
    if sparse.issparse(rows) or any(one.kind not in "fiub" for one in given.storage.values()):
        raise refusal("A FunctionTransformer of anything but dense columns of numbers")
    expected = dense(output_of(step, rows))
    for at, (feature, cells) in enumerate(zip(features, given.columns().values(), strict=True)):
        dtype = given.storage[str(at)].float_type
        one = partial(_called, step, given.taken([0]).rows, at, dtype)
        # Beside other cells and in another order, each value must give what it gave.
        values = np.asarray(cells, dtype=np.float64)[::-2]
        if expected.shape != rows.shape or not np.array_equal(
            one(values), expected[::-2, at], equal_nan=True
        ):
            raise refusal(
                "A FunctionTransformer that does not map each column by itself",
                _WORK_IT_OUT,
            )
        yield _computed_in(_followed(feature, one, step), step, dtype)


def output_of(step: Any, rows: Any) -> Any:
    """A step with copy=False would write into the rows that it is given."""
    return step.transform(deepcopy(rows))


def recording(feature: Feature, dtype: Any) -> Feature:
    """Only the first step that works on a column saw its raw type."""
    return feature if feature.recorded else replace(feature, recorded=StoredType(dtype))


def dtype_of(rows: Any) -> Any:
    return rows.dtype if sparse.issparse(rows) else np.asarray(rows).dtype


def dense(rows: Any) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=np.float64)


def _require_rows(step: Any, rows: Any) -> None:
    if rows is None:
        raise needing_data(
            f"The step {type(step).__name__} does not record whether it was given 4-byte floats or "
            "doubles, and the model's answers depend on that."
        )


def _float_type(step: Any, rows: Any) -> Any:
    """The type in which scikit-learn computes on these rows."""
    from sklearn.utils import check_array

    _require_rows(step, rows)
    floats = [np.float64, np.float32]
    return check_array(rows, accept_sparse=True, dtype=floats, ensure_all_finite=False).dtype


def _computed_in(feature: Feature, step: Any, dtype: Any) -> Feature:
    return replace(feature, scalings=(*feature.scalings, (id(step), dtype)))


def _followed(feature: Feature, one: Step, step: Any) -> Feature:
    """The feature after a step that may fall, or have no result for some values."""
    name = type(step).__name__
    try:
        found = feature.then(one).surveyed()
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise refusal(f"A {name} that fails on some numbers ({reason})") from error
    if found is None:
        raise refusal(
            f"A {name} that does not only rise, or only fall, with {feature.column!r}",
            _WORK_IT_OUT,
        )
    return found


def _asked(single: Any, dtype: Any, is_sparse: bool, values: Floats) -> Floats:
    """What a step of one column makes of the values. NaN stays NaN."""
    from sklearn import config_context

    if getattr(single, "method", None) == "box-cox":
        # It raises an error for the others.
        values = np.where(values.astype(dtype) > 0, values, np.nan)
    with np.errstate(all="ignore"), config_context(assume_finite=True):
        column = values.astype(dtype)[:, np.newaxis]
        found = single.transform(sparse.csr_matrix(column) if is_sparse else column)
    return np.where(np.isnan(values), np.nan, dense(found)[:, 0])


def _called(step: Any, row: Any, at: int, dtype: Any, values: Floats) -> Floats:
    """What a function makes of one column's values, in copies of a row of the form it expects."""
    from sklearn.utils import _safe_indexing

    rows, cells = _safe_indexing(row, [0] * len(values)), values.astype(dtype)
    if hasattr(rows, "isetitem"):
        rows = rows.reset_index(drop=True)
        rows.isetitem(at, cells)
    elif hasattr(rows, "with_columns"):
        rows = rows.with_columns(**{rows.columns[at]: cells})
    else:
        rows = rows.astype(dtype)
        rows[:, at] = cells
    return dense(step.transform(rows))[:, at]


def _is_in_bin(number: int, bins: Floats) -> Floats:
    return np.where(np.isnan(bins), np.nan, bins == number)


def _of_one(step: Any, at: int) -> Any:
    """A copy of the step for one of its columns, which takes and gives plain arrays."""
    single = copy(step)
    fitted = {
        name: value[..., at : at + 1]
        for name, value in vars(step).items()
        if isinstance(value, np.ndarray) and value.ndim and name.endswith("_")
    }
    # The quantiles' own levels are the same for all columns.
    fitted.pop("references_", None)
    vars(single).update(fitted)
    vars(single).pop("feature_names_in_", None)
    single.n_features_in_, single._sklearn_output_config = 1, {"transform": "default"}
    if hasattr(step, "_scaler"):
        single._scaler = _of_one(step._scaler, at)
    if hasattr(step, "encode"):
        single.encode = "ordinal"
    return single
