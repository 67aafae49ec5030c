"""What every learner is given, and what it gives back."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from rulegen.learn.aims.classes import require_classes
from rulegen.learn.aims.costs import Costs
from rulegen.learn.aims.quota import Quota
from rulegen.learn.amounts.choosing import best_loss
from rulegen.learn.derive.parting import parted
from rulegen.learn.lets.discovery import with_discovered
from rulegen.learn.promises.keeping import Kept
from rulegen.learn.promises.monotone import trends_of, with_implied_trends
from rulegen.learn.promises.special import SpecialCodes
from rulegen.learn.search.goal import Goal
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.sources.clustering import thinned
from rulegen.learn.sources.sampling import for_sample
from rulegen.learn.sources.source import TableSource
from rulegen.learn.tree.cases import Encoding
from rulegen.measure.tallies import Tally
from rulegen.rules.classes import class_named
from rulegen.rules.columns import Label
from rulegen.rules.losses import LOSSES, SQUARED, Loss
from rulegen.rules.record import Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Tier
from rulegen.support.errors import OptionError
from rulegen.support.threads import cached_property
from rulegen.table.training import TrainingSet


class Learned(NamedTuple):
    """A rule set with the whole table's statistics, and `notes` for the summary.

    `quota` is the limit of `--find` that the rules keep to. The rules `are_bands` of risk if a list
    hardly lowered the error. If it did not at all, they all predict the `band_class`. `counts` are
    given under `--keep`, which joins those of the kept and the new rules to save a scan.
    If the quota has tiers, `actions` has that of each new rule, or `cut_offs` those of a card.
    """

    rule_set: RuleSet
    notes: tuple[str, ...] = ()
    quota: Quota | None = None
    are_bands: bool = False
    band_class: Label | None = None
    counts: Tally | None = None
    actions: tuple[Label, ...] = ()
    cut_offs: tuple[Tier, ...] = ()


class Learner(Protocol):
    """It is built from a `LearningTask`, and grows its trees only once for all budgets."""

    def learn(self, budget: Budget) -> Learned: ...


@dataclass(frozen=True, eq=False)
class LearningTask:
    """A table, and the settings resolved against it. `encoding` has the rows that are in memory.

    The task `is_final` if its rules go to the user, and not if it is a fold of an estimate. Only
    then is it an error if a limit or a MONOTONE statement cannot be met.
    """

    source: TableSource
    encoding: Encoding
    settings: Settings
    adverse: Label | None
    quota: Quota | None
    trends: tuple[Trend, ...]
    special: SpecialCodes
    kept: Kept | None
    is_final: bool

    @classmethod
    def of(
        cls, source: TableSource, encoding: Encoding, settings: Settings, is_final: bool
    ) -> "LearningTask":
        adverse = _adverse_class(source.training, settings)
        quota = Quota.of(source.training, settings, is_final)
        sought, kept = quota.label if quota else None, None
        trends = trends_of(source.training, settings, sought)
        if isinstance(settings.keep, RuleSet):
            kept = Kept.of(settings.keep, source, settings.policy == "points")
            if quota and kept.given.gives_actions:
                quota = quota.for_kept_actions(kept.given, kept.rule_set, is_final)
            trends = kept.with_trends(trends, sought)
        special = SpecialCodes.of(source.training, settings)
        return cls(source, encoding, settings, adverse, quota, trends, special, kept, is_final)

    @cached_property
    def sample(self) -> TrainingSet | None:
        return self.source.sample(self.settings)

    @cached_property
    def costs(self) -> Costs | None:
        return Costs.of(self.source.training, self.settings)

    @cached_property
    def loss(self) -> Loss | None:
        """That of a number, unless a classic method learns it. By default it is chosen."""
        if self.source.training.classes or not self.settings.searches:
            return None
        if name := self.settings.loss:
            return LOSSES[name]
        return best_loss(self._sampled.cases, self.source.training)

    @property
    def loss_name(self) -> str | None:
        return self.loss.name if self.loss else None

    @property
    def _sampled(self) -> Encoding:
        """A sample's codes are not kept here, since a goal with derived values has its own copy."""
        return Encoding(self.sample) if self.sample else self.encoding

    @property
    def least_rows(self) -> int:
        """`--min-rows` as a count of the whole table's rows, or 1 if it was not given."""
        return self.settings.least_rows(self.source.n_rows)

    def goal(self, label: Label | None = None) -> Goal:
        """The rows that a search works on: the whole table, or a sample of a large one.

        For a learner that models the chance of one class, `label` names it. Groups of rows that
        share that outcome, such as one customer's, are then `thinned`. The derived values that
        clearly pay on these rows become further columns. For a list, each column with special codes
        is `parted` in two. A scorecard gives them bins itself. A number's extreme amounts are
        capped.
        """
        encoding, settings = self._sampled, self.settings
        if label is not None and (few := thinned(encoding.training, label)):
            encoding = Encoding(few)
        if encoding is not self.encoding:
            settings = for_sample(settings, self.source.n_rows)
        if settings.objective == "score":
            require_classes(encoding.training, "--objective score ranks by probability")
        cases, trends = encoding.cases, with_implied_trends(self.trends, encoding.training)
        special, loss = dict(self.special.statements), self.loss or SQUARED
        if self.loss:
            cases = cases.capped()
        if settings.derive and settings.searches:
            barred = {*special, *(trend.column for trend in self.trends)}
            cases = with_discovered(cases, label, barred, settings.max_terms)
        if settings.policy != "points":
            cases = parted(cases, special)
        return Goal(cases, settings, Costs.of(encoding.training, settings), trends, special, loss)

    def completed(self, rule_set: RuleSet) -> RuleSet:
        """The kept rules and then these, with their MONOTONE, SPECIAL, ADVERSE and LOSS lines."""
        whole = self.kept.before(rule_set) if self.kept else rule_set
        special = self.special.statements
        whole = replace(whole, loss=self.loss_name)
        return replace(whole, monotone=self.trends, special=special, adverse=self.adverse)

    def sampling_notes(self, sampled: str, exact: str) -> tuple[str, ...]:
        """A note on what comes from the sample and what from all rows, if there is a sample."""
        if not self.sample:
            return ()
        return (
            f"{sampled} come from a sample of {self.sample.rows.count:,} rows. {exact} statistics "
            f"and the training error come from all {self.source.n_rows:,}.",
        )


def _adverse_class(training: TrainingSet, settings: Settings) -> Label | None:
    """The class that the user or the kept rules name so."""
    named, option = settings.adverse, "--adverse"
    if named is None and isinstance(settings.keep, RuleSet):
        named, option = settings.keep.adverse, "The kept rules' ADVERSE"
    if named is not None and not training.classes:
        raise OptionError(f"{option} needs classes, but {training.target!r} is taken as a number.")
    return None if named is None else class_named(named, training.classes, option)
