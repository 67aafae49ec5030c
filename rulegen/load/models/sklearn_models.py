"""scikit-learn's trees, forests, gradient boosting and linear models."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.load.models.column_steps import dense, dtype_of
from rulegen.load.models.model import (
    FOUR_BYTE_ROUNDING,
    Coefficient,
    FittedTree,
    Model,
    NodeSplit,
    RawScore,
    classes_of,
    codes_in,
    in_four_bytes,
    refusal,
)
from rulegen.load.models.wrappers import kinds_of
from rulegen.support.arrays import Floats

_OUTPUTS = {
    "IdentityLink": RawScore.NUMBER,
    "LogLink": RawScore.LOG_OF_NUMBER,
    **dict.fromkeys(["LogitLink", "HalfLogitLink", "MultinomialLogit"], RawScore.LOG_ODDS),
}


def read_forest(forest: Any) -> Model:
    """A single tree is a forest of one."""
    if getattr(forest, "n_outputs_", 1) != 1:
        raise refusal("A multi-output model", "A rule has one outcome.")
    classes, members = classes_of(forest), getattr(forest, "estimators_", [forest])
    scored = range(len(classes) == 2, len(classes)) if classes else [0]
    trees = []
    for member in members:
        values = member.tree_.value[:, 0]
        values = values / values.sum(axis=1, keepdims=True) if classes else values
        shape = _tree(member, values[:, 0])
        trees += [
            _with_leaves(shape, values[:, at] / len(members), score)
            for score, at in enumerate(scored)
        ]
    output = RawScore.PROBABILITY if classes else RawScore.NUMBER
    return _model(forest, trees, np.zeros(len(scored)), output)


def read_boosting(boosting: Any) -> Model:
    if not (boosting.init is None or boosting.init == "zero"):
        raise refusal(f"Gradient boosting that starts from a {type(boosting.init).__name__}")
    # The exponential loss adds up half of the log odds.
    factor = 2 if type(boosting._loss.link).__name__ == "HalfLogitLink" else 1
    trees = [
        _tree(member, member.tree_.value[:, 0, 0] * boosting.learning_rate * factor, score)
        for stage in boosting.estimators_
        for score, member in enumerate(stage)
    ]
    (bases,) = boosting._raw_predict_init(np.zeros((1, boosting.n_features_in_), np.float32))
    # Unlike the other libraries, it gives even odds to the second class.
    model = _model(boosting, trees, bases * factor, _output(boosting))
    return replace(model, least_log_odds=0.0, sum_per_decision=factor)


def read_histogram_boosting(boosting: Any) -> Model:
    trees = [
        _histogram_tree(predictor, score)
        for stage in boosting._predictors
        for score, predictor in enumerate(stage)
    ]
    model = _model(boosting, trees, boosting._baseline_prediction.ravel(), _output(boosting))
    return replace(model, preprocess=np.asarray)


def read_linear(linear: Any) -> Model:
    """A classifier without probabilities, such as LinearSVC, gives its decision function."""
    name, classes, weights = type(linear).__name__, classes_of(linear), dense(linear.coef_)
    weights = np.atleast_2d(weights)
    if len(weights) > 1 and not classes:
        raise refusal("A multi-output model", "A rule has one outcome.")
    is_logistic = "LogisticRegression" in kinds_of(linear) or (
        len(classes) == 2 and getattr(linear, "loss", None) == "log_loss"
    )
    output = RawScore.LOG_ODDS if classes else RawScore.NUMBER
    if hasattr(linear, "_base_loss"):
        output = _OUTPUTS[type(linear._base_loss.link).__name__]
    terms = [
        Coefficient(at, weight, score)
        for score, row in enumerate(weights.tolist())
        for at, weight in enumerate(row)
        if weight
    ]
    bases = np.broadcast_to(np.asarray(linear.intercept_, dtype=np.float64), len(weights))
    return replace(
        _model(linear, [], bases, output),
        coefficients=terms,
        is_card=True,
        preprocess=np.asarray,
        for_rows=_in_the_type_of_the_rows,
        raw_objective=f"that of a {name}" if classes and not is_logistic else None,
    )


def _in_the_type_of_the_rows(model: Model, rows: Any) -> Model:
    is_narrow = dtype_of(rows) == np.float32
    return replace(model, rounding=FOUR_BYTE_ROUNDING) if is_narrow else model


def _output(boosting: Any) -> RawScore:
    if (link := type(boosting._loss.link).__name__) not in _OUTPUTS:
        raise refusal(f"A loss with the link {link}")
    return _OUTPUTS[link]


def _model(estimator: Any, trees: list[FittedTree], bases: Floats, output: RawScore) -> Model:
    return Model(
        trees=trees,
        bases=bases.tolist(),
        output=output,
        classes=classes_of(estimator),
        n_features=estimator.n_features_in_,
        names=getattr(estimator, "feature_names_in_", None),
        preprocess=in_four_bytes,
    )


def _tree(member: Any, values: Floats, score: int = 0) -> FittedTree:
    if np.any(getattr(member, "is_categorical_", None)):
        raise refusal("A tree with categorical_features", "Encode them in a pipeline.")
    tree = member.tree_
    fields = (tree.feature, tree.children_left, tree.children_right, tree.missing_go_to_left > 0)
    nodes = zip(*(array.tolist() for array in (*fields, tree.threshold)), strict=True)
    splits = {at: NodeSplit(*node) for at, node in enumerate(nodes) if node[1] >= 0}
    return _with_leaves(FittedTree(splits, {}), values, score)


def _with_leaves(tree: FittedTree, values: Floats, score: int) -> FittedTree:
    leaves = {at: value for at, value in enumerate(values.tolist()) if at not in tree.splits}
    return FittedTree(tree.splits, leaves, score)


def _histogram_tree(predictor: Any, score: int) -> FittedTree:
    splits, leaves = {}, {}
    for at, node in enumerate(predictor.nodes):
        if node["is_leaf"]:
            leaves[at] = float(node["value"])
            continue
        codes = None
        if node["is_categorical"]:
            codes = codes_in(predictor.raw_left_cat_bitsets[node["bitset_idx"]])
        feature, left, right = (int(node[name]) for name in ("feature_idx", "left", "right"))
        goes_left, threshold = bool(node["missing_go_to_left"]), float(node["num_threshold"])
        splits[at] = NodeSplit(feature, left, right, goes_left, threshold, codes)
    return FittedTree(splits, leaves, score)
