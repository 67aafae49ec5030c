"""One arrangement for all the ways to write a table, so that random choices fall the same way."""

from dataclasses import replace

import numpy as np

from rulegen.sampling import row_hashes
from rulegen.threads import in_parallel
from rulegen.tree.cases import Cases

_MOST_COPIES = 100_000


def canonical(cases: Cases, repeats: bool) -> Cases:
    """Columns by name and rows by a hash. If it `repeats`, a row of weight 3 becomes three rows."""
    features = sorted(range(len(cases.features)), key=lambda i: cases.features[i].column.name)
    rows, weights = np.arange(len(cases.weights)), cases.weights
    if repeats and weights.max() > 1 and not (weights % 1).any():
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
