"""Sets of Dirac combs, and the search for those that match a residual best.

The matrix of all combs is never built. Its product with a vector is, for each period, that
vector cut into rows of one period and summed: a fold.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import Floats
from dynascope.kernel import kernel, reordering_kernel

Indices = NDArray[np.uint32]
Singles = NDArray[np.float32]

# Folds are padded to a multiple of this, so that their loops have no scalar tail.
_LANES = 32


class Combs(NamedTuple):
    """Comb j has the height `loadings[j]` at `phases[j]`, and again every `periods[j]` samples."""

    periods: Indices
    phases: Indices
    loadings: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0))

    @classmethod
    def every(cls, max_period: int) -> Self:
        """All phases of the periods from 1 to `max_period`, unloaded."""
        sizes = np.arange(1, max_period + 1, dtype=np.uint32)
        periods, firsts = sizes.repeat(sizes), (sizes * (sizes - 1) // 2).repeat(sizes)
        return cls(
            periods, np.arange(len(periods), dtype=np.uint32) - firsts, np.zeros(len(periods))
        )

    def take(self, which: NDArray[Any]) -> Self:
        return type(self)(self.periods[which], self.phases[which], self.loadings[which])

    def loaded(self) -> Self:
        return self.take(self.loadings.nonzero()[0])

    def joined(self, other: Self) -> Self:
        """Both sets as one, ordered by period and then phase."""
        both = type(self)(
            np.concatenate([self.periods, other.periods]),
            np.concatenate([self.phases, other.phases]),
            np.concatenate([self.loadings, other.loadings]),
        )
        return both.take(np.argsort(both.periods.astype(np.int64) << 32 | both.phases))

    def teeth(self, length: int) -> Indices:
        return (length - 1 - self.phases) // self.periods + 1

    def weights(self, max_period: int) -> Floats:
        """Each period's share of the absolute loadings, period 1 first."""
        pooled = np.bincount(self.periods, np.abs(self.loadings), max_period + 1)[1:]
        return pooled / (pooled.sum() or 1.0)


class Decomposition(NamedTuple):
    """A fitted sum of combs, with how the solver fared."""

    combs: Combs
    intercept: float
    fitted: Floats
    correlation: float
    penalty: float
    violation: float | None
    iterations: int


def best_matches(
    residual: Floats, max_period: int, known: Combs, floor: float, most: int
) -> tuple[Combs, float]:
    """The `most` combs outside `known` that score highest above `floor`, and the highest score.

    A score is the size of the covariance of `residual`, whose mean must be zero, with the
    standardised comb. `known` must be ordered by period.
    """
    length = len(residual)
    padded = np.zeros(length + 4 * (max_period + _LANES), np.float32)
    padded[:length] = residual
    starts = np.searchsorted(known.periods, np.arange(max_period + 2, dtype=np.uint32))
    periods, phases = np.empty((2, 2 * most + max_period), np.uint32)
    scores = np.empty(len(periods), np.float32)
    count = _scan(padded, length, starts, known.phases, floor, most, periods, phases, scores)
    found = Combs(periods[:count], phases[:count], np.zeros(count))
    return found, float(scores[:count].max(initial=0.0))


@reordering_kernel
def pearson(signal: Floats, fit: Floats) -> float:
    """The correlation of the two. A fit that is flat but for rounding has none."""
    signal_mean = fit_mean = signal_energy = fit_energy = shared = 0.0
    for i in range(len(signal)):
        signal_mean, fit_mean = signal_mean + signal[i], fit_mean + fit[i]
    signal_mean, fit_mean = signal_mean / len(signal), fit_mean / len(signal)
    for i in range(len(signal)):
        first, second = signal[i] - signal_mean, fit[i] - fit_mean
        signal_energy, fit_energy = signal_energy + first * first, fit_energy + second * second
        shared += first * second
    if fit_energy <= 1e-20 * signal_energy or signal_energy == 0:
        return 0.0
    return min(shared / np.sqrt(signal_energy * fit_energy), 1.0)


@kernel
def _scan(
    padded: Singles,
    length: int,
    known_starts: NDArray[np.int64],
    known_phases: Indices,
    floor: float,
    most: int,
    periods: Indices,
    phases: Indices,
    scores: Singles,
) -> int:
    max_period = len(known_starts) - 2
    sums = np.empty(max_period + 2 * _LANES, np.float32)
    halved = np.empty(max_period + 2 * _LANES, np.float32)
    count = 0
    # The fold at half a period is the sum of the two halves of the fold at that period, so only
    # the upper half of the periods need a pass over the residual.
    for longest in range(max_period // 2 + 1, max_period + 1):
        period = longest
        _fold(padded, length, period, sums)
        while period > 1:
            if period % 2 == 0:
                _halve(sums, period // 2, halved)
            for j in range(known_starts[period], known_starts[period + 1]):
                sums[known_phases[j]] = 0
            rows, extra = divmod(length, period)
            few, many = np.sqrt(rows * (length - rows)), np.sqrt((rows + 1) * (length - rows - 1))
            if _any_beyond(sums, period, extra, floor * many, floor * few):
                for phase in range(period):
                    size, norm = abs(sums[phase]), many if phase < extra else few
                    if size > floor * norm:
                        periods[count], phases[count], scores[count] = period, phase, size / norm
                        count += 1
                if count > 2 * most:
                    floor, count = _keep_best(periods, phases, scores, count, most), most
            sums, halved = halved, sums
            period = period // 2 if period % 2 == 0 else 0
    if count > most:
        _keep_best(periods, phases, scores, count, most)
    return min(count, most)


@reordering_kernel
def _fold(padded: Singles, length: int, period: int, sums: Singles) -> None:
    """Sum the rows, four at a time. What lands in `sums` past the period means nothing."""
    width, step = np.uint64(-(-period // _LANES) * _LANES), np.uint64(period)
    for i in range(width):
        sums[i] = 0
    for start in range(0, length, 4 * period):
        first = np.uint64(start)
        second, third, fourth = first + step, first + step + step, first + step + step + step
        for i in range(width):
            sums[i] += (
                padded[first + i] + padded[second + i] + padded[third + i] + padded[fourth + i]
            )


@kernel
def _halve(sums: Singles, half: int, halved: Singles) -> None:
    for i in range(np.uint64(-(-half // _LANES) * _LANES)):
        halved[i] = sums[i] + sums[np.uint64(half) + i]


@kernel
def _any_beyond(sums: Singles, period: int, split: int, before: float, after: float) -> bool:
    """Whether a sum passes its limit: `before` at the phases under `split`, `after` at the rest."""
    found = False
    early, late = np.float32(before), np.float32(after)
    for i in range(np.uint64(-(-period // _LANES) * _LANES)):
        limit = early if np.int32(i) < np.int32(split) else late
        found |= (abs(sums[i]) > limit) & (np.int32(i) < np.int32(period))
    return found


@kernel
def _keep_best(periods: Indices, phases: Indices, scores: Singles, count: int, most: int) -> float:
    """Move the `most` highest scores to the front, and return the least of them (quickselect)."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = scores[most - 1], low, high
        while left <= right:
            while scores[left] > pivot:
                left += 1
            while scores[right] < pivot:
                right -= 1
            if left <= right:
                periods[left], periods[right] = periods[right], periods[left]
                phases[left], phases[right] = phases[right], phases[left]
                scores[left], scores[right] = scores[right], scores[left]
                left, right = left + 1, right - 1
        if right < most - 1:
            low = left
        if left > most - 1:
            high = right
    return float(scores[most - 1])
