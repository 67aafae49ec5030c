"""LightGBM's saved text, and the JSON of its dump_model. Neither needs the library."""

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulegen.load.models.calibration import logistic
from rulegen.load.models.lightgbm_categories import FeatureInfo, placed
from rulegen.load.models.model import (
    LARGEST_EXACT_FLOAT,
    FittedTree,
    Model,
    NodeSplit,
    RawScore,
    codes_in,
    in_four_bytes,
    refusal,
)
from rulegen.support.arrays import Floats

# It takes every value up to this size for zero.
_ZERO = float(np.float32(1e-35))
# A dump has this threshold for infinity, and old versions used it in the place of infinity.
_HUGE = 1e300
# Below these log odds, the two probabilities are the same double, and the first class wins.
_LEAST_LOG_ODDS = 2**-52
_WHOLE_NUMBERS = (
    "LightGBM rounds an array of large whole numbers to 4-byte floats, but not one of doubles, and "
    "does not record which this model was given."
)
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_MISSING_TYPES = ("None", "Zero", "NaN")
_OUTPUTS = {
    **dict.fromkeys(["binary", "multiclass", "multiclassova", "cross_entropy"], RawScore.LOG_ODDS),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], RawScore.LOG_OF_NUMBER),
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape"], RawScore.NUMBER
    ),
}


def text_parts(text: str) -> tuple[dict[str, str], list[dict[str, str]], str]:
    """The fields of the header, those of each tree, and the text after the last tree."""
    body, found, ending = text.replace("\r\n", "\n").partition("\nend of trees")
    if not found:
        raise ValueError("it ends before its last tree")
    header, *trees = (
        {key: value for key, _, value in (line.partition("=") for line in part.split("\n")) if key}
        for part in re.split(r"\n(?=Tree=)", body)
    )
    return header, trees, ending


def read_lightgbm_text(text: str, parameters: Mapping[str, Any] | None = None) -> Model:
    """`parameters` are an estimator's, which it passes on whenever it predicts."""
    header, fields, ending = text_parts(text)
    categories = re.search(r"^pandas_categorical:(.*)", ending, re.MULTILINE)
    named = re.search(r"^\[categorical_feature: ([0-9,]+)\]", ending, re.MULTILINE)
    # A feature's info is "none", a range such as "[0:9]", or its codes, as in "-1:2:0".
    infos = header["feature_infos"].split(" ")
    coded = {at for at, info in enumerate(infos) if info != "none" and info[0] != "["}
    values = [[] if info == "none" else info.strip("[]").split(":") for info in infos]
    trees = [_text_tree(tree) for tree in fields]
    model = _model(
        header | {"average_output": "average_output" in header},
        header["feature_names"].split(" "),
        trees,
        [list(map(float, some)) for some in values],
        coded | set(map(int, named[1].split(",") if named else ())),
        json.loads(categories[1]) if categories else None,
    )
    if model.classes and parameters:
        _refuse_stopping_early(trees, len(model.bases), parameters)
    return model


def read_lightgbm_dump(dump: Mapping[str, Any]) -> Model:
    infos = [dump["feature_infos"].get(name) for name in dump["feature_names"]]
    values = [
        info["values"] or [info["min_value"], info["max_value"]] if info else [] for info in infos
    ]
    coded = {at for at, info in enumerate(infos) if info and info["values"]}
    trees = [_dumped_tree(tree["tree_structure"]) for tree in dump["tree_info"]]
    return _model(dump, dump["feature_names"], trees, values, coded, dump.get("pandas_categorical"))


def _model(
    header: Mapping[str, Any],
    names: Sequence[str],
    trees: list[FittedTree],
    values: list[list[float]],
    coded: set[int],
    categories: list[list[Any]] | None,
) -> Model:
    objective, *details = header.get("objective", "custom").split(" ")
    settings = dict(part.partition(":")[::2] for part in details)
    n_scores, is_known = int(header["num_tree_per_iteration"]), objective in _OUTPUTS
    # A raw score is one number, so rules cannot give several.
    if settings.keys() - {"sigmoid", "num_class"} if is_known else n_scores > 1:
        others = "".join(f" with {name}" for name in settings.keys() - {"sigmoid", "num_class"})
        raise refusal(f"LightGBM's objective {objective}{others.replace('sqrt', 'reg_sqrt')}")
    output = _OUTPUTS.get(objective, RawScore.NUMBER)
    factor = float(settings.get("sigmoid", 1)) if is_known else 1.0
    if header["average_output"] and is_known:
        factor /= len(trees) // n_scores
    thresholds: list[set[float]] = [set() for _ in names]
    for split in (split for tree in trees for split in tree.splits.values()):
        thresholds[split.feature].add(split.threshold)
    seen = [_info(some, at in coded, bool(thresholds[at])) for at, some in enumerate(values)]
    flags = (at for at, info in enumerate(seen) if info.ends == (0, 1) and not info.is_coded)
    is_numbered = list(names) == [f"Column_{at}" for at in range(len(names))]
    return Model(
        trees=[tree.times(factor, at % n_scores) for at, tree in enumerate(trees)],
        bases=[0.0] * n_scores,
        output=output,
        classes=tuple(range(max(n_scores, 2))) if output is RawScore.LOG_ODDS else (),
        n_features=len(names),
        names=None if is_numbered else names,
        preprocess=_with_tiny_as_zero,
        as_code=np.trunc,
        categories=partial(placed, categories or [], seen),
        for_rows=_for_rows,
        ambiguity=_WHOLE_NUMBERS if is_numbered and _were_rounded(seen) else None,
        # LightGBM saves no types. A boolean ranges from 0 to 1, and can be split only at zero or
        # by whether it is missing.
        booleans=frozenset(at for at in flags if thresholds[at] - {math.inf} == {_ZERO}),
        least_log_odds=_LEAST_LOG_ODDS,
        raw_objective=None if is_known else objective,
        sum_per_decision=factor,
        curves=[logistic(1, 0)] * n_scores if objective == "multiclassova" else (),
        is_normalised=objective != "multiclassova",
    )


def _info(values: list[float], is_coded: bool, is_used: bool) -> FeatureInfo:
    """Among codes, -1 stands for the missing and the rare values."""
    values = [value for value in values if value >= 0 or not is_coded]
    return FeatureInfo((min(values), max(values)) if values else (), is_coded, is_used)


def _were_rounded(seen: list[FeatureInfo]) -> bool:
    """Whether the values look like large whole numbers that were rounded to 4-byte floats."""
    ends = np.array([end for feature in seen for end in feature.ends])
    is_large = any(abs(x) > LARGEST_EXACT_FLOAT for one in seen if one.is_used for x in one.ends)
    return is_large and bool((in_four_bytes(ends.round()) == ends).all())


def _for_rows(model: Model, rows: Any) -> Model:
    """It takes a sparse matrix as it is. An array of whole numbers becomes 4-byte floats."""
    if hasattr(rows, "tocsr"):
        return replace(model, preprocess=np.asarray if rows.dtype.kind == "f" else in_four_bytes)
    if isinstance(rows, np.ndarray) and rows.dtype.kind in "iu":
        return replace(model, preprocess=lambda values: _with_tiny_as_zero(in_four_bytes(values)))
    return model


def _refuse_stopping_early(
    trees: list[FittedTree], n_scores: int, parameters: Mapping[str, Any]
) -> None:
    """With pred_early_stop it leaves out a row's later trees, once a class leads by a margin.

    Points always add up every tree, so they are the same only if no row can reach that margin.
    """
    if str(parameters.get("pred_early_stop")).lower() not in ("true", "+"):
        return
    every = int(parameters.get("pred_early_stop_freq", 10))
    margin = float(parameters.get("pred_early_stop_margin", 10))
    ends = np.array([(min(tree.leaves.values()), max(tree.leaves.values())) for tree in trees])
    # The least and greatest score of each class after each round at which it may stop.
    sums = ends.reshape(-1, n_scores, 2).cumsum(axis=0)[every - 1 : -1 : every]
    leads = 2 * np.abs(sums) if n_scores == 1 else np.ptp(sums, axis=(1, 2))
    if (leads > margin).any():
        raise refusal(
            "A LightGBM model whose pred_early_stop leaves out trees for some rows",
            "That only saves time. Call set_params(pred_early_stop=False), and import it then.",
        )


def _with_tiny_as_zero(values: Floats) -> Floats:
    return np.where(np.abs(values) <= _ZERO, 0.0, values)


def _split(
    feature: int, children: Sequence[int], limit: float, missing_type: str, default_left: bool
) -> NodeSplit:
    # If training had no missing value, it is read as zero.
    missing_goes_left = limit >= 0 if missing_type == "None" else default_left
    sentinel = (-_ZERO, _ZERO) if missing_type == "Zero" else None
    return NodeSplit(feature, children[0], children[1], missing_goes_left, limit, sentinel=sentinel)


def _text_tree(fields: Mapping[str, str]) -> FittedTree:
    if fields.get("is_linear") == "1":
        raise refusal("LightGBM's linear_tree")

    def listed(name: str, kind: type = int) -> list[Any]:
        return list(map(kind, fields.get(name, "").split()))

    values, splits = listed("leaf_value", float), {}
    starts, words = listed("cat_boundaries"), listed("cat_threshold")
    names = ("split_feature", "decision_type", "left_child", "right_child")
    nodes = zip(listed("threshold", float), *map(listed, names), strict=True)
    for at, (limit, feature, flags, left, right) in enumerate(nodes):
        if flags & _IS_CATEGORICAL:
            codes = codes_in(words[starts[int(limit)] : starts[int(limit) + 1]])
            splits[at] = NodeSplit(feature, left, right, False, codes=codes)
        else:
            missing_type, default_left = _MISSING_TYPES[flags >> 2], bool(flags & _DEFAULT_LEFT)
            limit = sys.float_info.max if limit == _HUGE else limit
            splits[at] = _split(feature, (left, right), limit, missing_type, default_left)
    # A child that is a leaf has the complement of its number.
    return FittedTree(splits, {~at if splits else 0: value for at, value in enumerate(values)})


def _dumped_tree(root: Mapping[str, Any]) -> FittedTree:
    nodes, splits, leaves = [root], {}, {}
    for at, node in enumerate(nodes):
        if "leaf_coeff" in node:
            raise refusal("LightGBM's linear_tree")
        if "leaf_value" in node:
            leaves[at] = node["leaf_value"]
            continue
        children, feature = (len(nodes), len(nodes) + 1), node["split_feature"]
        nodes += [node["left_child"], node["right_child"]]
        if node["decision_type"] == "==":
            codes = frozenset(map(int, str(node["threshold"]).split("||")))
            splits[at] = NodeSplit(feature, *children, False, codes=codes)
        else:
            limit, missing_type = float(node["threshold"]), node["missing_type"]
            limit = math.inf if limit == _HUGE else limit
            splits[at] = _split(feature, children, limit, missing_type, node["default_left"])
    return FittedTree(splits, leaves)
