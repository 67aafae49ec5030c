"""The rule set as users hold it: the plain data, with a method for each thing done with it.

What a method needs is imported when it is called, so that each command starts quickly.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from rulegen.api.keywords import (
    CountOptions,
    Dialect,
    DiffOptions,
    EvaluateOptions,
    ExportFormat,
    ExportOptions,
    PredictOptions,
    ReadOptions,
    TuneOptions,
    VerifyOptions,
    WriteOptions,
)
from rulegen.api.parameters import (
    BaselineTable,
    Data,
    DataOrNone,
    OtherTarget,
    SparkFrame,
    TableLike,
)
from rulegen.api.signatures import described
from rulegen.api.tables import assessed, in_engine
from rulegen.engines.options import Destination, Location, SparkSession
from rulegen.engines.remote_table import is_spark_frame
from rulegen.export.formats import implied_format, render
from rulegen.export.options import ExportSettings
from rulegen.learn.summary import Summary
from rulegen.learn.tuning.results import Tuning
from rulegen.measure.imitation import Imitation
from rulegen.measure.one_row import OneRowScorer
from rulegen.measure.options import Measuring
from rulegen.measure.tables import read_raw_rows, read_rows, read_with_header
from rulegen.rules.columns import Label
from rulegen.rules.importance import importances
from rulegen.rules.neutral import count_neutral, note_neutral
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, decide
from rulegen.support.errors import OptionError, look_up
from rulegen.support.files import PathLike, write_text
from rulegen.support.options import About, at_least, filled, refuse_given
from rulegen.support.threads import using_threads
from rulegen.table.options import FileOptions

if TYPE_CHECKING:
    import polars as pl

    from rulegen.engines.comparing import Verification
    from rulegen.logic.differences import Difference
    from rulegen.logic.explaining import Explanation
    from rulegen.logic.findings import Check
    from rulegen.measure.evaluation import Evaluation

Spark = TypeVar("Spark", bound=SparkFrame)


@dataclass(frozen=True, repr=False)
class Rules(RuleSet):
    """A rule set that can score tables, be reviewed and be exported.

    `rules` are in order, and `default` takes the rows that match none. `classes` is empty in
    regression. `summary` is there after `fit`, `imitation` after `distill`, and `tuning` after
    `tune`. None of those is saved.
    """

    summary: Summary | None = field(default=None, compare=False)
    imitation: Imitation | None = field(default=None, compare=False)
    tuning: Tuning | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, rule_set: RuleSet, summary: Summary | None = None, tuning: Tuning | None = None
    ) -> "Rules":
        # The constructor would validate the rules and find an ensemble's trees a second time.
        rules = object.__new__(cls)
        vars(rules).update(vars(rule_set), summary=summary, imitation=None, tuning=tuning)
        return rules

    @described
    def decide(self, data: Data, **options: Unpack[ReadOptions]) -> Decisions:
        """Each row's `prediction`, `confidence`, `probabilities` and deciding `rule`.

        A scorecard gives `points` and `reasons(count)` in place of the rule. The default is rule 0.
        `further` has the outputs of `SET` and `OUTPUT`, by name.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
            >>> rules.decide({"debt": [9, 2]}).rule.tolist()
            [1, 0]
        """
        return (not options and self._one_row.decide(data)) or self._decide_table(data, options)

    @overload
    def predict(
        self, data: TableLike | None = None, *, into: str, **options: Unpack[WriteOptions]
    ) -> None: ...
    @overload
    def predict(self, data: Spark, *, prefix: str = "") -> Spark: ...  # type: ignore[overload-overlap]
    @overload
    def predict(self, data: TableLike, **options: Unpack[ReadOptions]) -> NDArray[Any]: ...
    @overload
    def predict(self, *, db: str | SparkSession, table: str, prefix: str = "") -> Any: ...
    @described
    def predict(self, data: DataOrNone = None, **options: Unpack[PredictOptions]) -> Any:
        """Each row's class or, in regression, its number, as a numpy array.

        With `into`, the engine writes a new table or view, and the result is None. Without it, a
        Spark data frame or table gives a Spark data frame. Both have the rows' own columns, and
        then `prediction`, `confidence`, and `rule` or a scorecard's `points`.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
            >>> rules.predict({"debt": [9, 2, None]}).tolist()
            ['bad', 'good', 'good']
        """
        if not options and (decisions := self._one_row.decide(data)):
            return decisions.prediction
        destination = filled(Destination, options)
        if data is None or destination.into is not None or is_spark_frame(data):
            from rulegen.engines.scoring import score_remote

            with in_engine(data, options, writes=True) as remote:
                return score_remote(self, remote, destination)
        for group in (filled(Location, options), destination):
            refuse_given(
                group,
                "is for predictions that an engine writes. Name a table with --into, or use decide",
            )
        return self._decide_table(data, options).prediction

    @described
    def predict_proba(self, data: Data, **options: Unpack[ReadOptions]) -> NDArray[np.float64]:
        """Each row's probabilities, with one column for each of `classes`."""
        if self.is_regression:
            raise OptionError("These rules predict a number, so they have no probabilities.")
        if self.gives_actions:
            raise OptionError("These rules give actions, which have no probabilities.")
        return self.decide(data, **options).probabilities

    @described
    def evaluate(
        self,
        data: DataOrNone = None,
        target: OtherTarget = None,
        *,
        baseline: BaselineTable = None,
        **options: Unpack[EvaluateOptions],
    ) -> "Evaluation":
        """Measure the rules on a table, and their drift since training.

        The result is a `ClassEvaluation`, a `NumberEvaluation` or, if the rules' outcomes are no
        values of the target, an `ActionEvaluation`. If no row has a true value, it is a plain
        `Evaluation`, which tells only what share of the rows each rule takes. For a scorecard of
        two classes, `card` has AUC, Gini and KS, the bins, cut-offs and score bands.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
            >>> loans = {"debt": [9, 7, 2, 1], "status": ["bad", "good", "good", "good"]}
            >>> rules.evaluate(loans, "status").accuracy
            0.75
        """
        return assessed(self, data, target, baseline, options).evaluation

    @described
    def refresh(
        self,
        data: DataOrNone = None,
        target: OtherTarget = None,
        weight: Annotated[str | None, About("The column of case weights.", "COL")] = None,
        refit: Annotated[
            bool, About("Keep a scorecard's bins and scale, and fit its points to these rows.")
        ] = False,
        *,
        find: Annotated[
            Label | None, About("The class that the rules are to catch, which is saved.", "CLASS")
        ] = None,
        amount: Annotated[
            str | None, About("The column of its money, which is saved.", "COL")
        ] = None,
        **options: Unpack[CountOptions],
    ) -> "Rules":
        """A copy with the same conditions and outcomes, and the statistics of these rows.

        A label that the rules have not seen is added to `classes`. A scorecard keeps its points and
        its cut-off, and gets the scale that fits these rows. With `refit` it keeps its scale
        instead, and gets new points. Rules whose outcomes are actions keep those, and remember the
        target and the class to `find`.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
            >>> loans = {"debt": [9, 7, 2], "status": ["bad", "bad", "good"]}
            >>> rules.refresh(loans, "status").rules[0].statistics.rows
            2
        """
        from rulegen.api.refreshing import refreshed

        measuring = Measuring(find, amount, weight)
        return Rules.of(refreshed(self, data, target, measuring, refit, options))

    @described
    def tune(
        self, data: DataOrNone = None, target: OtherTarget = None, **options: Unpack[TuneOptions]
    ) -> "Rules":
        """Make the fewest edits that meet a limit, and catch the most of one class.

        An edit retires a rule, moves a threshold, adds or drops a condition, or adds a rule. With
        no limit, the rules flag no more than they do now. `tuning` on the result lists the edits,
        each with its effect on a fifth of the rows that had no part in choosing them.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" IF age > 2 THEN "bad" ELSE "good"')
            >>> loans = {"debt": [*range(10)] * 40, "age": [*range(4)] * 100}
            >>> loans["status"] = ["bad" if debt > 7 else "good" for debt in loans["debt"]]
            >>> tuned = rules.tune(loans, "status", find="bad", max_share=0.25, derive=False)
            >>> [(edit.kind, edit.rule, edit.new) for edit in tuned.tuning.edits]
            [('move threshold', 1, 'debt > 7'), ('retire', 2, None)]
        """
        from rulegen.api.tuning import tune_on_table

        rule_set, tuning = tune_on_table(self, data, target, options)
        return Rules.of(rule_set, tuning=tuning)

    @described
    def check(
        self,
        data: Annotated[
            TableLike | None, About("A table, to find the rules that none of its rows reach.")
        ] = None,
        *,
        expect: Annotated[
            str | None,
            About(
                "Run the table as examples. This column has the prediction that each row must get.",
                "COL",
            ),
        ] = None,
        expect_output: Annotated[
            Mapping[str, str] | None,
            About(
                "The column with what each row must get for a further output, or for rule.",
                "OUTPUT=COL",
                example='{"code": "expected_code"}',
            ),
        ] = None,
        **options: Unpack[ReadOptions],
    ) -> "Check":
        """Find rules and conditions that are impossible, shadowed, repeated or idle.

        It also runs each `EXAMPLE`, and proves each `MONOTONE` statement or finds a row that
        breaks it.

            >>> import rulegen
            >>> rules = rulegen.parse('IF x > 5 THEN "a" IF x > 8 THEN "b" ELSE "c"')
            >>> [(finding.rule, finding.kind) for finding in rules.check().findings]
            [(2, 'shadowed')]
        """
        from rulegen.logic.checking import check
        from rulegen.measure.expecting import read_examples

        file_options = filled(FileOptions, options)
        if expect is None and not expect_output:
            if data is None:
                return check(self)
            rows, header = read_with_header(self, data, file_options)
            return check(self, rows, header=header)
        if data is None:
            raise OptionError("--expect and --expect-output need a table of examples.")
        table, header = read_examples(self, data, file_options, expect, expect_output or {})
        return check(self, table=table, header=header)

    @described
    def diff(
        self,
        new: Annotated["Rules", About("The rules to compare with these.")],
        data: Annotated[
            TableLike | None, About("A table, to count the decisions that change on its rows.")
        ] = None,
        target: OtherTarget = None,
        **options: Unpack[DiffOptions],
    ) -> "Difference":
        """Prove that the new rules decide as these do, or find where they do not.

        >>> import rulegen
        >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
        >>> rules.diff(rulegen.parse('IF debt >= 5 THEN "bad" ELSE "good"')).equal
        False
        """
        from rulegen.logic.differences import difference
        from rulegen.measure.effects import effect_on_table
        from rulegen.measure.witnesses import with_witnesses

        if not isinstance(new, RuleSet):
            raise OptionError("diff takes other rules. For a file, call rulegen.load first.")
        found = difference(self, new)
        found = with_witnesses(found, self, new) if found.readings else found
        measuring = filled(Measuring, options)
        if data is None:
            refuse_given(measuring, "needs a table, whose rows it is about")
            return found
        effect = effect_on_table(self, new, data, filled(FileOptions, options), target, measuring)
        verdict = "different" if effect.changes or effect.changed_outputs else found.verdict
        return replace(found, effect=effect, verdict=verdict)

    @described
    def explain(
        self,
        data: Data,
        row: Annotated[int, About("The row. The first below the header is 1.", "N")] = 1,
        **options: Unpack[ReadOptions],
    ) -> "Explanation":
        """Why a row gets its outcome, and the smallest change that would alter it."""
        from rulegen.logic.explaining import explain

        rows = read_rows(self, data, filled(FileOptions, options))
        if not (isinstance(row, int | np.integer) and 1 <= row <= rows.count):
            raise OptionError(f"--row must be from 1 to {rows.count:,}, not {row}.")
        return explain(self, rows.take(np.array([row - 1])))

    @described
    def report(
        self,
        data: DataOrNone = None,
        target: OtherTarget = None,
        dialect: Annotated[
            Dialect | None, About("The dialect of the page's SQL. Default: sqlite.", "NAME")
        ] = None,
        *,
        baseline: BaselineTable = None,
        **options: Unpack[EvaluateOptions],
    ) -> str:
        """One self-contained HTML page about the rules, for readers who do not code."""
        from rulegen.export.documents.report import render_report

        assessment = assessed(self, data, target, baseline, options)
        is_seeking = filled(Measuring, options).seeks_with(assessment.rule_set)
        return render_report(self, assessment, dialect, is_seeking)

    @described
    def verify(
        self,
        data: Annotated[TableLike | None, About("A table whose rows are checked too.")] = None,
        *,
        db: Annotated[
            str | SparkSession | None,
            About(
                "Where the SQL runs: a SQLAlchemy URL, or sqlite:///FILE, duckdb:///FILE or spark. "
                "By default, SQLite in memory.",
                "URL",
            ),
        ] = None,
        table: Annotated[
            str | None,
            About("A table there to check, in place of probe rows. It is only read.", "NAME"),
        ] = None,
        limit: Annotated[int, About("The most rows of that table to check.", "N")] = 1_000_000,
        sql: Annotated[
            str | None, About("The text of SQL to run, in place of a fresh export.")
        ] = None,
        python: Annotated[
            str | None, About("The text of a module to run, in place of a fresh export.")
        ] = None,
        plain: Annotated[
            bool, About("Run the SQL of --plain, and require the types that it assumes.")
        ] = False,
        scored: Annotated[
            bool, About("That table or view has the outputs already. Check those, and run no SQL.")
        ] = False,
        **options: Unpack[VerifyOptions],
    ) -> "Verification":
        """Run the exports, and compare their answers with the rules' own.

        They run on probe rows, which are made up to lie on each side of every condition. SQL and
        Python always run, and JavaScript, Java and Excel do where their runtimes are installed.
        """
        from rulegen.engines.connecting import connected
        from rulegen.engines.verification import Verifier
        from rulegen.export.sql.options import SqlOptions

        if table and db is None:
            raise OptionError("--table needs --db, the database that holds it.")
        if scored and (not table or plain or sql is not None or data is not None):
            raise OptionError("--scored needs --table, and takes no data, --sql or --plain.")
        at_least(1).check("limit", limit)
        if plain and sql is not None:
            raise OptionError("--plain is for a fresh export. A given file states its own types.")
        given = None if data is None else read_raw_rows(self, data, filled(FileOptions, options))
        names = filled(SqlOptions, {**options, "plain": plain})
        with connected("sqlite" if db is None else db) as database:
            database.choose_zone_for(self)
            verifier = Verifier(self, database, names, sql, python, table)
            with verifier.pending:
                if given:
                    verifier.check_rows(given)
                if table:
                    verifier.check_table(table, limit, scored)
                else:
                    verifier.check_probes()
        return verifier.result

    @overload
    def export(self, format: Literal["excel"], *, reasons: int | None = None) -> bytes: ...  # type: ignore[overload-overlap]
    @overload
    def export(  # type: ignore[overload-overlap]
        self, format: Literal["dbt_models"], **options: Unpack[ExportOptions]
    ) -> dict[str, str]: ...
    @overload
    def export(
        self, format: ExportFormat | None = None, **options: Unpack[ExportOptions]
    ) -> str: ...
    @described
    def export(
        self,
        format: Annotated[
            ExportFormat | None, About("By default text, unless an option implies another.")
        ] = None,
        **options: Unpack[ExportOptions],
    ) -> str | bytes | dict[str, str]:
        """The rules as SQL, a program, editable text, a rule engine's format or a workbook's bytes.

        `dialect`, `db` and `plain` imply SQL. `dbt_models` gives each dbt model by its name, and is
        for an ensemble that is too large for one.

            >>> import rulegen
            >>> rules = rulegen.parse('IF debt > 5 THEN "bad" ELSE "good"')
            >>> query = rules.export("sql", dialect="postgres", table="loans")
            >>> module = {}
            >>> exec(rules.export("python"), module)
            >>> module["predict"]({"debt": 9})
            'bad'
        """
        settings, name = (
            filled(ExportSettings, options),
            format or implied_format(options) or "text",
        )
        if options.get("db") is None:
            return render(self, name, settings)
        from rulegen.engines.catalogs import export_for_table

        return export_for_table(self, name, settings, in_engine(None, options))

    @overload
    def to_frame(self, library: Literal["polars"] = "polars") -> "pl.DataFrame": ...
    @overload
    def to_frame(self, library: Literal["pandas"]) -> Any: ...
    @described
    def to_frame(
        self,
        library: Annotated[
            Literal["polars", "pandas"], About("The kind of data frame.")
        ] = "polars",
    ) -> Any:
        """A data frame with one row for each rule, and a last one for the default."""
        from rulegen.export.documents.rule_table import rule_records

        look_up("library", library, dict.fromkeys(["polars", "pandas"]))
        records = rule_records(self)
        columns = {name: [record[name] for record in records] for name in records[0]}
        return import_module(library).DataFrame(columns)

    def importances(self) -> dict[str, float]:
        """Each used column's share of what the rules explain, from the largest down.

        A rule counts for more if it has more rows, and if their outcomes differ more from those
        of all rows. In a scorecard, a characteristic counts by the variance of its points over the
        rows. The columns that it tests share that amount equally.
        """
        if self.n_linear_terms:
            raise OptionError(
                "Rules with PER UNIT have no importances, since they do not record how far a "
                "column's values spread."
            )
        return importances(self)

    @described
    def save(self, path: Annotated[PathLike, About("The file to write or replace.")]) -> None:
        """Write the rules as text, which `rulegen.load` reads back."""
        write_text(path, self.export("text"))

    @cached_property
    def _one_row(self) -> OneRowScorer:
        return OneRowScorer(self)

    def _decide_table(self, data: object, options: Mapping[str, object]) -> Decisions:
        with using_threads():
            decisions = decide(self, read_rows(self, data, filled(FileOptions, options)))
        note_neutral(self, count_neutral(decisions))
        return decisions

    def _repr_html_(self) -> str:
        from rulegen.export.documents.rule_table import render_html_table

        return render_html_table(self)

    def __str__(self) -> str:
        return self.export("text")

    def __repr__(self) -> str:
        size = f"{len(self.rules)} rules, {self.n_conditions} conditions, {self.n_terms} terms"
        return f"<Rules for {self.target!r}: {size}>"
