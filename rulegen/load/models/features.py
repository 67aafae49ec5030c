"""How a raw column becomes one of a model's inputs, and how a split is traced back to it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.load.models.bisection import (
    ALL_NUMBERS,
    Step,
    as_monotone,
    crossings_near,
    last_passing,
)
from rulegen.load.models.model import NodeSplit
from rulegen.load.models.samples import NEARLY_ZERO, StoredType
from rulegen.rules.conditions import Bound
from rulegen.rules.spans import Span
from rulegen.support.arrays import Floats, is_missing

# The raw values that a split sends one way, and whether that is to the left.
Branch = tuple[Span, bool]


@dataclass(frozen=True, eq=False)
class Feature:
    """One input of a model, as a function of one raw `column`.

    A number goes through `steps`, such as a scaler, which together keep the order of values or, if
    the feature `falls`, reverse it. It `is_curved` if any is not linear. If they end in the number
    of a bin, `by_bin` has each one's result. A category has its result in `table`, or else gets
    `unseen`. So does a number outside the `domain`, as -1 is for a logarithm. A missing cell gets
    `missing`, which may be a text or None until the column is encoded.

    `recorded` is the raw column's type as the steps remember it, and `scalings` has each scaler's
    id with the type that it computes in. `total` is the sum of the training values that its first
    scaler saw, if that recorded it.
    """

    column: str
    missing: Any = math.nan
    steps: tuple[Step, ...] = ()
    table: Mapping[Any, float] | None = None
    unseen: float = math.nan
    recorded: StoredType | None = None
    scalings: tuple[tuple[int, Any], ...] = ()
    total: float | None = None
    is_imputed: bool = False
    by_bin: tuple[float, ...] | None = None
    domain: tuple[float, float] = ALL_NUMBERS
    falls: bool = False
    is_curved: bool = False

    @property
    def is_narrow(self) -> bool:
        """Whether a step computes it in 4-byte floats."""
        return any(dtype == np.float32 for _, dtype in self.scalings)

    def results(self, values: Floats) -> Floats:
        """What the feature is for these amounts."""
        found = self._stepped(values)
        if self.by_bin is not None:
            found = np.take(self.by_bin, np.nan_to_num(found).astype(np.intp))
        return np.where(self.lacks(values), self.unseen, found)

    def lacks(self, values: Any) -> Any:
        """Whether these amounts lie outside its domain."""
        return (values < self.domain[0]) | (values > self.domain[1])

    def _stepped(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step(values)
        return values

    def then(self, step: Step) -> "Feature":
        """Return the feature with one more step applied to its results."""
        known = [self.missing, self.unseen, *(self.by_bin or (self.table or {}).values())]
        missing, unseen, *results = step(np.array(known, dtype=np.float64)).tolist()
        new = replace(self, missing=missing, unseen=unseen)
        if self.table is not None:
            return replace(new, table=dict(zip(self.table, results, strict=True)))
        if self.by_bin is not None:
            return replace(new, by_bin=tuple(results))
        return replace(new, steps=(*self.steps, step))

    def changed(self, change: Callable[[Any], Any]) -> "Feature":
        """Return the feature with a change to each result that is known in advance."""
        return replace(
            self,
            missing=change(self.missing),
            unseen=change(self.unseen),
            table=self.table and {value: change(one) for value, one in self.table.items()},
            by_bin=self.by_bin and tuple(map(change, self.by_bin)),
        )

    def surveyed(self) -> "Feature | None":
        """Return the feature with the domain and the direction of its steps, if they have one."""
        if self.table is not None or self.by_bin is not None:
            return self
        course = as_monotone(lambda x: np.where(self.lacks(x), np.nan, self._stepped(x)))
        if course is None:
            return None
        if course.domain == self.domain:
            return replace(self, falls=course.falls, is_curved=True)
        # The values of an earlier gap may have been filled, and a new gap's would not be.
        if self.domain != ALL_NUMBERS and not math.isnan(self.unseen):
            return None
        return replace(self, **course._asdict(), unseen=math.nan, is_curved=True)

    def in_bins(self, count: int) -> "Feature":
        """Return the feature, whose last step gave the number of a bin."""
        is_listed = self.table is not None or self.by_bin is not None
        return self if is_listed else replace(self, by_bin=tuple(map(float, range(count))))

    def encoded(self, codes: Mapping[Any, float], unseen: float, missing: float) -> "Feature":
        """Return the feature after an encoder that gives these results for its values."""

        def of(value: Any) -> float:
            return missing if is_missing(value) else codes.get(value, unseen)

        if self.table is None and self.by_bin is None:
            return replace(self, missing=of(self.missing), table=codes, unseen=unseen)
        return self.changed(of)

    def of_boolean(self) -> "Feature":
        """The same feature of a column of booleans, which the libraries take for 0 and 1."""
        if self.table is None:
            false, true = self.results(np.array([0.0, 1.0])).tolist()
        else:
            false, true = (self.table.get(value, self.unseen) for value in (False, True))
        return replace(self, steps=(), by_bin=None, table={False: false, True: true}, unseen=false)

    def branches(self, splits: Iterable[NodeSplit]) -> dict[NodeSplit, list[Branch]]:
        """For each split, list the spans of raw values, each with the side that it goes to."""
        distinct = list(dict.fromkeys(splits))
        if self.table is not None:
            return {split: self._by_category(split, self.table) for split in distinct}
        edges = sorted({edge for split in distinct for edge in self._edges(split)})
        crossings = dict(zip(edges, self._crossings(edges), strict=True))
        return {split: self._by_amount(split, crossings) for split in distinct}

    def breaks(self) -> list[float]:
        """The raw amounts just after which it enters another bin, or its domain starts or ends."""
        edges = list(map(float, range(len(self.by_bin or [0]) - 1)))
        pieces = self._pieces(edges, dict(zip(edges, self._crossings(edges), strict=True)))
        return [end for end, _ in pieces if math.isfinite(end)]

    def _by_category(self, split: NodeSplit, table: Mapping[Any, float]) -> list[Branch]:
        usual, missing = split.goes_left(self.unseen), split.goes_left(self.missing)
        others = frozenset(value for value, x in table.items() if split.goes_left(x) != usual)
        return [
            (Span(None, None, others, False, missing != usual), not usual),
            (Span(None, None, others, True, missing == usual), usual),
        ]

    def _by_amount(self, split: NodeSplit, crossings: Mapping[float, list[float]]) -> list[Branch]:
        sides: list[tuple[float, bool]] = []
        for end, result in self._pieces(self._edges(split), crossings):
            goes_left = split.goes_left(result)
            if sides and sides[-1][1] == goes_left:
                sides.pop()
            if end > (sides[-1][0] if sides else -math.inf):
                sides.append((end, goes_left))
        branches = [
            (Span(bound_at(low, False), bound_at(high, True), missing=False), goes_left)
            for (low, _), (high, goes_left) in pairwise([(-math.inf, False), *sides])
        ]
        missing = split.goes_left(self.missing)
        for at, (span, goes_left) in enumerate(branches):
            if goes_left == missing:
                branches[at] = (span._replace(missing=True), goes_left)
                return branches
        return [*branches, (Span(negated=False), missing)]

    def _edges(self, split: NodeSplit) -> list[float]:
        """List the results of the steps just after which the split may change sides."""
        if self.by_bin is not None:
            return list(map(float, range(len(self.by_bin) - 1)))
        sentinel = split.sentinel
        around = (math.nextafter(sentinel[0], -math.inf), sentinel[1]) if sentinel else ()
        if split.codes is None:
            return sorted({split.threshold, *around})
        ends = (math.nextafter(end, -math.inf) for code in split.codes for end in (code, code + 1))
        return sorted({*ends, *around})

    def _pieces(
        self, edges: list[float], crossings: Mapping[float, list[float]]
    ) -> list[tuple[float, float]]:
        """Divide the raw values at the edges. Each piece has its last value, and a result in it."""
        way = -1 if self.falls else 1
        results = (self.by_bin or [*edges, math.inf])[::way]
        pieces = [
            (_without_denormals(end), results[at + turn % 2])
            for at, edge in enumerate(edges[::way])
            for turn, end in enumerate(crossings[edge])
        ]
        pieces.append((math.inf, results[-1]))
        if self.domain == ALL_NUMBERS:
            return pieces
        below = _without_denormals(math.nextafter(self.domain[0], -math.inf))
        last = _without_denormals(self.domain[1])
        inside = ((min(max(end, below), last), result) for end, result in pieces)
        return [(below, self.unseen), *inside, (math.inf, self.unseen)]

    def _crossings(self, edges: list[float]) -> list[list[float]]:
        """For each edge, list the raw values just after which the steps' result passes it."""
        lasts = self.last_at_most(edges)
        if not (self.is_curved and edges):
            return [[last] for last in lasts]
        return crossings_near(lasts, partial(self._is_before, edges), self.scalings[0][1])

    def last_at_most(self, limits: Sequence[float]) -> list[float]:
        """For each limit, find the largest double whose steps give at most that.

        If the feature falls, it is the largest that gives more.

        >>> Feature("x", steps=(lambda x: (x - 10) / 2,)).last_at_most([1.5])
        [13.0]
        """
        return last_passing(partial(self._is_before, limits), len(limits)) if limits else []

    def _is_before(self, limits: Sequence[float], values: Floats) -> Any:
        held = np.nan_to_num(values).clip(*self.domain) if self.is_curved else values
        results = self._stepped(held.ravel()).reshape(values.shape)
        return (results <= np.array(limits)) != self.falls


def _without_denormals(last: float) -> float:
    """The last value below zero, or zero itself, in place of a bound that is nearly zero."""
    if abs(last) >= NEARLY_ZERO:
        return last
    return -math.ulp(0) if last < 0 else 0.0


def bound_at(value: float, inclusive: bool) -> Bound | None:
    return Bound(value, inclusive) if math.isfinite(value) else None
