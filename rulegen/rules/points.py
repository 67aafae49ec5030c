"""From the rules that a row matches to its totals, and from those to its answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.adverse import adverse_by_names, evident_adverse
from rulegen.rules.columns import Label, Values
from rulegen.rules.curves import NEARLY_IMPOSSIBLE, TIE, CalibrationCurve
from rulegen.rules.factors import factor_of
from rulegen.rules.lines import LinearTerm
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_DOUBLINGS, Scale, Score
from rulegen.rules.spelling import spell_number, spell_value
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.errors import OptionError

NO_POINTS = "These rules have no points. Fit them with --policy points."


def scale_of(rule_set: RuleSet) -> Scale:
    if rule_set.scale is None:
        raise OptionError(NO_POINTS)
    return rule_set.scale


def spell_points(scale: Scale, rule: Rule) -> str:
    """What follows THEN in the text of a scorecard's rule."""
    slope = rule.slope
    if scale.multiplies:
        text = f"FACTOR {spell_number(factor_of(rule.votes))}"
        text += f" TIMES {spell_number(factor_of(slope.votes))}" if slope else ""
    else:
        text = spell_whole_points(rule.votes) + spell_score(scale, rule)
        if slope:
            size = abs(slope.rate if isinstance(slope, LinearTerm) else slope.votes)
            text += f" {'MINUS' if slope.votes < 0 else 'PLUS'} {spell_number(size)}"
    if isinstance(slope, LinearTerm):
        text += " PER UNIT" + f" ABOVE {spell_number(slope.start)}" * bool(slope.start)
    elif slope:
        text += f" FOR EACH {spell_number(slope.each)} ABOVE {spell_number(slope.start)}"
    return text


def spell_whole_points(points: int) -> str:
    return f"{points:+d} POINT{'S' * (abs(points) != 1)}"


def spell_score(scale: Scale, rule: Rule) -> str:
    """The words that say which total a rule adds to. With one score there are none."""
    part = f" IN PART {rule.part}" * bool(rule.part)
    return f" FOR {spell_value(rule.outcome)}{part}" if scale.scores[1:] else ""


def steps_of(
    rule_set: RuleSet, matches: Sequence[Flags] | Flags, columns: Mapping[str, Values]
) -> dict[int, Ints]:
    """For each slope, by its position, the steps that each row takes. Outside its bin that is 0."""
    steps = {}
    for at, rule in enumerate(rule_set.rules if rule_set.has_slopes else ()):
        if rule.slope:
            values = columns[rule.conditions[0].column].data
            steps[at] = steps_at(rule_set, rule, np.where(matches[at], values, rule.slope.start))
    return steps


def steps_at(rule_set: RuleSet, rule: Rule, values: Any) -> Ints:
    """The steps that these values take on the rule's slope."""
    assert rule.slope
    if isinstance(rule.slope, LinearTerm):
        return rule.slope.steps(values, rule_set.reaches[rule.conditions[0].column])
    return rule.slope.steps(values)


def points_of(rule: Rule, matched: Flags, steps: Ints | None) -> Ints:
    """What one rule gives each row."""
    points = matched * np.int64(rule.votes)
    return points + rule.slope.votes * steps if rule.slope and steps is not None else points


def bases_of(rule_set: RuleSet, n_rows: int) -> Ints:
    """The totals before any rule adds to them, as (scores, rows)."""
    bases = [[score.base] for score in scale_of(rule_set).scores]
    return np.array(bases, dtype=np.int64).repeat(n_rows, axis=1)


def totals_of(
    rule_set: RuleSet, matches: Sequence[Flags] | Flags, steps: Mapping[int, Ints], n_rows: int
) -> Ints:
    """As (rows, scores). `matches` has the rows of each rule, and `steps` are from `steps_of`."""
    scale, totals = scale_of(rule_set), bases_of(rule_set, n_rows)
    for at, (rule, matched) in enumerate(zip(rule_set.rules, matches, strict=True)):
        totals[scale.position_of(rule)] += points_of(rule, matched, steps.get(at))
    return totals.T


def product_of_factors(rule_set: RuleSet, matches: Flags, steps: Mapping[int, Ints]) -> Floats:
    """They are multiplied in the order of the characteristics, as the exports multiply them."""
    product = np.ones(matches.shape[1])
    in_order = [at for one in rule_set.characteristics for at in one.positions]
    for at in (*in_order, *(at for at, r in enumerate(rule_set.rules) if not r.conditions)):
        rule, rows = rule_set.rules[at], np.flatnonzero(matches[at])
        growth = factor_of(rule.slope.votes) ** steps[at][rows] if rule.slope else 1.0
        product[rows] *= factor_of(rule.votes) * growth
    return product


def labels_at(rule_set: RuleSet, totals: Ints) -> NDArray[np.intp]:
    """Each prediction as a position in the rule set's classes. A tie goes to the first score."""
    scale, classes = scale_of(rule_set), rule_set.classes
    if scale.is_calibrated:
        return _labels_by_probability(rule_set, probabilities_at(rule_set, totals))
    if not scale.cut_offs:
        positions = np.array([classes.index(score.label) for score in scale.scores], dtype=np.intp)
        winners: NDArray[np.intp] = positions[totals.argmax(axis=1)]
        return winners
    labels = np.full(len(totals), classes.index(rule_set.default.outcome), dtype=np.intp)
    for least, outcome in reversed(scale.cut_offs):
        labels[totals[:, 0] >= least] = classes.index(outcome)
    return labels


def _labels_by_probability(rule_set: RuleSet, probabilities: Floats) -> NDArray[np.intp]:
    scale, classes = scale_of(rule_set), rule_set.classes
    scored = np.array([classes.index(scale.scores[at].label) for at in scale.parts[0]], np.intp)
    shares = probabilities[:, scored]
    if scale.least_probability is not None:
        otherwise = classes.index(rule_set.default.outcome)
        return np.where(shares[:, 0] >= scale.least_probability, scored[0], otherwise)
    winners: NDArray[np.intp] = scored[(shares >= shares.max(axis=1)[:, None] - TIE).argmax(axis=1)]
    return winners


def predictions_at(rule_set: RuleSet, totals: Ints) -> NDArray[Any]:
    scale, classes = scale_of(rule_set), rule_set.classes
    if scale.is_doubling:
        return _doubled(totals[:, 0] / scale.step)
    if rule_set.is_regression:
        total = np.maximum(totals[:, 0], 0) if scale.never_negative else totals[:, 0]
        return total / scale.points_for_one if scale.points_for_one else total * float(scale.step)
    dtype = object if isinstance(classes[0], str) else None
    return np.array(classes, dtype=dtype)[labels_at(rule_set, totals)]


def probabilities_at(rule_set: RuleSet, totals: Ints) -> Floats:
    """As (rows, classes). A class that the scorecard does not know has 0, and an action NaN."""
    scale, classes = scale_of(rule_set), rule_set.classes
    if scale.actions:
        return np.full((len(totals), len(classes)), np.nan)
    found = np.zeros((len(totals), len(classes)))
    for part in scale.parts if classes else ():
        scores = [scale.scores[at] for at in part]
        shares = _uncalibrated(scale, scores, totals[:, part])
        if scale.is_calibrated:
            shares = _calibrated(scale, scores, totals[:, part], shares)
        labels = [score.label for score in scores] + [rule_set.default.outcome] * (len(part) == 1)
        found[:, list(map(classes.index, labels))] += shares
    return found / len(scale.parts)


def _uncalibrated(scale: Scale, scores: Sequence[Score], totals: Ints) -> Floats:
    """Each score's probability. If there is only one, that of the other class follows it."""
    if scale.is_shares:
        odds, other = totals.astype(np.float64), scale.step - totals
    else:
        doublings = (totals - np.array([score.even for score in scores])) / scale.step
        if scores[1:] and np.abs(doublings).max(initial=0) > MOST_DOUBLINGS:
            doublings -= doublings.max(axis=1, keepdims=True)
        odds, other = _doubled(doublings), np.ones(totals.shape)
    odds = odds if scores[1:] else np.hstack([odds, other])
    return _normalised(odds)


def _normalised(weights: Floats) -> Floats:
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def _doubled(times: Floats) -> Floats:
    """Only ensembles and linear terms can pass the limit."""
    doubled: Floats = np.exp2(times.clip(-MOST_DOUBLINGS, MOST_DOUBLINGS))
    return doubled


def _calibrated(scale: Scale, scores: Sequence[Score], totals: Ints, shares: Floats) -> Floats:
    def along(at: int, curve: CalibrationCurve) -> Floats:
        if not curve.of_log_odds:
            return curve(shares[:, at] if curve.of_probability else totals[:, at])
        # The others are added up, since 1 - p has few digits when p is near 1.
        own, others = shares[:, at], np.delete(shares, at, axis=1).sum(axis=1)
        return curve(np.log(own.clip(NEARLY_IMPOSSIBLE) / others.clip(NEARLY_IMPOSSIBLE)))

    new = np.column_stack([along(at, one.curve) for at, one in enumerate(scores) if one.curve])
    if not scores[1:]:
        return np.hstack([new, 1 - new])
    return _normalised(new + NEARLY_IMPOSSIBLE) if scale.is_normalised else new


def adverse_of(rule_set: RuleSet) -> Label | None:
    """The class that the rules name as adverse or else, if it is evident, the one that is."""
    if rule_set.adverse is not None:
        return rule_set.adverse
    if rule_set.gives_actions:
        named = adverse_by_names(rule_set.target_classes, rule_set.measured_target)
        return rule_set.rated_class if named is None else named
    # The statistics of a scorecard's base are those of all rows.
    base, classes = rule_set.default.statistics, rule_set.classes
    # `refresh` may have added classes that the card never predicts.
    predicted = scale_of(rule_set).scores[0].label, rule_set.default.outcome
    two = [at for at, label in enumerate(classes) if label in predicted]
    sizes = [base.class_weights[at] for at in two] if base else []
    return evident_adverse([classes[at] for at in two], rule_set.target, sizes)
