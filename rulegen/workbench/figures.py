"""How a rule set does on the training rows and on the held-out ones."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.measure.cards.counts import is_binary_card
from rulegen.measure.catches import ratio
from rulegen.measure.ranking import Ranking
from rulegen.rules.actions import as_classes
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.points import scale_of
from rulegen.rules.rule import DEFAULT_ID
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Totals, decide, matches
from rulegen.support.arrays import Flags, Floats
from rulegen.support.threads import using_threads
from rulegen.workbench.rows import Aim, BenchRows, BothSums


class BothFigures(NamedTuple):
    training: float | None
    held_out: float | None


class Figures:
    """The figures of one version of the rules. Each is worked out when it is first asked for.

    Sums over a rule's matches are taken from the version `before`, if they cannot have changed.
    """

    def __init__(
        self, rows: BenchRows, rule_set: RuleSet, aim: Aim, before: "Figures | None" = None
    ) -> None:
        self.rows, self.rule_set, self.aim = rows, rule_set, aim
        self.read = rows.read(rule_set)
        with using_threads():
            self.decisions = decide(rule_set, self.read)
        self._basis = aim, rule_set.columns, rule_set.lets
        self._of_matches: dict[tuple[Condition, ...], BothSums] = (
            before._of_matches if before and before._basis == self._basis else {}
        )

    @cached_property
    def by_rule(self) -> dict[int, BothSums]:
        """By number, the rows that each rule decides or, where rules share rows, matches."""
        rules = self.rule_set.with_default
        if not self.rule_set.policy.is_ordered:
            self._of_matches = {
                rule.conditions: self._of_matches.get(rule.conditions)
                or self.rows.sums(self.aim, self.rows_of(rule.id))
                for rule in rules[:-1]
            }
            others = {DEFAULT_ID: self.rows.sums(self.aim, self.rows_of(DEFAULT_ID))}
            return {rule.id: self._of_matches[rule.conditions] for rule in rules[:-1]} | others
        sums = self.rows.sums_by(self.aim, self.decisions.positions, len(rules), slice(None))
        return {rule.id: one for rule, one in zip(rules, sums, strict=True)}

    @cached_property
    def totals(self) -> dict[str, BothFigures]:
        """For classes: flagged, caught and precision, and where they apply money, accuracy and auc.

        For a number: mae and r2. All but that error are shares of 1.
        """
        parts = (~self.rows.is_held_out, self.rows.is_held_out)
        measure = self._of_numbers if self.rule_set.is_regression else self._of_classes
        training, held_out = (measure(at, np.flatnonzero(part)) for at, part in enumerate(parts))
        return {name: BothFigures(training[name], held_out[name]) for name in training}

    @cached_property
    def whole(self) -> BothSums:
        return self.rows.sums(self.aim, np.ones(self.rows.count, dtype=np.bool_))

    @cached_property
    def answers(self) -> NDArray[Any]:
        """Each row's number, or the position of its class among the rules' own."""
        return self.decisions.prediction if self.rule_set.is_regression else self.decisions.labels

    @cached_property
    def flagged(self) -> Flags:
        sought = self.rule_set.sought
        flagging = sought.actions if sought and self.rule_set.gives_actions else (self.aim.label,)
        flagged: Flags = self.among(flagging) >= 0
        return flagged

    @property
    def is_case(self) -> Flags:
        is_case: Flags = self.rows.terms(self.aim)[1] > 0
        return is_case

    @cached_property
    def wrong(self) -> Flags:
        wrong: Flags = self.among(self.rows.classes) != self.rows.outcomes
        return wrong

    def outcomes_at(self, rows: NDArray[np.intp]) -> list[Label | None]:
        answers = self.answers[rows].tolist()
        if self.rule_set.is_regression:
            return [None if math.isnan(answer) else answer for answer in answers]
        return [(*self.rule_set.classes, None)[answer] for answer in answers]

    def among(self, labels: tuple[Label | None, ...]) -> NDArray[np.intp]:
        """The position of each row's answer among these labels, or -1."""
        positions = [labels.index(one) if one in labels else -1 for one in self.rule_set.classes]
        return np.array([*positions, -1], dtype=np.intp).take(self.answers)

    def rows_of(self, rule_id: int) -> Flags:
        """For a scorecard's base, that is all rows."""
        at = [rule.id for rule in self.rule_set.with_default].index(rule_id)
        if rule_id and isinstance(self.decisions, Totals):
            matched: Flags = self.decisions.matched[at]
            return matched
        if rule_id and not self.rule_set.policy.is_ordered:
            return matches(self.rule_set.rules[at], self.read)
        decided: Flags = self.decisions.positions == at
        return decided

    def rows_to_build_on(self, rule_id: int) -> Flags:
        """The rule's own or, if it has no training rows, all rows."""
        return self.rows_of(rule_id) | (not self.by_rule[rule_id].training.rows)

    def changed_from(self, old: "Figures") -> Flags:
        """The rows that get another answer than they did, or another value for a further output."""
        changed, now, before = (
            self._other_answers(old),
            self.decisions.further,
            old.decisions.further,
        )
        for name in now.keys() | before.keys():
            one, other = (x.get(name, np.full(self.rows.count, None)) for x in (now, before))
            # NaN and None both stand for no value.
            has_value = [(x == x) & np.not_equal(x, np.array(None)) for x in (one, other)]
            changed |= (one != other) & (has_value[0] | has_value[1])
        return changed

    def _other_answers(self, old: "Figures") -> Flags:
        if self.rule_set.is_regression:
            same: Flags = np.isclose(self.answers, old.answers, rtol=1e-12, atol=0, equal_nan=True)
            return ~same
        labels = (*old.rule_set.classes, *self.rule_set.classes)
        changed: Flags = self.among(labels) != old.among(labels)
        return changed

    @cached_property
    def _flagged_sums(self) -> BothSums:
        return self.rows.sums(self.aim, self.flagged)

    def _of_classes(self, part: int, rows: NDArray[np.intp]) -> dict[str, float | None]:
        whole, flagged = self.whole[part], self._flagged_sums[part]
        weights, cases, _ = self.rows.terms(self.aim)
        found = {
            "flagged": ratio(flagged.weight, whole.weight),
            "caught": ratio(flagged.cases, whole.cases),
            "precision": flagged.rate,
        }
        if self.aim.amount:
            found["money"] = ratio(flagged.money, whole.money)
        if not self.rule_set.gives_actions:
            found["accuracy"] = ratio(weights[rows][~self.wrong[rows]].sum(), whole.weight)
        if isinstance(self.decisions, Totals) and is_binary_card(as_classes(self.rule_set)):
            sign = 1 if scale_of(self.rule_set).scores[0].label == self.aim.label else -1
            risks = sign * self.decisions.totals[rows, 0]
            ranking = Ranking.of(risks, cases[rows], weights[rows] - cases[rows])
            found["auc"] = ranking.auc if ranking else None
        return found

    def _of_numbers(self, part: int, rows: NDArray[np.intp]) -> dict[str, float | None]:
        """Rows that get no decision are left out."""
        rows = rows[~np.isnan(self.answers[rows])]
        weights, actual = self.rows.weights[rows], self.rows.outcomes[rows]
        errors: Floats = actual - self.answers[rows]
        mean = ratio((weights * actual).sum(), weights.sum()) or 0
        unexplained = ratio((weights * errors**2).sum(), (weights * (actual - mean) ** 2).sum())
        return {
            "mae": ratio((weights * np.abs(errors)).sum(), weights.sum()),
            "r2": None if unexplained is None else 1 - unexplained,
        }
