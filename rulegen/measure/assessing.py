"""Evaluating rules on a table: which counts to ask for, and how they become an `Evaluation`."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from rulegen.measure.cards.counts import CardCounts, bad_class, card_counts, is_binary_card
from rulegen.measure.cards.validation import score_stability
from rulegen.measure.catches import Catches, ClassCounts, catches_of, rarest
from rulegen.measure.counters import (
    MOST_PROTECTED_GROUPS,
    MOST_SEGMENTS,
    Counter,
    Question,
    Segmenting,
)
from rulegen.measure.drift import drift, stability_index, why_untested
from rulegen.measure.evaluation import Evaluation, with_classes, with_numbers
from rulegen.measure.options import Measuring
from rulegen.measure.pricing import with_parts_of_slopes
from rulegen.measure.segments import Breakdown, Segment, class_segment, number_segment, proxies_for
from rulegen.measure.tallies import SUMS, Counted, Tally, n_undecided, saved_class_weights
from rulegen.rules.classes import class_named
from rulegen.rules.columns import Label
from rulegen.rules.losses import LOSSES, Loss
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.withholding import FEWEST_ROWS_TO_LIST
from rulegen.support.arrays import Floats
from rulegen.support.errors import DataError, OptionError
from rulegen.support.notes import log_note
from rulegen.support.wording import listed

_MOST_NAMED = 5


class Assessment(NamedTuple):
    """`label` is the class of interest, which rules that predict a number do not have.

    `rule_set` is the rules as they were set for the table, with its target and any actions.
    """

    evaluation: Evaluation
    counts: Tally
    label: Label | None
    rule_set: RuleSet


@dataclass(frozen=True, eq=False)
class Assessor:
    """An option that is not given is taken from the rules, if the table has its column.

    `baseline` is the rules with another table's statistics, which drift is then measured from.
    `baseline_totals` are a scorecard's counts on that table.
    """

    rule_set: RuleSet
    counter: Counter
    options: Measuring
    baseline: RuleSet | None = None
    baseline_totals: CardCounts | None = None
    _counts: dict[object, dict[str, Counted]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        options = self.options
        if self.rule_set.is_regression and (options.find is not None or options.amount):
            raise OptionError("--find and --amount need classes, but these rules predict a number.")
        if self.rule_set.target in options.protected:
            raise OptionError(f"The target {self.rule_set.target!r} cannot go with --protected.")
        for name in filter(None, (options.weight, options.amount, options.by, *options.protected)):
            self.counter.require(name)

    def assessment(self) -> Assessment:
        rule_set, (counts, classes) = self.rule_set, self.counted
        known = counts.decided[:, SUMS : SUMS + len(rule_set.classes)]
        if rule_set.classes and counts.n_labelled and not known.any():
            theirs, ours = (
                listed(list(map(repr, some[:_MOST_NAMED])))
                for some in (classes[len(rule_set.classes) :], rule_set.classes)
            )
            raise DataError(
                f"Column {rule_set.target!r} has none of the rules' classes. It has {theirs}, and "
                f"they have {ours}. Spell them alike, or check --target. If they are actions, name "
                "the class that they are to catch with --find."
            )
        comparable = self._comparable(None)[""].tally
        evaluation = Evaluation(
            counts.n_labelled,
            counts.n_rows - counts.n_labelled,
            drifts := drift(self._saved, comparable, self._rows_per_weight),
            any(found.moved for found in drifts),
            why_untested(self._saved, comparable, self._rows_per_weight),
            stability_index(self._saved, comparable, self._rows_per_weight),
            self.by and Breakdown(self.by.column, self._segments(self.by), []),
            [
                Breakdown(by.column, self._segments(by), proxies_for(rule_set, self.counter, by))
                for by in self.protected
            ],
            n_undecided(rule_set, counts),
        )
        if counts.n_labelled and rule_set.classes:
            evaluation = with_classes(evaluation, rule_set, counts, classes, self._catches())
        elif counts.n_labelled:
            by_part = counts
            if (parted := with_parts_of_slopes(rule_set)) is not rule_set:
                by_part = self.counter.count(parted, Question(self.options.weight)).tally
            evaluation = with_numbers(evaluation, rule_set, counts, by_part)
            if evaluation.pricing.deviance is None:
                self._note_untaken(LOSSES[evaluation.pricing.loss])
        return Assessment(evaluation, counts, self.label if rule_set.classes else None, rule_set)

    def _note_untaken(self, loss: Loss) -> None:
        """Such a value leaves every figure but the deviance whole, so it does not stop them."""
        try:
            self.counter.require_taken(self.rule_set, loss)
        except DataError as error:
            log_note(f"There is no deviance. {error}")

    @cached_property
    def counted(self) -> Counted:
        return self._count(Question(self.options.weight), None)[""]

    @cached_property
    def label(self) -> Label:
        """The class of interest: the one that is asked for, sought or adverse, or else the rarest.

        Rarity is judged on the training rows if it can be, so that the class does not change from
        one month's table to the next.
        """
        rule_set = self.rule_set
        if self.options.find is not None:
            return class_named(self.options.find, self.counted.classes, "--find")
        if rule_set.sought:
            return rule_set.sought.label
        if is_binary_card(rule_set):
            return bad_class(rule_set)
        known = [rule.statistics for rule in rule_set.with_default]
        sizes = self.counted.tally.decided[:, SUMS:].sum(axis=0)[: len(rule_set.classes)]
        if all(known) and not rule_set.policy.shares_rows:
            sizes = saved_class_weights(rule_set).sum(axis=0)
        elif not sizes.any():
            outcomes = (rule.outcome for rule in rule_set.with_default if rule.outcome is not None)
            return next(outcomes, rule_set.classes[0])
        return rarest(rule_set.classes, sizes)

    @cached_property
    def amount(self) -> str | None:
        named = self.rule_set.sought.amount if self.rule_set.sought else None
        return self.options.amount or (named if named and self.counter.has(named) else None)

    @property
    def by(self) -> Segmenting | None:
        return Segmenting(self.options.by, MOST_SEGMENTS) if self.options.by else None

    @property
    def protected(self) -> list[Segmenting]:
        names = (*filter(self.counter.has, self.rule_set.protected), *self.options.protected)
        distinct = {name.casefold(): name for name in names}.values()
        return [Segmenting(name, MOST_PROTECTED_GROUPS) for name in distinct]

    def lines(self) -> ClassCounts:
        """The rows that each rule decides or, in a scorecard, that have each total."""
        return self._lines(None)[""]

    def card_counts(
        self, weight: str | None, by: Segmenting | None = None
    ) -> dict[str, CardCounts]:
        return card_counts(self.rule_set, partial(self._count, by=by), weight)

    @property
    def _saved(self) -> RuleSet:
        return self.baseline or self.rule_set

    def _catches(self) -> Catches:
        label, rules = self.label, self.rule_set.rules
        decided = self.lines()
        # The first rule of a list matches just the rows that it decides, so it needs no recount.
        overlaps = any(rule.outcome == label for rule in rules[self.rule_set.policy.is_ordered :])
        needs_recount = overlaps and not self.rule_set.scale
        matched = self._lines(None, matching=True)[""] if needs_recount else decided
        return catches_of(self.rule_set, self.counted.tally, label, self.amount, decided, matched)

    def _segments(self, by: Segmenting) -> list[Segment]:
        rule_set, weight = self.rule_set, self.options.weight
        counts = self._count(Question(weight), by)
        if rule_set.is_regression:
            segments = [number_segment(name, rule_set, counted) for name, counted in counts.items()]
        else:
            segments = [
                class_segment(name, rule_set, counts[name], self.label, lines, bool(weight))
                for name, lines in self._lines(by).items()
            ]
        if is_binary_card(rule_set):
            by_segment = self.card_counts(weight, by)
            segments = [self._with_ranking(one, by_segment[one.name]) for one in segments]
        else:
            saved, worth, comparable = self._saved, self._rows_per_weight, self._comparable(by)
            segments = [
                replace(one, stability_index=stability_index(saved, tally, worth))
                for one, (tally, _) in zip(segments, comparable.values(), strict=True)
            ]
        # Even the pool of small groups may be so small that its figures are one person's.
        return [
            one if one.rows >= FEWEST_ROWS_TO_LIST else Segment(one.name, one.rows)
            for one in segments
        ]

    def _with_ranking(self, segment: Segment, counts: CardCounts) -> Segment:
        shifts = score_stability(self.baseline_totals, counts) if self.baseline_totals else []
        index = shifts[0].now if shifts else None
        return replace(segment, ranking=counts.ranking(self.rule_set), stability_index=index)

    def _lines(self, by: Segmenting | None, matching: bool = False) -> dict[str, ClassCounts]:
        question = Question(self.options.weight, matching=matching)
        # If the rules lack the class, it is added, so that it has the same position in every count.
        rule_set = self.with_label

        def lines(asked: Question) -> dict[str, Floats]:
            counts = self._count(asked, by, rule_set).items()
            return {name: t.described if matching else t.decided for name, (t, _) in counts}

        squares = lines(question._replace(squared=True)) if self.has_relative_weights else {}
        money = lines(question._replace(amount=self.amount)) if self.amount else {}
        return {
            name: ClassCounts.of(
                found, rule_set.classes.index(self.label), squares.get(name), money.get(name)
            )
            for name, found in lines(question).items()
        }

    @cached_property
    def with_label(self) -> RuleSet:
        classes = self.rule_set.classes
        if self.label in classes:
            return self.rule_set
        return replace(self.rule_set, classes=(*classes, self.label))

    @cached_property
    def has_relative_weights(self) -> bool:
        """Relative weights have been scaled to a mean of 1. Other weights are counts of rows."""
        counts = self.counted.tally
        total = counts.decided[:, SUMS:].sum()
        return bool(self.options.weight and 0 < total < counts.n_labelled + 0.5)

    @cached_property
    def _rows_per_weight(self) -> float | None:
        """The effective rows in a weight of 1, if both the statistics and the rows are weighted."""
        counts = self.counted.tally
        if not (self.options.weight and self._saved.is_weighted and counts.n_labelled):
            return None
        if not self.has_relative_weights:
            return 1.0
        lines = self.lines()
        return float(lines.weights.sum() / lines.squares.sum())

    def _comparable(self, by: Segmenting | None) -> dict[str, Counted]:
        """Count as the statistics were counted, with weights only if they had them.

        The statistics of a regression do not show whether they had, so they are assumed to.
        """
        is_alike = self._rows_per_weight or self.rule_set.is_regression
        return self._count(Question(self.options.weight if is_alike else None), by)

    def _count(
        self, question: Question, by: Segmenting | None, rule_set: RuleSet | None = None
    ) -> dict[str, Counted]:
        """Each count scans the table, so it is cached. Without `by`, the key is the empty name."""
        rule_set = rule_set or self.rule_set
        if (key := (question, by, rule_set.classes)) not in self._counts:
            self._counts[key] = (
                self.counter.count_by(rule_set, question, by)
                if by
                else {"": self.counter.count(rule_set, question)}
            )
        return self._counts[key]
