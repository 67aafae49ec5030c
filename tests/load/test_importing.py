import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import rulegen
from rulegen.logic.probes import probe_rows

HAND_WRITTEN = [
    "CASE WHEN x > 5 THEN 'a' ELSE 'b' END",
    "case when not x > 5 then 'a' else 'b' end",
    "CASE WHEN x <> 5 AND job != 'p' THEN 'a' ELSE 'b' END",
    "CASE WHEN x > 5 OR y < 2 AND job = 'p' THEN 'a' WHEN y >= 2 THEN 'c' ELSE 'b' END",
    "CASE WHEN NOT (x > 5 OR job IN ('p', 'q')) THEN 'a' ELSE 'b' END",
    "CASE WHEN NOT (x > 5 AND NOT (y <= 2 OR job IS NULL)) THEN 'a' ELSE 'b' END",
    "CASE WHEN x BETWEEN 2 AND 5 AND y NOT BETWEEN -1 AND 2.5 THEN 1 ELSE 0 END",
    "CASE WHEN job NOT IN ('p', NULL) THEN 'a' WHEN job IN ('q', NULL) THEN 'c' ELSE 'b' END",
    "CASE WHEN x = NULL THEN 'a' WHEN NOT x = NULL THEN 'c' WHEN x IS NOT NULL THEN 'd' ELSE 'b' "
    "END",
    "CASE job WHEN 'p' THEN 1.5 WHEN 'it''s' THEN -2 WHEN NULL THEN 9 ELSE 0 END",
    "CASE WHEN x > 2 THEN CASE WHEN y > 2 THEN 'a' ELSE 'b' END WHEN y > 2 THEN 'c' ELSE 'd' END",
    "CASE WHEN x < 2 THEN 'a' ELSE (CASE job WHEN 'p' THEN 'b' ELSE CASE WHEN y = 2 THEN 'c' ELSE "
    "'d' END END) END",
    "CASE WHEN x <= 2 THEN 'a' WHEN x > 2 THEN 'b' WHEN x IS NULL THEN 'c' END",
    "CASE WHEN COALESCE(x, 0) < 2 THEN 'a' WHEN NOT IFNULL(job, 'p') = 'p' THEN 'c' ELSE 'b' END",
    "CASE WHEN NULLIF(x, 5) > 2 THEN 'a' WHEN NULLIF(y, 2) IS NULL THEN 'c' ELSE 'b' END",
    "CASE WHEN 5 >= t.x AND 2 < \"y\" /* both */ AND [job] == 'q' THEN 'a' -- why\n ELSE 'b' END",
    "CASE WHEN vip THEN 'a' WHEN NOT vip THEN 'b' ELSE 'c' END",
    "CASE WHEN vip IS NOT TRUE AND x > 2 THEN 'a' WHEN vip IS FALSE THEN 'b' ELSE 'c' END",
    "CASE WHEN job IS NULL OR job = '' THEN 'a' WHEN 1 = 1 AND job <> 'p' THEN 'c' ELSE 'b' END",
    "CASE WHEN opened BETWEEN '2024-01-01' AND '2024-03-01' THEN 'a' ELSE 'b' END",
    "CASE WHEN (x > 2 OR y > 2) AND (x < 5 OR job = 'p') AND NOT NOT y <> 5 THEN 'a' ELSE 'b' END",
]
GRID = {
    "x": [None, 0, 2, 3, 5, 6],
    "y": [None, -1, 2, 2.5, 5],
    "job": [None, "p", "q", "it's", "other"],
    "vip": [None, False, True],
    "opened": [None, "2024-03-01"],
}


def _as_stored(moment):
    """SQLite compares dates as text, so midnight must be written as the day."""
    return str(moment).removesuffix(" 00:00:00")


@pytest.mark.parametrize("case", HAND_WRITTEN)
def test_hand_written_sql_agrees_with_sqlite(case):
    rules = rulegen.parse(rulegen.from_sql(case).export("text"))
    records = [dict(zip(GRID, cells, strict=True)) for cells in product(*GRID.values())]
    records += [records[-1] | probe for probe in probe_rows(rules)]
    records = [row | {"opened": row["opened"] and _as_stored(row["opened"])} for row in records]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(GRID)})")
        connection.executemany(f"INSERT INTO t VALUES (:{', :'.join(GRID)})", records)
        expected = [row[0] for row in connection.execute(f"SELECT {case} FROM t")]
    assert len(set(expected)) > 1
    assert rules.predict(records).tolist() == expected


def test_a_select_names_the_target():
    rules = rulegen.from_sql(
        "SELECT id, (CASE WHEN x >= 1 AND x < 5 THEN 1 ELSE 0 END) AS risky FROM t;"
    )
    assert rules.target == "risky"
    assert "IF 1 <= x < 5 THEN 1" in rules.export("text")


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("x % 2 = 0", "The operator %"),
        ("job > 'm'", "ordering of text"),
        ("'1' = 1", "text with a number"),
        ("d > '2024-01-01 10:00+01:00' AND d < '2024-02-01'", "has a zone and with one"),
        ("CAST(x AS INTEGER) = 1", "This cast rounds"),
        ("x > 1 AND x = 'a'", "both as a number and as a category"),
        ("job = 'a\\b'", "--dialect"),
        ("x >", "line 1, column 15: Expected a value"),
        ("x > 1 THEN 2 WHEN x > 0 1 WHEN y", "column 24: This WHEN has no THEN"),
        ("x BETWEEN 1 5", "column 13: This BETWEEN has no AND"),
        ("x > CAST(1 AS DOUBLE", "column 19: This ( is not closed"),
        ("job = 'a", "column 17: This ' is not closed"),
        ("x≥5", "The ≥ here has no meaning"),
        ("x ≥ 5", "column 13: Expected THEN, but found '≥'"),
        ("!x = 1", "Write it with NOT"),
        ("2", "This constant"),
        ("x IN ()", "a list of values"),
        ("x IN (SELECT 1)", "a list of values"),
        ("x BETWEEN SYMMETRIC 5 AND 1", "BETWEEN SYMMETRIC"),
        ("d >= DATE('2024-01-01', '+1 day')", "The function DATE"),
        ("d > '2024-01-01 10:00'::timestamptz", "This cast"),
        ("CASE job WHEN 1 THEN 'a' ELSE job END = 'a'", "column 11: A CASE inside a condition"),
        ("x > 1 THEN 2\n  WHEN x > 0 THEN z || z WHEN y", "line 2, column 19: The operator ||"),
        ("(" * 101 + "x > 1" + ")" * 101, "nests more than 100"),
    ],
)
def test_what_cannot_be_kept_exactly_is_refused_by_name(condition, message):
    with pytest.raises(rulegen.RulegenError, match=re.escape(message)):
        rulegen.from_sql(f"CASE WHEN {condition} THEN 1 ELSE 0 END")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT y * CASE WHEN x > 1 THEN 1 ELSE 0 END", "stands alone"),
        ("CASE WHEN x > 1 THEN 1 ELSE 0 END + y", "adds up constants and CASEs"),
        ("SELECT COALESCE(y, CASE WHEN x > 1 THEN 1 ELSE 0 END)", "stands alone"),
        ("SELECT y FROM t WHERE y = CASE WHEN x > 1 THEN 1 ELSE 0 END", "stands alone"),
        ("SELECT 1", "one CASE"),
        (
            "SELECT CASE WHEN x THEN 1 ELSE 0 END, CASE WHEN y THEN 1 ELSE 0 END",
            "column 39.*found 2",
        ),
    ],
)
def test_what_is_no_single_answer_is_refused(sql, message):
    with pytest.raises(rulegen.RulegenError, match=message):
        rulegen.from_sql(sql)


@pytest.mark.parametrize(
    ("statement", "target"),
    [
        ("@ AS risk,", "risk"),
        (", @ AS [the risk]", "the risk"),
        ("SELECT DISTINCT @ AS `a.b` FROM t", "a.b"),
        ("SELECT TOP 10 id, risk = @ FROM [dbo].[t]", None),
        ("UPDATE t SET risk = @ WHERE id > 1", None),
        ("USE bank; CREATE VIEW v AS SELECT @ AS risk FROM t;", "risk"),
        ("{{ config(materialized='table') }} SELECT @ AS risk FROM {{ ref('t') }}", "risk"),
    ],
)
def test_a_case_is_found_in_its_statement(statement, target):
    rules = rulegen.from_sql(statement.replace("@", "CASE WHEN x > 1 THEN 1 ELSE 0 END"))
    assert rules.target == target
    assert rules.predict({"x": [1, 2]}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("dialect", "condition", "name", "value"),
    [
        (None, """"a""b" = 'it''s' """, 'a"b', "it's"),
        (None, "`a b` = N'é'", "a b", "é"),
        (None, "[a]]b] = X'C3A9'", "a]b", "é"),
        ("mysql", r"""`a` = "b\tc" """, "a", "b\tc"),
        ("bigquery", r"t.`a.b` = '\u00e9'", "a.b", "é"),
        ("clickhouse", r""""it\'s" = '\xC3\xA9' """, "it's", "é"),
        ("postgres", r"a = 'b\t'", "a", r"b\t"),
    ],
)
def test_quotes_mean_what_they_do_in_the_dialect(dialect, condition, name, value):
    rules = rulegen.from_sql(f"CASE WHEN {condition} THEN 1 ELSE 0 END", dialect)
    assert rules.predict({name: [value, "other"]}).tolist() == [1, 0]


@pytest.mark.parametrize(
    "condition",
    [
        pytest.param("(" * 2_000_000, id="brackets"),
        pytest.param("NOT " * 5_000 + "x", id="negations"),
        pytest.param("CASE WHEN " * 5_000 + "x", id="cases"),
        pytest.param("d > " + "time(" * 90 + "'2024-01-01'" + ")" * 90, id="backtracking"),
        pytest.param("x = 'a'" + "::text" * 70_000, id="casts", marks=pytest.mark.slow),
    ],
)
def test_deep_nesting_is_refused(condition):
    limit = sys.getrecursionlimit()
    with pytest.raises(rulegen.RulegenError, match="This nests"):
        rulegen.from_sql(f"CASE WHEN {condition} THEN 1 ELSE 0 END")
    assert sys.getrecursionlimit() == limit


def test_nesting_up_to_the_limit_is_imported():
    rules = rulegen.from_sql("CASE WHEN x > 1 THEN " * 100 + "1" + " ELSE 0 END" * 100)
    assert rules.predict({"x": [1, 2]}).tolist() == [0, 1]


def test_a_statement_that_sqlglot_does_not_know_is_passed_over_without_its_warning(caplog):
    rules = rulegen.from_sql("SET NOCOUNT ON SELECT CASE WHEN x > 1 THEN 1 ELSE 0 END")
    assert rules.predict({"x": [1, 2]}).tolist() == [0, 1]
    assert not caplog.records


@pytest.mark.slow
def test_sqlglot_is_loaded_only_to_read_sql():
    program = (
        "import sys, rulegen, rulegen.cli.main\n"
        "sql = rulegen.parse('IF x > 1 THEN 1 ELSE 0').export('sql')\n"
        "print('sqlglot' in sys.modules)\n"
        "rulegen.from_sql(sql)\n"
        "print('sqlglot' in sys.modules)\n"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["False", "True"]


def test_a_day_becomes_a_time_when_a_later_test_needs_times():
    rules = rulegen.from_sql(
        "CASE WHEN d < DATE '2024-01-01' THEN 1 WHEN d < TIMESTAMP '2024-01-01 12:00:00' THEN 2 "
        "ELSE 0 END"
    )
    assert "IF d < 2024-01-01 00:00:00 THEN 1" in rules.export("text")


OURS = rulegen.parse('IF x > 1 AND d > 2024-01-01 AND (t = "yes" OR b = TRUE) THEN "a\\n" ELSE "b"')
SAMPLES = HAND_WRITTEN + [
    OURS.export("sql", dialect=dialect, table=table)
    for dialect in ("sqlite", "mysql", "spark")
    for table in (None, "t")
]
PIECES = [re.findall(r"\w+ ?|'[^']*' ?|\s+|.", sample) for sample in SAMPLES]
WORDS = sorted({piece for sample in PIECES for piece in sample})


@pytest.mark.slow
@settings(max_examples=1_500)
@given(
    st.sampled_from(PIECES),
    st.floats(0, 1),
    st.integers(0, 3),
    st.lists(st.sampled_from(WORDS), max_size=2),
)
def test_damaged_sql_is_a_rule_set_or_our_own_error(pieces, place, removed, inserted):
    start = int(place * len(pieces))
    try:
        rules = rulegen.from_sql("".join(pieces[:start] + inserted + pieces[start + removed :]))
    except rulegen.RulegenError:
        return
    assert rulegen.parse(rules.export("text")).diff(rules).equal


@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier]
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_scikit_learn_tree_agrees_on_and_beside_every_threshold(kind, gaps):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(300, 3)) * [1e-3, 1, 1e6]
    target = (inputs / inputs.std(axis=0)).sum(axis=1) + random.normal(size=300)
    inputs[random.random(inputs.shape) < gaps] = np.nan
    model = kind(random_state=0).fit(
        inputs, target if kind is DecisionTreeRegressor else np.sign(target)
    )
    rules, tree = rulegen.parse(rulegen.from_sklearn(model).export("text")), model.tree_
    reaching, probes = model.decision_path(inputs).toarray().argmax(axis=0), [inputs]
    for node in np.flatnonzero((tree.feature >= 0) & np.isfinite(tree.threshold)):
        single = np.float32(tree.threshold[node])
        singles = np.nextafter(single, np.float32([-np.inf, np.inf])).astype(float)
        centres = np.r_[tree.threshold[node], single, singles, (singles + single) / 2]
        values = np.r_[
            centres, np.nextafter(centres, np.inf), np.nextafter(centres, -np.inf), np.nan
        ]
        probes.append(np.tile(inputs[reaching[node]], (len(values), 1)))
        probes[-1][:, tree.feature[node]] = values
    rows = np.vstack(probes)
    assert (rules.predict(rows) == model.predict(rows)).all()


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}])
def test_a_scikit_learn_tree_keeps_its_probabilities(options):
    random = np.random.default_rng(0)
    inputs, target = random.normal(size=(40, 2)), random.choice([0, 1, 1, 2], 40)
    model = DecisionTreeClassifier(max_depth=3, random_state=0, **options).fit(inputs, target)
    for format in ("text", "json"):
        rules = rulegen.parse(rulegen.from_sklearn(model).export(format))
        assert rules.predict_proba(inputs) == pytest.approx(model.predict_proba(inputs), abs=1e-12)


def test_a_scikit_learn_tree_keeps_its_names_and_others_are_refused():
    frame = pd.DataFrame({"age": [1, 2, 3, 4]})
    rules = rulegen.from_sklearn(DecisionTreeClassifier().fit(frame, list("aabb")))
    assert rules.predict({"age": [2.5, 2.6]}).tolist() == ["a", "b"]
    refused = {
        "BaggingClassifier": BaggingClassifier().fit(frame, list("aabb")),
        "not fitted": DecisionTreeClassifier(),
        "multi-output": DecisionTreeRegressor().fit(frame, np.eye(4)),
    }
    for message, model in refused.items():
        with pytest.raises(rulegen.RulegenError, match=message):
            rulegen.from_sklearn(model)


def test_a_when_stays_one_rule_however_many_ors_it_has():
    condition = " AND ".join(f"(a{n} > 1 OR b{n} > 1)" for n in range(40))
    (rule,) = rulegen.from_sql(f"CASE WHEN {condition} THEN 1 ELSE 0 END").rules
    assert len(rule.conditions) == 40


def test_names_are_read_as_sql_reads_them():
    rules = rulegen.from_sql(
        "WITH t AS (SELECT u.age AS age, a / b AS ratio FROM u) SELECT "
        "CASE WHEN age < 21 THEN +20 WHEN t.AGE > 70 AND ratio > 1 THEN 1 ELSE 0 END risk FROM t"
    )
    assert (rules.target, [column.name for column in rules.columns]) == ("risk", ["age", "ratio"])
    assert rules.classes == (0, 1, 20)


@pytest.mark.parametrize("sign", ["<", "<=", ">", ">=", "=", "<>"])
@pytest.mark.parametrize("day", ["'2021-12-31'", "DATE '2021-12-31'"])
def test_a_day_compared_with_times_agrees_with_duckdb(sign, day):
    case = f"CASE WHEN d {sign} {day} THEN 1 ELSE 0 END"
    frame = pd.DataFrame({"d": pd.date_range("2021-12-30 12:00", periods=4, freq="12h")})
    expected = duckdb.from_df(frame).select(case).fetchall()
    assert rulegen.from_sql(case).predict(frame).tolist() == [row[0] for row in expected]


def test_the_faults_of_legacy_sql_are_kept_for_check_or_named(caplog):
    rules = rulegen.from_sql(
        "CASE WHEN age > 60 AND age < 30 THEN 'x' WHEN age = NULL THEN 'y' "
        "WHEN home IN ('rent', 'parnets') THEN 'bad' ELSE 'good' END"
    )
    assert "column 42: Left out this WHEN" in caplog.text
    impossible, misspelt = rules.check({"age": [1, 2], "home": ["rent", "parents"]}).findings
    assert (impossible.kind, impossible.text) == ("impossible", 'IF age > 60 AND age < 30 THEN "x"')
    assert "Did you mean 'parents'" in misspelt.message
