"""The kernels that walk the recurrence matrix, one diagonal or row at a time, as bits.

They take a `Layout`: the channels, the delays, whether the metric is Euclidean, and perhaps the
order of each channel's values. Each channel is followed by `PADDING` NaNs. A comparison with NaN
is false, so a pair that touches a hole never recurs, and 64 values may be read from any sample.

The values within a threshold of any one value have consecutive ranks. So, given the order,
16-bit ranks are compared instead of values: the same answer from a quarter of the bits. That
settles the Chebyshev metric, and rules out most pairs under the Euclidean one.
"""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope.kernel import inner_kernel, kernel
from dynascope.recurrence import bits

Layout = tuple[FloatRows, Integers, bool, IntegerRows]
Words = NDArray[np.uint64]
# The threshold; the most that one coordinate may differ; each value's rank, and the first and the
# number of the ranks near it; a buffer; and where each coordinate of the first state lies.
Test = tuple[float, float, NDArray[np.uint16], Words, Integers]

PADDING = 64
MOST_RANKS = 65_535
# Long diagonals are walked in pieces of this many pairs, which stay in the cache.
_PIECE = 6_144
# A literal 0 would have its callee compiled a second time.
_START = cast(int, np.int64(0))
_NONE, _ONE, _TOP = np.uint64(0), np.uint64(1), np.uint64(63)


@kernel
def count_diagonals(layout: Layout, limit: float, first: int, stop: int) -> Integers:
    """The number of pairs within `limit` on each diagonal from `first` to `stop`."""
    states = _states(layout)
    piece = max(_PIECE, 4 * layout[1][-1])
    test, words = _prepare(layout, limit)
    counts = np.zeros(stop - first, np.int64)
    for start in range(0, states, piece):
        for lag in range(first, min(stop, states - start)):
            size = min(piece, states - lag - start)
            total = 0
            for w in range(_diagonal(layout, test, lag, start, size, words)):
                total += bits.ones(words[w])
            counts[lag - first] += total
    return counts


@kernel
def sift_diagonals(
    layout: Layout, theiler: int, low: float, high: float, stride: int, kept: Floats
) -> tuple[int, int, int]:
    """How many pairs are within `low`, how many more within `high`, and how many of the latter's
    distances were put in `kept`: one in `stride`, or fewer if they would not fit."""
    states = _states(layout)
    (lower, inner), (upper, shell) = _prepare(layout, low), _prepare(layout, high)
    below = between = held = _START
    for lag in range(max(theiler, 1), states):
        size, seen = _diagonal(layout, lower, lag, _START, states - lag, inner), between
        _diagonal(layout, upper, lag, _START, states - lag, shell)
        for w in range(size):
            shell[w] &= ~inner[w]
            below, between = below + bits.ones(inner[w]), between + bits.ones(shell[w])
        line = (_START, _START + 1, lag)
        held, stride = keep_distances(layout, shell, line, seen, between, held, stride, kept)
    return below, between, held


@inner_kernel
def keep_distances(
    layout: Layout,
    words: Words,
    line: tuple[int, int, int],
    seen: int,
    stop: int,
    held: int,
    stride: int,
    kept: Floats,
) -> tuple[int, int]:
    """Keep the distance of every `stride`-th pair; give the new `held` and `stride`.

    The set bits of `words` are the pairs numbered from `seen` to `stop`. With a `line` of
    (one, slope, other), bit i stands for the states one + slope * i and other + i.
    """
    (one, slope, other), w = line, 0
    while held * stride < stop:
        while seen + bits.ones(words[w]) <= held * stride:
            seen, w = seen + bits.ones(words[w]), w + 1
        for _skipped in range(held * stride - seen):
            words[w] &= words[w] - _ONE
        i, seen = 64 * w + bits.lowest(words[w]), held * stride
        kept[held] = _distance(layout, one + slope * i, other + i)
        held += 1
        if held == len(kept):  # full, and of even length
            held, stride = held // 2, stride * 2
            for k in range(held):
                kept[k] = kept[2 * k]
    return held, stride


@kernel
def sample_pairs(layout: Layout, times: Integers, theiler: int, tries: int) -> Floats:
    """The distances of pairs spread evenly over the matrix, by Roberts's R2 sequence."""
    distances = np.empty(tries)
    held, x, y = 0, 0.5, 0.5
    for _try in range(tries):
        x, y = x + 0.7548776662466927, y + 0.5698402909980532
        x, y = x - np.floor(x), y - np.floor(y)
        one, other = times[int(x * len(times))], times[int(y * len(times))]
        if abs(one - other) >= theiler:
            distances[held] = _distance(layout, one, other)
            held += 1
    return distances[:held]


@kernel
def diagonal_lines(layout: Layout, limit: float, first: int, stop: int, lines: Integers) -> int:
    """Count by length the lines on the diagonals from `first` to `stop`; give their points."""
    states = _states(layout)
    test, words = _prepare(layout, limit)
    points = 0
    for lag in range(first, stop):
        size = _diagonal(layout, test, lag, _START, states - lag, words)
        points += _count_lines(words, size, lines)
    return points


@kernel
def vertical_lines(
    layout: Layout, limit: float, first: int, stop: int, band: tuple[int, int], lines: Integers
) -> int:
    """Count by length the lines in the columns from `first` to `stop`; give their points.

    Only pairs whose lag is at least `band[0]` and below `band[1]` are looked at.
    """
    states, (theiler, lags) = _states(layout), band
    test, words = _prepare(layout, limit)
    points = 0
    for time in range(first, stop):
        earliest, latest = max(time - lags + 1, 0), min(time + lags, states)
        for side in range(2 if theiler else 1):
            start = time + theiler if side else earliest
            end = time - theiler + 1 if theiler and not side else latest
            if start < end:
                size = _column(layout, test, time, start, end - start, words)
                points += _count_lines(words, size, lines)
    return points


@inner_kernel
def _states(layout: Layout) -> int:
    return int(layout[0].shape[1] - PADDING - layout[1][-1])


@kernel
def _prepare(layout: Layout, limit: float) -> tuple[Test, Words]:
    data, delays, euclidean, order = layout
    side = np.sqrt(abs(limit)) * (1 + 1e-12) + 1e-150 if euclidean else limit
    channels, length = data.shape
    # Rows start on a cache line, which makes their loads much faster.
    row = (length + 31) // 32 * 32 if order.size else 0
    block = np.zeros(3 * channels * row + 32, np.uint16)
    skip = (32 - np.int64(block.ctypes.data) // 2) % 32
    ranks = block[skip : skip + 3 * channels * row].reshape((3, channels, row))
    for channel in range(len(order)):
        first = stop = 0
        for rank in range(length):
            time = order[channel, rank]
            value = data[channel, time]
            ranks[0, channel, time] = min(rank, MOST_RANKS)
            if value == value:  # holes are ranked last, and nothing is near them
                while first < rank and value - data[channel, order[channel, first]] > side:
                    first += 1
                while data[channel, order[channel, stop]] - value <= side:
                    stop += 1
                ranks[1, channel, time], ranks[2, channel, time] = first, max(stop - first, 0)
    offsets = np.empty(channels * len(delays), np.int64)
    for i in range(len(offsets)):
        offsets[i] = i // len(delays) * length + delays[i % len(delays)]
    size = length // 64 + 2
    return (limit, side, ranks, np.empty(size, np.uint64), offsets), np.empty(size, np.uint64)


@inner_kernel
def _distance(layout: Layout, one: int, other: int) -> float:
    """The distance of two states; squared, if Euclidean."""
    data, delays, euclidean, _ = layout
    distance = 0.0
    for channel in range(len(data)):
        for delay in delays:
            step = abs(data[channel, one + delay] - data[channel, other + delay])
            distance = distance + step * step if euclidean else max(distance, step)
    return distance


@inner_kernel
def _diagonal(layout: Layout, test: Test, lag: int, start: int, pairs: int, words: Words) -> int:
    """Set bit i of `words` if the state at start + i recurs `lag` later; give the words used."""
    data, delays, euclidean, _ = layout
    limit, side, ranks, spare, offsets = test
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    for channel in range(len(data)):
        # Every delay compares the same values, shifted: compare once and shift the bits.
        reach = (pairs + delays[-1] + 63) >> 6
        if ranks.size:
            table = ranks.size // 3
            for w in range(reach):
                at = channel * ranks.shape[2] + start + 64 * w
                spare[w] = bits.ranks_near(ranks, at + lag, at + table, at + 2 * table)
        else:
            here = channel * data.shape[1] + start
            for w in range(reach):
                spare[w] = bits.close(data, here + 64 * w, here + lag + 64 * w, side)
        for delay in delays:
            whole, part = np.uint64(delay >> 6), np.uint64(delay & 63)
            for v in range(np.uint64(size)):
                carried = (spare[whole + v + _ONE] << _ONE) << (_TOP - part)
                words[v] &= (spare[whole + v] >> part) | carried
    if euclidean:
        for w in range(size):
            if words[w]:
                words[w] = bits.in_spheres(
                    data, offsets, start + 64 * w, start + lag + 64 * w, limit
                )
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@inner_kernel
def _column(layout: Layout, test: Test, time: int, start: int, pairs: int, words: Words) -> int:
    """Set bit i of `words` if the states at `time` and start + i recur; give the words used."""
    data, delays, euclidean, _ = layout
    limit, side, ranks, _, offsets = test
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    for channel in range(len(data)):
        for delay in delays:
            if ranks.size:
                here = channel * ranks.shape[2] + start + delay
                first, count = ranks[1, channel, time + delay], ranks[2, channel, time + delay]
                for w in range(size):
                    words[w] &= bits.ranks_in(ranks, here + 64 * w, first, count)
            else:
                here = channel * data.shape[1] + start + delay
                value = data[channel, time + delay]
                for w in range(size):
                    words[w] &= bits.close_to(data, here + 64 * w, value, side)
    if euclidean:
        for w in range(size):
            if words[w]:
                words[w] = bits.in_sphere(data, offsets, start + 64 * w, time, limit)
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@inner_kernel
def _count_lines(words: Words, size: int, lines: Integers) -> int:
    """Count by length the runs of two or more set bits; give the number of all set bits."""
    words[size] = carry = _NONE
    points = begun = 0
    for w in range(size):
        word = words[w]
        points += bits.ones(word)
        # Bits that have a set successor: lone points, the commonest in noise, drop out here.
        linked = word & ((word >> _ONE) | (words[w + 1] << _TOP))
        shifted = (linked << _ONE) | carry
        starts, ends = linked & ~shifted, shifted & ~linked
        if carry and ends:
            lines[64 * w + bits.lowest(ends) - begun + 1] += 1
            ends &= ends - _ONE
        while ends:
            lines[bits.lowest(ends) - bits.lowest(starts) + 1] += 1
            starts, ends = starts & (starts - _ONE), ends & (ends - _ONE)
        begun = 64 * w + bits.lowest(starts) if starts else begun
        carry = linked >> _TOP
    return points
