import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import binomtest

import rulegen
from tests.helpers.shared_data import unavailable
from tests.helpers.tables import LOANS, repeated

OLD = """PREDICT y AS ONE OF ("bad", "good")
IF x <= 5 THEN "bad"
IF job = "a" THEN "good"
ELSE "good"
"""
ROWS = "x,job,y\n1,a,bad\n4,a,good\n5,b,good\n9,b,good\n"


@pytest.fixture
def files(run):
    for name, text in {
        "old.rules": OLD,
        "new.rules": OLD.replace("5", "3"),
        "rows.csv": ROWS,
    }.items():
        Path(name).write_text(text)


pytestmark = pytest.mark.usefixtures("files")


def test_check_exits_1_on_a_finding(run):
    assert "Rule 2, needless: It can go, since ELSE would give" in run("check", "old.rules").out
    Path("old.rules").write_text(OLD.replace('"a" THEN "good"', '"a" THEN "bad"'))
    stated = json.loads(run("export", "old.rules", "--to", "json").out)["hash"]
    assert run("check", "old.rules")[:2] == (0, f"The rules' hash is {stated}.\nNo findings.\n")
    ending = run("check", "old.rules", "rows.csv", "--json")
    assert (ending.status, json.loads(ending.out)["findings"][0]["kind"]) == (1, "never-fires")
    Path("slip.rules").write_text('IF job = "fixde" THEN 1 ELSE 0 COLUMN job CATEGORY ("fixed")')
    ending = run("check", "slip.rules")
    assert ending.status == 1
    assert "Did you mean 'fixed'?" in ending.out


def test_diff_tells_where_and_what_it_does_to_the_rows(run):
    assert run("diff", "old.rules", "old.rules").status == 0
    ending = run("diff", "old.rules", "new.rules", "rows.csv")
    assert ending.status == 1
    for expected in (
        '"bad" (rule 1) becomes "good" (rule 2)',
        "where 3 < x <= 5",
        "2 of 4 decisions",
        "from 50.00% to 100.00%",
    ):
        assert expected in ending.out


def test_explain_gives_the_deciding_rule_the_other_match_and_a_change(run):
    assert run("explain", "old.rules", "rows.csv", "--row", 2).out == (
        'The prediction is "bad" (rule 1).\n  x <= 5    (it is 4)\n\n'
        'Also matches "good" (rule 2):\n  job = "a"    (it is "a")\n\n'
        'The smallest change that alters it gives "good" (rule 2):\n  x > 5    (it is 4)\n'
    )
    assert run("explain", "old.rules", "rows.csv", "--row", 5).status == 2


def test_refresh_counts_again_and_leaves_the_logic(run):
    assert run("refresh", "old.rules", "rows.csv", "--in-place").status == 0
    refreshed = rulegen.load("old.rules")
    assert [rule.statistics.class_weights for rule in refreshed.with_default] == [
        (1, 2),
        (0, 0),
        (0, 1),
    ]
    assert [rule.conditions for rule in refreshed.rules] == [
        rule.conditions for rule in rulegen.parse(OLD).rules
    ]


@pytest.mark.slow(quick="{}")
@pytest.mark.parametrize("options", [{}, {"algorithm": "c50"}, {"target": "income"}], ids=str)
def test_refreshing_on_the_training_rows_changes_nothing(options):
    rules = rulegen.fit(LOANS, **{"target": "status"} | options)
    assert rules.refresh(LOANS) == rules


def test_drift_has_wilsons_intervals_and_needs_no_labels(run):
    rules = rulegen.parse(OLD).refresh(
        repeated("x job y", (80, 1, "b", "bad"), (20, 1, "b", "good"), (900, 9, "b", "good"))
    )
    drift = rules.evaluate(
        repeated("x job y", (70, 1, "b", "bad"), (30, 1, "b", "good"), (100, 9, "b", "good"))
    ).drift[0]
    interval = binomtest(70, 100).proportion_ci(method="wilson")
    assert (drift.precision.low, drift.precision.high) == pytest.approx(interval, abs=1e-4)
    assert (drift.training_share.value, drift.share.value, drift.moved) == (0.1, 0.5, ["share"])
    rules.save("old.rules")
    Path("new.csv").write_text("x,job\n1,b\n9,b\n")
    assert re.search(r"1 +10\.0% +50\.0%", run("evaluate", "old.rules", "new.csv").out)


def test_import_and_verify(run):
    run("export", "old.rules", "-o", "old.sql")
    assert run("import", "old.sql", "-o", "back.rules").status == 0
    assert run("diff", "old.rules", "back.rules").status == 0
    assert "4 of your rows" in run("verify", "old.rules", "rows.csv").out
    ending = run("verify", "new.rules", "--sql", "old.sql")
    assert ending.status == 1
    assert 'prediction is "bad", not "good"' in ending.out


_PROBE = """<script>
document.body.textContent = JSON.stringify({
  rules: [...document.querySelectorAll("#rules tbody tr")].map(row => row.innerText),
  bins: [...document.querySelectorAll("#card tbody tr")].map(row => row.innerText),
  evidence: [...document.querySelectorAll("#card rect")].map(bar => bar.getBBox().x),
  bars: [...document.querySelectorAll("#rules .coverage span")].map(
    bar => bar.getBoundingClientRect().width / bar.parentNode.getBoundingClientRect().width),
  confusion: [...document.querySelectorAll("#confusion td")].map(cell => cell.innerText),
  gains: document.querySelector("#gains polyline, #roc .now").getBBox().width,
  sql: document.getElementById("sql").textContent,
  foreign: document.querySelectorAll("img, iframe, [src], [href]").length,
  overflow: document.documentElement.scrollWidth > innerWidth,
}).replace(/[<>&]/g, sign => "\\\\u00" + sign.charCodeAt(0).toString(16));
</script>"""


def in_chromium(page):
    if not shutil.which("chromium"):
        unavailable("Chromium is not installed")
    Path("probed.html").write_text(page.replace("</body>", _PROBE + "</body>"), encoding="utf-8")
    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command = [
        "chromium",
        "--headless",
        *offline,
        *["--no-sandbox"] * (os.getuid() == 0),
        "--user-data-dir=profile",
    ]
    done = subprocess.run(
        [*command, "--dump-dom", Path("probed.html").resolve().as_uri()],
        capture_output=True,
        check=True,
    )
    return json.loads(re.search(r"<body>(.*)</body>", done.stdout.decode(), re.DOTALL)[1])


@pytest.mark.slow
def test_the_report_in_a_browser(run):
    attack = "</pre><img src=x>"
    Path("old.rules").write_text(
        OLD.replace('"a"', f'"{attack}"').replace("IF x", f'# {attack}\nRULE "{attack}": IF x')
    )
    assert run("report", "old.rules", "rows.csv", "-o", "report.html").status == 0
    page = in_chromium(Path("report.html").read_text(encoding="utf-8"))
    assert "x is at most 5" in page["rules"][0]
    assert f"job is “{attack}”" in page["rules"][1]
    assert page["bars"] == pytest.approx([0.75, 0, 0.25], abs=0.01)
    assert (page["confusion"], page["gains"], page["foreign"]) == (["1", "0", "2", "1"], 300, 0)
    assert page["sql"] == rulegen.load("old.rules").export("sql")


CARD = """PREDICT y AS ONE OF ("bad", "good") DECIDE BY POINTS SCALE 20 POINTS DOUBLE THE ODDS
BASE 540 POINTS FOR "good" ODDS 50 TO 1 AT 600
CHARACTERISTIC x REASON "<img src=x> is low" CODE "R01"
IF x <= 5 THEN -20 POINTS
IF x > 5 THEN +10 POINTS
FROM 530 POINTS THEN "good" ELSE "bad"
"""


@pytest.fixture
def months(run):
    Path("card.rules").write_text(CARD)
    rows = repeated("x y", (60, 1, "bad"), (40, 1, "good"), (30, 9, "bad"), (270, 9, "good"))
    pl.DataFrame(rows).with_columns(pl.lit("<img src=x>").alias("<img>")).write_csv("train.csv")
    for name, n_low in ("calm.csv", 27), ("poor.csv", 60):
        pl.DataFrame(repeated("x", (n_low, 1), (100 - n_low, 9))).write_csv(name)


@pytest.mark.slow
def test_the_report_of_a_card_in_a_browser(run, months):
    assert run("report", "card.rules", "train.csv", "-o", "report.html").status == 0
    text = Path("report.html").read_text(encoding="utf-8")
    assert "600 points mean odds of 50 to 1" in text
    page = in_chromium(text)
    assert [" ".join(line.split()) for line in page["bins"]] == [
        "x Reason R01: “<img src=x> is low”",
        "at most 5 -20 100 25.0% 60.0% -1.64",
        "above 5 +10 300 75.0% 10.0% +0.96",
        "missing values (neutral) 0 0 0.0% – –",
    ]
    assert page["evidence"] == [-49, 0]
    assert (page["rules"], page["foreign"], page["overflow"]) == ([], 0, False)


def test_the_monthly_check_of_a_card_needs_no_outcomes(run, months):
    assert run("evaluate", "card.rules", "train.csv").out.split()[:4] == [
        "AUC",
        "0.769",
        "Gini",
        "0.538",
    ]
    check = "--baseline", "train.csv", "--fail-on-drift"
    assert run("evaluate", "card.rules", "calm.csv", *check).status == 0
    ending = run("evaluate", "card.rules", "poor.csv", *check)
    assert ending.status == 1
    assert "The stability index of x is 0.526." in ending.out
    assert json.loads(run("evaluate", "card.rules", "poor.csv", *check, "--json").out)["drifted"]
    assert "--baseline" in run("evaluate", "card.rules", "poor.csv", "--fail-on-drift").err
    assert run("report", "card.rules", "poor.csv", *check[:2], "-o", "train.csv").status == 2


@pytest.mark.slow
def test_a_report_of_a_hundred_rules_fits_the_window():
    rules = rulegen.fit(
        LOANS, "status", algorithm="cart", simplify="none", prune="none", min_leaf=7
    )
    page = in_chromium(rules.report(LOANS))
    assert len(page["rules"]) == len(rules.rules) + 1 > 100
    assert not page["overflow"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"algorithm": "c50"}, {"target": "income"}], ids=str)
def test_reports_on_votes_numbers_and_rows_without_labels(options):
    rules = rulegen.fit(LOANS, **{"target": "status"} | options)
    assert rules.report(LOANS).count('<td class="measure">') > 2 * len(rules.rules)
    assert "no known outcome" in rules.report({column.name: [None] for column in rules.columns})


def test_a_scheduled_check_fails_on_drift_and_is_refused_where_it_never_could(run):
    def month(bad):
        return repeated(
            "x job y", (bad, 1, "b", "bad"), (300 - bad, 1, "b", "good"), (900, 9, "b", "good")
        )

    rulegen.parse(OLD).refresh(month(180)).save("counted.rules")
    for bad, status in (175, 0), (110, 1):
        pl.DataFrame(month(bad)).write_csv("month.csv")
        assert run("evaluate", "counted.rules", "month.csv").status == 0
        for form in [], ["--json"]:
            assert (
                run("evaluate", "counted.rules", "month.csv", "--fail-on-drift", *form).status
                == status
            )
    Path("edited.rules").write_text(
        Path("counted.rules").read_text().replace("ELSE", 'IF x > 7 THEN "bad" ELSE')
    )
    weighted = pl.DataFrame(month(180)).with_columns(w=0.5 + pl.col("x"))
    rulegen.parse(OLD).refresh(weighted, weight="w").save("weighted.rules")
    for name, cause in (
        ("old", "no statistics"),
        ("edited", "no statistics"),
        ("weighted", "--weight"),
    ):
        ending = run("evaluate", f"{name}.rules", "month.csv", "--fail-on-drift")
        assert (ending.status, cause in ending.err) == (2, True)


def test_import_asks_for_a_variable_and_takes_its_value(run):
    Path("market.sql").write_text(
        """select case when region = '{{ var("home") }}' and total > {{ var('least', 1) }}
        then 'domestic' else 'other' end as market from {{ ref('orders') }}"""
    )
    refused = run("import", "market.sql")
    assert (refused.status, refused.out) == (2, "")
    assert "line 1, column 28" in refused.err
    assert "--var home=VALUE" in refused.err
    assert (
        "no variable 'hom'. Did you mean 'home'?"
        in run("import", "market.sql", "--var", "hom=1").err
    )
    imported = run("import", "market.sql", "--var", "home=EU", "--var", "least=100")
    assert 'IF region = "EU" AND total > 100 THEN "domestic"' in imported.out


def test_explain_prints_only_the_largest_of_very_many_points(run, files):
    steps = "".join(f"IF x > {-n} THEN {n * (-1) ** n:+} POINTS\n" for n in range(1, 61))
    head = "PREDICT AS NUMBER DECIDE BY POINTS SCALE 1 PER POINT BASE 0 POINTS\n"
    Path("many.rules").write_text(head + steps)
    out = run("explain", "many.rules", "rows.csv", "--row", 1).out
    assert sorted(map(int, re.findall(r"\(rule (\d+)\)", out))) == [*range(51, 61)]
    assert "at 30 points" in out
    assert "50 more rules" in out
    listed = json.loads(run("explain", "many.rules", "rows.csv", "--row", 1, "--json").out)
    assert len(listed["also_matching"]) == 60


@pytest.mark.parametrize(("test", "price"), [("< 0.5", "0.2"), ("<= 0", "0"), ("< 0", "-1")])
def test_diff_gives_a_negative_example_only_if_it_must(run, test, price):
    for name, outcome in ("a.rules", "free"), ("b.rules", "check"):
        Path(name).write_text(f'IF price {test} THEN "{outcome}" ELSE "ok"')
    assert f"such as price = {price}\n" in run("diff", "a.rules", "b.rules").out
