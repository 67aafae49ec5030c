"""Keeping special codes apart in a list, without the search knowing of them.

Before the search, a column with codes is parted into two features of the same name. One has its
amounts, and is missing wherever the row has a code. The other is a category: which code the row
has, or that it has an amount. Afterwards, a rule's tests of the two are joined again. If -1 is the
code:

    the search's test           the rule's conditions
    amount <= 5                 x <= 5 AND x != -1
    amount <= 5, or missing     x <= 5 OR x = -1
    code is -1                  x = -1

So a code meets a bound only if the rule names it, even where that changes no answer.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import CodeRange, Constraint, Subset, conditions, merged
from rulegen.learn.tree.features import MISSING, CategoryFeature, Feature, ScaleFeature
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Condition, Either, Membership, Missing, Range
from rulegen.rules.spelling import inline

Conditions = tuple[Condition, ...]

# Every row passes these. One stands in where a rule tests only the other of the two features.
_ANY_AMOUNT = CodeRange(0, missing=True)
_ANY_CODE = Subset(0, frozenset(), negated=True, missing=True)


@dataclass(frozen=True, eq=False)
class CodeFeature(CategoryFeature):
    """Category i is the code `special[i]`, and the last category is any amount.

    `seen` are the codes that some training row has, with None if one has a missing value.
    """

    special: tuple[Value, ...]
    seen: frozenset[Value | None]


def parted(cases: Cases, special: Mapping[str, tuple[Value, ...]]) -> Cases:
    """The cases with the codes taken out of their columns, and a `CodeFeature` for each column."""
    if not special:
        return cases
    features, codes = list(cases.features), list(cases.codes)
    for index, feature in enumerate(cases.features):
        if (name := feature.column.name) not in special:
            continue
        assert isinstance(feature, ScaleFeature)
        own, values = special[name], cases.training.rows.columns[name]
        which = np.where(values.missing, MISSING, len(own)).astype(np.int32)
        for position, code in enumerate(own):
            which[Membership(name, (code,)).matches(values)] = position
        amounts = np.where(which == len(own), codes[index], np.int32(MISSING))
        features[index], codes[index] = feature.among(amounts)
        seen = (code for at, code in enumerate((None, *own), MISSING) if at in which)
        column = Column(name, Kind.INTEGER, categories=tuple(range(len(own) + 1)))
        features.append(CodeFeature(column, own, frozenset(seen)))
        codes.append(which)
    return replace(cases, features=tuple(features), codes=np.vstack(codes))


class RuleConditions:
    """Turns rules' constraints into conditions on the table's own columns.

    A rule of the search names only what the training rows had. The paths of a classic method must
    leave no value out. They repeat their tests, which therefore share one condition.
    """

    def __init__(self, features: tuple[Feature, ...], is_searched: bool) -> None:
        self._features, self._is_searched = features, is_searched
        self._with_codes = {f.column.name: f for f in features if isinstance(f, CodeFeature)}
        names = [feature.column.name for feature in features]
        self._has_twins = len({*names}) < len(names)
        self._plain = cache(lambda one: one.condition(features[one.feature]))

    def of(self, constraints: Iterable[Constraint]) -> Conditions | None:
        """None if no row can meet them."""
        if not self._has_twins:
            return tuple(filter(None, map(self._plain, merged(constraints))))
        by_column: dict[str, list[Constraint]] = {}
        for one in merged(constraints):
            by_column.setdefault(self._features[one.feature].column.name, []).append(one)
        found: list[Condition] = []
        for name, tests in by_column.items():
            joined: Iterable[Condition] | None = filter(None, map(self._plain, tests))
            if name in self._with_codes:
                joined = _joined(tests, self._features, self._with_codes[name], self._is_searched)
            if joined is None:
                return None
            found += joined
        return tuple(found)


def _joined(
    tests: list[Constraint], features: tuple[Feature, ...], feature: CodeFeature, is_searched: bool
) -> Conditions | None:
    """The conditions for at most one test of a column's amounts, and one of its codes."""
    span = next((one for one in tests if isinstance(one, CodeRange)), _ANY_AMOUNT)
    subset = next((one for one in tests if isinstance(one, Subset)), _ANY_CODE)
    name, special = feature.column.name, feature.special
    *passes, takes_amounts = subset.passes(np.arange(feature.n_codes, dtype=np.int32)).tolist()
    takes_amounts &= span.low <= span.high
    named = [code for code, does in zip(special, passes, strict=True) if does and span.missing]
    or_missing = span.missing and subset.missing
    if is_searched:
        named = [code for code in named if code in feature.seen]
        or_missing &= None in feature.seen
    if not takes_amounts:
        if named:
            return (Membership(name, tuple(named), or_missing=or_missing),)
        return (Missing(name),) if or_missing else None
    others = tuple(code for code in special if code not in named)
    if not span.cuts:
        if others:
            return (Membership(name, others, negated=True, or_missing=or_missing),)
        return () if or_missing else (Missing(name, negated=True),)
    (bounds,) = conditions([span._replace(missing=False)], features)
    assert isinstance(bounds, Range)
    return _with_codes(bounds, named, [code for code in others if bounds.passes(code)], or_missing)


def _with_codes(
    bounds: Range, named: list[Value], excluded: list[Value], or_missing: bool
) -> Conditions:
    """The amounts within the bounds but for the `excluded` codes, or one of the `named` codes."""
    name = bounds.column
    exclusion = (Membership(name, tuple(excluded), negated=True),) if excluded else ()
    codes = [(Membership(name, tuple(named)),)] if named else []
    if not or_missing:
        return (_any_of((bounds,), *codes) if codes else bounds, *exclusion)
    if codes or exclusion:
        return (_any_of((bounds, *exclusion), *codes, (Missing(name),)),)
    return (replace(bounds, or_missing=True),)


def _any_of(*alternatives: Conditions) -> Condition:
    return Membership(inline(Either(alternatives)), (True,))
