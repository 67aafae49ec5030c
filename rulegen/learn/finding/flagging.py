"""Rules that keep to a quota on all the rows of a table or, if none can, the nearest quota."""

import math
from dataclasses import dataclass, replace

from rulegen.learn.finding.finder import Finder
from rulegen.learn.finding.quota import ROUND_SHARES, Quota, share_of
from rulegen.learn.sources import TableSource, counted_on
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import OptionError
from rulegen.support.wording import counted, percent

# A sample that misses a limit on the whole table aims again, so much further inside it.
_FURTHER_INSIDE = 0.998


@dataclass(frozen=True, eq=False)
class Flagger:
    """The finder may have only a sample of the source's rows."""

    finder: Finder
    source: TableSource
    most_rules: int | None

    def within(self, quota: Quota) -> tuple[RuleSet, Quota]:
        """The rules, and the quota that they keep to. That is a wider one only if it was open."""
        rule_set = self._rules(quota)
        if quota.is_open and not rule_set.rules:
            return self._wider(quota) or (rule_set, quota)
        return rule_set, quota

    def excuse(self, rule_set: RuleSet, quota: Quota) -> str | None:
        """Why there are no rules, if there are none. It is an error if the limit is at fault."""
        label = quota.label
        if rule_set.rules or self.most_rules == 0 or self.finder.goal.settings.max_terms == 0:
            return None
        if quota.flagged and quota.allows(rule_set):
            return "No further rule fits within the limit."
        if not (self.finder.is_telling or quota.min_precision):
            return f"Nothing in these rows tells {label!r} from the rest better than luck would."
        if quota.min_precision:
            problem = f"No rules find {label!r} with a precision of {percent(quota.min_precision)}"
            problem, nearest = f"{problem} on new rows", self._laxer(quota, quota.min_precision)
        else:
            problem = (
                f"No rule that finds {label!r} flags as few as {percent(quota.max_share or 1)}"
            )
            problem, nearest = f"{problem} of the rows", self._wider(quota)
        if nearest is None:
            usual = percent(share_of(label, self.source.training))
            raise OptionError(f"{problem}. None does clearly better than the {usual} of all rows.")
        rule_set, quota = nearest
        flagged, caught = quota.figures(rule_set)
        raise OptionError(
            f"{problem}. What can be met is {quota.option}: {counted(len(rule_set.rules), 'rule')} "
            f"would flag {flagged:.1%} of these rows, at a precision of {caught / flagged:.1%}."
        )

    def _rules(self, quota: Quota) -> RuleSet:
        aim = quota
        while True:
            drafts = self.finder.drafts(aim, self.most_rules)
            rule_set = counted_on(self.source, drafts.unmeasured())
            if quota.allows(rule_set) or not rule_set.rules:
                return rule_set
            flagged, caught = quota.figures(rule_set)
            if aim.min_precision and quota.min_precision:
                gap = quota.min_precision - caught / flagged
                aim = replace(aim, min_precision=(aim.min_precision + gap) / _FURTHER_INSIDE)
            elif aim.max_share and quota.max_share:
                ratio = quota.max_share / flagged
                aim = replace(aim, max_share=aim.max_share * ratio * _FURTHER_INSIDE)

    def _wider(self, quota: Quota) -> tuple[RuleSet, Quota] | None:
        for share in (share for share in ROUND_SHARES if share > (quota.max_share or 1)):
            if (rule_set := self._rules(wider := replace(quota, max_share=share))).rules:
                return rule_set, wider
        return None

    def _laxer(self, quota: Quota, too_high: float) -> tuple[RuleSet, Quota] | None:
        """By halving the range of precisions, each of two digits."""
        found, low = None, share_of(quota.label, self.source.training)
        while low < (middle := float(f"{math.sqrt(low * too_high):.2g}")) < too_high:
            laxer = replace(quota, min_precision=middle)
            if (rule_set := self._rules(laxer)).rules and laxer.allows(rule_set):
                found, low = (rule_set, laxer), middle
            else:
                too_high = middle
        return found
