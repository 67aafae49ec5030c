"""Choosing among a shortlist of rules, from the counts of all the rows that they cover."""

from dataclasses import replace

import numpy as np

from rulegen.learn.search.grid import PASSES, Grid
from rulegen.learn.search.insertion import Pool
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.objectives import Objective
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.search import Shortlist
from rulegen.learn.search.selection import Selection
from rulegen.learn.sources import RULES_IN_A_WORD, Patterns, TableSource
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.table.training import TrainingSet

# The choice holds a weight for each pattern and class. These limits keep that within 320 MB.
MOST_PATTERNS = 2_000_000
_MOST_WEIGHTS = 40_000_000
# Counts of so many rows hold less noise, so a rule need save only this share as much on each.
_PRICE_ON_ALL_ROWS = 0.5


def chosen_on_all_rows(
    shortlist: Shortlist, most_rules: int | None, source: TableSource
) -> tuple[RuleSet, bool]:
    """The rules, and whether they were chosen on all rows.

    If the rows match the shortlist in too many different patterns to count, the list that was
    chosen on the sample is kept.
    """
    drafts, goal = shortlist.drafts, shortlist.goal
    rule_set, sample = drafts.finish(), goal.cases.training
    most = min(MOST_PATTERNS, _MOST_WEIGHTS // (len(sample.classes) or 2))
    patterns = source.patterns(rule_set, most) if rule_set.rules else None
    if patterns is None:
        return drafts._replace(rules=drafts.rules[: shortlist.n_listed]).finish(), False
    words, weights = _weights_by_class(patterns, sample)
    scale = _PRICE_ON_ALL_ROWS * weights.sum() / goal.cases.total_weight
    grid = Grid.of_tests(
        lambda rule: words[rule // RULES_IN_A_WORD] >> rule % RULES_IN_A_WORD & 1 == 1,
        [scale * price for price in shortlist.prices],
        scale * shortlist.rule_price,
        len(weights),
    )
    objective = Objective.of(goal.kind, weights, goal.matrix)
    problem = Problem(grid, objective, most_tests=1, least_rows=1, n_real=len(weights))
    labels = [
        rule_set.classes.index(rule.outcome) if rule_set.classes else 0 for rule in rule_set.rules
    ]
    # Each rule of the shortlist is a single test here.
    candidates = tuple(((index, PASSES),) for index in range(len(labels)))
    selection = Selection(problem, Pool.of(Paths.of_rules(candidates, labels), problem))
    best = selection.continued(problem.listed(candidates[: shortlist.n_listed]), most_rules)
    rules = (
        replace(rule_set.rules[index], id=number)
        for number, ((index, _),) in enumerate(best.rules, 1)
    )
    return replace(rule_set, rules=tuple(rules)), True


def _weights_by_class(patterns: Patterns, sample: TrainingSet) -> tuple[Ints, Floats]:
    """The words, and the weights as (patterns, classes).

    As everywhere in the search, a number counts as shares of its lowest and its highest value.
    """
    words, outcomes, totals = patterns
    if sample.classes:
        is_class = outcomes[:, np.newaxis] == np.arange(len(sample.classes))
        weights = totals[:, np.newaxis] * is_class
    else:
        amounts = (outcomes - sample.outcomes.min() * totals) / (np.ptp(sample.outcomes) or 1.0)
        weights = np.column_stack([totals - amounts, amounts])
    # An engine returns its groups in any order, and the result must not depend on that.
    order = np.lexsort((*weights.T, *words))
    order = order[weights[order].any(axis=1)]
    return words[:, order], weights[order]
