"""Exact selection of a quantile of all pairwise distances, in memory linear in the states.

As in Floyd and Rivest (1975), a sample brackets the answer. A pass over the pairs then counts those
below the bracket and samples those inside, until all that are inside can be kept and sorted.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dynascope._core.arrays import Floats, Integers, aligned_zeros
from dynascope._core.kernel import kernel, subroutine
from dynascope.recurrence import bitsets, intrinsics
from dynascope.recurrence.matrix import RecurrenceMatrix

# Up to either of these, a pass in sorted order is some two times faster than one along diagonals.
# Past both it is the slower under the default metric: twice at 8 delays, and more beyond.
_FEW_COORDINATES, _FEW_DELAYS = 4, 2


def select_distance(
    matrix: RecurrenceMatrix, rank: int, count: int, widened: Callable[[float], float]
) -> tuple[float, int | None]:
    """The distance of that rank among the `count` pairs above the main diagonal, `widened`.

    With it comes the number of those pairs that then recur, or None if that was not counted.
    """
    counter, nothing = _BracketCounter(matrix), np.empty(0)
    sample = matrix.sample(counter.room // 3) if count > counter.room else nothing
    floor, ceiling, share, stalled = 0.0, math.inf, rank / count, False
    while True:
        low, high, part = _bracket(sample, share, floor, ceiling, stalled)
        stride = 1 if part * count < counter.room else int(3 * part * count / counter.room)
        under = math.nextafter(low, -1) if low else -1.0
        below, inside, kept = counter.count(under, high, stride)
        if rank < below:  # The bracket missed, in this case and the next.
            ceiling, sample = under, nothing
        elif rank >= below + inside:
            floor, sample = math.nextafter(high, math.inf), nothing
        elif len(kept) == inside:
            distance = widened(order_statistic(kept, rank - below))
            limit = matrix.limit(distance)
            recurrent = below + int(np.count_nonzero(kept <= limit))
            return distance, recurrent if limit <= high else None
        elif high <= matrix.limit(widened(low)):  # All inside are equal.
            return widened(high), None
        else:
            stalled = inside > count // 2
            floor, ceiling, count = low, high, inside
            sample, share = kept, (rank - below) / inside


def order_statistic(values: Floats, rank: int) -> float:
    return float(np.partition(values, rank)[rank])


def _bracket(
    sample: Floats, share: float, floor: float, ceiling: float, stalled: bool
) -> tuple[float, float, float]:
    """Distances three standard errors either side of the quantile `share`, and the part between.

    When ties have kept a bracket from narrowing, one value alone is tried, and so ruled in or out.
    """
    size = len(sample)
    if not size:
        return floor, ceiling, 0.0
    margin = 0 if stalled else 3 * (size * share * (1 - share)) ** 0.5 + 2
    first, last = int(share * size - margin), int(share * size + margin)
    ordered = np.sort(sample)
    return (
        float(ordered[first]) if first >= 0 else floor,
        float(ordered[last]) if last < size else ceiling,
        (last - first) / size,
    )


class _BracketCounter:
    """Passes over the pairs above the main diagonal, with `room` to keep that many.

    Sorted by their first coordinate, a state's near ones follow it directly, so most pairs are
    never looked at. Along diagonals all are, but there all the delays share their comparisons.
    """

    def __init__(self, matrix: RecurrenceMatrix) -> None:
        self.room = 4 * max(matrix.states, 1_024)
        self._padded = matrix.padded
        self._pass = partial(_count_by_diagonal, matrix.theiler)
        if len(matrix.padded.offsets) <= _FEW_COORDINATES or len(matrix.delays) <= _FEW_DELAYS:
            self._padded, times = _sorted_states(matrix.padded, matrix.times)
            self._pass = partial(_count_sorted, times, matrix.theiler)

    def count(self, low: float, high: float, stride: int) -> tuple[int, int, Floats]:
        """The number of pairs within `low`, that of the others within `high`, and their distances.

        One distance in `stride` is given, or fewer if they would not fit.
        """
        kept = np.empty((self.room, 2), np.uint32)
        below, between, held = self._pass(self._padded, low, high, stride, kept)
        distances = np.empty(held)
        bitsets.pair_distances(self._padded, kept[:held], distances)
        return below, between, distances


def _sorted_states(
    padded: bitsets.PaddedSeries, times: Integers
) -> tuple[bitsets.PaddedSeries, Floats]:
    """The states at `times` with a channel for each coordinate, and their times, both padded."""
    times = times[padded.values[0].take(times).argsort()]
    rows, length = len(padded.offsets) + 1, (len(times) + bitsets.PADDING + 7) // 8 * 8
    table = aligned_zeros((rows, length), np.float64)
    table[:, len(times) :] = np.nan
    table[:-1, : len(times)] = padded.values.take(np.add.outer(padded.offsets, times))
    table[-1, : len(times)] = times
    offsets = np.arange(rows - 1) * length
    return padded._replace(values=table[:-1], delays=offsets[:1], offsets=offsets), table[-1]


@kernel
def _count_by_diagonal(
    theiler: int,
    padded: bitsets.PaddedSeries,
    low: float,
    high: float,
    stride: int,
    kept: bitsets.Pairs,
) -> tuple[int, int, int]:
    """The pairs within `low`, the others within `high`, and how many of those are in `kept`."""
    states = bitsets.state_count(padded)
    lower, inner = bitsets.neighbourhood(padded, low)
    upper, shell = bitsets.neighbourhood(padded, high)
    below = between = held = start = bitsets.ZERO
    for lag in range(max(theiler, 1), states):
        size, seen = bitsets.diagonal(padded, lower, lag, start, states - lag, inner), between
        bitsets.diagonal(padded, upper, lag, start, states - lag, shell)
        for w in range(size):
            shell[w] &= ~inner[w]
            below += intrinsics.popcount(inner[w])
            between += intrinsics.popcount(shell[w])
        if held * stride < between:
            line = (start, start + 1, lag)
            held, stride = _keep_pairs(shell, line, seen, between, held, stride, kept)
    return below, between, held


@kernel
def _count_sorted(
    times: Floats,
    theiler: int,
    padded: bitsets.PaddedSeries,
    low: float,
    high: float,
    stride: int,
    kept: bitsets.Pairs,
) -> tuple[int, int, int]:
    """What `_count_by_diagonal` gives, from states sorted by their first coordinate."""
    table, offsets, euclidean = padded.values, padded.offsets, padded.euclidean
    shell = np.empty(len(times) // 64 + 1, np.uint64)
    below = between = held = stop = bitsets.ZERO
    for one in range(len(times) - bitsets.PADDING):
        while True:  # the padding ends it
            step = table[0, stop] - table[0, one]
            if not (step * step if euclidean else step) <= high:
                break
            stop += 1
        # Loads start on a cache line, and the states up to `one` are then masked out.
        first, seen = (one + 1) & ~7, between
        wanted = bitsets.ALL << np.uint64(one + 1 - first)
        for w in range((stop - first + 63) >> 6):
            start = first + 64 * w
            if euclidean:
                inner, outer = intrinsics.in_two_spheres(table, offsets, start, one, low, high)
            else:
                inner, outer = intrinsics.in_two_cubes(table, offsets, start, one, low, high)
            if theiler > 1:
                wanted &= ~intrinsics.close_to(times, start, times[one], theiler - 1)
            shell[w] = outer & ~inner & wanted
            below += intrinsics.popcount(inner & wanted)
            between += intrinsics.popcount(shell[w])
            wanted = bitsets.ALL
        if held * stride < between:
            line = (one, bitsets.ZERO, first)
            held, stride = _keep_pairs(shell, line, seen, between, held, stride, kept)
    return below, between, held


@subroutine
def _keep_pairs(
    words: bitsets.Words,
    line: tuple[int, int, int],
    seen: int,
    stop: int,
    held: int,
    stride: int,
    kept: bitsets.Pairs,
) -> tuple[int, int]:
    """Keep every `stride`-th pair; give the new `held` and `stride`.

    The set bits of `words` are the pairs numbered from `seen` to `stop`. With a `line` of
    (one, slope, other), bit i stands for the states one + slope * i and other + i.
    """
    (one, slope, other), w = line, 0
    while held * stride < stop:
        while seen + intrinsics.popcount(words[w]) <= held * stride:
            seen, w = seen + intrinsics.popcount(words[w]), w + 1
        for _skipped in range(held * stride - seen):
            words[w] &= words[w] - bitsets.ONE
        i, seen = 64 * w + intrinsics.trailing_zeros(words[w]), held * stride
        kept[held, 0], kept[held, 1] = one + slope * i, other + i
        held += 1
        if held == len(kept):  # Full: drop every other pair, and keep half as many from now on.
            held, stride = held // 2, stride * 2
            for k in range(held):
                kept[k, 0], kept[k, 1] = kept[2 * k, 0], kept[2 * k, 1]
    return held, stride
