"""How well a rule set does on labelled rows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Label
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.rules.statistics import rule_rows


@dataclass(frozen=True)
class ClassRuleResult:
    """`lift` is precision over the class's share of all rows. A ratio of no rows is None."""

    rule: int
    outcome: Label
    rows: int
    precision: float | None
    recall: float | None
    lift: float | None


@dataclass(frozen=True)
class NumberRuleResult:
    rule: int
    outcome: Label
    rows: int
    mean: float | None
    rmse: float | None


@dataclass(frozen=True)
class _Evaluation:
    rows: int
    unlabelled_rows: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class ClassEvaluation(_Evaluation):
    """`confusion[actual][predicted]` follows `classes`. The last of `rules` is the default."""

    accuracy: float
    balanced_accuracy: float
    classes: list[Label]
    confusion: list[list[int]]
    rules: list[ClassRuleResult]


@dataclass(frozen=True)
class NumberEvaluation(_Evaluation):
    """`r2` is None if the target is constant. The last of `rules` is the default."""

    rmse: float
    mae: float
    r2: float | None
    rules: list[NumberRuleResult]


Evaluation = ClassEvaluation | NumberEvaluation


def evaluate_classes(
    rule_set: RuleSet,
    rows: Rows,
    actual: NDArray[Any],
    classes: tuple[Label, ...],
    unlabelled_rows: int = 0,
) -> ClassEvaluation:
    """`actual` are positions in `classes`, which start with the rule set's own."""
    decisions, n_classes = decide(rule_set, rows), len(classes)
    labels = np.array([classes.index(rule.outcome) for rule in rule_set.with_default])
    cells = actual.astype(np.int64) * n_classes + labels[decisions.positions]
    confusion = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
    class_rows = confusion.sum(axis=1)
    results = []
    for rule, label, own in zip(
        rule_set.with_default, labels, rule_rows(decisions, rows), strict=True
    ):
        n_rows, right, in_class = int(own.sum()), (actual[own] == label).sum(), class_rows[label]
        ratios = (right, n_rows), (right, in_class), (right * rows.count, n_rows * in_class)
        results.append(
            ClassRuleResult(rule.id, rule.outcome, n_rows, *(_ratio(*r) for r in ratios))
        )
    present = class_rows > 0
    return ClassEvaluation(
        rows.count,
        unlabelled_rows,
        accuracy=float(confusion.trace() / rows.count),
        balanced_accuracy=float((confusion.diagonal()[present] / class_rows[present]).mean()),
        classes=list(classes),
        confusion=confusion.tolist(),
        rules=results,
    )


def evaluate_numbers(
    rule_set: RuleSet, rows: Rows, actual: NDArray[np.float64], unlabelled_rows: int = 0
) -> NumberEvaluation:
    decisions = decide(rule_set, rows)
    residuals = actual - decisions.prediction
    results = []
    for rule, own in zip(rule_set.with_default, rule_rows(decisions, rows), strict=True):
        n_rows = int(own.sum())
        rmse = _root_mean_square(residuals[own]) if n_rows else None
        mean = _ratio(actual[own].sum(), n_rows)
        results.append(NumberRuleResult(rule.id, rule.outcome, n_rows, mean, rmse))
    unexplained = _ratio((residuals**2).mean(), actual.var())
    return NumberEvaluation(
        rows.count,
        unlabelled_rows,
        rmse=_root_mean_square(residuals),
        mae=float(np.abs(residuals).mean()),
        r2=None if unexplained is None else 1 - unexplained,
        rules=results,
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _root_mean_square(values: NDArray[np.float64]) -> float:
    return float(np.sqrt((values**2).mean()))
