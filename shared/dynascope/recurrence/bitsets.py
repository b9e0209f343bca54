"""One diagonal or column of a recurrence matrix as a bitset, computed 64 pairs at a time.

The values within a threshold of any one value have consecutive ranks. So, given their order,
16-bit ranks are compared instead of values: the same answer from a quarter of the bits. That
settles the Chebyshev metric, and rules out most pairs under the Euclidean one.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dynascope._core.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope._core.kernel import kernel, subroutine
from dynascope.recurrence import intrinsics

Words = NDArray[np.uint64]
Pairs = NDArray[np.uint32]  # the times of two states in each row

PADDING = 64
MOST_RANKS = 2**16 - 1
# numba gives a literal 0 a type of its own, for which it compiles a callee a second time.
ZERO = cast(int, np.int64(0))
ALL, ONE = ~np.uint64(0), np.uint64(1)


class PaddedSeries(NamedTuple):
    """A series as the kernels take it.

    Attributes:
        values: A row for each channel, followed by `PADDING` NaNs. A comparison with NaN is false,
            so a pair that touches a hole never recurs, and 64 values may be read from any sample.
        offsets: Where each coordinate of the first state lies in the flattened `values`.
        order: What sorts each row; empty if values are to be compared, and not ranks.
    """

    values: FloatRows
    delays: Integers
    offsets: Integers
    euclidean: bool
    order: IntegerRows


class Neighbourhood(NamedTuple):
    """A threshold, and the ranks that it puts near each value of a series.

    Attributes:
        limit: The threshold; squared, if Euclidean.
        side: The most that one coordinate may differ.
        ranks: Three tables: each value's rank, the first rank near it, and how many are.
        scratch: Room for a diagonal.
    """

    limit: float
    side: float
    ranks: NDArray[np.uint16]
    scratch: Words


def pad_series(
    channels: FloatRows, delays: Integers, euclidean: bool, ranked: bool
) -> PaddedSeries:
    values = np.empty((len(channels), channels.shape[1] + PADDING))
    values[:, :-PADDING], values[:, -PADDING:] = channels, np.nan
    offsets = np.add.outer(np.arange(0, values.size, values.shape[1]), delays).ravel()
    # NumPy's fastest sort is not used where there is a NaN.
    order = np.fmin(values, np.inf).argsort() if ranked else np.empty((0, 0), np.int64)
    return PaddedSeries(values, delays, offsets, euclidean, order)


@subroutine
def state_count(padded: PaddedSeries) -> int:
    return int(padded.values.shape[1] - PADDING - padded.delays[-1])


@kernel
def pair_distances(padded: PaddedSeries, pairs: Pairs, distances: Floats) -> None:
    """Fill in the distance of each pair of states; squared, if Euclidean."""
    for i in range(len(pairs)):
        distances[i] = 0.0
    for offset in padded.offsets:
        row = padded.values.ravel()[offset:]
        for i in range(len(pairs)):
            step, so_far = abs(row[pairs[i, 0]] - row[pairs[i, 1]]), distances[i]
            distances[i] = so_far + step * step if padded.euclidean else max(so_far, step)


@kernel
def neighbourhood(padded: PaddedSeries, limit: float) -> tuple[Neighbourhood, Words]:
    """What `diagonal` and `column` need for this limit, and room for their bitset."""
    values, order = padded.values, padded.order
    # A Euclidean ball lies in a cube, whose side is rounded up so that no pair is lost.
    side = np.sqrt(abs(limit)) * (1 + 1e-12) + 1e-150 if padded.euclidean else limit
    channels, length = values.shape
    # Rows start on a cache line, which makes their loads much faster.
    row = (length + 31) // 32 * 32 if order.size else 0
    block = np.zeros(3 * channels * row + 32, np.uint16)
    skip = (32 - np.int64(block.ctypes.data) // 2) % 32
    ranks = block[skip : skip + 3 * channels * row].reshape((3, channels, row))
    rising, below = np.empty(order.shape[1]), np.nextafter(-side, -np.inf)
    for channel in range(len(order)):
        for rank in range(length):
            rising[rank] = values[channel, np.uint64(order[channel, rank])]
        first = stop = ZERO
        for rank in range(length):
            time, value = np.uint64(order[channel, rank]), rising[rank]
            ranks[0, channel, time] = min(rank, MOST_RANKS)
            if value == value and side >= 0:  # holes are ranked last, and nothing is near them
                first = _first_beyond(rising, first, value, below)
                stop = _first_beyond(rising, stop, value, side)
                ranks[1, channel, time], ranks[2, channel, time] = first, stop - first
    size = length // 64 + intrinsics.BLOCK + 1
    return Neighbourhood(limit, side, ranks, np.zeros(size, np.uint64)), np.empty(size, np.uint64)


@subroutine
def diagonal(
    padded: PaddedSeries, near: Neighbourhood, lag: int, start: int, pairs: int, words: Words
) -> int:
    """Set bit i of `words` if the state at start + i recurs `lag` later; give the words used."""
    values, ranks, close = padded.values, near.ranks, near.scratch
    size, reach = (pairs + 63) >> 6, (pairs + padded.delays[-1] + 63) >> 6
    for channel in range(len(values)):
        if ranks.size:
            table = ranks.size // 3
            for w in range(reach):
                at = channel * ranks.shape[2] + start + 64 * w
                word = intrinsics.ranks_near(ranks, at + lag, at + table, at + 2 * table)
                close[w] = word & close[w] if channel else word
        else:
            for w in range(reach):
                at = channel * values.shape[1] + start + 64 * w
                word = intrinsics.close(values, at, at + lag, near.side)
                close[w] = word & close[w] if channel else word
    # Every delay compares the same values, shifted: so compare once, and shift the bits.
    for w in range(0, size, intrinsics.BLOCK):
        intrinsics.set_at_all_shifts(words, close, w, padded.delays)
    if padded.euclidean:
        for w in range(size):
            if words[w]:
                at = start + 64 * w
                words[w] = intrinsics.in_spheres(values, padded.offsets, at, at + lag, near.limit)
    words[size - 1] &= ALL >> np.uint64(-pairs & 63)
    return size


@subroutine
def column(
    padded: PaddedSeries, near: Neighbourhood, time: int, start: int, pairs: int, words: Words
) -> int:
    """Set bit i of `words` if the states at `time` and start + i recur; give the words used."""
    values, ranks = padded.values, near.ranks
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ALL
    for channel in range(len(values)):
        for delay in padded.delays:
            if ranks.size:
                at = channel * ranks.shape[2] + start + delay
                first, count = ranks[1, channel, time + delay], ranks[2, channel, time + delay]
                for w in range(size):
                    words[w] &= intrinsics.ranks_in(ranks, at + 64 * w, first, count)
            else:
                at, value = channel * values.shape[1] + start + delay, values[channel, time + delay]
                for w in range(size):
                    words[w] &= intrinsics.close_to(values, at + 64 * w, value, near.side)
    if padded.euclidean:
        for w in range(size):
            if words[w]:
                words[w] = intrinsics.in_sphere(
                    values, padded.offsets, start + 64 * w, time, near.limit
                )
    words[size - 1] &= ALL >> np.uint64(-pairs & 63)
    return size


@subroutine
def _first_beyond(rising: Floats, position: int, value: float, limit: float) -> int:
    """From `position` on, the first that is a hole or exceeds `value` by more than `limit`."""
    while True:  # A branch for each step would be mispredicted half of the time.
        passed = 0
        for ahead in range(4):
            passed += rising[np.uint64(position + ahead)] - value <= limit
        position += passed
        if passed < 4:
            return position
