"""Time as a ratio to a peer in the same run. Name the sections to run, or none for all."""

import compileall
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

import rulegen
from benchmarks import suite
from benchmarks.timing import beside, in_turns, main_table, run_sections, running, seconds, timed

_C50_SCRIPT = """
library(C50)
given <- commandArgs(TRUE)
rows <- read.csv(given[1], stringsAsFactors = TRUE, na.strings = "")
last <- ncol(rows)
model <- C5.0(rows[, -last], factor(rows[[last]]), rules = given[2] == "rules")
cat(regmatches(model$output, regexpr("Time: [0-9.]+", model$output)), "\\n")
if (length(given) > 2) {
    unseen <- read.csv(given[3])
    cat("Error:", mean(predict(model, unseen[, -last]) != unseen[[last]]), "\\n")
}
"""
_PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"


def c50(frame: pl.DataFrame, kind: str, unseen: pl.DataFrame | None = None) -> list[float]:
    """The seconds that the original prints, and its error. NaN where R is absent."""
    if not shutil.which("Rscript"):
        print("Left out C5.0: there is no Rscript on the PATH.", file=sys.stderr)
        return [np.nan, np.nan]
    with tempfile.TemporaryDirectory() as folder:
        script, rows, others = (Path(folder, name) for name in ("fit.R", "rows.csv", "others.csv"))
        script.write_text(_C50_SCRIPT)
        frame.write_csv(rows)
        if unseen is not None:
            unseen.write_csv(others)
        command = ["Rscript", str(script), str(rows), kind, *[str(others)] * (unseen is not None)]
        printed = subprocess.check_output(command, text=True)
    return [float(figure) for figure in re.findall(r"(?:Time|Error): ([0-9.]+)", printed)]


def full_trees(n_rows: int) -> None:
    from lightgbm import LGBMClassifier
    from sklearn.tree import DecisionTreeClassifier

    frame = main_table(n_rows)
    inputs, labels = frame.drop("y").to_numpy(order="c"), frame["y"].to_numpy()
    options: rulegen.GrowOptions = {"algorithm": "cart", "criterion": "gain", "prune": "none"}
    n_leaves = rulegen.grow(frame, "y", **options).n_leaves
    tree, work = DecisionTreeClassifier(criterion="entropy", random_state=0), f"{n_rows:,} rows"
    booster = LGBMClassifier(n_estimators=1, num_leaves=n_leaves, min_child_samples=1, verbose=-1)
    grown, fitted, theirs, boosted = in_turns(
        lambda: rulegen.grow(frame, "y", **options),
        lambda: rulegen.fit(frame, "y"),
        lambda: tree.fit(inputs, labels),
        lambda: booster.fit(inputs, labels),
        repeats=3 if n_rows < 1_000_000 else 1,
    )
    beside(f"Full tree, {work}", grown, "scikit-learn", theirs)
    beside(f"Full tree, {work}", grown, "LightGBM", boosted)
    beside(f"`fit`, {work}", fitted, "scikit-learn's full tree", theirs)
    if n_rows == 1_000_000:
        rules = rulegen.fit(frame.head(50_000), "y", max_rules=50)
        ours = seconds(lambda: rules.predict(frame))
        beside(
            f"`predict`, {len(rules.rules)} rules, 1M rows",
            ours,
            "scikit-learn",
            seconds(lambda: tree.predict(inputs)),
        )


def pruned_trees() -> None:
    frame = main_table(200_000)
    theirs = c50(frame, "tree")[0]
    for name in ("c45", "c50"):
        ours = seconds(lambda name=name: rulegen.grow(frame, "y", algorithm=name))  # type: ignore[misc]
        beside(f"Pruned `{name}` tree, 200,000 rows", ours, "C5.0 tree", theirs)


def default_fit() -> None:
    whole = main_table(250_000)
    frame, unseen = whole.head(200_000), whole.tail(50_000)
    rulegen.fit(frame.head(20_000), "y")
    (rules, ours), (theirs, their_error) = (
        timed(lambda: rulegen.fit(frame, "y")),
        c50(frame, "rules", unseen),
    )
    error = np.mean(rules.predict(unseen) != unseen["y"].to_numpy())
    beside(
        f"`fit`, 200,000 rows: error {error:.2%}", ours, f"C5.0 rules: {their_error:.2%}", theirs
    )


def other_tables() -> None:
    random, mixed = np.random.default_rng(0), main_table(50_000)
    cut = [
        pl.format("band {}", (pl.col(name).rank("min") - 1) * 8 // mixed.height).alias(name)
        for name in mixed.columns[:8]
    ]
    mixed = mixed.with_columns(cut).with_columns(
        pl.when(pl.Series(random.random(mixed.height) > 0.1)).then(name).alias(name)
        for name in mixed.columns[:-1]
    )
    tables = {
        "adult": suite.table("adult"),
        "letter": suite.table("letter"),
        "50,000 rows with categories and gaps": mixed,
    }
    for name, frame in tables.items():
        ours = seconds(lambda frame=frame: rulegen.fit(frame, frame.columns[-1]))  # type: ignore[misc]
        theirs = median(c50(frame, "rules")[0] for _ in range(3))
        beside(f"`fit`, {name}", ours, "C5.0 rules", theirs)


def c45_on_adult() -> None:
    from sklearn.tree import DecisionTreeClassifier

    adult = suite.table("adult")
    inputs, labels = suite.one_hot(adult)
    theirs = seconds(lambda: DecisionTreeClassifier(random_state=0).fit(inputs, labels), 3)
    beside(
        "`c45` tree, adult",
        seconds(lambda: rulegen.grow(adult, "income", algorithm="c45"), 3),
        "scikit-learn, one-hot",
        theirs,
    )
    beside(
        "`c45` rules, adult",
        seconds(lambda: rulegen.fit(adult, "income", algorithm="c45"), 3),
        "scikit-learn, one-hot",
        theirs,
    )


def starting() -> None:
    # As after an ordinary installation.
    compileall.compile_dir(Path(rulegen.__file__).parent, quiet=1)
    command = str(Path(sys.executable).with_name("rulegen"))
    with tempfile.TemporaryDirectory() as folder:
        rules = str(Path(folder, "penguins.rules"))
        rulegen.fit(_PENGUINS, "species").save(rules)
        ours, theirs = in_turns(
            running(command, "export", rules, "--to", "sql"),
            running(sys.executable, "-c", "import numpy, jinja2, lark"),
        )
        beside("`rulegen export`", ours, "Importing numpy, jinja2 and lark", theirs)


SECTIONS = {
    "tree": lambda: full_trees(200_000),
    "tree-1m": lambda: full_trees(1_000_000),
    "pruned": pruned_trees,
    "fit": default_fit,
    "tables": other_tables,
    "c45": c45_on_adult,
    "starting": starting,
}

if __name__ == "__main__":
    run_sections(SECTIONS)
