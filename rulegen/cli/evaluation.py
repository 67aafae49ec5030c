"""An evaluation as text."""

from rulegen.cli.output import figure, grid
from rulegen.rules.evaluation import ClassEvaluation, Evaluation, NumberEvaluation
from rulegen.rules.ruleset import DEFAULT_ID
from rulegen.wording import counted


def describe(evaluation: Evaluation) -> str:
    is_classes = isinstance(evaluation, ClassEvaluation)
    blocks = _classes(evaluation) if is_classes else _numbers(evaluation)  # type: ignore[arg-type]
    if evaluation.unlabelled_rows:
        blocks.append(f"Left out {counted(evaluation.unlabelled_rows, 'row')} with no target.")
    if idle := [str(r.rule) for r in evaluation.rules if not r.rows and r.rule != DEFAULT_ID]:
        blocks.append(f"Never fired on these rows: rule {', '.join(idle)}.")
    return "\n\n".join(blocks) + "\n"


def _classes(evaluation: ClassEvaluation) -> list[str]:
    overall = [
        ("Rows", f"{evaluation.rows:,}"),
        ("Accuracy", f"{evaluation.accuracy:.2%}"),
        ("Balanced accuracy", f"{evaluation.balanced_accuracy:.2%}"),
    ]
    confusion = [
        (label, *(f"{count:,}" for count in counts))
        for label, counts in zip(evaluation.classes, evaluation.confusion, strict=True)
    ]
    rules = [
        (
            _name(result.rule),
            result.outcome,
            f"{result.rows:,}",
            figure(result.precision, ".1%"),
            figure(result.recall, ".1%"),
            figure(result.lift, ".2f"),
        )
        for result in evaluation.rules
    ]
    return [
        grid(overall),
        grid([("actual \\ predicted", *evaluation.classes), *confusion]),
        grid([("rule", "predicts", "rows", "precision", "recall", "lift"), *rules], 2),
    ]


def _numbers(evaluation: NumberEvaluation) -> list[str]:
    overall = [
        ("Rows", f"{evaluation.rows:,}"),
        ("RMSE", f"{evaluation.rmse:.6g}"),
        ("Mean absolute error", f"{evaluation.mae:.6g}"),
        ("R squared", figure(evaluation.r2, ".4f")),
    ]
    rules = [
        (_name(r.rule), r.outcome, f"{r.rows:,}", figure(r.mean, ".6g"), figure(r.rmse, ".4g"))
        for r in evaluation.rules
    ]
    return [grid(overall), grid([("rule", "predicts", "rows", "actual mean", "RMSE"), *rules])]


def _name(rule: int) -> str:
    return "else" if rule == DEFAULT_ID else str(rule)
