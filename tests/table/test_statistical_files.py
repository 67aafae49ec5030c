"""ARFF, SPSS, SAS and Stata."""

import gzip
from datetime import date

import pandas as pd
import pyreadstat
import pytest

import rulegen
from tests.table.reading import learned, saved

ARFF = """% A comment, with a 'quote
@RELATION 'a trial'
@attribute 'soil type' {clay,'fine sand', "it's 50%"}
@Attribute water\tREAL % litres
@attribute sown date "dd/MM/yyyy"
@attribute plot {1,2,3}
@attribute y{grew,died}

@DATA
clay,1.500,01/02/2024,1,grew
'fine sand' , ? , 03/02/2024 , 2 , died % lost
'it\\'s 50%',2e1,?,3,grew
{1 7, 4 died}
"""


def cells(training):
    return {name: values.tolist() for name, values in training.rows.columns.items()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.arff", ARFF),
        ("t.arff", "\ufeff" + ARFF.replace("\n", "\r\n")),
        ("t.arff.gz", gzip.compress(ARFF.encode(), mtime=0)),
        ("t.txt", ARFF.partition("\n")[2]),
    ],
    ids=["plain", "windows", "gzip", "misnamed"],
)
def test_arff(tmp_path, name, content):
    training = learned(saved(tmp_path, content, name))
    assert cells(training) == {
        "soil type": ["clay", "fine sand", "it's 50%", "clay"],
        "water": [1.5, None, 20, 7],
        "sown": [date(2024, 2, 1), date(2024, 2, 3), None, None],
        "plot": [1, 2, 3, 1],
    }
    assert training.columns[-1].categories == (1, 2, 3)
    assert training.outcomes.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.500,", "1,5,", "line 10 has 6 values"),
        ("1.500", "much", "row 10: 'much' does not fit"),
        ("REAL", "relational", "line 4: 'water' has the type"),
        ("@DATA", "", "line 10: expected @attribute"),
        ("1,grew", "1,grew,{3}", "line 10 ends in a weight"),
        ("{1 7", "{9 7", "line 13 is no list"),
        ("plot", "sown", "'sown' twice"),
    ],
)
def test_a_broken_arff_file_names_the_place(tmp_path, old, new, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        learned(saved(tmp_path, ARFF.replace(old, new), "t.arff"))


SURVEY = pd.DataFrame(
    {
        "mood": [1, 2, 3, 9] * 15,
        "pay": [10, 20, 30, 40, 50, 999] * 10,
        "y": [0, 1, 1, 0] * 15,
    }
)
LABELS = {
    "mood": {1: "sad", 2: "calm", 3: "merry", 9: "refused"},
    "pay": {999: "not asked"},
    "y": {0: "left", 1: "stayed"},
}


def test_spss_labels_order_and_declared_missing_values(tmp_path):
    pyreadstat.write_sav(
        SURVEY,
        tmp_path / "survey.sav",
        variable_value_labels=LABELS,
        missing_ranges={"mood": [9], "pay": [{"lo": 900, "hi": 1000}]},
        variable_measure={"mood": "ordinal"},
    )
    training = learned(tmp_path / "survey.sav")
    assert cells(training)["mood"][:4] == ["sad", "calm", "merry", None]
    assert cells(training)["pay"][:6] == [10, 20, 30, 40, 50, None]
    assert training.columns[0].categories[:3] == ("sad", "calm", "merry")
    assert training.columns[0].ordered
    assert training.classes == ("left", "stayed")


def test_stata_labels_apply_in_scoring_as_in_learning(tmp_path):
    first, second = tmp_path / "first.dta", tmp_path / "second.dta"
    pyreadstat.write_dta(SURVEY, first, variable_value_labels=LABELS)
    assert "'not asked' for 999" in learned(first).notes[0]
    assert cells(learned(first))["pay"][5] == 999
    assert cells(learned(first, missing="not asked"))["pay"][5] is None
    assert cells(learned(first, numeric="mood"))["mood"][:4] == [1, 2, 3, 9]
    # Here mood has a code without a label, and every value of pay has one.
    new = pd.DataFrame({"mood": [2, 7, 1], "pay": [999] * 3, "y": [1, 0, 0]})
    pyreadstat.write_dta(new, second, variable_value_labels=LABELS)
    rules = rulegen.parse('IF mood = "calm" AND pay > 900 THEN "stayed" ELSE "left"')
    assert rules.evaluate(second, "y").accuracy == 1


def test_a_stata_file_from_another_writer(tmp_path):
    frame = pd.DataFrame({"x": [0.5, None, 2.0], "y": pd.Categorical(["a", "b", "a"])})
    frame.to_stata(tmp_path / "old.dta", write_index=False, version=114)
    training = learned(tmp_path / "old.dta")
    assert (cells(training), training.classes) == ({"x": [0.5, None, 2.0]}, ("a", "b"))


def test_a_sas_transport_file(tmp_path):
    frame = pd.DataFrame({"x": [0.5, None, 2.0], "y": ["a", "b", "a"]})
    pyreadstat.write_xport(frame, tmp_path / "t.xpt")
    assert cells(learned(tmp_path / "t.xpt")) == {"x": [0.5, None, 2.0]}


@pytest.mark.parametrize("name", ["t.dta", "t.sas7bdat"])
def test_a_damaged_file_gets_a_message(tmp_path, name):
    with pytest.raises(rulegen.RulegenError, match="cannot be read as a file of S"):
        learned(saved(tmp_path, b"\x72\x02 not much else", name))
