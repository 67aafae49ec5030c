import inspect
import subprocess
import sys
from dataclasses import fields, is_dataclass
from typing import get_args, get_type_hints

import pytest

import rulegen
from rulegen.api.annotations import members
from rulegen.export.formats import FORMATS
from rulegen.export.sql.dialects import DIALECTS

ROWS = {"x": [0, 2], "y": ["b", "a"]}
RULES = rulegen.parse('IF x > 1 THEN "a" ELSE "b"')
CLASSES = [rulegen.Rules, rulegen.DecisionTree, rulegen.RuleClassifier, rulegen.RuleRegressor]
PUBLIC = {name: getattr(rulegen, name) for name in rulegen.__all__}
FUNCTIONS = [value for value in PUBLIC.values() if inspect.isfunction(value)] + [
    method
    for kind in CLASSES
    for name, method in vars(kind).items()
    if inspect.isfunction(method) and method.__module__ == kind.__module__ and name[0] != "_"
]


@pytest.mark.parametrize(
    "function",
    [*FUNCTIONS, rulegen.RuleClassifier.__init__, rulegen.RuleRegressor.__init__],
    ids=lambda function: function.__qualname__,
)
def test_every_parameter_is_named_typed_and_described(function):
    assert function.__doc__
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            assert parameter.annotation is not parameter.empty
            assert f"\n{name} : " in function.__doc__


def test_a_signature_has_the_real_defaults_and_choices():
    fit, export = (inspect.signature(f).parameters for f in (rulegen.fit, RULES.export))
    assert (fit["seed"].default, fit["balance"].default, fit["cost"].default) == (0, False, None)
    assert get_args(members(export["dialect"].annotation)[0]) == tuple(DIALECTS)
    assert get_args(members(export["format"].annotation)[0]) == tuple(FORMATS)


def test_every_default_may_be_passed():
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}

    assert rulegen.fit(ROWS, "y", **defaults(rulegen.fit)) == rulegen.fit(ROWS, "y")
    assert RULES.predict(ROWS, **defaults(RULES.predict)).tolist() == ROWS["y"]
    assert RULES.export("python", **defaults(RULES.export)) == RULES.export("python")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rulegen.fit(ROWS, traget="y"), "Did you mean 'target'"),
        (lambda: rulegen.fit(ROWS, "y", job=2), "Did you mean 'jobs'"),
        (lambda: rulegen.grow(ROWS, "y", maxdepth=2), "Did you mean 'max_depth'"),
        (lambda: rulegen.grow(ROWS, "y", max_rules=2), "Use it with fit"),
        (lambda: rulegen.compare(ROWS, "y", fold=2), "Did you mean 'folds'"),
        (lambda: rulegen.compare(ROWS, "y", folds=1), "--folds must be a whole number from 2"),
        (lambda: rulegen.parse("ELSE 1", strikt=False), "Did you mean 'strict'"),
        (lambda: rulegen.RuleClassifier(max_rule=2), "Did you mean 'max_rules'"),
        (lambda: rulegen.RuleRegressor(boost=2), "There is no option 'boost'"),
        (lambda: RULES.check(shet="a"), "Did you mean 'sheet'"),
        (lambda: RULES.export("sql", dialekt="duckdb"), "Did you mean 'dialect'"),
        (lambda: RULES.verify(limit=0), "--limit must be a whole number from 1"),
        (lambda: RULES.predict(ROWS, view=True), "--view is for predictions that an engine writes"),
        (lambda: RULES.evaluate(db="sqlite", table="t", sheet="a"), "--sheet has no meaning here"),
    ],
)
def test_an_option_is_never_ignored(call, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        call()


def test_an_estimator_passes_its_parameters_on():
    x = [[value] for value in range(40)]
    y = [value // 10 % 2 for value in range(40)]
    model = rulegen.RuleClassifier(algorithm="id3", bins=4)
    assert model.fit(x, y).score(x, y) == 1
    assert model.set_params(bins=2).fit(x, y).score(x, y) == 0.5


def classes_in(annotation):
    inner = [kind for argument in get_args(annotation) for kind in classes_in(argument)]
    return [annotation, *inner] if isinstance(annotation, type) else inner


def test_results_and_their_parts_can_be_imported():
    returned = [inspect.signature(function).return_annotation for function in FUNCTIONS]
    assert {name for name in returned if isinstance(name, str)} <= PUBLIC.keys()
    results = {kind for annotation in returned for kind in classes_in(annotation)}
    parts = {
        part
        for kind in PUBLIC.values()
        if is_dataclass(kind)
        for field in fields(kind)
        if not field.name.startswith("_")
        for part in classes_in(get_type_hints(kind)[field.name])
    }
    ours = {kind for kind in results | parts if kind.__module__.startswith("rulegen")}
    assert len(ours) > 20
    hidden = {kind.__name__ for kind in ours if PUBLIC.get(kind.__name__) is not kind}
    # These are internal: how a column's cells are written, and what a summary words its text by,
    # how operators are declared, and a step of a scoring plan.
    assert hidden <= {"Notation", "Settings", "Takes", "Precedence", "Reference"}


def test_importing_and_exporting_load_nothing_heavy(tmp_path):
    RULES.save(tmp_path / "a.rules")
    script = """
import sys, rulegen
assert rulegen.__version__ and "numpy" not in sys.modules
rulegen.Rules, rulegen.Evaluation, rulegen.FitOptions, rulegen.Difference
from rulegen.cli.main import application
application()(["export", "a.rules", "-o", "a.sql"], standalone_mode=False)
print(sorted({"numba", "polars", "scipy", "sklearn", "sqlglot"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"[]\n"
    assert "CASE" in (tmp_path / "a.sql").read_text()
