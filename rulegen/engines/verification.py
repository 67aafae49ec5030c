"""Running the exports on probe rows, on a user's rows, or on a table in an engine."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from rulegen.engines import programs
from rulegen.engines.catalogs import catalog_of, reads_types
from rulegen.engines.comparing import PROBE_ROWS, Expected, Verification, WrongType
from rulegen.engines.database import CellsByColumn, Database, QueryResult
from rulegen.engines.fetching import as_output
from rulegen.engines.origins import notes_on_origins
from rulegen.engines.remote_table import Remote
from rulegen.engines.runtimes import checking_other_runtimes
from rulegen.export.code.python import render_python
from rulegen.export.sql.chain import chain_of, render_sql
from rulegen.export.sql.dbt_model_file import compiled, is_model
from rulegen.export.sql.inputs import assumed_catalog
from rulegen.export.sql.names import folded, input_names, output_name, quoted, table_parts
from rulegen.export.sql.options import SqlOptions
from rulegen.export.sql.probes import probes_for
from rulegen.export.sql.query import qualified
from rulegen.export.sql.reasons import MOST_RANKED
from rulegen.export.sql.storage import Catalog, Storage, stated_types
from rulegen.measure.tables import RawRows, read_rows
from rulegen.rules.columns import Kind
from rulegen.rules.reasons import why_no_reasons
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, basis_name, output_names
from rulegen.support.collector import collector_paused
from rulegen.support.errors import DataError, ExportError, OptionError
from rulegen.support.notes import log_note

if TYPE_CHECKING:
    from rulegen.engines.statement import Reading

# A scorecard's exports are run with so many reasons.
_N_REASONS = 4
_POSITION = "rulegen_position"


class Verifier:
    """`sql` and `python` are exports to run in place of fresh ones.

    If `sql` is a dbt model, `table` or else a table of probe rows stands for its input.
    """

    def __init__(
        self,
        rule_set: RuleSet,
        database: Database,
        options: SqlOptions,
        sql: str | None,
        python: str | None,
        table: str | None = None,
    ) -> None:
        self._rules, self._database = rule_set, database
        self._sql: Reading | None = None
        for note in notes_on_origins(rule_set, database.dialect_name, sql, python):
            log_note(note)
        # The runtimes that go on in the background. The result is whole once this is closed.
        self.pending = ExitStack()
        # The views before the last, if the given SQL is a chain.
        self._parts: list[Reading] = []
        # The most rows that the current check reads.
        self._n_rows = 0
        self._stated = stated_types(sql or "", (column.name for column in rule_set.used_columns))
        if options.plain and sql is None:
            self._stated = dict(assumed_catalog(rule_set, database.dialect).types)
        if sql is not None:
            from rulegen.engines.statement import readings_of

            if is_model(sql):
                sql = compiled(sql, qualified(table or _scratch_name(), database.dialect))
                options = replace(options, is_dbt=True)
            *self._parts, self._sql = readings_of(sql, database.dialect_name)
        scale = rule_set.scale
        is_too_large = rule_set.trees or len(rule_set.characteristics) > MOST_RANKED
        self._n_reasons = None if is_too_large or why_no_reasons(rule_set) else _N_REASONS
        self._is_fresh, self._runs_all = python is None, python is None and sql is None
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
        columns = self._rules.used_columns
        records = probes_for(self._rules, self._database.dialect)
        rows = Rows.of(columns, records)
        cells = {column.name: [record[column.name] for record in records] for column in columns}
        kinds = {
            column.name: Kind.NUMBER
            if rows.columns[column.name].data.dtype.kind == "f"
            else column.kind
            for column in columns
        }
        self._check_loaded(PROBE_ROWS, rows, cells, kinds)

    def check_rows(self, raw: RawRows) -> None:
        """The exports get the table's raw cells, as a plain loader would store them."""
        if self._stated:
            raise OptionError(
                "Plain SQL relies on a table's types, so it is not run on a file's raw cells. "
                "Check it with --db and --table."
            )
        self._check_loaded("your rows", *raw)

    def check_table(self, table: str, limit: int, is_scored: bool = False) -> None:
        """Only reads. The rules score the table's cells as the engine returns them."""
        database, dialect, self._n_rows = self._database, self._database.dialect, limit
        source = qualified(table, dialect)
        names, exact = database.names_in(source), database.exact_forms(source)
        by_folded_name = {folded(name, dialect): name for name in names}
        if self._sql and not self._sql.is_expression and not _reads(self._first, table):
            raise OptionError(f"The query does not read {table!r}. Give its own table as --table.")
        for output in () if is_scored else self._output_names().values():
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
        if is_scored:
            queries = {self.result.outputs[0]: f"SELECT * FROM {source}"}
        else:
            queries = self._queries(table, spelled)
        if reads_types(remote) and not is_scored:
            catalog = catalog_of(self._rules, remote, spelled)
            self._check_types(catalog)
            if self.result.wrong_types:
                return
            queries |= self._typed_query(table, spelled, catalog)
        elif self._stated:
            self.result.skipped["The check of types"] = f"rulegen reads none in {dialect.title}"
        for output, query in queries.items():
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

    def _check_types(self, catalog: Catalog) -> None:
        def unfit(assumed: Mapping[str, Storage]) -> list[WrongType]:
            return [
                WrongType(name, one.value, "another type" if found is Storage.ANY else found.value)
                for name, one in assumed.items()
                if not one.covers(found := catalog.types[name])
            ]

        usual = assumed_catalog(self._rules, self._database.dialect)
        self.result.wrong_types = unfit(self._stated)
        self.result.fits_plain = None if self._sql else not unfit(usual.types)

    def _typed_query(
        self, table: str, stored: Mapping[str, str], catalog: Catalog
    ) -> dict[str, str]:
        if self._sql or self._options.plain:
            return {}
        renamed = {**self._options.rename_input, **stored}
        options = replace(self._options, table=table, rename_input=renamed, catalog=catalog)
        return {f"{self.result.outputs[0]}, as --db writes it,": self._fresh(options)}

    def _fresh(self, options: SqlOptions) -> str:
        """The query of a fresh export. The parts of a chain become temporary views."""
        name = _scratch_name()
        *parts, last = chain_of(self._rules, options, lambda number: f"{name}_{number}")
        for part in parts:
            self._database.create_temporary_view(*part, self._n_rows)
        return last.sql

    def _given(self, last: "Reading") -> str:
        """The given query. Temporary views stand in for the parts of a chain."""
        text, dialect = self._first.text, self._database.dialect
        for part, following in pairwise([*self._parts, last]):
            self._database.create_temporary_view(name := _scratch_name(), text, self._n_rows)
            if following.text.count(reading := f"FROM {part.name} ") != 1:
                raise OptionError(f"In this chain, the view after {part.name} does not read it.")
            text = following.text.replace(reading, f"FROM {quoted(name, dialect)} ")
        return text

    @property
    def _first(self) -> "Reading":
        """The given statement that reads the table."""
        assert self._sql
        return (*self._parts, self._sql)[0]

    @collector_paused()
    def _check_loaded(
        self, source: str, rows: Rows, cells: CellsByColumn, kinds: Mapping[str, Kind]
    ) -> None:
        database, table = self._database, self._temporary_name()
        types = {_POSITION: database.sql_type(Kind.INTEGER)}
        types |= {self._stored[name]: database.sql_type(kind) for name, kind in kinds.items()}
        stored = {self._stored[name]: values for name, values in cells.items()}
        self._n_rows, results = rows.count, {}
        database.load(table, types, {_POSITION: list(range(rows.count)), **stored})
        try:
            for output, query in self._queries(table, self._stored).items():
                found = database.read(query if self._sql else self._only_outputs(output, query))
                results[output] = found._replace(rows=sorted(found.rows, key=itemgetter(0)))
        finally:
            database.drop_temporary(table)
        self._compare(source, rows, cells, results)

    def _only_outputs(self, output: str, query: str) -> str:
        """A fresh query without its copies of the inputs, which would take long to fetch."""
        options, names = self._options, self._output_names()
        fields = output_names(self._rules, options.probabilities, options.reasons)
        fields = fields if output == self.result.outputs[0] else ["prediction"]
        kept = (
            quoted(name, self._database.dialect)
            for name in (_POSITION, *map(names.__getitem__, fields))
        )
        return f"SELECT {', '.join(kept)} FROM (\n{query}\n) checked"

    def _temporary_name(self) -> str:
        if self._sql is None or self._sql.is_expression:
            return _scratch_name()
        if [len(parts) for parts in self._first.tables] == [1]:
            return self._first.tables[0][0]
        raise OptionError(
            "Probe rows cannot stand in for this query's table. Name it with --table."
        )

    def _queries(self, table: str, stored: Mapping[str, str]) -> dict[str, str]:
        """By the output's name: the given SQL, or both forms that `export` writes."""
        main, options = self.result.outputs[0], replace(self._options, table=table)
        if self._sql:
            text = self._given(self._sql)
            return {main: self._around(text, table) if self._sql.is_expression else text}
        # The table's own spellings go in only where the export's would not find the column.
        dialect = self._database.dialect
        usual = input_names(self._rules, options.rename_input, dialect)
        renamed = {**options.rename_input} | {
            name: spelling
            for name, spelling in stored.items()
            if folded(spelling, dialect) != folded(usual[name], dialect)
        }
        query = self._fresh(replace(options, rename_input=renamed))
        # A bare CASE repeats its readings, so it may be too large where the query is not.
        with suppress(ExportError):
            case = render_sql(
                self._rules, dialect=options.dialect, plain=options.plain, rename_input=renamed
            )
            return {main: query, f"{main}, as a bare CASE,": self._around(case, table)}
        return {main: query}

    def _around(self, expression: str, table: str) -> str:
        dialect = self._database.dialect
        name = quoted(self._output_names()["prediction"], dialect)
        return f"SELECT source.*,\n{expression}\nAS {name} FROM {qualified(table, dialect)} source"

    def _output_names(self) -> dict[str, str]:
        dialect = self._database.dialect
        return {name: output_name(name, self._options, dialect) for name in self._fields}

    def _compare(
        self, source: str, rows: Rows, cells: CellsByColumn, by_sql: Mapping[str, QueryResult]
    ) -> None:
        rules, result = self._rules, self.result
        expected = Expected(rules, self._n_reasons, source, rows, cells)
        expected.count_in(result)
        for output, fetched in by_sql.items():
            expected.compare(result, output, *self._by_sql(fetched, rows.count))
        if (main := by_sql.get(result.outputs[0])) is None:
            return
        names = self._output_names()
        others = ("confidence", basis_name(rules), *rules.further_outputs)
        result.not_compared = [name for name in others if names[name] not in main.names]
        if self._runs_all:
            self.pending.enter_context(checking_other_runtimes(expected, result))
        answers = programs.run_python(self._python, cells, rows.count)
        expected.compare_program(result, "Python", answers, has_all_reasons=self._is_fresh)

    def _by_sql(
        self, found: QueryResult, count: int
    ) -> tuple[list[Any], Callable[[Any], dict[str, Any]]]:
        """Each row's outputs, and the function that names them. A query may leave some out."""
        names = self._output_names().items()
        given = {output: found.names.index(name) for output, name in names if name in found.names}
        if "prediction" not in given:
            raise ExportError(
                f"The query has no column {dict(names)['prediction']!r}. Name the column of its "
                "prediction, as in --rename-output prediction=decision, or give its --prefix."
            )
        if len(found.rows) != count:
            raise ExportError(
                f"The query must give each row once, but gave {len(found.rows):,} for {count:,}."
            )
        kinds = self._rules.further_outputs
        outputs = zip(*(map(itemgetter(at), found.rows) for at in given.values()), strict=True)
        return list(outputs), lambda cells: {
            name: as_output(cell, kinds.get(name)) for name, cell in zip(given, cells, strict=True)
        }


def _scratch_name() -> str:
    return f"rulegen_{uuid.uuid4().hex}"


def _reads(query: "Reading", table: str) -> bool:
    wanted = table_parts(table)[::-1]
    return any(
        all(a.casefold() == b.casefold() for a, b in zip(parts[::-1], wanted, strict=False))
        for parts in query.tables
    )
