"""The findings of `check` on rules that no row reaches, or that change no answer."""

from contextlib import suppress
from itertools import compress

from rulegen.logic.findings import Finding
from rulegen.logic.needless import needless_rules
from rulegen.logic.row_space import RowSpace
from rulegen.logic.space import Box, OutOfBudgetError, Space
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import (
    spell_condition,
)
from rulegen.support.wording import listed

_NEVER_REACHED = ("impossible", "duplicate", "shadowed")


def why_impossible(space: RowSpace, rule_set: RuleSet, position: int, box: Box) -> Finding | None:
    rule, whole = rule_set.rules[position], box & space.without_fractions
    if not space.is_empty(whole):
        with suppress(OutOfBudgetError):
            if space.facts and not space.uncovered(box, []):
                return Finding("impossible", rule.id, "No row meets its conditions.")
        return None
    name = next(name for name in space.axes if not space.mask(whole, name))
    is_of_axis = (test.column == name for test in space.of(rule_set).rules[position].conditions)
    tests = " AND ".join(map(spell_condition, compress(rule.conditions, is_of_axis)))
    kind = "row" if name not in space.solver.usual else space.axes[name].column.kind.value
    exception = "" if space.is_empty(box) else " A cell with a fraction still would."
    return Finding("impossible", rule.id, f"No {kind} meets {tests}.{exception}")


def why_unreached(
    space: RowSpace, rule_set: RuleSet, boxes: list[Box], position: int
) -> Finding | None:
    """A rule with expressions may be dead although no proof shows it, so a row must reach it."""
    earlier = [boxes[index] for index in rule_set.policy.shadowing(position)]
    with suppress(OutOfBudgetError):
        if space.row_in(boxes[position], earlier) is not None:
            return None
    message = (
        "No row was found that reaches it, but none is ruled out. If one does, add it as an "
        "EXAMPLE."
    )
    return Finding("undecided", rule_set.rules[position].id, message)


def why_shadowed(
    space: Space, rule_set: RuleSet, boxes: list[Box], position: int
) -> Finding | None:
    """Report a rule whose every row is taken by earlier rules, and name as few as suffice."""
    rule, box = rule_set.rules[position], boxes[position]
    shadowing = rule_set.policy.shadowing(position)
    causes = [index for index in shadowing if not space.is_empty(box & boxes[index])]
    try:
        if not causes or space.uncovered(box, [boxes[index] for index in causes]):
            return None
    except OutOfBudgetError:
        return Finding(
            "undecided", rule.id, "There was no budget left to tell whether it is shadowed."
        )
    # Name one rule that covers the box alone. Failing that, drop each that the cover does not need,
    # if there are few enough and there is budget to spare.
    causes = [index for index in causes if not box & ~boxes[index]][:1] or causes
    for index in causes[::-1] if len(causes) < 50 and space.budget > 1_000_000 else ():
        fewer = [other for other in causes if other != index]
        try:
            causes = causes if space.uncovered(box, [boxes[other] for other in fewer]) else fewer
        except OutOfBudgetError:
            break
    ids = tuple(rule_set.rules[index].id for index in causes)
    who = f"Rule {ids[0]} takes" if len(ids) == 1 else f"Together, rules {listed(ids)} take"
    return Finding("shadowed", rule.id, f"{who} every row that it matches, so it never fires.", ids)


def needless_findings(
    space: Space, rule_set: RuleSet, boxes: list[Box], found: list[Finding]
) -> list[Finding]:
    """This comes last, so that it takes none of the budget from the other findings."""
    ids, findings = [rule.id for rule in rule_set.with_default], []
    dead = {ids.index(one.rule) for one in found if one.kind in _NEVER_REACHED and one.rule}
    for at, later in needless_rules(space, rule_set, boxes, dead):
        others = tuple(ids[n] for n in later)
        who = listed([f"rule {one}" if one else "ELSE" for one in others], "or")
        message = f"It can go, since {who} would give each of its rows the same answer."
        findings.append(Finding("needless", ids[at], message, others))
    return findings[::-1]
