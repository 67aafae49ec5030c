"""A sum of CASEs as a scorecard. The CASEs on the same columns become one characteristic."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from itertools import chain, count, pairwise
from typing import Any

from sqlglot import exp

from rulegen.load.sql.aliases import definition_of, reads
from rulegen.load.sql.behaviours import EXACT_DECIMALS
from rulegen.load.sql.binning import Binner, ScoredArm, on_both, renamed, tested_by
from rulegen.load.sql.endings import Ending
from rulegen.load.sql.first_match import named_by_comment
from rulegen.load.sql.parsing import name_of
from rulegen.load.sql.reading import CaseReading
from rulegen.load.sql.script import Script
from rulegen.load.sql.sums import Bands, SqlCard, Summand, exact_number
from rulegen.logic.formulas import TooManyAlternativesError
from rulegen.logic.space import Box, OutOfBudgetError
from rulegen.rules.characteristics import Heading
from rulegen.rules.columns import Column, Kind
from rulegen.rules.conditions import Either, Inline, values_of
from rulegen.rules.derived import Let
from rulegen.rules.expressions import is_test
from rulegen.rules.policies import POINTS
from rulegen.rules.rule import DEFAULT_ID, Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import MOST_DOUBLINGS, MOST_POINTS, Scale, Score
from rulegen.rules.scale_validity import reach_of
from rulegen.rules.spelling import spell_cell, spell_name
from rulegen.support.wording import listed

# Until `refresh` fits them, the odds double about so many times from the lowest total to the
# highest. That is near a real card's, so the fit has a good start whatever the points' size.
_DOUBLINGS = 10
# With a number after it, the name of a LET still fits every engine.
_LONGEST_NAME = 40
_TO_CLASSES = """\
This card predicts a number. For AUC, reasons and `refresh --refit` it needs classes, so put lines
like these, with your own labels and cut-off, in place of its PREDICT, SCALE and BASE lines:
    PREDICT status AS ONE OF ("bad", "good")
    SCALE {step:g} POINTS DOUBLE THE ODDS
    BASE {base} POINTS FOR "good" EVEN ODDS AT {middle}
and end it with:
    FROM {middle} POINTS THEN "good"
    ELSE "bad"
If more points mean more risk, swap "good" and "bad". Then `refresh` fits the odds."""


@dataclass
class _Group:
    """The CASEs that test just these columns, each as its arms."""

    columns: tuple[str, ...]
    cases: list[list[ScoredArm]] = field(default_factory=list)
    comments: tuple[str, ...] = ()


def check_tested_names(card: SqlCard, script: Script) -> None:
    """Each CASE reads its own SELECT's columns, and the rules will read one table."""
    meanings: dict[str, int | None] = {}
    for column in (one for term in card.total.terms for one in term.case.find_all(exp.Column)):
        name, found = name_of(column), definition_of(column)
        meaning = id(found.item) if found else None
        if meanings.setdefault(name.casefold(), meaning) != meaning:
            raise script.refusal(
                column,
                f"The query gives {name!r} a new value between two CASEs that test it. Give that "
                "value a name of its own.",
            )
        # A column that is redefined from itself gets a new name, with a note of its own.
        if found and not reads(found.value, name.casefold()):
            line = script.line_of(script.tokens[script.span_of(found.item)[0]])
            script.note(f"The query works out {name} on line {line}, and you must supply it.")


def scorecard(card: SqlCard, reading: CaseReading, script: Script) -> RuleSet:
    columns = tuple(reading.columns.values())
    cases = [
        [_arm(ending, term, script) for ending in endings]
        for term, endings in zip(card.total.terms, reading.endings, strict=True)
    ]
    lets = _lets([name for arms in cases for name in tested_by(arms)], columns)
    names = {name: let.name for name, let in lets.items()}
    cases = [[a._replace(conditions=renamed(a.conditions, names)) for a in arms] for arms in cases]
    binner = Binner(chain(*cases), columns, [*lets.values()])
    try:
        for term, endings, arms in zip(card.total.terms, reading.endings, cases, strict=True):
            arms[:] = _reached(arms, endings, term, binner, script)
        base, bins, headings = _binned(cases, reading.headings, binner)
    except (TooManyAlternativesError, OutOfBudgetError):
        raise script.refusal(
            card.item, "The WHENs of this sum overlap in too many ways to be written as bins."
        ) from None
    _note_gaps(bins, reading.columns, script)
    base += card.total.constant
    unit = _points_for_one([base, *(one.points or Fraction(0) for one in bins)], card, script)
    rules = [
        Rule(number, one.conditions, 0.0, int((one.points or 0) * unit), comments=one.comments)
        for number, one in enumerate(bins, 1)
    ]
    rule_set = RuleSet(
        tuple(map(named_by_comment, rules)),
        Rule(DEFAULT_ID, (), 0.0),
        columns,
        (),
        card.name,
        POINTS,
        scale=Scale((Score(None, int(base * unit)),), 1 / unit),
        lets=tuple(lets.values()),
        headings=tuple(headings),
    )
    if card.bands:
        _refuse_rounded_ties(card, card.bands, [*chain(*cases)], unit, script)
        return _with_cut_off(rule_set, card, card.bands, unit, script)
    low, high = _range(rule_set)
    middle = (low + high) // 2
    step = _neutral_step(rule_set, middle)
    script.note(_TO_CLASSES.format(step=step, base=int(base * unit), middle=middle))
    return rule_set


def _arm(ending: Ending, term: Summand, script: Script) -> ScoredArm:
    outcome = getattr(ending.outcome, "value", ending.outcome)
    points = term.filler if outcome is None else exact_number([outcome])
    if points is None and outcome is not None:
        raise script.refusal(ending.place, "A scorecard's points must be constant numbers.")
    return ScoredArm(
        ending.conditions, None if points is None else points * term.factor, ending.comments
    )


def _lets(tested: Sequence[str], columns: Sequence[Column]) -> dict[str, Let]:
    """A characteristic needs a name, so `debt / income` becomes the LET debt_income."""
    lets: dict[str, Let] = {}
    for name in dict.fromkeys(tested):
        if not isinstance(name, Inline) or isinstance(name.definition, Either):
            continue
        if not is_test(name.definition):
            stem = "_".join(re.findall(r"[^\W\d]\w*", name.lower()))[:_LONGEST_NAME]
            taken = {one.name.casefold() for one in columns} | {x.name for x in lets.values()}
            numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
            free = next(one for one in numbered if one.casefold() not in taken)
            lets[name] = Let(free, name.definition)
    return lets


def _reached(
    arms: list[ScoredArm], endings: list[Ending], term: Summand, binner: Binner, script: Script
) -> list[ScoredArm]:
    """The arms that decide some row. None of them may be NULL."""
    reaching = binner.reaching(arms)
    live = {id(ending.place) for ending, rows in zip(endings, reaching, strict=True) if rows}
    for arm, ending, rows in zip(arms, endings, reaching, strict=True):
        if rows and arm.points is None:
            where = _example(rows, tested_by(arms), binner)
            raise script.refusal(
                ending.place,
                f"This is NULL {where}, and then so is the whole sum. A scorecard gives every row "
                "points, so add an ELSE, or put COALESCE(…, 0) around the CASE.",
            )
        if id(ending.place) not in live and arm.conditions and arm.points is not None:
            script.note(str(script.refusal(ending.place, "Left out this arm, which is never met.")))
    return [arm for arm, rows in zip(arms, reaching, strict=True) if rows]


def _example(rows: Box, names: Sequence[str], binner: Binner) -> str:
    row = binner.space.example(rows)
    cells = [
        f"{name if isinstance(name, Inline) else spell_name(name)} is "
        + spell_cell(row[name], "NULL")
        for name in names
    ]
    return f"where {listed(cells)}" if cells else "for every row"


def _binned(
    cases: list[list[ScoredArm]], comments: Sequence[tuple[str, ...]], binner: Binner
) -> tuple[Fraction, list[ScoredArm], list[Heading]]:
    """The points that every row gets, the bins, and the CHARACTERISTIC lines."""
    groups: dict[frozenset[str], _Group] = {}

    def group_of(arms: list[ScoredArm]) -> _Group:
        return groups.setdefault(frozenset(tested_by(arms)), _Group(tested_by(arms)))

    for arms, above in zip(cases, comments, strict=True):
        if len(arms) == 1:
            arms = [arms[0]._replace(conditions=())]
        if _can_have_heading(tested_by(arms)) or not tested_by(arms):
            group_of(arms).cases.append(arms)
            group_of(arms).comments += above
            continue
        # A bin of this CASE may test fewer columns, and then belongs to their characteristic.
        for one in (one for one in binner.bins_of_columns(arms) if one.points):
            one, above = one._replace(comments=above + one.comments), ()
            group_of([one]).cases.append([one, ScoredArm((), Fraction(0))])
    base, bins, headings = Fraction(0), list[ScoredArm](), []
    for group in groups.values():
        if not group.columns:
            base += sum(arms[0].points or 0 for arms in group.cases)
        elif not _can_have_heading(group.columns):
            bins += [arms[0] for arms in group.cases]
        else:
            arms = reduce(binner.added, group.cases)
            if group.columns[1:]:
                found = binner.bins_of_columns(arms)
                bins += [half for one in found for half in on_both(one, group.columns)]
            else:
                bins += binner.bins_of_column(arms, group.columns[0])
            headings.append(Heading(group.columns, comments=group.comments))
    return base, bins, headings


def _can_have_heading(names: Sequence[str]) -> bool:
    return 0 < len(names) <= 2 and not any(isinstance(name, Inline) for name in names)


def _note_gaps(bins: Sequence[ScoredArm], columns: dict[str, Column], script: Script) -> None:
    """After BETWEEN 18 AND 25 and BETWEEN 26 AND 40, the age 25.5 goes to the ELSE."""

    def is_gap(one: ScoredArm, low: object) -> bool:
        values = (low, low + 0.5, low + 1) if type(low) is int else ()
        passing = [all(test.passes(value) for test in one.conditions) for value in values]
        return passing == [False, True, False]

    numbers = {name for name, column in columns.items() if column.kind is Kind.NUMBER}
    names = {
        test.column: None
        for one in bins
        for test in one.conditions
        if test.column in numbers and {x.column for x in one.conditions} == {test.column}
        if any(is_gap(one, value) for value in values_of(test))
    }
    if names:
        options = " ".join(f"--type {name}=integer" for name in names)
        script.note(
            f"Some bins are there for fractions. If the table has none, import with {options}."
        )


def _points_for_one(values: Sequence[Fraction], card: SqlCard, script: Script) -> int:
    """The least power of ten that makes the points whole, and that a scale divides by exactly."""
    unit, largest = 1, max(abs(value) for value in (*values, Fraction(1)))
    while unit * largest <= MOST_POINTS:
        is_whole = all((value * unit).denominator == 1 for value in values)
        if is_whole and (unit == 1 or Scale((), 1 / unit).points_for_one):
            if unit > 1:
                script.note(f"Points are whole numbers, so they are the SQL's times {unit:,}.")
            return unit
        unit *= 10
    raise script.refusal(
        card.item,
        f"As whole numbers, these points would be above {MOST_POINTS:,}, which is the limit. Round "
        "them to fewer digits.",
    )


def _refuse_rounded_ties(
    card: SqlCard, bands: Bands, arms: Sequence[ScoredArm], unit: int, script: Script
) -> None:
    """In doubles 0.7 + 0.1 is below 0.8, so a total on the cut-off may fall on either side."""
    nodes = [node for item in card.items for node in item.walk()]
    numbers = [node for node in nodes if isinstance(node, exp.Literal) and node.is_number]
    has_doubles = script.dialect not in EXACT_DECIMALS or any(
        ("e" in node.name.lower() or isinstance(node.parent, exp.Cast)) for node in numbers
    )
    parts = [card.total.constant, *(term.factor for term in card.total.terms)]
    parts += [arm.points for arm in arms if arm.points]
    # A double holds halves and quarters exactly.
    is_rounded = any(part.denominator.bit_count() > 1 for part in parts)
    for limit in bands.limits if has_doubles and is_rounded else ():
        if (limit * unit).denominator == 1:
            half = Fraction(1, 2 * unit)
            is_with_lower = bands.outcome_at(limit) == bands.outcome_at(limit - half)
            safe = limit + half if is_with_lower else limit - half
            raise script.refusal(
                card.item,
                "An engine may add these decimals inexactly, so a total of just "
                f"{float(limit):.15g} could fall on either side. Compare with {float(safe):.15g} "
                "instead" + (", or name the engine with --dialect." if not script.dialect else "."),
            )


def _with_cut_off(
    rule_set: RuleSet, card: SqlCard, bands: Bands, unit: int, script: Script
) -> RuleSet:
    """The score is for the outcome of the high totals."""
    near = sorted({math.floor(x * unit) + step for x in bands.limits for step in (-1, 0, 1)})
    outcomes: list[tuple[int, Any]] = [(n, bands.outcome_at(Fraction(n, unit))) for n in near]
    changes = [(n, was, now) for (_, was), (n, now) in pairwise(outcomes) if was != now]
    kinds = {type(outcome) for _, outcome in outcomes}
    if len(changes) != 1 or kinds not in ({str}, {int}, {bool}):
        raise script.refusal(
            card.item,
            "A scorecard gives one class below its cut-off and another from there up. Both are "
            "text, whole numbers, or TRUE and FALSE, and no total is left NULL.",
        )
    ((cut_off, below, above),) = changes
    assert rule_set.scale
    score = Score(above, rule_set.scale.scores[0].base, float(cut_off))
    script.note(
        "The SQL did not say what odds a total means, so the import put even odds at the cut-off. "
        "`refresh` fits that scale to labelled rows, and belongs before any `refresh --refit`. "
        "If the two outcomes are not the target's own labels, give it --target and --find."
    )
    return replace(
        rule_set,
        rules=tuple(replace(rule, outcome=above) for rule in rule_set.rules),
        default=Rule(DEFAULT_ID, (), below),
        classes=tuple(sorted((below, above))),
        scale=Scale((score,), _neutral_step(rule_set, cut_off), cut_off),
    )


def _range(rule_set: RuleSet) -> tuple[int, int]:
    """About the lowest and the highest total."""
    assert rule_set.scale
    base = rule_set.scale.scores[0].base
    points = [
        [rule.votes for rule in one.rules] + [0] * (not one.heading or len(one.columns) > 1)
        for one in rule_set.characteristics
    ]
    return base + sum(map(min, points)), base + sum(map(max, points))


def _neutral_step(rule_set: RuleSet, even: int) -> float:
    assert rule_set.scale
    low, high = _range(rule_set)
    scale = replace(rule_set.scale, scores=(replace(rule_set.scale.scores[0], even=even),))
    # Rounding to one digit may take a third off the step, and the limit must still hold.
    least = 2 * reach_of(scale, rule_set.rules) / MOST_DOUBLINGS
    return float(f"{max((high - low) / _DOUBLINGS, least) or 1:.1g}")
