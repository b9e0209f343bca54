"""Sets of Dirac combs, and the search for those that match a residual best.

The matrix of all combs is never built. Its product with a vector is, for each period, that
vector cut into rows of one period and summed: a fold.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dynascope._core.arrays import Floats, Indices, Singles
from dynascope._core.kernel import kernel, reordering_kernel, subroutine

# Folds are padded to a multiple of this, so that their loops have no scalar tail.
_LANES = 32
_GOLDEN = 2_654_435_769  # 2^32 over the golden ratio, whose multiples scatter evenly.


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
        phases = np.arange(len(periods), dtype=np.uint32) - firsts
        return cls(periods, phases, np.zeros(len(periods)))

    def take(self, which: NDArray[Any]) -> Self:
        return type(self)(self.periods[which], self.phases[which], self.loadings[which])

    def loaded(self) -> Self:
        return self.take(self.loadings.nonzero()[0])

    def joined(self, other: Self, length: int) -> Self:
        """Both sets as one, in the order that suits coordinate descent on `length` samples."""
        both = type(self)(
            np.concatenate([self.periods, other.periods]),
            np.concatenate([self.phases, other.phases]),
            np.concatenate([self.loadings, other.loadings]),
        )
        return both.take(_ranks(both.periods, both.phases, length).argsort())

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
    standardised comb.
    """
    length = len(residual)
    padded = np.zeros(length + 4 * (max_period + _LANES), np.float32)
    padded[:length] = residual
    periods, phases = np.empty((2, 2 * most + max_period + 1), np.uint32)
    scores = np.empty(len(periods), np.float32)
    count = _scan(padded, length, max_period, known, floor, most, periods, phases, scores)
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
def _ranks(periods: Indices, phases: Indices, length: int) -> NDArray[np.int64]:
    """Most teeth first, so that loops are predictable; then scrambled, for momentum to work."""
    ranks = np.empty(len(periods), np.int64)
    for j in range(len(ranks)):
        number = periods[j] * (periods[j] - 1) // 2 + phases[j]
        teeth = np.int64((length - 1.0 - phases[j]) / periods[j]) + 1
        ranks[j] = (np.int64(number) * _GOLDEN & 0xFFFFFFFF) - (teeth << 32)
    return ranks


@kernel
def _scan(
    padded: Singles,
    length: int,
    max_period: int,
    known: Combs,
    floor: float,
    most: int,
    periods: Indices,
    phases: Indices,
    scores: Singles,
) -> int:
    # Each period's known combs, as a linked list.
    heads, links = np.full(max_period + 1, -1), np.empty(len(known.periods), np.int64)
    for j in range(len(links)):
        links[j], heads[known.periods[j]] = heads[known.periods[j]], j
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
            j = heads[period]
            while j >= 0:
                sums[known.phases[j]], j = 0, links[j]
            count = _collect(sums, length, period, floor, periods, phases, scores, count)
            if count > 2 * most:
                floor, count = _keep_best(periods, phases, scores, count, most), most
            sums, halved = halved, sums
            period = period // 2 if period % 2 == 0 else 0
    if count > most:
        _keep_best(periods, phases, scores, count, most)
    return min(count, most)


@subroutine
def _fold(padded: Singles, length: int, period: int, sums: Singles) -> None:
    """Sum the rows, four at a time. What lands in `sums` past the period means nothing."""
    step = np.uint64(period)
    for start in range(0, length, 4 * period):
        first = np.uint64(start)
        second, third, fourth = first + step, first + step + step, first + step + step + step
        for i in range(_width(period)):
            rows = (padded[first + i] + padded[second + i]) + (
                padded[third + i] + padded[fourth + i]
            )
            sums[i] = sums[i] + rows if start else rows


@subroutine
def _halve(sums: Singles, half: int, halved: Singles) -> None:
    for i in range(_width(half)):
        halved[i] = sums[i] + sums[np.uint64(half) + i]


@subroutine
def _collect(
    sums: Singles,
    length: int,
    period: int,
    floor: float,
    periods: Indices,
    phases: Indices,
    scores: Singles,
    count: int,
) -> int:
    """Append the phases of a fold that score above `floor` to the `count` combs so far."""
    rows, longer = divmod(length, period)  # the first `longer` phases have one more tooth
    many, few = np.sqrt((rows + 1) * (length - rows - 1)), np.sqrt(rows * (length - rows))
    if not _any_beyond(sums, 0, period, floor * min(few, many)):
        return count
    for start in range(0, period, _LANES):
        stop = min(start + _LANES, period)
        if _any_beyond(sums, start, stop, floor * (many if stop <= longer else min(few, many))):
            for phase in range(start, stop):
                score = abs(sums[np.uint64(phase)]) * (1 / many if phase < longer else 1 / few)
                end = np.uint64(count)
                periods[end], phases[end], scores[end] = period, phase, score
                count += score > floor  # written first, for a branch would be mispredicted
    return count


@subroutine
def _any_beyond(sums: Singles, start: int, stop: int, limit: float) -> bool:
    """Whether a sum in this range may pass `limit`. Some past its end are looked at too."""
    found = False
    for i in range(_width(stop - start)):
        found |= abs(sums[np.uint64(start) + i]) > np.float32(limit)
    return found


@subroutine
def _width(period: int) -> np.uint64:
    return np.uint64((period + _LANES - 1) & -_LANES)


@subroutine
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
