"""Reading a table in memory as a rule set needs it, and counting the rules on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rulegen.measure.counters import Counter, Question, Segmenting, markers_of
from rulegen.measure.left_out import LeftOut, measure_columns, sample_rate
from rulegen.measure.patterns import Patterns, patterns_of
from rulegen.measure.tallies import Counted, tally
from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.losses import Loss
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.support.threads import using_threads
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    from rulegen.table.source import Table

T = TypeVar("T")


class RawRows(NamedTuple):
    """Rows as the rules read them, beside each column's unconverted cells and their type."""

    rows: Rows
    cells: dict[str, list[Any]]
    kinds: dict[str, Kind]


def opened(data: object, file_options: FileOptions) -> "Table":
    # Reading loads polars, which the commands that only export must not wait for.
    from rulegen.table.source import open_table

    return open_table(data, file_options)


@uses_polars
def read_rows(rule_set: RuleSet, data: object, file_options: FileOptions | None = None) -> Rows:
    return opened(data, file_options or FileOptions()).rows(rule_set.used_columns)


def header_of(rule_set: RuleSet, table: "Table") -> list[str]:
    """The table's names, and each PROTECTED one that finds its column in another case."""
    found = (name for name in rule_set.protected if table.spelled(name) in table.names)
    return [*table.names, *found]


@uses_polars
def read_with_header(
    rule_set: RuleSet, data: object, file_options: FileOptions
) -> tuple[Rows, list[str]]:
    table = opened(data, file_options)
    return table.rows(rule_set.used_columns), header_of(rule_set, table)


@uses_polars
def read_cell(column: Column, cell: object) -> Value | None:
    rows = opened({column.name: [cell]}, FileOptions()).rows([column])
    value: Value | None = rows.columns[column.name].tolist()[0]
    return value


@uses_polars
def read_raw_rows(rule_set: RuleSet, data: object, file_options: FileOptions) -> RawRows:
    from rulegen.table.types.convert import as_stored

    table = opened(data, file_options)
    raw = RawRows(table.rows(rule_set.used_columns), {}, {})
    for name in raw.rows.columns:
        raw.kinds[name], raw.cells[name] = as_stored(table.column(table.spelled(name)))
    return raw


@dataclass(frozen=True, eq=False)
class TableCounter:
    """Each column is read once, however many questions are asked."""

    table: "Table"
    _read: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.table.n_rows:
            raise DataError("The table has no rows.")

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def has(self, column: str) -> bool:
        return self.table.spelled(column) in self.table.names

    def require(self, column: str) -> None:
        self.table.column(self.table.spelled(column))

    def require_taken(self, rule_set: RuleSet, loss: Loss) -> None:
        amounts, known, _ = self._as_written(rule_set)
        if (refused := known & ~loss.can_take(amounts)).any():
            raise self.table.column(self.table.spelled(str(rule_set.target))).error(
                refused, loss.refusal
            )

    def count(self, rule_set: RuleSet, question: Question) -> Counted:
        return self._count(rule_set, question, [slice(None)])[0]

    def count_by(self, rule_set: RuleSet, question: Question, by: Segmenting) -> dict[str, Counted]:
        codes, names = self.segments(rule_set, by)
        parts = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        return dict(zip(names, self._count(rule_set, question, parts), strict=True))

    def patterns(self, rule_set: RuleSet, question: Question, most: int) -> Patterns | None:
        outcomes, weights = self.outcomes(rule_set)[0], self.weights(rule_set, question)
        return patterns_of(rule_set, self.rows(rule_set), outcomes, weights, most)

    def left_out(
        self, rule_set: RuleSet, columns: Sequence[Column], bad: Label, weight: str | None
    ) -> LeftOut:
        weights = self.weights(rule_set, Question(weight))
        is_bad = self.outcomes(rule_set)[0] == rule_set.classes.index(bad)
        rate = sample_rate(int((weights > 0).sum()), len(columns))
        kept = (weights > 0) & (np.random.default_rng(0).random(len(weights)) < rate)
        found = measure_columns(self.table.keep(kept), columns, is_bad[kept], weights[kept])
        return LeftOut(found, int(kept.sum()) if rate < 1 else None)

    def rows(self, rule_set: RuleSet) -> Rows:
        columns = rule_set.used_columns
        return self._once(columns, lambda: self.table.rows(columns))

    def outcomes(self, rule_set: RuleSet) -> tuple[NDArray[Any], Flags, tuple[Label, ...]]:
        """As `Table.outcomes`, but a row without one has zero. Under an exposure they are rates."""
        actual, known, classes = self._as_written(rule_set)
        if rule_set.exposure and known.any():
            actual = actual.copy()
            actual[known] = self._rates(rule_set)[0]
        return actual, known, classes

    def _rates(self, rule_set: RuleSet) -> tuple[Floats, Floats]:
        """The rates and the exposures of the rows that have an outcome."""
        from rulegen.table.exposure import LACKS_EXPOSURE, rates_in

        (amounts, known, _), target = self._as_written(rule_set), str(rule_set.target)
        if not self.has(name := self.table.spelled(str(rule_set.exposure))):
            raise DataError(LACKS_EXPOSURE.format(name=name))
        return self._once(
            (target, name), lambda: rates_in(self.table.keep(known), name, target, amounts[known])
        )

    def _as_written(self, rule_set: RuleSet) -> tuple[NDArray[Any], Flags, tuple[Label, ...]]:
        target, classes, n_rows = rule_set.target, rule_set.classes, self.table.n_rows
        if not (target and self.has(target)):
            return np.zeros(n_rows, dtype=np.int32), np.zeros(n_rows, dtype=np.bool_), classes
        asked = target, classes, rule_set.target_markers
        actual, known, classes = self._once(asked, lambda: self.table.outcomes(*asked))
        return np.where(known, actual, 0), known, classes

    def weights(self, rule_set: RuleSet, question: Question) -> Floats:
        """Return what each row adds to a count. That is zero for a row without a true outcome."""
        from rulegen.table.prepare import case_weights
        from rulegen.table.roles import amounts_in

        table, known = self.table, self.outcomes(rule_set)[1] | question.ignores_outcomes
        weights = known.astype(np.float64)
        if question.weight and known.any():
            weights[known] = case_weights(table.keep(known), table.spelled(question.weight))
        if rule_set.exposure and known.any():
            weights[known] *= self._rates(rule_set)[1]
        if question.squared:
            weights **= 2
        if name := question.amount:
            weights *= amounts_in(
                table,
                table.spelled(name),
                markers_of(rule_set, name),
                "Correct it, or leave it empty.",
            )
        return weights

    def segments(self, rule_set: RuleSet, by: Segmenting) -> tuple[Ints, list[str]]:
        from rulegen.table.segments import segments_of

        markers = markers_of(rule_set, by.column)
        return self._once(by, lambda: segments_of(self.table, by.column, markers, by.most_numbers))

    def _count(
        self, rule_set: RuleSet, question: Question, parts: Sequence[Ints | slice]
    ) -> list[Counted]:
        (actual, _, classes), rows = self.outcomes(rule_set), self.rows(rule_set)
        weights, counts = self.weights(rule_set, question), []
        actual = np.zeros_like(actual) if question.ignores_outcomes else actual
        for part in parts:
            chosen = rows if isinstance(part, slice) else rows.take(part)
            sums = tally(
                rule_set, chosen, actual[part], weights[part], len(classes), question.matching
            )
            counts.append(Counted(sums, classes))
        return counts

    def _once(self, key: object, read: Callable[[], T]) -> T:
        if key not in self._read:
            self._read[key] = read()
        found: T = self._read[key]
        return found


@uses_polars
def asked_of_table(data: object, file_options: FileOptions, ask: Callable[[Counter], T]) -> T:
    """In a forked process this runs in a new interpreter, so `ask` must be picklable."""
    with using_threads():
        return ask(TableCounter(opened(data, file_options)))
