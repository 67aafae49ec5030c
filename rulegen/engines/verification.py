"""Running the exports, and comparing their answers with the rule set's own."""

import math
import pickle
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulegen.engines.database import CellsByColumn, Database, QueryResult
from rulegen.engines.remote_table import Remote
from rulegen.export.code.python import render_python
from rulegen.export.sql.names import folded, input_names, quoted, table_parts
from rulegen.export.sql.query import SqlOptions, qualified, render_sql
from rulegen.logic.probes import probe_rows
from rulegen.measure.tables import RawRows, read_rows
from rulegen.rules.columns import Column, Kind
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide, output_names
from rulegen.support.errors import DataError, ExportError, OptionError

if TYPE_CHECKING:
    from rulegen.engines.statement import Reading

_MOST_SHOWN = 20
# A scorecard's probabilities are computed, and engines may round their last digits differently.
_NEAR_ENOUGH = 1e-9
# Its exports are run with so many reasons.
_N_REASONS = 4
_POSITION = "rulegen_position"
# A row that the module refuses has no answer, as in SQL.
_PYTHON_RUNNER = """
import pickle, runpy, sys
decide = runpy.run_path(sys.argv[1])["decide"]
cells, count = pickle.load(sys.stdin.buffer)
rows = ({name: values[index] for name, values in cells.items()} for index in range(count))
def answer(row):
    try:
        return decide(row)._asdict()
    except ValueError:
        return None
pickle.dump([answer(row) for row in rows], sys.stdout.buffer)
"""


@dataclass(frozen=True)
class Mismatch:
    output: str
    source: str
    row: dict[str, Any]
    expected: dict[str, Any]
    found: dict[str, Any]


@dataclass
class Verification:
    """`rows` counts them by source. `mismatches` holds the first few of `n_mismatches`.

    `not_compared` are the outputs that a given query lacks.
    """

    outputs: list[str]
    n_rules: int
    rows: dict[str, int] = field(default_factory=dict)
    unreached: list[int] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    n_mismatches: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.n_mismatches

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


class Verifier:
    """`sql` and `python` are exports to run in place of fresh ones."""

    def __init__(
        self,
        rule_set: RuleSet,
        database: Database,
        options: SqlOptions,
        sql: str | None,
        python: str | None,
    ) -> None:
        self._rules, self._database = rule_set, database
        self._sql: Reading | None = None
        if sql is not None:
            from rulegen.engines.statement import reading_of

            self._sql = reading_of(sql, database.dialect_name)
        scale = rule_set.scale
        self._n_reasons = _N_REASONS if scale and not scale.scores[1:] else None
        self._is_fresh = python is None
        self._python = python or render_python(rule_set, self._n_reasons)
        self._options = replace(options, dialect=database.dialect_name)
        if scale and sql is None:
            self._options = replace(
                self._options, probabilities=bool(rule_set.classes), reasons=self._n_reasons
            )
        self._fields = output_names(rule_set, bool(rule_set.classes), self._n_reasons)
        names = input_names(rule_set, options.rename_input, database.dialect)
        self._stored = {column.name: names[column.name] for column in rule_set.used_columns}
        ids = [rule.id for rule in rule_set.with_default]
        self.result = Verification(
            [f"SQL on {database.dialect.title}", "Python"], len(ids), unreached=ids
        )

    def check_probes(self) -> None:
        records, columns = probe_rows(self._rules), self._rules.used_columns
        records = [
            {column.name: _within_reach(record[column.name], column) for column in columns}
            for record in records
            if self._is_storable(record)
        ]
        rows = Rows.of(columns, records)
        cells = {column.name: [record[column.name] for record in records] for column in columns}
        kinds = {
            column.name: Kind.NUMBER
            if rows.columns[column.name].data.dtype.kind == "f"
            else column.kind
            for column in columns
        }
        self._check_loaded("probe rows", rows, cells, kinds)

    def check_rows(self, raw: RawRows) -> None:
        """The exports get the table's raw cells, as a plain loader would store them."""
        self._check_loaded("your rows", *raw)

    def check_table(self, table: str, limit: int) -> None:
        """Only reads. The rules score the table's cells as the engine returns them."""
        database, dialect = self._database, self._database.dialect
        source = qualified(table, dialect)
        names, exact = database.names_in(source), database.exact_forms(source)
        by_folded_name = {folded(name, dialect): name for name in names}
        if self._sql and not self._sql.is_expression and not _reads(self._sql, table):
            raise OptionError(f"The query does not read {table!r}. Give its own table as --table.")
        for output in self._output_names().values():
            if folded(output, dialect) in by_folded_name:
                raise ExportError(
                    f"The table already has a column {output!r}. Export and verify with --prefix."
                )
        remote = Remote(database, table, source, names, is_temporary=False)
        spelled = {name: remote.column(stored) for name, stored in self._stored.items()}
        stored = list(spelled.values())
        inputs = "".join(
            f", {exact.get(name, '{}').format('checked.' + quoted(name, dialect))} AS "
            f"rulegen_input_{index}"
            for index, name in enumerate(stored)
        )
        for output, query in self._queries(table, spelled).items():
            checking = f"SELECT checked.*{inputs} FROM (\n{query}\n) checked"
            found = database.read(database.first_rows(checking, limit))
            if not found.rows:
                raise DataError(f"The table {table!r} has no rows to check.")
            first = len(found.names) - len(stored)
            cells = {
                name: [row[index] for row in found.rows]
                for index, name in enumerate(spelled, first)
            }
            rows = read_rows(self._rules, cells) if cells else Rows({}, len(found.rows))
            label = f"the first rows of {table}" if len(found.rows) == limit else f"rows of {table}"
            self._compare(label, rows, cells, {output: found})

    def _check_loaded(
        self, source: str, rows: Rows, cells: CellsByColumn, kinds: Mapping[str, Kind]
    ) -> None:
        database, table = self._database, self._temporary_name()
        types = {_POSITION: database.sql_type(Kind.INTEGER)}
        types |= {self._stored[name]: database.sql_type(kind) for name, kind in kinds.items()}
        stored = {self._stored[name]: values for name, values in cells.items()}
        queries, results = self._queries(table, self._stored), {}
        database.load(table, types, {_POSITION: list(range(rows.count)), **stored})
        try:
            for output, query in queries.items():
                found = database.read(query)
                results[output] = found._replace(rows=sorted(found.rows, key=lambda row: row[0]))
        finally:
            database.drop_temporary(table)
        self._compare(source, rows, cells, results)

    def _temporary_name(self) -> str:
        if self._sql is None or self._sql.is_expression:
            return f"rulegen_{uuid.uuid4().hex}"
        if [len(parts) for parts in self._sql.tables] == [1]:
            return self._sql.tables[0][0]
        raise OptionError(
            "Probe rows cannot stand in for this query's table. Name it with --table."
        )

    def _queries(self, table: str, stored: Mapping[str, str]) -> dict[str, str]:
        """By the output's name: the given SQL, or both forms that `export` writes."""
        main, options = self.result.outputs[0], replace(self._options, table=table)
        if self._sql:
            text = self._sql.text
            return {main: self._around(text, table) if self._sql.is_expression else text}
        # The table's own spellings go in only where the export's would not find the column.
        dialect = self._database.dialect
        usual = input_names(self._rules, options.rename_input, dialect)
        renamed = {**options.rename_input} | {
            name: spelling
            for name, spelling in stored.items()
            if folded(spelling, dialect) != folded(usual[name], dialect)
        }
        query = render_sql(self._rules, **vars(replace(options, rename_input=renamed)))
        # A bare CASE repeats its readings, so it may be too large where the query is not.
        with suppress(ExportError):
            case = render_sql(self._rules, dialect=options.dialect, rename_input=renamed)
            return {main: query, f"{main}, as a bare CASE,": self._around(case, table)}
        return {main: query}

    def _around(self, expression: str, table: str) -> str:
        dialect = self._database.dialect
        name = quoted(self._output_names()["prediction"], dialect)
        return f"SELECT source.*,\n{expression}\nAS {name} FROM {qualified(table, dialect)} source"

    def _output_names(self) -> dict[str, str]:
        options = self._options
        return {
            name: options.rename_output.get(name, options.prefix + name) for name in self._fields
        }

    def _is_storable(self, record: Mapping[str, Any]) -> bool:
        has_infinity = any(value in (math.inf, -math.inf) for value in record.values())
        return not has_infinity or self._database.dialect.infinity is not None

    def _compare(
        self, source: str, rows: Rows, cells: CellsByColumn, by_sql: Mapping[str, QueryResult]
    ) -> None:
        rules, result = self._rules, self.result
        decisions = decide(rules, rows)
        outputs = decisions.outputs(bool(rules.classes), self._n_reasons).values()
        expected = [
            [None if x != x else x for x in row]
            for row in zip(*(o.tolist() for o in outputs), strict=True)
        ]
        reached = {rules.with_default[at].id for at in np.unique(decisions.positions)}
        if isinstance(decisions, Totals):
            reached |= {
                rule.id
                for rule, matched in zip(rules.rules, decisions.matched, strict=True)
                if matched.any()
            }
        result.rows[source] = rows.count
        result.unreached = [rule for rule in result.unreached if rule not in reached]
        answers = {name: self._by_sql(fetched, rows.count) for name, fetched in by_sql.items()}
        if main := by_sql.get(result.outputs[0]):
            names = self._output_names()
            result.not_compared = [
                f
                for f in ("confidence", "points" if rules.scale else "rule")
                if names[f] not in main.names
            ]
            answers[result.outputs[1]] = self._by_python(cells, rows.count)
        for output, given in answers.items():
            for index, (found, answer) in enumerate(zip(given, expected, strict=True)):
                wanted = dict(zip(self._fields, answer, strict=True))
                if not all(self._agree(name, wanted[name], value) for name, value in found.items()):
                    result.n_mismatches += 1
                    if len(result.mismatches) < _MOST_SHOWN:
                        row = {name: values[index] for name, values in cells.items()}
                        result.mismatches.append(Mismatch(output, source, row, wanted, found))

    def _agree(self, name: str, wanted: Any, found: Any) -> bool:
        is_computed = self._rules.scale and name.startswith(("confidence", "probability_"))
        if is_computed and None not in (wanted, found):
            return bool(abs(wanted - float(found)) <= _NEAR_ENOUGH)
        return bool(wanted == found)

    def _by_sql(self, found: QueryResult, count: int) -> Iterator[dict[str, Any]]:
        """A query may give fewer outputs than there are."""
        names = self._output_names().items()
        given = {output: found.names.index(name) for output, name in names if name in found.names}
        if "prediction" not in given or len(found.rows) != count:
            raise ExportError(
                "The query must give each row once, with a column for the prediction. If that has "
                "another name, give it with --prefix or --rename-output."
            )
        return ({name: row[index] for name, index in given.items()} for row in found.rows)

    def _by_python(self, cells: CellsByColumn, count: int) -> Iterator[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            module = Path(folder, "exported.py")
            module.write_text(self._python, encoding="utf-8")
            command = [sys.executable, "-I", "-S", "-c", _PYTHON_RUNNER, str(module)]
            done = subprocess.run(command, input=pickle.dumps((cells, count)), capture_output=True)
        if done.returncode:
            reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ExportError(f"The exported Python failed: {reason}")
        classes = self._rules.classes
        for answer in pickle.loads(done.stdout):
            if answer is None:
                yield dict.fromkeys(self._fields)
                continue
            shares, reasons = answer.pop("probabilities"), answer.pop("reasons", ())
            names = (f"probability_{label}" for label in classes)
            answer |= zip(names, shares or [None] * len(classes), strict=True)
            # A given module may have been exported with any number of reasons.
            answer |= {f"reason_{at}": text for at, text in enumerate(reasons, 1)}
            if self._is_fresh:
                answer = dict.fromkeys(self._fields) | answer
            yield {name: answer[name] for name in self._fields if name in answer}


def _within_reach(value: Any, column: Column) -> Any:
    """Clip a probe to the column's limit on stored percentages.

    Every output refuses a value past that limit, so there would be nothing to compare.
    """
    most = column.most_stored
    return value if most is None or value is None else min(max(value, -most), most) * 1.0


def _reads(query: "Reading", table: str) -> bool:
    wanted = table_parts(table)[::-1]
    return any(
        all(a.casefold() == b.casefold() for a, b in zip(parts[::-1], wanted, strict=False))
        for parts in query.tables
    )
