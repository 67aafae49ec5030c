"""One arrangement for all the ways to write a table, so that random choices fall the same way."""

from dataclasses import replace

import numpy as np

from rulegen import sampling
from rulegen.threads import in_parallel
from rulegen.tree.cases import Cases

_MOST_COPIES = 100_000
_MOST_WEIGHTS = 20_000_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def canonical(cases: Cases, repeats: bool) -> Cases:
    """Columns by name and rows by a hash. If it `repeats`, a row of weight 3 becomes three rows."""
    features = sorted(range(len(cases.features)), key=lambda i: cases.features[i].column.name)
    rows, weights = np.arange(len(cases.weights)), cases.weights
    if repeats and weights.max() > 1 and not (weights % 1).any():
        copies = np.ceil(weights * min(_MOST_COPIES / weights.sum(), 1)).astype(np.int64)
        rows, weights = rows.repeat(copies), weights / copies
    outcomes = cases.amounts.view(np.uint64) if cases.is_regression else cases.labels
    hashes = weights.view(np.uint64).copy()
    for column in (outcomes, *(cases.codes[index] for index in features)):
        hashes ^= hashes >> np.uint64(29)
        hashes *= _MIXER
        np.add(hashes, column, out=hashes, dtype=np.uint64, casting="unsafe")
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


def sampled(cases: Cases) -> Cases:
    """As many of the rows as a search needs. They must be in canonical order."""
    size = min(sampling.SEARCH_ROWS, _MOST_WEIGHTS // cases.n_classes)
    if len(cases.weights) <= size:
        return cases
    counts = np.bincount(cases.labels)
    rates = sampling.keep_rates(counts.astype(np.float64), size)[cases.labels]
    rows = np.flatnonzero(np.arange(len(rates)) * _GOLDEN_RATIO % 1 < rates)
    return replace(
        cases,
        codes=cases.codes.take(rows, axis=1),
        labels=cases.labels[rows],
        amounts=cases.amounts[rows] if cases.is_regression else cases.amounts,
        weights=cases.weights[rows] * (rates.min() / rates[rows]),
    )
