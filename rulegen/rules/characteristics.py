"""A scorecard's characteristics: its rules, grouped by the columns that they test.

The rules of a characteristic are usually its bins, of which a row meets at most one. A row that
meets none is in the neutral bin, which has 0 points. A learned card is centred, so that these are
the points of an average row. Without a CHARACTERISTIC line the rules may overlap, and then add up.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from operator import and_, or_
from typing import NamedTuple

from rulegen.rules.axes import MISSING, Axis, bits_of
from rulegen.rules.columns import Column, Label, Value
from rulegen.rules.conditions import (
    Condition,
    Membership,
    Missing,
    alternatives_of,
    simple_conditions,
    values_of,
)
from rulegen.rules.rule import Rule
from rulegen.rules.spelling import as_kind, spell_cell, spell_name
from rulegen.rules.steps import as_steps
from rulegen.rules.terms import terms_in_bins
from rulegen.support.errors import RuleError, suggest

# The most kinds of row that are told apart in one characteristic. Only an imported ensemble or a
# rule with very many columns comes near it, and the limit keeps those from taking minutes.
_MOST_CASES = 100_000
# Compilers limit the length of a chain of elses.
_MOST_BINS_SHOWN = 100


@dataclass(frozen=True)
class Heading:
    """A CHARACTERISTIC line. It promises that the rules of these columns are bins.

    `label` names the score, if there are several. `reason` and `code` are the user's own.
    """

    columns: tuple[str, ...]
    label: Label | None = None
    reason: str | None = None
    code: str | None = None
    comments: tuple[str, ...] = ()


class Case(NamedTuple):
    """A kind of row: the rules that it meets, as bits in the characteristic's order, and a row."""

    met: int
    row: dict[str, Value | None]


@dataclass(frozen=True, eq=False)
class Characteristic:
    """All rules of one score that test just these `columns`, which may be derived values.

    `label` is the rules' outcome, and `positions` are their places in the rule set.
    """

    label: Label | None
    columns: tuple[Column, ...]
    rules: tuple[Rule, ...]
    positions: tuple[int, ...]
    heading: Heading | None

    @property
    def name(self) -> str:
        return " and ".join(column.name for column in self.columns)

    @cached_property
    def axes(self) -> dict[str, Axis]:
        tests = [*simple_conditions(test for rule in self.rules for test in rule.conditions)]
        return {
            column.name: Axis(
                column,
                (
                    as_kind(v, column.kind)
                    for t in tests
                    if t.column == column.name
                    for v in values_of(t)
                ),
                fractions=True,
            )
            for column in self.columns
        }

    @cached_property
    def cases(self) -> list[Case]:
        """Each combination of its rules that some row meets, which may be none of them.

        Rows are told apart one column at a time, by the simple conditions that they still pass.
        """
        tests = [*dict.fromkeys(simple_conditions(t for r in self.rules for t in r.conditions))]
        bit_of = {test: 1 << at for at, test in enumerate(tests)}
        found: dict[int, dict[str, Value | None]] = {(1 << len(tests)) - 1: {}}
        for name, axis in self.axes.items():
            masks = {bit_of[t]: axis.mask(t, axis.column) for t in tests if t.column == name}
            # The missing value comes last, so that an example has a value where it can.
            atoms = sorted(bits_of(axis.possible), key=lambda bit: not bit)
            failing_of = dict.fromkeys(atoms, sum(masks))
            for bit, mask in masks.items():
                for atom in bits_of(mask):
                    failing_of[atom] ^= bit
            failed: dict[int, Value | None] = {}
            for atom, failing in failing_of.items():
                failed.setdefault(failing, axis.atom(atom).example)
            if len(found) * len(failed) > _MOST_CASES:
                raise RuleError(f"The rules on {self.name} overlap in too many ways.", "too-large")
            found = {
                passed & ~failing: row | {name: value}
                for passed, row in found.items()
                for failing, value in failed.items()
            }

        def holds(conditions: Iterable[Condition], passed: int) -> bool:
            return all(
                any(holds(one, passed) for one in alternatives_of(test))
                or passed & bit_of.get(test, 0)
                for test in conditions
            )

        # A rule can hold only if its first test passes, unless that is an OR or there is none.
        by_first_test: dict[int, list[int]] = {}
        for at, rule in enumerate(self.rules):
            first = bit_of.get(rule.conditions[0], 0) if rule.conditions else 0
            by_first_test.setdefault(first.bit_length() - 1, []).append(at)
        cases: dict[int, Case] = {}
        for passed, row in found.items():
            possible = (at for test in (-1, *bits_of(passed)) for at in by_first_test.get(test, ()))
            met = sum(1 << at for at in possible if holds(self.rules[at].conditions, passed))
            cases.setdefault(met, Case(met, row))
        return list(cases.values())

    @cached_property
    def is_binned(self) -> bool:
        """Whether no row meets two of its rules."""
        if self.heading or len(self.rules) == 1:
            return True
        return len(self.columns) <= 2 and all(case.met.bit_count() < 2 for case in self.cases)

    @property
    def has_few_bins(self) -> bool:
        """Whether exports show it as one choice among bins. Otherwise they add up its rules."""
        try:
            return len(self.rules) <= _MOST_BINS_SHOWN and self.is_binned
        except RuleError:
            # There are too many kinds of row to tell, and adding up is right either way.
            return False

    @cached_property
    def other_bin(self) -> Rule | None:
        """The bin that is written as ANY OTHER: the longest, if the bins share out all categories.

        An order is written in runs instead, and of two categories each is named.
        """
        column, *more = self.columns
        tests = [rule.conditions[0] for rule in self.rules if not rule.conditions[1:]]
        if more or not self.heading or len(tests) < len(self.rules) or len(column.categories) == 2:
            return None
        lists = {
            at: test.values
            for at, test in enumerate(tests)
            if isinstance(test, Membership) and not (test.negated or test.or_missing or test.alias)
        }
        is_plain = all(at in lists or test == Missing(column.name) for at, test in enumerate(tests))
        if (
            not (lists and is_plain)
            or any(map(alternatives_of, tests))
            or (column.ordered and len(lists) > 1)
        ):
            return None
        longest = max(reversed(lists), key=lambda at: len(lists[at]))
        named = {value for at, values in lists.items() if at != longest for value in values}
        others = tuple(category for category in column.categories if category not in named)
        return self.rules[longest] if lists[longest] == others else None

    @property
    def n_terms(self) -> int:
        """Those of its bins. ANY OTHER lists nothing."""
        listed = [rule for rule in self.rules if rule is not self.other_bin]
        return terms_in_bins(listed, {column.name: column for column in self.columns})

    @property
    def has_neutral_bin(self) -> bool:
        """Whether a row can meet none of its rules."""
        return any(not case.met for case in self.cases)

    @cached_property
    def possible_points(self) -> list[int]:
        """The points that it can give a row, from the fewest up."""
        if any(rule.slope for rule in self.rules):
            return replace(self, rules=as_steps(self.rules).rules).possible_points
        sums = (sum(self.rules[at].votes for at in bits_of(case.met)) for case in self.cases)
        return sorted(set(sums))

    @cached_property
    def neutral_in_words(self) -> str:
        """What falls in the neutral bin, such as "missing values". Empty if nothing can."""
        if len(self.columns) != 1:
            return "any other row" * self.has_neutral_bin
        (axis,) = self.axes.values()
        rest = axis.possible & ~reduce(or_, self.masks(axis))
        other = "unlisted" if axis.column.is_categorical else "other"
        words = ["missing"] * bool(rest & MISSING) + [other] * bool(rest & ~MISSING)
        return f"{' or '.join(words)} values" if words else ""

    def masks(self, axis: Axis) -> list[int]:
        """The atoms that meet each rule, if there is one column."""

        def passing(conditions: Iterable[Condition]) -> int:
            masks = (
                reduce(or_, [*map(passing, alternatives_of(t))] or [axis.mask(t, axis.column)])
                for t in conditions
            )
            return reduce(and_, masks, axis.possible)

        return [passing(rule.conditions) for rule in self.rules]

    def check_bins(self) -> None:
        """Refuse bins that overlap or leave a gap, as they do when only one side of a cut moves.

        Only missing values, special codes and categories may be left to the neutral bin.
        """
        for met, row in (case for case in self.cases if case.met.bit_count() > 1):
            first, second, *_ = (self.rules[at].id for at in bits_of(met))
            cells = ", ".join(
                spell_name(name) + (" IS MISSING" if value is None else f" = {spell_cell(value)}")
                for name, value in row.items()
            )
            raise RuleError(
                f"Rules {first} and {second} both hold for {cells}, but a row must fall in one "
                "bin. Change either, or take out the CHARACTERISTIC line to let points add up.",
                "conflict",
                second,
            )
        axis, *others = self.axes.values()
        if not (others or axis.column.is_categorical):
            self._check_gaps(axis)

    def _check_gaps(self, axis: Axis) -> None:
        owners = {bit: at for at, mask in enumerate(self.masks(axis)) for bit in bits_of(mask)}
        # A special code is a single value, which may lie far from the bins or be left neutral.
        listed = {
            axis.bit_of(as_kind(value, axis.column.kind))
            for test in simple_conditions(t for rule in self.rules for t in rule.conditions)
            for value in getattr(test, "values", ())
        }
        ordinary = [bit for bit in bits_of(axis.without_fractions & ~MISSING) if bit not in listed]
        binned = [at for at, bit in enumerate(ordinary) if bit in owners]
        for below, above in (pair for pair in pairwise(binned) if pair[1] > pair[0] + 1):
            first, second = (self.rules[owners[ordinary[at]]].id for at in (below, above))
            value = spell_cell(axis.atom(ordinary[below + 1]).example)
            if first != second:
                raise RuleError(
                    f"No bin holds {spell_name(axis.column.name)} = {value}, which lies between "
                    f"rules {first} and {second}. Move both sides of the cut, or add a bin.",
                    "conflict",
                    second,
                )
        for end, nearest in zip((0, len(ordinary) - 1), binned[:1] + binned[-1:], strict=False):
            if end != nearest:
                rule = self.rules[owners[ordinary[nearest]]].id
                value = spell_cell(axis.atom(ordinary[nearest + (1 if end else -1)]).example)
                raise RuleError(
                    f"No bin holds {spell_name(axis.column.name)} = {value}, which lies beyond "
                    f"rule {rule}. Widen that rule, or add a bin, which may have 0 points or the "
                    "factor 1.",
                    "conflict",
                    rule,
                )


def characteristics_of(
    rules: Sequence[Rule], headings: Sequence[Heading], columns: Mapping[str, Column]
) -> tuple[Characteristic, ...]:
    """In the order of their first rules. A rule without conditions is in none."""
    groups: dict[tuple[Label | None, int, frozenset[str]], tuple[list[str], list[int]]] = {}
    for position, rule in enumerate(rules):
        if names := [*dict.fromkeys(test.column for test in simple_conditions(rule.conditions))]:
            groups.setdefault((*rule.score, frozenset(names)), (names, []))[1].append(position)
    by_key = {(one.label, frozenset(one.columns)): one for one in headings}
    found = []
    for (label, _, key), (names, positions) in groups.items():
        heading = by_key.get((label, key), by_key.get((None, key)))
        tested = tuple(columns[name] for name in (heading.columns if heading else names))
        members = tuple(rules[at] for at in positions)
        found.append(Characteristic(label, tested, members, tuple(positions), heading))
    return tuple(found)


def check_heading(heading: Heading, characteristics: Sequence[Characteristic]) -> None:
    """A heading names some rules, and these are bins."""
    named = [one for one in characteristics if one.heading is heading]
    if not named:
        name = " and ".join(heading.columns)
        known = (one.name for one in characteristics if not one.heading)
        if any(
            one.heading
            and (one.heading.label, {*one.heading.columns}) == (heading.label, {*heading.columns})
            for one in characteristics
        ):
            raise RuleError(f"There are two CHARACTERISTIC lines for {name}.", "conflict")
        advice = suggest(name, known) or " Add its bins, or delete this line."
        raise RuleError(f"No rule of this score tests just {name}.{advice}", "conflict")
    for one in named:
        _check_bins(one.columns, tuple((rule.id, rule.conditions) for rule in one.rules))


@lru_cache(maxsize=1024)
def _check_bins(
    columns: tuple[Column, ...], bins: tuple[tuple[int, tuple[Condition, ...]], ...]
) -> None:
    """A card is built anew for each change of its points or statistics, while its bins stay."""
    rules = tuple(Rule(rule_id, conditions, None) for rule_id, conditions in bins)
    Characteristic(None, columns, rules, (), None).check_bins()
