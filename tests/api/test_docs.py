import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import rulegen
from tests.helpers.shared_data import ROOT


def walk_through(name, folder):
    """Run a page's commands. Give the page, and all that they printed."""
    (folder / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return page, subprocess.check_output(
        ["bash", "-ec", script],
        cwd=folder,
        env=os.environ | path,
        stderr=subprocess.STDOUT,
        text=True,
    )


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_each_link_finds_its_file_and_one_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchors_of(target).count(anchor) != 1):
                broken.append((page.name, path, anchor))
    assert broken == []


@pytest.mark.slow
def test_a_model_is_brought_as_written(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "models.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "these rules agree with the model on" in capsys.readouterr().out
    (tmp_path / "examples").unlink()
    assert_shows(*walk_through("models.md", tmp_path))


@pytest.mark.slow
def test_the_example_of_the_workbench_runs_as_written(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / "workbench.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert '"Large loan": IF amount > 12000' in (tmp_path / "meeting.rules").read_text()


def assert_shows(page, printed):
    shown = "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)).splitlines()
    assert set(shown) - {"…"} - set(printed.splitlines()) == set()


@pytest.mark.slow
def test_rules_are_deployed_as_written(tmp_path):
    page, printed = walk_through("deploying.md", tmp_path)
    assert_shows(page, printed)
    assert printed.count("No mismatches.") == 2
    assert len(set(re.findall(r"hash (?:is )?(\w{12})", printed))) == 1


@pytest.mark.slow
def test_rules_are_learned_and_edited_as_written(tmp_path):
    assert_shows(*walk_through("learning.md", tmp_path))
    edited = (tmp_path / "edited.rules").read_text(encoding="utf-8")
    assert '# Credit policy, section 4.\nRULE 4 "Under 21"' in edited
    assert "amount > 13000" in edited


@pytest.mark.slow
def test_the_job_of_finding_fraud_runs_as_written(tmp_path):
    page, printed = walk_through("rare-outcomes.md", tmp_path)
    assert_shows(page, printed)
    assert all(verdict in printed for verdict in ("No mismatches.", "Drift in rule 1"))
    with closing(sqlite3.connect(":memory:")) as database:
        july = pl.read_csv(ROOT / "examples" / "payments-july-synthetic.csv")
        july.to_pandas().to_sql("payments", database)
        scored = database.execute((tmp_path / "fraud.sql").read_text()).fetchall()
    expected = rulegen.load(tmp_path / "fraud.rules").predict(july)
    assert [row[-3] for row in scored] == expected.tolist()


@pytest.mark.slow
def test_the_rule_base_goes_from_sql_to_the_signed_page_as_written(tmp_path):
    page, printed = walk_through("rule-bases.md", tmp_path)
    assert_shows(page, printed)
    assert "No mismatches." in printed
    assert "Large payment abroad" in (tmp_path / "tuned.html").read_text(encoding="utf-8")
    with closing(sqlite3.connect(":memory:")) as database:
        payments = pl.read_csv(ROOT / "examples" / "payments-synthetic.csv")
        payments.to_pandas().to_sql("payments", database)
        old = database.execute(
            (ROOT / "examples" / "legacy_fraud_rules.sql").read_text()
        ).fetchall()
        new = database.execute((tmp_path / "tuned.sql").read_text()).fetchall()
    moved = [(was[-1], now[-3]) for was, now in zip(old, new, strict=True) if was[-1] != now[-3]]
    assert f"{len(moved):,} of 6,335 decisions change" in printed
    assert sum(row[-3] != "approve" for row in new) <= 0.1 * len(new)


@pytest.mark.slow
def test_the_credit_policy_goes_to_sql_and_python_as_written(tmp_path):
    page, printed = walk_through("policies.md", tmp_path)
    assert_shows(page, printed)
    policy = (ROOT / "examples" / "credit_policy.rules").read_text(encoding="utf-8")
    assert set(page.split("```")[3].splitlines()) <= set(policy.splitlines())
    cases = pl.read_csv(ROOT / "examples" / "credit_cases.csv")
    with closing(sqlite3.connect(":memory:")) as database:
        cases.to_pandas().to_sql("applications", database)
        scored = database.execute((tmp_path / "policy.sql").read_text()).fetchall()
    expected = cases.select("decision", "code_wanted").rows()
    assert [(row[-6], row[-2]) for row in scored] == expected
    assert pl.read_csv(tmp_path / "decisions.csv").select("prediction", "code").rows() == expected


@pytest.mark.slow
def test_the_rating_table_is_made_as_written(tmp_path):
    page, printed = walk_through("amounts.md", tmp_path)
    assert_shows(page, printed)
    assert "No mismatches." in printed
    driver = {"age": 22, "area": "country", "mileage": 6500}
    assert f"= {rulegen.load(tmp_path / 'rates.rules').predict([driver])[0]:.3f} claims" in page


@pytest.mark.slow
def test_the_scorecard_is_made_as_written(tmp_path):
    page, printed = walk_through("scorecards.md", tmp_path)
    assert_shows(page, printed)
    assert "No mismatches." in printed
    scored = pl.read_csv(tmp_path / "scored.csv")
    assert scored.columns[-5:] == [
        "probability_bad",
        "probability_good",
        "points",
        "reason_1",
        "reason_2",
    ]
    assert (scored.filter(prediction="bad")["reason_1"].is_not_null()).all()
