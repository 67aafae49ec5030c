"""What rules catch of one class, and how well their probabilities rank it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.measure.rates import Rate
from rulegen.measure.tallies import LABELLED, SUMS, Tally, chances_of, said_by
from rulegen.rules.columns import Label
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Floats, Ints

# A scorecard's bands end at these shares of the rows. A rare class lies in the first few.
_BAND_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 2)


@dataclass(frozen=True)
class Catch:
    """Some labelled rows: their `share` of all, and their `cases` of the class.

    `caught` is those cases' share of the class. `lift` is `precision` over the rate of all rows.
    `amount` is the cases' money, and `amount_caught` its share of the class's. All but `rows` are
    weighted. A ratio of nothing is None.
    """

    rows: int
    share: float
    cases: float
    caught: float | None
    precision: Rate | None
    lift: float | None
    amount: float | None
    amount_caught: float | None


@dataclass(frozen=True)
class RuleCatch:
    """A rule that flags: all that it matches `alone`, and what it has `added` to those above it."""

    rule: int
    alone: Catch
    added: Catch
    cumulative: Catch


@dataclass(frozen=True)
class Band:
    """The rows that a `rule` decides, or with a range of `points`, beside their mean probability.

    `cumulative` also has the bands with a higher one, and is a point of the gains chart.
    """

    rule: int | None
    points: tuple[int, int] | None
    probability: float | None
    decided: Catch
    cumulative: Catch


@dataclass(frozen=True)
class Catches:
    """Of the class `label`, whose money is in the column `amount`.

    `flagged` are the rows that are predicted as it. `auc` and `ks` are of its probability or,
    where some rule has no statistics, of the prediction. They are None if the rows have one class.
    """

    label: Label
    amount: str | None
    all_rows: Catch
    flagged: Catch
    rules: list[RuleCatch]
    bands: list[Band]
    auc: float | None
    ks: float | None


class Lines(NamedTuple):
    """By rule. `evidence` sums the squared weights or, if they are counts, the weights."""

    rows: Floats
    weights: Floats
    cases: Floats
    evidence: Floats
    amounts: Floats | None

    @classmethod
    def of(
        cls, tally: Floats, label: int, squares: Floats | None = None, money: Floats | None = None
    ) -> "Lines":
        """Each of the three is a tally's lines: of weights, of their squares, and of amounts."""
        weights = tally[:, SUMS:].sum(axis=1)
        evidence = weights if squares is None else squares[:, SUMS:].sum(axis=1)
        amounts = None if money is None else money[:, SUMS + label]
        return cls(tally[:, LABELLED], weights, tally[:, SUMS + label], evidence, amounts)

    def catch(self, chosen: Sequence[int] | Sequence[bool], of: "Lines | None" = None) -> Catch:
        """Shares are of these lines together or, if they overlap, `of` others that do not."""
        whole, at = of or self, list(chosen)
        weight, cases = float(self.weights[at].sum()), float(self.cases[at].sum())
        amount = None if self.amounts is None else float(self.amounts[at].sum())
        return Catch(
            int(self.rows[at].sum()),
            ratio(weight, whole.weights.sum()) or 0.0,
            cases,
            ratio(cases, whole.cases.sum()),
            self.rate(cases, weight, at),
            ratio(cases * whole.weights.sum(), weight * whole.cases.sum()),
            amount,
            None if whole.amounts is None else ratio(amount or 0, whole.amounts.sum()),
        )

    def rate(self, part: float, whole: float, among: list[int] | list[bool] | slice) -> Rate | None:
        """Uneven weights widen the interval, by Kish's effective number of rows."""
        worth = ratio(self.weights[among].sum(), self.evidence[among].sum()) or 1
        return Rate.of(part * worth, whole * worth)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def rarest(classes: Sequence[Label], sizes: Floats) -> Label:
    """Of those that have rows. On a tie it is the last, as yes is beside no."""
    return classes[::-1][int(np.where(sizes > 0, sizes, np.inf)[::-1].argmin())]


def catches_of(
    rule_set: RuleSet,
    counts: Tally,
    label: Label,
    amount: str | None,
    decided: Lines,
    matched: Lines,
) -> Catches:
    rules, said = rule_set.with_default, said_by(rule_set, counts)
    flagging = [at for at, outcome in enumerate(said) if outcome == label]
    chances = chances_of(rule_set, counts, label)
    scores = np.array(chances or [outcome == label for outcome in said], dtype=np.float64)
    order = np.argsort(-scores, kind="stable").tolist()
    if counts.totals is None:
        bands = [
            Band(
                rules[at].id,
                None,
                chances[at] if chances else None,
                decided.catch([at]),
                decided.catch(order[:count]),
            )
            for count, at in enumerate(order, 1)
        ]
    else:
        labels = [score.label for score in scale_of(rule_set).scores]
        totals = counts.totals[:, labels.index(label) if label in labels else 0]
        bands = _bands_of_totals(order, totals, scores, decided)
    by_rule = [
        RuleCatch(
            rules[at].id,
            matched.catch([at], decided),
            decided.catch([at]),
            decided.catch(flagging[:count]),
        )
        for count, at in enumerate(flagging if counts.totals is None else (), 1)
    ]
    whole, flagged = decided.catch(order), decided.catch(flagging)
    return Catches(label, amount, whole, flagged, by_rule, bands, *_ranking(scores, decided))


def _bands_of_totals(order: list[int], totals: Ints, chances: Floats, lines: Lines) -> list[Band]:
    order = [at for at in order if lines.weights[at]]
    shares = lines.weights[order].cumsum() / lines.weights.sum()
    ends = np.unique(shares.searchsorted(_BAND_ENDS).clip(max=len(order) - 1) + 1).tolist()
    return [
        Band(
            None,
            (int(totals[order[first:end]].min()), int(totals[order[first:end]].max())),
            float(np.average(chances[order[first:end]], weights=lines.weights[order[first:end]])),
            lines.catch(order[first:end]),
            lines.catch(order[:end]),
        )
        for first, end in pairwise([0, *ends])
    ]


def _ranking(scores: Floats, lines: Lines) -> tuple[float | None, float | None]:
    """The area under the ROC curve, and the curve's greatest height above its diagonal."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    cases, others = (np.bincount(ranks, w) for w in (lines.cases, lines.weights - lines.cases))
    if not (cases.any() and others.any()):
        return None, None
    found, alarms = (np.append(0, sums.cumsum() / sums.sum()) for sums in (cases, others))
    return float(np.trapezoid(found, alarms)), float(np.abs(found - alarms).max())
