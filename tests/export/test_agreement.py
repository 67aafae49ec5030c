"""Memory, SQL, Python and re-imported text agree on generated rule sets and rows."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Bound, Membership, Range
from rulegen.rules.ruleset import Policy, Rule, RuleSet
from tests.engines import ENGINES, SQL_ENGINES, assert_outputs_agree, connect, typed_rows
from tests.export.strategies import AWKWARD, probe_rows, rule_sets


@pytest.mark.parametrize("engine", ENGINES)
def test_generated_rule_sets(engine):
    if engine in SQL_ENGINES:
        connect(engine)

    @settings(max_examples=50 if engine in ("python", "duckdb") else 100)
    @given(rule_sets(), st.integers(0, 2**16))
    def agree(rule_set, seed):
        assert_outputs_agree(rule_set, probe_rows(rule_set, Random(seed)), engine)

    agree()


@pytest.mark.parametrize("policy", Policy)
@pytest.mark.parametrize("engine", ENGINES)
def test_every_awkward_text_as_name_value_and_label(engine, policy):
    texts = [text for text in AWKWARD if text != "A"]
    columns = tuple(Column(text, Kind.TEXT, (text,)) for text in texts)
    rules = tuple(Rule(i, (Membership(t, (t,)),), t) for i, t in enumerate(texts, start=1))
    rule_set = RuleSet(rules, Rule(0, (), "A"), columns, tuple(AWKWARD), "*/\n--", policy)
    cells = {name: [text if text == name else "A" for text in AWKWARD] for name in texts}
    assert_outputs_agree(rule_set, typed_rows(columns, cells), engine)


@pytest.mark.parametrize(
    ("policy", "n_rules", "n_classes"),
    [(Policy.FIRST, 1200, 2), (Policy.VOTE, 1050, 1), (Policy.VOTE, 45, 45)],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_large_rule_sets_stay_within_each_engines_limits(engine, policy, n_rules, n_classes):
    columns = (Column("x", Kind.NUMBER),)
    rules = tuple(
        Rule(i, (Range("x", Bound(i, False), Bound(i + 3, True)),), i % n_classes)
        for i in range(1, n_rules + 1)
    )
    rule_set = RuleSet(rules, Rule(0, (), 0), columns, tuple(range(n_classes)), policy=policy)
    rows = typed_rows(columns, {"x": [None, *range(0, n_rules + 20, 17)]})
    assert_outputs_agree(rule_set, rows, engine)
