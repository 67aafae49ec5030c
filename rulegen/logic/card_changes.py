"""What differs between two scorecards as they are written: bins, points, base and cut-off."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from rulegen.logic.row_space import RowSpace
from rulegen.logic.space import Box
from rulegen.rules.columns import Label
from rulegen.rules.conditions import simple_conditions
from rulegen.rules.lines import LinearTerm
from rulegen.rules.points import scale_of
from rulegen.rules.ruleset import RuleSet
from rulegen.rules.scale import Scale
from rulegen.rules.sloping import Slope
from rulegen.rules.spelling import spell_conditions


@dataclass(frozen=True)
class BinChange:
    """A bin whose points or slope differ. They are None in the card that does not have the bin.

    `old` and `new` say the same in words, with any factor or slope.
    """

    bin: str
    old_points: int | None
    new_points: int | None
    old: str | None = field(default=None, compare=False)
    new: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class CharacteristicChange:
    """`label` names the score, if there are several."""

    name: str
    label: Label | None
    kind: Literal["added", "removed", "changed"]
    bins: list[BinChange]


@dataclass(frozen=True)
class CardChanges:
    """`unchanged` names the other characteristics, and `reworded` those with other reasons.

    If one card's points are for one class and the other's for the other, it `is_mirrored`. The old
    points of each bin are then given with the opposite sign, so that both point the same way.
    """

    old_scale: Scale
    new_scale: Scale
    is_mirrored: bool
    characteristics: list[CharacteristicChange]
    unchanged: list[str]
    reworded: list[str]


@dataclass(frozen=True)
class _Bins:
    name: str
    points: Counter[Box]
    texts: dict[Box, str]
    wording: set[tuple[object, ...]] = field(default_factory=set)
    slopes: dict[Box, Slope | LinearTerm] = field(default_factory=dict)

    def shown(self, box: Box, scale: Scale) -> str | None:
        return scale.shown(self.points[box], self.slopes.get(box)) if box in self.points else None


def card_changes(old: RuleSet, new: RuleSet) -> CardChanges | None:
    """None unless both are scorecards. Two bins are the same if they hold the same rows."""
    if not (old.scale and new.scale) or any(x.trees or scale_of(x).parts[1:] for x in (old, new)):
        return None
    first, second = old.scale.scores[0].label, new.scale.scores[0].label
    has_cut_offs = None not in (old.scale.cut_off, new.scale.cut_off)
    is_mirrored = has_cut_offs and (first, second) == (new.default.outcome, old.default.outcome)
    space = RowSpace(old, new, fractions=True)
    before, after = _bins(space, old, -1 if is_mirrored else 1), _bins(space, new, 1)
    changed, unchanged, reworded = [], [], []
    for key, named in (before | after).items():
        was, now = (one.get(key, _Bins("", Counter(), {})) for one in (before, after))
        texts = was.texts | now.texts
        pairs = (
            (box, was.shown(box, old.scale), now.shown(box, new.scale))
            for box in sorted(texts, key=lambda box: _place(space, box))
        )
        bins = [
            BinChange(texts[box], was.points.get(box), now.points.get(box), *words)
            for box, *words in pairs
            if words[0] != words[1]
        ]
        kind: Literal["added", "removed", "changed"]
        kind = "added" if not was.texts else "changed" if now.texts else "removed"
        if kind == "changed" and was.wording != now.wording:
            reworded.append(named.name)
        if bins:
            changed.append(CharacteristicChange(named.name, key[0], kind, bins))
        elif was.wording == now.wording:
            unchanged.append(named.name)
    return CardChanges(old.scale, new.scale, is_mirrored, changed, unchanged, reworded)


def _bins(
    space: RowSpace, card: RuleSet, sign: int
) -> dict[tuple[Label | None, frozenset[str]], _Bins]:
    """By score, and by what the rules test, whatever name a LET gives it."""
    found: dict[tuple[Label | None, frozenset[str]], _Bins] = {}
    boxes, canonical = space.boxes(card), space.of(card).rules
    for one in card.characteristics:
        tests = simple_conditions(canonical[one.positions[0]].conditions)
        key = one.label if scale_of(card).scores[1:] else None, frozenset(t.column for t in tests)
        bins = found.setdefault(key, _Bins(one.name, Counter(), {}))
        if one.heading and (one.heading.reason or one.heading.code):
            bins.wording.add((one.heading.reason, one.heading.code))
        bins.wording.update((rule.name,) for rule in one.rules if rule.name)
        for at, rule in zip(one.positions, one.rules, strict=True):
            bins.points[boxes[at]] += sign * rule.votes
            if rule.slope:
                bins.slopes[boxes[at]] = rule.slope if sign > 0 else rule.slope.reversed()
            bins.texts.setdefault(boxes[at], " AND ".join(spell_conditions(card.shown(rule))))
    return found


def _place(space: RowSpace, box: Box) -> list[tuple[bool, int, int]]:
    """Bins go by their lowest value and then their highest, and the missing value comes last."""
    values = (space.mask(box, name) >> 1 for name in space.axes)
    return [(not mask, mask & -mask, mask.bit_length()) for mask in values]
