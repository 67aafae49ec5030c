"""Where learning gets its rows and its counts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from rulegen.learn.settings import Settings
from rulegen.learn.sources.sampling import sample_of
from rulegen.measure.patterns import Patterns, patterns_of
from rulegen.measure.tallies import Counted, measured, tally
from rulegen.rules.ruleset import RuleSet
from rulegen.support.threads import cached_property
from rulegen.table.training import TrainingSet


@dataclass(frozen=True, eq=False)
class TableSource(ABC):
    """A table to learn from. `training` has the rows in memory: all of them, or a sample."""

    training: TrainingSet
    holds_all_rows = False

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows in the whole table."""

    def sample(self, settings: Settings) -> TrainingSet | None:
        """The sample to learn from, or None if learning can use the whole table."""
        return self.training

    @abstractmethod
    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        """The whole table's `Patterns`, or None if there are more than `most` groups."""

    @abstractmethod
    def _count(self, rule_set: RuleSet) -> Counted: ...

    def count(self, rule_set: RuleSet) -> Counted:
        """Each rule's counts over the whole table.

        A count scans the table, so it is remembered under all that it depends on. That leaves out
        the classes of a first-match list, whose rules take the same rows whatever they predict.
        """
        by_outcome = rule_set.is_regression or rule_set.policy.shares_rows
        rules = ((r.votes, r.slope, by_outcome and r.outcome) for r in rule_set.with_default)
        scale = rule_set.scale
        bases = scale and (scale.never_negative, *(score.base for score in scale.scores))
        key = (rule_set.condition_table, *rules, bases, rule_set.loss)
        if key not in self._counts:
            self._counts[key] = self._count(rule_set)
        return self._counts[key]

    def measured(self, rule_set: RuleSet) -> RuleSet:
        """The rules with the whole table's statistics, and any classes that the sample lacks."""
        counts, classes = self.count(rule_set)
        return measured(replace(rule_set, classes=classes), counts)

    @cached_property
    def _counts(self) -> dict[object, Counted]:
        return {}


class MemorySource(TableSource):
    holds_all_rows = True

    @property
    def n_rows(self) -> int:
        return self.training.rows.count

    def sample(self, settings: Settings) -> TrainingSet | None:
        # The classic methods are quick enough on any table that fits in memory.
        return sample_of(self.training) if settings.searches else None

    def _count(self, rule_set: RuleSet) -> Counted:
        training, classes = self.training, rule_set.classes
        counts = tally(rule_set, training.rows, training.outcomes, training.weights, len(classes))
        return Counted(counts, classes)

    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        training = self.training
        return patterns_of(rule_set, training.rows, training.outcomes, training.weights, most)
