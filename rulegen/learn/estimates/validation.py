"""Learning without some of the rows, and measuring on those."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from rulegen.learn.aims.costs import Costs
from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.estimates.splitting import Fold, ValidationPlan, plan_for, time_tested
from rulegen.learn.estimates.trials import (
    Trial,
    catch_of,
    error_interval,
    optimism_of,
    ranking_of,
    scores_of,
)
from rulegen.learn.learners.choice import learn_within
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.summary import Estimate
from rulegen.learn.tree.cases import Cases, Encoding
from rulegen.measure.cards.counts import is_binary_card
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows
from rulegen.support.progress import tracked
from rulegen.support.threads import in_parallel
from rulegen.table.training import TrainingSet

# These constants are judgements that trade time for precision.

# A table with fewer rows than this gets no estimate.
_FEWEST_ROWS = 10
# This many held-out rows measure an error well enough, so a large table leaves some folds untried.
_ENOUGH_HELD_OUT = 10_000
# Under `--find`, they must also hold this many rows of the sought class.
_ENOUGH_CASES = 1_000
_N_FOLDS = 5
# A card is tried beside a list for a number until so many rows have been held out. It is advised if
# its RMSE is below this share of the list's.
_ENOUGH_TO_COMPARE, _MUCH_LOWER = 1_000, 0.9
# One fit of a small table cannot keep several threads busy, so its folds are learned side by side.
_CELLS_OF_A_SMALL_TABLE = 100_000


def cross_validate(
    encoding: Encoding,
    settings: Settings,
    plan: ValidationPlan,
    budgets: Sequence[Budget],
    side_by_side: bool = False,
) -> list[list[Trial]]:
    """For each budget, a trial on each fold. The times mean little if folds run `side_by_side`."""

    def trials_on(fold: Fold) -> list[Trial]:
        learning, held_out = encoding.take(fold.learned), encoding.training.take(fold.tested)
        start = time.perf_counter()
        return [
            Trial.of(rule_set, held_out, plan.clusters[fold.tested], time.perf_counter() - start)
            for rule_set in learn_within(learning, settings, budgets)
        ]

    if side_by_side:
        by_fold = in_parallel(trials_on, plan.folds)
    else:
        by_fold = [trials_on(fold) for fold in tracked(plan.folds, "Folds")]
    return [list(trials) for trials in zip(*by_fold, strict=True)]


def estimate_error(
    rule_set: RuleSet, encoding: Encoding, settings: Settings, design_effect: float | None
) -> Estimate | None:
    """For rules that were learned with these settings. None if there are too few rows to spare."""
    training, n_rows = encoding.training, encoding.training.rows.count
    if n_rows < _FEWEST_ROWS:
        return None
    sought, enough = None, _ENOUGH_HELD_OUT
    if rule_set.sought:
        sought = training.classes.index(rule_set.sought.label)
        enough = max(enough, _ENOUGH_CASES * n_rows // int((training.outcomes == sought).sum()))
    order = training.time or time_tested(rule_set, training)
    plan = plan_for(training, _N_FOLDS, settings.seed, order, enough)
    is_small = n_rows * max(len(training.columns), len(training.classes)) <= _CELLS_OF_A_SMALL_TABLE
    (trials,) = cross_validate(encoding, settings, plan, [settings.budget], side_by_side=is_small)
    costs = Costs.of(training, settings)
    baseline = scores_of([_without_rules(training, fold) for fold in plan.folds], costs)
    if costs:
        # The cheapest single answer is seldom the commonest class.
        cheapest = [_without_rules(training, fold, costs) for fold in plan.folds]
        baseline = replace(baseline, cost=scores_of(cheapest, costs).cost)
    return Estimate(
        plan.method,
        scores_of(trials, costs),
        baseline,
        error_interval(trials),
        None if sought is None else catch_of(trials, sought, bool(training.amount)),
        optimism_of(trials, design_effect or 1),
        ranking_of(trials, design_effect or 1) if is_binary_card(rule_set) else None,
        _card_beside(trials, encoding, settings, plan) if rule_set.loss else None,
    )


def _card_beside(
    trials: list[Trial], encoding: Encoding, settings: Settings, plan: ValidationPlan
) -> float | None:
    """A default card's RMSE as a share of a list's on the same rows, if it is much lower."""
    if settings.policy == "points" or settings.keep or settings.algorithm:
        return None
    held_out = accumulate(len(fold.tested) for fold in plan.folds)
    n_folds = 1 + sum(count < _ENOUGH_TO_COMPARE for count in held_out)
    plan = plan._replace(folds=plan.folds[:n_folds])
    usual = replace(settings, policy="points", objective=None, max_conditions=None)
    usual = replace(usual, max_rules=None, max_terms=None)
    (cards,) = cross_validate(encoding, usual, plan, [usual.budget])
    of_card, of_list = (scores_of(some[:n_folds], None).error for some in (cards, trials))
    return of_card / of_list if of_card < _MUCH_LOWER * of_list else None


def _without_rules(training: TrainingSet, fold: Fold, costs: Costs | None = None) -> Trial:
    """The baseline's trial: every row gets the commonest class, the cheapest one, or the mean."""
    bare = replace(training, columns=(), operands=(), lets=(), rows=Rows({}, training.rows.count))
    cases = Cases.encode(bare.take(fold.learned))
    shares = cases.class_weights / cases.total_weight
    answer = (
        training.classes[int(shares.argmax())]
        if training.classes
        else cases.target_value(shares[1])
    )
    rule_set = Drafts([], answer, cases).finish()
    return Trial.of(costs.applied_to(rule_set) if costs else rule_set, bare.take(fold.tested))
