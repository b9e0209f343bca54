"""The search for changes in one aspect of one channel: propose freely, then keep what holds up.

Positions here count blocks, each of which holds the same number of present samples.
"""

from abc import ABC, abstractmethod
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import FloatRows, Integers
from dynascope.kernel import kernel

Rows = NDArray[np.floating[Any]]
Stretch = tuple[int, int]
Kind = Literal["dynamics", "level"]

CELLS = 128  # A stretch under test is summed into at most this many cells.
_MOST_PROPOSAL_CELLS = 1_024
_MOST_LOPSIDED = 8  # The longer side of a change is read up to this many times the shorter.
_RARITY_COST = 1.25


class Found(NamedTuple):
    """A change at a sample index, and the regime that it begins."""

    index: int  # type: ignore[assignment]
    strength: float
    regime: int


class Aspect(ABC):
    """Something about a channel that can change, as sums over blocks."""

    kind: ClassVar[Kind]
    proposal_cost: ClassVar[float]

    def __init__(self, bounds: Integers, min_segment: int, block_size: float) -> None:
        self.bounds = bounds
        self.blocks = len(bounds) - 1
        self.block_size = block_size
        self.shortest = max(min_segment / block_size, 2.0)

    @abstractmethod
    def deviations(self, starts: Integers, stops: Integers) -> Rows:
        """For each cell, its sums less what they would be if all the cells were alike."""

    @abstractmethod
    def locate(self, cells: Rows, splits: Integers, waves: int) -> int:
        """The likeliest of `splits` for a change."""

    @abstractmethod
    def evidence(self, cells: Rows, split: int, waves: int, length: int, drifting: bool) -> float:
        """How clearly the cells differ across `split`, in standard errors.

        Only the slowest `waves` half-waves may be read. `length` is the shorter side's, in
        samples. With `drifting`, a difference that a smooth drift explains does not count.
        """

    @abstractmethod
    def pinpoint(self, start: int, split: int, stop: int) -> int:
        """The sample index of a change that lies near the block `split`."""

    @abstractmethod
    def weights(self, variances: Rows) -> Rows:
        """How much each sum counts, given how much it varies."""


def find_changes(aspect: Aspect, threshold: float) -> list[Found]:
    """Every change whose strength passes `threshold`, in order."""
    search = _Search(aspect, threshold)
    cuts, unexplored = [], [(0, aspect.blocks)]
    while unexplored:
        start, stop = unexplored.pop()
        kept = search.prune([start, *search.propose(start, stop), stop])
        cuts += kept[1:-1]
        # Each piece is searched again by its own noise, which may be far lower than the whole's.
        unexplored += pairwise(kept) if len(kept) > 2 else []
    cuts = search.prune([0, *sorted(cuts), aspect.blocks])
    regimes = search.regimes(list(pairwise(cuts)))
    return [
        Found(aspect.pinpoint(*around), search.strength(*around), regime)
        for around, regime in zip(_triples(cuts), regimes[1:], strict=True)
    ]


class _Search:
    def __init__(self, aspect: Aspect, threshold: float) -> None:
        self.aspect = aspect
        self.threshold = threshold
        self.best_split = cache(self._best_split)
        self.strength = cache(self._strength)

    def propose(self, start: int, stop: int) -> list[int]:
        """The best partition at a low price for each cut, or else one cut to be moved about."""
        aspect, length = self.aspect, stop - start
        if length < 2 * np.ceil(aspect.shortest):
            return []
        samples = length * aspect.block_size
        count = min(int(np.clip(2 * np.sqrt(samples), CELLS, _MOST_PROPOSAL_CELLS)), length)
        edges = _edges(start, stop, count)
        sums = running_sums(aspect.deviations(edges[:-1], edges[1:]))
        # The noise is how much neighbouring stretches differ. In a long record they are kept
        # short, so that most of them hold no change.
        share = min(1 / 16, max(1 / 128, 500 / samples, 2 * aspect.shortest / length))
        reach = max(int(count * share), 1)
        stride = max(reach // 2, 1)
        ends = np.arange(reach, count - reach + 1, stride)
        squares = (sums[ends + reach] - 2 * sums[ends] + sums[ends - reach]) ** 2 / (2 * reach)
        weights = aspect.weights(squares.mean(axis=0))
        noise = float(np.sort(squares @ weights)[len(ends) // 2])
        sums *= np.sqrt(weights)
        products = (sums @ sums.T).astype(np.float64)
        price = max(aspect.proposal_cost * noise, 1e-6 * products.max() / count)
        previous = np.zeros(count + 1, np.int64)
        _partition(products, price, self._margin(length, count), previous)
        cuts = [previous[count]]
        while cuts[-1]:
            cuts.append(previous[cuts[-1]])
        return [int(edges[cut]) for cut in reversed(cuts[:-1])] or [start + length // 2]

    def prune(self, cuts: list[int]) -> list[int]:
        """Move each inner cut to its best place and drop the weakest, until all are strong."""
        unsettled = range(1, len(cuts) - 1)
        while len(cuts) > 2:
            for i in unsettled:
                cuts[i] = self.best_split(cuts[i - 1], cuts[i + 1])
            strengths = [self.strength(*around) for around in _triples(cuts)]
            weakest = 1 + int(np.argmin(strengths))
            if strengths[weakest - 1] > self.threshold:
                break
            del cuts[weakest]
            unsettled = range(max(weakest - 1, 1), min(weakest + 1, len(cuts) - 1))
        return cuts

    def regimes(self, segments: list[Stretch]) -> list[int]:
        """Label each segment as the earlier regime that it cannot be told from, if any."""
        labels, latest = [0], {0: segments[0]}
        for segment in segments[1:]:
            distances = {
                label: self._contrast(earlier, segment, drifting=False)
                for label, earlier in latest.items()
                if label != labels[-1]
            }
            distances[len(latest)] = self.threshold
            labels.append(min(distances, key=distances.__getitem__))
            latest[labels[-1]] = segment
        return labels

    def _best_split(self, start: int, stop: int) -> int:
        count = min(CELLS, stop - start)
        edges = _edges(start, stop, count)
        margin = self._margin(stop - start, count)
        cells = self.aspect.deviations(edges[:-1], edges[1:])
        splits = np.arange(margin, count - margin + 1)
        return int(edges[self.aspect.locate(cells, splits, self._waves(stop - start, count))])

    def _strength(self, start: int, split: int, stop: int) -> float:
        """The evidence, less a price for the many places where so short a contrast could lie."""
        extent = 4 * (split - start) * (stop - split) / (stop - start)
        price = _RARITY_COST * float(np.log(self.aspect.blocks / extent))
        return self._contrast((start, split), (split, stop), drifting=True) - price

    def _contrast(self, left: Stretch, right: Stretch, drifting: bool) -> float:
        shorter = min(left[1] - left[0], right[1] - right[0])
        before, after = (min(b - a, _MOST_LOPSIDED * shorter) for a, b in (left, right))
        count = min(CELLS, before + after)
        split = round(count * before / (before + after))
        first = _edges(left[1] - before, left[1], split)
        second = _edges(right[0], right[0] + after, count - split)
        cells = self.aspect.deviations(
            np.concatenate([first[:-1], second[:-1]]), np.concatenate([first[1:], second[1:]])
        )
        waves = self._waves(before + after, count)
        length = int(shorter * self.aspect.block_size)
        return self.aspect.evidence(cells, split, waves, length, drifting)

    def _margin(self, length: int, count: int) -> int:
        """The shortest segment, in cells."""
        return min(int(np.ceil(self.aspect.shortest * count / length)), count // 2)

    def _waves(self, length: int, count: int) -> int:
        """How many half-waves are slower than the series' own cycle."""
        return min(max(int(3 * length / self.aspect.shortest), 6), count - 1, CELLS // 2)


@cache
def cosines(count: int) -> NDArray[np.float32]:
    """The orthonormal half-waves over `count` cells, one in each row, the slowest first."""
    phases = np.outer(np.arange(1, min(count, CELLS // 2 + 1)), np.arange(count) + 0.5)
    return np.asarray(np.sqrt(2 / count) * np.cos(np.pi * phases / count), np.float32)


def running_sums(rows: NDArray[Any]) -> NDArray[Any]:
    """The sums of the first 0, 1, 2, ... rows."""
    sums = np.zeros((len(rows) + 1, rows.shape[1]), rows.dtype)
    _accumulate(rows, sums)
    return sums


def _edges(start: int, stop: int, count: int) -> Integers:
    return start + (np.arange(count + 1) * (stop - start) + count // 2) // count


def _triples(cuts: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(cuts, cuts[1:], cuts[2:], strict=False))


@kernel
def _accumulate(rows: NDArray[Any], sums: NDArray[Any]) -> None:
    # NumPy's cumsum walks down each column in turn, which is ten times slower.
    for i in range(len(rows)):
        row, before, after = rows[i], sums[i], sums[i + 1]
        for j in range(len(row)):
            after[j] = before[j] + row[j]


@kernel
def _partition(products: FloatRows, price: float, margin: int, previous: Integers) -> None:
    """Optimal partitioning by least squares, given the inner products of the running sums."""
    best = np.zeros(len(products))
    for stop in range(1, len(products)):
        best[stop] = -np.inf
        for start in range(stop - margin + 1):
            square = products[stop, stop] + products[start, start] - 2 * products[stop, start]
            gain = best[start] + square / (stop - start) - price
            if gain > best[stop]:
                best[stop], previous[stop] = gain, start
