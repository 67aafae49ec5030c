"""XGBoost's saved JSON. It does not need the library."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.load.models.model import FittedTree, Model, Output, Split, in_four_bytes, refusal
from rulegen.support.arrays import Floats

_NUMBERS = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_OUTPUTS = {
    **dict.fromkeys(["binary:logistic", "multi:softprob", "multi:softmax"], Output.LOG_ODDS),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], Output.LOG_OF_NUMBER),
    **{f"reg:{loss}": Output.NUMBER for loss in _NUMBERS},
}


def read_xgboost(
    document: Mapping[str, Any], stops_early: bool, missing: float = math.nan
) -> Model:
    """Its estimators predict with the trees up to the best round, and its Booster with all.

    `missing` is a value that counts as missing, beside NaN.
    """
    learner = document["learner"]
    objective, booster = learner["objective"]["name"], learner["gradient_booster"]
    shape = learner["learner_model_param"]
    if objective not in _OUTPUTS:
        raise refusal(f"XGBoost's objective {objective}")
    if booster["name"] not in ("gbtree", "dart"):
        raise refusal(f"XGBoost's booster {booster['name']}")
    if int(shape.get("num_target", 1)) > 1:
        raise refusal("A multi-output model", "A rule has one outcome.")
    forest = booster.get("gbtree", booster)["model"]
    n_scores, output = max(int(shape["num_class"]), 1), _OUTPUTS[objective]
    n_trees = len(forest["trees"])
    if stops_early and (best := learner["attributes"].get("best_iteration")) is not None:
        in_a_round = n_scores * int(forest["gbtree_model_param"]["num_parallel_tree"])
        n_trees = (int(best) + 1) * in_a_round
    weights = booster.get("weight_drop") or [1.0] * n_trees
    gap = None if math.isnan(missing) else (float(np.float32(missing)),) * 2
    bases = np.array(shape["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    if output is Output.LOG_OF_NUMBER:
        bases = np.log(bases)
    elif objective == "binary:logistic":
        bases = np.log(bases / (1 - bases))
    members = zip(forest["trees"][:n_trees], forest["tree_info"], weights, strict=False)
    return Model(
        trees=[_tree(tree, score, weight, gap) for tree, score, weight in members],
        bases=np.broadcast_to(bases, n_scores).tolist(),
        output=output,
        classes=tuple(range(max(n_scores, 2))) if output is Output.LOG_ODDS else (),
        n_features=int(shape["num_feature"]),
        names=learner.get("feature_names") or None,
        as_seen=in_four_bytes,
        categories={
            at: values
            for at, encoding in enumerate(forest.get("cats", {}).get("enc", ()))
            if (values := _categories(encoding))
        },
    )


def in_sparse_matrix(values: Floats) -> Floats:
    """The matrix leaves out only true zeros, not the values that 4 bytes then round to zero."""
    rounded = in_four_bytes(values)
    return np.where(rounded == 0, np.sign(values) * math.ulp(0), rounded)


def _categories(encoding: Mapping[str, Any]) -> list[Any]:
    """From version 3.1 on it saves them: numbers as they are, and texts as one run of bytes."""
    if not encoding.get("offsets"):
        return list(encoding.get("values", ()))
    text = bytes(byte % 256 for byte in encoding["values"])
    if encoding["offsets"][-1] != len(text) or not text.isascii():
        raise refusal(
            "An XGBoost model whose categories are not all ASCII",
            "XGBoost saves only a part of their names. Encode them in a pipeline.",
        )
    return [text[start:end].decode() for start, end in pairwise(encoding["offsets"])]


def _tree(
    tree: Mapping[str, Any], score: int, weight: float, gap: tuple[float, float] | None
) -> FittedTree:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise refusal("XGBoost's multi_output_tree")
    values = np.array(tree["split_conditions"], dtype=np.float32)
    # It goes left below the threshold, which is at most the 4-byte float before it.
    limits = np.nextafter(values, np.float32(-np.inf)).tolist()
    runs = (tree.get(f"categories_{name}", ()) for name in ("nodes", "segments", "sizes"))
    codes = {at: tree["categories"][start : start + n] for at, start, n in zip(*runs, strict=True)}
    names = ("split_indices", "left_children", "right_children", "default_left")
    splits, leaves = {}, {}
    for at, (feature, left, right, default_left) in enumerate(
        zip(*map(tree.__getitem__, names), strict=True)
    ):
        if left < 0:
            leaves[at] = float(values[at]) * weight
        elif at in codes:
            # The categories that it lists go right.
            splits[at] = Split(feature, right, left, not default_left, 0, frozenset(codes[at]), gap)
        else:
            splits[at] = Split(feature, left, right, bool(default_left), limits[at], gap=gap)
    return FittedTree(splits, leaves, score)
