"""Edits that may be worth making. They are chosen on the training rows alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulegen.api.rules import Rules
from rulegen.rules.conditions import Condition, Missing
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Flags
from rulegen.workbench import edits
from rulegen.workbench.figures import BothFigures, Figures
from rulegen.workbench.hand_tree import outcome_for
from rulegen.workbench.rows import Aim, BenchRows

if TYPE_CHECKING:
    from rulegen.workbench.splitting import SplitFinder

# These are judgements. So many of each kind are offered, and a new rule has so many conditions.
_MOST, _MOST_TUNED, _CONDITIONS = 3, 5, 3
# A new rule takes at least this share of the table, and each further condition must raise its rate
# by this factor.
_LEAST_SHARE, _LEAST_LIFT = 0.01, 1.15
# tune runs on about so many training rows at most. Each effect is then measured on all rows.
_ROWS_TO_TUNE_ON = 30_000


class Suggestion(NamedTuple):
    """The rules with one edit, and their totals. `old` and `new` are the rule that it is about.

    A new rule has no `old`, and a dropped one no `new`. With neither, it is all of tune's edits.
    """

    old: Rule | None
    new: Rule | None
    rule_set: RuleSet
    totals: dict[str, BothFigures]


def next_rules(figures: Figures, editable: RuleSet, finder: "SplitFinder") -> Iterator[Suggestion]:
    """Among the rows of ELSE, a group with a high rate. It starts from each of the best splits."""
    left, least = figures.rows_of(DEFAULT_ID), _LEAST_SHARE * figures.whole.training.weight
    seen = set()
    for first in finder.best(left, most=_MOST, least_rows=least):
        tests: list[Condition] = []
        rows, rate, splits = left, -np.inf, [first]
        while splits and len(tests) < _CONDITIONS:
            branches = splits[0].branches
            test, taken, new_rate = _highest(figures.rows, figures.aim, editable, branches, rows, 1)
            if new_rate < rate + abs(rate) * (_LEAST_LIFT - 1) and tests:
                break
            tests, rows, rate = [*tests, test], taken, new_rate
            splits = finder.best(rows, most=1, least_rows=least) if len(tests) < _CONDITIONS else []
        conditions, outcome = edits.intersected(tests), outcome_for(figures, rows)
        if outcome != editable.default.outcome and frozenset(conditions) not in seen:
            seen.add(frozenset(conditions))
            edited = edits.with_rule(editable, conditions, outcome)
            yield _suggestion(figures, None, edited.rules[-1], edited)


def next_conditions(
    figures: Figures, editable: RuleSet, finder: "SplitFinder", rule_id: int
) -> Iterator[Suggestion]:
    """Conditions that would keep the rule's surest rows, and leave its others to later rules."""
    rule, rows = edits.rule_in(editable, rule_id), figures.rows_of(rule_id)
    aim, sign = figures.aim, 1 if is_riskier(figures, rule_id) else -1
    if figures.rows.classes[2:] and not editable.sought and rule.outcome in figures.rows.classes:
        aim, sign = aim._replace(label=rule.outcome), 1
    for split in finder.best(rows, most=_MOST):
        test = _highest(figures.rows, aim, editable, split.branches, rows, sign)[0]
        edited = edits.with_conditions(editable, rule_id, [test])
        yield _suggestion(figures, rule, edits.rule_in(edited, rule_id), edited)


def is_riskier(figures: Figures, rule_id: int) -> bool:
    """Whether the rule's rows have a higher rate than the table, or it has none."""
    rate = figures.by_rule[rule_id].training.rate
    return rate is None or rate >= (figures.whole.training.rate or 0)


def tuning_edits(
    figures: Figures, editable: RuleSet, max_share: float | None
) -> Iterator[Suggestion]:
    """What `tune` does to each rule, from the best edits down, and then all of it together."""
    rows, old = figures.rows, figures.rule_set
    table = rows.training_table
    table = table.keep(
        np.random.default_rng(0).random(table.n_rows) < _ROWS_TO_TUNE_ON / table.n_rows
    )
    options = {name: value for name, value in rows.options.items() if name != "task"}
    options |= {"find": figures.aim.label, "amount": figures.aim.amount, "max_share": max_share}
    tuned = Rules.of(old).tune(table, derive=False, **options)  # type: ignore[arg-type]
    before = {rule.id: rule for rule in old.rules}
    after = {rule.id: replace(rule, statistics=None) for rule in tuned.rules}
    changed = [*dict.fromkeys(edit.rule for edit in (tuned.tuning.edits if tuned.tuning else ()))]
    for rule_id in [one for one in changed if before.get(one) != after.get(one)][:_MOST_TUNED]:
        was, now = before.get(rule_id), after.get(rule_id)
        if was is None and now:
            edited = edits.with_rule(editable, now.conditions, now.outcome)
            now = edited.rules[-1]
        else:
            edited = edits.with_rules(editable, {rule_id: [now] if now else []})
        if (suggestion := _suggestion(figures, was, now, edited)).totals != figures.totals:
            yield suggestion
    if changed[1:]:
        yield _suggestion(figures, None, None, replace(editable, rules=tuple(after.values())))


def _highest(
    table: BenchRows, aim: Aim, editable: RuleSet, tests: list[Condition], rows: Flags, sign: int
) -> tuple[Condition, Flags, float]:
    """The test whose share of these rows has the highest rate, or with a sign of -1 the lowest."""
    parts = [rows & met for met in table.meeting(editable, [[test] for test in tests])]
    (gaps,) = table.meeting(editable, [[Missing(tests[0].column)]])
    if not (gaps & rows & ~table.is_held_out).any():
        # A tree sends missing values down some branch, but a rule needs no word on those it lacks.
        tests = [
            one if isinstance(one, Missing) else replace(one, or_missing=False) for one in tests
        ]
    rates = [sign * (table.sums(aim, one).training.rate or 0) for one in parts]
    best = int(np.argmax(rates))
    return tests[best], parts[best], rates[best]


def _suggestion(
    figures: Figures, old: Rule | None, new: Rule | None, edited: RuleSet
) -> Suggestion:
    return Suggestion(old, new, edited, Figures(figures.rows, edited, figures.aim).totals)
