"""Putting a table in a standard order, so that shuffling its rows or columns changes no result."""

from dataclasses import replace

import numpy as np

from rulegen.learn.sampling import row_hashes
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Bits, sums_by
from rulegen.support.threads import in_parallel

# Whole weights become at most about so many rows, which bounds the time.
_MOST_COPIES = 100_000
# A handful of different rows may well be separate observations.
_FEWEST_ROWS_TO_JUDGE = 100
# On average, copies occur at least so often.
_FEWEST_REPEATS = 1.5
# With so many possible rows for each real one, separate observations are seldom equal.
_COMBINATIONS_PER_ROW = 100
# Of the different rows, this share must differ in their inputs and not only in their outcome.
_SHARE_WITH_OWN_INPUTS = 0.95


def canonical(cases: Cases, repeats: bool) -> Cases:
    """Sort the columns by name and the rows by a hash.

    With `repeats`, a row of weight 3 and three equal rows come out alike. Usually the weighted row
    becomes three rows. If `_are_copies`, the equal rows become one.
    """
    features = sorted(range(len(cases.features)), key=lambda i: cases.features[i].column.name)
    inputs = row_hashes([np.zeros_like(cases.labels), *(cases.codes[index] for index in features)])
    cases_hashes = row_hashes([inputs, cases.outcomes])
    rows, weights = np.arange(len(cases.weights)), cases.weights
    n_distinct = _count_distinct(cases_hashes)
    if _are_copies(cases, n_distinct, inputs):
        _, firsts, group_of = np.unique(cases_hashes, return_index=True, return_inverse=True)
        totals = sums_by(group_of, weights)
        if repeats:
            rows, weights = firsts, totals[group_of]
        # They now sum to Kish's effective sample size: uneven weights are less evidence.
        weights = weights * (totals.sum() / (totals @ totals))
    elif repeats and weights.max() > 1 and not (weights % 1).any():
        copies = np.ceil(weights * min(_MOST_COPIES / weights.sum(), 1)).astype(np.int64)
        rows, weights = rows.repeat(copies), weights / copies
    hashes = row_hashes([weights, cases.outcomes, *(cases.codes[index] for index in features)])
    rows = rows[np.argsort(hashes[rows])]
    codes = np.empty((len(features), len(rows)), dtype=np.int32)
    pairs = zip(features, codes, strict=True)
    in_parallel(
        lambda pair: cases.codes[pair[0]].take(rows, out=pair[1], mode="clip"), pairs, codes.size
    )
    return replace(
        cases,
        features=tuple(cases.features[index] for index in features),
        codes=codes,
        labels=cases.labels[rows],
        amounts=cases.amounts[rows] if cases.is_regression else cases.amounts,
        weights=weights[rows],
    )


def _are_copies(cases: Cases, n_distinct: int, inputs: Bits) -> bool:
    """Whether equal rows, or weights, are copies of one observation and so no further evidence.

    An example is a table of 500 customers that was pasted in three times. It shows in two ways. The
    columns allow far more combinations than there are rows, so separate observations would seldom
    be equal. And rows with equal inputs nearly always have the same outcome, where separate
    observations would sometimes differ.
    """
    return bool(
        _FEWEST_ROWS_TO_JUDGE <= n_distinct <= cases.total_weight / _FEWEST_REPEATS
        and np.log(cases.n_codes.clip(1)).sum() > np.log(_COMBINATIONS_PER_ROW * cases.total_weight)
        and _count_distinct(inputs) > _SHARE_WITH_OWN_INPUTS * n_distinct
    )


def _count_distinct(hashes: Bits) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))
