"""The names and options that the docs of 0.1.0 show. These lists may grow, but never shrink."""

import inspect
import sqlite3
from contextlib import closing
from importlib.util import find_spec

import pytest
from sklearn.tree import DecisionTreeClassifier
from typer.main import get_command

import rulegen
from rulegen.cli.main import application
from tests.helpers.tables import WEATHER, mixed_table

FILE = (
    "format sheet delimiter encoding decimal date-order percent header-row footer-rows "
    "rename-duplicates"
)
TABLE = f"{FILE} target task ignore weight categorical numeric ordered missing"
LEARNING = f"{TABLE} cost balance seed jobs folds"
TREE = (
    f"{LEARNING} algorithm criterion min-leaf max-depth min-gain bins exhaustive winnow prune "
    "confidence alpha holdout one-se"
)
LIMITS = "max-rules max-conditions min-rows"
NAMES = "prefix rename-input rename-output"
# For each command: its function, the options that both take, and those of the command alone.
COMMANDS = {
    "fit": (
        rulegen.fit,
        f"{TREE} {LIMITS} objective simplify boost db table estimate",
        "output no-estimate",
    ),
    "tree": (rulegen.grow, TREE, "to scores output"),
    "compare": (rulegen.compare, LEARNING, "json"),
    "predict": (rulegen.Rules.predict, f"{FILE} db table into view replace prefix", "output"),
    "evaluate": (rulegen.Rules.evaluate, f"{FILE} target db table", "json"),
    "export": (
        rulegen.Rules.export,
        f"{NAMES} dialect template table view probabilities",
        "to output",
    ),
    "verify": (rulegen.Rules.verify, f"{FILE} {NAMES} db table limit sql python", "json"),
    "check": (rulegen.Rules.check, FILE, "json"),
    "diff": (rulegen.Rules.diff, f"{FILE} target", "json"),
    "explain": (rulegen.Rules.explain, f"{FILE} row", "json"),
    "refresh": (rulegen.Rules.refresh, f"{FILE} target weight db table", "in-place output json"),
    "report": (rulegen.Rules.report, f"{FILE} target dialect", "output json"),
    "import": (rulegen.from_sql, "dialect", "output json"),
}
CHOICES = {
    "algorithm": "id3 c45 cart chaid c50",
    "criterion": "gain gain-ratio distance gini twoing chi-square intuitive significance",
    "prune": "none chi-square error-based cost-complexity reduced-error mdl",
    "simplify": "search c45 c50 none",
    "objective": "error score",
}
DIALECTS = "sqlite duckdb postgres mysql spark clickhouse tsql oracle bigquery snowflake trino"
ROWS = mixed_table(0, missing=0)


@pytest.fixture(scope="module")
def rules():
    return rulegen.fit(WEATHER, target="play", algorithm="id3", estimate=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_and_its_function_keep_their_options(name):
    function, shared, its_own = COMMANDS[name]
    parameters = get_command(application()).commands[name].params
    flags = {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}
    assert {f"--{option}" for option in f"{shared} {its_own} quiet".split()} <= flags
    assert set(shared.replace("-", "_").split()) <= inspect.signature(function).parameters.keys()


@pytest.mark.slow(quick="id3-search|cart-none|2-2-.*|True-count.*|.*'low'.*")
@pytest.mark.parametrize(
    "options",
    [
        *(
            {"algorithm": "cart", "simplify": "search", name: choice}
            for name, choices in CHOICES.items()
            for choice in choices.split()
        ),
        {"max_rules": 2, "max_conditions": 2, "min_rows": 0.05, "seed": 1, "jobs": 1},
        {"cost": {("low", "high"): 5}},
        {"balance": True, "weight": "count", "task": "classification"},
        {"ordered": {"grade": ["poor", "fair", "good"]}, "missing": ["grey"]},
        {"categorical": ["count"], "numeric": ["size"]},
        {"algorithm": "chaid", "exhaustive": True, "alpha": 0.1, "bins": 4, "max_depth": 2},
        {"algorithm": "cart", "one_se": True, "folds": 3, "min_leaf": 3, "min_gain": 0.01},
        {"algorithm": "cart", "holdout": 0.3},
        {"algorithm": "c50", "boost": 2, "winnow": True, "confidence": 0.1},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_the_options_of_fit_learn_rules(options):
    assert rulegen.fit(ROWS, "y", ignore=["amount"], **options).rules


@pytest.mark.parametrize("criterion", ["variance", "f-test"])
def test_the_criteria_for_numbers(criterion):
    rules = rulegen.fit(ROWS, "amount", task="regression", algorithm="cart", criterion=criterion)
    assert rules.is_regression
    assert rules.rules


def test_a_rule_set_as_data(rules, tmp_path):
    rules.save(tmp_path / "a.rules")
    assert rulegen.load(tmp_path / "a.rules") == rulegen.parse(rules.export("json")) == rules
    assert rules.default.outcome in rules.classes
    assert rules.n_conditions >= len(rules.rules) > 0
    assert 0 <= rules.summary.estimate.rules.error <= 1
    assert len(rules.to_frame()) == len(rules.to_frame("pandas")) == len(rules.rules) + 1
    assert sum(rules.importances().values()) == pytest.approx(1)


def test_scoring_and_reviewing(rules):
    decisions = rules.decide(WEATHER)
    assert rules.predict(WEATHER).tolist() == decisions.prediction.tolist() == WEATHER["play"]
    assert (rules.predict_proba(WEATHER) == decisions.probabilities).all()
    assert decisions.confidence.shape == decisions.rule.shape == (14,)
    assert rules.evaluate(WEATHER).accuracy == 1
    assert rules.check().ok
    assert rules.verify().ok
    assert rules.diff(rules.refresh(WEATHER), WEATHER).equal
    assert rules.explain(WEATHER, row=3).deciding.outcome == "yes"
    assert "</html>" in rules.report(WEATHER)
    with pytest.raises(rulegen.RulegenError):
        rules.predict({"other": [1]})


def test_every_format_and_dialect(rules):
    formats = ("text", "python", "numpy", "sql", "pmml", "dmn", "json", "markdown", "csv")
    texts = [rules.export(format) for format in formats] + [rules.export("dbt", table="t")]
    texts += [rules.export("sql", dialect=dialect, table="t") for dialect in DIALECTS.split()]
    assert all("outlook" in text for text in texts)


def test_a_table_in_a_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE TABLE t (x, y)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, "b")] * 20)
        database.commit()
        there = {"db": f"sqlite:///{tmp_path / 'a.db'}", "table": "t"}
        rules = rulegen.fit(target="y", **there)
        assert rules.evaluate(**there).accuracy == 1
        rules.predict(**there, into="scores")
        assert database.execute("SELECT sum(y = prediction) FROM scores").fetchall() == [(40,)]


def test_trees_comparing_and_importing():
    tree = rulegen.grow(WEATHER, "play", algorithm="id3")
    assert (tree.n_leaves, tree.depth) == (5, 2)
    assert tree.predict(WEATHER).tolist() == tree.rules.predict(WEATHER).tolist()
    assert "gain" in tree.scores()["outlook"]
    assert all("outlook" in tree.export(format) for format in ("text", "dot", "svg"))
    assert rulegen.compare(WEATHER, "play", folds=2).methods
    imported = rulegen.from_sql("CASE WHEN x0 > 0.5 THEN 'b' ELSE 'a' END")
    fitted = rulegen.from_sklearn(DecisionTreeClassifier().fit([[0], [1]], ["a", "b"]))
    assert imported.predict([[0], [1]]).tolist() == fitted.predict([[0], [1]]).tolist()


@pytest.mark.parametrize(
    ("estimator", "its_own"),
    [(rulegen.RuleClassifier, "objective cost balance boost"), (rulegen.RuleRegressor, "")],
)
def test_the_estimators(estimator, its_own):
    names = f"{LIMITS} algorithm criterion prune simplify max-depth min-leaf {its_own}"
    model = estimator(max_rules=5, random_state=1, options={"jobs": 1})
    assert set(names.replace("-", "_").split()) <= model.get_params().keys()
    model.fit([[0], [1]] * 20, [0, 1] * 20, sample_weight=[1, 2] * 20)
    assert model.rules_.rules
    assert model.feature_importances_.tolist() == [1]


@pytest.mark.parametrize("module", ["model", "grown", "estimators", "errors", "remote", "tree"])
def test_old_internal_paths_have_no_shim(module):
    assert find_spec(f"rulegen.{module}") is None
