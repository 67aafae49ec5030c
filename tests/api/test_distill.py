"""A few rules that imitate a model."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import rulegen
from rulegen.support.errors import DataError, OptionError
from tests.helpers.models import NUMBERS, table


class Policy:
    """It has only predict, and would fail if it were shown the labels."""

    def predict(self, frame):
        assert "truth" not in frame.columns
        return np.where(
            (np.asarray(frame["age"]) < 30) & (np.asarray(frame["region"]) > 15), "no", "yes"
        )


class Chances:
    def predict_proba(self, rows):
        chance = 1 / (1 + np.exp(9 - rows[:, 0] / 10))
        return np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_simple_model_is_recovered_and_its_loss_is_told(library):
    frame = table()[0].assign(truth="yes")
    rules = rulegen.distill(
        Policy(), pl.from_pandas(frame) if library == "polars" else frame, "truth"
    )
    assert rules.predict(frame).tolist() == Policy().predict(table()[0]).tolist()
    found = rules.imitation
    assert (found.rows, found.agreement) == (125, 1)
    assert found.model_score == found.rules_score == found.baseline < 0.95
    assert "# On 125 held-out rows, these rules agree with the model on 100.0%" in str(rules)


def test_agreement_is_measured_on_rows_that_the_rules_have_not_seen():
    class Noise:
        def predict(self, rows):
            return np.random.default_rng(0).integers(0, 2, len(rows))

    rows = np.random.default_rng(1).random((400, 3))
    rules = rulegen.distill(Noise(), rows, algorithm="cart", prune="none", max_rules=None)
    assert (
        np.mean(
            rules.predict(dict(zip(["x0", "x1", "x2"], rows.T, strict=True)))
            == Noise().predict(rows)
        )
        > 0.8
    )
    assert rules.imitation.agreement < 0.65


def test_the_top_share_of_a_model_that_never_predicts_the_rare_class():
    rows = np.arange(800).reshape(-1, 1) / 10
    with pytest.raises(DataError, match=r"top=0\.1"):
        rulegen.distill(Chances(), rows)
    rules = rulegen.distill(Chances(), rows, top=0.1)
    assert rules.predict({"x0": [71, 73]}).tolist() == [0, 1]


def test_a_number_and_the_size_limit():
    class Doubling:
        def predict(self, frame):
            return frame["age"] * 2.5

    rules = rulegen.distill(Doubling(), table()[0], max_rules=3)
    assert (rules.is_regression, len(rules.rules)) == (True, 3)
    assert 0.9 < rules.imitation.agreement < 0.97
    inputs = table()[0][NUMBERS]
    model = HistGradientBoostingClassifier(max_iter=20).fit(inputs, table()[1]["two"])
    assert len(rulegen.distill(model, inputs).rules) <= 5


def test_what_it_cannot_take():
    with pytest.raises(OptionError, match="neither predict"):
        rulegen.distill(object(), table()[0])
    with pytest.raises(DataError, match="Did you mean 'age'"):
        rulegen.distill(Policy(), table()[0], "agee")
