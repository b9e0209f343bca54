"""The one way a hot loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Kernels are serial and release the GIL: threads are spent outside them, and a worker's lease
# thread keeps running. A kernel calls only kernels of its own file, because numba's cache does
# not notice a change in another file.
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with exact floating-point semantics."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return cast(Function, numba.njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))
