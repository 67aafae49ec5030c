"""The benchmark tables, their fixed folds, and the results that the peers had on them."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as selectors
from numpy.typing import NDArray

import rulegen

DATA = Path(os.environ.get("RULEGEN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def names(kind: str = "classification") -> list[str]:
    found = sorted(path.stem for path in (DATA / kind).glob("*.csv"))
    if not found:
        raise SystemExit(f"There are no tables in {DATA / kind}. Set RULEGEN_DATA.")
    return found


def business_names() -> list[str]:
    return sorted([*names("business"), "credit-g", "telco-churn"])


@cache
def table(name: str) -> pl.DataFrame:
    """The target is the last column."""
    return pl.read_csv(next(DATA.glob(f"*/{name}.csv")), infer_schema_length=None)


def one_hot(frame: pl.DataFrame) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The inputs and the class numbers, as scikit-learn takes them."""
    inputs = frame.drop(frame.columns[-1]).to_dummies(selectors.string())
    labels = frame.to_series(-1).rank("dense").cast(pl.Int64) - 1
    return inputs.to_numpy().astype(np.float32), labels.to_numpy()


def fold_numbers(name: str) -> NDArray[np.int64]:
    return np.loadtxt(DATA / "folds" / f"{name}.txt", dtype=np.int64)


def split(name: str, fold: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows to learn from, and those that the fold holds out."""
    frame, held_out = table(name), fold_numbers(name) == fold
    return frame.filter(~held_out), frame.filter(held_out)


def folds(name: str) -> list[int]:
    return sorted(set(fold_numbers(name).tolist()))


def peer(tool: str, results: str = "peers.csv") -> dict[str, dict[str, Any]]:
    rows = pl.read_csv(DATA / results).filter(pl.col("tool") == tool).to_dicts()
    return {row["dataset"]: row for row in rows}


@dataclass(frozen=True)
class OutOfFold:
    """Out-of-fold answers in the table's order, and sizes as means over the folds."""

    name: str
    actual: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: NDArray[np.float64]
    rules: float
    most_rules: int
    conditions: float

    @property
    def error(self) -> float:
        return float(100 * np.mean(self.actual != self.predicted))

    @property
    def balanced_error(self) -> float:
        wrong = self.actual != self.predicted
        return float(100 * np.mean([wrong[self.actual == c].mean() for c in set(self.actual)]))

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.actual - self.predicted) ** 2)))


def cross_validate(tables: Sequence[str], **options: Any) -> Iterator[OutOfFold]:
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {
            name: [pool.submit(_fit_fold, name, fold, options) for fold in folds(name)]
            for name in tables
        }
        for name, fits in jobs.items():
            predicted, probabilities, rules, conditions = zip(
                *(job.result() for job in fits), strict=True
            )
            back = np.argsort(np.argsort(fold_numbers(name), kind="stable"))
            yield OutOfFold(
                name,
                table(name).to_series(-1).to_numpy(),
                np.concatenate(predicted)[back],
                np.concatenate(probabilities)[back],
                float(np.mean(rules)),
                max(rules),
                float(np.mean(conditions)),
            )


def _fit_fold(name: str, fold: int, options: dict[str, Any]) -> tuple[Any, ...]:
    learning, new = split(name, fold)
    rules = rulegen.fit(learning, new.columns[-1], **options)
    decisions = rules.decide(new)
    last_class = decisions.probabilities[:, -1] if rules.classes else decisions.confidence
    return decisions.prediction, last_class, len(rules.rules), rules.n_conditions


def geometric_mean(values: Sequence[float]) -> float:
    """A size below 1 counts as 1, so that an empty rule set cannot flatter the mean."""
    return float(np.exp(np.log(np.maximum(values, 1)).mean()))


def run_sections(sections: Mapping[str, Callable[[ProcessPoolExecutor], None]]) -> None:
    """Those that the command line names, or else all."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for section in sys.argv[1:] or sections:
            sections[section](pool)


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")
