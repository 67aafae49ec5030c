"""What must hold of a scorecard's scale, and of the points that its rules can add up to."""

import math
from collections.abc import Mapping, Sequence

from rulegen.rules.columns import Column, Label
from rulegen.rules.curves import check_curve
from rulegen.rules.factors import FACTOR_STEP
from rulegen.rules.lines import MOST_LINEAR_TERMS, LinearTerm, check_linear_term
from rulegen.rules.policies import Policy
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.scale import MOST_DOUBLINGS, MOST_POINTS, MOST_SCORES, Scale
from rulegen.rules.sloping import Slope, check_slope
from rulegen.rules.trees import RuleTree
from rulegen.rules.validity import check_distinct
from rulegen.support.errors import RuleError

# Cross-validation seldom has more folds.
MOST_PARTS = 20


def check_slopes(
    scale: Scale | None, rules: Sequence[Rule], default: Rule, columns: Mapping[str, Column]
) -> None:
    sloped = [rule for rule in (*rules, default) if rule.slope]
    for rule in sloped:
        if not scale or rule is default:
            raise RuleError("Only a scorecard's bin can have a slope.", "conflict", rule.id)
        if isinstance(rule.slope, Slope):
            check_slope(rule.slope, rule.conditions, rule.id)
        elif scale.multiplies or scale.is_shares:
            raise RuleError("PER UNIT has no meaning on this scale.", "conflict", rule.id)
        elif rule.slope:
            check_linear_term(rule.slope, rule.conditions, columns, rule.id)
    if sum(isinstance(rule.slope, LinearTerm) for rule in sloped) > MOST_LINEAR_TERMS:
        raise RuleError(f"At most {MOST_LINEAR_TERMS:,} rules can have PER UNIT.", "too-large")


def check_scale(
    scale: Scale | None,
    policy: Policy,
    rules: Sequence[Rule],
    default: Rule,
    classes: Sequence[Label],
) -> None:
    if (scale is None) == policy.adds_points:
        raise RuleError("Rules that add points need a scale, and no others have one.")
    if scale is None:
        return
    if scale.never_negative and (classes or scale.is_doubling):
        raise RuleError("NEVER NEGATIVE is for points that add up to a number.", "conflict")
    if scale.multiplies and scale.step != FACTOR_STEP:
        raise RuleError(f"The step of a card that multiplies is {FACTOR_STEP:g}.", "bad-value")
    _check_calibration(scale, classes)
    labels = [scale.scores[at].label for at in scale.parts[0]] if scale.scores else []
    check_distinct("scores are for", labels)
    if not 0 < scale.step < math.inf:
        raise RuleError(f"A scale must be a number above 0, not {scale.step!r}.", "bad-value")
    if not all(0 < score.odds < math.inf for score in scale.scores):
        raise RuleError("A scale's odds must be a number above 0.", "bad-value")
    if scale.is_doubling if classes else scale.is_shares:
        raise RuleError(f"This scale is for {'a number' if classes else 'classes'}.")
    if not classes:
        if labels != [None] or scale.cut_off is not None:
            raise RuleError("A scorecard for a number has one base, and no cut-off.")
        return
    if not 0 < len(labels) <= MOST_SCORES or not set(labels) <= set(classes):
        raise RuleError(
            f"A scorecard has from 1 to {MOST_SCORES} scores, each for one of its classes.",
            "too-large" if len(labels) > MOST_SCORES else "conflict",
        )
    has_cut_off = bool(scale.cut_offs) or scale.least_probability is not None
    if has_cut_off != (len(labels) == 1) or (labels == [default.outcome]):
        raise RuleError(
            "One score needs a cut-off and another class for ELSE. More scores have neither.",
            rule=DEFAULT_ID,
        )
    known = {(score.label, score.part) for score in scale.scores}
    for rule in (rule for rule in rules if rule.score not in known):
        whose = f"{rule.outcome!r}" + f" in part {rule.part}" * bool(rule.part)
        raise RuleError(f"Rule {rule.id} has points for {whose}, which has no score.", rule=rule.id)


def _check_calibration(scale: Scale, classes: Sequence[Label]) -> None:
    if not scale.is_calibrated:
        has_parts = any(score.part for score in scale.scores)
        if has_parts or scale.least_probability is not None or not scale.is_normalised:
            raise RuleError("Each BASE of this model needs a CALIBRATED clause.", "conflict")
        return
    if not classes or scale.cut_offs:
        message = "CALIBRATED is for classes, and its cut-off is FROM PROBABILITY …."
        raise RuleError(message, "conflict")
    for score in scale.scores:
        if score.curve is None:
            raise RuleError("If one BASE is CALIBRATED, all must be.", "conflict")
        check_curve(score.curve)
    if len({tuple(scale.scores[at].label for at in part) for part in scale.parts}) > 1:
        raise RuleError("Each part needs a BASE for the same classes, in one order.", "conflict")
    if len(scale.parts) > MOST_PARTS or bool(scale.parts[1:]) != all(s.part for s in scale.scores):
        raise RuleError(f"IN PART is for every BASE of 2 to {MOST_PARTS} parts.", "conflict")
    if not 0 <= (scale.least_probability or 0) <= 1:
        raise RuleError("After FROM PROBABILITY comes a number from 0 to 1.", "bad-value")


def check_reach(scale: Scale, rules: Sequence[Rule], trees: Sequence[RuleTree]) -> None:
    """Check that every possible total can be turned into a probability or a number."""
    if scale.is_shares:
        lows, highs = zip(*_extremes(scale, rules, trees), strict=True)
        is_single = len(scale.parts[0]) == 1
        # A curve of log odds has an answer even for a row in which every total is 0.
        divides = not all(score.curve and score.curve.of_log_odds for score in scale.scores)
        is_void = divides and any(not sum(lows[at] for at in part) for part in scale.parts)
        if min(lows) < 0 or (max(highs) > scale.step if is_single else is_void):
            raise RuleError(
                "With these points, a probability could fall outside 0 to 1. Check the scale, the "
                "bases, and that each tree still has all of its leaves."
            )
        return
    is_exponential = scale.scores[0].label is not None or scale.is_doubling
    # The bound of an ensemble or a linear model is far beyond any real row, so its odds are held
    # within the limit instead.
    is_held = trees or any(isinstance(rule.slope, LinearTerm) for rule in rules)
    if is_exponential and not is_held and is_out_of_reach(scale, rules, trees):
        if scale.multiplies:
            raise RuleError("These factors could multiply to too large a number.", "too-large")
        raise RuleError(
            f"These points could double the odds more than {MOST_DOUBLINGS} times, which is the "
            "limit. Check the scale, the base and the total with even odds.",
            "too-large",
        )
    for rule in (rule for rule in rules if isinstance(rule.slope, Slope) and not is_exponential):
        if max(map(abs, rule.possible_votes)) > MOST_POINTS:
            raise RuleError(f"Rule {rule.id} can give too many points.", "too-large", rule.id)


def is_out_of_reach(scale: Scale, rules: Sequence[Rule], trees: Sequence[RuleTree]) -> bool:
    return not reach_of(scale, rules, trees) <= MOST_DOUBLINGS * scale.step


def reach_of(scale: Scale, rules: Sequence[Rule], trees: Sequence[RuleTree] = ()) -> float:
    """Return the greatest distance, in points, that a total can have from even odds.

    Linear terms are left out, since the odds of a card that has any are held within the limit.
    """
    pairs = zip(scale.scores, _extremes(scale, rules, trees), strict=True)
    return max(abs(total - score.even) for score, totals in pairs for total in totals)


def _extremes(scale: Scale, rules: Sequence[Rule], trees: Sequence[RuleTree]) -> list[list[int]]:
    """Bound each score's total from below and above. A row reaches one leaf of each tree."""
    extremes = [[score.base, score.base] for score in scale.scores]
    groups = [(tree.leaves, tree.is_whole) for tree in trees] or [([r], False) for r in rules]
    for leaves, is_whole in groups:
        points = [0] * (not is_whole)
        for leaf in leaves:
            points += leaf.possible_votes if isinstance(leaf.slope, Slope) else [leaf.votes]
        totals = extremes[scale.position_of(leaves[0])]
        totals[:] = totals[0] + min(points), totals[1] + max(points)
    return extremes
