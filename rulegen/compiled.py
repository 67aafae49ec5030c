"""How inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A loop over arrays that the caller provides.

    Without reference counting it compiles faster, and passes arrays to other kernels for free.
    """
    return cast(Function, njit(_nrt=False, **_OPTIONS)(function))


def allocating_kernel(function: Function) -> Function:
    """A loop that makes arrays of its own."""
    return cast(Function, njit(**_OPTIONS)(function))
