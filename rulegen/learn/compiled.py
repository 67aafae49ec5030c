"""How inner loops are compiled."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit, types
from numba.core import event
from numba.extending import intrinsic

from rulegen.learn.compiled_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}
# numba does not document these. They only save time, so one that it no longer knows is left out.
_SHORTCUTS = {
    # Without reference counting it compiles faster, and passes arrays to other kernels for free.
    "_nrt": False,
    # These loops need neither, and both take time to compile.
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}

# These are called once, if this process finds a loop that the cache lacks.
before_first_compile: list[Callable[[], None]] = []

# In a kernel, an ordinary integer. A function that is passed a bare 0 is compiled again for it.
plain_int = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a loop when it is first called. It cannot allocate arrays, so its caller must."""
    compiled = njit(**_OPTIONS, **_known(_SHORTCUTS))(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


def part(function: Function) -> Function:
    """Compile a function that only kernels call. It is stored as a part of each of them."""
    shortcuts = _known(_SHORTCUTS | {"no_cpython_wrapper": True})
    return cast(Function, njit(**_OPTIONS, **shortcuts)(function))


def _known(options: dict[str, bool]) -> dict[str, bool]:
    declared = getattr(sys.modules.get("numba.core.cpu"), "CPUTargetOptions", None)
    return {name: value for name, value in options.items() if hasattr(declared, name)}


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(word), build


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, happening: Any) -> None:
        if happening.data["dispatcher"].py_func.__module__.startswith("rulegen."):
            _announce()

    def on_end(self, happening: Any) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("rulegen").warning(
        "Compiling rulegen's inner loops, which takes some seconds. Later runs reuse them, if they "
        "can be saved."
    )
    for action in before_first_compile:
        action()


event.register("numba:compile", _Announcer())
