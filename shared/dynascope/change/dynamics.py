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
    accumulate,
    cosines,
    waves_and_steps,
)
from dynascope.change.bursts import come_in_bursts, step_sizes
from dynascope.change.cycle import departures
from dynascope.change.histograms import SHAPES, Codebook, Rows, Shape
from dynascope.change.level import Level
from dynascope.change.rarity import rarity
from dynascope.kernel import kernel, reordering_kernel

_LONGEST_LAG = 16
_MOST_LAGS = 8
_WAVES_A_SIDE = 20  # With more, slow wander would pass for a change; with fewer, little would.
_LAGS_A_SIDE = 16  # A lag is read only if it fits this many times into the shorter side.
_PLAIN_GROWTH = 2.5  # In standard errors.
_SHRINKAGE = 1.0  # A bin's variance is padded with this much of the mean variance.


class Dynamics(Aspect):
    proposal_cost = 1.4
    rarity_cost = 1.0

    def __init__(self, channel: Channel, shapes: Sequence[Shape] = SHAPES) -> None:
        super().__init__(channel)
        self.codebook = Codebook(channel.values, _lags(channel), shapes)
        extra = departures(self.codebook.values, channel.cycle.length, self.bounds)
        widths = np.cumsum([table.shape[1] for table in extra], dtype=np.int64)
        self.offsets = np.append(self.codebook.offsets, self.codebook.offsets[-1] + widths)
        self.totals = np.zeros((len(self.bounds), self.offsets[-1]), np.float32)
        self.codebook.tally(self.bounds, self.totals[1:])
        if extra:
            np.concatenate(extra, axis=1, out=self.totals[1:, self.codebook.offsets[-1] :])
        accumulate(self.totals)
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
        return _weights(variances)

    def locate(self, cells: Cells, splits: Integers, waves: int) -> int:
        rows = self.deviations(cells)
        slow = _slow_waves(rows.copy(), min(waves, 2 * _WAVES_A_SIDE))
        return _best_step(rows, _weights(_mean_squares(slow)), splits[0], splits[-1])

    def evidence(self, cells: Cells, split: int, waves: int, drifting: bool) -> float:
        count = len(cells.starts)
        waves = min(waves, _WAVES_A_SIDE * count**2 // (2 * split * (count - split)))
        slow = _slow_waves(self.deviations(cells), waves)
        basis, steps = waves_and_steps(count)
        step, curves = _unit(steps[split - 1, :waves]), _parabolas(count, waves)
        # At a long lag, a short side holds too few separate windows to say anything.
        shorter = min(split, count - split) * cells.blocks / count
        longest = max(shorter * self.block_size / _LAGS_A_SIDE, 2)
        weights = _weights(_mean_squares(slow))
        weights[self.codebook.bins_within(longest) : self.codebook.offsets[-1]] = 0
        along_step, along_any = _weigh(slow, weights, step)
        if along_step <= along_any + 1e-3:
            return 0.0
        energy = (slow @ slow.T).astype(np.float64)
        if drifting and _most_energy(energy, curves) > along_step:
            return 0.0
        if drifting and _grows(basis[:waves] @ self.swings.centred(cells), curves[0], step):
            # Noise can make growth look like a faint step, so only the step's sharp part counts.
            rest = _beside_parabolas(count, waves)
            energy, step = rest.T @ energy @ rest, step @ rest
        return rarity(energy, step)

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


def _slow_waves(rows: Rows, waves: int) -> Rows:
    """Half-waves are odd and even about the middle in turn, so each needs only half the cells.

    This leaves `rows` folded.
    """
    basis, half = cosines(len(rows))[:waves], len(rows) // 2
    slow = np.empty((waves, rows.shape[1]), np.float32)
    _fold(rows)
    np.matmul(basis[::2, :half], rows[:half], out=slow[::2])
    np.matmul(basis[1::2, half:], rows[half:], out=slow[1::2])
    return slow


def _unit(vector: Floats) -> Floats:
    return vector / math.sqrt(vector @ vector)


def _most_energy(energy: FloatRows, plane: FloatRows) -> float:
    """The most energy along any direction in the plane of two orthonormal rows."""
    (first, both), (_, second) = (plane @ energy @ plane.T).tolist()
    return float((first + second) / 2 + math.hypot((first - second) / 2, both))


def _grows(waves: Floats, line: Floats, step: Floats) -> bool:
    """Whether a line explains `waves` better than the step, and plainly adds to it."""
    on_line, on_step, overlap = waves @ line, waves @ step, line @ step
    added = (on_line - overlap * on_step) ** 2 / (1 - overlap**2)
    rest = (waves @ waves - on_step**2 - added) / (len(waves) - 2)
    return bool(abs(on_line) > abs(on_step) and added > _PLAIN_GROWTH**2 * rest)


@lru_cache(maxsize=1_024)
def _parabolas(count: int, waves: int) -> FloatRows:
    ticks = np.arange(count) - (count - 1) / 2
    return np.array([_unit(cosines(count)[:waves] @ curve) for curve in (ticks, ticks**2)])


@lru_cache(maxsize=256)
def _beside_parabolas(count: int, waves: int) -> FloatRows:
    return np.asarray(scipy.linalg.null_space(_parabolas(count, waves)))


@kernel
def _fold(rows: Rows) -> None:
    """The first half less its mirror image, and the second half plus its own."""
    for i in range(len(rows) // 2):
        early, late = rows[i], rows[len(rows) - 1 - i]
        for j in range(len(early)):
            early[j], late[j] = early[j] - late[j], late[j] + early[j]


@kernel
def _mean_squares(rows: Rows) -> Rows:
    squares, share = np.zeros(rows.shape[1], np.float32), np.float32(1 / len(rows))
    for i in range(len(rows)):
        for j in range(len(squares)):
            squares[j] += share * rows[i, j] * rows[i, j]
    return squares


@reordering_kernel
def _weights(variances: Rows) -> Rows:
    weights, padding = np.zeros(len(variances), np.float32), 1e-6
    for j in range(len(variances)):
        padding += _SHRINKAGE / len(variances) * variances[j]
    for j in range(len(variances)):
        weights[j] = 1 / (variances[j] + padding)
    return weights


@reordering_kernel
def _weigh(slow: Rows, weights: Rows, step: Floats) -> tuple[float, float]:
    """Scale each bin by its weight's root. Returns the energy along `step`, and the mean energy."""
    scales, on_step = np.zeros(len(weights), np.float32), np.zeros(len(weights), np.float32)
    along_step = along_any = 0.0
    for j in range(len(scales)):
        scales[j] = math.sqrt(weights[j])
    for i in range(len(slow)):
        part, energy = np.float32(step[i]), np.float32(0)
        for j in range(len(scales)):
            slow[i, j] *= scales[j]
            on_step[j] += part * slow[i, j]
            energy += slow[i, j] * slow[i, j]
        along_any += energy / len(slow)
    for j in range(len(scales)):
        along_step += on_step[j] * on_step[j]
    return along_step, along_any


@reordering_kernel
def _best_step(rows: Rows, weights: Rows, first: int, last: int) -> int:
    """The split, from `first` to `last`, whose two sides differ most for their sizes."""
    sums, best, most = np.zeros(len(weights), np.float32), first, 0.0
    for split in range(1, last + 1):
        row, energy = rows[split - 1], np.float32(0)
        for j in range(len(row)):
            sums[j] += row[j]
            energy += weights[j] * sums[j] * sums[j]
        gain = energy / (split * (len(rows) - split))
        if split >= first and gain > most:
            best, most = split, gain
    return best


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
