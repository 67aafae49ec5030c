"""Raw cells in random notations, and slips of the hand in them. Each has one expected result.

That is memory's answer, unless `refusal` says why this output cannot read the cell.
"""

import csv
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

import rulegen
from rulegen.rules.columns import MISSING_MARKERS, PLAIN_NUMBER, TRUTH_SPELLINGS, Kind
from rulegen.rules.conditions import Membership, Missing
from rulegen.rules.rule import Rule
from rulegen.rules.written_dates import ISO_IN_ANY_ZONE, ISO_MOMENT
from rulegen.rules.written_numbers import ACCOUNTING_DASH
from rulegen.support.errors import DataError
from tests.export.notations import random_column, spoiled
from tests.helpers.databases import SQL_ENGINES, TABLE, connect, dialect_of, load
from tests.helpers.programs import run_numpy, run_program, run_python
from tests.helpers.shared_data import n_cases

N_COLUMNS = n_cases(120, quick=8)
# These take seconds to compile a query, so they get fewer columns, and only the whole query.
SLOW = {"spark": 5, "trino": 15, "java": 30}
FAILED = "failed"
LANGUAGES = ("python", "numpy", "javascript", "java")


def in_file(cells, use):
    with TemporaryDirectory() as folder:
        path = Path(folder, "cells.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = [("x", "y"), *((cell, "ab"[at % 2]) for at, cell in enumerate(cells))]
            csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
        return use(path)


@cache
def case(seed):
    """Rules that tell each value from all others, and cells with the rule that each must get."""
    random = Random(seed)
    kind, pairs = random_column(random)
    cells = [cell for cell, _ in pairs]
    learned = in_file(cells * 5, lambda path: rulegen.fit(path, "y", algorithm="cart"))
    (column,) = learned.columns
    assert column.kind is kind or (column.kind, kind) == (Kind.INTEGER, Kind.NUMBER)

    ids = {value: at for at, value in enumerate(dict.fromkeys(value for _, value in pairs), 1)}
    tests = {
        id: Missing("x") if value is None else Membership("x", (value,))
        for value, id in ids.items()
    }
    edited = replace(
        learned,
        rules=tuple(Rule(id, (test,), id) for id, test in tests.items()),
        default=Rule(0, (), 0),
        classes=(0, *tests),
        columns=(replace(column, has_others=kind is Kind.TEXT),),
    )
    rules = rulegen.parse(rulegen.parse(edited.export("json")).export("text"))
    expected = [ids[value] for _, value in pairs]
    assert in_file(cells, rules.decide).rule.tolist() == expected

    strangers = [cell for cell, _ in random_column(random)[1][:5]]
    others = [spoiled(random.choice(cells), random) for _ in range(15)] + strangers
    return (
        rules,
        dict(zip(cells, expected, strict=True)),
        {cell: _alone(rules, cell) for cell in others},
    )


def _alone(rules, cell):
    with suppress(DataError):
        return in_file([cell], rules.decide).rule.item()
    return FAILED


def refusal(engine, column, cell):
    """Why the output refuses a cell that memory reads, as cells.md lists it, or None."""
    if not (column.is_numeric or column.is_moment or column.kind is Kind.BOOLEAN):
        return None
    is_sql = engine not in LANGUAGES
    text = cell.strip(column.notation.padding if is_sql else None)
    if cell == ACCOUNTING_DASH:
        is_known = not is_sql or (column.written_numbers and column.written_numbers.dash_is_zero)
        return None if is_known else "the notation has no dash for zero"
    if text.strip(" ").lower() in MISSING_MARKERS:
        return None
    if text.strip(" ") != text.strip():
        return "the column is not trimmed of this padding"
    if column.is_moment:
        has_short_zones = engine in (*LANGUAGES, "duckdb", "postgres", "spark")
        fits = re.match(ISO_IN_ANY_ZONE if has_short_zones else ISO_MOMENT, text) or any(
            re.fullmatch(layout.named_pattern, text.lower()) for layout in column.notation.layouts
        )
        return None if fits else "it is in none of the column's layouts"
    if column.written_numbers:
        return None if column.written_numbers.plain(text) else "it is in another notation"
    if column.is_numeric and not PLAIN_NUMBER.fullmatch(text.strip(" ")):
        return "it is not a plain number"
    if column.kind is Kind.BOOLEAN and text.strip(" ").lower() not in chain(*TRUTH_SPELLINGS):
        return "it is a currency's dash for zero"
    return None


def runners(engine, rules):
    """For each form of the output, a function from cells to rule ids."""
    if engine in ("python", "numpy"):
        source, module = rules.export(engine), {}
        exec(source, module)
        if engine == "numpy":
            return [
                lambda cells: [answer[2] for answer in run_numpy(source, {"x": cells}, len(cells))]
            ]
        return [lambda cells: [module["decide"]({"x": cell}).rule for cell in cells]]

    if engine in ("javascript", "java"):
        return [
            lambda cells: [
                answer.rule if answer else FAILED
                for answer in run_program(engine, rules, {"x": cells}, len(cells))
            ]
        ]

    def running(query):
        def run(cells):
            types = {"n": "INTEGER", "x": "VARCHAR(99)"}
            load(engine, types, {"n": list(range(len(cells))), "x": cells})
            rows = sorted(connect(engine).run(query).rows)
            return [FAILED if row[-1] is None else row[-1] for row in rows]

        return run

    bare, query = (rules.export("sql", dialect=dialect_of(engine), table=t) for t in (None, TABLE))
    return [running(query), running(f"SELECT n, {bare} FROM {TABLE}")][: 1 if engine in SLOW else 2]


def answers(run, cells):
    """An error ends a whole batch, so it is halved until each cell has its own outcome."""
    try:
        return run(cells)
    except (ValueError, rulegen.RulegenError):
        middle = len(cells) // 2
        return answers(run, cells[:middle]) + answers(run, cells[middle:]) if middle else [FAILED]


@pytest.mark.slow(quick="numpy|javascript|duckdb")
@pytest.mark.parametrize("engine", [*LANGUAGES, *SQL_ENGINES, "trino"])
def test_tables_in_random_notations(engine):
    wrong = []
    for seed in range(min(SLOW.get(engine, N_COLUMNS), N_COLUMNS)):
        rules, learned, others = case(seed)
        expected = {
            cell: FAILED if refusal(engine, rules.columns[0], cell) else rule
            for cell, rule in others.items()
        } | learned
        for run in runners(engine, rules):
            pairs = zip(expected.items(), answers(run, list(expected)), strict=True)
            wrong += [(seed, *pair, answer) for pair, answer in pairs if answer != pair[1]]
    assert wrong == []


def test_a_bare_interpreter_reads_them_too():
    for seed in range(4):
        rules, learned, _ = case(seed)
        given = run_python(rules.export("python"), {"x": list(learned)}, len(learned))
        assert [answer[2] for answer in given] == list(learned.values())
