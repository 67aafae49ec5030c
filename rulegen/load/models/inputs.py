"""From the raw columns to a model's inputs, in the types of the user's rows or of its training."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models.calibration import without_needless_curve
from rulegen.load.models.checking import run_library
from rulegen.load.models.features import Feature
from rulegen.load.models.live_models import FittedModel
from rulegen.load.models.model import Categories, Coefficient, FittedTree, Model, needing_data
from rulegen.load.models.pipelines import through, with_own_encoder
from rulegen.load.models.precision import Scaled, used_floats
from rulegen.load.models.samples import (
    InputRows,
    StoredType,
    as_rows,
    frame_categories,
    labels_of,
    with_columns,
)
from rulegen.support.arrays import Floats
from rulegen.support.errors import DataError, RulegenError
from rulegen.support.notes import log_note

_FLOAT, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
# Of more real rows than this, a fixed sample goes through the steps and the check.
_MOST_REAL_ROWS = 20_000


class ModelInputs(NamedTuple):
    """How raw columns become the model's inputs. `model` is adapted to the form of the rows.

    `sample` has raw rows for checking the import, and is None for a model file without data.
    """

    model: Model
    features: list[Feature]
    categories: Categories
    storage: Mapping[str, StoredType]
    sample: InputRows | None


def inputs_of(fitted: FittedModel, given: Sequence[str] | None, data: Any) -> ModelInputs:
    """`given` are the user's names for the raw columns."""
    if fitted.members:
        return _side_by_side(
            [
                (found := inputs_of(member, given, data))._replace(
                    model=calibration.on(found.model)
                )
                for member, calibration in fitted.members
            ]
        )
    first = next((step for step in fitted.steps if hasattr(step, "n_features_in_")), None)
    saved = fitted.model.names if first is None else getattr(first, "feature_names_in_", None)
    saved = None if saved is None else list(map(str, saved))
    count = fitted.model.n_features if first is None else first.n_features_in_
    if data is None:
        return _as_in_training(fitted, _names(given, saved, count), saved)
    rows = as_rows(data)
    if saved and labels_of(rows):
        rows = with_columns(rows, saved)
    if rows.shape[1] != count:
        raise DataError(f"data has {rows.shape[1]} columns, but the model takes {count}.")
    sample = InputRows.of(rows, _names(given, labels_of(rows) or saved, count))
    chosen = np.random.default_rng(0).permutation(sample.count)[:_MOST_REAL_ROWS]
    sample = sample.taken(np.sort(chosen))
    features, fed = _folded(fitted, sample)
    model = fitted.model.for_rows(fitted.model, fed)
    categories = model.categories(frame_categories(fed) if labels_of(fed) else None)
    return ModelInputs(model, features, categories, sample.storage, sample)


def _side_by_side(parts: Sequence[ModelInputs]) -> ModelInputs:
    """One model that has the inputs and the scores of each part, one after the other."""
    first, trees, coefficients = parts[0], list[FittedTree](), list[Coefficient]()
    if not parts[1:]:
        return first._replace(model=without_needless_curve(first.model))
    features, categories = list[Feature](), dict[int, Sequence[Any]]()
    for number, (model, own, listed, *_) in enumerate(parts):
        start, score = len(features), number * len(model.bases)
        for tree in model.trees:
            splits = {at: x._replace(feature=x.feature + start) for at, x in tree.splits.items()}
            trees.append(FittedTree(splits, tree.leaves, tree.score + score))
        coefficients += [Coefficient(at + start, x, to + score) for at, x, to in model.coefficients]
        categories |= {at + start: values for at, values in listed.items()}
        features += own
    model = replace(
        first.model,
        trees=trees,
        coefficients=coefficients,
        bases=[base for part in parts for base in part.model.bases],
        curves=[curve for part in parts for curve in part.model.curves],
        n_parts=len(parts),
        n_features=len(features),
    )
    return first._replace(model=model, features=features, categories=categories)


def _names(given: Sequence[str] | None, saved: Sequence[str] | None, count: int) -> list[str]:
    known = saved if given is None else given
    names = [f"x{at}" for at in range(count)] if known is None else list(map(str, known))
    if len(set(names)) != len(names) or len(names) != count:
        raise RulegenError(f"The model needs {count} different feature names.")
    return names


def _folded(fitted: FittedModel, sample: InputRows) -> tuple[list[Feature], Any]:
    """The model's inputs, and some rows as the last step hands them to it."""
    features = []
    for name, stored in sample.storage.items():
        feature = Feature(name, (*stored.nulls, math.nan)[0])
        if sample.is_real and stored.float_type != _DOUBLE:
            # The column's 0.1 is 0.10000000149, also where a file or a database has written 0.1.
            feature = replace(feature, steps=(partial(_rounded, dtype=stored.dtype),))
        features.append(feature)
    features, fed = run_library(partial(through, fitted.steps, features), sample.rows, sample)
    return with_own_encoder(fitted.estimator, features), fed


def _rounded(values: Floats, dtype: Any) -> Floats:
    return values.astype(dtype).astype(np.float64)


def _as_in_training(fitted: FittedModel, names: list[str], labels: list[str] | None) -> ModelInputs:
    """Without data, each column has the type that the fitted steps and the trees reveal."""
    model = fitted.model
    features, _ = through(fitted.steps, list(map(Feature, names)), None)
    features, categories = with_own_encoder(fitted.estimator, features), model.categories(None)
    storage, row = _recorded(model, features, categories, names)
    if fitted.score is None:
        return ModelInputs(model, features, categories, storage, None)
    if model.ambiguity:
        raise needing_data(model.ambiguity)

    def typed(dtypes: Mapping[str, Any]) -> InputRows:
        changed = {name: replace(storage[name], dtype=dtype) for name, dtype in dtypes.items()}
        return InputRows.invented(row, storage | changed, labels)

    sample = typed({})
    features, fed = _folded(fitted, sample)
    unknown = {f.column for f in features if f.scalings and storage[f.column].dtype is None}
    # Only a threshold depends on the last digits of a scaled value.
    if unknown and model.trees:
        in_floats, _ = _folded(fitted, typed(dict.fromkeys(unknown, _FLOAT)))
        if narrow := unknown & _columns_of_floats(model, features, in_floats):
            sample = typed(dict.fromkeys(narrow, _FLOAT))
            features, fed = _folded(fitted, sample)
    for name in (name for name, stored in storage.items() if stored.nulls == (None,)):
        log_note(
            f"The model was fitted with None in {name!r}, which it tells from NaN. The rules score "
            "every missing value there as it scores None."
        )
    return ModelInputs(model.for_rows(model, fed), features, categories, sample.storage, sample)


def _recorded(
    model: Model, features: list[Feature], categories: Categories, names: list[str]
) -> tuple[dict[str, StoredType], dict[str, Any]]:
    """What is known of each raw column, and a value of it that the model takes."""
    storage, row = dict.fromkeys(names, StoredType()), dict[str, Any].fromkeys(names, 0.0)
    for at, feature in enumerate(features):
        name, known = feature.column, storage[feature.column]
        if recorded := feature.recorded:
            # A step records doubles if any one of its columns had them, but floats only if all did.
            is_surer = known.dtype is None or recorded.float_type != _DOUBLE
            nulls = recorded.nulls if None in recorded.nulls else known.nulls
            known = replace(known, dtype=recorded.dtype if is_surer else known.dtype, nulls=nulls)
        elif at in categories:
            known = replace(known, dtype=np.dtype(object), categories=tuple(categories[at]))
        elif at in model.booleans:
            known = replace(known, is_boolean=True)
        # Whole numbers are held as doubles, so that the rows of the check can have NaN.
        storage[name] = replace(known, dtype=_DOUBLE) if known.kind in "iub" else known
        row[name] = next(iter(feature.table or known.categories or ()), row[name])
    return storage, row


def _columns_of_floats(
    model: Model, in_doubles: list[Feature], in_floats: list[Feature]
) -> set[str]:
    """The columns of each scaler that the thresholds show to have computed in 4-byte floats."""
    thresholds: defaultdict[int, set[float]] = defaultdict(set)
    for tree in model.trees:
        for split in tree.splits.values():
            thresholds[split.feature].add(split.threshold)
    by_scaler: defaultdict[int, list[int]] = defaultdict(list)
    for at, (wide, narrow) in enumerate(zip(in_doubles, in_floats, strict=True)):
        if differing := [scaling for scaling in wide.scalings if scaling not in narrow.scalings]:
            by_scaler[differing[0][0]].append(at)
    columns: set[str] = set()
    for positions in by_scaler.values():
        tested = [at for at in positions if thresholds[at]]
        if not tested:
            continue
        amounts = (at for at in tested if in_doubles[at].table is None)
        scaled = [Scaled(sorted(thresholds[at]), in_doubles[at], in_floats[at]) for at in amounts]
        totals = [total for at in positions if (total := in_doubles[at].total) is not None]
        verdict = used_floats(model, scaled, totals) if scaled else None
        if verdict is None:
            raise needing_data(
                f"The scaler of {in_doubles[tested[0]].column!r} does not record whether it was "
                "given 4-byte floats or doubles, and the model's answers depend on that."
            )
        columns |= {in_doubles[at].column for at in positions if verdict}
    return columns
