"""Targets, weights, and the columns that are left out or flagged."""

import csv

import numpy as np
import pytest

import rulegen
from rulegen.rules.columns import Kind
from rulegen.support.errors import DataError
from rulegen.table import limits
from tests.helpers.shared_data import DATA, shared_table
from tests.table.reading import learned, one_column, saved


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["10", "9", "?"], (9, 10)),
        (["1.0", "0.0"], (0, 1)),
        (["+1", "-1"], ("+1", "-1")),
        (["01", "02"], ("01", "02")),
        (["true", "false"], (False, True)),
        (["TRUE", "FALSE", "?"], ("FALSE", "TRUE")),
        (["1.5", "2"], ()),
    ],
)
def test_labels_keep_their_spelling(tmp_path, cells, classes):
    assert repr(learned(one_column(tmp_path, cells), target="x").classes) == repr(classes)


@pytest.mark.parametrize("labels", [[False, True], ["0", "1"], ["false", "true"], [2, 3]])
def test_labels_in_memory_keep_their_type(labels):
    assert repr(learned({"y": labels}).classes) == repr(tuple(labels))


def test_task_overrides_the_guess():
    assert learned({"y": [1, 2]}, task="regression").outcomes.tolist() == [1.0, 2.0]
    assert learned({"y": [0.5, 2]}, task="classification").classes == (0.5, 2.0)


def test_rows_without_a_target_are_counted_and_shape_no_column(tmp_path):
    training = learned(saved(tmp_path, "x,y\n1,a\n2,b\nsee note,\n"))
    assert training.columns[0].kind is Kind.INTEGER
    assert training.notes == ("Left out 1 row without a target.",)


def test_unknown_column_gets_the_near_miss():
    with pytest.raises(DataError, match="Did you mean 'income'"):
        learned({"income": [1, 2], "y": [0, 1]}, ignore=["incme"])


def test_weights():
    counted = learned({"w": [1, 3, 0], "y": ["b", "c", "a"]}, weight="w")
    assert (counted.weights.tolist(), counted.classes) == ([1, 3], ("b", "c"))
    assert counted.outcomes.tolist() == [0, 1]
    assert "repeated rows" in counted.notes[-1]
    relative = learned({"w": [100, 300], "y": [0, 1]}, weight="w")
    assert relative.weights.tolist() == pytest.approx([0.5, 1.5])
    assert "mean of 1" in relative.notes[-1]


@pytest.mark.parametrize("weight", [None, -1.0, float("inf")])
def test_unusable_weights(weight):
    with pytest.raises(DataError, match=r"'w', row 2.*--weight"):
        learned({"w": [1.0, weight], "y": [0, 1]}, weight="w")


def test_what_is_left_out_and_flagged():
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 100)
    table = {
        "n": range(1, 101),
        "customer_id": random.permutation(10_000)[:100],
        "ref": [f"R{i}" for i in range(100)],
        "remark": [f"called about the bill {i % 70} times" for i in range(100)],
        "same": ["x"] * 100,
        "empty": [None] * 100,
        "tick": ["x", None] * 50,
        "amount": random.permutation(10_000)[:100],
        "closed": np.array(["no", "yes"])[y],
        "loss": y + random.random(100),
        "y": y,
    }
    training = learned(table)
    assert list(training.left_out) == ["n", "customer_id", "ref", "remark", "same", "empty"]
    assert [note.split("'")[1] for note in training.notes] == ["closed", "loss"]
    kept = learned(table, numeric=["n"], categorical=["ref"])
    assert [column.name for column in kept.columns[:2]] == ["n", "ref"]


def test_a_category_with_5000_values_is_usable():
    table = {"shop": [f"s{i % 5000}" for i in range(15_000)], "y": [0, 1, 1] * 5000}
    assert len(learned(table).columns[0].categories) == 5000


def test_limits_on_classes_and_categories():
    with pytest.raises(DataError, match=r"1,000 classes. Use --task regression"):
        learned({"y": np.arange(limits.MAX_CLASSES + 1)}, task="classification")
    codes = np.arange(limits.MAX_CATEGORIES + 1)
    with pytest.raises(DataError, match="the limit is 100,000"):
        learned({"x": codes, "y": codes % 2}, categorical=["x"])


def is_number(text):
    try:
        float(text)
    except ValueError:
        return False
    return True


FOLDERS = ("classification", "regression", "textbook")
NAMES = sorted(path.stem for folder in FOLDERS for path in DATA.glob(f"{folder}/*.csv"))


@pytest.mark.slow(quick="anneal|colic|telco-churn")
@pytest.mark.parametrize("name", NAMES or ["adult"])
def test_benchmark_tables_keep_every_feature(name):
    path, target = shared_table(name)
    with path.open(encoding="utf-8", newline="") as file:
        columns = [
            (cells[0], set(map(str.strip, cells[1:])))
            for cells in zip(*csv.reader(file), strict=True)
        ]
    expected = {
        column: all(map(is_number, cells - {""}))
        for column, cells in columns[:-1]
        if len(cells) > 1
    }
    training = learned(path, target=target)
    assert {c.name: c.kind in (Kind.NUMBER, Kind.INTEGER) for c in training.columns} == expected


def test_options_find_a_column_in_any_case(tmp_path):
    (tmp_path / "t.csv").write_text("AGE,NOTE,STATUS\n1,a,bad\n2,b,good\n")
    rules = rulegen.fit(tmp_path / "t.csv", "status", ignore="note")
    assert (rules.target, list(rules.summary.left_out)) == ("STATUS", ["NOTE"])


def test_serial_dates_are_asked_about(tmp_path):
    (tmp_path / "t.csv").write_text("opened,salary,y\n45352,45000,a\n45400,46000,b\n")
    with pytest.raises(rulegen.RulegenError, match=r"'opened', row 2.*2024-03-01.*--numeric"):
        rulegen.fit(tmp_path / "t.csv", "y")
    assert len(rulegen.fit(tmp_path / "t.csv", "y", numeric="opened").columns) == 2
