"""The embedding dimension by false nearest neighbours, and the automatic embedding built on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dynascope.arrays import Floats, Integers
from dynascope.embedding.lag import choose_lag
from dynascope.embedding.neighbours import nearest_neighbours
from dynascope.embedding.states import (
    Metric,
    complete_times,
    delay_vectors,
    even_delays,
    spread_indices,
)

MAX_DIMENSION = 10
FEWEST_STATES = 10
# Shares of false neighbours that differ by less than this are as good as equal.
NEGLIGIBLE = 0.01
# Kennel's second test: a pair this many standard deviations apart were never neighbours.
_LONELY = 2.0


class Embedding(NamedTuple):
    dimension: int
    lag: int


class Pairs(NamedTuple):
    """The times of some states, the times of their nearest neighbours, and how near those are."""

    times: Integers
    partners: Integers
    distances: Floats


def choose_embedding(values: Floats, lag: int | None = None) -> Embedding:
    """A dimension and, unless given, a lag for one channel. It may have holes; this never fails.

    The rules are those of the `embedding` analysis, on a sample of the states so as to be quick.
    """
    lag = lag or choose_lag(values).lag
    test = FalseNeighbours(values, theiler=lag, most_states=20_000, most_queries=1_000)
    shares: list[float] = []
    for dimension in range(1, MAX_DIMENSION + 1):
        share = test.share(even_delays(dimension, lag), dimension * lag)
        if share is None:
            break
        shares.append(share)
        if settled_dimension(shares):
            break
    return Embedding(settled_dimension(shares) or max(len(shares), 1), lag)


def settled_dimension(shares: Sequence[float]) -> int | None:
    """The first dimension whose false neighbours are negligible, or that the next fails to cut."""
    for dimension, share in enumerate(shares, 1):
        if share <= NEGLIGIBLE:
            return dimension
        if dimension < len(shares) and not improves(share, shares[dimension]):
            return dimension
    return None


def improves(share: float, next_share: float) -> bool:
    # While most neighbours are false the share can stall or rise, and still collapse later.
    return share > 0.5 or next_share < share - max(NEGLIGIBLE, 0.1 * share)


@dataclass(frozen=True)
class FalseNeighbours:
    """Kennel, Brown and Abarbanel's test, on one channel.

    Two states are false neighbours if one more coordinate moves them `ratio` times farther apart,
    or more than two standard deviations apart. Values on a grid cannot be known to be closer than
    its step, so that is the least distance: duplicates are neither all false nor passed over.
    """

    values: Floats
    theiler: int
    most_states: int
    most_queries: int
    metric: Metric = "chebyshev"
    ratio: float = 10.0

    def share(self, delays: Sequence[int], added: int) -> float | None:
        """The share of neighbours under `delays` that the delay `added` shows to be false."""
        pairs = self.pairs(delays, [added])
        if pairs is None:
            return None
        parting = self.parting(pairs, added)
        combine = np.hypot if self.metric == "euclidean" else np.maximum
        false = parting > self.ratio * pairs.distances
        false |= combine(pairs.distances, parting) > _LONELY * self._spread
        return float(np.count_nonzero(false) / len(false))

    def pairs(self, delays: Sequence[int], ahead: Sequence[int]) -> Pairs | None:
        """Nearest neighbours among the states that have values at `ahead` too, if enough do."""
        times = complete_times(self.values, [*delays, *ahead])
        if len(times) < FEWEST_STATES or 2 * max(ahead) > len(self.values):
            return None
        times = times[spread_indices(len(times), self.most_states)]
        queries = spread_indices(len(times), self.most_queries)
        indices, distances = nearest_neighbours(
            delay_vectors(self.values, delays, times),
            queries=queries if len(queries) < len(times) else None,
            times=times,
            theiler=self.theiler,
            metric=self.metric,
        )
        found = np.flatnonzero(indices[:, 0] >= 0)
        if len(found) < FEWEST_STATES:
            return None
        known = np.maximum(distances[found, 0], self.resolution)
        return Pairs(times[queries[found]], times[indices[found, 0]], known)

    def parting(self, pairs: Pairs, delay: int) -> Floats:
        return np.abs(self.values[pairs.times + delay] - self.values[pairs.partners + delay])

    @cached_property
    def resolution(self) -> float:
        """The step of the grid that the values lie on, or else the size of rounding errors."""
        rounding = 1e-9 * self._spread
        gaps = np.diff(np.sort(self._sample))
        steps = gaps[gaps > rounding]
        on_a_grid = 0 < len(steps) < len(gaps) / 2
        return float(np.median(steps)) if on_a_grid else rounding

    @cached_property
    def _spread(self) -> float:
        return float(self._sample.std()) or float(np.nanstd(self.values))

    @cached_property
    def _sample(self) -> Floats:
        present = self.values[~np.isnan(self.values)]
        return present[spread_indices(len(present), self.most_states)]
