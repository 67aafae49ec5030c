"""What an evaluation asks of a table, whether that is in memory or in an engine."""

from typing import NamedTuple, Protocol

from rulegen.measure.tallies import Counted
from rulegen.rules.ruleset import RuleSet

# Whole numbers may be stores or months, so up to this many are each a segment. A protected
# column's are more often ages, which read better in bands.
MOST_SEGMENTS, MOST_PROTECTED_GROUPS = 100, 12


class Question(NamedTuple):
    """A row counts for its `weight`, or that `squared`, times its `amount`.

    With `matching`, a tally describes all the rows that a rule matches, whatever the policy.
    """

    weight: str | None = None
    squared: bool = False
    amount: str | None = None
    matching: bool = False


class Segmenting(NamedTuple):
    """A column of numbers is put in bands if it has more than `most_numbers` different ones."""

    column: str
    most_numbers: int


class Counter(Protocol):
    """Rows have outcomes if the rule set's target is a column of the table."""

    def has(self, column: str) -> bool: ...

    def require(self, column: str) -> None: ...

    def count(self, rule_set: RuleSet, question: Question) -> Counted: ...

    def count_by(self, rule_set: RuleSet, question: Question, by: Segmenting) -> dict[str, Counted]:
        """For each segment, in their order."""


def markers_of(rule_set: RuleSet, column: str) -> tuple[str, ...]:
    known = rule_set.columns_by_name.get(column)
    return known.missing_markers if known else ()
