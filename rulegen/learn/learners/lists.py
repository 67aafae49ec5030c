"""The default learner: a first-match list with the least loss.

1. The search finds the list: `search/search.py` has its steps. If the user names a classic method,
   that makes the rules instead, and the search only cuts them down to the size limits.
2. If the search had only a sample, it also names some runners-up. The counts of the whole table
   then choose and order the rules, and give their outcomes.
3. If the list is hardly better than one class for all rows, it tells the user little. The search
   then runs again on the same trees under log loss, which gives risk bands. They replace a list
   whose rules all predict one class, and go below any other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.learners.shortlists import chosen_on_all_rows
from rulegen.learn.learners.task import Learned, LearningTask
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.search import Search
from rulegen.learn.settings import Budget
from rulegen.learn.sources.recounting import (
    numbered,
    recounted,
    without_small_rules,
)
from rulegen.learn.sources.steadying import with_steady_outcomes
from rulegen.measure.tallies import saved_class_weights
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.collector import collector_paused
from rulegen.support.threads import cached_property

# A list must avoid this share of the mistakes that the commoner class alone would make in training.
# It is a judgement.
LEAST_SAVING = 0.15
# Bands that go below a list make it longer, so their penalties are this many times the usual ones.
_CAUTION_BELOW = 2


@dataclass(frozen=True, eq=False)
class ListLearner:
    task: LearningTask

    def learn(self, budget: Budget) -> Learned:
        settings, most_rules = self.task.settings, budget.rules
        if not settings.searches:
            return self._classic_within(most_rules)
        learned = self._best_of(self._search, most_rules)
        label = learned.rule_set.default.outcome
        may_band = not (settings.objective or settings.keep or learned.rule_set.is_regression)
        if may_band and most_rules != 0 and all(r.outcome == label for r in learned.rule_set.rules):
            bands = self._best_of(self._search_for_bands, most_rules)
            if bands.rule_set.rules:
                return bands._replace(are_bands=True, band_class=label)
        elif may_band and most_rules != 0 and self._saves_little(learned.rule_set):
            return self._with_bands_below(learned, most_rules)
        return learned

    def _with_bands_below(self, learned: Learned, most_rules: int | None) -> Learned:
        """Divide the default's rows into bands, as far as the limits allow. They keep its class."""
        rule_set, most_terms = learned.rule_set, self.task.settings.max_terms
        found = self._best_of(self._search_for_bands_below, most_rules).rule_set.rules
        bands = [replace(band, outcome=rule_set.default.outcome) for band in found]
        least_rows = self.task.least_rows if self.task.settings.min_rows else self._goal.least_rows
        sizes = (rule.statistics.rows for rule in rule_set.rules if rule.statistics)
        least_rows = min([least_rows, *sizes])

        def with_rules(rules: Sequence[Rule]) -> RuleSet:
            return replace(rule_set, rules=numbered(rules))

        # A band that repeats one of the list's rules is left without rows.
        longer = with_rules([*rule_set.rules, *bands])
        rules = without_small_rules(longer, self.task.source, least_rows).rules[:most_rules]
        for count in range(len(rules), len(rule_set.rules), -1):
            if most_terms is None or with_rules(rules[:count]).n_terms <= most_terms:
                longer = self.task.source.measured(with_rules(rules[:count]))
                return learned._replace(rule_set=longer, are_bands=True)
        return learned

    def _saves_little(self, rule_set: RuleSet) -> bool:
        """Whether a list of two classes makes nearly as many mistakes as the commoner one would."""
        if len(rule_set.classes) != 2 or self.task.costs:
            return False
        weights = saved_class_weights(rule_set)
        return bool(weights.min(axis=1).sum() > (1 - LEAST_SAVING) * weights.sum(axis=0).min())

    @cached_property
    def _goal(self) -> Goal:
        return self.task.goal()

    @cached_property
    def _classic(self) -> Drafts:
        from rulegen.learn.learners.classic import classic_rules, emphasised

        return classic_rules(emphasised(self._goal.cases, self._goal.costs), self._goal.settings)

    @cached_property
    def _search(self) -> Search:
        if self.task.settings.searches:
            return Search.of_forest(self._goal)
        return Search.of_rules(self._goal, self._classic)

    @cached_property
    def _search_for_bands(self) -> Search:
        return self._search.for_bands()

    @cached_property
    def _search_for_bands_below(self) -> Search:
        return self._search.for_bands(_CAUTION_BELOW)

    def _best_of(self, search: Search, most_rules: int | None) -> Learned:
        task, loss = self.task, self.task.loss_name
        if task.sample:
            rule_set, was_chosen_on_all = chosen_on_all_rows(search, most_rules, task.source)
            return self._recounted(replace(rule_set, loss=loss), was_chosen_on_all)
        rule_set = self._measured(search.drafts(most_rules))
        return Learned(with_steady_outcomes(rule_set, task.source) if loss else rule_set)

    @collector_paused()
    def _classic_within(self, most_rules: int | None) -> Learned:
        rule_set, limits = self._measured(self._classic), self._goal.settings
        least_rows = limits.least_rows(self._classic.cases.training.rows.count)
        sizes = [(len(rule_set.rules), most_rules)]
        if limits.max_terms is not None or limits.max_conditions is not None:
            sizes += [(rule_set.n_terms, limits.max_terms)]
            sizes += [(rule.n_conditions, limits.max_conditions) for rule in rule_set.rules]
        n_rows = (rule.statistics.rows for rule in rule_set.rules if rule.statistics)
        is_too_long = any(most is not None and size > most for size, most in sizes)
        if is_too_long or (limits.min_rows and any(n < least_rows for n in n_rows)):
            rule_set = self._measured(self._search.drafts(most_rules))
        return self._recounted(rule_set) if self.task.sample else Learned(rule_set)

    def _measured(self, drafts: Drafts) -> RuleSet:
        """With statistics and the cheapest outcomes, on the rows that they were learned from."""
        task, costs = self.task, self._goal.costs
        if task.sample:
            rule_set = drafts.finish()
        else:
            rule_set = task.source.measured(replace(drafts.unmeasured(), loss=task.loss_name))
        return costs.applied_to(rule_set) if costs else rule_set

    def _recounted(self, rule_set: RuleSet, was_chosen_on_all: bool = False) -> Learned:
        """Rules from a sample, with the statistics and outcomes of the whole table."""
        task = self.task
        sampled = "The rules"
        exact = "The" if rule_set.policy.shares_rows else "Their outcomes, the"
        if was_chosen_on_all:
            sampled = "Candidate rules"
            exact = "The choice and order of the rules, their outcomes, the"
        rule_set = recounted(rule_set, task.source, task.least_rows, task.costs)
        return Learned(rule_set, task.sampling_notes(sampled, exact))
