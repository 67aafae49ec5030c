"""One page about a rule set and how it does on a table, for readers who do not code."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np

from rulegen.export.lowering import always_false
from rulegen.export.sql.dialects import DEFAULT_DIALECT, DIALECTS
from rulegen.export.sql.query import render_sql
from rulegen.export.syntax import Syntax
from rulegen.export.templating import fill
from rulegen.logic.checking import check
from rulegen.measure.evaluation import ClassEvaluation, evaluate
from rulegen.measure.tallies import LABELLED, SUMS, Tally, measured
from rulegen.rules.columns import Label, Value
from rulegen.rules.conditions import Condition, values_of
from rulegen.rules.importance import importances
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import is_visible, quote
from rulegen.support.errors import ExportError, look_up
from rulegen.support.wording import listed

_AMOUNTS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_MOMENTS = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}


class Gains(NamedTuple):
    """(share of rows, share of the class) after each rule, from the likeliest rule down."""

    label: Label
    points: list[tuple[float, float]]

    @property
    def at_a_fifth(self) -> float:
        taken, found = np.array(self.points).T
        return float(np.interp(0.2, taken, found))


def render_report(
    rule_set: RuleSet, counts: Tally, classes: tuple[Label, ...], dialect: str | None
) -> str:
    evaluation, engine = (
        evaluate(rule_set, counts, classes),
        look_up("dialect", dialect or DEFAULT_DIALECT, DIALECTS),
    )
    try:
        sql, problem = render_sql(rule_set, dialect=dialect or DEFAULT_DIALECT), ""
    except ExportError as error:
        sql, problem = "", str(error)
    is_classes = isinstance(evaluation, ClassEvaluation)
    shares = importances(measured(rule_set, counts) if counts.n_labelled else rule_set)
    columns = [
        (
            column,
            sum(
                any(test.column == column.name for test in rule.conditions)
                for rule in rule_set.rules
            ),
            shares.get(column.name),
        )
        for column in rule_set.used_columns
    ]
    return fill(
        "report.html.j2",
        rule_set=rule_set,
        policy=rule_set.policy,
        origin=rule_set.origin,
        proved=check(rule_set).proved if rule_set.monotone else [],
        evaluation=evaluation,
        n_rows=counts.n_rows,
        is_classes=is_classes,
        rules=zip(
            rule_set.with_default,
            evaluation.drift,
            getattr(evaluation, "rules", [None] * len(evaluation.drift)),
            strict=True,
        ),
        gains=_gains(rule_set, counts, classes) if is_classes else None,
        columns=sorted(columns, key=lambda entry: -(entry[2] or 0)),
        sql=sql,
        sql_problem=problem,
        engine=engine.title,
        plain=_plain,
        in_words=_in_words,
    )


def _gains(rule_set: RuleSet, counts: Tally, classes: tuple[Label, ...]) -> Gains | None:
    """For the rarest class that the rules know.

    They rank by their own statistics if they have any.
    """
    lines = counts.decided[:, SUMS:]
    totals = lines.sum(axis=0)[: len(rule_set.classes)]
    if not totals.any():
        return None
    rarest = int(np.where(totals > 0, totals, np.inf).argmin())
    sizes, found = counts.decided[:, LABELLED], lines[:, rarest]
    expected = [rule_set.probabilities(rule) for rule in rule_set.with_default]
    rates = [
        probabilities[rarest] if probabilities else rate
        for probabilities, rate in zip(expected, found / sizes.clip(1), strict=True)
    ]
    order = np.argsort(np.negative(rates), kind="stable")
    steps = zip(
        sizes[order].cumsum() / sizes.sum(), found[order].cumsum() / found.sum(), strict=True
    )
    return Gains(classes[rarest], [(0.0, 0.0), *steps])


def _in_words(condition: Condition) -> str:
    """What follows the column's name."""
    is_moment = any(isinstance(value, date) for value in values_of(condition))
    words = Syntax(
        literal=_value,
        on_missing=always_false,
        missing="is missing",
        present="is not missing",
        bound="is {sign} {value}",
        signs=_MOMENTS if is_moment else _AMOUNTS,
        between="is {above} {low} and {below} {high}",
        equals="is {values}",
        differs="is anything but {values}",
        among="is {values}",
        not_among="is anything but {values}",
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
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if is_visible(text) else quote(text)[1:-1]
