"""The ways to divide one column's fine bins: which are allowed, and how many terms they take."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.learn.finding.additive import LOGIT
from rulegen.learn.points.classing import N_CELLS
from rulegen.learn.points.ramps import Ramps
from rulegen.learn.points.regression import Outcomes, Predictor
from rulegen.learn.points.shapes import directions
from rulegen.learn.points.smoothing import ColumnEffect
from rulegen.support.arrays import Flags, Floats, Ints, sums_by

# The penalties of a split, in nats. They are low, since the smooth model holds little noise. They
# were chosen with its constants. A cut that is not round pays more, for each of its bits.
PER_SPLIT, PER_TERM, PER_DIGIT_BIT = 0.1, 0.03, 0.06
# A slope is harder to read than a cut, and each further one bends a line that may well be straight.
# In a card for a number, a cut pays this too where the column could have a slope. Otherwise a
# staircase of small bins would be cheaper than the one slope that it follows.
PER_SLOPE = 1.0
# A committee expects the bin with the worse bad rate to have the worse points. A cut that breaks
# this, because the other characteristics explain the difference, must gain so many nats more.
# That is far beyond chance, and only strong confounding reaches it.
AGAINST_THE_RATES = 12.0
# A number may be predicted so closely that any trifle gains that much. There a cut in an ordered
# column must also gain this share of what the whole model does.
SHARE_AGAINST_THE_RATES = 0.005

# The numbers of some splits of one column, from the lowest up.
Chosen = tuple[int, ...]


class Size(NamedTuple):
    terms: float
    rules: float


class Options(NamedTuple):
    """For each split, the terms and the penalty of adding it. One that is not allowed costs inf."""

    terms: Floats
    penalties: Floats


class ColumnSplits:
    """The splits of a column. Each adds one weight to the regression, and one bin to the card.

    The slots are put in a line, in the effect's `order`. The first splits are the cuts in that
    line: cut i lies before the place i + 1. Each further split gives a special code, or the missing
    values, points of their own. Without it, those rows are neutral.

    Split i is 1 on the places from `firsts[i]` up to `ends[i]`, less `shares[i]` on all ordinary
    places. Its mean over the rows is then zero, so neutral rows get the points of an average row.
    Its weight must have the sign in `signs`, unless that is 0. A `trend` of 1 or -1 sets the signs.
    `worse` is 1 if more points are adverse, -1 if fewer are, and 0 if neither is known to be.

    If it `has_slopes`, the `ramps` follow those `n_plain` splits. Each range between two
    neighbouring knots or cuts that some ramp covers is then a bin with a slope.
    """

    def __init__(
        self,
        effect: ColumnEffect,
        outcomes: Outcomes,
        trend: int,
        worse: int,
        least_rows: int,
        has_slopes: bool,
        against_the_rates: float,
    ) -> None:
        self.bins, self.order = effect.bins, effect.order
        self._worse, self._least_rows = worse, least_rows
        self._against = against_the_rates if effect.bins.is_ordered else AGAINST_THE_RATES
        bins, n = effect.bins, effect.bins.n_ordinary
        weights, totals = (
            sums_by(bins.slots, values, bins.n_slots)
            for values in (outcomes.weights, outcomes.weights * outcomes.values)
        )
        # These are cumulative sums along the line.
        self._rows, self._weights, self._totals = (
            np.append(0, values[self.order].cumsum()) for values in (bins.rows, weights, totals)
        )
        self._listed = np.append(0, bins.slot_terms[self.order[: len(bins.slot_terms)]].cumsum())
        self.firsts = np.arange(1, bins.n_slots - 1)
        self.ends = np.maximum(self.firsts + 1, n)
        inside = self._weights[self.ends] - self._weights[self.firsts]
        self.shares = inside / (self._weights[n] or 1)
        self.signs = np.zeros(len(self.firsts), dtype=np.int64)
        self.signs[: n - 1] = trend or 1
        if bins.is_ordered and not trend:
            self.signs[: n - 1] = directions(effect.gradients[:n], effect.hessians[:n])
        # Missing values, too, get points only in the direction of their own rate.
        last = len(self.firsts)
        ordinary, missing = self._rates(np.array([0, last]), np.array([n, last + 1]))
        self.signs[-1] = np.sign(missing - ordinary)
        digits = bins.digit_bits * PER_DIGIT_BIT
        if effect.edges:
            digits[~np.isin(self.firsts[: n - 1], effect.edges)] = np.inf
        has_rows = np.minimum(bins.rows[n:-1], self._rows[n]) >= least_rows
        self.penalties = PER_SPLIT + np.append(digits, np.where(has_rows, 0, np.inf))
        # A special code gets its points as soon as its column is on the card.
        self.implied = (n - 1 + np.flatnonzero(has_rows[:-1])).tolist()
        self.n_plain, self.ramps = len(self.firsts), Ramps.none(n)
        if has_slopes and bins.line:
            below, signs = self._rows[: n + 1], self.signs[: n - 1]
            self.ramps = Ramps.of(bins.line, below, bins.digit_bits, signs, least_rows)
            if outcomes.link is not LOGIT and len(self.ramps.lows):
                self.penalties[: n - 1] += PER_SLOPE
        self._add_ramps(weights[:n])
        self.size, self.options = cache(self._size), cache(self._options)

    def _add_ramps(self, weights: Floats) -> None:
        """A ramp, too, is expected to go the way of the rates: from its lower half to its upper."""
        ramps, bits = self.ramps, self.bins.digit_bits
        self.ramp_shapes = ramps.shapes
        firsts, ends = self._ramp_edges = ramps.edges[ramps.lows], ramps.edges[ramps.highs]
        signs, middles = self.signs[firsts - 1], (firsts + ends + 1) // 2
        n = self.bins.n_ordinary
        lower, upper = (
            self._rates(firsts - 1, middles),
            self._rates(middles, np.minimum(ends + 1, n)),
        )
        penalties = PER_SLOPE + PER_DIGIT_BIT * (bits[firsts - 1] + bits[ends - 1])
        penalties += self._against * (signs * (upper - lower) <= 0)
        self.shares = np.append(self.shares, self.ramp_shapes @ weights / (weights.sum() or 1))
        self.signs = np.append(self.signs, signs)
        self.penalties = np.append(self.penalties, penalties)

    def cuts(self, chosen: Chosen) -> list[int]:
        """The places at which the points jump."""
        return [at + 1 for at in chosen if at + 1 < self.bins.n_ordinary]

    def spans(self, chosen: Chosen) -> list[tuple[int, int]]:
        """The places at which each ramp starts and ends."""
        firsts, ends = self._ramp_edges
        ramps = (at - self.n_plain for at in chosen if at >= self.n_plain)
        return [(int(firsts[at]), int(ends[at])) for at in ramps]

    def edges(self, chosen: Chosen) -> list[int]:
        """The places at which the ordinary bins start, and that at which the last one ends."""
        knots = (edge for span in self.spans(chosen) for edge in span)
        return sorted({0, *self.cuts(chosen), *knots, self.bins.n_ordinary})

    def sloped(self, chosen: Chosen) -> list[bool]:
        """Whether each ordinary bin has a slope."""
        spans = self.spans(chosen)
        return [any(a <= edge < b for a, b in spans) for edge in self.edges(chosen)[:-1]]

    def heights_at(self, chosen: Chosen, weights: Floats, places: Ints, values: Floats) -> Floats:
        """The fitted height of these values, each of which is taken to be at its ordinary place."""
        heights: Floats = self._basis(chosen, places, values) @ weights
        return heights

    def _basis(self, chosen: Chosen, places: Ints, values: Floats) -> Floats:
        at, ramps = np.array(chosen), self.ramps
        plain, own = at[at < self.n_plain], at[at >= self.n_plain] - self.n_plain
        places, is_ordinary = places[:, np.newaxis], (places < self.bins.n_ordinary)[:, np.newaxis]
        inside = (self.firsts[plain] <= places) & (places < self.ends[plain])
        along = (values[:, np.newaxis] - ramps.values[ramps.lows[own]]) / ramps.widths[own]
        basis: Floats = np.hstack([inside, along.clip(0, 1) * is_ordinary])
        basis -= self.shares[at] * is_ordinary
        return basis

    def coarse(self, chosen: Chosen) -> list[Ints]:
        """The slots of each bin. The neutral slots are in none, but a special code is named."""
        n = self.bins.n_ordinary
        ordinary = [np.sort(self.order[first:end]) for first, end in pairwise(self.edges(chosen))]
        apart = range(n, n + self.bins.n_special + self._has_missing(chosen))
        return [*ordinary, *(np.array([slot]) for slot in apart)]

    def predictor(self, chosen: Chosen, weights: Floats) -> Predictor:
        """Its last bin is the neutral one. With a slope, each slot is a bin to the regression."""
        coarse, at, values = self.coarse(chosen), list(chosen), np.zeros(self.bins.n_slots)
        if self.spans(chosen) and (line := self.bins.line):
            values[: len(line.means)] = line.means
            slots = np.concatenate(coarse)
            coarse = list(slots[:, np.newaxis])
        bin_of = np.full(self.bins.n_slots, len(coarse))
        for index, slots in enumerate(coarse):
            bin_of[slots] = index
        places = np.argsort(self.order)[[*(slots[0] for slots in coarse), -1]]
        basis = self._basis(chosen, places, values[places])
        found = Predictor(bin_of.take(self.bins.slots), basis, np.diag(self.signs[at]), weights)
        if self._worse and self._has_missing(chosen):
            return found.with_blank_capped(basis[-2], basis[:-2], self._worse)
        return found

    def _has_missing(self, chosen: Chosen) -> bool:
        return self.n_plain - 1 in chosen

    def _size(self, chosen: Chosen) -> Size:
        """A bin of categories lists them all, unless it is the longest, which is ANY OTHER."""
        if not chosen:
            return Size(0, 0)
        bins, edges, has_missing = self.bins, self.edges(chosen), self._has_missing(chosen)
        terms: float = len(self.cuts(chosen)) + sum(self.sloped(chosen))
        if not bins.is_ordered:
            terms = self._listed[-1] - np.diff(self._listed[edges]).max()
        # Each cell of a pair is a rule, even if it has the points of another.
        n_ordinary = N_CELLS if bins.columns[1:] else len(edges) - 1
        n_rules = n_ordinary + bins.n_special + has_missing
        return Size(bins.entry_terms + terms + has_missing, n_rules)

    def _options(self, chosen: Chosen) -> Options:
        """A cut divides the bin from `first` to `end`, and both parts need enough rows."""
        n, last = self.bins.n_ordinary, self.n_plain - 1
        edges, cuts = np.array([0, *self.cuts(chosen), n]), slice(n - 1)
        places, listed = self.firsts[cuts], self._listed
        after = edges.searchsorted(places)
        first, end = edges[after - 1], edges[after]
        terms, penalties = np.ones(len(self.penalties)), self.penalties.copy()
        terms[self.implied], penalties[list(chosen)] = 0, np.inf
        if not chosen and self.signs[last] * self._worse < 0:
            # A missing value may not score best, so it needs a bin with points to stand beside.
            penalties[last] = np.inf
        if not self.bins.is_ordered:
            lengths = np.diff(listed[edges])
            parts = np.maximum(listed[places] - listed[first], listed[end] - listed[places])
            shorter = lengths.max() - np.maximum(parts, np.sort(np.append(lengths, 0))[-2])
            terms[cuts] = np.where(after - 1 == lengths.argmax(), shorter, 0)
        is_small = self._is_too_near(np.array(self.edges(chosen)))
        if len(self.ramps.lows):
            self._add_terms_of_slopes(chosen, terms)
            firsts, ends = self._ramp_edges
            penalties[self.n_plain :][is_small[firsts - 1] | is_small[ends - 1]] = np.inf
        terms += 0 if chosen else self.bins.entry_terms
        left, right = self._rates(first, places), self._rates(places, end)
        rates = np.concatenate([[0], self._rates(edges[:-1], edges[1:]), [0]])
        signs = np.concatenate([[0], self.signs[cuts], [0]])
        is_against = (
            (signs[places] * (right - left) <= 0)
            | (signs[first] * (left - rates[after - 1]) < 0)
            | (signs[end] * (rates[after + 1] - right) < 0)
        )
        penalties[cuts] += np.where(is_small, np.inf, self._against * is_against)
        return Options(terms, penalties + PER_TERM * terms)

    def _is_too_near(self, edges: Ints) -> Flags:
        """For each cut, whether a bin between it and one of the edges would have too few rows."""
        places, rows = np.arange(1, self.bins.n_ordinary), self._rows
        after = edges.searchsorted(places)
        fewest = np.minimum(
            rows[places] - rows[edges[after - 1]], rows[edges[after]] - rows[places]
        )
        is_near: Flags = (fewest < self._least_rows) & (edges[after] != places)
        return is_near

    def _add_terms_of_slopes(self, chosen: Chosen, terms: Floats) -> None:
        """A new edge divides a slope in two, and a ramp gives each flat bin on it a slope."""
        n = self.bins.n_ordinary
        is_edge, is_sloped = np.zeros((2, n + 1), dtype=np.int64)
        is_edge[self.edges(chosen)] = 1
        for first, end in self.spans(chosen):
            is_sloped[first:end] = 1
        divides, flat_bins = is_sloped * (1 - is_edge), (is_edge * (1 - is_sloped)).cumsum()
        firsts, ends = self._ramp_edges
        newly_sloped = 1 - is_sloped[firsts] + flat_bins[ends - 1] - flat_bins[firsts]
        terms[: n - 1] += divides[1:n]
        terms[self.n_plain :] = newly_sloped + divides[firsts] + divides[ends]

    def _rates(self, firsts: Ints, ends: Ints) -> Floats:
        """The mean outcome from each of the first places up to its end."""
        weights = self._weights[ends] - self._weights[firsts]
        rates: Floats = (self._totals[ends] - self._totals[firsts]) / np.maximum(weights, 1e-300)
        return rates
