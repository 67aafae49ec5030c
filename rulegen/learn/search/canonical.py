"""A standard form of a table, which shuffling, copying rows or renaming a column leaves alone."""

from collections import Counter
from dataclasses import replace

import numpy as np

from rulegen.learn.sources.clustering import has_many_combinations
from rulegen.learn.sources.sampling import row_hashes
from rulegen.learn.tree.cases import Cases
from rulegen.support.arrays import Bits, sums_by
from rulegen.support.threads import in_parallel

# These constants are judgements, which no benchmark varies.

# Columns are ordered by their class weights in this many ranges of their codes. Two columns that
# agree in all of them are very likely copies of each other.
_ORDERING_BINS = 64
# Rows with whole weights are expanded into at most about this many rows, which bounds the time.
_MOST_COPIES = 100_000
# Equal rows count as copies only in a table with at least this many different rows.
_FEWEST_ROWS_TO_JUDGE = 100
# They must also occur at least this many times on average.
_FEWEST_REPEATS = 1.5
# And this share of the different rows must differ in their inputs, not only in their outcome.
_SHARE_WITH_OWN_INPUTS = 0.95


def canonical(cases: Cases, repeats: bool) -> Cases:
    """Sort the columns by their contents, and the rows by a hash.

    With `repeats`, a row of weight 3 and three equal rows come out alike, in one of two ways:

    - If `_are_copies`, rows with equal inputs and outcome are merged into one, whose weight t is
      the sum of theirs. All weights are then multiplied by sum(t) / sum(t²). So 500 customers that
      were pasted in three times become 500 rows of weight 1.
    - Otherwise, if all weights are whole numbers, a row of weight w becomes w rows of weight 1. If
      that would make over 100,000 rows, each gets proportionally fewer copies, which share its w.

    Without `repeats` no row is merged or copied, as `--min-rows` counts the rows as they were
    given. The weights of copies are still multiplied by that factor.
    """
    features = by_content(cases)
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
        lambda pair: cases.codes[pair[0]].take(rows, out=pair[1], mode="clip"), pairs, len(rows)
    )
    return replace(
        cases,
        features=tuple(cases.features[index] for index in features),
        codes=codes,
        labels=cases.labels[rows],
        targets=cases.targets[rows] if len(cases.targets) else cases.targets,
        weights=weights[rows],
    )


def by_content(cases: Cases) -> list[int]:
    """The features, in an order that depends only on how their codes go with the outcome.

    Features that are alike in that keep the order that they have in the table.
    """

    def key(index: int) -> tuple[int, bytes]:
        codes, n_codes = cases.codes[index] + np.int64(1), cases.n_codes[index] + 1
        moments = cases.weights_in(codes * _ORDERING_BINS // n_codes, _ORDERING_BINS)
        return n_codes, (moments / cases.total_weight).astype(np.float32).tobytes()

    # Most columns differ in their number of codes, which costs nothing to compare.
    sizes = cases.n_codes.tolist()
    counts = Counter(sizes)
    keys = [key(index) if counts[size] > 1 else (size + 1, b"") for index, size in enumerate(sizes)]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _are_copies(cases: Cases, n_distinct: int, inputs: Bits) -> bool:
    """Whether equal rows, or weights, are copies of one observation and so no further evidence.

    An example is a table of 500 customers that was pasted in three times. It shows in two ways. The
    columns allow far more combinations than there are rows, so separate observations would seldom
    be equal. And rows with equal inputs nearly always have the same outcome, where separate
    observations would sometimes differ.
    """
    return bool(
        _FEWEST_ROWS_TO_JUDGE <= n_distinct <= cases.total_weight / _FEWEST_REPEATS
        and has_many_combinations(cases)
        and _count_distinct(inputs) > _SHARE_WITH_OWN_INPUTS * n_distinct
    )


def _count_distinct(hashes: Bits) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))
