"""The findings of `check` on conditions and alternatives that add nothing to their rule."""

from collections.abc import Iterator

from rulegen.logic.findings import Finding
from rulegen.logic.row_space import RowSpace
from rulegen.logic.space import Box
from rulegen.rules.conditions import (
    Condition,
    Membership,
    alternatives_of,
)
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import (
    spell_condition,
    spell_conditions,
)


def redundant_conditions(
    space: RowSpace, rule_set: RuleSet, position: int, box: Box
) -> Iterator[Finding]:
    """Of two conditions that imply each other, only the later is reported."""
    rule, known = rule_set.rules[position], space.of(rule_set)
    by_column: dict[str, list[tuple[Condition, Condition]]] = {}
    for pair in reversed([*zip(known.rules[position].conditions, rule.conditions, strict=True)]):
        by_column.setdefault(pair[0].column, []).append(pair)
    for name, pairs in by_column.items():
        kept: list[Condition] = []
        for at, (test, written) in enumerate(pairs):
            others = [*kept, *(other for other, _ in pairs[at + 1 :])]
            if space.mask(space.box(others, known.columns_by_name), name) == space.mask(box, name):
                message = f"{spell_condition(written)} adds nothing to its other conditions."
                yield Finding("redundant", rule.id, message)
            else:
                kept.append(test)


def idle_in_ors(
    space: RowSpace, rule_set: RuleSet, boxes: list[Box], position: int
) -> Iterator[Finding]:
    """Report an OR that the rule does not need, and each alternative that brings it no row."""
    rule, known = rule_set.rules[position], space.of(rule_set).rules[position]
    earlier = [boxes[index] for index in rule_set.policy.shadowing(position)]
    box = boxes[position]
    for test, written in reversed([*zip(known.conditions, rule.conditions, strict=True)]):
        if test.column not in space.ors or box & ~space.ors[test.column][0]:
            continue
        holding, alternatives = space.ors[test.column]
        rest = space.with_mask(box, test.column, space.axes[test.column].possible)
        if not space.uncovered(rest, [holding]):
            box, message = rest, f"{spell_condition(written)} adds nothing to its other conditions."
            yield Finding("redundant", rule.id, message)
            continue
        kept = dict(enumerate(alternatives))
        for at in reversed(range(len(alternatives))):
            if _names_codes(rule_set, alternatives_of(written)[at]):
                continue
            others = [other for index, other in kept.items() if index != at]
            if not space.uncovered(rest & kept[at], [*others, *earlier]):
                text = " AND ".join(spell_conditions(alternatives_of(written)[at]))
                why = "earlier rules or other alternatives take all of its rows"
                why = (
                    why
                    if space.uncovered(rest & kept.pop(at), [])
                    else "no row of the rule meets it"
                )
                yield Finding("redundant", rule.id, f"The alternative {text} adds nothing: {why}.")


def _names_codes(rule_set: RuleSet, alternative: tuple[Condition, ...]) -> bool:
    """In `x <= 5 OR x = -1`, the second test tells the reader that the special code is meant."""
    match alternative:
        case [Membership(name, values, negated=False)]:
            return {*values} <= {*rule_set.codes_of(name)}
    return False
