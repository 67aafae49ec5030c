"""Cross-validating the methods on one table."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from rulegen.learn.aims.costs import Costs
from rulegen.learn.aims.quota import ROUND_SHARES, Quota
from rulegen.learn.estimates.splitting import ValidationPlan, plan_for, time_tested
from rulegen.learn.estimates.trials import Trial, catch_of, scores_of
from rulegen.learn.estimates.validation import cross_validate
from rulegen.learn.learners.choice import learn_within
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.summary import HeldOutCatch
from rulegen.learn.tree.algorithms import ALGORITHMS, REGRESSION_ALGORITHMS
from rulegen.learn.tree.cases import Encoding
from rulegen.rules.columns import Label
from rulegen.rules.scale import MOST_SCORES
from rulegen.support.errors import DataError
from rulegen.support.progress import tracked
from rulegen.table.training import TrainingSet

_BUDGETS = (0, 1, 2, 3, 5, 8, 12, 20, 50, 100)
# With --find, each of these numbers of rules is tried at the round shares near the class's own.
_FEW_RULES, _SHARES_BELOW, _SHARES_ABOVE = (1, 2, 3, 5, 8), 2, 2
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
    log_loss: float | None
    rules: float
    conditions: float
    terms: float
    seconds: float


@dataclass(frozen=True)
class CatchResult:
    """What `--find` gave on held-out rows under two limits. Sizes are means over the folds."""

    max_share: float
    max_rules: int
    catch: HeldOutCatch
    rules: float
    conditions: float


@dataclass(frozen=True)
class Comparison:
    """`budgets` is the search under each `--max-rules` that makes a difference, from zero.

    With `--find` there are `catches` of the class `sought` in the place of those and the `methods`.
    `validation` tells in words how the rows were held out.
    """

    rows: int
    folds: int
    is_regression: bool
    methods: list[MethodResult]
    budgets: list[MethodResult]
    validation: str
    sought: Label | None = None
    catches: list[CatchResult] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def compare_methods(training: TrainingSet, settings: Settings) -> Comparison:
    n_folds, n_rows = min(settings.folds or N_FOLDS, training.rows.count), training.rows.count
    if n_folds < 2:
        raise DataError("Cross-validation needs at least two rows, and there is one.")
    encoding, common, time = Encoding(training), replace(settings, folds=None), training.time
    quota = Quota.of(training, settings, is_whole=True)
    if not time and any(column.is_moment for column in training.columns):
        time = time_tested(next(learn_within(encoding, common, [common.budget])), training)
    plan = plan_for(training, n_folds, settings.seed, time)
    result = Comparison(n_rows, len(plan.folds), not training.classes, [], [], plan.method)
    if quota:
        return replace(result, sought=quota.label, catches=_catches(encoding, common, plan, quota))
    costs = Costs.of(training, settings) if settings.cost else None
    names = ALGORITHMS if training.classes else REGRESSION_ALGORITHMS
    for name in tracked([None, *names], "Methods"):
        limits = () if name else _BUDGETS
        budgets = [common.budget, *map(Budget, limits)]
        whole, *limited = cross_validate(encoding, replace(common, algorithm=name), plan, budgets)
        result.methods.append(_result(name or "search", whole, costs))
        result.budgets.extend(
            _result(f"--max-rules {limit}", trials, costs)
            for limit, trials in zip(limits, limited, strict=True)
            if limit <= result.methods[0].rules
        )
    if (
        len(training.classes) != 1
        and len(training.classes) <= MOST_SCORES
        and (not costs or costs.are_by_class)
    ):
        points = replace(common, policy="points")
        (trials,) = cross_validate(encoding, points, plan, [common.budget])
        result.methods.append(_result("points", trials, costs))
    return result


def _catches(
    encoding: Encoding, settings: Settings, plan: ValidationPlan, quota: Quota
) -> list[CatchResult]:
    training, middle = encoding.training, ROUND_SHARES.index(quota.max_share)
    shares = ROUND_SHARES[max(middle - _SHARES_BELOW, 0) : middle + _SHARES_ABOVE + 1]
    limits = [(rules, share) for share in shares for rules in _FEW_RULES]
    tried = cross_validate(encoding, settings, plan, [Budget(*pair) for pair in limits])
    return [
        CatchResult(
            share,
            rules,
            catch_of(trials, training.classes.index(quota.label), bool(training.amount)),
            float(np.mean([len(trial.rule_set.rules) for trial in trials])),
            float(np.mean([trial.rule_set.n_conditions for trial in trials])),
        )
        for (rules, share), trials in zip(limits, tried, strict=True)
    ]


def _result(method: str, trials: list[Trial], costs: Costs | None) -> MethodResult:
    scores, errors = scores_of(trials, costs), [scores_of([trial], None).error for trial in trials]
    return MethodResult(
        method,
        error=scores.error,
        spread=float(np.std(errors, ddof=min(len(errors) - 1, 1))),
        balanced_error=scores.balanced_error,
        cost=scores.cost,
        log_loss=scores.log_loss,
        rules=float(np.mean([len(trial.rule_set.rules) for trial in trials])),
        conditions=float(np.mean([trial.rule_set.n_conditions for trial in trials])),
        terms=float(np.mean([trial.rule_set.n_terms for trial in trials])),
        # The median leaves out the fold that loads or compiles the method's code.
        seconds=float(np.median([trial.seconds for trial in trials])),
    )
