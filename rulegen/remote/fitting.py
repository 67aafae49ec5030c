"""Learning from a remote table: candidates from a sample, and the rest from every row."""

from dataclasses import replace

import numpy as np

from rulegen.costs import Costs
from rulegen.learning import goal_of, learn_rules
from rulegen.remote.counting import count_remote
from rulegen.remote.patterns import chosen_on_all_rows
from rulegen.remote.sample import draw_sample
from rulegen.remote.source import Remote
from rulegen.rules.evaluation import ClassEvaluation, NumberEvaluation, evaluate
from rulegen.rules.ruleset import Policy, Rule, RuleSet
from rulegen.rules.statistics import Tally, measured
from rulegen.search.search import Search
from rulegen.settings import Settings
from rulegen.summary import Summary
from rulegen.table.options import ColumnOptions
from rulegen.validation import estimate_error


def fit_remote(
    remote: Remote, options: ColumnOptions, settings: Settings, estimate: bool
) -> tuple[RuleSet, Summary]:
    training, is_whole = draw_sample(remote, options, settings.seed)
    if is_whole:
        rule_set = learn_rules(training, settings)
        return rule_set, Summary.of(
            rule_set, training, settings, estimate_error(training, settings) if estimate else None
        )
    ((n_rows,),) = remote.database.run(f"SELECT COUNT(*) FROM {remote.source}").rows
    share = settings.least_rows(n_rows) / n_rows
    on_sample = replace(settings, min_rows=settings.min_rows and min(share, 0.999))
    chosen = None
    if settings.searches:
        shortlist = Search.of_forest(goal_of(training, on_sample)).shortlist()
        chosen = chosen_on_all_rows(shortlist, remote, options.weight) if shortlist.prices else None
        rule_set = (
            chosen
            or shortlist.drafts._replace(
                rules=shortlist.drafts.rules[: shortlist.n_listed]
            ).finish()
        )
    else:
        rule_set = learn_rules(training, on_sample)
    rule_set, counts = _counted(rule_set, remote, options.weight, settings)
    if rule_set.policy is Policy.FIRST:
        rule_set = _with_outcomes(
            rule_set,
            Costs.of(training, settings)
            if len(rule_set.classes) == len(training.classes)
            else None,
        )
    if rule_set.is_regression:
        # The errors were summed against the sample's outcomes.
        rule_set, counts = _counted(rule_set, remote, options.weight, settings)
    on_all = "The choice and order of the rules, their outcomes" if chosen else "The outcomes"
    on_all = "The" if rule_set.policy is Policy.VOTE else f"{on_all}, the"
    note = (
        f"Column types, {'candidate rules' if chosen else 'the rules'} and any estimate come from "
        "a sample of "
        f"{training.rows.count:,} rows. {on_all} statistics and the training error come from all "
        f"{counts.n_labelled:,}."
    )
    result = evaluate(rule_set, counts, rule_set.classes)
    assert isinstance(result, ClassEvaluation | NumberEvaluation)
    held_out = estimate_error(training, on_sample) if estimate else None
    summary = Summary.of(rule_set, training, settings, held_out)
    error = 1 - result.accuracy if isinstance(result, ClassEvaluation) else result.rmse
    return rule_set, replace(
        summary, rows=counts.n_labelled, training_error=error, notes=(*summary.notes, note)
    )


def _counted(
    rule_set: RuleSet, remote: Remote, weight: str | None, settings: Settings
) -> tuple[RuleSet, Tally]:
    """With exact statistics, and without the rules that these show to have too few rows."""
    while True:
        counts, classes = count_remote(rule_set, remote, rule_set.target, weight)
        rule_set = measured(replace(rule_set, classes=classes), counts)
        least = settings.least_rows(counts.n_labelled) if settings.min_rows else 0
        kept = [
            rule for rule in rule_set.rules if rule.statistics and rule.statistics.rows >= least
        ]
        if len(kept) == len(rule_set.rules):
            return rule_set, counts
        rule_set = replace(
            rule_set, rules=tuple(replace(rule, id=number) for number, rule in enumerate(kept, 1))
        )


def _with_outcomes(rule_set: RuleSet, costs: Costs | None) -> RuleSet:
    def best(rule: Rule) -> Rule:
        own = rule.statistics
        if not (own and own.rows):
            return rule
        return replace(
            rule,
            outcome=rule_set.classes[int(np.argmax(own.class_weights))]
            if own.mean is None
            else own.mean,
        )

    rule_set = replace(
        rule_set, rules=tuple(map(best, rule_set.rules)), default=best(rule_set.default)
    )
    return costs.applied_to(rule_set) if costs else rule_set
