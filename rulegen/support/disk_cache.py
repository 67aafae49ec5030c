"""Keeping what is slow to build between runs: compiled loops, parse tables and templates.

A cache only saves time, so any failure to load or to save means that the thing is built again. A
file starts with a checksum of the rest, since loading damaged code could end the process.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rulegen.support.files import replacing

# Enough of a hash to keep the names of two versions' files apart.
_NAME_DIGITS = 20
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def file_name(label: str, *sources: object) -> str:
    """`sources` are all that the content depends on, so another version's file is never opened."""
    digest = hashlib.sha256(repr((sources, sys.implementation.cache_tag)).encode()).hexdigest()
    return f"{label}-{digest[:_NAME_DIGITS]}.cache"


def load(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            content = (folder / name).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return payload
    return None


def save(name: str, payload: bytes) -> None:
    for folder in _folders():
        with suppress(Exception):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            return


def _folders() -> Iterator[Path]:
    """Each is as private as the package itself, or the user's own. The temporary folder is not."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(named, "rulegen")
        return
    yield Path(__file__).with_name("__pycache__")

    from platformdirs import user_cache_path

    # An account without a home has no such folder.
    with suppress(RuntimeError, KeyError):
        yield user_cache_path("rulegen", appauthor=False)
