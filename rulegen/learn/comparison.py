"""Cross-validating the methods on one table."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rulegen.learn.costs import Costs
from rulegen.learn.folds import deal_folds
from rulegen.learn.pipeline import learn_within
from rulegen.learn.settings import Settings
from rulegen.learn.tree.algorithms import ALGORITHMS, REGRESSION_ALGORITHMS
from rulegen.learn.tree.cases import Encoding
from rulegen.learn.validation import Trial, cross_validate, scores_of
from rulegen.support.errors import DataError
from rulegen.support.progress import tracked
from rulegen.table.training import TrainingSet

_BUDGETS = (0, 1, 2, 3, 5, 8, 12, 20, 50, 100)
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
    cost: float | None
    rules: float
    conditions: float
    terms: float
    seconds: float


@dataclass(frozen=True)
class Comparison:
    """`budgets` is the search under each `--max-rules` that makes a difference, from zero."""

    rows: int
    folds: int
    is_regression: bool
    methods: list[MethodResult]
    budgets: list[MethodResult]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def compare_methods(training: TrainingSet, settings: Settings) -> Comparison:
    n_folds = min(settings.folds or N_FOLDS, training.rows.count)
    if n_folds < 2:
        raise DataError("Cross-validation needs at least two rows, and there is one.")
    folds = deal_folds(training.outcomes, n_folds, settings.seed)
    parts, common = [folds == fold for fold in range(n_folds)], replace(settings, folds=None)
    costs = Costs.of(training, settings) if settings.cost else None
    rows, methods, budgets = Encoding(training), [], []
    names = ALGORITHMS if training.classes else REGRESSION_ALGORITHMS
    for name in tracked([None, *names], "Methods"):
        limits = () if name else _BUDGETS
        whole, *limited = cross_validate(
            rows, replace(common, algorithm=name), learn_within, parts, limits
        )
        methods.append(_result(name or "search", whole, costs))
        budgets += [
            _result(f"--max-rules {limit}", trials, costs)
            for limit, trials in zip(limits, limited, strict=True)
            if limit <= methods[0].rules
        ]
    return Comparison(training.rows.count, n_folds, not training.classes, methods, budgets)


def _result(method: str, trials: list[Trial], costs: Costs | None) -> MethodResult:
    scores = scores_of(trials, costs)
    return MethodResult(
        method,
        error=scores.error,
        spread=float(np.std([scores_of([trial], None).error for trial in trials], ddof=1)),
        balanced_error=scores.balanced_error,
        cost=scores.cost,
        rules=float(np.mean([len(trial.rule_set.rules) for trial in trials])),
        conditions=float(np.mean([trial.rule_set.n_conditions for trial in trials])),
        terms=float(np.mean([trial.rule_set.n_terms for trial in trials])),
        # The median leaves out the fold that loads or compiles the method's code.
        seconds=float(np.median([trial.seconds for trial in trials])),
    )
