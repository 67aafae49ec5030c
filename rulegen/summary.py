"""What `fit` saw and did, for the user to check."""

import textwrap
from dataclasses import dataclass

import numpy as np

from rulegen.arrays import Floats
from rulegen.rules.columns import Column
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import decide
from rulegen.table.training import TrainingSet
from rulegen.wording import counted, shown

_WIDTH = 100


@dataclass(frozen=True)
class Summary:
    """`training_error` is the share of rows that are wrong or, in regression, the RMSE."""

    rows: int
    target: str
    n_classes: int
    columns: tuple[Column, ...]
    left_out: dict[str, str]
    notes: tuple[str, ...]
    n_rules: int
    n_conditions: int
    training_error: float

    @classmethod
    def of(cls, rule_set: RuleSet, training: TrainingSet) -> "Summary":
        return cls(
            training.rows.count,
            training.target,
            len(training.classes),
            training.columns,
            training.left_out,
            training.notes,
            len(rule_set.rules),
            rule_set.n_conditions,
            error_on(rule_set, training),
        )

    def __str__(self) -> str:
        task = counted(self.n_classes, "class", "classes") if self.n_classes else "a number"
        lines = [f"Learned {shown(self.target)} ({task}) from {counted(self.rows, 'row')}."]
        by_type: dict[str, list[str]] = {}
        for column in self.columns:
            by_type.setdefault(column.type_name, []).append(shown(column.name))
        lines += [f"  {kind}: {', '.join(names)}" for kind, names in by_type.items()]
        lines += [f"  left out {shown(name)}: {why}" for name, why in self.left_out.items()]
        lines += [f"Note: {note}" for note in self.notes]
        size = f"{counted(self.n_rules, 'rule')} and a default"
        lines.append(f"{size}, with {counted(self.n_conditions, 'condition')}.")
        measure = "error" if self.n_classes else "RMSE"
        lines.append(
            f"Training {measure}: {self._figure(self.training_error)}"
            " (on the rows that it learned from; expect more on new rows)."
        )
        return "\n".join(
            textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
            for line in lines
        )

    def _figure(self, error: float) -> str:
        return f"{error:.1%}" if self.n_classes else f"{error:.4g}"


def row_losses(rule_set: RuleSet, labelled: TrainingSet) -> Floats:
    """For each row, 1 if its class is wrong and 0 if not, or the squared error."""
    decisions = decide(rule_set, labelled.rows)
    if rule_set.is_regression:
        return np.asarray((decisions.prediction - labelled.outcomes) ** 2)
    labels = np.array([labelled.classes.index(rule.outcome) for rule in rule_set.with_default])
    return np.asarray(labels[decisions.positions] != labelled.outcomes, dtype=np.float64)


def error_on(rule_set: RuleSet, labelled: TrainingSet) -> float:
    mean_loss = float(np.average(row_losses(rule_set, labelled), weights=labelled.weights))
    return float(np.sqrt(mean_loss)) if rule_set.is_regression else mean_loss
