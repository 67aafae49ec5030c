"""A rule set as a table with one row for each rule."""

from typing import Any

from rulegen.export.templating import fill
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_condition, spell_value


def rule_records(rule_set: RuleSet) -> list[dict[str, Any]]:
    """The default comes last, with no conditions. What is not known is None."""
    named = any(rule.name for rule in rule_set.rules)
    return [_record(rule_set, rule, named) for rule in rule_set.with_default]


def _record(rule_set: RuleSet, rule: Rule, named: bool) -> dict[str, Any]:
    statistics = rule.statistics
    record: dict[str, Any] = {
        "rule": rule.id,
        **({"name": rule.name} if named else {}),
        "conditions": " AND ".join(map(spell_condition, rule_set.shown(rule))),
        "prediction": rule.outcome,
    }
    if weight_name := rule_set.policy.weight_name:
        record[weight_name] = None if rule is rule_set.default else rule.votes
    record["rows"] = statistics and statistics.rows
    if rule_set.is_regression:
        return record | {"deviation": statistics and statistics.deviation}
    return record | {"precision": rule_set.precision(rule), "confidence": rule_set.confidence(rule)}


def shown_records(rule_set: RuleSet) -> list[dict[str, str]]:
    """The same, as people read it."""
    forms = {"rows": ",", "precision": ".1%", "confidence": ".1%"}
    shown = [
        {
            name: "" if value is None else format(value, forms.get(name, ""))
            for name, value in record.items()
        }
        | {"prediction": spell_value(record["prediction"])}
        for record in rule_records(rule_set)
    ]
    shown[-1] |= {"rule": "else", "conditions": "no rule matches"}
    return shown


def render_html_table(rule_set: RuleSet) -> str:
    return fill("table.html.j2", records=shown_records(rule_set), policy=rule_set.policy)
