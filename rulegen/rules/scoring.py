"""Scoring in memory: the meaning that every export must reproduce."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import DTYPES, Column, Kind, Label, Values
from rulegen.rules.conditions import Condition, Either, Mask
from rulegen.rules.derived import Derivations
from rulegen.rules.evaluating import as_array, evaluate
from rulegen.rules.expressions import MISSING, names_in
from rulegen.rules.factors import factor_of
from rulegen.rules.leaves import leaves_reached, totals_of_leaves
from rulegen.rules.points import (
    NO_POINTS,
    labels_at,
    points_of,
    predictions_at,
    probabilities_at,
    product_of_factors,
    scale_of,
    steps_of,
    totals_of,
)
from rulegen.rules.reasons import NO_REASONS, reasons_for
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.support.arrays import Flags, Floats, Ints
from rulegen.support.errors import OptionError
from rulegen.support.threads import in_parallel

# So many rows stay in the processor's cache. With an index, each takes more space.
_BLOCK, _INDEXED_BLOCK = 50_000, 4_000
# So many rows still give each thread some blocks, and a derived value of theirs takes only 2 MB.
ROWS_AT_ONCE = 4 * _BLOCK
_NO_FACTORS = "Only a card that multiplies has factors."


@dataclass(frozen=True, eq=False)
class Rows:
    """Typed columns by name. The count is given, since a rule set may need no column at all.

    They include the derived values of the rule set that they were `derived_for`.
    """

    columns: Mapping[str, Values]
    count: int
    derived_for: Derivations | None = None

    @classmethod
    def of(cls, columns: Iterable[Column], records: Sequence[Mapping[str, Any]]) -> "Rows":
        typed = {c.name: Values.of(c, [record[c.name] for record in records]) for c in columns}
        return cls(typed, len(records))

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        taken = {name: values.take(rows) for name, values in self.columns.items()}
        return Rows(taken, len(rows), self.derived_for)

    def blocks(self) -> Iterator[tuple[slice, "Rows"]]:
        """The rows in parts, each with its place. Work on one part at a time takes less memory."""
        for first in range(0, self.count or 1, ROWS_AT_ONCE):
            some = slice(first, first + ROWS_AT_ONCE)
            taken = {name: values.take(some) for name, values in self.columns.items()}
            yield some, Rows(taken, len(range(self.count)[some]), self.derived_for)

    def with_derived(self, rule_set: RuleSet) -> "Rows":
        """With all that the rules test. `matches` needs this, and `decide` does it by itself."""
        if not rule_set.derived or self.derived_for is rule_set.derivations:
            return self
        columns, kinds = dict(self.columns), rule_set.derivations.kinds
        rows = Rows(columns, self.count, rule_set.derivations)
        for name, definition in rule_set.derived.items():
            if isinstance(definition, Either):
                met = np.any([_meeting(one, rows) for one in definition.alternatives], axis=0)
                columns[name] = Values(met, np.zeros_like(met))
            else:
                columns[name] = evaluate(definition, columns, kinds, self.count)
        return rows


@dataclass(frozen=True, eq=False)
class Decisions:
    """The rule that decided each row, as its position in `rule_set.with_default`."""

    rule_set: RuleSet
    positions: NDArray[np.intp]
    _rows: Rows | None = field(default=None, kw_only=True, repr=False)

    @property
    def prediction(self) -> NDArray[Any]:
        """A row with no decision has None or, in regression, NaN."""
        outcomes = [rule.outcome for rule in self.rule_set.with_default]
        if self.rule_set.is_regression and None in outcomes:
            return np.array(outcomes, dtype=np.float64)[self.positions]
        # numpy's own string type would drop trailing NULs, and pad every label to the longest.
        dtype = object if isinstance(outcomes[0], str) or None in outcomes else None
        return np.array(outcomes, dtype=dtype)[self.positions]

    @property
    def outcomes(self) -> NDArray[np.object_]:
        """The predictions as Python's own values, with None for no decision."""
        prediction = self.prediction.astype(object)
        prediction[prediction != prediction] = None
        return prediction

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each prediction as a position in the rule set's classes, or -1 for no decision."""
        position_of: dict[object, int] = {
            label: index for index, label in enumerate(self.rule_set.classes)
        }
        by_rule = [position_of.get(rule.outcome, -1) for rule in self.rule_set.with_default]
        return np.array(by_rule, dtype=np.intp)[self.positions]

    @property
    def confidence(self) -> NDArray[np.float64]:
        """NaN in regression, and where the deciding rule has no statistics."""
        return self._by_row(self.rule_set.confidence, np.float64)

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """One column for each class. NaN where the deciding rule has no statistics."""
        unknown = (np.nan,) * len(self.rule_set.classes)
        return self._by_row(lambda rule: self.rule_set.probabilities(rule) or unknown, np.float64)

    @property
    def rule(self) -> NDArray[np.int64]:
        return self._by_row(lambda rule: rule.id, np.int64)

    @property
    def points(self) -> Ints:
        """Each row's total or, with a score for each class, that of its predicted class."""
        raise OptionError(NO_POINTS)

    @property
    def factor(self) -> Floats:
        """In a card that multiplies, the product of each row's factors, without the base."""
        raise OptionError(_NO_FACTORS)

    @property
    def basis(self) -> NDArray[Any]:
        """What the prediction rests on: each row's `rule`, `points` or `factor`."""
        found: NDArray[Any] = getattr(self, basis_name(self.rule_set))
        return found

    def reasons(self, count: int) -> NDArray[Any]:
        """The characteristics on which each row lost the most points, in words, as (rows, count).

        A row with fewer has None for the rest.
        """
        raise OptionError(NO_REASONS)

    @cached_property
    def further(self) -> dict[str, NDArray[Any]]:
        """The outputs of SET and OUTPUT, by name.

        Where the deciding rule sets none, a number is NaN and anything else is None.
        """
        rule_set, rules = self.rule_set, self.rule_set.with_default
        kinds, rows = rule_set.further_outputs, self._rows or Rows({}, len(self.positions))
        found = {
            name: np.full(rows.count, np.nan if kind is Kind.NUMBER else None)
            for name, kind in kinds.items()
        }
        for position in np.unique(self.positions) if kinds else ():
            taken = np.flatnonzero(self.positions == position)
            for name, value in zip(kinds, rule_set.further_values(rules[position]), strict=True):
                if value != MISSING:
                    cells = {one: rows.columns[one].take(taken) for one in names_in(value)}
                    values = evaluate(value, cells, rule_set.derivations.kinds, len(taken))
                    data = as_array(values, kinds[name]).astype(DTYPES[kinds[name]])
                    found[name][taken[~values.missing]] = data[~values.missing].astype(
                        found[name].dtype
                    )
        return found

    def outputs(
        self, probabilities: bool = False, reasons: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """The columns that `predict` and the exported SQL add to a table."""
        rule_set = self.rule_set
        if probabilities and rule_set.is_regression:
            raise OptionError("These rules predict a number, so they have no probabilities.")
        columns = [
            self.prediction,
            self.confidence,
            *(self.probabilities.T if probabilities else ()),
        ]
        columns += [
            self.basis,
            *(self.reasons(reasons).T if reasons is not None else ()),
            *self.further.values(),
        ]
        return dict(zip(output_names(rule_set, probabilities, reasons), columns, strict=True))

    def _by_row(self, figure: Callable[[Rule], object], dtype: type) -> NDArray[Any]:
        rules = self.rule_set.with_default
        if len(self.positions) == 1:
            return np.array([figure(rules[self.positions[0]])], dtype=dtype)
        return np.array([figure(rule) for rule in rules], dtype=dtype)[self.positions]


@dataclass(frozen=True, eq=False)
class Totals(Decisions):
    """A scorecard's. `matched` has the rows of each rule, and `totals` is (rows, scores).

    `missing` has the rows in which each column is missing, for the wording of reasons. `steps` has
    those that each row takes on each slope.
    """

    matching: Callable[[], Flags]
    totals: Ints
    missing: Mapping[str, Flags] = field(repr=False)
    steps: Mapping[int, Ints] = field(default_factory=dict, repr=False)

    @cached_property
    def matched(self) -> Flags:
        """An ensemble has many rules, so this is worked out only if it is asked for."""
        return self.matching()

    @classmethod
    def of(
        cls,
        rule_set: RuleSet,
        matched: Flags,
        missing: Mapping[str, Flags],
        steps: Mapping[int, Ints],
    ) -> "Totals":
        n_rules, n_rows = matched.shape
        positions = np.full(n_rows, n_rules, dtype=np.intp)
        totals = totals_of(rule_set, matched, steps, n_rows)
        return cls(rule_set, positions, partial(np.asarray, matched), totals, missing, steps)

    def points_from(self, position: int) -> Ints:
        """What the rule at this position gives each row."""
        rule = self.rule_set.rules[position]
        return points_of(rule, self.matched[position], self.steps.get(position))

    @cached_property
    def factor(self) -> Floats:
        if not scale_of(self.rule_set).multiplies:
            raise OptionError(_NO_FACTORS)
        return product_of_factors(self.rule_set, self.matched, self.steps)

    @property
    def prediction(self) -> NDArray[Any]:
        if (scale := scale_of(self.rule_set)).multiplies:
            return factor_of(scale.scores[0].base) * self.factor
        return predictions_at(self.rule_set, self.totals)

    @property
    def labels(self) -> NDArray[np.intp]:
        return labels_at(self.rule_set, self.totals)

    @property
    def confidence(self) -> Floats:
        if self.rule_set.is_regression:
            return np.full(len(self.totals), np.nan)
        return self.probabilities[np.arange(len(self.totals)), self.labels]

    @property
    def probabilities(self) -> Floats:
        return probabilities_at(self.rule_set, self.totals)

    @property
    def rule(self) -> Ints:
        unit = scale_of(self.rule_set).unit
        raise OptionError(f"No one rule decides in a scorecard. Read {unit}, or reasons(1).")

    @property
    def points(self) -> Ints:
        if scale_of(self.rule_set).multiplies:
            raise OptionError("This card multiplies, so it has no points. Read factor.")
        highest: Ints = self.totals.max(axis=1)
        return highest

    def reasons(self, count: int) -> NDArray[Any]:
        reasons, n_rows = reasons_for(self.rule_set, count), len(self.totals)
        # Each row's largest losses so far, from the largest down, and their places in `texts`.
        losses = np.zeros((count, n_rows), dtype=np.int64)
        places = np.zeros((count, n_rows), dtype=np.int32)
        texts: list[str | None] = [None]
        for one, best, direction, named, if_missing, text in reasons:
            lost = np.full(n_rows, -direction * best, dtype=np.int64)
            for position in one.positions:
                lost += direction * self.points_from(position)
            wordings = [(self.matched[position], name) for position, name in named]
            if if_missing:
                wordings.append((self.missing[if_missing.test.column], if_missing.text))
            place = np.full(n_rows, len(texts), dtype=np.int32)
            texts.append(text)
            for rows, wording in reversed(wordings):
                place[rows] = len(texts)
                texts.append(wording)
            # It goes in before the smaller losses only, so that a tie keeps the card's order.
            is_smaller = losses < lost
            for ranked, new in (losses, lost), (places, place):
                moved = np.where(is_smaller[:-1], ranked[:-1], new)
                np.copyto(ranked, np.vstack([new, moved]), where=is_smaller)
        return np.array(texts, dtype=object)[places.T]


def basis_name(rule_set: RuleSet) -> str:
    return rule_set.scale.unit if rule_set.scale else "rule"


def output_names(rule_set: RuleSet, probabilities: bool, reasons: int | None) -> list[str]:
    usual = column_names(rule_set.classes * probabilities, basis_name(rule_set), reasons or 0)
    return [*usual, *rule_set.further_outputs]


def column_names(classes: Sequence[Label], basis: str, n_reasons: int) -> list[str]:
    shares = [f"probability_{label}" for label in classes]
    reasons = [f"reason_{number + 1}" for number in range(n_reasons)]
    return ["prediction", "confidence", *shares, basis, *reasons]


def matches(rule: Rule, rows: Rows) -> Mask:
    return _meeting(rule.conditions, rows)


def _meeting(conditions: Iterable[Condition], rows: Rows) -> Mask:
    passed = np.ones(rows.count, dtype=np.bool_)
    for condition in conditions:
        passed &= condition.matches(rows.columns[condition.column])
    return passed


def matched_rows(rule_set: RuleSet, rows: Rows) -> Flags:
    """As (rules, rows)."""
    matched = np.array([matches(rule, rows) for rule in rule_set.rules], dtype=np.bool_)
    return matched.reshape(len(rule_set.rules), rows.count)


def _first_match(
    rules: Sequence[Rule], classes: Sequence[Label], matches: Callable[[Rule], Mask], n_rows: int
) -> NDArray[np.intp]:
    """A row's position is the number of rules after which it is still undecided."""
    positions = np.zeros(n_rows, dtype=np.min_scalar_type(len(rules)))
    undecided = np.ones(n_rows, dtype=np.bool_)
    for rule in rules:
        np.greater(undecided, matches(rule), out=undecided)
        positions += undecided.view(np.uint8)
    return positions.astype(np.intp)


def winner_of_vote(
    rules: Sequence[Rule], classes: Sequence[Label], matches: Callable[[Rule], Mask], n_rows: int
) -> NDArray[np.intp]:
    """The winning class's matching rule with most votes decides, and on a tie the earliest."""
    positions = np.full(n_rows, len(rules), dtype=np.intp)
    most_votes = np.zeros(n_rows, dtype=np.int64)
    weakest_first = sorted(enumerate(rules), key=lambda pair: (pair[1].votes, -pair[0]))
    voted_for = {rule.outcome for rule in rules}
    for label in (label for label in classes if label in voted_for):
        votes = np.zeros_like(most_votes)
        strongest = np.zeros_like(positions)
        for position, rule in weakest_first:
            if rule.outcome == label:
                matched = np.flatnonzero(matches(rule))
                votes[matched] += rule.votes
                strongest[matched] = position
        ahead = votes > most_votes
        most_votes[ahead] = votes[ahead]
        positions[ahead] = strongest[ahead]
    return positions


def decide(rule_set: RuleSet, rows: Rows) -> Decisions:
    rows = rows.with_derived(rule_set)
    missing = {name: values.missing for name, values in rows.columns.items()}
    if rule_set.scale and not rule_set.trees:
        matched = matched_rows(rule_set, rows)
        return Totals.of(rule_set, matched, missing, steps_of(rule_set, matched, rows.columns))
    used = {column.name: rows.columns[column.name] for column in rule_set.tested_columns}
    index = rule_set.match_index
    size = _INDEXED_BLOCK if index else _BLOCK

    def decide_block(start: int) -> NDArray[Any]:
        """The rows' deciding rules or, for an ensemble, their totals."""
        block = {name: values.take(slice(start, start + size)) for name, values in used.items()}
        count = min(rows.count - start, size)
        if rule_set.trees:
            return totals_of_leaves(rule_set, leaves_reached(rule_set, block, count), count)
        if index:
            return index.first_match(index.atoms(block, count))
        choose = _first_match if rule_set.policy.is_ordered else winner_of_vote
        matching = partial(matches, rows=Rows(block, count))
        return choose(rule_set.rules, rule_set.classes, matching, count)

    starts = range(0, rows.count or 1, size)
    found = np.concatenate(in_parallel(decide_block, starts, rows.count - size))
    if not rule_set.trees:
        return Decisions(rule_set, found, _rows=rows)
    positions = np.full(rows.count, len(rule_set.rules), dtype=np.intp)
    return Totals(rule_set, positions, partial(matched_rows, rule_set, rows), found, missing)
