"""CatBoost's JSON, which does not need the library. An object is saved as that and read back."""

import json
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rulegen.load.models.calibration import logistic
from rulegen.load.models.catboost_categories import CatBoostCategories
from rulegen.load.models.model import (
    FittedTree,
    Model,
    NodeSplit,
    ProbabilityCutOff,
    RawScore,
    check_fields,
    in_four_bytes,
    refusal,
    unknown_structure,
)
from rulegen.load.models.samples import categories_as_stored
from rulegen.load.models.wrappers import not_fitted

_NUMBERS = "RMSE MAE Quantile Huber MAPE Lq Expectile LogCosh"
_OUTPUTS = {
    **dict.fromkeys(
        ["Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"], RawScore.LOG_ODDS
    ),
    **dict.fromkeys(["Poisson", "Tweedie"], RawScore.LOG_OF_NUMBER),
    **dict.fromkeys(_NUMBERS.split(), RawScore.NUMBER),
}
_FILE = "ctr_data features_info model_info oblivious_trees trees scale_and_bias"
_FEATURES = "cat_features_hash categorical_features ctrs float_features"


def check_catboost(document: Mapping[str, Any]) -> None:
    check_fields("CatBoost", document, _FILE)
    check_fields("CatBoost", document["features_info"], _FEATURES)


def read_live_catboost(estimator: Any) -> Model:
    """Only rows can name its categories, so it is read again once there are some."""
    if not estimator.is_fitted():
        raise not_fitted(estimator)
    if estimator.get_text_feature_indices() or estimator.get_embedding_feature_indices():
        raise refusal("A CatBoost model with text features or embeddings")
    if type(estimator).__name__ == "CatBoost":
        raise refusal(
            "A plain CatBoost object",
            'Use CatBoostClassifier or CatBoostRegressor, or save it with format="json".',
        )

    def read(pool: Any) -> Model:
        with tempfile.TemporaryDirectory() as folder:
            estimator.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
            return read_catboost(json.loads(path.read_bytes()))

    def for_rows(_: Model, rows: Any) -> Model:
        from catboost import Pool

        model = read(Pool(rows, cat_features=estimator.get_cat_feature_indices()))
        return replace(
            model, categories=lambda _: categories_as_stored(model.categories(None), rows)
        )

    model = read(None)
    if not estimator.get_cat_feature_indices():
        return model
    return replace(model, for_rows=for_rows, ambiguity="CatBoost saves only hashes of categories.")


def read_catboost(document: Mapping[str, Any]) -> Model:
    info, about = document["features_info"], document["model_info"]
    loss = about["params"]["loss_function"]["type"]
    factor, bases = document["scale_and_bias"]
    bases = bases if isinstance(bases, list) else [bases]
    output = _OUTPUTS.get(loss, RawScore.NUMBER)
    if bases[1:] and output is not RawScore.LOG_ODDS:
        raise refusal(f"CatBoost's objective {loss}", "A rule has one outcome.")
    categories = CatBoostCategories(document)
    described = sorted(
        [*info.get("float_features", ()), *info.get("categorical_features", ())],
        key=lambda one: one["flat_feature_index"],
    )
    names = [one.get("feature_id") for one in described]
    tests = _tests(info, categories)
    trees = [
        FittedTree(splits, {at: factor * values[score] for at, values in leaves.items()}, score)
        for saved in document.get("oblivious_trees") or document["trees"]
        for splits, leaves in [_nodes(_nested(saved, len(bases)), tests)]
        for score in range(len(bases))
    ]
    is_one_versus_all = loss == "MultiClassOneVsAll"
    threshold = about.get("binclass_probability_threshold")
    return Model(
        trees=trees,
        bases=bases,
        output=output,
        classes=_classes(about, len(bases)) if output is RawScore.LOG_ODDS else (),
        n_features=len(described),
        names=names if all(names) and names != [*map(str, range(len(names)))] else None,
        preprocess=in_four_bytes,
        categories=lambda _: categories.texts,
        curves=[logistic(1, 0)] * len(bases) if is_one_versus_all else (),
        is_normalised=not is_one_versus_all,
        cut_off=None if threshold is None else ProbabilityCutOff(float(threshold), False),
        raw_objective=None if loss in _OUTPUTS else loss,
    )


def _classes(about: Mapping[str, Any], n_scores: int) -> tuple[Any, ...]:
    saved = about.get("class_params", {})
    names = saved.get("class_names") or range(max(n_scores, 2))
    if len(names) != max(n_scores, 2):
        raise refusal("A CatBoost model with a class that no training row had")
    return tuple(map(float, names) if saved.get("class_label_type") == "Float" else names)


def _tests(info: Mapping[str, Any], categories: CatBoostCategories) -> Callable[[Any], NodeSplit]:
    """This gives a split without its children. Rows go right where its condition holds."""
    floats = info.get("float_features", ())
    # A split's index counts the borders of all numbers, then the tested categories, then the CTRs'.
    n_before = sum(len(one.get("borders") or ()) for one in floats)
    n_before += sum(len(one.get("values", ())) for one in info.get("categorical_features", ()))
    ctrs = [at for at, ctr in enumerate(info.get("ctrs", ())) for _ in ctr["borders"]]

    def test(split: Mapping[str, Any]) -> NodeSplit:
        match split["split_type"]:
            case "FloatFeature":
                feature = floats[split["float_feature_index"]]
                is_low = feature["nan_value_treatment"] != "AsTrue"
                border = float(np.float32(split["border"]))
                return NodeSplit(feature["flat_feature_index"], 0, 1, is_low, border)
            case "OneHotFeature":
                column = split["cat_feature_index"]
                codes = categories.equal_to(column, split["value"])
                return NodeSplit(categories.inputs[column], 1, 0, False, codes=codes)
            case "OnlineCtr":
                at, codes, unseen = categories.above(
                    ctrs[split["split_index"] - n_before], split["border"]
                )
                return NodeSplit(at, 1, 0, unseen, codes=codes)
        raise unknown_structure("CatBoost", f"a split of the type {split['split_type']}")

    known: dict[int, NodeSplit] = {}

    def remembered(split: Mapping[str, Any]) -> NodeSplit:
        if (index := split["split_index"]) not in known:
            known[index] = test(split)
        return known[index]

    return remembered


def _nested(tree: Mapping[str, Any], n_scores: int) -> Mapping[str, Any]:
    """A symmetric tree in the form of any other. Its first split is the lowest bit of a leaf."""
    if "leaf_values" not in tree:
        return tree
    values, splits = tree["leaf_values"], tree["splits"] or ()
    if len(values) != n_scores * 2 ** len(splits):
        raise ValueError(f"a tree of {len(splits)} splits has {len(values)} values")
    nodes = [{"value": values[at : at + n_scores]} for at in range(0, len(values), n_scores)]
    for split in splits:
        pairs = zip(nodes[::2], nodes[1::2], strict=True)
        nodes = [{"split": split, "left": left, "right": right} for left, right in pairs]
    return nodes[0]


def _nodes(
    root: Mapping[str, Any], test_of: Callable[[Any], NodeSplit]
) -> tuple[dict[int, NodeSplit], dict[int, list[float]]]:
    nodes, splits, leaves = [root], {}, {}
    for at, node in enumerate(nodes):
        if "value" in node:
            leaves[at] = node["value"] if isinstance(node["value"], list) else [node["value"]]
            continue
        test = test_of(node["split"])
        splits[at] = test._replace(left=len(nodes) + test.left, right=len(nodes) + test.right)
        nodes += [node["left"], node["right"]]
    return splits, leaves
