"""Proving that a rule set keeps to its trends on every possible row, or finding where not."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, pairwise, product
from typing import Any, NamedTuple

from rulegen.logic.canonical import canonical, name_of, tests_derived, unnegated, written_out
from rulegen.logic.facts import Fact
from rulegen.logic.inverting import Row
from rulegen.logic.row_space import RowSpace, as_rules
from rulegen.logic.slopes import rising_facts, swapped
from rulegen.logic.space import Box, OutOfBudgetError, Space
from rulegen.logic.sums import (
    Inequality,
    Sum,
    all_satisfying,
    combined,
    satisfying,
    sums_of,
    without_slopes,
)
from rulegen.rules.axes import bits_of
from rulegen.rules.conditions import Membership, Missing, simple_conditions
from rulegen.rules.expressions import Constant, Field, names_in, parts_of, substituted
from rulegen.rules.points import scale_of
from rulegen.rules.record import Trend
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, Totals, decide
from rulegen.rules.spelling import spell_name
from rulegen.rules.steps import as_steps
from rulegen.support.wording import listed

# A scorecard's points may fall in many boxes. So many are searched for a real row.
_MOST_BOXES_TRIED = 20


class Breach(NamedTuple):
    """If the trend's column rises from `low` to `high`, `row` goes the wrong way.

    `before` and `after` are the positions of the rules that then decide it. If `row` is None, the
    breach could be neither ruled out nor shown on a real row.
    """

    trend: Trend
    before: int
    after: int
    low: Any = None
    high: Any = None
    row: Row | None = None


def breaches(rule_set: RuleSet) -> Iterator[Breach]:
    """A row whose value is missing, or a special code, is neither higher nor lower than another."""
    if rule_set.has_slopes:
        owners = as_steps(rule_set.rules).owners
        for found in breaches(without_slopes(rule_set)):
            yield found._replace(before=owners[found.before], after=owners[found.after])
        return
    named = rule_set.derivations.definitions
    if tests_derived(rule_set) or any(trend.column in named for trend in rule_set.monotone):
        for trend in rule_set.monotone:
            yield from _TwoRows(rule_set, trend).breaches()
        return
    # As a constant of these further rules, each code gets an atom of its own.
    codes = [_are_codes(rule_set, trend, trend.column) for trend in rule_set.monotone]
    space = Space(rule_set, as_rules(chain(*codes), rule_set.columns), fractions=True)
    if rule_set.scale:
        yield from _of_points(rule_set, space)
        return
    boxes = space.boxes(rule_set)
    for trend in rule_set.monotone:
        if (name := trend.column) not in space.axes:
            continue
        levels, masks = _levels(rule_set, trend), [space.mask(box, name) for box in boxes]
        freed = [space.with_mask(box, name, space.axes[name].possible) for box in boxes]
        for (low_bit, low), (high_bit, high) in pairwise(_ascending(rule_set, space, name)):
            at_low, at_high = (
                {
                    position: freed[position]
                    for position, mask in enumerate(masks)
                    if mask >> bit & 1
                }
                for bit in (low_bit, high_bit)
            )
            for before, after, box in _moves(space, at_low, at_high, levels):
                yield Breach(trend, before, after, low, high, space.example(box))


def proved_trends(rule_set: RuleSet) -> Iterator[Trend]:
    """The trends that hold on every possible row. One whose proof takes too long is left out."""
    for trend in rule_set.monotone:
        with suppress(OutOfBudgetError):
            if not any(breaches(replace(rule_set, monotone=(trend,)))):
                yield trend


def promise_in_words(rule_set: RuleSet, trend: Trend) -> str:
    """The promise, with what its proof takes for granted.

    A LET cannot rise unless an input does, so the other tests of its inputs are held still.
    """
    subject = unnegated(written_out(rule_set, Field(trend.column)))
    is_of_actions = trend.label is not None and trend.label not in rule_set.classes
    words = trend.in_words(rule_set.codes_of(trend.column), is_of_actions)
    tests = simple_conditions(test for rule in rule_set.rules for test in rule.conditions)
    tested = {unnegated(written_out(rule_set, Field(x))) for x in {test.column for test in tests}}
    others = {name for one in tested for name in names_in(swapped(one, subject, Constant(None)))}
    if held := [spell_name(name) for name in names_in(subject) if name in others]:
        words = f"{words[:-1]}, as long as no other test of {listed(held, 'or')} changes."
    is_operand = any(one != subject and subject in parts_of(one) for one in tested)
    if is_operand and rule_set.columns_by_name[trend.column].is_numeric:
        words += " That leaves out infinite values and overflow."
    return words


def _are_codes(rule_set: RuleSet, trend: Trend, *names: str) -> list[Fact]:
    """For each name, the test that its value is a special code of the trend's column."""
    codes = rule_set.codes_of(trend.column)
    return [(Membership(name, codes),) for name in names if codes]


class _TwoRows:
    """The proof for rules with expressions or ORs, which compares them with a copy of themselves.

    The copy reads a higher value of the trend's column from a further column. So the two share the
    axes that do not depend on it, and `rising_facts` says how the others go together.
    """

    def __init__(self, rule_set: RuleSet, trend: Trend) -> None:
        self.rule_set, self.trend = rule_set, trend
        self.subject = subject = written_out(rule_set, Field(trend.column))
        known = rule_set.columns_by_name
        mark = "'" * max(map(len, known))
        self.primed = {name: name + mark for name in names_in(subject)}
        higher = substituted(subject, lambda field: Field(self.primed[field.name]))
        added = (replace(known[name], name=primed) for name, primed in self.primed.items())
        self.low = canonical(replace(rule_set, columns=(*rule_set.columns, *added)))
        self.high = canonical(self.low, lambda x: swapped(x, unnegated(subject), unnegated(higher)))
        facts = rising_facts(self.low, known[trend.column], subject, higher)
        codes = _are_codes(rule_set, trend, name_of(subject), name_of(higher))
        ruled_out = as_rules(chain(facts, codes), self.low.columns)
        self.space = RowSpace(self.low, self.high, ruled_out, fractions=True)
        self.ruled_out = self.space.boxes(ruled_out)[:-1]

    def breaches(self) -> Iterator[Breach]:
        lows, highs = self.space.boxes(self.low), self.space.boxes(self.high)
        moved = [at for at, box in enumerate(lows) if box != highs[at]]
        if moved and self.rule_set.scale:
            yield from self._of_points(moved[0])
        elif moved:
            levels = _levels(self.rule_set, self.trend)
            for before, after in product(range(len(lows)), repeat=2):
                # The earlier of the two rules must be one that the rise lets in or shuts out.
                if min(before, after) in moved and _falls(levels[before], levels[after]):
                    both = lows[before] & highs[after]
                    earlier = [*lows[:before], *highs[:after], *self.ruled_out]
                    if self.space.uncovered(both, earlier):
                        shown = self._shown(self.space.row_in(both, earlier))
                        is_same = shown and (shown.before, shown.after) == (before, after)
                        yield shown if shown and is_same else Breach(self.trend, before, after)

    def _of_points(self, suspect: int) -> Iterator[Breach]:
        space = self.space
        leads = (_leads(one, self.trend, sums_of(space, one)) for one in (self.low, self.high))
        for before, after in zip(*leads, strict=True):
            falls = [Inequality(combined((1, before), (-1, after)), 1)]
            boxes = all_satisfying(space, falls, space.everything, self.ruled_out)
            if first := next(boxes, None):
                breach, tried = None, islice(chain([first], boxes), _MOST_BOXES_TRIED)
                # The proof has failed by now, even if there is no time left to find an example.
                with suppress(OutOfBudgetError):
                    shown = (self._shown(space.row_in(box, self.ruled_out)) for box in tried)
                    breach = next(filter(None, shown), None)
                yield breach or Breach(self.trend, suspect, suspect)

    def _shown(self, pair: Row | None) -> Breach | None:
        """Score the two rows that a solution stands for, and give the breach if they show one."""
        if pair is None:
            return None
        rule_set, trend, inverter = self.rule_set, self.trend, self.space.solver.inverter
        risen = pair | {
            name: pair[primed] for name, primed in self.primed.items() if primed in pair
        }
        decisions = decide(rule_set, Rows.of(rule_set.used_columns, [pair, risen]))
        low, high = (inverter.value(self.subject, row) for row in (pair, risen))
        row = {column.name: pair[column.name] for column in rule_set.used_columns}
        if not isinstance(decisions, Totals):
            before, after = decisions.positions.tolist()
            return Breach(trend, before, after, low, high, row)
        # Each total stands in for a sum, as the points of one box.
        leads = (
            _leads(rule_set, trend, [{1: n} for n in one]) for one in decisions.totals.tolist()
        )
        if all(was.get(1, 0) <= now.get(1, 0) for was, now in zip(*leads, strict=True)):
            return None
        gains = []
        for rule, (was, now) in zip(rule_set.rules, decisions.matched.tolist(), strict=True):
            helps = (trend.label in (None, rule.outcome)) == trend.is_up
            gains.append((now - was) * (rule.votes if helps else -rule.votes))
        guilty = gains.index(min(gains))
        return Breach(trend, guilty, guilty, low, high, row)


def _leads(rule_set: RuleSet, trend: Trend, sums: Sequence[Sum]) -> list[Sum]:
    """What may not fall: the lead of the trend's class over each other, or else the reverse."""
    labels, sign = [score.label for score in scale_of(rule_set).scores], 1 if trend.is_up else -1
    # A class without a score has a total that never changes.
    ours = sums[labels.index(trend.label)] if trend.label in labels else {}
    rivals = [other for other in sums if other is not ours] or [{}]
    return [combined((sign, ours), (-sign, rival)) for rival in rivals]


def _falls(before: tuple[float, ...], after: tuple[float, ...]) -> bool:
    return any(old > new for old, new in zip(before, after, strict=True))


def _of_points(rule_set: RuleSet, space: Space) -> Iterator[Breach]:
    """The class's lead over each other may not fall. Both positions are of a rule at fault."""
    sums, boxes = sums_of(space, rule_set), space.boxes(rule_set)
    for trend in (trend for trend in rule_set.monotone if trend.column in space.axes):
        name, leads = trend.column, _leads(rule_set, trend, sums)
        steps = pairwise(_ascending(rule_set, space, name))
        for ((low_bit, low), (high_bit, high)), lead in product(steps, leads):
            falls = {
                box: amount * ((mask >> low_bit & 1) - (mask >> high_bit & 1))
                for box, amount in lead.items()
                if (mask := space.mask(box, name))
            }
            freed = {box: space.with_mask(box, name, space.axes[name].possible) for box in falls}
            fall = combined(*((1, {freed[box]: amount}) for box, amount in falls.items()))
            if found := satisfying(space, [Inequality(fall, 1)], space.everything):
                guilty = (
                    box
                    for box in falls
                    if falls[box] > 0 and not space.is_empty(freed[box] & found)
                )
                position = boxes.index(next(guilty))
                yield Breach(trend, position, position, low, high, space.example(found))


def _moves(
    space: Space, at_low: dict[int, Box], at_high: dict[int, Box], levels: list[tuple[float, ...]]
) -> Iterator[tuple[int, int, Box]]:
    """The rows that go from one rule to another with a lower level."""
    # The earlier of the two rules must be one that the step lets in or shuts out.
    pairs = {
        *product(at_low.keys() - at_high.keys(), at_high),
        *product(at_low, at_high.keys() - at_low.keys()),
    }
    for before, after in sorted(pairs):
        if _falls(levels[before], levels[after]):
            earlier = [box for position, box in at_low.items() if position < before]
            earlier += [box for position, box in at_high.items() if position < after]
            if box := space.uncovered(at_low[before] & at_high[after], earlier):
                yield before, after, box


def _levels(rule_set: RuleSet, trend: Trend) -> list[tuple[float, ...]]:
    """For each rule, what may not fall: its outcome and, if all rules have one, its probability."""
    rules, sign = rule_set.with_default, 1 if trend.is_up else -1
    if trend.label is None:
        return [(sign * rule.number,) for rule in rules]
    if (sought := rule_set.sought) and trend.label not in rule_set.classes:
        # The promise is about the class to find, so a riskier row may not get a milder action.
        return [(sign * sought.strictness(rule.outcome),) for rule in rules]
    levels: list[tuple[float, ...]] = [(sign * (rule.outcome == trend.label),) for rule in rules]
    known = [shares for rule in rules if (shares := rule_set.probabilities(rule))]
    if len(known) < len(rules):
        return levels
    position = rule_set.classes.index(trend.label)
    return [(*level, sign * shares[position]) for level, shares in zip(levels, known, strict=True)]


def _ascending(rule_set: RuleSet, space: Space, name: str) -> list[tuple[int, Any]]:
    """The atoms that are neither missing nor special, from low to high, each with a value."""
    axis, column = space.axes[name], rule_set.columns_by_name[name]
    if column.ordered:
        return [(axis.bit_of(category), category) for category in column.categories]
    codes = rule_set.codes_of(name)
    ordinary = Membership(name, codes, negated=True) if codes else Missing(name, negated=True)
    return [(bit, axis.atom(bit).example) for bit in bits_of(axis.mask(ordinary, column))]
