"""Keeping the garbage collector away from what a process loads at its start."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_PYTHONS_THRESHOLD = 700


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Collect seldom in the block, and never look at its objects again.

    Each full collection would otherwise walk over all of them, halting the process and, after a
    fork, copying the parent's pages.
    """
    gc.set_threshold(100_000)
    yield
    gc.freeze()
    gc.set_threshold(_PYTHONS_THRESHOLD)
