"""Each class in the table of model-import.md is imported, and each step that is read is there."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

import rulegen
from rulegen.load.models.pipelines import _STEPS
from tests.helpers.shared_data import unavailable

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.slow]

_MANUAL = (Path(__file__).parents[3] / "docs/reference/model-import.md").read_text()
_TABLE = _MANUAL.partition("## What is taken")[2].partition("##")[0]
TAKEN = re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|[^|]*\|([^|]*)\|", _TABLE)))

_random = np.random.default_rng(0)
ROWS = pd.DataFrame(_random.integers(1, 9, size=(200, 3)) * 1.0, columns=["a", "b", "c"])
AMOUNTS = ROWS["a"] * 2 + ROWS["b"] + _random.random(200)
LABELS = (AMOUNTS + _random.normal(size=200) * 3 > 14) * 1
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
_LIBRARIES = {
    "LGBM": ("lightgbm", {"n_estimators": 3, "verbose": -1}),
    "XGB": ("xgboost", {"n_estimators": 3}),
    "CatBoost": ("catboost", {"iterations": 3, "verbose": 0, "allow_writing_files": False}),
    "Explainable": ("interpret.glassbox", {"max_rounds": 5, "outer_bags": 1, "n_jobs": 1}),
}
_ARGUMENTS = {
    "Pipeline": ([("tree", TREE)],),
    "ColumnTransformer": ([("kept", "passthrough", ["b", "a"])],),
    "FrozenEstimator": (DecisionTreeClassifier(max_depth=3).fit(ROWS, LABELS),),
    "FunctionTransformer": (np.log1p,),
    **dict.fromkeys(["GridSearchCV", "RandomizedSearchCV"], (TREE, {"max_depth": [2, 3]})),
    **dict.fromkeys(["FixedThresholdClassifier", "TunedThresholdClassifierCV"], (TREE,)),
    **dict.fromkeys(["CalibratedClassifierCV", "SelectFromModel", "RFE"], (TREE,)),
}


def built(name):
    for start, (library, options) in _LIBRARIES.items():
        if name.startswith(start):
            try:
                return getattr(import_module(library), name)(**options)
            except ImportError:
                unavailable(f"{library} is not installed")
    model = dict(all_estimators())[name](*_ARGUMENTS.get(name, ()))
    few = {"n_estimators": 3, "max_iter": 3} if "Boosting" in name else {"n_estimators": 3}
    return model.set_params(**{key: few[key] for key in few.keys() & model.get_params().keys()})


@pytest.mark.parametrize("name", TAKEN)
def test_each_class_in_the_table_gives_its_own_answers(name):
    model = built(name)
    model = model if hasattr(model, "predict") else make_pipeline(model, TREE)
    is_number = re.search("Regressor|LinearRegression|Ridge$|Lasso|ElasticNet", name)
    model.fit(ROWS, AMOUNTS if is_number else LABELS)
    rules, rows = rulegen.from_sklearn(model, data=ROWS[:100]), ROWS[100:]
    if rules.classes:
        np.testing.assert_array_equal(rules.predict(rows), model.predict(rows))
        np.testing.assert_allclose(rules.predict_proba(rows), model.predict_proba(rows), atol=1e-6)
    else:
        expected = model.predict(rows) if is_number else model.decision_function(rows)
        np.testing.assert_allclose(rules.predict(rows), expected, rtol=1e-6, atol=1e-6)


def test_each_step_that_is_imported_is_in_the_table():
    assert len(TAKEN) > 50
    assert set(_STEPS) - {"selector"} <= set(TAKEN)
