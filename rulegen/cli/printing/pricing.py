"""Actual beside expected, as text."""

from dataclasses import replace

from rulegen.cli.output import figure, table
from rulegen.cli.printing.cards import shortened
from rulegen.measure.pricing import Amounts, Pricing
from rulegen.rules.losses import LOSSES
from rulegen.support.wording import amount_in_digits, shown


def amount(value: float | None, digits: int = 4) -> str:
    return figure(value, f".{digits}g")


def pricing_headline(pricing: Pricing) -> list[tuple[str, str]]:
    whole, loss = pricing.all_rows, LOSSES[pricing.loss]
    mean = "rate" if pricing.exposure else "mean"
    figures = [
        (f"Mean {loss.title} deviance", amount(pricing.deviance) if loss.power else ""),
        ("Deviance explained", "" if pricing.explained is None else f"{pricing.explained:.1%}"),
        (f"Actual {mean}", amount(whole.actual, 6)),
        (f"Expected {mean}", amount(whole.expected, 6)),
        ("Actual / expected", figure(whole.ratio, ".3f")),
        ("Lift, top tenth over bottom", figure(pricing.lift, ",.2f")),
    ]
    return [(name, text) for name, text in figures if text]


def describe_tenths(pricing: Pricing) -> str:
    columns = {"prediction": [one.name for one in pricing.tenths]} | _sums(pricing, pricing.tenths)
    lines = ["By tenth of the predictions:", table(columns)]
    if pricing.deviance is None:
        loss = LOSSES[pricing.loss]
        lines.append(
            f"There is no {loss.title} deviance, which needs values that are {loss.takes} and "
            "predictions above zero."
        )
    return "\n".join(lines)


def describe_characteristics(pricing: Pricing, unit: str) -> str:
    """`unit` is the title of what each bin gives."""
    shown_bins = [
        [
            line
            for one in each.bins
            if one.rows or one.rule
            for line in (one, *map(_as_part, one.parts))
        ]
        for each in pricing.characteristics
    ]
    bins = [one for some in shown_bins for one in some]
    columns = {"bin": [shortened(one.name) for one in bins], unit: [one.gives for one in bins]}
    header, *rest = table(columns | _sums(pricing, bins), 2).splitlines()
    lines, left = [f"  {header}"], iter(rest)
    for each, some in zip(pricing.characteristics, shown_bins, strict=True):
        lines += [f"{shown(each.name)}:", *(f"  {next(left)}" for _ in some)]
    return "\n".join(lines)


def _as_part(part: Amounts) -> Amounts:
    return replace(part, name=f"- {part.name}")


def _sums(pricing: Pricing, groups: list[Amounts]) -> dict[str, list[str]]:
    return {
        "rows": [f"{one.rows:,}" for one in groups],
        "exposure": [amount_in_digits(one.weight) for one in groups if pricing.exposure],
        "actual": [amount(one.actual) for one in groups],
        "expected": [amount(one.expected) for one in groups],
        "A/E": [figure(one.ratio, ".2f") for one in groups],
    }
