"""A rule as the templates see it, and the wording that all outputs share."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rulegen.rules.columns import LARGEST_EXACT_DOUBLE, Column, Kind, Value
from rulegen.rules.conditions import Condition
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.spelling import is_visible, native, spell_value
from rulegen.rules.trees import Arm, flattened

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
    name: str = field(default="", kw_only=True)


class Choice(NamedTuple):
    """An arm of a first-match choice, which ends in a rule or in a choice of its own."""

    conditions: list[str]
    rule: Block | None
    nested: "list[Choice]"


def choices(
    arms: list[Arm],
    block: Callable[[Rule, tuple[Condition, ...]], Block],
    write: Callable[[Condition], list[str]],
) -> list[Choice]:
    written = []
    for conditions, then in arms:
        if isinstance(then, Rule):
            rule = block(then, conditions)
            written.append(Choice(rule.conditions, rule, []))
        else:
            tests = [test for condition in conditions for test in write(condition)]
            written.append(Choice(tests, None, choices(then, block, write)))
    return written


def tested_by_number(column: Column, tested: Container[Value]) -> dict[float, str | None]:
    """Those of the column's `texts_by_number` that can change an answer."""
    texts = column.texts_by_number if column.kind is Kind.TEXT else {}
    return {
        number: text
        for number, text in texts.items()
        if not text or text in tested or text in (column.truth_spelling or ())
    }


@dataclass(frozen=True)
class TreeBlock:
    """`score` is the position of the total that it adds to. A leaf's block has only its points."""

    title: str
    score: int
    arms: list[Choice]


def tree_blocks(
    rule_set: RuleSet, write: Callable[[Condition], list[str]], most_depth: int
) -> list[TreeBlock]:
    def leaf(rule: Rule, conditions: tuple[Condition, ...]) -> Block:
        tests = [test for condition in conditions for test in write(condition)]
        return Block(rule.id, tests, "", rule.votes, "")

    return [
        TreeBlock(
            f"Tree {number}: rules {leaves[0].id} to {leaves[-1].id}"
            if leaves[1:]
            else f"Rule {leaves[0].id}",
            scale_of(rule_set).position_of(leaves[0].outcome),
            choices(flattened(arms, most_depth), leaf, write),
        )
        for number, (leaves, arms, _) in enumerate(rule_set.trees, 1)
    ]


def to_number(scale: Scale, power_of_two: str) -> str:
    """A regression's prediction in a language of the C family, with `{}` for its total."""
    if scale.is_doubling:
        return power_of_two.format(f"{{}} / {float(scale.step)!r}")
    for_one = scale.points_for_one
    return f"{{}} / {for_one!r}" if for_one else f"{{}} * {float(scale.step)!r}"


def what_fits(rule_set: RuleSet, share: float) -> str:
    """Advice for an export that is too large. Only this share of it would fit."""
    if not rule_set.trees or share >= 1:
        return "Fit again with --max-rules."
    # Trees differ in size, so the advice leaves some room.
    n_trees, fitting = len(rule_set.trees), 0.9 * share
    return (
        f"About {int(n_trees * fitting):,} of these {n_trees:,} trees would fit, or "
        f"{int(len(rule_set.rules) * fitting):,} leaves in all."
    )


def is_large(column: Column, tested: Iterable[Value]) -> bool:
    """Whether a double cannot decide the column's tests."""
    numbers = (value for value in tested if isinstance(value, int | float))
    return column.kind is Kind.INTEGER and any(abs(n) >= LARGEST_EXACT_DOUBLE for n in numbers)


def summary(rule_set: RuleSet, rule: Rule) -> str:
    """A rule's statistics in brief, or nothing if it has none. It holds no user text."""
    statistics = rule.statistics
    if statistics is None:
        return ""
    count = (
        f"{statistics.rows} of {statistics.out_of}" if statistics.out_of else str(statistics.rows)
    )
    parts = [f"{count} row{'' if count == '1' else 's'}"]
    if (precision := rule_set.precision(rule)) is not None:
        parts.append(f"{'weighted ' * statistics.is_weighted}precision {precision:.1%}")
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
