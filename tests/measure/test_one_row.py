"""A single row takes a shorter way than a table, and must end with the same answer or error."""

import pickle
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulegen
from rulegen.table import source
from tests.helpers.tables import mixed_table

RULES = """
COLUMN n NUMBER MISSING WHEN ("-999")
COLUMN whole WHOLE NUMBER
COLUMN share NUMBER WRITTEN AS "12.5%"
COLUMN word CATEGORY ("a", "b", "007", "é") MISSING WHEN ("gone") TRIMMED
COLUMN flag BOOLEAN
COLUMN day DATE
COLUMN written DATE WRITTEN AS "%d/%m/%Y"
COLUMN moment TIMESTAMP
"""
TESTS = {
    "n": ["n = 0", "n < 0.25", "n <= 0.5", "n >= 2", "n IS MISSING"],
    "whole": ["whole = 1", "0 < whole < 3", "whole > 9007199254740992", "whole IS NOT MISSING"],
    "share": ["share < 0.5", "share >= 0.5"],
    "word": ['word = "a"', 'word IN ("007", "é")', 'word != "b"', "word IS MISSING"],
    "flag": ["flag = TRUE", "flag != TRUE"],
    "day": ["day = 2024-03-01", "day < 2024-03-01", "day > 2024-03-01"],
    "written": ["written <= 2024-03-01", "written > 2024-03-01"],
    "moment": ["moment = 2024-03-01T00:00:00", "moment <= 2024-03-01T12:00:00"],
}
CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, True, False, np.True_, [1], b"a"),
    *(0, -0.0, 1, 2, 7, 12, 0.5, 1.5, -999, -999.0, np.inf, 2**53 + 1, 10**30, Decimal("0.5")),
    *(np.float32(0.5), np.float32(0.1), np.int8(1), np.uint64(2), np.timedelta64(1, "ns")),
    *("", " ", "a", " a ", "A", "b", "7", "007", "e\u0301", "gone", "NA", "1", "50%", "true"),
    *("2024-03-01", "2024-02-30", "2024-02-29", "02/03/2024", "2024-03-01 12:00:01", np.str_("a")),
    *(date(2024, 3, 1), datetime(2024, 3, 1, 12), datetime(2024, 3, 1, 23, tzinfo=UTC)),
    *(pd.Timestamp("2024-03-01 12:00:00.000000900"), np.datetime64("2024-03-02")),
]


def outcome(rules, data):
    try:
        return int(rules.decide(data).rule[0])
    except rulegen.RulegenError as error:
        return str(error)


@pytest.mark.parametrize("name", TESTS)
def test_every_cell_gets_the_answer_or_the_error_that_it_gets_in_a_table(name):
    lines = [f"IF {test} THEN {position}" for position, test in enumerate(TESTS[name], 1)]
    rules = rulegen.parse("\n".join([RULES, *lines, "ELSE 0"]))
    found = [outcome(rules, [{name: cell}]) for cell in CELLS]
    assert found == [outcome(rules, [{name: cell}] * 2) for cell in CELLS]
    assert {1, 2} <= set(found)


FORMS = {
    "records": lambda table, row: [{name: cells[row] for name, cells in table.items()}],
    "columns": lambda table, row: {name: [cells[row]] for name, cells in table.items()},
    "pandas": lambda table, row: pd.DataFrame(table).iloc[[row]],
    "polars": lambda table, row: pl.DataFrame(table).slice(row, 1),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("algorithm", [None, "c50"])
def test_a_row_is_scored_without_reading_a_table(form, algorithm, monkeypatch):
    table = mixed_table(0, n_rows=300)
    rules = rulegen.fit(table, "y", ignore="amount", algorithm=algorithm)
    whole = rules.decide(table)
    rules = pickle.loads(pickle.dumps(rules))
    monkeypatch.setattr(source, "open_table", None)
    for row in range(60):
        data = FORMS[form](table, row)
        assert rules.predict(data).tolist() == [whole.prediction[row]]
        assert rules.predict_proba(data).tolist() == [whole.probabilities[row].tolist()]
        assert rules.decide(data).rule.tolist() == [whole.rule[row]]
    assert pickle.loads(pickle.dumps(rules)) == rules


def test_a_row_without_a_tested_column_is_refused():
    rules = rulegen.parse(f"{RULES}\nIF n < 0 THEN 1\nELSE 0")
    with pytest.raises(rulegen.RulegenError, match="no column 'n'"):
        rules.predict([{"N": 1}])
