"""Fitting a scorecard: a logistic or linear regression on the bins of a few characteristics.

1. Put each column in fine bins (`classing.py`).
2. Fit a smooth additive model to the outcomes, and keep the columns that clearly predict other rows
   than their own (`smoothing.py`, `significance.py`). If asked, add the pairs of columns that
   interact (`pairs.py`).
3. Choose the cuts, within the limit on size, that bring a card closest to that model
   (`stepwise.py`). `cuts.py` says which are allowed.
4. Fit the bins' weights (`regression.py`), and round them to whole points (`scaling.py`).

Two classes, or a number, need one score. With more classes each has its own. Its bins are chosen to
tell that class from all others, and step 4 then fits the scores against each other.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.learn.amounts.choosing import standardised
from rulegen.learn.finding.additive import LOGIT
from rulegen.learn.points.classing import FineBins, fine_bins
from rulegen.learn.points.cuts import (
    AGAINST_THE_RATES,
    SHARE_AGAINST_THE_RATES,
    Chosen,
    ColumnSplits,
    Size,
)
from rulegen.learn.points.pairs import pairs_for
from rulegen.learn.points.regression import Outcomes, Regression, fitted_together
from rulegen.learn.points.scaling import Scaling
from rulegen.learn.points.smoothing import SmoothModel
from rulegen.learn.points.stepwise import StepwiseSelection
from rulegen.learn.points.wording import bins_of
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.goal import Goal
from rulegen.learn.settings import Settings
from rulegen.learn.tree.cases import Cases
from rulegen.rules.characteristics import Heading
from rulegen.rules.columns import Label
from rulegen.rules.points import scale_of, steps_of, totals_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, matches
from rulegen.support.arrays import Floats, Ints

# A card has at most this many terms times its number of scores, unless `--max-terms` is given. A
# later score may use what an earlier one left. `--max-rules` allows two terms for each bin.
USUAL_TERMS, _TERMS_FOR_A_BIN = 20, 2
# By default a bin has this share of the rows, but from 20 to 200 of them. In a small table a tenth
# of the rows is enough. A small group with a very different outcome is worth a bin, and the smooth
# model shrinks its points.
SHARE_FOR_A_BIN, ROWS_FOR_A_BIN, _ENOUGH_IN_A_SMALL_TABLE = 0.005, (20, 200), 0.1
# Bins are chosen as if the two classes were this much of the way to equally common. Ranking cares
# about all rows, where the likelihood of a rare class cares mostly about the riskiest.
TOWARD_BALANCE = 0.7
# A committee expects bins, so a card for classes has a slope only in place of this many cuts or
# more.
CUTS_FOR_A_SLOPE = 3
# A class may have no row in a fold, and must still have finite odds.
NEARLY_NONE = 1e-9


class _Score(NamedTuple):
    """What is known of one score before any limit on size: its target, and its possible splits.

    The `selection` is for the columns that may have slopes. `noise` is a row's, in weights.
    """

    outcomes: Outcomes
    selection: Callable[[frozenset[FineBins]], StepwiseSelection] | None
    noise: float = 1.0


def least_rows_for_a_bin(settings: Settings, n_rows: int) -> int:
    if settings.min_rows:
        return settings.least_rows(n_rows)
    usual = float(np.clip(SHARE_FOR_A_BIN * n_rows, *ROWS_FOR_A_BIN))
    return math.ceil(min(usual, _ENOUGH_IN_A_SMALL_TABLE * n_rows))


class ScorecardFitter:
    """`labels` are the classes that get a score. `step` is as in `Scale`, if the user has one.

    The points of `kept` rules stay as they are, and their columns get no further bins. If one of
    two classes is `adverse`, a missing value never scores best.
    """

    def __init__(
        self,
        goal: Goal,
        labels: tuple[Label | None, ...],
        kept: RuleSet | None,
        step: float | None,
        adverse: Label | None,
    ) -> None:
        cases = canonical(goal.cases, repeats=not goal.settings.min_rows).as_evidence()
        self._goal, self._labels = replace(goal, cases=cases), labels
        self._scaling, self._adverse = Scaling.of(cases, step, goal.loss), adverse
        self._least_rows = least_rows_for_a_bin(goal.settings, len(cases.weights))
        if not goal.settings.min_rows:
            self._least_rows = max(self._least_rows, math.ceil(self._goal.credible_rows))
        # What the kept rules add to each score, in weights and without the bases: (scores, rows).
        kept_sums = np.zeros((len(labels), len(cases.weights)))
        if kept:
            kept_sums[:] = _points_from(kept, cases).T / self._scaling.per_weight
        self._taken = [
            {c.name for c in one.columns} for one in (kept.characteristics if kept else ())
        ]
        self._columns = self._new(fine_bins(cases, goal.special))
        self._scores = [self._score(*pair) for pair in zip(labels, kept_sums, strict=True)]

    def scorecard(self, most_rules: int | None, most_terms: int | None) -> RuleSet:
        """The new rules alone, with a base that allows for the kept ones. It has no statistics."""
        if most_terms is None:
            most_terms = max(USUAL_TERMS * len(self._labels), _TERMS_FOR_A_BIN * (most_rules or 0))
        limit = allowed = Size(most_terms, math.inf if most_rules is None else most_rules)
        # The text can be longer than the fit expects, as when a pair's cells are written apart.
        while True:
            card = self._card_within(allowed)
            excess = np.subtract((card.n_terms, len(card.rules)), limit).clip(0)
            if not excess.any():
                return card
            allowed = Size(*np.subtract(allowed, excess > 0).clip(0))

    def _new(self, columns: list[FineBins]) -> list[FineBins]:
        return [one for one in columns if set(one.columns) not in self._taken]

    def _score(self, label: Label | None, kept_sums: Floats) -> _Score:
        """Step 2."""
        goal, cases, least_rows = self._goal, self._goal.cases, self._least_rows
        if label is None:
            values, link = standardised(cases, goal.loss)
        else:
            is_case = cases.labels == cases.training.classes.index(label)
            values, link = np.where(is_case, 1 - NEARLY_NONE, NEARLY_NONE), LOGIT
        outcomes = Outcomes(values, cases.weights, kept_sums, link)
        # A column that may only raise one class's score may only lower each other's.
        trends = {one.column: 1 if one.is_up == (one.label == label) else -1 for one in goal.trends}
        model = SmoothModel.of(self._columns, outcomes, least_rows)
        if (goal.settings.max_conditions or 1) > 1:
            free = [one for one in model.effects if one.bins.columns[0] not in trends]
            if pairs := self._new(pairs_for(model, free, least_rows)):
                model = SmoothModel.of([*pairs, *self._columns], outcomes, least_rows)
        soft = model.soft_outcomes()
        worse = 0 if self._adverse is None else 1 if label == self._adverse else -1
        if not (useful := model.useful):
            return _Score(soft, None)
        gradients, hessians = soft.derivatives(model.sums)
        targets = model.sums + gradients / np.maximum(hessians, NEARLY_NONE * soft.weights)
        if link is LOGIT:
            usual = LOGIT.forward(np.asarray(np.average(values, weights=cases.weights)))
            balanced = soft.derivatives(model.sums - TOWARD_BALANCE * usual)[1]
            hessians = balanced * (hessians.sum() / balanced.sum())

        against = AGAINST_THE_RATES
        if link is not LOGIT:
            centred = model.sums - np.average(model.sums, weights=hessians)
            against = max(against, SHARE_AGAINST_THE_RATES * (hessians * centred**2).sum() / 2)

        @cache
        def splits_of(at: int, has_slopes: bool) -> ColumnSplits:
            trend = trends.get(useful[at].bins.columns[0], 0)
            return ColumnSplits(useful[at], outcomes, trend, worse, least_rows, has_slopes, against)

        @cache
        def selection(sloped: frozenset[FineBins]) -> StepwiseSelection:
            # For classes, sharp steps are taken for a policy's own thresholds, and stay as they
            # are.
            may_slope = (one.bins in sloped and not (one.edges and link is LOGIT) for one in useful)
            columns = [splits_of(*pair) for pair in enumerate(may_slope)]
            return StepwiseSelection(columns, hessians * targets, hessians)

        noise = 1.0 if link is LOGIT else math.sqrt(cases.weights.sum() / hessians.sum())
        return _Score(soft, selection, noise)

    def _selected(
        self, score: _Score, limit: Size
    ) -> tuple[dict[ColumnSplits, Chosen], Regression]:
        """Any number may have slopes. For classes, only one that would otherwise take many bins."""
        if score.selection is None:
            return {}, Regression(score.outcomes.intercept, [])
        may_slope = self._goal.settings.slopes and not self._labels[1:]
        if may_slope and self._goal.cases.is_regression:
            return score.selection(frozenset(self._columns)).best(limit)
        chosen, regression = score.selection(frozenset()).best(limit)
        sloped = frozenset(
            splits.bins
            for splits, own in chosen.items()
            if may_slope and splits.bins.line and len(splits.cuts(own)) >= CUTS_FOR_A_SLOPE
        )
        return score.selection(sloped).best(limit) if sloped else (chosen, regression)

    def _card_within(self, limit: Size) -> RuleSet:
        """Steps 3 and 4. Each score in turn takes an equal part of what is left of the limit."""
        choices: list[dict[ColumnSplits, Chosen]] = []
        regressions = []
        for done, score in enumerate(self._scores):
            allowed = Size(*(most / (len(self._scores) - done) for most in limit))
            chosen, regression = self._selected(score, allowed)
            for splits, own in chosen.items():
                limit = Size(*np.subtract(limit, splits.size(own)))
            choices.append(chosen)
            regressions.append(regression)
        regressions = fitted_together(regressions, [score.outcomes for score in self._scores])
        rules, headings, intercepts = [], [], {}
        for label, chosen, regression in zip(self._labels, choices, regressions, strict=True):
            intercepts[label] = regression.intercept
            # The characteristic whose points vary most comes first.
            parts = zip(chosen.items(), regression.predictors, strict=True)
            for (splits, own), one in sorted(
                parts, key=lambda part: -part[1].heights[part[1].bins].var()
            ):
                if bins := bins_of(label, splits, own, one, self._scaling, self._scores[0].noise):
                    rules += bins
                    headings.append(
                        Heading(splits.bins.columns, label if self._labels[1:] else None)
                    )
        return self._scaling.scorecard(rules, headings, intercepts)


def _points_from(card: RuleSet, cases: Cases) -> Ints:
    """The points that the card's rules give, without its bases, as (rows, scores)."""
    pairs = zip(cases.features, cases.codes, strict=True)
    columns = {feature.column.name: feature.decode(codes) for feature, codes in pairs}
    rows = Rows(columns, len(cases.weights)).with_derived(card)
    matched = [matches(rule, rows) for rule in card.rules]
    totals = totals_of(card, matched, steps_of(card, matched, rows.columns), rows.count)
    return totals - np.array([score.base for score in scale_of(card).scores], dtype=np.int64)
