"""What to tell a user whose rules are too large for a format."""

from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError


class TooLargeError(ExportError):
    """Only this `share` of the rules would fit one statement."""

    def __init__(self, problem: str, rule_set: RuleSet, share: float) -> None:
        chain = " To split it into a chain, add --table and --view, or use --to dbt -o MODEL.sql."
        super().__init__(f"{problem} {what_fits(rule_set, share)}{chain * bool(rule_set.trees)}")
        self.share = share


def what_fits(rule_set: RuleSet, share: float) -> str:
    """Advice for an export that is too large. Only this share of it would fit."""
    if not rule_set.trees or share >= 1:
        return "Fit again with --max-rules."
    # Trees differ in size, so the advice leaves some room.
    n_trees, fitting = len(rule_set.trees), 0.9 * share
    return (
        f"About {int(n_trees * fitting):,} of these {n_trees:,} trees would fit, or "
        f"{int(len(rule_set.rules) * fitting):,} leaves in all."
    )
