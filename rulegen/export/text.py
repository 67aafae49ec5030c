"""The rule text: the stored form of a rule set, which people read and edit."""

from collections.abc import Iterable

from rulegen.export.blocks import Block, chained, summary
from rulegen.export.templating import fill
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Condition, Missing, Range
from rulegen.rules.notation import FORMAT_VERSION, KIND_KEYWORDS, seals, spell_name, spell_value
from rulegen.rules.ruleset import Policy, Rule, RuleSet


def render_text(rule_set: RuleSet) -> str:
    *rules, default = (
        Block(
            rule.id,
            [spell_condition(condition) for condition in rule.conditions],
            spell_value(rule.outcome),
            rule.votes,
            _statistics(rule_set, rule, seal),
        )
        for rule, seal in zip(rule_set.with_default, seals(rule_set), strict=True)
    )
    return fill(
        "rules.txt.j2",
        version=FORMAT_VERSION,
        target="" if rule_set.target is None else spell_name(rule_set.target),
        classes=_listed(rule_set.classes),
        voting=rule_set.policy is Policy.VOTE,
        rules=rules,
        default=default,
        columns=[_declaration(column) for column in rule_set.columns],
    )


def spell_condition(condition: Condition) -> str:
    name = spell_name(condition.column)
    if isinstance(condition, Missing):
        return f"{name} IS NOT MISSING" if condition.negated else f"{name} IS MISSING"
    if isinstance(condition, Range):
        test = chained(condition, name, spell_value)
    elif len(condition.values) == 1:
        test = f"{name} {'!=' if condition.negated else '='} {spell_value(condition.values[0])}"
    else:
        test = f"{name} {'NOT IN' if condition.negated else 'IN'} {_listed(condition.values)}"
    return f"({test} OR {name} IS MISSING)" if condition.or_missing else test


def _listed(values: Iterable[Value]) -> str:
    items = ", ".join(spell_value(value) for value in values)
    return f"({items})" if items else ""


def _statistics(rule_set: RuleSet, rule: Rule, seal: str) -> str:
    if rule.statistics is None:
        return ""
    counts = ", ".join(
        f"{spell_value(label)} {spell_value(weight).removesuffix('.0')}"
        for label, weight in zip(rule_set.classes, rule.statistics.class_weights, strict=True)
        if weight
    )
    return f"{summary(rule_set, rule)}{': ' if counts else ''}{counts} [{seal}]"


def _declaration(column: Column) -> dict[str, str]:
    words = [] if column.kind is Kind.TEXT else [KIND_KEYWORDS[column.kind]]
    if column.kind is Kind.TEXT or column.categories or column.ordered:
        words += ["ORDERED CATEGORY" if column.ordered else "CATEGORY", _listed(column.categories)]
    return {
        "name": spell_name(column.name),
        "type": " ".join(words).rstrip(),
        "markers": _listed(column.missing_markers),
    }
