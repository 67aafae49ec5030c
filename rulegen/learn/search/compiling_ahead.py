"""Compiling the search's last loops in a second process, while this one compiles its first.

numba compiles one function at a time in each process, so this is the way to use a second core. The
two meet only in the cache on disk. If the helper fails or is late, the loops are compiled as usual.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from rulegen.learn.compiled import before_first_compile
from rulegen.learn.search.grid import PASS_MASK, Grid
from rulegen.learn.search.lists import Problem
from rulegen.learn.search.objectives import COST, Objective
from rulegen.learn.search.paths import Paths
from rulegen.learn.search.refinement import pruned
from rulegen.learn.search.voting import first_leaves


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Only a command uses this. A program that embeds Python may have no interpreter to start."""

    def start() -> None:
        silent = subprocess.DEVNULL
        with suppress(OSError):
            # -P keeps the working folder, which may hold anything, off the path of imports.
            command = [sys.executable, "-P", "-m", __name__]
            helper = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent)
            stack.enter_context(helper)
            stack.callback(helper.kill)

    with ExitStack() as stack:
        before_first_compile.append(start)
        stack.callback(before_first_compile.remove, start)
        yield


def _run_the_last_loops() -> None:
    """On one rule and two rows, and in the order in which a fit needs them."""
    grid = Grid.of_tests(lambda _: np.array([True, False]), [1.0], rule_penalty=1.0, n_rows=2)
    problem = Problem(grid, Objective.of(COST, np.eye(2)), most_tests=1, least_rows=1, n_real=2)
    rules = (((0, PASS_MASK),),)
    first_leaves(Paths.of_rules(rules, labels=[0]), grid.bitsets, n_rows=2)
    pruned(problem, problem.evaluated(rules))


if __name__ == "__main__":
    _run_the_last_loops()
