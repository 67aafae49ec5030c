"""The grouped queries that count a remote table's rows, and the tallies made of their results."""

from functools import cached_property
from typing import Any

import numpy as np

from rulegen.engines.queries import Matching, scoring_query
from rulegen.engines.remote_table import Remote
from rulegen.export.sql.names import quoted
from rulegen.measure.tallies import LABELLED, N_NUMBER_SUMS, POINTS_IN_A_LINE, ROWS, SUMS
from rulegen.plan.policies import plan_of
from rulegen.rules.columns import Label
from rulegen.rules.losses import GAMMA, POISSON, SQUARED, TWEEDIE
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints
from rulegen.support.errors import DataError
from rulegen.support.forks import uses_polars
from rulegen.table.limits import MAX_CLASSES
from rulegen.table.source import open_table

# PostgreSQL returns at most 1,664 columns.
_SUMS_IN_A_QUERY = 900
# The engine groups by a column's cells, which are put into segments here. This many lines fit.
_MOST_LINES = 500_000
# Beside the classes, a target may have several spellings of a missing value.
_SPARE_CLASSES = 20
# The SQL of `Loss.deviances`, for the true value `y` and the mean `m`.
_DEVIANCES = {
    SQUARED: "({y} - {m}) * ({y} - {m})",
    POISSON: "2 * (CASE WHEN {y} > 0 THEN {y} * ln({y} / {m}) ELSE 0 END - {y} + {m})",
    GAMMA: "2 * ({y} / {m} - 1 - ln({y} / {m}))",
    TWEEDIE: "4 * (sqrt({y}) - sqrt({m})) * (sqrt({y}) - sqrt({m})) / sqrt({m})",
}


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


class Scan:
    """Counts the rows in groups that share an answer: by their rule or, without one, their totals.

    `carried` is the SQL of each row's outcome, weight and segment. The tallies are by the cell of
    the column `by`, or else all under None. With `matching`, each rule's matches are counted too.
    """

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
        plan = plan_of(rule_set, can_multiply=False)
        self._by_rule = plan.is_decided_by_rule
        # Rules that are added up are described by all the rows that they match.
        self._matching = matching or bool(plan.totals)
        self._keys = ["rulegen_cell"] * bool(by)
        outputs = ["rule"] if self._by_rule else [total.name for total in plan.totals]
        self._answer = {f"rulegen_key_{at}": output for at, output in enumerate(outputs)}
        self._line_of: dict[tuple[int, ...], int] = {
            (rule.id,): line for line, rule in enumerate(rule_set.with_default)
        }
        self._points_in_a_key = POINTS_IN_A_LINE if plan.basis == "factor" else 1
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
        is_few = self._by_rule and not self._by
        most = (MAX_CLASSES + _SPARE_CLASSES) * len(self._line_of) if is_few else _MOST_LINES
        query = (
            f"SELECT {listed}, {sums} FROM {source} GROUP BY {listed}"
            if listed
            else f"SELECT {sums} FROM {source}"
        )
        rows = database.run(database.first_rows(query, most + 1)).rows
        if not self._by:
            if not self._by_rule and len(rows) > most:
                raise DataError("These rows have too many different totals to count in the engine.")
            return [(None, *row) for row in rows]
        if len(rows) > most:
            raise DataError(
                f"Column {self._by!r} has too many different values to group by in the engine. "
                "Round it or put it in bands, in a view."
            )
        return [(database.decoded(row[0]), *row[1:]) for row in rows]

    @cached_property
    def _query(self) -> str:
        adds_totals = not self._by_rule
        return scoring_query(
            self._rule_set, self._remote, prefix="rulegen_", adds_totals=adds_totals
        )

    def _output(self, name: str) -> str:
        return f"source.{quoted(f'rulegen_{name}', self._remote.database.dialect)}"

    @property
    def _with_prediction(self) -> dict[str, str]:
        return self._carried | {"rulegen_predicted": f"COALESCE({self._output('prediction')}, 0)"}

    def _scored(self) -> str:
        """A subquery with what is carried and the answer."""
        carried = dict(self._with_prediction if self._rule_set.is_regression else self._carried)
        for key, name in self._answer.items():
            carried[key] = self._output(name)
            if (size := self._points_in_a_key) > 1:
                total = f"CAST({carried[key]} + {size // 2} AS {self._remote.database.double})"
                carried[key] = f"floor({total} / {size})"
        items = ", ".join(f"{expression} AS {name}" for name, expression in carried.items())
        return f"(SELECT {items} FROM (\n{self._query}\n) source) scored"

    def _blank(self, answers: list[tuple[Any, ...]], n_sums: int) -> dict[Any, Floats]:
        """Each of the `answers` is a cell, and then a rule's id or the totals."""
        if not self._by_rule:
            totals = sorted({tuple(map(int, answer[1:])) for answer in answers})
            self.totals = np.array(totals, dtype=np.int64) * self._points_in_a_key
            self._line_of = {found: line for line, found in enumerate(totals)}
        cells = dict.fromkeys(answer[0] for answer in answers)
        return {cell: np.zeros((len(self._line_of), SUMS + n_sums)) for cell in cells}

    def _numbers(self) -> dict[Any, Floats]:
        terms = _of_numbers(self._rule_set, "(rulegen_actual - rulegen_predicted)")
        sums = ", ".join(f"SUM({term})" for term in terms)
        rows, end = self._grouped([*self._answer], sums, self._scored()), 1 + len(self._answer)
        lines = self._blank([row[:end] for row in rows], N_NUMBER_SUMS)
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
        rule_set = self._rule_set
        if rule_set.is_regression:
            matching = Matching(rule_set, self._remote, self._with_prediction, query=self._query)
        else:
            matching = Matching(rule_set, self._remote, self._carried)
        rules = rule_set.rules if self._by_rule else rule_set.with_default
        lines = {
            cell: np.vstack(
                [np.zeros((len(rules), found.shape[1])), found[len(found) - self._by_rule :]]
            )
            for cell, found in decided.items()
        }
        terms = ["1", "sign(rulegen_weight)", "rulegen_weight"]
        # Only a scorecard's rules share rows in regression, and their outcome is zero.
        terms, keys = (
            (_of_numbers(rule_set, "rulegen_actual"), [])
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


def _of_numbers(rule_set: RuleSet, error: str) -> list[str]:
    """What a row adds to each column of a regression's tally."""
    actual, predicted = "rulegen_actual", "rulegen_predicted"
    loss, is_taken = rule_set.measured_loss, "1 = 1"
    if loss.power:
        is_taken = f"{actual} {'>' if loss == GAMMA else '>='} 0 AND {predicted} > 0"
    deviances = (_DEVIANCES[loss].format(y=actual, m=mean) for mean in (predicted, "1"))
    terms = ["1", error, f"{error} * {error}", f"abs({error})", predicted, f"{actual} * {actual}"]
    terms += [f"CASE WHEN {is_taken} THEN {deviance} ELSE 0 END" for deviance in deviances]
    terms.append(f"CASE WHEN {is_taken} THEN 0 ELSE 1 END")
    summands = ["1", *(f"rulegen_weight * {term}" for term in terms)]
    known = f"{actual} IS NOT NULL AND rulegen_weight > 0"
    return ["1", *(f"CASE WHEN {known} THEN {summand} ELSE 0 END" for summand in summands)]


def _add(line: Any, label: int | None, rows: Any, labelled: Any, weight: Any) -> None:
    line[ROWS] += float(rows)
    if label is not None:
        line[LABELLED] += float(labelled)
        line[SUMS + label] += float(weight)
