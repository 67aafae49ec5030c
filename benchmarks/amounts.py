"""Cards and lists for amounts and counts, on the fixed folds. Name sections, or none for all."""

import logging
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as selectors

import rulegen
from benchmarks import suite
from benchmarks.timing import in_turns

# The column of the years of cover, in the table that has one.
_EXPOSURE = "exposure"
# One claim makes up most of this table's variance, so its R² says nothing.
_JUDGED_BY_RANK = "injury-cost"
_FITS: dict[str, dict[str, Any]] = {
    "Card, 20 terms": {"policy": "points"},
    "Card, 40 terms": {"policy": "points", "max_terms": 40},
    "List": {},
}

# Held-out rows often fall in a neutral bin, and a note for each fold would bury the figures.
logging.getLogger("rulegen").disabled = True


def _fitted(frame: pl.DataFrame, options: dict[str, Any]) -> rulegen.Rules:
    exposure = _EXPOSURE if _EXPOSURE in frame.columns else None
    return rulegen.fit(frame, frame.columns[-1], exposure=exposure, **options)


def _trial(name: str, options: dict[str, Any], fold: int) -> tuple[list[float], str]:
    from scipy.stats import spearmanr
    from sklearn.metrics import r2_score

    learning, new = suite.split(name, fold)
    rules, actual = _fitted(learning, options), new.to_series(-1).to_numpy()
    expected = rules.predict(new) * (new[_EXPOSURE].to_numpy() if rules.exposure else 1)
    figures = [r2_score(actual, expected), spearmanr(actual, expected)[0], rules.n_terms]
    return figures, str(rules.loss)


def quality(pool: ProcessPoolExecutor) -> None:
    """Means over the folds, but the most terms of any fold."""
    peers = [suite.peer(tool, "peers_amounts.csv") for tool in ("linear", "lightgbm")]
    for title, options in _FITS.items():
        suite.print_header(title, "R²", "Rank", "Terms", "Loss", "Linear R²", "LightGBM R²")
        judged = []
        for name in suite.names("amounts"):
            trial = partial(_trial, name, options)
            figures, losses = zip(*pool.map(trial, suite.folds(name)), strict=True)
            r2, rank, _ = np.mean(figures, axis=0)
            theirs = [peer[name]["r2"] for peer in peers]
            chosen = ", ".join(f"{loss} {count}" for loss, count in Counter(losses).most_common())
            most_terms = max(one[-1] for one in figures)
            cells = f"{r2:.3f}", f"{rank:.3f}", most_terms, chosen, *(f"{x:.3f}" for x in theirs)
            suite.print_row(name, *cells)
            judged += [[r2, *theirs]] * (name != _JUDGED_BY_RANK)
        ours, *means = (f"{figure:.4f}" for figure in np.mean(judged, axis=0))
        suite.print_row(f"Mean without {_JUDGED_BY_RANK}", ours, "", "", "", *means)


def speed(_: ProcessPoolExecutor) -> None:
    """CPU time, as a ratio to LightGBM's default fit."""
    from lightgbm import LGBMRegressor

    suite.print_header("Table", "LightGBM, s", *_FITS)
    ratios = []
    for name in suite.names("amounts"):
        frame = suite.table(name)
        inputs = frame.with_columns(selectors.string().cast(pl.Categorical)).to_pandas()
        peer = partial(LGBMRegressor(verbose=-1).fit, inputs, inputs.pop(frame.columns[-1]))
        fits = (partial(_fitted, frame, options) for options in _FITS.values())
        theirs, *ours = in_turns(peer, *fits, repeats=5, clock=time.process_time)
        ratios.append([seconds / theirs for seconds in ours])
        suite.print_row(name, theirs, *ratios[-1])
    suite.print_row("Geometric mean", "", *map(geometric_mean, zip(*ratios, strict=True)))


if __name__ == "__main__":
    suite.run_sections({"quality": quality, "speed": speed})
