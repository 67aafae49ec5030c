import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulegen
from rulegen import RuleClassifier, RuleRegressor
from tests.helpers.tables import PENGUINS, WEATHER, mixed_table, repeated

TABLE = mixed_table(0, n_rows=300)
FRAME = pd.DataFrame(TABLE)
INPUTS, LABELS = FRAME.drop(columns=["y", "amount"]), FRAME["y"]


@pytest.mark.slow(
    quick=".*-check_(estimators_fit_returns_self|fit_idempotent|estimators_pickle|sample_weights_list)"
)
@parametrize_with_checks([RuleClassifier(), RuleRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.slow(quick="DataFrame1")
@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pd.DataFrame(table).convert_dtypes(dtype_backend="pyarrow"),
        lambda table: pd.DataFrame(table, dtype=object),
        lambda table: pd.DataFrame(table).astype({"colour": "category", "y": "category"}),
        pl.DataFrame,
        lambda table: pl.DataFrame(table).to_arrow(),
        lambda table: pl.DataFrame(table).to_dicts(),
    ],
)
def test_every_library_gives_the_same_rules(make):
    assert rulegen.fit(make(TABLE), "y", ignore="amount") == rulegen.fit(
        TABLE, "y", ignore="amount"
    )


@pytest.mark.slow(quick="inputs0")
@pytest.mark.parametrize("inputs", [INPUTS, INPUTS.to_dict("records"), pl.from_pandas(INPUTS)])
def test_the_estimator_learns_what_fit_learns(inputs):
    model, rules = RuleClassifier().fit(inputs, LABELS), rulegen.fit(TABLE, "y", ignore="amount")
    assert model.rules_ == rules
    assert (pickle.loads(pickle.dumps(model)).predict(inputs) == rules.predict(TABLE)).all()
    assert (model.predict_proba(inputs) == rules.predict_proba(TABLE)).all()


def test_rows_of_mixed_values_keep_their_types():
    rows = [[size, colour] for size in (0.5, 1.5, 2.5, 10.5) for colour in "ab"] * 5
    model = RuleClassifier().fit(rows, [size > 2 and colour == "a" for size, colour in rows])
    assert model.predict([[3, "a"], [3, "b"], [0.1, "a"]]).tolist() == [True, False, False]


@pytest.mark.slow
def test_model_selection_on_raw_strings_and_gaps():
    frame = pd.read_csv(PENGUINS)
    inputs, species = frame.drop(columns="species"), frame["species"]
    pipeline = make_pipeline(FunctionTransformer(), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [1, 4]}, cv=2).fit(
        inputs, species
    )
    assert search.best_params_ == {"ruleclassifier__max_rules": 4}
    assert cross_val_score(RuleRegressor(), INPUTS, FRAME["amount"], cv=2).min() > 0.1


def test_importances_follow_the_columns_of_the_input():
    inputs = np.random.default_rng(0).random((500, 3))
    importances = RuleRegressor().fit(inputs, 5 * inputs[:, 2] + inputs[:, 0]).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[2] > importances[0] > importances[1]


def test_rules_as_a_data_frame():
    rules = rulegen.fit(repeated("x y", (30, 1, "a"), (10, 3, "b")), "y", algorithm="id3")
    assert rules.to_frame().row(1, named=True) == {
        "rule": 2,
        "conditions": "x > 2",
        "prediction": "b",
        "rows": 10,
        "precision": 1.0,
        "confidence": 0.916667,
    }
    assert rules.to_frame("pandas")["rule"].tolist() == [1, 2, 0]


@pytest.mark.slow
def test_a_notebook_shows_rules_as_a_table_with_user_text_escaped():
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(rulegen.parse('IF `<img>` = "<script>" THEN "<b>" ELSE "c"')._repr_html_())
    assert set(tags) == {"table", "caption", "thead", "tbody", "tr", "th", "td"}
    assert '`<img>` = "<script>"' in texts
    assert rulegen.grow(WEATHER, "play")._repr_svg_().startswith("<svg")
