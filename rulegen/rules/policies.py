"""Policies: how the rules that match a row decide it.

Everything that depends on the policy is asked of these objects. A rule is named by its position,
and the default comes after the last rule.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Label
from rulegen.rules.conditions import Mask
from rulegen.rules.rule import Rule

Positions = NDArray[np.intp]


class Policy(ABC):
    """How the rules that match a row decide it. Its `name` is "first", "vote" or "points"."""

    # Its name in JSON, in the grammar and in the names of its templates.
    name: str
    # What follows DECIDE BY in rule text, or None if the text needs no such line.
    keywords: str | None
    # How it works: in one sentence, and as the comment that opens the rule text.
    summary: str
    notes: tuple[str, ...]
    # What a rule's `votes` are called, or None if they mean nothing.
    weight_name: str | None
    # Whether the rules can be tried in order, with the first match as the answer.
    is_ordered: bool
    # Whether a rule's statistics describe every row that it matches, or only those that it decides.
    shares_rows: bool
    predicts_numbers: bool
    # Whether a row's answer comes from its totals, by the rule set's scale.
    adds_points = False

    @abstractmethod
    def deciding(
        self,
        rules: Sequence[Rule],
        classes: Sequence[Label],
        matches: Callable[[Rule], Mask],
        n_rows: int,
    ) -> Positions:
        """The rule that decides each row. `matches` gives the rows that a rule matches."""

    @abstractmethod
    def deciding_one(
        self, rules: Sequence[Rule], classes: Sequence[Label], matches: Callable[[Rule], bool]
    ) -> int:
        """The same for a single row."""

    @abstractmethod
    def counted(self, matching: Sequence[int]) -> Sequence[int]:
        """Those of a row's matching rules that have a say in its answer."""

    @abstractmethod
    def shadowing(self, position: int) -> Sequence[int]:
        """The rules that leave this one no say on any row that they match."""

    @abstractmethod
    def rivals(self, position: int, n_rules: int) -> Sequence[int]:
        """The rules that could decide a row which this one matches."""

    @abstractmethod
    def repeats(self, rule: Rule, earlier: Rule) -> bool:
        """Whether a rule is a needless copy of an earlier one that matches the same rows."""

    @abstractmethod
    def sealed_with(self, conditions: int, earlier: int, n_copies: int) -> int:
        """What a rule's statistics depend on, beside the hash of its own `conditions`.

        `earlier` is the sum of the earlier rules' hashes, of which `n_copies` equal its own.
        """

    @abstractmethod
    def default_depends_on_outcomes(self, rules: Sequence[Rule]) -> bool:
        """Whether a row can match rules and still fall to the default."""

    def __repr__(self) -> str:
        return f"<Policy: {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        """There is one object for each policy, also after a copy."""
        return policy_named, (self.name,)


class FirstMatch(Policy):
    name = "first"
    keywords = None
    summary = "The first rule that matches a row decides it."
    notes = (summary,)
    weight_name = None
    is_ordered = True
    shares_rows = False
    predicts_numbers = True

    def deciding(
        self,
        rules: Sequence[Rule],
        classes: Sequence[Label],
        matches: Callable[[Rule], Mask],
        n_rows: int,
    ) -> Positions:
        positions = np.zeros(n_rows, dtype=np.min_scalar_type(len(rules)))
        undecided = np.ones(n_rows, dtype=np.bool_)
        for rule in rules:
            np.greater(undecided, matches(rule), out=undecided)
            positions += undecided.view(np.uint8)
        return positions.astype(np.intp)

    def deciding_one(
        self, rules: Sequence[Rule], classes: Sequence[Label], matches: Callable[[Rule], bool]
    ) -> int:
        return next((position for position, rule in enumerate(rules) if matches(rule)), len(rules))

    def counted(self, matching: Sequence[int]) -> Sequence[int]:
        return matching[:1]

    def shadowing(self, position: int) -> Sequence[int]:
        return range(position)

    def rivals(self, position: int, n_rules: int) -> Sequence[int]:
        return range(position)

    def repeats(self, rule: Rule, earlier: Rule) -> bool:
        return True

    def sealed_with(self, conditions: int, earlier: int, n_copies: int) -> int:
        return earlier

    def default_depends_on_outcomes(self, rules: Sequence[Rule]) -> bool:
        return False


class Vote(Policy):
    """The deciding rule is the winning class's match with most votes, the earliest on a tie."""

    name = "vote"
    keywords = "VOTE"
    summary = "Every rule that matches a row votes, and the class with most votes wins."
    notes: tuple[str, ...] = (
        "Every rule that matches a row adds its votes to its class. The class with most votes "
        "wins,",
        "and a tie goes to the one listed first. ELSE decides the rows that get no votes.",
    )
    weight_name = "votes"
    is_ordered = False
    shares_rows = True
    predicts_numbers = False

    def deciding(
        self,
        rules: Sequence[Rule],
        classes: Sequence[Label],
        matches: Callable[[Rule], Mask],
        n_rows: int,
    ) -> Positions:
        positions = np.full(n_rows, len(rules), dtype=np.intp)
        most_votes = np.zeros(n_rows, dtype=np.int64)
        weakest_first = sorted(enumerate(rules), key=lambda pair: (pair[1].votes, -pair[0]))
        voted_for = {rule.outcome for rule in rules}
        for label in (label for label in classes if label in voted_for):
            votes = np.zeros_like(most_votes)
            strongest = np.zeros_like(positions)
            for position, rule in weakest_first:
                if rule.outcome == label:
                    matched = np.flatnonzero(matches(rule))
                    votes[matched] += rule.votes
                    strongest[matched] = position
            ahead = votes > most_votes
            most_votes[ahead] = votes[ahead]
            positions[ahead] = strongest[ahead]
        return positions

    def deciding_one(
        self, rules: Sequence[Rule], classes: Sequence[Label], matches: Callable[[Rule], bool]
    ) -> int:
        matching = [position for position, rule in enumerate(rules) if matches(rule)]
        voters, matched = [rules[position] for position in matching], np.ones(1, dtype=np.bool_)
        return [*matching, len(rules)][int(self.deciding(voters, classes, lambda _: matched, 1)[0])]

    def counted(self, matching: Sequence[int]) -> Sequence[int]:
        return matching

    def shadowing(self, position: int) -> Sequence[int]:
        return ()

    def rivals(self, position: int, n_rules: int) -> Sequence[int]:
        return [other for other in range(n_rules) if other != position]

    def repeats(self, rule: Rule, earlier: Rule) -> bool:
        return rule.outcome == earlier.outcome

    def sealed_with(self, conditions: int, earlier: int, n_copies: int) -> int:
        return conditions * n_copies

    def default_depends_on_outcomes(self, rules: Sequence[Rule]) -> bool:
        return any(rule.votes < 1 for rule in rules)


class Points(Vote):
    """No one rule decides, so each row falls to the default. Its totals give its answer."""

    name = "points"
    keywords = "POINTS"
    summary = "Every rule that matches a row adds its points to the base."
    notes = (summary,)
    weight_name = "points"
    adds_points = True
    predicts_numbers = True

    def deciding(
        self,
        rules: Sequence[Rule],
        classes: Sequence[Label],
        matches: Callable[[Rule], Mask],
        n_rows: int,
    ) -> Positions:
        return np.full(n_rows, len(rules), dtype=np.intp)

    def rivals(self, position: int, n_rules: int) -> Sequence[int]:
        return ()

    def default_depends_on_outcomes(self, rules: Sequence[Rule]) -> bool:
        return False


FIRST: Policy = FirstMatch()
VOTE: Policy = Vote()
POINTS: Policy = Points()
POLICIES = {policy.name: policy for policy in (FIRST, VOTE, POINTS)}


def policy_named(name: str) -> Policy:
    if name not in POLICIES:
        raise ValueError(f"there is no policy {name!r}")
    return POLICIES[name]
