"""The figures that a validation committee asks of a scorecard, from its counts."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulegen.measure.cards.counts import (
    BAD,
    GOOD,
    ROWS,
    SIZE,
    CardCounts,
    ShownBins,
    bad_class,
    risk_of_a_point,
)
from rulegen.measure.cards.shifts import Sample, Shift, bad_rate, fall_in_gini, stability
from rulegen.measure.catches import ratio
from rulegen.measure.evidence import deciles, divergences, weights_of_evidence
from rulegen.measure.left_out import LeftOut, LeftOutColumn
from rulegen.measure.ranking import Ranking
from rulegen.rules.columns import Label
from rulegen.rules.lines import LinearTerm
from rulegen.rules.points import probabilities_at, scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.sloping import Slope
from rulegen.support.arrays import Floats, Ints, sums_by
from rulegen.support.rates import Rate

# The cut-off table has the totals that approve about these shares. Most lenders approve most rows.
_APPROVED_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


@dataclass(frozen=True)
class BinResult:
    """`rule` is None for the neutral bin, and for a bin that is a sum of overlapping rules.

    `weight_of_evidence` is ln(share of the good / share of the bad), or None if it lacks either.
    `ends` has its points or, on a `slope` in steps, those of its lowest and its highest values.
    """

    bin: str
    rule: int | None
    points: int
    rows: int
    share: float
    bad_rate: float | None
    weight_of_evidence: float | None
    ends: list[int]
    slope: Slope | LinearTerm | None


@dataclass(frozen=True)
class CharacteristicResult:
    """The `information_value` leaves out any bin that has no weight of evidence.

    A linear term has none, since its one bin does not show what it tells.
    """

    name: str
    reason: str | None
    code: str | None
    information_value: float | None
    stability_index: float | None
    bins: list[BinResult]

    @property
    def is_linear(self) -> bool:
        return any(isinstance(one.slope, LinearTerm) for one in self.bins)

    @property
    def has_pure_bins(self) -> bool:
        """Whether some bin has rows of just one class, so that the true value is higher."""
        pure = (one.bad_rate is not None and one.weight_of_evidence is None for one in self.bins)
        return self.information_value is not None and any(pure)


@dataclass(frozen=True)
class CutOff:
    """What happens if a row is approved when its total is `points` or any safer one.

    `bad_rate` is that of the approved rows. `bad_declined` is the share of all bad rows that is
    kept out, and `good_declined` that of the good. The card's own cut-off `is_own`.
    """

    points: int
    approved: float
    bad_rate: float | None
    declined_bad_rate: float | None
    bad_declined: float | None
    good_declined: float | None
    is_own: bool


@dataclass(frozen=True)
class ScoreBand:
    """The totals from `low` to `high`, where None is no limit.

    `predicted` is their mean probability of bad. `stability_index` is their part of the score's.
    """

    low: int | None
    high: int | None
    rows: int
    share: float
    predicted: float | None
    bad_rate: Rate | None
    stability_index: float | None

    def __str__(self) -> str:
        if self.low is None:
            return "any" if self.high is None else f"up to {self.high}"
        if self.high is None:
            return f"from {self.low}"
        return f"{self.low} to {self.high}" if self.low < self.high else str(self.low)


@dataclass(frozen=True)
class CardValidation:
    """A scorecard's figures on a table. Those that need outcomes are None where it has none.

    A bad row is one of the `adverse` class. `predicted` is the mean probability of that.
    `left_out` are the columns that the card does not use, measured on `left_out_sample` rows or, if
    that is None, on all. `shifts` are the tests against the baseline, or else against training.
    """

    adverse: Label
    more_points_are_safer: bool
    rows: int
    ranking: Ranking | None
    bad_rate: Rate | None
    predicted: float | None
    mean_points: float | None
    characteristics: list[CharacteristicResult]
    left_out: list[LeftOutColumn]
    left_out_sample: int | None
    cut_offs: list[CutOff]
    bands: list[ScoreBand]
    shifts: list[Shift]

    @property
    def own_cut_off(self) -> CutOff:
        return next(one for one in self.cut_offs if one.is_own)


class CardTable(NamedTuple):
    """All that is kept of one table. `by_bin` has the lines of each binning."""

    counts: CardCounts
    by_bin: list[Floats]


def band_ends(counts: CardCounts) -> Ints:
    """The highest total of each decile but the last."""
    has_size = counts.by_total[:, SIZE] > 0
    bands = deciles(counts.by_total[has_size, SIZE])
    ends: Ints = counts.totals[has_size][:-1][np.diff(bands) > 0]
    return ends


def score_stability(baseline: CardCounts, counts: CardCounts) -> list[Shift]:
    ends = band_ends(baseline)
    before, now = (
        Sample(_banded(one.by_total, one.totals, ends), one.rows_per_weight)
        for one in (baseline, counts)
    )
    return stability(None, before, now)


def since_baseline(
    card: RuleSet, binnings: list[ShownBins], baseline: CardTable, table: CardTable
) -> list[Shift]:
    sign, both = risk_of_a_point(card), (baseline.counts, table.counts)
    totals = np.union1d(baseline.counts.totals, table.counts.totals)
    old, new = (Sample(_banded(c.by_total, c.totals, totals[:-1]), c.rows_per_weight) for c in both)
    shifts = score_stability(*both) + fall_in_gini(None, old, new, totals * sign)
    shifts += bad_rate(old, new)
    for one, before, now in zip(binnings, baseline.by_bin, table.by_bin, strict=True):
        pair = old._replace(lines=before), new._replace(lines=now)
        risks = sign * np.array([np.mean(each.ends) for each in one.bins])
        shifts += stability(one.name, *pair) + fall_in_gini(one.name, *pair, risks)
    return shifts


def validation_of(
    card: RuleSet,
    binnings: list[ShownBins],
    table: CardTable,
    baseline: CardTable | None,
    shifts: list[Shift],
    left_out: LeftOut,
) -> CardValidation:
    counts, whole, adverse = table.counts, table.counts.whole, bad_class(card)
    indices = {s.characteristic: s.now for s in shifts if s.figure == "stability index"}
    risks = probabilities_at(card, counts.totals[:, np.newaxis])[:, card.classes.index(adverse)]
    # The prediction stands beside the bad rate, so it is of the same rows where there are any.
    weights = counts.by_total[:, [BAD, GOOD] if whole[BAD] + whole[GOOD] else [SIZE]].sum(axis=1)
    return CardValidation(
        adverse,
        risk_of_a_point(card) < 0,
        int(whole[ROWS]),
        counts.ranking(card),
        _rate(whole, counts),
        ratio((risks * weights).sum(), weights.sum()),
        ratio((counts.totals * counts.by_total[:, SIZE]).sum(), whole[SIZE]),
        [
            _characteristic(one, lines, whole, indices.get(one.name))
            for one, lines in zip(binnings, table.by_bin, strict=True)
        ],
        sorted(left_out.columns, key=lambda c: (bool(c.why_not), -(c.information_value or 0))),
        left_out.sample,
        _cut_offs(card, counts),
        _bands(counts, baseline and baseline.counts, np.column_stack([risks * weights, weights])),
        shifts,
    )


def _banded(lines: Floats, totals: Ints, ends: Ints) -> Floats:
    bands = ends.searchsorted(totals)
    return np.column_stack([sums_by(bands, column, len(ends) + 1) for column in lines.T])


def _bad_rate(line: Floats) -> float | None:
    return ratio(line[BAD], line[BAD] + line[GOOD])


def _rate(line: Floats, counts: CardCounts) -> Rate | None:
    bad, good = line[[BAD, GOOD]] * counts.rows_per_weight
    return Rate.of(bad, bad + good)


def _characteristic(
    binning: ShownBins, lines: Floats, whole: Floats, index: float | None
) -> CharacteristicResult:
    woe, parts = weights_of_evidence(lines[:, BAD], lines[:, GOOD])
    bins = [
        BinResult(
            one.text,
            one.rule.id if one.rule else None,
            one.points,
            int(line[ROWS]),
            ratio(line[SIZE], whole[SIZE]) or 0.0,
            _bad_rate(line),
            None if np.isnan(weight) else float(weight),
            one.ends,
            one.rule.slope if one.rule else None,
        )
        for one, line, weight in zip(binning.bins, lines, woe, strict=True)
    ]
    heading, value = binning.heading, float(parts.sum()) if whole[BAD] and whole[GOOD] else None
    reason, code = (heading.reason, heading.code) if heading else (None, None)
    result = CharacteristicResult(binning.name, reason, code, value, index, bins)
    return (
        replace(result, information_value=None, stability_index=None)
        if result.is_linear
        else result
    )


def _cut_offs(card: RuleSet, counts: CardCounts) -> list[CutOff]:
    """From the strictest to the one that approves every row."""
    sign, whole, cut_off = risk_of_a_point(card), counts.whole, scale_of(card).cut_off
    assert cut_off is not None
    # The class of the points is predicted from the cut-off up.
    own = cut_off - 1 if sign > 0 else cut_off
    safest_first = counts.totals[::sign]
    shares = counts.by_total[::sign, SIZE].cumsum() / whole[SIZE]
    nearest = (np.abs(shares - share).round(9).argmin() for share in _APPROVED_SHARES)
    n_own = int((safest_first * sign <= own * sign).sum())
    found = []
    for points in {own, *(int(safest_first[at]) for at in nearest if at + 1 != n_own)}:
        is_approved = counts.totals * sign <= points * sign
        approved, declined = (counts.by_total[at].sum(axis=0) for at in (is_approved, ~is_approved))
        found.append(
            CutOff(
                points,
                float(approved[SIZE] / whole[SIZE]),
                _bad_rate(approved),
                _bad_rate(declined),
                ratio(declined[BAD], whole[BAD]),
                ratio(declined[GOOD], whole[GOOD]),
                points == own,
            )
        )
    return sorted(found, key=lambda one: one.points * sign)


def _bands(counts: CardCounts, baseline: CardCounts | None, expected: Floats) -> list[ScoreBand]:
    """`expected` has, for each total, the weight of bad that the card predicts, and all weight."""
    ends = band_ends(baseline or counts)
    lines, parts = _banded(counts.by_total, counts.totals, ends), [None] * (len(ends) + 1)
    if baseline:
        before = _banded(baseline.by_total, baseline.totals, ends)
        parts = divergences(before[:, SIZE], lines[:, SIZE]).tolist()
    return [
        ScoreBand(
            low,
            high,
            int(line[ROWS]),
            float(line[SIZE] / counts.whole[SIZE]),
            ratio(*predicted),
            _rate(line, counts),
            part,
        )
        for low, high, line, predicted, part in zip(
            [None, *(ends + 1).tolist()],
            [*ends.tolist(), None],
            lines,
            _banded(expected, counts.totals, ends),
            parts,
            strict=True,
        )
    ]
