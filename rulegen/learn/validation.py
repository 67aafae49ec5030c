"""Learning without some of the rows, and measuring on those."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rulegen.learn.costs import Costs
from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.splitting import Plan, Split, plan_for, time_tested
from rulegen.learn.summary import Estimate
from rulegen.learn.tree.cases import Cases, Encoding
from rulegen.learn.trials import Trial, catch_of, error_interval, optimism_of, scores_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows
from rulegen.support.progress import tracked
from rulegen.support.threads import in_parallel
from rulegen.table.training import TrainingSet

_FEWEST_ROWS = 10
# So many held-out rows measure an error well enough, so a large table leaves some folds untried.
_ENOUGH_HELD_OUT = 10_000
# A catch needs so many cases of its class among them.
_ENOUGH_CASES = 1_000
_N_FOLDS = 5
# One fit of a small table cannot keep several threads busy, so its folds are learned side by side.
_CELLS_OF_A_SMALL_TABLE = 100_000

# Gives a rule set for each budget.
Learner = Callable[[Encoding, Settings, Iterable[Budget]], Iterator[RuleSet]]


def cross_validate(
    rows: Encoding, settings: Settings, learn: Learner, plan: Plan, budgets: Sequence[Budget]
) -> list[list[Trial]]:
    """For each budget, a trial on each split."""
    splits = tracked(plan.splits, "Folds")
    by_split = [_tried(rows, settings, learn, plan, split, budgets) for split in splits]
    return [list(trials) for trials in zip(*by_split, strict=True)]


def _tried(
    rows: Encoding,
    settings: Settings,
    learn: Learner,
    plan: Plan,
    split: Split,
    budgets: Sequence[Budget],
) -> list[Trial]:
    learning, held_out = rows.take(split.learned), rows.training.take(split.tested)
    start = time.perf_counter()
    return [
        Trial.of(rule_set, held_out, plan.clusters[split.tested], time.perf_counter() - start)
        for rule_set in learn(learning, settings, budgets)
    ]


def estimate_error(
    rule_set: RuleSet, rows: Encoding, settings: Settings, learn: Learner, clustering: float | None
) -> Estimate | None:
    """For rules that were learned with these settings. None if there are too few rows to spare."""
    training, n_rows = rows.training, rows.training.rows.count
    if n_rows < _FEWEST_ROWS:
        return None
    sought, enough = None, _ENOUGH_HELD_OUT
    if rule_set.sought:
        sought = training.classes.index(rule_set.sought.label)
        enough = max(enough, _ENOUGH_CASES * n_rows // int((training.outcomes == sought).sum()))
    order = training.time or time_tested(rule_set, training)
    plan, budgets = plan_for(training, _N_FOLDS, settings.seed, order, enough), [settings.budget]
    if n_rows * max(len(training.columns), len(training.classes)) <= _CELLS_OF_A_SMALL_TABLE:
        trials = in_parallel(
            lambda split: _tried(rows, settings, learn, plan, split, budgets)[0], plan.splits
        )
    else:
        (trials,) = cross_validate(rows, settings, learn, plan, budgets)
    costs = Costs.of(training, settings)
    baseline = scores_of([_without_rules(training, split) for split in plan.splits], costs)
    if costs:
        # The cheapest single answer is seldom the commonest class.
        cheapest = [_without_rules(training, split, costs) for split in plan.splits]
        baseline = replace(baseline, cost=scores_of(cheapest, costs).cost)
    return Estimate(
        plan.method,
        scores_of(trials, costs),
        baseline,
        error_interval(trials),
        None if sought is None else catch_of(trials, sought, bool(training.amount)),
        optimism_of(trials, clustering or 1),
    )


def _without_rules(training: TrainingSet, split: Split, costs: Costs | None = None) -> Trial:
    bare = replace(training, columns=(), rows=Rows({}, training.rows.count))
    cases = Cases.encode(bare.take(split.learned))
    shares = cases.class_weights / cases.total_weight
    answer = (
        training.classes[int(shares.argmax())]
        if training.classes
        else cases.target_value(shares[1])
    )
    rule_set = Drafts([], answer, cases).finish()
    return Trial.of(costs.applied_to(rule_set) if costs else rule_set, bare.take(split.tested))
