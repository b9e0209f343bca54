"""A first look at a series: its rhythms, and whether they are those of a spike train."""

from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats
from dynascope.seasons import without_trend
from dynascope.series import Series
from dynascope.spectrum.rhythms import SPIKY, Rhythm, find_rhythms, kurtosis
from dynascope.spectrum.smoothing import pooled, slow_share, variance

_MOST_CHANNELS = 16
_CURVED = 5
# A series that sits at its least value for this share of the time is a spike train.
_SILENT = 0.75
# What lies this many robust standard deviations from the median is an outlier.
_OUTLYING = 4.0


class Survey(NamedTuple):
    rhythms: list[Rhythm]
    is_spike_train: bool


def survey(series: Series) -> Survey:
    """Look for rhythms in the values; failing that, without outliers; then in their sizes."""
    channels = series.data[:: -(-len(series.data) // _MOST_CHANNELS)]
    rows = np.array([_levelled(row) for row in channels])
    rhythms = find_rhythms(rows)
    silent = np.count_nonzero(series.data == series.extremes[0][:, np.newaxis])
    if series.kind == "events" or silent >= _SILENT * (series.data.size - sum(series.missing)):
        return Survey(rhythms, is_spike_train=True)
    tails = kurtosis(np.nan_to_num(rows))
    if rhythms:
        return Survey(rhythms, is_spike_train=bool(tails.min() > SPIKY))
    if tails.max() > SPIKY / 2:
        rhythms = find_rhythms(_standardised(np.array([_clipped(row) for row in rows])))
    if not rhythms and tails.max() > 3.3:  # a rhythm in the variance alone fattens the tails
        rhythms = find_rhythms(_standardised(np.abs(rows)))
    return Survey(rhythms, is_spike_train=False)


def _levelled(row: Floats) -> Floats:
    """`row` less any trend, in standard deviations; zeros if it was all trend."""
    level = row
    if slow_share(row, max(len(row) // 8, 1)) > 0.05:
        # A curve could swallow a slow cycle, so it must do far better than a straight line.
        outline = pooled(row[np.newaxis], len(row) // 256 + 1)[0]
        straight, curved = (variance(without_trend(outline, degree)) for degree in (1, _CURVED))
        level = without_trend(row, _CURVED if curved < straight / 2 else 1)
        if variance(level) <= 1e-20 * variance(row):
            return np.zeros(len(row))
    return _standardised(level[np.newaxis])[0]  # type: ignore[no-any-return]


def _standardised(rows: FloatRows) -> FloatRows:
    means = np.array([[row[~np.isnan(row)].mean()] for row in rows])
    spreads = np.sqrt([[variance(row) or 1.0] for row in rows])
    standardised: FloatRows = (rows - means) / spreads
    return standardised


def _clipped(row: Floats) -> Floats:
    low, middle, high = np.nanquantile(row, [0.16, 0.5, 0.84])
    reach = _OUTLYING * (high - low) / 2
    clipped: Floats = np.clip(row, middle - reach, middle + reach)
    return clipped
