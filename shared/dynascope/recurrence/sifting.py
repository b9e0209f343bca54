"""`walks.sift_diagonals` for states of few coordinates.

In the order of their first coordinate, a state's near ones follow it directly, so most pairs are
never looked at. But delays no longer share their comparisons, as they do along a diagonal.
"""

from typing import cast

import numpy as np

from dynascope.arrays import Floats, Integers
from dynascope.kernel import kernel
from dynascope.recurrence import bits, walks

MOST_COORDINATES = 4
# A literal 0 would have its callee compiled a second time.
_ZERO = cast(int, np.int64(0))


def sorted_states(layout: walks.Layout, times: Integers) -> tuple[walks.Layout, Floats]:
    """The states at `times` with a channel for each coordinate, and their times, both padded."""
    values, delays, euclidean, order = layout
    times = times[np.argsort(values[0, times])]
    rows, length = len(values) * len(delays) + 1, (len(times) + walks.PADDING + 7) // 8 * 8
    block = np.full(rows * length + 8, np.nan)
    skip = -block.ctypes.data % 64 // 8  # Each row starts on a cache line.
    table = block[skip : skip + rows * length].reshape(rows, length)
    table[:-1, : len(times)] = values.take(np.add.outer(delays, times), axis=1).reshape(
        rows - 1, -1
    )
    table[-1, : len(times)] = times
    return (table[:-1], np.zeros(1, np.int64), euclidean, order), table[-1]


@kernel
def sift_sorted(
    layout: walks.Layout,
    times: Floats,
    theiler: int,
    low: float,
    high: float,
    stride: int,
    kept: Floats,
) -> tuple[int, int, int]:
    table, _, euclidean, _ = layout
    offsets, shell = np.empty(len(table), np.int64), np.empty(len(times) // 64 + 1, np.uint64)
    for axis in range(len(table)):
        offsets[axis] = axis * len(times)
    below = between = held = stop = _ZERO
    for one in range(len(times) - walks.PADDING):
        while True:  # the padding ends it
            step = table[0, stop] - table[0, one]
            if not (step * step if euclidean else step) <= high:
                break
            stop += 1
        first, seen = (one + 1) & ~7, between
        wanted = ~np.uint64(0) << np.uint64(one + 1 - first)
        for w in range((stop - first + 63) >> 6):
            start = first + 64 * w
            if euclidean:
                inner, outer = bits.in_two_spheres(table, offsets, start, one, low, high)
            else:
                inner, outer = bits.in_two_cubes(table, offsets, start, one, low, high)
            if theiler > 1:
                wanted &= ~bits.close_to(times, start, times[one], theiler - 1)
            shell[w] = outer & ~inner & wanted
            below, between = below + bits.ones(inner & wanted), between + bits.ones(shell[w])
            wanted = ~np.uint64(0)
        if held * stride < between:
            line = (one, _ZERO, first)
            held, stride = walks.keep_distances(
                layout, shell, line, seen, between, held, stride, kept
            )
    return below, between, held
