"""From a file of rules and a table to a workbench."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.api.fitting import table_to_learn_from
from rulegen.api.functions import load
from rulegen.api.refreshing import with_sought
from rulegen.learn.settings import Settings
from rulegen.measure.actions import for_table
from rulegen.measure.catches import rarest
from rulegen.measure.counters import Question
from rulegen.measure.options import Measuring
from rulegen.measure.tables import TableCounter, opened
from rulegen.rules.actions import as_classes
from rulegen.rules.adverse import evident_adverse
from rulegen.rules.columns import Label
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import sums_by
from rulegen.support.errors import DataError, FileError, OptionError
from rulegen.support.files import PathLike
from rulegen.support.options import filled, options_of
from rulegen.table.options import ColumnOptions, FileOptions
from rulegen.table.source import Table
from rulegen.table.training import TrainingSet
from rulegen.workbench.bench import Workbench, check_size
from rulegen.workbench.rows import BenchRows
from rulegen.workbench.rule_file import RuleFile

# With fewer rows, a fifth of them tells nothing.
_LEAST_ROWS = 10


def workbench_for(
    path: PathLike,
    data: object,
    target: str | None,
    find: Label | None,
    options: Mapping[str, object],
) -> Workbench:
    file = RuleFile(path)
    if not (file.exists or target):
        raise OptionError(f"There is no file {str(path)!r}. To start a new one, name a --target.")
    if not file.path.parent.is_dir():
        raise FileError(f"There is no folder to save {str(path)!r} in.")
    given = load(path) if file.exists else None
    if given:
        check_size(given)
    if not (target := target or (given.measured_target if given else None)):
        raise OptionError("These rules do not name their target column. Pass --target.")
    table = opened(data, filled(FileOptions, options))
    names = {option.name for option in options_of(ColumnOptions)}
    columns: dict[str, Any] = {name: one for name, one in options.items() if name in names}
    counter, typed = TableCounter(table), None
    if given is None:
        rule_set = _blank(typed := _typed(table, target, columns, None))
    else:
        rule_set = for_table(given, counter, target, find)
        columns["task"] = "regression" if given.is_regression else "classification"
    is_labelled = counter.weights(as_classes(rule_set), Question(columns.get("weight"))) > 0
    if is_labelled.sum() < _LEAST_ROWS:
        raise DataError(f"The table needs at least {_LEAST_ROWS} rows with a value in {target!r}.")
    table = table if is_labelled.all() else table.keep(is_labelled)
    if typed is None:
        amount = columns.get("amount") or (rule_set.sought and rule_set.sought.amount)
        more = {"exposure": rule_set.exposure, "amount": amount}
        typed = _typed(table, target, columns | more, rule_set)
    rows = BenchRows(table, typed, rule_set, columns)
    rule_set = rows.with_statistics(rule_set)
    label = _class_to_show(rule_set, rows)
    amount = columns.get("amount")
    find = label if amount and find is None and not rule_set.sought else find
    rule_set = with_sought(rule_set, Measuring(find, amount))
    if given is None and rule_set.sought:
        other = next(
            one
            for one in (rule_set.default.outcome, *rows.classes, label)
            if one != rule_set.sought.label
        )
        rule_set = replace(rule_set, default=replace(rule_set.default, outcome=other))
    return Workbench(file, rows, rule_set, label, n_unlabelled=int((~is_labelled).sum()))


def _typed(
    table: Table, target: str, options: Mapping[str, object], kept: RuleSet | None
) -> TrainingSet:
    columns = filled(ColumnOptions, {**options, "target": target})
    with table_to_learn_from(table, {}, Settings(), columns, kept) as source:
        return source.training


def _blank(typed: TrainingSet) -> RuleSet:
    """No rules yet. ELSE gives the commonest class, or the mean."""
    if typed.classes:
        outcome = typed.classes[int(np.bincount(typed.outcomes, typed.weights).argmax())]
    else:
        outcome = float(f"{np.average(typed.outcomes, weights=typed.weights):.6g}")
    return RuleSet(
        (),
        Rule(DEFAULT_ID, (), outcome),
        (),
        typed.classes,
        typed.target,
        target_markers=typed.target_markers,
        protected=typed.protected,
    )


def _class_to_show(rule_set: RuleSet, rows: BenchRows) -> Label | None:
    """For rules without a FIND line: the adverse class, or else the rarest."""
    if not rows.classes:
        return None
    if rule_set.adverse in rows.classes:
        return rule_set.adverse
    sizes = sums_by(rows.outcomes, rows.weights, len(rows.classes))
    if len(rows.classes) == 2:
        adverse = evident_adverse(rows.classes, rule_set.measured_target, sizes.tolist())
        if adverse is not None:
            return adverse
    return rarest(rows.classes, sizes)
