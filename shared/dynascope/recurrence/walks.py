"""The kernels that walk the recurrence matrix, one diagonal or row at a time, as bits.

They take a `Layout`: the channels, the delays, whether the metric is Euclidean, and perhaps the
order of each channel's values. Each channel is followed by `PADDING` NaNs. A comparison with NaN
is false, so a pair that touches a hole never recurs, and 64 values may be read from any sample.

The values within a threshold of any one value have consecutive ranks. So, given the order, the
Chebyshev metric compares 16-bit ranks instead of values: the same answer from a quarter the bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from dynascope.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope.kernel import inner_kernel, kernel

Layout = tuple[FloatRows, Integers, bool, IntegerRows]
Words = NDArray[np.uint64]
# The threshold; each value's rank, and the first and number of the ranks near it; two buffers.
Test = tuple[float, NDArray[np.uint16], Words, Floats]

PADDING = 64
MOST_RANKS = 65_535
# Long diagonals are walked in pieces of this many pairs, which stay in the cache.
_PIECE = 6_144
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
                total += _ones(words[w])
            counts[lag - first] += total
    return counts


@kernel
def sift_pairs(
    layout: Layout, low: float, high: float, first: int, stride: int, kept: Floats
) -> tuple[int, int, int]:
    """Of the pairs on diagonals from `first` on: how many are within `low`, how many more are
    within `high`, and how many of the latter's distances, evenly thinned, were put in `kept`."""
    states = _states(layout)
    (lower, inner), (upper, outer) = _prepare(layout, low), _prepare(layout, high)
    below = between = held = 0
    for lag in range(first, states):
        size = _diagonal(layout, lower, lag, np.int64(0), states - lag, inner)
        _diagonal(layout, upper, lag, np.int64(0), states - lag, outer)
        found = 0
        for w in range(size):
            below += _ones(inner[w])
            outer[w] &= ~inner[w]
            found += _ones(outer[w])
        w, seen = 0, between
        between += found
        while held * stride < between:  # the next pair to keep is on this diagonal
            while seen + _ones(outer[w]) <= held * stride:
                seen += _ones(outer[w])
                w += 1
            word = outer[w]
            for _skipped in range(held * stride - seen):
                word &= word - _ONE
            time = 64 * w + _lowest(word)
            kept[held] = _distance(layout, time, time + lag)
            held += 1
            if held == len(kept):  # full, and of even length
                held, stride = held // 2, stride * 2
                for i in range(held):
                    kept[i] = kept[2 * i]
    return below, between, held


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
        size = _diagonal(layout, test, lag, np.int64(0), states - lag, words)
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
    data, _, _, order = layout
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
                while first < rank and value - data[channel, order[channel, first]] > limit:
                    first += 1
                while data[channel, order[channel, stop]] - value <= limit:
                    stop += 1
                ranks[1, channel, time], ranks[2, channel, time] = first, max(stop - first, 0)
    size = length // 64 + 2
    return (limit, ranks, np.empty(size, np.uint64), np.empty(64)), np.empty(size, np.uint64)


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
    limit, ranks, spare, sums = test
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    if euclidean:
        _euclidean_bits(layout, limit, start + lag, start, np.int64(1), size, words, sums)
    else:
        for channel in range(len(data)):
            # Every delay compares the same values, shifted: compare once and shift the bits.
            reach = (pairs + delays[-1] + 63) >> 6
            if ranks.size:
                table = ranks.size // 3
                for w in range(reach):
                    at = channel * ranks.shape[2] + start + 64 * w
                    spare[w] = _ranks_near(ranks, at + lag, at + table, at + 2 * table)
            else:
                here = channel * data.shape[1] + start
                for w in range(reach):
                    spare[w] = _close(data, here + 64 * w, here + lag + 64 * w, limit)
            for delay in delays:
                whole, part = np.uint64(delay >> 6), np.uint64(delay & 63)
                for v in range(np.uint64(size)):
                    carried = (spare[whole + v + _ONE] << _ONE) << (_TOP - part)
                    words[v] &= (spare[whole + v] >> part) | carried
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@inner_kernel
def _column(layout: Layout, test: Test, time: int, start: int, pairs: int, words: Words) -> int:
    """Set bit i of `words` if the states at `time` and start + i recur; give the words used."""
    data, delays, euclidean, _ = layout
    limit, ranks, _, sums = test
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    if euclidean:
        _euclidean_bits(layout, limit, time, start, np.int64(0), size, words, sums)
    else:
        for channel in range(len(data)):
            for delay in delays:
                if ranks.size:
                    here = channel * ranks.shape[2] + start + delay
                    first, count = ranks[1, channel, time + delay], ranks[2, channel, time + delay]
                    for w in range(size):
                        words[w] &= _ranks_in(ranks, here + 64 * w, first, count)
                else:
                    here = channel * data.shape[1] + start + delay
                    value = data[channel, time + delay]
                    for w in range(size):
                        words[w] &= _close_to(data, here + 64 * w, value, limit)
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@inner_kernel
def _euclidean_bits(
    layout: Layout,
    limit: float,
    time: int,
    start: int,
    moving: int,
    size: int,
    words: Words,
    sums: Floats,
) -> None:
    """Set bit i if the states at start + i and time + i * moving are within `limit`."""
    data, delays, _, _ = layout
    for w in range(size):
        for i in range(64):
            sums[i] = 0.0
        for channel in range(len(data)):
            for delay in delays:
                here = np.uint64(start + delay + 64 * w)
                there = np.uint64(time + delay + 64 * w * moving)
                value = data[channel, there]
                for j in range(np.uint64(64)):
                    step = data[channel, here + j] - (data[channel, there + j] if moving else value)
                    sums[j] += step * step
        words[w] = _close_to(sums, 0, 0.0, limit)


@inner_kernel
def _count_lines(words: Words, size: int, lines: Integers) -> int:
    """Count by length the runs of two or more set bits; give the number of all set bits."""
    words[size] = carry = _NONE
    points = begun = 0
    for w in range(size):
        word = words[w]
        points += _ones(word)
        # Bits that have a set successor: lone points, the commonest in noise, drop out here.
        linked = word & ((word >> _ONE) | (words[w + 1] << _TOP))
        shifted = (linked << _ONE) | carry
        starts, ends = linked & ~shifted, shifted & ~linked
        if carry and ends:
            lines[64 * w + _lowest(ends) - begun + 1] += 1
            ends &= ends - _ONE
        while ends:
            lines[_lowest(ends) - _lowest(starts) + 1] += 1
            starts, ends = starts & (starts - _ONE), ends & (ends - _ONE)
        begun = 64 * w + _lowest(starts) if starts else begun
        carry = linked >> _TOP
    return points


# numba has no spelling for the operations below. They are written as portable LLVM, which becomes
# a few vector instructions on any processor. Positions count from an array's first element.


@intrinsic  # type: ignore[untyped-decorator]
def _close(_typing: Any, array: Any, one: Any, other: Any, limit: Any) -> Any:
    """Bit i is whether |array[one + i] - array[other + i]| <= limit."""
    signature = types.uint64(array, types.intp, types.intp, types.float64)
    return signature, _on_64_values(_absolute_at_most)


@intrinsic  # type: ignore[untyped-decorator]
def _close_to(_typing: Any, array: Any, start: Any, value: Any, limit: Any) -> Any:
    """Bit i is whether |array[start + i] - value| <= limit."""
    signature = types.uint64(array, types.intp, types.float64, types.float64)
    return signature, _on_64_values(_absolute_at_most)


@intrinsic  # type: ignore[untyped-decorator]
def _ranks_near(_typing: Any, array: Any, ranks: Any, firsts: Any, counts: Any) -> Any:
    """Bit i is whether 0 <= array[ranks + i] - array[firsts + i] < array[counts + i]."""
    return types.uint64(array, types.intp, types.intp, types.intp), _on_64_values(_unsigned_below)


@intrinsic  # type: ignore[untyped-decorator]
def _ranks_in(_typing: Any, array: Any, ranks: Any, first: Any, count: Any) -> Any:
    """Bit i is whether 0 <= array[ranks + i] - first < count."""
    signature = types.uint64(array, types.intp, types.uint16, types.uint16)
    return signature, _on_64_values(_unsigned_below)


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_typing: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _lowest(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit."""
    defined = ir.IntType(1)(0)
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.cttz(args[0], defined)


def _on_64_values(compare: Callable[..., Any]) -> Callable[..., Any]:
    """Code that compares vectors: a position loads 64 values, and a value is repeated 64 times."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        vectors = [
            builder.load(_vector_at(builder, data, value), align=1)
            if kind == types.intp
            else _repeated(builder, value)
            for kind, value in zip(signature.args[1:], args[1:], strict=True)
        ]
        return builder.bitcast(compare(builder, *vectors), ir.IntType(64))

    return build


def _vector_at(builder: Any, data: Any, position: Any) -> Any:
    vector = ir.VectorType(data.type.pointee, 64)
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    index = ir.IntType(32)
    single = builder.insert_element(ir.VectorType(value.type, 64)(ir.Undefined), value, index(0))
    return builder.shuffle_vector(single, single, ir.VectorType(index, 64)(None))


def _absolute_at_most(builder: Any, left: Any, right: Any, limit: Any) -> Any:
    kind = ir.FunctionType(left.type, [left.type])
    absolute = cgutils.get_or_insert_function(builder.module, kind, "llvm.fabs.v64f64")
    return builder.fcmp_ordered("<=", builder.call(absolute, [builder.fsub(left, right)]), limit)


def _unsigned_below(builder: Any, left: Any, right: Any, count: Any) -> Any:
    return builder.icmp_unsigned("<", builder.sub(left, right), count)
