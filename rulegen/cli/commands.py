"""The commands that use a rule set. Each docstring is its help text."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import rulegen
from rulegen.cli import evaluation
from rulegen.cli.options import (
    FILE,
    Data,
    Json,
    Output,
    Prefix,
    RulesFile,
    taking,
)
from rulegen.cli.output import emit, emit_json, note, refuse_overwriting, working
from rulegen.rules.scoring import Rows, decide
from rulegen.table.options import FileOptions


@taking(FILE)
def predict(
    rules_file: RulesFile, data: Data, output: Output = None, prefix: Prefix = "", **options: Any
) -> None:
    """Add prediction, confidence and rule to each row of a table.

    Example: rulegen predict loans.rules applications.csv -o scored.csv
    """
    from rulegen.table.scored import write_scored

    refuse_overwriting(output, rules_file, data)
    rules = _load(rules_file)

    def score(rows: Rows) -> dict[str, Any]:
        decisions = decide(rules, rows)
        names = ("prediction", "confidence", "rule")
        return {prefix + name: getattr(decisions, name) for name in names}

    # Rows that go to the terminal would be drawn over.
    with working("Scoring") if output or not sys.stdout.isatty() else nullcontext():
        write_scored(data, output, rules.used_columns, score, FileOptions(**options))


@taking()
def export(
    rules_file: RulesFile,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="sql, python or text.")],
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="sqlite (the default), duckdb or postgres.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write a whole query on this table, not a bare CASE."),
    ] = None,
    prefix: Prefix = "",
    output: Output = None,
) -> None:
    """Write rules as SQL, Python or text.

    Example: rulegen export loans.rules --to sql --dialect postgres --table loans
    """
    refuse_overwriting(output, rules_file)
    emit(_load(rules_file).export(to, dialect=dialect, table=table, prefix=prefix), output)


@taking(FILE)
def evaluate(
    rules_file: RulesFile,
    data: Data,
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of true values, if not the rules'."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure rules on labelled rows, as a whole and one by one.

    Example: rulegen evaluate loans.rules holdout.csv
    """
    result = rulegen.load(rules_file).evaluate(data, target, **options)
    if as_json:
        emit_json(result.to_dict())
    else:
        emit(evaluation.describe(result))


def _load(path: Path) -> rulegen.Rules:
    rules = rulegen.load(path)
    unmeasured = sum(rule.statistics is None for rule in rules.with_default)
    if unmeasured and not rules.is_regression:
        note(
            f"Note: {unmeasured} of {len(rules.with_default)} rules were written or changed by "
            "hand, or follow one that was. They have no statistics, so their confidence is empty."
        )
    return rules
