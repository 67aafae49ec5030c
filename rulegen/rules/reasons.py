"""A scorecard's reasons: its characteristics, ranked by the points that a row lost on each.

A row loses the difference between its own points and those of the characteristic's best bin. This
module says which bin is best and how each reason is worded. Scoring and the plan do the ranking.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

from rulegen.rules.characteristics import Characteristic
from rulegen.rules.conditions import Condition, Missing, alternatives_of
from rulegen.rules.expressions import is_test, names_in
from rulegen.rules.points import adverse_of, scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_value
from rulegen.support.errors import OptionError, RuleError
from rulegen.support.options import Limit

# A notice gives four or five, and each one is a column of the SQL.
REASONS = Limit(Integral, "a whole number from 1 to 20", lambda count: 1 <= count <= 20)
NO_REASONS = "Only a scorecard has --reasons. Fit one with --policy points."


class Wording(NamedTuple):
    """A reason's text for the rows that meet the rule at this position in the rule set."""

    position: int
    text: str


class IfMissing(NamedTuple):
    """A reason's text for the rows that pass the `test`, all of which have these `points`."""

    test: Missing
    points: int
    text: str


class CardReason(NamedTuple):
    """On this characteristic, a row loses the points direction * (its points - best).

    `direction` is 1 if more points are worse, and otherwise -1. A row's text is the first that
    applies of the `named` ones, `if_missing` and the usual `text`.
    """

    characteristic: Characteristic
    best: int
    direction: int
    named: list[Wording]
    if_missing: IfMissing | None
    text: str


def why_no_reasons(rule_set: RuleSet) -> str | None:
    if rule_set.scale is None:
        return NO_REASONS
    if feature := rule_set.beyond_proofs:
        return (
            f"--reasons needs each characteristic's best bin, and rules with {feature} have none."
        )
    if rule_set.scale.scores[1:]:
        return "--reasons needs one score, but these rules have one for each class."
    if rule_set.classes and adverse_of(rule_set) is None:
        lines = " or ".join(f"ADVERSE {spell_value(label)}" for label in rule_set.classes)
        return (
            "Reasons explain the adverse class, and it is not clear which that is. Fit with "
            f"--adverse CLASS, or add a line to the rules: {lines}."
        )
    for characteristic in rule_set.characteristics:
        try:
            _ = characteristic.possible_points
        except RuleError as error:
            return f"--reasons needs each characteristic's best points. {error}"
    return None


def reasons_for(rule_set: RuleSet, count: int | None) -> list[CardReason]:
    """One for each characteristic, in the card's order, if `count` reasons are asked for."""
    if count is None:
        return []
    REASONS.check("reasons", count)
    if problem := why_no_reasons(rule_set):
        raise OptionError(problem)
    # In regression both are None, and the reasons are those for a high prediction.
    direction = 1 if scale_of(rule_set).scores[0].label == adverse_of(rule_set) else -1
    return [_reason(one, direction) for one in rule_set.characteristics]


def missing_tests(rule_set: RuleSet, count: int | None) -> list[Missing]:
    """What the wording of reasons asks of a row, beside the rules' own conditions."""
    return [one.if_missing.test for one in reasons_for(rule_set, count) if one.if_missing]


def _reason(characteristic: Characteristic, direction: int) -> CardReason:
    heading, (column, *others) = characteristic.heading, characteristic.columns
    best = characteristic.possible_points[0 if direction > 0 else -1]
    code = f"{heading.code}: " if heading and heading.code else ""

    # A bin is at fault unless it is the best. Where rules add up, only an adverse one can be.
    harmless = best if characteristic.is_binned else 0
    rules = dict(zip(characteristic.positions, characteristic.rules, strict=True))
    worst = {at: max(direction * n for n in r.possible_votes) for at, r in rules.items() if r.name}
    at_fault = [at for at in worst if worst[at] > direction * harmless]
    at_fault.sort(key=lambda at: -worst[at])
    named = [Wording(at, f"{code}{rules[at].name}") for at in at_fault]

    if_missing = None
    if not others and not _compared_in(column.name):
        met = {at: r for at, r in rules.items() if _passes_missing(r.conditions)}
        points = sum(rule.votes for rule in met.values())
        if points != best and met.keys().isdisjoint(at_fault):
            if_missing = IfMissing(Missing(column.name), points, f"{code}{column.name} is missing")

    names = (name for c in characteristic.columns for name in _compared_in(c.name) or [c.name])
    text = (heading and heading.reason) or " and ".join(dict.fromkeys(names))
    return CardReason(characteristic, best, direction, named, if_missing, code + text)


def _compared_in(name: str) -> list[str]:
    """The columns of a test such as `amount > limit`, whose own text may be untrue of the row."""
    definition = getattr(name, "definition", None)
    return names_in(definition) if definition and is_test(definition) else []


def _passes_missing(conditions: Iterable[Condition]) -> bool:
    return all(
        any(map(_passes_missing, either)) if (either := alternatives_of(one)) else one.passes(None)
        for one in conditions
    )
