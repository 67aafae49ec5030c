"""XGBoost's saved JSON. It does not need the library."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.load.models.model import (
    FOUR_BYTE_ROUNDING,
    Categories,
    FittedTree,
    Model,
    NodeSplit,
    RawScore,
    in_four_bytes,
    needing_data,
    refusal,
)
from rulegen.support.arrays import Floats
from rulegen.support.errors import OptionError
from rulegen.support.notes import log_note

_NUMBERS = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_LOGISTIC = ("binary:logistic", "reg:logistic")
_LOGARITHMIC = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
_RAW = ("binary:logitraw", "binary:hinge", "rank:ndcg", "rank:map", "rank:pairwise")
# Any other is refused, since the objective also decides what the saved base score means.
_OUTPUTS = {
    **dict.fromkeys([*_LOGISTIC, "multi:softprob", "multi:softmax"], RawScore.LOG_ODDS),
    **dict.fromkeys(_LOGARITHMIC, RawScore.LOG_OF_NUMBER),
    **dict.fromkeys(_RAW, RawScore.NUMBER),
    **{f"reg:{loss}": RawScore.NUMBER for loss in _NUMBERS},
}
# Below these log odds, the 4-byte probability is 0.5, and the first class wins.
_LEAST_LOG_ODDS = 0.75 * FOUR_BYTE_ROUNDING


def marker_of(document: Mapping[str, Any], given: float | None) -> float:
    """The number that stands for a missing value. Only estimators before version 2 save it."""
    saved = json.loads(document["learner"]["attributes"].get("scikit_learn", "{}"))
    if "missing" not in saved:
        if given is None:
            log_note(
                "XGBoost does not save its missing= setting. If this model was trained with "
                "one, such as -999, give it as --missing, or as missing= in Python."
            )
        return math.nan if given is None else given
    marker = math.nan if saved["missing"] is None else float(saved["missing"])
    if given is not None and math.isfinite(marker) and given != marker:
        raise OptionError(f"--missing is {given:g}, but this model was saved with {marker:g}.")
    return marker if given is None else given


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
    weights = booster.get("weight_drop") or forest.get("weight_drop") or [1.0] * n_trees
    sentinel = None if math.isnan(missing) else (float(np.float32(missing)),) * 2
    bases = np.array(shape["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    if output is RawScore.LOG_OF_NUMBER:
        bases = np.log(bases)
    elif objective in _LOGISTIC:
        bases = np.log(bases / (1 - bases))
    types = learner.get("feature_types", ())
    members = zip(forest["trees"][:n_trees], forest["tree_info"], weights, strict=False)
    return Model(
        trees=[_tree(tree, score, weight, sentinel) for tree, score, weight in members],
        bases=np.broadcast_to(bases, n_scores).tolist(),
        output=output,
        classes=tuple(range(max(n_scores, 2))) if output is RawScore.LOG_ODDS else (),
        n_features=int(shape["num_feature"]),
        names=learner.get("feature_names") or None,
        preprocess=in_four_bytes,
        categories=partial(_categories, document, forest.get("cats", {}).get("enc", ())),
        for_rows=partial(_for_rows, missing),
        booleans=frozenset(at for at, kind in enumerate(types) if kind == "i"),
        least_log_odds=_LEAST_LOG_ODDS,
        rounding=FOUR_BYTE_ROUNDING,
        splits_on_values=True,
        raw_objective=objective if objective in _RAW else None,
    )


def _for_rows(missing: float, model: Model, rows: Any) -> Model:
    """It takes each zero that a sparse matrix leaves out for a missing value."""
    if not hasattr(rows, "tocsr"):
        return model
    if missing == missing and missing:
        raise refusal(f"XGBoost with missing={missing:g} on a sparse matrix")
    trees = [
        tree._replace(splits={at: s._replace(sentinel=(0.0, 0.0)) for at, s in tree.splits.items()})
        for tree in model.trees
    ]
    preprocess = model.preprocess if missing == 0 else _in_sparse_matrix
    return replace(model, trees=trees, preprocess=preprocess)


def _in_sparse_matrix(values: Floats) -> Floats:
    """The matrix leaves out only true zeros, not the values that 4 bytes then round to zero."""
    rounded = in_four_bytes(values)
    return np.where(rounded == 0, np.sign(values) * math.ulp(0), rounded)


def _categories(
    document: Mapping[str, Any], encodings: list[Mapping[str, Any]], in_frame: Categories | None
) -> Categories:
    """Where it has not saved a column's categories, it goes by the given frame's codes."""
    learner, counts_bytes = document["learner"], document["version"] >= [3, 4]
    names, found = learner.get("feature_names"), {}
    for at in (at for at, kind in enumerate(learner.get("feature_types", ())) if kind == "c"):
        saved = _saved_categories(encodings[at], counts_bytes) if encodings else []
        if values := saved or (in_frame or {}).get(at):
            found[at] = values
        elif saved is None:
            raise needing_data(
                "XGBoost before 3.4 saves only a part of categories that are not all ASCII."
            )
        elif names and in_frame is None:
            # A model without names was fitted on an array, which holds the codes themselves.
            raise needing_data(
                f"This XGBoost model has not saved the categories of {names[at]!r}. No version "
                "before 3.1 does."
            )
    return found


def _saved_categories(encoding: Mapping[str, Any], counts_bytes: bool) -> list[Any] | None:
    """Numbers are saved as they are, and texts as one run of bytes. None if that is cut short."""
    if not encoding.get("offsets"):
        return list(encoding.get("values", ()))
    text = bytes(byte % 256 for byte in encoding["values"])
    if not (text.isascii() or counts_bytes):
        return None
    return [text[start:end].decode() for start, end in pairwise(encoding["offsets"])]


def _tree(
    tree: Mapping[str, Any], score: int, weight: float, sentinel: tuple[float, float] | None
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
    nodes = zip(*(tree[name] for name in names), strict=True)
    for at, (feature, left, right, default_left) in enumerate(nodes):
        if left < 0:
            leaves[at] = float(values[at]) * weight
        elif at in codes:
            # The categories that it lists go right.
            listed = frozenset(codes[at])
            splits[at] = NodeSplit(feature, right, left, not default_left, 0, listed, sentinel)
        else:
            splits[at] = NodeSplit(
                feature, left, right, bool(default_left), limits[at], sentinel=sentinel
            )
    return FittedTree(splits, leaves, score)
