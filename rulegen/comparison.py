"""Cross-validating the methods on one table."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.arrays import Floats, Ints, sums_by
from rulegen.errors import DataError
from rulegen.folds import deal_folds
from rulegen.learning import learn_rules
from rulegen.progress import tracked
from rulegen.settings import Settings
from rulegen.summary import row_losses
from rulegen.table.training import TrainingSet
from rulegen.tree.algorithms import ALGORITHMS, REGRESSION_ALGORITHMS

N_FOLDS = 10


@dataclass(frozen=True)
class MethodResult:
    """`error` is the share of held-out rows that were wrong or, in regression, their RMSE.

    `spread` is its standard deviation over the folds. Sizes are means, and time a median.
    """

    method: str
    error: float
    spread: float
    balanced_error: float | None
    rules: float
    conditions: float
    seconds: float


@dataclass(frozen=True)
class Comparison:
    """`baseline` is the error of always predicting the commonest class, or the mean."""

    rows: int
    folds: int
    is_regression: bool
    baseline: float
    methods: list[MethodResult]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Trial(NamedTuple):
    losses: Floats
    rules: int
    conditions: int
    seconds: float


def compare_methods(training: TrainingSet, settings: Settings) -> Comparison:
    n_folds = min(settings.folds or N_FOLDS, training.rows.count)
    if n_folds < 2:
        raise DataError("Cross-validation needs at least two rows, and there is one.")
    folds = deal_folds(training.outcomes, n_folds, settings.seed)
    common = replace(settings, folds=None)
    names = ALGORITHMS if training.classes else REGRESSION_ALGORITHMS
    methods = [(name, replace(common, algorithm=name)) for name in names]
    results = [_measure(*method, training, folds) for method in tracked(methods, "Methods")]
    baseline = _measure("baseline", replace(common, max_depth=0), training, folds)
    return Comparison(training.rows.count, n_folds, not training.classes, baseline.error, results)


def _measure(name: str, settings: Settings, training: TrainingSet, folds: Ints) -> MethodResult:
    trials = list(_trials(name, settings, training, folds))
    losses = np.empty(len(folds))
    losses[np.argsort(folds, kind="stable")] = np.concatenate([trial.losses for trial in trials])
    weights, power = training.weights, 1 if training.classes else 0.5

    def means_by(groups: Ints) -> Floats:
        sizes = sums_by(groups, weights)
        means: Floats = sums_by(groups, weights * losses)[sizes > 0] / sizes[sizes > 0]
        return means

    return MethodResult(
        name,
        error=float(np.average(losses, weights=weights) ** power),
        spread=float((means_by(folds) ** power).std(ddof=1)),
        balanced_error=float(means_by(training.outcomes).mean()) if training.classes else None,
        rules=float(np.mean([trial.rules for trial in trials])),
        conditions=float(np.mean([trial.conditions for trial in trials])),
        # The median leaves out the fold that loads or compiles the method's code.
        seconds=float(np.median([trial.seconds for trial in trials])),
    )


def _trials(name: str, settings: Settings, training: TrainingSet, folds: Ints) -> Iterator[_Trial]:
    for fold in tracked(range(folds.max() + 1), name):
        learning, start = training.take(np.flatnonzero(folds != fold)), time.perf_counter()
        rule_set = learn_rules(learning, settings)
        seconds = time.perf_counter() - start
        losses = row_losses(rule_set, training.take(np.flatnonzero(folds == fold)))
        yield _Trial(losses, len(rule_set.rules), rule_set.n_conditions, seconds)
