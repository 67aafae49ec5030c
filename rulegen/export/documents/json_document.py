"""A rule set as plain data: the JSON format, and the context of a user's template."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from datetime import date
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rulegen.rules.columns import Value
from rulegen.rules.conditions import Condition, Inline, Membership, Missing, alternatives_of
from rulegen.rules.expressions import Call, Constant, Expression, Field, kind_of
from rulegen.rules.factors import factor_of
from rulegen.rules.record import Example, Sought
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.seals import rules_hash, seals
from rulegen.rules.spelling import (
    FORMAT_VERSION,
    native,
    spell_condition,
    spell_expression,
    spell_value,
)
from rulegen.rules.written import examples_of
from rulegen.support.errors import ExportError
from rulegen.support.files import PathLike, read_text
from rulegen.support.version import __version__


def document(rule_set: RuleSet) -> dict[str, Any]:
    *rules, default = (
        _rule(rule_set, rule, seal)
        for rule, seal in zip(rule_set.with_default, seals(rule_set), strict=True)
    )
    return {
        "format": FORMAT_VERSION,
        "written_by": f"rulegen {__version__}",
        "hash": rules_hash(rule_set),
        "target": rule_set.target,
        "classes": [_plain(label) for label in rule_set.classes],
        "policy": rule_set.policy.name,
        "target_missing_markers": list(rule_set.target_markers),
        "smoothed": rule_set.smoothed,
        "monotone": [
            {
                "column": trend.column,
                "direction": trend.direction,
                "class": None if trend.label is None else _plain(trend.label),
            }
            for trend in rule_set.monotone
        ],
        "special": [
            {"column": column, "codes": list(map(_constant, codes))}
            for column, codes in rule_set.special
        ],
        "find": rule_set.sought and _sought(rule_set.sought),
        "adverse": None if rule_set.adverse is None else _plain(rule_set.adverse),
        "protected": list(rule_set.protected),
        "loss": rule_set.loss,
        "exposure": rule_set.exposure,
        "scale": rule_set.scale
        and {
            "step": rule_set.scale.step,
            "link": rule_set.scale.link.value,
            "cut_off": rule_set.scale.cut_off,
            "never_negative": rule_set.scale.never_negative,
            "least_probability": rule_set.scale.least_probability,
            "normalised": rule_set.scale.is_normalised,
            "actions": [
                {"from": least, "action": _plain(action)}
                for least, action in rule_set.scale.actions
            ],
            "scores": [
                {
                    "class": None if s.label is None else _plain(s.label),
                    "base": s.base,
                    "even": s.even,
                    "odds": s.odds,
                    "part": s.part,
                    "curve": s.curve and s.curve._asdict(),
                }
                | _factor(rule_set, s.base)
                for s in rule_set.scale.scores
            ],
        },
        "origin": rule_set.origin and asdict(rule_set.origin),
        "comments": list(rule_set.comments),
        "lets": [
            {"name": let.name, "comments": list(let.comments)}
            | (
                {"values": list(map(_constant, let.value))}
                if isinstance(let.value, tuple)
                else {"expression": _expression(let.value), "text": spell_expression(let.value)}
            )
            for let in rule_set.lets
        ],
        "name_output": rule_set.name_output,
        "examples": list(map(_example, rule_set.examples)),
        "characteristics": [
            {
                "columns": list(map(str, (column.name for column in one.columns))),
                "class": _plain(one.label) if rule_set.classes and one.label is not None else None,
                "rules": [rule.id for rule in one.rules],
                "reason": one.heading.reason,
                "code": one.heading.code,
                "comments": list(one.heading.comments),
            }
            for one in (rule_set.characteristics if rule_set.headings else ())
            if one.heading
        ],
        "rules": rules,
        "default": default,
        "columns": [
            {
                "name": column.name,
                "type": column.kind.value,
                "categories": [_plain(category) for category in column.categories],
                "ordered": column.ordered,
                "missing_markers": list(column.missing_markers),
                "has_others": column.has_others,
                "written_as": examples_of(column),
                "usually": column.notation.usual is not None,
                "padding": column.notation.padding,
                "exact": column.notation.is_exact,
                "without_lookalikes": column.notation.refuses_lookalikes,
                "local_time": column.notation.is_local,
                "any_case": column.any_case,
            }
            for column in rule_set.columns
        ],
    }


def render_json(rule_set: RuleSet) -> str:
    text = json.dumps(document(rule_set), indent=2, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace").decode() + "\n"


def render_template(rule_set: RuleSet, template: PathLike) -> str:
    text = read_text(template)
    environment = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    filters: dict[str, Callable[[Any], str]] = {"literal": spell_value}
    environment.filters |= filters
    try:
        return environment.from_string(text).render(document(rule_set))
    except TemplateError as error:
        place = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise ExportError(f"The template fails{place}: {error.message}.") from None
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ExportError(f"The template fails: {error}.") from None


def _sought(sought: Sought) -> dict[str, Any]:
    fields: dict[str, Any] = {"class": _plain(sought.label), "amount": sought.amount}
    if sought.target is None:
        return fields
    classes, actions = (list(map(_plain, some)) for some in (sought.classes, sought.actions))
    return fields | {"target": sought.target, "classes": classes, "actions": actions}


def _rule(rule_set: RuleSet, rule: Rule, seal: str) -> dict[str, Any]:
    return {
        "id": rule.id,
        "name": rule.name,
        "comments": list(rule.comments),
        "conditions": list(map(_condition, rule.conditions, rule_set.shown(rule))),
        "outcome": None if rule.outcome is None else _plain(rule.outcome),
        "votes": rule.votes,
        **(_factor(rule_set, rule.votes) if rule is not rule_set.default else {}),
        "slope": rule.slope and asdict(rule.slope) | _factor(rule_set, rule.slope.votes),
        **({"part": rule.part} if rule.part else {}),
        "outputs": [
            {
                "name": one.name,
                "expression": _expression(one.value),
                "text": spell_expression(one.value),
            }
            for one in rule.outputs
        ],
        "confidence": rule_set.confidence(rule),
        "probabilities": rule_set.probabilities(rule),
        "statistics": rule.statistics and asdict(rule.statistics) | {"seal": seal},
    }


def _factor(rule_set: RuleSet, points: int) -> dict[str, float]:
    """In a card that multiplies, what these points stand for."""
    return {"factor": factor_of(points)} if rule_set.scale and rule_set.scale.multiplies else {}


def _constant(value: Value | None) -> dict[str, Any] | None:
    if value is None:
        return None
    return {"value": _plain(value), "type": kind_of(Constant(native(value)), {}).value}


def _expression(expression: Expression) -> dict[str, Any] | None:
    match expression:
        case Constant(value):
            return _constant(value)
        case Call(operator, operands):
            return {"operator": operator.name, "operands": list(map(_expression, operands))}
        case Field(Inline(definition=Call() as inner)):
            return _expression(inner)
    return {"name": expression.name}


def _example(example: Example) -> dict[str, Any]:
    return {
        "name": example.name,
        "comments": list(example.comments),
        "cells": {name: _constant(value) for name, value in example.cells},
        "outcome": None if example.outcome is None else _plain(example.outcome),
        "rule": example.rule,
        "outputs": {name: _constant(value) for name, value in example.outputs},
    }


def _condition(condition: Condition, shown: Condition) -> dict[str, Any]:
    common: dict[str, Any] = {"column": str(condition.column), "text": spell_condition(shown)}
    if alternatives := alternatives_of(condition):
        parts = [[_condition(test, test) for test in one] for one in alternatives]
        return common | {"test": "either", "alternatives": parts}
    if isinstance(condition.column, Inline):
        common["expression"] = _expression(Field(condition.column))
    if isinstance(condition, Membership) and condition.alias:
        common["alias"] = condition.alias
    if isinstance(condition, Missing):
        return common | {"test": "present" if condition.negated else "missing"}
    missing = {"or_missing": condition.or_missing}
    if isinstance(condition, Membership):
        values = [_plain(value) for value in condition.values]
        return (
            common | {"test": "not in" if condition.negated else "in", "values": values} | missing
        )
    low, high = (
        bound
        and {"value": _plain(bound.value), "inclusive": bound.inclusive}
        | ({"alias": bound.alias} if bound.alias else {})
        for bound in (condition.low, condition.high)
    )
    return common | {"test": "range", "low": low, "high": high} | missing


def _plain(value: Value) -> Any:
    """JSON has no dates and no infinity."""
    value = native(value)
    if isinstance(value, float) and math.isinf(value):
        return {"number": str(value)}
    return value.isoformat() if isinstance(value, date) else value
