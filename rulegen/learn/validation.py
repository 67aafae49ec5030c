"""Learning without some of the rows, and measuring on those."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.learn.costs import Costs
from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.folds import deal_folds
from rulegen.learn.settings import Settings
from rulegen.learn.summary import Estimate, Scores
from rulegen.learn.tree.cases import Cases, Encoding
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.support.arrays import Flags, Floats, Ints, sums_by
from rulegen.support.progress import tracked
from rulegen.support.threads import in_parallel
from rulegen.table.training import TrainingSet

_FEWEST_ROWS = 10
# So many held-out rows measure an error well enough, so a large table leaves some folds untried.
_ENOUGH_HELD_OUT = 10_000
_N_FOLDS = 5
# One fit of a small table cannot keep several threads busy, so its folds are learned side by side.
_CELLS_OF_A_SMALL_TABLE = 100_000

# Gives a rule set for each limit on the number of rules.
Learner = Callable[[Encoding, Settings, Iterable[int | None]], Iterator[RuleSet]]


class Trial(NamedTuple):
    """Rules, and how they did on held-out rows.

    `likelihood` is the probability that the rules gave to each row's actual class.
    """

    rule_set: RuleSet
    seconds: float
    actual: Floats | Ints
    weights: Floats
    predicted: Floats | Ints
    likelihood: Floats

    @classmethod
    def of(cls, rule_set: RuleSet, held_out: TrainingSet, seconds: float = 0) -> "Trial":
        decisions, actual = decide(rule_set, held_out.rows), held_out.outcomes
        if rule_set.is_regression:
            return cls(
                rule_set, seconds, actual, held_out.weights, decisions.prediction, np.empty(0)
            )
        by_rule = np.array([rule_set.probabilities(rule) for rule in rule_set.with_default])
        likelihood = by_rule[decisions.positions, actual]
        return cls(rule_set, seconds, actual, held_out.weights, decisions.labels, likelihood)


def cross_validate(
    rows: Encoding,
    settings: Settings,
    learn: Learner,
    parts: list[Flags],
    budgets: Sequence[int] = (),
) -> list[list[Trial]]:
    """A trial on each part: for the settings as they are, and then for each `--max-rules`."""
    by_part = [_tried(rows, settings, learn, part, budgets) for part in tracked(parts, "Folds")]
    return [list(trials) for trials in zip(*by_part, strict=True)]


def _tried(
    rows: Encoding, settings: Settings, learn: Learner, part: Flags, budgets: Sequence[int] = ()
) -> list[Trial]:
    learning = rows.take(np.flatnonzero(~part))
    held_out = rows.training.take(np.flatnonzero(part))
    start = time.perf_counter()
    rule_sets = learn(learning, settings, [settings.max_rules, *budgets])
    return [Trial.of(rule_set, held_out, time.perf_counter() - start) for rule_set in rule_sets]


def scores_of(trials: list[Trial], costs: Costs | None) -> Scores:
    actual, weights, predicted, likelihood = (
        np.concatenate(column) for column in zip(*(trial[2:] for trial in trials), strict=True)
    )

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    if trials[0].rule_set.is_regression:
        return Scores(mean((predicted - actual) ** 2) ** 0.5)
    wrong, sizes = predicted != actual, sums_by(actual, weights)
    return Scores(
        mean(wrong),
        balanced_error=float(
            (sums_by(actual, weights * wrong)[sizes > 0] / sizes[sizes > 0]).mean()
        ),
        log_loss=mean(-np.log(likelihood)),
        cost=mean(costs.stated[actual, predicted]) if costs else None,
    )


def estimate_error(rows: Encoding, settings: Settings, learn: Learner) -> Estimate | None:
    """None if there are too few rows to spare any."""
    training, outcomes = rows.training, rows.training.outcomes
    if len(outcomes) < _FEWEST_ROWS:
        return None
    folds = deal_folds(outcomes, _N_FOLDS, settings.seed)
    n_tried = min(max(round(_N_FOLDS * _ENOUGH_HELD_OUT / len(outcomes)), 1), _N_FOLDS)
    parts = [folds == fold for fold in range(n_tried)]
    method = f"{_N_FOLDS}-fold cross-validation"
    if n_tried < _N_FOLDS:
        method = f"{np.count_nonzero(folds < n_tried):,} held-out rows"
    costs = Costs.of(training, settings)
    if len(outcomes) * max(len(training.columns), len(training.classes)) <= _CELLS_OF_A_SMALL_TABLE:
        trials = in_parallel(lambda part: _tried(rows, settings, learn, part)[0], parts)
    else:
        (trials,) = cross_validate(rows, settings, learn, parts)
    plain = [_without_rules(training, part) for part in parts]
    baseline = scores_of(plain, costs)
    if costs:
        # The cheapest single answer is seldom the commonest class.
        cheapest = [
            Trial.of(costs.applied_to(trial.rule_set), training.take(np.flatnonzero(part)))
            for trial, part in zip(plain, parts, strict=True)
        ]
        baseline = replace(baseline, cost=scores_of(cheapest, costs).cost)
    return Estimate(method, scores_of(trials, costs), baseline)


def _without_rules(training: TrainingSet, part: Flags) -> Trial:
    bare = replace(training, columns=(), rows=Rows({}, training.rows.count))
    cases = Cases.encode(bare.take(np.flatnonzero(~part)))
    shares = cases.class_weights / cases.total_weight
    answer = (
        training.classes[int(shares.argmax())]
        if training.classes
        else cases.target_value(shares[1])
    )
    return Trial.of(Drafts([], answer, cases).finish(), bare.take(np.flatnonzero(part)))
