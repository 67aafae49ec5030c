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
from rulegen.measure.counters import Question, Segmenting, markers_of
from rulegen.measure.tallies import LABELLED, ROWS, SUMS, Counted, Tally
from rulegen.rules.columns import Label
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.limits import MAX_CLASSES
from rulegen.table.options import FileOptions
from rulegen.table.segments import segments_of
from rulegen.table.source import open_table

# PostgreSQL returns at most 1,664 columns.
_RULES_IN_A_QUERY = 300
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
        return Counted(Tally(decided, described), scan.labels)

    def count_by(self, rule_set: RuleSet, question: Question, by: Segmenting) -> dict[str, Counted]:
        scan = self._scan(rule_set, question, by.column)
        decided, described = scan.tallies()
        sizes = np.array([lines[:, ROWS].sum() for lines in decided.values()])
        markers, written = markers_of(rule_set, by.column), self.remote.written
        codes, names = _segments(list(decided), by, markers, written, sizes)
        sums = np.zeros((len(names), 2, *next(iter(decided.values())).shape))
        np.add.at(sums, codes, [(decided[cell], described[cell]) for cell in decided])
        return {
            name: Counted(Tally(*pair), scan.labels) for name, pair in zip(names, sums, strict=True)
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
        self._line_of = {rule.id: line for line, rule in enumerate(rule_set.with_default)}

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
        most = _MOST_LINES if self._by else (MAX_CLASSES + 20) * len(self._line_of)
        query = f"SELECT {listed}, {sums} FROM {source} GROUP BY {listed}"
        rows = database.run(database.first_rows(query, most + 1)).rows
        if not self._by:
            return [(None, *row) for row in rows]
        if len(rows) > most:
            raise DataError(
                f"Column {self._by!r} has too many different values to group by in the engine. "
                "Round it or put it in bands, in a view."
            )
        return [(database.decoded(row[0]), *row[1:]) for row in rows]

    def _scored(self) -> str:
        dialect, carried = self._remote.database.dialect, dict(self._carried)
        carried["rulegen_id"], prediction = (
            f"source.{quoted('rulegen_' + name, dialect)}" for name in ("rule", "prediction")
        )
        if self._rule_set.is_regression:
            carried["rulegen_actual"] += f" - {prediction}"
        query = scoring_query(self._rule_set, self._remote, prefix="rulegen_")
        items = ", ".join(f"{expression} AS {name}" for name, expression in carried.items())
        return f"(SELECT {items} FROM (\n{query}\n) source) scored"

    def _blank(self, rows: list[tuple[Any, ...]], n_sums: int) -> dict[Any, Floats]:
        cells = dict.fromkeys(row[0] for row in rows)
        return {cell: np.zeros((len(self._line_of), SUMS + n_sums)) for cell in cells}

    def _numbers(self) -> dict[Any, Floats]:
        terms = ["1", "rulegen_actual", "rulegen_actual * rulegen_actual", "abs(rulegen_actual)"]
        known = "rulegen_actual IS NOT NULL AND rulegen_weight > 0"
        sums = ", ".join(
            f"SUM(CASE WHEN {known} THEN {summand} ELSE 0 END)"
            for summand in ["1", *(f"rulegen_weight * {term}" for term in terms)]
        )
        rows = self._grouped(["rulegen_id"], f"COUNT(*), {sums}", self._scored())
        lines = self._blank(rows, len(terms))
        for cell, rule, *figures in rows:
            lines[cell][self._line_of[rule]] += np.array(figures, dtype=np.float64)
        return lines

    def _classes(self) -> dict[Any, Floats]:
        sums = "COUNT(*), SUM(CASE WHEN rulegen_weight > 0 THEN 1 ELSE 0 END), SUM(rulegen_weight)"
        rows = self._grouped(["rulegen_actual", "rulegen_id"], sums, self._scored())
        labels = self._positions(rows)
        lines = self._blank(rows, len(self.labels))
        for label, (cell, _, rule, *counts) in zip(labels, rows, strict=True):
            _add(lines[cell][self._line_of[rule]], label, *counts)
        return lines

    def _matched(self, decided: dict[Any, Floats]) -> dict[Any, Floats]:
        rules, matching = (
            self._rule_set.rules,
            Matching(self._rule_set, self._remote, self._carried),
        )
        terms = ["1", "sign(rulegen_weight)", "rulegen_weight"]
        lines = {cell: np.vstack([0 * found[:-1], found[-1:]]) for cell, found in decided.items()}
        for first in range(0, len(rules), _RULES_IN_A_QUERY):
            batch = rules[first : first + _RULES_IN_A_QUERY]
            sums = ", ".join(
                f"SUM(CASE WHEN {matching.test(rule)} THEN {term} ELSE 0 END)"
                for rule in batch
                for term in terms
            )
            rows = self._grouped(["rulegen_actual"], sums, matching.subquery)
            for label, (cell, _, *counts) in zip(self._positions(rows), rows, strict=True):
                for index in range(len(batch)):
                    _add(lines[cell][first + index], label, *counts[3 * index : 3 * index + 3])
        return lines

    def _positions(self, rows: list[tuple[Any, ...]]) -> list[int | None]:
        """Of each row's class, which follows its cell."""
        if not rows:
            return []
        texts = [self._remote.database.decoded(row[1]) for row in rows]
        target, markers = self._rule_set.target or "target", self._rule_set.target_markers
        positions, self.labels = positions_of(texts, target, self.labels, markers)
        return positions


def _add(line: Any, label: int | None, rows: Any, labelled: Any, weight: Any) -> None:
    line[ROWS] += float(rows)
    if label is not None:
        line[LABELLED] += float(labelled)
        line[SUMS + label] += float(weight)
