"""Bringing rules that came from a sample, or that were edited, into line with the whole table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rulegen.learn.aims.costs import Costs
from rulegen.learn.sources.source import TableSource
from rulegen.learn.sources.steadying import with_steady_outcomes
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet


def numbered(rules: Iterable[Rule], first: int = 1) -> tuple[Rule, ...]:
    return tuple(replace(rule, id=number) for number, rule in enumerate(rules, first))


def without_small_rules(rule_set: RuleSet, source: TableSource, least_rows: int) -> RuleSet:
    """Measure the rules, and drop those that decide fewer than `least_rows` rows.

    The rest are measured again after each round, since later rules inherit a dropped rule's rows.
    """
    while True:
        rule_set = source.measured(rule_set)
        kept = [r for r in rule_set.rules if r.statistics and r.statistics.rows >= least_rows]
        if len(kept) == len(rule_set.rules):
            return rule_set
        rule_set = replace(rule_set, rules=numbered(kept))


def recounted(
    rule_set: RuleSet, source: TableSource, least_rows: int, costs: Costs | None
) -> RuleSet:
    """Drop the rules that are too small, and give each other one its best outcome on all rows."""
    rule_set = _with_best_outcomes(without_small_rules(rule_set, source, least_rows))
    if rule_set.loss:
        rule_set = with_steady_outcomes(rule_set, source)
    if costs:
        return costs.applied_to(rule_set)
    # In regression the statistics hold errors, which were summed against the old outcomes.
    return source.measured(rule_set) if rule_set.is_regression else rule_set


def _with_best_outcomes(rule_set: RuleSet) -> RuleSet:
    """Each rule predicts what its statistics favour, if it alone decides those rows."""
    if rule_set.policy.shares_rows:
        return rule_set

    def with_best_outcome(rule: Rule) -> Rule:
        statistics = rule.statistics
        if not (statistics and statistics.rows):
            return rule
        if statistics.mean is not None:
            return replace(rule, outcome=statistics.mean)
        return replace(rule, outcome=rule_set.classes[int(np.argmax(statistics.class_weights))])

    *rules, default = map(with_best_outcome, rule_set.with_default)
    return replace(rule_set, rules=tuple(rules), default=default)
