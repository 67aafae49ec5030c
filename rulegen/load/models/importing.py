"""From an estimator, a booster or a saved file to a rule set. Nothing is ever unpickled."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulegen.load.models import sklearn_models
from rulegen.load.models.as_rules import as_list, as_points, check_trees
from rulegen.load.models.features import Feature
from rulegen.load.models.leaves import Leaves
from rulegen.load.models.lightgbm_models import read_lightgbm_dump, read_lightgbm_text
from rulegen.load.models.model import Model, classes_of, refusal
from rulegen.load.models.pipelines import is_sparse, transformed
from rulegen.load.models.xgboost_models import in_sparse_matrix, read_xgboost
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ParseError, RulegenError
from rulegen.support.files import read_text, reporting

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
    "and XGBoost. distill imitates any model."
)
# How the files start that hold a model in a form that is not read.
_OTHER_FORMS = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "A pickle, which could run any code,",
    (b"{L\x00", b"binf"): "XGBoost's binary format",
}
_PROBLEMS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


def import_estimator(given: Any, names: Sequence[str] | None, target: str | None) -> RuleSet:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    estimator, steps = given, []
    while type(estimator).__name__ == "Pipeline":
        steps += [step for _, step in estimator.steps[:-1]]
        estimator = estimator.steps[-1][1]
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    if "Booster" in kinds:
        return import_booster(estimator, names, target)
    if not kinds & {*_READERS, "LGBMModel", "XGBModel"}:
        raise refusal(f"A {type(estimator).__name__}", _TAKEN)
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise RulegenError(f"This {type(estimator).__name__} is not fitted yet.") from None
    model = _read(estimator, kinds, any(map(is_sparse, steps)))
    first = next((step for step in steps if hasattr(step, "n_features_in_")), None)
    if first is None:
        columns = _names(names, model.names, model.n_features)
    else:
        columns = _names(names, getattr(first, "feature_names_in_", None), first.n_features_in_)
    features = list(map(Feature, columns))
    for step in steps:
        features = transformed(step, features)
    features = sklearn_models.with_own_encoder(estimator, features)
    if _SINGLE_TREE in kinds:
        return as_list(estimator, model, Leaves(model, features, columns), target)
    check_trees(model)
    return as_points(model, Leaves(model, features, columns), target)


def import_booster(booster: Any, names: Sequence[str] | None, target: str | None) -> RuleSet:
    if isinstance(booster, str | os.PathLike):
        return import_saved(read_model_file(booster), str(booster), names, target)
    if hasattr(booster, "model_to_string"):
        return _of_model(read_lightgbm_text(booster.model_to_string()), names, target)
    if hasattr(booster, "save_raw"):
        return _of_model(read_xgboost(json.loads(booster.save_raw("json")), False), names, target)
    raise refusal(
        f"A {type(booster).__name__}",
        "from_booster takes a Booster of LightGBM or XGBoost, or its file. Try from_sklearn.",
    )


def is_saved_model(text: str) -> bool:
    start = text[:100].split()
    return start[:1] == ["tree"] or (text.lstrip()[:1] == "{" and text.lstrip()[1:2] not in "{%#")


def import_saved(
    text: str, source: str, names: Sequence[str] | None, target: str | None
) -> RuleSet:
    try:
        if not is_saved_model(text):
            raise ValueError("it is neither LightGBM's text nor JSON")
        return _of_model(_saved(text), names, target)
    except RulegenError:
        raise
    except _PROBLEMS as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ParseError(f"{source} is no whole model of LightGBM or XGBoost: {reason}.") from None


def read_model_file(path: str | os.PathLike[str]) -> str:
    # A pipe cannot be read twice, so only a file's start is looked at.
    if os.path.isfile(path):
        with reporting(f"read {str(path)!r}"), open(path, "rb") as file:
            start = file.read(8)
        for name in (name for starts, name in _OTHER_FORMS.items() if start.startswith(starts)):
            raise refusal(name, "Save the model with save_model, to a .txt or .json file.")
    return read_text(path)


def _saved(text: str) -> Model:
    if not text.lstrip().startswith("{"):
        return read_lightgbm_text(text)
    document = json.loads(text)
    if "tree_info" in document:
        return read_lightgbm_dump(document)
    return read_xgboost(document, "scikit_learn" in document["learner"]["attributes"])


def _read(estimator: Any, kinds: set[str], is_fed_sparse: bool) -> Model:
    if reader := next((_READERS[kind] for kind in kinds if kind in _READERS), None):
        return reader(estimator)
    if "LGBMModel" in kinds:
        model = read_lightgbm_text(estimator.booster_.model_to_string())
    else:
        if callable(estimator.objective):
            raise refusal("A custom objective")
        missing = math.nan if estimator.missing is None else float(estimator.missing)
        if is_fed_sparse and missing == missing and missing:
            raise refusal(f"XGBoost with missing={missing:g} after a sparse encoder")
        document = json.loads(estimator.get_booster().save_raw("json"))
        model = read_xgboost(document, True, 0.0 if is_fed_sparse else missing)
        model = replace(model, as_seen=in_sparse_matrix) if is_fed_sparse else model
    classes = classes_of(estimator)
    if len(classes) != len(model.classes):
        raise refusal(f"A {type(estimator).__name__} with the objective {estimator.objective}")
    return replace(model, classes=classes)


def _of_model(model: Model, names: Sequence[str] | None, target: str | None) -> RuleSet:
    check_trees(model)
    columns = _names(names, model.names, model.n_features)
    return as_points(model, Leaves(model, list(map(Feature, columns)), columns), target)


def _names(given: Sequence[str] | None, saved: Sequence[str] | None, count: int) -> list[str]:
    known = saved if given is None else given
    names = [f"x{at}" for at in range(count)] if known is None else list(map(str, known))
    if len(set(names)) != len(names) or len(names) != count:
        raise RulegenError(f"The model needs {count} different feature names.")
    return names
