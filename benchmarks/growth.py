"""Draw how a default fit's time and size grow with the rows, columns, categories and classes."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from matplotlib.ticker import NullFormatter

import rulegen
from benchmarks import suite
from benchmarks.timing import timed

_PICTURE = Path(__file__).parents[1] / "docs" / "growth.png"
_N_SEEDS = 3
_N_ROWS = 5_000


def first_rows(n_rows: int) -> pl.DataFrame:
    return suite.table("card-arrears").head(n_rows)


def with_noise_columns(n_columns: int) -> pl.DataFrame:
    frame = first_rows(_N_ROWS)
    noise = np.random.default_rng(0).random((_N_ROWS, n_columns - frame.width + 1)).round(3)
    return pl.DataFrame(noise).hstack(frame)


def with_random_codes(n_categories: int) -> pl.DataFrame:
    codes = np.random.default_rng(0).integers(n_categories, size=_N_ROWS)
    return pl.DataFrame({"code": [f"c{code}" for code in codes]}).hstack(first_rows(_N_ROWS))


def with_classes(n_classes: int) -> pl.DataFrame:
    """Each class is a cloud around a random point."""
    random = np.random.default_rng(0)
    labels = random.integers(n_classes, size=_N_ROWS)
    inputs = 3 * random.normal(size=(n_classes, 10))[labels] + random.normal(size=(_N_ROWS, 10))
    return pl.DataFrame(inputs.round(2)).with_columns(y=pl.Series([f"c{n}" for n in labels]))


PANELS: dict[str, tuple[Callable[[int], pl.DataFrame], tuple[int, int, int]]] = {
    "Rows of card-arrears": (first_rows, (100, 30_000, 24)),
    "Columns, of which 23 are real": (with_noise_columns, (24, 1_000, 10)),
    "Categories of a random column": (with_random_codes, (2, 4_000, 12)),
    "Classes": (with_classes, (2, 200, 12)),
}


def measure(frame: pl.DataFrame) -> tuple[float, float]:
    """The least CPU time, and the mean number of conditions."""
    fits = [
        timed(partial(rulegen.fit, frame, frame.columns[-1], seed=seed), time.process_time)
        for seed in range(_N_SEEDS)
    ]
    return min(seconds for _, seconds in fits), float(np.mean([r.n_conditions for r, _ in fits]))


def main() -> None:
    figure, axes = plt.subplots(2, len(PANELS), figsize=(12, 5), sharex="col", layout="constrained")
    for (above, below), (title, (table, steps)) in zip(axes.T, PANELS.items(), strict=True):
        counts = np.geomspace(*steps).round().astype(int).tolist()
        seconds, sizes = zip(*(measure(table(count)) for count in counts), strict=True)
        suite.print_header(title, "CPU seconds", "conditions")
        for row in zip(counts, seconds, sizes, strict=True):
            suite.print_row(*row)
        for panel, figures in ((above, seconds), (below, sizes)):
            panel.plot(counts, figures, marker="o", markersize=3, color="#0072b2")
            panel.set(xscale="log", ylim=(0, 1.1 * max(figures)))
        below.set_xlabel(title)
        below.xaxis.set_major_formatter("{x:,.0f}")
        below.xaxis.set_minor_formatter(NullFormatter())
    axes[0, 0].set_ylabel("CPU seconds")
    axes[1, 0].set_ylabel("Conditions")
    figure.savefig(_PICTURE, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    main()
