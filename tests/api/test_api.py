import subprocess
import sys

import numpy as np
import pytest

import rulegen
from tests.helpers.shared_data import ROOT
from tests.helpers.tables import LOANS, repeated


def test_saved_rules_load_whole(tmp_path):
    rules = rulegen.fit(LOANS, "status")
    rules.save(tmp_path / "loans.rules")
    assert rulegen.load(tmp_path / "loans.rules") == rules == rulegen.parse(rules.export("text"))


def test_probabilities_are_the_smoothed_shares_of_the_deciding_rule():
    table = repeated("x y", (3, "a", "bad"), (1, "a", "good"), (12, "b", "good"))
    rules = rulegen.fit(table, "y", algorithm="c45", simplify="none", confidence=0.9)
    assert rules.classes == ("bad", "good")
    probabilities = rules.predict_proba({"x": ["a", "b"]})
    assert np.allclose(probabilities, [[4 / 6, 2 / 6], [1 / 14, 13 / 14]], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algoritm": "c45"}, "Did you mean 'algorithm'"),
        ({"algorithm": "C4.5"}, "Did you mean 'c45'"),
        ({"simplify": "non"}, "Did you mean 'none'"),
        ({"min_leaf": 0}, "--min-leaf must be a number above 0"),
        ({"max_depth": "3"}, "--max-depth must be a whole number"),
        ({"confidence": 25}, "--confidence must be between 0 and 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.fit(LOANS, "status", **options)


@pytest.mark.slow
def test_parsing_and_exporting_load_no_learning_code():
    script = """
import sys, rulegen, rulegen.cli.main
rules = rulegen.parse('IF x > 1 THEN "a" ELSE "b"')
[rules.export(form) for form in ("text", "sql", "python")]
assert "polars" not in sys.modules
rules.predict({"x": [2]})
print([name for name in sys.modules if name.startswith(("numba", "rulegen.learn.tree", "scipy"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_the_loan_example_is_what_its_script_writes():
    written = subprocess.check_output([sys.executable, ROOT / "examples" / "make_loans.py"])
    assert written.splitlines() == LOANS.read_bytes().splitlines()


def test_an_empty_list_of_rows_gets_no_predictions():
    rules = rulegen.parse('IF price > 100 AND job = "a" THEN "review" ELSE "ok"')
    assert rules.predict([]).tolist() == []
    with pytest.raises(rulegen.DataError, match="no column 'price'"):
        rules.predict([{}])
