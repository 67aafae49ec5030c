"""What an evaluation asks of a table, whether that is in memory or in an engine."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rulegen.measure.left_out import LeftOut
from rulegen.measure.patterns import Patterns
from rulegen.measure.tallies import Counted
from rulegen.rules.columns import Column, Label
from rulegen.rules.losses import Loss
from rulegen.rules.ruleset import RuleSet

# A column of whole numbers may hold stores or months, so up to 100 values are each a segment. A
# protected one more often holds ages, which read better in bands, so its limit is 12.
MOST_SEGMENTS, MOST_PROTECTED_GROUPS = 100, 12


class Question(NamedTuple):
    """What to count: each row adds its `weight`, `squared` if asked, times its `amount`.

    `weight` and `amount` name columns, and stand for 1 if they are None. With `matching`, a rule's
    line of `Tally.described` has all the rows that it matches, whatever the policy. If it
    `ignores_outcomes`, every row counts as one of the first class, and so has its weight.
    """

    weight: str | None = None
    squared: bool = False
    amount: str | None = None
    matching: bool = False
    ignores_outcomes: bool = False


class Segmenting(NamedTuple):
    """A column of numbers is put in bands if it has more than `most_numbers` different ones."""

    column: str
    most_numbers: int


class Counter(Protocol):
    """A table on which rules can be counted. Its rows are labelled if it has their target."""

    @property
    def names(self) -> Sequence[str]: ...

    def has(self, column: str) -> bool: ...

    def require(self, column: str) -> None: ...

    def require_taken(self, rule_set: RuleSet, loss: Loss) -> None:
        """Refuse the table if the loss cannot take some value of the target."""

    def count(self, rule_set: RuleSet, question: Question) -> Counted: ...

    def count_by(self, rule_set: RuleSet, question: Question, by: Segmenting) -> dict[str, Counted]:
        """Count each segment apart, and return the counts by name, in the segments' order."""

    def patterns(self, rule_set: RuleSet, question: Question, most: int) -> Patterns | None:
        """Group the labelled rows, or give None if that takes more than `most` groups."""

    def left_out(
        self, rule_set: RuleSet, columns: Sequence[Column], bad: Label, weight: str | None
    ) -> LeftOut:
        """Measure how well each of these columns tells the class `bad` from the others."""


def markers_of(rule_set: RuleSet, column: str) -> tuple[str, ...]:
    known = rule_set.columns_by_name.get(column)
    return known.missing_markers if known else ()
