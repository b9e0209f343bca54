"""The length of a series' main cycle, within which nothing counts as a change."""

import numpy as np

from dynascope.arrays import Floats
from dynascope.change.histograms import central_range
from dynascope.embedding.lag import autocorrelation

_FEWEST_CYCLES = 3
_CLEAR_RISE = 0.2


def cycle_length(values: Floats) -> int:
    """The lag at which the autocorrelation climbs most out of a trough; 1 if there is no cycle.

    It must climb again at twice that lag, which the chance swing of a random walk seldom does.
    """
    present = np.flatnonzero(~np.isnan(values))
    longest = len(values) // _FEWEST_CYCLES
    clipped = np.clip(values, *central_range(values))
    ticks = np.arange(len(values)) - present.mean()
    slope = ticks[present] @ clipped[present] / (ticks[present] @ ticks[present])
    curve = np.nan_to_num(autocorrelation(clipped - slope * ticks, 2 * longest + longest // 4))
    rise = curve - np.minimum.accumulate(curve)
    inner = curve[1:longest]
    peaks = 1 + np.flatnonzero((inner > curve[: longest - 1]) & (inner >= curve[2 : longest + 1]))
    if not len(peaks) or rise[peaks].max() < _CLEAR_RISE:
        return 1
    lag = int(peaks[np.argmax(rise[peaks] >= 0.9 * rise[peaks].max())])
    lag += int(np.argmax(curve[lag : lag + lag // 4 + 1]))
    second_rise = (
        curve[2 * lag - lag // 8 : 2 * lag + lag // 8 + 1].max() - curve[lag : 2 * lag].min()
    )
    return lag if curve[lag] > 0 and second_rise > rise[lag] / 3 else 1
