"""The description of a stretch of signal that the offline search and live monitors share.

Each window of a few samples, `lag` apart, gets a code, and a stretch is described by how often
each code occurs in it. All codes are blind to the level, so a ramp or a random walk looks the same
throughout. Counts add up over blocks, and a window that touches a hole is not counted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope.kernel import kernel
from dynascope.ordinal.symbols import HOLE, ordinal_codes

ORDER = 4  # A pattern of four values holds a three-value pattern and its successor.
PATTERNS = 24
_TAPS = 7
_SAMPLED_WINDOWS = 1_024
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


def count_patterns(values: Floats, lag: int, bounds: Integers, counts: IntegerRows) -> None:
    """Add the ordinal patterns that start between each two `bounds` to a row of `counts`."""
    _tally(ordinal_codes(values, ORDER, lag), bounds, counts, 0)


class Codebook:
    """The histograms of one channel: at each lag, its ordinal patterns and each of `SHAPES`."""

    def __init__(self, values: Floats, lags: Sequence[int]) -> None:
        self.lags = lags
        self.values, grain = without_rounding_noise(values)
        # The margin keeps equal steps of a quantised signal on one side of an edge.
        self.edges = [
            [edges + 16 * grain for edges in _quantile_edges(self.values, lag)] for lag in lags
        ]
        sizes = [PATTERNS, *(shape.levels ** len(shape.filters) for shape in SHAPES)]
        self.offsets = np.cumsum([0, *sizes * len(lags)])
        self.lag_of_bin = np.repeat(lags, sum(sizes))

    def count(self, bounds: Integers) -> IntegerRows:
        """One row of all histograms for the windows centred between each two `bounds`."""
        counts = np.zeros((len(bounds) - 1, self.offsets[-1]), np.int32)
        margin = _TAPS * self.lags[-1] // 2
        start = max(int(bounds[0]) - margin, 0)
        coded = self._codes(self.values[start : bounds[-1] + margin])
        for (codes, span), offset in zip(coded, self.offsets, strict=False):
            _tally(codes, bounds - (start + span // 2), counts, offset)
        return counts

    def _codes(self, values: Floats) -> Iterator[tuple[Integers, int]]:
        for lag, all_edges in zip(self.lags, self.edges, strict=True):
            yield ordinal_codes(values, ORDER, lag), (ORDER - 1) * lag
            for shape, edges in zip(SHAPES, all_edges, strict=True):
                span = (shape.filters.shape[1] - 1) * lag
                codes = np.zeros(max(len(values) - span, 0), np.int64)
                _encode(values, lag, shape.filters, edges, _DITHER, np.empty(_CHUNK), codes)
                yield codes, span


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


def _quantile_edges(values: Floats, lag: int) -> Iterator[FloatRows]:
    starts = _scattered(len(values) - (_TAPS - 1) * lag, _SAMPLED_WINDOWS)
    windows = values[starts + lag * np.arange(_TAPS)[:, np.newaxis]]
    for filters, levels in SHAPES:
        outputs = np.sort(filters @ windows[: filters.shape[1]])
        whole = np.count_nonzero(~np.isnan(outputs[0]))
        yield np.ascontiguousarray(outputs[:, whole * np.arange(1, levels) // levels])


def _scattered(length: int, most: int) -> Integers:
    """Up to `most` indices, spread by the golden ratio so that no period is in step with them."""
    if length <= most:
        return np.arange(length)
    turns = np.arange(most) * 0.6180339887498949
    return np.asarray((turns - np.floor(turns)) * length, np.int64)


@kernel
def _encode(
    values: Floats,
    lag: int,
    filters: FloatRows,
    edges: FloatRows,
    dither: FloatRows,
    output: Floats,
    codes: NDArray[np.int64],
) -> None:
    for start in range(0, len(codes), len(output)):
        chunk = codes[start : start + len(output)]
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
            chunk[i] = chunk[i] if output[i] == output[i] else HOLE


@kernel
def _tally(codes: Integers, bounds: Integers, counts: IntegerRows, offset: int) -> None:
    for block in range(len(bounds) - 1):
        row = counts[block, offset:]
        for code in codes[max(bounds[block], 0) : max(bounds[block + 1], 0)]:
            if code >= 0:
                row[code] += 1
