"""JavaScript and Java, as their compilers and callers meet them."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest

import rulegen
from rulegen.rules.policies import VOTE
from rulegen.support.errors import ExportError, OptionError
from tests.helpers.programs import require_runtime, run_program
from tests.helpers.shared_data import unavailable
from tests.helpers.tables import LOANS

EVERY_READER = rulegen.parse(
    'IF pay > 1.5 AND rate < 0.1 AND n IN (1, 2) AND vip = TRUE AND zip = "02134" THEN "a" '
    "IF id > 9007199254740993 AND day > 2024-01-01 AND seen <= 2024-01-01T10:00:00.5 "
    'AND `class` NOT IN ("x", "</script>") THEN "ü" IF id = 9007199254740993 THEN "a" ELSE "c" '
    'COLUMN pay NUMBER WRITTEN AS "1.234,5 €" MISSING WHEN ("-999") '
    'COLUMN rate NUMBER WRITTEN AS "12.5%" COLUMN n WHOLE NUMBER COLUMN id WHOLE NUMBER '
    'COLUMN zip CATEGORY WRITTEN AS "00000" TRIMMED COLUMN day DATE WRITTEN AS "%d %b %Y" '
    "COLUMN seen TIMESTAMP COLUMN vip BOOLEAN COLUMN `class` CATEGORY"
)
LARGE = rulegen.parse("IF id > 9007199254740992 THEN 1 ELSE 0 COLUMN id WHOLE NUMBER")


@pytest.fixture(scope="module")
def samples():
    """Each rule set, with the options of its export."""
    alone = [
        rulegen.parse(f"IF {test} THEN 1 ELSE 0")
        for test in ("x > 1", 'x = "a"', "x = TRUE", "x > 2024-01-01", "TRUE")
    ]
    return [
        (EVERY_READER, {}),
        (replace(EVERY_READER, policy=VOTE), {}),
        (LARGE, {}),
        *((rules, {}) for rules in alone),
        (rulegen.fit(LOANS, "status", algorithm="cart", prune="none", min_leaf=12), {}),
        (rulegen.fit(LOANS, "status", policy="points"), {"reasons": 2}),
        (rulegen.fit(LOANS, "home", policy="points"), {}),
        (rulegen.fit(LOANS, "amount", policy="points", task="regression"), {"reasons": 1}),
        (rulegen.fit(LOANS, "amount", task="regression"), {}),
    ]


def passes(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_modules_pass_a_strict_type_check(samples, tmp_path):
    if not shutil.which("tsc"):
        unavailable("tsc is not installed")
    for at, (rules, options) in enumerate(samples):
        (tmp_path / f"rules{at}.mjs").write_text(rules.export("javascript", **options), "utf-8")
    flags = [
        "--checkJs",
        "--strict",
        "--noEmit",
        "--noUnusedLocals",
        "--noUnusedParameters",
        "--target",
        "es2022",
    ]
    passes("tsc", *flags, *(path.name for path in tmp_path.iterdir()), folder=tmp_path)


@pytest.mark.slow
def test_the_classes_compile_without_a_warning(samples, tmp_path):
    require_runtime("java")
    for at, (rules, options) in enumerate(samples):
        source = rules.export("java", name=f"com.example.Rules{at}", **options)
        (tmp_path / f"Rules{at}.java").write_text(source, "ascii")
    flags = ["--release", "17", "-Xlint:all", "-Xdoclint:all/protected", "-Werror", "-d", "out"]
    passes("javac", *flags, *(path.name for path in tmp_path.glob("*.java")), folder=tmp_path)


def test_javascript_takes_a_large_whole_number_exactly_or_refuses_it(tmp_path):
    require_runtime("javascript")
    (tmp_path / "rules.mjs").write_text(LARGE.export("javascript"))
    script = """
        import { predict } from "./rules.mjs";
        const tried = (row) => { try { return predict(row); } catch (e) { return e.message; } };
        const ids = [9007199254740993n, "9007199254740993", 9007199254740992n, 5, 9007199254740993];
        const rows = [...ids, "0x10", [7]].map((id) => ({ id }));
        console.log(JSON.stringify([...rows, {}].map(tried)));
    """
    found = json.loads(passes("node", "--input-type=module", "-e", script, folder=tmp_path))
    assert found[:4] == [1, 1, 0, 0]
    for message, part in zip(found[4:], ["bigint", "a number", "single", "no column"], strict=True):
        assert part in message


@pytest.mark.slow(quick="javascript")
@pytest.mark.parametrize("language", ["javascript", "java"])
def test_a_cell_that_cannot_be_read_is_never_missing(language):
    rules = rulegen.parse(
        "IF x IS MISSING THEN 1 IF day IS MISSING THEN 2 IF day = 2024-03-01 THEN 3 ELSE 0 "
        "COLUMN x NUMBER COLUMN day DATE"
    )
    cases = [
        *[(cell, "2024-01-01", 1) for cell in (None, "", " n/a ", float("nan"))],
        *[(cell, "2024-01-01", None) for cell in ("ten", "1,5", "1d", "1_0", "0b1")],
        *[(1, day, None) for day in ("2024-02-30", "01/02/2024", "2024-01-01T24:00", 2024011)],
        (1, "NULL", 2),
        (1, "2024-02-29T23:30:00-00:30", 3),
        (1, "2024-03-01 00:30+01", 0),
    ]
    x, day, expected = zip(*cases, strict=True)
    answers = run_program(language, rules, {"x": x, "day": day}, len(cases))
    assert tuple(answer and answer.rule for answer in answers) == expected


@pytest.mark.parametrize("name", ["class", "my-rules", "String", "a..B", "Größe"])
def test_a_name_that_no_class_can_have(name):
    with pytest.raises(OptionError, match="--name"):
        LARGE.export("java", name=name)


def test_rules_that_no_class_can_hold_are_refused():
    values = ", ".join(f'"c{n}"' for n in range(7_000))
    with pytest.raises(ExportError, match="for a Java class"):
        rulegen.parse(f"IF x IN ({values}) THEN 1 ELSE 0").export("java")


@pytest.mark.slow
@pytest.mark.runtimes
@pytest.mark.parametrize("options", [{}, {"boost": 3}, {"policy": "points"}])
def test_verify_runs_the_probe_rows_through_every_runtime(options):
    for language in ("javascript", "java", "excel"):
        require_runtime(language)
    result = rulegen.fit(LOANS, "status", **options).verify()
    assert result.outputs[2:] == ["JavaScript", "Java", "Excel in LibreOffice"]
    assert (result.ok, result.skipped) == (True, {})
    assert 0 < result.workbook_rows <= result.rows["probe rows"]


@pytest.mark.runtimes
def test_verify_notices_a_wrong_module(monkeypatch):
    require_runtime("javascript")
    rules = rulegen.parse("IF x > 5 THEN 1 ELSE 0")
    wrong = rules.export("javascript").replace("x > 5", "x >= 5")
    monkeypatch.setattr("rulegen.engines.runtimes.render_javascript", lambda *_: wrong)
    monkeypatch.setattr("rulegen.engines.programs.has_program", lambda name, _: name == "node")
    result = rules.verify()
    assert [(one.output, one.row) for one in result.mismatches] == [("JavaScript", {"x": 5})]
    assert list(result.skipped) == ["Java", "Excel"]
