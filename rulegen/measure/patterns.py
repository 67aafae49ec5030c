"""A table reduced to the groups of rows that no rule tells apart."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, matches
from rulegen.support.arrays import Flags, Floats, Ints, sums_by

# Each rule is one bit of a word. The sum of 62 such bits fits a signed 64-bit integer, which every
# engine has.
RULES_IN_A_WORD = 62


class Patterns(NamedTuple):
    """The rows, grouped by which rules match them and by their class.

    `words` is (words, groups), with a bit for each rule. `outcomes` are the groups' class positions
    or, in regression, their weighted sums of the target.
    """

    words: Ints
    outcomes: NDArray[Any]
    weights: Floats

    def matching(self, position: int) -> Flags:
        """The groups that one rule matches."""
        word, bit = divmod(position, RULES_IN_A_WORD)
        matched: Flags = self.words[word] >> bit & 1 == 1
        return matched


def patterns_of(
    rule_set: RuleSet, rows: Rows, outcomes: NDArray[Any], weights: Floats, most: int
) -> Patterns | None:
    """Those of rows in memory, or None if there are more than `most` groups."""
    is_regression = not rule_set.classes
    blocks = []
    for some, block in rows.blocks():
        summed = weights[some] * outcomes[some] if is_regression else outcomes[some]
        each_row = Patterns(_words(rule_set, block), summed, weights[some])
        blocks.append(_merged(each_row, is_regression))
    patterns = _merged(Patterns._make(map(np.hstack, zip(*blocks, strict=True))), is_regression)
    return patterns if len(patterns.weights) <= most else None


def _words(rule_set: RuleSet, rows: Rows) -> Ints:
    words = np.zeros((-(-len(rule_set.rules) // RULES_IN_A_WORD), rows.count), dtype=np.int64)
    rows = rows.with_derived(rule_set)
    for index, rule in enumerate(rule_set.rules):
        word, bit = divmod(index, RULES_IN_A_WORD)
        words[word] |= matches(rule, rows).astype(np.int64) << bit
    return words


def _merged(patterns: Patterns, is_regression: bool) -> Patterns:
    """With one group for all that have the same words and class."""
    words, outcomes, weights = patterns
    keys = list(words) if is_regression else [*words, outcomes]
    order = np.lexsort(keys)
    is_first = np.r_[True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0)]
    groups, firsts = is_first.cumsum() - 1, order[is_first]
    outcomes = sums_by(groups, outcomes[order]) if is_regression else outcomes[firsts]
    return Patterns(words[:, firsts], outcomes, sums_by(groups, weights[order]))
