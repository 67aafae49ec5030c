"""What the benchmarks of time and memory share."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from statistics import median
from typing import TypeVar

import polars as pl

from benchmarks.suite import print_header, print_row

T = TypeVar("T")
Clock = Callable[[], float]

# After LightGBM returns, its OpenMP threads spin for about 10 ms while they wait for more work.
# That CPU time would count against whatever is timed next. After this pause, it counts for neither.
_SECONDS_TO_SETTLE = 0.05

_PEAK = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"


def main_table(n_rows: int) -> pl.DataFrame:
    from sklearn.datasets import make_classification

    inputs, labels = make_classification(n_rows, 20, n_informative=10, flip_y=0.05, random_state=0)
    return pl.DataFrame(inputs.round(4)).with_columns(y=labels)


def timed(work: Callable[[], T], clock: Clock = time.perf_counter) -> tuple[T, float]:
    if clock is time.process_time:
        time.sleep(_SECONDS_TO_SETTLE)
    start = clock()
    return work(), clock() - start


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median, so that a first run that loads compiled code does not count."""
    return in_turns(work, repeats=repeats)[0]


def in_turns(
    *works: Callable[[], object], repeats: int = 15, clock: Clock = time.perf_counter
) -> list[float]:
    """Each one's median. Taking turns lets a slow spell of the machine fall on all alike."""
    rounds = [[timed(work, clock)[1] for work in works] for _ in range(repeats)]
    return [median(durations) for durations in zip(*rounds, strict=True)]


def running(*command: str, environment: Mapping[str, str] | None = None) -> Callable[[], object]:
    return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)


def peak_megabytes(script: str) -> tuple[float, list[str]]:
    """Of a new Linux process, and the words that it printed."""
    *printed, peak = subprocess.check_output(
        [sys.executable, "-c", script + _PEAK], text=True
    ).split()
    return int(peak) * 1024 / 1e6, printed


def beside(work: str, ours: float, peer: str, theirs: float, unit: str = "s") -> None:
    print_row(work, f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{ours / theirs:.3g}")


def run_sections(sections: Mapping[str, Callable[[], None]]) -> None:
    print_header("Work", "rulegen", "Beside", "That", "Ratio")
    for name in sys.argv[1:] or sections:
        sections[name]()
