"""A model's leaves as conditions on the raw columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.load.models.features import Branch, Feature
from rulegen.load.models.model import FittedTree, Model, Split, refusal
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition
from rulegen.rules.spans import WHOLE, Span


class Leaves:
    """`features` are the model's inputs, and `names` are all of the raw columns."""

    def __init__(self, model: Model, features: Sequence[Feature], names: Sequence[str]) -> None:
        splits: defaultdict[int, list[Split]] = defaultdict(list)
        splits |= {at: [] for at in model.categories}
        for tree in model.trees:
            for split in tree.splits.values():
                splits[split.feature].append(_question(split))
        self._features = {
            at: _as_input(features[at], model, at, asked) for at, asked in splits.items()
        }
        self._branches: dict[Split, list[Branch]] = {}
        for at, feature in self._features.items():
            self._branches |= feature.branches(splits[at])
        self._conditions: dict[tuple[str, Span], Condition] = {}
        # A column that no split asks about still has the type that its encoder knows.
        by_name: defaultdict[str, list[Feature]] = defaultdict(list)
        for at, feature in enumerate(features):
            if at in self._features or feature.table:
                by_name[feature.column].append(self._features.get(at, feature))
        self.columns = tuple(_column(name, by_name[name]) for name in names)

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
            for side, goes_left in reversed(self._branches[_question(split)]):
                span, child = reaching.narrowed(side), split.left if goes_left else split.right
                if span == reaching:
                    pending.append((child, box))
                elif span.has_values or span.missing:
                    pending.append((child, box | {name: (span, self._condition(name, span))}))

    def _condition(self, name: str, span: Span) -> Condition:
        """Leaves share equal conditions, which keeps a large model small."""
        if (name, span) not in self._conditions:
            self._conditions[name, span] = span.condition(name)
        return self._conditions[name, span]


def _question(split: Split) -> Split:
    """What it asks, wherever it stands."""
    return Split(split.feature, 0, 0, *split[3:])


def _as_input(feature: Feature, model: Model, at: int, splits: list[Split]) -> Feature:
    """With what the library itself does to the feature."""
    nan = float("nan")
    codes = sorted({code for split in splits for code in split.codes or ()})
    if at in model.categories:
        by_value = {value: float(code) for code, value in enumerate(model.categories[at])}
        feature = feature.encoded(by_value, nan, nan)
    elif codes and feature.table is None:
        if feature.steps:
            raise refusal(f"A scaler before a category, as on {feature.column!r},")
        feature = feature.encoded({code: float(code) for code in codes}, -1.0, nan)
    return feature.then(model.as_seen)


def _column(name: str, features: list[Feature]) -> Column:
    values: list[Any] = list({value: None for feature in features for value in feature.table or ()})
    if not values:
        is_amount = not features or any(feature.table is None for feature in features)
        return Column(name, Kind.NUMBER if is_amount else Kind.TEXT)
    if any(feature.table is None for feature in features):
        raise refusal(f"A model that takes {name!r} both as an amount and as a category")
    for kind, types in (
        (Kind.BOOLEAN, {bool}),
        (Kind.TEXT, {str}),
        (Kind.INTEGER, {int}),
        (Kind.NUMBER, {int, float}),
    ):
        if set(map(type, values)) <= types:
            return Column(name, kind, () if kind is Kind.BOOLEAN else tuple(sorted(values)))
    found = " and ".join(sorted({type(value).__name__ for value in values}))
    raise refusal(f"The column {name!r}, whose categories are of the type {found},")
