"""Rules while they are being derived, and their last step into a rule set."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.rules.columns import Label
from rulegen.rules.ruleset import DEFAULT_ID, Policy, Rule, RuleSet
from rulegen.rules.statistics import with_statistics
from rulegen.tree.cases import Cases
from rulegen.tree.constraints import Constraint, conditions

# A rule votes its confidence, in whole thousandths.
VOTE_SCALE = 1000


class Draft(NamedTuple):
    constraints: tuple[Constraint, ...]
    outcome: Label
    votes: int = 1


def finish(
    drafts: Sequence[Draft], default: Label, cases: Cases, policy: Policy = Policy.FIRST
) -> RuleSet:
    """Give the rules real values and ids, and measure them on the training rows."""
    rules = tuple(
        Rule(number, conditions(draft.constraints, cases.features), draft.outcome, draft.votes)
        for number, draft in enumerate(drafts, start=1)
    )
    training = cases.training
    rule_set = RuleSet(
        rules,
        Rule(DEFAULT_ID, (), default),
        training.columns,
        training.classes,
        training.target,
        policy,
    )
    return with_statistics(rule_set, training.rows, training.outcomes, training.weights)
