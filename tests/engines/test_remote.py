"""Tables that stay in an engine give what tables in memory give."""

import re
import sqlite3
import uuid
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest

import rulegen
from rulegen.engines.options import Location
from rulegen.engines.remote_table import remote_table
from rulegen.learn.sources import sampling
from rulegen.learn.sources.engine_sample import draw_sample
from rulegen.rules.columns import Kind
from rulegen.table.options import ColumnOptions
from tests.helpers.databases import TABLE, connect, load, run_sql
from tests.helpers.tables import fraud_table, mixed_table

ENGINES = ["sqlite", "duckdb", "postgres", "mysql", "spark"]
ROWS = mixed_table(0, n_rows=12_000)
ROWS["y"][:30] = [None] * 10 + ["rare"] * 20
ROWS["w"] = [0.5 + index % 3 for index in range(12_000)]
KINDS = {"count": Kind.INTEGER, "colour": Kind.TEXT, "grade": Kind.TEXT, "y": Kind.TEXT}
GOALS = {
    "classes": {"target": "y", "ignore": ["amount", "w"]},
    "votes": {"target": "y", "ignore": ["amount", "w"], "algorithm": "c50", "min_leaf": 150},
    "numbers": {"target": "amount", "ignore": ["y", "w"], "max_rules": 8},
}


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    database = connect(request.param)
    load(
        request.param,
        {name: database.sql_type(KINDS.get(name, Kind.NUMBER)) for name in ROWS},
        ROWS,
    )
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 3_000)
    return request.param


def there(engine):
    return {"db": connect(engine), "table": TABLE}


@pytest.mark.slow(quick="sqlite-votes|duckdb-classes")
@pytest.mark.parametrize("goal", GOALS)
def test_fit_evaluate_and_refresh_count_every_row(engine, goal):
    rules = rulegen.fit(**there(engine), **GOALS[goal])
    assert len(rules.rules) > 3
    assert rules == rules.refresh(ROWS)
    assert re.search(
        r"a sample of [23],\d{3} rows.* from all 1[12],\d{3}", "\n".join(rules.summary.notes)
    )
    assert rules.refresh(**there(engine), weight="w") == rules.refresh(ROWS, weight="w")
    remote, local = rules.evaluate(**there(engine)), rules.evaluate(ROWS)
    if goal == "numbers":
        assert (remote.rmse, remote.mae, remote.r2) == pytest.approx(
            (local.rmse, local.mae, local.r2)
        )
        assert rules.summary.training_error == pytest.approx(local.rmse)
    else:
        assert remote == local
        assert rules.summary.training_error == pytest.approx(1 - local.accuracy)
    if goal == "classes":
        assert local.accuracy > rulegen.fit(ROWS, **GOALS[goal]).evaluate(ROWS).accuracy - 0.02


def test_statistics_equal_a_group_by_written_by_hand(engine):
    rules = rulegen.parse('IF colour = "red" THEN "low" IF size > 0.5 THEN "high" ELSE "mid"')
    rules = rules.refresh(**there(engine), target="y")
    rule = "CASE WHEN colour = 'red' THEN 1 WHEN size > 0.5 THEN 2 ELSE 0 END"
    groups = run_sql(
        engine, f"SELECT {rule}, y, COUNT(*) FROM {TABLE} WHERE y IS NOT NULL GROUP BY 1, 2"
    ).rows
    ours = {
        (r.id, y, n)
        for r in rules.with_default
        for y, n in zip(rules.classes, r.statistics.class_weights, strict=True)
        if n
    }
    assert ours == set(groups)


def test_the_sample_keeps_a_rare_class_whole_weighs_it_back_and_repeats(engine):
    with remote_table(None, Location(**there(engine))) as remote:
        first, again = (draw_sample(remote, ColumnOptions("y"), 0).training for _ in range(2))
    is_rare = first.outcomes == first.classes.index("rare")
    assert is_rare.sum() == 20
    assert first.weights[is_rare].sum() / first.weights.sum() == pytest.approx(
        20 / 11_990, rel=0.05
    )
    assert np.array_equal(first.outcomes, again.outcomes)


@pytest.mark.slow
def test_limits_hold_on_all_rows(engine):
    rules = rulegen.fit(**there(engine), **GOALS["classes"], max_rules=4, min_rows=900)
    assert 1 < len(rules.rules) <= 4
    assert min(rule.statistics.rows for rule in rules.rules) >= 900


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"], indirect=True)
def test_predict_makes_a_table_and_replaces_one_only_when_told(engine):
    first, second = (rulegen.parse(f"IF size > {cut} THEN 1 ELSE 0") for cut in (0, 1))
    name = f"scores_{uuid.uuid4().hex}"
    first.predict(**there(engine), into=name)
    with pytest.raises(rulegen.RulegenError, match="--replace"):
        second.predict(**there(engine), into=name)
    assert run_sql(engine, f"SELECT SUM(prediction) FROM {name}").rows == [
        (first.predict(ROWS).sum().item(),)
    ]
    second.predict(**there(engine), into=name, replace=True)
    assert run_sql(engine, f"SELECT SUM(prediction) FROM {name}").rows == [
        (second.predict(ROWS).sum().item(),)
    ]
    run_sql(engine, f"DROP TABLE {name}")


@pytest.mark.parametrize("engine", ["spark"], indirect=True)
def test_a_spark_data_frame_in_and_out(engine):
    frame = connect(engine).session.table(TABLE)
    rules = rulegen.fit(frame, **GOALS["classes"], max_rules=3)
    scored = rules.predict(frame)
    assert scored.columns == [*ROWS, "prediction", "confidence", "rule"]
    assert [row.rule for row in scored.collect()] == rules.decide(ROWS).rule.tolist()


def test_parquet_files_go_through_duckdb(tmp_path):
    frame = pl.DataFrame(mixed_table(0, n_rows=600))
    for index, part in enumerate(frame.iter_slices(200)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    rules = rulegen.fit(tmp_path, "y", ignore="amount")
    assert rules == rulegen.fit(frame, "y", ignore="amount")
    assert rules.evaluate(tmp_path / "*.parquet") == rules.evaluate(frame)


def test_parquet_files_may_differ_in_type(tmp_path):
    folder = tmp_path / "parts[1]"
    folder.mkdir()
    pl.DataFrame({"x": [2, 3], "y": [0, 1]}).write_parquet(folder / "a.parquet")
    pl.DataFrame({"x": [2.1, 2.4], "y": [0, 1]}).write_parquet(folder / "b.parquet")
    rules = rulegen.parse("IF x > 2.2 THEN 1 ELSE 0")
    assert rules.evaluate(folder, "y").accuracy == 1
    with pytest.raises(rulegen.RulegenError, match="would be lost"):
        rules.predict(folder, into="scores")
    db = f"duckdb:///{tmp_path}/new.duckdb"
    with pytest.raises(rulegen.RulegenError, match="omit --view"):
        rules.predict(folder, db=db, into="scores", view=True)
    rules.predict(folder, db=db, into="scores")
    with duckdb.connect(tmp_path / "new.duckdb") as connection:
        assert connection.sql("SELECT SUM((y = prediction)::INT) FROM scores").fetchall() == [(4,)]


def test_replacing_keeps_the_input_and_the_views_on_the_output(tmp_path):
    rules, path = rulegen.parse("IF x > 1 THEN 1 ELSE 0"), tmp_path / "a.db"
    options = {"db": f"sqlite:///{path}", "table": "t", "replace": True}
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE t AS SELECT 2 AS x; CREATE TABLE s (x); CREATE VIEW v AS SELECT * FROM s"
        )
        for view in (False, True, False):
            rules.predict(**options, into="s", view=view)
            assert connection.execute("SELECT prediction FROM v").fetchall() == [(1,)]
    with pytest.raises(rulegen.RulegenError, match="is the input"):
        rules.predict(**options, into="T")


def test_only_a_column_that_sql_cannot_test_is_left_out():
    texts = {"day": ["03/15/2024", "03/25/2024"], "sum": ["1,200.50", "9.00"], "x": ["1.5", "NA"]}
    cells = texts | {"wait": ["1 day", "2 days"], "y": ["a", "b"]}
    types = dict.fromkeys(cells, "VARCHAR") | {"wait": "INTERVAL"}
    load("duckdb", types, {name: values * 20 for name, values in cells.items()})
    rules = rulegen.fit(**there("duckdb"), target="y")
    assert set(rules.summary.left_out) == {"wait"}
    assert rules.evaluate(**there("duckdb")).accuracy == 1


@pytest.mark.slow(quick="amount")
@pytest.mark.parametrize("target", ["y", "amount"])
def test_the_training_error_is_weighted(monkeypatch, target):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 1_000)
    frame = pl.DataFrame(mixed_table(0, n_rows=3_000) | {"w": [1, 2, 3] * 1_000})
    types = {
        name: "VARCHAR" if dtype == pl.String else "DOUBLE" for name, dtype in frame.schema.items()
    }
    load("duckdb", types, frame.to_dict(as_series=False))
    rules = rulegen.fit(**there("duckdb"), target=target, weight="w", max_rules=3)
    predicted, actual = rules.predict(frame), frame[target].to_numpy()
    losses = predicted != actual if rules.classes else (predicted - actual) ** 2
    expected = np.average(losses, weights=frame["w"]) ** (1 if rules.classes else 0.5)
    assert rules.summary.training_error == pytest.approx(expected)


@pytest.mark.slow(quick="sqlite|duckdb")
def test_find_keeps_its_limit_on_all_rows(engine):
    options = {"target": "y", "ignore": "w", "find": "high", "max_share": 0.1, "max_rules": 3}
    rules = rulegen.fit(**there(engine), **options, amount="size", protected="amount")
    flagged = rules.evaluate(ROWS).catches.flagged
    assert 0.085 < flagged.share <= 0.1
    whole = rulegen.fit(ROWS, **options, amount="size", protected="amount")
    assert flagged.precision.value > whole.evaluate(ROWS).catches.flagged.precision.value - 0.1
    assert rules == rules.refresh(ROWS)


def _flat(figures, path=""):
    if not isinstance(figures, dict | list | tuple):
        return {path: figures}
    parts = figures.items() if isinstance(figures, dict) else enumerate(figures)
    return {at: x for name, part in parts for at, x in _flat(part, f"{path}/{name}").items()}


@pytest.mark.slow(quick="sqlite|duckdb")
@pytest.mark.parametrize("name", [*ENGINES, "mariadb", "clickhouse"])
def test_every_figure_of_a_risk_team_is_as_in_memory(name):
    table = fraud_table(0, 1_500, with_day=True).with_columns(
        w=0.5 + pl.int_range(1_500) % 3,
        at=pl.col("day").cast(pl.Datetime("us")) + pl.duration(minutes=pl.int_range(1_500) % 900),
        shop=pl.when(pl.col("hour") > 1).then("shop"),
    )
    kinds = {"abroad": Kind.BOOLEAN, "day": Kind.DATE, "at": Kind.TIMESTAMP, "y": Kind.TEXT}
    kinds |= {"shop": Kind.TEXT, "amount": Kind.NUMBER, "w": Kind.NUMBER}
    types = {c: connect(name).sql_type(kinds.get(c, Kind.INTEGER)) for c in table.columns}
    load(name, types, table.to_dict(as_series=False))
    rules = rulegen.parse(
        'IF amount > 90 THEN "fraud" IF declines >= 1 AND age < 50 THEN "fraud" ELSE "ok"'
    ).refresh(table, "y")
    numbers = rulegen.parse("IF age > 40 THEN 70.5 ELSE 40.0")
    asked = [
        (rules, {"amount": "amount", "weight": "w", "by": "at", "protected": ["age", "shop"]}),
        (rules, {"by": "day", "protected": "declines"}),
        (numbers, {"target": "amount", "weight": "w", "by": "shop", "protected": "hour"}),
    ]
    for rule_set, options in asked:
        remote = rule_set.evaluate(**there(name), **options).to_dict()
        assert _flat(remote) == pytest.approx(_flat(rule_set.evaluate(table, **options).to_dict()))


@pytest.mark.slow(quick="duckdb-classes")
@pytest.mark.parametrize("goal", ["classes", "numbers", "find"])
def test_a_scorecard_is_learned_counted_and_verified_inside_an_engine(engine, goal):
    options = GOALS.get(goal, GOALS["classes"] | {"find": "low", "max_share": 0.1})
    rules = rulegen.fit(**there(engine), **options | {"max_terms": 16}, policy="points")
    assert len(rules.rules) > 3
    assert rules.refresh(**there(engine)) == rules.refresh(ROWS)
    remote, local = (
        rules.evaluate(**rows, by="grade").to_dict() for rows in (there(engine), {"data": ROWS})
    )
    assert _flat(remote) == pytest.approx(_flat(local), abs=1e-9)
    assert goal != "find" or 0.05 < local["catches"]["flagged"]["share"] <= 0.1
    assert rules.verify(**there(engine), prefix="the_").ok
