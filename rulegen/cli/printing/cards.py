"""A scorecard's validation as text."""

from rulegen.cli.output import figure, grid, table
from rulegen.cli.printing.catches import share
from rulegen.measure.cards.validation import BinResult, CardValidation, CharacteristicResult
from rulegen.measure.evaluation import Evaluation
from rulegen.rules.lines import LinearTerm
from rulegen.support.wording import counted, shown

# A bin of many categories would push its figures off the screen. The report and JSON have them all.
_LONGEST_BIN = 48
# A wide table may leave out hundreds of columns, of which the strongest are of interest.
_MOST_LEFT_OUT = 15


def describe_card(card: CardValidation, baseline: CardValidation | None) -> list[str]:
    """The blocks that come before any segments."""
    blocks = [_headline(card, baseline)]
    if card.characteristics:
        blocks += [_characteristics(card, baseline), _bins(card, baseline)]
    if card.left_out:
        blocks.append(_left_out(card))
    return [*blocks, _cut_offs(card), _bands(card, baseline)]


def describe_shifts(evaluation: Evaluation, card: CardValidation) -> str:
    source = "the baseline" if evaluation.baseline else "training"
    lines = []
    if evaluation.stability_index is not None:
        lines.append(f"Population stability index of the score: {evaluation.stability_index:.3f}.")
    if evaluation.drifted:
        lines.append(f"Drift since {source}:")
        lines += [f"  {shown(shift)}" for shift in card.shifts if shift.moved]
    elif card.shifts:
        lines.append(f"No drift since {source}, in {counted(len(card.shifts), 'test')}.")
    if doubtful := [shift for shift in card.shifts if shift.is_large and not shift.moved]:
        lines.append("Large, but within chance on so few rows:")
        lines += [f"  {shown(shift)}" for shift in doubtful]
    return "\n".join([*lines, *filter(None, [evaluation.untested])])


def _headline(card: CardValidation, baseline: CardValidation | None) -> str:
    def figures(one: CardValidation) -> dict[str, str]:
        ranking, own = one.ranking, one.own_cut_off
        return {
            "AUC": figure(ranking.auc if ranking else None, ".3f"),
            "Gini": figure(ranking.gini if ranking else None, ".3f"),
            "KS": figure(ranking.ks if ranking else None, ".3f"),
            "Rows": f"{one.rows:,}",
            f"Bad rate ({one.adverse!r})": share(one.bad_rate),
            "Predicted bad rate": figure(one.predicted, ".1%"),
            "Mean points": figure(one.mean_points, ".1f"),
            "Approved": f"{own.approved:.1%}",
            "Bad rate if approved": figure(own.bad_rate, ".1%"),
        }

    columns = [figures(one) for one in (baseline, card) if one]
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    rows = [row for row in rows if set(row[1:]) != {"-"}]
    return grid([("", "baseline", "now"), *rows] if baseline else rows)


def _information_value(one: CharacteristicResult) -> str:
    return ">" * one.has_pure_bins + figure(one.information_value, ".3f")


def _characteristics(card: CardValidation, baseline: CardValidation | None) -> str:
    found = card.characteristics
    points = [[n for one in each.bins for n in one.ends] for each in found]
    columns = {
        "characteristic": [one.name for one in found],
        "points": [
            "linear" if one.is_linear else f"{min(some):+d} to {max(some):+d}"
            for one, some in zip(found, points, strict=True)
        ],
        "baseline IV": list(map(_information_value, baseline.characteristics if baseline else [])),
        "IV": list(map(_information_value, found)),
        "PSI": [figure(one.stability_index, ".3f") for one in found],
    }
    return table(columns)


def _points(one: BinResult) -> str:
    ends = " to ".join(f"{n:+d}" if n else "0" for n in one.ends)
    return f"{one.slope.rate:+.6g} per unit" if isinstance(one.slope, LinearTerm) else ends


def _bins(card: CardValidation, baseline: CardValidation | None) -> str:
    bins = [one for each in card.characteristics for one in each.bins]
    before = [one for each in (baseline.characteristics if baseline else []) for one in each.bins]
    columns = {
        "bin": [shortened(one.bin) for one in bins],
        "points": list(map(_points, bins)),
        "rows": [f"{one.rows:,}" for one in bins],
        "baseline share": [f"{one.share:.1%}" for one in before],
        "share": [f"{one.share:.1%}" for one in bins],
        "baseline bad rate": [figure(one.bad_rate, ".1%") for one in before],
        "bad rate": [figure(one.bad_rate, ".1%") for one in bins],
        "WoE": [figure(one.weight_of_evidence, "+z.3f") for one in bins],
    }
    header, *rest = table(columns).splitlines()
    lines, left = [f"  {header}"], iter(rest)
    for each in card.characteristics:
        lines += [f"{shown(each.name)}:", *(f"  {next(left)}" for _ in each.bins)]
    return "\n".join(lines)


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_BIN else f"{text[: _LONGEST_BIN - 1]}…"


def _left_out(card: CardValidation) -> str:
    measured = [one for one in card.left_out if not one.why_not]
    strongest, lines = measured[:_MOST_LEFT_OUT], []
    if strongest:
        sample = f", on a sample of {card.left_out_sample:,} rows" if card.left_out_sample else ""
        columns = {
            "column": [one.name for one in strongest],
            "bins": [str(one.bins) for one in strongest],
            "IV": [figure(one.information_value, ".3f") for one in strongest],
            "by chance": [figure(one.by_chance, ".3f") for one in strongest],
        }
        lines += [f"Columns left out, in deciles or by category{sample}:", table(columns)]
    if weaker := measured[_MOST_LEFT_OUT:]:
        lines.append(f"The report and --json have {len(weaker):,} more, with a lower IV.")
    lines += [f"No IV for {shown(c.name)}: {c.why_not}." for c in card.left_out if c.why_not]
    return "\n".join(lines)


def _cut_offs(card: CardValidation) -> str:
    found = card.cut_offs
    columns = {
        "approve from" if card.more_points_are_safer else "approve up to": [
            f"{one.points}{' *' * one.is_own}" for one in found
        ],
        "approved": [f"{one.approved:.1%}" for one in found],
        "bad rate": [figure(one.bad_rate, ".1%") for one in found],
        "bad rate of the rest": [figure(one.declined_bad_rate, ".1%") for one in found],
        "bad declined": [figure(one.bad_declined, ".1%") for one in found],
        "good declined": [figure(one.good_declined, ".1%") for one in found],
    }
    return f"Cut-offs, with * at the card's own:\n{table(columns)}"


def _bands(card: CardValidation, baseline: CardValidation | None) -> str:
    bands, before = card.bands, baseline.bands if baseline else []
    columns = {
        "points": list(map(str, bands)),
        "rows": [f"{band.rows:,}" for band in bands],
        "baseline share": [f"{band.share:.1%}" for band in before],
        "share": [f"{band.share:.1%}" for band in bands],
        "PSI": [figure(band.stability_index, ".3f") for band in bands],
        "predicted": [figure(band.predicted, ".1%") for band in bands],
        "baseline bad rate": [share(band.bad_rate) for band in before],
        "bad rate (95%)": [str(band.bad_rate or "-") for band in bands],
    }
    whose = "the baseline's" if baseline else "these rows'"
    return f"Score bands, at {whose} deciles:\n{table(columns)}"
