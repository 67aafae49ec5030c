"""From the rules that a row matches to its totals, and from those to its answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.adverse import adverse_by_names, evident_adverse
from rulegen.rules.columns import Label, Values
from rulegen.rules.factors import factor_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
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
        text = f"{rule.votes:+d} POINT{'S' * (abs(rule.votes) != 1)}"
        text += f" FOR {spell_value(rule.outcome)}" if scale.scores[1:] else ""
        text += f" {'MINUS' if slope.votes < 0 else 'PLUS'} {abs(slope.votes)}" if slope else ""
    if slope:
        text += f" FOR EACH {spell_number(slope.each)} ABOVE {spell_number(slope.start)}"
    return text


def steps_of(
    rule_set: RuleSet, matches: Sequence[Flags] | Flags, columns: Mapping[str, Values]
) -> dict[int, Ints]:
    """For each slope, by its position, the steps that each row takes. Outside its bin that is 0."""
    return {
        at: slope.steps(np.where(matches[at], columns[rule.conditions[0].column].data, slope.start))
        for at, rule in enumerate(rule_set.rules if rule_set.has_slopes else ())
        if (slope := rule.slope)
    }


def points_of(rule: Rule, matched: Flags, steps: Ints | None) -> Ints:
    """What one rule gives each row."""
    points = matched * np.int64(rule.votes)
    return points + rule.slope.votes * steps if rule.slope and steps is not None else points


def totals_of(
    rule_set: RuleSet, matches: Sequence[Flags] | Flags, steps: Mapping[int, Ints], n_rows: int
) -> Ints:
    """As (rows, scores). `matches` has the rows of each rule, and `steps` are from `steps_of`."""
    scale = scale_of(rule_set)
    totals = np.tile(np.array([[score.base] for score in scale.scores], dtype=np.int64), n_rows)
    for at, (rule, matched) in enumerate(zip(rule_set.rules, matches, strict=True)):
        totals[scale.position_of(rule.outcome)] += points_of(rule, matched, steps.get(at))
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


def totals_by_tree(rule_set: RuleSet, columns: Mapping[str, Values], n_rows: int) -> Ints:
    """The same for an ensemble. A row meets only the tests on its way down each tree."""
    scale = scale_of(rule_set)
    totals = np.tile(np.array([[score.base] for score in scale.scores], dtype=np.int64), n_rows)
    for tree in rule_set.trees:
        total = totals[scale.position_of(tree.leaves[0].outcome)]
        pending = [(tree.branches, np.arange(n_rows))]
        while pending:
            branches, left = pending.pop()
            for conditions, then in branches:
                passed = np.ones(len(left), dtype=np.bool_)
                for test in conditions:
                    passed &= test.matches(columns[test.column].take(left))
                taken, left = left[passed], left[~passed]
                if isinstance(then, Rule):
                    total[taken] += then.votes
                elif len(taken):
                    pending.append((then, taken))
                if not len(left):
                    break
    return totals.T


def labels_at(rule_set: RuleSet, totals: Ints) -> NDArray[np.intp]:
    """Each prediction as a position in the rule set's classes. A tie goes to the first score."""
    scale, classes = scale_of(rule_set), rule_set.classes
    if not scale.cut_offs:
        positions = np.array([classes.index(score.label) for score in scale.scores], dtype=np.intp)
        winners: NDArray[np.intp] = positions[totals.argmax(axis=1)]
        return winners
    labels = np.full(len(totals), classes.index(rule_set.default.outcome), dtype=np.intp)
    for least, outcome in reversed(scale.cut_offs):
        labels[totals[:, 0] >= least] = classes.index(outcome)
    return labels


def predictions_at(rule_set: RuleSet, totals: Ints) -> NDArray[Any]:
    scale, classes = scale_of(rule_set), rule_set.classes
    if scale.is_doubling:
        return np.exp2(totals[:, 0] / scale.step)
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
    odds = np.zeros((len(totals), len(classes)))
    if scale.cut_off is not None:
        odds[:, classes.index(rule_set.default.outcome)] = (
            scale.step - totals[:, 0] if scale.is_shares else 1
        )
    for score, column in zip(scale.scores if classes else (), totals.T, strict=False):
        odds[:, classes.index(score.label)] = (
            column if scale.is_shares else np.exp2((column - score.even) / scale.step)
        )
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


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
