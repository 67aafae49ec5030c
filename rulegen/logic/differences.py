"""Whether two rule sets give every possible row the same answer, and where they do not.

Two first-match lists are compared by boxes, and two scorecards by inequalities on their totals.
Both methods can prove equality. Any other pair is proved equal only if it has the same rules, and
is otherwise tried on probe rows. Further outputs are compared too. A difference is shown only by a
row that both have scored.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import islice, product
from typing import Any, Final, Literal

from rulegen.logic.canonical import name_of, with_tests, written_out
from rulegen.logic.card_changes import CardChanges, card_changes
from rulegen.logic.examples import answers_of
from rulegen.logic.inverting import Row
from rulegen.logic.probes import probe_rows
from rulegen.logic.readings import ReadingChange, reading_changes
from rulegen.logic.row_space import RowSpace
from rulegen.logic.solving import EveryGoal, Goal, InAtoms, SomeGoal
from rulegen.logic.space import BUDGET, OutOfBudgetError
from rulegen.logic.sums import (
    Inequality,
    all_satisfying,
    combined,
    inequalities_for,
    sums_of,
    without_slopes,
)
from rulegen.logic.table_effect import Effect
from rulegen.rules.axes import MISSING, Axis
from rulegen.rules.columns import Column, Kind, Label
from rulegen.rules.conditions import Condition, Membership
from rulegen.rules.expressions import MISSING as NO_VALUE
from rulegen.rules.expressions import Expression, call
from rulegen.rules.operators import UNEQUAL
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scoring import Rows, decide
from rulegen.rules.spelling import spell_expression
from rulegen.support.collector import collector_paused

# The most regions to list, and the most boxes in which to look for a real row. Both are judgements.
_MOST_REGIONS = _MOST_BOXES_TRIED = 20
# A search among an ensemble's totals seldom succeeds unless it does so early. It is a judgement.
_BUDGET_FOR_TREES = BUDGET // 30
# This is enough to find a row that reaches each of a thousand rules.
_BUDGET_FOR_PROBES = 1_500_000


@dataclass(frozen=True)
class Region:
    """A set of rows that the old and the new rules answer differently.

    It holds the rows that meet all of `where`, except those that a rule in `unless_old` or
    `unless_new` takes first. `example` is one of them. A scorecard has no deciding rule, so its
    `old_rule` or `new_rule` is None. `old_outputs` and `new_outputs` are the further outputs that
    differ for the example. If those are worked out, they may agree on other rows of the region.
    """

    old_rule: int | None
    new_rule: int | None
    old_outcome: Label | None
    new_outcome: Label | None
    example: dict[str, Any]
    where: list[str] = field(default_factory=list)
    unless_old: list[int] = field(default_factory=list)
    unless_new: list[int] = field(default_factory=list)
    old_outputs: dict[str, Any] = field(default_factory=dict)
    new_outputs: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Difference:
    """The result of `diff`, with one region for each pair of rules that disagree.

    `complete` says that no region is left out. `readings` are the columns whose cells the two rule
    sets read differently. For two scorecards, `card` says which bins and points differ. `exposures`
    are the old and the new one, if they differ. The same number then means another amount.
    """

    verdict: Literal["equal", "different", "undecided"]
    regions: list[Region]
    complete: bool
    effect: Effect | None = None
    readings: list[ReadingChange] = field(default_factory=list)
    card: CardChanges | None = None
    exposures: tuple[str | None, str | None] | None = None

    @property
    def equal(self) -> bool:
        return self.verdict == "equal"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@collector_paused()
def difference(old: RuleSet, new: RuleSet, budget: int = BUDGET) -> Difference:
    """Compare two rule sets on every possible row.

    >>> from rulegen import parse
    >>> old, new = (parse(f'IF age < {age} THEN "bad" ELSE "good"') for age in (18, 21))
    >>> (region,) = difference(old, new).regions
    >>> region.where, region.old_outcome, region.new_outcome
    (['18 <= age < 21'], 'good', 'bad')
    """
    operands = old.operands | new.operands
    before, after = (
        _with_all_spellings(one if one.beyond_proofs else without_slopes(one), operands)
        for one in (old, new)
    )
    found = replace(_compare_values(before, after, budget), card=card_changes(old, new))
    if old.exposure != new.exposure:
        found = replace(found, verdict="different", exposures=(old.exposure, new.exposure))
    if not (readings := reading_changes(old, new)):
        return found
    verdict: Final = "undecided" if found.equal else found.verdict
    return replace(found, verdict=verdict, complete=False, readings=readings)


def _compare_values(old: RuleSet, new: RuleSet, budget: int) -> Difference:
    """Compare the logic alone, as if both rule sets read each cell as the same value."""
    has_trees = bool(old.trees or new.trees)
    budget = min(budget, _BUDGET_FOR_TREES) if has_trees else budget
    space = RowSpace(old, new, fractions=True, budget=budget)
    is_provable = old.policy.is_ordered and new.policy.is_ordered
    search = _list_regions if is_provable else _probed_regions
    if old.scale and new.scale and _are_comparable(old, new):
        is_provable, search = True, _scorecard_regions
    elif not is_provable and _unordered_rules(space, old) == _unordered_rules(space, new):
        return Difference("equal", [], complete=True)
    regions: list[Region] = []
    complete = is_provable
    try:
        # A search yields None for a difference that it could neither rule out nor show.
        for region in search(space, old, new):
            regions += [region] if region else []
            complete = complete and bool(region) and len(regions) < _MOST_REGIONS
            if len(regions) == _MOST_REGIONS:
                break
    except OutOfBudgetError:
        complete = False
    if is_provable and not (regions or complete) and (space.has_derived or has_trees):
        regions += islice(_probed_regions(space, old, new), _MOST_REGIONS)
    if regions:
        # Two scorecards yield only a sample region for each pair of outcomes, never all of them.
        return Difference("different", regions, complete and not old.scale)
    return Difference("equal" if complete else "undecided", regions, complete)


def _with_all_spellings(rule_set: RuleSet, operands: frozenset[str]) -> RuleSet:
    """Add "2134" to each list that has "02134", if the rules read those as one category.

    The proof then covers the cells themselves, even if the other rule set tells the two apart. The
    `operands` are left to `reading_changes`, since a "2134" that is listed would get no zero.
    """
    used = rule_set.used_columns
    columns = {one.name: one for one in used if one.aliases and one.name not in operands}

    def respelled(test: Condition) -> Condition:
        if not (isinstance(test, Membership) and test.column in columns):
            return test
        return replace(test, values=columns[test.column].spellings(test.values), alias=None)

    return with_tests(rule_set, respelled) if columns else rule_set


def _list_regions(space: RowSpace, old: RuleSet, new: RuleSet) -> Iterator[Region | None]:
    """Yield a region for each pair of an old and a new rule that give some row different answers.

    Old rule i and new rule j both decide a row if it is in both of their boxes, and in the box of
    no earlier rule of either list.
    """
    old_boxes, new_boxes = space.boxes(old), space.boxes(new)
    first_in_old, first_in_new = (
        {box: index for index, box in reversed(list(enumerate(boxes)))}
        for boxes in (old_boxes, new_boxes)
    )
    old_answers, new_answers = ([_stated(one, r) for r in one.with_default] for one in (old, new))
    # If one rule's box also stands earlier in the other list, it takes all of the pair's rows.
    last_old = [first_in_old.get(box, len(old_boxes)) for box in new_boxes]
    pairs = (
        (i, j)
        for i, box in enumerate(old_boxes)
        for j, last in enumerate(last_old[: first_in_new.get(box, len(new_boxes)) + 1])
        if i <= last and old_answers[i] != new_answers[j]
    )
    old_rules, new_rules = old.with_default, new.with_default
    for i, j in pairs:
        space.spend(1)
        both, old_rule, new_rule = old_boxes[i] & new_boxes[j], old_rules[i], new_rules[j]
        if space.is_empty(both):
            continue
        earlier = old_boxes[:i] + new_boxes[:j]
        if not space.uncovered(both, earlier):
            continue
        also = []
        if old_rule.outcome == new_rule.outcome:
            also = [SomeGoal([*_differing_outputs(old, old_rule, new, new_rule)])]
        row = space.row_in(both, earlier, also)
        shown = next(_scored_regions(old, new, [] if row is None else [row]), None)
        if not shown or (shown.old_rule, shown.new_rule) != (old_rule.id, new_rule.id):
            yield None
            continue
        # The rows that an OR leaves cannot be put as a condition, so its rule is named instead.
        ors = {box for box in earlier if space.has_or(box)}
        box, touching = space.narrowed(both, [box for box in earlier if box not in ors])
        in_old = {*touching, *(other for other in ors if not space.is_empty(box & other))}
        in_new = in_old - set(old_boxes[:i])
        yield replace(
            shown,
            where=space.described(box),
            unless_old=[old.rules[at].id for at in range(i) if old_boxes[at] in in_old],
            unless_new=[new.rules[at].id for at in range(j) if new_boxes[at] in in_new],
        )


def _outputs(rule_set: RuleSet, rule: Rule) -> dict[str, Expression]:
    """The further outputs that a rule sets, in terms of the table's columns."""
    pairs = zip(rule_set.further_outputs, rule_set.further_values(rule), strict=True)
    return {name: written_out(rule_set, value) for name, value in pairs if value != NO_VALUE}


def _stated(rule_set: RuleSet, rule: Rule) -> tuple[object, ...]:
    """Two rules for which this is equal give any row the same answer."""
    outputs = _outputs(rule_set, rule)
    return rule.outcome, *((name, spell_expression(outputs[name])) for name in sorted(outputs))


def _differing_outputs(
    old: RuleSet, old_rule: Rule, new: RuleSet, new_rule: Rule
) -> Iterator[Goal]:
    """Yield the ways in which a row could get different further outputs from the two rules."""
    before, after = _outputs(old, old_rule), _outputs(new, new_rule)
    for name in before | after:
        values = [outputs.get(name, NO_VALUE) for outputs in (before, after)]
        kinds = [one.further_outputs.get(name, Kind.TEXT) for one in (old, new)]
        if len(set(map(spell_expression, values))) == 1:
            continue
        columns = [Column(name_of(x), kind) for x, kind in zip(values, kinds, strict=True)]
        first, second = (Axis(column, ()) for column in columns)
        for one, other in (first, second), (second, first):
            yield EveryGoal([InAtoms(one, MISSING), InAtoms(other, other.possible & ~MISSING)])
        if kinds[0] is kinds[1] or all(column.is_numeric for column in columns):
            unequal = Axis(Column(name_of(call(UNEQUAL, *values)), Kind.BOOLEAN), ())
            yield InAtoms(unequal, 1 << unequal.bit_of(True))
        else:
            yield InAtoms(first, first.possible & ~MISSING)


def _probed_regions(space: RowSpace, old: RuleSet, new: RuleSet) -> Iterator[Region]:
    """Look for a difference among probe rows. Finding none proves nothing."""
    usual = space.example(space.everything)
    records = [
        usual | row for rule_set in (old, new) for row in probe_rows(rule_set, _BUDGET_FOR_PROBES)
    ]
    yield from {
        (one.old_rule, one.old_outcome, one.new_rule, one.new_outcome): one
        for one in _scored_regions(old, new, records)
    }.values()


def _scored_regions(old: RuleSet, new: RuleSet, records: list[Row]) -> Iterator[Region]:
    """Yield each record that the two answer differently, as a region with no conditions."""
    if not records:
        return
    before, after = (answers_of(decide(x, Rows.of(x.used_columns, records))) for x in (old, new))
    for record, was, now in zip(records, before, after, strict=True):
        outputs = old.further_outputs | new.further_outputs
        changed = [name for name in outputs if not is_same_output(was.get(name), now.get(name))]
        if changed or was["prediction"] != now["prediction"]:
            yield Region(
                was["rule"],
                now["rule"],
                was["prediction"],
                now["prediction"],
                example=record,
                old_outputs={name: was.get(name) for name in changed},
                new_outputs={name: now.get(name) for name in changed},
            )


def is_same_output(old: Any, new: Any) -> bool:
    """3 is 3.0, but TRUE is not 1."""
    return bool(old == new) and isinstance(old, bool) == isinstance(new, bool)


def _are_comparable(old: RuleSet, new: RuleSet) -> bool:
    """Say whether two scorecards' totals can be compared. For numbers, the scales must agree."""
    if old.beyond_proofs or new.beyond_proofs:
        return False
    if old.is_regression and new.is_regression:
        scales = map(scale_of, (old, new))
        return len({(one.step, one.link, one.never_negative) for one in scales}) == 1
    return bool(old.classes and new.classes)


def _scorecard_regions(space: RowSpace, old: RuleSet, new: RuleSet) -> Iterator[Region | None]:
    """Yield a region for each pair of an old and a new class that some row has.

    In regression, yield one where the total falls and one where it rises.
    """
    if old.is_regression:
        gap = combined((1, sums_of(space, old)[0]), (-1, sums_of(space, new)[0]))
        disagreements = [[Inequality(gap, 1)], [Inequality(gap, 0).opposite]]
    else:
        pairs = product(inequalities_for(space, old).items(), inequalities_for(space, new).items())
        disagreements = [
            [*_implied(before, after), *before, *after]
            for (was, before), (now, after) in pairs
            if was != now
        ]
    for inequalities in disagreements:
        # A row without a fraction in a whole-number column is the better example.
        parts = dict.fromkeys([space.without_fractions, space.everything])
        boxes = (box for part in parts for box in all_satisfying(space, inequalities, part))
        for box in islice(boxes, _MOST_BOXES_TRIED):
            row = space.row_in(box)
            if shown := next(_scored_regions(old, new, [] if row is None else [row]), None):
                yield replace(shown, where=[] if old.is_regression else space.described(box))
                break
            yield None


def _implied(before: list[Inequality], after: list[Inequality]) -> Iterator[Inequality]:
    """Yield the sums of an old and a new inequality in which about half the terms or more cancel.

    After a small edit, most rules are in both cards. The sum then has only the edited rules, so it
    prunes the search at once, where each inequality alone would not.
    """
    for first, second in product(before, after):
        both = first.plus(second)
        if len(both.points) <= max(len(first.points), len(second.points)) // 2 + 1:
            yield both


def _unordered_rules(space: RowSpace, rule_set: RuleSet) -> object:
    """Return a value that is equal for rule sets that differ only in the order of their rules.

    Further outputs come from the earliest of the strongest rules, so with those the order counts.
    """
    rules = zip(space.boxes(rule_set), rule_set.rules, strict=False)
    stated = [(box, _stated(rule_set, r), r.votes, r.slope, r.part) for box, r in rules]
    counted = stated if rule_set.further_outputs else Counter(stated)
    default = _stated(rule_set, rule_set.default)
    return rule_set.policy, rule_set.classes, default, rule_set.scale, counted
