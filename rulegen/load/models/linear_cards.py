"""A linear model as the bins of a card: for each raw column, what all of its inputs add up to."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models.features import Feature, bound_at
from rulegen.load.models.inputs import ModelInputs
from rulegen.load.models.leaves import column_of, shortest
from rulegen.load.models.model import RawScore, needing_data, refusal
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Condition, Membership, Missing
from rulegen.rules.lines import LinearTerm
from rulegen.rules.spans import Span
from rulegen.support.arrays import is_missing

# A line is measured between the raw values at which an input reaches these. So far apart, the
# rounding of 4-byte floats hardly moves its slope.
_FAR = 1e6
# A function counts as a straight line if it is this near to one, at these shares of that stretch.
_STRAIGHT, _SHARES = 1e-6, np.array([1e-7, 1e-4, 0.1, 0.3, 0.5 - 1e-6, 0.5, 0.5 + 1e-5, 0.9])
# The start of a linear term is near its column's mean, to so many digits of its deviation.
_DIGITS_OF_A_START = 2

Weighted = Sequence[tuple[Feature, float]]


class WeightedBin(NamedTuple):
    """What the rows that meet the `conditions` add to a score's sum, in the model's own units."""

    score: int
    conditions: tuple[Condition, ...]
    value: float
    line: LinearTerm | None = None


class _Line(NamedTuple):
    """An input is slope * (raw value - `zero`) between `low` and `high`, and level beyond them."""

    low: float
    high: float
    slope: float
    zero: float

    def at(self, value: float) -> float:
        return self.slope * (min(max(value, self.low), self.high) - self.zero)


class LinearCard:
    """`sizes` say about how much each column adds to a sum, which sets the worth of a point."""

    def __init__(self, inputs: ModelInputs) -> None:
        model, features, _, storage, sample = inputs
        features = [x.of_boolean() if storage[x.column].is_boolean else x for x in features]
        weights: defaultdict[tuple[int, str], list[tuple[Feature, float]]] = defaultdict(list)
        for at, weight, score in model.coefficients:
            weights[score, features[at].column].append((features[at], weight))
        used = {id(feature) for some in weights.values() for feature, _ in some}
        by_name: defaultdict[str, list[Feature]] = defaultdict(list)
        for feature in (one for one in features if one.table or id(one) in used):
            by_name[feature.column].append(feature)
        self.columns = tuple(column_of(name, by_name[name], storage[name]) for name in storage)
        self.tested = tuple(x for x in self.columns if any(x.name == name for _, name in weights))
        self._lines: dict[int, _Line | None] = {}
        self.bins = [
            one
            for score in range(len(model.bases))
            for column in self.tested
            if (some := weights.get((score, column.name)))
            for one in self._bins(score, column, some)
        ]
        cells = sample.columns() if sample and sample.is_real else {}
        self.sizes = [abs(one.value) for one in self.bins]
        for _, (test, *_), _, line in self.bins if model.output is RawScore.NUMBER else ():
            if line:
                spread = _spread(line, cells.get(test.column), by_name[test.column])
                self.sizes.append(abs(line.rate) * spread)

    def _bins(self, score: int, column: Column, weighted: Weighted) -> Iterator[WeightedBin]:
        """A value for which the library has no answer is left to the neutral bin."""
        is_amount = column.kind is Kind.NUMBER and not column.categories
        yield from (self._of_amounts if is_amount else _of_categories)(score, column, weighted)
        missing = sum(weight * _number(feature.missing) for feature, weight in weighted)
        if missing == missing:
            yield WeightedBin(score, (Missing(column.name),), missing)

    def _of_amounts(self, score: int, column: Column, weighted: Weighted) -> Iterator[WeightedBin]:
        lines = [self._line(feature) for feature, _ in weighted]
        ends = {end for feature, _ in weighted if feature.table is None for end in feature.breaks()}
        ends |= {end for line in lines if line for end in line[:2] if math.isfinite(end)}
        pieces: list[tuple[float, float, float, LinearTerm | None]] = []
        for low, high in pairwise([-math.inf, *sorted(ends), math.inf]):
            inside = high if high < math.inf else math.nextafter(low, high) if ends else 0.0
            sloping = [
                (line, weight)
                for line, (feature, weight) in zip(lines, weighted, strict=True)
                if line and line.low <= low and high <= line.high and not feature.lacks(inside)
            ]
            rate = sum(line.slope * weight for line, weight in sloping)
            term = LinearTerm(rate, _start(sloping[0][0])) if rate else None
            value = 0.0
            for line, (feature, weight) in zip(lines, weighted, strict=True):
                if term and line and (line, weight) in sloping:
                    value += weight * line.slope * (term.start - line.zero)
                elif feature.table is not None or feature.lacks(inside):
                    value += weight * feature.unseen
                else:
                    value += weight * (line.at(inside) if line else _result(feature, inside))
            is_alike = pieces and pieces[-1][2:] == (value, term)
            pieces.append((pieces.pop()[0] if is_alike else low, high, value, term))
        for low, high, value, term in pieces:
            below, above = (x and shortest(x) for x in (bound_at(low, False), bound_at(high, True)))
            test = Span(below, above, missing=False).condition(column.name)
            yield WeightedBin(score, (test,), 0.0 if math.isnan(value) else value, term)

    def _line(self, feature: Feature) -> _Line | None:
        """None for an input that has a list of results."""
        if id(feature) not in self._lines:
            is_listed = feature.table is not None or feature.by_bin is not None
            self._lines[id(feature)] = None if is_listed else _measured(feature)
        return self._lines[id(feature)]


def _of_categories(score: int, column: Column, weighted: Weighted) -> Iterator[WeightedBin]:
    known: Sequence[Any] = (False, True) if column.kind is Kind.BOOLEAN else column.categories
    unseen = sum(weight * feature.unseen for feature, weight in weighted)
    by_value: defaultdict[float, list[Any]] = defaultdict(list)
    for category in known:
        results = ((feature.table or {}).get(category, feature.unseen) for feature, _ in weighted)
        value = sum(weight * x for (_, weight), x in zip(weighted, results, strict=True))
        by_value[value if value == value else 0.0].append(category)
    for value, categories in by_value.items():
        yield WeightedBin(score, (Membership(column.name, tuple(categories)),), value)
    if unseen and unseen == unseen and column.kind is not Kind.BOOLEAN:
        others = (
            Membership(column.name, tuple(known), True) if known else Missing(column.name, True)
        )
        yield WeightedBin(score, (others,), unseen)


def _measured(feature: Feature) -> _Line:
    """Ask the steps for the straight line that they come to. A scaler may clip it at both ends."""
    if not feature.steps:
        return _Line(-math.inf, math.inf, 1.0, 0.0)
    ends = sorted(feature.results(np.clip([-1e300, 1e300], *feature.domain)).tolist())
    least, most = max(ends[0], -_FAR), min(ends[1], _FAR)
    # Of the two ends of the line, this gives the first, and the last value before the second.
    low, high = sorted(feature.last_at_most([least, math.nextafter(most, -math.inf)]))
    values = np.array([low, math.nextafter(high, math.inf), *(low + (high - low) * _SHARES)])
    first, last, *between = feature.results(values).tolist()
    slope = (last - first) / (values[1] - low)
    # The far ends have few digits to spare, so the zero is then measured again from nearby.
    zero = low - first / slope
    if low <= (near := float(np.float32(zero))) <= high:
        zero = near - _result(feature, near) / slope
    expected = slope * (values[2:] - zero)
    if not np.allclose(between, expected, _STRAIGHT, _STRAIGHT * (1 + abs(slope * zero))):
        raise refusal(
            f"A linear model of a curve of {feature.column!r}, such as its logarithm,",
            "Rules have only straight lines and bins. Work out that column before the pipeline, or "
            "put a KBinsDiscretizer in the curve's place.",
        )
    is_clipped = [ends[0] > -_FAR, ends[1] < _FAR][:: -1 if feature.falls else 1]
    return _Line(
        low if is_clipped[0] else -math.inf,
        high if is_clipped[1] else math.inf,
        float(slope),
        float(zero),
    )


def _start(line: _Line) -> float:
    """A round value near which the input is 0. After a StandardScaler, that is the mean."""
    places = _DIGITS_OF_A_START + math.ceil(math.log10(abs(line.slope)))
    return round(line.zero, places) + 0.0


def _spread(line: LinearTerm, cells: Any, features: Sequence[Feature]) -> float:
    """How far a column's values usually lie from the term's start."""
    if cells is not None:
        distances = np.abs(np.array([_number(cell) for cell in cells]) - line.start)
        return float(np.mean(distances[np.isfinite(distances)].tolist() or [0.0]))
    if scaled := next((one for one in features if one.scalings and one.by_bin is None), None):
        return 1 / abs(_measured(scaled).slope)
    raise needing_data(
        f"A linear model does not record how large {features[0].column!r} usually is, and the "
        "worth of a point depends on that."
    )


def _result(feature: Feature, value: float) -> float:
    return float(feature.results(np.array([value]))[0])


def _number(value: Any) -> float:
    return math.nan if is_missing(value) else float(value)
