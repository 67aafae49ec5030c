"""How much each column matters to a rule set."""

import numpy as np

from rulegen.rules.rule import Rule, Statistics
from rulegen.rules.ruleset import RuleSet


def importances(rule_set: RuleSet) -> dict[str, float]:
    """Shares that sum to 1, from the largest down.

    A rule counts by its rows and by how far they differ from all rows, and its columns share that.
    In a scorecard, a characteristic counts by the variance of its points over the rows, and so does
    each rule outside one. An expression or an OR passes its part on to the columns that it uses.
    Statistics do not tell how far a linear term's values spread, so with one there are no shares.
    """
    measured = [(rule, s) for rule in rule_set.with_default if (s := rule.statistics) and s.rows]
    if not measured or rule_set.n_linear_terms:
        return {}
    sizes = np.array(
        [sum(statistics.class_weights) or statistics.rows for _, statistics in measured]
    )
    means = np.array(
        [
            statistics.class_weights or (statistics.rows * (statistics.mean or 0),)
            for _, statistics in measured
        ]
    )
    means = means / sizes[:, np.newaxis]
    distances = sizes * ((means - np.average(means, axis=0, weights=sizes)) ** 2).sum(axis=1)
    if rule_set.scale:
        distances = np.array(_variances(rule_set, measured))
    totals: dict[str, float] = {}
    for (rule, _), distance in zip(measured, distances.tolist(), strict=True):
        for test in rule.conditions:
            inputs = rule_set.derivations.inputs_of(test.column)
            for name in inputs:
                totals[name] = totals.get(name, 0) + distance / len(rule.conditions) / len(inputs)
    whole = sum(totals.values()) or 1
    return {name: total / whole for name, total in sorted(totals.items(), key=lambda t: -t[1])}


def _variances(rule_set: RuleSet, measured: list[tuple[Rule, Statistics]]) -> list[float]:
    """Each rule's part of the variance. The bins of a characteristic share theirs equally.

    variance = sum of share * points ** 2 - (sum of share * points) ** 2

    The rows of a slope are taken to be spread evenly over its steps.
    """
    base = rule_set.default.statistics
    weight = sum(base.class_weights) if base and base.is_weighted else 0
    shares = {
        rule.id: min(sum(s.class_weights) / weight if weight else s.rows / (s.out_of or s.rows), 1)
        for rule, s in measured
    }
    groups = rule_set.characteristics if rule_set.headings else ()
    together = {rule.id: one.rules for one in groups if one.heading for rule in one.rules}
    found = []
    for rule, _ in measured:
        known = (one for one in together.get(rule.id, [rule]) if one.id in shares)
        bins = [(shares[one.id], np.array(one.possible_votes, dtype=np.float64)) for one in known]
        mean = sum(share * points.mean() for share, points in bins)
        variance = sum(share * (points**2).mean() for share, points in bins) - mean**2
        found.append(max(float(variance), 0) / len(bins))
    return found
