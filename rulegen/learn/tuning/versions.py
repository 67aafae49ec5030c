"""The versions that a rule can have while a rule base is tuned, and the edits between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import zip_longest
from operator import and_

import numpy as np

from rulegen.learn.search.grid import Test
from rulegen.rules.conditions import Condition, Membership, Range
from rulegen.rules.rule import Rule
from rulegen.support.arrays import Bits
from rulegen.support.threads import cached_property


@dataclass(frozen=True, eq=False)
class RulePart:
    """What one edit can change: a condition, or one bound of a range. `rows` pass it.

    `place` is the position of the user's condition that it comes from, or None if it was added.
    `test` is the one on the search's grid that a changed or added part stands for.
    """

    conditions: tuple[Condition, ...]
    rows: Bits
    place: int | None = None
    test: Test | None = None


# The parts of the rule as it was given, with None for a dropped one, and then any that were
# added. A rule that is not in the list has no version.
Version = tuple[RulePart | None, ...] | None
# A version for each rule of a list.
Versions = tuple[Version, ...]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule of the user's or, if it `is_new`, one that could be added.

    `flags` tells whether its outcome flags a row. Unless it `is_informative`, it does no better
    than chance, so it is retired and never repaired. A rule with a stricter action than the mildest
    that flags may only lose rows, and `strict_rows` are those that it decides.
    """

    rule: Rule
    parts: tuple[RulePart, ...]
    everyone: Bits
    flags: bool
    is_new: bool = False
    is_locked: bool = False
    is_informative: bool = True
    strict_rows: Bits | None = None

    @property
    def sign(self) -> int:
        """1 if matching a row can flag it, and -1 if that can let it go."""
        return 1 if self.flags else -1

    @property
    def unedited(self) -> Version:
        return None if self.is_new else self.parts

    def cover(self, version: Version) -> Bits:
        """The bitset of the rows that a version matches."""
        if version not in self._covers:
            rows = (part.rows for part in version or () if part)
            found = (
                np.zeros_like(self.everyone)
                if version is None
                else reduce(and_, rows, self.everyone)
            )
            self._covers[version] = found
        return self._covers[version]

    def n_edits(self, version: Version) -> int:
        if version is None or self.is_new:
            return int(version != self.unedited)
        return sum(part is not own for part, own in zip_longest(version, self.parts))

    def with_one_edit_undone(self, version: Version) -> Iterator[Version]:
        """Retiring or adding a rule is one edit, and so is each part that differs."""
        if version is None or self.is_new:
            yield from [self.unedited] * (version != self.unedited)
            return
        for at, part in enumerate(version):
            if at >= len(self.parts):
                yield (*version[:at], *version[at + 1 :])
            elif part is not self.parts[at]:
                yield (*version[:at], self.parts[at], *version[at + 1 :])

    def as_rule(self, version: tuple[RulePart | None, ...]) -> Rule:
        """With the user's number, name and comments, and each condition where it stood."""
        conditions: list[Condition] = []
        for part in filter(None, version):
            for condition in part.conditions:
                pairs = ((at, _as_one(one, condition)) for at, one in enumerate(conditions))
                at, joined = next((pair for pair in pairs if pair[1]), (0, None))
                if joined:
                    conditions[at] = joined
                else:
                    conditions.append(condition)
        is_same = version == self.parts and not self.is_new
        return self.rule if is_same else replace(self.rule, conditions=tuple(conditions))

    @cached_property
    def _covers(self) -> dict[Version, Bits]:
        return {}


def with_version(versions: Versions, at: int, version: Version) -> Versions:
    return (*versions[:at], version, *versions[at + 1 :])


def sides_of(condition: Condition) -> list[Condition]:
    """A range with two bounds as two conditions. Any other is itself.

    >>> from rulegen.rules.conditions import Bound
    >>> [one.size for one in sides_of(Range("age", Bound(18, True), Bound(25, False)))]
    [1, 1]
    """
    if isinstance(condition, Range) and condition.size == 2:
        return [replace(condition, high=None), replace(condition, low=None)]
    return [condition]


def _as_one(first: Condition, second: Condition) -> Condition | None:
    """The one condition that says both, if they are two bounds or two lists of one column."""
    if first.column != second.column:
        return None
    match first, second:
        case Range(), Range() if not ((first.low and second.low) or (first.high and second.high)):
            low, high = first.low or second.low, first.high or second.high
            return Range(first.column, low, high, first.or_missing and second.or_missing)
        case Membership(alias=None), Membership():
            negated = first.negated and second.negated
            listed = dict.fromkeys((*first.values, *second.values))
            values = tuple(x for x in listed if negated or (first.passes(x) and second.passes(x)))
            or_missing = first.or_missing and second.or_missing
            return Membership(first.column, values, negated, or_missing) if values else None
    return None
