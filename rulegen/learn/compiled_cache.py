"""Where compiled loops are kept between runs.

It is numba's cache, with three changes. A folder is read even if it cannot be written to, as in a
container. A change to any learning code outdates every loop, since they call each other across
files. And loading does not start the compiler, which would take half a second.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numba.core import caching, config

_NAME_DIGITS = 12


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _folders(self) -> list[Any]:
        usual = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        locators = [caching.UserProvidedCacheLocator] if config.CACHE_DIR else usual
        return [_cache_type(locator)(self._function) for locator in locators]

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in self._folders:
            with suppress(OSError):
                if compiled := folder._load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        for folder in self._folders:
            with suppress(OSError):
                folder.save_overload(signature, compiled)
                return


@cache
def _cache_type(locator: type) -> type:
    class Locator(locator):  # type: ignore[misc]
        @classmethod
        def from_function(cls, function: Callable[..., Any], path: str) -> "Locator":
            return cls(function, path)

        def get_disambiguator(self) -> str:
            """It is part of a file's name, so a file from another version is never opened."""
            return _digest_of_sources()[:_NAME_DIGITS]

        def get_source_stamp(self) -> str:
            return _digest_of_sources()

    class Store(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = Store

    return Cache


@cache
def _digest_of_sources() -> str:
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
