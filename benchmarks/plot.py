"""Draw error against size, for the methods in the benchmarks page and for the peers."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator

from benchmarks import suite

DOCS = Path(__file__).parents[1] / "docs"
# Those that were measured on every table.
PEERS = {
    "c50_rules": "C5.0 rules",
    "c50_tree": "C5.0 tree",
    "j48": "J48",
    "rpart": "rpart",
    "sklearn": "scikit-learn",
}
# A row of the page's summary: the section, its mean error, and its conditions.
SUMMARY_ROW = re.compile(r"^\| `([\w-]+)` \|[^|]+\| ([\d.]+) \|[^|]+\|[^|]+\| ([\d.]+) \|$", re.M)


def main() -> None:
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    ours = {name: (float(size), float(error)) for name, error, size in SUMMARY_ROW.findall(page)}
    theirs = {}
    for tool, name in PEERS.items():
        rows = suite.peer(tool).values()
        size = suite.geometric_mean([row["conditions"] for row in rows])
        theirs[name] = size, float(np.mean([row["error_pct"] for row in rows]))
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    for label, points, colour, marker, offset in (
        ("peers", theirs, "#d55e00", "s", (0, -14)),
        ("rulegen", ours, "#0072b2", "o", (0, 6)),
    ):
        sizes, errors = zip(*points.values(), strict=True)
        axes.scatter(sizes, errors, color=colour, label=label, marker=marker)
        for name, point in points.items():
            axes.annotate(
                name, point, offset, textcoords="offset points", ha="center", color=colour
            )
    axes.set(xscale="log", xlabel="Conditions (geometric mean)", ylabel="Mean error, %")
    axes.set_title("27 tables, ten folds each. Lower left is better.")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.08)
    axes.legend()
    figure.savefig(DOCS / "error-against-size.png", dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
