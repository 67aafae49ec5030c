"""The commands that use a rule set. Each docstring is its help text."""

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import rulegen
from rulegen.api.tables import assessed
from rulegen.cli.flags import offering
from rulegen.cli.options import AnyData, Json, Output, RulesFile
from rulegen.cli.output import FOUND_SOMETHING, emit, emit_json, note, refuse_overwriting, working
from rulegen.export.formats import FORMATS, implied_format
from rulegen.measure.options import Measuring
from rulegen.rules.neutral import count_neutral, note_neutral
from rulegen.rules.scoring import Rows, decide
from rulegen.support.errors import OptionError
from rulegen.support.options import filled, flag
from rulegen.table.options import FileOptions


@offering(rulegen.Rules.predict)
def predict(
    rules_file: RulesFile,
    data: AnyData = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Add prediction, confidence, rule or points, and further outputs to each row of a table.

    Example: rulegen predict loans.rules applications.csv -o scored.csv
    """
    from rulegen.table.scored.rows import write_scored

    refuse_overwriting(output, rules_file, data)
    rules = _load(rules_file)
    if data is None or options.keys() & {"db", "table", "into", "view", "replace"}:
        if output or not options.get("into"):
            raise OptionError(
                "Name a file as DATA or, with no -o, a database's --db, --table and --into."
            )
        with working("Scoring"):
            rules.predict(data, **options)
        return
    for name in options.keys() & {"rename_input", "rename_output"}:
        raise OptionError(f"{flag(name)} is for a table in a database, with --db and --table.")
    prefix, shape = (
        options.pop("prefix", ""),
        (options.pop("probabilities", False), options.pop("reasons", None)),
    )

    neutral = Counter[str]()

    def score(rows: Rows) -> dict[str, Any]:
        decisions = decide(rules, rows)
        neutral.update(count_neutral(decisions))
        return {prefix + name: column for name, column in decisions.outputs(*shape).items()}

    # Rows that go to the terminal would be drawn over.
    with working("Scoring") if output or not sys.stdout.isatty() else nullcontext():
        kinds = {prefix + name: kind for name, kind in rules.further_outputs.items()}
        write_scored(data, output, rules.used_columns, score, FileOptions(**options), kinds)
    note_neutral(rules, neutral)


@offering(rulegen.Rules.export, without=("format",))
def export(
    rules_file: RulesFile,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help=f"{', '.join(FORMATS)}. By default, the output's suffix decides."
        ),
    ] = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Write rules as SQL, a dbt model, a program, a workbook, text or a rule engine's format.

    Example: rulegen export loans.rules --dialect postgres --table loans
    """
    from rulegen.cli.exporting import write_export

    db = options.get("db")
    refuse_overwriting(output, rules_file, options.get("template"), db)
    by_suffix = (
        name
        for name, known in FORMATS.items()
        if output and output.suffix.lower() in known.suffixes
    )
    implied, named = implied_format(options), next(by_suffix, None)
    # A template may write any kind of file, and a dbt model is a .sql one.
    format = to or (implied if implied == "template" or named in (None, "sql") else None) or named
    if format is None:
        raise OptionError(f"Name a format with --to: {', '.join(FORMATS)}.")
    write_export(_load(rules_file), format, options, output)


@offering(rulegen.Rules.evaluate)
def evaluate(
    rules_file: RulesFile,
    data: AnyData = None,
    fail_on_drift: Annotated[
        bool,
        typer.Option("--fail-on-drift", help="Exit 1 if a figure has moved, for a scheduled job."),
    ] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure rules as a whole and one by one, and their drift since training.

    Example: rulegen evaluate loans.rules holdout.csv
    """
    from rulegen.cli.printing import evaluation

    rules = rulegen.load(rules_file)
    with working("Counting"):
        target, baseline = options.pop("target", None), options.pop("baseline", None)
        result, _, _, rule_set = assessed(rules, data, target, baseline, options)
    if fail_on_drift and result.untested:
        raise OptionError(f"--fail-on-drift must be able to test every figure. {result.untested}")
    if as_json:
        emit_json(result.to_dict())
    else:
        is_seeking = filled(Measuring, options).seeks_with(rules)
        emit(evaluation.describe(result, rule_set, target or rules.measured_target, is_seeking))
    if fail_on_drift and result.drifted:
        raise typer.Exit(FOUND_SOMETHING)


def _load(path: Path) -> rulegen.Rules:
    rules = rulegen.load(path)
    unmeasured = sum(rule.statistics is None for rule in rules.with_default)
    # A policy that was written by hand from the start has lost nothing.
    had_statistics = rules.origin is not None or unmeasured < len(rules.with_default)
    if (
        unmeasured
        and had_statistics
        and not (rules.is_regression or rules.scale or rules.gives_actions)
    ):
        note(
            f"Note: {unmeasured} of {len(rules.with_default)} rules were written or changed by "
            "hand, or follow one that was. They have no statistics, so their confidence is empty. "
            "rulegen refresh counts them again."
        )
    return rules
