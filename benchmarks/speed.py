"""Time as a ratio to a peer in the same run, with compiled code cached."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np
import polars.selectors as selectors
from sklearn.tree import DecisionTreeClassifier

import rulegen
from benchmarks import suite
from benchmarks.suite import print_header, print_row

REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    work()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def main() -> None:
    adult = suite.table("adult")
    one_hot = adult.drop("income").to_dummies(selectors.string()).to_numpy().astype(np.float32)
    labels = adult["income"].rank("dense").to_numpy()
    peer = seconds(lambda: DecisionTreeClassifier(random_state=0).fit(one_hot, labels))
    print_header("adult, from a data frame", "seconds", "ratio to scikit-learn")
    print_row("scikit-learn's tree, already one-hot", peer, 1.0)
    work = {
        "C4.5 tree": lambda: rulegen.grow(adult, "income", algorithm="c45"),
        "C4.5 tree and rules": lambda: rulegen.fit(adult, "income", algorithm="c45"),
    }
    for name, learn in work.items():
        ours = seconds(learn)
        print_row(name, ours, ours / peer)


if __name__ == "__main__":
    main()
