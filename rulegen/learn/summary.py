"""What `fit` saw and did, for the user to check."""

import shlex
import textwrap
from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.learn.settings import Settings
from rulegen.measure.catches import (
    ActionResult,
    Catches,
    ClassCounts,
    by_action,
    catches_of,
    rarest,
)
from rulegen.measure.ranking import Ranking
from rulegen.measure.tallies import SQUARED, SUMS, WEIGHT, Tally, predictions_of
from rulegen.rules.actions import as_classes
from rulegen.rules.columns import Column, Label
from rulegen.rules.ruleset import RuleSet
from rulegen.support.rates import Rate
from rulegen.support.wording import counted, rounded_amount, shown
from rulegen.table.training import TrainingSet

_WIDTH = 100
# An estimate varies, so it is only remarked on if it misses a limit by more than this factor.
_NEAR_ENOUGH = 0.85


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
class HeldOutAction:
    """The `share` of the rows that got an action, and the `rate` of the class to find in them."""

    action: Label | None
    share: Rate | None
    rate: Rate | None


@dataclass(frozen=True)
class HeldOutCatch:
    """The shares of the rows that were `flagged`, and of the class and its `amount` that they held.

    A share of nothing is None.
    """

    flagged: Rate | None
    caught: Rate | None
    precision: Rate | None
    amount: Rate | None
    actions: tuple[HeldOutAction, ...] = ()


@dataclass(frozen=True)
class Estimate:
    """On rows that were not learned from. The baseline gives every row the same answer.

    `interval` is the error's, at 95%. `catch` is there with `--find`. `optimism` is how far the
    rules' precisions fell on the held-out rows, as a multiple of the usual fall. A scorecard of
    two classes has a `ranking`. If a card would predict a list's number much better, `card` has its
    RMSE as a share of the list's.
    """

    method: str
    rules: Scores
    baseline: Scores
    interval: tuple[float, float]
    catch: HeldOutCatch | None
    optimism: float | None
    ranking: Ranking | None = None
    card: float | None = None


@dataclass(frozen=True)
class Summary:
    """`training_error` is the share of rows that are wrong or, in regression, the RMSE.

    `catches` are on the training rows, without amounts or each rule by itself. They are there with
    `--find`, or where the rules `are_bands` of risk because a list hardly lowered the error.
    `clustering` is as in `Origin`. `actions` are on the training rows too, if the rules give any.
    """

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
    catches: Catches | None
    are_bands: bool
    clustering: float | None = None
    n_characteristics: int = 0
    actions: list[ActionResult] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        rule_set: RuleSet,
        training: TrainingSet,
        counts: Tally,
        settings: Settings,
        estimate: Estimate | None,
        notes: tuple[str, ...],
        are_bands: bool,
    ) -> "Summary":
        """`counts` are over all the rows, of which `training` may be a sample."""
        actions: list[ActionResult] = []
        if rule_set.sought and rule_set.gives_actions:
            lines = ClassCounts.of(
                counts.decided, rule_set.target_classes.index(rule_set.sought.label)
            )
            actions, rule_set = by_action(rule_set, counts, lines), as_classes(rule_set)
        predicted = set(predictions_of(rule_set, counts))
        return cls(
            counts.n_labelled,
            training.target,
            len(training.classes),
            training.columns,
            training.left_out,
            (*training.notes, *notes),
            len(rule_set.rules),
            rule_set.n_conditions,
            rule_set.n_terms,
            _training_error(rule_set, counts),
            tuple(label for label in training.classes if label not in predicted),
            estimate,
            settings,
            _catches(rule_set, counts) if rule_set.sought or are_bands else None,
            are_bands,
            n_characteristics=len(rule_set.characteristics),
            actions=actions,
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
        lines.append(self._size)
        if self.estimate and (ranking := self.estimate.ranking):
            low, high = ranking.auc_interval
            lines.append(f"Estimated {ranking}. The AUC's 95% interval is {low:.3f} to {high:.3f}.")
        catches = self.catches
        lines += (
            self._catch_lines(catches) if catches and not self.are_bands else self._error_lines()
        )
        return "\n".join(
            textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
            for line in lines
        )

    @property
    def _size(self) -> str:
        terms = counted(self.n_terms, "term")
        if not self._are_points:
            conditions = counted(self.n_conditions, "condition")
            return f"{counted(self.n_rules, 'rule')} and a default, with {conditions} and {terms}."
        if not self.n_rules:
            return (
                "The card has only a base. No column clearly predicts the target within the limits."
            )
        characteristics = counted(self.n_characteristics, "characteristic")
        return f"{characteristics}, with {counted(self.n_rules, 'bin')} and {terms}."

    @property
    def _are_points(self) -> bool:
        return self.settings.policy == "points"

    def _catch_lines(self, catches: Catches) -> list[str]:
        label, catch, lines = catches.label, catches.flagged, []
        if not catch.precision:
            return []
        lines.append(
            f"In training they flag {catch.share:.1%} of the rows, and catch {catch.caught:.1%} of "
            f"{label!r} at a precision of {catch.precision.value:.1%}."
        )
        lines += [
            f"  {shown(one.action)}: {one.catch.share:.1%} of the rows, of which {rate.value:.1%} "
            f"are {label!r}"
            for one in self.actions
            if (rate := one.catch.precision)
        ]
        rates = [one.catch.precision.value for one in self.actions if one.catch.precision]
        if self.settings.action and rates != sorted(rates, reverse=True):
            lines.append("Note: A milder action has the higher rate. Consider fewer actions.")
        if self.estimate and (held_out := self.estimate.catch):
            figures = {
                "rows flagged": held_out.flagged,
                f"{label!r} caught": held_out.caught,
                f"its {catches.amount!r} caught": held_out.amount,
                "precision": held_out.precision,
            }
            lines.append(f"Estimated for new rows ({self.estimate.method}), with 95% intervals:")
            lines += [f"  {name}: {rate}" for name, rate in figures.items() if rate]
            estimated = {one.action: one for one in held_out.actions}
            lines += [
                f"  {shown(one.action)}: {found.share} of the rows, of which {found.rate} are "
                f"{label!r}"
                for one in self.actions
                if (found := estimated.get(one.action))
            ]
            lines += self._broken_limit_lines(held_out)
        return lines

    def _broken_limit_lines(self, held_out: HeldOutCatch) -> list[str]:
        flagged, precision, settings = held_out.flagged, held_out.precision, self.settings
        limits = [(one.share, settings.action.get(str(one.action))) for one in held_out.actions]
        pairs = [
            (share.value, most) for share, most in (*limits, (flagged, settings.max_share)) if share
        ]
        if any(misses_limit(*pair) for pair in pairs) or (
            precision and misses_limit(settings.min_precision, precision.value)
        ):
            return [
                "Note: The held-out rows missed the limit. Set a tighter one, or allow fewer rules."
            ]
        return []

    def _error_lines(self) -> list[str]:
        measure = "error" if self.n_classes else "RMSE"
        training = f"Training {measure}: {self._figure(self.training_error)}"
        first = f"{training} (on the rows that it learned from; expect more on new rows)."
        return [first, *self._estimate_lines(measure), *self._unpredicted_lines()]

    def _figure(self, error: float) -> str:
        return f"{error:.1%}" if self.n_classes else rounded_amount(error)

    def _estimate_lines(self, measure: str) -> list[str]:
        if self.estimate is None:
            return []
        rules, baseline = self.estimate.rules, self.estimate.baseline
        guess = "the commonest class" if self.n_classes else "the mean"
        low, high = map(self._figure, self.estimate.interval)
        lines = [
            f"Estimated {measure}: {self._figure(rules.error)} ({self.estimate.method}), with a "
            f"95% interval of {low} to {high}.",
            f"Always predicting {guess}: {self._figure(baseline.error)}.",
        ]
        if share := self.estimate.card:
            lines.append(
                f"Note: A card would do much better here. On held-out rows its RMSE was "
                f"{1 - share:.0%} lower. Use --policy points."
            )
        asked = {
            "balanced_error": (self.settings.balance, ".1%"),
            "cost": (self.settings.cost, ".4g"),
            "log_loss": (
                self.settings.objective == "score"
                or self.are_bands
                or (self._are_points and self.n_classes),
                ".4f",
            ),
        }
        return lines + [
            f"Estimated {name.replace('_', ' ')}: {getattr(rules, name):{form}}."
            f" With no rules: {getattr(baseline, name):{form}}."
            for name, (is_asked, form) in asked.items()
            if is_asked
        ]

    def _unpredicted_lines(self) -> list[str]:
        if bands := self.catches:
            rates = ", ".join(
                f"{band.decided.precision.value:.1%} ({_rule_name(band.rule)})"
                for band in bands.bands
                if band.decided.precision
            )
            return [
                "Note: Rules would make hardly fewer mistakes than one class for all rows, so "
                f"these are risk bands. The share of {bands.label!r} in each is {rates}.",
                f"To flag the rows that hold the most {bands.label!r}, use --find "
                f"{shlex.quote(shown(bands.label))}, with --max-share for how many you can review.",
            ]
        if not self.never_predicted or self.settings.objective == "score":
            return []
        if self._are_points:
            return ["Note: Some class is never predicted. Set the cut-off with --cost or --find."]
        labels = ", ".join(repr(label) for label in self.never_predicted[:10])
        advice = "--cost" if self.settings.balance else "--balance or --cost"
        limit = (
            ", or allow more with --max-rules" if self.settings.max_rules == self.n_rules else ""
        )
        limit += ", or lower --min-rows" * bool(self.settings.min_rows)
        return [
            f"Note: These rules never predict {labels}{', …' * (len(self.never_predicted) > 10)}. "
            f"Give such a class more weight with {advice}{limit}. To flag the rows that hold most "
            "of it, use --find. To rank rows by its probability, use --objective score."
        ]


def misses_limit(lower: float | None, higher: float | None) -> bool:
    """Whether an estimate and its limit are in the wrong order, by enough to be remarked on."""
    return lower is not None and higher is not None and lower * _NEAR_ENOUGH > higher


def _training_error(rule_set: RuleSet, counts: Tally) -> float:
    sums = counts.decided[:, SUMS:]
    if rule_set.is_regression:
        return float((sums[:, SQUARED].sum() / sums[:, WEIGHT].sum()) ** 0.5)
    labels = list(map(rule_set.classes.index, predictions_of(rule_set, counts)))
    is_wrong = np.arange(sums.shape[1]) != np.array(labels)[:, np.newaxis]
    return float(sums[is_wrong].sum() / sums.sum())


def _rule_name(rule: int | None) -> str:
    return f"rule {rule}" if rule else "ELSE"


def _catches(rule_set: RuleSet, counts: Tally) -> Catches:
    sought = rule_set.sought
    label = (
        sought.label if sought else rarest(rule_set.classes, counts.decided[:, SUMS:].sum(axis=0))
    )
    lines = ClassCounts.of(counts.decided, rule_set.classes.index(label))
    return replace(
        catches_of(rule_set, counts, label, sought.amount if sought else None, lines, lines),
        rules=[],
    )
