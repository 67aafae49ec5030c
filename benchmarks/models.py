"""Imported models on the business and regression tables. Name sections, or none for all.

`agreement` runs on each engine in RULEGEN_ENGINES, which holds URLs with spaces between them.
"""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import rulegen
from benchmarks import suite
from benchmarks.timing import beside, in_turns, timed
from benchmarks.workloads import for_lightgbm
from rulegen.engines.connecting import connected
from rulegen.engines.database import Database
from rulegen.engines.programs import run_java, run_javascript, run_python
from rulegen.export.sql.dialects import DIALECTS
from rulegen.measure.tables import read_rows
from rulegen.rules.columns import Kind
from rulegen.rules.conditions import values_of

# Enough for every way of splitting, and few enough for every engine's limits.
_N_TREES, _DEPTH, _ROWS, _REAL_ROWS = 10, 4, 3_000, 500
# A category of more values than this is an id or a date.
_MOST_CATEGORIES = 100
_TOP = 0.1
_SINGLE_ROWS = 50


def _table(name: str) -> tuple[Any, Any]:
    frame = suite.table(name).to_pandas()
    frame.columns = [name.replace(" ", "_") for name in frame.columns]
    labels = frame.pop(frame.columns[-1])
    texts = frame.select_dtypes(exclude="number")
    frame = frame.drop(columns=texts.columns[texts.nunique() > _MOST_CATEGORIES])
    kinds = {name: "category" if name in texts else float for name in frame}
    return frame.astype(kinds), labels


def _models(frame: Any, is_number: bool) -> Iterator[tuple[str, Any]]:
    import catboost
    import lightgbm
    import xgboost
    from interpret import glassbox
    from sklearn import ensemble, linear_model, model_selection, preprocessing
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.compose import make_column_transformer
    from sklearn.feature_selection import SelectFromModel
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline

    task = "Regressor" if is_number else "Classifier"
    size = {"max_depth": _DEPTH, "random_state": 0}
    texts = [*frame.select_dtypes("category")]

    def piped(last: Any, *steps: Any, encoder: Any = None) -> Any:
        encoder = encoder or preprocessing.OneHotEncoder(handle_unknown="ignore")
        numbers = make_pipeline(SimpleImputer(), *steps or [preprocessing.StandardScaler()])
        columns = (numbers, [*frame.select_dtypes("number")]), (encoder, texts)
        return make_pipeline(make_column_transformer(*columns, sparse_threshold=0), last)

    def light(**options: Any) -> Any:
        kind = getattr(lightgbm, f"LGBM{task}")
        return kind(n_estimators=_N_TREES, verbose=-1, **size, **options)

    def trees(kind: str) -> Any:
        return getattr(ensemble, kind + task)(n_estimators=_N_TREES, **size)

    def linear() -> Any:
        return linear_model.Ridge() if is_number else linear_model.LogisticRegression()

    def boosted() -> Any:
        kind = getattr(xgboost, f"XGB{task}")
        return kind(n_estimators=_N_TREES, enable_categorical=True, **size)

    for kind in ("RandomForest", "ExtraTrees", "GradientBoosting"):
        yield kind, piped(trees(kind))
    histogram = getattr(ensemble, f"HistGradientBoosting{task}")
    yield "HistGradientBoosting", histogram(max_iter=_N_TREES, **size)
    yield "LightGBM", light()
    yield "XGBoost", boosted()
    cat = getattr(catboost, f"CatBoost{task}")
    yield "CatBoost", cat(_N_TREES, cat_features=texts, verbose=0, allow_writing_files=False)
    machine = getattr(glassbox, f"ExplainableBoosting{task}")
    few_bins = {"max_bins": 32, "max_interaction_bins": 8, "max_rounds": 50, "outer_bags": 1}
    yield "Explainable boosting", machine(interactions=2, smoothing_rounds=0, n_jobs=1, **few_bins)
    yield "Linear", piped(linear())
    yield "Linear, on bins", piped(linear(), preprocessing.KBinsDiscretizer())
    for step in (
        preprocessing.PowerTransformer(),
        preprocessing.QuantileTransformer(),
        preprocessing.Binarizer(),
        preprocessing.FunctionTransformer(np.arcsinh),
    ):
        target_means = preprocessing.TargetEncoder(target_type="continuous")
        yield "Steps on columns", piped(light(), step, encoder=target_means)
    selecting = make_pipeline(SelectFromModel(trees("RandomForest")), light())
    yield "A selector in a search", model_selection.GridSearchCV(piped(selecting), {}, cv=2)
    if is_number:
        yield "Generalised linear", piped(linear_model.PoissonRegressor())
        return
    yield "Other objectives", light(objective="cross_entropy")
    yield "Thresholds", model_selection.TunedThresholdClassifierCV(light(), cv=2)
    for method in ("sigmoid", "isotonic", "temperature"):
        for inner in light(), piped(linear()):
            yield f"Calibrated, {method}", CalibratedClassifierCV(inner, method=method, cv=3)
    for method in ("sigmoid", "isotonic"):
        yield (
            f"Calibrated XGBoost, {method}",
            CalibratedClassifierCV(boosted(), method=method, cv=3),
        )


def _on_thresholds(rules: rulegen.Rules, frame: Any, with_gaps: list[str]) -> Any:
    """Real rows, rows with a gap in these columns, and rows on and above every threshold."""
    rows, changes = [frame.head(_REAL_ROWS)], [(name, np.nan, frame.head(3)) for name in with_gaps]
    read, seen = read_rows(rules, frame), set()
    for rule in rules.rules:
        # The row that meets most of the leaf's conditions is the likeliest to reach the threshold.
        near = sum(test.matches(read.columns[test.column]) * 1 for test in rule.conditions)
        for test in rule.conditions:
            is_number = rules.columns_by_name[test.column].kind is Kind.NUMBER
            limits: Any = values_of(test) if is_number else ()
            for limit in limits:
                if (test.column, limit) not in seen:
                    seen.add((test.column, limit))
                    row = frame.iloc[[int(np.argmax(near))]]
                    changes += [(test.column, x, row) for x in (limit, np.nextafter(limit, np.inf))]
    rows += [some.assign(**{name: value}).astype(frame.dtypes) for name, value, some in changes]
    return pd.concat(rows, ignore_index=True)


def _in_engine(database: Database, rules: rulegen.Rules, cells: dict[str, list[Any]]) -> list[Any]:
    types = {column.name: database.sql_type(column.kind) for column in rules.used_columns}
    numbered = {"row_number": list(range(len(next(iter(cells.values())))))} | cells
    database.load("scored", {"row_number": "INTEGER"} | types, numbered)
    dialect: Any = database.dialect_name
    query = rules.export(
        dialect=dialect, table="scored", probabilities=bool(rules.classes), prefix="m_"
    )
    found = sorted(database.run(query).rows, key=lambda row: row[0])
    database.drop_temporary("scored")
    return [(row[len(numbered)], row[-2]) for row in found]


def agreement(_: ProcessPoolExecutor) -> None:
    """For each kind of model: the rows whose class differs, and the largest gap, in any output."""
    warnings.simplefilter("ignore")
    urls, worst = os.environ.get("RULEGEN_ENGINES", "sqlite duckdb").split(), dict[str, Any]()
    with ExitStack() as stack:
        databases = [stack.enter_context(connected(url)) for url in urls]
        for name in [*suite.business_names(), *suite.names("regression")]:
            frame, labels = _table(name)
            chosen = frame.sample(min(_ROWS, len(frame)), random_state=0).index
            is_number = name in suite.names("regression")
            frame, labels = frame.loc[chosen], labels.loc[chosen]
            for kind, model in _models(frame, is_number):
                rows, with_gaps = frame, [*frame]
                if kind == "CatBoost":
                    # It takes no missing category.
                    with_gaps = [*frame.select_dtypes("number")]
                    texts = frame.drop(columns=with_gaps).astype(object).fillna("none")
                    rows = frame.assign(**texts.astype("category"))
                model.fit(rows, labels if is_number else pd.factorize(labels)[0])
                rules = rulegen.from_sklearn(model, data=rows)
                rows = _on_thresholds(rules, rows, with_gaps)
                figures = _differences(model, rules, rows, databases)
                n_rows, n_wrong, gap = worst.get(kind, (0, 0, 0.0))
                worst[kind] = n_rows + figures[0], n_wrong + figures[1], max(gap, figures[2])
    suite.print_header("Model", "Rows", "Other classes", "Largest gap")
    for kind, (n_rows, n_wrong, gap) in worst.items():
        suite.print_row(kind, f"{n_rows:,}", n_wrong, f"{gap:.1e}")


def _differences(
    model: Any, rules: rulegen.Rules, rows: Any, databases: list[Database]
) -> tuple[int, int, float]:
    read, decisions = read_rows(rules, rows), rules.decide(rows)
    cells = {column.name: read.columns[column.name].tolist() for column in rules.used_columns}
    module: dict[str, Any] = {}
    exec(rules.export("python"), module)
    records = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
    chances = decisions.probabilities[:, -1] if rules.classes else decisions.prediction
    outputs = [
        list(zip(decisions.prediction, chances, strict=True)),
        [(a.prediction, (a.probabilities or [0])[-1]) for a in map(module["decide"], records)],
        *(_in_engine(database, rules, cells) for database in databases),
    ]
    found, expected = np.array(outputs, dtype=np.float64), model.predict(rows)
    if rules.is_regression:
        return len(rows), 0, float(np.abs(found[..., 0] / expected - 1).max())
    gaps = np.abs(found[..., 1] - model.predict_proba(rows)[:, 1])
    return len(rows), int((found[..., 0] != expected).any(axis=0).sum()), float(gaps.max())


def speed(_: ProcessPoolExecutor) -> None:
    """A LightGBM of 300 trees on late-loans, beside LightGBM itself."""
    from lightgbm import LGBMClassifier

    inputs, labels = for_lightgbm(suite.table("late-loans"))
    model = LGBMClassifier(n_estimators=300, verbose=-1).fit(inputs, labels)
    rules, importing = timed(partial(rulegen.from_sklearn, model))
    text, exported = str(rules), dict[str, Any]()
    exec(rules.export("numpy"), exported)
    many = inputs.sample(200_000, replace=True, random_state=0)
    suite.print_header("Work", "rulegen", "Beside", "That", "Ratio")

    training, loading = in_turns(
        partial(model.fit, inputs, labels), partial(rulegen.parse, text), repeats=5
    )
    beside("Importing, with its check", importing, "Training", training)
    beside("Loading the rule text", loading, "Training", training)
    scorers = model.predict_proba, rules.predict_proba, exported["decide"]
    theirs, *ours = in_turns(*(partial(f, many) for f in scorers), repeats=3, clock=process_time)
    beside("Scoring 200,000 rows, CPU time", ours[0], "LightGBM", theirs)
    beside("That with the numpy export", ours[1], "LightGBM", theirs)

    def each_of(score: Callable[[Any], object], rows: list[Any]) -> Callable[[], object]:
        return lambda: list(map(score, rows))

    frames = [inputs.iloc[[at]] for at in range(_SINGLE_ROWS)]
    records = [one.astype(object).where(one.notna(), None).to_dict("records") for one in frames]
    coded = inputs.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells)
    arrays = [coded.iloc[[at]].to_numpy(float) for at in range(_SINGLE_ROWS)]
    spent = in_turns(
        *(each_of(rules.predict_proba, frames), each_of(model.predict_proba, frames)),
        *(each_of(rules.predict_proba, records), each_of(model.booster_.predict, arrays)),
    )
    of_frame, their_frame, of_dict, their_array = (1e6 * one / _SINGLE_ROWS for one in spent)
    beside("One row, as a data frame", of_frame, "LightGBM", their_frame, "µs")
    beside("One row, as a dict", of_dict, "Its `Booster`, on a coded array", their_array, "µs")
    explaining = [timed(partial(rules.explain, one))[1] for one in frames[:20]]
    beside("`explain`, the slowest of 20 rows", max(explaining), "Training", training)


def thousand(_: ProcessPoolExecutor) -> None:
    """A LightGBM of 1,000 trees in every dialect and language, and run wherever it can be."""
    import lightgbm

    frame, labels = _table("card-arrears")
    model = lightgbm.LGBMClassifier(n_estimators=1_000, verbose=-1)
    rules = rulegen.from_sklearn(model.fit(frame, pd.factorize(labels)[0]))
    rows = frame.head(_REAL_ROWS)
    read, expected = read_rows(rules, rows), model.predict_proba(rows)[:, 1]
    cells = {column.name: read.columns[column.name].tolist() for column in rules.used_columns}
    suite.print_header("Export", "Seconds", "MB", "Views", "Seconds to run", "Largest gap")

    def show(name: str, exporting: Callable[[], Any], running: Callable[[str], Any] | None) -> None:
        text, spent = timed(exporting)
        size = f"{len(text) / 1e6:.1f}", text.count("CREATE VIEW") or ""
        found, took = timed(partial(running, text)) if running else (None, "")
        gap = "" if found is None else f"{np.abs(np.array(found) - expected).max():.0e}"
        suite.print_row(name, spent, *size, took, gap)

    def in_program(run: Any, source: str) -> list[float]:
        return [answer.probabilities[1] for answer in run(source, cells, len(rows))]

    def in_engine(database: Database, script: str) -> list[float]:
        types = {column.name: database.sql_type(column.kind) for column in rules.used_columns}
        database.load("cells", {"n": "INTEGER"} | types, {"n": range(len(rows))} | cells)
        *parts, last = script.split(";\n\n")
        if parts:
            # A chain is run as real views, which need a real table. So give it a scratch database.
            database.create("loans", "SELECT * FROM cells", is_view=False)
        for part in parts:
            database.run(part)
        query = re.sub("CREATE VIEW .*", "", last).rstrip(";\n")
        found = database.run(query if parts else re.sub(r"\bloans\b", "cells", query))
        at = found.names.index("probability_1")
        return [row[at] for row in sorted(found.rows, key=lambda row: row[0])]

    runners = {"python": run_python, "javascript": run_javascript, "java": run_java}
    language: Any
    for language in ("text", "numpy", *runners):
        runner = runners.get(language)
        show(language, partial(rules.export, language), runner and partial(in_program, runner))
    with ExitStack() as stack:
        urls = os.environ.get("RULEGEN_ENGINES", "sqlite duckdb").split()
        databases = {
            one.dialect_name: one for one in map(stack.enter_context, map(connected, urls))
        }
        for dialect in DIALECTS:
            options: Any = {"dialect": dialect, "table": "loans", "view": "scored"}
            running = partial(in_engine, databases[dialect]) if dialect in databases else None
            show(dialect, partial(rules.export, "sql", probabilities=True, **options), running)


def beside_orbital(_: ProcessPoolExecutor) -> None:
    """On 200,000 rows in DuckDB. orbital takes only scikit-learn's models, and no missing value."""
    import duckdb
    import orbital
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
    from sklearn.pipeline import make_pipeline

    frame, labels = _table("card-arrears")
    frame = frame.select_dtypes("number").fillna(0)
    connection = duckdb.connect()
    connection.from_df(frame.sample(200_000, replace=True, random_state=0)).create("t")
    suite.print_header("Model", "orbital, s", "Default SQL", "With `--plain`")
    for model in (
        GradientBoostingClassifier(n_estimators=300, max_depth=3, random_state=0),
        GradientBoostingClassifier(
            n_estimators=300,
            max_leaf_nodes=31,
            max_depth=None,
            min_samples_leaf=20,
            subsample=0.5,
            max_features=0.3,
            random_state=0,
        ),
        RandomForestClassifier(100, max_depth=5, random_state=0),
    ):
        pipeline = make_pipeline(model).fit(frame, pd.factorize(labels)[0])
        types = dict.fromkeys(frame, orbital.types.DoubleColumnType())
        theirs = orbital.export_sql("t", orbital.parse_pipeline(pipeline, types), dialect="duckdb")
        rules = rulegen.from_sklearn(pipeline)
        ours: Any = partial(rules.export, dialect="duckdb", table="t", probabilities=True)
        queries = [
            f'SELECT sum(output_label), sum("output_probability.1") FROM ({theirs})',
            *(
                f"SELECT sum(prediction), sum(probability_1) FROM ({ours(plain=p)})"
                for p in (False, True)
            ),
        ]
        peer, *spent = in_turns(
            *(lambda q=q: connection.sql(q).fetchall() for q in queries), repeats=5
        )
        suite.print_row(
            f"{type(model).__name__}, {len(rules.rules):,} leaves", peer, *(s / peer for s in spent)
        )


class _TopShare:
    """A model that flags the rows which LightGBM finds likeliest to have the rarer class."""

    def __init__(self, model: Any, frame: Any) -> None:
        self._model = model
        self._least = np.quantile(model.predict_proba(frame)[:, 1], 1 - _TOP)

    def predict(self, frame: Any) -> Any:
        return (self._model.predict_proba(frame)[:, 1] >= self._least) * 1


def _imitated(name: str, fold: int) -> tuple[int, int, int]:
    from lightgbm import LGBMClassifier
    from sklearn.tree import DecisionTreeClassifier

    frame, labels = _table(name)
    is_new = suite.fold_numbers(name) == fold
    is_rare = labels == labels.value_counts().index[-1]
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(frame[~is_new], is_rare[~is_new])
    flags, encoded = _TopShare(model, frame[~is_new]), pd.get_dummies(frame)
    said = flags.predict(frame)
    tree = DecisionTreeClassifier(max_leaf_nodes=6, random_state=0).fit(
        encoded[~is_new], said[~is_new]
    )
    rules = rulegen.distill(flags, frame[~is_new], max_rules=5, jobs=1)
    answers = rules.predict(frame[is_new]), tree.predict(encoded[is_new])
    ours, theirs = (int((answer == said[is_new]).sum()) for answer in answers)
    return int(is_new.sum()), ours, theirs


def distilling(pool: ProcessPoolExecutor) -> None:
    """Agreement with LightGBM's top tenth, on the fixed folds."""
    suite.print_header("Table", "Five rules", "A tree of six leaves", "Rows gained")
    for name in suite.business_names():
        n_rows, ours, theirs = np.sum(
            list(pool.map(partial(_imitated, name), suite.folds(name))), 0
        )
        suite.print_row(
            name, f"{ours / n_rows:.2%}", f"{theirs / n_rows:.2%}", f"{ours - theirs:+,}"
        )


SECTIONS = {
    "agreement": agreement,
    "speed": speed,
    "thousand": thousand,
    "orbital": beside_orbital,
    "distilling": distilling,
}

if __name__ == "__main__":
    suite.run_sections(SECTIONS)
