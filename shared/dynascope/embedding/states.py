"""States made of delayed values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dynascope.arrays import FloatRows, Floats, Integers

Metric = Literal["chebyshev", "euclidean"]

_GOLDEN = (5**0.5 - 1) / 2
# A value is wild this many widths outside the range that holds 98% of them.
_WILD = 3


def even_delays(dimension: int, lag: int) -> list[int]:
    return list(range(0, dimension * lag, lag))


def delay_vectors(
    values: Floats | FloatRows, delays: Sequence[int], times: Integers | None = None
) -> FloatRows:
    """One row `(x[t + delay], ...)` for each of `times`, by default for each t that fits.

    `values` is one channel, or one row for each channel. Holes stay NaN.
    """
    channels = np.atleast_2d(values)
    count = max(channels.shape[1] - max(delays), 0) if times is None else len(times)
    vectors = np.empty((count, len(delays), len(channels)))
    for column, delay in enumerate(delays):
        chosen = slice(delay, delay + count) if times is None else times + delay
        vectors[:, column] = channels[:, chosen].T
    return vectors.reshape(count, len(delays) * len(channels))


def complete_times(values: Floats | FloatRows, delays: Sequence[int]) -> Integers:
    """The times whose state fits in the series and touches no hole."""
    holes = np.logical_or.reduce(np.isnan(np.atleast_2d(values)))
    count = max(len(holes) - max(delays), 0)
    if not holes.any():
        return np.arange(count)
    touched = np.zeros(count, bool)
    for delay in delays:
        touched |= holes[delay : delay + count]
    return np.flatnonzero(~touched)


def spread_indices(length: int, most: int) -> Integers:
    """Up to `most` rising indices below `length`, one from each equal stretch.

    Their places in the stretches vary, so that they do not keep step with a cycle in the data.
    """
    if length <= most:
        return np.arange(length)
    edges = np.arange(most + 1) * length // most
    turns = np.arange(most) * _GOLDEN
    indices: Integers = edges[:-1] + ((turns - np.floor(turns)) * np.diff(edges)).astype(np.int64)
    return indices


def tamed(values: Floats) -> Floats:
    """`values`, with any that lie wildly far from the rest moved to the rest's extremes."""
    sample = values[spread_indices(len(values), 2_000)]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < 100:
        return values
    first, last = sample[len(sample) // 100], sample[-1 - len(sample) // 100]
    low, high = first - _WILD * (last - first), last + _WILD * (last - first)
    if first == last or low <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= high:
        return values
    rest = values[(low <= values) & (values <= high)]
    return np.clip(values, rest.min(), rest.max())
