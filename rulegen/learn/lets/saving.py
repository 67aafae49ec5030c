"""Which derived values are saved with the rules, and what the summary says of them."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.rules.derived import Let
from rulegen.rules.expressions import Call
from rulegen.rules.record import Special, Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_expression, spell_name
from rulegen.support.wording import listed


def without_unused_lets(rule_set: RuleSet, kept: Sequence[Let] = ()) -> RuleSet:
    """Only the `kept` LETs, and those that a rule, MONOTONE or SPECIAL needs."""
    statements: tuple[Trend | Special, ...] = (*rule_set.monotone, *rule_set.special)
    promised = rule_set.derivations.needed_for(one.column for one in statements)
    needed = {*rule_set.derived, *promised, *(let.name for let in kept)}
    lets = tuple(let for let in rule_set.lets if let.name in needed)
    return rule_set if lets == rule_set.lets else replace(rule_set, lets=lets)


def notes_on_lets(
    rule_set: RuleSet, given: Sequence[Let], asked: Sequence[str] = ()
) -> tuple[str, ...]:
    """Which values the search found itself, and which of those `asked` for no rule uses."""
    known, notes = {let.name for let in given}, []
    found = [
        f"{spell_name(name)} = {spell_expression(definition)}"
        for name, definition in rule_set.derived.items()
        if name not in known and name in rule_set.derivations.lets and isinstance(definition, Call)
    ]
    if found:
        notes.append(f"The search derived {listed(found, 'and')}. To do without, use --no-derive.")
    if unused := [spell_name(name) for name in asked if name not in rule_set.derivations.lets]:
        notes.append(f"No rule uses {listed(unused, 'or')}, so that --let is not saved.")
    return tuple(notes)
