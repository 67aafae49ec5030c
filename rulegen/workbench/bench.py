"""Rules that are being edited, beside a table."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal

import numpy as np

from rulegen.api.functions import fit, parse
from rulegen.api.rules import Rules
from rulegen.export.documents.text import render_text
from rulegen.logic.checking import check
from rulegen.logic.explaining import Explanation, explain
from rulegen.logic.findings import Check
from rulegen.rules.columns import Column, Kind, Label, Values
from rulegen.rules.conditions import Bound, Condition, Range
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Totals
from rulegen.support.arrays import Flags
from rulegen.support.errors import OptionError
from rulegen.support.notes import log_note
from rulegen.workbench import bins, edits, hand_tree, suggesting
from rulegen.workbench.declaring import with_needed_columns, with_table_columns
from rulegen.workbench.figures import Figures
from rulegen.workbench.hand_tree import HandNode, NodeFigures
from rulegen.workbench.profiles import Profile, profile_of, profile_of_values, starting_condition
from rulegen.workbench.reading import read_back, read_beside
from rulegen.workbench.rows import Aim, BenchRows, BothSums
from rulegen.workbench.rule_file import RuleFile
from rulegen.workbench.side_effects import side_effects
from rulegen.workbench.suggesting import Suggestion
from rulegen.workbench.versions import History, Snapshot

if TYPE_CHECKING:
    from rulegen.workbench.splitting import SplitFinder

# Every rule is scored after each edit, and is on the page.
MOST_RULES = 500


def check_size(rule_set: RuleSet) -> None:
    if len(rule_set.rules) > MOST_RULES:
        raise OptionError(
            f"The workbench takes {MOST_RULES} rules, and these are {len(rule_set.rules):,}."
        )


class Workbench:
    """From `open_workbench`. An edit that fails raises a `RulegenError`, and changes nothing.

    Whatever it learns or suggests comes from the training rows. The others are held out.
    """

    def __init__(
        self,
        file: RuleFile,
        rows: BenchRows,
        rule_set: RuleSet,
        label: Label | None,
        n_unlabelled: int,
    ) -> None:
        self.file, self.rows, self.n_unlabelled, self._label = file, rows, n_unlabelled, label
        self._first = rule_set = _without_statistics(rule_set)
        self.history = History(Snapshot(render_text(rule_set), HandNode()))
        self.saved, self._saved_text = Figures(rows, rule_set, self._aim(rule_set)), self.text
        self._shown = self.text, self.saved
        self._editable_of = lru_cache(1)(lambda one: with_table_columns(one.rule_set, rows.typed))

    @property
    def text(self) -> str:
        """The rules as text, without their statistics."""
        return self.history.current.text

    @property
    def figures(self) -> Figures:
        if self._shown[0] != self.text:
            self._shown = self.text, self._measure(parse(self.text))
        return self._shown[1]

    @property
    def editable(self) -> RuleSet:
        """The rules with all of the table's columns declared. Edit these, and `apply` that."""
        return self._editable_of(self.figures)

    @property
    def rules(self) -> Rules:
        """The rules as they would be saved, with the statistics of all rows."""
        return Rules.of(self.rows.with_statistics(self.figures.rule_set))

    @property
    def changed(self) -> Flags:
        """The rows that get another answer than from the saved file."""
        return self.figures.changed_from(self.saved)

    @property
    def has_unsaved_edits(self) -> bool:
        return self.text != self._saved_text

    def apply(self, edited: RuleSet) -> None:
        """The figures are those of the text, read back. So they are the saved file's too."""
        old = self.figures.rule_set
        new = _without_statistics(with_needed_columns(edited, old.columns, self.rows))
        self._go_to(read_back(new, old))

    def read_text(self, text: str) -> RuleSet:
        """A column of the table may be named without a COLUMN line."""
        return read_beside(text, self.figures.rule_set, self.rows)

    def apply_text(self, text: str) -> None:
        self._go_to(_without_statistics(self.read_text(text)))

    def save(self) -> None:
        text = self.rules.export("json" if self.file.path.suffix == ".json" else "text")
        # A file that could not be opened again would lose the old rules as well as the new.
        parse(text)
        self.file.write(text)
        self.saved, self._saved_text = self.figures, self.text

    def learn(self, policy: Literal["first", "points"]) -> None:
        """Start from the list or the scorecard that `fit` gives."""
        old = self.figures.rule_set
        if old.rules or old.gives_actions:
            raise OptionError("Learning would replace these rules. Use the suggestions instead.")
        options = {**self.rows.options, "protected": old.protected, "exposure": old.exposure}
        if old.sought:
            options |= {"find": old.sought.label, "amount": old.sought.amount}
        new = fit(self.rows.training_table, old.target, policy=policy, **options)  # type: ignore[arg-type]
        self.apply_text(render_text(replace(new, comments=old.comments, origin=None)))

    def profile(self, rule_id: int, at: int) -> Profile:
        """Of a condition's column, on the rows for which that condition makes the difference."""
        rule_set, figures = self.figures.rule_set, self.figures
        rule, test = edits.rule_in(rule_set, rule_id), edits.condition_in(rule_set, rule_id, at)
        others = [one for one in rule.conditions if one.column != test.column]
        (chosen,) = self.rows.meeting(rule_set, [others])
        if rule_set.policy.is_ordered:
            chosen &= figures.decisions.positions >= rule_set.rules.index(rule)
        return profile_of(self.rows, figures.aim, rule_set, test, chosen)

    def cut_off_profile(self, position: int) -> Profile:
        """Of a scorecard's totals, where those pass that reach this cut-off."""
        figures, column = self.figures, Column("points", Kind.INTEGER)
        least = scale_of(figures.rule_set).cut_offs[position].least
        everyone = np.ones(self.rows.count, dtype=np.bool_)
        totals = Values(figures.decisions.points, ~everyone)
        test = Range(column.name, Bound(least, inclusive=True))
        return profile_of_values(self.rows, figures.aim, column, totals, test, everyone)

    def first_condition(self, rule_id: int, column: str) -> Condition:
        """A condition on this column to start from, for a rule's rows or for those of ELSE."""
        figures = self.figures
        edits.rule_in(figures.rule_set, rule_id)
        is_higher = not rule_id or suggesting.is_riskier(figures, rule_id)
        rows = figures.rows_to_build_on(rule_id)
        return starting_condition(self.rows, figures.aim, self.editable, column, rows, is_higher)

    def check(self, rule_set: RuleSet) -> Check:
        """Of these rules or of some that `read_text` gave, with the table's rows."""
        return check(rule_set, self.rows.read(rule_set))

    def explain(self, row: int) -> Explanation:
        """`row` counts the labelled rows from 0."""
        if not 0 <= row < self.rows.count:
            raise OptionError("There is no such row.")
        return explain(self.figures.rule_set, self.figures.read.take(np.array([row])))

    @cached_property
    def finder(self) -> "SplitFinder":
        from rulegen.workbench.splitting import SplitFinder

        return SplitFinder(self.rows)

    def next_rules(self) -> list[Suggestion]:
        return list(suggesting.next_rules(self.figures, self._as_list(), self.finder))

    def next_conditions(self, rule_id: int) -> list[Suggestion]:
        return list(suggesting.next_conditions(self.figures, self._as_list(), self.finder, rule_id))

    def tuning_edits(self, max_share: float | None = None) -> list[Suggestion]:
        """By default, the rules are to flag no more rows than they do now."""
        return list(suggesting.tuning_edits(self.figures, self._as_list(), max_share))

    def merge_bins(self, rule_id: int, other_id: int) -> None:
        """The new bin has the mean points of its training rows."""
        decisions, card = self.figures.decisions, self.editable
        if not (isinstance(decisions, Totals) and rule_id and other_id):
            raise OptionError("Only a scorecard's bins can be merged.")
        both = [card.rules.index(edits.rule_in(card, one)) for one in (rule_id, other_id)]
        rows = decisions.matched[both].any(axis=0) & ~self.rows.is_held_out
        given = (decisions.points_from(both[0]) + decisions.points_from(both[1]))[rows]
        points = round(given.mean()) if rows.any() else card.rules[both[0]].votes
        self.apply(bins.with_bins_merged(card, rule_id, other_id, points))

    def split_bin(self, rule_id: int, test: Condition | None = None) -> None:
        """By default, where that best tells its rows apart."""
        if test is None:
            names = [one.column for one in edits.rule_in(self.editable, rule_id).conditions]
            if not (splits := self.finder.best(self.figures.rows_of(rule_id), None, 1, names)):
                raise OptionError("This bin's rows cannot be told apart by its own column.")
            test = splits[0].branches[0]
        self.apply(bins.with_bin_split(self.editable, rule_id, test))

    def refit(self) -> None:
        """Fit a scorecard's points to the training rows, as `refresh --refit` would."""
        table, weight = self.rows.training_table, self.rows.options.get("weight")
        self.apply(Rules.of(self.figures.rule_set).refresh(table, weight=weight, refit=True))  # type: ignore[arg-type]

    @property
    def tree(self) -> HandNode:
        return self.history.current.tree

    def nodes(self) -> list[NodeFigures]:
        return list(hand_tree.node_figures(self.tree, self.figures, self.editable))

    def node_rows(self, node: int) -> Flags:
        return self.rows.meeting(self.editable, [hand_tree.place_of(self.tree, node).path])[0]

    def splits(self, node: int, criterion: str | None = None) -> list[HandNode]:
        """The node's best split on each of the best columns. `split` takes one."""
        return self.finder.best(self.node_rows(node), criterion)

    def branch_sums(self, rows: Flags, split: HandNode) -> list[BothSums]:
        """How a split would share out these rows."""
        parts = self.rows.meeting(self.editable, [[test] for test in split.branches])
        return [self.rows.sums(self.figures.aim, rows & part) for part in parts]

    def split(self, node: int, split: HandNode | str) -> None:
        """Take one of `splits`, or force your own by a condition such as "amount > 12000"."""
        if isinstance(split, str):
            split = hand_tree.forced_split(edits.parse_conditions(self.editable, split))
        if not all(one.training.rows for one in self.branch_sums(self.node_rows(node), split)):
            raise OptionError("All of this node's rows would take the same branch.")
        tree = hand_tree.with_subtree(self.tree, node, split)
        self.history.add(self.history.current._replace(tree=tree))

    def grow(self, node: int, criterion: str | None = None, levels: int = 2) -> None:
        if not (subtree := self.finder.grown(self.node_rows(node), criterion, levels)).children:
            raise OptionError("This node's rows have no split.")
        self.split(node, subtree)

    def prune(self, node: int) -> None:
        tree = hand_tree.with_subtree(self.tree, node, HandNode())
        self.history.add(self.history.current._replace(tree=tree))

    def add_leaves(self) -> None:
        """Add a rule for each leaf of the tree, after the rules that there are."""
        self.apply(hand_tree.with_leaves_as_rules(self.tree, self.figures, self.editable))

    def draw(self, format: str = "svg") -> str:
        return hand_tree.drawing_of(self.tree, self.figures, self.editable, format)

    def _as_list(self) -> RuleSet:
        if not self.editable.policy.is_ordered:
            raise OptionError("Suggestions are for a first-match list.")
        return self.editable

    def _go_to(self, rule_set: RuleSet) -> None:
        old, text, new = self.figures, render_text(rule_set), self._measure(rule_set)
        for effect in side_effects(old, new):
            log_note(effect)
        self._shown = text, new
        self.history.add(self.history.current._replace(text=text))

    def _measure(self, rule_set: RuleSet) -> Figures:
        check_size(rule_set)
        return Figures(self.rows, rule_set, self._aim(rule_set), self._shown[1])

    def _aim(self, rule_set: RuleSet) -> Aim:
        """It raises an error unless the table, as it was read, can measure these rules."""
        first = self._first
        if (
            (rule_set.measured_target, rule_set.exposure) != (first.measured_target, first.exposure)
            or rule_set.target_markers != first.target_markers
            or rule_set.is_regression != first.is_regression
            or not {*rule_set.target_classes} >= {*first.target_classes}
        ):
            raise OptionError(
                f"The table was read for {first.measured_target!r}. Its name, classes and missing "
                "values, and any exposure, cannot change here."
            )
        sought = rule_set.sought
        aim = Aim(sought.label, sought.amount) if sought else Aim(self._label, None)
        if aim.label is not None and aim.label not in self.rows.classes:
            raise OptionError(f"No row has the class {aim.label!r}.")
        self.rows.terms(aim)
        return aim


def _without_statistics(rule_set: RuleSet) -> RuleSet:
    """Statistics would be stale after an edit, so they are counted only for saving."""
    if not any(rule.statistics for rule in rule_set.with_default):
        return rule_set
    *rules, default = (replace(rule, statistics=None) for rule in rule_set.with_default)
    return replace(rule_set, rules=tuple(rules), default=default)
