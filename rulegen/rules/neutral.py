"""Counting the rows that fall in a neutral bin, of which `predict` tells."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from rulegen.rules.characteristics import Characteristic
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, Totals
from rulegen.support.notes import log_note
from rulegen.support.wording import counted, listed

# The note names so many characteristics, which keeps it to a line or two.
_MOST_NAMED = 5


def with_neutral_bins(rule_set: RuleSet) -> dict[str, list[Characteristic]]:
    """By name, since a column may be a characteristic of several scores.

    Without a heading, a row that meets no rule is an ordinary one, so those are left out.
    """
    by_name: dict[str, list[Characteristic]] = {}
    for one in rule_set.characteristics if rule_set.headings else ():
        if one.heading and one.has_neutral_bin:
            by_name.setdefault(one.name, []).append(one)
    return by_name


def count_neutral(decisions: Decisions) -> Counter[str]:
    """The rows that each characteristic leaves in its neutral bin, for any of the scores."""
    counts = Counter[str]()
    for name, alike in with_neutral_bins(decisions.rule_set).items():
        assert isinstance(decisions, Totals)
        in_a_bin = [decisions.matched[list(one.positions)].any(axis=0) for one in alike]
        counts[name] = int(np.count_nonzero(~np.all(in_a_bin, axis=0)))
    return counts


def note_neutral(rule_set: RuleSet, counts: Mapping[str, int]) -> None:
    """One note for a whole table, which starts with the characteristic that has most such rows."""
    found = (+Counter(counts)).most_common()
    parts = [f"{counted(count, 'row')} for {name!r}" for name, count in found]
    if parts[_MOST_NAMED + 1 :]:
        parts[_MOST_NAMED:] = [f"some for {len(parts) - _MOST_NAMED} other characteristics"]
    if parts:
        neutral = "factor of 1" if rule_set.scale and rule_set.scale.multiplies else "0 points"
        log_note(
            f"A value that is missing or in no bin got the neutral {neutral}: {listed(parts)}."
        )
