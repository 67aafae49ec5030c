"""Kept rules: they stay first and unchanged, and the search learns from the rows they leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.learn.aims.classes import require_classes
from rulegen.learn.aims.costs import Costs
from rulegen.learn.settings import Budget, Settings
from rulegen.learn.sources.recounting import numbered
from rulegen.learn.sources.source import MemorySource, TableSource
from rulegen.logic.examples import failed_examples
from rulegen.measure.actions import as_actions
from rulegen.measure.patterns import RULES_IN_A_WORD, Patterns
from rulegen.measure.tallies import Counted, Tally
from rulegen.rules.actions import as_classes, measured_against
from rulegen.rules.classes import class_named, classes_by_name
from rulegen.rules.columns import Column, Label, alike_names
from rulegen.rules.record import Sought, Trend
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Link
from rulegen.rules.scoring import decide
from rulegen.rules.spelling import spell_name
from rulegen.support.errors import OptionError, near_miss, suggest
from rulegen.support.threads import cached_property
from rulegen.table.options import ColumnOptions
from rulegen.table.training import TrainingSet


@dataclass(frozen=True, eq=False)
class Kept:
    """The rules as the user has `given` them, and as a `rule_set` with this table's statistics."""

    given: RuleSet
    rule_set: RuleSet
    source: TableSource

    @classmethod
    def of(cls, given: RuleSet, source: TableSource, adds_points: bool) -> "Kept":
        training = source.training
        if adds_points and not given.policy.adds_points:
            raise OptionError("With --policy points, --keep takes a scorecard, and this is none.")
        if not (adds_points or given.policy.is_ordered):
            raise OptionError(f"--keep takes first-match rules here, not {given.policy.name!r}.")
        if any(rule.outcome is None for rule in given.rules):
            raise OptionError(
                "--keep takes no rule with the outcome MISSING. Only ELSE may have it."
            )
        if given.scale and given.scale.link not in (Link.USUAL, Link.FACTORS):
            raise OptionError(f"--keep takes no points on this scale. {given.scale.meaning}")
        if feature := given.beyond_proofs:
            raise OptionError(f"--keep takes no rules with {feature}.")
        if given.is_regression != (not training.classes):
            kinds = ("a number", "classes") if given.is_regression else ("classes", "a number")
            raise OptionError(
                f"The kept rules predict {kinds[0]}, but {training.target!r} is taken as "
                f"{kinds[1]}. Check --target and --task."
            )
        predicting = as_classes(given)
        *rules, default = (
            replace(rule, outcome=_in_table(rule.outcome, training), statistics=None)
            for rule in predicting.with_default
        )
        if scale := predicting.scale:
            scores = (
                s if s.label is None else replace(s, label=_in_table(s.label, training))
                for s in scale.scores
            )
            scale = replace(scale, scores=tuple(scores))
        bare = RuleSet(
            tuple(rules),
            default,
            training.inputs,
            training.classes,
            training.target,
            given.policy,
            scale=scale,
            comments=given.comments,
            target_markers=training.target_markers,
            lets=training.lets,
            name_output=given.name_output,
            headings=tuple(
                replace(one, label=_in_table(one.label, training)) for one in given.headings
            ),
        )
        return cls(given, source.measured(bare), source)

    @cached_property
    def left(self) -> TableSource | None:
        """The rows that no kept rule matches, or None if there are none to learn from."""
        training = self.source.training
        rows = np.flatnonzero(decide(self.rule_set, training.rows).rule == self.rule_set.default.id)
        if not len(rows):
            return None
        rest = training.take(rows)
        return MemorySource(rest) if self.source.holds_all_rows else _RowsLeft(rest, self)

    def settings_left(self, settings: Settings) -> Settings:
        """The settings for the rows that are left.

        A share for `--min-rows`, and `--balance`, refer to the whole table, so they become a count
        and explicit costs. The kept rules' terms are taken off `--max-terms`.
        """
        training, costs = self.source.training, Costs.of(self.source.training, settings)
        if costs and settings.balance:
            mistakes = zip(*np.nonzero(costs.matrix), strict=True)
            cost = {
                (training.classes[a], training.classes[p]): costs.matrix[a, p] for a, p in mistakes
            }
            settings = replace(settings, balance=False, cost=cost)
        return replace(
            settings,
            min_rows=settings.min_rows and settings.least_rows(self.source.n_rows),
            max_terms=_remaining(settings.max_terms, self.rule_set.n_terms, "terms"),
        )

    def budget_left(self, budget: Budget) -> Budget:
        return budget._replace(rules=_remaining(budget.rules, len(self.rule_set.rules), "rules"))

    def with_trends(self, asked: tuple[Trend, ...], sought: Label | None) -> tuple[Trend, ...]:
        """The kept file's promises go on, and new ones are about the same class."""
        training, named = self.source.training, {trend.column for trend in asked}
        inputs = list(training.rows.columns)
        signed = as_classes(self.given).monotone
        first = signed or asked
        label = sought if sought is not None else first[0].label if first else None
        label = label if label is None else _in_table(label, training)
        if len(training.classes) > 2 and any(str(trend.label) != str(sought) for trend in signed):
            raise OptionError(
                "The kept rules are MONOTONE. With more than two classes, --find must name the "
                "class that they promise it of."
            )
        older = (
            # With two classes, up for one is down for the other.
            replace(
                trend,
                column=name,
                is_up=trend.is_up
                == (trend.label is None or _in_table(trend.label, training) == label),
            )
            for trend in signed
            for name in alike_names(trend.column, inputs)
            if name not in named
        )
        return tuple(replace(trend, label=label) for trend in (*older, *asked))

    def unmatched_promises(self) -> tuple[str, ...]:
        """A note for each promise whose column the table lacks, since it may go by another name."""
        kept, training = self.given, self.source.training
        names = [*(column.name for column in training.columns), *training.left_out]
        promised = dict.fromkeys(kept.protected, "PROTECTED")
        promised |= {trend.column: "MONOTONE" for trend in kept.monotone}
        return tuple(
            f"The kept rules say {word} {spell_name(name)}, but the table has no such column."
            f"{near_miss(name, names)} Under another name, it is not held to that promise."
            for name, word in promised.items()
            if not alike_names(name, names)
        )

    def with_unused_statements(self, rule_set: RuleSet) -> RuleSet:
        """Add the kept MONOTONE and SPECIAL statements on columns that were not inputs of this fit.

        No rule tests such a column, so the statements are true, and the file needs them for the
        next fit.
        """
        kept, training = self.given, self.source.training
        promises = as_classes(kept).monotone
        unused = [t for t in promises if not alike_names(t.column, training.rows.columns)]
        codes = [one for one in kept.special if not alike_names(one.column, training.rows.columns)]
        named = dict.fromkeys([*(t.column for t in unused), *(one.column for one in codes)])
        undeclared = (name for name in named if name not in rule_set.columns_by_name)
        return replace(
            rule_set,
            columns=(*rule_set.columns, *(kept.columns_by_name[name] for name in undeclared)),
            special=(*rule_set.special, *codes),
            monotone=(
                *rule_set.monotone,
                *(replace(trend, label=_in_table(trend.label, training)) for trend in unused),
            ),
        )

    def before(self, learned: RuleSet) -> RuleSet:
        """The whole list. The new rules are numbered on from the kept ones.

        They share out the rows of the kept ELSE. So those that give its outcome get its further
        outputs too. The others get none, since a limit or a code for one outcome suits no other.
        """
        kept = self.rule_set
        first = max((rule.id for rule in kept.rules), default=0) + 1
        *rules, default = (
            replace(rule, outputs=kept.default.outputs)
            if kept.is_regression or rule.outcome == kept.default.outcome
            else rule
            for rule in (*numbered(learned.rules, first), learned.default)
        )
        return replace(
            kept,
            rules=(*kept.rules, *rules),
            default=default,
            scale=learned.scale,
            lets=learned.lets,
            headings=(*kept.headings, *learned.headings),
        )

    def with_examples(self, rule_set: RuleSet) -> RuleSet:
        """An output that only the kept ELSE set may be gone, and no example can then name it."""
        examples = (
            replace(
                one,
                outcome=one.outcome
                if self.given.gives_actions
                else _in_table(one.outcome, self.source.training),
                outputs=tuple(pair for pair in one.outputs if pair[0] in rule_set.further_outputs),
            )
            for one in self.given.examples
        )
        return replace(rule_set, examples=tuple(examples))

    def counts_before(self, learned: Tally) -> Tally:
        """The whole list's counts, from those of the new rules on the rows that were left."""
        lines = np.vstack([self.source.count(self.rule_set).tally.decided[:-1], learned.decided])
        return Tally(lines, lines)


def for_training(
    given: RuleSet, source: TableSource, find: Label | None, flagging: Sequence[str] = ()
) -> RuleSet:
    """Rules that give actions, set to find a class of this table. Others stay as they are.

    Rules without a FIND line give actions if they are to `find` a class, and predict none of the
    table's. Those that flag are the ones named as `flagging`, or else the table shows which.
    """
    training, sought = source.training, given.sought if given.gives_actions else None
    labels = classes_by_name(training.classes or ("",)).keys()
    may_be_actions = given.policy.is_ordered and given.classes and find is not None
    if not (sought or (may_be_actions and labels.isdisjoint(map(str, given.classes)))):
        if flagging:
            raise OptionError("With --action, --keep takes rules that give actions, not classes.")
        return given
    require_classes(training, "Rules that give actions need classes to find")
    label = class_named(
        sought.label if sought and find is None else find, training.classes, "--find"
    )
    amount = training.amount.name if training.amount else None
    found = Sought(
        label, amount, training.target, training.classes, sought.actions if sought else ()
    )
    if not sought:
        named = [action for name in flagging for action in given.classes if str(action) == name]
        counted = as_actions(given, found, source.count).sought
        others = counted.actions if counted else ()
        found = replace(found, actions=tuple(dict.fromkeys((*named, *others))))
    return measured_against(given, found)


def options_for_kept(options: ColumnOptions, kept: RuleSet) -> ColumnOptions:
    """What the kept file asks of the table's columns."""
    # A scorecard's kept points are worked out from the columns that the new rules may test.
    tested = {one.name for one in (kept.used_columns if kept.scale else kept.tested_columns)}
    padded = {column.name: column for column in kept.used_columns if column.pads_codes}
    named = (padded.get(column.name, column) for column in columns_named_in(kept))
    return replace(
        options,
        settled=tuple(column for column in kept.used_columns if column.name in tested),
        declared=tuple(column for column in named if column.name not in tested),
        operands=tuple(column.name for column in kept.used_columns),
        taken=(*(let.name for let in kept.lets), *kept.further_outputs),
        still_protected=kept.protected,
    )


def columns_named_in(kept: RuleSet) -> list[Column]:
    """The columns that its rules, LETs or examples name."""
    known = kept.derivations
    named = {column for name in known.definitions for column in known.inputs_of(name)}
    named |= {name for example in kept.examples for name, _ in example.cells}
    named |= {column.name for column in kept.used_columns}
    return [column for column in kept.columns if column.name in named]


def failed_example_notes(rule_set: RuleSet) -> tuple[str, ...]:
    """New rules and a new ELSE may decide an example's row otherwise than the kept ELSE did."""
    names = [repr(one.name or one.example) for one in failed_examples(rule_set)]
    if not names:
        return ()
    return (
        f"These kept examples now fail: {', '.join(names)}. rulegen check shows why. Change them, "
        "or keep a rule that decides them.",
    )


def _in_table(outcome: Label | None, training: TrainingSet) -> Label | None:
    """The table's class that another file calls so. A number to predict is itself."""
    if outcome is None or not training.classes:
        return outcome
    by_text = classes_by_name(training.classes)
    if str(outcome) not in by_text:
        raise OptionError(
            f"The kept rules predict {outcome!r}, which no row has as its {training.target!r}."
            f"{suggest(str(outcome), map(str, training.classes))}"
        )
    return by_text[str(outcome)]


def _remaining(most: int | None, used: int, unit: str) -> int | None:
    if most is not None and most < used:
        raise OptionError(f"--max-{unit} {most} counts the kept {unit} too, and there are {used}.")
    return None if most is None else most - used


@dataclass(frozen=True, eq=False)
class _RowsLeft(TableSource):
    """The rows of a table in an engine that no kept rule matches.

    Each count puts the kept rules first, and then leaves out their lines.
    """

    kept: Kept

    @property
    def n_rows(self) -> int:
        statistics = self.kept.rule_set.default.statistics
        return statistics.rows if statistics else 0

    def _count(self, rule_set: RuleSet) -> Counted:
        counts, classes = self.kept.source.count(self.kept.before(rule_set))
        first = len(self.kept.rule_set.rules)
        return Counted(Tally(counts.decided[first:], counts.described[first:]), classes)

    def patterns(self, rule_set: RuleSet, most: int) -> Patterns | None:
        """The kept rules take the last bits, which are clear in the groups that are left."""
        whole, n_rules = self.kept.before(rule_set), len(rule_set.rules)
        n_kept = len(whole.rules) - n_rules
        rules: tuple[Rule, ...] = (*whole.rules[n_kept:], *whole.rules[:n_kept])
        found = self.kept.source.patterns(replace(whole, rules=rules), most)
        if found is None:
            return None
        word, bit = divmod(n_rules, RULES_IN_A_WORD)
        is_left = ~(found.words[word : word + 1] >> bit).any(0) & ~found.words[word + 1 :].any(0)
        return Patterns(found.words[:, is_left], found.outcomes[is_left], found.weights[is_left])
