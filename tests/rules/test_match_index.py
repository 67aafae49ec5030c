"""Large rule sets are scored by an index, which must agree with testing each rule in turn."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given

import rulegen
from rulegen.measure.tallies import ROWS, tally
from rulegen.rules import match_index
from rulegen.rules.condition_table import ConditionTable
from rulegen.rules.match_index import WORDS_IN_A_LIST_BLOCK, MatchIndex
from rulegen.rules.scoring import Rows, decide, matches
from rulegen.support.errors import RuleError
from tests.export import strategies
from tests.helpers.ensembles import random_ensemble, random_rows


def first_matches(rule_set, rows):
    matched = [matches(rule, rows) for rule in rule_set.with_default]
    return np.argmax(matched, axis=0).tolist()


@given(strategies.rule_sets())
def test_the_index_finds_the_first_match_for_every_kind_of_condition(rule_set):
    table, rows = ConditionTable(rule_set.rules), strategies.probe_rows(rule_set, Random(0))
    if rule_set.rules and MatchIndex.can_hold(table):
        index = MatchIndex(table, [[range(len(rule_set.rules))]], WORDS_IN_A_LIST_BLOCK)
        found = index.first_match(index.atoms(rows.columns, rows.count))
        assert found.tolist() == first_matches(rule_set, rows)


def test_a_list_of_several_blocks_with_ors_and_repeated_columns():
    random = Random(1)

    def test():
        a, b = random.randrange(200), random.randrange(200)
        forms = [f"x = {a}", f"{a} < y <= {a + 3}", f"x != {a}", f"x - y > {a}", f"y < {b}"]
        return random.choice([*forms, f"(x > {a} OR y = {b})", f"(y > {a} OR y IS MISSING)"])

    text = "".join(f"IF x = {n % 200} AND {test()} AND {test()} THEN {n} " for n in range(2_200))
    rules = rulegen.parse(f"PREDICT AS NUMBER COLUMN x NUMBER COLUMN y NUMBER {text} ELSE -1")
    cells = [None, *range(200), 0.5]
    records = [{"x": random.choice(cells), "y": random.choice(cells)} for _ in range(4_500)]
    rows = Rows.of(rules.used_columns, records).with_derived(rules)
    index = MatchIndex(rules.condition_table, [[range(len(rules.rules))]], WORDS_IN_A_LIST_BLOCK)
    expected = first_matches(rules, rows)
    assert len(index.blocks) == 2
    assert max(expected[at] for at in range(rows.count) if expected[at] < 2_200) > 2_048
    assert index.first_match(index.atoms(rows.columns, rows.count)).tolist() == expected


def test_whole_numbers_that_doubles_confuse_stay_apart():
    large = 2**53
    text = "".join(f"IF id = {large + n} THEN {n} " for n in range(200))
    rules = rulegen.parse(f"PREDICT AS NUMBER COLUMN id WHOLE NUMBER {text} ELSE -1")
    assert rules.predict({"id": [large + 1, large + 2, 5]}).tolist() == [1, 2, -1]


@pytest.mark.parametrize("most_indexed", [400, 0], ids=["indexed", "walked"])
@pytest.mark.parametrize("n_leaves", [3, 32, 70])
def test_an_ensemble_gives_the_sum_of_its_rules(monkeypatch, most_indexed, n_leaves):
    monkeypatch.setattr(match_index, "_MOST_LEAVES_TO_INDEX", most_indexed)
    # The last rule is in no tree.
    text = random_ensemble(n_leaves, 70, n_leaves) + ' IF a > 3 AND job = "b" THEN 7 POINTS'
    rules, records = rulegen.parse(text), random_rows(0, 300)
    assert (rules.match_index is not None) == bool(most_indexed)
    rows = Rows.of(rules.used_columns, records)
    matched = np.array([matches(rule, rows) for rule in rules.rules])
    totals = (np.array([rule.votes for rule in rules.rules]) @ matched).tolist()
    assert decide(rules, rows).points.tolist() == totals
    assert [rules.decide([record]).points[0] for record in records[:20]] == totals[:20]
    counts = tally(rules, rows, np.zeros(rows.count, int), np.ones(rows.count), 2)
    assert counts.described[:, ROWS].tolist() == [*matched.sum(axis=1), rows.count]


def test_a_copy_with_other_types_or_scores_is_checked_again():
    rules = rulegen.parse('IF x > 5 THEN "a" ELSE "b"')
    with pytest.raises(RuleError, match="text has no order"):
        replace(rules, columns=(replace(rules.columns[0], kind=rulegen.Kind.TEXT),))
    model = rulegen.parse(random_ensemble(0, 2, 4))
    doubled = replace(model, rules=tuple(replace(r, votes=2 * r.votes) for r in model.rules))
    records = random_rows(0, 20)
    again = rulegen.parse(str(doubled))
    assert again.decide(records).points.tolist() == (2 * model.decide(records).points).tolist()
