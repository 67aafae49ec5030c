"""Fine classing: each column in up to some 60 narrow bins, which a card then merges into a few."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rulegen.learn.points.ramps import NumberLine
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.penalties import DIGIT_COST_BITS
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import UNBOUNDED, CodeRange
from rulegen.learn.tree.features import MISSING, CategoryFeature, Feature, ScaleFeature, is_nominal
from rulegen.rules.columns import Value
from rulegen.rules.conditions import Condition, Membership, Missing, Range
from rulegen.rules.derived import n_operators
from rulegen.rules.withholding import FEWEST_ROWS_TO_LIST
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.threads import cached_property

Conditions = tuple[Condition, ...]
# In a pair, each column is cut once.
N_CELLS = 4


class BinWording(Protocol):
    def bins(self, slots: Ints) -> list[Conditions]:
        """The conditions of the rules that hold these slots. It is usually one rule."""


@dataclass(frozen=True, eq=False)
class FineBins:
    """A possible characteristic. A slot is one fine bin, and `slots` has that of each row.

    The first `n_ordinary` slots hold amounts or categories. Each special code then has one, and
    the next is for missing values. The last is always neutral: it holds the categories that are too
    rare to be named.

    `slot_terms` has the terms that it takes to list each ordinary slot, and is empty if they have
    an order. `digit_bits` tells how far from round each cut between them is. `entry_terms` are paid
    once, if the card has the characteristic at all. A column that can have slopes has a `line`.
    """

    columns: tuple[str, ...]
    slots: Ints
    n_ordinary: int
    n_special: int
    wording: BinWording
    slot_terms: Floats
    digit_bits: Floats
    entry_terms: float = 0
    line: NumberLine | None = None

    @property
    def is_ordered(self) -> bool:
        return not len(self.slot_terms)

    @property
    def n_slots(self) -> int:
        return self.n_ordinary + self.n_special + 2

    @property
    def ordered_slots(self) -> slice:
        return slice(self.n_ordinary if self.is_ordered else 0)

    @cached_property
    def rows(self) -> Ints:
        return np.bincount(self.slots, minlength=self.n_slots)


@dataclass(frozen=True, eq=False)
class ColumnWording:
    """`slot_of` has the slot of each of the feature's codes."""

    feature: Feature
    slot_of: Ints
    n_ordinary: int
    special: tuple[Value, ...]

    def bins(self, slots: Ints) -> list[Conditions]:
        feature, name = self.feature, self.feature.column.name
        if (apart := int(slots[0]) - self.n_ordinary) >= 0:
            is_special = apart < len(self.special)
            return [(Membership(name, self.special[apart:][:1]) if is_special else Missing(name),)]
        codes = np.flatnonzero(np.isin(self.slot_of, slots)).tolist()
        if isinstance(feature, CategoryFeature):
            return [(Membership(name, tuple(feature.categories[code] for code in codes)),)]
        last = UNBOUNDED if codes[-1] == feature.n_codes - 1 else codes[-1]
        amounts = CodeRange(0, codes[0], last).condition(feature)
        assert amounts
        return [self.without_codes(amounts)]

    def without_codes(self, amounts: Condition) -> Conditions:
        name = amounts.column
        if isinstance(amounts, Range) and amounts.low and amounts.low == amounts.high:
            return (Membership(name, (amounts.low.value,)),)
        inside = tuple(value for value in self.special if amounts.passes(value))
        if not inside:
            return (amounts,)
        others = Membership(name, inside, negated=True)
        return (others,) if isinstance(amounts, Missing) else (amounts, others)


def fine_bins(cases: Cases, special: Mapping[str, tuple[Value, ...]]) -> list[FineBins]:
    """Those of each column. The special codes are taken out first, so that no cut is set by one."""
    features, codes = list(cases.features), cases.codes.copy() if special else cases.codes
    coded: list[dict[Value, Flags]] = [{} for _ in features]
    for index, feature in enumerate(cases.features):
        if isinstance(feature, ScaleFeature) and (name := feature.column.name) in special:
            cells = feature.decode(codes[index])
            coded[index] = {one: Membership(name, (one,)).matches(cells) for one in special[name]}
            codes[index, np.any([*coded[index].values()], axis=0)] = MISSING
            features[index], codes[index] = feature.among(codes[index])
    binning = Binning.of(replace(cases, features=tuple(features), codes=codes), FEWEST_ROWS_TO_LIST)
    found = (_of_column(binning, index, coded[index]) for index in range(len(features)))
    return [one for one in found if one.n_ordinary]


def _of_column(binning: Binning, index: int, special: dict[Value, Flags]) -> FineBins:
    """`special` has the rows of each special code."""
    feature, bin_of = binning.fine.features[index], binning.bins_of[index]
    is_named = ~binning.rare.get(index, np.zeros(len(bin_of), dtype=np.bool_))
    _, ordinary, sizes = np.unique(bin_of[is_named], return_inverse=True, return_counts=True)
    for_missing = len(sizes) + len(special)
    slot_of = np.full(len(bin_of), for_missing + 1)
    slot_of[is_named] = ordinary
    # The code of a missing value is -1, which picks the slot that is appended here.
    slots = np.append(slot_of, for_missing).take(binning.fine.codes[index], mode="wrap")
    for slot, rows in enumerate(special.values(), len(sizes)):
        slots[rows] = slot
    # A boolean has no list of categories. It counts as ordered, so its one cut is one term.
    is_listed = is_nominal(feature) and bool(feature.column.categories)
    name, line = feature.column.name, None
    if isinstance(feature, ScaleFeature) and len(sizes):
        line = NumberLine.of(feature, slot_of, binning.fine.code_weights(index))
    return FineBins(
        (name,),
        slots,
        len(sizes),
        len(special),
        ColumnWording(feature, slot_of, len(sizes), tuple(special)),
        sizes.astype(np.float64) if is_listed else np.empty(0),
        np.take(DIGIT_COST_BITS, feature.digit_costs[sizes[:-1].cumsum() - 1]),
        len(special) + n_operators(binning.fine.training.derivations.needed_for([name])),
        line,
    )
