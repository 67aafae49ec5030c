"""Rule text as people type it."""

import re
import sqlite3
from contextlib import closing
from itertools import product
from random import Random

import pytest

import rulegen
from tests.helpers.tables import rule_lines

# Before format 3, each OR is multiplied out.
OLDER = "RULES FORMAT 2 "


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("x between 1 and 5", "1 <= x <= 5"),
        ("x is not null", "x IS NOT MISSING"),
        ("x ≥ −5", "x >= -5"),
        ("job == “part-time”", 'job = "part-time"'),
        ("job <> ‘a’", 'job != "a"'),
        ("职业 in （“教师”，“医生”）", '职业 IN ("教师", "医生")'),
        ('opened <= "2024-03-01"', "opened <= 2024-03-01"),
        ('opened > DATE "2024-03-01"', "opened > 2024-03-01"),
        ("seen < 2024-03-01T12:30+01:00", "seen < 2024-03-01 11:30:00"),
        ("not (x > 5 or x is null)", "x <= 5 AND x IS NOT MISSING"),
        ('job = "a" or job = "b" or job is null', 'job = "a" OR job = "b" OR job IS MISSING'),
        ('((x > 1)) and not job in ("a")', 'x > 1 AND job != "a"'),
    ],
)
def test_spellings(typed, meant):
    assert rule_lines(rulegen.parse(f"if {typed} then 1 else 0"))[0] == f"IF {meant} THEN 1"


def test_a_bound_on_an_ordered_category_is_a_set():
    text = 'IF grade >= "fair" THEN 1 ELSE 0 COLUMN grade ORDERED CATEGORY ("poor", "fair", "good")'
    assert rulegen.parse(text).rules[0].conditions[0].values == ("fair", "good")
    assert rule_lines(rulegen.parse(text))[0] == 'IF grade >= "fair" THEN 1'


def any_formula(random, depth):
    if not depth or random.random() < 0.2:
        tests = [
            "> 1",
            "<= 2",
            "= 2",
            "<> 1",
            "BETWEEN 1 AND 2",
            "NOT IN (1, 3)",
            "IS NULL",
            "BETWEEN 3 AND 1",
        ]
        return f"{random.choice('xyz')} {random.choice(tests)}"
    first, second = (any_formula(random, depth - 1) for _ in range(2))
    return random.choice(
        [
            f"NOT ({first})",
            f"({first} OR {second})",
            f"{first} AND {second}",
            f"{first} OR {second}",
        ]
    )


@pytest.mark.slow
def test_and_or_and_not_mean_what_they_mean_in_sql_and_vote_once():
    rows = list(product([None, 0, 1, 2, 3], repeat=3))
    table = dict(zip("xyz", map(list, zip(*rows, strict=True)), strict=True))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (x, y, z)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
        for seed in range(150):
            formula = any_formula(Random(seed), 2)
            expected = [
                row[0]
                for row in connection.execute(
                    f"SELECT CASE WHEN {formula} THEN 1 ELSE 0 END FROM t"
                )
            ]
            assert rulegen.parse(f"IF {formula} THEN 1 ELSE 0").predict(table).tolist() == expected
            rival = "IF TRUE THEN 0 WITH {} VOTES ELSE 0"
            votes = f"DECIDE BY VOTE IF {formula} THEN 1 WITH 2 VOTES {rival}"
            assert rulegen.parse(votes.format(1)).predict(table).tolist() == expected
            assert not rulegen.parse(votes.format(3)).predict(table).any()


EDITED = """\
# Approved by the credit committee.
RULES FORMAT 1
# Policy since March.
#
RULE 7 "Young # applicants": IF age < 21  # the legal limit
    OR job = "none" THEN "bad"
    # Review in June.

# About the next one.
RULE thin_file: IF score IS NULL THEN "review"
ELSE "good"  # most rows
"""


def test_names_and_comments_are_kept():
    rules = rulegen.parse(EDITED)
    assert [(rule.id, rule.name, rule.comments) for rule in rules.with_default] == [
        (
            7,
            "Young # applicants",
            ("Policy since March.", "", "the legal limit", "Review in June."),
        ),
        (9, "Young # applicants", ()),
        (8, "thin_file", ("About the next one.",)),
        (0, None, ("most rows",)),
    ]
    assert rules.comments == ("Approved by the credit committee.",)
    assert rulegen.parse(rules.export("text")) == rules == rulegen.parse(rules.export("json"))


def test_a_misspelt_category_is_refused_and_a_new_one_is_a_finding():
    text = 'IF job = "{}" THEN 1 ELSE 0 COLUMN job CATEGORY ("fixed", "part-time")'
    with pytest.raises(rulegen.RulegenError, match="Did you mean 'part-time'"):
        rulegen.parse(text.format("part time"))
    assert [found.kind for found in rulegen.parse(text.format("retired")).check().findings] == [
        "unknown-category"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (lambda: "IF " + "(" * 1_000_000, "100 deep"),
        (lambda: "IF " + "NOT " * 1_000_000, "100 deep"),
        (
            lambda: OLDER + "IF " + " AND ".join(["(a > 1 OR b > 1)"] * 60) + " THEN 1 ELSE 0",
            "1,000 rules",
        ),
        (
            lambda: (
                OLDER
                + ("IF " + " AND ".join(["(a > 1 OR b > 1)"] * 9) + " THEN 1 ") * 300
                + "ELSE 0"
            ),
            "1,000,000",
        ),
        (lambda: " " * 32_000_001, "32 MB"),
    ],
)
def test_text_past_a_limit_is_refused(text, limit):
    with pytest.raises(rulegen.RulegenError, match=limit):
        rulegen.parse(text())


def test_our_figures_never_become_a_plain_comment():
    rules = rulegen.parse("IF x > 1 THEN 1 ELSE 0").refresh({"x": [0, 2], "y": [0, 1]}, "y")
    remarked = re.sub(r"\n +(# 1 row.*\])", r"  \1 ok Ann", str(rules), count=1)
    (rule,) = rulegen.parse(remarked).rules
    assert (rule.statistics, rule.comments) == (rules.rules[0].statistics, ("ok Ann",))
    for text in remarked, re.sub(r" \[\w{8}\]", "", str(rules)):
        assert "precision" not in str(rulegen.parse(text.replace("x > 1", "x > 5")))


def test_weighted_statistics_say_so_and_are_not_taken_for_drift(caplog):
    rows = {"x": [2] * 200, "y": [0, 1] * 100, "w": [1, 9] * 100}
    rules = rulegen.parse(str(rulegen.parse("IF x > 1 THEN 1 ELSE 0").refresh(rows, "y", "w")))
    assert "200 rows, weighted precision 90.0%" in str(rules)
    assert rules.evaluate(rows).drift[0].moved == []
    rules.refresh(rows)
    assert "were weighted" in caplog.text


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("IF x > 13,000 THEN 1 ELSE 0", "without grouping"),
        ('IF "years employed" < 2 THEN 1 ELSE 0', "`backticks`, not in quotes"),
        ("IF x > 1 THEN 1 ELSE IF x > 0 THEN 2 ELSE 0", "without ELSE"),
        ("-- note\nELSE 0", "starts with #"),
        ("// note\nELSE 0", "starts with #"),
    ],
)
def test_habits_from_other_languages_get_a_hint(text, hint):
    with pytest.raises(rulegen.RulegenError, match=hint):
        rulegen.parse(text)
