"""One characteristic's rules, from its chosen splits and their fitted weights."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from rulegen.learn.points.classing import ColumnWording
from rulegen.learn.points.cuts import Chosen, ColumnSplits
from rulegen.learn.points.regression import Predictor
from rulegen.learn.points.rounding import Fitted, PointRounding
from rulegen.learn.points.scaling import Scaling
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Bound, Range
from rulegen.rules.rule import Rule
from rulegen.support.arrays import Ints

# The steps of a slope may err by this share of a row's own noise. Each slope then adds at most
# 0.16% to the squared error.
_SHARE_OF_THE_NOISE = 0.04


def bins_of(
    label: Label | None,
    splits: ColumnSplits,
    chosen: Chosen,
    fitted: Predictor,
    scaling: Scaling,
    noise: float,
) -> list[Rule]:
    """Neighbouring bins whose points round alike become one. If all do, there are no rules."""
    rounding, coarse = PointRounding(scaling.multiplies), splits.coarse(chosen)
    n_ordinary, outcome = len(splits.edges(chosen)) - 1, 0.0 if label is None else label
    # The special codes and the missing values come last but for the neutral bin.
    heights = fitted.heights[-1 - len(coarse) : -1] * scaling.per_weight
    points = [rounding.level(height) for height in heights.tolist()]
    bins: list[tuple[Ints, int]] = []
    rules = []
    if splits.spans(chosen):
        tolerance = _SHARE_OF_THE_NOISE * noise * scaling.per_weight
        rules = _with_slopes(splits, chosen, fitted, scaling, tolerance)
        coarse, points, n_ordinary = coarse[n_ordinary:], points[n_ordinary:], 0
    for at, (slots, own) in enumerate(zip(coarse, points, strict=True)):
        if 0 < at < n_ordinary and own == bins[-1][1]:
            slots = np.union1d(bins.pop()[0], slots)
        bins.append((slots, own))
    wording = splits.bins.wording
    rules += [Rule(1, tests, None, own) for slots, own in bins for tests in wording.bins(slots)]
    is_flat = len({(rule.votes, rule.slope) for rule in rules}) == 1
    return [] if is_flat else [replace(rule, outcome=outcome) for rule in rules]


def _with_slopes(
    splits: ColumnSplits, chosen: Chosen, fitted: Predictor, scaling: Scaling, tolerance: float
) -> list[Rule]:
    """The ordinary bins of a number that has a slope."""
    line, wording, edges = splits.bins.line, splits.bins.wording, splits.edges(chosen)
    assert line
    assert isinstance(wording, ColumnWording)
    rounding, name, cuts = (
        PointRounding(scaling.multiplies, tolerance),
        splits.bins.columns[0],
        splits.cuts(chosen),
    )
    uppers = [line.bound(edge) for edge in edges[1:-1]]
    lowers = [Bound(one.value, not one.inclusive) for one in uppers]
    spans = [Range(name, *ends) for ends in zip([None, *lowers], [*uppers, None], strict=True)]
    values = np.array([-np.inf, *(one.value for one in uppers), np.inf], dtype=np.float64)
    starts, ends = (
        splits.heights_at(chosen, fitted.weights, np.array(edges[:-1]), some) * scaling.per_weight
        for some in (values[:-1], values[1:])
    )
    bins, unit = [], line.unit
    for at, (first, last) in enumerate(pairwise(edges)):
        rows, along = splits.bins.rows[first:last], 0.0
        if starts[at] != ends[at]:
            mean = np.average(line.means[first:last], weights=rows)
            along = float((mean - values[at]) / (values[at + 1] - values[at]))
        heights, continues = (float(starts[at]), float(ends[at])), bool(at) and first not in cuts
        rule = Rule(1, (spans[at],), None)
        bins.append(Fitted(rule, *heights, continues, float(rows.sum()), along, unit))
    rules = rounding.bins(bins)
    if len({(rule.votes, rule.slope) for rule in rules}) == 1:
        (tests,) = wording.bins(np.arange(edges[-1]))
        return [replace(rules[0], conditions=tests)]
    joined: list[tuple[Range, Rule]] = []
    for span, rule in zip(spans, rules, strict=True):
        if joined and not (rule.slope or joined[-1][1].slope) and rule.votes == joined[-1][1].votes:
            span = replace(span, low=joined.pop()[0].low)
        joined.append((span, rule))
    return [replace(rule, conditions=wording.without_codes(span)) for span, rule in joined]
