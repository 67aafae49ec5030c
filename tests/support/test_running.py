"""Threads and forks, as the process around rulegen meets them."""

import subprocess
import sys
import threading

import pytest
from joblib import Parallel, delayed

import rulegen
from rulegen.support.threads import cached_property, in_parallel, using_threads
from tests.helpers.shared_data import ROOT
from tests.helpers.tables import mixed_table

OPTIONS = {"target": "y", "ignore": "amount"}


@pytest.mark.slow(quick="None")
@pytest.mark.parametrize("algorithm", [None, "c45", "c50"])
def test_any_number_of_threads_gives_the_same_rules(algorithm):
    table = mixed_table(0, n_rows=52_000 if algorithm is None else 30_000)
    options = OPTIONS | {"algorithm": algorithm, "simplify": algorithm and "none"}
    assert rulegen.fit(table, **options, jobs=1) == rulegen.fit(table, **options, jobs=3)


def test_folds_that_are_learned_side_by_side_give_the_same_estimate():
    table = mixed_table(0, n_rows=500)
    alone, together = (rulegen.fit(table, **OPTIONS, estimate=True, jobs=n) for n in (1, 5))
    assert "Estimated error" in str(alone.summary)
    assert str(alone.summary) == str(together.summary)


def test_two_objects_compute_a_cached_property_at_the_same_time():
    both_inside = threading.Barrier(2, timeout=30)

    class Fold:
        @cached_property
        def arrival(self):
            return both_inside.wait()

    with using_threads(2):
        assert sorted(in_parallel(lambda fold: fold.arrival, [Fold(), Fold()])) == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_under_joblib(backend):
    table = mixed_table(0, n_rows=500)
    found = Parallel(2, backend=backend)(delayed(rulegen.fit)(table, **OPTIONS) for _ in range(2))
    assert found == [rulegen.fit(table, **OPTIONS)] * 2


@pytest.mark.slow
def test_after_a_fork():
    script = """
import multiprocessing, rulegen
from tests.helpers.tables import mixed_table

def work(_):
    table = mixed_table(0, n_rows=20_000)
    rules = rulegen.fit(table, "y", ignore="amount")
    model = rulegen.RuleClassifier().fit([[1], [2]] * 9, [0, 1] * 9)
    return rules, rules.predict(table).tolist(), model.predict([[2]]).item()

first = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(work, [0]).get(30) == [first]
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, timeout=200)


def test_duckdb_draws_no_progress_bar_among_the_results():
    # It takes a script without a file for an interactive session.
    script = """
from rulegen.engines.connecting import connect
print(connect("duckdb").run("SELECT current_setting('enable_progress_bar')").rows[0][0])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
