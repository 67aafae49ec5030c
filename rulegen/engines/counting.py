"""Each rule's counts over all the rows of a remote table."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulegen.engines.amounts import as_number
from rulegen.engines.queries import Matching, as_class, as_text, scoring_query
from rulegen.engines.readable import require_readable_inputs
from rulegen.engines.remote_table import Remote
from rulegen.export.sql.literals import result
from rulegen.export.sql.names import quoted
from rulegen.export.sql.totals import number_at
from rulegen.measure.counters import Question, Segmenting, markers_of
from rulegen.measure.tallies import ABSOLUTE, LABELLED, ROWS, SUMS, Counted, Tally
from rulegen.rules.columns import Label
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.support.arrays import Floats, Ints
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.limits import MAX_CLASSES
from rulegen.table.options import FileOptions
from rulegen.table.segments import segments_of
from rulegen.table.source import open_table

# PostgreSQL returns at most 1,664 columns.
_SUMS_IN_A_QUERY = 900
# The engine groups by a column's cells, which are put into segments here. This many lines fit.
_MOST_LINES = 500_000
# If so many cells all are moments in UTC or in no zone, the engine groups by their days.
_CELLS_TO_JUDGE = 1_000
_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:.]+ ?(Z|UTC|\+00(:?00)?)?")


@dataclass(frozen=True, eq=False)
class RemoteCounter:
    remote: Remote
    # Checking the inputs or the weights is a scan of the table, so neither is done twice.
    _checked: set[object] = field(default_factory=set)
    _weights: dict[tuple[str | None, str], str] = field(default_factory=dict)

    def has(self, column: str) -> bool:
        return self.remote.spelled(column) is not None

    def require(self, column: str) -> None:
        self.remote.column(column)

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

    def _scan(self, rule_set: RuleSet, question: Question, by: str | None) -> "_Scan":
        remote, target = self.remote, rule_set.target
        if (inputs := (rule_set.used_columns, str(rule_set.tested_values))) not in self._checked:
            require_readable_inputs(rule_set, remote)
            self._checked.add(inputs)
        actual = remote.database.dialect.null_double
        if target and self.has(target):
            actual = (
                as_number(remote, target, rule_set.target_markers)
                if rule_set.is_regression
                else as_class(remote, target, rule_set.classes)
            )
        elif question.weight:
            # Only a row with an outcome has a weight.
            question = question._replace(weight=None)
        if (key := (question.weight, actual)) not in self._weights:
            self._weights[key] = weight_of(remote, *key)
        factors = [f"({self._weights[key]})"] * (1 + question.squared)
        if name := question.amount:
            factors.append(f"COALESCE({as_number(remote, name, markers_of(rule_set, name))}, 0)")
        carried = {"rulegen_actual": actual, "rulegen_weight": " * ".join(factors)}
        if by:
            carried["rulegen_cell"] = _as_segment(remote, by)
        return _Scan(rule_set, remote, carried, question.matching, by)


def _as_segment(remote: Remote, name: str) -> str:
    database, text = remote.database, as_text(remote, name)
    query = f"SELECT {text} AS cell FROM {remote.source} source WHERE {text} IS NOT NULL"
    rows = database.run(database.first_rows(query, _CELLS_TO_JUDGE)).rows
    if not (rows and all(_MOMENT.fullmatch(database.decoded(row[0]) or "") for row in rows)):
        return text
    dialect = database.dialect
    return dialect.exact.format(f"substr({dialect.text.format(x=remote.reference(name))}, 1, 10)")


@uses_polars
def _segments(
    cells: list[Any], by: Segmenting, markers: tuple[str, ...], written: FileOptions, sizes: Floats
) -> tuple[Ints, list[str]]:
    table = open_table({by.column: cells}, written)
    return segments_of(table, by.column, markers, by.most_numbers, sizes)


def weight_of(remote: Remote, weight: str | None, labelled: str) -> str:
    """SQL for a row's weight. As in learning, weights that are not counts get a mean of 1."""
    if weight is None:
        return "1"
    amount, database = as_number(remote, weight), remote.database
    positive = f"CASE WHEN {amount} > 0 THEN {amount} END"
    (lowest, mean, fraction, n_bad), *_ = database.run(
        f"SELECT MIN({positive}), AVG({positive}), "
        f"MAX({amount} - floor({amount})) - MIN({amount} - floor({amount})), "
        f"SUM(CASE WHEN {amount} >= 0 THEN 0 ELSE 1 END) "
        f"FROM {remote.source} source WHERE {labelled} IS NOT NULL"
    ).rows
    if n_bad or not (mean and np.isfinite(mean)):
        raise DataError(
            f"Column {weight!r} cannot be a --weight, which is a finite number, zero or more."
        )
    return (
        amount
        if lowest == 1 and not fraction
        else f"{amount} / {result(float(mean), database.dialect)}"
    )


@uses_polars
def positions_of(
    texts: list[Any], target: str, classes: tuple[Label, ...], markers: tuple[str, ...]
) -> tuple[list[int | None], tuple[Label, ...]]:
    """Each text's position among the classes, which grow by any that is new.

    None if it is missing.
    """
    actual, known, classes = open_table({target: texts}).outcomes(target, classes, markers)
    return [
        int(position) if is_known else None
        for position, is_known in zip(actual, known, strict=True)
    ], classes


class _Scan:
    """Its tallies are by the cell of the column `by`, or else all under None."""

    def __init__(
        self,
        rule_set: RuleSet,
        remote: Remote,
        carried: dict[str, str],
        matching: bool,
        by: str | None,
    ) -> None:
        self.labels = rule_set.classes
        self._rule_set, self._remote, self._carried, self._by = rule_set, remote, carried, by
        self._matching = matching or rule_set.policy.shares_rows
        self._keys = ["rulegen_cell"] * bool(by)
        # The rows are grouped by their rule or, in a scorecard, by their totals.
        scores = rule_set.scale.scores if rule_set.scale else ()
        self._answer = [f"rulegen_total_{at}" for at in range(len(scores))] or ["rulegen_id"]
        self._line_of: dict[tuple[int, ...], int] = {
            (rule.id,): line for line, rule in enumerate(rule_set.with_default)
        }
        self.totals: Ints | None = None

    def tallies(self) -> tuple[dict[Any, Floats], dict[Any, Floats]]:
        """Of the rows that each rule decides, and that it describes."""
        decided = self._numbers() if self._rule_set.is_regression else self._classes()
        if not decided:
            raise DataError("The table has no rows.")
        return decided, self._matched(decided) if self._matching else decided

    def _grouped(self, keys: list[str], sums: str, source: str) -> list[tuple[Any, ...]]:
        """Each row starts with its cell."""
        database, listed = self._remote.database, ", ".join([*self._keys, *keys])
        # A target of the wrong kind could have a group for every row.
        most = (
            _MOST_LINES
            if self._by or self._rule_set.scale
            else (MAX_CLASSES + 20) * len(self._line_of)
        )
        query = (
            f"SELECT {listed}, {sums} FROM {source} GROUP BY {listed}"
            if listed
            else f"SELECT {sums} FROM {source}"
        )
        rows = database.run(database.first_rows(query, most + 1)).rows
        if not self._by:
            if self._rule_set.scale and len(rows) > most:
                raise DataError("These rows have too many different totals to count in the engine.")
            return [(None, *row) for row in rows]
        if len(rows) > most:
            raise DataError(
                f"Column {self._by!r} has too many different values to group by in the engine. "
                "Round it or put it in bands, in a view."
            )
        return [(database.decoded(row[0]), *row[1:]) for row in rows]

    def _scored(self) -> str:
        if self._rule_set.scale:
            return self._totalled(self._rule_set.scale)
        dialect, carried = self._remote.database.dialect, dict(self._carried)
        carried["rulegen_id"], prediction = (
            f"source.{quoted('rulegen_' + name, dialect)}" for name in ("rule", "prediction")
        )
        if self._rule_set.is_regression:
            carried["rulegen_actual"] += f" - COALESCE({prediction}, 0)"
        query = scoring_query(self._rule_set, self._remote, prefix="rulegen_")
        items = ", ".join(f"{expression} AS {name}" for name, expression in carried.items())
        return f"(SELECT {items} FROM (\n{query}\n) source) scored"

    def _totalled(self, scale: Scale) -> str:
        dialect, matching = (
            self._remote.database.dialect,
            Matching(self._rule_set, self._remote, self._carried),
        )
        terms = [[dialect.large_zero, str(score.base)] for score in scale.scores]
        for rule in self._rule_set.rules:
            term = f"CASE WHEN {matching.test(rule)} THEN {rule.votes} ELSE 0 END"
            terms[scale.position_of(rule.outcome)].append(term)
        items = {name: name for name in self._carried}
        items |= {
            name: f"({' + '.join(some)})" for name, some in zip(self._answer, terms, strict=True)
        }
        if self._rule_set.is_regression:
            items["rulegen_actual"] += f" - {number_at(items[self._answer[0]], scale, dialect)}"
        # ClickHouse would take the new rulegen_actual for the old one, so it is renamed in between.
        listed = ", ".join(
            f"{expression} AS {name.replace('actual', 'found')}"
            for name, expression in items.items()
        )
        renamed = ", ".join(f"{name.replace('actual', 'found')} AS {name}" for name in items)
        return f"(SELECT {renamed} FROM (SELECT {listed} FROM {matching.subquery}) summed) scored"

    def _blank(self, answers: list[tuple[Any, ...]], n_sums: int) -> dict[Any, Floats]:
        """Each of the `answers` is a cell, and then a rule's id or the totals."""
        if self._rule_set.scale:
            totals = sorted({tuple(map(int, answer[1:])) for answer in answers})
            self.totals = np.array(totals, dtype=np.int64)
            self._line_of = {found: line for line, found in enumerate(totals)}
        cells = dict.fromkeys(answer[0] for answer in answers)
        return {cell: np.zeros((len(self._line_of), SUMS + n_sums)) for cell in cells}

    def _numbers(self) -> dict[Any, Floats]:
        sums = ", ".join(f"SUM({term})" for term in _of_errors("rulegen_actual"))
        rows, end = self._grouped(self._answer, sums, self._scored()), 1 + len(self._answer)
        lines = self._blank([row[:end] for row in rows], ABSOLUTE + 1)
        for row in rows:
            lines[row[0]][self._line_of[row[1:end]]] += np.array(row[end:], dtype=np.float64)
        return lines

    def _classes(self) -> dict[Any, Floats]:
        sums = "COUNT(*), SUM(CASE WHEN rulegen_weight > 0 THEN 1 ELSE 0 END), SUM(rulegen_weight)"
        rows = self._grouped(["rulegen_actual", *self._answer], sums, self._scored())
        labels, end = self._positions(rows), 2 + len(self._answer)
        lines = self._blank([(row[0], *row[2:end]) for row in rows], len(self.labels))
        for label, row in zip(labels, rows, strict=True):
            _add(lines[row[0]][self._line_of[row[2:end]]], label, *row[end:])
        return lines

    def _matched(self, decided: dict[Any, Floats]) -> dict[Any, Floats]:
        """In a scorecard, the default matches every row."""
        rule_set, matching = self._rule_set, Matching(self._rule_set, self._remote, self._carried)
        rules = rule_set.with_default if rule_set.scale else rule_set.rules
        lines = {
            cell: np.vstack(
                [np.zeros((len(rules), found.shape[1])), found[len(found) - (not rule_set.scale) :]]
            )
            for cell, found in decided.items()
        }
        terms = ["1", "sign(rulegen_weight)", "rulegen_weight"]
        # Only a scorecard's rules share rows in regression, and their outcome is zero.
        terms, keys = (
            (_of_errors("rulegen_actual"), [])
            if rule_set.is_regression
            else (terms, ["rulegen_actual"])
        )
        for first in range(0, len(rules), _SUMS_IN_A_QUERY // len(terms)):
            batch = rules[first : first + _SUMS_IN_A_QUERY // len(terms)]
            sums = ", ".join(
                f"SUM(CASE WHEN {matching.test(rule)} THEN {term} ELSE 0 END)"
                for rule in batch
                for term in terms
            )
            rows = self._grouped(keys, sums, matching.subquery)
            for label, row in zip(
                self._positions(rows) if keys else [None] * len(rows), rows, strict=True
            ):
                by_rule = np.array(row[1 + len(keys) :], dtype=np.float64).reshape(len(batch), -1)
                for line, counts in zip(lines[row[0]][first:], by_rule, strict=False):
                    if keys:
                        _add(line, label, *counts)
                    else:
                        line += counts
        return lines

    def _positions(self, rows: list[tuple[Any, ...]]) -> list[int | None]:
        """Of each row's class, which follows its cell."""
        if not rows:
            return []
        texts = [self._remote.database.decoded(row[1]) for row in rows]
        target, markers = self._rule_set.target or "target", self._rule_set.target_markers
        positions, self.labels = positions_of(texts, target, self.labels, markers)
        return positions


def _of_errors(error: str) -> list[str]:
    """What a row adds to each column of a regression's tally."""
    powers = ["1", error, f"{error} * {error}", f"abs({error})"]
    summands = ["1", *(f"rulegen_weight * {power}" for power in powers)]
    known = f"{error} IS NOT NULL AND rulegen_weight > 0"
    return ["1", *(f"CASE WHEN {known} THEN {summand} ELSE 0 END" for summand in summands)]


def _add(line: Any, label: int | None, rows: Any, labelled: Any, weight: Any) -> None:
    line[ROWS] += float(rows)
    if label is not None:
        line[LABELLED] += float(labelled)
        line[SUMS + label] += float(weight)
