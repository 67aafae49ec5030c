"""How much less rows tell than their number suggests, where they come in groups or with weights."""

from dataclasses import replace

import numpy as np

from rulegen.learn.sampling import row_hashes
from rulegen.learn.search.canonical import has_room_for_all
from rulegen.learn.tree.cases import Encoding
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Totals, decide
from rulegen.support.arrays import Floats, Ints, sums_by
from rulegen.table.training import TrainingSet

# Less clustering than this is within the noise of measuring it.
_LEAST_CLUSTERING = 1.2
# From this much, leaving rows out loses little.
_CLUSTERING_TO_THIN = 2
# Rules past so many of the largest are too small to measure it on.
_MOST_RULES = 20


def rows_for_one(gaps: Floats, training: TrainingSet) -> tuple[float, Ints | None]:
    """The design effect on a mean from which rows have these gaps, and the groups that cause it."""
    gaps = gaps * training.weights
    found: list[tuple[float, Ints | None]] = [(1.0, None)]
    for key in training.groups:
        alone = (gaps[key.codes < 0] ** 2).sum()
        together = (sums_by(key.codes + 1, gaps)[1:] ** 2).sum()
        found.append((float((alone + together) / ((gaps**2).sum() or 1)), key.codes))
    return max(found, key=lambda pair: pair[0])


def clustering_of(rule_set: RuleSet, rows: Encoding) -> float | None:
    """How many rows tell as much as one would of a rule's share or precision, if clearly more."""
    training, weights, effect = rows.training, rows.training.weights, 1.0
    # Whole weights are counts of rows, unless the columns show that each row is one case.
    if weights.min() == 1 < weights.max() and has_room_for_all(rows.cases):
        effect = float((weights**2).sum() / weights.sum())
    if training.groups and rule_set.rules:
        decisions, effects = decide(rule_set, training.rows), []
        fits = training.outcomes == decisions.labels if training.classes else training.outcomes
        if isinstance(decisions, Totals):
            insides = [matched for matched in decisions.matched if matched.any()]
        else:
            largest = np.argsort(-np.bincount(decisions.positions), kind="stable")[:_MOST_RULES]
            insides = [inside for at in largest if (inside := decisions.positions == at).any()]
        for inside in insides or [np.ones(len(weights), dtype=np.bool_)]:
            of_share = inside - np.average(inside, weights=weights)
            of_outcome = inside * (fits - np.average(fits, weights=weights * inside))
            effects.append([rows_for_one(gaps, training)[0] for gaps in (of_share, of_outcome)])
        effect *= np.mean(effects, axis=0).max()
    return round(float(effect), 1) if effect >= _LEAST_CLUSTERING else None


def thinned(training: TrainingSet, label: int) -> TrainingSet | None:
    """A few rows of each group, if its rows mostly share the class. Or else None.

    Trees would otherwise learn each group by heart, and its other rows would seem to confirm them.
    """
    is_case = training.outcomes == label
    effect, codes = rows_for_one(is_case - np.average(is_case, weights=training.weights), training)
    if codes is None or effect < _CLUSTERING_TO_THIN:
        return None
    groups = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
    cells = (values.data for _, values in sorted(training.rows.columns.items()))
    order = np.lexsort((row_hashes([training.weights, *cells]), groups))
    places = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    kept = order[places % round(effect) == 0]
    totals, of_kept = (sums_by(groups[at], training.weights[at]) for at in (order, kept))
    weights = training.weights[kept] * totals[groups[kept]] / of_kept[groups[kept]]
    return replace(training.take(kept), columns=training.columns, weights=weights / weights.mean())
