"""All of `evaluate` for one table: the rules' figures, a scorecard's, and a baseline beside them.

A baseline is counted first and by itself, since it may lie in a file while the table is in an
engine. It then takes the place of the statistics that the rules were saved with.
"""

from dataclasses import replace
from typing import NamedTuple

from rulegen.measure.actions import for_table
from rulegen.measure.assessing import Assessment, Assessor
from rulegen.measure.cards.counts import bad_class, binnings_of, is_binary_card, lines_by_bin
from rulegen.measure.cards.shifts import judged, since_training
from rulegen.measure.cards.validation import CardTable, since_baseline, validation_of
from rulegen.measure.counters import Counter, markers_of
from rulegen.measure.drift import is_training_table
from rulegen.measure.evaluation import ClassEvaluation, Evaluation, of_actions
from rulegen.measure.left_out import LeftOut, LeftOutColumn
from rulegen.measure.options import Measuring
from rulegen.measure.overlaps import with_overlaps
from rulegen.measure.tallies import ROWS, Counted, measured
from rulegen.rules.actions import as_classes
from rulegen.rules.columns import Column, Kind
from rulegen.rules.rule import Statistics
from rulegen.rules.ruleset import RuleSet


class Baseline(NamedTuple):
    """`rule_set` has the baseline's statistics. `columns` are the target and weight that it has.

    `given` is the rules as they were set for that table, with any actions.
    """

    evaluation: Evaluation
    rule_set: RuleSet
    card: CardTable | None
    columns: set[str]
    given: RuleSet


def assess_baseline(
    rule_set: RuleSet, target: str | None, options: Measuring, counter: Counter
) -> Baseline:
    """Either table may lack the target or the weight, as this month's applications do."""
    found = {name for name in (target, options.weight) if name and counter.has(name)}
    weight = options.weight if options.weight in found else None
    given = for_table(rule_set, counter, target if target in found else None, options.find)
    rule_set = as_classes(given)
    rule_set = replace(rule_set, target=target or rule_set.target, protected=())
    assessor = Assessor(rule_set, counter, Measuring(options.find, weight=weight))
    evaluation, card = assessor.assessment().evaluation, None
    if is_binary_card(rule_set):
        evaluation, card = _validated(assessor, evaluation, None, LeftOut([], None))
    counted = _with_statistics(rule_set, assessor.counted)
    return Baseline(_by_action(evaluation, given, assessor), counted, card, found, given)


def assess(
    rule_set: RuleSet,
    target: str | None,
    options: Measuring,
    baseline: Baseline | None,
    counter: Counter,
) -> Assessment:
    if baseline is None:
        given = for_table(rule_set, counter, target, options.find)
        assessor = Assessor(as_classes(given), counter, options)
    else:
        for name in {target, options.weight} - baseline.columns:
            if name:
                counter.require(name)
        if options.weight and not counter.has(options.weight):
            options = replace(options, weight=None)
        given, before = baseline.given, baseline.rule_set
        if target not in baseline.columns:
            given = for_table(given, counter, target, options.find)
        predicting, old_totals = as_classes(given), baseline.card and baseline.card.counts
        assessor = Assessor(predicting, counter, options, before, old_totals)
    evaluation, counts, label, predicting = assessor.assessment()
    if is_binary_card(predicting):
        left_out = _left_out(assessor) if counts.n_labelled else LeftOut([], None)
        evaluation = _validated(assessor, evaluation, baseline and baseline.card, left_out)[0]
    is_rule_base = options.seeks_with(given) or (given.origin is None and not given.classes[2:])
    may_overlap = is_rule_base and given.policy.is_ordered
    if isinstance(evaluation, ClassEvaluation) and may_overlap and evaluation.catches.rules[1:]:
        evaluation = replace(evaluation, catches=with_overlaps(evaluation.catches, assessor))
    evaluation = replace(evaluation, baseline=baseline and baseline.evaluation)
    return Assessment(_by_action(evaluation, given, assessor), counts, label, given)


def _by_action(evaluation: Evaluation, given: RuleSet, assessor: Assessor) -> Evaluation:
    if not (given.gives_actions and isinstance(evaluation, ClassEvaluation)):
        return evaluation
    return of_actions(evaluation, given, assessor.counted.tally, assessor.lines())


def _with_statistics(rule_set: RuleSet, counted: Counted) -> RuleSet:
    """As `refresh` would count them. Rows without any outcome still give each rule's share."""
    counts, classes = counted
    if counts.n_labelled:
        found = measured(replace(rule_set, classes=classes), counts)
    else:
        out_of = counts.n_rows if rule_set.policy.shares_rows else None
        *rules, default = (
            replace(rule, statistics=Statistics(int(line[ROWS]), out_of=out_of))
            for rule, line in zip(rule_set.with_default, counts.described, strict=True)
        )
        found = replace(rule_set, rules=tuple(rules), default=default)
    if rule_set.origin and not is_training_table(rule_set, found, counts.n_labelled):
        # These are other rows than the rules were learned from, so they flatter nothing.
        return replace(found, origin=replace(rule_set.origin, optimism=0.0))
    return found


def _validated(
    assessor: Assessor, evaluation: Evaluation, baseline: CardTable | None, left_out: LeftOut
) -> tuple[Evaluation, CardTable]:
    """A card's own tests decide whether it has drifted, in place of those of its rules."""
    card, weight = assessor.rule_set, assessor.options.weight
    binnings, counts = binnings_of(card), assessor.card_counts(weight)[""]
    table = CardTable(counts, lines_by_bin(card, binnings, counts, assessor.counter.count, weight))
    if baseline:
        shifts = since_baseline(card, binnings, baseline, table)
    else:
        # Rows are weighted only if the statistics were.
        weight = weight if card.is_weighted else None
        shifts = since_training(card, binnings, assessor.card_counts(weight)[""], bool(weight))
    shifts = judged(shifts)
    of_score = (s.now for s in shifts if s.characteristic is None and s.before is None)
    return replace(
        evaluation,
        card=validation_of(card, binnings, table, baseline, shifts, left_out),
        drifted=any(shift.moved for shift in shifts),
        untested=None if baseline else evaluation.untested,
        stability_index=next(of_score, None),
    ), table


def _left_out(assessor: Assessor) -> LeftOut:
    card, counter, weight = assessor.rule_set, assessor.counter, assessor.options.weight
    taken = (card.target, weight, *(column.name for column in card.used_columns))
    taken_names = {name.casefold() for name in taken if name}
    protected = {name.casefold() for name in (*card.protected, *assessor.options.protected)}
    names = [name for name in counter.names if name.casefold() not in taken_names]
    columns = [
        Column(name, Kind.TEXT, missing_markers=markers_of(card, name))
        for name in names
        if name.casefold() not in protected
    ]
    found = LeftOut([], None)
    if columns:
        found = counter.left_out(card, columns, bad_class(card), weight)
    barred = (
        LeftOutColumn(n, why_not="it is protected") for n in names if n.casefold() in protected
    )
    return found._replace(columns=[*found.columns, *barred])
