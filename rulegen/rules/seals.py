"""Short hashes. A rule's seal tells whether its statistics still fit its logic, and the hash of a
rule set tells which rules an export was written from.

Saved files hold the seals, so the way that they are computed may never change.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from datetime import date
from hashlib import sha256

from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Condition, Either, Membership, Range
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.spelling import as_kind, native, spell_expression
from rulegen.rules.written import declared_type

# As long as the short name of a git commit in a large project.
_HASH_DIGITS = 12


def seals(rule_set: RuleSet) -> list[str]:
    """For each rule and then the default, a short hash of all that its statistics depend on.

    Earlier rules enter as a sum of hashes: which rows they leave does not depend on their order.
    """
    subjects = _subjects(rule_set)
    task = "regression" if rule_set.is_regression else "classes"
    policy = rule_set.policy
    hashes = []
    earlier = 0
    repeats: Counter[int] = Counter()
    for rule in rule_set.rules:
        conditions = _hash_conditions(rule.conditions, subjects)
        context = policy.sealed_with(conditions, earlier, repeats[conditions])
        hashes.append(_hash([task, conditions, context]))
        repeats[conditions] += 1
        earlier += conditions
    default: list[object] = [task, "default", earlier]
    if policy.default_depends_on_outcomes(rule_set.rules):
        default += [
            [seal, rule.votes, _serialise_value(rule.outcome)]
            for seal, rule in zip(hashes, rule_set.rules, strict=True)
        ]
    return [f"{number:064x}"[:8] for number in (*hashes, _hash(default))]


def rules_hash(rule_set: RuleSet) -> str:
    """A hash of all that can change an output. Comments, layout and unused columns do not."""
    tests = {id(test): test for rule in rule_set.rules for test in rule.conditions}
    # The leaves of an ensemble share most of their conditions, so each is serialised once.
    subjects = _subjects(rule_set)
    texts = {key: json.dumps([subjects[t.column], _serialise(t)]) for key, t in tests.items()}
    scale, known = rule_set.scale, rule_set.derivations
    groups = rule_set.characteristics if rule_set.headings else ()
    worded = [
        [one.name, one.heading.reason, one.heading.code]
        for one in groups
        if one.heading and (one.heading.reason or one.heading.code)
    ]
    parts = [
        [rule_set.policy.name, *rule_set.further_outputs],
        list(map(_serialise_value, (*rule_set.classes, rule_set.adverse))),
        scale and [float(scale.step), scale.link.value, scale.cut_off],
        scale and [[_serialise_value(s.label), s.base, float(s.even)] for s in scale.scores],
        *worded,
        *(_calibration(scale) if scale and scale.is_calibrated else ()),
        *["never negative"] * bool(scale and scale.never_negative),
        *([least, _serialise_value(action)] for least, action in (scale.actions if scale else ())),
        sorted([column.name, declared_type(column)] for column in rule_set.used_columns),
        [
            [
                *(rule.id, rule.name, _serialise_value(rule.outcome), rule.votes),
                rule_set.probabilities(rule),
                [spell_expression(known.expanded(one)) for one in rule_set.further_values(rule)],
                sorted(texts[id(test)] for test in rule.conditions),
                *map(_serialise_value, astuple(rule.slope) if rule.slope else ()),
                *[f"part {rule.part}"] * bool(rule.part),
            ]
            for rule in rule_set.with_default
        ],
    ]
    return f"{_hash(parts):064x}"[:_HASH_DIGITS]


def _calibration(scale: Scale) -> list[object]:
    curves = [(score.part, score.curve) for score in scale.scores]
    return [scale.least_probability, scale.is_normalised, curves]


def _missing_cells(column: Column) -> list[str | None]:
    """None stands for "only NULL". No column of an earlier format has it, so their seals hold."""
    return [*sorted(column.missing_markers), *[None] * column.empty_is_value]


def _hash(parts: object) -> int:
    return int(sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest(), 16)


def _hash_conditions(conditions: Iterable[Condition], subjects: Mapping[str, list[object]]) -> int:
    return _hash(
        sorted({_hash([*subjects[test.column], *_serialise(test)]) for test in conditions})
    )


def _subjects(rule_set: RuleSet) -> dict[str, list[object]]:
    """What each name means. A derived value is its expression, whatever it is called."""
    known = rule_set.derivations
    subjects: dict[str, list[object]] = {
        column.name: [column.name, _missing_cells(column)] for column in rule_set.columns
    }
    for name, definition in rule_set.derived.items():
        if isinstance(definition, Either):
            hashes = (_hash_conditions(one, subjects) for one in definition.alternatives)
            subjects[name] = ["either", sorted(hashes)]
        else:
            inputs = [subjects[one] for one in known.inputs_of(name)]
            subjects[name] = ["derived", spell_expression(known.expanded(definition)), inputs]
    return subjects


def _serialise(condition: Condition) -> list[object]:
    if isinstance(condition, Range):
        bounds = [
            [_serialise_value(bound.value), bool(bound.inclusive)] if bound else None
            for bound in (condition.low, condition.high)
        ]
        return ["range", bounds, bool(condition.or_missing)]
    if isinstance(condition, Membership):
        values = sorted({_serialise_value(value) for value in condition.values})
        return ["in", values, bool(condition.negated), bool(condition.or_missing)]
    return ["missing", bool(condition.negated)]


def _serialise_value(value: Value | None) -> str:
    if value is None:
        return "missing"
    value = native(value)
    if isinstance(value, str):
        return f"text {value}"
    if isinstance(value, bool):
        return f"boolean {value:d}"
    if isinstance(value, date):
        return f"time {as_kind(value, Kind.TIMESTAMP)}"
    whole = isinstance(value, int) or value.is_integer()
    return f"number {int(value) if whole else float(value).hex()}"
