"""Each rule's counts over all the rows of a remote table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from rulegen.engines.amounts import as_number, exposure_of, require_taken, weight_of
from rulegen.engines.fetching import TESTABLE_TYPES
from rulegen.engines.patterns import patterns_in
from rulegen.engines.queries import as_class, as_text
from rulegen.engines.readable import require_readable_inputs
from rulegen.engines.remote_table import Remote
from rulegen.engines.scans import Scan
from rulegen.export.sql.literals import result
from rulegen.measure.counters import Question, Segmenting, markers_of
from rulegen.measure.left_out import LeftOut, sample_rate
from rulegen.measure.patterns import Patterns
from rulegen.measure.tables import asked_of_table
from rulegen.measure.tallies import ROWS, Counted, Tally
from rulegen.rules.columns import Column, Label
from rulegen.rules.losses import Loss
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.exposure import LACKS_EXPOSURE
from rulegen.table.options import FileOptions
from rulegen.table.segments import segments_of
from rulegen.table.source import open_table

# If so many cells all are moments in UTC or in no zone, the engine groups by their days.
_CELLS_TO_JUDGE = 1_000
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]+ ?(Z|UTC|\+00(:?00)?)?")


@dataclass(frozen=True, eq=False)
class RemoteCounter:
    remote: Remote
    # Checking the inputs or the weights is a scan of the table, so neither is done twice.
    _checked: set[object] = field(default_factory=set)
    _weights: dict[tuple[str | None, str], str] = field(default_factory=dict)
    _exposures: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> Sequence[str]:
        return self.remote.names

    def has(self, column: str) -> bool:
        return self.remote.spelled(column) is not None

    def require(self, column: str) -> None:
        self.remote.column(column)

    def require_taken(self, rule_set: RuleSet, loss: Loss) -> None:
        require_taken(self.remote, str(rule_set.target), rule_set.target_markers, loss)

    def count(self, rule_set: RuleSet, question: Question) -> Counted:
        scan = self._scan(rule_set, question, None)
        decided, described = (lines[None] for lines in scan.tallies())
        return Counted(Tally(decided, described, scan.totals), scan.labels)

    def count_by(self, rule_set: RuleSet, question: Question, by: Segmenting) -> dict[str, Counted]:
        scan = self._scan(rule_set, question, by.column)
        decided, described = scan.tallies()
        sizes = np.array([lines[:, ROWS].sum() for lines in decided.values()])
        markers, written = markers_of(rule_set, by.column), self.remote.written
        codes, names = _segments(list(decided), by, markers, written, sizes)
        sums = []
        for by_cell in decided, described:
            sums.append(np.zeros((len(names), *next(iter(by_cell.values())).shape)))
            np.add.at(sums[-1], codes, [by_cell[cell] for cell in decided])
        return {
            name: Counted(Tally(first, second, scan.totals), scan.labels)
            for name, first, second in zip(names, *sums, strict=True)
        }

    def patterns(self, rule_set: RuleSet, question: Question, most: int) -> Patterns | None:
        self._check_inputs(rule_set)
        return patterns_in(self.remote, rule_set, partial(self._weight, rule_set, question), most)

    def left_out(
        self, rule_set: RuleSet, columns: Sequence[Column], bad: Label, weight: str | None
    ) -> LeftOut:
        """The engine sends these columns of a sample, and they are typed and binned in memory."""
        remote, database, target = self.remote, self.remote.database, str(rule_set.target)
        actual = as_class(remote, target, rule_set.classes)
        exact = database.exact_forms(remote.source)
        labelled = f"FROM {remote.source} source WHERE {actual} IS NOT NULL"
        ((n_rows,),) = database.run(f"SELECT COUNT(*) {labelled}").rows
        rate = sample_rate(int(n_rows), len(columns))
        read = [exact.get(one.name, "{}").format(remote.reference(one.name)) for one in columns]
        read += [actual, as_number(remote, weight) if weight else "1"]
        items = {f"rulegen_{at}": sql for at, sql in enumerate(read)}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in items.items())
        drawn = f"SELECT {selected}, {database.draw(0)} AS rulegen_draw {labelled}"
        limit = result(rate, database.dialect)
        query = f"SELECT {', '.join(items)} FROM ({drawn}) drawn WHERE rulegen_draw < {limit}"
        rows = database.run(query).rows
        *fetched, labels, weights = zip(*rows, strict=True)
        # Such a column is given as lists, which count as cells that are not single values.
        cells: dict[str, list[Any]] = {
            one.name: list(found) if {*map(type, found)} <= TESTABLE_TYPES else [[0]] * len(rows)
            for one, found in zip(columns, fetched, strict=True)
        }
        cells[target] = list(map(database.decoded, labels))
        if weight:
            cells[weight] = list(weights)
        ask = methodcaller("left_out", rule_set, columns, bad, weight)
        found: LeftOut = asked_of_table(cells, remote.written, ask)
        return found._replace(sample=found.sample or len(rows)) if rate < 1 else found

    def _check_inputs(self, rule_set: RuleSet) -> None:
        inputs = rule_set.used_columns, str(rule_set.tested_values), str(rule_set.derived)
        if inputs not in self._checked:
            require_readable_inputs(rule_set, self.remote)
            self._checked.add(inputs)

    def _scan(self, rule_set: RuleSet, question: Question, by: str | None) -> Scan:
        remote, target = self.remote, rule_set.target
        self._check_inputs(rule_set)
        actual = remote.database.dialect.literals.null_double
        if question.ignores_outcomes:
            actual = result(str(rule_set.classes[0]), remote.database.dialect)
        elif target and self.has(target):
            actual = (
                as_number(remote, target, rule_set.target_markers)
                if rule_set.is_regression
                else as_class(remote, target, rule_set.classes)
            )
        elif question.weight:
            # Only a row with an outcome has a weight.
            question = question._replace(weight=None)
        weight = self._weight(rule_set, question, actual)
        if exposure := self._exposure(rule_set):
            actual = f"{actual} / NULLIF({exposure}, 0)"
        carried = {"rulegen_actual": actual, "rulegen_weight": weight}
        if by:
            carried["rulegen_cell"] = _as_segment(remote, by)
        return Scan(rule_set, remote, carried, question.matching, by)

    def _exposure(self, rule_set: RuleSet) -> str | None:
        """The SQL for a row's exposure. It is needed only if the table has true outcomes."""
        name, target = rule_set.exposure, rule_set.target
        if not (name and target and self.has(target)):
            return None
        if not self.has(name):
            raise DataError(LACKS_EXPOSURE.format(name=name))
        if name not in self._exposures:
            amount = as_number(self.remote, target, rule_set.target_markers)
            self._exposures[name] = exposure_of(self.remote, name, target, amount)
        return self._exposures[name]

    def _weight(self, rule_set: RuleSet, question: Question, actual: str) -> str:
        """The SQL for what a row adds to a count. `actual` is that for its true outcome."""
        remote = self.remote
        if (key := (question.weight, actual)) not in self._weights:
            self._weights[key] = weight_of(remote, *key)
        factors = [f"({self._weights[key]})"] * (1 + question.squared)
        factors += filter(None, [self._exposure(rule_set)])
        if name := question.amount:
            factors.append(f"COALESCE({as_number(remote, name, markers_of(rule_set, name))}, 0)")
        return " * ".join(factors)


def _as_segment(remote: Remote, name: str) -> str:
    database, text = remote.database, as_text(remote, name)
    query = f"SELECT {text} AS cell FROM {remote.source} source WHERE {text} IS NOT NULL"
    rows = database.run(database.first_rows(query, _CELLS_TO_JUDGE)).rows
    if not (rows and all(_MOMENT.fullmatch(database.decoded(row[0]) or "") for row in rows)):
        return text
    dialect = database.dialect
    return dialect.texts.exact.format(
        f"substr({dialect.texts.cast.format(x=remote.reference(name))}, 1, 10)"
    )


@uses_polars
def _segments(
    cells: list[Any], by: Segmenting, markers: tuple[str, ...], written: FileOptions, sizes: Floats
) -> tuple[Ints, list[str]]:
    table = open_table({by.column: cells}, written)
    return segments_of(table, by.column, markers, by.most_numbers, sizes)
