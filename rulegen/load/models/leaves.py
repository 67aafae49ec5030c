"""A model's leaves as conditions on the raw columns."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.load.models.features import Branch, Feature
from rulegen.load.models.model import (
    LARGEST_EXACT_FLOAT,
    Categories,
    FittedTree,
    Model,
    NodeSplit,
    refusal,
)
from rulegen.load.models.samples import StoredType
from rulegen.rules.columns import Column, Kind, Notation
from rulegen.rules.conditions import Bound, Condition
from rulegen.rules.spans import WHOLE, Span

# No library trims a text, or takes the empty one for missing.
_EXACT = Notation(is_exact=True)
_TYPES: dict[Kind, set[type]] = {
    Kind.BOOLEAN: {bool},
    Kind.INTEGER: {int},
    Kind.NUMBER: {int, float},
}
_FRACTION = "the model reads a code such as 2.5 as 2, but the rules take it for an unseen code"
_NEAR_MARKER = (
    "the model takes a number within rounding of its missing marker for missing, but the rules "
    "take only the marker itself"
)


class Leaves:
    """The conditions on raw columns that lead to each leaf.

    `features` are the model's inputs, and `storage` has the type of every raw column.

    Two things take several ranges to say exactly, and each range repeats the subtree below it. One
    is a category's code, since the libraries read 2.5 as 2. The other is a number that stands for a
    missing value, since XGBoost reads -999.00001 as -999. A list of codes, or a column's missing
    marker, says the same if the column's type has no such values. With `is_compact` they are used
    regardless, and `approximations` lists the columns whose answers that could change, by reason.
    """

    def __init__(
        self,
        model: Model,
        features: Sequence[Feature],
        storage: Mapping[str, StoredType],
        categories: Categories,
        is_compact: bool = False,
    ) -> None:
        splits: defaultdict[int, list[NodeSplit]] = defaultdict(list)
        splits |= {at: [] for at in categories}
        for tree in model.trees:
            for split in tree.splits.values():
                splits[split.feature].append(_test_of(split))
        self.approximations: defaultdict[str, list[str]] = defaultdict(list)
        self._is_compact = is_compact
        self._features = {
            at: self._as_input(model, features[at], storage, categories.get(at), asked)
            for at, asked in splits.items()
        }
        # A column that no split asks about still has the type that its encoder knows.
        by_name: defaultdict[str, list[Feature]] = defaultdict(list)
        for at, feature in enumerate(features):
            if at in self._features or feature.table:
                by_name[feature.column].append(self._features.get(at, feature))
        columns = {name: column_of(name, by_name[name], storage[name]) for name in storage}
        self._branches: dict[NodeSplit, list[Branch]] = {}
        for at, feature in self._features.items():
            name, asked = feature.column, splits[at]
            marker = self._marker(feature, storage[name], asked) if not by_name[name][1:] else None
            if marker is None:
                self._branches |= feature.branches(asked)
                continue
            columns[name] = replace(columns[name], missing_markers=(marker,))
            branches = feature.branches(split._replace(sentinel=None) for split in asked)
            self._branches |= {split: branches[split._replace(sentinel=None)] for split in asked}
        self.columns = tuple(columns.values())
        # The columns that the trees split on. The rules may test fewer, if a leaf is out of reach.
        tested = {features[at].column for at, asked in splits.items() if asked}
        self.tested = tuple(column for column in self.columns if column.name in tested)
        self._conditions: dict[tuple[str, Span], Condition] = {}

    def of(self, tree: FittedTree) -> Iterator[tuple[int, tuple[Condition, ...]]]:
        """Each leaf that a row can reach, with the leaves of each subtree together."""
        pending: list[tuple[int, dict[str, tuple[Span, Condition]]]] = [(0, {})]
        while pending:
            node, box = pending.pop()
            if node not in tree.splits:
                yield node, tuple(test for _, test in box.values())
                continue
            split = tree.splits[node]
            name = self._features[split.feature].column
            reaching = box[name][0] if name in box else WHOLE
            for side, goes_left in reversed(self._branches[_test_of(split)]):
                span, child = reaching.narrowed(side), split.left if goes_left else split.right
                if span == reaching:
                    pending.append((child, box))
                elif span.has_values or span.missing:
                    pending.append((child, box | {name: (span, self._condition(name, span))}))

    def _as_input(
        self,
        model: Model,
        feature: Feature,
        storage: Mapping[str, StoredType],
        categories: Sequence[Any] | None,
        splits: list[NodeSplit],
    ) -> Feature:
        """Add what the library itself does to the feature, such as encoding and rounding it."""
        stored = storage[feature.column]
        is_coded = any(split.codes is not None for split in splits)
        if stored.is_boolean:
            feature = feature.of_boolean()
        if categories is not None:
            codes = {value: float(code) for code, value in enumerate(categories)}
            feature = feature.encoded(codes, model.unseen_code, math.nan)
        elif is_coded and feature.table is None and not feature.scalings:
            if stored.kind not in "iu":
                self.approximations[_FRACTION].append(feature.column)
            if stored.kind in "iu" or self._is_compact:
                feature = _with_listed_codes(feature, splits)
        feature = feature.then(model.preprocess)
        return feature.then(model.as_code) if is_coded else feature

    def _marker(self, feature: Feature, stored: StoredType, splits: list[NodeSplit]) -> str | None:
        """The raw number that every split takes for a missing value, if there is one."""
        sentinels = {split.sentinel for split in splits}
        sentinel = sentinels.pop() if len(sentinels) == 1 else None
        if sentinel is None or feature.table is not None or not math.isnan(feature.missing):
            return None
        marker = sum(sentinel) / 2
        if feature.is_curved or not (marker.is_integer() and abs(marker) < LARGEST_EXACT_FLOAT):
            return None
        results = feature.results(np.array(stored.around(marker), dtype=np.float64))
        itself, *beside = (sentinel[0] <= results) & (results <= sentinel[1])
        if itself and any(beside):
            self.approximations[_NEAR_MARKER].append(feature.column)
        return str(int(marker)) if itself and (self._is_compact or not any(beside)) else None

    def _condition(self, name: str, span: Span) -> Condition:
        """Leaves share equal conditions, which keeps a large model small."""
        if (name, span) not in self._conditions:
            low, high = (bound and shortest(bound) for bound in (span.low, span.high))
            self._conditions[name, span] = span._replace(low=low, high=high).condition(name)
        return self._conditions[name, span]


def shortest(bound: Bound) -> Bound:
    """`x < 3` for `x <= 2.9999999999999996`, and `x < 0` for `x <= -5e-324`."""
    value: Any = bound.value
    following = math.nextafter(value, math.inf) + 0.0
    is_much_shorter = 2 * len(repr(following)) <= len(repr(value))
    return Bound(following, not bound.inclusive) if is_much_shorter else bound


def _test_of(split: NodeSplit) -> NodeSplit:
    """Drop a split's children, so that equal tests in different nodes compare equal."""
    return NodeSplit(split.feature, 0, 0, *split[3:])


def _with_listed_codes(feature: Feature, splits: list[NodeSplit]) -> Feature:
    codes = {code for split in splits for code in split.codes or ()}
    markers = {round(split.sentinel[0]) for split in splits if split.sentinel}
    table = {code: float(code) for code in sorted(codes | markers)}
    # No split lists a negative code, and none takes this one for missing.
    return Feature(feature.column, feature.missing, table=table, unseen=-0.5 - 2**20)


def column_of(name: str, features: list[Feature], storage: StoredType) -> Column:
    if storage.is_boolean:
        return Column(name, Kind.BOOLEAN)
    values: list[Any] = list({value: None for feature in features for value in feature.table or ()})
    if not values:
        is_amount = storage.kind != "O" or any(feature.table is None for feature in features)
        return Column(name, Kind.NUMBER) if is_amount else Column(name, Kind.TEXT, notation=_EXACT)
    if any(feature.table is None for feature in features):
        raise refusal(f"A model that takes {name!r} both as an amount and as a category")
    if set(map(type, values)) == {str}:
        return Column(name, Kind.TEXT, tuple(sorted(values)), notation=_EXACT)
    for kind, types in _TYPES.items():
        if set(map(type, values)) <= types:
            return Column(name, kind, () if kind is Kind.BOOLEAN else tuple(sorted(values)))
    found = " and ".join(sorted({type(value).__name__ for value in values}))
    raise refusal(f"The column {name!r}, whose categories are of the type {found},")
