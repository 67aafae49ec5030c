"""From training rows to whole points, by way of the models that `--find` uses."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulegen.learn.finding.additive import ODDS, PLAIN, Link
from rulegen.learn.finding.risk import Risk
from rulegen.learn.points.candidates import Vocabulary
from rulegen.learn.points.stepwise import ROUNDS, Regression, Room, Sum
from rulegen.learn.search.binning import Binning
from rulegen.learn.search.canonical import canonical
from rulegen.learn.search.exact import draft
from rulegen.learn.search.goal import Goal
from rulegen.learn.search.grid import Grid, as_array, bins_by_row
from rulegen.learn.search.prices import RULE_BITS, Prices
from rulegen.learn.search.smoothing import surveyed
from rulegen.learn.tree.cases import Cases
from rulegen.learn.tree.constraints import conditions
from rulegen.learn.tree.features import is_nominal
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Range
from rulegen.rules.points import scale_of, totals_of
from rulegen.rules.policies import POINTS
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale, Score
from rulegen.rules.scoring import Rows, matches
from rulegen.rules.validity import MOST_POINTS
from rulegen.support.arrays import Floats

# The usual scale of a credit score. Even odds lie high enough that totals stay above zero.
POINTS_TO_DOUBLE, EVEN_ODDS = 20.0, 500.0
# A number's points are a power of ten, of which a standard deviation holds at least so many.
_POINTS_IN_A_DEVIATION = 20
# Unless the size is limited, a score has so many terms.
USUAL_TERMS = 20
# More tests in a rule are hard to read, and hardly ever pay.
_MOST_TESTS = 3
# What a bit of rule text must save, in nats, for each doubling of the rows. It is little, since the
# models' chances hold little noise.
PRICE = 0.0003
# A rule is evident if it saves so many nats for each bit. Such rules are sought in these rounds.
EVIDENT_PRICE, EVIDENT_ROUNDS = 0.5, (0.5, 1.3, 1.0)
# The models' guesses come from few trees each, so to beat them a rule pays this many prices.
TO_BEAT_MODELS = 1.6
_NEARLY_NONE = 1e-9
# Newton's steps for the weights, once the rules are chosen.
_FINAL_STEPS = 2


@dataclass(frozen=True, eq=False)
class Scorer:
    """`labels` are the classes that get a score. The points of `kept` rules stay as they are."""

    goal: Goal
    labels: tuple[Label | None, ...]
    kept: RuleSet | None

    def scorecard(self, most_rules: int | None, most_terms: int | None) -> RuleSet:
        """The new rules alone, with a base that allows for the kept ones. It has no statistics."""
        if most_terms is None:
            most_terms = (
                USUAL_TERMS * len(self.labels)
                if most_rules is None
                else _MOST_TESTS * 4 * most_rules
            )
        room = Room(most_terms, most_terms if most_rules is None else most_rules)
        found = self._chosen(room)
        rules = [rule for at, one in enumerate(found) for rule in self._rules(at, one)]
        while (card := self._card(rules, found)).n_terms > most_terms:
            rules.remove(min(rules, key=lambda rule: abs(rule.votes)))
        return card

    @cached_property
    def _prepared(self) -> tuple[Binning, Prices, Grid, list[Risk]]:
        settings = self.goal.settings
        cases = canonical(self.goal.cases, repeats=not settings.min_rows).as_evidence()
        goal, binning, algorithm = self.goal.binned(cases)
        cases = goal.cases
        survey = surveyed(binning, algorithm, np.ones(cases.n_classes))
        classes = cases.training.classes
        places = [1 if label is None else classes.index(label) for label in self.labels]
        risks = [Risk.of(binning.coarse, survey, np.empty(0), place) for place in places]
        prices = Prices.of(cases, PRICE * math.log2(cases.total_weight + 2))
        prices = prices.wary_of_chance(cases, binning.rare)
        grid = Grid.of_bins(
            binning, bins_by_row(survey.codes), survey.rows, prices, goal.directions
        )
        return binning, prices, grid, risks

    def _vocabulary(self, score: int) -> Vocabulary:
        """A trend of one class is the opposite trend of each other."""
        binning, _, grid, _ = self._prepared
        values, trends = np.ones(grid.rows.starts[-1]), self.goal.trends
        for feature, (source, bin_of) in enumerate(
            zip(binning.sources, binning.bins_of, strict=True)
        ):
            if is_nominal(binning.fine.features[source]):
                each = np.where(binning.rare.get(source, False), np.inf, np.ones(len(bin_of)))
                first = grid.rows.starts[feature] + 1
                values[first : first + bin_of.max() + 1] = np.bincount(bin_of, each)
        if trends and trends[0].label != self.labels[score]:
            grid = grid._replace(tariff=grid.tariff._replace(trends=-grid.tariff.trends))
        most_tests = min(self.goal.settings.max_conditions or _MOST_TESTS, _MOST_TESTS)
        return Vocabulary(
            grid, values, most_tests, replace(self.goal, cases=binning.fine).least_rows
        )

    def _chosen(self, room: Room) -> list[Sum]:
        """Each score in turn takes its share of the room, beside the others as they stand."""
        risks, n_scores = self._prepared[3], len(self.labels)
        sums = self._kept_sums.copy()
        found: list[Sum] = []
        outcomes: dict[int, Floats] = {}
        for at, risk in enumerate(risks):
            mean = np.clip(
                np.average(risk.cases > 0, weights=risk.real), _NEARLY_NONE, 1 - _NEARLY_NONE
            )
            usual = 0 if self._is_number else np.log(mean / (1 - mean if n_scores == 1 else 1))
            found.append(Sum([], np.array([usual - np.average(sums[at], weights=risk.real)])))
            sums[at] += found[at].weights[0]
        for at, risk in enumerate(risks):
            regression = self._regression(at, sums)
            share = Room(*(most // (n_scores - at) for most in room))
            if risk.is_telling and min(share):
                best, outcomes[at] = _best(regression, risk, found[at], share, self._spread)
                found[at] = regression.facing_up(best)
            used = sum(
                regression.vocabulary.terms(np.array(rule)).sum() for rule in found[at].rules
            )
            room = Room(room.terms - used, room.rules - len(found[at].rules))
            sums[at] = self._kept_sums[at] + regression.sums(found[at])
        for at in [*range(n_scores)] * min(n_scores, 3):
            regression = self._regression(at, sums)
            regression = replace(regression, outcomes=outcomes.get(at, regression.outcomes))
            found[at] = regression.refitted(found[at], _FINAL_STEPS)
            sums[at] = self._kept_sums[at] + regression.sums(found[at])
        return found

    def _regression(self, score: int, sums: Floats) -> Regression:
        risks = self._prepared[3]
        risk = risks[score]
        # A kept rule cannot be tried on made-up rows, which have only bins.
        sizes, outcomes = risk.real if self.kept else risk.sizes, risk.chances
        if risks[1:]:
            outcomes = outcomes / sum(other.chances for other in risks)
        offsets = self._kept_sums[score]
        if risks[1:]:
            offsets = offsets - np.logaddexp.reduce(np.delete(sums, score, axis=0))
        outcomes = outcomes / self._spread
        link = PLAIN if self._is_number else ODDS
        return Regression(
            self._vocabulary(score), link, outcomes, sizes, offsets, np.sign(risk.real)
        )

    @property
    def _is_number(self) -> bool:
        return self.goal.cases.is_regression

    @cached_property
    def _spread(self) -> float:
        """A number is fitted in its standard deviations."""
        return (self._is_number and float(self._prepared[0].fine.amounts.std())) or 1

    @cached_property
    def _step(self) -> float:
        if self.kept:
            return scale_of(self.kept).step
        if not self._is_number:
            return POINTS_TO_DOUBLE
        outcomes = self.goal.cases.training.outcomes
        finest = max(
            outcomes.std() / _POINTS_IN_A_DEVIATION, np.abs(outcomes).max() / MOST_POINTS * 100
        )
        return float(f"1e{math.floor(math.log10(finest or 1))}")

    @cached_property
    def _points_for_one(self) -> float:
        """For a sum of 1, which is a nat of the odds, or a standard deviation of a number."""
        if not self._is_number:
            return self._step / math.log(2)
        cases = self._prepared[0].fine
        return (float(cases.amounts.std() * np.ptp(cases.training.outcomes)) or 1) / self._step

    @cached_property
    def _kept_sums(self) -> Floats:
        """As (scores, rows), without the bases."""
        binning, _, grid, _ = self._prepared
        sums, cases = np.zeros((len(self.labels), len(grid.bins))), binning.fine
        if self.kept:
            rows = _rows_of(cases)
            totals = totals_of(
                self.kept, [matches(rule, rows) for rule in self.kept.rules], rows.count
            )
            bases = [score.base for score in scale_of(self.kept).scores]
            sums[:, : rows.count] = (totals - bases).T / self._points_for_one
        return sums

    def _rules(self, score: int, found: Sum) -> list[Rule]:
        """The rules of one column stand together, from the column with the most points down."""
        (binning, prices, _, _), label = self._prepared, self.labels[score]
        outcome, rules = 0.0 if label is None else label, []
        for tests, weight in zip(found.rules, found.weights[1:], strict=True):
            drafted = draft([binning.constraint(*test) for test in tests], outcome, prices)
            stated = conditions(drafted.constraints, binning.fine.features)
            if (points := round(weight * self._points_for_one)) and stated:
                rules.append(Rule(1, stated, outcome, points))

        def columns(rule: Rule) -> tuple[str, ...]:
            return tuple(test.column for test in rule.conditions)

        def place(rule: Rule) -> tuple[object, ...]:
            alike = [other for other in rules if columns(other) == columns(rule)]
            test = rule.conditions[0]
            bound = (test.low or test.high) if isinstance(test, Range) else None
            together = -sum(abs(other.votes) for other in alike), rules.index(alike[0])
            return len(rule.conditions) > 1, *together, not bound, bound.value if bound else 0

        return sorted(rules, key=place)

    def _card(self, rules: list[Rule], found: list[Sum]) -> RuleSet:
        training, for_one = self.goal.cases.training, self._points_for_one
        lowest = float(training.outcomes.min()) / self._step if self._is_number else EVEN_ODDS
        even = 0.0 if self._is_number else EVEN_ODDS
        scores = tuple(
            Score(label, round(lowest + one.weights[0] * for_one), even)
            for label, one in zip(self.labels, found, strict=True)
        )
        others = [label for label in training.classes if label not in self.labels]
        return RuleSet(
            tuple(replace(rule, id=number) for number, rule in enumerate(rules, 1)),
            Rule(DEFAULT_ID, (), (*others, *training.classes, 0.0)[0]),
            training.columns,
            training.classes,
            training.target,
            POINTS,
            target_markers=training.target_markers,
            scale=Scale(scores, self._step, round(EVEN_ODDS) if others else None),
        )


def _best(
    taught: Regression, risk: Risk, start: Sum, room: Room, spread: float
) -> tuple[Sum, Floats]:
    """The rules, and the means that they were fitted to.

    Smooth models blur a sharp step, and can miss a small pair of tests. So the rules that the real
    rows prove by themselves are taken as they are, if they predict better than the models do.
    """
    vocabulary, actual = taught.vocabulary, risk.cases / risk.real.clip(1e-300) / spread
    dear = vocabulary.grid.repriced(EVIDENT_PRICE * RULE_BITS / vocabulary.grid.tariff.rule)
    on_real = replace(
        taught, vocabulary=replace(vocabulary, grid=dear), outcomes=actual, sizes=risk.real
    )
    evident = on_real.refitted(on_real.chosen(start, room, EVIDENT_ROUNDS), 1)
    means, judged = (
        taught.link.to_mean(taught.sums(evident) + taught.offsets),
        slice(len(risk.unseen)),
    )
    ours, theirs = (
        _loss(actual[judged], guess, risk.real[judged], taught.link)
        for guess in (means[judged], risk.unseen / spread)
    )
    price = dear.prices(as_array([test for rule in evident.rules for test in rule])).sum()
    if evident.rules and ours + TO_BEAT_MODELS * price < theirs:
        return evident, means
    return taught.chosen(evident, room, ROUNDS), taught.outcomes


def _loss(actual: Floats, means: Floats, weights: Floats, link: Link) -> float:
    """In nats, up to a constant."""
    if link is PLAIN:
        return float(
            weights.sum() / 2 * np.log((weights * (actual - means) ** 2).sum() + _NEARLY_NONE)
        )
    likelihoods = np.where(actual > 0, means, 1 - means).clip(_NEARLY_NONE)
    return float(-(weights * np.log(likelihoods)).sum())


def _rows_of(cases: Cases) -> Rows:
    pairs = zip(cases.features, cases.codes, strict=True)
    columns = {feature.column.name: feature.decode(codes) for feature, codes in pairs}
    return Rows(columns, len(cases.weights))
