"""The table of a workbench: its labelled rows, of which a fifth is held out from all learning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from rulegen.learn.estimates.splitting import set_aside
from rulegen.measure.catches import ratio
from rulegen.measure.counters import Question
from rulegen.measure.tables import TableCounter
from rulegen.measure.tallies import measured, tally
from rulegen.rules.actions import as_classes, with_figures_of
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, matches
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.table.source import Table
from rulegen.table.training import TrainingSet

# An edit may declare a column anew, and then it is read again. Only so many readings are kept for
# each column of the table, which bounds the memory.
_READINGS_OF_A_COLUMN = 2


class RowSums(NamedTuple):
    """Of some rows: their number and weight, the weight of their cases, and those cases' money.

    A case is a row of the class to find. If the target is a number, `cases` is its weighted sum.
    """

    rows: float
    weight: float
    cases: float
    money: float

    @property
    def rate(self) -> float | None:
        """The share of cases or, for a number, its mean."""
        return ratio(self.cases, self.weight)


class BothSums(NamedTuple):
    training: RowSums
    held_out: RowSums


class Aim(NamedTuple):
    """The class whose rate is shown, and the column of its money. A number has neither."""

    label: Label | None
    amount: str | None


class BenchRows:
    """`typed` has the same rows as the `table`, with every column that a new rule may test.

    `options` are the user's, for whatever learns from the rows.
    """

    def __init__(
        self, table: Table, typed: TrainingSet, rule_set: RuleSet, options: Mapping[str, Any]
    ) -> None:
        self.table, self.typed, self.options, self.count = table, typed, options, table.n_rows
        self._counter, self._predicting = TableCounter(table), as_classes(rule_set)
        self._question = Question(options.get("weight"))
        self.outcomes, _, self.classes = self._counter.outcomes(self._predicting)
        self.weights = self._counter.weights(self._predicting, self._question)
        (_, tested), _ = set_aside(typed, seed=0)
        self.is_held_out = np.zeros(self.count, dtype=np.bool_)
        self.is_held_out[tested] = True
        self._read = lru_cache(_READINGS_OF_A_COLUMN * len(table.names))(table.read)
        self.terms = lru_cache(2)(self._terms)

    @cached_property
    def training_table(self) -> Table:
        return self.table.keep(~self.is_held_out)

    def read(self, rule_set: RuleSet) -> Rows:
        """All that the rules test, read as they declare it."""
        columns = {column.name: self._read(column) for column in rule_set.used_columns}
        return Rows(columns, self.count).with_derived(rule_set)

    def meeting(self, rule_set: RuleSet, groups: Sequence[Sequence[Condition]]) -> list[Flags]:
        """For each group of conditions on the rule set's columns, the rows that meet them all."""
        bare = bare_list(rule_set, groups)
        rows = self.read(bare)
        return [matches(rule, rows) for rule in bare.rules]

    def sums_by(self, aim: Aim, groups: Ints, n_groups: int, rows: Ints | slice) -> list[BothSums]:
        """The sums of each group. `groups` has a number for each of these `rows`."""
        cells, terms = 2 * groups + self.is_held_out[rows], (t[rows] for t in self.terms(aim))
        sums = np.column_stack([np.bincount(cells, t, 2 * n_groups) for t in (None, *terms)])
        return [BothSums(*map(RowSums._make, two)) for two in sums.reshape(-1, 2, 4).tolist()]

    def sums(self, aim: Aim, chosen: Flags) -> BothSums:
        rows = np.flatnonzero(chosen)
        return self.sums_by(aim, np.zeros_like(rows), 1, rows)[0]

    def class_weights(self, chosen: Flags) -> dict[Label, float]:
        """Of the training rows among these. It is empty for a number."""
        if not self.classes:
            return {}
        rows = chosen & ~self.is_held_out
        sums = np.bincount(self.outcomes[rows], self.weights[rows], len(self.classes))
        return dict(zip(self.classes, sums.tolist(), strict=True))

    def best_outcome(self, chosen: Flags) -> Label:
        """The commonest class of the training rows among these, or their mean."""
        if weights := self.class_weights(chosen):
            return max(weights, key=weights.__getitem__)
        return float(f"{self.sums(Aim(None, None), chosen).training.rate or 0:.6g}")

    def with_statistics(self, rule_set: RuleSet) -> RuleSet:
        """With those of all rows, as `refresh` counts them. A scorecard keeps its scale."""
        predicting = as_classes(rule_set)
        actual, _, classes = self._counter.outcomes(predicting)
        predicting = replace(predicting, classes=classes)
        counts = tally(predicting, self.read(predicting), actual, self.weights, len(classes))
        return with_figures_of(rule_set, measured(predicting, counts))

    def _terms(self, aim: Aim) -> tuple[Floats, Floats, Floats]:
        """What each row adds to the weight, the cases and the money."""
        if aim.label is None:
            return self.weights, self.weights * self.outcomes, np.zeros(self.count)
        is_case = self.outcomes == self.classes.index(aim.label)
        money = self._counter.weights(self._predicting, self._question._replace(amount=aim.amount))
        return self.weights, self.weights * is_case, money * is_case


def bare_list(rule_set: RuleSet, groups: Sequence[Sequence[Condition]]) -> RuleSet:
    """A rule for each group of conditions, with the rule set's columns and LETs and no more."""
    rules = tuple(Rule(number, tuple(tests), 0.0) for number, tests in enumerate(groups, 1))
    return RuleSet(rules, Rule(DEFAULT_ID, (), 0.0), rule_set.columns, (), lets=rule_set.lets)
