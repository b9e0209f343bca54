"""Averages over blocks and windows of channels that may have holes."""

import numpy as np

from dynascope.arrays import FloatRows, Floats
from dynascope.seasons import without_trend


def pooled(rows: FloatRows, size: int) -> FloatRows:
    """The mean of each whole block of `size` samples; a hole where a block has no value."""
    if size == 1:
        return rows
    blocks = rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size)
    means: FloatRows = blocks.mean(axis=2)
    if np.isnan(means).any():
        counts = np.count_nonzero(~np.isnan(blocks), axis=2)
        means = np.nansum(blocks, axis=2) / np.where(counts, counts, np.nan)
    return means


def variance(row: Floats) -> float:
    """The variance of the values present; zero if there are none."""
    present = row[~np.isnan(row)]
    return float(present.var()) if len(present) else 0.0


def slow_share(row: Floats, size: int) -> float:
    """The share of the variance that is left in the means of blocks of `size` samples."""
    return variance(pooled(row[np.newaxis], size)[0]) / (variance(row) or 1.0)


def without_drift(row: Floats, window: int) -> Floats:
    """`row` less its moving average, which continues along the straight trend at both ends."""
    level = without_trend(row)
    present = ~np.isnan(level)
    sums = np.concatenate([[0.0], np.cumsum(np.where(present, level, 0.0))])
    counts = np.concatenate([[0], np.cumsum(present)])
    means = (sums[window:] - sums[:-window]) / np.maximum(counts[window:] - counts[:-window], 1)
    return level - np.pad(means, (window // 2, (window - 1) // 2), mode="edge")
