"""Time every command and its Python call, for each policy, at one size and at ten times it.

Name any of the dimensions, policies and commands to run only those, as in
`python -m benchmarks.commands rows ensemble predict`. It needs Linux, for a process's peak memory.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import rulegen
from benchmarks.suite import print_header, print_row
from benchmarks.timing import timed
from benchmarks.workloads import TARGET, Workload, for_lightgbm

POLICIES = ("list", "vote", "points", "ensemble")
_FITTED_WITH: dict[str, tuple[str, Any]] = {
    "list": ("policy", "first"),
    "vote": ("algorithm", "c50"),
    "points": ("policy", "points"),
}
# The smaller size in each dimension, as rows, columns and rules.
SIZES = {"rows": (20_000, 20, 50), "columns": (5_000, 20, 50), "rules": (5_000, 20, 100)}
# An ensemble has this many leaves for each rule of the other policies.
_LEAVES_FOR_A_RULE = 9.3
# Quicker work is repeated for about this long, and its shortest run counts.
_SECONDS_OF_REPEATS = 0.5
_MOST_REPEATS = 5
_FOUND_SOMETHING = 1
# A process's peak memory starts at its parent's size, so this small one starts each command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss, file=sys.stderr)
"""


class Job(NamedTuple):
    name: str
    arguments: list[str]
    call: Callable[[], object]
    peer: tuple[str, Callable[[], object]] | None = None


def learning_jobs(work: Workload) -> Iterator[Job]:
    from lightgbm import LGBMClassifier
    from sklearn.tree import DecisionTreeClassifier

    table, named = work.table, ["--target", TARGET]

    def boost() -> object:
        return LGBMClassifier(verbose=-1).fit(*for_lightgbm(pl.read_csv(table)))

    def one_tree() -> object:
        frame = pl.read_csv(table)
        inputs = frame.drop(TARGET).to_dummies(pl.selectors.string())
        return DecisionTreeClassifier().fit(inputs, frame[TARGET])

    if work.policy != "ensemble":
        name, value = _FITTED_WITH[work.policy]
        arguments = ["fit", table, *named, f"--{name}", value, "--no-estimate"]
        call: Callable[[], object] = partial(rulegen.fit, table, TARGET, **{name: value})
        yield Job("fit", arguments, call, ("LightGBM", boost))
    if work.policy == "list":
        call = partial(rulegen.fit, table, TARGET, algorithm="c45")
        arguments = ["fit", table, *named, "--algorithm", "c45", "--no-estimate"]
        yield Job("fit-c45", arguments, call, ("LightGBM", boost))
        call = partial(rulegen.grow, table, TARGET)
        yield Job("tree", ["tree", table, *named], call, ("scikit-learn", one_tree))
        # It fits each method on each fold, so it gets a tenth of the rows.
        few = replace(work, n_rows=work.n_rows // 10).table
        call = partial(rulegen.compare, few, TARGET, folds=3)
        yield Job("compare", ["compare", few, *named, "--folds", "3"], call)


def using_jobs(work: Workload) -> Iterator[Job]:
    rules, saved, table, out = work.rules, work.saved, work.table, str(work.path(".out"))
    is_ensemble = work.policy == "ensemble"

    def boosted() -> object:
        return work.model.predict_proba(for_lightgbm(pl.read_csv(table))[0])

    scoring = ("LightGBM", boosted) if is_ensemble else None
    yield Job("predict", ["predict", saved, table, "-o", out], lambda: rules.decide(table), scoring)
    for name in ("evaluate", "refresh", "report", "check", "verify"):
        named = [TARGET] * (name in ("evaluate", "refresh", "report"))
        call = partial(getattr(rules, name), table, *named)
        yield Job(name, [name, saved, table, *["--target", TARGET] * bool(named)], call)
    yield Job("explain", ["explain", saved, table, "--row", "7"], lambda: rules.explain(table, 7))
    edited = rulegen.load(work.edited)
    yield Job("diff", ["diff", saved, work.edited, table], lambda: rules.diff(edited, table))
    if work.policy == "list":
        arguments = ["tune", saved, table, "--target", TARGET, "--find", "bad"]
        call = partial(rules.tune, table, TARGET, find="bad", max_share=0.1)
        yield Job("tune", [*arguments, "--max-share", "0.1"], call)


def jobs_without_rows(work: Workload) -> Iterator[Job]:
    rules, saved, edited = work.rules, work.saved, rulegen.load(work.edited)
    yield Job("load", ["export", saved, "--to", "text"], partial(rulegen.load, saved))
    yield Job("check-proof", ["check", saved], rules.check)
    yield Job("diff-proof", ["diff", saved, work.edited], partial(rules.diff, edited))
    for name in ("sql", "dbt", "dbt_schema", "python", "numpy", "javascript", "java", "json"):
        table = {"table": "loans"} if name.startswith("dbt") else {}
        arguments = ["export", saved, "--to", name, *["--table", "loans"] * bool(table)]
        yield Job(f"export-{name}", arguments, partial(rules.export, name, **table))
    if work.policy == "ensemble":
        yield Job("import", ["import", work.foreign], partial(rulegen.from_booster, work.foreign))
    elif work.policy != "vote":
        sql = Path(work.foreign).read_text(encoding="utf-8")
        yield Job("import", ["import", work.foreign], partial(rulegen.from_sql, sql))


def jobs(work: Workload, dimension: str) -> Iterator[Job]:
    yield from (jobs_without_rows if dimension == "rules" else learning_jobs)(work)
    yield from using_jobs(work)


def shortest(call: Callable[[], object]) -> float:
    runs = [timed(call)[1]]
    while sum(runs) < _SECONDS_OF_REPEATS and len(runs) < _MOST_REPEATS:
        runs.append(timed(call)[1])
    return min(runs)


def run_command(arguments: list[str]) -> tuple[float, float]:
    """Its seconds by the clock, and its peak memory in MB."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, "-m", "rulegen", *arguments]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    status, seconds, kilobytes = done.stderr.split()[-3:]
    if int(status) not in (0, _FOUND_SOMETHING):
        raise SystemExit(f"rulegen {' '.join(arguments)}: {done.stderr}")
    return float(seconds), int(kilobytes) * 1024 / 1e6


def measure(dimension: str, policy: str, folder: Path, names: set[str]) -> None:
    n_rows, n_columns, n_rules = SIZES[dimension]
    if policy == "ensemble":
        n_rules = round(SIZES["rules"][2] * _LEAVES_FOR_A_RULE)
    small = Workload(folder, policy, n_rows, n_columns, n_rules)
    large = replace(small, **{f"n_{dimension}": 10 * getattr(small, f"n_{dimension}")})
    for pair in zip(jobs(small, dimension), jobs(large, dimension), strict=True):
        job = pair[1]
        # verify takes a long time, and has no work that depends on the columns that no rule tests.
        if (names and job.name not in names) or (dimension, job.name) == ("columns", "verify"):
            continue
        if job.name in ("fit", "fit-c45", "tree", "compare", "tune"):
            # The first call loads the compiled loops.
            pair[0].call()
        calls = [shortest(one.call) for one in pair]
        runs, peaks = zip(*(run_command(one.arguments) for one in pair), strict=True)
        peer, beside = job.peer or ("Reading", partial(pl.read_csv, large.table))
        figures = (f"{x:.3g} | {x / first:.1f}" for first, x in (calls, runs, peaks))
        print_row(policy, job.name, *figures, peer, f"{calls[1] / shortest(beside):.3g}")


def main() -> None:
    asked = set(sys.argv[1:])
    names = asked - SIZES.keys() - set(POLICIES)
    with tempfile.TemporaryDirectory() as folder:
        for dimension in [one for one in SIZES if one in asked] or SIZES:
            print_header(
                f"Ten times the {dimension}",
                *("Work", "Python, s", "Growth", "Command, s", "Growth", "Peak MB", "Growth"),
                *("Beside", "Ratio"),
            )
            for policy in [one for one in POLICIES if one in asked] or POLICIES:
                measure(dimension, policy, Path(folder), names)


if __name__ == "__main__":
    main()
