"""The findings of `check` on rules that break a MONOTONE statement."""

from collections.abc import Iterator

from rulegen.logic.findings import Finding
from rulegen.logic.space import OutOfBudgetError
from rulegen.logic.trends import Breach, breaches
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import (
    spell_cell,
    spell_name,
    spell_value,
)
from rulegen.support.wording import listed


def monotone_findings(rule_set: RuleSet) -> Iterator[Finding]:
    """Report each rule that breaks the MONOTONE statement, of which the rule set has one."""
    rules, reported, doubts = rule_set.with_default, set(), []
    name = spell_name(rule_set.monotone[0].column)
    try:
        for breach in breaches(rule_set):
            first, second = (rules[at].id for at in sorted((breach.before, breach.after)))
            others = () if second == first else (second,)
            if breach.row is None:
                message = (
                    f"No row was found that breaks the MONOTONE statement on {name} at this rule, "
                    "but none is ruled out."
                )
                doubts.append(Finding("undecided", first, message, others))
            elif first not in reported:
                reported.add(first)
                yield Finding("not-monotone", first, _in_words(rule_set, breach), others)
    except OutOfBudgetError:
        message = f"There was no budget left to tell whether the rules are monotone in {name}."
        yield Finding("undecided", rule_set.default.id, message)
    else:
        yield from doubts[: not reported]


def _in_words(rule_set: RuleSet, breach: Breach) -> str:
    name, label = breach.trend.column, breach.trend.label
    pair = [rule_set.with_default[at] for at in (breach.before, breach.after)]

    def described(rule: Rule) -> str:
        who = "the default" if rule is rule_set.default else f"rule {rule.id}"
        shares = rule_set.probabilities(rule)
        if shares and label is not None and pair[0].outcome == pair[1].outcome:
            return f"{who} ({shares[rule_set.classes.index(label)]:.2%} {spell_value(label)})"
        return f"{who} ({spell_value(rule.outcome)})"

    low, high = map(spell_cell, (breach.low, breach.high))
    others = [
        f"{spell_name(other)} is {spell_cell(value)}"
        for other, value in (breach.row or {}).items()
        if other != name
    ]
    change = f"a row goes from {described(pair[0])} to {described(pair[1])}"
    if rule_set.scale:
        change = "the points go the wrong way"
    example = f" In one such row, {listed(others)}." if others else ""
    return f"When {spell_name(name)} rises from {low} to {high}, {change}.{example}"
