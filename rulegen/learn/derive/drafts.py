"""Rules while they are being derived, and their last step into a rule set."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.learn.derive.parting import RuleConditions
from rulegen.learn.derive.wording import reworded
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import Constraint
from rulegen.measure.tallies import measured, tally
from rulegen.rules.columns import Label
from rulegen.rules.policies import FIRST, Policy
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet

# A rule votes its confidence in whole thousandths, so that sums of votes are exact everywhere.
VOTE_SCALE = 1000


class Draft(NamedTuple):
    """A rule whose conditions are still on codes, and which has no id or statistics yet."""

    constraints: tuple[Constraint, ...]
    outcome: Label
    votes: int = 1


class Drafts(NamedTuple):
    """The conditions of rules that `are_searched` are reworded to read well.

    Those of a classic method stay as they are, since its paths must leave no value out.
    """

    rules: Sequence[Draft]
    default: Label
    cases: Cases
    policy: Policy = FIRST
    are_searched: bool = False

    def finish(self) -> RuleSet:
        """The rule set with its statistics on the training rows."""
        rule_set, training = self.unmeasured(), self.cases.training
        rows, outcomes, weights = training.rows, training.outcomes, training.weights
        counts = tally(rule_set, rows, outcomes, weights, len(training.classes))
        return measured(rule_set, counts)

    def unmeasured(self) -> RuleSet:
        """The rule set without statistics: codes become the columns' values, and rules get ids."""
        features, training = self.cases.features, self.cases.training
        joined = map(
            RuleConditions(features, self.are_searched).of, (r.constraints for r in self.rules)
        )
        # A tree may have a path that asks for both an amount and a special code. No row takes it.
        possible = ((t, r) for t, r in zip(joined, self.rules, strict=True) if t is not None)
        rules = tuple(
            Rule(number, tests, draft.outcome, draft.votes)
            for number, (tests, draft) in enumerate(possible, start=1)
        )
        if self.are_searched:
            rules = tuple(reworded(rule, training) for rule in rules)
        default = Rule(DEFAULT_ID, (), self.default)
        return RuleSet(
            rules,
            default,
            training.inputs,
            training.classes,
            training.target,
            self.policy,
            target_markers=training.target_markers,
            lets=training.lets,
        )
