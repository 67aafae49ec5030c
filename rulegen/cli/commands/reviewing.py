"""The commands that help people edit and sign off rules. Each docstring is its help text."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

import typer

import rulegen
from rulegen.cli.flags import offering
from rulegen.cli.options import AnyData, Data, Json, Output, RulesFile
from rulegen.cli.output import FOUND_SOMETHING, emit, emit_json, note, refuse_overwriting, working
from rulegen.cli.printing import findings
from rulegen.support.errors import OptionError
from rulegen.support.files import read_text
from rulegen.support.options import flag


class _Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


Result = TypeVar("Result", bound=_Result)


def _tell(
    result: Result, describe: Callable[[Result], str], as_json: bool, ok: bool = True
) -> None:
    if as_json:
        emit_json(result.to_dict())
    else:
        emit(describe(result))
    if not ok:
        raise typer.Exit(FOUND_SOMETHING)


@offering(rulegen.Rules.check)
def check(
    rules_file: RulesFile, data: AnyData = None, as_json: Json = False, **options: Any
) -> None:
    """Run the examples, and find impossible, shadowed, repeated or idle rules. Exits 1 on any.

    Example: rulegen check loans.rules loans.csv
    """
    result = rulegen.load(rules_file, strict=False).check(data, **options)
    _tell(result, findings.describe_check, as_json, result.ok)


@offering(rulegen.Rules.diff)
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A file of rule text.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The file to compare with it.")],
    data: AnyData = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Prove that two rule sets decide alike, or show where they differ. Exits 1 unless proved.

    Example: rulegen diff loans.rules edited.rules loans.csv
    """
    with working("Comparing"):
        result = rulegen.load(old).diff(rulegen.load(new), data, **options)
    _tell(result, findings.describe_difference, as_json, result.equal)


@offering(rulegen.Rules.explain)
def explain(
    rules_file: RulesFile,
    data: Data,
    row: int,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show why a row gets its outcome, and the smallest change that would alter it.

    Example: rulegen explain loans.rules applications.csv --row 17
    """
    _tell(
        rulegen.load(rules_file).explain(data, row, **options),
        findings.describe_explanation,
        as_json,
    )


@offering(rulegen.Rules.refresh)
def refresh(
    rules_file: RulesFile,
    data: AnyData = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Rewrite RULES itself.")] = False,
    output: Output = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Count each rule's statistics again. A scorecard gets a new scale, or with --refit new points.

    Example: rulegen refresh edited.rules loans.csv --in-place
    """
    if in_place and output:
        raise OptionError("--in-place cannot go with --output.")
    refuse_overwriting(output, rules_file, data, options.get("db"))
    before = rulegen.load(rules_file)
    with working("Counting"):
        after = before.refresh(data, **options)
    destination = rules_file if in_place else output
    as_json = as_json or (destination is not None and destination.suffix == ".json")
    emit(after.export("json" if as_json else "text"), destination)
    if after.gives_actions == before.gives_actions and (
        new := after.target_classes[len(before.target_classes) :]
    ):
        note(f"Note: The rows have classes that the rules did not: {', '.join(map(repr, new))}.")


@offering(rulegen.from_sql, without=("sql", "source"))
def import_(
    sql_file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="SQL with a CASE, or a saved model of LightGBM, XGBoost or CatBoost.",
        ),
    ],
    missing: Annotated[
        float | None,
        typer.Option(
            metavar="VALUE",
            help="The number that an XGBoost model takes for a missing value, such as -999.",
        ),
    ] = None,
    output: Output = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Turn a SQL CASE, a sum of CASEs, or a model's text or JSON file into rules.

    Example: rulegen import legacy.sql -o legacy.rules
    """
    from rulegen.load.models.importing import import_saved
    from rulegen.load.models.saved_models import is_saved_model, read_model_file

    refuse_overwriting(output, sql_file)
    text = sys.stdin.read() if str(sql_file) == "-" else read_model_file(sql_file)
    if not is_saved_model(text):
        if missing is not None:
            raise OptionError("--missing is for a model of XGBoost, and this file holds none.")
        rules = rulegen.from_sql(text, source=str(sql_file), **options)
    elif options:
        raise OptionError(f"{flag(next(iter(options)))} is for SQL, and this file holds a model.")
    else:
        rules = rulegen.Rules.of(import_saved(text, str(sql_file), missing))
    emit(rules.export("json" if as_json else "text"), output)


@offering(rulegen.Rules.report)
def report(
    rules_file: RulesFile,
    data: AnyData = None,
    output: Output = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Give the page's figures as JSON.")
    ] = False,
    **options: Any,
) -> None:
    """Write one HTML page about the rules, for readers who do not code.

    Example: rulegen report loans.rules holdout.csv -o report.html
    """
    refuse_overwriting(output, rules_file, data, options.get("db"), options.get("baseline"))
    rules = rulegen.load(rules_file)
    if as_json:
        options.pop("dialect", None)
        emit_json(rules.evaluate(data, **options).to_dict(), output)
    else:
        emit(rules.report(data, **options), output)


@offering(rulegen.Rules.verify)
def verify(
    rules_file: RulesFile,
    data: AnyData = None,
    sql: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run this SQL, not a fresh export.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run this module, not a fresh export.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run the exports, and compare them with the rules. Exits 1 on a mismatch.

    Example: rulegen verify loans.rules --db postgresql://localhost/bank --table loans
    """
    options |= {name: read_text(path) for name, path in (("sql", sql), ("python", python)) if path}
    with working("Verifying"):
        result = rulegen.load(rules_file).verify(data, **options)
    _tell(result, findings.describe_verification, as_json, result.ok)
