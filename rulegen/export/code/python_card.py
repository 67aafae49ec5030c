"""A scorecard as the Python templates see it."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.export.blocks import Block, to_number
from rulegen.export.code.python_literals import python_literal
from rulegen.rules.points import reasons_for
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.spelling import quote


class Card(NamedTuple):
    """`places` has each rule's score. `to_number` makes a number of the total `{}`."""

    rules: Sequence[Block]
    places: list[int]
    labels: bool
    scores: list[tuple[str, int, float]]
    step: float
    cut_off: int | None
    otherwise: str
    to_number: str
    is_shares: bool
    reasons: list[tuple[int, bool, str]]
    n_reasons: int


def card_of(rule_set: RuleSet, rules: Sequence[Block], n_reasons: int | None) -> Card | None:
    """None unless the rules add points."""
    reasons, scale = reasons_for(rule_set, n_reasons), rule_set.scale
    if scale is None:
        return None
    return Card(
        rules,
        [scale.position_of(rule.outcome) for rule in rule_set.rules],
        bool(rule_set.classes),
        [
            (python_literal(0 if s.label is None else s.label), s.base, float(s.even))
            for s in scale.scores
        ],
        float(scale.step),
        scale.cut_off,
        python_literal(rule_set.default.outcome),
        to_number(scale, "2 ** ({})"),
        scale.is_shares,
        [(reason.position, reason.if_matched, quote(reason.text)) for reason in reasons],
        n_reasons or 0,
    )
