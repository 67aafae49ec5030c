"""The rule set, where every algorithm ends and every output begins."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rulegen.rules.characteristics import (
    Characteristic,
    Heading,
    characteristics_of,
    check_heading,
)
from rulegen.rules.columns import Column, Kind, Label, Value
from rulegen.rules.condition_table import ConditionTable
from rulegen.rules.conditions import (
    Condition,
    Either,
    simple_conditions,
    tells_empty_from_missing,
)
from rulegen.rules.derived import Definition, Derivations, Let, n_operators, uses_of
from rulegen.rules.expressions import MISSING, Constant, Expression, Field
from rulegen.rules.lines import LinearTerm, reaches_of
from rulegen.rules.losses import LOSSES, SQUARED, Loss
from rulegen.rules.match_index import MatchIndex, index_if_quicker
from rulegen.rules.policies import FIRST, Policy
from rulegen.rules.record import Example, Origin, Sought, Special, Trend
from rulegen.rules.rule import Rule
from rulegen.rules.scale import MULTIPLYING, Scale
from rulegen.rules.scale_validity import check_reach, check_scale, check_slopes, is_out_of_reach
from rulegen.rules.terms import as_shown, count_terms
from rulegen.rules.trees import RuleTree, trees_of
from rulegen.rules.validity import (
    check_loss,
    check_outputs,
    check_parts,
    check_sought,
    check_special,
    check_trends,
    check_undecided,
    output_kinds,
)
from rulegen.support.arrays import Ints
from rulegen.support.errors import RuleError

# Probabilities are whole millionths, so that every output can print them exactly.
_PROBABILITY_STEPS = 1_000_000
_SMOOTHING_ROWS = 2


@dataclass(frozen=True)
class RuleSet:
    """Rules, and a default for the rows that match none. `classes` is empty in regression.

    `target_markers` are the target's cells that the user declared to mean "no value". Unless
    `smoothed`, probabilities are the plain shares of a rule's rows. `monotone` are promises, which
    `check` proves. No rule is to test a `protected` column. Rules that add points have a `scale`.
    A scorecard's reasons explain the `adverse` class. `columns` are those of the table, and `lets`
    name further values. The output `name_output` has the deciding rule's name. `headings` are a
    scorecard's CHARACTERISTIC lines. `special` names the values that are codes and no amounts.
    A number was learned for its `loss`, and is a rate for one unit of the `exposure`, if any.
    """

    rules: tuple[Rule, ...]
    default: Rule
    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    target: str | None = None
    policy: Policy = FIRST
    comments: tuple[str, ...] = ()
    target_markers: tuple[str, ...] = ()
    smoothed: bool = True
    monotone: tuple[Trend, ...] = ()
    origin: Origin | None = field(default=None, compare=False)
    sought: Sought | None = None
    protected: tuple[str, ...] = ()
    scale: Scale | None = None
    adverse: Label | None = None
    lets: tuple[Let, ...] = ()
    name_output: str | None = None
    examples: tuple[Example, ...] = ()
    headings: tuple[Heading, ...] = ()
    special: tuple[Special, ...] = ()
    loss: str | None = None
    exposure: str | None = None
    # As a field, it is handed on by `replace`. A copy with other conditions makes its own. The
    # underscore keeps it out of the public fields.
    _condition_table: ConditionTable = field(
        default=ConditionTable(()), kw_only=True, compare=False, repr=False
    )

    def __post_init__(self) -> None:
        if not self.condition_table.is_of(self.rules):
            object.__setattr__(self, "_condition_table", ConditionTable(self.rules))
        check_sought(self.sought, self.classes, self.policy, self.scale, self.default)
        # The points of a card with actions are for one of the target's classes.
        outcomes = self.classes + self.target_classes * bool(self.scale and self.gives_actions)
        check_parts(
            self.rules, self.default, self.columns, outcomes, self.derivations, self.condition_table
        )
        check_outputs(self.with_default, self.name_output, self.policy, self.derivations)
        check_undecided(self.rules, self.default, self.policy)
        if self.monotone and self.may_not_decide:
            raise RuleError(
                "Rules with the outcome MISSING cannot be monotone, as it has no order."
            )
        labels = self.classes + ((self.sought.label,) if self.sought else ())
        check_trends(self.monotone, self.columns_by_name, labels, self.policy)
        check_special(self.special, self.columns_by_name)
        check_loss(self.loss, self.exposure, self.classes)
        check_scale(self.scale, self.policy, self.rules, self.default, self.target_classes)
        check_slopes(self.scale, self.rules, self.default, self.columns_by_name)
        if self.monotone and (feature := self.beyond_proofs):
            raise RuleError(f"MONOTONE cannot be proved of rules with {feature}.", "conflict")
        if self.headings and self.scale and self.scale.parts[1:]:
            raise RuleError("A model of several parts has no CHARACTERISTIC lines.", "conflict")
        if self.scale:
            check_reach(self.scale, self.rules, self.trees)
        for heading in self.headings:
            check_heading(heading, self.characteristics)
        if self.adverse is not None and self.adverse not in self.target_classes:
            raise RuleError(f"The adverse class, {self.adverse!r}, is not among the classes.")
        if self.is_regression and not self.policy.predicts_numbers:
            raise RuleError(
                f"A {self.policy.name} needs classes, but these rules predict a number."
            )

    @property
    def is_regression(self) -> bool:
        return not self.classes

    @property
    def gives_actions(self) -> bool:
        """Whether `classes` are actions, such as "decline", which are not values of the target."""
        return self.sought is not None and self.sought.target is not None

    @property
    def measured_target(self) -> str | None:
        """The column of true outcomes. For actions, `target` is only the name of the decision."""
        return self.sought.target if self.sought and self.gives_actions else self.target

    @property
    def target_classes(self) -> tuple[Label, ...]:
        """The classes of that column, which the statistics count."""
        return self.sought.classes if self.sought and self.gives_actions else self.classes

    @cached_property
    def rated_class(self) -> Label | None:
        """The class whose rate tells more about each rule than its precision would, if any does.

        For actions it is the class to find. For risk bands it is the rarer of two, since a band
        that is 64% right about "no" is one in which 36% default. A list has risk bands if a rule
        gives the default's commoner class to rows that are riskier than the average.
        """
        if self.sought:
            return self.sought.label if self.gives_actions else None
        if len(self.classes) != 2 or not self.policy.is_ordered:
            return None
        known = [(r, s.class_weights) for r in self.with_default if (s := r.statistics)]
        totals = [sum(weights[at] for _, weights in known) for at in range(2)]
        rare = int(totals[1] <= totals[0])
        common = self.classes[1 - rare]
        is_one_class = all(rule.outcome == common for rule in self.with_default)
        has_bands = self.default.outcome == common and any(
            is_one_class or weights[rare] * sum(totals) > totals[rare] * sum(weights)
            for rule, weights in known
            if rule.conditions and rule.outcome == common
        )
        return self.classes[rare] if has_bands else None

    @property
    def condition_table(self) -> ConditionTable:
        return self._condition_table

    @property
    def n_conditions(self) -> int:
        return self.condition_table.n_conditions

    @cached_property
    def n_terms(self) -> int:
        """Each bound, test for a missing value, value in a list and operator counts as one.

        Two bins share the cut between them, so it counts once. So does a slope with its bounds.
        """
        columns = self.columns_by_name
        binned = [one for one in self.characteristics if one.heading] if self.headings else []
        in_bins = {at for one in binned for at in one.positions}
        others = (rule for at, rule in enumerate(self.rules) if at not in in_bins)
        tests = (ConditionTable(others) if binned else self.condition_table).counted()
        return (
            n_operators(self.derivations.needed_for(self.condition_table.named))
            + sum(one.n_terms for one in binned)
            + sum(count_terms(test, columns[test.column]) * count for test, count in tests)
            + sum(bool(rule.slope) for at, rule in enumerate(self.rules) if at not in in_bins)
        )

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the statistics come from rows with weights."""
        return any(rule.statistics and rule.statistics.is_weighted for rule in self.with_default)

    @cached_property
    def has_slopes(self) -> bool:
        return any(rule.slope for rule in self.rules)

    @cached_property
    def n_linear_terms(self) -> int:
        return sum(isinstance(rule.slope, LinearTerm) for rule in self.rules)

    @cached_property
    def reaches(self) -> dict[str, float]:
        """For each column that has linear terms, how far they follow it from their start."""
        terms = ((rule, rule.slope) for rule in self.rules if isinstance(rule.slope, LinearTerm))
        return reaches_of((rule.conditions[0].column, term) for rule, term in terms)

    @cached_property
    def may_overflow(self) -> bool:
        """Whether a total could double the odds or the number more often than `MOST_DOUBLINGS`."""
        if self.scale is None or self.scale.is_shares or not (self.trees or self.n_linear_terms):
            return False
        return bool(self.n_linear_terms) or is_out_of_reach(self.scale, self.rules, self.trees)

    @property
    def beyond_proofs(self) -> str | None:
        """The keyword of anything that proofs, reasons and refitting cannot work with.

        They need a total that is a sum of fixed points, and an answer that follows from its size.
        """
        if self.scale and self.scale.is_calibrated:
            return "CALIBRATED"
        return "PER UNIT" if self.n_linear_terms else None

    @property
    def measured_loss(self) -> Loss:
        return LOSSES[self.loss or SQUARED.name]

    @property
    def method(self) -> str:
        """How the rules that match a row decide it, in one sentence."""
        return MULTIPLYING if self.scale and self.scale.multiplies else self.policy.summary

    @cached_property
    def characteristics(self) -> tuple[Characteristic, ...]:
        """A scorecard's rules, by the columns that they test. Other rule sets have none."""
        rules = self.rules if self.scale else ()
        return characteristics_of(rules, self.headings, self.columns_by_name)

    def codes_of(self, column: str) -> tuple[Value, ...]:
        """The column's special codes, if it has any."""
        return dict(self.special).get(column, ())

    def shown(self, rule: Rule) -> list[Condition]:
        """The rule's conditions as people read them. These cannot be scored."""
        columns = self.columns_by_name
        return [as_shown(test, columns[test.column]) for test in rule.conditions]

    @cached_property
    def with_default(self) -> tuple[Rule, ...]:
        return (*self.rules, self.default)

    @cached_property
    def derivations(self) -> Derivations:
        """Validity adds each `Inline` of the rules to it."""
        return Derivations(self.columns, self.lets)

    @property
    def columns_by_name(self) -> dict[str, Column]:
        """All that a condition can test: the table's columns, and then the derived values."""
        return self.derivations.columns

    @cached_property
    def derived(self) -> dict[str, Definition]:
        """The derived values that scoring needs. Each comes after those that it uses."""
        if not self.derivations.definitions:
            return {}
        return self.derivations.needed_for([*self.condition_table.named, *self._named_by_outputs])

    @cached_property
    def further_outputs(self) -> dict[str, Kind]:
        """The type of each output after the usual ones: the rule's name, and those of SET."""
        return output_kinds(self.with_default, self.name_output, self.derivations)

    def further_values(self, rule: Rule) -> list[Expression]:
        """What a rule gives for each of the `further_outputs`: a constant or a field."""
        given = {one.name: self.derivations.with_constants(one.value) for one in rule.outputs}
        if self.name_output:
            given[self.name_output] = Constant(rule.name or None)
        return [given.get(name, MISSING) for name in self.further_outputs]

    @cached_property
    def trees(self) -> tuple[RuleTree, ...]:
        """The trees of an imported ensemble. Other rules have none."""
        if not self.scale or self.headings or self.has_slopes or self.scale.multiplies:
            return ()
        return trees_of(self.rules, self.condition_table, self.scale.is_shares)

    @cached_property
    def match_index(self) -> MatchIndex | None:
        return index_if_quicker(self.condition_table, self.trees, self.policy.is_ordered)

    @cached_property
    def points_by_position(self) -> Ints:
        """Each rule's points, and then 0 for "no rule"."""
        return np.array([*(rule.votes for rule in self.rules), 0], dtype=np.int64)

    @property
    def may_not_decide(self) -> bool:
        """Whether a rule or the default has the outcome MISSING."""
        return any(rule.outcome is None for rule in self.with_default)

    @cached_property
    def _named_by_outputs(self) -> list[str]:
        values = (one.value for rule in self.with_default for one in rule.outputs)
        names = (value.name for value in values if isinstance(value, Field))
        return [name for name in names if name in self.columns_by_name]

    @cached_property
    def operands(self) -> frozenset[str]:
        """The columns and derived values that expressions, outputs and slopes take as they are.

        For any other, it is enough to know which side of each condition its value is on.
        """
        expressions = (one for one in self.derived.values() if not isinstance(one, Either))
        sloped = (rule.conditions[0].column for rule in self.rules if rule.slope)
        used = (name for one in expressions for name in uses_of(one))
        return frozenset([*self._named_by_outputs, *sloped, *used])

    @cached_property
    def tested_values(self) -> dict[str, dict[Value, None]]:
        """For each value that scoring needs, the constants that conditions compare it with.

        An operand may be any of its categories, so all of those count.
        """
        named, columns = dict(self.condition_table.named), self.columns_by_name
        # What a LET's second name for a column is compared with, that column is too.
        for name, definition in reversed(self.derived.items()):
            if isinstance(definition, Field):
                named[definition.name] = named.get(definition.name, {}) | named.get(name, {})
        return named | {
            name: named.get(name, {})
            | dict.fromkeys(column.categories if column.kind is Kind.TEXT else ())
            for name, column in columns.items()
            if name in self.operands
        }

    @cached_property
    def used_columns(self) -> tuple[Column, ...]:
        """The table's columns that scoring reads."""
        named = self.tested_values
        return tuple(self._as_used(column) for column in self.columns if column.name in named)

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        """The columns and derived values that conditions test. An OR is one, beside those in it."""
        named, columns = self.condition_table.named, self.columns_by_name
        return tuple(self._as_used(column) for name, column in columns.items() if name in named)

    def _as_used(self, column: Column) -> Column:
        """Each text that a rule names is among the categories.

        The empty text stays a value only where a rule tells it from a missing one. Elsewhere the
        answers are the same either way, and files and formats need not keep the two apart.
        """
        if column.empty_is_value and column.name not in self._sensitive_to_empty:
            column = column.with_empty_missing()
        texts = self.tested_values[column.name] if column.kind is Kind.TEXT else {}
        added = [str(text) for text in texts if text not in column.category_set]
        added = [text for text in added if text or column.notation.is_exact]
        if added or column.pads_codes:
            column = replace(column, categories=(*column.categories, *added), pads_codes=False)
        return column.with_padded_codes() if column.name in self.operands else column

    @cached_property
    def _sensitive_to_empty(self) -> set[str]:
        names = {column.name for column in self.columns if column.empty_is_value}
        tests = simple_conditions(self.condition_table.distinct)
        told = {
            one.column for one in tests if one.column in names and tells_empty_from_missing(one)
        }
        return told | self.operands | self.derived.keys()

    def with_empty_missing(self) -> "RuleSet":
        """The rules for a place that has no empty text, such as Oracle or a spreadsheet."""
        if not any(column.empty_is_value for column in self.used_columns):
            return self
        return replace(self, columns=tuple(column.with_empty_missing() for column in self.columns))

    def precision(self, rule: Rule) -> float | None:
        """The share of the rule's training rows that had its class. An action has none."""
        return None if self.gives_actions else self.rate(rule, rule.outcome)

    def rate(self, rule: Rule, label: Label | None) -> float | None:
        """The share of the rule's training rows that had this class."""
        weights = rule.statistics.class_weights if rule.statistics else ()
        if label is None or not any(weights):
            return None
        return weights[self.target_classes.index(label)] / sum(weights)

    def probabilities(self, rule: Rule) -> tuple[float, ...] | None:
        """Each class's share of the rule's rows, after adding two rows spread evenly over them."""
        has_none = self.is_regression or self.scale or self.gives_actions
        if has_none or rule.statistics is None or rule.outcome is None:
            return None
        weights = rule.statistics.class_weights
        if not self.smoothed and any(weights):
            return tuple(weight / sum(weights) for weight in weights)
        scale = _PROBABILITY_STEPS / (sum(weights) + _SMOOTHING_ROWS)
        added = _SMOOTHING_ROWS / len(weights)
        steps = [max(1, round((weight + added) * scale)) for weight in weights]
        predicted = self.classes.index(rule.outcome)
        likeliest = predicted if steps[predicted] == max(steps) else steps.index(max(steps))
        # A tie goes to the rule's own class, so that the largest probability names the prediction.
        for index, step in enumerate(steps):
            if index != likeliest and step == steps[likeliest]:
                steps[index] -= 1
        steps[likeliest] += _PROBABILITY_STEPS - sum(steps)
        return tuple(step / _PROBABILITY_STEPS for step in steps)

    def confidence(self, rule: Rule) -> float | None:
        """The probability of the rule's own class. None unless it decides classes by statistics."""
        probabilities = self.probabilities(rule)
        return probabilities[self.classes.index(rule.outcome)] if probabilities else None
