"""A model that is at hand as an object: its trees, the steps before them, and its own answers."""

import json
import math
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models import sklearn_models
from rulegen.load.models.calibration import Calibration
from rulegen.load.models.catboost_models import read_live_catboost
from rulegen.load.models.checking import Predicted, Scorer
from rulegen.load.models.explainable_boosting import read_explainable_boosting
from rulegen.load.models.lightgbm_models import read_lightgbm_text
from rulegen.load.models.model import Model, RawScore, classes_of, refusal
from rulegen.load.models.pipelines import after
from rulegen.load.models.wrappers import Threshold, kinds_of, not_fitted, unwrapped
from rulegen.load.models.xgboost_models import marker_of, read_xgboost
from rulegen.support.errors import OptionError

_SINGLE_TREE = "BaseDecisionTree"
_READERS = {
    _SINGLE_TREE: sklearn_models.read_forest,
    "ForestClassifier": sklearn_models.read_forest,
    "ForestRegressor": sklearn_models.read_forest,
    "BaseGradientBoosting": sklearn_models.read_boosting,
    "BaseHistGradientBoosting": sklearn_models.read_histogram_boosting,
    **dict.fromkeys(
        ["LinearModel", "LinearClassifierMixin", "_GeneralizedLinearRegressor", "BaseSGDRegressor"],
        sklearn_models.read_linear,
    ),
    "EBMModel": read_explainable_boosting,
}
_TAKEN = (
    "from_sklearn takes decision trees, forests, gradient boosting, linear models, LightGBM, "
    "XGBoost, CatBoost and explainable boosting, also in a pipeline, a search or a calibration. "
    "distill imitates any model."
)
# The options of predict that give the sum of the leaves.
_RAW: dict[str, dict[str, Any]] = {
    "LGBMModel": {"raw_score": True},
    "XGBModel": {"output_margin": True},
    "CatBoostClassifier": {"prediction_type": "RawFormulaVal"},
    "CatBoostRegressor": {"prediction_type": "RawFormulaVal"},
}
ONLY_XGBOOST_HAS_A_MARKER = "--missing is for XGBoost. The others save what they take for missing."


class FittedModel(NamedTuple):
    """A model with all that is known around it. One from a file has nothing but `model`.

    A calibrated one has `members`, each with its own steps and calibration.
    """

    model: Model
    score: Scorer | None = None
    steps: tuple[Any, ...] = ()
    estimator: Any = None
    members: "tuple[tuple[FittedModel, Calibration], ...]" = ()
    threshold: Threshold | None = None

    @property
    def is_single_tree(self) -> bool:
        return _SINGLE_TREE in kinds_of(self.estimator)


def read_estimator(given: Any) -> FittedModel:
    estimator, steps, threshold = unwrapped(given)
    kinds = kinds_of(estimator)
    if "Booster" in kinds and not steps:
        return read_booster(estimator, None)
    if "CalibratedClassifierCV" in kinds:
        return _calibrated(given, estimator, steps, threshold)
    model = _read(estimator)
    score = partial(_estimator_answers, given, model)
    if model.is_raw:
        if model.bases[1:]:
            raise refusal(
                f"A {type(estimator).__name__} of {len(model.bases)} classes",
                "It has no probabilities that rules can give. Put it in a CalibratedClassifierCV.",
            )
        model = replace(model, output=RawScore.NUMBER, classes=())
        score = partial(_raw_answers, steps, estimator)
    return FittedModel(model, score, steps, estimator, threshold=threshold)


def _calibrated(
    given: Any, wrapper: Any, steps: tuple[Any, ...], threshold: Threshold | None
) -> FittedModel:
    if not hasattr(wrapper, "calibrated_classifiers_"):
        raise not_fitted(wrapper)
    members = []
    for fold in wrapper.calibrated_classifiers_:
        estimator, own_steps, _ = unwrapped(fold.estimator)
        model, classes = _read(estimator), classes_of(wrapper)
        # For temperature scaling, the wrapper fits its estimator on the positions of the classes.
        if wrapper.method == "temperature" and model.classes == tuple(range(len(classes))):
            model = replace(model, classes=classes)
        if model.classes != classes:
            raise refusal(
                "A CalibratedClassifierCV whose estimator gives no probability for some class"
            )
        score = partial(_estimator_answers, given, model)
        members.append((FittedModel(model, score, steps + own_steps, estimator), Calibration(fold)))
    first = members[0][0]
    return FittedModel(first.model, first.score, members=tuple(members), threshold=threshold)


def read_booster(booster: Any, missing: float | None) -> FittedModel:
    if hasattr(booster, "model_to_string"):
        if missing is not None:
            raise OptionError(ONLY_XGBOOST_HAS_A_MARKER)
        model = read_lightgbm_text(booster.model_to_string())
        return FittedModel(
            model, lambda rows: _answers(model, booster.predict(rows, raw_score=model.is_raw))
        )
    if "CatBoost" in kinds_of(booster):
        if missing is not None:
            raise OptionError(ONLY_XGBOOST_HAS_A_MARKER)
        return read_estimator(booster)
    if not hasattr(booster, "save_raw"):
        raise refusal(
            f"A {type(booster).__name__}",
            "from_booster takes a Booster of LightGBM or XGBoost, a model of CatBoost, or the file "
            "of one. Try from_sklearn.",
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


def _read(estimator: Any) -> Model:
    kinds = kinds_of(estimator)
    if "CatBoost" in kinds:
        return read_live_catboost(estimator)
    if not kinds & {*_READERS, "LGBMModel", "XGBModel"}:
        raise refusal(f"A {type(estimator).__name__}", _TAKEN)
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise not_fitted(estimator) from None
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
    # CatBoost gives its classes as a column. With a softmax of two, XGBoost marks them in a matrix.
    if predictions.ndim == 2:
        predictions = predictions.argmax(axis=1) if predictions.shape[1] > 1 else predictions[:, 0]
    return Predicted(predictions, np.asarray(estimator.predict_proba(deepcopy(rows)), np.float64))


def _raw_answers(steps: tuple[Any, ...], estimator: Any, rows: Any) -> Predicted:
    for step in steps:
        rows = after(step, rows)
    if options := next((_RAW[kind] for kind in kinds_of(estimator) if kind in _RAW), None):
        return Predicted(np.asarray(estimator.predict(rows, **options), np.float64))
    # A ranker of CatBoost gives nothing but its raw score.
    ask = getattr(estimator, "decision_function", estimator.predict)
    return Predicted(np.asarray(ask(rows), np.float64))


def _answers(model: Model, predicted: Any) -> Predicted:
    """A booster gives numbers, the probabilities of all classes, or that of the second of two."""
    values = np.asarray(predicted, dtype=np.float64)
    if model.output is not RawScore.LOG_ODDS:
        return Predicted(values.reshape(len(values)))
    probabilities = values if values.ndim == 2 else np.column_stack([1 - values, values])
    return Predicted(probabilities.argmax(axis=1), probabilities)
