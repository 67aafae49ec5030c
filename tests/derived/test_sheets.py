"""Derived values, OR and further outputs in the workbook, and in the tables for people."""

import csv
import io
import re
from datetime import date, datetime
from itertools import product

import openpyxl
import pytest
from markdown_it import MarkdownIt

import rulegen
from rulegen.engines.comparing import Expected, Verification
from rulegen.engines.programs import recalculated
from rulegen.engines.spreadsheet import as_pasted, run_workbook
from rulegen.export.excel.workbook import workbook
from rulegen.rules.scoring import Rows
from rulegen.support.errors import ExportError
from tests.derived.operator_cases import CASES, OVERFLOWS, gives, together
from tests.derived.random_rules import case, is_like
from tests.helpers.programs import require_runtime
from tests.helpers.shared_data import ROOT

POLICY = rulegen.load(ROOT / "examples" / "credit_policy.rules")
COUNTED = "Excel may count a character twice"
CASED = "Excel has another case for a letter"
# No cell can hold the operands of the shared cases of overflow, so there are others here.
HELD = [one for one in CASES if one not in OVERFLOWS] + [
    gives("1 / (x * x * x)", None, x=1e120),
    gives("COALESCE(x * x * x, 5)", 5, x=1e120),
    gives("x * x * x", 0, x=1e-120),
    gives("x / x2 <= 0.4", True, x=2000.0, x2=5000.0),
    gives("x / x2 > 0.4", False, x=2000.0, x2=5000.0),
    gives("x / x2 = 0.3333333333333333", True, x=1.0, x2=3.0),
    gives("x / x2 > 0.333333333333333", True, x=1.0, x2=3.0),
    gives("x + x2 IN (0.3, 5)", False, x=0.1, x2=0.2),
    gives("x < 1.1 * x2", True, x=3300.0, x2=3000.0),
    gives("x - x2 - 0.2", 0.3 - 0.1 - 0.2, x=0.3, x2=0.1),
    gives("x + x2 + -0.3", 0.1 + 0.2 - 0.3, x=0.1, x2=0.2),
    gives("DAY(t) + HOUR(t)", 52, t=datetime(2024, 2, 29, 23, 59, 59, 999_000)),
    gives("COALESCE(t, 2020-01-01 10:30:00)", datetime(2020, 1, 1, 10, 30), t=None),
    gives("SUBSTRING(s, 5, 1) IS MISSING", False, s="ab"),
    gives('SUBSTRING(s, 5, 1) = ""', False, s=None),
    gives('COALESCE(SUBSTRING(s, 5, 1), "none") = ""', True, s="ab"),
    gives('s ENDS WITH "😀b"', True, s="a😀b"),
    gives("LOWER(s)", "straße", s="Straße"),
    gives("LENGTH(s)", 4, s="a  b"),
    gives("LENGTH(s)", 4, s=" a  b"),
    gives("LEFT(s, 2)", "21", s=2134),
    gives("LEFT(z, 2)", "02", z=2134),
    gives("LEFT(z, 2)", "90", z=90210),
]
# The cases that get #N/A, by their expression and first cell.
REFUSED = {
    ("x * x * x", 1e-120): "Cannot work out x * x * x: it is too near to zero",
    ("UPPER(s)", "straße"): f"Cannot work out UPPER(s): {CASED}",
    ("LOWER(s)", "ΟΔΟΣ"): f"Cannot work out LOWER(s): {CASED}",
    ("LENGTH(s)", " a😀 "): f"Cannot work out LENGTH(s): {COUNTED}",
    ("LEFT(s, 2)", "😀ab"): f"Cannot work out LEFT(s, 2): {COUNTED}",
    ("RIGHT(s, 2)", "ba😀"): f"Cannot work out RIGHT(s, 2): {COUNTED}",
    ("SUBSTRING(s, 2, 2)", "😀abc"): f"Cannot work out SUBSTRING(s, 2, 2): {COUNTED}",
    ('s LIKE "a_b"', "a😀b"): f'Cannot work out s LIKE "a_b": {COUNTED}',
    ("LENGTH(s)", " a  b"): "Cannot read s",
    ("LEFT(s, 2)", 2134): "Cannot read s",
}


def apart(cases):
    """Rules and cells in which each case has columns of its own, so that none fails for another."""
    renamed = []
    for at, one in enumerate(cases):
        # A name is a word outside the quotes.
        names = rf'\b({"|".join(one.row)})\b(?=([^"]*"[^"]*")*[^"]*$)'
        row = {f"{name}_{at}": cell for name, cell in one.row.items()}
        renamed.append(gives(re.sub(names, rf"\1_{at}", one.expression), one.value, **row))
    return together(renamed)


def scores(rules, cells):
    require_runtime("excel")
    header, *rows = recalculated(workbook(rules, None, cells), "Scores")
    # A derived value may have the title of an output, which comes first.
    return [dict(zip(header[::-1], row[::-1], strict=True)) for row in rows]


def shown(value):
    """As it is read back from a cell."""
    if type(value) is date:
        return datetime(value.year, value.month, value.day)
    return pytest.approx(value, rel=1e-14, abs=0) if type(value) is float else value


@pytest.mark.slow
@pytest.mark.parametrize("start", range(0, len(HELD), 50))
def test_each_operator_gives_its_value_or_names_the_cause(start):
    cases, found, wanted = HELD[start : start + 50], [], []
    for at, (one, row) in enumerate(zip(cases, scores(*apart(cases)), strict=True)):
        key = (one.expression, next(iter(one.row.values())))
        found.append((key, row[f"out{at}"], re.sub(r"(?<=[a-z2])_\d+", "", row["problem"] or "")))
        value = None if one.value == "" else shown(one.value)
        wanted.append((key, "#N/A", REFUSED[key]) if key in REFUSED else (key, value, ""))
    assert [pair for pair in zip(found, wanted, strict=True) if pair[0] != pair[1]] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_agree_with_the_oracle(seed):
    require_runtime("excel")
    text, rules, cells, expected = case(seed)
    for at, answer in enumerate(run_workbook(rules, None, cells, len(expected))):
        row = {name: column[at] for name, column in cells.items()}
        if answer is None:
            assert "a😀b" in row.values(), (text, row)
            continue
        wanted = [None if value == "" else value for value in expected[at].values()]
        wanted = [shown(value) if type(value) is float else value for value in wanted]
        assert [answer.prediction, answer.rule, *answer.further] == wanted, (text, row)


@pytest.mark.slow
def test_like_matches_as_the_oracle_does():
    patterns = ["", "%", "_", "a%a", "%a%b%", "%a_b%", "_%_a", "%__%b", "a%_b%a_", "%ab%ab", "%*%?"]
    texts = ["".join(one) for n in range(1, 6) for one in product("ab", repeat=n)]
    texts += ["Aab", "*?", "*a", "aaabab"]
    tests = " ".join(
        f'LET p{at} = s LIKE "{one}" IF p{at} THEN 1' for at, one in enumerate(patterns)
    )
    rows = scores(rulegen.parse(f"{tests} ELSE 0"), {"s": texts})
    assert [[row[f"p{at}"] for at in range(len(patterns))] for row in rows] == [
        [is_like(text, one) for one in patterns] for text in texts
    ]


CONDITIONS = ["dti > 0.4 OR job IS MISSING", 'debt > income AND LOWER(job) != "x"', "dti <= 0.4"]
OTHER_POLICIES = {
    "vote": """
        DECIDE BY VOTE IF {} THEN "bad" WITH 2 VOTES IF {} THEN "bad"
        IF {} THEN "good" WITH 2 VOTES ELSE "good"
    """,
    "points": """
        PREDICT y AS ONE OF ("bad", "good") DECIDE BY POINTS SCALE 20 POINTS DOUBLE THE ODDS
        BASE 470 POINTS FOR "bad" EVEN ODDS AT 500 IF {} THEN 20 POINTS IF {} THEN 11 POINTS
        IF {} THEN -15 POINTS FROM 490 POINTS THEN "bad" ELSE "good"
    """,
}


@pytest.mark.slow
@pytest.mark.parametrize("policy", OTHER_POLICIES)
def test_votes_and_points_count_an_or_once(policy):
    rules = rulegen.parse("LET dti = debt / income " + OTHER_POLICIES[policy].format(*CONDITIONS))
    rows = product([None, 2000, 6000], [None, 0, 5000], [None, "X", "y"])
    records = [dict(zip(("debt", "income", "job"), row, strict=True)) for row in rows]
    cells = {name: [record[name] for record in records] for name in records[0]}
    require_runtime("excel")
    answers, wanted = run_workbook(rules, None, cells, len(records)), rules.decide(cells)
    bases = wanted.points if policy == "points" else wanted.rule
    assert [(one.prediction, one.rule) for one in answers] == list(
        zip(wanted.prediction.tolist(), bases.tolist(), strict=True)
    )


@pytest.mark.slow
def test_verify_compares_further_outputs():
    rules = rulegen.parse('IF a / b > 0.4 THEN "x" SET cut = LEFT(s, 0), rest = a - b ELSE "y"')
    require_runtime("excel")
    records = [{"a": 3.0, "b": 5.0, "s": text} for text in ("q", "ΟΔΟΣ", "ß", "😀", "Привет")]
    pasted = as_pasted(rules, Rows.of(rules.used_columns, records))
    assert [record["s"] for record in pasted] == ["q", "Привет"]
    cells = {name: [record[name] for record in pasted] for name in pasted[0]}
    expected = Expected(rules, None, "rows", Rows.of(rules.used_columns, pasted), cells)
    (right, other), result = run_workbook(rules, None, cells, 2), Verification([], 2)
    expected.compare_program(result, "Excel", [right, other._replace(further=[None, 2])], True)
    assert [mismatch.row["s"] for mismatch in result.mismatches] == ["Привет"]


@pytest.mark.slow
def test_the_workbook_shows_the_lets_the_sets_and_each_derived_value():
    book = openpyxl.load_workbook(io.BytesIO(POLICY.export("excel")))
    texts = {cell for row in book["Rules"].values for cell in row}
    assert {"LET dti = debt / income", "SET limit", "LEAST(income * 3, most_credit)"} <= texts
    titles = [cell.value for cell in book["Scores"][1]]
    assert titles[titles.index("rule") :][:5] == ["rule", "reason", "code", "limit", "problem"]
    assert {"dti", "DAYS(opened, applied)", "amount > 1.5 * credit_limit"} <= set(titles)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF DAYS(1899-01-01, d) > 1 THEN 1", "calendar starts in March 1900"),
        ("IF x > 1 THEN 1 SET due = 1899-01-01", "calendar starts in March 1900"),
        ("IF x * 1e200 > 1 THEN 1", "cannot compare a cell with 1e\\+200"),
        (f"IF COALESCE({'x, ' * 50}0) > 1 THEN 1", "COALESCE can take at most 50"),
    ],
    ids=lambda value: value[:20],
)
def test_expressions_past_its_limits_are_refused(text, message):
    with pytest.raises(ExportError, match=f"past Excel's limits.*{message}"):
        rulegen.parse(f"{text} ELSE 0").export("excel")


def markdown_texts(rules):
    tokens = MarkdownIt("commonmark").enable("table").parse(rules.export("markdown"))
    # The first two are the title and the summary.
    cells = [token.children for token in tokens if token.type == "inline"][2:]
    assert {child.type for cell in cells for child in cell} == {"text"}
    return ["".join(child.content for child in cell) for cell in cells]


def test_markdown_has_the_lets_the_or_and_the_outputs_as_written():
    texts = markdown_texts(POLICY)
    assert texts[:2] == ["LET dti = debt / income", 'LET sanctioned = ("KP", "IR")']
    assert texts[texts.index("prediction") :][:3] == ["prediction", "SET code", "SET limit"]
    blocked = ["Blocked", "country IN sanctioned OR fraud = TRUE", '"decline"', '"R01"', "0"]
    assert texts[texts.index("Blocked") :][:5] == blocked


def test_the_decision_table_has_a_column_for_each_tested_value_and_output():
    rows = list(csv.DictReader(io.StringIO(POLICY.export("csv"))))
    assert {title: cell for title, cell in rows[2].items() if cell} == {
        "rule": "30",
        "dti": "> 0.4",
        "other conditions": "amount > 1.5 * credit_limit",
        "name": "Stretched",
        "prediction": "refer",
        "SET code": '"R07"',
    }
    assert rows[0]["other conditions"] == "country IN sanctioned OR fraud = TRUE"
    assert list(rows[5].values())[:2] == ["where", "LET dti = debt / income"]


@pytest.mark.slow
def test_a_users_text_in_an_expression_or_an_output_stays_text():
    rules = rulegen.parse(
        'LET `=[a](b)|*c*` = -x IF `=[a](b)|*c*` > 1 AND -y > 2 OR s CONTAINS "<b>;=1" THEN 1 '
        'SET rows = "a;=1", a_ = -x IF -x > 5 THEN 1 ELSE 0'
    )
    assert markdown_texts(rules)[0] == "LET `=[a](b)|*c*` = -x"
    for delimiter in ",;":
        rows = csv.reader(io.StringIO(rules.export("csv")), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "-"))]
    book = openpyxl.load_workbook(io.BytesIO(rules.export("excel")))
    cells = [*book["Scores"][1][1:], *(c for s in ("Rules", "Lists") for r in book[s] for c in r)]
    assert "f" not in {cell.data_type for cell in cells}
