"""Finding the estimator inside scikit-learn's pipelines, searches and other wrappers."""

from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.load.models.model import Model, ProbabilityCutOff, refusal
from rulegen.support.errors import RulegenError

# The attribute in which each kind of wrapper keeps its fitted estimator.
_INSIDE = {
    "FrozenEstimator": "estimator",
    "BaseSearchCV": "best_estimator_",
    "BaseThresholdClassifier": "estimator_",
    "RFE": "estimator_",
}


class Threshold(NamedTuple):
    """A threshold classifier, which predicts its positive class from a probability of it upward."""

    wrapper: Any

    def on(self, model: Model) -> Model:
        wrapper, name = self.wrapper, type(self.wrapper).__name__
        if wrapper.response_method == "decision_function":
            raise refusal(
                f"A {name} of the decision function", 'Use response_method="predict_proba".'
            )
        if len(model.classes) != 2:
            raise refusal(f"A {name} of a model without two classes")
        if hasattr(wrapper, "best_threshold_"):
            value, label = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
        else:
            value, label = wrapper.threshold, wrapper.pos_label
        value = 0.5 if value == "auto" else float(value)
        if not 0 < value < 1:
            raise refusal(f"A {name} whose threshold of {value:g} is not between 0 and 1")
        is_second = label is None or label == model.classes[1]
        return replace(
            model, cut_off=ProbabilityCutOff(value if is_second else 1 - value, is_second)
        )


class Unwrapped(NamedTuple):
    estimator: Any
    steps: tuple[Any, ...]
    threshold: Threshold | None


def unwrapped(estimator: Any) -> Unwrapped:
    """The last estimator, the steps before it, and the outermost threshold, which overrules."""
    steps, threshold = [], None
    while True:
        kinds = kinds_of(estimator)
        if type(estimator).__name__ == "Pipeline":
            steps += [step for _, step in estimator.steps[:-1]]
            estimator = estimator.steps[-1][1]
            continue
        if not (attribute := next((_INSIDE[kind] for kind in _INSIDE if kind in kinds), None)):
            return Unwrapped(estimator, tuple(steps), threshold)
        # RFE first selects columns, as a step would.
        steps += [estimator] * ("RFE" in kinds)
        if "BaseThresholdClassifier" in kinds:
            threshold = threshold or Threshold(estimator)
        if "FixedThresholdClassifier" in kinds and not hasattr(estimator, attribute):
            # It may stand around a fitted model without being fitted itself.
            attribute = "estimator"
        if hasattr(estimator, "cv_results_") and not hasattr(estimator, attribute):
            raise refusal(f"A {type(estimator).__name__} with refit=False", "It keeps no model.")
        if not hasattr(estimator, attribute):
            raise not_fitted(estimator)
        estimator = getattr(estimator, attribute)


def kinds_of(estimator: Any) -> set[str]:
    """The names of its class and of all that it derives from, so that no library is imported."""
    return {kind.__name__ for kind in type(estimator).__mro__}


def not_fitted(estimator: Any) -> RulegenError:
    return RulegenError(f"This {type(estimator).__name__} is not fitted yet.")
