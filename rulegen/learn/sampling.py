"""Searching on a sample of a large table, and then settling the result on all its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.settings import Settings
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Bits, Floats
from rulegen.table.training import TrainingSet

# The search gains little from more rows than this.
SEARCH_ROWS = 200_000
_MOST_WEIGHTS_BY_CLASS = 20_000_000
_SHARE_FOR_RARE_CLASSES = 0.4
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def keep_rates(counts: Floats, size: float) -> Floats:
    """The share of each class's rows to keep, for a sample of about `size` rows.

    All classes have the same rate, except that a rare one is raised until it fills
    `_SHARE_FOR_RARE_CLASSES` of an equal part of the sample, or until all its rows are kept.
    """
    least = _SHARE_FOR_RARE_CLASSES * size / len(counts)
    rates: Floats = np.maximum(size / counts.sum(), least / counts.clip(1)).clip(max=1)
    return rates


def row_hashes(columns: Sequence[NDArray[Any]]) -> Bits:
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes ^= hashes >> np.uint64(29)
        hashes *= _MIXER
        bits = column.view(np.uint64) if column.itemsize == 8 else column
        np.add(hashes, bits, out=hashes, dtype=np.uint64, casting="unsafe")
    return hashes


def _scattered(values: NDArray[Any]) -> Bits:
    """A hash of each value, in which all the bits depend on it."""
    hashes = row_hashes([values]) * _MIXER
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MIXER
    return hashes


def search_size(training: TrainingSet) -> int:
    return min(SEARCH_ROWS, _MOST_WEIGHTS_BY_CLASS // (len(training.classes) or 1))


def sample_of(training: TrainingSet) -> TrainingSet | None:
    """As many rows as a search needs, or None if there are no more than that.

    The same rows are drawn whatever their order, and their weights make up for the others.
    """
    size = search_size(training)
    if training.rows.count <= size:
        return None
    # A sum of the columns' hashes depends on neither their names nor their order.
    cells = np.zeros(training.rows.count, dtype=np.uint64)
    for values in training.rows.columns.values():
        cells += _scattered(values.data)
    order = np.argsort(_scattered(row_hashes([training.weights, training.outcomes, cells])))
    labels = training.outcomes[order] if training.classes else np.zeros_like(order)
    rates = keep_rates(np.bincount(labels).astype(np.float64), size)[labels]
    kept = np.arange(len(rates)) * _GOLDEN_RATIO % 1 < rates
    sample = training.take(order[kept])
    return replace(
        sample, columns=training.columns, weights=sample.weights * (rates.min() / rates[kept])
    )


def for_sample(settings: Settings, n_rows: int) -> Settings:
    """The settings with `min_rows` as a share of the table's `n_rows`, so that it fits a sample."""
    share = min(settings.least_rows(n_rows) / n_rows, 0.999)
    return replace(settings, min_rows=settings.min_rows and share)


def without_small_rules(
    rule_set: RuleSet, measure: Callable[[RuleSet], RuleSet], least_rows: int
) -> RuleSet:
    """Drop the rules that decide fewer than `least_rows` rows.

    The rest are measured again after each round, since later rules inherit a dropped rule's rows.
    """
    while True:
        rule_set = measure(rule_set)
        kept = [
            rule
            for rule in rule_set.rules
            if rule.statistics and rule.statistics.rows >= least_rows
        ]
        if len(kept) == len(rule_set.rules):
            return rule_set
        rule_set = replace(
            rule_set, rules=tuple(replace(rule, id=number) for number, rule in enumerate(kept, 1))
        )


def with_best_outcomes(rule_set: RuleSet) -> RuleSet:
    """Each rule predicts what its statistics favour, if it alone decides those rows."""
    if rule_set.policy.shares_rows:
        return rule_set

    def with_best_outcome(rule: Rule) -> Rule:
        statistics = rule.statistics
        if not (statistics and statistics.rows):
            return rule
        if statistics.mean is not None:
            return replace(rule, outcome=statistics.mean)
        return replace(rule, outcome=rule_set.classes[int(np.argmax(statistics.class_weights))])

    *rules, default = map(with_best_outcome, rule_set.with_default)
    return replace(rule_set, rules=tuple(rules), default=default)
