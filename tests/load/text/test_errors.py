"""What people are told when rule text is wrong."""

import pickle
import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulegen
from rulegen.export.formats import render
from rulegen.load.text.rule_text import parse_rules
from rulegen.support.errors import Code, ParseError
from tests.helpers.shared_data import ROOT

HEADER = 'PREDICT AS ONE OF ("bad", "good") COLUMN income NUMBER COLUMN job CATEGORY ELSE "good"\n'
VOTES = (Path(__file__).parent / "format1" / "votes.rules").read_text(encoding="utf-8")
EDITED = 'RULE "n": IF NOT (age BETWEEN 1 AND 2 OR age IS NULL) THEN "bad" # c'
WORDS = re.findall(r"\s+|\w+|.", EDITED + "\n" + VOTES)


def test_an_error_names_the_place_and_shows_the_line():
    with pytest.raises(ParseError) as caught:
        parse_rules('# Loans\r\nIF 收入 > 5 THNE "bad"\r\nELSE "good"', "loans.rules")
    assert str(caught.value) == (
        "loans.rules, line 2, column 11: Expected AND, OR or THEN, but found 'THNE'. "
        "Did you mean 'THEN'? [syntax]\n"
        '    IF 收入 > 5 THNE "bad"\n'
        "                ^^^^"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "There is no ELSE"),
        ("IF x > 1 THEN 1", "There is no ELSE"),
        ("IF x > 1 THEN", "but the text ends"),
        ("ELSE 1\nELSE 2", "already one ELSE, on line 1"),
        ("ESLE 1", "Did you mean 'ELSE'?"),
        ("RULES FORMAT 4\n@ new syntax", "format 4, and this rulegen reads up to format 3"),
        ('IF x = "a " THEN 1 ELSE 0', "column 8: x is trimmed, so no cell can equal"),
        ("ELSE 0 COLUMN x CATEGORY TRIMMED EXACT", "column 15: Column 'x' cannot be both"),
        ("ELSE 0 COLUMN x DATE EXACT", "EXACT is for categories and numbers"),
        ("ELSE 0 COLUMN x NUMBER IN LOCAL TIME", "is for dates and timestamps"),
        ("ELSE 0 COLUMN x NUMBER EXACT WITHOUT LOOKALIKES", "is for an EXACT category"),
        ('ELSE 0 COLUMN x DATE WRITTEN AS "%d/%m/%Y" IN LOCAL TIME', "Take one of them out"),
        ("RULES FORMAT 0 ELSE 1", "There is no format 0"),
        ("RULE 1: IF x > 1 THEN 1\nRULE 1: IF x > 2 THEN 1 ELSE 0", "already a RULE 1, on line 1"),
        ("RULE 0: IF x > 1 THEN 1 ELSE 0", "whole number from 1"),
        (HEADER + 'IF incom > 1 THEN "bad"', "no column 'incom'. Did you mean 'income'?"),
        (HEADER + 'IF age > 1 THEN "bad"', "COLUMN age NUMBER"),
        (HEADER + 'IF income > 1 THEN "Bad"', "Did you mean 'bad'?"),
        (HEADER + 'IF income > "1" THEN "bad"', "income is a number column, so expected a number"),
        (HEADER + 'IF job = 1 THEN "bad"', "expected text in quotes, but found 1"),
        (HEADER + 'IF job < "m" THEN "bad"', "List its categories with IN"),
        (HEADER + "COLUMN job NUMBER", "declared twice"),
        (HEADER + "COLUMN age NUMBR", "Did you mean 'NUMBER'?"),
        (HEADER + "COLUMN age NUMBER MISSING WHEN (-999)", "in quotes"),
        ('IF x > 1 AND x = "a" THEN 1 ELSE 0', "x is a number column"),
        ("COLUMN job CATEGORY IF job = other THEN 1 ELSE 0", 'write "other"'),
        ("IF years employed > 1 THEN 1 ELSE 0", "`backticks`"),
        ("IF like > 1 THEN 1 ELSE 0", "write `like`"),
        ("IF missing > 1 THEN 1 ELSE 0", "write `missing`"),
        ("IF 1 < x > 2 THEN 1 ELSE 0", "point the same way"),
        ("IF x > 1,5 THEN 1 ELSE 0", "but found ','"),
        ("RULE 1 IF x > 1 THEN 1 ELSE 0", "Expected ':', but found 'IF'. A heading ends"),
        ("IF x > 10% THEN 1 ELSE 0", "without a unit"),
        ("IF x > 31/01/2024 THEN 1 ELSE 0", "a date as in 2024-01-31"),
        ("IF x > 1 && y > 1 THEN 1 ELSE 0", "with AND or OR"),
        ("IF x > 1e999 THEN 1 ELSE 0", "too large"),
        ('IF x = "a THEN 1\nELSE 0', "not closed"),
        ("IF x = “a THEN 1 ELSE 0", "not closed"),
        ("IF x = NULL THEN 1 ELSE 0", "write IS MISSING"),
        ("IF NOT TRUE THEN 1 ELSE 0", "can never hold"),
        (r'IF x = "C:\data" THEN 1 ELSE 0', "For a backslash, write two"),
        ('IF x > DATE "31/01/2024" THEN 1 ELSE 0', "a date such as 2024-01-31"),
        ('IF x > 1 THEN "a" ELSE 0', "Classes must be all text"),
        ('IF x > 1 THEN "a" ELSE 0.5', "predict a number"),
        ("PREDICT AS ONE OF (0, 1) ELSE TRUE", "no class TRUE"),
        ("PREDICT AS ONE OF (1, 1) ELSE 1", "listed twice"),
        ("IF x > 1 THEN 1 WITH 2 VOTES ELSE 0", "DECIDE BY VOTE"),
        ("DECIDE BY VOTE IF x > 1 THEN 1 WITH 0.5 VOTES ELSE 0", "whole number"),
        ("DECIDE BY VOTE IF x > 1 THEN 1.5 ELSE 0", "needs classes"),
    ],
)
def test_messages(text, message):
    with pytest.raises(ParseError, match=re.escape(message)):
        parse_rules(text)


CARD = 'PREDICT AS ONE OF ("bad", "good") DECIDE BY POINTS\n'
SCALE = "SCALE 20 POINTS DOUBLE THE ODDS\n"
BASE = 'BASE 0 POINTS FOR "bad" EVEN ODDS AT 0\n'
CUT = 'FROM 0 POINTS THEN "bad"\n'
# The span that is to be underlined stands between « and ».
PLACES = [
    ("syntax", "IF x > 1 «THNE» 1 ELSE 0"),
    ("syntax", "IF x > 1 THEN«»\n\n"),
    ("syntax", "IF x > «$»1 THEN 1 ELSE 0"),
    ("syntax", r'IF x = "C:«\d»ata" THEN 1 ELSE 0'),
    ("syntax", '{"format": 3,\n "rules" «[»]}'),
    ("wrong-format", "RULES FORMAT «41» ELSE 0"),
    ("wrong-format", "«»<PMML/>"),
    ("wrong-format", '«»{"format": 3}'),
    ("missing-statement", "IF x > 1 THEN 1«»"),
    ("missing-statement", "PREDICT AS NUMBER «DECIDE BY POINTS» BASE 0 POINTS"),
    ("missing-statement", f"{CARD}{SCALE}«{BASE.strip()}»"),
    ("repeated", "ELSE 1\n«ELSE\n  2»"),
    ("repeated", "ELSE 0 COLUMN x NUMBER COLUMN «`x`» DATE"),
    ("conflict", "IF x > 1 THEN 1 «WITH 2 VOTES» ELSE 0"),
    ("conflict", "ELSE 0 COLUMN «x» DATE EXACT"),
    ("conflict", "IF x > 1 THEN 1.5 ELSE MISSING «MONOTONE x UP»"),
    ("conflict", f"{CARD}{SCALE}{BASE}{CUT}«ELSE MISSING»"),
    ("conflict", f'{CARD}{SCALE}{BASE}{CUT}«ELSE "bad"»'),
    ("unknown-column", HEADER + '# 😀\nIF job = "😀" AND «收入» > 1 THEN "bad"'),
    ("unknown-function", HEADER + 'IF «LOWR»(job) = "a" THEN "bad"'),
    ("cycle", HEADER + "LET «x» = x + 1"),
    ("unknown-column", HEADER + 'MONOTONE income UP FOR "bad" MONOTONE «age» UP FOR "bad"'),
    ("unknown-category", 'COLUMN x CATEGORY ("fixed") IF x IN ("a", «"fixd"») THEN 1 ELSE 0'),
    ("unknown-class", HEADER + 'FIND «"Bad"»'),
    ("wrong-type", HEADER + 'IF income > «DATE "2024-01-31"» THEN "bad"'),
    ("wrong-type", HEADER + '«MONOTONE job UP FOR "bad"»'),
    ("bad-value", "IF x > «2024-02-30» THEN 1 ELSE 0"),
    ("bad-value", f'{CARD}«SCALE 0 POINTS DOUBLE THE ODDS» {BASE}{CUT}ELSE "good"'),
    ("impossible", "RULE 1: IF «NOT (TRUE)» THEN 1 ELSE 0"),
    ("too-large", f"IF {'(' * 100}«(»x > 1"),
    ("too-large", f'{CARD}«{SCALE.strip()}» {BASE}{CUT}IF x > 1 THEN 99999 POINTS ELSE "good"'),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("code", "marked"), PLACES, ids=range(len(PLACES)))
def test_a_problem_has_a_code_and_a_span(code, marked, line_end):
    before, inside, after = re.split("[«»]", marked)
    with pytest.raises(ParseError) as caught:
        rulegen.parse((before + inside + after).replace("\n", line_end), "a.rules")
    # An error must also survive the way back from a worker process.
    error = pickle.loads(pickle.dumps(caught.value))
    start, end = before.split("\n"), (before + inside).split("\n")
    place = rulegen.Place("a.rules", len(start), len(start[-1]) + 1, len(end), len(end[-1]) + 1)
    assert (error.diagnostic.code, error.diagnostic.place) == (code, place)
    assert f"{error.diagnostic.message} [{code}]" in str(error)


def test_a_note_has_a_code_and_a_span(caplog):
    card = f"{CARD}{SCALE}{BASE}{CUT}".replace('"bad" EVEN', '"good" EVEN')
    parse_rules(f'\nRULES FORMAT 2\n{card}ELSE "bad"'.replace('THEN "bad"', 'THEN "good"'), "a")
    (record,) = caplog.records
    assert record.diagnostic.code == "older-format"
    assert record.diagnostic.place == rulegen.Place("a", 2, 1, 2, 15)
    assert 'add the line ADVERSE "bad". [older-format]' in record.getMessage()


def test_every_code_is_documented_and_tested():
    page = (ROOT / "docs/reference/rule-text.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(.+?)` \|", page.partition("\n## Errors\n")[2], re.MULTILINE)
    assert listed == list(get_args(Code))
    assert {code for code, _ in PLACES} | {"older-format"} == set(listed)


@pytest.mark.slow
@settings(max_examples=1_000)
@given(st.integers(0, len(WORDS)), st.integers(0, 4), st.lists(st.sampled_from(WORDS), max_size=2))
def test_damaged_text_is_a_rule_set_or_a_located_error(start, removed, inserted):
    try:
        rule_set = parse_rules("".join(WORDS[:start] + inserted + WORDS[start + removed :]))
    except ParseError as error:
        assert str(error).startswith(f"{error.diagnostic}\n")  # noqa: PT017
    else:
        assert parse_rules(render(rule_set, "text")) == rule_set
