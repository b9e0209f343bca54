"""Histograms of the diagonal and vertical line lengths in a recurrence plot, and their measures.

These are the measures of recurrence quantification analysis (Marwan et al. 2007).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from dynascope._core.arrays import IntegerRows, Integers
from dynascope._core.kernel import kernel, subroutine
from dynascope.recurrence import bitsets, intrinsics
from dynascope.recurrence.matrix import RecurrenceMatrix, Span


class Lines(NamedTuple):
    """The lengths that lines have, rising from lone points, and how many have each."""

    lengths: Integers
    counts: Integers

    @property
    def points(self) -> int:
        return int(self.lengths @ self.counts)


class LineMeasures(NamedTuple):
    """The lines that are long enough, their share of all recurrent points, and their statistics."""

    lengths: Integers
    counts: Integers
    share: float | None
    mean: float | None = None
    longest: int | None = None
    entropy: float | None = None


class _Segment(NamedTuple):
    """The lines among `size` states; and by lag, the length of the line at either end, or 0."""

    lines: Lines
    size: int
    heads: Integers
    tails: Integers


def diagonal_lines(matrix: RecurrenceMatrix, threshold: float, lags: int) -> Lines:
    """The lines above the main diagonal, at lags below `lags`."""
    limit, band = matrix.limit(threshold), (max(matrix.theiler, 1), lags)

    def count(padded: bitsets.PaddedSeries, times: Span) -> _Segment:
        ends, size = np.zeros((2, lags), np.int64), times[1] - times[0]
        task = partial(_diagonal_histogram, padded, limit, times, ends)
        lines = _summed(matrix.map_spans(lambda span: _nonzero(task(span)), band, size))
        return _Segment(lines, size, heads=ends[0], tails=ends[1])

    return _joined(matrix.map_segments(count, 0, lags))


def vertical_lines(matrix: RecurrenceMatrix, threshold: float, lags: int) -> Lines:
    """The lines of every column, at lags below `lags` on both sides of the main diagonal."""
    limit, band = matrix.limit(threshold), (matrix.theiler, lags)

    def count(padded: bitsets.PaddedSeries, times: Span) -> Lines:
        task = partial(_vertical_histogram, padded, limit, band)
        return _summed(matrix.map_spans(lambda span: _nonzero(task(span)), times, 2 * lags))

    return _summed(matrix.map_segments(count, lags, lags))


def measure_lines(lines: Lines, min_line: int) -> LineMeasures:
    kept = lines.lengths >= min_line
    lengths, counts = lines.lengths[kept], lines.counts[kept]
    if not len(lengths):
        return LineMeasures(lengths, counts, 0.0 if lines.points else None)
    points, shares = int(lengths @ counts), counts / counts.sum()
    return LineMeasures(
        lengths,
        counts,
        share=points / lines.points,
        mean=points / int(counts.sum()),
        longest=int(lengths[-1]),
        entropy=float(np.sum(shares * np.log(1 / shares))),
    )


def _joined(segments: list[_Segment]) -> Lines:
    """The lines of all segments. One that crosses into the next was counted as two: join them."""
    parts, running = [segments[0].lines], segments[0].tails
    for lines, size, heads, tails in segments[1:]:
        crossing = (running > 0) & (heads > 0)
        before, after = running[crossing], heads[crossing]
        lengths = np.r_[before, after, before + after]
        parts += [lines, Lines(lengths, counts=np.repeat([-1, -1, 1], len(before)))]
        running = np.where(heads == size, running + size, tails)
    return _summed(parts)


def _nonzero(by_length: Integers) -> Lines:
    lengths = np.flatnonzero(by_length)
    return Lines(lengths, by_length[lengths])


def _summed(parts: list[Lines]) -> Lines:
    if len(parts) == 1:
        return parts[0]
    total = np.zeros(max((part.lengths.max(initial=0) for part in parts), default=0) + 1, np.int64)
    for part in parts:
        np.add.at(total, *part)
    return _nonzero(total)


@kernel
def _diagonal_histogram(
    padded: bitsets.PaddedSeries, limit: float, times: Span, ends: IntegerRows, lags: Span
) -> Integers:
    """The number of lines of each length. `ends` gets those that touch either end of `times`."""
    states, (start, stop) = bitsets.state_count(padded), times
    near, words = bitsets.neighbourhood(padded, limit)
    by_length, edges = np.zeros(states + 1, np.int64), np.empty(states + 64, np.int64)
    for lag in range(lags[0], min(lags[1], states - start)):
        last = min(stop, states - lag) - start - 1
        size = bitsets.diagonal(padded, near, lag, start, last + 1, words)
        head, tail = words[0] & bitsets.ONE, words[size - 1] >> np.uint64(last & 63)
        found = _count_runs(words, size, edges, by_length)
        # A set bit at either end that is no edge of a run is a lone point.
        if head:
            ends[0, lag] = edges[1] + 1 if found and edges[0] == 0 else 1
        if tail and last == stop - start - 1:
            ends[1, lag] = last - edges[found - 2] + 1 if found and edges[found - 1] == last else 1
    return by_length


@kernel
def _vertical_histogram(
    padded: bitsets.PaddedSeries, limit: float, band: Span, times: Span
) -> Integers:
    """The number of lines of each length, among the pairs whose lag lies in `band`."""
    states, (theiler, lags) = bitsets.state_count(padded), band
    near, words = bitsets.neighbourhood(padded, limit)
    by_length, edges = np.zeros(states + 1, np.int64), np.empty(states + 64, np.int64)
    for time in range(times[0], times[1]):
        earliest, latest = max(time - lags + 1, 0), min(time + lags, states)
        for side in range(2 if theiler else 1):
            start = time + theiler if side else earliest
            end = time - theiler + 1 if theiler and not side else latest
            if start < end:
                size = bitsets.column(padded, near, time, start, end - start, words)
                _count_runs(words, size, edges, by_length)
    return by_length


@subroutine
def _count_runs(words: bitsets.Words, size: int, edges: Integers, by_length: Integers) -> int:
    """Count the runs of set bits by length; give the number of `edges` filled.

    `edges` gets the first and the last bit of each run. Lone points, the commonest runs in noise,
    are only counted. `words` is overwritten.
    """
    words[size] = before = np.uint64(0)
    found = lone = 0
    for w in range(size):
        word = words[w]
        follows = (word << bitsets.ONE) | (before >> np.uint64(63))
        precedes = (word >> bitsets.ONE) | (words[w + 1] << np.uint64(63))
        lone += intrinsics.popcount(word & ~(follows | precedes))
        words[w], before = word & (follows ^ precedes), word
    for w in range(size):
        ends, at = words[w], found
        found += intrinsics.popcount(ends)
        while True:  # Writing a few too many costs less than a branch for each.
            for ahead in range(4):
                edges[np.uint64(at + ahead)] = 64 * w + intrinsics.trailing_zeros(ends)
                ends &= ends - bitsets.ONE
            at += 4
            if not ends:
                break
    by_length[1] += lone
    for line in range(found // 2):
        by_length[np.uint64(edges[2 * line + 1] - edges[2 * line] + 1)] += 1
    return found
