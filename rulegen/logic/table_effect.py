"""The figures of what a change of rules does to a table. `measure/effects.py` counts them."""

from dataclasses import dataclass, field

from rulegen.rules.columns import Label
from rulegen.support.rates import Rate


@dataclass(frozen=True)
class Change:
    """The number of a table's rows that go from one outcome to another.

    Where the outcomes are actions, `rate` is that of the class to find among those rows, and
    `amount` is the money of their cases.
    """

    old_outcome: Label | None
    new_outcome: Label | None
    rows: int
    rate: Rate | None = None
    amount: float | None = None


@dataclass(frozen=True)
class ActionEffect:
    """The rows of one action before and after, with the rate of the class to find and its money."""

    action: Label | None
    old_rows: int
    new_rows: int
    old_rate: Rate | None
    new_rate: Rate | None
    old_amount: float | None
    new_amount: float | None


@dataclass(frozen=True)
class Moved:
    """The rows that a change newly flags, or no longer flags. The first below the header is row 1.

    `outcomes` are their true classes. `cases` counts those of the class of interest, `precision` is
    their share, and `amount` is their money. Those three are weighted, and None if unknown.
    """

    rows: list[int]
    outcomes: list[Label | None]
    cases: float | None
    precision: float | None
    amount: float | None


@dataclass(frozen=True)
class GroupEffect:
    """What a change does to one month, segment or protected group.

    `old_share` and `new_share` are the shares of the group's rows that are flagged.
    """

    column: str
    name: str
    rows: int
    changed: int
    newly_flagged: int | None = None
    let_go: int | None = None
    old_share: float | None = None
    new_share: float | None = None


@dataclass(frozen=True)
class NumberChanges:
    """How predictions of a number move: their means, and the largest fall and rise of any row."""

    old_mean: float
    new_mean: float
    largest_fall: float
    largest_rise: float


@dataclass(frozen=True)
class Effect:
    """What a change of rules does to the rows of a table.

    If the table has the target, `old_figure` and `new_figure` are accuracies or, in regression,
    RMSEs. A row is flagged if it is predicted as `label`, the class of interest. `changed_outputs`
    has the number of rows for each further output that changes. Two scorecards also have an AUC.
    Where a card predicts a number, hardly two rows change alike, so `numbers` sums the changes up.

    Rules that give `actions` have no accuracy, and flag a row by any action that their FIND names.
    """

    rows: int
    changed: int
    changes: list[Change]
    measure: str | None = None
    old_figure: float | None = None
    new_figure: float | None = None
    label: Label | None = None
    newly_flagged: Moved | None = None
    let_go: Moved | None = None
    groups: list[GroupEffect] = field(default_factory=list)
    changed_outputs: dict[str, int] = field(default_factory=dict)
    old_auc: float | None = None
    new_auc: float | None = None
    actions: list[ActionEffect] = field(default_factory=list)
    numbers: NumberChanges | None = None
