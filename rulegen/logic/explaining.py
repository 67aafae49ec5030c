"""Why one row got its outcome, and the least that would have to change for another."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from rulegen.logic.examples import answers_of
from rulegen.logic.greedy_change import greedy_change
from rulegen.logic.nearest import Alternative, smallest_change
from rulegen.rules.all_matches import matching_positions
from rulegen.rules.characteristics import Characteristic
from rulegen.rules.columns import Label
from rulegen.rules.conditions import Condition, Either, simple_conditions
from rulegen.rules.expressions import is_test
from rulegen.rules.factors import factor_of
from rulegen.rules.points import scale_of
from rulegen.rules.rule import Rule
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.scoring import Rows, Totals, decide
from rulegen.rules.spelling import spell_condition, spell_conditions, spell_name
from rulegen.support.collector import collector_paused

# A longer list of all other categories would push the points off the screen.
_LONGEST_LIST = 60


@dataclass(frozen=True)
class Match:
    """A rule that a row matches.

    For each of its `conditions`, `columns` has what it tests, and `depends_on` has the derived
    values and the table's columns behind that.
    """

    rule: int
    name: str | None
    outcome: Label | None
    conditions: list[str]
    columns: list[str]
    points: int | None
    depends_on: list[list[str]] = field(default_factory=list)
    factor: float | None = None


@dataclass(frozen=True)
class BinMatch:
    """The bin of one characteristic that a row is in, with the `values` that put it there.

    In the neutral bin it meets no `rules`. Without a CHARACTERISTIC line it may meet several.
    `label` names the score, if there are several, and `name` is the bin's own.
    """

    characteristic: str
    label: Label | None
    values: dict[str, Any]
    bin: str
    name: str | None
    rules: list[int]
    points: int | None
    factor: float | None = None


@dataclass(frozen=True)
class Explanation:
    """Why a row got its prediction.

    `smallest_change` gives another prediction by editing the fewest columns, and those by the
    least. For an ensemble, one of several columns may not be the smallest. It is None if none was
    found. In a scorecard, `deciding` is the default, `also_matching` are the rules that add up to
    the total `points`, and a change has no rule.

    `values` are the row's own, `derived` are those of its expressions, and `further` are the
    outputs of SET and OUTPUT. A card with CHARACTERISTIC lines has the row's `bins`. If it
    multiplies, the row, each bin and each rule have a `factor` in place of `points`.
    """

    values: dict[str, Any]
    prediction: Label | None
    confidence: float | None
    deciding: Match
    also_matching: list[Match]
    smallest_change: Alternative | None
    points: int | None
    scale: Scale | None
    derived: dict[str, Any] = field(default_factory=dict)
    further: dict[str, Any] = field(default_factory=dict)
    bins: list[BinMatch] = field(default_factory=list)
    factor: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@collector_paused()
def explain(rule_set: RuleSet, row: Rows) -> Explanation:
    values = {name: column.tolist()[0] for name, column in row.columns.items()}
    row = row.with_derived(rule_set)
    decisions = decide(rule_set, row)
    (answer,) = answers_of(decisions)
    deciding = rule_set.with_default[int(decisions.positions[0])]
    confidence = decisions.confidence[0]
    positions = matching_positions(rule_set, row)
    others = [rule_set.rules[at] for at in positions if rule_set.rules[at] is not deciding]
    prediction, scale = decisions.outcomes[0], rule_set.scale
    given: dict[int, int] = {}
    if isinstance(decisions, Totals):
        for at, rule in zip(positions, others, strict=True):
            given[rule.id] = int(decisions.points_from(at)[0]) if rule.slope else rule.votes
    binned = rule_set.characteristics if rule_set.headings else ()
    is_ensemble = rule_set.trees and not rule_set.derived
    return Explanation(
        values,
        prediction,
        None if np.isnan(confidence) else float(confidence),
        _match(rule_set, deciding),
        [_match(rule_set, rule, given.get(rule.id)) for rule in others],
        (greedy_change if is_ensemble else smallest_change)(rule_set, values, prediction),
        int(decisions.points[0]) if scale and not scale.multiplies else None,
        scale,
        {str(name): row.columns[name].tolist()[0] for name in rule_set.derived if _is_shown(name)},
        {name: answer[name] for name in rule_set.further_outputs},
        [_bin(rule_set, one, row, given) for one in binned],
        float(decisions.factor[0]) if scale and scale.multiplies else None,
    )


def _bin(
    rule_set: RuleSet, characteristic: Characteristic, row: Rows, given: dict[int, int]
) -> BinMatch:
    """`given` has the points of each rule that the row matches, by its number."""
    met = [rule for rule in characteristic.rules if rule.id in given]
    points = sum(given[rule.id] for rule in met)
    texts = [" AND ".join(spell_conditions(rule_set.shown(rule))) for rule in met]
    if met == [characteristic.other_bin] and len(texts[0]) > _LONGEST_LIST:
        texts = [f"ANY OTHER {spell_name(characteristic.name)}"]
    return BinMatch(
        characteristic.name,
        characteristic.label if scale_of(rule_set).scores[1:] else None,
        {str(one.name): row.columns[one.name].tolist()[0] for one in characteristic.columns},
        "; ".join(texts) or "neutral",
        "; ".join(rule.name for rule in met if rule.name) or None,
        [rule.id for rule in met],
        *_points_and_factor(rule_set, points),
    )


def _points_and_factor(rule_set: RuleSet, points: int | None) -> tuple[int | None, float | None]:
    if points is not None and scale_of(rule_set).multiplies:
        return None, factor_of(points)
    return points, None


def _is_shown(name: str) -> bool:
    """An OR or a test that has no name is a condition, and not a value."""
    definition = getattr(name, "definition", None)
    return not (isinstance(definition, Either) or is_test(definition))


def _behind(rule_set: RuleSet, condition: Condition) -> list[str]:
    known = rule_set.derivations
    names = [
        name
        for test in simple_conditions([condition])
        for name in (*reversed(known.needed_for([test.column])), *known.inputs_of(test.column))
    ]
    return [str(name) for name in dict.fromkeys(names) if _is_shown(name)]


def _match(rule_set: RuleSet, rule: Rule, points: int | None = None) -> Match:
    tests, (points, factor) = rule_set.shown(rule), _points_and_factor(rule_set, points)
    return Match(
        rule.id,
        rule.name,
        rule.outcome,
        [*map(spell_condition, tests)],
        [str(test.column) for test in tests],
        points,
        [_behind(rule_set, test) for test in tests],
        factor,
    )
