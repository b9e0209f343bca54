"""A first look at a series: its rhythms, and whether they are those of a spike train."""

from typing import NamedTuple

import numpy as np

from dynascope.arrays import Floats
from dynascope.mending import tamed
from dynascope.seasons import without_trend
from dynascope.series import Series
from dynascope.smoothing import block_means, is_used_up, moments, slow_share, standardised
from dynascope.spectrum.rhythms import HEAVY_TAILED, Rhythm, find_rhythms
from dynascope.spectrum.tones import with_tones

_MOST_CHANNELS = 16
_CURVED = 5
# A series that sits at its least value for this share of the time is a spike train.
_SILENT = 0.75
# Above this kurtosis, a few samples carry most of the variance.
_SPIKY = 10.0
# What lies this many robust standard deviations from the median is an outlier.
_OUTLYING = 4.0


class Survey(NamedTuple):
    rhythms: list[Rhythm]
    is_spike_train: bool


def survey(series: Series) -> Survey:
    """Look for rhythms in the values; failing that, without outliers; then in their sizes."""
    channels = series.data[:: -(-len(series.data) // _MOST_CHANNELS)]
    rows = [standardised(_levelled(row)) for row in channels]
    rhythms = with_tones(rows, find_rhythms(rows))
    silent = np.count_nonzero(series.data == series.extremes[0][:, np.newaxis])
    if series.kind == "events" or silent >= _SILENT * (series.data.size - sum(series.missing)):
        return Survey(rhythms, is_spike_train=True)
    tails = [moments(row).kurtosis for row in rows]
    if rhythms:
        return Survey(rhythms, is_spike_train=min(tails) > _SPIKY)
    if max(tails) > HEAVY_TAILED:
        # Beside a wild value, such as a code for a missing one, `rows` have lost their digits.
        calm = [standardised(_clipped(_levelled(tamed(row)))) for row in channels]
        rhythms = with_tones(calm, find_rhythms(calm))
    if not rhythms and max(tails) > 3.3:  # a rhythm in the variance alone fattens the tails
        rhythms = find_rhythms([standardised(np.abs(row)) for row in rows])
    return Survey(rhythms, is_spike_train=False)


def _levelled(row: Floats) -> Floats:
    """`row` less any trend; zeros if it was all trend."""
    if slow_share(row, max(len(row) // 8, 1)) < 0.1:
        return row
    # A curve could swallow a slow cycle, so it must do far better than a straight line.
    outline = block_means(row, len(row) // 256 + 1)
    straight, curved = (moments(without_trend(outline, n)).variance for n in (1, _CURVED))
    level = without_trend(row, _CURVED if curved < straight / 2 else 1)
    return np.zeros(len(row)) if is_used_up(level, row) else level


def _clipped(row: Floats) -> Floats:
    low, middle, high = np.nanquantile(row, [0.16, 0.5, 0.84])
    reach = _OUTLYING * (high - low) / 2
    clipped: Floats = np.clip(row, middle - reach, middle + reach)
    return clipped
