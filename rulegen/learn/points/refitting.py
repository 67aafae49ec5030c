"""`refresh --refit`: new points and bases for a card's own bins, on its own scale."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rulegen.learn.finding.additive import IDENTITY, LOG, LOGIT
from rulegen.learn.points.balancing import balanced_card
from rulegen.learn.points.fitting import NEARLY_NONE, ROWS_FOR_A_BIN
from rulegen.learn.points.given_bins import GivenBins
from rulegen.learn.points.regression import Outcomes, Regression, fitted_together
from rulegen.logic.sums import without_slopes
from rulegen.logic.trends import proved_trends
from rulegen.measure.counters import Counter, Question
from rulegen.measure.patterns import Patterns
from rulegen.measure.tallies import Counted, measured
from rulegen.rules.factors import factor_of
from rulegen.rules.losses import LOSSES, POISSON, Loss
from rulegen.rules.points import adverse_of, scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Link
from rulegen.rules.spelling import spell_name
from rulegen.support.errors import DataError, OptionError
from rulegen.support.wording import listed

# The regression's time grows with the square of the rules, and its memory with the groups of rows.
_MOST_RULES, _MOST_STEPS, _MOST_GROUPS = 1_000, 3_000, 5_000_000
# For factors each row counts so many times. The ridge then only keeps a bin of zeros above zero.
_PRECISION = 100
_MOST_NAMED = 10
# By a rule of thumb, a logistic regression needs about this many rows of each class for a weight.
_CASES_FOR_A_BIN = 5


def refitted(card: RuleSet, weight: str | None, counter: Counter) -> tuple[RuleSet, Counted]:
    """The card with the points of a generalised linear regression on its bins, and its counts."""
    target, question = card.target, Question(weight)
    if not (card.scale and card.rules):
        lack = "this one has no bins" if card.scale else "these rules have no points"
        raise OptionError(f"--refit needs a scorecard with bins, but {lack}.")
    if any(target in card.derivations.inputs_of(one.name) for one in card.used_columns):
        raise OptionError(f"A bin tests the target {target!r}, which a new row will not have.")
    if card.scale.link not in (Link.USUAL, Link.FACTORS):
        raise OptionError(f"--refit takes no points on this scale. {card.scale.meaning}")
    if feature := card.beyond_proofs:
        raise OptionError(f"--refit takes no rules with {feature}.")
    if len(card.rules) > _MOST_RULES:
        raise OptionError(f"--refit takes at most {_MOST_RULES:,} rules, not {len(card.rules):,}.")
    if len((stepped := without_slopes(card)).rules) > _MOST_STEPS:
        raise OptionError(f"--refit takes at most {_MOST_STEPS:,} bins and steps of slopes in all.")
    counts, classes = counter.count(card, question)
    if not counts.n_labelled:
        return card, Counted(counts, classes)
    card = measured(replace(card, classes=classes), counts)
    _check_classes(card)
    if card.scale and card.scale.multiplies:
        counter.require_taken(card, _loss_of(card))
    if (
        patterns := counter.patterns(replace(stepped, classes=classes), question, _MOST_GROUPS)
    ) is None:
        raise DataError(f"The bins make over {_MOST_GROUPS:,} groups of these rows. Use a sample.")
    new = _with_new_points(card, patterns)
    if new.is_regression:
        new = balanced_card(new, partial(counter.count, question=question))
    held = set(proved_trends(new))
    if broken := [one.column for one in proved_trends(card) if one not in held]:
        raise DataError(
            f"The new points would break MONOTONE {spell_name(broken[0])}. --refit keeps it "
            "only in the bins of that column alone, so take out any other rule that depends on it."
        )
    return new, counter.count(new, question)


def refit_notes(old: RuleSet, new: RuleSet) -> list[str]:
    """`new` has the statistics of the rows that it was refitted to."""
    pairs = (
        (a.possible_votes, b.possible_votes) for a, b in zip(old.rules, new.rules, strict=True)
    )
    changes = [max(abs(a[end] - b[end]) for end in (0, -1)) for a, b in pairs]
    notes = [
        f"The points of {np.count_nonzero(changes)} of the {len(changes)} bins changed, by up to "
        f"{max(changes)}. The scale and any cut-off stay as they were."
    ]
    if scale_of(new).multiplies:
        notes = [
            f"The factors of {np.count_nonzero(changes)} of the {len(changes)} bins changed, by up "
            f"to {factor_of(max(changes)) - 1:.1%}."
        ]
    fewest = ROWS_FOR_A_BIN[0]
    sizes = {rule.id: rule.statistics.rows for rule in new.rules if rule.statistics}
    if empty := [at for at, rows in sizes.items() if not rows]:
        notes.append(
            f"No row falls in {_named(empty)}. Such a bin keeps its points against an average row, "
            "as far as MONOTONE allows, unless it meets a slope without a jump."
        )
    if small := [at for at, rows in sizes.items() if 0 < rows < fewest]:
        notes.append(
            f"Fewer than {fewest} rows fall in {_named(small)}. Such points are unsure, so "
            "consider merging the bin with another."
        )
    whole = new.default.statistics
    if whole and any(whole.class_weights):
        cases = whole.rows * min(filter(None, whole.class_weights)) / sum(whole.class_weights)
        if cases < _CASES_FOR_A_BIN * len(changes):
            notes.append(
                f"The rarest class has only {cases:.0f} rows for {len(changes)} bins, so all these "
                "points are unsure."
            )
    return notes


def _named(ids: list[int]) -> str:
    named = [*map(str, ids[:_MOST_NAMED]), *["others"] * bool(ids[_MOST_NAMED:])]
    return f"rule{'s' * len(ids[1:2])} {listed(named)}"


def _check_classes(card: RuleSet) -> None:
    if card.is_regression or not (statistics := card.default.statistics):
        return
    weights = dict(zip(card.classes, statistics.class_weights, strict=True))
    for label in (*(score.label for score in scale_of(card).scores), card.default.outcome):
        if label is not None and not weights[label]:
            raise DataError(f"No row has the class {label!r}, so these rows cannot set the points.")


def _with_new_points(card: RuleSet, patterns: Patterns) -> RuleSet:
    scale, (outcomes, per_weight) = scale_of(card), _outcomes(card, patterns)
    given = [GivenBins(card, one, patterns, outcomes[0].weights) for one in card.characteristics]
    groups = [
        [one for one in given if one.label == score.label or not scale.scores[1:]]
        for score in scale.scores
    ]
    starts = [
        Regression(own.intercept, [one.predictor() for one in group])
        for own, group in zip(outcomes, groups, strict=True)
    ]
    fits, scores = fitted_together(starts, outcomes), []
    if scale.cut_off is not None and (adverse := adverse_of(card)) is not None:
        # Only the first fit tells which bins are the best ones, that missing values may not beat.
        worse = 1 if adverse == scale.scores[0].label else -1
        pairs = zip(given, fits[0].predictors, strict=True)
        capped = [one.capped(predictor, worse) for one, predictor in pairs]
        fits = [fits[0]._replace(predictors=capped).fitted(outcomes[0])]
    refitted: dict[int, Rule] = {}
    for score, group, fit in zip(scale.scores, groups, fits, strict=True):
        for one, predictor in zip(group, fit.predictors, strict=True):
            refitted |= one.rules(predictor.weights * per_weight)
        scores.append(replace(score, base=round(score.even + fit.intercept * per_weight)))
    # A rule without conditions adds to every row, which the base now does for it.
    rules = tuple(refitted.get(rule.id, replace(rule, votes=0)) for rule in card.rules)
    return replace(card, rules=rules, scale=replace(scale, scores=tuple(scores)))


def _loss_of(card: RuleSet) -> Loss:
    """Of a card that multiplies."""
    return LOSSES[card.loss] if card.loss else POISSON


def _outcomes(card: RuleSet, patterns: Patterns) -> tuple[list[Outcomes], float]:
    """Each score's outcomes by group, and the points for a weight of 1."""
    scale, weights = scale_of(card), patterns.weights
    offsets = np.zeros(len(weights))
    if scale.multiplies:
        means = patterns.outcomes / weights.clip(1e-300)
        if not (overall := np.average(means, weights=weights)) > 0:
            raise DataError("The amounts of these rows add up to zero, so they set no factors.")
        # As shares of their mean, with weights that leave the ridge next to no say.
        link, offsets = LOG._replace(power=_loss_of(card).power), offsets - math.log(overall)
        precision = weights * _PRECISION * max(len(weights) / weights.sum(), 1)
        return [Outcomes(means / overall, precision, offsets, link)], scale.step / math.log(2)
    if card.is_regression:
        deviation = (card.default.statistics and card.default.statistics.deviation) or 1.0
        means = patterns.outcomes / weights.clip(1e-300) / deviation
        return [Outcomes(means, weights, offsets, IDENTITY)], deviation / scale.step
    labels = [card.classes.index(score.label) for score in scale.scores]
    # Rows of a class that the card never predicts say nothing of its odds.
    is_known = np.isin(patterns.outcomes, [*labels, card.classes.index(card.default.outcome)])
    values = (np.where(patterns.outcomes == at, 1 - NEARLY_NONE, NEARLY_NONE) for at in labels)
    outcomes = [Outcomes(one, weights * is_known, offsets, LOGIT) for one in values]
    return outcomes, scale.step / math.log(2)
