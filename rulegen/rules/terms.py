"""Conditions as a person reads them, and how much there is to read."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range, simple_conditions
from rulegen.rules.rule import Rule

# A column, a value, and whether the cut lies above it. `x <= 5` and `x > 5` both cut above 5.
Cut = tuple[str, Any, bool]


def count_terms(condition: Condition, column: Column) -> int:
    """A term is a bound, a test for a missing value, or one value in a list."""
    condition = _bounds(condition, column) or condition
    if isinstance(condition, Missing):
        return 1
    stated = condition.size if isinstance(condition, Range) else len(condition.values)
    return stated + condition.or_missing


def terms_in_bins(bins: Sequence[Rule], columns: Mapping[str, Column]) -> int:
    """Each cut, listed value and test for a missing value counts once, in however many bins.

    So does each slope. Its bounds are a part of it, unless the points jump there.
    """
    terms: set[tuple[object, ...]] = set()
    for test in simple_conditions(test for rule in bins for test in rule.conditions):
        name, column = test.column, columns[test.column]
        if isinstance(test, Missing) or test.or_missing:
            terms.add((name, "missing"))
        if isinstance(test, Range):
            terms.update(filter(None, _ends_of(test)))
        elif isinstance(test, Membership):
            cuts = _cuts_around(test, column)
            terms |= {(name, "cut", at) for at in cuts} or {(name, one) for one in test.values}
    # Between `x < 5` and `x > 5`, the bin `x = 5` adds no cut.
    terms = {term for term in terms if not {(*term, False), (*term, True)} <= terms}
    return len(terms - joins_of_slopes(bins).keys()) + sum(bool(rule.slope) for rule in bins)


def joins_of_slopes(bins: Sequence[Rule]) -> dict[Cut, tuple[int, int]]:
    """The cuts beside a slope at which both bins have the same points, to within half a step.

    Each has the positions of the bin below it and of the bin above it.
    """
    starting: dict[Cut | None, int] = {}
    ending: dict[Cut | None, int] = {}
    for at, rule in enumerate(bins if any(rule.slope for rule in bins) else ()):
        for low, high in map(_ends_of, rule.conditions):
            starting[low] = ending[high] = at

    def joins(value: Any, below: Rule, above: Rule) -> bool:
        first, second = (
            one.votes + (one.slope.votes * int(one.slope.steps(value)) if one.slope else 0)
            for one in (below, above)
        )
        steps = (abs(one.slope.votes) for one in (below, above) if one.slope)
        return 2 * abs(first - second) < max(steps, default=0)

    return {
        cut: (below, starting[cut])
        for cut, below in ending.items()
        if cut and cut in starting and joins(cut[1], bins[below], bins[starting[cut]])
    }


def _ends_of(test: Condition) -> tuple[Cut | None, Cut | None]:
    """The cuts below and above a range, or a single value."""
    if isinstance(test, Range):
        low, high = test.low, test.high
        return (
            (test.column, low.value, not low.inclusive) if low else None,
            (test.column, high.value, high.inclusive) if high else None,
        )
    if isinstance(test, Membership) and len(test.values) == 1 and not test.negated:
        return (test.column, test.values[0], False), (test.column, test.values[0], True)
    return None, None


def _cuts_around(test: Membership, column: Column) -> set[int]:
    """The places in a column's order at which the values start and end, if they are a run.

    Two categories have one cut between them, as a boolean has.
    """
    has_order = len(column.categories) == 2 or (column.ordered and not column.has_others)
    order = (False, True) if column.kind is Kind.BOOLEAN else column.categories * has_order
    if test.negated or test.values[0] not in order:
        return set()
    first = order.index(test.values[0])
    end = first + len(test.values)
    return {first, end} - {0, len(order)} if order[first:end] == test.values else set()


def as_shown(condition: Condition, column: Column) -> Condition:
    """A run of ordered texts is shown by its bounds. On number codes, those would mean amounts."""
    is_named = isinstance(condition, Membership) and condition.alias
    return (column.kind is Kind.TEXT and not is_named and _bounds(condition, column)) or condition


def _bounds(condition: Condition, column: Column) -> Range | None:
    if not (isinstance(condition, Membership) and column.ordered):
        return None
    order, values = column.categories, condition.values
    if condition.negated or column.has_others or not 1 < len(values) < len(order):
        return None
    first = order.index(values[0]) if values[0] in column.category_set else 0
    if order[first : first + len(values)] != values:
        return None
    low = Bound(values[0], True) if first else None
    high = Bound(values[-1], True) if values[-1] != order[-1] else None
    return Range(column.name, low, high, condition.or_missing)
