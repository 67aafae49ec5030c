"""Small pieces of the text that people read on a terminal."""

import math
from collections.abc import Sequence


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def amount_in_digits(amount: float) -> str:
    """Format a count, a sum of weights or a sum of money, as in 1,235 or 12.3."""
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"


def in_full(number: float) -> str:
    """Format a number with all its digits, as in 2016, 42,570 or 0.25."""
    return format(number, ",.15g" if abs(number) >= 10_000 else ".15g")


def rounded_amount(amount: float, digits: int = 4) -> str:
    """Format an amount to so many significant digits, or to a whole number if it has more.

    >>> [rounded_amount(x) for x in (42570.3, 1234.56, 3.14159, 0.00001234, 0)]
    ['42,570', '1,235', '3.142', '0.00001234', '0']
    """
    if not 1e-9 < abs(amount) < 1e18:
        return f"{amount + 0:.{digits}g}"
    text = f"{amount:,.{max(digits - 1 - math.floor(math.log10(abs(amount))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def formatted(number: float, form: str) -> str:
    """As `format` would, but a form such as ".4g" gives 42,570 and not 4.257e+04."""
    return (
        rounded_amount(number, int(form[1:-1]))
        if form[1:-1].isdigit() and form[-1] == "g"
        else format(number, form)
    )


def percent(share: float) -> str:
    """Format a share without trailing zeros, so that a typed 0.05 reads 5%."""
    return f"{100 * share:.3g}%"


def shown(value: object) -> str:
    """Quote and escape a user's text if it is padded, or could move a terminal's cursor."""
    text = str(value)
    return text if text.isprintable() and text == text.strip() else repr(text)


def listed(items: Sequence[object], last_joiner: str = "and") -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} {last_joiner} {last}" if others else last
