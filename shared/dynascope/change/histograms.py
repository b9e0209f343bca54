"""The description of a stretch of signal that the offline search and live monitors share.

Each window of a few samples, `lag` apart, gets a code, and a stretch is described by how often
each code occurs in it. All codes are blind to the level, so a ramp or a random walk looks the same
throughout. Counts add up over blocks, and a window that touches a hole is not counted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope.kernel import kernel

ORDER = 4  # A pattern of four values holds a three-value pattern and its successor.
PATTERNS = 24
_TAPS = 7
_SAMPLED_WINDOWS = 1_024
_HOLE = -1
_CHUNK = 1_024  # Windows whose filter outputs stay in the first-level cache.
# Blurs the bins' edges, in bin widths. A clean cycle visits few values, and as it slowly grew they
# would cross sharp edges in sudden steps.
_DITHER = np.random.default_rng(0).uniform(-0.3, 0.3, (3, _CHUNK))


class Shape(NamedTuple):
    """Three filters that sum to zero. A code joins the quantile bins of their outputs."""

    filters: FloatRows
    levels: int


_COSINES = np.cos(np.pi * np.outer(np.arange(1, _TAPS), np.arange(_TAPS) + 0.5) / _TAPS)
SHAPES = (
    Shape(np.diff(np.eye(ORDER), axis=0), 4),  # three steps in a row
    Shape(_COSINES[:3], 3),  # slope, bend and twist
    Shape(_COSINES[3:], 3),  # ripples
)


class Codebook:
    """The histograms of one channel: at each lag, its ordinal patterns and each of `shapes`."""

    def __init__(self, values: Floats, lags: Sequence[int], shapes: Sequence[Shape] = SHAPES):
        self.lags, self.shapes = lags, shapes
        self.values, grain = without_rounding_noise(values)
        # The margin keeps equal steps of a quantised signal on one side of an edge.
        self.edges = [[edges + 16 * grain for edges in self._quantiles(lag)] for lag in lags]
        sizes = [PATTERNS, *(shape.levels ** len(shape.filters) for shape in shapes)]
        self.offsets = np.cumsum([0, *sizes * len(lags)])
        self.lag_of_bin = np.repeat(lags, sum(sizes))

    def count(self, bounds: Integers) -> IntegerRows:
        """One row of all histograms for the windows centred between each two `bounds`."""
        counts = np.zeros((len(bounds) - 1, self.offsets[-1]), np.int32)
        margin = _TAPS * self.lags[-1] // 2
        start = max(int(bounds[0]) - margin, 0)
        values, offsets = self.values[start : bounds[-1] + margin], iter(self.offsets)
        codes = np.empty(len(values), np.int64)
        for lag, all_edges in zip(self.lags, self.edges, strict=True):
            centre = start + (ORDER - 1) * lag // 2
            count_patterns(values, lag, bounds - centre, counts, next(offsets))
            for (filters, _), edges in zip(self.shapes, all_edges, strict=True):
                span = (filters.shape[1] - 1) * lag
                _encode(values, lag, filters, edges, _DITHER, codes[:-span])
                _tally(codes[:-span], bounds - (start + span // 2), counts, next(offsets))
        return counts

    def _quantiles(self, lag: int) -> Iterator[FloatRows]:
        """For each shape, the values that cut each filter's output into equal shares."""
        starts = _scattered(len(self.values) - (_TAPS - 1) * lag, _SAMPLED_WINDOWS)
        windows = self.values[starts + lag * np.arange(_TAPS)[:, np.newaxis]]
        for filters, levels in self.shapes:
            outputs = np.sort(filters @ windows[: filters.shape[1]])
            whole = outputs[0].searchsorted(np.nan)
            yield outputs.take([whole * level // levels for level in range(1, levels)], axis=1)


def without_rounding_noise(values: Floats) -> tuple[Floats, float]:
    """The values on a grid so fine that only rounding errors are lost, and that grid's step."""
    low, high = central_range(values)
    grain = max((high - low) * 2.0**-28, max(-low, high) * 2.0**-50, 1e-150)
    return np.rint(values / grain) * grain, grain


def central_range(values: Floats) -> tuple[float, float]:
    """The range of all but the most extreme hundredth of the values, or else of them all."""
    sample = np.sort(values[_scattered(len(values), 8 * _SAMPLED_WINDOWS)])
    sample = sample[~np.isnan(sample)]
    tail = len(sample) // 200
    if len(sample) and sample[tail] < sample[-1 - tail]:
        return float(sample[tail]), float(sample[-1 - tail])
    return float(np.nanmin(values)), float(np.nanmax(values))


def _scattered(length: int, most: int) -> Integers:
    """Up to `most` indices, spread by the golden ratio so that no period is in step with them."""
    if length <= most:
        return np.arange(length)
    turns = np.arange(most) * 0.6180339887498949
    return np.asarray((turns - np.floor(turns)) * length, np.int64)


@kernel
def count_patterns(
    values: Floats, lag: int, bounds: Integers, counts: IntegerRows, offset: int
) -> None:
    """Add the ordinal patterns that start between each two `bounds` to a row of `counts`.

    Their columns begin at `offset`, in the order of `ordinal_codes`. A watch counts a few samples
    at a time, for which calling that would cost many times the counting.
    """
    first, second, third, fourth = values, values[lag:], values[2 * lag :], values[3 * lag :]
    for block in range(len(bounds) - 1):
        row, stop = counts[block, offset:], min(max(bounds[block + 1], 0), len(fourth))
        for i in range(np.uint64(max(bounds[block], 0)), np.uint64(stop)):
            a, b, c, d = first[i], second[i], third[i], fourth[i]
            if not np.isnan(a + b + c + d):
                row[6 * ((b > a) + (c > a) + (d > a)) + 2 * ((c > b) + (d > b)) + (d > c)] += 1


@kernel
def _encode(
    values: Floats,
    lag: int,
    filters: FloatRows,
    edges: FloatRows,
    dither: FloatRows,
    codes: Integers,
) -> None:
    output = np.empty(_CHUNK)
    for start in range(0, len(codes), _CHUNK):
        chunk = codes[start : start + _CHUNK]
        for i in range(len(chunk)):
            chunk[i] = 0
        place = 1
        for row in range(len(filters)):
            width = (edges[row, -1] - edges[row, 0]) / (edges.shape[1] - 1)
            for i in range(len(chunk)):
                output[i] = width * dither[row, i]
            for tap in range(filters.shape[1]):
                weight, tapped = filters[row, tap], values[start + tap * lag :]
                for i in range(len(chunk)):
                    output[i] += weight * tapped[i]
            for edge in edges[row]:
                for i in range(len(chunk)):
                    chunk[i] += place if output[i] > edge else 0
            place *= edges.shape[1] + 1
        for i in range(len(chunk)):
            chunk[i] = chunk[i] if output[i] == output[i] else _HOLE


@kernel
def _tally(codes: Integers, bounds: Integers, counts: IntegerRows, offset: int) -> None:
    for block in range(len(bounds) - 1):
        row = counts[block, offset:]
        for code in codes[max(bounds[block], 0) : max(bounds[block + 1], 0)]:
            if code != _HOLE:
                row[code] += 1
