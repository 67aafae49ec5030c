"""A user's rule base, as the search takes it and as it is given back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from rulegen.learn.lets.saving import without_unused_lets
from rulegen.learn.sources.source import TableSource
from rulegen.learn.tuning.versions import Candidate, Versions
from rulegen.logic.trends import proved_trends
from rulegen.rules.actions import as_classes, with_figures_of
from rulegen.rules.classes import class_named
from rulegen.rules.columns import Column, Label
from rulegen.rules.conditions import Either, Inline, Membership, Range, simple_conditions
from rulegen.rules.derived import Let
from rulegen.rules.record import Sought
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.withholding import without_private_values
from rulegen.support.errors import OptionError, suggest
from rulegen.support.threads import cached_property


def require_list(rule_set: RuleSet) -> None:
    if rule_set.scale:
        can_refit = not (rule_set.beyond_proofs or rule_set.trees)
        advice = " For a scorecard, use refresh --refit." * can_refit
        raise OptionError(f"tune takes a first-match list.{advice}")
    if rule_set.is_regression or not rule_set.policy.is_ordered:
        raise OptionError("tune takes a first-match list that gives classes or actions.")
    if not rule_set.rules:
        raise OptionError("There are no rules to tune. Learn some with fit --find.")
    if any(rule.outcome is None for rule in rule_set.rules):
        raise OptionError("tune takes no rule with the outcome MISSING. Only ELSE may have it.")


def without_statistics(rule_set: RuleSet) -> RuleSet:
    *rules, default = (replace(rule, statistics=None) for rule in rule_set.with_default)
    return replace(rule_set, rules=tuple(rules), default=default)


def locked_ids(rule_set: RuleSet, names: Sequence[int | str]) -> set[int]:
    """The numbers of the rules that `--lock` names, by number or by name."""
    ids: set[int] = set()
    for name in map(str, names):
        found = {rule.id for rule in rule_set.rules if name in (str(rule.id), rule.name)}
        if not found:
            known = [rule.name or str(rule.id) for rule in rule_set.rules]
            raise OptionError(f"--lock names no rule {name!r}.{suggest(name, known)}")
        ids |= found
    return ids


def inlined_values(rule_set: RuleSet) -> dict[str, Inline]:
    """A name for each expression that a rule compares with a threshold.

    Arithmetic on one number is left out, since new conditions should test the number itself.
    """

    def is_own_value(name: str) -> bool:
        first, *others = rule_set.derivations.inputs_of(name) or [name]
        return bool(others) or not rule_set.columns_by_name[first].is_numeric

    tests = (test for rule in rule_set.rules for test in rule.conditions)
    written = (t.column for t in tests if isinstance(t, Range) and isinstance(t.column, Inline))
    values = filter(is_own_value, dict.fromkeys(written))
    return {f"rulegen_value_{n}": value for n, value in enumerate(values, 1)}


def with_inlined_lets(rule_set: RuleSet) -> RuleSet:
    """With a LET for each of those, so that the table gets a column for it."""
    values = inlined_values(rule_set).items()
    lets = (Let(name, x.definition) for name, x in values if not isinstance(x.definition, Either))
    return replace(rule_set, lets=(*rule_set.lets, *lets))


@dataclass(frozen=True, eq=False)
class RuleBase:
    """`given` is the user's file, and `predicting` is that `as_classes`, on the table's columns.

    `lets` are the user's, and any that the search has come up with.
    """

    given: RuleSet
    predicting: RuleSet
    label: Label
    source: TableSource
    lets: tuple[Let, ...]

    @cached_property
    def bare(self) -> RuleSet:
        """No rules, and all that an edited rule may test."""
        default = replace(self.predicting.default, outputs=(), statistics=None)
        return replace(self.predicting, rules=(), default=default, lets=self.lets, name_output=None)

    @cached_property
    def mildest(self) -> Label:
        """The outcome of a new rule, which is the mildest one that flags."""
        sought = self.given.sought
        return sought.actions[-1] if sought and self.given.gives_actions else self.label

    def outcome_of(self, rule_id: int) -> Label | None:
        return self._outcomes.get(rule_id, self.mildest)

    @property
    def first_free_id(self) -> int:
        """A retired rule's number is not used again, since it stands in past decisions."""
        return max(rule.id for rule in self.given.rules) + 1

    @cached_property
    def proved_columns(self) -> set[str]:
        """The columns whose MONOTONE statements the user's predictions keep."""
        return {trend.column for trend in proved_trends(without_statistics(self.given))}

    def written(self, candidates: Sequence[Candidate], versions: Versions) -> RuleSet:
        """The user's file with these versions of its rules and of new ones, without statistics."""
        given, training = self.given, self.source.training
        pairs = zip(candidates, versions, strict=True)
        rules = [rule.as_rule(version) for rule, version in pairs if version is not None]
        default = replace(self.predicting.default, statistics=None)
        predicting = replace(self.predicting, rules=tuple(rules), default=default, lets=self.lets)
        predicting = without_unused_lets(predicting, given.lets)
        new = [replace(r, outcome=self.outcome_of(r.id), statistics=None) for r in rules]
        changes = {"columns": self._columns(predicting), "lets": predicting.lets}
        if given.gives_actions:
            return replace(given, rules=tuple(new), **changes)  # type: ignore[arg-type]
        return replace(
            given,
            rules=tuple(new),
            default=replace(default, outcome=self._in_table(given.default.outcome)),
            classes=training.classes,
            target=training.target,
            sought=Sought(self.label, training.amount.name if training.amount else None),
            adverse=self._in_table(given.adverse),
            monotone=tuple(replace(t, label=self._in_table(t.label)) for t in given.monotone),
            examples=tuple(replace(x, outcome=self._in_table(x.outcome)) for x in given.examples),
            **changes,  # type: ignore[arg-type]
        )

    def measured(self, rule_set: RuleSet) -> RuleSet:
        """With the statistics of the whole table."""
        counted = self.source.measured(replace(as_classes(rule_set), smoothed=True))
        return with_figures_of(rule_set, counted)

    @cached_property
    def _outcomes(self) -> dict[int, Label | None]:
        own = self.given if self.given.gives_actions else self.predicting
        return {rule.id: rule.outcome for rule in own.rules}

    def _in_table(self, label: Label | None) -> Label | None:
        classes = self.source.training.classes
        return None if label is None else class_named(label, classes, "The rules' text")

    def _columns(self, predicting: RuleSet) -> tuple[Column, ...]:
        """The user's COLUMN lines, and the table's for those that only new conditions need."""
        given, rows = self.given, self.source.training.rows
        settled = {column.name for column in given.used_columns}
        columns = {column.name: column for column in given.columns}
        if needed := {column.name for column in predicting.used_columns} - settled:
            found = without_private_values(predicting, rows.with_derived(predicting)).columns
            columns |= {column.name: column for column in found if column.name in needed}
        # A column that lists its categories must list those that a new condition names.
        for test in simple_conditions(x for rule in predicting.rules for x in rule.conditions):
            if isinstance(test, Membership) and (column := columns.get(test.column)):
                named = (value for value in test.values if not isinstance(value, date))
                listed = dict.fromkeys((*column.categories, *named))
                if column.categories and not column.has_others:
                    columns[column.name] = replace(column, categories=tuple(listed))
        return tuple(columns.values())
