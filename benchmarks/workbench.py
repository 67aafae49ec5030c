"""The workbench on 200,000 rows and 50 rules, timed in Chromium from a step to its painted answer.

No open tool does this job. So each time stands beside `evaluate` on the same rows in memory.
"""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from threading import Thread
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

import rulegen
from benchmarks.suite import print_header, print_row, table
from benchmarks.timing import seconds
from rulegen.measure.tables import opened
from rulegen.rules.conditions import Range
from rulegen.table.options import FileOptions
from rulegen.web.server import PageServer
from rulegen.workbench import open_workbench

_ROWS, _RULES, _EDITS = 200_000, 50, 400
# Milliseconds in which a page's work in the background ends.
_SETTLING = 1_500
_STEP = """async ([selector, value]) => {
  const element = document.querySelector(selector), start = performance.now();
  if (value === null) element.click();
  else { element.value = value; element.form.requestSubmit(); }
  await queue;
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  if (document.querySelector(".problem")) throw document.querySelector(".problem").innerText;
  return (performance.now() - start) / 1000;
}"""


def _large_table() -> pl.DataFrame:
    """Rows of card-arrears, drawn again and again. Its amounts are jittered, so that few repeat."""
    frame, random = (
        table("card-arrears").sample(_ROWS, with_replacement=True, seed=0),
        np.random.default_rng(0),
    )
    amounts = [one for one in frame if one.dtype.is_numeric() and one.n_unique() > _RULES * 2]
    return frame.with_columns((one * random.normal(1, 0.05, _ROWS)).round(2) for one in amounts)


def _riskiest_leaves(frame: pl.DataFrame, target: str) -> rulegen.Rules:
    """Long rules that flag about a quarter of the rows, and so leave much to suggest."""
    tree = rulegen.grow(frame, target, algorithm="cart", prune="none", min_leaf=120).rules
    usual, rare = tree.classes
    riskiest = sorted(tree.rules, key=lambda rule: -(tree.rate(rule, rare) or 0))[:_RULES]
    rules = tuple(replace(rule, outcome=rare) for rule in riskiest)
    return replace(tree, rules=rules, default=replace(tree.default, outcome=usual))


def _megabytes(process: int) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return int(next(line for line in lines if "VmRSS" in line).split()[1]) / 1000


def _after_reading(page: Page, path: Path, frame: pl.DataFrame) -> float:
    """Seconds from a table that is read to a usable page. Only one process can tell those."""
    read = opened(frame, FileOptions())
    # The command has built its parser of rule text before it reads the table.
    rulegen.load(path)
    start = perf_counter()
    server = PageServer(open_workbench(path, read))  # type: ignore[arg-type]
    Thread(target=server.run, daemon=True).start()
    page.goto(server.address)
    spent = perf_counter() - start
    page.wait_for_timeout(_SETTLING)
    server.stop()
    return spent


def _measure(page: Page, rules: rulegen.Rules, frame: pl.DataFrame, folder: Path) -> None:
    rules.save(path := folder / "policy.rules")
    frame.write_csv(data := folder / "rows.csv")
    peer = seconds(partial(rules.evaluate, frame), 3)
    kind = f"{len(rules.rules)} {'bins' if rules.scale else 'rules'}"

    def show(work: str, spent: float) -> None:
        print_row(kind, work, f"{1000 * spent:.0f}", f"{spent / peer:.2g}")

    def step(selector: str, value: str | None = None) -> float:
        spent: float = page.evaluate(_STEP, [selector, value])
        return spent

    def edit() -> float:
        return step(".slider [name=value]", str(next(values)))

    show("The first page, from a table that is read", _after_reading(page, path, frame))
    rule, bound = next(
        (rule, test.high)
        for rule in rules.rules
        for test in rule.conditions
        if isinstance(test, Range) and test.high and not test.low
    )
    limit: Any = bound.value
    values, start = count(round(limit) - 1, -1), perf_counter()
    arguments = [sys.executable, "-m", "rulegen", "edit", str(path), str(data), "--quiet"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as command:
        assert command.stdout
        page.goto(command.stdout.readline().strip())
        show("The first page, from the command's start", perf_counter() - start)
        step(f"#rule-{rule.id} a.whole")
        show("An edit at once, while the learners load", edit())
        tab = "tree" if rules.scale else "suggestions"
        show(f"The {tab} tab straight after that", step(f"nav a[href*='tab={tab}']"))
        step("nav a[href*='tab=rules']")
        early, before = [edit() for _ in range(_EDITS // 2)], _megabytes(command.pid)
        late = [edit() for _ in range(_EDITS // 2)]
        show("An edit, median", median(early + late))
        show("An edit, 99th percentile", float(np.quantile(early + late, 0.99)))
        growth = f"{_megabytes(command.pid) - before:+.0f} MB"
        print_row(kind, f"Memory after {len(late)} more edits", growth, "")
        if not rules.scale:
            show("Suggested rules and conditions", step("nav a[href*='tab=suggestions']"))
            show("tune's edits, the first time", step("[name=share]", "10"))
            show("tune's edits, for another limit", step("[name=share]", "12"))
        command.kill()


def main() -> None:
    frame = _large_table()
    target, sample = frame.columns[-1], frame.head(30_000)
    card = rulegen.fit(sample, target, policy="points", max_terms=_RULES, derive=False)
    print_header("Rules", "Step", "Milliseconds", "Ratio to `evaluate`")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rules in _riskiest_leaves(sample, target), card:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            _measure(page, rules, frame, Path(folder))


if __name__ == "__main__":
    main()
