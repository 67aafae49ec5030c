"""Memory, SQL, Python and re-imported text agree on generated rule sets and rows."""

from functools import cache
from random import Random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.export.excel.workbook import workbook
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Bound, Membership, Range
from rulegen.rules.policies import FIRST, VOTE
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError
from rulegen.table.source import open_table
from tests.export.strategies import AWKWARD, can_name, cards, probe_rows, rule_sets
from tests.helpers.agreement import ENGINES, assert_outputs_agree, typed_rows
from tests.helpers.databases import SQL_ENGINES, connect
from tests.helpers.exporting import render
from tests.helpers.programs import PROGRAMS, require_runtime
from tests.helpers.shared_data import n_cases
from tests.helpers.tables import mixed_table

N_EXAMPLES = {"spark": 25, "trino": 15, "python": 50, "duckdb": 50, "clickhouse": 50}
N_EXAMPLES |= {"javascript": 100, "java": 20, "excel": 20}


@pytest.mark.slow(quick="sqlite|duckdb|numpy|json")
@pytest.mark.parametrize("engine", [*ENGINES, "trino"])
def test_generated_rule_sets(engine):
    if engine in (*SQL_ENGINES, "trino"):
        connect(engine)

    @settings(max_examples=n_cases(N_EXAMPLES.get(engine, 100), quick=15))
    @given(rule_sets(engine) | cards(engine), st.integers(0, 2**16))
    def agree(rule_set, seed):
        assert_outputs_agree(rule_set, probe_rows(rule_set, Random(seed)), engine)

    agree()


@pytest.mark.slow(quick="javascript")
@pytest.mark.parametrize("language", PROGRAMS)
def test_generated_rule_sets_as_programs(language):
    require_runtime(language)

    @settings(max_examples=n_cases(N_EXAMPLES[language], quick=15))
    @given(rule_sets(language) | cards(language), st.integers(0, 2**16))
    def agree(rule_set, seed):
        if language == "excel":
            try:
                workbook(rule_set, None, {"x": [1]})
            except ExportError:
                assume(False)
        assert_outputs_agree(rule_set, probe_rows(rule_set, Random(seed)), language)

    agree()


@pytest.mark.slow(quick="(?!java-|excel-).*")
@pytest.mark.parametrize("policy", [FIRST, VOTE], ids=["first", "vote"])
@pytest.mark.parametrize("engine", [*ENGINES, *PROGRAMS])
def test_every_awkward_text_as_name_value_and_label(engine, policy):
    texts = [text for text in AWKWARD if text != "A" and (engine != "excel" or "\r" not in text)]
    names = {text: text if can_name(engine, text) else f"c{i}" for i, text in enumerate(texts)}
    columns = tuple(Column(names[text], Kind.TEXT, (text,)) for text in texts)
    rules = tuple(Rule(i, (Membership(names[t], (t,)),), t) for i, t in enumerate(texts, start=1))
    rule_set = RuleSet(rules, Rule(0, (), "A"), columns, (*texts, "A"), "*/\n--", policy)
    cells = {
        names[category]: [text if text == category else "A" for text in (*texts, "A")]
        for category in texts
    }
    assert_outputs_agree(rule_set, typed_rows(columns, cells), engine)


@pytest.mark.slow(quick="(python|sqlite)-.*-45-45")
@pytest.mark.parametrize(
    ("policy", "n_rules", "n_classes"),
    [(FIRST, 1200, 2), (VOTE, 1050, 1), (VOTE, 45, 45)],
)
@pytest.mark.parametrize("engine", [*ENGINES, *PROGRAMS])
def test_large_rule_sets_stay_within_each_engines_limits(engine, policy, n_rules, n_classes):
    columns = (Column("x", Kind.NUMBER),)
    rules = tuple(
        Rule(i, (Range("x", Bound(i, False), Bound(i + 3, True)),), i % n_classes)
        for i in range(1, n_rules + 1)
    )
    rule_set = RuleSet(rules, Rule(0, (), 0), columns, tuple(range(n_classes)), policy=policy)
    rows = typed_rows(columns, {"x": [None, *range(0, n_rules + 20, 17)]})
    if (
        engine in ("spark", "clickhouse")
        and n_rules > 1_000
        and (engine, policy) != ("clickhouse", FIRST)
    ):
        with pytest.raises(ExportError, match="--max-rules"):
            render(rule_set, "sql", dialect=engine, table="t")
    else:
        assert_outputs_agree(rule_set, rows, engine)


@cache
def large_tree():
    table = mixed_table(0, n_rows=6_200)
    return rulegen.fit(
        table, "y", ignore="amount", simplify="none", algorithm="cart", prune="none"
    ), table


@pytest.mark.slow
@pytest.mark.parametrize("engine", [*ENGINES, *PROGRAMS])
def test_a_tree_of_2000_leaves_runs_everywhere(engine):
    rules, table = large_tree()
    assert 2_000 <= len(rules.rules) < 2_300
    assert_outputs_agree(
        rules, open_table(table).rows(rules.used_columns), engine, probabilities=False
    )


@pytest.mark.slow(quick="sqlite|duckdb")
@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_a_rule_in_several_branches_of_a_nested_list_gives_each_row_once(engine):
    steps = "".join(f'IF {2 * n} < x <= {2 * n + 1} THEN "a" ' for n in range(120))
    rule_set = rulegen.parse(f'IF y > 5 THEN "c" {steps} ELSE "b"')
    assert render(rule_set, "sql").count("CASE") > 10
    cells = {"x": [None, *map(float, range(0, 250, 7))], "y": [0.0, 9.0] * 18 + [None]}
    assert_outputs_agree(rule_set, typed_rows(rule_set.columns, cells), engine)


@pytest.mark.slow(quick="clickhouse")
@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_a_score_of_only_positive_points_beside_one_with_negative_points(engine):
    rule_set = rulegen.parse(
        'PREDICT y AS ONE OF ("a", "b") DECIDE BY POINTS SCALE 20 POINTS DOUBLE THE ODDS '
        'BASE 0 POINTS FOR "a" EVEN ODDS AT 0 BASE 0 POINTS FOR "b" EVEN ODDS AT 0 '
        'IF x > 2 THEN -1 POINTS FOR "a" '
        + "".join(f'IF x > {n} THEN 1 POINTS FOR "b" ' for n in range(4))
    )
    assert_outputs_agree(rule_set, typed_rows(rule_set.columns, {"x": [0.0, 1.5, 9.0]}), engine)
