"""The one way a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Kernels are serial and release the GIL: threads are spent outside them, and a worker's lease
# thread keeps running. A kernel calls only kernels of its own file, because numba's cache does
# not notice a change in another file.
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}

KERNELS: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with exact floating-point semantics."""
    return _compiled(function)


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inner_kernel(function: Function) -> Function:
    """Like `kernel`, for a short step that other kernels call often. It may not allocate.

    Its arrays are borrowed: counting references to them can cost more than the step itself.
    """
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **options: object) -> Function:
    KERNELS.append(numba.njit(**_OPTIONS, **options)(function))
    return cast(Function, KERNELS[-1])
