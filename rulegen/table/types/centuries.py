"""Which hundred years a column's two-digit years stand for."""

import re
import shlex
from collections.abc import Collection, Mapping
from itertools import pairwise

from rulegen.rules.written_dates import USUAL_FIRST_YEAR, year_from
from rulegen.support.errors import DataError
from rulegen.table.cells import ColumnCells
from rulegen.table.types.codes import words_of

# The clock is never read, since the same table must always give the same rules. This is the year
# of the release, and later years are taken to lie in the future.
_PRESENT = 2027
# A year this far ahead is more often one of the last century.
_FAR_FUTURE = 2050
# A column that runs into the future has some of these years too.
_AROUND_THE_PRESENT = range(_PRESENT - 10, _PRESENT + 6)
_BIRTH = re.compile(
    r"birth|^born$|dob$|^bday$|^bdate$|^geb(urt|oorte|$)|naissance|nacimiento|nascimento|nascita"
    r"|出生|生日|生年"
)
_DEADLINE = re.compile("^(?:matur|expir|renew)|^(?:due|end|exp|until)$")
# An old table's births may reach back past a hundred years ago. They show it by running across
# that year, with a gap somewhere else that is this many times as wide.
_CLEARLY_WIDER = 3
# New rows may then be this many years older than the oldest.
_YEARS_TO_SPARE = 5
# Few tables have nobody who is younger than this.
_OLD_AGE = 85


def first_year_of(cells: ColumnCells, years: Mapping[str, int]) -> int | None:
    """The first of the hundred years, or None for the usual ones. Raises an error if in doubt.

    `years` has the year that each date of the cells stands for as usual, from 1969 to 2068.
    """
    if not years:
        return None
    earliest, latest = min(years.values()), max(years.values())
    is_doubtful = earliest < 2000 and latest >= _FAR_FUTURE
    if cells.trained_as:
        # The rules settle the years if they have a layout for them. Format 1 had no layouts.
        notation = cells.trained_as.notation
        is_open = not (notation.usual or any("%y" in layout.codes for layout in notation.layouts))
        is_doubtful |= is_open and is_named_as_birth(cells.name) and latest > _PRESENT
    elif is_named_as_birth(cells.name):
        first = _first_birth_year({year % 100 for year in years.values()})
        # Children who were born after this release would all seem to be a hundred years old.
        if max(year_from(first, year % 100) for year in years.values()) > _PRESENT - _OLD_AGE:
            return first
        is_doubtful = True
    elif not any(map(_DEADLINE.search, words_of(cells.name))):
        is_current = any(year in _AROUND_THE_PRESENT for year in years.values())
        is_doubtful = latest >= _FAR_FUTURE or (latest > _PRESENT and not is_current)
    if is_doubtful:
        raise _question(cells, years)
    return None


def is_named_as_birth(name: str) -> bool:
    return any(map(_BIRTH.search, words_of(name.replace(".", "")) + words_of(name)))


def _first_birth_year(short_years: Collection[int]) -> int:
    """The last hundred years, unless the births clearly started before them."""
    first = _PRESENT - 99
    years = sorted(year_from(first, short) for short in short_years)
    gaps = {later: later - earlier for earlier, later in pairwise(years)}
    oldest = max(gaps, key=gaps.__getitem__, default=None)
    # With the years 18 to 83, the wide gap lies between 1983 and 2018, so 18 means 1918.
    if oldest and gaps[oldest] > _CLEARLY_WIDER * (years[0] + 100 - years[-1]):
        return oldest - 100 - min(_YEARS_TO_SPARE, gaps[oldest] // 2)
    return first


def _question(cells: ColumnCells, years: Mapping[str, int]) -> DataError:
    latest = max(years, key=years.__getitem__)
    past, future = (
        shlex.quote(f"{cells.name}={first}") for first in (_PRESENT - 99, USUAL_FIRST_YEAR)
    )
    return cells.error(
        cells.series.str.starts_with(latest),
        "could be in either century. Name the first of the hundred years that two digits stand "
        f"for: --years-from {past} if the dates are past, or --years-from {future} if this one is "
        f"in {years[latest]}.",
    )
