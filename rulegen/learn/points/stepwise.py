"""Coarse classing of all columns at once, by stepwise regression on their splits.

The loss is replaced by its quadratic approximation at the smooth model. On that, the gain of adding
or dropping a split has a closed form, which allows for refitting all the other weights. Splits are
added up to a little past the limit, and the weakest are dropped again. Then each in turn is taken
out, and stays out if others make better use of its terms.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learn.compiled import kernel
from rulegen.learn.points.cuts import PER_TERM, Chosen, ColumnSplits, Size
from rulegen.learn.points.regression import RIDGE, Regression, slots_by_row
from rulegen.support.arrays import Floats, Ints, starts_of, sums_by

# These constants are judgements. Higher ones take longer, and were measured to gain nothing.

# The limits are first overstepped by this factor, so that a late, better split can get in.
_OVERSHOOT = 1.3
# Each split is reconsidered up to this many times.
_PASSES = 2
# Gains are compared for each term. A split that takes no further term counts as this many.
_FEWEST_TERMS = 0.5


class _Fit(NamedTuple):
    """`weights` are the intercept's, and then the `chosen` splits'. `gain` is net of penalties.

    `cross` has their lines of X'HX, and `inverse` is that of their own part of it.
    """

    chosen: tuple[int, ...]
    by_column: dict[int, Chosen]
    cross: Floats
    inverse: Floats
    weights: Floats
    size: Size
    gain: float


class StepwiseSelection:
    """The splits of all columns are numbered end to end, and so are their places.

    Let X have a column of ones and one for each chosen split, and let H be the rows' hessians. The
    best weights are inverse(X'HX + ridge) X'z, where z = gradient + hessian * smooth model's sum.
    """

    def __init__(self, columns: list[ColumnSplits], z: Floats, hessians: Floats) -> None:
        def joined(values: Iterable[NDArray[Any]]) -> NDArray[Any]:
            return np.concatenate(list(values))

        self._columns, self._hessians = columns, hessians
        offsets = starts_of(np.array([one.bins.n_slots for one in columns]))[:-1]
        self._slots = slots_by_row([one.bins.slots for one in columns], offsets)
        self._order = joined(one.order + at for one, at in zip(columns, offsets, strict=True))
        counts = np.array([len(one.penalties) for one in columns])
        self._starts: list[int] = starts_of(counts).tolist()
        self._owners: list[int] = np.arange(len(columns)).repeat(counts).tolist()
        # Each split's own places, and the ordinary places of its column.
        self._lows = offsets.repeat(counts)
        self._highs = self._lows + np.repeat([one.bins.n_ordinary for one in columns], counts)
        # The sum over a ramp is the difference of two sums too, those of its knots' hinges. They
        # follow the cumulative sums of all places, and are negative so that both subtract alike.
        knots = len(self._order) + 1 + starts_of(np.array([len(c.ramps.edges) for c in columns]))
        parts = list(zip(columns, offsets, knots, strict=False))
        self._firsts = joined(np.append(at + c.firsts, k + c.ramps.lows) for c, at, k in parts)
        self._ends = joined(np.append(at + c.ends, k + c.ramps.highs) for c, at, k in parts)
        self._widths = joined(np.append(np.ones(c.n_plain), c.ramps.widths) for c in columns)
        self._hinges = -joined(one.ramps.hinges.ravel() for one in columns)
        self._hinged_slots = joined(
            at + np.tile(np.arange(c.bins.n_ordinary), len(c.ramps.edges)) for c, at, _ in parts
        )
        lengths = joined(np.full(len(c.ramps.edges), c.bins.n_ordinary) for c in columns)
        self._hinge_starts = starts_of(lengths)[:-1]
        self._shares = joined(one.shares for one in columns)
        self._signs = joined(one.signs for one in columns)
        self._penalties = joined(one.penalties for one in columns)
        self._is_implied = np.zeros(self._starts[-1], dtype=np.bool_)
        for start, one in zip(self._starts, columns, strict=False):
            self._is_implied[[start + at for at in one.implied]] = True
        z_by_slot, by_slot = (
            joined(sums_by(one.bins.slots, values, one.bins.n_slots) for one in columns)
            for values in (z, hessians)
        )
        self._z, self._z_total, self._total = self._by_split(z_by_slot), z.sum(), hessians.sum()
        self._intercept_line = self._by_split(by_slot)
        inside, ordinary = self._inside_and_ordinary(by_slot)
        # This is the diagonal of X'HX + ridge. Only a cut's own places are among the ordinary ones.
        shared = inside * (self._firsts < self._highs)
        self._squares = inside - 2 * self._shares * shared + self._shares**2 * ordinary + RIDGE
        for one, at, end in zip(columns, offsets, self._starts[1:], strict=True):
            centred = one.ramp_shapes - one.shares[one.n_plain :, np.newaxis]
            squares = centred**2 @ by_slot[at : at + one.bins.n_ordinary]
            self._squares[end - len(squares) : end] = squares + RIDGE
        self._line, self._block = cache(self._line_of), cache(self._block_of)

    def best(self, limit: Size) -> tuple[dict[ColumnSplits, Chosen], Regression]:
        """The chosen splits of each column, and their weights."""
        fit = self._grown(self._solved(()), Size(*(most * _OVERSHOOT for most in limit)))
        fit = self._grown(self._pruned(fit, limit), limit)
        for _ in range(_PASSES):
            before = fit
            for split in before.chosen:
                if split in fit.chosen:
                    other = self._grown(self._pruned(self._without(fit, split), limit), limit, fit)
                    fit = other if other.gain > fit.gain + 1e-9 else fit
            if fit is before:
                break
        chosen = {self._columns[column]: own for column, own in fit.by_column.items()}
        weights = np.split(fit.weights[1:], np.cumsum([len(own) for own in chosen.values()]))
        predictors = [
            splits.predictor(own, its)
            for (splits, own), its in zip(chosen.items(), weights, strict=False)
        ]
        return chosen, Regression(float(fit.weights[0]), predictors)

    def _inside_and_ordinary(self, by_slot: Floats) -> tuple[Floats, Floats]:
        below = np.append(0, by_slot[self._order].cumsum())
        if len(self._hinges):
            hinged = np.add.reduceat(self._hinges * by_slot[self._hinged_slots], self._hinge_starts)
            below = np.append(below, hinged)
        inside = (below[self._ends] - below[self._firsts]) / self._widths
        return inside, below[self._highs] - below[self._lows]

    def _by_split(self, by_slot: Floats) -> Floats:
        """From sums by slot to the sums of their products with each split."""
        inside, ordinary = self._inside_and_ordinary(by_slot)
        sums: Floats = inside - self._shares * ordinary
        return sums

    def _block_of(self, column: int) -> Floats:
        """The hessians by any slot, summed over the rows before each place of one column."""
        splits = self._columns[column]
        block = np.zeros((splits.bins.n_slots + 1, len(self._order)))
        _add_pairs(splits.bins.slots, self._slots, self._hessians, block)
        return block[[-1, *splits.order]].cumsum(axis=0)

    def _line_of(self, split: int) -> Floats:
        """The split's line of X'HX, with an entry for every split."""
        column = self._owners[split]
        splits, at, below = self._columns[column], split - self._starts[column], self._block(column)
        if at < splits.n_plain:
            inside = below[splits.ends[at]] - below[splits.firsts[at]]
        else:
            # Summing by parts gives the sum over the ramp from the cumulative sums.
            shape = splits.ramp_shapes[at - splits.n_plain]
            falls = -np.diff(shape, prepend=0, append=0)
            inside = np.einsum("p,ps->s", falls, below[: len(falls)])
        return self._by_split(inside - splits.shares[at] * below[splits.bins.n_ordinary])

    def _solved(self, chosen: tuple[int, ...]) -> _Fit:
        at = np.array(chosen, dtype=np.intp)
        cross = np.array([self._intercept_line, *map(self._line, chosen)])
        gram, sums = np.empty((len(cross), len(cross))), np.empty(len(cross))
        gram[:, 1:], sums[1:] = cross[:, at], self._z[at]
        gram.flat[:: len(gram) + 1] += RIDGE
        gram[1:, 0], gram[0, 0], sums[0] = gram[0, 1:], self._total + 1e-9, self._z_total
        by_column: dict[int, Chosen] = {}
        for split in chosen:
            column = self._owners[split]
            by_column[column] = (*by_column.get(column, ()), split - self._starts[column])
        sizes = [self._columns[column].size(own) for column, own in by_column.items()]
        size = Size(sum(one.terms for one in sizes), sum(one.rules for one in sizes))
        inverse = np.asarray(np.linalg.inv(gram), dtype=np.float64)
        weights = inverse @ sums
        gain = weights @ sums / 2 - self._penalties[at].sum() - PER_TERM * size.terms
        return _Fit(chosen, by_column, cross, inverse, weights, size, gain)

    def _with(self, fit: _Fit, split: int) -> tuple[int, ...]:
        column = self._owners[split]
        implied = (self._starts[column] + at for at in self._columns[column].implied)
        return tuple(sorted({*fit.chosen, split, *implied}))

    def _without(self, fit: _Fit, split: int) -> _Fit:
        """A special code's points go only with the whole of its column."""
        column = self._owners[split]
        if self._is_implied[split]:
            return self._solved(tuple(one for one in fit.chosen if self._owners[one] != column))
        return self._solved(tuple(one for one in fit.chosen if one != split))

    def _grown(self, fit: _Fit, limit: Size, known: _Fit | None = None) -> _Fit:
        """Add the split with the most net gain for each term, for as long as one fits and pays.

        Adding saves gradient² / (2 * hessian), as in a score test. The gradient is taken at the
        present weights, and the hessian without the part that the chosen splits explain. If that
        leads back to a `known` fit, which could grow no further, the search ends there.
        """
        tried: list[int] = []
        while fit.size.rules < limit.rules:
            options = (
                one.options(fit.by_column.get(at, ())) for at, one in enumerate(self._columns)
            )
            terms, penalties = map(np.concatenate, zip(*options, strict=True))
            penalties[tried], penalties[terms > limit.terms - fit.size.terms] = np.inf, np.inf
            gradients, hessians = self._z.copy(), self._squares.copy()
            _take_out_explained(
                fit.weights, fit.inverse, fit.cross, gradients, hessians, np.empty(len(terms))
            )
            gains = gradients**2 / (2 * np.maximum(hessians, RIDGE)) - penalties
            gains[self._signs * gradients < 0] = 0
            best = int((gains / np.maximum(terms, _FEWEST_TERMS)).argmax())
            if gains[best] <= 0:
                break
            if known and self._with(fit, best) == known.chosen:
                return known
            tried.append(best)
            larger = self._pruned(self._solved(self._with(fit, best)))
            if larger.gain > fit.gain and not _is_over(larger.size, limit):
                fit = larger
        return fit

    def _pruned(self, fit: _Fit, limit: Size | None = None) -> _Fit:
        """Drop the splits whose weights have the wrong sign, and the weakest while over the limit.

        Dropping costs weight² / (2 * variance), as in a Wald test.
        """
        while fit.chosen:
            at = list(fit.chosen)
            is_wrong = self._signs[at] * fit.weights[1:] < 0
            if not (is_wrong.any() or (limit and _is_over(fit.size, limit))):
                break
            losses = (fit.weights**2 / fit.inverse.diagonal())[1:] / 2
            if is_wrong.any():
                weakest = np.where(is_wrong, losses, -1).argmax()
            else:
                freed = np.maximum([self._freed(fit, split) for split in at], _FEWEST_TERMS)
                # A special code's split would take its whole column along, so it bears that loss.
                owners = np.take(self._owners, at)
                is_implied = self._is_implied[at]
                losses = np.where(is_implied, np.bincount(owners, losses)[owners], losses)
                weakest = ((losses - self._penalties[at]) / freed).argmin()
            fit = self._without(fit, at[weakest])
        return fit

    def _freed(self, fit: _Fit, split: int) -> float:
        """The terms that dropping the split would save."""
        column = self._owners[split]
        splits, own = self._columns[column], fit.by_column[column]
        rest = tuple(at for at in own if at + self._starts[column] != split)
        return splits.size(own).terms - splits.size(() if self._is_implied[split] else rest).terms


def _is_over(size: Size, limit: Size) -> bool:
    return size.terms > limit.terms or size.rules > limit.rules


@kernel
def _add_pairs(own: Ints, slots: NDArray[np.uint32], hessians: Floats, sums: Floats) -> None:
    """Sum the hessians by one column's slot and each slot of any column."""
    for row in range(len(own)):
        line, hessian = np.uint64(own[row]), hessians[row]
        for column in range(slots.shape[1]):
            sums[line, slots[row, column]] += hessian


@kernel
def _take_out_explained(
    weights: Floats,
    inverse: Floats,
    cross: Floats,
    gradients: Floats,
    hessians: Floats,
    line: Floats,
) -> None:
    """Subtract weights @ cross and diag(cross' @ inverse @ cross) from the two derivatives.

    `line` is room to work in. numpy would share so small a product among threads, which mostly wait
    for each other.
    """
    for first in range(len(cross)):
        for split in range(len(line)):
            line[split] = inverse[first, first] * cross[first, split]
        for second in range(first):
            factor = 2 * inverse[first, second]
            for split in range(len(line)):
                line[split] += factor * cross[second, split]
        for split in range(len(line)):
            gradients[split] -= weights[first] * cross[first, split]
            hessians[split] -= line[split] * cross[first, split]
