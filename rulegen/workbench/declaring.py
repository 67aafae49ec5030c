"""Keeping a rule set's COLUMN lines in step with edits that name more of the table."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.learn.promises.keeping import columns_named_in
from rulegen.rules.columns import Column, alike_names
from rulegen.rules.conditions import simple_conditions, values_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.withholding import without_private_values
from rulegen.table.training import TrainingSet
from rulegen.workbench.rows import BenchRows


def undeclared(rule_set: RuleSet, typed: TrainingSet) -> list[Column]:
    names = [*rule_set.columns_by_name]
    return [column for column in typed.inputs if not alike_names(column.name, names)]


def with_table_columns(rule_set: RuleSet, typed: TrainingSet) -> RuleSet:
    """The rules with all columns and categories of the table declared, so that any may be named."""
    seen = {column.name: column for column in typed.inputs}

    def widened(column: Column) -> Column:
        found = seen.get(column.name, column)
        if column.ordered or not column.categories or found.kind is not column.kind:
            return column
        return replace(column, categories=(*dict.fromkeys(column.categories + found.categories),))

    columns = (*map(widened, rule_set.columns), *undeclared(rule_set, typed))
    return replace(rule_set, columns=columns)


def with_needed_columns(edited: RuleSet, before: Sequence[Column], rows: BenchRows) -> RuleSet:
    """The columns that were there `before`, and any others that the edited rules name.

    A file is committed and mailed, so it gains no rare category that no rule names.
    """
    old = {column.name for column in before}
    named: dict[str, set[object]] = {}
    for test in simple_conditions(test for rule in edited.rules for test in rule.conditions):
        named.setdefault(test.column, set()).update(values_of(test))
    needed = {column.name for column in columns_named_in(edited)}
    needed |= {one.column for one in edited.monotone} | {one.column for one in edited.special}
    new = [one for one in edited.columns if one.name not in old and one.name in needed]
    if new:
        listing = without_private_values(edited, rows.read(edited))
        new = [listing.columns_by_name[column.name] for column in new]

    def with_named(column: Column) -> Column:
        offered = edited.columns_by_name.get(column.name, column).categories
        added = [one for one in offered if one in named.get(column.name, ())]
        categories = (*dict.fromkeys((*column.categories, *added)),)
        return replace(column, categories=categories) if column.categories else column

    return replace(edited, columns=(*map(with_named, before), *new))
