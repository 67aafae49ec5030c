"""The steps around the learner of a first-match list. Every fit but a scorecard's takes them.

1. With `--keep`, the kept rules take their rows, and their part of each limit.
2. The inner learner learns a list from the rows that are left, which by default are all.
3. With `--monotone`, that list is mended until the whole list is proved monotone.
4. If the rules are risk bands of one class, they and the default are all set to predict it.
5. Any kept rules are put in front.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rulegen.learn.learners.task import Learned, Learner, LearningTask
from rulegen.learn.promises.monotone import breaches_of, mended, refuse_breaches, training_loss
from rulegen.learn.search.goal import Goal
from rulegen.learn.settings import Budget
from rulegen.learn.sources.recounting import recounted, without_small_rules
from rulegen.learn.tree.cases import Encoding
from rulegen.logic.trends import Breach
from rulegen.rules.ruleset import RuleSet


class FirstMatchLearner:
    def __init__(self, task: LearningTask, inner: Callable[[LearningTask], Learner]) -> None:
        if kept := task.kept:
            # The loss is chosen on the whole table, and not on the rows that are left.
            settings = replace(kept.settings_left(task.settings), loss=task.loss_name)
            quota = task.quota and task.quota.with_kept(kept.rule_set, task.is_final)
            task = replace(task, settings=settings, quota=quota)
            if kept.left:
                task = replace(task, source=kept.left, encoding=Encoding(kept.left.training))
        self._task, self._inner = task, None if kept and not kept.left else inner(task)

    def learn(self, budget: Budget) -> Learned:
        task, kept, counts = self._task, self._task.kept, None
        # Actions have no probabilities to put in order, and are proved once they are in place.
        gives_actions = task.quota and task.quota.tiers
        if kept:
            budget = kept.budget_left(budget)
        if self._inner:
            learned = self._inner.learn(budget)
            mends = task.trends and not gives_actions
            rule_set, breaches = self._mended(learned) if mends else (learned.rule_set, [])
            if kept and task.is_final:
                counts = kept.counts_before(task.source.count(rule_set).tally)
        else:
            assert kept
            rule_set = replace(kept.rule_set, rules=())
            learned = Learned(rule_set, ("The kept rules leave no rows.",), task.quota)
            breaches = breaches_of(task.completed(rule_set))
        if (label := learned.band_class) is not None:
            # A small band may favour another class by luck, which the search has ruled out.
            *bands, default = (replace(rule, outcome=label) for rule in rule_set.with_default)
            rule_set = replace(rule_set, rules=tuple(bands), default=default)
        whole = task.completed(rule_set)
        if task.is_final and not gives_actions:
            refuse_breaches(whole, breaches)
        return learned._replace(rule_set=whole, counts=counts)

    def _mended(self, learned: Learned) -> tuple[RuleSet, list[Breach]]:
        """Mend the list at the least loss or, under `--find`, with the fewest cases missed."""
        task, settings = self._task, self._task.settings
        if learned.are_bands:
            settings = replace(settings, objective="score")
        goal = Goal(task.encoding.cases, settings, task.costs)
        # Without --min-rows, a changed rule must still have the search's default number of rows.
        least_rows = task.least_rows if settings.min_rows else goal.least_rows
        if (quota := learned.quota) is None:
            settle = partial(recounted, source=task.source, least_rows=least_rows, costs=task.costs)
            loss = partial(training_loss, goal=goal)
            return mended(learned.rule_set, settle, task.completed, loss)

        def missed(rule_set: RuleSet) -> float:
            return -quota.figures(rule_set)[1] if quota.allows(rule_set) else math.inf

        recount = partial(without_small_rules, source=task.source, least_rows=least_rows)
        return mended(learned.rule_set, recount, task.completed, missed)
