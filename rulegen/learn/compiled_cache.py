"""Where compiled loops are kept between runs.

numba's own cache does not serve here. It reads no folder that it cannot write to, as in a
container. It outdates a loop only when that loop's own file changes, although ours call each other
across files. It starts the compiler on loading, which takes half a second. And it hands a damaged
file to LLVM, which ends the process.

This module uses names that numba does not document. A cache only saves time, so any failure to load
or to save means that the loop is compiled instead.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba

from rulegen.support import disk_cache


def keep_on_disk(dispatcher: Any) -> None:
    """Make a function that numba compiles use this cache."""
    with suppress(AttributeError):
        store = _Store(dispatcher.py_func)
        dispatcher._cache.load_overload, dispatcher._cache.save_overload = store.load, store.save


@dataclass(frozen=True)
class _Store:
    """One file for each signature of a function, with the pickled machine code."""

    function: Callable[..., Any]

    def load(self, *arguments: Any) -> Any:
        """numba passes the signature and its target context. None makes it compile."""
        with suppress(Exception):
            from numba.core.compiler import CompileResult

            signature, context = arguments
            if payload := disk_cache.load(self._name(signature, context.codegen())):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save(self, *arguments: Any) -> None:
        """numba passes the signature and what it has compiled."""
        with suppress(Exception):
            from numba.core.serialize import dumps

            signature, compiled = arguments
            # Such code holds addresses that mean nothing in another process.
            if not compiled.library.has_dynamic_globals:
                disk_cache.save(self._name(signature, compiled.codegen), dumps(compiled._reduce()))

    def _name(self, signature: Any, codegen: Any) -> str:
        function, versions = self.function, (_digest_of_sources(), numba.__version__)
        sources = function.__module__, versions, codegen.magic_tuple(), str(signature)
        return disk_cache.file_name(function.__name__, *sources)


@cache
def _digest_of_sources() -> str:
    # Every run does this, and pathlib would take three times as long.
    digest = hashlib.sha256()
    for folder, below, names in os.walk(os.path.dirname(__file__)):
        below[:] = sorted(set(below) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb", buffering=0) as source:
                digest.update(source.read())
    return digest.hexdigest()
