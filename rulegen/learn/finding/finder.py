"""From training rows to the few rules that catch most of a class within a limit.

Flagging a row is worth its chance of the class, less a bar. The usual search finds the rules that
are worth most at a given bar, and the bar moves until they nearly meet the limit. `filling` then
meets it exactly.
"""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulegen.learn.derive.bitsets import members
from rulegen.learn.derive.drafts import Drafts
from rulegen.learn.finding.filling import Filler, Flagging, Rules
from rulegen.learn.finding.limits import Limit, limit_of
from rulegen.learn.finding.quota import Quota
from rulegen.learn.finding.risk import Risk
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.exact import draft
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import Bins, Grid, RowSets, bins_by_row
from rulegen.learn.search.insertion import Pool, extended, saving_any
from rulegen.learn.search.lists import Problem, RuleList
from rulegen.learn.search.objectives import COST, Objective
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.prices import Prices
from rulegen.learn.search.selection import DISCOUNT, MOST_ROUNDS
from rulegen.learn.search.smoothing import surveyed
from rulegen.learn.search.term_limit import bracketed
from rulegen.learn.search.tightening import Tightener
from rulegen.rules.columns import Label
from rulegen.support.arrays import Bits

# A bit of rule text must catch this many times the root of all that is within reach, or it may only
# follow noise. With no limit on size, it must also catch the second share of that.
PRICE_OF_NOISE, PRICE_OF_LENGTH = 0.002, 0.0002
# Rules sort rows less well than the models do, so the first bar is this share of the models' own.
FIRST_BAR = 0.85
# A false alarm is never free, even with room to spare: no bar is below this share of the base rate.
LEAST_BAR = 0.2
# The bar moves by this factor until the limit lies between two, and so many are tried in all.
_BAR_STEP, MOST_BARS = 1.3, 6
_UNLIMITED = sys.maxsize


class Found(NamedTuple):
    drafts: Drafts
    worth: float

    @property
    def n_terms(self) -> int:
        return self.drafts.unmeasured().n_terms


class _Flags(Problem):
    """Every rule gives the second class, and the default the first."""

    def listed(self, rules: Rules) -> RuleList:
        listed = super().listed(rules)
        return listed._replace(outcomes=[*(1 for _ in listed.rules), 0])


class _Prepared(NamedTuple):
    """The goal's cases have two classes, of which the second is sought."""

    goal: Goal
    binning: Binning
    bins: Bins
    rows: RowSets
    paths: Paths
    risk: Risk


@dataclass(frozen=True, eq=False)
class Finder:
    """The work on the models is done once, for any number of limits."""

    goal: Goal
    label: Label

    @property
    def is_telling(self) -> bool:
        """Whether anything in the rows tells the class from the others."""
        weights = self.goal.cases.class_weights
        return 0 < weights[self._sought] < weights.sum() and self._prepared.risk.is_telling

    def drafts(self, quota: Quota, most_rules: int | None) -> Drafts:
        """It has no rules if none meets the limit."""
        if not self.is_telling:
            return Drafts([], self._default, self.goal.cases)
        most_terms = self.goal.settings.max_terms
        most_rules = min(n for n in (most_rules, most_terms, _UNLIMITED) if n is not None)
        search = _Search(self._prepared, limit_of(quota, self._prepared.risk), most_rules)
        best = search.best(0)
        if most_terms is not None and best.n_terms > most_terms:
            _, fitting = bracketed(best, search.best, search.prices.rule, most_terms)
            best = max(fitting, key=lambda found: found.worth)
        cases = replace(best.drafts.cases, training=self.goal.cases.training)
        return best.drafts._replace(cases=cases)

    @property
    def _sought(self) -> int:
        return self.goal.cases.training.classes.index(self.label)

    @property
    def _default(self) -> Label:
        """The commonest of the other classes."""
        weights = self.goal.cases.class_weights.copy()
        weights[self._sought] = -1
        return self.goal.cases.training.classes[int(weights.argmax())]

    @cached_property
    def _prepared(self) -> _Prepared:
        cases, settings = self.goal.cases, self.goal.settings
        labels = (cases.labels == self._sought).astype(np.int32)
        training = replace(cases.training, classes=(self._default, self.label), outcomes=labels)
        # The amounts only ride along here, to come out in the new order of the rows.
        amounts = training.amount.values if training.amount else cases.amounts
        cases = replace(cases, training=training, labels=labels, amounts=amounts)
        cases = canonical(cases, repeats=not settings.min_rows)
        amounts, cases = cases.amounts, replace(cases, amounts=np.empty(0)).as_evidence()
        goal, binning, algorithm = self.goal.binned(cases)
        survey = surveyed(binning, algorithm, np.ones(2))
        paths = survey.paths._replace(labels=np.ones_like(survey.paths.labels))
        risk = Risk.of(binning.coarse, survey, amounts)
        return _Prepared(goal, binning, bins_by_row(survey.codes), survey.rows, paths, risk)


class _Search:
    """For one limit. No row is worth flagging below the `_floor`, which is that of a random one."""

    def __init__(self, prepared: _Prepared, limit: Limit, most_rules: int) -> None:
        self._prepared, self._limit, self._most_rules = prepared, limit, most_rules
        risk, cases = prepared.risk, prepared.goal.cases
        values = risk.expected * risk.stakes
        order = np.argsort(-values, kind="stable")
        values, sizes = values[order], risk.sizes[order]
        n_best = min(max(limit.n_within(order), prepared.goal.least_rows), len(order) - 1)
        of_the_rest = (values * sizes)[n_best:].sum() / (sizes[n_best:].sum() or 1)
        self._floor = float(max(of_the_rest, LEAST_BAR * np.average(values, weights=sizes)))
        self._first_bar = max(FIRST_BAR * values[n_best], self._floor)
        in_reach = (values * sizes)[:n_best].sum()
        for_length = PRICE_OF_LENGTH * in_reach if most_rules == _UNLIMITED else 0
        unit = max(PRICE_OF_NOISE * math.sqrt(in_reach), for_length)
        self.prices = Prices.of(cases, unit).wary_of_chance(cases, prepared.binning.rare)

    def best(self, surcharge: float) -> Found:
        """If each term costs so much more."""
        goal, binning, bins, rows, _, risk = self._prepared
        prices = self.prices.surcharged(surcharge)
        grid = Grid.of_bins(binning, bins, rows, prices, goal.directions)
        problem = _Flags(**vars(goal.problem(grid, np.ones((len(bins), 2)))))
        worths = risk.sizes * (risk.chances * risk.stakes - self._floor)
        figures = np.column_stack([worths, self._limit.loads, risk.real > 0])
        filler = Filler(problem, prices, figures, self._limit.slack)
        best = filler.judged(())
        for start in self._starts(problem, filler):
            best = max(best, filler.filled(start, self._most_rules), key=lambda found: found.rank)
            if best.rules:
                break
        default, label = goal.cases.training.classes
        rules = [
            draft([binning.constraint(*test) for test in rule], label, prices)
            for rule in self._by_precision(best.rules, grid)
        ]
        return Found(Drafts(rules, default, goal.cases), best.worth + best.price)

    def _starts(self, problem: Problem, filler: Filler) -> list[Flagging]:
        """The rules at the nearest bar on each side of the limit, with the closer ones first."""
        sizes, pool = self._prepared.risk.sizes, Pool.of(self._prepared.paths, problem)

        def at(bar: float) -> Problem:
            losses = np.array([self._limit.worths(bar) * sizes, bar * sizes])
            return replace(problem, objective=Objective(COST, losses))

        lowest = max(self._first_bar / _BAR_STEP ** (MOST_BARS - 1), self._floor)
        pool = saving_any(at(lowest), pool._replace(prices=pool.prices * DISCOUNT))
        nearest: dict[bool, tuple[float, Flagging]] = {}
        bar, rules = self._first_bar, problem.listed(()).rules
        for _ in range(MOST_BARS):
            at_bar = at(bar)
            listed, tightener = at_bar.listed(rules), Tightener(at_bar)
            for _ in range(MOST_ROUNDS):
                if (room := self._most_rules - len(listed.rules)) > 0:
                    listed = extended(at_bar, listed, pool, room)
                listed = tightener.sweep(listed)
            found = filler.judged(rules := listed.rules)
            nearest[fits := found.slack >= 0] = bar, found
            if len(nearest) == 2:
                bar = math.sqrt(nearest[True][0] * nearest[False][0])
            elif fits and bar <= self._floor:
                break
            else:
                bar = max(bar / _BAR_STEP, self._floor) if fits else bar * _BAR_STEP
        starts = (found for _, found in nearest.values())
        return sorted(starts, key=lambda found: (not found.rules, abs(found.slack)))

    def _by_precision(self, rules: Rules, grid: Grid) -> Rules:
        """Each is the most precise on the real rows that those before it leave."""
        risk, left, ordered = self._prepared.risk, grid.rows.everyone, []

        def precision(covered: Bits) -> float:
            rows = members(covered)
            return float(risk.cases[rows].sum() / risk.real[rows].sum())

        while rules:
            covers = [grid.cover(rule, left) for rule in rules]
            best = int(np.argmax([precision(covered) for covered in covers]))
            ordered.append(rules[best])
            rules, left = rules[:best] + rules[best + 1 :], left ^ covers[best]
        return tuple(ordered)
