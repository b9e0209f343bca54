"""The evidence that a channel's level jumped, and did not merely drift or wander there.

The slow half-waves of the level are fitted with and without a step. Either fit may use a trend,
and any noise from white through autoregressive to a random walk.
"""

import numpy as np

from dynascope.arrays import Floats, Integers
from dynascope.change.histograms import central_range
from dynascope.change.search import CELLS, Aspect, Rows, cosines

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

    def __init__(self, values: Floats, bounds: Integers, min_segment: int, size: float) -> None:
        super().__init__(bounds, min_segment, size)
        low, high = central_range(values)
        self.values = (np.clip(values, low, high) - low) / (high - low)
        holes = np.isnan(values)
        sums = np.add.reduceat(np.where(holes, 0.0, self.values), bounds[:-1])
        self.totals = np.append(0.0, np.cumsum(sums))
        self.counts = np.append(0, np.cumsum(np.add.reduceat(~holes, bounds[:-1], dtype=np.int64)))

    def deviations(self, starts: Integers, stops: Integers) -> Rows:
        means = self._means(starts, stops)
        return np.asarray(means - means.mean(), np.float32)[:, np.newaxis]

    def weights(self, variances: Rows) -> Rows:
        return np.ones_like(variances)

    def locate(self, cells: Rows, splits: Integers, waves: int) -> int:
        return int(splits[np.argmax(_gains(cells[:, 0], splits, waves))])

    def evidence(self, cells: Rows, split: int, waves: int, length: int, drifting: bool) -> float:
        gain = _gains(cells[:, 0], np.array([split]), waves)[0]
        return float(np.sqrt(max(gain, 0.0))) - _HANDICAP

    def pinpoint(self, start: int, split: int, stop: int) -> int:
        reach = max(2 * (stop - start) // CELLS, 2)
        around = max(8 * reach, int(self.shortest))
        sides = np.array([max(split - around, start), split, min(split + around, stop)])
        before, after = self._means(sides[:-1], sides[1:])
        low = int(self.bounds[max(split - reach, (start + split + 1) // 2)])
        high = int(self.bounds[min(split + reach, (split + stop) // 2)])
        earlier = np.nancumsum((self.values[low:high] - (before + after) / 2) * (before - after))
        return low + int(np.argmax(np.append(0.0, earlier)))

    def _means(self, starts: Integers, stops: Integers) -> Floats:
        sums = self.totals[stops] - self.totals[starts]
        return sums / (self.counts[stops] - self.counts[starts])


def _gains(means: Rows, splits: Integers, waves: int) -> Floats:
    """Twice the log-likelihood that a step at each of `splits` adds to the best fit without."""
    basis = cosines(len(means))[:waves].astype(np.float64)
    precisions = _PRECISIONS[:, :waves]
    level, trend = basis @ means, basis @ np.arange(len(means))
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
    beyond_trend /= step_size - overlap**2 / trend_size
    without = np.minimum(misfit(total), misfit(detrended) + _TREND_COST)
    with_step = np.minimum(
        misfit(total - on_step**2 / step_size), misfit(detrended - beyond_trend) + _TREND_COST
    )
    return without - with_step
