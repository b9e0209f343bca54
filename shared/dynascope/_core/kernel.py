"""Decorators that compile a hot loop with numba, and cache it on disk.

Kernels are serial and release the GIL: threads are spent outside them, and a worker's lease thread
keeps running. A kernel calls compiled code of another file only through that file's module, as in
`intrinsics.popcount(word)`, so that `fingerprint` sees it. Where a kernel casts an index to
`np.uint64`, that spares numba's test for a negative one.
"""

import builtins
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.environment import Environment
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from dynascope._core import link_only

Function = TypeVar("Function", bound=Callable[..., object])

# No kernel is called through a C pointer, and the wrapper for that takes a tenth of compile time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]

KERNELS: list[Any] = []
SUBROUTINES: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile `function` on first use, with exact floating-point semantics."""
    return _compiled(function)


def reordering_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN keeps its meaning.

    The kernels that it calls are reordered too, so call those from no other kind.
    """
    # A callee that is not inlined exists twice, with its sums in two orders, and which of the two
    # runs depends on whether the process compiled it or loaded it.
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"}, forceinline=True)


def borrowing_kernel(function: Function) -> Function:
    """Like `kernel`, but its arrays are borrowed, so it may not allocate.

    Counting references to arrays can cost more than the short steps that they are passed to.
    """
    return _compiled(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """A step of other kernels, compiled only into them, which takes far less time.

    It may not allocate, and its sums are reordered if its caller's are. Called from Python, it
    stays plain Python.
    """
    SUBROUTINES.append(function)
    register = register_jitable(**_OPTIONS, _nrt=False, pipeline_class=link_only.LinkOnlyCompiler)
    return cast(Function, register(function))


def fingerprint(function: Any) -> str:
    """A digest of a kernel's sources: this file, its own, and our modules that those import."""
    own = Path(function.__code__.co_filename)
    sources, scopes = {Path(__file__), own}, [globals(), function.__globals__]
    for scope in scopes:
        for module in (vars(found) for found in scope.values() if type(found) is ModuleType):
            file = Path(module.get("__file__") or "")
            if file not in sources and (file.parent == own.parent or _PACKAGE in file.parents):
                sources.add(file)
                scopes.append(module)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(sources))).hexdigest()


def cache_folders() -> list[Path]:
    """Where the first kernel is looked for. New kernels go to the first, if it is writable."""
    return [Path(folder) for folder in KERNELS[0]._cache.folders()]


# numba has no public way to make the changes below. `test_kernel.py` guards each of them.
# `_index_key` keeps results right. `reduce` and `load_overload` keep numba's compiler and
# scipy.linalg from being imported just to load a kernel, which would add a fifth to the time of a
# short command. The rest lets a read-only install use the kernels that were compiled into it.


def _first_choice(function: Any) -> Any:
    """numba's locator of the cache that it would use if that were writable."""
    kind = (
        caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator
    )
    return kind(function, function.__code__.co_filename)


class _Unwritable:
    """The last resort among numba's locators, which otherwise raise at import."""

    @staticmethod
    def from_function(function: Any, file: str) -> Any:
        return _first_choice(function)


class _CacheEntry(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (*caching.CompileResultCacheImpl._locator_classes, _Unwritable)

    def reduce(self, compiled: object) -> tuple[object, ...]:
        """Store no callee's module. `array.sum()` alone would import scipy.linalg on loading."""
        *code, environments = super().reduce(compiled)
        return (*code, tuple(map(_without_module, environments)))


def _without_module(environment: Any) -> Any:
    # Compiled code reads the constants, and never the module's globals.
    bare = Environment(vars(builtins))
    bare.env_name, bare.consts[:] = environment.env_name, environment.consts
    return bare


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheEntry

    def load_overload(self, signature: object, context: Any) -> object:
        """Start the runtime alone. numba would also load its whole compiler, and scipy.linalg."""
        rtsys.initialize(context)
        key, stamp = self._index_key(signature, context.codegen()), self._cache_file._source_stamp
        for folder in self.folders():
            with suppress(OSError):
                index = caching.IndexDataCacheFile(folder, self._impl.filename_base, stamp)
                if (entry := index.load(key)) is not None:
                    return self._impl.rebuild(context, entry)
        # It will be compiled. numba reuses its helpers, as for `**`, whatever their fastmath flags
        # were, so the last digits would depend on what had been compiled before.
        context.cached_internal_func.clear()
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # Then the kernel lasts as long as this process.
            super().save_overload(signature, compiled)

    def folders(self) -> list[str]:
        return list(dict.fromkeys([self.cache_path, _first_choice(self._py_func).get_cache_path()]))

    def _index_key(self, signature: object, codegen: object) -> tuple[object, ...]:
        """Go stale with any of the kernel's sources. numba looks only at the kernel's own file."""
        return (*super()._index_key(signature, codegen), fingerprint(self._py_func))


def _compiled(function: Function, **options: object) -> Function:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    compiled._cache = _Cache(function)
    KERNELS.append(compiled)
    return cast(Function, compiled)
