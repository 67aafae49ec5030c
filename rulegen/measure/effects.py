"""What a change of rules does to the rows of a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.logic.differences import is_same_output
from rulegen.logic.table_effect import (
    ActionEffect,
    Change,
    Effect,
    GroupEffect,
    Moved,
    NumberChanges,
)
from rulegen.measure.actions import for_table
from rulegen.measure.assessing import Assessor
from rulegen.measure.catches import ClassCounts
from rulegen.measure.counters import Question, Segmenting
from rulegen.measure.evaluation import ClassEvaluation, NumberEvaluation
from rulegen.measure.options import Measuring
from rulegen.measure.tables import TableCounter, opened
from rulegen.rules.actions import as_classes
from rulegen.rules.columns import Label
from rulegen.rules.record import Sought
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Decisions, decide
from rulegen.rules.withholding import FEWEST_ROWS_TO_LIST
from rulegen.support.arrays import Flags
from rulegen.support.forks import uses_polars
from rulegen.table.options import FileOptions


@uses_polars
def effect_on_table(
    old: RuleSet,
    new: RuleSet,
    data: object,
    file_options: FileOptions,
    target: str | None,
    options: Measuring,
) -> Effect:
    counter = TableCounter(opened(data, file_options))
    # Both are measured against one column, even if only one of them names it.
    targets = (rules.measured_target for rules in (old, new))
    target = target or next((name for name in targets if name and counter.has(name)), None)
    old, new = _for_table(old, new, counter, target, options.find)
    decisions = [decide(rules, counter.rows(rules)) for rules in (old, new)]
    before, after = (one.outcomes for one in decisions)
    changed = before != after
    moves = Counter(zip(before[changed].tolist(), after[changed].tolist(), strict=True))
    changes = [Change(*pair, rows) for pair, rows in moves.most_common()]
    effect = Effect(
        counter.table.n_rows, moves.total(), changes, changed_outputs=_changed_outputs(*decisions)
    )
    has_numbers = old.is_regression and new.is_regression and bool(old.scale or new.scale)
    if has_numbers and not (old.may_not_decide or new.may_not_decide):
        olds, news = (one.prediction for one in decisions)
        extremes = max((olds - news).max(), 0), max((news - olds).max(), 0)
        effect = replace(
            effect, numbers=NumberChanges(*map(float, (olds.mean(), news.mean(), *extremes)))
        )
    weighted = Measuring(weight=options.weight)
    if old.sought and new.sought and old.gives_actions and new.gives_actions:
        flags = np.isin(before, old.sought.actions), np.isin(after, new.sought.actions)
        amount = new.sought.amount or old.sought.amount
        merged = replace(
            as_classes(old),
            protected=tuple(dict.fromkeys((*old.protected, *new.protected))),
            sought=Sought(old.sought.label, amount),
        )
        moves_on = _Moves(Assessor(merged, counter, options), counter, before, after, flags)
        actions = (*old.sought.actions, *new.sought.actions, *old.classes, *new.classes)
        return moves_on.by_action(moves_on.added_to(effect), actions)
    match [Assessor(rules, counter, weighted).assessment().evaluation for rules in (old, new)]:
        case [ClassEvaluation(accuracy=was) as first, ClassEvaluation(accuracy=now) as second]:
            effect = replace(effect, measure="accuracy", old_figure=was, new_figure=now)
            a, b = first.catches, second.catches
            # Of two classes either gives the same AUC, but of more it must be for the same.
            if old.scale and new.scale and a and b and (a.label == b.label or not old.classes[2:]):
                effect = replace(effect, old_auc=a.auc, new_auc=b.auc)
        case [NumberEvaluation(rmse=was), NumberEvaluation(rmse=now)]:
            effect = replace(effect, measure="RMSE", old_figure=was, new_figure=now)
    # The class of interest comes from the old rules' statistics, since an edit drops the new ones'.
    merged = replace(
        old,
        classes=tuple(dict.fromkeys((*old.classes, *new.classes))) if old.classes else (),
        protected=tuple(dict.fromkeys((*old.protected, *new.protected))),
        sought=(new.sought or old.sought) if old.classes else None,
    )
    assessor = Assessor(merged, counter, options)
    label = assessor.label if merged.classes else None
    flags = before == label, after == label
    return _Moves(assessor, counter, before, after, flags).added_to(effect)


def _for_table(
    old: RuleSet, new: RuleSet, counter: TableCounter, target: str | None, find: Label | None
) -> tuple[RuleSet, RuleSet]:
    """If either gives actions, both are to find one class, and each action flags alike."""
    known = next((one.sought for one in (old, new) if one.sought and one.gives_actions), None)
    find = known.label if known and find is None else find
    old, new = (for_table(rules, counter, target, find) for rules in (old, new))
    if not (old.gives_actions or new.gives_actions):
        return old, new
    first, second = (old, new) if old.gives_actions and known in (None, old.sought) else (new, old)
    sought = first.sought
    assert sought
    own = second.sought.actions if second.sought and second.gives_actions else (sought.label,)
    actions = tuple(
        one
        for one in dict.fromkeys((*sought.actions, *own))
        if one in second.classes and (one in sought.actions or one not in first.classes)
    )
    if second.policy.is_ordered and actions:
        second = replace(second, sought=replace(sought, actions=actions), monotone=(), adverse=None)
    return (first, second) if first is old else (second, first)


def _changed_outputs(old: Decisions, new: Decisions) -> dict[str, int]:
    counts = {}
    for name in old.further | new.further:
        before, after = (
            [None if x != x else x for x in one.further[name].tolist()]
            if name in one.further
            else [None] * len(one.positions)
            for one in (old, new)
        )
        counts[name] = len(before) - sum(map(is_same_output, before, after))
    return {name: count for name, count in counts.items() if count}


@dataclass(frozen=True, eq=False)
class _Moves:
    assessor: Assessor
    counter: TableCounter
    before: NDArray[Any]
    after: NDArray[Any]
    # The rows that the old and the new rules flag.
    flags: tuple[Flags, Flags]

    def added_to(self, effect: Effect) -> Effect:
        assessor = self.assessor
        splits = [*filter(None, [assessor.by]), *assessor.protected]
        effect = replace(effect, groups=[group for by in splits for group in self._groups(by)])
        if assessor.rule_set.is_regression:
            return effect
        was, now = self.flags
        return replace(
            effect,
            label=assessor.label,
            newly_flagged=self._moved(now & ~was),
            let_go=self._moved(was & ~now),
        )

    def by_action(self, effect: Effect, actions: Sequence[Label]) -> Effect:
        def figures(action: Label) -> ActionEffect:
            is_old, is_new = self.before == action, self.after == action
            old, new = self._by_row.of_rows(is_old), self._by_row.of_rows(is_new)
            rows = int(is_old.sum()), int(is_new.sum())
            return ActionEffect(action, *rows, old.precision, new.precision, old.amount, new.amount)

        changes = []
        for one in effect.changes:
            catch = self._by_row.of_rows(
                (self.before == one.old_outcome) & (self.after == one.new_outcome)
            )
            changes.append(replace(one, rate=catch.precision, amount=catch.amount))
        return replace(effect, changes=changes, actions=list(map(figures, dict.fromkeys(actions))))

    @cached_property
    def _by_row(self) -> ClassCounts:
        assessor = self.assessor
        rule_set, weight = assessor.rule_set, assessor.options.weight
        actual, known, classes = self.counter.outcomes(rule_set)
        is_case = known & (np.array(classes, dtype=object)[actual] == assessor.label)
        weights = self.counter.weights(rule_set, Question(weight))
        money = self.counter.weights(rule_set, Question(weight, amount=assessor.amount))
        squares = weights**2 if assessor.has_relative_weights else weights
        amounts = money * is_case if assessor.amount and known.any() else None
        return ClassCounts(known.astype(np.float64), weights, weights * is_case, squares, amounts)

    def _moved(self, chosen: Flags) -> Moved:
        rows, catch = np.flatnonzero(chosen), self._by_row.of_rows(chosen)
        actual, known, classes = self.counter.outcomes(self.assessor.rule_set)
        return Moved(
            (rows + 1).tolist(),
            [classes[actual[row]] if known[row] else None for row in rows],
            catch.cases if known.any() else None,
            catch.precision.value if catch.precision else None,
            catch.amount,
        )

    def _groups(self, by: Segmenting) -> list[GroupEffect]:
        rule_set, weight = self.assessor.rule_set, self.assessor.options.weight
        codes, names = self.counter.segments(rule_set, by)
        weights = self.counter.weights(rule_set, Question(weight))
        weights = weights if weight and weights.any() else np.ones(len(codes))
        groups, changed = [], self.before != self.after
        for code, name in enumerate(names):
            inside = codes == code
            group = GroupEffect(by.column, name, int(inside.sum()), int(changed[inside].sum()))
            if rule_set.classes and group.rows >= FEWEST_ROWS_TO_LIST:
                was, now = (flags & inside for flags in self.flags)
                total = weights[inside].sum() or 1
                group = replace(
                    group,
                    newly_flagged=int((now & ~was).sum()),
                    let_go=int((was & ~now).sum()),
                    old_share=float(weights[was].sum() / total),
                    new_share=float(weights[now].sum() / total),
                )
            groups.append(group)
        return groups
