"""LightGBM's saved text, and the JSON of its dump_model. Neither needs the library."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rulegen.load.models.model import FittedTree, Model, Output, Split, refusal
from rulegen.support.arrays import Floats

# It takes every value up to this size for zero.
_ZERO = float(np.float32(1e-35))
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_MISSING_TYPES = ("None", "Zero", "NaN")
_OUTPUTS = {
    **dict.fromkeys(["binary", "multiclass"], Output.LOG_ODDS),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], Output.LOG_OF_NUMBER),
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape"], Output.NUMBER
    ),
}


def read_lightgbm_text(text: str) -> Model:
    body, found, ending = text.replace("\r\n", "\n").partition("\nend of trees")
    if not found:
        raise ValueError("it ends before its last tree")
    header, *trees = (
        {key: value for key, _, value in (line.partition("=") for line in part.split("\n"))}
        for part in body.split("\nTree=")
    )
    categories = re.search(r"^pandas_categorical:(.*)", ending, re.MULTILINE)
    named = re.search(r"^\[categorical_feature: ([0-9,]+)\]", ending, re.MULTILINE)
    infos = header["feature_infos"].split(" ")
    coded = {at for at, info in enumerate(infos) if info != "none" and info[0] != "["}
    return _model(
        header | {"average_output": "average_output" in header},
        header["feature_names"].split(" "),
        [_text_tree(fields) for fields in trees],
        coded | set(map(int, named[1].split(",") if named else ())),
        json.loads(categories[1]) if categories else None,
    )


def read_lightgbm_dump(dump: Mapping[str, Any]) -> Model:
    names, infos = dump["feature_names"], dump["feature_infos"]
    coded = {at for at, name in enumerate(names) if infos.get(name, {}).get("values")}
    trees = [_dumped_tree(tree["tree_structure"]) for tree in dump["tree_info"]]
    return _model(dump, names, trees, coded, dump.get("pandas_categorical"))


def _model(
    header: Mapping[str, Any],
    names: Sequence[str],
    trees: list[FittedTree],
    coded: set[int],
    categories: list[list[Any]] | None,
) -> Model:
    objective, *details = header.get("objective", "custom").split(" ")
    if objective not in _OUTPUTS or "sqrt" in details:
        raise refusal(f"LightGBM's objective {objective}{' with reg_sqrt' * ('sqrt' in details)}")
    if categories and len(categories) != len(coded):
        raise refusal(
            "A LightGBM model that does not tell which columns were pandas categories",
            "That happens with ordered categories, and with some that are constant.",
        )
    n_scores, output = int(header["num_tree_per_iteration"]), _OUTPUTS[objective]
    factor = float(dict(part.split(":") for part in details).get("sigmoid", 1))
    if header["average_output"]:
        factor /= len(trees) // n_scores
    is_numbered = list(names) == [f"Column_{at}" for at in range(len(names))]
    return Model(
        trees=[
            FittedTree(splits, {leaf: factor * x for leaf, x in leaves.items()}, at % n_scores)
            for at, (splits, leaves, _) in enumerate(trees)
        ],
        bases=[0.0] * n_scores,
        output=output,
        classes=tuple(range(max(n_scores, 2))) if output is Output.LOG_ODDS else (),
        n_features=len(names),
        names=None if is_numbered else names,
        as_seen=_without_dust,
        categories=dict(zip(sorted(coded), categories or (), strict=False)),
    )


def _without_dust(values: Floats) -> Floats:
    return np.where(np.abs(values) <= _ZERO, 0.0, values)


def _split(
    feature: int, children: Sequence[int], limit: float, missing_type: str, default_left: bool
) -> Split:
    # If training had no missing value, it is read as zero.
    missing_goes_left = limit >= 0 if missing_type == "None" else default_left
    gap = (0.0, 0.0) if missing_type == "Zero" else None
    return Split(feature, children[0], children[1], missing_goes_left, limit, gap=gap)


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
            bits = np.array(words[starts[int(limit)] : starts[int(limit) + 1]], dtype="<u4")
            codes = np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))
            splits[at] = Split(feature, left, right, False, codes=frozenset(codes.tolist()))
        else:
            missing_type, default_left = _MISSING_TYPES[flags >> 2], bool(flags & _DEFAULT_LEFT)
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
            splits[at] = Split(feature, *children, False, codes=codes)
        else:
            limit, missing_type = float(node["threshold"]), node["missing_type"]
            splits[at] = _split(feature, children, limit, missing_type, node["default_left"])
    return FittedTree(splits, leaves)
