"""A large table is counted a block of rows at a time, which must change no count."""

from collections import Counter

import numpy as np
import pytest

import rulegen
from rulegen.measure import tallies
from rulegen.measure.patterns import patterns_of
from rulegen.rules import scoring

RECORDS = [{"debt": n % 7, "income": 1 + n % 5} for n in range(100)]
OUTCOMES = np.arange(100) % 3 // 2
WEIGHTS = 1.0 + np.arange(100) % 4
TEXT = "IF debt / income > 1 THEN {} IF income >= 4 THEN {} ELSE {}"
MATCHED = [(row["debt"] > row["income"], row["income"] >= 4) for row in RECORDS]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in scoring, tallies:
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 30)


def test_each_rule_gets_its_rows_from_every_block():
    rules = rulegen.parse(TEXT.format('"a"', '"b"', '"a"'))
    rows = scoring.Rows.of(rules.used_columns, RECORDS)
    expected = np.zeros((3, 2))
    for matched, outcome, weight in zip(MATCHED, OUTCOMES, WEIGHTS, strict=True):
        expected[[*matched, True].index(True), outcome] += weight
    counts = tallies.tally(rules, rows, OUTCOMES, WEIGHTS, 2, matching=True)
    assert counts.decided[:, tallies.SUMS :].tolist() == expected.tolist()
    assert counts.described[:2, tallies.ROWS].tolist() == np.sum(MATCHED, axis=0).tolist()


def test_a_pattern_in_several_blocks_is_one_group():
    rules = rulegen.parse("PREDICT AS NUMBER " + TEXT.format(1, 2, 3))
    rows = scoring.Rows.of(rules.used_columns, RECORDS)
    sums, weights = Counter(), Counter()
    for (first, second), outcome, weight in zip(MATCHED, OUTCOMES, WEIGHTS, strict=True):
        sums[first + 2 * second] += weight * outcome
        weights[first + 2 * second] += weight
    found = patterns_of(rules, rows, OUTCOMES, WEIGHTS, most=4)
    groups = zip(found.words[0], found.outcomes, found.weights, strict=True)
    assert list(groups) == [(word, sums[word], weights[word]) for word in range(4)]
    assert patterns_of(rules, rows, OUTCOMES, WEIGHTS, most=3) is None
