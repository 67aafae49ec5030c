"""Accuracy and size beside the peers. Name the sections to run, or none for all."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

import rulegen
from benchmarks import suite
from benchmarks.suite import geometric_mean, print_header, print_row

# The original's ten boosting rounds were measured on these, with a mean error of 15.04%.
BOOSTED_TABLES = (
    "credit-a",
    "credit-g",
    "diabetes",
    "vehicle",
    "segment",
    "soybean",
    "splice",
    "waveform",
)
SCORED_TABLES = ("credit-g", "telco-churn", "adult", "bank-marketing")


def c45_tree_shape() -> None:
    """The tree of each whole table, beside J48's."""
    j48 = pl.read_csv(suite.DATA / "j48_full.csv").rows_by_key("dataset", named=True, unique=True)
    print_header("table", "same root", "leaves", "J48 leaves", "within 10%")
    n_alike = 0
    for name in suite.names():
        frame, theirs = suite.table(name), j48[name]
        tree = rulegen.grow(frame, frame.columns[-1], algorithm="c45")
        same_root = tree.root_column == theirs["root_attribute"]
        close = 10 * abs(tree.n_leaves - theirs["leaves"]) <= theirs["leaves"]
        n_alike += same_root and close
        print_row(name, same_root, tree.n_leaves, theirs["leaves"], close)
    print(f"\nSame root and leaves within 10%: {n_alike} of {len(suite.names())}")


def beside(tool: str, tables: Sequence[str] = (), **options: Any) -> Callable[[], None]:
    def run() -> None:
        theirs, rows = suite.peer(tool), []
        measures = ("error_pct", "balanced_error_pct", "rules", "conditions")
        titles = ("error %", "balanced error %", "rules", "conditions")
        print_header("table", *(cell for title in titles for cell in (title, tool)))
        for result in suite.cross_validate(tables or suite.names(), **options):
            ours = (result.error, result.balanced_error, result.rules, result.conditions)
            peers = [theirs[result.name][measure] for measure in measures]
            rows.append([cell for pair in zip(ours, peers, strict=True) for cell in pair])
            print_row(result.name, *rows[-1])
        columns = np.array(rows).T
        print_row("mean", *map(float, columns[:4].mean(axis=1)), *map(geometric_mean, columns[4:]))

    return run


def costs() -> None:
    """A missed bad risk costs 5, and a false alarm 1. One table is a noisy measure, hence seeds."""
    print_header("seed", "mean cost", "rules", "conditions")
    for seed in range(5):
        (result,) = suite.cross_validate(["credit-g"], cost={("bad", "good"): 5}, seed=seed)
        cost = np.mean((result.actual != result.predicted) * np.where(result.actual == "bad", 5, 1))
        print_row(seed, f"{cost:.3f}", result.rules, result.conditions)


def scores() -> None:
    """Ten risk bands beside scikit-learn's tree of eleven leaves, under its better criterion."""
    from sklearn.metrics import log_loss, roc_auc_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    print_header("table", "AUC", "scikit-learn", "log loss", "scikit-learn")
    for result in suite.cross_validate(SCORED_TABLES, objective="score", max_rules=10):
        inputs, labels = suite.one_hot(suite.table(result.name))
        folds = PredefinedSplit(suite.fold_numbers(result.name))
        trees = [
            DecisionTreeClassifier(criterion=criterion, max_leaf_nodes=11, random_state=0)
            for criterion in ("gini", "entropy")
        ]
        theirs = [
            cross_val_predict(tree, inputs, labels, cv=folds, method="predict_proba")[:, 1]
            for tree in trees
        ]
        figures = (
            roc_auc_score(labels, result.probabilities),
            max(roc_auc_score(labels, risks) for risks in theirs),
            log_loss(labels, result.probabilities),
            min(log_loss(labels, risks) for risks in theirs),
        )
        print_row(result.name, *(f"{figure:.4f}" for figure in figures))


def regression(**options: Any) -> Callable[[], None]:
    def run() -> None:
        theirs = suite.peer("rpart", "peers_regression.csv")
        print_header("table", "RMSE", "rpart", "rules", "rpart")
        for result in suite.cross_validate(suite.names("regression"), task="regression", **options):
            peer = theirs[result.name]
            print_row(result.name, result.rmse, peer["rmse"], result.rules, peer["leaves"])

    return run


SECTIONS = {
    "search": beside("c50_rules"),
    "search-costs": costs,
    "search-scores": scores,
    "search-regression": regression(),
    "c45-shape": c45_tree_shape,
    "c45-tree": beside("j48", algorithm="c45", simplify="none"),
    "c45-rules": beside("j48", algorithm="c45"),
    "c50-tree": beside("c50_tree", algorithm="c50", simplify="none"),
    "c50-rules": beside("c50_rules", algorithm="c50"),
    "cart": beside("rpart", algorithm="cart"),
    "chaid": beside("rpart", algorithm="chaid"),
    "id3": beside("j48", algorithm="id3"),
    "boosting": beside("c50_tree", BOOSTED_TABLES, boost=10),
    "cart-regression": regression(algorithm="cart"),
    "chaid-regression": regression(algorithm="chaid"),
}


def main() -> None:
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}")
        SECTIONS[section]()


if __name__ == "__main__":
    main()
