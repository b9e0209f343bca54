"""Fourier power and autocorrelation, of all channels together."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy

from dynascope.arrays import Floats


def total_power(rows: Iterable[Floats], size: int) -> Floats:
    """The sum of the rows' periodograms, each padded to `size`. Holes count as zero."""
    power = np.zeros(size // 2 + 1)
    for row in rows:
        holes = np.isnan(row)
        spectrum = scipy.fft.rfft(np.where(holes, 0.0, row) if holes.any() else row, size)
        power += spectrum.real**2
        power += spectrum.imag**2
    return power


def mean_autocorrelation(rows: Sequence[Floats], max_lag: int) -> Floats:
    """That of standardised channels, bridged at any lag that holes leave without a pair."""
    length, lags = len(rows[0]), np.arange(max_lag + 1)
    size = scipy.fft.next_fast_len(length + max_lag, real=True)

    def lagged_products(rows: Iterable[Floats]) -> Floats:
        products: Floats = scipy.fft.irfft(total_power(rows, size), size)[: max_lag + 1]
        return products

    curve = lagged_products(rows)
    if any(np.isnan(row).any() for row in rows):
        pairs = np.rint(lagged_products(1.0 - np.isnan(row) for row in rows))
        known = pairs > 0
        curve *= (length - lags) / np.maximum(pairs, 1)
        curve = curve if known.all() else np.interp(lags, lags[known], curve[known])
    return curve / (curve[0] or 1.0)


def periodogram(values: Floats) -> tuple[Floats, Floats]:
    """Each Fourier period, the longest first, and its share of the variance."""
    power = total_power([(values - values.mean()) / np.ptp(values)], len(values))[1:]
    if len(values) % 2 == 0:
        power[-1] /= 2  # the highest frequency has no mirror image
    return len(values) / np.arange(1, len(power) + 1), power / power.sum()
