"""Imported models give the library's own answers, in memory and in every export."""

import json
import pickle
import re
import warnings
from dataclasses import replace
from functools import cache

import lightgbm
import numpy as np
import pytest
import xgboost
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

import rulegen
from rulegen.support.errors import ExportError, RulegenError
from rulegen.table.source import open_table
from tests.helpers.agreement import plain_cells
from tests.helpers.databases import (
    SQL_ENGINES,
    TABLE,
    connect,
    dialect_of,
    load,
    run_sql,
    sql_types,
)
from tests.helpers.models import CATEGORIES, NUMBERS, XGBOOST_VERSION, on_thresholds, table
from tests.helpers.programs import PROGRAMS, run_program

FEW = {"n_estimators": 8, "random_state": 0}
LIGHT = FEW | {"verbose": -1, "n_jobs": 1, "min_child_samples": 5, "num_leaves": 12}
LIGHT |= {"min_data_per_group": 5}
X = FEW | {"n_jobs": 1, "max_depth": 4}
HIST = {"max_iter": 8, "max_leaf_nodes": 10}


def encoded(numbers, categories, model, **options):
    steps = make_column_transformer((numbers, NUMBERS), (categories, CATEGORIES), **options)
    return make_pipeline(steps, model)


def imputed(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


def one_hot(**options):
    return preprocessing.OneHotEncoder(**{"handle_unknown": "ignore"} | options)


ORDINAL = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
SCALED = imputed(preprocessing.StandardScaler())
CLIPPED = imputed(preprocessing.MinMaxScaler(clip=True), add_indicator=True)
# Each one's target, what it is fitted on, and the model.
MODELS = {
    "forest": ("two", "numbers", ensemble.RandomForestClassifier(**FEW, max_depth=6)),
    "tiny_forest": (
        "two",
        "numbers",
        ensemble.RandomForestClassifier(2, max_depth=2, random_state=0),
    ),
    "tiny_log": (
        "number",
        "numbers",
        XGBRegressor(objective="reg:gamma", n_estimators=2, max_depth=2),
    ),
    "deep_forest": ("three", "numbers", ensemble.RandomForestClassifier(4, random_state=0)),
    "forest_number": ("number", "numbers", ensemble.RandomForestRegressor(**FEW, max_depth=5)),
    "extra": ("three", "numbers", ensemble.ExtraTreesClassifier(**FEW, max_depth=4)),
    "boosting": ("two", "filled", ensemble.GradientBoostingClassifier(**FEW)),
    "boosting_exp": (
        "two",
        "filled",
        ensemble.GradientBoostingClassifier(loss="exponential", **FEW),
    ),
    "boosting_three": ("three", "filled", ensemble.GradientBoostingClassifier(n_iter_no_change=1)),
    "boosting_number": (
        "number",
        "filled",
        ensemble.GradientBoostingRegressor(loss="huber", **FEW),
    ),
    "hist": ("two", "categories", ensemble.HistGradientBoostingClassifier(**HIST)),
    "hist_three": ("three", "numbers", ensemble.HistGradientBoostingClassifier(**HIST)),
    "hist_log": ("number", "categories", ensemble.HistGradientBoostingRegressor("gamma", **HIST)),
    "light": ("two", "categories", LGBMClassifier(**LIGHT, sigmoid=0.7)),
    "light_three": ("three", "numbers", LGBMClassifier(**LIGHT, zero_as_missing=True)),
    "light_log": ("number", "categories", LGBMRegressor(**LIGHT, objective="tweedie")),
    "light_dart": ("number", "numbers", LGBMRegressor(**LIGHT, boosting_type="dart")),
    "light_forest": (
        "two",
        "numbers",
        LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.7, subsample_freq=1),
    ),
    "xgboost": ("two", "categories", XGBClassifier(**X, enable_categorical=True)),
    "xgboost_three": ("three", "numbers", XGBClassifier(**X, missing=0)),
    "xgboost_log": ("number", "numbers", XGBRegressor(**X, objective="count:poisson")),
    "xgboost_dart": ("number", "numbers", XGBRegressor(**X, booster="dart", rate_drop=0.3)),
    "xgboost_forest": ("two", "numbers", XGBRFClassifier(**X)),
    "piped_tree": (
        "two",
        "raw",
        encoded(imputed(), one_hot(), DecisionTreeClassifier(max_depth=5)),
    ),
    "piped_forest": (
        "two",
        "raw",
        encoded(
            imputed(preprocessing.StandardScaler(), strategy="median", add_indicator=True),
            imputed(one_hot(drop="first"), strategy="constant", fill_value="a"),
            ensemble.RandomForestClassifier(**FEW, max_depth=5),
        ),
    ),
    "piped_light": (
        "three",
        "raw",
        encoded(
            preprocessing.RobustScaler(),
            one_hot(handle_unknown="infrequent_if_exist", min_frequency=50),
            LGBMClassifier(**LIGHT),
        ),
    ),
    "piped_hist": (
        "number",
        "raw",
        encoded(
            preprocessing.MinMaxScaler(clip=True),
            make_pipeline(ORDINAL, preprocessing.MaxAbsScaler()),
            ensemble.HistGradientBoostingRegressor(**HIST),
        ),
    ),
    "piped_bins": (
        "two",
        "raw",
        FixedThresholdClassifier(
            encoded(
                imputed(preprocessing.KBinsDiscretizer(encode="onehot-dense")),
                preprocessing.TargetEncoder(),
                ensemble.RandomForestClassifier(**FEW, max_depth=4),
            ),
            threshold=0.7,
        ),
    ),
    "piped_curves": (
        "number",
        "raw",
        encoded(
            make_pipeline(
                preprocessing.FunctionTransformer(np.sqrt), preprocessing.PowerTransformer()
            ),
            ORDINAL,
            LGBMRegressor(**LIGHT),
        ),
    ),
    "light_each_alone": ("three", "numbers", LGBMClassifier(**LIGHT, objective="multiclassova")),
    "linear": ("two", "raw", encoded(SCALED, one_hot(), LogisticRegression())),
    "linear_three": ("three", "raw", encoded(imputed(), one_hot(), LogisticRegression())),
    "linear_number": ("number", "raw", encoded(CLIPPED, one_hot(drop="first"), Ridge())),
    "linear_log": ("number", "raw", encoded(SCALED, one_hot(), PoissonRegressor())),
    "calibrated": ("two", "numbers", CalibratedClassifierCV(LGBMClassifier(**LIGHT), cv=2)),
    "calibrated_three": (
        "three",
        "numbers",
        CalibratedClassifierCV(
            ensemble.RandomForestClassifier(**FEW, max_depth=3), method="isotonic", cv=2
        ),
    ),
    "calibrated_linear": (
        "two",
        "raw",
        CalibratedClassifierCV(encoded(SCALED, one_hot(), LinearSVC()), method="isotonic", cv=2),
    ),
    "piped_sparse": (
        "two",
        "raw",
        encoded("passthrough", one_hot(), XGBClassifier(**X), sparse_threshold=1),
    ),
}


def inputs_of(form):
    frame = table()[0]
    if form == "categories":
        return frame.astype(dict.fromkeys(CATEGORIES, "category"))
    return frame if form == "raw" else frame[NUMBERS].fillna(1 if form == "filled" else np.nan)


def unless_saved(inputs):
    """The rows as `data`, for an XGBoost that does not save its categories."""
    return inputs if XGBOOST_VERSION < (3, 1) else None


@cache
def case(name):
    """The rules, rows on their thresholds, and the library's predictions and probabilities."""
    target, form, model = MODELS[name]
    inputs, labels = inputs_of(form), table()[1][target]
    if target == "two" and ("xgboost" in name or "sparse" in name):
        labels = (labels == "bad") * 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = unless_saved(inputs) if name == "xgboost" else None
        data = inputs if name in ("piped_bins", "piped_curves") else data
        rules = rulegen.from_sklearn(model.fit(inputs, labels), list(inputs), data=data)
        rows = on_thresholds(rules, inputs)
        rows = rows.dropna() if form == "filled" else rows
        if form == "raw":
            rows.loc[:20, "job"], rows.loc[10:30, "region"] = "never seen", 7
            rows.loc[31:40, "job"], rows.loc[41:50, "job"] = "", "d"
        chances = model.predict_proba(rows) if rules.classes else None
        return rules, rows, model.predict(rows), chances


def assert_as_library(name, predictions, chances, count=None):
    rules, _, expected, shares = case(name)
    near = 1e-5 if isinstance(MODELS[name][2], xgboost.XGBModel) or "sparse" in name else 1e-6
    if rules.is_regression:
        np.testing.assert_allclose(np.array(predictions, float), expected[:count], rtol=near)
    else:
        assert list(predictions) == expected[:count].tolist()
        np.testing.assert_allclose(np.array(chances, float), shares[:count], rtol=0, atol=near)


@pytest.mark.slow(quick="forest|hist|light|xgboost|piped_light")
@pytest.mark.parametrize("name", MODELS)
def test_in_memory_and_after_saving(name):
    rules, rows, _, _ = case(name)
    assert name == "piped_tree" or all(tree.is_whole for tree in rules.trees)
    saved = rulegen.parse(text := rules.export())
    assert not rules.trees or not re.search("^RULE ", text, re.MULTILINE)
    assert saved == rules
    for one in (rules, saved):
        decisions = one.decide(rows)
        assert_as_library(name, decisions.prediction, decisions.probabilities)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["forest", "light_log", "xgboost_three", "calibrated_linear"])
def test_the_json_loads_back(name):
    assert rulegen.parse(case(name)[0].export("json")) == case(name)[0]


# Between them these have every link, and every way of reading a column.
EVERY_SHAPE = ("forest", "extra", "hist_log", "piped_light", "xgboost", "light_dart")
FORMULAS = ("linear_three", "linear_log", "calibrated_three", "calibrated_linear")
EVERY_SHAPE += FORMULAS
# These take seconds for each model.
FEWER = dict.fromkeys(["numpy", "javascript", "clickhouse", "mariadb", "sqlite"], EVERY_SHAPE)
FEWER |= dict.fromkeys(["spark", "trino", "java"], ("extra", "hist_log", "xgboost", *FORMULAS[::2]))


@pytest.mark.slow(quick="(python|duckdb)-(forest|hist_log)")
@pytest.mark.parametrize(
    ("engine", "name"),
    [
        (engine, name)
        for engine in ("python", "numpy", "javascript", "java", *SQL_ENGINES, "trino")
        for name in FEWER.get(engine, MODELS)
        if name != "piped_tree"
    ],
)
def test_in_every_export(engine, name):
    rules, frame, _, _ = case(name)
    # The rows on thresholds come last, and Trino takes long to load many.
    rows = open_table(frame.head(900) if engine == "trino" else frame).rows(rules.used_columns)
    cells, count, n_classes = plain_cells(rules, rows), rows.count, len(rules.classes)
    if engine in ("python", "numpy"):
        exec(rules.export(engine), module := {})
        records = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
        if engine == "numpy":
            found = module["decide"](cells)
            answers = zip(found.prediction.tolist(), found.probabilities, strict=True)
        else:
            answers = [(a.prediction, a.probabilities) for a in map(module["decide"], records)]
    elif engine in PROGRAMS:
        answers = [
            (a.prediction, a.probabilities) for a in run_program(engine, rules, cells, count)
        ]
    else:
        types = {"n": "INTEGER"} | sql_types(engine, rules, rows)
        load(engine, types, {"n": list(range(count))} | cells)
        form = {"db": connect(engine)} if name == "xgboost" else {"dialect": dialect_of(engine)}
        query = rules.export(table=TABLE, probabilities=bool(n_classes), **form)
        assert "linear" in name or "-- Tree 2: rules" in query
        found = sorted(run_sql(engine, query).rows, key=lambda row: row[0])
        answers = [(row[len(types)], row[-1 - n_classes : -1]) for row in found]
    assert_as_library(name, *zip(*answers, strict=True), count)


@pytest.mark.slow
@pytest.mark.runtimes
@pytest.mark.parametrize("name", ["tiny_forest", "tiny_log", "linear", "calibrated_linear"])
def test_verify_runs_an_ensemble_everywhere(name):
    result = case(name)[0].verify()
    assert (result.ok, result.skipped) == (True, {})


def test_early_stopping_and_saved_files(tmp_path):
    inputs, labels = (
        inputs_of("categories").rename(columns={"often zero": "z"}),
        table()[1]["three"],
    )
    learning, new = (inputs[:300], labels[:300]), [(inputs[300:], labels[300:])]
    light = LGBMClassifier(**LIGHT | {"n_estimators": 99, "learning_rate": 0.6})
    light.fit(*learning, eval_set=new, callbacks=[lightgbm.early_stopping(3, verbose=False)])
    boosted = XGBClassifier(
        **X | {"n_estimators": 99}, early_stopping_rounds=3, enable_categorical=True
    )
    boosted.fit(*learning, eval_set=new, verbose=False)
    assert boosted.best_iteration + 1 < boosted.get_booster().num_boosted_rounds()
    light.booster_.save_model(tmp_path / "light.txt")
    (tmp_path / "light.json").write_text(json.dumps(light.booster_.dump_model()))
    # XGBoost 3.0 cannot save an estimator without this, which scikit-learn no longer sets.
    boosted._estimator_type = "classifier"
    boosted.save_model(tmp_path / "estimator.json")
    boosted.get_booster().save_model(tmp_path / "booster.json")
    every_tree = boosted.get_booster().predict(xgboost.DMatrix(inputs, enable_categorical=True))
    for expected, sources in (
        (light.predict_proba(inputs), [light, light.booster_, "light.txt", "light.json"]),
        (boosted.predict_proba(inputs), [boosted, "estimator.json"]),
        (every_tree, [boosted.get_booster(), "booster.json"]),
    ):
        for source in sources:
            read = rulegen.from_sklearn if hasattr(source, "fit") else rulegen.from_booster
            source = tmp_path / source if isinstance(source, str) else source
            rules = read(source, data=unless_saved(inputs))
            np.testing.assert_allclose(rules.predict_proba(inputs), expected, atol=1e-5)


def test_lightgbm_takes_codes_and_its_underscores_do_not_hide_a_column():
    inputs, labels = table()[0][["often zero", "region"]], table()[1]["number"]
    model = LGBMRegressor(**LIGHT).fit(inputs, labels, categorical_feature=["region"])
    rows = inputs.assign(region=inputs["region"].mask(inputs.index < 50, 7).mask(inputs.index < 9))
    rules = rulegen.from_sklearn(model, feature_names=list(inputs))
    np.testing.assert_allclose(rules.predict(rows), model.predict(rows), rtol=1e-6)
    with pytest.raises(RulegenError, match="Did you mean 'often zero'"):
        rulegen.from_sklearn(model).predict(rows)


class Exploding:
    def __reduce__(self):
        return (pytest.fail, ("It was unpickled.",))


def test_a_file_that_is_no_model_is_named(tmp_path):
    text = (
        LGBMRegressor(**LIGHT).fit([[n] for n in range(50)], range(50)).booster_.model_to_string()
    )
    for content, message in (
        (pickle.dumps(Exploding()), "A pickle"),
        (bytes(XGBRegressor(**X).fit([[1], [2]], [1, 2]).get_booster().save_raw("ubj")), "binary"),
        (text[: text.index("Tree=3")].encode(), "ends before its last tree"),
        (b'{"learner": {}}', "'attributes' is missing"),
        (b"hello", "neither"),
        (text.replace("left_child=1", "left_child=0").encode(), "two paths meet"),
    ):
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(RulegenError, match=message):
            rulegen.from_booster(tmp_path / "model")


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (LinearSVC(), "A LinearSVC of 3 classes"),
        (ensemble.AdaBoostClassifier(n_estimators=2), "AdaBoostClassifier"),
        (make_pipeline(PCA(2), LGBMClassifier(**LIGHT)), "The step PCA"),
        (make_pipeline(KNNImputer(), DecisionTreeClassifier()), "The step KNNImputer"),
        (LGBMRegressor(**LIGHT, linear_tree=True), "linear_tree"),
        (LGBMRegressor(**LIGHT, reg_sqrt=True), "reg_sqrt"),
        (XGBRegressor(n_estimators=2, booster="gblinear"), "gblinear"),
        (ensemble.GradientBoostingClassifier(**FEW, init=LogisticRegression()), "starts from"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_step_or_objective_is_refused_by_name(model, name):
    with pytest.raises(RulegenError, match=f"{name}.* cannot be imported"):
        rulegen.from_sklearn(model.fit(inputs_of("filled"), table()[1]["three"]))


def test_an_edited_ensemble_means_what_its_rules_say():
    rules, rows, _, _ = case("light")
    edited = replace(rules, rules=(*rules.rules[:3], *rules.rules[4:]))
    by_rule = replace(edited, rules=tuple(replace(r, name="flat") for r in edited.rules[::-1]))
    assert not by_rule.trees
    assert (edited.decide(rows).points == by_rule.decide(rows).points).all()
    assert (edited.decide(rows).points != rules.decide(rows).points).any()


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["clickhouse", "trino"])
def test_sql_past_an_engines_limit_says_how_many_trees_would_fit(dialect):
    inputs, labels = inputs_of("numbers"), table()[1]["number"]

    def exported(n_trees):
        model = LGBMRegressor(**LIGHT | {"n_estimators": n_trees, "num_leaves": 31})
        return rulegen.from_sklearn(model.fit(inputs, labels)).export(dialect=dialect, table="t")

    with pytest.raises(ExportError, match=r"About \d+ of these 400 trees would fit") as refusal:
        exported(400)
    assert exported(int(str(refusal.value).partition("About ")[2].split()[0]))
