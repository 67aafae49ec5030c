"""CalibratedClassifierCV, whose calibrators become curves on a model's sums or probabilities."""

from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.load.models.model import Model, RawScore, refusal
from rulegen.rules.curves import MOST_LOG_ODDS, CalibrationCurve

_UNCHANGED = CalibrationCurve(((0.0, 0.0), (1.0, 1.0)), of_probability=True)


class Calibration(NamedTuple):
    """One of the wrapper's fitted folds, which has an estimator and a calibrator for each score."""

    fold: Any

    def on(self, model: Model) -> Model:
        """scikit-learn calibrates the decision function if there is one, else the probability."""
        fold, model = self.fold, replace(model.with_one_score(), raw_objective=None)
        has_decision = hasattr(fold.estimator, "decision_function")
        if model.curves and not has_decision:
            raise refusal("A CalibratedClassifierCV of one-versus-all probabilities")
        model = replace(model, is_normalised=True)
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


def logistic(slope: float, height: float) -> CalibrationCurve:
    """log odds = slope * sum + height"""
    ends = [((y - height) / slope, float(y)) for y in (-MOST_LOG_ODDS, MOST_LOG_ODDS) if slope]
    return CalibrationCurve(tuple(sorted(ends)) or ((0.0, height), (1.0, height)), in_log_odds=True)


def without_needless_curve(model: Model) -> Model:
    """A model of one part is a plain card if its new log odds are in proportion to its sum."""
    first, *others = model.curves
    if first == _UNCHANGED and set(others) <= {first}:
        return replace(model, curves=())
    if others or first.of_probability or not first.in_log_odds:
        return model
    (start, bottom), (end, top) = first.knots
    slope = (top - bottom) / (end - start)
    model = model.rescaled(slope, bottom - slope * start)
    return replace(model, curves=(), output=RawScore.LOG_ODDS, least_log_odds=Model.least_log_odds)


def in_points(curve: CalibrationCurve, for_one: float) -> CalibrationCurve:
    """The same curve of a total. `for_one` is the points for a sum of 1."""
    if curve.of_probability:
        return curve
    # Two sums that differ only in their last digit may come to one number of points.
    knots = {x * for_one: y for x, y in curve.knots}
    return curve._replace(knots=tuple(knots.items()))
