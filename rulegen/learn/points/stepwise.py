"""Choosing one score's rules: adding, dropping and exchanging them, with all weights refitted.

Each round takes the loss as a parabola around the present fit. Every move is then weighed exactly,
allowing for what the other rules already explain.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.learn.compiled import kernel
from rulegen.learn.derive.bitsets import members
from rulegen.learn.finding.additive import Link
from rulegen.learn.points.candidates import Candidates, Vocabulary
from rulegen.learn.search.grid import Tests, as_array
from rulegen.learn.search.objectives import ROUNDING
from rulegen.support.arrays import Floats

# The share of the limits that each round may fill. Going past them lets a late, better rule in.
ROUNDS = (1.0, 1.3, 1.0, 1.0)
# Each weight is pulled toward zero as by so much curvature.
RIDGE = 0.5
# Missing a rule of several tests is a poor reason to give, so one with negative points counts for
# only this share of what it saves.
NEGATIVE = 0.5
# Exchanges can undo each other by rounding, so a round makes at most so many for each rule.
_MOVES_FOR_A_RULE = 3
# Where a rare outcome is common, Newton's step overshoots. No row's sum moves by more than this.
_LONGEST_STEP = 2.5
# An exchange must gain this share of a rule's price. Smaller ones take time, and follow noise.
_LEAST_GAIN = 0.05


class Room(NamedTuple):
    terms: float
    rules: float


class Sum(NamedTuple):
    """The first of the `weights` is the base, and the others are those of the rules."""

    rules: list[Tests]
    weights: Floats


@dataclass(frozen=True, eq=False)
class Regression:
    """A row's mean is the link's, of its offset plus its sum. Made-up rows are not `real`."""

    vocabulary: Vocabulary
    link: Link
    outcomes: Floats
    sizes: Floats
    offsets: Floats
    real: Floats

    def sums(self, found: Sum) -> Floats:
        sums, grid = np.full(len(self.sizes), found.weights[0]), self.vocabulary.grid
        for rule, weight in zip(found.rules, found.weights[1:], strict=True):
            sums[members(grid.cover(rule, grid.rows.everyone))] += weight
        return sums

    def chosen(self, start: Sum, room: Room, rounds: tuple[float, ...]) -> Sum:
        for share in rounds:
            start = self._round(start, Room(*(math.ceil(share * most) for most in room)), False)
        return start

    def refitted(self, found: Sum, n_steps: int) -> Sum:
        """The same rules, less any whose weight has come to point the wrong way."""
        for _ in range(n_steps):
            found = self._round(found, Room(math.inf, math.inf), True)
        return found

    def _round(self, start: Sum, room: Room, is_fixed: bool) -> Sum:
        sums = self.sums(start)
        means = self.link.to_mean(sums + self.offsets)
        slopes, curvatures = (
            self.sizes * (self.outcomes - means),
            self.sizes * self.link.variance(means),
        )
        figures = np.column_stack([slopes, curvatures, self.real])
        candidates = Candidates(self.vocabulary, start.rules, figures, is_fixed)
        parabola = _Parabola(candidates, start, slopes.sum(), curvatures.sum())
        parabola.settle(room, may_add=not is_fixed)
        rules = [candidates.rule(index) for index in parabola.chosen]
        found = Sum(rules, parabola.weights)
        if (longest := np.abs(self.sums(found) - sums).max()) <= _LONGEST_STEP:
            return found
        known = dict(zip(start.rules, start.weights[1:], strict=True))
        before = np.array([start.weights[0], *(known.get(rule, 0) for rule in rules)])
        share = max(_LONGEST_STEP / longest, 0.5 if is_fixed else 0.3)
        return Sum(rules, before + share * (found.weights - before))

    def facing_up(self, found: Sum) -> Sum:
        """A single test with a negative weight becomes its opposite, unless that is longer."""
        vocabulary, weights, rules = self.vocabulary, found.weights.copy(), list(found.rules)
        grid = vocabulary.grid
        for at, rule in enumerate(rules):
            if weights[at + 1] < 0 and not rule[1:]:
                opposite = vocabulary.opposite(rule[0])
                before, after = vocabulary.terms(as_array([rule[0], opposite]))
                n_rows = self.real[members(grid.cover((opposite,), grid.rows.everyone))].sum()
                if after <= before and n_rows >= vocabulary.least_rows:
                    weights[0] += weights[at + 1]
                    rules[at], weights[at + 1] = (opposite,), -weights[at + 1]
        return Sum(rules, weights)


class _Parabola:
    """`_shared` has a line for the base and each chosen rule, by candidate."""

    def __init__(self, candidates: Candidates, start: Sum, slope: float, curvature: float) -> None:
        self._candidates, self._described = candidates, candidates.described
        self.chosen = list(range(len(start.rules)))
        lines = [self._described.curvatures, *map(candidates.shared_with, self.chosen)]
        self._shared, self._curvature = np.array(lines), curvature
        # With the present weights counted in, a fit starts from zero.
        self._pulls = self._described.pulls + np.einsum("j,jc->c", start.weights, self._shared)
        self._pull = slope + start.weights @ np.append(curvature, lines[0][self.chosen])
        self._banned = np.zeros(len(self._pulls), dtype=np.bool_)
        for index, shared in zip(self.chosen, lines[1:], strict=True):
            self._ban_twins(index, shared)
        self._solve()

    def settle(self, room: Room, may_add: bool) -> None:
        for _ in range(_MOVES_FOR_A_RULE * int(min(room.terms, room.rules) + 1) if may_add else 0):
            self._drop_unfit(room, by_price=True)
            if not self._improve(room):
                break
        self._drop_unfit(room, by_price=may_add)

    def _solve(self) -> None:
        gram = np.column_stack(
            [np.append(self._curvature, self._shared[0, self.chosen]), self._shared[:, self.chosen]]
        )
        gram += np.diag([1e-9, *[RIDGE] * len(self.chosen)])
        self._inverse = np.linalg.inv(gram)
        self.weights = self._inverse @ np.append(self._pull, self._pulls[self.chosen])

    @property
    def _worths(self) -> Floats:
        """What each chosen rule saves beyond its price."""
        saved: Floats = (self.weights**2 / self._inverse.diagonal())[1:] / 2
        saved *= np.where(
            self._described.is_long[self.chosen] & (self.weights[1:] < 0), NEGATIVE, 1
        )
        return saved - self._described.prices[self.chosen]

    def _drop_unfit(self, room: Room, by_price: bool) -> None:
        terms, leans = self._described.terms, self._described.leans
        while self.chosen:
            worths = self._worths / terms[self.chosen]
            is_wrong = leans[self.chosen] * self.weights[1:] < 0
            is_over = terms[self.chosen].sum() > room.terms or len(self.chosen) > room.rules
            if not (is_wrong.any() or is_over or (by_price and worths.min() < 0)):
                return
            weakest = int(is_wrong.argmax() if is_wrong.any() else worths.argmin())
            self._banned[self.chosen[weakest]] = True
            self._drop(weakest)
            self._solve()

    def _improve(self, room: Room) -> bool:
        """Add the rule that is worth most for each term, or else make the best exchange."""
        described, chosen = self._described, self.chosen
        explained = np.zeros_like(self._shared)
        _multiply(self._inverse, self._shared, explained)
        pulls = self._pulls - np.einsum("j,jc->c", self.weights, self._shared)
        rest = described.curvatures + RIDGE - np.einsum("jc,jc->c", explained, self._shared)
        spare = room.terms - described.terms[chosen].sum()
        is_open = ~self._banned & (np.abs(described.leans) <= 1)

        def worths(pulls: Floats, rest: Floats, most_terms: Floats | float) -> Floats:
            fits = is_open & (described.leans * pulls >= 0) & (described.terms <= most_terms)
            saved = pulls**2 / (2 * rest) * np.where(described.is_long & (pulls < 0), NEGATIVE, 1)
            return np.where(fits, saved - described.prices, -np.inf)

        added = worths(pulls, rest, spare) / described.terms
        if len(chosen) < room.rules and added.max(initial=0) > 0:
            self._add(int(added.argmax()))
            return True
        if not chosen:
            return False
        doubts = self._inverse.diagonal()[1:, np.newaxis]
        freed = explained[1:] / doubts
        exchanged = worths(
            pulls + freed * self.weights[1:, np.newaxis],
            rest + freed * explained[1:],
            spare + described.terms[chosen, np.newaxis],
        )
        exchanged -= self._worths[:, np.newaxis]
        place, best = divmod(int(exchanged.argmax()), len(pulls))
        if exchanged[place, best] <= _LEAST_GAIN * described.prices[best]:
            return False
        self._drop(place)
        self._add(best)
        return True

    def _add(self, index: int) -> None:
        self.chosen.append(index)
        self._shared = np.vstack([self._shared, self._candidates.shared_with(index)])
        self._ban_twins(index, self._shared[-1])
        self._solve()

    def _ban_twins(self, index: int, shared: Floats) -> None:
        """A rule with the same rows, or just the others, would only split the ridge with it."""
        curvatures = self._described.curvatures
        apart = curvatures + curvatures[index] - 2 * shared
        self._banned |= np.minimum(apart, self._curvature - apart) < ROUNDING * self._curvature

    def _drop(self, place: int) -> None:
        del self.chosen[place]
        self._shared = np.delete(self._shared, place + 1, axis=0)


@kernel
def _multiply(first: Floats, second: Floats, product: Floats) -> None:
    """numpy would share so small a product among threads, which mostly wait for each other."""
    for line in range(len(first)):
        for inner in range(len(second)):
            factor = first[line, inner]
            for column in range(second.shape[1]):
                product[line, column] += factor * second[inner, column]
