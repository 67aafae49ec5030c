"""Random pipelines and boosters, on random types with gaps, give their library's answers."""

import json
import os
from random import Random

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.rules.conditions import Range, values_of
from tests.load.models import random_models

pytestmark = pytest.mark.filterwarnings("ignore")

SEEDS = range(*map(int, os.environ.get("RULEGEN_TEST_MODEL_SEEDS", "0 40").split()))
N_TRAINING_ROWS, N_GIVEN_ROWS = 400, 200


def beside_thresholds(rules, rows, random):
    """Copies of the rows in which each amount is at or near a threshold, in the column's type."""
    frame = pd.DataFrame(rows).copy()
    for label, column in zip(frame, rules.columns, strict=True):
        tests = [t for rule in rules.rules for t in rule.conditions if t.column == column.name]
        edges = [x for test in tests if isinstance(test, Range) for x in values_of(test)]
        # The rules do not tell apart the numbers between zero and 1e-100.
        edges = [x if abs(x) > 1e-100 else 0.0 for x in edges]
        if edges and frame[label].dtype.name in ("float32", "float64"):
            values = np.array(random.choices(edges, k=len(frame)), dtype=frame[label].dtype)
            for _ in range(2):
                ends = np.array(random.choices([-np.inf, np.inf], k=len(frame)), values.dtype)
                moves = (np.array(random.choices([0, 1], k=len(frame))) > 0) & (values != 0)
                values = np.where(moves, np.nextafter(values, ends), values)
            frame[label] = values
    return frame if isinstance(rows, pd.DataFrame) else frame.to_numpy(copy=True)


def is_narrow(model, rows):
    return "XGB" in model.__repr__(N_CHAR_MAX=10**6) or (rows.dtypes == np.float32).any()


def assert_same_answers(rules, model, rows):
    if rules.is_regression:
        return np.testing.assert_allclose(rules.predict(rows), model.predict(rows), 1e-5, 1e-4)
    expected = model.predict_proba(rows)
    # An isotonic curve is steep in places, and there magnifies the library's own 4-byte rounding.
    near = 1e-3 if "isotonic" in model.get_params().values() and is_narrow(model, rows) else 1e-5
    np.testing.assert_allclose(rules.predict_proba(rows), expected, rtol=0, atol=near)
    # Rounding decides between classes that are level to the last digits.
    is_clear = np.diff(np.sort(expected)[:, -2:])[:, 0] > 1e-6
    if threshold := getattr(model, "best_threshold_", None) or getattr(model, "threshold", None):
        is_clear = np.abs(expected - threshold).min(axis=1) > 1e-6
    return np.testing.assert_array_equal(
        rules.predict(rows)[is_clear], model.predict(rows).ravel()[is_clear]
    )


def sources(model, rows, folder):
    """Each way to import the model, with the options that it needs."""
    yield rulegen.from_sklearn, model, {}
    if hasattr(model, "booster_"):
        model.booster_.save_model(folder / "model.txt")
        (folder / "dump.json").write_text(json.dumps(model.booster_.dump_model()))
        for source in (model.booster_, folder / "model.txt", folder / "dump.json"):
            yield rulegen.from_booster, source, {}
    elif hasattr(model, "get_cat_feature_indices"):
        from catboost import Pool

        pool = Pool(rows, cat_features=model.get_cat_feature_indices())
        model.save_model(str(folder / "model.json"), format="json", pool=pool)
        yield rulegen.from_booster, folder / "model.json", {}
    elif hasattr(model, "get_booster"):
        model.get_booster().save_model(folder / "model.json")
        for source in (model.get_booster(), folder / "model.json"):
            yield rulegen.from_booster, source, {"missing": model.missing}


FAMILIES = ("pipeline", "native", "plain", "stepped")
# These have fewer ways to go wrong, or take longer to fit, so they get every other seed.
OTHER_FAMILIES = ("linear", "calibrated", "catboost", "explainable")


@pytest.mark.slow(quick="0-(pipeline|native|plain|stepped|linear)")
@pytest.mark.parametrize(
    ("seed", "family"),
    [(seed, one) for seed in SEEDS for one in FAMILIES + OTHER_FAMILIES * (seed % 2 == 0)],
)
def test_a_random_model(seed, family, tmp_path):
    random = Random(f"{family} {seed}")
    model, rows, target, options = getattr(random_models, family)(random)
    model.fit(rows[:N_TRAINING_ROWS], target[:N_TRAINING_ROWS], **options)
    # The import never sees these rows. Half of them trained the model, and so lie on its splits.
    others = rows[N_GIVEN_ROWS:]
    for read, source, options in sources(model, rows, tmp_path):
        imported = [read(source, data=rows[:N_GIVEN_ROWS], **options)]
        try:
            imported.append(read(source, **options))
        except rulegen.RulegenError as error:
            # Only what a model does not record is a reason to refuse it.
            if not any(
                why in str(error)
                for why in ("does not record", "does not tell", "saves only", "has not saved")
            ):
                raise
            assert "data=" in str(error)  # noqa: PT017
        assert rulegen.parse(imported[0].export()) == imported[0]
        for rules in imported:
            assert_same_answers(rules, model, others)
            assert_same_answers(rules, model, beside_thresholds(rules, others, random))
