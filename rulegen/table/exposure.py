"""Reading an exposure, such as the years of cover, which turns an amount into a rate.

    rate = target / exposure, with the weight exposure

For each loss, a mean of the rates under those weights is the sum of the target over that of the
exposure. For a count, this is the same model as a Poisson regression with an offset.
"""

import numpy as np

from rulegen.rules.columns import Column, Kind
from rulegen.support.arrays import Floats
from rulegen.support.errors import DataError
from rulegen.table.source import Table

NO_EXPOSURE = "cannot be an exposure, which is a finite number, zero or more."
LACKS_EXPOSURE = "The rules predict a rate, so measuring them needs the exposure column {name!r}."
NEEDS_EXPOSURE = "is no exposure at all, but the row's {target!r} is not zero."


def rates_in(
    table: Table, name: str, target: str, amounts: Floats, markers: tuple[str, ...] = ()
) -> tuple[Floats, Floats]:
    """The rates and the exposures. A row with neither amount nor exposure has zero for both."""
    values = table.read(Column(name, Kind.NUMBER, missing_markers=markers))
    exposures = values.data
    if (unusable := values.missing | ~np.isfinite(exposures) | (exposures < 0)).any():
        raise table.column(name).error(unusable, NO_EXPOSURE)
    if (unusable := (exposures == 0) & (amounts != 0)).any():
        raise table.column(name).error(unusable, NEEDS_EXPOSURE.format(target=target))
    if not exposures.any():
        raise DataError(f"Every exposure in column {name!r} is zero.")
    return amounts / np.where(exposures > 0, exposures, 1), exposures
