"""From a table to a rule set, from top to bottom.

A `TableSource` gives the rows and counts, from memory or from an engine. All else is the same.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from rulegen.learn.classic import classic_rules, emphasised
from rulegen.learn.costs import Costs
from rulegen.learn.keeping import Kept
from rulegen.learn.monotone import mended, require_monotone, training_loss, trends_of
from rulegen.learn.patterns import chosen_on_all_rows
from rulegen.learn.sampling import for_sample, with_best_outcomes, without_small_rules
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.search import Search
from rulegen.learn.settings import Settings
from rulegen.learn.sources import MemorySource, TableSource
from rulegen.learn.summary import Summary, sampling_note
from rulegen.learn.tree.cases import Encoding
from rulegen.learn.validation import estimate_error
from rulegen.learn.withholding import without_private_values
from rulegen.measure.tallies import Tally, measured
from rulegen.rules.record import Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.table.training import TrainingSet


class Learned(NamedTuple):
    """If the rules came from a sample, `note` tells the user which parts of them did.

    `counts` are on all the rows, if learning has counted those already.
    """

    rule_set: RuleSet
    note: str | None = None
    counts: Tally | None = None


def fit_rules(source: TableSource, settings: Settings, estimate: bool) -> tuple[RuleSet, Summary]:
    """Learn the rules, measure them, and take out what a saved file should not show."""
    training, rows = source.training, Encoding(source.training)
    rule_set, note, counts = next(_as_promised(source, rows, settings, [settings.max_rules]))
    if rule_set.monotone:
        require_monotone(rule_set)
        note = " ".join(filter(None, [note, *(trend.in_words for trend in rule_set.monotone)]))
    on_rows_in_memory = settings if source.holds_all_rows else for_sample(settings, source.n_rows)
    held_out = estimate_error(rows, on_rows_in_memory, learn_within) if estimate else None
    summary = Summary.of(
        rule_set, training, counts or source.count(rule_set).tally, settings, held_out, note
    )
    return without_private_values(rule_set, training.rows), summary


def learn_within(
    rows: Encoding, settings: Settings, budgets: Iterable[int | None]
) -> Iterator[RuleSet]:
    """A rule set for each limit on the number of rules. They share the work on trees."""
    learned = _as_promised(MemorySource(rows.training), rows, settings, budgets)
    return (found.rule_set for found in learned)


def _as_promised(
    source: TableSource, rows: Encoding, settings: Settings, budgets: Iterable[int | None]
) -> Iterator[Learned]:
    """With the kept rules in front, and proved monotone."""
    trends, kept = trends_of(source.training, settings), None
    if isinstance(settings.keep, RuleSet):
        kept = Kept.of(settings.keep, source)
        trends = kept.with_trends(settings.keep.monotone, trends)
        settings, budgets = kept.settings_left(settings), map(kept.rules_left, budgets)
        if kept.left is None:
            alone = Learned(
                replace(kept.rule_set, monotone=trends), "The kept rules leave no rows."
            )
            yield from (alone for _ in budgets)
            return
        source, rows = kept.left, Encoding(kept.left.training)

    def complete(learned: RuleSet) -> RuleSet:
        return replace(kept.before(learned) if kept else learned, monotone=trends)

    for learned, note, counts in _learn(source, rows, settings, budgets, trends):
        if trends:
            goal = _goal(rows, settings, trends)
            floor = (
                replace(settings, min_rows=goal.least_rows) if source.holds_all_rows else settings
            )
            settle = partial(_settled_on_all_rows, source=source, settings=floor)
            learned = mended(learned, settle, complete, partial(training_loss, goal=goal))
        yield Learned(complete(learned), note) if trends or kept else Learned(learned, note, counts)


def _learn(
    source: TableSource,
    rows: Encoding,
    settings: Settings,
    budgets: Iterable[int | None],
    trends: tuple[Trend, ...],
) -> Iterator[Learned]:
    sample = source.sample(settings)
    if sample is None:
        yield from _from_rows(_goal(rows, settings, trends), budgets)
        return
    on_sample = for_sample(settings, source.n_rows)
    if settings.searches:
        # The sample proposes rules, and the counts of all rows choose among them.
        search = Search.of_forest(_goal(Encoding(sample), on_sample, trends))
        found = (chosen_on_all_rows(search.shortlist(most), most, source) for most in budgets)
    else:
        classic = _from_rows(_goal(Encoding(sample), on_sample, trends), budgets)
        found = ((learned.rule_set, False) for learned in classic)
    for rule_set, was_chosen_on_all in found:
        note = sampling_note(rule_set, sample.rows.count, source.n_rows, was_chosen_on_all)
        yield Learned(_settled_on_all_rows(rule_set, source, settings), note)


def _from_rows(goal: Goal, budgets: Iterable[int | None]) -> Iterator[Learned]:
    """By the search, or by a classic method whose rules the search cuts down to the limits."""
    settings, costs = goal.settings, goal.costs
    classic = None if settings.searches else classic_rules(emphasised(goal.cases, costs), settings)

    @cache
    def search() -> Search:
        return Search.of_rules(goal, classic) if classic else Search.of_forest(goal)

    for most_rules in budgets:
        rule_set, counts = classic.finish() if classic else None, None
        limits = replace(settings, max_rules=most_rules)
        if rule_set is None or not _is_within(rule_set, limits, goal.cases.training):
            rule_set, counts = search().drafts(most_rules).counted()
        # In a first-match list, the class of a rule changes no count.
        yield Learned(costs.applied_to(rule_set) if costs else rule_set, counts=counts)


def _settled_on_all_rows(rule_set: RuleSet, source: TableSource, settings: Settings) -> RuleSet:
    """With the statistics and best outcomes of all the rows, less the rules that have too few."""

    def measure(rules: RuleSet) -> RuleSet:
        tally, classes = source.count(rules)
        return measured(replace(rules, classes=classes), tally)

    rule_set = without_small_rules(rule_set, measure, settings.least_rows(source.n_rows))
    rule_set = with_best_outcomes(rule_set)
    if costs := Costs.of(source.training, settings):
        return costs.applied_to(rule_set)
    # In regression, the errors were summed against the sample's outcomes.
    return measure(rule_set) if rule_set.is_regression else rule_set


def _goal(rows: Encoding, settings: Settings, trends: tuple[Trend, ...]) -> Goal:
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
