"""Special codes: which values count as such, and that rules keep them apart from amounts."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations, product

import numpy as np
import pytest

import rulegen
from rulegen.learn.derive.parting import RuleConditions, parted
from rulegen.learn.promises.sentinels import sentinels_of
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, CodeRange, Subset
from rulegen.rules.columns import Column, Kind, Values
from rulegen.rules.conditions import Membership, Range, alternatives_of, simple_conditions
from rulegen.rules.scoring import Rows
from rulegen.rules.seals import rules_hash
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.prepare import read_training_set
from tests.helpers.agreement import assert_outputs_agree

AMOUNTS = [*range(60)] * 5


def arrears(seed=0, n_rows=1500, missing=0.0):
    """Few months are risky. Of the codes, -1 is safe and -2 is risky."""
    random = np.random.default_rng(seed)
    months = np.where(random.random(n_rows) < 0.7, random.integers(60, size=n_rows), -1)
    months -= (months < 0) & (random.random(n_rows) < 0.5)
    owed = random.integers(100, size=n_rows)
    is_risky = ((months == -2) | ((months >= 0) & (months < 15))) & (owed > 20)
    is_bad = random.random(n_rows) < np.where(is_risky, 0.9, 0.08)
    return {
        "months": [None if random.random() < missing else value for value in months.tolist()],
        "owed": owed.tolist(),
        "status": np.where(is_bad, "bad", "good").tolist(),
    }


def fit(table=None, **options):
    return rulegen.fit(table or arrears(), target="status", estimate=False, **options)


def passes(conditions, value):
    return all(
        any(passes(one, value) for one in alternatives_of(test))
        if alternatives_of(test)
        else test.passes(value)
        for test in conditions
    )


def assert_codes_are_named(rules, column, codes):
    """A rule with a bound on the column takes a code only if it lists that code."""
    for rule in rules.rules:
        own = [c for c in rule.conditions if next(simple_conditions([c])).column == column]
        tests = list(simple_conditions(own))
        lists = (test for test in tests if isinstance(test, Membership) and not test.negated)
        named = {value for test in lists for value in test.values}
        if any(isinstance(test, Range) for test in tests):
            assert {code for code in codes if passes(own, code)} <= named


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([-day for day in AMOUNTS] + [365243] * 30, (365243,)),
        (AMOUNTS + [-999] * 10, (-999,)),
        (AMOUNTS + [-1] * 30 + [-2] * 20 + [9999] * 12, (-2, -1, 9999)),
        (AMOUNTS + [-9] * 9 + [-8] * 2 + [-7], (-9, -8, -7)),
        ([1, 2, 3, 4, 5] * 40 + [98] * 3 + [99] * 9, (98, 99)),
        ([value / 7 for value in AMOUNTS] + [999.9] * 20, (999.9,)),
        # Too few rows, ordinary zeros, a cap, two scales, a menu of limits and a negative fee.
        (AMOUNTS + [9999] * 3, ()),
        ([value + 5000 for value in AMOUNTS] + [0] * 200, ()),
        ([*range(99)] * 3 + [99] * 80, ()),
        ([*range(-2, 9)] * 10 + [-2, -1, 0] * 200, ()),
        ([*range(-1, 50)] * 20, ()),
        ([10, 25, 50, 100, 1000] * 50, ()),
        (AMOUNTS + [-25] * 40, ()),
        (AMOUNTS + [np.inf] * 40, ()),
    ],
)
def test_only_plain_sentinels_are_found(numbers, expected):
    values = Values(np.array(numbers), np.zeros(len(numbers), dtype=bool))
    assert sentinels_of(Column("x", Kind.NUMBER), values) == expected


@pytest.mark.parametrize("is_searched", [True, False])
def test_joined_conditions_take_the_rows_that_the_parted_tests_took(is_searched):
    cells = [None, -2, -1, 0, 3, 7, 8, 12]
    table = {"x": cells * 2, "y": ["a", "b"] * 8}
    training = read_training_set(table, FileOptions(), ColumnOptions(target="y"))
    cases = parted(Cases.encode(training), {"x": (-2, -1, 7)})
    ends = [(0, -1), *product((0, 1, 2), (2, UNBOUNDED))]
    sets = [frozenset(some) for size in range(5) for some in combinations(range(4), size)]
    for (low, high), codes, first, second in product(ends, sets, (False, True), (False, True)):
        tests = CodeRange(0, low, high, first), Subset(1, codes, False, second)
        expected = tests[0].passes(cases.codes[0]) & tests[1].passes(cases.codes[1])
        joined = RuleConditions(cases.features, is_searched).of(tests)
        assert [joined is not None and passes(joined, x) for x in table["x"]] == expected.tolist()


@pytest.mark.slow(quick="0.1-options0")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"objective": "score"},
        {"find": "bad", "max_share": 0.3},
        {"monotone": {"months": "down"}, "objective": "score"},
        {"monotone": {"months": "down"}, "find": "bad", "max_share": 0.3},
        *({"algorithm": name, "special": {"months": [-1, -2]}} for name in ("c45", "cart", "c50")),
    ],
)
@pytest.mark.parametrize("missing", [0.0, 0.1])
def test_rules_keep_the_codes_apart(missing, options):
    rules = fit(arrears(missing=missing), **options)
    assert rules.special == (rulegen.Special("months", (-2, -1)),)
    assert_codes_are_named(rules, "months", (-2, -1))
    rows = [{"months": months, "owed": 70} for months in (-2, -1, 3, 50)]
    assert list(rules.predict(rows)) == ["bad", "good", "bad", "good"]
    assert not [one for one in rules.check().findings if one.kind == "not-monotone"]
    rows = [{"months": m, "owed": o} for m in (None, -3, -2, -1, 0, 14, 40) for o in (5, 70)]
    assert_outputs_agree(
        rules, Rows.of(rules.used_columns, rows), ("text", "json", "python", "sqlite")
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"find": "bad", "max_share": 0.3}])
@pytest.mark.parametrize("most", [1, 2, 3, 4])
def test_the_limit_on_terms_counts_the_codes(most, options):
    rules = fit(max_terms=most, **options)
    assert 0 < rulegen.parse(rules.export()).n_terms <= most
    assert_codes_are_named(rules, "months", (-2, -1))


@pytest.mark.slow
def test_the_rules_of_a_sample_keep_the_codes_apart(monkeypatch):
    monkeypatch.setattr("rulegen.learn.sources.sampling.SEARCH_ROWS", 1000)
    rules = fit(arrears(n_rows=4000, missing=0.1))
    assert "sample" in str(rules.summary)
    assert_codes_are_named(rules, "months", (-2, -1))
    assert list(rules.predict([{"months": m, "owed": 70} for m in (-2, -1)])) == ["bad", "good"]


def test_the_summary_tells_how_to_overrule_a_sentinel():
    assert "--special months=none" in " ".join(fit().summary.notes)
    for nothing in "none", []:
        rules = fit(special={"months": nothing})
        assert not rules.special
        assert "--special months=none" in rules.origin.options


def test_given_codes_replace_those_that_would_be_found():
    rules = fit(special={"months": np.int64(-1), "owed": [777]}, max_rules=1, max_conditions=1)
    assert rules.special == (rulegen.Special("months", (-1,)),)
    assert "No row has the special code 777 in 'owed'." in rules.summary.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"special": {"month": -1}}, "names no input 'month'.*months"),
        ({"special": {"months": "never"}}, "must be a whole number, not 'never'"),
        ({"special": {"months": -1.5}}, "must be a whole number"),
        ({"special": {"months": -1}, "categorical": ["months"]}, "is for numbers and dates"),
        ({"special": {"months": -1}, "missing": ["-1.0"]}, "both missing and special"),
        ({"special": [-1]}, "takes a mapping"),
    ],
)
def test_a_bad_option_names_its_cause(options, message):
    with pytest.raises(rulegen.OptionError, match=message):
        fit(arrears(n_rows=50), **options)


def test_a_date_can_be_a_sentinel():
    never, start = date(9999, 12, 31), date(2020, 1, 1)
    days = [start + timedelta(day) for day in range(300)] + [never] * 60
    table = {"ended": days, "status": ["good"] * 200 + ["bad"] * 100 + ["good"] * 60}
    for options in {}, {"special": {"ended": "9999-12-31"}}:
        rules = fit(table, **options)
        assert rulegen.parse(rules.export("json")).special == (("ended", (never,)),)
        assert_codes_are_named(rules, "ended", [never])
        assert list(rules.predict([{"ended": never}, {"ended": days[299]}])) == ["good", "bad"]


def test_kept_rules_carry_their_codes_and_their_whole_promise():
    kept = 'PREDICT status AS ONE OF ("bad", "good") IF owed > 98 THEN "bad" ELSE "good"'
    kept += " COLUMN months NUMBER COLUMN owed NUMBER"
    rules = fit(keep=rulegen.parse(f"{kept} SPECIAL months (-1, -7)"), max_rules=1)
    assert rules.special == (("months", (-7, -1)),)
    assert fit(keep=rules, ignore=["months"], max_rules=1).special == rules.special
    assert not fit(keep=rulegen.parse(f'{kept} MONOTONE months DOWN FOR "bad"')).special


@pytest.mark.slow
def test_no_value_is_derived_from_a_column_with_codes():
    random = np.random.default_rng(0)
    paid, due = random.integers(100, 900, size=(2, 3000))
    paid[:200] = -999
    table = {"amount_paid": paid, "amount_due": due, "status": np.where(paid < due, "bad", "good")}
    assert fit(table, special={"amount_paid": []}).operands
    assert not fit(table).operands


CARD = 'PREDICT AS ONE OF ("bad", "good") DECIDE BY POINTS '
CARD += 'SCALE 20 POINTS DOUBLE THE ODDS BASE 0 POINTS FOR "bad" EVEN ODDS AT 0 '


@pytest.mark.parametrize(
    "text",
    [
        'IF x <= 5 AND x != -1 THEN "bad" ELSE "good"',
        'IF x > 5 OR x = -1 THEN "good" ELSE "bad"',
        'LET z = y * 2 IF x <= 5 AND x != -1 AND z > 1 THEN "bad" ELSE "good"',
        CARD + 'IF x <= 5 AND x != -1 THEN +9 POINTS FROM 5 POINTS THEN "bad" ELSE "good"',
        CARD + 'IF x > 5 OR x = -1 THEN -9 POINTS FROM -5 POINTS THEN "bad" ELSE "good"',
    ],
)
def test_a_monotone_promise_is_about_the_ordinary_values(text):
    def findings(more):
        return [one.kind for one in rulegen.parse(f"{text} {more}").check().findings]

    down, up = (f'MONOTONE x {way} FOR "bad"' for way in ("DOWN", "UP"))
    assert findings(f"{down} SPECIAL x (-1, 99)") == []
    assert "not-monotone" in findings(down)
    assert "not-monotone" in findings(f"{down} SPECIAL x (99)")
    assert "not-monotone" in findings(f"{up} SPECIAL x (-1)")
    assert rulegen.parse(f"{text} {down} SPECIAL x (-1)").check().proved == [
        'A higher x, other than -1, never makes "bad" more likely.'
    ]


def test_the_statement_changes_no_rule():
    rules = rulegen.parse("SPECIAL x (-1) IF special > 1 AND (x < 5 OR x = -1) THEN 1 ELSE 0")
    assert not rules.check().findings
    assert rules_hash(replace(rules, special=())) == rules_hash(rules)


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("SPECIAL w (-1)", "no column 'w'"),
        ('SPECIAL job ("a")', "Only numbers and dates"),
        ('SPECIAL x ("a")', "expected a number"),
        ("SPECIAL x (-1) SPECIAL x (-2)", "columns with special codes"),
    ],
)
def test_a_bad_statement_is_refused(statements, message):
    with pytest.raises(rulegen.ParseError, match=message):
        rulegen.parse(f'{statements} IF x > 1 AND job = "a" THEN 1 ELSE 0')
