"""Where learning gets its rows and its counts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.sampling import sample_of
from rulegen.learn.settings import Settings
from rulegen.measure.tallies import Counted, measured, tally
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import matches
from rulegen.support.arrays import Floats, Ints, sums_by
from rulegen.table.training import TrainingSet

# Each rule is one bit of a word. The sum of 62 such bits fits a signed 64-bit integer, which every
# engine has.
RULES_IN_A_WORD = 62


class Patterns(NamedTuple):
    """The rows, grouped by which rules match them and by their class.

    `words` is (words, groups), with a bit for each rule. `outcomes` are the groups' class
    positions or, in regression, their weighted sums of the target.
    """

    words: Ints
    outcomes: NDArray[Any]
    weights: Floats


class TableSource(Protocol):
    @property
    def training(self) -> TrainingSet:
        """The rows that are in memory."""

    @property
    def holds_all_rows(self) -> bool:
        """Whether those are the whole table."""

    @property
    def n_rows(self) -> int: ...

    def sample(self, settings: Settings) -> TrainingSet | None:
        """The rows to learn from, or None if all of them can be."""

    def count(self, rule_set: RuleSet) -> Counted:
        """Each rule's counts over all the rows."""

    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        """Over all the rows, or None if there are more than `most` groups."""


def counted_on(source: TableSource, rule_set: RuleSet) -> RuleSet:
    """With the statistics of all the rows, and any classes that only they have."""
    counts, classes = source.count(rule_set)
    return measured(replace(rule_set, classes=classes), counts)


@dataclass(frozen=True, eq=False)
class MemorySource:
    training: TrainingSet
    holds_all_rows = True

    @property
    def n_rows(self) -> int:
        return self.training.rows.count

    def sample(self, settings: Settings) -> TrainingSet | None:
        # The classic methods are quick enough on any table that fits in memory.
        return sample_of(self.training) if settings.searches else None

    def count(self, rule_set: RuleSet) -> Counted:
        training, classes = self.training, rule_set.classes
        counts = tally(rule_set, training.rows, training.outcomes, training.weights, len(classes))
        return Counted(counts, classes)

    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        training, n_words = self.training, -(-len(rule_set.rules) // RULES_IN_A_WORD)
        words = np.zeros((n_words, self.n_rows), dtype=np.int64)
        for index, rule in enumerate(rule_set.rules):
            word, bit = divmod(index, RULES_IN_A_WORD)
            words[word, matches(rule, training.rows)] |= 1 << bit
        keys = [*words, training.outcomes] if training.classes else list(words)
        order = np.lexsort(keys)
        is_first = np.r_[True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0)]
        if is_first.sum() > most:
            return None
        groups, firsts = is_first.cumsum() - 1, order[is_first]
        weights = training.weights[order]
        outcomes = (
            training.outcomes[firsts]
            if training.classes
            else sums_by(groups, weights * training.outcomes[order])
        )
        return Patterns(words[:, firsts], outcomes, sums_by(groups, weights))
