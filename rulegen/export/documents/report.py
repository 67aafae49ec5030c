"""One page about a rule set and how it does on a table, for readers who do not code."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np

from rulegen.export.lowering import always_false
from rulegen.export.sql.chain import render_sql
from rulegen.export.sql.dialects import DEFAULT_DIALECT, DIALECTS
from rulegen.export.syntax import Syntax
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
from rulegen.rules.columns import Value
from rulegen.rules.conditions import Condition, Membership, alternatives_of, values_of
from rulegen.rules.derived import Let
from rulegen.rules.expressions import Constant, Expression, is_test
from rulegen.rules.importance import importances
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import as_typed, is_visible, quote, spell_expression
from rulegen.rules.terms import as_shown
from rulegen.support.errors import ExportError, look_up
from rulegen.support.wording import amount_in_digits, listed, rounded_amount

_AMOUNTS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_MOMENTS = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}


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
        sql=sql,
        sql_problem=problem,
        engine=engine.title,
        plain=_plain,
        in_words=_in_words,
        alternatives=partial(_shown_alternatives, rule_set),
        holds=_holds,
        lets=[(let, _defined(let)) for let in rule_set.lets],
        assigned=_assigned,
        failures={failure.example: failure for failure in failed_examples(rule_set)},
        spelled=_spelled,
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
        in_words_all=lambda conditions: ", or ".join(map(_in_words, conditions)),
    )


def _adds_up_columns(rule_set: RuleSet) -> bool:
    """Whether the page sums each column's rules. A number's own bins have a table already."""
    has_table = rule_set.is_regression and rule_set.headings
    scale = rule_set.scale
    return bool(scale and not (has_table or rule_set.has_slopes or scale.multiplies))


def _bin_in_words(rule_set: RuleSet, one: ShownBin, name: str) -> str:
    """Under the heading `name`, a test of that column needs no subject: "at most 25,000"."""

    def words(test: Condition) -> str:
        if alternatives := _shown_alternatives(rule_set, test):
            return f"({', or '.join(' and '.join(map(words, some)) for some in alternatives)})"
        if test.column == name and not _holds(test):
            return _in_words(test, verb="")
        return _plain(test.column) + ("" if _holds(test) else f" {_in_words(test)}")

    if not one.alternatives:
        return f"{one.text} (neutral)"
    columns = rule_set.columns_by_name
    return ", or ".join(
        " and ".join(words(as_shown(test, columns[test.column])) for test in tests) or "any value"
        for tests in one.alternatives
    )


def _caught_in_a_fifth(catches: Catches) -> float:
    points = [(band.cumulative.share, band.cumulative.caught or 0) for band in catches.bands]
    taken, found = np.array([(0, 0), *points]).T
    return float(np.interp(0.2, taken, found))


def _shown_alternatives(rule_set: RuleSet, condition: Condition) -> list[list[Condition]]:
    columns = rule_set.columns_by_name
    return [[as_shown(x, columns[x.column]) for x in one] for one in alternatives_of(condition)]


def _holds(condition: Condition) -> bool:
    """Whether it is a test such as `amount > limit`, which needs no "is true" after it."""
    is_written = is_test(getattr(condition.column, "definition", None))
    return is_written and condition == Membership(condition.column, (True,))


def _defined(let: Let) -> str:
    if isinstance(let.value, tuple):
        return listed([_value(one) for one in let.value])
    return _assigned(let.value)


def _assigned(value: Expression) -> str:
    return _spelled(value.value) if isinstance(value, Constant) else spell_expression(value)


def _spelled(value: Value | None) -> str:
    return "missing" if value is None else _value(as_typed(value))


def _in_words(condition: Condition, verb: str = "is ") -> str:
    """What follows the column's name."""
    is_moment = any(isinstance(value, date) for value in values_of(condition))
    words = Syntax(
        literal=_value,
        on_missing=always_false,
        missing=verb + "missing",
        present=verb + "not missing",
        bound=verb + "{sign} {value}",
        signs=_MOMENTS if is_moment else _AMOUNTS,
        between=verb + "{above} {low} and {below} {high}",
        equals=verb + "{values}",
        differs=verb + "anything but {values}",
        among=verb + "{values}",
        not_among=verb + "anything but {values}",
        listing=lambda values: listed(values, "or"),
        either=", or ",
        grouped="{}",
    )
    (sentence,) = words.tests(condition, None)
    return sentence


def _value(value: Value) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) >= 10_000:
        return f"{value:,}"
    return f"“{_plain(value)}”" if isinstance(value, str) else _plain(value)


def _plain(value: Any) -> str:
    if value is None:
        return "no decision"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if is_visible(text) else quote(text)[1:-1]
