"""A comparison of methods, or of the budgets of `--find`, as text."""

from typing import TYPE_CHECKING

from rulegen.cli.output import figure, table
from rulegen.cli.printing.catches import share

if TYPE_CHECKING:
    from rulegen.learn.estimates.comparison import CatchResult, Comparison, MethodResult


def describe_comparison(comparison: "Comparison") -> str:
    method, comma, together = comparison.validation.partition(", keeping")
    method = f"{method} on" if method[0].isdigit() else f"Tested on {method}, of"
    ending = f"{method} {comparison.rows:,} rows{comma}{together}."
    if comparison.catches:
        return (
            f"{_catches(comparison.catches)}\n\n{ending}\nCaught is the share of "
            f"{comparison.sought!r} on held-out rows.\nA limit on rules is left out where it gave "
            "the same as a lower one.\n"
        )
    return (
        f"{_methods('method', comparison.methods, comparison.is_regression, timed=True)}\n\n"
        f"{_methods('search with', comparison.budgets, comparison.is_regression, timed=False)}\n\n"
        f"{ending} The spread is the standard deviation over folds.\n"
        f"{_advice(comparison)}"
    )


def _advice(comparison: "Comparison") -> str:
    losses = {r.method: r.log_loss or r.error for r in comparison.methods}
    if losses.get("points", losses["search"]) >= losses["search"]:
        return ""
    aim = "predict the number" if comparison.is_regression else "rank the rows"
    return f"Here --policy points would {aim} better than the search's list.\n"


def _methods(title: str, results: list["MethodResult"], is_regression: bool, timed: bool) -> str:
    error, form = ("RMSE", ".4g") if is_regression else ("error", ".1%")
    return table(
        {
            title: [result.method for result in results],
            error: [figure(result.error, form) for result in results],
            "spread": [f"±{figure(result.spread, form)}" for result in results],
            "balanced error": [figure(result.balanced_error, form) for result in results],
            "log loss": [figure(result.log_loss, ".3f") for result in results],
            "cost": [figure(result.cost, ".4g") for result in results],
            "rules": [f"{result.rules:.1f}" for result in results],
            "conditions": [f"{result.conditions:.1f}" for result in results],
            "terms": [f"{result.terms:.1f}" for result in results],
            "seconds": [figure(result.seconds if timed else None, ".2f") for result in results],
        }
    )


def _catches(results: list["CatchResult"]) -> str:
    firsts = {(result.max_share, result.catch): result for result in reversed(results)}
    results = [result for result in results if firsts[result.max_share, result.catch] is result]

    return table(
        {
            "--max-share": [f"{result.max_share:g}" for result in results],
            "--max-rules": [str(result.max_rules) for result in results],
            "flagged": [share(result.catch.flagged) for result in results],
            "caught (95%)": [str(result.catch.caught or "-") for result in results],
            "amount caught": [share(result.catch.amount) for result in results],
            "precision": [share(result.catch.precision) for result in results],
            "rules": [f"{result.rules:.1f}" for result in results],
            "conditions": [f"{result.conditions:.1f}" for result in results],
        }
    )
