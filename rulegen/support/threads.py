"""Spreading work over threads. Compiled code and numpy release the interpreter's lock.

No result may depend on the number of threads. No thread outlives `using_threads`, so a fork
afterwards is safe.
"""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Work on fewer cells than this runs on the calling thread, since handing it over would cost more.
_LEAST_TO_SHARE = 50_000

# Worker threads do not inherit this, so a nested `in_parallel` runs on the thread that called it.
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("shared", default=None)

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """As in Python 3.12. In 3.11, all instances of a class share one lock for each property.

        So while one thread computed a property for its fold, the other folds would wait.
        """

        def __init__(self, function: Callable[[Any], Any]) -> None:
            super().__init__(function)
            self.lock = nullcontext()


def n_cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(jobs: int | None = None) -> Iterator[None]:
    """Let `in_parallel` and `in_slices` use so many threads, by default one for each core."""
    jobs = jobs or n_cores()
    pool = ThreadPoolExecutor(jobs)
    token = _pool.set((pool, jobs) if jobs > 1 else None)
    try:
        yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[object]:
    """numpy would share a small matrix among threads, which mostly wait for each other."""
    limited: AbstractContextManager[object] = _blas().limit(limits=1)
    return limited


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def in_parallel(work: Callable[[T], R], items: Iterable[T], size: int = _LEAST_TO_SHARE) -> list[R]:
    """`size` is about how many cells are touched without a step of the interpreter.

    For numpy's work on each column that is the number of rows. Threads that work on short columns
    mostly wait for the interpreter's lock, however many columns there are.
    """
    shared = _pool.get()
    return list(
        shared[0].map(work, items) if shared and size >= _LEAST_TO_SHARE else map(work, items)
    )


def in_slices(work: Callable[[slice], object], length: int, size: int) -> None:
    """Divide range(length) among the threads."""
    shared = _pool.get()
    n_parts = min(shared[1], length) if shared and size >= _LEAST_TO_SHARE else 1
    ends = [length * part // n_parts for part in range(n_parts + 1)] if n_parts else []
    first, *others = [slice(*pair) for pair in pairwise(ends)] or [slice(0, 0)]
    pending = [shared[0].submit(work, part) for part in others] if shared else []
    work(first)
    for future in pending:
        future.result()
