"""One page about a rule set and how it does on a table, for readers who do not code."""

from functools import partial

import numpy as np

from rulegen.export.documents.rule_drawing import tree_picture
from rulegen.export.documents.words import (
    condition_in_words,
    expression_in_words,
    is_bare_test,
    let_in_words,
    plain_text,
    predicate_of,
    shown_alternatives,
    value_in_words,
)
from rulegen.export.sql.chain import render_sql
from rulegen.export.sql.dialects import DIALECTS
from rulegen.export.sql.options import DEFAULT_DIALECT
from rulegen.export.templating import fill
from rulegen.logic.bins import bins_of
from rulegen.logic.examples import failed_examples
from rulegen.logic.trends import promise_in_words, proved_trends
from rulegen.measure.assessing import Assessment
from rulegen.measure.cards.counts import ShownBin, binnings_of
from rulegen.measure.catches import Catches
from rulegen.measure.drift import as_rates
from rulegen.measure.evaluation import ActionEvaluation, ClassEvaluation, beside_baseline
from rulegen.measure.tallies import measured
from rulegen.rules.actions import as_classes
from rulegen.rules.importance import importances
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError, look_up
from rulegen.support.wording import amount_in_digits, rounded_amount


def render_report(
    rule_set: RuleSet, assessment: Assessment, dialect: str | None, is_seeking: bool
) -> str:
    """If it `is_seeking` one class, the page leads with that and not with accuracy."""
    evaluation, counts, label, given = assessment
    # The page keeps the target's name as the rules have it.
    rule_set = given if given.gives_actions else rule_set
    engine = look_up("dialect", dialect or DEFAULT_DIALECT, DIALECTS)
    try:
        sql, problem = render_sql(rule_set, dialect=dialect or DEFAULT_DIALECT), ""
    except ExportError as error:
        sql, problem = "", str(error)
    catches = None
    if isinstance(evaluation, ClassEvaluation | ActionEvaluation):
        catches = evaluation.catches
    shares = importances(measured(rule_set, counts) if counts.n_labelled else rule_set)
    inputs_of = rule_set.derivations.inputs_of
    columns = [
        (
            column,
            sum(
                any(column.name in inputs_of(test.column) for test in rule.conditions)
                for rule in rule_set.rules
            ),
            shares.get(column.name),
        )
        for column in rule_set.used_columns
    ]
    return fill(
        "report/page.html.j2",
        rule_set=rule_set,
        policy=rule_set.policy,
        origin=rule_set.origin,
        proved=[promise_in_words(rule_set, trend) for trend in proved_trends(rule_set)],
        evaluation=evaluation,
        n_rows=counts.n_rows,
        is_classes=isinstance(evaluation, ClassEvaluation),
        has_actions=isinstance(evaluation, ActionEvaluation),
        rules=zip(
            rule_set.with_default,
            drifts := as_rates(evaluation.drift, rule_set),
            getattr(evaluation, "rules", None) or [None] * len(drifts),
            strict=True,
        ),
        drifts=drifts,
        rated=None if rule_set.scale else rule_set.rated_class,
        names={rule.id: rule.name for rule in rule_set.with_default},
        catches=catches,
        is_seeking=is_seeking,
        caught_in_a_fifth=catches and _caught_in_a_fifth(catches),
        digits=amount_in_digits,
        columns=sorted(columns, key=lambda entry: -(entry[2] or 0)),
        tree=tree_picture(rule_set, counts, label) if counts.n_labelled else None,
        sql=sql,
        sql_problem=problem,
        engine=engine.title,
        plain=plain_text,
        in_words=predicate_of,
        alternatives=partial(shown_alternatives, rule_set),
        holds=is_bare_test,
        lets=[(let, let_in_words(let)) for let in rule_set.lets],
        assigned=expression_in_words,
        failures={failure.example: failure for failure in failed_examples(rule_set)},
        spelled=value_in_words,
        bins=bins_of(rule_set) if _adds_up_columns(rule_set) and not evaluation.card else {},
        rules_by_id={rule.id: rule for rule in rule_set.rules},
        rule_in_words=lambda rule, name: _bin_in_words(
            rule_set, ShownBin("", (rule.conditions,), rule.votes), name
        ),
        amount=lambda value, digits=4: "–" if value is None else rounded_amount(value, digits),
        loss=rule_set.measured_loss,
        binnings=binnings_of(as_classes(rule_set)) if evaluation.card else [],
        bin_in_words=partial(_bin_in_words, rule_set),
        beside_baseline=beside_baseline,
        flagged_class=label,
        in_words_all=lambda conditions: ", or ".join(map(predicate_of, conditions)),
    )


def _adds_up_columns(rule_set: RuleSet) -> bool:
    """Whether the page sums each column's rules. A number's own bins have a table already."""
    has_table = rule_set.is_regression and rule_set.headings
    scale = rule_set.scale
    return bool(scale and not (has_table or rule_set.has_slopes or scale.multiplies))


def _bin_in_words(rule_set: RuleSet, one: ShownBin, name: str) -> str:
    if not one.alternatives:
        return f"{one.text} (neutral)"
    return ", or ".join(
        " and ".join(condition_in_words(rule_set, test, name) for test in tests) or "any value"
        for tests in one.alternatives
    )


def _caught_in_a_fifth(catches: Catches) -> float:
    points = [(band.cumulative.share, band.cumulative.caught or 0) for band in catches.bands]
    taken, found = np.array([(0, 0), *points]).T
    return float(np.interp(0.2, taken, found))
