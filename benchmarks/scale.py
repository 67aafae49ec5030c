"""How time and memory grow with the rows. Name the sections to run, or none for all."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rulegen
from benchmarks.exports import plain_case
from benchmarks.suite import print_row
from benchmarks.timing import beside, in_turns, main_table, peak_megabytes, run_sections
from rulegen.api.functions import prepare
from rulegen.support.threads import using_threads

_FIT = """
import time, polars, rulegen
rulegen.fit(polars.read_parquet({small!r}), "y")
if {path!r}:
    frame, start = polars.read_parquet({path!r}), time.perf_counter()
    rulegen.fit(frame, "y")
    print(time.perf_counter() - start)
"""
_PREDICT = """
from rulegen.cli.main import application
application()(["predict", {rules!r}, {rows!r}, "-o", {scored!r}], standalone_mode=False)
"""
_FIT_PARQUET = """
import time, rulegen
start = time.perf_counter()
# The plain CASE that checks the counts knows no derived values.
rulegen.fit({path!r}, "y", derive=False).save({rules!r})
print(time.perf_counter() - start)
"""


def fitting() -> None:
    frame = main_table(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            n_rows: str(Path(folder, f"{n_rows}.parquet")) for n_rows in (300, 100_000, 1_000_000)
        }
        for n_rows, path in paths.items():
            frame.head(n_rows).write_parquet(path)
        idle, _ = peak_megabytes(_FIT.format(small=paths[300], path=""))
        _, (tenth,) = peak_megabytes(_FIT.format(small=paths[300], path=paths[100_000]))
        peak, (whole,) = peak_megabytes(_FIT.format(small=paths[300], path=paths[1_000_000]))
    beside("`fit`, 1M rows", float(whole), "100,000 rows", float(tenth))
    beside(
        "Its peak memory above idle, table included", peak - idle, "The table as float64", 160, "MB"
    )


def reading() -> None:
    frame = main_table(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        rules, scored, small, large = (
            str(Path(folder, name)) for name in ("a.rules", "out.csv", "small.csv", "large.csv")
        )
        frame.write_csv(large)
        frame.head(100_000).write_csv(small)
        with using_threads():
            ours, theirs = in_turns(lambda: prepare(large, "y", {}), lambda: pl.read_csv(large))
        beside("Reading and typing a CSV, 1M × 20", ours, "polars' `read_csv`", theirs)
        rulegen.fit(frame.head(5_000), "y").save(rules)
        peaks = [
            peak_megabytes(_PREDICT.format(rules=rules, rows=rows, scored=scored))[0]
            for rows in (large, small)
        ]
        beside(
            "Peak memory of `rulegen predict`, 1M rows", peaks[0], "100,000 rows", peaks[1], "MB"
        )


def parquet() -> None:
    """The main table's clusters, drawn 20 million times."""
    import duckdb

    frame = main_table(20_500_000)
    unseen = frame.tail(500_000)
    with tempfile.TemporaryDirectory() as folder:
        path, saved = str(Path(folder, "rows.parquet")), str(Path(folder, "a.rules"))
        frame.head(20_000_000).write_parquet(path, compression="lz4")
        in_memory = rulegen.fit(frame.head(1_000_000), "y", derive=False)
        del frame
        peak, (spent,) = peak_megabytes(_FIT_PARQUET.format(path=path, rules=saved))
        rules = rulegen.load(saved)
        groups = duckdb.sql(
            f"SELECT {plain_case(rules)}, y, count(*) FROM read_parquet($path) GROUP BY ALL",
            params={"path": path},
        )
        ours = {
            (rule.id, label, count)
            for rule in rules.with_default
            if rule.statistics
            for label, count in zip(rules.classes, rule.statistics.class_weights, strict=True)
            if count
        }
        print_row(
            "Statistics of 20M rows equal a plain `GROUP BY`",
            ours == set(groups.fetchall()),
            "",
            "",
            "",
        )
    errors = [
        100 * float(np.mean(learned.predict(unseen) != unseen["y"].to_numpy()))
        for learned in (rules, in_memory)
    ]
    beside(
        f"Peak memory of `fit` on 20M rows of Parquet, in {float(spent):.0f} s",
        peak / 1000,
        "The limit",
        2,
        "GB",
    )
    beside("Its held-out error", errors[0], "In memory on 1M rows", errors[1], "%")


SECTIONS = {"fitting": fitting, "reading": reading, "parquet": parquet}

if __name__ == "__main__":
    run_sections(SECTIONS)
