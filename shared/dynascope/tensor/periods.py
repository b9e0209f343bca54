"""The periods from which seasonal delays and shapes are taken."""

import numpy as np
import scipy

from dynascope.arrays import Floats
from dynascope.series import SMALLEST_SPREAD, Series
from dynascope.spectrum.survey import survey
from dynascope.tensor.season import Season

_MOST_PERIODS = 3
_FEWEST_CYCLES = 3
_PADDING = 16
_UNCERTAINTY = 0.01
# A whole period is taken unless a fractional one leaves clearly less unexplained.
_CLEARLY_LESS = 0.9


def find_periods(values: Floats) -> list[float]:
    """The spike spectrum's fundamentals, the one whose mean cycle explains the most first."""
    if not np.nanmax(values) - np.nanmin(values) > SMALLEST_SPREAD:
        return []
    rhythms = sorted(survey(Series(values[np.newaxis])).rhythms, key=lambda found: -found.share)
    rough = [r.period for r in rhythms if 2 <= r.period <= values.size / _FEWEST_CYCLES]
    if not rough:
        return []
    centred = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values)).astype(np.float32)
    length = 2 * scipy.fft.next_fast_len(_PADDING * values.size // 2, real=True)
    amplitudes = np.abs(scipy.fft.rfft(centred, length))
    found = [_sharpened(period, amplitudes, values) for period in rough[:_MOST_PERIODS]]
    return [period for _, period in sorted(set(found))]


def _sharpened(period: float, amplitudes: Floats, values: Floats) -> tuple[float, float]:
    """What a period leaves unexplained, once it is exact enough to hold its phase; and itself."""
    length = 2 * (amplitudes.size - 1)
    first, last = (int(length / period * (1 + side * _UNCERTAINTY)) for side in (-1, 1))
    peak = first + int(amplitudes[first : last + 2].argmax())
    fractional, whole = max(2.0, length / peak), float(round(period))
    left, left_by_whole = (_unexplained(values, candidate) for candidate in (fractional, whole))
    return (left, fractional) if left < _CLEARLY_LESS * left_by_whole else (left_by_whole, whole)


def _unexplained(values: Floats, period: float) -> float:
    course = Season.of(values[np.newaxis], period, 1).course(values.size)
    return float(np.nanvar(values - course[:, 0]))
