"""A model that is at hand as an object: its trees, the steps before them, and its own answers."""

import json
import math
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models import sklearn_models
from rulegen.load.models.checking import Predicted, Scorer
from rulegen.load.models.lightgbm_models import read_lightgbm_text
from rulegen.load.models.model import Model, RawScore, classes_of, refusal
from rulegen.load.models.wrappers import kinds_of, not_fitted, unwrapped
from rulegen.load.models.xgboost_models import marker_of, read_xgboost
from rulegen.support.errors import OptionError

_SINGLE_TREE = "BaseDecisionTree"
_READERS = {
    _SINGLE_TREE: sklearn_models.read_forest,
    "ForestClassifier": sklearn_models.read_forest,
    "ForestRegressor": sklearn_models.read_forest,
    "BaseGradientBoosting": sklearn_models.read_boosting,
    "BaseHistGradientBoosting": sklearn_models.read_histogram_boosting,
}
_TAKEN = (
    "from_sklearn takes decision trees, random forests, extra trees, gradient boosting, LightGBM "
    "and XGBoost, also in a pipeline or a search. distill imitates any model."
)
ONLY_XGBOOST_HAS_A_MARKER = "--missing is for XGBoost. LightGBM saves what it takes for missing."


class FittedModel(NamedTuple):
    """A model with all that is known around it. One from a file has nothing but `model`."""

    model: Model
    score: Scorer | None = None
    steps: tuple[Any, ...] = ()
    estimator: Any = None

    @property
    def is_single_tree(self) -> bool:
        return _SINGLE_TREE in kinds_of(self.estimator)


def read_estimator(given: Any) -> FittedModel:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    estimator, steps, threshold = unwrapped(given)
    kinds = kinds_of(estimator)
    if "Booster" in kinds and not steps:
        return read_booster(estimator, None)
    if not kinds & {*_READERS, "LGBMModel", "XGBModel"}:
        raise refusal(f"A {type(estimator).__name__}", _TAKEN)
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise not_fitted(estimator) from None
    model = _read(estimator, kinds)
    score = partial(_estimator_answers, given, model)
    if model.is_raw:
        score = partial(_raw_answers, steps, estimator)
    return FittedModel(threshold.on(model) if threshold else model, score, steps, estimator)


def read_booster(booster: Any, missing: float | None) -> FittedModel:
    if hasattr(booster, "model_to_string"):
        if missing is not None:
            raise OptionError(ONLY_XGBOOST_HAS_A_MARKER)
        model = read_lightgbm_text(booster.model_to_string())
        return FittedModel(
            model, lambda rows: _answers(model, booster.predict(rows, raw_score=model.is_raw))
        )
    if not hasattr(booster, "save_raw"):
        raise refusal(
            f"A {type(booster).__name__}",
            "from_booster takes a Booster of LightGBM or XGBoost, or its file. Try from_sklearn.",
        )
    document = json.loads(booster.save_raw("json"))
    marker = marker_of(document, missing)
    model = read_xgboost(document, False, marker)

    def score(rows: Any) -> Predicted:
        from scipy.special import softmax
        from xgboost import DMatrix

        matrix = DMatrix(rows, missing=marker, enable_categorical=True)
        # This objective predicts only the class.
        is_softmax = document["learner"]["objective"]["name"] == "multi:softmax"
        found = booster.predict(
            matrix, output_margin=is_softmax or model.is_raw, validate_features=False
        )
        return _answers(model, softmax(found, axis=1) if is_softmax else found)

    return FittedModel(model, score)


def _read(estimator: Any, kinds: set[str]) -> Model:
    if reader := next((_READERS[kind] for kind in kinds if kind in _READERS), None):
        return reader(estimator)
    if "LGBMModel" in kinds:
        model = read_lightgbm_text(estimator.booster_.model_to_string(), estimator.get_params())
    else:
        missing = math.nan if estimator.missing is None else float(estimator.missing)
        model = read_xgboost(json.loads(estimator.get_booster().save_raw("json")), True, missing)
    classes = classes_of(estimator)
    if model.is_raw or not classes:
        return model
    if len(classes) != len(model.classes):
        raise refusal(f"A {type(estimator).__name__} with the objective {estimator.objective}")
    return replace(model, classes=classes)


def _estimator_answers(estimator: Any, model: Model, rows: Any) -> Predicted:
    # A step with copy=False would write into the rows.
    predictions = np.asarray(estimator.predict(deepcopy(rows)))
    if not (model.classes and hasattr(estimator, "predict_proba")):
        return _answers(model, predictions)
    # With a softmax of two classes, XGBoost marks each row's class in a matrix.
    predictions = predictions.argmax(axis=1) if predictions.ndim == 2 else predictions
    return Predicted(predictions, np.asarray(estimator.predict_proba(deepcopy(rows)), np.float64))


def _raw_answers(steps: tuple[Any, ...], estimator: Any, rows: Any) -> Predicted:
    for step in (step for step in steps if not (step is None or isinstance(step, str))):
        rows = step.transform(deepcopy(rows))
    option = "raw_score" if "LGBMModel" in kinds_of(estimator) else "output_margin"
    return Predicted(np.asarray(estimator.predict(rows, **{option: True}), np.float64))


def _answers(model: Model, predicted: Any) -> Predicted:
    """A booster gives numbers, the probabilities of all classes, or that of the second of two."""
    values = np.asarray(predicted, dtype=np.float64)
    if model.output is not RawScore.LOG_ODDS:
        return Predicted(values)
    probabilities = values if values.ndim == 2 else np.column_stack([1 - values, values])
    return Predicted(probabilities.argmax(axis=1), probabilities)
