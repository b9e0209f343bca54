"""Compiling all kernels ahead of time, by running each analysis's examples."""

import gc
import hashlib
import os
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed

import numba
from llvmlite.binding import get_host_cpu_name

from dynascope._core.execution import CORES, execution
from dynascope._core.kernel import KERNELS, SUBROUTINES, cache_folders, fingerprint
from dynascope.catalogue import CATALOGUE
from dynascope.examples import run_example

UNWRITABLE_CACHE = "No cache can be written: set NUMBA_CACHE_DIR to a writable folder."


def kernels_are_compiled() -> bool:
    return any((folder / _stamp()).exists() for folder in cache_folders())


def cache_is_writable() -> bool:
    """If it is not, each process compiles for itself whatever is not in the cache already."""
    return os.access(cache_folders()[0], os.W_OK)


def compile_kernels(report: Callable[[str, int, int], None]) -> None:
    """Fill numba's cache on all cores, reporting each folder's name, number and the total."""
    folders = _folders()
    # The compilers end soon, and collecting their garbage would take an eighth of their time.
    with ProcessPoolExecutor(min(CORES, len(folders)), initializer=gc.disable) as pool:
        pending = {pool.submit(load_kernels, folder): folder for folder in folders}
        for count, ended in enumerate(as_completed(pending), start=1):
            ended.result()
            report(pending[ended], count, len(folders))
    (cache_folders()[0] / _stamp()).touch()


def load_kernels(folder: str | None = None) -> None:
    """Run the examples of one folder, or of all that hold kernels."""
    folders = [folder] if folder else _folders()
    with execution(threads=1):
        for analysis in CATALOGUE.values():
            if _folder(analysis) in folders:
                for example in analysis.declared.examples:
                    run_example(analysis, example)


# CPython maps and unmaps memory at each call that crosses the end of a chunk of its stack, which
# costs numba's deep calls a tenth of their time. A huge frame gets a chunk with room for them all.
load_kernels.__code__ = load_kernels.__code__.replace(co_stacksize=2**17)


def _folders() -> list[str]:
    """The folders with both analyses and kernels, the largest first."""
    sizes = Counter(map(_folder, KERNELS + SUBROUTINES))
    return sorted(sizes.keys() & map(_folder, CATALOGUE.values()), key=lambda f: (-sizes[f], f))


def _folder(function: object) -> str:
    return function.__module__.split(".")[1]


def _stamp() -> str:
    """The name of a file in numba's cache. It changes with whatever makes numba compile again."""
    sources = sorted({fingerprint(kernel.py_func) for kernel in KERNELS})
    state = [sys.version, numba.__version__, get_host_cpu_name(), *sources]
    digest = hashlib.sha256(repr(state).encode()).hexdigest()[:16]
    return f"compiled-{digest}"
