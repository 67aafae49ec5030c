"""The commands that learn from a table. Each docstring is its help text."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import rulegen
from rulegen.cli.options import (
    COLUMNS,
    CROSS_VALIDATION,
    FILE,
    PRUNING,
    RULES,
    TREE,
    Data,
    Json,
    Output,
    Target,
    taking,
)
from rulegen.cli.output import emit, emit_json, figure, grid, note, refuse_overwriting
from rulegen.errors import OptionError
from rulegen.progress import showing

if TYPE_CHECKING:
    from rulegen.comparison import Comparison

_TREE_FORMATS = {".dot": "dot", ".gv": "dot", ".svg": "svg"}
_SCORES_LEGEND = {
    "distance": "distance is better when lower",
    "chi-square": "chi-square and significance are p-values",
    "f-test": "variance is the share explained; f-test and significance are p-values",
    "intuitive": "intuitive counts the rows in branches of one class",
}


@taking(RULES, TREE, PRUNING, COLUMNS, FILE)
def fit(data: Data, target: Target, output: Output = None, **options: Any) -> None:
    """Learn rules from a table.

    Example: rulegen fit loans.csv --target status -o loans.rules
    """
    refuse_overwriting(output, data)
    with showing("Learning"):
        rules = rulegen.fit(data, target, **options)
    emit(rules.export("text"), output)
    note(str(rules.summary))


@taking(TREE, PRUNING, COLUMNS, FILE)
def tree(
    data: Data,
    target: Target,
    to: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="text, dot or svg. The name of the output decides."),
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
    format = to or _TREE_FORMATS.get(output.suffix.lower() if output else "", "text")
    if scores and format != "text":
        raise OptionError(f"--scores gives a table of text, not {format}.")
    with showing("Growing"):
        grown = rulegen.grow(data, target, **options)
    emit(_describe_scores(grown.scores()) if scores else grown.export(format), output)


@taking(CROSS_VALIDATION, COLUMNS, FILE)
def compare(data: Data, target: Target, as_json: Json = False, **options: Any) -> None:
    """Cross-validate every method on a table.

    Example: rulegen compare loans.csv --target status
    """
    with showing("Comparing"):
        comparison = rulegen.compare(data, target, **options)
    if as_json:
        emit_json(comparison.to_dict())
    else:
        emit(_describe_comparison(comparison))


def _describe_scores(scores: dict[str, dict[str, str | None]]) -> str:
    criteria = next(iter(scores.values()), {})
    rows = [(column, *(score or "-" for score in own.values())) for column, own in scores.items()]
    legend = [text for name, text in _SCORES_LEGEND.items() if name in criteria]
    lines = [grid([("column", *criteria), *rows]), "", *legend, "- marks a column with no split"]
    return "\n".join(lines) + "\n"


def _describe_comparison(comparison: "Comparison") -> str:
    error, form = ("RMSE", ".4g") if comparison.is_regression else ("error", ".1%")
    rows = [("method", error, "spread", "balanced error", "rules", "conditions", "seconds")]
    rows += [
        (
            result.method,
            format(result.error, form),
            f"±{result.spread:{form}}",
            figure(result.balanced_error, form),
            f"{result.rules:.1f}",
            f"{result.conditions:.1f}",
            f"{result.seconds:.2f}",
        )
        for result in comparison.methods
    ]
    table = grid([row[:3] + row[3 + comparison.is_regression :] for row in rows])
    guess = "the mean" if comparison.is_regression else "the commonest class"
    return (
        f"{table}\n\n{comparison.folds}-fold cross-validation on {comparison.rows:,} rows. "
        "The spread is the standard deviation over folds.\n"
        f"Always predicting {guess} gives {comparison.baseline:{form}}.\n"
    )
