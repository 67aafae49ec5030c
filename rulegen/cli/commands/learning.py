"""The commands that learn from a table. Each docstring is its help text."""

from contextlib import nullcontext
from typing import Annotated, Any

import typer

import rulegen
from rulegen.cli.flags import offering
from rulegen.cli.options import AnyData, Data, Json, Output, RulesFile
from rulegen.cli.output import emit, emit_json, grid, note, refuse_overwriting, working
from rulegen.support.errors import OptionError
from rulegen.support.threads import n_cores

_TREE_FORMATS = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
_SCORES_LEGEND = {
    "distance": "distance is better when lower",
    "chi-square": "chi-square and significance are p-values",
    "f-test": "variance is the share explained; f-test and significance are p-values",
    "intuitive": "intuitive counts the rows in branches of one class",
}


@offering(rulegen.fit)
def fit(
    target: str,
    data: AnyData = None,
    output: Output = None,
    estimate: bool = True,
    **options: Any,
) -> None:
    """Learn rules from a table.

    Example: rulegen fit loans.csv --target status -o loans.rules
    """
    from rulegen.learn.search.compiling_ahead import compiling_ahead

    refuse_overwriting(output, data, options.get("db"), options.get("keep"))
    has_spare_core = (options.get("jobs") or n_cores()) > 1
    with working("Learning"), compiling_ahead() if has_spare_core else nullcontext():
        rules = rulegen.fit(data, target, estimate=estimate, **options)
    emit(rules.export("json" if output and output.suffix == ".json" else "text"), output)
    note(str(rules.summary))


@offering(rulegen.Rules.tune)
def tune(
    rules_file: RulesFile,
    data: AnyData = None,
    output: Output = None,
    as_json: Annotated[bool, typer.Option("--json", help="List the edits as JSON.")] = False,
    **options: Any,
) -> None:
    """Make the fewest edits to a rule base that meet a limit and catch the most, and list them.

    Example: rulegen tune old.rules loans.csv --target status --find bad -o new.rules
    """
    from rulegen.cli.printing.tuning import describe_tuning

    refuse_overwriting(output, rules_file, data, options.get("db"))
    with working("Tuning"):
        tuned = rulegen.load(rules_file).tune(data, **options)
    assert tuned.tuning
    if output:
        emit(tuned.export("json" if output.suffix == ".json" else "text"), output)
    if as_json:
        emit_json(tuned.tuning.to_dict())
    else:
        emit(describe_tuning(tuned.tuning))
    if not output:
        note("Nothing was saved. To save the edited rules, add -o NEW.rules.")


@offering(rulegen.grow)
def tree(
    data: Data,
    target: str,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="text, dot or svg. By default, the output's suffix decides."
        ),
    ] = None,
    scores: Annotated[
        bool, typer.Option("--scores", help="Show each column's scores at the root instead.")
    ] = False,
    output: Output = None,
    **options: Any,
) -> None:
    """Grow one tree and draw it.

    Example: rulegen tree loans.csv --target status --algorithm chaid -o tree.svg
    """
    refuse_overwriting(output, data)
    # The tree refuses a format that it does not know.
    format: Any = to or _TREE_FORMATS.get(output.suffix.lower() if output else "", "text")
    if scores and format != "text":
        raise OptionError(f"--scores gives a table of text, not {format}.")
    with working("Growing"):
        grown = rulegen.grow(data, target, **options)
    emit(_describe_scores(grown.scores()) if scores else grown.export(format), output)


@offering(rulegen.compare)
def compare(data: Data, target: str, as_json: Json = False, **options: Any) -> None:
    """Cross-validate every method on a table or, with --find, each budget.

    Example: rulegen compare loans.csv --target status
    """
    from rulegen.cli.printing.comparison import describe_comparison

    with working("Comparing"):
        comparison = rulegen.compare(data, target, **options)
    if as_json:
        emit_json(comparison.to_dict())
    else:
        emit(describe_comparison(comparison))


def _describe_scores(scores: dict[str, dict[str, str | None]]) -> str:
    criteria = next(iter(scores.values()), {})
    rows = [(column, *(score or "-" for score in row.values())) for column, row in scores.items()]
    legend = [text for name, text in _SCORES_LEGEND.items() if name in criteria]
    lines = [grid([("column", *criteria), *rows]), "", *legend, "- marks a column with no split"]
    return "\n".join(lines) + "\n"
