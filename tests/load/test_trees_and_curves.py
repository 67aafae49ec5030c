"""TREE, PER UNIT and CALIBRATED in rule text, against answers that are worked out by hand."""

import math

import numpy as np
import pytest

import rulegen
from rulegen.support.errors import RulegenError
from tests.helpers.databases import SQL_ENGINES, connect

HEAD = 'PREDICT y AS ONE OF ("no", "yes") DECIDE BY POINTS SCALE 10 POINTS DOUBLE THE ODDS\n'
CARD = f'{HEAD} BASE 0 POINTS FOR "yes" EVEN ODDS AT 0 FROM 1 POINTS THEN "yes" ELSE "no"\n'
TREE = """
# The first tree.
TREE FROM RULE 7:
  IF age <= 30 THEN
    IF job IN ("a", "b") OR job IS MISSING THEN +4 POINTS
    ELSE IF age < 20 THEN +1 POINT
    ELSE -9 POINTS
  ELSE IF age IS MISSING THEN +2 POINTS
  ELSE -1 POINT
"""
PARTS = f"""{HEAD}
BASE 0 POINTS FOR "yes" IN PART 1 EVEN ODDS AT 0
    CALIBRATED FROM POINTS TO PROBABILITY (0, 0.2), (10, 0.4), (20, 1)
BASE 0 POINTS FOR "yes" IN PART 2 EVEN ODDS AT 0
    CALIBRATED FROM PROBABILITY TO LOG ODDS (0, -2), (1, 2)
IF x IS NOT MISSING THEN 0 POINTS FOR "yes" IN PART 1 PLUS 1 PER UNIT
IF x > 5 THEN 10 POINTS FOR "yes" IN PART 2
FROM PROBABILITY 0.6 THEN "yes" ELSE "no"
"""


def test_a_tree_stands_for_a_rule_for_each_leaf_and_is_saved_as_a_tree():
    rules = rulegen.parse(CARD + TREE + "IF debt > 5 THEN 100 POINTS")
    assert [rule.id for rule in rules.rules] == [7, 8, 9, 10, 11, 12]
    rows = {"age": [25, 25, 19, 20, None, 31], "job": ["a", None, "c", "c", "a", "a"]}
    assert rules.decide(rows | {"debt": [0] * 6}).points.tolist() == [4, 4, 1, -9, 2, -1]
    assert TREE in (saved := rulegen.parse(CARD + TREE)).export()
    assert rulegen.parse(saved.export()) == saved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TREE: IF a < 5 THEN IF a > 9 THEN 1 POINT ELSE 2 POINTS ELSE 3 POINTS", "No row can"),
        ("TREE: IF a < 5 AND b < 2 THEN 1 POINT ELSE 2 POINTS", "one bound or one list"),
        (
            "TREE: IF a < 5 THEN IF a = 2 THEN 1 POINT ELSE 2 POINTS ELSE 3 POINTS",
            "bound and a list",
        ),
        ("TREE: IF a < 5 THEN 1 POINT", "Expected ELSE"),
        (f"{TREE} RULE 9: IF a > 1 THEN 1 POINT", "already a RULE 9"),
        ("IF a < 5 OR a IS MISSING THEN 0 POINTS PLUS 1 PER UNIT", "without missing values"),
        ("IF a < 5 AND b > 2 THEN 0 POINTS PLUS 1 PER UNIT", "a bin of one number"),
        ("IF a < 5 THEN 0 POINTS PLUS 0 PER UNIT", "needs points from"),
        ('IF a < 5 THEN 1 POINT FOR "yes" IN PART 2', "in part 2, which has no score"),
        ('IF a < 5 THEN 0 POINTS PLUS 1 PER UNIT MONOTONE a UP FOR "yes"', "cannot be proved"),
    ],
)
def test_a_slip_is_named(text, message):
    with pytest.raises(RulegenError, match=message):
        rulegen.parse(CARD + text)


def test_a_linear_term_rounds_down_and_its_odds_never_overflow():
    rules = rulegen.parse(f"{CARD} IF x IS NOT MISSING THEN +2 POINTS PLUS 0.1 PER UNIT ABOVE 20")
    decisions = rules.decide({"x": [50, 59.9, 5, None, 1e300, -math.inf]})
    assert decisions.points.tolist() == [5, 5, 0, 0, 10**15 + 2, 2 - 10**15]
    np.testing.assert_allclose(decisions.probabilities[-2:], [[0, 1], [1, 0]], atol=1e-100)
    (edit,) = rules.explain({"x": [50]}).smallest_change.edits
    assert 9 < edit.new < 10


def test_calibrated_parts_are_averaged():
    rules = rulegen.parse(PARTS)
    second = 1 / (1 + math.exp(-(-2 + 4 * 2 / 3)))
    expected = [(0.2 + 0.5) / 2, (0.3 + 0.5) / 2, (0.7 + second) / 2, (1 + second) / 2]
    decisions = rules.decide({"x": [-7, 5, 15, 99]})
    np.testing.assert_allclose(decisions.probabilities[:, 1], expected)
    assert decisions.prediction.tolist() == ["no", "no", "yes", "yes"]
    assert rulegen.parse(rules.export()) == rules == rulegen.parse(rules.export("json"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(10, 0.4)", "(10, 0.95)"),
        ("PLUS 1 PER", "MINUS 1 PER"),
        ("PROBABILITY 0.6", "PROBABILITY 0"),
    ],
)
def test_diff_and_the_hash_see_each_edit(old, new):
    rules, edited = rulegen.parse(PARTS), rulegen.parse(PARTS.replace(old, new))
    assert rules.diff(rulegen.parse(PARTS)).equal
    assert not rules.diff(edited).equal
    assert rules.check().hash != edited.check().hash


def test_the_odds_of_an_ensemble_are_held_where_a_card_would_be_refused():
    trees = "TREE: IF a > 0 THEN 9000 POINTS ELSE -9000 POINTS " * 2
    rules = rulegen.parse(CARD + trees)
    np.testing.assert_allclose(rules.predict_proba({"a": [1, 0]}), [[0, 1], [1, 0]], atol=1e-100)
    exec(rules.export("python"), module := {})
    assert module["decide"]({"a": 1}).confidence == 1


def test_a_code_far_out_does_not_change_which_class_gains_most():
    rules = rulegen.parse(
        """PREDICT y AS ONE OF ("a", "b") DECIDE BY POINTS SCALE 10 POINTS DOUBLE THE ODDS
        BASE 0 POINTS FOR "a" EVEN ODDS AT 0 BASE 0 POINTS FOR "b" EVEN ODDS AT 0
        IF x IS NOT MISSING THEN 0 POINTS FOR "a" PLUS 6900000 PER UNIT
        IF x IS NOT MISSING THEN 0 POINTS FOR "b" PLUS 6000000 PER UNIT"""
    )
    exec(rules.export("python"), module := {})
    for x, winner in (1, "a"), (999_999_999, "a"), (-1e300, "b"):
        assert rules.predict({"x": [x]})[0] == module["predict"]({"x": x}) == winner


def test_a_linear_term_has_no_figure_that_its_one_bin_would_make_up():
    rules = rulegen.parse(
        f"""{CARD} CHARACTERISTIC x
        IF x IS NOT MISSING THEN 0 POINTS PLUS 2 PER UNIT IF x IS MISSING THEN 0 POINTS"""
    )
    rows = {"x": [-2, -1, 1, 2, None, None], "y": ["no", "no", "yes", "yes", "no", "yes"]}
    (characteristic,) = rules.evaluate(rows).card.characteristics
    assert (characteristic.information_value, characteristic.bins[0].ends) == (None, [0])
    with pytest.raises(RulegenError, match="PER UNIT have no importances"):
        rules.refresh(rows).importances()


@pytest.mark.parametrize(("cut_off", "lost"), [("0.95", "yes"), ("0.1", "no")])
def test_check_finds_a_cut_off_that_the_curves_never_cross(cut_off, lost):
    (finding,) = rulegen.parse(PARTS.replace("0.6 THEN", f"{cut_off} THEN")).check().findings
    assert finding.message.startswith(f'No row can be "{lost}"')


@pytest.mark.slow
@pytest.mark.parametrize(
    "engine", [*SQL_ENGINES, pytest.param("programs", marks=pytest.mark.runtimes)]
)
def test_a_curve_of_log_odds_is_a_power_of_the_odds(engine):
    """Its slope of 2 squares the odds, which are held within e ^ 3."""
    curve = "CALIBRATED FROM LOG ODDS TO LOG ODDS (-3, -6), (3, 6)"
    rules = rulegen.parse(
        f"""PREDICT y AS ONE OF ("no", "yes") DECIDE BY POINTS SCALE 100 POINTS MEAN CERTAINTY
        BASE 0 POINTS FOR "yes" {curve}
        TREE: IF x > 2 THEN 100 POINTS ELSE IF x > 1 THEN 75 POINTS ELSE 0 POINTS
        FROM PROBABILITY 0.5 THEN "yes" ELSE "no" """
    )
    three = rulegen.parse(
        f"""PREDICT y AS ONE OF ("a", "b", "c") DECIDE BY POINTS SCALE 10 POINTS DOUBLE THE ODDS
        {" ".join(f'BASE 0 POINTS FOR "{one}" EVEN ODDS AT 0 {curve}' for one in "abc")}
        IF x IS NOT MISSING THEN 0 POINTS FOR "b" PLUS 10 PER UNIT"""
    )
    cells, least = {"x": [3, 2, 1, -1e9, 1e9]}, 1 / (1 + math.exp(6))
    np.testing.assert_allclose(rules.predict_proba(cells)[:3, 1], [1 - least, 0.9, least])
    np.testing.assert_allclose(three.predict_proba(cells)[2], np.array([1, 5, 1]) / 7)
    for one in rules, three:
        assert rulegen.parse(one.export()) == one == rulegen.parse(one.export("json"))
        np.testing.assert_allclose(_in_numpy(one, cells), one.predict_proba(cells))
        verification = one.verify(cells, db=connect("sqlite" if engine == "programs" else engine))
        assert verification.ok
        assert not (engine == "programs" and verification.skipped)


def _in_numpy(rules, cells):
    exec(rules.export("numpy"), module := {})
    return module["decide"](cells).probabilities
