"""One characteristic of an existing card, as the regression of `refresh --refit` sees it."""

import math
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

import numpy as np

from rulegen.learn.points.regression import Predictor
from rulegen.learn.points.rounding import Fitted, PointRounding, n_steps
from rulegen.learn.promises.monotone import implied_direction
from rulegen.measure.patterns import Patterns
from rulegen.rules.axes import MISSING, bits_of
from rulegen.rules.characteristics import Characteristic
from rulegen.rules.conditions import Missing
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.sloping import bounds_of, span_of
from rulegen.rules.spelling import as_kind
from rulegen.rules.steps import as_steps
from rulegen.rules.terms import joins_of_slopes
from rulegen.support.arrays import Floats


class GivenBins:
    """The rules' heights are a basis times the regression's weights, of which each rule has one.

    Bins are centred, so that the neutral bin's 0 points are those of an average row. That is not
    done if the neutral bin holds most rows or has a place in a monotone order, since the others are
    then measured against it. A rule that no row meets takes no part in the regression.

    Each step of a slope is a further rule here, and the slope has one more weight, which its steps
    share. A bin that goes on from a slope without a jump keeps doing so, even without rows, and has
    no weight of its own.
    """

    def __init__(
        self, card: RuleSet, characteristic: Characteristic, patterns: Patterns, weights: Floats
    ) -> None:
        self.label, self._given = characteristic.label, characteristic.rules
        self._rounding = PointRounding(scale_of(card).multiplies)
        steps = as_steps(card.rules)
        positions = [at for at, own in enumerate(steps.owners) if own in characteristic.positions]
        self._rules = tuple(steps.rules[at] for at in positions)
        self._owners = [characteristic.positions.index(steps.owners[at]) for at in positions]
        self._met = list(map(patterns.matching, positions))
        sizes = self._sizes = np.array([weights[matched].sum() for matched in self._met])
        # A slope without rows keeps its old points, so no bin can be made to follow it.
        self._continued = {
            at: before
            for at, before in _continued(characteristic).items()
            if all(sizes[one] or not self._given[one].slope for one in (at, before))
        }
        joined = [*self._continued, *self._continued.values()]
        self._is_empty = (sizes[self._owners] == 0) & ~np.isin(self._owners, joined)
        self._is_binned = characteristic.has_few_bins
        self._basis, bins = self._tied(), slice(len(self._given))
        self._old_points = np.array([rule.votes for rule in self._rules], dtype=np.float64)
        self._order = _monotone_order(card, replace(characteristic, rules=self._rules))
        self._is_seen = ~self._order[:, self._is_empty].any(axis=1)
        hold_most = sizes[bins].sum() > weights.sum() / 2 and np.count_nonzero(sizes) > 1
        if self._is_binned and hold_most and self._order.any(axis=1).all():
            self._basis[bins] -= sizes @ self._basis / sizes[bins].sum()
            self._old_points[bins] -= sizes @ self._old_points / sizes[bins].sum()
        self._basis[self._is_empty] = 0

    def _tied(self) -> Floats:
        """The basis before it is centred. A slope's weight is its rise over all of its steps."""
        n_bins, basis = len(self._given), np.eye(len(self._rules))
        for at in range(n_bins):
            steps = [step for step in range(n_bins, len(basis)) if self._owners[step] == at]
            basis[steps] = basis[steps[:1]] / len(steps) if steps else 0
        for at, before in self._continued.items():
            steps = [step for step in range(n_bins, len(basis)) if self._owners[step] == before]
            basis[at] = basis[before] + basis[steps[:1]].sum(axis=0) * n_steps(
                _from_its_bound(self._given[before])
            )
        used: Floats = basis[:, basis.any(axis=0)]
        return used

    def predictor(self) -> Predictor:
        """Each combination of the rules that some rows meet is one bin to the regression."""
        bins = np.zeros(len(self._met[0]), dtype=np.int64)
        for matched in self._met:
            codes = 2 * bins + matched
            bins = (np.bincount(codes) > 0).cumsum()[codes] - 1
        combinations = np.column_stack([np.bincount(bins, matched) > 0 for matched in self._met])
        rises = np.diff(self._order[self._is_seen], axis=0) @ self._basis
        return Predictor(bins, combinations @ self._basis, rises, np.zeros(self._basis.shape[1]))

    def capped(self, fitted: Predictor, worse: int) -> Predictor:
        """A bin for missing values may become the best one only if the card already has it so."""
        is_blank = np.array(
            [one.conditions == (Missing(one.conditions[0].column),) for one in self._rules]
        )
        # With its steps, a bin has the height at its slope's end. Without them, that at its start.
        lines = np.eye(len(is_blank))
        lines[len(self._given) :] = np.equal.outer(self._owners, self._owners)[len(self._given) :]
        basis, risks = lines @ self._basis, worse * lines @ self._old_points
        is_other = ~is_blank & ~self._is_empty
        if not (self._is_binned and (is_blank & ~self._is_empty).any() and is_other.sum() > 1):
            return fitted
        if risks[is_blank].min() < risks[is_other].min():
            return fitted
        return fitted.with_blank_capped(basis[is_blank][0], basis[is_other], worse)

    def rules(self, weights: Floats) -> dict[int, Rule]:
        """By id. An empty bin keeps its old points, but within its monotone neighbours' own."""
        points = np.where(self._is_empty, self._old_points, self._basis @ weights)
        if self._is_binned:
            heights = self._order @ points
            lowest = np.maximum.accumulate(np.where(self._is_seen, heights, -np.inf))
            highest = np.minimum.accumulate(np.where(self._is_seen, heights, np.inf)[::-1])[::-1]
            for at in np.flatnonzero(~self._is_seen).tolist():
                points[self._order[at].argmax()] = np.clip(heights[at], lowest[at], highest[at])
        n_bins = len(self._given)
        steps = dict(zip(self._owners[n_bins:], points[n_bins:].tolist(), strict=True))
        # Each bin must come right after the one that it goes on from.
        order = [at for at in range(n_bins) if at not in self._continued]
        for at, before in self._continued.items():
            order.insert(order.index(before) + 1, at)
        fitted = [self._fitted(at, float(points[at]), steps.get(at, 0.0)) for at in order]
        return {rule.id: rule for rule in self._rounding.bins(fitted)}

    def _fitted(self, at: int, start: float, step: float) -> Fitted:
        rule, size = _from_its_bound(self._given[at]), float(self._sizes[at])
        weight = size if rule.slope else 0.0
        if at in (*self._continued, *self._continued.values()):
            # Even without rows, it must be moved along with the slope that it meets.
            weight = max(size, math.ulp(0))
        one = Fitted(rule, start, start, at in self._continued, weight)
        if not ((slope := rule.stepped_slope) and size):
            return one._replace(end=start + step * n_steps(rule))
        # The rows of all its steps, over its own, are the mean steps that a row takes.
        mean_steps = self._sizes[np.equal(self._owners, at)].sum() / size - 1
        along, unit = float(mean_steps / max(n_steps(rule), 1)), Decimal(repr(slope.each))
        return one._replace(end=start + step * n_steps(rule), along=along, unit=unit)


def _continued(characteristic: Characteristic) -> dict[int, int]:
    """For each bin that goes on from the one below it, where either has a slope, that one's place.

    They are in the order of their values.
    """
    joins = joins_of_slopes(characteristic.rules if characteristic.has_few_bins else ())
    return {above: below for _, (below, above) in sorted(joins.items())}


def _from_its_bound(rule: Rule) -> Rule:
    """The rule with its slope starting at the first step that its bin holds."""
    if (slope := rule.stepped_slope) is None:
        return rule
    start = slope.threshold(slope.steps_within(span_of(rule.conditions))[0])
    return replace(
        rule, slope=replace(slope, start=min(start, bounds_of(span_of(rule.conditions))[0]))
    )


def _monotone_order(card: RuleSet, characteristic: Characteristic) -> Floats:
    """The rules that each stretch of values meets, in the order in which MONOTONE has points rise.

    It has no lines if the characteristic has no such order.
    """
    (name, axis), *others = characteristic.axes.items()
    label = None if card.is_regression else characteristic.label
    monotone = {one.column: one.is_up == (one.label == label) for one in card.monotone}
    if others or not (way := implied_direction(name, monotone, card.derivations)):
        return np.zeros((0, len(characteristic.rules)))
    atoms = bits_of(axis.possible & ~MISSING)
    if axis.column.ordered:
        atoms = list(map(axis.bit_of, axis.column.categories))
    codes = {axis.bit_of(as_kind(one, axis.column.kind)) for one in card.codes_of(name)}
    masks = characteristic.masks(axis)
    met = [[mask >> atom & 1 for mask in masks] for atom in atoms if atom not in codes]
    distinct = [line for before, line in pairwise([None, *met]) if line != before]
    return np.array(distinct, dtype=np.float64).reshape(-1, len(masks))[::way]
