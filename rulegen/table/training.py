"""The typed rows that a rule set is learned from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Kind, Label, Values
from rulegen.rules.derived import Derivations, Let
from rulegen.rules.evaluating import evaluate
from rulegen.rules.scoring import Rows


class Key(NamedTuple):
    """A column as the rank of each row's value among the different ones, or -1 if it has none."""

    name: str
    codes: NDArray[np.int64]

    @classmethod
    def of(cls, name: str, values: Values) -> "Key":
        codes = np.full(len(values.data), -1)
        codes[~values.missing] = np.unique(values.data[~values.missing], return_inverse=True)[1]
        return cls(name, codes)

    def take(self, rows: NDArray[np.intp]) -> "Key":
        return Key(self.name, self.codes[rows])


class Amount(NamedTuple):
    name: str
    values: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows that all have a target and a positive weight.

    `outcomes` are int32 positions in `classes` or, in regression, float64 numbers.
    `left_out` gives the reason for each column that is not among `columns`. Rows that share a value
    in one of the `groups` belong together. If the table `is_grouped`, the user named the first.

    `columns` are all that a new rule may test, which includes some of the `lets`. `operands` are
    further columns of the table, which only expressions and examples name. `rows` has the values of
    those that can be read. `discovered` names the `lets` that the search came up with.
    If a column is the `exposure`, the outcomes are rates, and the weights include it.
    """

    columns: tuple[Column, ...]
    rows: Rows
    target: str
    classes: tuple[Label, ...]
    outcomes: NDArray[Any]
    weights: NDArray[np.float64]
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    target_markers: tuple[str, ...] = ()
    amount: Amount | None = None
    time: Key | None = None
    groups: tuple[Key, ...] = ()
    is_grouped: bool = False
    protected: tuple[str, ...] = ()
    operands: tuple[Column, ...] = ()
    lets: tuple[Let, ...] = ()
    discovered: tuple[str, ...] = ()
    exposure: str | None = None
    # Whether the target has only small whole numbers, before it is divided by any exposure.
    holds_counts: bool = False

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The table's own columns, as a rule set declares them."""
        derived = {let.name for let in self.lets}
        return (*(column for column in self.columns if column.name not in derived), *self.operands)

    @cached_property
    def derivations(self) -> Derivations:
        return Derivations(self.inputs, self.lets)

    def offering(self, names: Iterable[str]) -> "TrainingSet":
        """With these of the `lets` worked out, as further columns that rules may test."""
        names, known, values = list(names), self.derivations, dict(self.rows.columns)
        for name, definition in known.needed_for(names).items():
            if name not in values:
                values[name] = evaluate(definition, values, known.kinds, self.rows.count)  # type: ignore[arg-type]
        added = (_with_categories(known.columns[name], values[name]) for name in names)
        return replace(self, columns=(*self.columns, *added), rows=Rows(values, self.rows.count))

    def barring(self, reasons: Mapping[str, str]) -> "TrainingSet":
        """No new rule may test these columns. Kept rules and expressions can still read them."""
        barred = {one.name: reasons[one.name] for one in self.columns if one.name in reasons}
        return replace(
            self,
            columns=tuple(column for column in self.columns if column.name not in barred),
            operands=(*self.operands, *(one for one in self.inputs if one.name in barred)),
            left_out=self.left_out | barred,
        )

    def take(self, rows: NDArray[np.intp]) -> "TrainingSet":
        """Some of the rows, for learning that must not see the others."""
        taken = self.rows.take(rows)
        return replace(
            self,
            columns=tuple(_as_seen(column, taken.columns[column.name]) for column in self.columns),
            rows=taken,
            outcomes=self.outcomes[rows],
            weights=self.weights[rows],
            amount=self.amount and Amount(self.amount.name, self.amount.values[rows]),
            time=self.time and self.time.take(rows),
            groups=tuple(key.take(rows) for key in self.groups),
        )


def _with_categories(column: Column, values: Values) -> Column:
    if column.kind is not Kind.TEXT:
        return column
    return _as_seen(replace(column, categories=tuple(sorted({*values.labels} or {""}))), values)


def _as_seen(column: Column, values: Values) -> Column:
    """The column without the categories that these values lack."""
    if column.ordered or not column.categories:
        return column
    present = np.unique(values.data[~values.missing]).tolist()
    seen = {values.labels[code] for code in present} if values.labels else set(present)
    kept = tuple(category for category in column.categories if category in seen)
    return replace(column, categories=kept or column.categories)
