"""The search tells few bins apart, and must still find what lies inside one."""

import numpy as np
import pytest

import rulegen
from rulegen.api.functions import prepare
from rulegen.learn.tree.cases import Cases, Encoding
from tests.helpers.tables import mixed_table


def amounts(seed, n_rows):
    random = np.random.default_rng(seed)
    return random, {name: random.random(n_rows).round(5) for name in "abc"}


@pytest.mark.parametrize("seed", range(5))
def test_a_policy_without_noise_is_recovered_to_the_row(seed):
    random, table = amounts(seed, 3_000)
    first, second, third = random.uniform(0.2, 0.8, 3)
    policy = (table["a"] > first) & ((table["b"] < second) | (table["c"] > third))
    assert (rulegen.fit(table | {"y": policy}, "y").predict(table) == policy).all()


def test_a_band_that_is_narrower_than_a_bin_is_found():
    random, table = amounts(0, 10_000)
    band = (table["a"] > 0.301) & (table["a"] < 0.307)
    rules = rulegen.fit(table | {"y": random.random(10_000) < np.where(band, 0.95, 0.01)}, "y")
    assert (rules.predict(table) != band).sum() <= 3 < band.sum() / 10


@pytest.mark.parametrize(("n_risky", "n_rows"), [(4, 10_000), (150, 5_000), (200, 4_000)])
def test_the_codes_that_matter_are_found_among_hundreds(n_risky, n_rows):
    random, table = amounts(0, n_rows)
    codes = random.integers(400, size=n_rows)
    table |= {"code": [f"c{code}" for code in codes]}
    rules = rulegen.fit(table | {"y": codes < n_risky}, "y")
    assert np.mean(rules.predict(table) != (codes < n_risky)) < 0.05 * n_risky / 400


@pytest.mark.parametrize("n_classes", [14, 100])
@pytest.mark.parametrize("kind", ["number", "category"])
def test_one_column_can_tell_many_classes_apart(kind, n_classes):
    numbers = np.random.default_rng(0).random(3_000)
    labels = [f"c{int(number * n_classes)}" for number in numbers]
    table = {"x": numbers if kind == "number" else labels, "y": labels}
    assert rulegen.fit(table, "y", max_conditions=2).summary.training_error < 0.02


def test_five_rows_are_enough_for_a_clean_cut():
    table = {"x": [1, 2, 3, 4, 5], "y": list("aabbb")}
    assert rulegen.fit(table, "y").predict(table).tolist() == table["y"]


def test_an_extreme_weight_does_not_keep_the_search_going():
    numbers = np.random.default_rng(0).normal(size=400)
    table = {"x": numbers, "y": numbers > 0, "w": [1e17] + [1.0] * 399}
    assert rulegen.fit(table, "y", weight="w").predict(table)[0] == table["y"][0]


@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_fold_is_encoded_as_if_the_other_rows_did_not_exist(target):
    training, _ = prepare(mixed_table(0), target, {})
    fold = Encoding(training).take(np.arange(0, 150, 7))
    shared, alone = fold.cases, Cases.encode(fold.training)
    assert (shared.codes == alone.codes).all()
    assert (shared.outcomes == alone.outcomes).all()
    for ours, theirs in zip(shared.features, alone.features, strict=True):
        assert (ours.positions == theirs.positions).all()
