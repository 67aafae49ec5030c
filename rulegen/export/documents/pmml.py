"""A PMML RuleSetModel or Scorecard."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from rulegen.export.documents.pmml_fields import (
    COMPARISONS,
    TYPES,
    DerivedFields,
    Node,
    apply,
    constant,
    escaped,
)
from rulegen.export.documents.pmml_scorecard import characteristics_in, reason_codes, reason_outputs
from rulegen.export.documents.rule_engines import (
    flat_plan,
    label_kind,
    xml_text,
)
from rulegen.export.lowering import (
    AllOf,
    Among,
    AnyOf,
    Formula,
    IsMissing,
    Within,
    lowered,
    undefined,
)
from rulegen.export.single_steps import SingleSteps, single_steps
from rulegen.export.sql.names import unused_name
from rulegen.export.templating import fill
from rulegen.plan.operators import (
    AS_DOUBLE,
    CLAMPED,
    NOT_NEGATIVE,
    POWER_OF_TWO,
    ROUNDED_DOWN,
    WHOLE_STEPS,
)
from rulegen.plan.plan import Plan, Points, Term, leaves
from rulegen.rules.axes import markers_of
from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Column, Kind, Value
from rulegen.rules.conditions import Condition, alternatives_of, values_of
from rulegen.rules.expressions import MISSING, Call, Constant, Expression, Reference
from rulegen.rules.operators import AT_LEAST
from rulegen.rules.ruleset import RuleSet
from rulegen.support.errors import ExportError

_POINTS, _DECIDING = "rulegen_points", "deciding rule"
_FUNCTIONS = {
    AT_LEAST: "greaterOrEqual",
    POWER_OF_TWO: "pow",
    NOT_NEGATIVE: "max",
    WHOLE_STEPS: "floor",
    ROUNDED_DOWN: "floor",
    # Of a number and its two limits, the middle one is the number held within them.
    CLAMPED: "median",
}

_FIRST_OPERANDS = {POWER_OF_TWO: (2.0,), NOT_NEGATIVE: (0.0,)}


class Predicate(NamedTuple):
    """A simple one has a field. A compound one has parts."""

    operator: str
    field: str = ""
    value: Any = None
    parts: tuple["Predicate", ...] = ()


def render_pmml(rule_set: RuleSet, reasons: int | None = None) -> str:
    """A plan with a total becomes a Scorecard, and one without a RuleSetModel."""
    plan = flat_plan(rule_set, "PMML", reasons, can_multiply=False)
    if plan.totals[1:]:
        raise ExportError(
            "A PMML Scorecard has one score, but these rules have one for each class."
        )
    if any(answer.prediction == MISSING for answer in plan.answers[:-1]):
        raise ExportError("Each PMML rule needs a score, so only ELSE can be MISSING.")
    if not (plan.classes or plan.totals):
        raise ExportError("A PMML RuleSetModel predicts classes, but these rules predict a number.")
    columns = plan.columns
    for column in columns.values():
        if column.is_moment:
            raise ExportError(
                "PMML engines do not agree on how to compare dates, and these rules use "
                f"{column.name!r}. "
                "Pass a number of days in its place."
            )
    target, kind = plan.target or "prediction", label_kind((*plan.classes, 0.0)[0])
    target += "_" * (target in columns)
    trimmed = {
        name: unused_name(f"{name} trimmed", [*columns, target])
        for name, column in columns.items()
        if column.kind is Kind.TEXT and column.notation.padding
    }

    single = single_steps(plan)
    derived = DerivedFields({name: trimmed.get(name, name) for name in columns}, [target])
    for step in single.steps.values():
        derived.derive(step)

    def all_of(conditions: Iterable[Condition]) -> Predicate:
        return _joined("and", list(map(predicate, conditions)))

    def predicate(test: Condition) -> Predicate:
        if alternatives := alternatives_of(test):
            return _joined("or", list(map(all_of, alternatives)))
        column = single.columns[test.column]
        for value in values_of(test):
            if _is_inexact(value, column):
                raise ExportError(f"PMML cannot compare {column.name!r} exactly with {value}.")
        return _predicate(lowered(test, column, undefined), derived.names[column.name])

    target_type = "integer" if kind is Kind.INTEGER else TYPES[kind]

    def sloped(part: Points) -> Node:
        if not isinstance(part, Call):
            return constant(part) if isinstance(part, int) else derived.node(part)
        if part.operator is AS_DOUBLE:
            return sloped(part.operands[0])
        return apply(_FUNCTIONS.get(part.operator, part.operator.name), *map(sloped, part.operands))

    def added_up(term: Term) -> Node:
        rules = (
            apply("if", _as_expression(all_of(arm.conditions)), sloped(points), constant(0))
            for arm, points in leaves(term.rules)
        )
        return derived.add(f"{term.name} points", "double", apply("sum", *rules))

    characteristics = characteristics_in(plan, added_up, sloped) if plan.totals else []
    if plan.totals:
        computed = _computed(plan, target_type) + reason_outputs(plan)
    else:
        computed = _further(plan, single, derived, [all_of(a.conditions) for a in plan.decision])
    return fill(
        "pmml.xml.j2",
        xml=xml_text,
        plan=plan,
        target=target,
        computed=computed,
        characteristics=characteristics,
        reason_codes=reason_codes(plan),
        derived=derived.fields,
        target_type=target_type,
        fields=[(column, TYPES[column.kind], _markers(column)) for column in columns.values()],
        trimmed=[(name, field, *_patterns(columns[name])) for name, field in trimmed.items()],
        predicate_of=lambda arm: all_of(arm.conditions),
    )


def _computed(plan: Plan, target_type: str) -> list[tuple[str, str, Node]]:
    """A scorecard's prediction and, with classes, the probability of the class that it scores."""

    def applied(expression: Expression, number_type: str = "double") -> Node:
        match expression:
            case Constant(value):
                return constant(value, number_type)
            case Call(operator, operands):
                base = tuple(map(constant, _FIRST_OPERANDS.get(operator, ())))
                return apply(
                    _FUNCTIONS.get(operator, operator.name), *base, *map(applied, operands)
                )
        name = expression.name
        return applied(plan.formulas[name]) if name in plan.formulas else Reference(_POINTS)

    first, *others = plan.answers
    if not others:
        factor = [("factor", "double", applied(first.basis))] * (plan.basis == "factor")
        return [("prediction", "double", applied(first.prediction)), *factor]
    tiers = plan.decision[:-1]
    prediction = applied(plan.answers[-1].prediction, target_type)
    for arm, answer in reversed([*zip(tiers, plan.answers, strict=False)]):
        outcomes = applied(answer.prediction, target_type), prediction
        prediction = apply("if", *map(applied, arm.tests), *outcomes)
    computed = [("prediction", target_type, prediction)]
    if first.confidence == MISSING:
        return computed
    return [*computed, ("probability", "double", applied(first.confidence))]


def _further(
    plan: Plan, single: SingleSteps, derived: DerivedFields, predicates: list[Predicate]
) -> list[tuple[str, str, Node]]:
    """Not every engine tells which rule has fired, so a field of its own finds that again."""
    if not plan.further:
        return []
    ids = [derived.node(answer.basis) for answer in plan.answers]
    arms = list(zip(map(_as_expression, predicates[:-1]), ids, strict=False))
    rule = derived.add(_DECIDING, "double", derived.chosen(_DECIDING, "double", arms, ids[-1]))
    outputs = []
    for name, values in single.further.items():
        type = TYPES[plan.further[name]]
        arms = [
            (apply("equal", rule, rule_id), derived.node(value))
            for rule_id, value in zip(ids, values, strict=True)
            if value != MISSING
        ]
        never = [(constant(False), constant("unused"))]
        outputs.append((name, type, derived.chosen(name, type, arms or never)))
    return outputs


def _as_expression(test: Predicate) -> Node:
    """It is false where the predicate is unknown."""
    if test.parts:
        return apply(test.operator, *map(_as_expression, test.parts))
    if test.operator in ("and", "or"):
        return constant(test.operator == "and")
    field = Reference(test.field)
    if test.value is None:
        return apply(test.operator, field)
    holds = apply(test.operator, field, constant(test.value))
    return apply("if", apply("isNotMissing", field), holds, constant(False))


def _patterns(column: Column) -> tuple[str, str]:
    """For a missing cell, and for the category inside its padding. Engines differ on empty text."""
    # pypmml would cut the pattern at the closing bracket of a class.
    padding = f"(?:{'|'.join(map(escaped, column.notation.padding))})*"
    markers = "|".join(map(escaped, _markers(column)))
    return f"^{padding}({markers}){padding}$", f"(?s)^{padding}(.*?){padding}$"


def _markers(column: Column) -> list[Any]:
    return list(column.missing_texts) if column.kind is Kind.TEXT else markers_of(column)


def _is_inexact(value: Value, column: Column) -> bool:
    """Every number is a double here, and there is no infinity."""
    limit = LARGEST_EXACT_DOUBLE if column.kind is Kind.INTEGER else math.inf
    return isinstance(value, int | float) and abs(value) >= limit


def _predicate(formula: Formula, field: str) -> Predicate:
    match formula:
        case AllOf(parts) | AnyOf(parts):
            operator = "and" if isinstance(formula, AllOf) else "or"
            return _joined(operator, [_predicate(part, field) for part in parts])
        case IsMissing(negated):
            return Predicate("isNotMissing" if negated else "isMissing", field)
        case Among(values, negated):
            sign, operator = ("notEqual", "and") if negated else ("equal", "or")
            return _joined(operator, [Predicate(sign, field, value) for value in values])
        case Within(bounds):
            tests = [Predicate(COMPARISONS[sign], field, value) for sign, value in bounds]
            return _joined("and", tests)


def _joined(operator: str, parts: list[Predicate]) -> Predicate:
    flat = [
        inner for part in parts for inner in (part.parts if part.operator == operator else [part])
    ]
    return flat[0] if len(flat) == 1 else Predicate(operator, parts=tuple(flat))
