"""The commands that learn from a table. Each docstring is its help text."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import rulegen
from rulegen.cli.flags import offering
from rulegen.cli.options import AnyData, Data, Json, Output
from rulegen.cli.output import emit, emit_json, figure, grid, note, refuse_overwriting, working
from rulegen.support.errors import OptionError

if TYPE_CHECKING:
    from rulegen.learn.comparison import Comparison, MethodResult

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
    refuse_overwriting(output, data, options.get("db"))
    with working("Learning"):
        rules = rulegen.fit(data, target, estimate=estimate, **options)
    emit(rules.export("json" if output and output.suffix == ".json" else "text"), output)
    note(str(rules.summary))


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
    """Cross-validate every method on a table.

    Example: rulegen compare loans.csv --target status
    """
    with working("Comparing"):
        comparison = rulegen.compare(data, target, **options)
    if as_json:
        emit_json(comparison.to_dict())
    else:
        emit(_describe_comparison(comparison))


def _describe_scores(scores: dict[str, dict[str, str | None]]) -> str:
    criteria = next(iter(scores.values()), {})
    rows = [(column, *(score or "-" for score in row.values())) for column, row in scores.items()]
    legend = [text for name, text in _SCORES_LEGEND.items() if name in criteria]
    lines = [grid([("column", *criteria), *rows]), "", *legend, "- marks a column with no split"]
    return "\n".join(lines) + "\n"


def _describe_comparison(comparison: "Comparison") -> str:
    error, form = ("RMSE", ".4g") if comparison.is_regression else ("error", ".1%")

    def table(title: str, results: list["MethodResult"], timed: bool) -> str:
        columns = {
            title: [result.method for result in results],
            error: [format(result.error, form) for result in results],
            "spread": [f"±{result.spread:{form}}" for result in results],
            "balanced error": [figure(result.balanced_error, form) for result in results],
            "cost": [figure(result.cost, ".4g") for result in results],
            "rules": [f"{result.rules:.1f}" for result in results],
            "conditions": [f"{result.conditions:.1f}" for result in results],
            "terms": [f"{result.terms:.1f}" for result in results],
            "seconds": [figure(result.seconds if timed else None, ".2f") for result in results],
        }
        filled = [(name, *cells) for name, cells in columns.items() if set(cells) != {"-"}]
        return grid(list(zip(*filled, strict=True)))

    return (
        f"{table('method', comparison.methods, timed=True)}\n\n"
        f"{table('search with', comparison.budgets, timed=False)}\n\n"
        f"{comparison.folds}-fold cross-validation on {comparison.rows:,} rows. "
        "The spread is the standard deviation over folds.\n"
    )
