"""Columns that teach nothing, and columns that teach suspiciously much."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.rules.columns import Column, Kind, Values
from rulegen.table.limits import MAX_CATEGORIES

_ID_ENDINGS = r"(?:id|no|nr|nbr|num|number|ref|reference)"
# What has one number for each person or case, however many rows that has.
_CASES = (
    "(?:account|acct|applicant|application|booking|borrower|card|case|claim|client|contract|cust"
    "|customer|device|employee|encounter|guest|household|invoice|loan|member|order|patient|person"
    "|phone|policy|record|respondent|row|serial|session|student|subject|subscriber|ticket"
    "|transaction|user|visit|visitor)"
)
_CASE_NAME = re.compile(_CASES, re.IGNORECASE)
_CASE_ID_NAME = re.compile(rf"(?i:{_CASES}[\W_]?{_ID_ENDINGS}$)")
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id(?:$|[\W_])|(?:uuid|guid|key|no\.?|nr|nbr)$)|^(?:index|row|#)$"
    r"|^unnamed: 0$|^column 1$)|[a-z](?:Id|ID)$|编号$|序号$|" + _CASE_ID_NAME.pattern
)
# A long serial number, perhaps after some letters, or a hash.
_ID_SHAPE = re.compile(r"[A-Za-z]{1,5}[-_ ]?[0-9]{5,}|[0-9]{6,}|[0-9a-fA-F-]{16,}")
_CODE_NAME = re.compile(r"(?i:(?:^|[\W_])id$)|[a-z](?:Id|ID)$")
# Fewer different values than this are categories, whatever the column is called.
FEWEST_IDS = 20
# A value that has this many rows is a group that a rule may speak of.
_ROWS_OF_A_GROUP = 10
# Among ids, none has this many times the usual rows.
_MOST_UNEVEN = 20
# In a shorter table, every category may be different by chance.
_FEWEST_LABELLED_ROWS = 8
_DATE_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:date|datum|fecha|dob|since|opened|closed|created|joined|signup|dt)"
    r"(?:$|[\W_])|[\W_](?:at|on)$)|[a-z]Date|日期"
)
_E_MAIL = re.compile(r"[^\s@]@[\w-]+\.[\w.-]*[^\W\d]")
# The days that a spreadsheet counts for 1930 and 2060.
_SERIAL_DATES = 10_959, 58_441
_SAMPLE_ROWS, _FIRST_LOOK_ROWS = 20_000, 1_000
# A column gives the target away if it leaves at most this share of the errors.
_ERRORS_LEFT = 0.01


def why_empty(values: Values) -> str | None:
    """The reason to leave out a column that is empty or constant, or None.

    One value beside missing ones is not constant: whether it is there may tell something.
    """
    if values.missing.all():
        return "it has no values"
    if not values.missing.any() and (values.data == values.data[0]).all():
        return "it has the same value in every row"
    return None


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.search(name) or _CASE_NAME.fullmatch(name))


def is_for_an_id(reason: str) -> bool:
    """Of a reason that `why_unrepeatable` gave."""
    return bool(re.search(r"\bids?\b", reason))


def why_unrepeatable(column: Column, values: Values) -> str | None:
    """Why new rows are not expected to share this column's values, if they are not."""
    present = values.data[~values.missing] if values.missing.any() else values.data
    has_id_name = bool(_ID_NAME.search(column.name))
    if column.kind is Kind.TEXT:
        share = len(values.labels) / len(present)
        sample = values.labels[:: len(values.labels) // 200 + 1]
        is_prose = sum(len(label.split()) for label in sample) >= 5 * len(sample)
        if 2 * sum(bool(_E_MAIL.search(label)) for label in sample) > len(sample):
            return "it holds e-mail addresses, which are ids (--categorical keeps it)"
        if is_prose and share > 0.5 and len(present) >= 20:
            return "it looks like free text (--categorical keeps it)"
        if (share > 0.95 and len(present) >= 20) or (
            share == 1 and len(present) >= (5 if has_id_name else _FEWEST_LABELLED_ROWS)
        ):
            return "it looks like an id: hardly any value repeats (--categorical keeps it)"
        is_idlike = share > 0.5 or bool(_CASE_NAME.fullmatch(column.name))
        is_idlike = is_idlike or all(map(_ID_SHAPE.fullmatch, sample))
        if _repeats_as_id(column.name, np.bincount(present), is_idlike):
            return "it looks like an id, although its values repeat (--categorical keeps it)"
    elif column.kind is Kind.INTEGER and len(present) > 4:
        if has_id_name and len(np.unique(present)) > 0.95 * len(present):
            return "it looks like an id: hardly any value repeats (--numeric keeps it)"
        if _counts_rows(present):
            return "it looks like an id: it counts the rows (--numeric keeps it)"
        if has_id_name and _repeats_as_id(column.name, np.unique_counts(present).counts, False):
            return "it looks like an id, although its values repeat (--numeric keeps it)"
    return None


def _repeats_as_id(name: str, counts: NDArray[np.intp], is_idlike: bool) -> bool:
    """`counts` are the rows of each value."""
    if len(counts) < FEWEST_IDS or _CASE_ID_NAME.search(name):
        return len(counts) >= FEWEST_IDS
    # Names such as those of towns seldom repeat either, but some of them are large groups.
    is_spread = counts.mean() < _ROWS_OF_A_GROUP and counts.max() < _MOST_UNEVEN * counts.mean()
    return bool(is_spread and (is_idlike or _CODE_NAME.search(name)))


def holds_codes(column: Column, values: Values) -> bool:
    """Whole numbers under a name such as store_id have no order. Two values need none."""
    if column.kind is not Kind.INTEGER or not _CODE_NAME.search(column.name):
        return False
    return not column.is_categorical and 2 < len(np.unique(values.data)) <= MAX_CATEGORIES


def _counts_rows(numbers: NDArray[np.int64]) -> bool:
    """Whether the numbers go up by one from a start such as 1 or 1001, as row numbers do.

    The ages 18 to 65, or the years 1980 to 2020, start elsewhere and are real columns.
    """
    first = int(numbers[0])
    starts_like_id = first in (0, 1) or 1000 <= first <= 1001 or first > 2100
    if len(numbers) < 30 or not starts_like_id or numbers[-1] != first + len(numbers) - 1:
        return False
    return bool((np.diff(numbers) == 1).all())


def may_be_serial_dates(column: Column, values: Values) -> bool:
    """A column with a date's name, whose cells lost their format in a spreadsheet."""
    if column.kind not in (Kind.INTEGER, Kind.NUMBER) or not _DATE_NAME.search(column.name):
        return False
    days = values.data[~values.missing]
    return bool(_SERIAL_DATES[0] <= days.min() and days.max() <= _SERIAL_DATES[1])


def gives_target_away(column: Column, values: Values, outcomes: NDArray[Any]) -> bool:
    """Whether this column alone predicts nearly every outcome."""
    step = len(outcomes) // _SAMPLE_ROWS + 1
    data, missing, outcomes = values.data[::step], values.missing[::step], outcomes[::step]
    if len(outcomes) < 20 or (outcomes == outcomes[0]).all():
        return False
    if outcomes.dtype.kind == "f":
        is_amount = not column.is_categorical and data.dtype.kind in "if"
        return is_amount and missing.mean() < 0.5 and _in_step(data[~missing], outcomes[~missing])
    sizes = np.bincount(outcomes)
    n_classes, allowed = len(sizes), _ERRORS_LEFT * (len(outcomes) - sizes.max())
    # Most columns already make too many errors on a few of the rows.
    few = slice(None, None, len(outcomes) // _FIRST_LOOK_ROWS + 1)
    return all(
        _errors_left(column, data[rows], missing[rows], outcomes[rows], n_classes, len(outcomes))
        <= allowed
        for rows in (few, slice(None))
    )


def _errors_left(
    column: Column,
    data: NDArray[Any],
    missing: NDArray[Any],
    outcomes: NDArray[Any],
    n_classes: int,
    n_rows: int,
) -> float:
    """On these of the table's `n_rows`. It is infinite if the column is no simple guide."""
    ranks = np.where(missing, 0, np.unique(data, return_inverse=True)[1] + 1)
    if not column.is_categorical and ranks.max() > 2 * n_classes:
        # An amount gives the class away if sorting by it puts each class in one run.
        order = np.lexsort((outcomes, ranks))
        changes = np.flatnonzero(np.diff(outcomes[order]))
        is_between_values = np.diff(ranks[order])[changes] > 0
        return 0 if len(changes) < len(np.unique(outcomes)) and is_between_values.all() else np.inf
    if 5 * ranks.max() > n_rows:
        return np.inf
    pairs, counts = np.unique(ranks * n_classes + outcomes, return_counts=True)
    right = np.zeros(ranks.max() + 1, dtype=np.int64)
    np.maximum.at(right, pairs // n_classes, counts)
    return int(len(outcomes) - right.sum())


def _in_step(amounts: NDArray[Any], outcomes: NDArray[np.float64]) -> bool:
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(amounts, outcomes)[0, 1]) > 0.999)
