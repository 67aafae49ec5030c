"""A scorecard's reasons by brute force: try every value, and see how far the total can improve."""

import math
from dataclasses import replace
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

from rulegen.rules.columns import Kind
from rulegen.rules.conditions import alternatives_of, simple_conditions, values_of
from rulegen.rules.expressions import is_test, names_in
from rulegen.rules.points import adverse_of


def points_by_hand(rule, value):
    """What a rule gives a row that meets it. The steps of a slope are counted in fractions."""
    if not (slope := rule.slope):
        return rule.votes
    start, each = Fraction(repr(slope.start)), Fraction(repr(slope.each))
    # Where a slope has a fraction, 1/8192 of a step is forgiven.
    slack = Fraction(1, 8192) if start % 1 or each % 1 else 0
    above = Fraction(float(value) - slope.start) if not slack else Fraction(value) - start
    return rule.votes + slope.votes * math.floor(above / each + slack)


def _holds(conditions, row):
    return all(
        any(_holds(one, row) for one in alternatives_of(test))
        if alternatives_of(test)
        else test.passes(row[test.column])
        for test in conditions
    )


def _values_to_try(column, named):
    """The missing value, and a value on, beside and between all that the rules name."""
    if column.kind is Kind.BOOLEAN:
        return [None, False, True]
    if column.kind is Kind.TEXT:
        texts = {*named, "a text that no rule names"} - {*column.missing_markers}
        return [None, *(text for text in texts if text or column.empty_is_value)]
    if column.is_moment:
        is_day = column.kind is Kind.DATE
        step = timedelta(days=1) if is_day else timedelta(microseconds=1)
        named = named or [date(2024, 1, 1) if is_day else datetime(2024, 1, 1)]
        return [None, *(value + way * step for value in named for way in (-1, 0, 1))]
    numbers = {0.25, *named, *(low / 2 + high / 2 for low, high in pairwise(sorted(named)))}
    numbers |= {math.nextafter(value, way) for value in named for way in (-math.inf, math.inf)}
    numbers |= {value + way for value in named for way in (-1, 1)}
    markers = {*column.marker_numbers.values()}
    return [None, *(number for number in numbers - markers if number == number)]


def reasons_by_trial(rule_set, rows, count):
    """For each row, a tuple of at most `count` texts."""
    rows, columns = rows.with_derived(rule_set), rule_set.columns_by_name
    worse = 1 if rule_set.scale.scores[0].label == adverse_of(rule_set) else -1
    groups = {}
    for rule in (rule for rule in rule_set.rules if rule.conditions):
        names = [*dict.fromkeys(test.column for test in simple_conditions(rule.conditions))]
        groups.setdefault(frozenset(names), (names, []))[1].append(rule)

    @cache
    def trials(key):
        """The rules that each tried row meets, each with the points that it gives that row."""
        names, rules = groups[key]
        tests = [*simple_conditions(test for rule in rules for test in rule.conditions)]
        named = ([v for t in tests if t.column == name for v in values_of(t)] for name in names)
        values = [*map(_values_to_try, map(columns.get, names), named)]
        if any(rule.slope for rule in rules):
            # A value just short of a bound may count as reaching it, but is no real one.
            bounds = sorted({v for t in tests for v in values_of(t)})
            near = [v + way * 1e-3 for v in bounds for way in (-1, 0, 1)]
            values = [[None, *near]]
        found = (dict(zip(names, cells, strict=True)) for cells in product(*values))
        return [met_by(rules, row) for row in found]

    def met_by(rules, row):
        met = (rule for rule in rules if _holds(rule.conditions, row))
        return [
            replace(one, votes=points_by_hand(one, row.get(one.conditions[0].column)))
            for one in met
        ]

    def harm(rules):
        return worse * sum(rule.votes for rule in rules)

    def wording(key, met, row):
        names, _ = groups[key]
        heading = next((one for one in rule_set.headings if {*one.columns} == key), None)
        is_bin = len(groups[key][1]) == 1 or (len(names) < 3 and max(map(len, trials(key))) < 2)
        named = [rule for rule in met if rule.name and (is_bin or harm([rule]) > 0)]
        compared = [
            names_in(name.definition) if is_test(getattr(name, "definition", None)) else [name]
            for name in (heading.columns if heading else names)
        ]
        if named:
            text = max(named, key=lambda rule: harm([rule])).name
        elif compared == [names[:1]] and row[names[0]] is None:
            text = f"{names[0]} is missing"
        else:
            plain = " and ".join(dict.fromkeys(name for some in compared for name in some))
            text = (heading and heading.reason) or plain
        return f"{heading.code}: {text}" if heading and heading.code else text

    least = {key: min(map(harm, trials(key))) for key in groups}
    cells = {name: rows.columns[name].tolist() for key in groups for name in key}
    answers = []
    for at in range(rows.count):
        row, losses = {name: values[at] for name, values in cells.items()}, []
        for key, (_, rules) in groups.items():
            met = met_by(rules, row)
            if (lost := harm(met) - least[key]) > 0:
                losses.append((-lost, len(losses), wording(key, met, row)))
        answers.append(tuple(text for *_, text in sorted(losses)[:count]))
    return answers
