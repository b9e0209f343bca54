"""The evidence that a channel's histograms changed.

Over a stretch with no change, the slow half-waves of every bin's count are alike and independent,
however the samples depend on each other. No direction among them is then special, so the energy
along a step can be judged against the energy along a random direction, with no model of the noise.
"""

import math

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import Floats, IntegerRows, Integers
from dynascope.change.histograms import Codebook
from dynascope.change.search import CELLS, Aspect, Rows, cosines, running_sums
from dynascope.kernel import kernel

_LONGEST_LAG = 32
_MOST_LAGS = 8
_WAVES_A_SIDE = 16  # With more, slow wander would pass for a change; with fewer, little would.
_SHRINKAGE = 1.0  # A bin's variance is padded with this much of the mean variance.
_SOFTENING = 2.0  # Directions of this many times the mean energy count half.


class Dynamics(Aspect):
    kind = "dynamics"
    proposal_cost = 1.3

    def __init__(self, values: Floats, bounds: Integers, min_segment: int, size: float) -> None:
        super().__init__(bounds, min_segment, size)
        longest = max(min(_LONGEST_LAG, len(values) // 24), min_segment // 16, 1)
        octaves = int(math.log2(longest))
        lags = np.rint(np.logspace(0, octaves, min(octaves + 1, _MOST_LAGS), base=2))
        self.codebook = Codebook(values, lags.astype(int).tolist())
        self.totals = running_sums(self.codebook.count(bounds))

    def deviations(self, starts: Integers, stops: Integers) -> Rows:
        cells = np.empty((len(starts), self.totals.shape[1]), np.float32)
        shares = np.zeros(self.totals.shape[1], np.float32)
        _centre(self.totals, starts, stops, self.codebook.offsets, shares, cells)
        return cells

    def weights(self, variances: Rows) -> Rows:
        weights: Rows = 1 / (variances + (_SHRINKAGE * variances.mean() + 1e-6))
        return weights

    def locate(self, cells: Rows, splits: Integers, waves: int) -> int:
        slow = cosines(len(cells))[: min(waves, 2 * _WAVES_A_SIDE)] @ cells
        sums = running_sums(cells)
        sums *= sums
        gains = (sums @ self.weights((slow * slow).mean(axis=0)))[splits]
        return int(splits[np.argmax(gains / (splits * (len(cells) - splits)))])

    def evidence(self, cells: Rows, split: int, waves: int, length: int, drifting: bool) -> float:
        count = len(cells)
        waves = min(waves, _WAVES_A_SIDE * count**2 // (2 * split * (count - split)))
        basis = cosines(count)[:waves]
        slow = basis @ cells
        slow *= np.sqrt(self.weights((slow * slow).mean(axis=0)))
        energy = (slow @ slow.T).astype(np.float64)
        step = basis[:, :split].sum(axis=1, dtype=np.float64)
        step /= math.sqrt(step @ step)
        along_step = step @ energy @ step
        if along_step * waves <= energy.trace() + 1e-3:
            return 0.0
        if drifting and _energy_of_drift(energy, basis) > along_step:
            return 0.0
        energies, directions = np.linalg.eigh(energy)
        energies /= energies + _SOFTENING * energies.mean()
        return _normal_score(energies - (step @ directions) ** 2 @ energies)

    def pinpoint(self, start: int, split: int, stop: int) -> int:
        reach = max(2 * (stop - start) // CELLS, 2)
        low = int(self.bounds[max(split - reach, (start + split + 1) // 2)])
        high = int(self.bounds[min(split + reach, (split + stop) // 2)])
        bounds = np.arange(low, high + 1, (high - low) // (4 * CELLS) + 1)
        offsets, totals = self.codebook.offsets, self.totals
        sides = totals[[split, stop]] - totals[[start, split]] + 1.0
        sides /= np.repeat(np.add.reduceat(sides, offsets[:-1], axis=1), np.diff(offsets), axis=1)
        # Long windows straddle the change for longer, so they say less about where it is.
        odds = np.log(sides[0] / sides[1]) / np.sqrt(self.codebook.lag_of_bin)
        earlier = np.cumsum(self.codebook.count(bounds) @ odds)
        return int(bounds[np.argmax(np.append(0.0, earlier))])


def _energy_of_drift(energy: Rows, basis: Rows) -> float:
    """The most energy along any parabola."""
    ticks = np.arange(basis.shape[1]) - (basis.shape[1] - 1) / 2
    line, bow = basis @ ticks, basis @ ticks**2
    line, bow = line / math.sqrt(line @ line), bow / math.sqrt(bow @ bow)
    first, second, both = line @ energy @ line, bow @ energy @ bow, line @ energy @ bow
    return float((first + second) / 2 + math.hypot((first - second) / 2, both))


@kernel
def _normal_score(weights: Floats) -> float:
    """The z with the same tail as "a weighted sum of squared normals is above zero".

    This is Barndorff-Nielsen's saddlepoint approximation. It gives 0 for a tail over a half.
    """
    largest, total = 0.0, 0.0
    for weight in weights:
        largest, total = max(largest, weight), total + weight
    if total >= 0:
        return 0.0
    low, high = 0.0, 0.5 / max(largest, -1e-9 * total)
    depth = curvature = 0.0
    for _ in range(40):
        middle, slope = (low + high) / 2, 0.0
        for weight in weights:
            slope += weight / (1 - 2 * middle * weight)
        low, high = (low, middle) if slope > 0 else (middle, high)
    for weight in weights:
        depth += math.log(1 - 2 * low * weight)
        curvature += 2 * (low * weight / (1 - 2 * low * weight)) ** 2
    if depth < 0.01:
        return 0.0
    return math.sqrt(depth) + math.log(curvature / depth) / (2 * math.sqrt(depth))


@kernel
def _centre(
    totals: IntegerRows,
    starts: Integers,
    stops: Integers,
    offsets: Integers,
    shares: NDArray[np.float32],
    cells: NDArray[np.float32],
) -> None:
    """Each cell's counts, less its own number of windows times each bin's share of them all."""
    windows = np.zeros((len(cells), len(offsets)), np.float32)
    for i in range(len(cells)):
        cell, first, last = cells[i], totals[starts[i]], totals[stops[i]]
        for j in range(len(cell)):
            cell[j] = last[j] - first[j]
            shares[j] += cell[j]
        for h in range(len(offsets) - 1):
            count = 0
            for j in range(np.uint64(offsets[h]), np.uint64(offsets[h + 1])):
                count += last[j] - first[j]
            windows[i, h] = count
    for h in range(len(offsets) - 1):
        total = 0.0
        for i in range(len(cells)):
            total += windows[i, h]
        for j in range(offsets[h], offsets[h + 1]):
            shares[j] /= max(total, 1.0)
    for i in range(len(cells)):
        cell = cells[i]
        for h in range(len(offsets) - 1):
            counted = windows[i, h]
            for j in range(np.uint64(offsets[h]), np.uint64(offsets[h + 1])):
                cell[j] -= counted * shares[j]
