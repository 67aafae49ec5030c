"""Testing whether new rows differ from the rules' statistics by more than chance.

Each rule's share of the rows is tested, and so is its precision or, in regression, its mean. The
tests allow for three things, each of which would otherwise raise false alarms:

- Selection bias. A rule was chosen for looking good on the training rows, so its figures there
  are optimistic. Only a change beyond that bias counts.
- Rows that are not independent, such as those of one customer. Counts are divided by the design
  effect, which a file records as CLUSTERING.
- Case weights. `rows_per_weight` converts a sum of weights to an effective number of rows. It is
  None unless both the statistics and the new rows are weighted.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulegen.measure.tallies import ERROR, LABELLED, ROWS, SQUARED, SUMS, WEIGHT, Tally
from rulegen.rules.rule import Rule, Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats
from rulegen.support.rates import Rate, chance_of_gap, holm_corrected, two_sided

# On unchanged rows, the tests of all rules together report drift at most this often.
FALSE_ALARMS = 0.05
# The selection bias of a rule with c conditions and n rows is taken to be
#     0.7 * sqrt(c) * (1 + 40 / n) standard errors.
# It is larger for a small rule, since the search had more of those to choose from. Both figures are
# judgements. `python -m benchmarks.finding drift` measures the false alarms that they give.
_BIAS_PER_CONDITION, _SMALL_RULE = 0.7, 40
# A file's OPTIMISM multiplies that bias. `fit` records no less than this, since an estimate that
# found less is more likely to have been lucky.
USUAL_OPTIMISM = 1.0
# An empty rule would make the stability index infinite, so each gets this part of a row.
_HALF_A_ROW = 0.5
# The means of fewer rows are too far from normal for their test.
_ROWS_FOR_A_MEAN = 20


@dataclass(frozen=True)
class RuleDrift:
    """One rule's figures on new rows, beside those in training.

    `expected_precision` is the range that held-out rows should show, given the rules' optimism.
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


def as_rates(drifts: list[RuleDrift], rule_set: RuleSet) -> list[RuleDrift]:
    """For people: each precision as the rate of the rules' `rated_class`, if they have one.

    A rule that does not flag is right about the other rows, so its rate is 1 - precision.
    """
    if rule_set.rated_class is None or rule_set.scale:
        return drifts
    flagging = rule_set.sought.actions if rule_set.sought else (rule_set.rated_class,)

    def opposite(one: RuleDrift) -> RuleDrift:
        ends = one.expected_precision
        return replace(
            one,
            precision=one.precision and one.precision.opposite,
            training_precision=one.training_precision and one.training_precision.opposite,
            expected_precision=ends and (1 - ends[1], 1 - ends[0]),
        )

    pairs = zip(rule_set.with_default, drifts, strict=True)
    return [one if rule.outcome in flagging else opposite(one) for rule, one in pairs]


def selection_bias(rule_set: RuleSet, rule: Rule, precision: float, n_rows: float) -> float:
    """Return the usual selection bias of a precision p: `_bias` * sqrt(p * (1 - p) / n)."""
    smoothed = (precision * n_rows + 1) / (n_rows + 2)
    return _bias(rule_set, rule, n_rows) * math.sqrt(smoothed * (1 - smoothed) / n_rows)


def _bias(rule_set: RuleSet, rule: Rule, n_rows: float) -> float:
    """Return the usual selection bias in standard errors.

    The default has no conditions, but those of all the rules choose its rows, so they all count.
    """
    n_conditions = rule.n_conditions or rule_set.n_conditions
    return _BIAS_PER_CONDITION * math.sqrt(n_conditions) * (1 + _SMALL_RULE / n_rows)


def is_training_table(saved: RuleSet, counted: RuleSet, n_rows: int) -> bool:
    """Whether the rules were just `counted` on the rows that they were learned from.

    Another month's sample may be as large, but its rules will not have the same numbers of rows.
    """
    pairs = zip(saved.with_default, counted.with_default, strict=True)
    known = ((old.statistics, new.statistics) for old, new in pairs)
    is_as_large = saved.origin is not None and saved.origin.rows == n_rows
    return is_as_large and all(old.rows == new.rows for old, new in known if old and new)


def why_untested(rule_set: RuleSet, counts: Tally, rows_per_weight: float | None) -> str | None:
    """Say why some figure of these rows cannot be compared, or return None if all can."""
    lacking = [rule.id for rule in rule_set.with_default if rule.statistics is None]
    if lacking:
        which = "These rules have" if lacking[len(rule_set.rules) :] else "Some rules have"
        advice = "`rulegen refresh` counts them, or --baseline names a table to compare with."
        return f"{which} no statistics to compare with. {advice}"
    if counts.n_labelled and rule_set.is_weighted and not rows_per_weight:
        return "The statistics are weighted, so precision is compared only if --weight is given."
    return None


def drift(rule_set: RuleSet, counts: Tally, rows_per_weight: float | None) -> list[RuleDrift]:
    """Compare each rule, and the default, with its statistics."""
    known = [rule.statistics for rule in rule_set.with_default]
    per_weight = _share_weighting(counts, rows_per_weight)
    n_trained = sum(_size(before, per_weight) for before in known if before) if all(known) else 0
    drifts, design_effect = [], _design_effect(rule_set)
    sizes = _sizes(counts.described, per_weight) / design_effect
    total = _sizes(counts.decided, per_weight).sum() / design_effect
    for rule, line, size in zip(rule_set.with_default, counts.described, sizes, strict=True):
        share = Rate.of(size, total)
        found = RuleDrift(rule.id, int(line[ROWS]), share, None, None, None, [], None, {})
        if before := rule.statistics:
            # Rules that share rows record `out_of` in plain rows, so weights cannot be compared.
            n_before = before.rows if before.out_of else _size(before, per_weight)
            out_of = (before.out_of or n_trained) / design_effect
            trained = Rate.of(n_before / design_effect, out_of)
            if trained and share and not (before.out_of and per_weight):
                found.p_values["share"] = chance_of_gap(trained.value, out_of, share.value, total)
            found = replace(found, training_share=trained)
        if rule_set.classes:
            found = _with_precision(found, rule_set, rule, line[SUMS:], rows_per_weight)
        elif before:
            found.p_values.update(_test_of_mean(rule_set, rule, before, line))
        drifts.append(found)
    return _holm_corrected(drifts)


def stability_index(
    rule_set: RuleSet, counts: Tally, rows_per_weight: float | None
) -> float | None:
    """Return the population stability index, sum((new - old) * ln(new / old)) over shares.

    It is None if the shares in training are unknown, or if rules share rows.
    """
    known = [rule.statistics for rule in rule_set.with_default]
    per_weight = _share_weighting(counts, rows_per_weight)
    if rule_set.policy.shares_rows or not all(known):
        return None
    trained = np.array([_size(before, per_weight) for before in known if before])
    now = _sizes(counts.decided, per_weight)
    old, new = (sizes.clip(_HALF_A_ROW) / (sizes.sum() or 1) for sizes in (trained, now))
    return float(((new - old) * np.log(new / old)).sum())


def _share_weighting(counts: Tally, rows_per_weight: float | None) -> float | None:
    """Shares are weighted only if every row has an outcome, since the others have no weight."""
    return rows_per_weight if counts.n_labelled == counts.n_rows else None


def _sizes(lines: Floats, per_weight: float | None) -> Floats:
    sizes: Floats = lines[:, SUMS:].sum(axis=1) * per_weight if per_weight else lines[:, ROWS]
    return sizes


def _size(statistics: Statistics, per_weight: float | None) -> float:
    return sum(statistics.class_weights) * per_weight if per_weight else statistics.rows


def _design_effect(rule_set: RuleSet) -> float:
    return (rule_set.origin and rule_set.origin.clustering) or 1.0


def _optimism(rule_set: RuleSet) -> float:
    measured = rule_set.origin.optimism if rule_set.origin else None
    return USUAL_OPTIMISM if measured is None else measured


def _precision(rule_set: RuleSet, rule: Rule, weights: Floats) -> float:
    """Return the share that the rule is right about. Under FIND, all other classes count as one."""
    sought = rule_set.sought.label if rule_set.sought and not rule_set.scale else rule.outcome
    share = float(weights[rule_set.classes.index(sought)] / weights.sum())
    return share if rule.outcome == sought else 1 - share


def _with_precision(
    found: RuleDrift, rule_set: RuleSet, rule: Rule, weights: Floats, rows_per_weight: float | None
) -> RuleDrift:
    """Add the test of the rule's precision.

    The bias can go either way: learning overstates most precisions, but understates that of a risk
    band which still predicts the majority class. So the expected range is on both sides of the
    training precision, and the new one is tested against the nearest point of that range.
    """
    if rule.outcome is None:
        return found
    before, design_effect = rule.statistics, _design_effect(rule_set)
    if n_now := weights.sum() * (rows_per_weight or 1) / design_effect:
        n_right = _precision(rule_set, rule, weights) * n_now
        found = replace(found, precision=Rate.of(n_right, n_now))
    if not (before and any(before.class_weights)) or (rule_set.is_weighted and not rows_per_weight):
        return found
    trained = _precision(rule_set, rule, np.array(before.class_weights))
    n_trained = _size(before, rows_per_weight) / design_effect
    margin = _optimism(rule_set) * selection_bias(rule_set, rule, trained, n_trained)
    expected = max(trained - margin, 0.0), min(trained + margin, 1.0)
    if found.precision:
        now = found.precision.value
        nearest = sorted((*expected, now))[1]
        found.p_values["precision"] = chance_of_gap(nearest, n_trained, now, n_now)
    training = Rate.of(trained * n_trained, n_trained)
    return replace(found, training_precision=training, expected_precision=expected)


def _test_of_mean(
    rule_set: RuleSet, rule: Rule, before: Statistics, line: Floats
) -> dict[str, float]:
    """Run a two-sample z-test of the mean, less the bias, with the larger of the two variances."""
    sums, n_now = line[SUMS:], line[LABELLED]
    is_too_few = min(before.rows, n_now) < _ROWS_FOR_A_MEAN
    if is_too_few or before.mean is None or before.deviation is None:
        return {}
    shift = sums[ERROR] / sums[WEIGHT]
    variance = max(sums[SQUARED] / sums[WEIGHT] - shift**2, before.deviation**2)
    bias = _optimism(rule_set) * _bias(rule_set, rule, before.rows)
    bias *= before.deviation / math.sqrt(before.rows)
    gap = max(abs(rule.number + shift - before.mean) - bias, 0)
    error = math.sqrt(_design_effect(rule_set) * (variance / n_now + variance / before.rows))
    # The statistics hold six digits, so a constant target may seem to have moved by less.
    return {"mean": two_sided(gap / max(error, 1e-5 * abs(before.mean), 1e-300))}


def _holm_corrected(drifts: list[RuleDrift]) -> list[RuleDrift]:
    tests = [(found, name) for found in drifts for name in found.p_values]
    chances = holm_corrected([found.p_values[name] for found, name in tests])
    for (found, name), p in zip(tests, chances, strict=True):
        found.p_values[name] = p
    return [
        replace(found, moved=[name for name, p in found.p_values.items() if p < FALSE_ALARMS])
        for found in drifts
    ]
