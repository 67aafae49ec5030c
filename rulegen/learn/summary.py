"""What `fit` saw and did, for the user to check."""

import textwrap
from dataclasses import dataclass

import numpy as np

from rulegen.learn.settings import Settings
from rulegen.measure.tallies import SQUARED, SUMS, WEIGHT, Tally
from rulegen.rules.columns import Column, Label
from rulegen.rules.ruleset import RuleSet
from rulegen.support.wording import counted, shown
from rulegen.table.training import TrainingSet

_WIDTH = 100


@dataclass(frozen=True)
class Scores:
    """`error` is the share of rows that are wrong or, in regression, the RMSE.

    `cost` is the mean of `--cost` over the rows, and `log_loss` is in nats.
    """

    error: float
    balanced_error: float | None = None
    log_loss: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Estimate:
    """On rows that were not learned from. The baseline gives every row the same answer."""

    method: str
    rules: Scores
    baseline: Scores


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
    n_terms: int
    training_error: float
    never_predicted: tuple[Label, ...]
    estimate: Estimate | None
    settings: Settings

    @classmethod
    def of(
        cls,
        rule_set: RuleSet,
        training: TrainingSet,
        counts: Tally,
        settings: Settings,
        estimate: Estimate | None,
        note: str | None,
    ) -> "Summary":
        """`counts` are over all the rows, of which `training` may be a sample."""
        predicted = {rule.outcome for rule in rule_set.with_default}
        return cls(
            counts.n_labelled,
            training.target,
            len(training.classes),
            training.columns,
            training.left_out,
            (*training.notes, note) if note else training.notes,
            len(rule_set.rules),
            rule_set.n_conditions,
            rule_set.n_terms,
            _training_error(rule_set, counts),
            tuple(label for label in training.classes if label not in predicted),
            estimate,
            settings,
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
        terms = counted(self.n_terms, "term")
        lines.append(f"{size}, with {counted(self.n_conditions, 'condition')} and {terms}.")
        measure = "error" if self.n_classes else "RMSE"
        training = f"Training {measure}: {self._figure(self.training_error)}"
        lines.append(f"{training} (on the rows that it learned from; expect more on new rows).")
        lines += self._estimate_lines(measure) + self._unpredicted_lines()
        return "\n".join(
            textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
            for line in lines
        )

    def _figure(self, error: float) -> str:
        return f"{error:.1%}" if self.n_classes else f"{error:.4g}"

    def _estimate_lines(self, measure: str) -> list[str]:
        if self.estimate is None:
            return []
        rules, baseline = self.estimate.rules, self.estimate.baseline
        guess = "the commonest class" if self.n_classes else "the mean"
        lines = [
            f"Estimated {measure}: {self._figure(rules.error)} ({self.estimate.method})."
            f" Always predicting {guess}: {self._figure(baseline.error)}."
        ]
        asked = {
            "balanced_error": (self.settings.balance, ".1%"),
            "cost": (self.settings.cost, ".4g"),
            "log_loss": (self.settings.objective == "score", ".4f"),
        }
        return lines + [
            f"Estimated {name.replace('_', ' ')}: {getattr(rules, name):{form}}."
            f" With no rules: {getattr(baseline, name):{form}}."
            for name, (is_asked, form) in asked.items()
            if is_asked
        ]

    def _unpredicted_lines(self) -> list[str]:
        if not self.never_predicted or self.settings.objective == "score":
            return []
        labels = ", ".join(repr(label) for label in self.never_predicted[:10])
        advice = "--cost" if self.settings.balance else "--balance or --cost"
        limit = (
            ", or allow more with --max-rules" if self.settings.max_rules == self.n_rules else ""
        )
        limit += ", or lower --min-rows" * bool(self.settings.min_rows)
        return [
            f"Note: These rules never predict {labels}{', …' * (len(self.never_predicted) > 10)}. "
            f"Give such a class more weight with {advice}{limit}. "
            "To rank rows by its probability, use --objective score."
        ]


def sampling_note(rule_set: RuleSet, n_sampled: int, n_rows: int, was_chosen_on_all: bool) -> str:
    sampled, exact = (
        "The rules",
        "The" if rule_set.policy.shares_rows else "Their outcomes, the",
    )
    if was_chosen_on_all:
        sampled, exact = "Candidate rules", "The choice and order of the rules, their outcomes, the"
    return (
        f"{sampled} come from a sample of {n_sampled:,} rows. {exact} statistics and the training "
        f"error come from all {n_rows:,}."
    )


def _training_error(rule_set: RuleSet, counts: Tally) -> float:
    sums = counts.decided[:, SUMS:]
    if rule_set.is_regression:
        return float((sums[:, SQUARED].sum() / sums[:, WEIGHT].sum()) ** 0.5)
    labels = [rule_set.classes.index(rule.outcome) for rule in rule_set.with_default]
    is_wrong = np.arange(sums.shape[1]) != np.array(labels)[:, np.newaxis]
    return float(sums[is_wrong].sum() / sums.sum())
