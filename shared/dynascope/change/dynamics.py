"""The evidence that a channel's histograms changed.

Over a stretch with no change, the slow half-waves of every bin's count are alike and independent,
however the samples depend on each other. No direction among them is then special, so the energy
along a step can be judged against the energy along a random direction, with no model of the noise.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy

from dynascope.arrays import FloatRows, Floats, Integers
from dynascope.change.aspect import (
    CELLS,
    Aspect,
    BlockMeans,
    Cells,
    Channel,
    Rows,
    cosines,
    running_sums,
)
from dynascope.change.bursts import come_in_bursts, step_sizes
from dynascope.change.cycle import departures
from dynascope.change.histograms import SHAPES, Codebook, Shape
from dynascope.change.level import Level
from dynascope.kernel import kernel, reordering_kernel

_LONGEST_LAG = 16
_MOST_LAGS = 8
_WAVES_A_SIDE = 20  # With more, slow wander would pass for a change; with fewer, little would.
_LAGS_A_SIDE = 16  # A lag is read only if it fits this many times into the shorter side.
_PLAIN_GROWTH = 2.5  # In standard errors.
_SHRINKAGE = 1.0  # A bin's variance is padded with this much of the mean variance.
_SOFTENING = 0.7  # Energies level off above this share of the mean, so no one direction rules.


class Dynamics(Aspect):
    proposal_cost = 1.4
    rarity_cost = 1.0

    def __init__(self, channel: Channel, shapes: Sequence[Shape] = SHAPES) -> None:
        super().__init__(channel)
        self.codebook = Codebook(channel.values, _lags(channel), shapes)
        extra = departures(self.codebook.values, channel.cycle.length, self.bounds)
        widths = np.cumsum([table.shape[1] for table in extra], dtype=np.int64)
        self.offsets = np.append(self.codebook.offsets, self.codebook.offsets[-1] + widths)
        self.totals = running_sums(self.codebook.count(self.bounds), *extra)
        self.swings = BlockMeans(_swings(channel), self.bounds)

    def witnesses(self, cuts: list[int]) -> list[Aspect]:
        """Amid bursts: the ordinal patterns, which are blind to scale, and the size of the steps.

        That size is tested as a level, which is allowed to wander.
        """
        if self.channel.cycle.length > 1:
            return []
        sizes = step_sizes(self.channel.values)
        if not come_in_bursts(sizes, self.bounds[cuts]):
            return []
        return [Dynamics(self.channel, shapes=()), Level(self.channel._replace(values=sizes))]

    def deviations(self, cells: Cells) -> Rows:
        rows = np.empty((len(cells.starts), self.totals.shape[1]), np.float32)
        shares = np.zeros(self.totals.shape[1], np.float32)
        _centre(self.totals, cells.starts, cells.stops, self.offsets, shares, rows)
        return rows

    def weights(self, variances: Rows) -> Rows:
        weights: Rows = 1 / (variances + (_SHRINKAGE * variances.sum() / len(variances) + 1e-6))
        return weights

    def locate(self, cells: Cells, splits: Integers, waves: int) -> int:
        rows = self.deviations(cells)
        slow = cosines(len(rows))[: min(waves, 2 * _WAVES_A_SIDE)] @ rows
        gains = np.empty(len(rows))
        _step_energies(rows, self.weights(_mean_squares(slow)), gains)
        gains = gains[splits - 1]
        return int(splits[np.argmax(gains / (splits * (len(rows) - splits)))])

    def evidence(self, cells: Cells, split: int, waves: int, drifting: bool) -> float:
        return _normal_score(self._energies_over_step(cells, split, waves, drifting))

    def _energies_over_step(self, cells: Cells, split: int, waves: int, drifting: bool) -> Floats:
        """The energy along each main direction, less the step's. Empty for a hopeless step."""
        count = len(cells.starts)
        waves = min(waves, _WAVES_A_SIDE * count**2 // (2 * split * (count - split)))
        basis, curves = cosines(count)[:waves], _parabolas(count, waves)
        slow = basis @ self.deviations(cells)
        # At a long lag, a short side holds too few separate windows to say anything.
        shorter = min(split, count - split) * int((cells.stops - cells.starts).sum()) / count
        longest = max(shorter * self.block_size / _LAGS_A_SIDE, 2)
        scales = np.sqrt(self.weights(_mean_squares(slow)))
        scales[
            self.codebook.lag_of_bin.searchsorted(longest, "right") : self.codebook.offsets[-1]
        ] = 0
        slow *= scales
        step = basis[:, :split].sum(axis=1, dtype=np.float64)
        step /= math.sqrt(step @ step)
        along_step = float(np.square(step.astype(np.float32) @ slow).sum())
        if along_step <= np.vdot(slow, slow) / waves + 1e-3:
            return np.empty(0)
        energy = (slow @ slow.T).astype(np.float64)
        if drifting and _most_energy(energy, curves) > along_step:
            return np.empty(0)
        if drifting and _grows(basis @ self.swings.centred(cells), curves[:, 0], step):
            # Noise can make growth look like a faint step, so only the step's sharp part counts.
            rest = _beside_parabolas(count, waves)
            energy, step = rest.T @ energy @ rest, step @ rest
            step /= math.sqrt(step @ step)
        return _softened_over(energy, step)

    def pinpoint(self, start: int, split: int, stop: int, low: int, high: int) -> int:
        bounds = np.arange(low, high + 1, (high - low) // (4 * CELLS) + 1)
        offsets = self.codebook.offsets
        totals = self.totals[:, : offsets[-1]]
        sides = totals[[split, stop]] - totals[[start, split]] + 1.0
        sides /= np.repeat(np.add.reduceat(sides, offsets[:-1], axis=1), np.diff(offsets), axis=1)
        # Long windows straddle the change for longer, so they say less about where it is.
        odds = np.log(sides[0] / sides[1]) / np.sqrt(self.codebook.lag_of_bin)
        earlier = np.cumsum(self.codebook.count(bounds) @ odds)
        return int(bounds[np.argmax(np.append(0.0, earlier))])


def _lags(channel: Channel) -> list[int]:
    """Powers of two, or a wider spread where the series' cycle is long."""
    longest = max(min(_LONGEST_LAG, len(channel.values) // 64), channel.min_segment // 16, 1)
    octaves = int(math.log2(longest))
    gaps = min(octaves, _MOST_LAGS - 1)
    return [1, *(round(2 ** (octaves * i / gaps)) for i in range(1, gaps + 1))]


def _swings(channel: Channel) -> Floats:
    """The size of the cycle, or else the slope: these show growth more surely than histograms."""
    values = channel.values
    lag = channel.cycle.length // 2 or _LONGEST_LAG
    swings = np.full(len(values), np.nan)
    swings[lag // 2 :][: len(values) - lag] = values[lag:] - values[:-lag]
    return np.abs(swings) if channel.cycle.length > 1 else swings


def _mean_squares(rows: Rows) -> Rows:
    squares: Rows = np.einsum("ij,ij->j", rows, rows) / len(rows)
    return squares


def _most_energy(energy: FloatRows, plane: FloatRows) -> float:
    """The most energy along any direction in the plane of two orthonormal columns."""
    (first, both), (_, second) = (plane.T @ energy @ plane).tolist()
    return float((first + second) / 2 + math.hypot((first - second) / 2, both))


def _softened_over(energy: FloatRows, step: Floats) -> Floats:
    """Each eigenvalue e as e / (e + knee), less the step's own energy, likewise softened."""
    energies = np.linalg.eigvalsh(energy)
    knee = _SOFTENING * energies.sum() / len(energies) + 1e-6
    # Solving for the step alone costs a fifth of finding every eigenvector.
    solved = np.linalg.solve(energy + knee * np.eye(len(step)), step)
    return np.asarray(knee * (step @ solved - 1 / (energies + knee)))


def _grows(waves: Floats, line: Floats, step: Floats) -> bool:
    """Whether a line explains `waves` better than the step, and plainly adds to it."""
    on_line, on_step, overlap = waves @ line, waves @ step, line @ step
    added = (on_line - overlap * on_step) ** 2 / (1 - overlap**2)
    rest = (waves @ waves - on_step**2 - added) / (len(waves) - 2)
    return bool(abs(on_line) > abs(on_step) and added > _PLAIN_GROWTH**2 * rest)


@lru_cache(maxsize=1_024)
def _parabolas(count: int, waves: int) -> FloatRows:
    ticks = np.arange(count) - (count - 1) / 2
    curves = cosines(count)[:waves] @ np.stack([ticks, ticks**2], axis=1)
    return np.asarray(curves / np.linalg.norm(curves, axis=0))


@lru_cache(maxsize=256)
def _beside_parabolas(count: int, waves: int) -> FloatRows:
    return np.asarray(scipy.linalg.null_space(_parabolas(count, waves).T))


@reordering_kernel
def _step_energies(rows: Rows, weights: Rows, energies: Floats) -> None:
    """The weighted sum of squares of the running sums, after each row."""
    sums = np.zeros(len(weights), np.float32)
    for i in range(len(rows)):
        row, energy = rows[i], np.float32(0)
        for j in range(len(row)):
            sums[j] += row[j]
            energy += weights[j] * sums[j] * sums[j]
        energies[i] = energy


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


@reordering_kernel
def _centre(
    totals: Rows,
    starts: Integers,
    stops: Integers,
    offsets: Integers,
    shares: Rows,
    cells: Rows,
) -> None:
    """Each cell's counts, less its own number of windows times each bin's share of them all."""
    windows = np.zeros((len(cells), len(offsets)), np.float32)
    for i in range(len(cells)):
        cell, first, last = cells[i], totals[starts[i]], totals[stops[i]]
        for j in range(len(cell)):
            cell[j] = last[j] - first[j]
            shares[j] += cell[j]
        for h in range(len(offsets) - 1):
            count = np.float32(0)
            for j in range(np.uint64(offsets[h]), np.uint64(offsets[h + 1])):
                count += cell[j]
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
