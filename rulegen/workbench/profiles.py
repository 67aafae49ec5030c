"""A column's training rows in bars, each with its rate: what a threshold is moved on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulegen.learn.tree.thresholds import moment_threshold, number_threshold
from rulegen.rules.columns import Column, Kind, Value, Values
from rulegen.rules.conditions import Bound, Condition, Membership, Missing, Range, values_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Flags
from rulegen.support.errors import OptionError
from rulegen.workbench.rows import Aim, BenchRows, RowSums, bare_list

# So many bars, or categories to tick, fit beside a list of rules.
_BARS, _MOST_CATEGORIES = 24, 40
# Cuts come from at most so many values, evenly spaced in the table, which is quick to sort.
_SAMPLE = 20_000


class Bar(NamedTuple):
    """The rows of one category, or those up to a cut. The last bar of numbers has no `value`.

    `passing` are those of its rows that meet the condition.
    """

    value: Value | None
    sums: RowSums
    passing: float


class Profile(NamedTuple):
    column: Column
    bars: list[Bar]
    missing: Bar
    has_categories: bool

    @property
    def cuts(self) -> list[Any]:
        return [bar.value for bar in self.bars[:-1]]


def round_cuts(values: Values, n_parts: int) -> list[Bound]:
    """Upper bounds that are round numbers or dates, and part the rows about equally."""
    known = values.data[~values.missing]
    known = np.sort(known[:: len(known) // _SAMPLE + 1])
    known = known[np.isfinite(known)]
    if len(distinct := np.unique(known)) > n_parts:
        distinct = np.unique(known[np.linspace(0, len(known) - 1, n_parts + 1).astype(np.intp)])
    if known.dtype.kind == "M":
        cuts = [moment_threshold(low, high) for low, high in pairwise(distinct)]
    else:
        cuts = [number_threshold(low, high) for low, high in pairwise(distinct.tolist())]
    return list({cut.value: cut for cut in cuts}.values())


def profile_of(
    rows: BenchRows, aim: Aim, rule_set: RuleSet, test: Condition, chosen: Flags
) -> Profile:
    """Of the column that this condition tests, on the training rows among those `chosen`."""
    values = rows.read(bare_list(rule_set, [[test]])).columns[test.column]
    column = rule_set.columns_by_name[test.column]
    return profile_of_values(rows, aim, column, values, test, chosen)


def profile_of_values(
    rows: BenchRows, aim: Aim, column: Column, values: Values, test: Condition, chosen: Flags
) -> Profile:
    training = np.flatnonzero(~rows.is_held_out)
    picked = training[chosen[training]]
    some = values.take(picked)
    has_categories = column.is_categorical and not isinstance(test, Range)
    keys: Sequence[Any]
    if has_categories:
        keys, groups = _categories(column, values.take(training), some, test)
    else:
        cuts = [cut.value for cut in round_cuts(values.take(training), _BARS)]
        keys = [*cuts, None]
        # A bar ends with its cut, unless the condition puts that value above it.
        bound = (test.high or test.low) if isinstance(test, Range) else None
        is_above = bound and isinstance(test, Range) and bound.inclusive == (bound is test.low)
        edges = np.array(cuts, dtype=values.data.dtype)
        groups = edges.searchsorted(some.data, "right" if is_above else "left")
    # After the bars come the categories that are not shown, and then the missing values.
    groups = np.where(some.missing, len(keys) + 1, groups)
    sums = rows.sums_by(aim, groups, len(keys) + 2, picked)
    passing = np.bincount(groups, test.matches(some), len(keys) + 2).tolist()
    *bars, _, missing = map(Bar, [*keys, None, None], (one.training for one in sums), passing)
    return Profile(column, bars, missing, has_categories)


def starting_condition(
    rows: BenchRows, aim: Aim, rule_set: RuleSet, name: str, chosen: Flags, is_higher: bool
) -> Condition:
    """A first condition to adjust: the part of a column with the higher rate, or the lower."""
    if name not in rule_set.columns_by_name:
        raise OptionError(f"There is no column {name!r}.")
    profile = profile_of(rows, aim, rule_set, Missing(name), chosen)
    bars, sign = [bar for bar in profile.bars if bar.sums.rows], 1 if is_higher else -1
    if not bars[1:]:
        raise OptionError(f"These rows do not differ in {name}.")

    def rate(some: Sequence[Bar]) -> float:
        return sign * sum(bar.sums.cases for bar in some) / sum(bar.sums.weight for bar in some)

    if profile.has_categories:
        values = [bar.value for bar in bars if rate([bar]) > rate(bars)] or [bars[0].value]
        return Membership(name, tuple(value for value in values if value is not None))
    sizes = np.cumsum([bar.sums.rows for bar in bars])
    middle = int(np.abs(sizes[:-1] - sizes[-1] / 2).argmin())
    cut: Any = bars[middle].value
    if rate(bars[middle + 1 :]) >= rate(bars[: middle + 1]):
        return Range(name, low=Bound(cut, inclusive=False))
    return Range(name, high=Bound(cut, inclusive=True))


def _categories(
    column: Column, training: Values, some: Values, test: Condition
) -> tuple[list[Any], Any]:
    """The commonest categories with those that the test names, and each row's place among them."""
    distinct, counts = np.unique(training.data[~training.missing], return_counts=True)
    common = distinct[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]].tolist()
    is_text = column.kind is Kind.TEXT
    shown = {*([training.labels[code] for code in common] if is_text else common), *values_of(test)}
    order = column.categories if column.ordered else ()
    keys = sorted(shown, key=lambda one: (order.index(one) if one in order else len(order), one))
    place = {key: at for at, key in enumerate(keys)}
    labels, codes = some.labels, some.data
    if not is_text:
        distinct, codes = np.unique(some.data, return_inverse=True)
        labels = distinct.tolist()
    places = [place.get(label, len(keys)) for label in labels]
    return keys, np.array([*places, len(keys)], dtype=np.intp)[codes]
