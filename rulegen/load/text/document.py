"""The JSON format back to a rule set."""

import json
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from operator import index
from typing import Any

from rulegen.load.source import Source, file_error
from rulegen.load.text.columns import default_padding
from rulegen.load.text.older_formats import upgraded
from rulegen.rules.characteristics import Heading
from rulegen.rules.columns import Column, Kind, Notation, Value
from rulegen.rules.conditions import Bound, Condition, Either, Membership, Missing, Range
from rulegen.rules.curves import CalibrationCurve
from rulegen.rules.derived import Derivations, Let
from rulegen.rules.expressions import Call, Constant, Expression, Field
from rulegen.rules.factors import points_of_factor
from rulegen.rules.lines import LinearTerm
from rulegen.rules.operators import OPERATORS
from rulegen.rules.policies import policy_named
from rulegen.rules.record import Example, Origin, Sought, Special, Trend
from rulegen.rules.rule import DEFAULT_ID, Assignment, Rule, Statistics
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Link, Scale, Score, Tier
from rulegen.rules.seals import seals
from rulegen.rules.sloping import Slope
from rulegen.rules.spelling import FORMAT_VERSION, inline
from rulegen.rules.written import padding_with, written_as
from rulegen.support.errors import SHAPE_ERRORS, Place, RuleError, shape_problem


def read_document(text: str, source: str) -> RuleSet:
    """Only the shape is checked here. The caller passes the result through the text reader."""
    try:
        return _rule_set(json.loads(text), source)
    except json.JSONDecodeError as error:
        end = min(error.pos + 1, len(text))
        raise Source(source, text).problem("syntax", error.pos, end, f"{error.msg}.") from None
    except SHAPE_ERRORS as error:
        problem = f"is JSON, but not a rule set: {shape_problem(error)}."
        code = error.code if isinstance(error, RuleError) else "wrong-format"
        raise file_error(code, source, problem) from None


def _rule_set(document: dict[str, Any], source: str) -> RuleSet:
    version = document["format"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"this rulegen reads up to format {FORMAT_VERSION}, not {version}")
    columns = {fields["name"]: _column(fields, version) for fields in document["columns"]}
    lets = tuple(map(_let, document.get("lets", ())))
    known = Derivations(columns.values(), lets)
    described = [*document["rules"], document["default"] | {"id": DEFAULT_ID, "conditions": []}]
    *rules, default = (_rule(fields, known) for fields in described)
    bare = RuleSet(
        tuple(rules),
        default,
        tuple(columns.values()),
        tuple(map(_value, document["classes"])),
        None if document["target"] is None else _text(document["target"]),
        policy_named(document["policy"]),
        tuple(map(_text, document.get("comments", ()))),
        tuple(map(_text, document.get("target_missing_markers", ()))),
        bool(document.get("smoothed", True)),
        tuple(map(_trend, document.get("monotone", ()))),
        _origin(document["origin"]) if document.get("origin") else None,
        _sought(document["find"]) if document.get("find") else None,
        tuple(map(_text, document.get("protected", ()))),
        _scale(document["scale"]) if document.get("scale") else None,
        None if document.get("adverse") is None else _value(document["adverse"]),
        lets,
        None if document.get("name_output") is None else _text(document["name_output"]),
        tuple(map(_example, document.get("examples", ()))),
        tuple(_heading(one, document["scale"]) for one in document.get("characteristics", ())),
        tuple(map(_special, document.get("special", ()))),
        *(document.get(name) and _text(document[name]) for name in ("loss", "exposure")),
    )
    bare = upgraded(bare, version, Place(source))
    *rules, default = (
        replace(
            rule, statistics=_statistics(fields.get("statistics"), seal, len(bare.target_classes))
        )
        for rule, fields, seal in zip(bare.with_default, described, seals(bare), strict=True)
    )
    return replace(bare, rules=tuple(rules), default=default)


def _trend(fields: dict[str, Any]) -> Trend:
    if fields["direction"] not in ("up", "down"):
        raise ValueError(f"a direction is up or down, not {fields['direction']!r}")
    label = None if fields.get("class") is None else _value(fields["class"])
    return Trend(_text(fields["column"]), fields["direction"] == "up", label)


def _special(fields: dict[str, Any]) -> Special:
    return Special(_text(fields["column"]), tuple(map(_constant, fields["codes"])))


def _origin(fields: dict[str, Any]) -> Origin:
    table, digest, version, options = (
        _text(fields[name]) for name in ("table", "hash", "version", "options")
    )
    figures = (fields.get(name) for name in ("optimism", "clustering"))
    numbers = (None if figure is None else float(figure) for figure in figures)
    return Origin(table, int(fields["rows"]), digest, version, options, *numbers)


def _scale(fields: dict[str, Any]) -> Scale:
    scores = tuple(
        Score(
            None if s["class"] is None else _value(s["class"]),
            _points(s, "base"),
            float(s["even"]),
            float(s.get("odds", 1)),
            index(s.get("part", 0)),
            _curve(s["curve"]) if s.get("curve") else None,
        )
        for s in fields["scores"]
    )
    cut_off = fields.get("cut_off")
    link = Link(fields.get("link", Link.USUAL.value))
    tiers = (Tier(index(one["from"]), _value(one["action"])) for one in fields.get("actions", ()))
    is_floored = bool(fields.get("never_negative"))
    least = None if cut_off is None else index(cut_off)
    share = None if fields.get("least_probability") is None else float(fields["least_probability"])
    step, is_normalised = float(fields["step"]), bool(fields.get("normalised", True))
    return Scale(scores, step, least, link, tuple(tiers), is_floored, share, is_normalised)


def _curve(fields: dict[str, Any]) -> CalibrationCurve:
    knots = tuple((float(x), float(y)) for x, y in fields["knots"])
    kinds = (bool(fields[name]) for name in ("of_probability", "in_log_odds", "of_log_odds"))
    return CalibrationCurve(knots, *kinds)


def _heading(fields: dict[str, Any], scale: dict[str, Any]) -> Heading:
    reason, code = (fields.get(name) and _text(fields[name]) for name in ("reason", "code"))
    return Heading(
        tuple(map(_text, fields["columns"])),
        _value(fields["class"]) if scale["scores"][1:] else None,
        reason,
        code,
        tuple(map(_text, fields.get("comments", ()))),
    )


def _sought(fields: dict[str, Any]) -> Sought:
    amount, target = (fields.get(name) and _text(fields[name]) for name in ("amount", "target"))
    classes, actions = (tuple(map(_value, fields.get(name, ()))) for name in ("classes", "actions"))
    return Sought(_value(fields["class"]), amount, target, classes, actions)


def _column(fields: dict[str, Any], version: int) -> Column:
    kind, is_exact = Kind(fields["type"]), bool(fields.get("exact"))
    padding = _text(fields.get("padding", "" if is_exact else default_padding(kind, version)))
    column = Column(
        _text(fields["name"]),
        kind,
        tuple(map(_value, fields.get("categories", ()))),
        fields.get("ordered", False),
        tuple(map(_text, fields.get("missing_markers", ()))),
        Notation(
            padding and padding_with(padding),
            is_exact=is_exact,
            refuses_lookalikes=bool(fields.get("without_lookalikes")),
            is_local=bool(fields.get("local_time")),
        ),
        bool(fields.get("has_others")),
        bool(fields.get("any_case")),
    )
    if not (given := fields.get("written_as")):
        return column
    examples = [given] if isinstance(given, str) else list(map(_text, given))
    is_usual = version == 1 or bool(fields.get("usually"))
    return replace(column, notation=written_as(column, examples, is_usual))


def _rule(fields: dict[str, Any], known: Derivations) -> Rule:
    return Rule(
        fields["id"],
        tuple(_condition(test, known) for test in fields["conditions"]),
        None if fields["outcome"] is None else _value(fields["outcome"]),
        _points(fields, "votes") if "factor" in fields else fields.get("votes", 1),
        name=None if fields.get("name") is None else _text(fields["name"]),
        comments=tuple(map(_text, fields.get("comments", ()))),
        outputs=tuple(map(_assignment, fields.get("outputs", ()))),
        slope=_slope(fields["slope"]) if fields.get("slope") else None,
        part=index(fields.get("part", 0)),
    )


def _points(fields: dict[str, Any], name: str) -> int:
    """A card that multiplies has a factor beside each number of points, and that is what counts."""
    return points_of_factor(fields["factor"]) if "factor" in fields else index(fields[name])


def _slope(fields: dict[str, Any]) -> Slope | LinearTerm:
    if "rate" in fields:
        return LinearTerm(float(fields["rate"]), float(fields["start"]))
    return Slope(_points(fields, "votes"), float(fields["each"]), float(fields["start"]))


def _assignment(fields: dict[str, Any]) -> Assignment:
    value = _expression(fields["expression"])
    named = value if isinstance(value, Constant | Field) else Field(inline(value))
    return Assignment(_text(fields["name"]), named)


def _let(fields: dict[str, Any]) -> Let:
    is_list = "values" in fields
    value = (
        tuple(map(_constant, fields["values"])) if is_list else _expression(fields["expression"])
    )
    return Let(_text(fields["name"]), value, tuple(map(_text, fields.get("comments", ()))))


def _example(fields: dict[str, Any]) -> Example:
    cells, outputs = (
        tuple((name, value and _constant(value)) for name, value in fields.get(key, {}).items())
        for key in ("cells", "outputs")
    )
    return Example(
        None if fields.get("name") is None else _text(fields["name"]),
        cells,
        None if fields["outcome"] is None else _value(fields["outcome"]),
        None if fields.get("rule") is None else index(fields["rule"]),
        outputs,
        tuple(map(_text, fields.get("comments", ()))),
    )


def _expression(fields: dict[str, Any]) -> Expression:
    if "operator" in fields:
        return Call(OPERATORS[fields["operator"]], tuple(map(_expression, fields["operands"])))
    return Field(_text(fields["name"])) if "name" in fields else Constant(_constant(fields))


def _constant(fields: dict[str, Any]) -> Value:
    return _typed(fields["value"], Kind(fields["type"]))


def _typed(value: Any, kind: Kind) -> Value:
    reader = {Kind.DATE: date, Kind.TIMESTAMP: datetime}.get(kind)
    return reader.fromisoformat(value) if reader else _value(value)


def _statistics(fields: dict[str, Any] | None, seal: str, n_classes: int) -> Statistics | None:
    if not fields or fields["seal"] != seal or len(fields["class_weights"]) != n_classes:
        return None
    mean, deviation = (
        None if fields[name] is None else float(fields[name]) for name in ("mean", "deviation")
    )
    weights = tuple(map(float, fields["class_weights"]))
    return Statistics(
        int(fields["rows"]), weights, mean, deviation, fields["out_of"] and int(fields["out_of"])
    )


def _condition(fields: dict[str, Any], known: Derivations) -> Condition:
    if fields["test"] == "either":
        parts = (tuple(_condition(test, known) for test in one) for one in fields["alternatives"])
        return Membership(inline(Either(tuple(parts))), (True,))
    name = inline(_expression(fields["expression"])) if "expression" in fields else fields["column"]
    known.add(name)
    column = known.columns[name]
    typed = partial(_typed, kind=column.kind)
    test, or_missing = fields["test"], fields.get("or_missing", False)
    if test in ("missing", "present"):
        return Missing(column.name, test == "present")
    if test in ("in", "not in") and fields["values"]:
        return Membership(
            column.name,
            tuple(map(typed, fields["values"])),
            test == "not in",
            or_missing,
            fields.get("alias"),
        )
    if test == "range" and (fields["low"] or fields["high"]):
        low, high = (
            b and Bound(typed(b["value"]), b["inclusive"], b.get("alias"))
            for b in (fields["low"], fields["high"])
        )
        return Range(column.name, low, high, or_missing)
    raise ValueError(f"a test of {column.name!r} is no range, set or test for missing values")


def _value(value: Any) -> str | int | float:
    if isinstance(value, dict):
        return float(value["number"])
    return value if isinstance(value, int | float) else _text(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, but found {value!r}")
    return value
