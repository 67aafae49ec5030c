import json
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import rulegen
from tests.helpers.shared_data import unavailable
from tests.helpers.tables import PENGUINS, WEATHER, repeated

AWKWARD = ['say "hi"', "a\\N", "<b>&amp;</b>", "{{ 7 }}"]
AWKWARD_TABLE = repeated("<x> y", *((5, text, text) for text in AWKWARD))
SPELLED = ['"say \\"hi\\""', '"a\\\\N"', '"<b>&amp;</b>"', '"{{ 7 }}"']


def texts_of(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_weather_tree_as_text():
    assert rulegen.grow(WEATHER, "play", algorithm="id3").export().splitlines()[:6] == [
        "Decision tree for play",
        "",
        '[1] all rows → "yes" (14 rows: "no" 5, "yes" 9); 100.0% of all, 35.7% "no", index 100; '
        "split on outlook, gain 0.2467",
        '├─ [2] outlook = "overcast" → "yes" (4 rows: "yes" 4); 28.6% of all, 0.0% "no", index 0',
        '├─ [3] outlook = "rain" * → "yes" (5 rows: "no" 2, "yes" 3); 35.7% of all, 40.0% "no", '
        "index 112; split on windy, gain 0.971",
        '│  ├─ [4] windy = FALSE * → "yes" (3 rows: "yes" 3); 21.4% of all, 0.0% "no", index 0',
    ]


def test_the_report_draws_rules_that_are_a_tree():
    rules = rulegen.parse(
        "PREDICT y AS NUMBER IF x < 2 THEN 1 IF x >= 2 OR x IS MISSING THEN 5 ELSE 0"
    )
    page = rules.report(repeated("x y", (3, 1, 2.0), (1, 3, 10.0)))
    assert "75.0% of all, index 50" in page
    assert "25.0% of all, index 250" in page


def test_user_text_stays_text_in_svg():
    texts = texts_of(rulegen.grow(AWKWARD_TABLE, "y", algorithm="id3").export("svg"))
    assert {f"`<x>` = {text}" for text in SPELLED} <= {text.removesuffix(" *") for text in texts}


def test_graphviz_draws_the_dot_with_user_text_intact():
    if not shutil.which("dot"):
        unavailable("Graphviz is not installed")
    dot = rulegen.grow(AWKWARD_TABLE, "y", algorithm="id3").export("dot")
    texts = texts_of(subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()))
    assert {f"`<x>` = {text}" for text in SPELLED} <= {text.removesuffix(" *") for text in texts}


def test_the_name_of_the_output_picks_the_format(run, tmp_path):
    assert run("tree", PENGUINS, "--target", "species", "-o", "tree.svg").status == 0
    assert "all rows" in texts_of((tmp_path / "tree.svg").read_bytes())


def test_scores_has_a_row_for_each_column(run):
    header, *rows = run("tree", PENGUINS, "--target", "species", "--scores").out.splitlines()[:8]
    assert header.split()[:3] == ["column", "gain", "gain-ratio"]
    assert all(len(row.split()) == 9 for row in rows)


@pytest.mark.slow
def test_compare_prints_every_method(run):
    ending = run("compare", PENGUINS, "--target", "species", "--folds", 3, "--json")
    comparison = json.loads(ending.out)
    assert comparison["budgets"][0]["error"] == pytest.approx(1 - 152 / 344)
    errors = {result["method"]: result["error"] for result in comparison["methods"]}
    assert errors.keys() == {"search", "id3", "c45", "cart", "chaid", "c50", "points"}
    assert max(errors.values()) < 0.12
    assert "Comparing" not in ending.err
    assert "RMSE" in run("compare", PENGUINS, "--target", "bill_depth_mm", "--folds", 2).out


@pytest.mark.slow
def test_compare_scores_only_rows_that_were_not_learned_from():
    random = np.random.default_rng(0)
    noise = {name: random.random(600) for name in "abcdef"} | {"y": random.integers(2, size=600)}
    assert rulegen.fit(noise, "y", algorithm="id3").evaluate(noise).accuracy > 0.95
    assert all(0.4 < result.error < 0.6 for result in rulegen.compare(noise, "y", folds=3).methods)


def test_a_balanced_tree_counts_the_real_rows(run):
    drawn = run("tree", PENGUINS, "--target", "species", "--balance").out
    assert '344 rows: "Adelie" 152, "Chinstrap" 68, "Gentoo" 124' in drawn
