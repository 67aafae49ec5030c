"""Slopes and factors give the same answer in every export."""

from random import Random

import numpy as np
import pytest

import rulegen
from rulegen.logic.probes import probe_rows
from rulegen.rules.columns import Kind
from rulegen.rules.scoring import Rows
from tests.derived.test_rule_engines import card_in_dmn, in_pmml
from tests.helpers.agreement import ENGINES, added_by_hand, assert_outputs_agree
from tests.helpers.cards import SLOPED
from tests.helpers.databases import SQL_ENGINES, TABLE, connect, dialect_of, load, run_sql
from tests.helpers.programs import PROGRAMS


def typed_records(count):
    """Values as people type them, many of which lie just on a step."""
    random = Random(0)
    return [
        {
            "area": random.choice(
                [None, random.randrange(300, 3300, 50) - random.choice([0, 0.01])]
            ),
            "share": random.choice([None, *[random.randrange(100) / 100] * 9]),
            "degrees": random.choice([None, -99, 7, *range(-12, 23)]),
            "rooms": random.choice([None, 0, 2, 4, 8]),
            "home": random.choice([None, "flat", "house", "boat"]),
        }
        for _ in range(count)
    ]


def rows_for(card):
    return Rows.of(card.used_columns, [*probe_rows(card), *typed_records(200)])


@pytest.mark.slow(quick="(classes|factors)-(text|json|numpy|sqlite)|points-(python|duckdb)")
@pytest.mark.parametrize("engine", [*ENGINES, "trino", *PROGRAMS])
@pytest.mark.parametrize("kind", SLOPED)
def test_every_export_agrees(kind, engine):
    card = rulegen.parse(SLOPED[kind])
    # With reasons, a card of factors is exported in another form.
    for reasons in {True, not card.scale.multiplies}:
        assert_outputs_agree(card, rows_for(card), engine, reasons=reasons)


@pytest.mark.slow
@pytest.mark.parametrize("kind", SLOPED)
def test_pmml_agrees(kind):
    card, records = rulegen.parse(SLOPED[kind]), typed_records(150)
    records = [{one.name: record[one.name] for one in card.used_columns} for record in records]
    expected = added_by_hand(card, Rows.of(card.used_columns, records))
    for found, (prediction, _, basis, *_) in zip(in_pmml(card, records), expected, strict=True):
        assert (found["prediction"], found[card.scale.unit]) == (prediction, basis)


@pytest.mark.slow
@pytest.mark.xdist_group("dmn")
@pytest.mark.parametrize("kind", SLOPED)
def test_dmn_agrees(kind):
    # DMN refuses a division in a derived value.
    card, records = (
        rulegen.parse(SLOPED[kind].replace("area / rooms", "ABS(area)")),
        typed_records(40),
    )
    records = [{one.name: record[one.name] for one in card.used_columns} for record in records]
    expected = added_by_hand(card, Rows.of(card.used_columns, records))
    for found, (prediction, _, basis, *_) in zip(card_in_dmn(card, records), expected, strict=True):
        assert (found["prediction"], found[card.scale.unit]) == (prediction, basis)


@pytest.mark.parametrize("engine", SQL_ENGINES[1:])
def test_an_unreadable_row_gets_no_answer_from_a_card_that_is_never_negative(engine):
    card = rulegen.parse(
        "PREDICT y AS NUMBER DECIDE BY POINTS SCALE 1 PER POINT NEVER NEGATIVE BASE 5 POINTS "
        "IF x > 1 THEN -9 POINTS"
    )
    load(engine, {"x": connect(engine).sql_type(Kind.TEXT)}, {"x": ["0", "2", "many"]})
    query = card.export("sql", dialect=dialect_of(engine), table=TABLE)
    assert {row[0]: row[1] for row in run_sql(engine, query).rows} == {"0": 5, "2": 0, "many": None}


def test_a_column_of_4_byte_floats_takes_the_same_steps():
    card, shares = rulegen.parse(SLOPED["points"]), [n / 100 for n in range(21, 90)]
    others = {name: [None] * len(shares) for name in ("area", "degrees", "rooms", "home")}
    narrow = np.array(shares, dtype=np.float32).astype(np.float64)
    assert (narrow < shares).any()
    totals = (card.decide(others | {"share": one}).points.tolist() for one in (shares, narrow))
    assert next(totals) == next(totals) == [40 + 15 - (n - 10) for n in range(21, 90)]


def test_worked_by_hand():
    row = {"area": [1250.0], "share": [0.3], "degrees": [0], "rooms": [5], "home": ["house"]}
    adding, multiplying = (
        rulegen.parse(SLOPED[kind]).decide(row) for kind in ("points", "factors")
    )
    total = 40 + (-20 + 2 * 7) + (15 - 20) + (-30 + 3 * 10) + (9 - 12) + 6
    assert (adding.points.item(), adding.prediction.item()) == (total, total * 100)
    factor = 0.8 * 1.02**7 * 1.25 * 0.995**20 * 0.5 * 1.05**10 * 1.2 * 0.99**12 * 1.15
    assert multiplying.factor.item() == pytest.approx(factor, rel=1e-14)
    assert multiplying.prediction.item() == pytest.approx(2450.5 * factor, rel=1e-14)


def test_the_sql_of_a_rating_table_shows_its_factors():
    sql = rulegen.parse(SLOPED["factors"]).export(
        "sql", dialect="duckdb", table="houses", plain=True
    )
    assert "THEN 1.15e0" in sql
    assert "0.8e0 * POWER(1.02e0, " in sql
    assert "2450.5e0 * " in sql
