"""Random tables, and random pipelines and boosters that fit them."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectFromModel, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

N_ROWS = 600
TEXTS = ["a", "B", "it's", "café", " a", "b ", "", "NA", "7", "true"]
AMOUNTS = ("float64", "float64", "float32", "float32", "int64", "int16", "Int64", "Float32")
FLAGS = ("bool", "boolean")
CODES = ("none", "nan", "str", "code", "float code")
CATEGORICALS = ("category", "whole category", "ordered")


def column(random, kind, has_gaps):
    """The cells, and each one's effect on the target."""
    generator = np.random.default_rng(random.getrandbits(32))
    if kind in AMOUNTS:
        effect = generator.normal(size=N_ROWS)
        values = effect * random.choice([1, 7, 300]) + random.choice([0, 0, 40])
        values = values.round(0 if "nt" in kind else random.choice([0, 1, 2, 12]))
        cells = pd.Series(values * (generator.random(N_ROWS) < random.choice([1, 0.6])))
        cells = cells.astype(kind)
    else:
        is_text = kind in ("none", "nan", "str", "category", "ordered")
        levels = random.sample(TEXTS if is_text else [0, 1, 2, 3, 5, 10, 41], random.randint(2, 6))
        levels = [False, True] if kind in FLAGS else levels
        shares = generator.random(len(levels)) + 0.05
        picks = generator.choice(len(levels), N_ROWS, p=shares / shares.sum())
        effect = generator.normal(size=len(levels))[picks]
        dtype = {"none": object, "nan": object, "code": "int64", "float code": "float64"}
        dtype |= dict.fromkeys(CATEGORICALS, pd.CategoricalDtype(levels, kind == "ordered"))
        cells = pd.Series([levels[at] for at in picks], dtype=dtype.get(kind, kind))
    if has_gaps and kind not in ("int64", "int16", "bool", "code") and random.random() < 0.6:
        gaps = generator.random(N_ROWS) < 0.15
        cells[gaps], effect[gaps] = None if kind == "none" else np.nan, random.uniform(-2, 2)
    return cells, effect


def table(random, kinds, has_gaps=True):
    """The rows, and a target: a number, or two or three classes."""
    made = {f"{kind} {at}": column(random, kind, has_gaps) for at, kind in enumerate(kinds)}
    frame = pd.DataFrame({name.replace(" ", "_"): cells for name, (cells, _) in made.items()})
    noise = np.random.default_rng(random.getrandbits(32)).normal(size=N_ROWS)
    signal = sum(effect for _, effect in made.values()) + noise / 2
    n_classes = random.choice([0, 2, 2, 3])
    target = pd.qcut(signal, n_classes, labels=False) if n_classes else np.exp(signal / 3) * 50
    return frame, target


def lightgbm(random, target):
    options = {"n_estimators": random.randint(1, 12), "num_leaves": random.randint(2, 12)}
    options |= {"verbose": -1, "n_jobs": 1, "min_child_samples": 5, "min_data_per_group": 5}
    options |= random.choice(
        [
            {},
            {"zero_as_missing": True},
            {"use_missing": False},
            {"boosting_type": "dart"},
            {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        ]
    )
    if target.dtype.kind == "f":
        return LGBMRegressor(objective=random.choice(["l2", "l1", "poisson"]), **options)
    is_softmax = target.max() == 1 and random.random() < 0.2
    return LGBMClassifier(
        **options, **{"objective": "multiclass", "num_class": 2} if is_softmax else {}
    )


def xgboost(random, target, markers=(np.nan, np.nan, 0)):
    options = {"n_estimators": random.randint(1, 12), "max_depth": random.randint(1, 4)}
    options |= {"n_jobs": 1, "enable_categorical": True, "missing": random.choice(markers)}
    options |= random.choice(
        [
            {},
            {"booster": "dart", "rate_drop": 0.3},
            {"num_parallel_tree": 2, "subsample": 0.7},
            {"tree_method": "approx", "max_cat_to_onehot": 1},
        ]
    )
    if target.dtype.kind == "f":
        return XGBRegressor(objective=random.choice(["reg:squarederror", "reg:gamma"]), **options)
    return XGBClassifier(**options)


def histogram(random, target):
    kind = "Regressor" if target.dtype.kind == "f" else "Classifier"
    model = getattr(ensemble, f"HistGradientBoosting{kind}")
    return model(max_iter=random.randint(1, 8), max_leaf_nodes=8, random_state=0)


def forest(random, target):
    kind = "Regressor" if target.dtype.kind == "f" else "Classifier"
    if random.random() < 0.3:
        return getattr(tree, f"DecisionTree{kind}")(max_depth=random.randint(1, 7), random_state=0)
    model = getattr(ensemble, random.choice(["RandomForest", "ExtraTrees"]) + kind)
    return model(random.randint(1, 8), max_depth=random.randint(2, 6), random_state=0)


def boosting(random, target):
    kind = "Regressor" if target.dtype.kind == "f" else "Classifier"
    model = getattr(ensemble, f"GradientBoosting{kind}")
    return model(n_estimators=random.randint(1, 10), random_state=0)


def scaler(random, is_sparse=False):
    return random.choice(
        [
            preprocessing.StandardScaler(with_mean=not is_sparse),
            preprocessing.RobustScaler(with_centering=not is_sparse),
            preprocessing.MaxAbsScaler(),
            *[preprocessing.MinMaxScaler(clip=random.random() < 0.5)] * (not is_sparse),
        ]
    )


def encoder(random, is_dense):
    dtype = random.choice([np.float64, np.float32])
    if random.random() < 0.4:
        unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        return preprocessing.OrdinalEncoder(dtype=dtype, encoded_missing_value=-2, **unknown)
    return preprocessing.OneHotEncoder(
        dtype=dtype,
        sparse_output=not is_dense,
        drop=random.choice([None, "first", "if_binary"]),
        min_frequency=random.choice([None, 40]),
        handle_unknown=random.choice(["ignore", "infrequent_if_exist"]),
    )


def pipeline(random):
    amounts = random.choices(AMOUNTS, k=random.randint(1, 3))
    amounts += random.choices(FLAGS, k=random.randint(0, 1))
    codes = random.choices([*CODES, "category", "whole category"], k=random.randint(0, 3))
    frame, target = table(random, amounts + codes)
    last = random.choice([lightgbm, xgboost, xgboost, histogram, forest, boosting])
    gives_frames = random.random() < 0.2
    is_dense = gives_frames or last in (histogram, forest) or random.random() < 0.5
    first = []
    if last is boosting or random.random() < 0.5:
        strategy = random.choice(["mean", "median", "most_frequent", "constant"])
        flags = {name: random.random() < 0.3 for name in ("add_indicator", "keep_empty_features")}
        first.append(SimpleImputer(strategy=strategy, **flags))
    # The estimators do not take what a ColumnTransformer makes of pandas' own number types.
    if (
        random.random() < 0.7
        or not (first or all(kind.islower() for kind in amounts))
        or "boolean" in amounts
    ):
        first.append(scaler(random))
    parts = [(make_pipeline(*first) if first else "passthrough", list(frame)[: len(amounts)])]
    for name in list(frame)[len(amounts) :]:
        steps = [SimpleImputer(strategy=random.choice(["most_frequent", "constant"]))]
        steps = steps * (random.random() < 0.4)
        parts.append((make_pipeline(*steps, encoder(random, is_dense)), [name]))
    random.shuffle(parts)
    steps = [make_column_transformer(*parts, sparse_threshold=0 if is_dense else 1)]
    if random.random() < 0.25:
        steps.append(scaler(random, is_sparse=not is_dense))
    model = make_pipeline(*steps, last(random, target))
    return model.set_output(transform="pandas") if gives_frames else model, frame, target, {}


def native(random):
    """A library that reads the categories of a data frame by itself."""
    last = random.choice([lightgbm, lightgbm, xgboost, xgboost, histogram])
    kinds = random.choices([*AMOUNTS, *FLAGS, *CATEGORICALS * 2, "code", "float code"], k=4)
    frame, target = table(random, kinds)
    options = {}
    if last is lightgbm and random.random() < 0.4:
        named = [name for name in frame if "code" in name or "category" in name]
        options["categorical_feature"] = [name for name in named if random.random() < 0.7]
    return last(random, target), frame, target, options


def plain(random):
    """Numbers alone, in an array, and perhaps a scaler."""
    last = random.choice([lightgbm, xgboost, histogram, forest, boosting])
    dtype = random.choice(["float64", "float32", "int64"])
    frame, target = table(random, [dtype] * random.randint(1, 4), has_gaps=last is not boosting)
    steps = [scaler(random)] * (random.random() < 0.7)
    return make_pipeline(*steps, last(random, target)), frame.to_numpy(copy=True), target, {}


def halved(rows):
    return rows / 2 - 1


def column_step(random, is_dense, takes_gaps):
    """Some steps that map each column by itself. They may have no result for some values."""
    encode = random.choice(["ordinal", "onehot-dense" if is_dense else "onehot"])
    strategy = random.choice(["uniform", "quantile", "kmeans"])
    bins = preprocessing.KBinsDiscretizer(random.randint(2, 7), encode="ordinal", strategy=strategy)
    shape = random.choice(["uniform", "normal"])
    functions = [np.tanh, np.negative, np.floor, np.cbrt, halved]
    fills = [SimpleImputer(keep_empty_features=True)]
    return random.choice(
        [
            [preprocessing.PowerTransformer(standardize=random.random() < 0.7)],
            [preprocessing.QuantileTransformer(n_quantiles=50, output_distribution=shape)],
            [preprocessing.FunctionTransformer(random.choice(functions))],
            [preprocessing.FunctionTransformer(np.sqrt), *fills * (not takes_gaps)],
            [preprocessing.FunctionTransformer(np.sqrt), *fills, bins],
            [*fills, preprocessing.Binarizer(threshold=random.choice([0, 0.7]))],
            [*fills, clone(bins).set_params(encode=encode)],
            [*fills, preprocessing.FunctionTransformer(np.negative), bins],
            [*fills, bins, random.choice([encoder(random, is_dense), target_encoder()])],
        ]
    )


def target_encoder():
    return preprocessing.TargetEncoder(cv=2)


def stepped(random):
    """A pipeline of steps that bend, bin and select columns, perhaps inside a wrapper."""
    amounts = random.choices(["float64", "float32", "int64"], k=random.randint(2, 4))
    codes = random.choices(["nan", "str", "code"], k=random.randint(0, 2))
    frame, target = table(random, amounts + codes)
    last = random.choice([lightgbm, xgboost, histogram, forest, boosting])
    is_dense = last is not xgboost or random.random() < 0.5
    takes_gaps, names = last is not boosting, list(frame)
    parts = []
    for some in names[:1], names[1 : len(amounts)]:
        first = [SimpleImputer()] * (not takes_gaps) + [scaler(random)] * (random.random() < 0.3)
        parts.append((make_pipeline(*first, *column_step(random, is_dense, takes_gaps)), some))
    parts += [(target_encoder(), names[len(amounts) :])] * bool(codes)
    steps = [make_column_transformer(*parts, sparse_threshold=0 if is_dense else 1)]
    if random.random() < 0.4:
        chooser = tree.DecisionTreeRegressor(max_depth=4, random_state=0)
        selectors = [VarianceThreshold(), SelectFromModel(chooser, threshold="median")]
        steps.append(random.choice(selectors[: 1 + is_dense]))
    model = make_pipeline(*steps, last(random, target))
    wrappers = [model, GridSearchCV(model, {}, cv=2)]
    if target.dtype.kind != "f" and target.max() == 1:
        threshold, label = random.choice([0.2, 0.35, 0.7]), random.choice([0, 1])
        wrappers.append(FixedThresholdClassifier(model, threshold=threshold, pos_label=label))
        wrappers.append(TunedThresholdClassifierCV(model, cv=2, thresholds=20))
    return random.choice(wrappers), frame, target, {}


def linear_estimator(random, target):
    if target.dtype.kind != "f":
        return linear_model.LogisticRegression(C=random.choice([0.1, 1]), max_iter=30)
    kinds = ("LinearRegression", "Ridge", "Lasso", "PoissonRegressor", "GammaRegressor")
    return getattr(linear_model, random.choice(kinds))()


def linear(random, last=linear_estimator, needs_classes=False):
    """A linear model of scaled, binned and encoded columns."""
    amounts = random.choices(["float64", "float32", "int64"], k=random.randint(2, 4))
    codes = random.choices(["nan", "str", "code"], k=random.randint(0, 2))
    frame, target = table(random, amounts + codes)
    while needs_classes and target.dtype.kind == "f":
        frame, target = table(random, amounts + codes)
    parts = []
    for name in list(frame)[: len(amounts)]:
        fill = SimpleImputer(add_indicator=random.random() < 0.3)
        steps = random.choice(
            [
                [fill, scaler(random)],
                [scaler(random), SimpleImputer(strategy="constant")],
                [SimpleImputer(), preprocessing.FunctionTransformer(halved), scaler(random)],
                [SimpleImputer(), preprocessing.KBinsDiscretizer(random.randint(2, 6))],
                [SimpleImputer(), preprocessing.Binarizer()],
            ]
        )
        parts.append((make_pipeline(*steps), [name]))
    for name in list(frame)[len(amounts) :]:
        parts.append((random.choice([encoder(random, False), target_encoder()]), [name]))
    steps = make_column_transformer(*parts, sparse_threshold=0)
    return make_pipeline(steps, last(random, target)), frame, target, {}


def calibrated(random):
    """Any classifier in a CalibratedClassifierCV, around a pipeline or at its end."""
    last = random.choice(
        [linear_estimator, lambda *_: svm.LinearSVC(), lightgbm, xgboost, histogram, forest]
    )
    model, frame, target, _ = linear(random, last, needs_classes=True)
    methods = ["sigmoid", "isotonic", "temperature"][: 2 if last in (forest, xgboost) else 3]
    options = {"method": random.choice(methods), "cv": 2, "ensemble": random.random() < 0.6}
    if (form := random.random()) < 0.3:
        model = make_pipeline(model[0], CalibratedClassifierCV(model[1], **options))
    elif form < 0.5:
        frozen = FrozenEstimator(model.fit(frame[:300], target[:300]))
        model = CalibratedClassifierCV(frozen, method=options["method"])
    else:
        model = CalibratedClassifierCV(model, **options)
    if target.max() == 1 and random.random() < 0.3:
        model = FixedThresholdClassifier(model, threshold=0.35, pos_label=random.choice([0, 1]))
    return model, frame, target, {}


def catboost(random):
    library = pytest.importorskip("catboost")
    amounts = random.choices(["float64", "float32", "int64", "bool"], k=random.randint(1, 3))
    frame, target = table(random, amounts + random.choices(["str", "code"], k=random.randint(0, 2)))
    texts = list(frame)[len(amounts) :]
    frame = frame.fillna({name: "none" for name in texts if "str" in name})
    options = {"iterations": random.randint(1, 8), "depth": random.randint(1, 4), "verbose": 0}
    options |= {"thread_count": 1, "allow_writing_files": False, "cat_features": texts}
    options |= {
        "nan_mode": random.choice(["Min", "Max"]),
        "one_hot_max_size": random.choice([2, 9]),
    }
    options["grow_policy"] = random.choice(["SymmetricTree", "Depthwise", "Lossguide"])
    if target.dtype.kind == "f":
        loss = random.choice(["RMSE", "MAE", "Tweedie:variance_power=1.5"])
        return library.CatBoostRegressor(loss_function=loss, **options), frame, target, {}
    loss = random.choice(["MultiClass", "MultiClassOneVsAll" if target.max() > 1 else "Logloss"])
    return library.CatBoostClassifier(loss_function=loss, **options), frame, target, {}


def explainable(random):
    library = pytest.importorskip("interpret.glassbox")
    kinds = ["float64", "float32", "int64", "bool", "nan", "str", "category", "whole category"]
    frame, target = table(random, random.choices(kinds, k=random.randint(2, 4)))
    options = {"max_bins": 12, "max_interaction_bins": 6, "max_rounds": 10, "outer_bags": 1}
    options |= {"n_jobs": 1, "smoothing_rounds": 2, "interaction_smoothing_rounds": 2}
    options["interactions"] = random.randint(0, 2)
    if target.dtype.kind != "f":
        return library.ExplainableBoostingClassifier(**options), frame, target, {}
    objective = random.choice(["rmse", "poisson_deviance"])
    return library.ExplainableBoostingRegressor(objective=objective, **options), frame, target, {}
