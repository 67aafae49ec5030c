"""The rule text: the stored form of a rule set, which people read and edit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

from rulegen.export.documents.tree_text import tree_texts
from rulegen.export.limits import what_fits
from rulegen.export.templating import fill
from rulegen.plan.comments import summary
from rulegen.rules.characteristics import Characteristic, Heading
from rulegen.rules.conditions import values_of
from rulegen.rules.derived import Let
from rulegen.rules.factors import factor_of
from rulegen.rules.points import scale_of, spell_points
from rulegen.rules.record import Example
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.seals import seals
from rulegen.rules.spelling import (
    FORMAT_VERSION,
    spell_conditions,
    spell_expression,
    spell_name,
    spell_number,
    spell_value,
    spell_values,
)
from rulegen.rules.written import declared_type
from rulegen.support.errors import ExportError
from rulegen.support.files import MOST_TEXT_BYTES

# About this many categories fit on the line of a comment.
_MOST_SHOWN = 6


@dataclass(frozen=True)
class TextBlock:
    """A rule whose parts are already spelled."""

    id: int
    conditions: list[str]
    outcome: str
    votes: int
    # What a scorecard's rule gives: its points or its factor, and any slope.
    gives: str
    statistics: str
    comments: list[str]
    name: str
    outputs: str
    # A scorecard's rules of one characteristic stand together, between these lines.
    group: int | None
    opening: list[str]
    closing: list[str]
    # The text of a whole tree, which stands in the place of its first leaf.
    tree: str = ""


def render_text(rule_set: RuleSet) -> str:
    groups: dict[int, int] = {}
    closings: dict[int, list[str]] = {}
    openings, others = {}, {}
    for one in rule_set.characteristics if not rule_set.trees else ():
        groups |= {rule.id: one.positions[0] for rule in one.rules}
        if one.heading:
            openings[one.rules[0].id] = _heading_lines(one.heading)
        closing = closings[one.rules[-1].id] = []
        if one.other_bin:
            others[one.other_bin.id] = [f"ANY OTHER {spell_name(one.name)}"]
            closing.append(_other_categories(one.other_bin))
        if one.heading and one.neutral_in_words:
            closing.append(_neutral_bin(one, scale_of(rule_set)))
    trees = {tree.leaves[0].id: (tree, text) for tree, text in tree_texts(rule_set)}
    in_trees = {leaf.id for tree, _ in trees.values() for leaf in tree.leaves[1:]}
    # Only statistics are sealed, and an ensemble seldom has any.
    has_statistics = any(rule.statistics for rule in rule_set.with_default)
    sealing = seals(rule_set) if has_statistics else repeat("")
    *rules, default = (
        TextBlock(
            rule.id,
            others.get(rule.id) or spell_conditions(rule_set.shown(rule)),
            spell_value(rule.outcome),
            rule.votes,
            spell_points(rule_set.scale, rule) if rule_set.scale and rule.id else "",
            _statistics(rule_set, rule, seal),
            _comment_lines(rule.comments),
            name="" if rule.name is None else " " + spell_value(rule.name),
            outputs=_assigned((one.name, spell_expression(one.value)) for one in rule.outputs),
            group=groups.get(rule.id),
            opening=openings.get(rule.id, []),
            closing=closings.get(rule.id, []),
            tree=trees[rule.id][1] if rule.id in trees else "",
        )
        for rule, seal in zip(rule_set.with_default, sealing, strict=False)
        if rule.id not in in_trees
    )
    text = fill(
        "rules.txt.j2",
        comments=_comment_lines(rule_set.comments),
        version=FORMAT_VERSION,
        target="" if rule_set.target is None else spell_name(rule_set.target),
        classes=spell_values(rule_set.classes),
        target_markers=spell_values(rule_set.target_markers),
        smoothed=rule_set.smoothed,
        policy=rule_set.policy,
        monotone=rule_set.monotone,
        special=[(column, spell_values(codes)) for column, codes in rule_set.special],
        origin=rule_set.origin,
        scale=rule_set.scale,
        number=spell_number,
        factor_of=factor_of,
        notes=[rule_set.method] if rule_set.scale else rule_set.policy.notes,
        loss=rule_set.loss,
        exposure=rule_set.exposure,
        sought=rule_set.sought,
        adverse=rule_set.adverse,
        protected=rule_set.protected,
        name=spell_name,
        value=spell_value,
        values=spell_values,
        lets=[(_comment_lines(let.comments), spell_let(let)) for let in rule_set.lets],
        name_output=rule_set.name_output,
        examples=[(_comment_lines(one.comments), *spell_example(one)) for one in rule_set.examples],
        rules=rules,
        default=default,
        columns=[f"{spell_name(one.name)} {declared_type(one)}" for one in rule_set.columns],
    )
    if len(text.encode(errors="replace")) > MOST_TEXT_BYTES:
        raise ExportError(
            f"These rules come to more than {MOST_TEXT_BYTES // 10**6} MB of text, which could not "
            f"be loaded again. {what_fits(rule_set, MOST_TEXT_BYTES / len(text))}"
        )
    return text


def _heading_lines(heading: Heading) -> list[str]:
    clauses = {"FOR": heading.label, "REASON": heading.reason, "CODE": heading.code}
    line = f"CHARACTERISTIC {' AND '.join(map(spell_name, heading.columns))}" + "".join(
        f" {word} {spell_value(value)}" for word, value in clauses.items() if value is not None
    )
    return [*_comment_lines(heading.comments), line]


def _other_categories(rule: Rule) -> str:
    values = [*values_of(rule.conditions[0])]
    text, n_more = (
        f"# ANY OTHER holds {spell_values(values[:_MOST_SHOWN])}",
        len(values) - _MOST_SHOWN,
    )
    return f"{text} and {n_more} more" if n_more > 0 else text


def _neutral_bin(characteristic: Characteristic, scale: Scale) -> str:
    gives = "factor 1" if scale.multiplies else "0 points"
    text = f"# Neutral bin, {gives}: {characteristic.neutral_in_words}"
    counted = [rule.statistics for rule in characteristic.rules if rule.statistics]
    if len(counted) < len(characteristic.rules) or len({one.out_of for one in counted}) > 1:
        return text
    n_rows = max((counted[0].out_of or 0) - sum(one.rows for one in counted), 0)
    return f"{text}, {n_rows} row{'s' * (n_rows != 1)}"


def spell_let(let: Let) -> str:
    value = let.value
    spelled = spell_values(value) if isinstance(value, tuple) else spell_expression(value)
    return f"LET {spell_name(let.name)} = {spelled}"


def spell_example(example: Example) -> tuple[str, str]:
    """Its heading with its row, and what that gives."""
    cells, outputs = (
        _assigned((name, spell_value(value)) for name, value in pairs)
        for pairs in (example.cells, example.outputs)
    )
    name = "" if example.name is None else f" {spell_value(example.name)}"
    rule = "" if example.rule is None else f" BY RULE {example.rule}"
    answer = f"GIVES {spell_value(example.outcome)}{rule}{outputs and f' SET {outputs}'}"
    return f"EXAMPLE{name}: {cells}".rstrip(), answer


def _assigned(pairs: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{spell_name(name)} = {value}" for name, value in pairs)


def _comment_lines(comments: tuple[str, ...]) -> list[str]:
    return [f"# {line}".rstrip() for comment in comments for line in re.split(r"\r\n?|\n", comment)]


def _statistics(rule_set: RuleSet, rule: Rule, seal: str) -> str:
    if rule.statistics is None:
        return ""
    counts = ", ".join(
        f"{spell_value(label)} {spell_value(weight).removesuffix('.0')}"
        for label, weight in zip(
            rule_set.target_classes, rule.statistics.class_weights, strict=True
        )
        if weight
    )
    return f"{summary(rule_set, rule)}{': ' if counts else ''}{counts} [{seal}]"
