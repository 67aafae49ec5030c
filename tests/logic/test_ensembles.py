"""explain, diff and the probe rows on ensembles, which are too large for the usual searches."""

from dataclasses import replace

import pytest

import rulegen
from rulegen.logic.probes import probe_rows
from rulegen.rules.conditions import Range, values_of
from rulegen.rules.scoring import Rows, matches
from tests.helpers.ensembles import HEAD, JOBS, NUMBERS, random_ensemble, random_rows

MODEL = rulegen.parse(random_ensemble(0, 20, 12))


def test_a_change_gives_another_class_and_has_one_column_if_one_will_do():
    values = {name: [None, *(n / 200 for n in range(-1, 2_002))] for name in NUMBERS}
    values["job"] = [*JOBS, None, "other"]
    for row in random_rows(1, 15):
        found = MODEL.explain([row])
        change = found.smallest_change
        moved = row | {edit.column: edit.new for edit in change.edits}
        assert MODEL.predict([moved])[0] == change.outcome != found.prediction
        others = [row | {name: value} for name, some in values.items() for value in some]
        assert (len(change.edits) == 1) == (MODEL.predict(others) != found.prediction).any()


def test_a_change_of_several_columns_moves_each_no_further_than_it_must():
    steps = "IF {0} <= 2 THEN -30 POINTS ELSE IF {0} <= 6 THEN +5 POINTS ELSE +10 POINTS"
    model = rulegen.parse(HEAD + "".join(f"TREE: {steps.format(name)}\n" for name in NUMBERS))
    change = model.explain([dict.fromkeys(NUMBERS, 1.0)]).smallest_change
    assert [edit.condition for edit in change.edits] == [f"2 < {name} < 6" for name in NUMBERS]
    never = rulegen.parse(str(model).replace("FROM 0 POINTS", "FROM 31 POINTS"))
    assert never.explain([dict.fromkeys(NUMBERS, 1.0)]).smallest_change is None


def test_few_probe_rows_reach_every_leaf_and_lie_on_every_threshold():
    records = probe_rows(MODEL)
    rows = Rows.of(MODEL.used_columns, records)
    assert all(matches(rule, rows).any() for rule in MODEL.rules)
    tests = {test for rule in MODEL.rules for test in rule.conditions if isinstance(test, Range)}
    cuts = {(test.column, value) for test in tests for value in values_of(test)}
    assert cuts <= {pair for record in records for pair in record.items()}
    assert len(records) < 2 * len(MODEL.rules)


def test_diff_shows_a_row_for_an_edited_leaf():
    first, *others = MODEL.rules
    edited = replace(MODEL, rules=(replace(first, votes=first.votes + 400), *others))
    assert MODEL.diff(MODEL).equal
    rows = [region.example for region in MODEL.diff(edited).regions]
    assert rows
    assert (MODEL.predict(rows) != edited.predict(rows)).all()


def test_a_change_keeps_a_whole_number_whole():
    name = NUMBERS[0]
    model = rulegen.parse(HEAD + f"TREE: IF {name} <= 3.5000001 THEN +9 POINTS ELSE -9 POINTS")
    edits = [model.explain([{name: old}]).smallest_change.edits[0] for old in (5.0, 1.0, 5.5)]
    assert [edit.new for edit in edits] == [3, 4, 3.5000001]


@pytest.mark.parametrize(
    "tree",
    [
        "IF x > 1 THEN +1 POINTS",
        "IF x > 1 THEN +1 POINTS ELSE +2 POINTS\nIF x > 2 THEN IF x > 3 THEN +1 POINTS",
    ],
)
def test_an_error_in_a_tree_names_the_line_where_the_tree_starts(tree):
    line = HEAD.count("\n") + 1
    with pytest.raises(rulegen.ParseError, match=f"tree that starts on line {line}, each IF"):
        rulegen.parse(f"{HEAD}TREE:\n{tree}\nTREE: IF x > 1 THEN +1 POINTS ELSE +2 POINTS")
