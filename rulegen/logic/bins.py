"""A scorecard's rules of one column, read together as bins."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from rulegen.logic.space import Space
from rulegen.rules.axes import MISSING, bits_of
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition, alternatives_of, simple_conditions
from rulegen.rules.ruleset import RuleSet


class Bin(NamedTuple):
    """A value that meets one of the `conditions` gets the `points`."""

    conditions: list[Condition]
    points: int


def bins_of(rule_set: RuleSet) -> dict[tuple[Label | None, str], list[Bin]]:
    """Return the bins by the rules' outcome and column. Every value of a column is in one bin.

    Neighbouring atoms with the same points share a bin, and the missing value has its own. Rules
    that test several columns are left out, and so are slopes.
    """
    space, by_column = Space(rule_set), dict[tuple[Label | None, str], list[tuple[int, int]]]()
    columns = rule_set.columns_by_name

    def passing(conditions: Sequence[Condition], name: str) -> int:
        mask = space.axes[name].possible
        for test in conditions:
            masks = [passing(one, name) for one in alternatives_of(test)]
            mask &= reduce(or_, masks or [space.axes[name].mask(test, columns[name])])
        return mask

    for rule in (rule for rule in rule_set.rules if not rule.slope):
        if len(names := {test.column for test in simple_conditions(rule.conditions)}) == 1:
            name = names.pop()
            masks = by_column.setdefault((rule.outcome, name), [])
            masks.append((passing(rule.conditions, name), rule.votes))
    found = {}
    for (label, name), masks in by_column.items():
        axis = space.axes[name]
        bits = bits_of(axis.possible & ~MISSING)
        points = {bit: sum(n for mask, n in masks if mask >> bit & 1) for bit in (*bits, 0)}
        if axis.column.is_categorical:
            bits.sort(key=points.__getitem__)
        runs = [(sum(1 << bit for bit in run), n) for n, run in groupby(bits, points.__getitem__)]
        found[label, name] = [
            Bin(axis.conditions(mask), n) for mask, n in (*runs, (MISSING, points[0]))
        ]
    return found
