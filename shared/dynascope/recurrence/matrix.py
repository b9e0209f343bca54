"""The recurrence matrix of a series: never built, but counted along its diagonals and columns."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from dynascope.arrays import Floats, Integers
from dynascope.embedding.states import Metric, complete_times
from dynascope.errors import InputError
from dynascope.execution import parallel_map
from dynascope.recurrence import sifting, walks
from dynascope.series import Series

# One task of a walk compares about this many values.
_TASK = 500_000_000
_SAMPLED_PAIRS, _MOST_SAMPLED_PAIRS = 100_000, 4_000_000


class Lines(NamedTuple):
    """Lines of two or more points, counted by length, and the number of all recurrent points."""

    lengths: Integers
    counts: Integers
    points: int


class RecurrenceMatrix:
    """The distances between all states. Pairs fewer than `theiler` steps apart are left out.

    Past `most_exact` states, what concerns all pairs at once is taken from a sample of them.
    """

    def __init__(
        self,
        series: Series,
        delays: Sequence[int],
        metric: Metric,
        theiler: int,
        standardize: bool,
        most_exact: int,
    ) -> None:
        padded = np.empty((len(series.data), len(series) + walks.PADDING))
        padded[:, len(series) :] = np.nan
        self.values = padded[:, : len(series)]
        self.values[:] = series.data
        self.has_holes = any(series.missing)
        largest = np.maximum(-series.extremes[0], series.extremes[1])
        if standardize:  # distances do not depend on the mean
            spreads = (np.nanstd if self.has_holes else np.std)(series.data, axis=1)
            self.values /= spreads[:, np.newaxis]
            largest /= spreads
        self.delays = sorted(delay - min(delays) for delay in delays)
        self.states = len(series) - self.delays[-1]
        self.sampled = self.states > most_exact
        self.metric: Metric = metric
        self.theiler = theiler
        self.times = complete_times(self.values, self.delays)
        self._euclidean = metric == "euclidean"
        order = np.empty((0, 0), np.int64)
        if len(series) <= walks.MOST_RANKS:  # NumPy's fastest sort is not used where there is a NaN
            order = np.argsort(np.fmin(padded, np.inf), axis=1)
        self._layout = (padded, np.array(self.delays, np.int64), self._euclidean, order)
        self._width = len(padded) * len(delays)
        self._rounding = 8 * float(np.spacing(largest.max())) * self._width**0.5
        self._rates: dict[float, float] = {}

    def recurrences(self, threshold: float, lags: int) -> Integers:
        """The number of pairs within `threshold` at each lag below `lags`."""
        limit, first = self._limit(threshold), self.theiler
        parts = parallel_map(
            lambda task: walks.count_diagonals(self._layout, limit, *task),
            self._tasks(first, lags, self.states),
        )
        return np.concatenate([np.zeros(min(first, lags), np.int64), *parts])

    def pairs(self, lags: int) -> Integers:
        """The number of pairs without a hole at each lag below `lags`."""
        if self.has_holes:
            return self.recurrences(np.inf, lags)
        pairs = self.states - np.arange(lags)
        pairs[: self.theiler] = 0
        return pairs

    def cells(self, by_lag: Integers) -> int:
        """Counts by lag, added over both halves of the matrix."""
        return int(2 * by_lag.sum() - by_lag[0])

    def threshold(self, rate: float) -> float:
        """The least distance that a share `rate` of all pairs do not exceed."""
        if self.sampled:
            # Enough pairs that some 10,000 of them recur: the rate is then right to about 1%.
            sample = self._sample(int(np.clip(1e4 / rate, _SAMPLED_PAIRS, _MOST_SAMPLED_PAIRS)))
            return self._widened(_ranked(sample, int(rate * (len(sample) - 1))))
        main = 0 if self.theiler else len(self.times)
        rank = int(rate * (self._all_cells - 1)) - main
        if rank < 0:
            return self._widened(0.0)
        limit, recurrent = self._select(rank // 2, (self._all_cells - main) // 2)
        if recurrent is not None:
            self._rates[self._widened(limit)] = (main + 2 * recurrent) / self._all_cells
        return self._widened(limit)

    def survey(self, threshold: float, lags: int) -> tuple[Integers, float]:
        """The recurrences at each lag below `lags`, and the share of all pairs that recur."""
        rate = self._rates.get(threshold)
        if rate is None and self.sampled and lags < self.states:
            rate = float(np.mean(self._sample(_SAMPLED_PAIRS) <= self._limit(threshold)))
        if rate is not None:
            return self.recurrences(threshold, lags), rate
        counts = self.recurrences(threshold, self.states)
        return counts[:lags], self.cells(counts) / self._all_cells

    def diagonal_lines(self, threshold: float, lags: int) -> Lines:
        """The lines above the main diagonal, at lags below `lags`."""
        limit = self._limit(threshold)
        return self._lines(
            lambda first, stop, lines: walks.diagonal_lines(
                self._layout, limit, first, stop, lines
            ),
            self._tasks(max(self.theiler, 1), lags, self.states),
        )

    def vertical_lines(self, threshold: float, lags: int) -> Lines:
        """The lines of every column, at lags below `lags` on both sides of the main diagonal."""
        limit, band = self._limit(threshold), (self.theiler, lags)
        return self._lines(
            lambda first, stop, lines: walks.vertical_lines(
                self._layout, limit, first, stop, band, lines
            ),
            self._tasks(0, self.states, 2 * lags),
        )

    def _lines(
        self, walk: Callable[[int, int, Integers], int], tasks: list[tuple[int, int]]
    ) -> Lines:
        def run(task: tuple[int, int]) -> Lines:
            lines = np.zeros(self.states + 1, np.int64)
            points = walk(*task, lines)
            lengths = np.flatnonzero(lines)
            return Lines(lengths, lines[lengths], points)

        parts = parallel_map(run, tasks)
        total = np.zeros(self.states + 1, np.int64)
        for part in parts:
            total[part.lengths] += part.counts
        lengths = np.flatnonzero(total)
        return Lines(lengths, total[lengths], sum(part.points for part in parts))

    def _tasks(self, first: int, stop: int, pairs_each: int) -> list[tuple[int, int]]:
        size = max(_TASK // (pairs_each * self._width), 16)
        return [(start, min(start + size, stop)) for start in range(first, stop, size)]

    def _select(self, rank: int, count: int) -> tuple[float, int | None]:
        """The distance of that rank among the `count` pairs above the main diagonal and, if it
        came to light on the way, how many of them then recur.

        As in Floyd and Rivest's selection, a sample brackets the answer. A walk then counts the
        pairs below the bracket and samples those inside, until it can keep all that are inside.
        """
        kept = np.empty(4 * max(self.states, 1_024))
        sample = self._sample(len(kept) // 3) if count > len(kept) else kept[:0]
        sift = partial(walks.sift_diagonals, self._layout)
        if self._width <= sifting.MOST_COORDINATES:
            sift = partial(sifting.sift_sorted, *sifting.sorted_states(self._layout, self.times))
        floor, ceiling, share, stalled = 0.0, np.inf, rank / count, False
        while True:
            low, high, part = _bracket(sample, share, floor, ceiling, stalled)
            stride = 1 if part * count < len(kept) else int(3 * part * count / len(kept))
            under = float(np.nextafter(low, -1)) if low else -1.0
            below, inside, held = sift(self.theiler, under, high, stride, kept)
            if rank < below:
                ceiling, sample = under, kept[:0]
            elif rank >= below + inside:
                floor, sample = float(np.nextafter(high, np.inf)), kept[:0]
            elif held == inside:
                limit = _ranked(kept[:held], rank - below)
                widened = self._limit(self._widened(limit))
                recurrent = below + int(np.count_nonzero(kept[:held] <= widened))
                return limit, recurrent if widened <= high else None
            elif self._distance(high) <= self._widened(low):
                return high, None
            else:
                stalled = inside > count // 2
                floor, ceiling, count = low, high, inside
                sample, share = kept[:held], (rank - below) / inside

    def _sample(self, tries: int) -> Floats:
        sample = walks.sample_pairs(self._layout, self.times, self.theiler, tries)
        if not len(sample) and self.sampled:
            raise InputError("The Theiler window leaves too few pairs of states. Lower `theiler`.")
        return sample

    @cached_property
    def _all_cells(self) -> int:
        """The number of ordered pairs of complete states outside the Theiler window."""
        if not self.theiler:
            return len(self.times) ** 2
        later = len(self.times) - np.searchsorted(self.times, self.times + self.theiler)
        return 2 * int(later.sum())

    def _limit(self, threshold: float) -> float:
        """The threshold as the kernels compare it: the largest square with a root not above it."""
        if not self._euclidean or threshold == np.inf:
            return float(threshold)
        square = threshold * threshold
        while square and np.sqrt(above := np.nextafter(square, np.inf)) <= threshold:
            square = above
        return float(square)

    def _widened(self, limit: float) -> float:
        """Distances that are equal but for rounding, as on a decimal grid, must all recur."""
        distance = self._distance(limit)
        # One wild value makes the rounding of the largest values no guide to the rest.
        rounding = min(self._rounding, 1e-6 * max(distance, self._extent))
        # The repeats of a computed wave differ by far more than one rounding, and still by nothing.
        return max(distance + rounding, 1e-9 * self._extent)

    @cached_property
    def _extent(self) -> float:
        """A large distance between states that is not a rare one."""
        sample = walks.sample_pairs(self._layout, self.times, 0, 100)
        return self._distance(_ranked(sample, 75))

    def _distance(self, limit: float) -> float:
        return float(limit**0.5) if self._euclidean else limit


def _ranked(values: Floats, rank: int) -> float:
    return float(np.partition(values, rank)[rank])


def _bracket(
    sample: Floats, share: float, floor: float, ceiling: float, stalled: bool
) -> tuple[float, float, float]:
    """Two distances that very likely enclose the quantile `share` of what was sampled, and
    about what part of it they enclose.

    When ties have kept a bracket from narrowing, one value alone is tried, and so ruled in or out.
    """
    size = len(sample)
    if not size:
        return floor, ceiling, 0.0
    margin = 0 if stalled else 3 * (size * share * (1 - share)) ** 0.5 + 2
    first, last = int(share * size - margin), int(share * size + margin)
    ordered = np.sort(sample)
    return (
        float(ordered[first]) if first >= 0 else floor,
        float(ordered[last]) if last < size else ceiling,
        (last - first) / size,
    )
