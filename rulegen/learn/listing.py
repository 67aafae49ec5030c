"""Rules for the least loss: by the search, or by a classic method that the search cuts to size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from rulegen.learn.classic import classic_rules, emphasised
from rulegen.learn.costs import Costs
from rulegen.learn.finding.quota import Quota
from rulegen.learn.patterns import chosen_on_all_rows
from rulegen.learn.sampling import for_sample, with_best_outcomes, without_small_rules
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.search import Search
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.sources import TableSource, counted_on
from rulegen.learn.summary import sampling_note
from rulegen.learn.tree.cases import Encoding
from rulegen.measure.tallies import Tally
from rulegen.rules.columns import Label
from rulegen.rules.record import Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.table.training import TrainingSet


class Learned(NamedTuple):
    """`counts` are on all the rows, if learning has counted those already.

    The rules keep to the `quota`, if there is one. They are risk bands if no rule paid by its
    class, and are then all to predict the `one_class`.
    """

    rule_set: RuleSet
    notes: tuple[str, ...] = ()
    counts: Tally | None = None
    quota: Quota | None = None
    one_class: Label | None = None

    @property
    def are_bands(self) -> bool:
        return self.one_class is not None


def lists_for(
    source: TableSource,
    rows: Encoding,
    settings: Settings,
    budgets: Iterable[Budget],
    trends: tuple[Trend, ...],
) -> Iterator[Learned]:
    sample = source.sample(settings)
    if sample is None:
        goal = goal_of(rows, settings, trends)
    else:
        goal = goal_of(Encoding(sample), for_sample(settings, source.n_rows), trends)

    def on_all_rows(rule_set: RuleSet, was_chosen_on_all: bool = False) -> Learned:
        sampled, exact = (
            "The rules",
            "The" if rule_set.policy.shares_rows else "Their outcomes, the",
        )
        if was_chosen_on_all:
            sampled = "Candidate rules"
            exact = "The choice and order of the rules, their outcomes, the"
        note = sampling_note(goal.cases.training.rows.count, source.n_rows, sampled, exact)
        return Learned(settled_on_all_rows(rule_set, source, settings), (note,))

    def best_of(search: Search, most_rules: int | None) -> Learned:
        if sample is None:
            return _at_cost(*search.drafts(most_rules).counted(), goal)
        # The sample proposes rules, and the counts of all rows choose among them.
        return on_all_rows(*chosen_on_all_rows(search.shortlist(most_rules), most_rules, source))

    if settings.searches:
        return _searched(goal, budgets, best_of)
    classic = _classic(goal, budgets)
    return classic if sample is None else (on_all_rows(learned.rule_set) for learned in classic)


def _searched(
    goal: Goal, budgets: Iterable[Budget], best_of: Callable[[Search, int | None], Learned]
) -> Iterator[Learned]:
    """Where every row would get one class, risk bands at least show how the rows differ."""
    search, settings = Search.of_forest(goal), goal.settings
    may_band = not (settings.objective or settings.keep or goal.cases.is_regression)
    for_bands = cache(search.for_bands)
    for most_rules, _ in budgets:
        learned = best_of(search, most_rules)
        if may_band and most_rules != 0 and not _tells_classes_apart(learned.rule_set):
            bands = best_of(for_bands(), most_rules)
            if bands.rule_set.rules:
                learned = bands._replace(one_class=learned.rule_set.default.outcome)
        yield learned


def _tells_classes_apart(rule_set: RuleSet) -> bool:
    return any(rule.outcome != rule_set.default.outcome for rule in rule_set.rules)


def _classic(goal: Goal, budgets: Iterable[Budget]) -> Iterator[Learned]:
    classic = classic_rules(emphasised(goal.cases, goal.costs), goal.settings)
    search = cache(partial(Search.of_rules, goal, classic))
    for most_rules, _ in budgets:
        rule_set, counts = classic.finish(), None
        if not _is_within(
            rule_set, replace(goal.settings, max_rules=most_rules), goal.cases.training
        ):
            rule_set, counts = search().drafts(most_rules).counted()
        yield _at_cost(rule_set, counts, goal)


def _at_cost(rule_set: RuleSet, counts: Tally | None, goal: Goal) -> Learned:
    # In a first-match list, the class of a rule changes no count.
    return Learned(goal.costs.applied_to(rule_set) if goal.costs else rule_set, counts=counts)


def settled_on_all_rows(rule_set: RuleSet, source: TableSource, settings: Settings) -> RuleSet:
    """With the statistics and best outcomes of all the rows, less the rules that have too few."""
    measure = partial(counted_on, source)
    rule_set = without_small_rules(rule_set, measure, settings.least_rows(source.n_rows))
    rule_set = with_best_outcomes(rule_set)
    if costs := Costs.of(source.training, settings):
        return costs.applied_to(rule_set)
    # In regression, the errors were summed against the sample's outcomes.
    return measure(rule_set) if rule_set.is_regression else rule_set


def goal_of(rows: Encoding, settings: Settings, trends: tuple[Trend, ...]) -> Goal:
    training = rows.training
    if settings.objective == "score" and not training.classes:
        raise OptionError(
            f"--objective score ranks by probability, but the target {training.target!r} is taken "
            "as a number. If it holds classes, use --task classification."
        )
    return Goal(rows.cases, settings, Costs.of(training, settings), trends)


def _is_within(rule_set: RuleSet, limits: Settings, training: TrainingSet) -> bool:
    if limits.max_rules is not None and len(rule_set.rules) > limits.max_rules:
        return False
    if limits.max_terms is not None and rule_set.n_terms > limits.max_terms:
        return False
    least_rows = limits.least_rows(training.rows.count) if limits.min_rows else 0
    return all(
        rule.n_conditions <= (limits.max_conditions or rule.n_conditions)
        and (rule.statistics.rows if rule.statistics else 0) >= least_rows
        for rule in rule_set.rules
    )
