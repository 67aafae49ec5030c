"""What diff and explain say of a scorecard's characteristics, as text."""

import textwrap
from typing import TYPE_CHECKING

from rulegen.cli.output import grid
from rulegen.rules.spelling import spell_cell, spell_value
from rulegen.support.wording import in_full, listed, rounded_amount

if TYPE_CHECKING:
    from rulegen.logic.card_changes import CardChanges
    from rulegen.logic.explaining import BinMatch
    from rulegen.rules.columns import Label
    from rulegen.rules.scale import Scale

# This leaves room for the points in a terminal of 80 columns.
_WIDEST_BIN = 68


def change_lines(card: "CardChanges") -> list[str]:
    before, after = _statements(card.old_scale), _statements(card.new_scale)
    lines = [
        f"The {subject} goes from {before[subject]} to {after[subject]}."
        for subject in before
        if before[subject] != after.get(subject, before[subject])
    ]
    if card.is_mirrored:
        lines.append("The two count for opposite classes, so old points are compared negated.")
    if card.reworded:
        lines.append(f"The wording or the code of the reasons changes for {listed(card.reworded)}.")
    lines = ["", *lines] if lines else []
    rows: list[tuple[str, str, str]] = []
    for one in card.characteristics:
        kind = "" if one.kind == "changed" else f" ({one.kind})"
        rows += [("", "", ""), (f"{one.name}{_for(one.label)}{kind}", "old", "new")]
        for change in one.bins:
            # A long list of categories goes on in further lines, since any of them may have moved.
            *start, last = textwrap.wrap(change.bin, _WIDEST_BIN)
            rows += [(line, "", "") for line in start]
            rows.append((last, change.old or "-", change.new or "-"))
    if rows:
        lines.append(grid(rows))
        lines += ["", f"Unchanged: {listed(card.unchanged)}."] if card.unchanged else []
    return lines


def bin_lines(bins: list["BinMatch"]) -> list[str]:
    rows = [
        (
            f"{one.characteristic}{_for(one.label)}",
            ", ".join(map(spell_cell, one.values.values())),
            f"{one.bin} ({one.name})" if one.name else one.bin,
            gained(one.points, one.factor),
        )
        for one in bins
    ]
    unit = "factor" if bins and bins[0].factor else "points"
    return ["", grid([("characteristic", "value", "bin", unit), *rows], 3)] if rows else []


def gained(points: int | None, factor: float | None) -> str:
    return f"×{rounded_amount(factor, 6)}" if factor else f"{points:+d}"


def _statements(scale: "Scale") -> dict[str, str]:
    first = scale.scores[0]
    found = {"base": listed([f"{scale.shown_base(one)}{_for(one.label)}" for one in scale.scores])}
    if scale.multiplies:
        return found
    if first.label is None or scale.is_shares:
        return found | {"scale": in_full(scale.step) + ", never negative" * scale.never_negative}
    if scale.cut_offs:
        found["cut-off"] = listed([f"{least}{_for(outcome)}" for least, outcome in scale.cut_offs])
    return found | {
        "number of points that double the odds": f"{scale.step:g}",
        "total with even odds": listed([f"{one.even:g}" for one in scale.scores]),
    }


def _for(label: "Label | None") -> str:
    return "" if label is None else f" for {spell_value(label)}"
