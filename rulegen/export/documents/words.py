"""Conditions and values in the words that people who do not code would use."""

from datetime import date
from typing import Any

from rulegen.export.lowering import always_false
from rulegen.export.syntax import Syntax
from rulegen.rules.columns import Value
from rulegen.rules.conditions import Condition, Membership, alternatives_of, values_of
from rulegen.rules.derived import Let
from rulegen.rules.expressions import Constant, Expression, is_test
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import as_typed, is_visible, quote, spell_expression
from rulegen.rules.terms import as_shown
from rulegen.support.wording import listed

_AMOUNTS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_MOMENTS = {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}


def condition_in_words(rule_set: RuleSet, test: Condition, heading: str | None = None) -> str:
    """Under the `heading` of its own column, a test needs no subject: "at most 25,000"."""

    def words(one: Condition) -> str:
        if alternatives := shown_alternatives(rule_set, one):
            return f"({', or '.join(' and '.join(map(words, some)) for some in alternatives)})"
        if is_bare_test(one):
            return plain_text(one.column)
        if one.column == heading:
            return predicate_of(one, verb="")
        return f"{plain_text(one.column)} {predicate_of(one)}"

    return words(as_shown(test, rule_set.columns_by_name[test.column]))


def shown_alternatives(rule_set: RuleSet, condition: Condition) -> list[list[Condition]]:
    columns = rule_set.columns_by_name
    return [[as_shown(x, columns[x.column]) for x in one] for one in alternatives_of(condition)]


def is_bare_test(condition: Condition) -> bool:
    """Whether it is a test such as `amount > limit`, which needs no "is true" after it."""
    is_written = is_test(getattr(condition.column, "definition", None))
    return is_written and condition == Membership(condition.column, (True,))


def let_in_words(let: Let) -> str:
    if isinstance(let.value, tuple):
        return listed([_value(one) for one in let.value])
    return expression_in_words(let.value)


def expression_in_words(value: Expression) -> str:
    return value_in_words(value.value) if isinstance(value, Constant) else spell_expression(value)


def value_in_words(value: Value | None) -> str:
    return "missing" if value is None else _value(as_typed(value))


def predicate_of(condition: Condition, verb: str = "is ") -> str:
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
    return f"“{plain_text(value)}”" if isinstance(value, str) else plain_text(value)


def plain_text(value: Any) -> str:
    if value is None:
        return "no decision"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if is_visible(text) else quote(text)[1:-1]
