"""Accuracy and size beside the peers. Name the sections to run, or none for all."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import rulegen
from benchmarks import suite
from benchmarks.suite import geometric_mean, print_header, print_row


def c45_tree_shape() -> None:
    """The tree of each whole table, beside J48's."""
    j48 = pl.read_csv(suite.DATA / "j48_full.csv").rows_by_key("dataset", named=True, unique=True)
    print_header("table", "same root", "leaves", "J48 leaves", "within 10%")
    n_alike = 0
    for name in suite.names():
        frame, theirs = suite.table(name), j48[name]
        tree = rulegen.grow(frame, frame.columns[-1], algorithm="c45")
        same_root = tree.root_column == theirs["root_attribute"]
        close = 10 * abs(tree.n_leaves - theirs["leaves"]) <= theirs["leaves"]
        n_alike += same_root and close
        print_row(name, same_root, tree.n_leaves, theirs["leaves"], close)
    print(f"\nSame root and leaves within 10%: {n_alike} of {len(suite.names())}")


def beside(tool: str, **options: Any) -> Callable[[], None]:
    def run() -> None:
        theirs, rows = suite.peer(tool), []
        measures = ("error_pct", "balanced_error_pct", "rules", "conditions")
        titles = ("error %", "balanced error %", "rules", "conditions")
        print_header("table", *(cell for title in titles for cell in (title, tool)))
        for result in suite.cross_validate(suite.names(), **options):
            ours = (result.error, result.balanced_error, result.rules, result.conditions)
            peers = [theirs[result.name][measure] for measure in measures]
            rows.append([cell for pair in zip(ours, peers, strict=True) for cell in pair])
            print_row(result.name, *rows[-1])
        columns = np.array(rows).T
        print_row("mean", *map(float, columns[:4].mean(axis=1)), *map(geometric_mean, columns[4:]))

    return run


SECTIONS = {
    "c45-shape": c45_tree_shape,
    "c45-tree": beside("j48", algorithm="c45", simplify="none"),
    "c45-rules": beside("j48", algorithm="c45"),
}


def main() -> None:
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}")
        SECTIONS[section]()


if __name__ == "__main__":
    main()
