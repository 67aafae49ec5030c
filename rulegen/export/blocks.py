"""A rule as the templates see it, and the wording that all outputs share."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rulegen.errors import ExportError
from rulegen.rules.columns import Column, Kind, Value
from rulegen.rules.conditions import Range
from rulegen.rules.notation import as_kind, is_visible, native, spell_value
from rulegen.rules.ruleset import Rule, RuleSet

_NUMBER = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf(inity)?)", re.I | re.A)
_HARMLESS_PUNCTUATION = " _.,+-<>=()"
_COMMENT_TEXT_LIMIT = 40


@dataclass(frozen=True)
class Block:
    """A rule whose parts are already written in the output's language."""

    id: int
    conditions: list[str]
    outcome: str
    votes: int
    statistics: str


def typed(value: Value, column: Column) -> Value:
    """A condition's value, as its column compares it."""
    converted = as_kind(value, column.kind)
    if converted is None:
        raise ExportError(
            f"A rule compares the {column.kind.value} column {column.name!r} with {value!r}."
        )
    return converted


def marker_numbers(column: Column) -> dict[str, float]:
    """The missing markers that stand for a number, however it is written: -999 covers -999.0."""
    if column.kind not in (Kind.NUMBER, Kind.INTEGER):
        return {}
    return {marker: float(marker) for marker in column.missing_markers if _NUMBER.fullmatch(marker)}


def comparisons(condition: Range) -> list[tuple[str, Value]]:
    """Each bound as an operator and a value, to follow the column."""
    return [
        (operator + "=" * bool(bound.inclusive), bound.value)
        for operator, bound in ((">", condition.low), ("<", condition.high))
        if bound
    ]


def chained(condition: Range, subject: str, literal: Callable[[Value], str]) -> str:
    """`x > 1`, `x <= 2` or `1 < x <= 2`."""
    *lower, (operator, value) = comparisons(condition)
    opening = "".join(f"{literal(low)} {above.replace('>', '<')} " for above, low in lower)
    return f"{opening}{subject} {operator} {literal(value)}"


def summary(rule_set: RuleSet, rule: Rule) -> str:
    """A rule's statistics in brief, or nothing if it has none. It holds no user text."""
    statistics = rule.statistics
    if statistics is None:
        return ""
    parts = [f"{statistics.rows} row{'' if statistics.rows == 1 else 's'}"]
    if (precision := rule_set.precision(rule)) is not None:
        parts.append(f"precision {precision:.1%}")
    if statistics.mean is not None:
        parts.append(f"mean {spell_value(statistics.mean)}")
    if statistics.deviation is not None:
        parts.append(f"deviation {spell_value(statistics.deviation)}")
    return ", ".join(parts)


def harmless(value: Value) -> str:
    """User text for a comment in code: what could end it, or wake a tool, becomes `_`."""
    text = str(native(value))
    kept = "".join(
        character
        if (character.isalnum() and is_visible(character)) or character in _HARMLESS_PUNCTUATION
        else "_"
        for character in text[:_COMMENT_TEXT_LIMIT]
    )
    return kept + "..." * (len(text) > _COMMENT_TEXT_LIMIT)
