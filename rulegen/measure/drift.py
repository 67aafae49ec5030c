"""Whether new rows differ from what the rules' statistics promise, by more than chance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulegen.measure.rates import Rate, chance_of_gap, two_sided
from rulegen.measure.tallies import ERROR, LABELLED, ROWS, SQUARED, SUMS, WEIGHT, Tally
from rulegen.rules.rule import Rule, Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats

# On unchanged rows, the tests of all rules together report drift at most this often.
FALSE_ALARMS = 0.05
# Learning moves a rule's figures by so many standard errors, times the root of its conditions. It
# is twice that for a rule of so few rows, which the search had more to choose from.
FLATTERY, SMALL_RULE = 0.7, 40
# Rules flatter themselves at least as much as usual. An estimate that found less was lucky.
USUAL_OPTIMISM = 1.0
# An empty rule would make the stability index infinite, so each gets this part of a row.
_HALF_A_ROW = 0.5
# The means of fewer rows are too far from normal for their test.
_ROWS_FOR_A_MEAN = 20


@dataclass(frozen=True)
class RuleDrift:
    """`expected_precision` is the range that held-out rows should show, given the rules' optimism.

    `p_values` has a test for each figure that could be compared: share, precision or mean. They
    allow for the number of tests, by Holm's method. `moved` names those below 0.05.
    """

    rule: int
    rows: int
    share: Rate | None
    training_share: Rate | None
    precision: Rate | None
    training_precision: Rate | None
    moved: list[str]
    expected_precision: tuple[float, float] | None
    p_values: dict[str, float]


def flattery_unit(rule_set: RuleSet, rule: Rule, n_rows: float) -> float:
    """How far learning usually moves a rule's precision from the one that new rows will show."""
    smoothed = ((rule_set.precision(rule) or 0) * n_rows + 1) / (n_rows + 2)
    return _flattery(rule_set, rule, n_rows) * math.sqrt(smoothed * (1 - smoothed) / n_rows)


def _flattery(rule_set: RuleSet, rule: Rule, n_rows: float) -> float:
    """In standard errors. All the conditions have a part in choosing the default's rows."""
    n_conditions = rule.n_conditions or rule_set.n_conditions
    return FLATTERY * math.sqrt(n_conditions) * (1 + SMALL_RULE / n_rows)


def is_weighted(rule_set: RuleSet) -> bool:
    return any(rule.statistics and rule.statistics.is_weighted for rule in rule_set.with_default)


def drift(rule_set: RuleSet, counts: Tally, worth: float | None) -> list[RuleDrift]:
    """If the counts are weighted as the statistics were, a weight of 1 is `worth` so many rows."""
    known = [rule.statistics for rule in rule_set.with_default]
    sizes, total = _sizes(counts.described, worth), _sizes(counts.decided, worth).sum()
    n_trained = sum(_size(before, worth) for before in known if before) if all(known) else 0
    drifts = []
    for rule, line, size in zip(rule_set.with_default, counts.described, sizes, strict=True):
        found = RuleDrift(
            rule.id, int(line[ROWS]), Rate.of(size, total), None, None, None, [], None, {}
        )
        if rule_set.classes:
            right = line[SUMS + rule_set.classes.index(rule.outcome)]
            precision = Rate.of(right * (worth or 1), line[SUMS:].sum() * (worth or 1))
            found = replace(found, precision=precision)
        if before := rule.statistics:
            out_of = before.out_of or n_trained
            trained = Rate.of(before.rows if before.out_of else _size(before, worth), out_of)
            if trained and found.share and not (before.out_of and worth):
                found.p_values["share"] = chance_of_gap(trained.value, out_of, size / total, total)
            found = replace(found, training_share=trained)
            if rule_set.is_regression:
                found.p_values.update(_of_mean(rule_set, rule, before, line))
            elif worth or not is_weighted(rule_set):
                n_now = line[SUMS:].sum() * (worth or 1)
                found = _with_precision(found, rule_set, rule, _size(before, worth), n_now)
        drifts.append(found)
    return _corrected(drifts)


def stability_index(rule_set: RuleSet, counts: Tally, worth: float | None) -> float | None:
    """The population stability index of the rules' shares, if those in training are known."""
    known = [rule.statistics for rule in rule_set.with_default]
    if rule_set.policy.shares_rows or not all(known):
        return None
    trained = np.array([_size(before, worth) for before in known if before])
    old, new = (
        n.clip(_HALF_A_ROW) / (n.sum() or 1) for n in (trained, _sizes(counts.decided, worth))
    )
    return float(((new - old) * np.log(new / old)).sum())


def _sizes(lines: Floats, worth: float | None) -> Floats:
    sizes: Floats = lines[:, SUMS:].sum(axis=1) * worth if worth else lines[:, ROWS]
    return sizes


def _size(statistics: Statistics, worth: float | None) -> float:
    return sum(statistics.class_weights) * worth if worth else statistics.rows


def _optimism(rule_set: RuleSet) -> float:
    measured = rule_set.origin.optimism if rule_set.origin else None
    return USUAL_OPTIMISM if measured is None else measured


def _with_precision(
    found: RuleDrift, rule_set: RuleSet, rule: Rule, n_trained: float, n_now: float
) -> RuleDrift:
    """Learning mostly overstates a precision, but understates that of a risky band."""
    if (trained := rule_set.precision(rule)) is None or not n_trained:
        return found
    reach = _optimism(rule_set) * flattery_unit(rule_set, rule, n_trained)
    expected = max(trained - reach, 0.0), min(trained + reach, 1.0)
    if found.precision:
        now = found.precision.value
        nearest = sorted((*expected, now))[1]
        found.p_values["precision"] = chance_of_gap(nearest, n_trained, now, n_now)
    training = Rate.of(trained * n_trained, n_trained)
    return replace(found, training_precision=training, expected_precision=expected)


def _of_mean(rule_set: RuleSet, rule: Rule, before: Statistics, line: Floats) -> dict[str, float]:
    sums, n_now = line[SUMS:], line[LABELLED]
    if (
        min(before.rows, n_now) < _ROWS_FOR_A_MEAN
        or before.mean is None
        or before.deviation is None
    ):
        return {}
    shift = sums[ERROR] / sums[WEIGHT]
    spread = max(sums[SQUARED] / sums[WEIGHT] - shift**2, before.deviation**2)
    flattery = _optimism(rule_set) * _flattery(rule_set, rule, before.rows)
    flattery *= before.deviation / math.sqrt(before.rows)
    gap = max(abs(float(rule.outcome) + shift - before.mean) - flattery, 0)
    error = math.sqrt(spread / n_now + spread / before.rows)
    # The statistics hold six digits, so a constant target may seem to have moved by less.
    return {"mean": two_sided(gap / max(error, 1e-5 * abs(before.mean), 1e-300))}


def _corrected(drifts: list[RuleDrift]) -> list[RuleDrift]:
    tests = [(p, at, name) for at, found in enumerate(drifts) for name, p in found.p_values.items()]
    corrected = 0.0
    for rank, (p, at, name) in enumerate(sorted(tests)):
        corrected = min(max(corrected, p * (len(tests) - rank)), 1.0)
        drifts[at].p_values[name] = float(corrected)
    return [
        replace(found, moved=[name for name, p in found.p_values.items() if p < FALSE_ALARMS])
        for found in drifts
    ]
