"""The steps of a plan that lead from a scorecard's totals to its number or its probabilities."""

import math
from collections.abc import Sequence
from itertools import pairwise

from rulegen.plan.comments import harmless
from rulegen.plan.operators import CLAMPED, HIGHEST, NOT_NEGATIVE, POWER, POWER_OF_TWO
from rulegen.plan.plan import Answer, Arm, Formula
from rulegen.rules.columns import Kind, Label
from rulegen.rules.curves import NEARLY_IMPOSSIBLE, TIE, CalibrationCurve
from rulegen.rules.expressions import Constant, Expression, Reference, call
from rulegen.rules.operators import ADD, AT_LEAST, BELOW, DIVIDE, EQUAL, MULTIPLY, SUBTRACT
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_DOUBLINGS, Score

# The stages of a calibrated model's formulas.
_UNCALIBRATED, _CALIBRATED, _AVERAGED = 1, 2, 3


def whose(score: Score) -> str:
    return harmless(str(score.label)) + f" in part {score.part}" * bool(score.part)


def predicted_number(rule_set: RuleSet, total: Expression) -> Expression:
    scale = scale_of(rule_set)
    if scale.never_negative:
        total = call(NOT_NEGATIVE, total)
    if scale.is_doubling:
        return _doubled(rule_set, total)
    if scale.points_for_one:
        return call(DIVIDE, total, scale.points_for_one)
    return call(MULTIPLY, total, float(scale.step))


def _doubled(rule_set: RuleSet, points: Expression) -> Expression:
    """2 ^ (points / points that double). It is kept within what a double holds."""
    times: Expression = call(DIVIDE, points, float(scale_of(rule_set).step))
    if rule_set.may_overflow:
        times = call(CLAMPED, times, -float(MOST_DOUBLINGS), float(MOST_DOUBLINGS))
    return call(POWER_OF_TWO, times)


def class_by_points(
    rule_set: RuleSet, totals: list[Reference]
) -> tuple[list[Formula], list[Arm[Answer]]]:
    link = _ClassLink(rule_set, totals)
    return link.formulas, link.by_probability() if link.scale.is_calibrated else link.by_total()


class _ClassLink:
    """Each method adds the `formulas` that its result refers to."""

    def __init__(self, rule_set: RuleSet, totals: list[Reference]) -> None:
        self.rule_set, self.scale, self.totals = rule_set, scale_of(rule_set), totals
        self.formulas: list[Formula] = []

    def by_total(self) -> list[Arm[Answer]]:
        scale, totals = self.scale, self.totals
        if scale.cut_off is None:
            most = self._highest("most_points", totals)
            # The first of the arms that hold is taken, so a tie goes to the first score.
            wins = [(call(EQUAL, total, most), total) for total in totals]
        else:
            most = totals[0]
            wins = [(call(side, most, scale.cut_off), most) for side in (AT_LEAST, BELOW)]
        odds, all_odds = self._odds(scale.parts[0], most, "all_odds")
        classes = self.rule_set.classes
        shares: dict[Label | None, Expression]
        shares = {label: call(DIVIDE, odds.get(label, 0.0), all_odds) for label in classes}
        return [
            Arm(Answer(Constant(label), shares[label], points, (*shares.values(),)), tests=(test,))
            for label, (test, points) in zip(odds, wins, strict=True)
        ]

    def by_probability(self) -> list[Arm[Answer]]:
        """The steps are those that rules/curves.py describes."""
        scale, shares = self.scale, dict[Label | None, Expression]()
        by_part = list(map(self._calibrated, scale.parts))
        for number, (at, *own) in enumerate(zip(scale.parts[0], *by_part, strict=True), 1):
            label = scale.scores[at].label
            mean = call(DIVIDE, call(ADD, *own), float(len(own))) if own[1:] else own[0]
            title = f"The probability of {harmless(str(label))}"
            shares[label] = self._named(f"share_{number}", title, mean, stage=_AVERAGED)
        points = self._highest("most_points", self.totals, _AVERAGED)
        if scale.least_probability is None:
            highest = call(SUBTRACT, call(HIGHEST, *shares.values()), TIE)
            least = self._named("winning_share", "What counts as the highest probability", highest)
            tests = [call(AT_LEAST, share, least) for share in shares.values()]
        else:
            (share,) = shares.values()
            shares[self.rule_set.default.outcome] = call(SUBTRACT, 1.0, share)
            tests = [call(side, share, scale.least_probability) for side in (AT_LEAST, BELOW)]
        every = tuple(shares.get(label, Constant(0.0)) for label in self.rule_set.classes)
        return [
            Arm(Answer(Constant(label), share, points, every), tests=(test,))
            for (label, share), test in zip(shares.items(), tests, strict=True)
        ]

    def _odds(
        self, part: Sequence[int], most: Expression, name: str
    ) -> tuple[dict[Label | None, Expression], Reference]:
        """Each class's odds, and their sum. A class's probability is the one over the other.

        odds = 2 ^ ((total - total at even odds) / points that double the odds)

        A forest's points are shares of certainty instead, so its odds are in proportion to them.
        """
        scale, odds = self.scale, dict[Label | None, Expression]()
        for at in part:
            score, total = scale.scores[at], self.totals[at]
            # Taking the same from all totals changes no probability, and keeps the odds in range.
            is_shifted = part[1:] and self.rule_set.may_overflow
            above = call(SUBTRACT, total, most) if is_shifted else total
            above = call(SUBTRACT, above, float(score.even)) if score.even else above
            if scale.is_shares:
                value: Expression = call(DIVIDE, total, float(scale.step))
            else:
                value = _doubled(self.rule_set, above)
            own = total.name.replace("total", "odds")
            odds[score.label] = self._named(own, f"Odds of {whose(score)}", value)
        if not part[1:]:
            others = call(SUBTRACT, 1.0, *odds.values()) if scale.is_shares else Constant(1.0)
            odds[self.rule_set.default.outcome] = others
        return odds, self._named(name, "The odds of all classes", call(ADD, *odds.values()))

    def _calibrated(self, part: Sequence[int]) -> list[Expression]:
        """The probabilities of one part's scores."""
        scores, totals = [self.scale.scores[at] for at in part], [self.totals[at] for at in part]
        number = scores[0].part or 1
        if any(score.curve and not score.curve.is_of_total for score in scores):
            odds, all_odds = self._odds(part, call(HIGHEST, *totals), f"all_odds_{number}")
        shares: list[Expression] = []
        for score, total in zip(scores, totals, strict=True):
            assert score.curve
            value = total
            if score.curve.of_probability:
                name, share = total.name.replace("total", "raw"), odds[score.label]
                title = f"The uncalibrated probability of {whose(score)}"
                value = self._named(name, title, call(DIVIDE, share, all_odds), stage=_UNCALIBRATED)
            if score.curve.of_log_odds:
                new = self._along_log_odds(score, total, odds)
            else:
                new = _along(score.curve, value)
            name = total.name.replace("total", "calibrated")
            title = f"The calibrated probability of {whose(score)}"
            shares.append(self._named(name, title, new, stage=_CALIBRATED))
        if not (part[1:] and self.scale.is_normalised):
            return shares
        whole = call(ADD, *shares, len(shares) * NEARLY_IMPOSSIBLE)
        total = self._named(f"all_calibrated_{number}", "Their sum, which is never 0", whole)
        return [call(DIVIDE, call(ADD, share, NEARLY_IMPOSSIBLE), total) for share in shares]

    def _along_log_odds(
        self, score: Score, total: Reference, odds: dict[Label | None, Expression]
    ) -> Expression:
        """A power takes the place of a logarithm, which would need a form in every language.

        With x = ln(own / others) and y = y0 + slope * (x - x0):
        e ^ -y = e ^ -y0 * (e ^ x0 * others / own) ^ slope
        """
        assert score.curve
        (start, bottom), (end, top) = score.curve.knots
        first, *more = (value for label, value in odds.items() if label != score.label)
        others = call(ADD, first, *more) if more else first
        against = call(DIVIDE, others, call(ADD, odds[score.label], NEARLY_IMPOSSIBLE))
        held = call(CLAMPED, against, math.exp(-end), math.exp(-start))
        base = self._named(
            total.name.replace("total", "raw"),
            f"The uncalibrated odds against {whose(score)}, as a share of their limit",
            call(MULTIPLY, held, math.exp(start)),
            stage=_UNCALIBRATED,
        )
        power = call(POWER, base, (top - bottom) / (end - start))
        return call(DIVIDE, 1.0, call(ADD, 1.0, call(MULTIPLY, math.exp(-bottom), power)))

    def _highest(self, name: str, totals: Sequence[Reference], stage: int = 0) -> Reference:
        return self._named(name, "The highest total", call(HIGHEST, *totals), Kind.INTEGER, stage)

    def _named(
        self, name: str, title: str, value: Expression, kind: Kind = Kind.NUMBER, stage: int = 0
    ) -> Reference:
        self.formulas.append(Formula(name, title, kind, value, stage))
        return Reference(name)


def _along(curve: CalibrationCurve, value: Reference) -> Expression:
    """y = the first y + the sum over each stretch of: its rise * the share of it that x passes."""
    stretches = [(low, high) for low, high in pairwise(curve.knots) if low[1] != high[1]]
    rises = []
    # A level curve keeps one stretch, so that in SQL a NULL still gives NULL.
    for (start, bottom), (end, top) in stretches or pairwise(curve.knots[:2]):
        passed = call(SUBTRACT, value, start) if start >= 0 else call(ADD, value, -start)
        slope = (top - bottom) / (end - start)
        rises.append(call(MULTIPLY, call(CLAMPED, passed, 0.0, end - start), slope))
    height = call(ADD, curve.knots[0][1], *rises)
    if not curve.in_log_odds:
        return height
    against = call(POWER_OF_TWO, call(DIVIDE, height, -math.log(2)))
    return call(DIVIDE, 1.0, call(ADD, 1.0, against))
