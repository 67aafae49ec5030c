"""Bands of a number, such as 18-24, Under 18 and 65+, in order and with their gaps filled."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_GROUPED = r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:\.[0-9]{3})+)(?![0-9])"
_PLAIN = r"[0-9]+(?:\.[0-9]+)?"
# A minus is a sign unless it follows a number, with perhaps a unit and a space between them.
_SIGN = r"(?:(?<![0-9%kKmM])(?<![0-9%kKmM] )-)?"
_NUMBER = re.compile(rf"({_SIGN})(?:({_GROUPED})|({_PLAIN}))([kKM](?![^\W\d]))?")
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6, None: 1}
# As pandas and R write an interval.
_BRACKETS = re.compile(r"[\[(]\s*(-?[0-9.e+]+|-inf)\s*,\s*(-?[0-9.e+]+|inf)\s*[\])]", re.IGNORECASE)
# The shapes of a band, where # is a number and units are left out.
_BETWEEN = re.compile(r"(from |between )?# ?(-|–|—|\.\.|to|and|-? ?<|to under|<=? ?x ?<=?) ?#")
_BELOW = re.compile(
    r"(<=?|≤|under|below|up to|less than|fewer than) ?#"
    r"|# ?(or|and|&) (less|fewer|under|below|younger)"
)
_ABOVE = re.compile(
    r"(>=?|≥|over|above|more than|greater than) ?#"
    r"|# ?(\+|plus|more|(or|and|&) (more|over|above|older|up))"
)
_SHAPE_WORDS = {"x", *re.findall("[a-z]+", _BETWEEN.pattern + _BELOW.pattern + _ABOVE.pattern)}
_WORD = re.compile(r"[^\W\d_]+(?:/[^\W\d_]+)?")
_UNIT_SIGNS = re.compile(r"[$€£¥%]")
# Regular bands are continued past each end by as many as there are, within these bounds.
_FEWEST_ADDED, _MOST_ADDED = 3, 12
# A few values that are far apart are no run of bands with gaps.
_MOST_BANDS = 300


class _Band(NamedTuple):
    low: float
    high: float
    text: str


def band_order(texts: list[str]) -> list[str] | None:
    """None unless all are bands or single numbers, of one unit, that do not overlap."""
    bands = []
    for text in texts:
        if not (band := _read(text)):
            return None
        bands.append(band)
    bands.sort()
    units = {word.removesuffix("s") for text in texts for word in _units(text)}
    if len(units) > 1 or all(band.low == band.high for band in bands):
        return None
    spellings: dict[tuple[float, float], list[_Band]] = {}
    for band in bands:
        spellings.setdefault(band[:2], []).append(band)
    # Other spellings of a band, such as 18 - 24 beside 18-24, stand next to it.
    twins = {alike[0].text: [band.text for band in alike] for alike in spellings.values()}
    bands = [alike[0] for alike in spellings.values()]
    if len(bands) < 2 or any(first.high > second.low for first, second in pairwise(bands)):
        return None
    return list(dict.fromkeys(twin for text in _filled(bands) for twin in twins.get(text, [text])))


def _units(text: str) -> set[str]:
    words = _WORD.findall(_NUMBER.sub("#", _BRACKETS.sub("", text)).lower())
    return set(words) - _SHAPE_WORDS - {"old"}


def _read(text: str) -> _Band | None:
    if found := _BRACKETS.fullmatch(text):
        try:
            return _Band(float(found[1]), float(found[2]), text)
        except ValueError:
            return None
    bare = _UNIT_SIGNS.sub("", text)
    numbers = [
        float(sign + (plain or re.sub("[,.]", "", grouped))) * _FACTORS[factor]
        for sign, grouped, plain, factor in (found.groups() for found in _NUMBER.finditer(bare))
    ]
    shape = _WORD.sub(
        lambda word: word[0] * (word[0] in _SHAPE_WORDS), _NUMBER.sub("#", bare).lower()
    )
    shape = " ".join(shape.split())
    if _BETWEEN.fullmatch(shape):
        low, high = numbers
        # In 10-20k, the k is meant for both.
        if _NUMBER.findall(bare)[1][3] and not _NUMBER.findall(bare)[0][3] and 1e3 * low < high:
            low *= 1e3
        return _Band(low, high, text) if low < high else None
    if _BELOW.fullmatch(shape):
        return _Band(-math.inf, numbers[0], text)
    if _ABOVE.fullmatch(shape):
        return _Band(numbers[0], math.inf, text)
    return _Band(numbers[0], numbers[0], text) if shape == "#" else None


def _filled(bands: list[_Band]) -> Iterator[str]:
    """The texts, among those that the missing bands would have."""
    closed = [band for band in bands if 0 < band.high - band.low < math.inf]
    form = _Form.of(closed, bands)
    if form is None:
        yield from (band.text for band in bands)
        return
    first, last = bands[0], bands[-1]
    reach = form.step * min(max(len(bands), _FEWEST_ADDED), _MOST_ADDED)
    if 0 < first.low < math.inf:
        yield from form.between(
            first.low - min(reach, first.low // (form.step or 1) * form.step), first.low
        )
        yield f"Under {form.number(first.low)}"
    for band, following in pairwise(bands):
        yield band.text
        yield from form.between(band.high + form.gap, following.low)
    yield last.text
    if (top := last.high + form.gap) < math.inf:
        yield f"{form.number(top)}+"
        yield from form.between(top, top + reach)


class _Form(NamedTuple):
    """How whole-number bands are written. `parts` are the texts around a band's two numbers.

    `gap` lies between one band's end and the next one's start. `step` is 0 if the widths differ.
    """

    parts: list[str]
    grouping: str
    gap: int
    step: int

    @classmethod
    def of(cls, closed: list[_Band], bands: list[_Band]) -> "_Form | None":
        """None unless writing most of the closed bands in this form gives their own texts."""
        if not closed or any(end % 1 for band in closed for end in band[:2]):
            return None
        gap = int(min(1, *(second.low - first.high for first, second in pairwise(bands))))
        steps = {int(band.high - band.low) + gap for band in closed}
        is_regular = len(steps) == 1 and closed[-1].high - closed[0].low < _MOST_BANDS * min(steps)
        parts = re.split(f"{_GROUPED}|[0-9]+", closed[-1].text)
        for grouping in ("", ",") if len(parts) == 3 else ():
            form = cls(parts, grouping, gap, min(steps) if is_regular else 0)
            if 2 * sum(form.text(band.low, band.high) == band.text for band in closed) > len(
                closed
            ):
                return form
        return None

    def number(self, value: float) -> str:
        return format(int(value), self.grouping)

    def text(self, low: float, high: float) -> str:
        before, between, after = self.parts
        return f"{before}{self.number(low)}{between}{self.number(high)}{after}"

    def between(self, start: float, end: float) -> list[str]:
        """The bands from `start` to the one before that which begins at `end`."""
        if end - self.gap <= start:
            return []
        is_regular = self.step and not (end - start) % self.step
        if is_regular and end - start < _MOST_BANDS * self.step:
            starts = range(int(start), int(end), self.step)
            return [self.text(low, low + self.step - self.gap) for low in starts]
        return [self.text(start, end - self.gap)]
