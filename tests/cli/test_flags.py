import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.main import get_command

import rulegen
from benchmarks.planted import with_derived_rule
from rulegen.api.options import OPTION_SETS
from rulegen.cli.main import application
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.options import DIALECT_NAMES
from tests.helpers.tables import PENGUINS

FIT = ("fit", PENGUINS, "--target", "species", "--no-estimate")


def test_help_has_the_words_of_the_docstring():
    helps = {
        option.name: option.help for option in get_command(application()).commands["fit"].params
    }
    docstring = " ".join(rulegen.fit.__doc__.split())
    for option in OPTION_SETS["FitOptions"].options:
        assert helps[option.name].startswith(option.about.text)
        assert option.about.text in docstring
    assert helps["seed"].endswith("Default: 0.")
    assert helps["simplify"].endswith("Takes search, c45, c50 or none.")


def test_each_kind_of_value_reaches_the_function(run):
    flags = "--max-rules 2 --min-rows 0.1 --balance --ignore sex --ignore year --objective error"
    pairs = ("--ordered", "island=Dream, Biscoe,Torgersen", "--cost", "Chinstrap:Adelie=4")
    expected = rulegen.fit(
        PENGUINS,
        "species",
        max_rules=2,
        min_rows=0.1,
        balance=True,
        objective="error",
        ignore=["sex", "year"],
        ordered={"island": ["Dream", "Biscoe", "Torgersen"]},
        cost={("Chinstrap", "Adelie"): 4},
    )
    assert run(*FIT, *flags.split(), *pairs).out == expected.export()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ordered island", "--ordered takes COL=A,B,C, not 'island'."),
        ("--cost a:b=much", "--cost takes ACTUAL:PREDICTED=N, not 'a:b=much'."),
        ("--ordered sex=a,b --ordered sex=b,a", "--ordered gives 'sex' twice."),
    ],
)
def test_a_bad_pair_is_named(run, flags, message):
    assert run(*FIT, *flags.split()) == (2, "", f"Error: {message}\n")


def test_the_version(run):
    assert run("--version").out == f"rulegen {rulegen.__version__}\n"


def test_a_report_on_a_table_in_a_database(run):
    Path("a.rules").write_text('IF x > 1 THEN "a" ELSE "b"')
    with closing(sqlite3.connect("a.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 2 AS x, 'a' AS y")
    report = ("report", "a.rules", "--db", "sqlite:///a.db", "--table", "t", "--target", "y")
    assert "</html>" in run(*report).out
    assert '"accuracy": 1.0' in run(*report, "--json", "--dialect", "duckdb").out
    assert "is an input of this command" in run(*report, "-o", "a.db").err


def test_derived_values_are_given_or_turned_off_by_flags(run):
    with_derived_rule("ratio", 0, 300, noise=0).write_csv("loans.csv")
    fit = "fit", "loans.csv", "--target", "status", "--no-estimate"
    assert "LET debt_per_income = debt / income" in run(*fit).out
    assert "LET" not in run(*fit, "--no-derive").out
    given = run(*fit, "--no-derive", "--let", "modest = debt <= 0.4 * income").out
    assert "LET modest = debt <= 0.4 * income" in given
    assert "--no-derive --let 'modest = debt <= 0.4 * income'" in given
    assert "--let takes NAME=EXPRESSION" in run(*fit, "--let", "debt / income").err


def test_each_special_flag_adds_codes(run, tmp_path):
    lines = (f"{months},{'bad' if months < 9 else 'good'}" for months in range(-2, 40))
    (tmp_path / "arrears.csv").write_text("\n".join(["months,status", *lines]))
    flags = ["--special", "months=-1", "--special", "months=-2,-3", "--no-estimate"]
    assert (
        "SPECIAL months (-3, -2, -1)" in run("fit", "arrears.csv", "--target", "status", *flags).out
    )


def test_a_misspelt_flag_gets_advice_from_all_of_the_options(run):
    ending = run(*FIT[:-1], "--max-rule", "2")
    assert (ending.status, "--max-rules" in ending.err) == (2, True)


def test_the_choices_of_dialect_are_the_dialects():
    assert tuple(DIALECTS) == DIALECT_NAMES
