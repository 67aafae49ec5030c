"""What slopes and factors mean, and what the proofs make of them."""

import pytest

import rulegen

CARD = """
PREDICT price AS NUMBER DECIDE BY POINTS SCALE 10 PER POINT BASE 100 POINTS
MONOTONE area UP
CHARACTERISTIC area
IF area <= 500 THEN -20 POINTS
IF 500 < area < 3000 THEN -20 POINTS PLUS 2 FOR EACH 100
IF area >= 3000 THEN +30 POINTS
"""


def test_only_whole_steps_count():
    areas = [None, 0, 599.99, 600, 799, 2999, 3000, 1e9]
    found = rulegen.parse(CARD).predict([{"area": area} for area in areas])
    assert found.tolist() == [1000, 800, 800, 820, 840, 1280, 1300, 1300]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("THEN +30 POINTS", "THEN +30 POINTS PLUS 1 FOR EACH 5", "between two bounds"),
        ("EACH 100", "EACH 100 metres", "A bin ends as in"),
        ("EACH 100", "EACH 0", "a step above 0"),
        ("EACH 100", "EACH 5000", "takes no step"),
        ("EACH 100", "EACH 1", "more than 1,000 steps"),
        ("EACH 100", "EACH 100 ABOVE 700", "starts inside its bin"),
    ],
)
def test_a_slope_that_cannot_hold_is_refused(old, new, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.parse(CARD.replace(old, new))


def test_check_follows_a_slope_to_its_last_step():
    # The last step, at 2900, has 28 points.
    assert not rulegen.parse(CARD.replace("+30", "+28")).check().findings
    (finding,) = rulegen.parse(CARD.replace("+30", "+27")).check().findings
    assert "monotone" in finding.kind


def test_diff_proves_a_slope_equal_to_its_steps():
    steps = "IF area <= 500 THEN +0 POINTS " + "".join(
        f"IF area >= {area} THEN +2 POINTS " for area in range(600, 3001, 100)
    )
    start = CARD.partition("MONOTONE")[0] + "IF area IS NOT MISSING THEN -20 POINTS "
    card = rulegen.parse(CARD)
    assert card.diff(rulegen.parse(start + steps)).verdict == "equal"
    assert card.diff(rulegen.parse(start + steps.replace("1700", "1701"))).verdict == "different"


def test_another_exposure_is_a_difference():
    found = rulegen.parse(CARD).diff(rulegen.parse(f"{CARD} EXPOSURE years"))
    assert (found.verdict, found.exposures) == ("different", (None, "years"))


@pytest.mark.slow
def test_a_slope_that_a_refit_rounds_away_leaves_an_average_row():
    rows = [{"area": area, "price": 1000 + area / 40} for area in range(501, 3001)]
    card = rulegen.parse(CARD).refresh(rows, refit=True)
    assert [(rule.votes, rule.slope) for rule in card.rules] == [(0, None)] * 3


def test_a_slope_is_one_term_and_each_jump_one_more():
    assert rulegen.parse(CARD).n_terms == 1
    assert rulegen.parse(CARD.replace("+30", "+35")).n_terms == 2
    apart = CARD.replace(
        ">= 3000 THEN +30 POINTS", "= 3000 THEN +30 POINTS IF area > 3000 THEN +35 POINTS"
    )
    assert rulegen.parse(apart).n_terms == 2
