"""The evidence that a channel's level jumped, and did not merely drift or wander there.

The slow half-waves of the level are fitted with and without a step. Either fit may use a trend,
and any noise from white through autoregressive to a random walk.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dynascope.arrays import Floats, Integers
from dynascope.change.aspect import CELLS, Aspect, BlockMeans, Cells, Channel, Rows, cosines
from dynascope.change.histograms import central_range

_WAVES = np.arange(1, CELLS // 2 + 1)
# Each row is one noise's precision at each half-wave: a white part, and a part that wanders.
_PRECISIONS = np.array(
    [np.ones(len(_WAVES))]
    + [
        1 / (white + 1 / (_WAVES**2 + memory**2))
        for white in (0, 1 / 1024, 1 / 256, 1 / 64, 1 / 16, 1 / 4)
        for memory in (0, 4, 16)
    ]
)
_TREND_COST = 4.0  # In twice the log-likelihood.
_HANDICAP = 1.0  # A step can be placed more freely here than in the histograms' slow waves.


class Level(Aspect):
    kind = "level"
    proposal_cost = 12.0
    rarity_cost = 0.6

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        low, high = central_range(channel.values)
        self.values = (np.clip(channel.values, low, high) - low) / (high - low)
        self.levels = BlockMeans(self.values, self.bounds)
        # A trend goes on through a gap, so it is fitted against each cell's true time.
        self.times = BlockMeans(np.arange(len(self.values)) + 0 * self.values, self.bounds)

    def deviations(self, cells: Cells) -> Rows:
        return self.levels.centred(cells).astype(np.float32)[:, np.newaxis]

    def weights(self, variances: Rows) -> Rows:
        return np.ones_like(variances)

    def locate(self, cells: Cells, splits: Integers, waves: int) -> int:
        gains = _gains(self.levels.centred(cells), self.times.centred(cells), splits, waves)
        return int(splits[np.argmax(gains)])

    def evidence(self, cells: Cells, split: int, waves: int, drifting: bool) -> float:
        times = self.times.centred(cells) if drifting else np.arange(float(len(cells.starts)))
        gain = _gains(self.levels.centred(cells), times, np.array([split]), waves)[0]
        return math.sqrt(max(gain, 0.0)) - _HANDICAP

    def pinpoint(self, start: int, split: int, stop: int, low: int, high: int) -> int:
        around = max((stop - start) // 8, int(self.shortest))
        sides = self.bounds[[max(split - around, start), split, min(split + around, stop)]]
        before, after = (np.nanmean(self.values[a:b]) for a, b in pairwise(sides))
        earlier = np.nancumsum((self.values[low:high] - (before + after) / 2) * (before - after))
        return low + int(np.argmax(np.append(0.0, earlier)))


def without_jumps(channel: Channel, jumps: Sequence[int]) -> Floats:
    """The values less each jump, across which windows would otherwise take unusual shapes."""
    if not jumps:
        return channel.values
    places = np.flatnonzero(~np.isnan(channel.values))
    present, rises = channel.values[places], np.zeros(len(channel.values))
    for jump, split in zip(jumps, np.searchsorted(places, jumps), strict=True):
        before, after = (
            present[:split][-channel.min_segment :],
            present[split:][: channel.min_segment],
        )
        if len(before) and len(after):
            rises[jump] = after.mean() - before.mean()
    return channel.values - np.cumsum(rises)


def _gains(means: Floats, times: Floats, splits: Integers, waves: int) -> Floats:
    """Twice the log-likelihood that a step at each of `splits` adds to the best fit without."""
    basis = cosines(len(means))[:waves].astype(np.float64)
    precisions = _PRECISIONS[:, :waves]
    level, trend = basis @ means, basis @ times
    steps = np.cumsum(basis, axis=1)[:, splits - 1]

    def product(first: Floats, second: Floats) -> Floats:
        return precisions @ (first.reshape(waves, -1) * second.reshape(waves, -1))

    total = product(level, level)
    floor = 1e-6 * total + 1e-12 * precisions.sum(axis=1, keepdims=True)
    volume = np.log(precisions).sum(axis=1, keepdims=True)

    def misfit(residual: Floats) -> Floats:
        best: Floats = (waves * np.log(np.maximum(residual, floor)) - volume).min(axis=0)
        return best

    on_step, step_size = product(level, steps), product(steps, steps)
    on_trend, trend_size = product(level, trend), product(trend, trend)
    overlap = product(steps, trend)
    detrended = total - on_trend**2 / trend_size
    beyond_trend = (on_step - overlap * on_trend / trend_size) ** 2
    beyond_trend /= step_size * (1 + 1e-9) - overlap**2 / trend_size
    without = np.minimum(misfit(total), misfit(detrended) + _TREND_COST)
    with_step = np.minimum(
        misfit(total - on_step**2 / step_size), misfit(detrended - beyond_trend) + _TREND_COST
    )
    return without - with_step
