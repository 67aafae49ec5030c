"""The figures of each month, segment or protected group, and the tests that tell groups apart."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.measure.catches import Catch, Lines, ratio
from rulegen.measure.counters import Counter, Question, Segmenting
from rulegen.measure.rates import Rate
from rulegen.measure.tallies import (
    ERROR,
    ROWS,
    SQUARED,
    SUMS,
    WEIGHT,
    Counted,
    chances_of,
    numbers_said,
    said_by,
)
from rulegen.rules.columns import Label
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import spell_condition

# A test stands in for a group if, at the low end of its interval, passing or failing it takes the
# group's share this far from the usual one toward all of the rows.
STANDING_IN = 0.25


@dataclass(frozen=True)
class Segment:
    """The rows with one value of a column. A figure that does not apply to them is None.

    `flagged` is the share that is predicted as the class of interest, and `false_alarms` is that
    share among the other classes. `catch` describes the flagged rows. `predicted` and `actual` are
    the mean probability and the rate of that class or, in regression, the means of the number.
    `error` is the RMSE, or the share that is wrong about the class to find, or else about any.
    """

    name: str
    rows: int
    predicted: float | None = None
    actual: float | None = None
    error: float | None = None
    flagged: Rate | None = None
    false_alarms: Rate | None = None
    catch: Catch | None = None
    stability_index: float | None = None


@dataclass(frozen=True)
class Proxy:
    """Of the rows that pass a rule's `test`, or else fail it, this `share` are in the `group`."""

    column: str
    test: str
    passes: bool
    group: str
    share: float
    usual_share: float


@dataclass(frozen=True)
class Breakdown:
    """`proxies` has each tested column that stands in for a protected one, by its clearest test."""

    column: str
    segments: list[Segment]
    proxies: list[Proxy]


def class_segment(
    name: str, rule_set: RuleSet, counted: Counted, label: Label, lines: Lines, is_weighted: bool
) -> Segment:
    said, decided = said_by(rule_set, counted.tally), counted.tally.decided
    flagging, total = [outcome == label for outcome in said], lines.weights.sum()
    # Rows without an outcome have no weight, but still count toward a plain share.
    sizes = lines.weights if is_weighted and total else decided[:, ROWS]
    chances, others = chances_of(rule_set, counted.tally, label), lines.weights - lines.cases
    segment = Segment(
        name,
        counted.tally.n_rows,
        predicted=None if chances is None else ratio((sizes * chances).sum(), sizes.sum()),
        flagged=lines.rate(sizes[flagging].sum(), sizes.sum(), slice(None)),
    )
    if not total:
        return segment
    is_said = [[label == outcome for label in counted.classes] for outcome in said]
    right = (decided[:, SUMS:] * is_said).sum(axis=1)
    if rule_set.sought:
        right = np.where(flagging, lines.cases, others)
    return replace(
        segment,
        actual=ratio(lines.cases.sum(), total),
        error=float(1 - right.sum() / total),
        false_alarms=lines.rate(others[flagging].sum(), others.sum(), slice(None)),
        catch=lines.catch(flagging),
    )


def number_segment(name: str, rule_set: RuleSet, counted: Counted) -> Segment:
    outcomes, decided = numbers_said(rule_set, counted.tally)
    sums = decided[:, SUMS:]
    if not decided[:, ROWS].any():
        return Segment(name, counted.tally.n_rows, None)
    if not (total := sums[:, WEIGHT].sum()):
        return Segment(
            name, counted.tally.n_rows, float(np.average(outcomes, None, decided[:, ROWS]))
        )
    predicted = float(sums[:, WEIGHT] @ outcomes / total)
    actual, error = (
        predicted + sums[:, ERROR].sum() / total,
        (sums[:, SQUARED].sum() / total) ** 0.5,
    )
    return Segment(name, counted.tally.n_rows, predicted, float(actual), float(error))


def proxies_for(rule_set: RuleSet, counter: Counter, by: Segmenting) -> list[Proxy]:
    """Each test is counted as a rule of its own, so this works inside an engine too."""
    every = dict.fromkeys(test for rule in rule_set.rules for test in rule.conditions)
    tests = [test for test in every if test.column.casefold() != by.column.casefold()]
    if not tests:
        return []
    rules = tuple(Rule(number, (test,), True) for number, test in enumerate(tests, 1))
    apart = RuleSet(rules, Rule(DEFAULT_ID, (), True), rule_set.columns, (True,))
    groups = counter.count_by(apart, Question(matching=True), by)
    sizes = np.array([counted.tally.n_rows for counted in groups.values()])
    passing = np.array([counted.tally.described[:-1, ROWS] for counted in groups.values()]).T
    found: list[tuple[float, Proxy]] = []
    for rule, passed in zip(rules, passing, strict=True):
        column, text = rule.conditions[0].column, spell_condition(apart.shown(rule)[0])
        for passes, side in (True, passed), (False, sizes - passed):
            for group, count, usual in zip(groups, side, sizes / sizes.sum(), strict=True):
                if usual < 1 and (rate := Rate.of(count, side.sum())):
                    proxy = Proxy(column, text, passes, group, rate.value, float(usual))
                    found.append(((rate.low - usual) / (1 - usual), proxy))
    clearest: dict[str, Proxy] = {}
    for strength, proxy in sorted(found, key=lambda pair: -pair[0]):
        if strength >= STANDING_IN:
            clearest.setdefault(proxy.column, proxy)
    return list(clearest.values())
