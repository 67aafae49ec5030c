"""mypy on a user's programs. One run checks them all."""

import re
import subprocess
import sys

import pytest

import rulegen
from tests.helpers.shared_data import ROOT

# What is skipped is in no public signature, and would take most of the time.
CONFIG = f"""
[mypy]
strict = True
mypy_path = {ROOT}
follow_imports = silent

[mypy-rulegen.learn.tree.*,rulegen.learn.search.*,rulegen.load.*,rulegen.table.files.*]
follow_imports = skip

[mypy-jinja2.*,lark.*,numba.*,pandas.*,polars.*,pyarrow.*,pyspark.*,rich.*,scipy.*,sklearn.*]
follow_imports = skip
ignore_missing_imports = True

[mypy-chdb.*,duckdb.*,sqlalchemy.*,sqlglot.*]
follow_imports = skip
ignore_missing_imports = True
"""
START = 'import rulegen\nrules = rulegen.load("a.rules")\n'
RESULTS = """
from pathlib import Path
from typing import Any, assert_type
import numpy as np
from numpy.typing import NDArray

class SparkFrame:
    columns: list[str]
    def createTempView(self, name: str) -> None: ...

assert_type(rulegen.fit(Path("a.csv"), "y", prune="mdl", ignore=["id"]), rulegen.Rules)
assert_type(rulegen.fit(target="y", db="duckdb:///a.db", table="t"), rulegen.Rules)
assert_type(rulegen.grow({"x": [1]}, "y", prune=["mdl", "chi-square"]), rulegen.DecisionTree)
assert_type(rulegen.compare([{"x": 1}], "y", folds=3), rulegen.Comparison)
assert_type(rules.predict("a.csv", decimal=","), NDArray[Any])
assert_type(rules.predict_proba(np.zeros((2, 2))), NDArray[np.float64])
assert_type(rules.predict(SparkFrame()), SparkFrame)
assert_type(rules.predict(db="sqlite:///a.db", table="t", into="scores", view=True), None)
assert_type(rules.diff(rules).effect, rulegen.Effect | None)
assert_type(rulegen.__version__, str)
"""
MISTAKES = {
    'rulegen.fit("a.csv", "y", max_rule=3)': 'Unexpected keyword argument "max_rule"',
    'rulegen.fit("a.csv", "y", max_rules="3")': 'Argument "max_rules" to "fit" has incompatible',
    'rulegen.fit("a.csv", "y", algorithm="c46")': 'Argument "algorithm" to "fit" has incompatible',
    'rulegen.fit(3, "y")': 'Argument 1 to "fit" has incompatible',
    'rulegen.grow("a.csv", "y", max_rules=3)': 'Unexpected keyword argument "max_rules"',
    "rulegen.RuleClassifier(max_rule=3)": 'Unexpected keyword argument "max_rule"',
    'rules.export("sql", dialect="postgress")': 'No overload variant of "export"',
    'rules.predict("a.csv", shet="a")': '"shet"',
    "rulegen.fitt": 'Module has no attribute "fitt"',
}


def examples():
    """development.md is left out, since its examples are of the code inside."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    texts = (page.read_text(encoding="utf-8") for page in pages if page.name != "development.md")
    blocks = (code for text in texts for code in re.findall(r"```python\n(.*?)```", text, re.S))
    return [code for code in blocks if "import rulegen" in code or "from rulegen import" in code]


@pytest.mark.slow
def test_mypy_accepts_good_programs_and_names_each_mistake(tmp_path):
    assert len(examples()) >= 3
    good = [*examples(), START + RESULTS, f"from rulegen import {', '.join(rulegen.__all__)}"]
    programs = {f"good_{index}.py": code for index, code in enumerate(good)}
    programs |= {f"bad_{index}.py": START + line for index, line in enumerate(MISTAKES)}
    for name, code in (programs | {"mypy.ini": CONFIG}).items():
        (tmp_path / name).write_text(code, encoding="utf-8")
    command = [sys.executable, "-m", "mypy", *programs]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = re.findall(r"^(\S+?):\d+: error: (.*)", printed, re.MULTILINE)
    assert [error for error in errors if not error[0].startswith("bad_")] == []
    for index, message in enumerate(MISTAKES.values()):
        assert any(name == f"bad_{index}.py" and message in text for name, text in errors), printed


@pytest.mark.slow
@pytest.mark.parametrize("code", examples(), ids=lambda code: code.partition("\n")[0])
def test_the_examples_run(code, monkeypatch, capsys, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out
