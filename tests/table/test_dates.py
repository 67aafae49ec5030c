"""Months without a day, and years of two digits."""

import re
from datetime import date

import pytest

import rulegen
from rulegen.rules.columns import Kind
from rulegen.support.errors import DataError
from tests.helpers.agreement import assert_outputs_agree, typed_rows
from tests.helpers.databases import SQL_ENGINES
from tests.helpers.tables import rule_lines
from tests.table.reading import learned, listed, one_column, saved

MONTHS = [date(2009 + at // 12, 1 + at % 12, 1) for at in range(48)]


def read(name, cells, **file):
    table = {name: cells, "y": ["ab"[at % 2] for at in range(len(cells))]}
    return listed(learned(table, file).rows.columns[name])


@pytest.mark.parametrize(
    "layout",
    ["%b-%Y", "%b-%y", "%B %Y", "%b%y", "%b '%y", "%Y-%b", "%Y-%m", "%m/%Y", "%YM%m", "%Y年%m月"],
)
def test_a_month_and_year_is_the_first_of_that_month(layout):
    assert read("opened", [f"{month:{layout}}" for month in MONTHS]) == MONTHS


def churn_from_2011():
    return {
        "opened": [f"{month:%b-%y}" for month in MONTHS] * 4,
        "amount": list(range(8)) * 24,
        "y": [month.year >= 2011 for month in MONTHS] * 4,
    }


def test_months_get_one_bound_that_holds_for_later_ones_and_for_whole_dates():
    rules = rulegen.parse(str(rulegen.fit(churn_from_2011(), "y")))
    assert re.search("opened (<|>=) 2011-01-01", rule_lines(rules)[0])
    new = {"opened": ["Dec-10", "Jan-11", "Mar-25", "December 2010", "2010-12-31"]}
    assert rules.predict(new).tolist() == [False, True, True, False, False]


def test_months_can_order_the_rows():
    summary = rulegen.fit(churn_from_2011(), "y", time="opened", estimate=True).summary
    assert "opened" in summary.estimate.method


@pytest.mark.parametrize(
    "cells",
    [
        ["2008-09", "2009-10", "2010-11", "2011-12"],
        [f"2024-{week:02}" for week in range(1, 16)],
        ["Dec-5", "Dec-11", "Dec-12", "Dec-20"],
        ["Dec 11", "Dec 12", "Jan 13"],
        ["1001-01", "1001-02", "3005-01"],
    ],
)
def test_seasons_weeks_days_and_codes_are_no_months(tmp_path, cells):
    assert learned(one_column(tmp_path, cells * 12)).columns[0].kind is Kind.TEXT


def test_numbers_that_run_like_days_are_a_question():
    cells = [f"Mar-{day:02}" for day in range(1, 31)]
    with pytest.raises(DataError, match=r"--years-from x=2000 .* --categorical x"):
        read("x", cells)
    assert read("x", cells, years_from=2000)[-1] == date(2030, 3, 1)


def test_a_date_that_lost_its_day_is_refused():
    with pytest.raises(DataError, match="'2019-04' is not a date"):
        read("x", [*(f"{month}" for month in MONTHS), "2019-04"])
    with pytest.raises(DataError, match="'2019-04' is not a date"):
        rulegen.parse("IF x < 2020-01-01 THEN 1 ELSE 0").predict({"x": ["2019-04"]})


def days_in(years):
    return [date(year, 3, 15) for year in years]


def short(days):
    return [f"{day:%d%b%y}".upper() for day in days]


@pytest.mark.parametrize("name", ["birth", "DOB", "dateOfBirth", "Geburtsdatum"])
@pytest.mark.parametrize(
    "years",
    [range(1940, 1969), range(1935, 2009), range(1918, 1984), range(2008, 2026), range(1928, 2028)],
)
def test_births_are_in_the_past(name, years):
    assert read(name, short(days_in(years))) == days_in(years)


@pytest.mark.parametrize(
    ("name", "years"),
    [("opened", range(1995, 2027)), ("review", range(2024, 2036)), ("maturity", range(2040, 2060))],
)
def test_other_years_that_leave_no_doubt_are_read(name, years):
    assert read(name, short(days_in(years))) == days_in(years)


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("built", range(1940, 1969)),
        ("built", range(1955, 1990)),
        ("built", [1935, 1975]),
        ("maturity", range(2040, 2080)),
        ("birth", range(2015, 2032)),
    ],
)
def test_any_doubt_is_a_question_with_an_option(name, years):
    cells = short(days_in(years))
    with pytest.raises(DataError, match=f"either century.* --years-from {name}="):
        read(name, cells)
    for given in years[0], {name: years[0]}, [f"{name}={years[0]}", "1800"]:
        assert read(name, cells, years_from=given) == days_in(years)


@pytest.mark.parametrize(
    ("given", "problem"), [("50", "four digits"), ("x", "COL=YEAR"), ("z=1950", "no column 'z'")]
)
def test_a_wrong_option_is_refused(given, problem):
    with pytest.raises(rulegen.RulegenError, match=problem):
        read("x", ["15-Mar-99", "15-Mar-24"], years_from=given)


def test_the_choice_is_saved_with_the_rules():
    years = [*range(1940, 1969)] * 4
    table = {"born": short(days_in(years)), "y": [year < 1955 for year in years]}
    rules = rulegen.parse(str(rulegen.fit(table, "y")))
    assert 'WRITTEN AS "%d%b%y (1928-2027)"' in str(rules)
    new = {"born": ["01JAN30", "01JAN60", "01JAN75", "01JAN05", "31/01/50", "1950-01-01"]}
    assert rules.predict(new).tolist() == [True, False, False, False, True, True]
    assert rules.predict({"born": ["01JAN05"]}, years_from=1900).tolist() == [True]


def test_a_layout_that_names_no_years_keeps_1969_to_2068():
    rules = rulegen.parse(
        'RULES FORMAT 2 IF born < 2000-01-01 THEN 1 ELSE 0 COLUMN born DATE WRITTEN AS "%d%b%y"'
    )
    assert [rules.predict({"born": [cell]}).item() for cell in ("21JAN68", "21JAN69")] == [0, 1]


def test_births_that_lost_their_century_after_training_are_a_question():
    rules = rulegen.parse("IF born < 2000-01-01 THEN 1 ELSE 0")
    with pytest.raises(DataError, match="--years-from born=1928"):
        rules.predict({"born": ["21JAN56"]})
    assert rules.predict({"born": ["21JAN56"]}, years_from=1927).tolist() == [1]


@pytest.mark.parametrize("layout", ["%d%b%y (1930-2030)", "%d%b%Y (1930-2029)", "%y (1930-2029)"])
def test_a_layout_must_name_a_hundred_years_of_two_digits(layout):
    with pytest.raises(rulegen.RulegenError, match=re.escape(layout)):
        rulegen.parse(f'IF x < 2000-01-01 THEN 1 ELSE 0 COLUMN x DATE WRITTEN AS "{layout}"')


@pytest.mark.slow(quick="python|javascript|sqlite")
@pytest.mark.parametrize(
    "engine", ["text", "json", "python", "numpy", "javascript", "java", *SQL_ENGINES, "trino"]
)
def test_every_output_follows_months_and_the_hundred_years(engine):
    firsts = {"%d%b%y": 1927, "%b-%y": 2000, "%m/%y": 1895, "%y-%m-%d": 1969, "%b %y": 2040}
    names = dict(zip("abcde", firsts, strict=True))
    # Each column has all hundred years, and a rule of its own for the years near each end.
    days = {
        name: [date(firsts[layout] + (at + 20 * n) % 100, 1 + at % 12, 1) for at in range(100)]
        for n, (name, layout) in enumerate(names.items())
    }
    lines = [
        f"IF {name} IN ({', '.join(map(str, sorted(days[name])[:10] + sorted(days[name])[-9:]))}) "
        f'THEN "{name}"'
        for name in names
    ]
    lines += ['ELSE "none"']
    lines += [
        f'COLUMN {name} DATE WRITTEN AS "{layout} ({firsts[layout]}-{firsts[layout] + 99})"'
        for name, layout in names.items()
    ]
    rules = rulegen.parse("\n".join(lines))
    cells = {name: [f"{day:{names[name]}}" for day in days[name]] for name in names}
    assert rules.predict(cells).tolist() == rules.predict(days).tolist()
    rows, types = typed_rows(rules.columns, days), dict.fromkeys(names, "VARCHAR(20)")
    assert_outputs_agree(rules, rows, engine, cells=cells, types=types, probabilities=False)


@pytest.mark.parametrize("name", ["birth", "applied"])
def test_serial_dates_under_more_names_are_a_question(tmp_path, name):
    first = 9_000 if name == "birth" else 40_000
    rows = "".join(f"{first + 300 * (at % 40)},{'ab'[at % 2]}\n" for at in range(60))
    with pytest.raises(DataError, match="as a spreadsheet counts days"):
        learned(saved(tmp_path, f"{name},y\n{rows}"))


def test_years_of_birth_and_weights_at_birth_are_numbers(tmp_path):
    rows = "".join(f"{1950 + at % 40},{2500 + 30 * at},{'ab'[at % 2]}\n" for at in range(60))
    assert len(learned(saved(tmp_path, f"birth,birth_grams,y\n{rows}")).columns) == 2
