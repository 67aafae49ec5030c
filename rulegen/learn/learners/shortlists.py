"""Choosing on the whole table among rules that were found on a sample.

The shortlist is the sample's best list and its runners-up. The source groups all rows by which of
those rules they match. Each group then serves as one weighted row, and each rule as one fixed test,
so the usual selection can choose and order the rules without reading the table again.
"""

from dataclasses import replace

import numpy as np

from rulegen.learn.search.grid import PASS_MASK, Grid
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.search import Search
from rulegen.learn.search.selection import Selection
from rulegen.learn.sources.recounting import numbered
from rulegen.learn.sources.source import TableSource
from rulegen.measure.patterns import RULES_IN_A_WORD, Patterns
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.table.training import TrainingSet

# These constants are judgements, which no benchmark varies.

# The choice holds a weight for each pattern and class. These limits keep that within 320 MB.
MOST_PATTERNS = 2_000_000
_MOST_WEIGHTS = 40_000_000
# The penalties are scaled up by the table's weight over the sample's, and then by this. Counts of
# so many rows hold less noise, so a rule need not save as much on each row.
_PENALTY_ON_ALL_ROWS = 0.5


def chosen_on_all_rows(
    search: Search, most_rules: int | None, source: TableSource
) -> tuple[RuleSet, bool]:
    """The rules, and whether they were chosen on all rows.

    If the rows match the shortlist in too many different patterns to count, the list that was
    chosen on the sample is kept.
    """
    goal, on_sample = search.goal, search.drafts(most_rules)
    shortlist = [*on_sample.rules, *search.runners_up(on_sample, most_rules)]
    rule_set, sample = on_sample._replace(rules=shortlist).unmeasured(), goal.cases.training
    most = min(MOST_PATTERNS, _MOST_WEIGHTS // (len(sample.classes) or 2))
    patterns = source.patterns(rule_set, most) if rule_set.rules else None
    if patterns is None:
        return on_sample.unmeasured(), False
    words, weights = _weights_by_class(patterns, sample)
    scale = _PENALTY_ON_ALL_ROWS * weights.sum() / goal.cases.total_weight
    sides = ([side for test in rule.constraints for side in test.sides()] for rule in shortlist)
    grid = Grid.of_tests(
        lambda rule: words[rule // RULES_IN_A_WORD] >> rule % RULES_IN_A_WORD & 1 == 1,
        [scale * sum(map(search.penalties.of_test, tests)) for tests in sides],
        scale * search.penalties.rule,
        len(weights),
    )
    objective = goal.objective(weights)
    problem = Problem(grid, objective, most_tests=1, least_rows=1, n_real=len(weights))
    labels = [
        rule_set.classes.index(rule.outcome) if rule_set.classes else 0 for rule in rule_set.rules
    ]
    # Each rule of the shortlist is a single test here.
    candidates = tuple(((index, PASS_MASK),) for index in range(len(labels)))
    selection = Selection(problem, Paths.of_rules(candidates, labels))
    best = selection.continued(problem.evaluated(candidates[: len(on_sample.rules)]), most_rules)
    rules = numbered(rule_set.rules[index] for ((index, _),) in best.rules)
    return replace(rule_set, rules=rules), True


def _weights_by_class(patterns: Patterns, sample: TrainingSet) -> tuple[Ints, Floats]:
    """The words, and the weights as (patterns, classes).

    As everywhere in the search, a number counts as shares of its lowest and its highest value.
    """
    words, outcomes, totals = patterns
    if sample.classes:
        is_class = outcomes[:, np.newaxis] == np.arange(len(sample.classes))
        weights = totals[:, np.newaxis] * is_class
    else:
        targets = (outcomes - sample.outcomes.min() * totals) / (np.ptp(sample.outcomes) or 1.0)
        # The sample's extreme amounts were capped, and those of the whole table count no more.
        targets = targets.clip(0, totals)
        weights = np.column_stack([totals - targets, targets])
    # An engine returns its groups in any order, and the result must not depend on that.
    order = np.lexsort((*weights.T, *words))
    order = order[weights[order].any(axis=1)]
    return words[:, order], weights[order]
