"""The learner of `--policy points`.

1. Choose the classes that get a score, and the scale.
2. Fit the bins and their whole points: `points/fitting.py` has those steps. Kept rules keep their
   points, and the new ones are fitted around them.
3. Count the card on the whole table, and calibrate its base, which soft labels, sampling and
   rounding may have put off. With the points held fixed, a logistic regression on the real outcomes
   finds the shift in log odds at which the probabilities add up to the real number of cases. The
   base moves by shift * step / ln(2), rounded, where `step` points double the odds. Several scores
   get a shift each. The base for a number is set so that the predictions add up to the real total.
4. Set the cut-off, by the costs of mistakes or by the limit of `--find`. With `--action`, set
   one for each action.
5. Prove that the card is monotone, and name the adverse class that its reasons explain.
"""

import math
from dataclasses import replace

from rulegen.learn.aims.classes import class_weights
from rulegen.learn.aims.quota import Quota
from rulegen.learn.learners.stated_scale import StatedScale
from rulegen.learn.learners.task import Learned, LearningTask
from rulegen.learn.points.balancing import balanced_card
from rulegen.learn.points.cut_off import at_least_cost, tiers_within, within
from rulegen.learn.points.fitting import ScorecardFitter
from rulegen.learn.promises.monotone import breaches_of, refuse_breaches
from rulegen.learn.search.goal import Goal
from rulegen.learn.settings import Budget
from rulegen.measure.calibration import recalibrated
from rulegen.measure.catches import rarest
from rulegen.measure.tallies import SUMS, Tally, predictions_of
from rulegen.rules.adverse import adverse_by_names, evident_adverse
from rulegen.rules.columns import Label
from rulegen.rules.points import adverse_of, scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_SCORES, Tier
from rulegen.support.errors import OptionError

# The summary has a note if the cut-off uses less than this share of the limit. It is a judgement.
_WELL_USED = 0.75
# If a bin has fewer than `--min-rows` in the whole table, the sample is asked for this many times
# as many. It is a judgement.
_MORE_ROWS = 1.25


class ScorecardLearner:
    def __init__(self, task: LearningTask) -> None:
        stated, task = StatedScale.of(task), _with_adverse(task)
        labels, kept = _labels(task), task.kept
        if labels[1:] and task.costs and not task.costs.are_by_class:
            raise OptionError(
                "With more than two classes, points can weigh only which class is missed. Give "
                "each mistake on one class the same --cost, or fit a list."
            )
        if task.quota and task.quota.tiers and (labels[1:] or not task.settings.action):
            raise OptionError(
                "A scorecard with actions needs a target of two classes, and an --action with its "
                "share for each cut-off."
            )
        self._task, self._labels, self._stated = task, labels, stated
        self._most_terms = (kept.settings_left(task.settings) if kept else task.settings).max_terms
        self._goal = task.goal(None if labels[1:] else labels[0])
        self._fitter = self._fitter_for(self._goal)

    def _fitter_for(self, goal: Goal) -> ScorecardFitter:
        kept = self._task.kept.rule_set if self._task.kept else None
        return ScorecardFitter(goal, self._labels, kept, self._stated.step, _adverse(self._task))

    def _with_enough_rows(self, most_rules: int | None) -> RuleSet:
        """The card, counted on the whole table. A sample can overrate the rows of a bin."""
        task, goal, fitter = self._task, self._goal, self._fitter
        while True:
            new = fitter.scorecard(most_rules, self._most_terms)
            card = task.source.measured(task.completed(new))
            bins = card.rules[len(card.rules) - len(new.rules) :]
            sizes = (one.statistics.rows for one in bins if one.statistics and one.votes)
            if min(sizes, default=task.least_rows) >= task.least_rows:
                return card
            more = math.ceil(_MORE_ROWS * goal.settings.least_rows(len(goal.cases.weights)))
            goal = replace(goal, settings=replace(goal.settings, min_rows=more))
            fitter = self._fitter_for(goal)

    def learn(self, budget: Budget) -> Learned:
        task, source, met = self._task, self._task.source, None
        most_rules, share = task.kept.budget_left(budget) if task.kept else budget
        card = self._with_enough_rows(most_rules)
        if card.is_regression:
            card = source.measured(balanced_card(card, source.count))
        card = self._stated.applied_to(recalibrated(card, source.count(card).tally, keep_step=True))
        card = at_least_cost(card, task.costs)
        tiers: tuple[Tier, ...] = ()
        if task.quota and task.quota.tiers:
            met = task.quota
            tiers = tiers_within(card, source.count(card).tally, met, task.is_final)
        elif task.quota:
            quota = task.quota.at_share(share)
            card, met = within(card, source.count(card).tally, quota, task.is_final)
        if not task.is_final:
            return Learned(card, quota=met, cut_offs=tiers)
        if task.trends:
            refuse_breaches(card, breaches_of(card))
        notes = task.sampling_notes("The points", "The cut-off, the")
        if tiers:
            return Learned(card, notes, met, cut_offs=tiers)
        notes += _unused_limit_notes(card, source.count(card).tally, met)
        is_binary = scale_of(card).cut_off is not None
        is_given = task.settings.adverse is not None or (
            task.kept and task.kept.given.adverse is not None
        )
        if is_binary and not is_given and (adverse := adverse_of(card)) is not None:
            card = replace(card, adverse=adverse)
            notes += (
                f"{adverse!r} is taken as the adverse class, which --reasons explains. "
                "If it is the other one, use --adverse.",
            )
        return Learned(card, notes, met)


def _unused_limit_notes(card: RuleSet, counts: Tally, quota: Quota | None) -> tuple[str, ...]:
    if not (quota and quota.max_share and card.rules):
        return ()
    flagged = [outcome == quota.label for outcome in predictions_of(card, counts)]
    sizes = counts.decided[:, SUMS:].sum(axis=1)
    if sizes[flagged].sum() >= _WELL_USED * quota.max_share * sizes.sum():
        return ()
    return (
        "Many rows share the next total down, so the cut-off leaves much of the limit unused. A "
        "higher --max-terms gives finer totals.",
    )


def _adverse(task: LearningTask) -> Label | None:
    """Of two classes, the one that was given as adverse or evidently is."""
    training = task.source.training
    if len(training.classes) != 2:
        return None
    if task.adverse is not None:
        return task.adverse
    if task.quota and task.quota.tiers:
        named = adverse_by_names(training.classes, training.target)
        return task.quota.label if named is None else named
    return evident_adverse(training.classes, training.target, list(class_weights(training)))


def _with_adverse(task: LearningTask) -> LearningTask:
    """`--base-odds` speaks of the adverse class, so that must be known before the fit."""
    training = task.source.training
    if task.settings.base_odds is None or task.adverse is not None or len(training.classes) != 2:
        return task
    if (adverse := _adverse(task)) is None:
        raise OptionError(
            "--base-odds counts others to one of the adverse class, and it is not clear which that "
            f"is. Add --adverse with {' or '.join(map(repr, training.classes))}."
        )
    return replace(task, adverse=adverse)


def _labels(task: LearningTask) -> tuple[Label | None, ...]:
    """The classes that get a score.

    Of two, it is the favourable one under `--base-odds`, or else the one to find, or the rarer.
    """
    training, classes = task.source.training, task.source.training.classes
    if training.amount:
        raise OptionError(
            "--amount cannot go with --policy points, whose totals rank by chance alone."
        )
    if len(classes) == 1 or len(classes) > MOST_SCORES:
        raise OptionError(
            f"--policy points needs a number or from 2 to {MOST_SCORES} classes, but "
            f"{training.target!r} has {len(classes):,}."
        )
    labels: tuple[Label | None, ...] = classes or (None,)
    if task.settings.base_odds is not None:
        labels = tuple(label for label in classes if label != task.adverse)
    elif len(classes) == 2:
        labels = (task.quota.label if task.quota else rarest(classes, class_weights(training)),)
    if not task.kept:
        return labels
    theirs = tuple(score.label for score in scale_of(task.kept.rule_set).scores)
    if set(theirs) != set(labels) and len(theirs) + len(labels) > 2:
        raise OptionError(
            f"The kept points are for {', '.join(map(repr, theirs))}, but this fit needs them "
            f"for {', '.join(map(repr, labels))}."
        )
    return theirs
