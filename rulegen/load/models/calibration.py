"""CalibratedClassifierCV, whose calibrators become curves on a model's sums or probabilities."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.load.models.model import Model, RawScore, refusal
from rulegen.rules.curves import MOST_LOG_ODDS, CalibrationCurve

_UNCHANGED = CalibrationCurve(((0.0, 0.0), (1.0, 1.0)), of_probability=True)

# Beyond these log odds, a probability is within 1e-11 of 0 or 1. So a curve that is level only
# out there is as good as a straight line.
_CERTAIN = 25


class Calibration(NamedTuple):
    """One of the wrapper's fitted folds, which has an estimator and a calibrator for each score."""

    fold: Any

    def on(self, model: Model) -> Model:
        """scikit-learn calibrates a decision function or a probability, whichever there is.

        Of both, it takes the decision function before 1.10, and the probability from then on.
        """
        import sklearn

        fold, model = self.fold, replace(model.with_one_score(), raw_objective=None)
        is_recent = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
        has_decision = hasattr(fold.estimator, "decision_function") and not (
            is_recent and hasattr(fold.estimator, "predict_proba")
        )
        if model.curves and not has_decision:
            raise refusal("A CalibratedClassifierCV of one-versus-all probabilities")
        model = replace(model, is_normalised=True)
        if is_recent and not has_decision and fold.method != "isotonic":
            if model.output is RawScore.LOG_ODDS and not model.bases[1:]:
                return replace(model, curves=[_of_log_odds(fold.calibrators[0], model)])
            if fold.method == "sigmoid":
                curves = (_of_log_odds(one, model) for one in fold.calibrators)
                return replace(model, curves=[one._replace(of_log_odds=True) for one in curves])
        if fold.method == "temperature":
            if model.output is not RawScore.LOG_ODDS:
                raise refusal("Temperature scaling of a forest", 'Use method="sigmoid".')
            # Of two classes, it takes the decision d for the two logits -d and d.
            factor = (1 if model.bases[1:] else 2) / model.sum_per_decision if has_decision else 1
            model = model.rescaled(factor * float(fold.calibrators[0].beta_))
            return replace(model, curves=[_UNCHANGED] * len(model.bases))
        # The sum of a forest's leaves is its probability.
        is_of_sum = has_decision or model.output is RawScore.PROBABILITY
        unit = model.sum_per_decision if has_decision else 1.0
        return replace(model, curves=[_curve(one, is_of_sum, unit) for one in fold.calibrators])


def _curve(calibrator: Any, is_of_sum: bool, unit: float) -> CalibrationCurve:
    if not hasattr(calibrator, "X_thresholds_"):
        slope, height = -float(calibrator.a_), -float(calibrator.b_)
        if is_of_sum:
            return logistic(slope / unit, height)
        return CalibrationCurve(
            ((0.0, height), (1.0, height + slope)), of_probability=True, in_log_odds=True
        )
    xs, ys = (calibrator.X_thresholds_ * unit).tolist(), calibrator.y_thresholds_.tolist()
    knots = [(x, min(max(y, 0.0), 1.0)) for x, y in zip(xs, ys, strict=True)]
    # A calibrator that saw only one value gives one probability.
    if len(knots) == 1:
        knots = [(0.0, knots[0][1]), (1.0, knots[0][1])]
    return CalibrationCurve(tuple(knots), of_probability=not is_of_sum)


def _of_log_odds(calibrator: Any, model: Model) -> CalibrationCurve:
    """A straight line in the log odds of a probability, which is first kept off 0 and 1."""
    if hasattr(calibrator, "beta_"):
        slope, height = float(calibrator.beta_), 0.0
    else:
        slope, height = -float(calibrator.a_), -float(calibrator.b_)
    limit = math.log(1 / model.epsilon - 1)
    low, high = sorted(height + slope * x for x in (-limit, limit))
    is_of_sum = model.output is RawScore.LOG_ODDS and not model.bases[1:]
    if is_of_sum and low < -_CERTAIN and high > _CERTAIN:
        return logistic(slope, height)
    ys = np.clip([low, high], -MOST_LOG_ODDS, MOST_LOG_ODDS).tolist()
    knots = sorted(((y - height) / slope, y) for y in ys) if ys[0] < ys[1] else []
    return CalibrationCurve(tuple(knots) or ((0.0, ys[0]), (1.0, ys[0])), in_log_odds=True)


def logistic(slope: float, height: float) -> CalibrationCurve:
    """log odds = slope * sum + height"""
    ends = [((y - height) / slope, float(y)) for y in (-MOST_LOG_ODDS, MOST_LOG_ODDS) if slope]
    return CalibrationCurve(tuple(sorted(ends)) or ((0.0, height), (1.0, height)), in_log_odds=True)


def without_needless_curve(model: Model) -> Model:
    """A model of one part is a plain card if its new log odds are in proportion to its sum."""
    first, *others = model.curves
    if first == _UNCHANGED and set(others) <= {first}:
        return replace(model, curves=())
    if others or not first.is_of_total or not first.in_log_odds:
        return model
    (start, bottom), (end, top) = first.knots
    if min(bottom, top) > -_CERTAIN or max(bottom, top) < _CERTAIN:
        return model
    slope = (top - bottom) / (end - start)
    model = model.rescaled(slope, bottom - slope * start)
    return replace(model, curves=(), output=RawScore.LOG_ODDS, least_log_odds=Model.least_log_odds)


def in_points(curve: CalibrationCurve, for_one: float) -> CalibrationCurve:
    """The same curve of a total. `for_one` is the points for a sum of 1."""
    if not curve.is_of_total:
        return curve
    # Two sums that differ only in their last digit may come to one number of points.
    knots = {x * for_one: y for x, y in curve.knots}
    return curve._replace(knots=tuple(knots.items()))
