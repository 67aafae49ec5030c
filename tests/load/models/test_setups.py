"""Wrappers, objectives and steps that the random pipelines do not reach."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import rulegen

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.slow]

_random = np.random.default_rng(0)
ROWS = pd.DataFrame(_random.lognormal(size=(400, 3)).round(2), columns=["a", "b", "c"])
SIGNAL = np.log(ROWS["a"] / ROWS["b"]) + _random.normal(size=400) / 2
LABELS = (SIGNAL > 0.3).to_numpy() * 1
LIGHT = {"verbose": -1, "n_jobs": 1, "n_estimators": 5}


def squared_loss(labels, scores):
    return scores - labels, np.ones(len(labels))


@pytest.mark.parametrize("library", [pd, pl, np])
@pytest.mark.parametrize(
    "step",
    [
        preprocessing.FunctionTransformer(np.log),
        preprocessing.FunctionTransformer(np.log1p),
        preprocessing.PowerTransformer("box-cox"),
        SelectKBest(k=2),
        RFE(DecisionTreeClassifier(max_depth=2), n_features_to_select=2),
        FrozenEstimator(preprocessing.MinMaxScaler().fit(ROWS.to_numpy())),
    ],
    ids=str,
)
def test_a_step_that_the_library_refuses_some_values_for(step, library):
    rows = {pd: ROWS, pl: pl.from_pandas(ROWS), np: ROWS.to_numpy()}[library]
    model = make_pipeline(step, ensemble.GradientBoostingClassifier(n_estimators=5))
    rules = rulegen.from_sklearn(model.fit(rows, LABELS), data=rows[:50])
    assert rules.predict_proba(rows) == pytest.approx(model.predict_proba(rows), abs=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.sin, "does not only rise, or only fall, with 'a'"),
        (lambda rows: rows - rows.mean(), "does not map each column by itself"),
        (lambda rows: rows.assign(a=rows["a"] / rows["b"]), "does not map each column by itself"),
        (lambda rows: rows[["a"]], "does not map each column by itself"),
        (lambda rows: rows.astype(int), "fails on some numbers"),
    ],
)
def test_a_function_that_cannot_be_folded_is_refused(function, message):
    steps = preprocessing.FunctionTransformer(function), DecisionTreeClassifier(max_depth=3)
    with pytest.raises(rulegen.RulegenError, match=f"FunctionTransformer that {message}"):
        rulegen.from_sklearn(make_pipeline(*steps).fit(ROWS, LABELS), data=ROWS)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize(
    "model",
    [ensemble.RandomForestClassifier(10, random_state=0), DecisionTreeClassifier(max_depth=3)],
    ids=str,
)
def test_a_row_just_on_a_threshold_gets_the_positive_class(model, label):
    shares = model.fit(ROWS, LABELS).predict_proba(ROWS)[:, label]
    threshold = float(np.median(np.unique(shares)[1:-1][:3]))
    assert (shares == threshold).any()
    wrapper = FixedThresholdClassifier(FrozenEstimator(model), threshold=threshold, pos_label=label)
    rules = rulegen.from_sklearn(wrapper.fit(ROWS, LABELS))
    assert rules.predict(ROWS).tolist() == wrapper.predict(ROWS).tolist()


def test_a_search_without_a_model_is_named():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2]}, refit=False)
    with pytest.raises(rulegen.RulegenError, match="GridSearchCV is not fitted"):
        rulegen.from_sklearn(search)
    with pytest.raises(rulegen.RulegenError, match="refit=False"):
        rulegen.from_sklearn(search.fit(ROWS, LABELS))


def assert_gives(rules, expected):
    found = rules.predict_proba(ROWS)[:, 1] if rules.classes else rules.predict(ROWS)
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("boosting", ["gbdt", "rf"])
@pytest.mark.parametrize(
    "objective", ["cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg", "custom"]
)
def test_an_objective_of_lightgbm(objective, boosting, tmp_path, caplog):
    if objective == "custom":
        boosting, objective = "gbdt", lambda scores, _: squared_loss(LABELS, scores)
    options = {"objective": objective, "boosting": boosting, "feature_fraction": 0.7, "verbose": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(ROWS, LABELS, group=[20] * 20), 5)
    booster.save_model(tmp_path / "model.txt")
    is_raw = objective != "cross_entropy"
    for source in booster, tmp_path / "model.txt":
        assert_gives(rulegen.from_booster(source), booster.predict(ROWS, raw_score=is_raw))
    assert ("give the raw score" in caplog.text) == is_raw


@pytest.mark.parametrize("base_score", [None, 0.3])
@pytest.mark.parametrize(
    "objective",
    [
        *("reg:logistic", "survival:cox", "survival:aft", "binary:logitraw", "binary:hinge"),
        *("rank:ndcg", "rank:map", "rank:pairwise"),
    ],
)
def test_an_objective_of_xgboost(objective, base_score, tmp_path):
    times = np.exp(SIGNAL)
    matrix = xgboost.DMatrix(ROWS, times if "survival" in objective else LABELS)
    matrix.set_info(label_lower_bound=times, label_upper_bound=times)
    if "rank" in objective:
        matrix.set_group([20] * 20)
    options = {"objective": objective, "max_depth": 3, "nthread": 1}
    booster = xgboost.train(options | ({"base_score": base_score} if base_score else {}), matrix, 4)
    booster.save_model(tmp_path / "model.json")
    expected = booster.predict(matrix, output_margin=objective == "binary:hinge")
    for source in booster, tmp_path / "model.json":
        assert_gives(rulegen.from_booster(source), expected)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm.LGBMRegressor(objective=squared_loss, **LIGHT),
        lightgbm.LGBMClassifier(objective=squared_loss, **LIGHT),
        lightgbm.LGBMRegressor(objective="cross_entropy", **LIGHT),
        xgboost.XGBRegressor(objective=squared_loss, n_estimators=3),
        xgboost.XGBRegressor(objective="reg:logistic", n_estimators=3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_with_such_an_objective(model):
    model = make_pipeline(preprocessing.MinMaxScaler(), model).fit(ROWS, LABELS)
    assert_gives(rulegen.from_sklearn(model, data=ROWS), model.predict(ROWS))


@pytest.mark.parametrize("method", ["sigmoid", "temperature"])
@pytest.mark.parametrize("is_ensemble", [True, False])
def test_three_named_classes_that_a_line_nearly_separates_are_calibrated(method, is_ensemble):
    rows, numbers = load_iris(return_X_y=True, as_frame=True)
    labels = np.array(["x", "y", "z"], dtype=object)[numbers]
    calibrated = CalibratedClassifierCV(LinearSVC(), method=method, ensemble=is_ensemble)
    model = make_pipeline(preprocessing.StandardScaler(), calibrated).fit(rows, labels)
    rules = rulegen.from_sklearn(model, data=rows)
    assert rules.predict_proba(rows) == pytest.approx(model.predict_proba(rows), abs=1e-6)
    assert rules.predict(rows).tolist() == model.predict(rows).tolist()
