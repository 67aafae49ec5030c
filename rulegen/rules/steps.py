"""Slopes written out as plain rules, for the reasoning that knows only rules with fixed points."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from rulegen.rules.conditions import Bound, Range
from rulegen.rules.lines import LinearTerm
from rulegen.rules.rule import Rule
from rulegen.rules.sloping import Slope, span_of

# A linear term is probed beyond both of its ends, and where an imported model has usual values.
_SHARES_OF_THE_REACH = (-2, -1.234567e-6, 2.345678e-7, 2)


class Steps(NamedTuple):
    """The given rules keep their positions, and the steps follow them.

    `owners` has, for each of these `rules`, the position of the given rule that it comes from.
    """

    rules: tuple[Rule, ...]
    owners: list[int]


def as_steps(rules: Sequence[Rule], most: int | None = None) -> Steps:
    """Each step of a slope becomes a rule that adds its points from that value up.

    So `0 <= x < 3 THEN +5 POINTS PLUS 2 FOR EACH 1` comes to +5 for 0 <= x < 3, +2 for 1 <= x < 3
    and +2 for 2 <= x < 3. With `most`, only so many steps of each are given, from its first to its
    last. A linear term has too many steps to list. It gets a rule of no points at each of a few
    values, which is enough to find probe rows and no more.
    """
    plain = [_at_its_start(rule) for rule in rules]
    owners, ids = list(range(len(rules))), count(max((r.id for r in rules), default=0) + 1)
    for position, rule in enumerate(rules):
        if (slope := rule.slope) is None:
            continue
        if isinstance(slope, LinearTerm):
            name = rule.conditions[0].column
            for share in _SHARES_OF_THE_REACH:
                above = Range(name, Bound(float(f"{slope.start + share * slope.reach:.12g}"), True))
                tests = (*rule.conditions, above)
                plain.append(Rule(next(ids), tests, rule.outcome, 0, part=rule.part))
                owners.append(position)
            continue
        span = span_of(rule.conditions)
        steps: Sequence[int] = slope.steps_within(span)[1:]
        if most and len(steps) > most:
            steps = [steps[at * (len(steps) - 1) // (most - 1)] for at in range(most)]
        for step in steps:
            above = replace(span, low=Bound(slope.threshold(step), True))
            tests = tuple(above if test is span else test for test in rule.conditions)
            plain.append(Rule(next(ids), tests, rule.outcome, slope.votes, part=rule.part))
            owners.append(position)
    return Steps(tuple(plain), owners)


def _at_its_start(rule: Rule) -> Rule:
    if isinstance(rule.slope, Slope):
        return replace(rule, votes=rule.possible_votes[0], slope=None)
    return replace(rule, slope=None) if rule.slope else rule
