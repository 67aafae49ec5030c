"""What is compiled, and where it is kept."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers.shared_data import ROOT

SMALL_KERNEL = """
from rulegen.learn.tree.error_bound import Confidence, error_bound
print(error_bound(0.0, 1.0, Confidence.at()))
"""
# File modes cannot make a folder read-only for root.
READ_ONLY = """
import sys
def refuse_writing(event, arguments):
    is_writing = event == "open" and arguments[2] & 3 and not isinstance(arguments[0], int)
    if is_writing or event == "os.mkdir":
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse_writing)
"""
EVERY_KIND_OF_FIT = """
import json, sys, rulegen
from tests.helpers.tables import mixed_table
for n_rows, options in [(40, {}), (300, {"objective": "score"}), (300, {"max_rules": 1})]:
    rulegen.fit(mixed_table(0, n_rows), "y", estimate=True, **options)
rulegen.fit(mixed_table(0, 33_000), "amount", ignore=["size", "count"])
rulegen.fit({"x": [1, 2, 3], "y": ["a", "b", "a"]}, "y", balance=True)
modules = [module for name, module in sys.modules.items() if name.startswith("rulegen.")]
kernels = {item for module in modules for item in vars(module).values() if hasattr(item, "py_func")}
print(json.dumps({f"{k.__module__}.{k.__name__}": len(k.signatures) for k in kernels}))
"""


def run(script, folder=ROOT, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment = inherited | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=folder, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.count("Compiling")


@pytest.mark.slow
def test_code_is_compiled_once_and_then_needs_no_folder_to_write_in(tmp_path):
    shutil.copytree(ROOT / "rulegen", tmp_path / "rulegen", ignore=lambda *_: ["__pycache__"])
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    compiled, loaded = ("0.75\n", 1), ("0.75\n", 0)
    assert run(READ_ONLY + SMALL_KERNEL, tmp_path, **home) == compiled
    assert run(SMALL_KERNEL, tmp_path, **home) == compiled
    assert run(READ_ONLY + SMALL_KERNEL, tmp_path, **home) == loaded
    # A kernel may call one in any other file.
    with (tmp_path / "rulegen" / "learn" / "tree" / "measures.py").open("a") as source:
        source.write("# A later version.\n")
    assert run(SMALL_KERNEL, tmp_path, **home) == compiled


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["emptied", "cut short", "overwritten"])
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(SMALL_KERNEL, **cache) == ("0.75\n", 1)
    for path in (path for path in tmp_path.rglob("*") if path.is_file()):
        content = path.read_bytes()
        kept = {"emptied": b"", "cut short": content[: len(content) // 2]}
        path.write_bytes(kept.get(damage, content.replace(b"\x7fELF", b"\0\0\0\0")))
    assert run(SMALL_KERNEL, **cache) == ("0.75\n", 1)
    assert run(SMALL_KERNEL, **cache) == ("0.75\n", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "renaming",
    [
        "del caching.InTreeCacheLocator, caching.CompileResultCacheImpl",
        "del compiler.CompileResult._rebuild, compiler.CompileResult._reduce",
        "del cpu.CPUTargetOptions",
    ],
)
def test_the_loops_run_without_the_names_that_numba_does_not_document(tmp_path, renaming):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    run(SMALL_KERNEL, **cache)
    script = f"from numba.core import caching, compiler, cpu\n{renaming}\n{SMALL_KERNEL}"
    assert run(script, **cache)[0] == "0.75\n"


@pytest.mark.slow
def test_the_line_for_an_image_compiles_all_that_the_search_needs_and_no_more(tmp_path):
    manual = (ROOT / "docs/reference/usage.md").read_text(encoding="utf-8")
    (warming,) = re.findall(r'^RUN python -c "(.*)"$', manual, re.M)
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert run(warming, **cache) == ("", 1)
    printed, n_announced = run(READ_ONLY + EVERY_KIND_OF_FIT, **cache)
    signatures = json.loads(printed)
    assert (n_announced, max(signatures.values())) == (0, 1)
    assert not any(count for name, count in signatures.items() if ".cuts." in name)


@pytest.mark.slow
def test_the_helper_compiles_the_very_loops_that_a_fit_needs(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    helper = "from rulegen.learn.search import compiling_ahead as c; c._run_the_last_loops()"
    run(helper, **cache)
    ahead = {path.name for path in tmp_path.rglob("*.cache")}
    assert {"_vote", "_refine"} <= {name.partition("-")[0] for name in ahead}
    run("import rulegen; rulegen.fit('examples/penguins.csv', 'species')", **cache)
    later = {path.name for path in tmp_path.rglob("*.cache")} - ahead
    assert not {name.partition("-")[0] for name in later} & {n.partition("-")[0] for n in ahead}
