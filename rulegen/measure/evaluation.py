"""How well a rule set does on labelled rows."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from rulegen.measure.cards.validation import CardValidation
from rulegen.measure.catches import ActionResult, Catch, Catches, ClassCounts, by_action, ratio
from rulegen.measure.drift import RuleDrift
from rulegen.measure.pricing import Pricing, pricing_of
from rulegen.measure.segments import Breakdown
from rulegen.measure.tallies import (
    ABSOLUTE,
    ACTUAL_SQUARED,
    ERROR,
    LABELLED,
    SQUARED,
    SUMS,
    WEIGHT,
    Tally,
    numeric_predictions,
    predictions_of,
)
from rulegen.rules.columns import Label
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import DataError
from rulegen.support.wording import rounded_amount


@dataclass(frozen=True)
class ClassRuleResult:
    """`lift` is precision over the class's share of all rows. A ratio of no rows is None."""

    rule: int
    outcome: Label | None
    rows: int
    precision: float | None
    recall: float | None
    lift: float | None


@dataclass(frozen=True)
class NumberRuleResult:
    rule: int
    outcome: Label | None
    rows: int
    mean: float | None
    rmse: float | None


@dataclass(frozen=True)
class ActionRuleResult:
    """The rows that one rule decides, as in `ActionResult`."""

    rule: int
    action: Label | None
    catch: Catch


@dataclass(frozen=True)
class Evaluation:
    """How rules do on a table. `rows` counts those that have a true outcome.

    If none has, the result is of this class and no subclass. The rows have `drifted` if any rule's
    figure has moved. `untested` says why some could not be compared. `stability_index` is the
    population stability index of the rules' shares. `by` and `protected` are as the options ask.
    `undecided_rows` got the outcome MISSING. They count as not right in an accuracy, and are left
    out of a confusion matrix and of a number's errors.

    A scorecard of two classes also has `card`. Its `shifts` then decide whether the rows have
    drifted, and `stability_index` is that of the score. `baseline` is the evaluation of that table.
    """

    rows: int
    unlabelled_rows: int
    drift: list[RuleDrift]
    drifted: bool
    untested: str | None
    stability_index: float | None
    by: Breakdown | None
    protected: list[Breakdown]
    undecided_rows: int
    card: CardValidation | None = field(default=None, kw_only=True)
    baseline: "Evaluation | None" = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ClassEvaluation(Evaluation):
    """`confusion[actual][predicted]` follows `classes`. The last of `rules` is the default."""

    accuracy: float
    balanced_accuracy: float
    classes: list[Label]
    confusion: list[list[float]]
    rules: list[ClassRuleResult]
    catches: Catches


@dataclass(frozen=True)
class NumberEvaluation(Evaluation):
    """`r2` is None if the target is constant. The last of `rules` is the default."""

    rmse: float
    mae: float
    r2: float | None
    rules: list[NumberRuleResult]
    pricing: Pricing


@dataclass(frozen=True)
class ActionEvaluation(Evaluation):
    """Of rules whose outcomes are actions, and not classes of the target.

    `actions` start with those that flag. The last of `rules` is the default, and a scorecard has
    none. In `catches`, a row is flagged if it gets any action that flags.
    """

    actions: list[ActionResult]
    rules: list[ActionRuleResult]
    catches: Catches


def of_actions(
    evaluation: ClassEvaluation, rule_set: RuleSet, counts: Tally, lines: ClassCounts
) -> ActionEvaluation:
    """From the evaluation of the rules `as_classes`, whose counts these are."""
    deciding = () if rule_set.scale else rule_set.with_default
    rules = [ActionRuleResult(r.id, r.outcome, lines.catch([at])) for at, r in enumerate(deciding)]
    common = {one.name: getattr(evaluation, one.name) for one in fields(Evaluation)}
    return ActionEvaluation(
        **common,
        actions=by_action(rule_set, counts, lines),
        rules=rules,
        catches=evaluation.catches,
    )


def beside_baseline(evaluation: Evaluation, baseline: Evaluation) -> list[tuple[str, str, str]]:
    """The name of each headline figure, and its text in the baseline and in the evaluation."""

    def figures(one: Evaluation) -> dict[str, str]:
        found = {"Rows": f"{one.rows + one.unlabelled_rows:,}"}
        if isinstance(one, NumberEvaluation):
            found |= {"RMSE": rounded_amount(one.rmse, 6)}
            found |= {"Mean absolute error": rounded_amount(one.mae, 6)}
            found |= {} if one.r2 is None else {"R squared": f"{one.r2:.4f}"}
            if (actual_over_expected := one.pricing.all_rows.ratio) is not None:
                found["Actual / expected"] = f"{actual_over_expected:.3f}"
        elif isinstance(one, ActionEvaluation):
            for result in one.actions:
                rate = result.catch.precision
                found[f"Share of {result.action}"] = f"{result.catch.share:.1%}"
                found[f"Rate in {result.action}"] = f"{rate.value:.1%}" if rate else "-"
        elif isinstance(one, ClassEvaluation):
            found["Accuracy"] = f"{one.accuracy:.2%}"
            found["Balanced accuracy"] = f"{one.balanced_accuracy:.2%}"
            if len(one.classes) == 2 and (auc := one.catches.auc) is not None:
                found |= {"AUC": f"{auc:.3f}", "Gini": f"{2 * auc - 1:.3f}"}
                found["KS"] = f"{one.catches.ks:.3f}"
        return found

    old, new = figures(baseline), figures(evaluation)
    return [(name, old.get(name, "-"), new.get(name, "-")) for name in old | new]


def with_classes(
    common: Evaluation,
    rule_set: RuleSet,
    counts: Tally,
    classes: tuple[Label, ...],
    catches: Catches,
) -> ClassEvaluation:
    """`classes` are those of the tally, which start with the rule set's own."""
    return ClassEvaluation(
        **vars(common), **_of_classes(rule_set, counts, classes), catches=catches
    )


def with_numbers(
    common: Evaluation, rule_set: RuleSet, counts: Tally, by_part: Tally
) -> NumberEvaluation:
    """`by_part` is as in `pricing_of`."""
    errors = _of_numbers(rule_set, counts)
    return NumberEvaluation(**vars(common), **errors, pricing=pricing_of(rule_set, counts, by_part))


def _of_classes(rule_set: RuleSet, counts: Tally, classes: tuple[Label, ...]) -> dict[str, Any]:
    predictions, lines = predictions_of(rule_set, counts), counts.decided[:, SUMS:]
    deciding = [at for at, label in enumerate(predictions) if label is not None]
    confusion = np.zeros((len(classes), len(classes)))
    predicted = np.array([classes.index(predictions[at]) for at in deciding], dtype=np.intp)
    np.add.at(confusion.T, predicted, lines[deciding])
    sizes, total, results = lines.sum(axis=0), lines.sum(), []
    for rule, line in zip(rule_set.with_default, counts.described, strict=True):
        ratios: list[float | None] = [None] * 3
        if rule.outcome is not None:
            label = classes.index(rule.outcome)
            size, right, in_class = line[SUMS:].sum(), line[SUMS + label], sizes[label]
            pairs = (right, size), (right, in_class), (right * total, size * in_class)
            ratios = [ratio(*pair) for pair in pairs]
        results.append(ClassRuleResult(rule.id, rule.outcome, int(line[LABELLED]), *ratios))
    present = sizes > 0
    return {
        "accuracy": float(confusion.trace() / total),
        "balanced_accuracy": float((confusion.diagonal()[present] / sizes[present]).mean()),
        "classes": list(classes),
        "confusion": (confusion if (confusion % 1).any() else confusion.astype(int)).tolist(),
        "rules": results,
    }


def _of_numbers(rule_set: RuleSet, counts: Tally) -> dict[str, Any]:
    (outcomes, lines), results = numeric_predictions(rule_set, counts), []
    sums = lines[:, SUMS:]
    if not (sizes := sums[:, WEIGHT]).any():
        raise DataError("These rules decide no row that has a true value, so they have no error.")
    for rule, line in zip(rule_set.with_default, counts.described, strict=True):
        mean = rmse = None
        if size := line[SUMS + WEIGHT]:
            mean = rule.number + float(line[SUMS + ERROR] / size)
            # A rule that adds points predicts nothing by itself.
            predicts_nothing = rule_set.scale or rule.outcome is None
            rmse = None if predicts_nothing else float(line[SUMS + SQUARED] / size) ** 0.5
        results.append(NumberRuleResult(rule.id, rule.outcome, int(line[LABELLED]), mean, rmse))
    squared, total = sums[:, SQUARED].sum(), sizes.sum()
    overall = (sizes @ outcomes + sums[:, ERROR].sum()) / total
    # true value - overall mean = error + offset, so the total sum of squares follows from the sums.
    offsets = outcomes - overall
    total_squares = squared + 2 * offsets @ sums[:, ERROR] + sizes @ offsets**2
    if rule_set.scale and rule_set.scale.multiplies:
        # The rows of one line differ a little in their predictions, and so in their offsets.
        total_squares = sums[:, ACTUAL_SQUARED].sum() - total * overall**2
    return {
        "rmse": float(squared / total) ** 0.5,
        "mae": float(sums[:, ABSOLUTE].sum() / total),
        "r2": float(1 - squared / total_squares) if total_squares > 1e-12 * squared else None,
        "rules": results,
    }
