"""The kernels that walk the recurrence matrix, one diagonal or row at a time, as bits.

They take a `Layout`: the channels, the delays, and whether the metric is Euclidean. Each channel
is followed by `PADDING` NaNs. A comparison with NaN is false, so a pair that touches a hole or
runs off the end never recurs, and a kernel may read 64 values from any sample.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from dynascope.arrays import FloatRows, Floats, Integers
from dynascope.kernel import kernel

Layout = tuple[FloatRows, Integers, bool]
Words = NDArray[np.uint64]

PADDING = 64
# Long diagonals are walked in pieces of this many pairs, which stay in the cache.
_PIECE = 1 << 14
_NONE, _ONE, _TOP = np.uint64(0), np.uint64(1), np.uint64(63)


@kernel
def count_diagonals(layout: Layout, limit: float, first: int, stop: int) -> Integers:
    """The number of pairs within `limit` on each diagonal from `first` to `stop`."""
    states = _states(layout)
    piece = max(_PIECE, 4 * layout[1][-1])
    words, spare, sums = _buffers(layout)
    counts = np.zeros(stop - first, np.int64)
    for start in range(0, states, piece):
        for lag in range(first, min(stop, states - start)):
            size = min(piece, states - lag - start)
            total = 0
            for w in range(_diagonal(layout, limit, lag, start, size, words, spare, sums)):
                total += _ones(words[w])
            counts[lag - first] += total
    return counts


@kernel
def sift_pairs(
    layout: Layout, low: float, high: float, first: int, kept: Floats
) -> tuple[int, int, int]:
    """Of the pairs on diagonals from `first` on: how many are within `low`, how many more are
    within `high`, and how many of the latter's distances, evenly thinned, were put in `kept`."""
    states = _states(layout)
    inner, spare, sums = _buffers(layout)
    outer = np.empty_like(inner)
    below = between = held = 0
    stride = 1
    for lag in range(first, states):
        size = _diagonal(layout, low, lag, np.int64(0), states - lag, inner, spare, sums)
        _diagonal(layout, high, lag, np.int64(0), states - lag, outer, spare, sums)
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
    words, spare, sums = _buffers(layout)
    points = 0
    for lag in range(first, stop):
        size = _diagonal(layout, limit, lag, np.int64(0), states - lag, words, spare, sums)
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
    words, _spare, sums = _buffers(layout)
    points = 0
    for time in range(first, stop):
        earliest, latest = max(time - lags + 1, 0), min(time + lags, states)
        for side in range(2 if theiler else 1):
            start = time + theiler if side else earliest
            end = time - theiler + 1 if theiler and not side else latest
            if start < end:
                size = _column(layout, limit, time, start, end - start, words, sums)
                points += _count_lines(words, size, lines)
    return points


@kernel
def _states(layout: Layout) -> int:
    return int(layout[0].shape[1] - PADDING - layout[1][-1])


@kernel
def _buffers(layout: Layout) -> tuple[Words, Words, Floats]:
    length = layout[0].shape[1]
    words = length // 64 + 2
    return np.empty(words, np.uint64), np.empty(words, np.uint64), np.empty(length * layout[2])


@kernel
def _distance(layout: Layout, one: int, other: int) -> float:
    """The distance of two states; squared, if Euclidean."""
    data, delays, euclidean = layout
    distance = 0.0
    for channel in range(len(data)):
        for delay in delays:
            step = abs(data[channel, one + delay] - data[channel, other + delay])
            distance = distance + step * step if euclidean else max(distance, step)
    return distance


@kernel
def _diagonal(
    layout: Layout,
    limit: float,
    lag: int,
    start: int,
    pairs: int,
    words: Words,
    spare: Words,
    sums: Floats,
) -> int:
    """Set bit i of `words` if the state at start + i recurs `lag` later; give the words used."""
    data, delays, euclidean = layout
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    if euclidean:
        _euclidean_bits(layout, limit, start + lag, start, np.int64(1), size, words, sums)
    else:
        for channel in range(len(data)):
            # Every delay compares the same values, shifted: compare once and shift the bits.
            here = channel * data.shape[1] + start
            for w in range((pairs + delays[-1] + 63) >> 6):
                spare[w] = _close(data, here + 64 * w, here + lag + 64 * w, limit)
            for delay in delays:
                whole, part = np.uint64(delay >> 6), np.uint64(delay & 63)
                for v in range(np.uint64(size)):
                    carried = (spare[whole + v + _ONE] << _ONE) << (_TOP - part)
                    words[v] &= (spare[whole + v] >> part) | carried
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@kernel
def _column(
    layout: Layout, limit: float, time: int, start: int, pairs: int, words: Words, sums: Floats
) -> int:
    """Set bit i of `words` if the states at `time` and start + i recur; give the words used."""
    data, delays, euclidean = layout
    size = (pairs + 63) >> 6
    for w in range(size):
        words[w] = ~_NONE
    if euclidean:
        _euclidean_bits(layout, limit, time, start, np.int64(0), size, words, sums)
    else:
        for channel in range(len(data)):
            for delay in delays:
                here = channel * data.shape[1] + start + delay
                value = data[channel, time + delay]
                for w in range(size):
                    words[w] &= _close_to(data, here + 64 * w, value, limit)
    words[size - 1] &= ~_NONE >> np.uint64(-pairs & 63)
    return size


@kernel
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
    data, delays, _ = layout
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


@kernel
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


# numba has no spelling for the four operations below. They are written as portable LLVM, which
# becomes a few vector instructions on any processor.

_DOUBLES = ir.VectorType(ir.DoubleType(), 64)


@intrinsic  # type: ignore[untyped-decorator]
def _close(_typing: Any, array: Any, one: Any, other: Any, limit: Any) -> Any:
    """Bit i is whether |array.flat[one + i] - array.flat[other + i]| <= limit."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        left, right = _load(builder, data, args[1]), _load(builder, data, args[2])
        return _compare(builder, left, right, args[3])

    return types.uint64(array, types.intp, types.intp, types.float64), build


@intrinsic  # type: ignore[untyped-decorator]
def _close_to(_typing: Any, array: Any, start: Any, value: Any, limit: Any) -> Any:
    """Bit i is whether |array.flat[start + i] - value| <= limit."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return _compare(builder, _load(builder, data, args[1]), _repeat(builder, args[2]), args[3])

    return types.uint64(array, types.intp, types.float64, types.float64), build


@intrinsic  # type: ignore[untyped-decorator]
def _ones(_typing: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _lowest(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit."""
    defined = ir.IntType(1)(0)
    return types.int64(types.uint64), lambda _c, builder, _s, args: builder.cttz(args[0], defined)


def _load(builder: Any, data: Any, start: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [start]), _DOUBLES.as_pointer()), align=8)


def _repeat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_DOUBLES(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 64)(None))


def _compare(builder: Any, left: Any, right: Any, limit: Any) -> Any:
    name, kind = "llvm.fabs.v64f64", ir.FunctionType(_DOUBLES, [_DOUBLES])
    absolute = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    apart = builder.call(absolute, [builder.fsub(left, right)])
    within = builder.fcmp_ordered("<=", apart, _repeat(builder, limit))
    return builder.bitcast(within, ir.IntType(64))
