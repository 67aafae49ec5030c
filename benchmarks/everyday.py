"""Time on everyday tables, as a ratio to a peer in the same run. Name sections, or none for all."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import rulegen
from benchmarks import suite
from benchmarks.timing import beside, in_turns, run_sections, running
from benchmarks.workloads import for_lightgbm

_ROOT = Path(__file__).parents[1]
_LAST_RELEASE = "3f2fee2"
_METHODS: dict[str, dict[str, Any]] = {
    "Default": {},
    "Points": {"policy": "points"},
    **{f"`{name}`": {"algorithm": name} for name in ("id3", "c45", "c50", "cart", "chaid")},
}


def fits(tables: Sequence[str]) -> None:
    """CPU time over LightGBM's, which gets a pandas frame whose text is already categories."""
    from lightgbm import LGBMClassifier

    suite.print_header("Table", "LightGBM, s", *_METHODS)
    ratios = []
    for name in tables:
        frame = suite.table(name)
        theirs, *ours = in_turns(
            partial(LGBMClassifier(verbose=-1).fit, *for_lightgbm(frame)),
            *(partial(rulegen.fit, frame, frame.columns[-1], **way) for way in _METHODS.values()),
            repeats=9,
            clock=time.process_time,
        )
        ratios.append([seconds / theirs for seconds in ours])
        suite.print_row(name, theirs, *ratios[-1])
    suite.print_row("Geometric mean", "", *map(geometric_mean, zip(*ratios, strict=True)))


def command() -> None:
    """Both run in this environment, with their byte code ready, as after an installation."""
    with tempfile.TemporaryDirectory() as folder:
        released, cache = Path(folder, "released"), Path(folder, "cache")
        source = f"git+{_ROOT.as_uri()}@{_LAST_RELEASE}"
        install = ["pip", "install", "--quiet", "--no-deps", "--target", str(released), source]
        subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)

        def fit_with(source: Path) -> Callable[[], object]:
            compileall.compile_dir(source / "rulegen", quiet=1)
            paths = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(cache / source.name)}
            return running(
                *(sys.executable, "-P", "-m", "rulegen", "fit"),
                *(str(_ROOT / "examples" / "loans-synthetic.csv"), "--target", "status"),
                environment=os.environ | paths,
            )

        fits = fit_with(_ROOT), fit_with(released)
        empty_cache = partial(shutil.rmtree, cache, ignore_errors=True)
        _, ours, theirs = in_turns(empty_cache, *fits, repeats=3)
        beside("The first `rulegen fit` of the example", ours, "rulegen 0.2.0", theirs)
        ours, theirs = in_turns(*fits, repeats=21)
        beside("A later one", ours, "rulegen 0.2.0", theirs)


def one_row() -> None:
    """scikit-learn's row is already one-hot."""
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    for name in ("telco-churn", "letter"):
        frame = suite.table(name)
        rules = rulegen.fit(frame, frame.columns[-1])
        inputs, labels = suite.one_hot(frame)
        encoded = pd.DataFrame(inputs).add_prefix("x")
        tree = DecisionTreeClassifier(random_state=0).fit(encoded, labels)
        rows = range(0, frame.height, frame.height // 200)
        calls = {
            "data frame": (rules.predict, [frame[row].to_pandas() for row in rows]),
            "dict": (rules.predict, [frame[row].to_dicts() for row in rows]),
            "peer": (tree.predict, [encoded.iloc[[row]] for row in rows]),
        }
        *ours, theirs = in_turns(*(lambda call=call: list(map(*call)) for call in calls.values()))
        for form, seconds in zip(calls, ours, strict=False):
            work = f"`predict` with {len(rules.rules)} rules, one row as a {form}"
            each = 1e6 / len(rows)
            beside(work, seconds * each, "scikit-learn's tree", theirs * each, "µs")


SECTIONS = {
    "command": command,
    "row": one_row,
    "business": lambda: fits(suite.business_names()),
    "second": lambda: fits(suite.names("second")),
}

if __name__ == "__main__":
    run_sections(SECTIONS)
