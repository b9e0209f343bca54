"""The periods at which a series repeats beyond chance, to a fraction of a sample.

Combs fit any signal, noise included, so the evidence for a period comes from the series itself:
its autocorrelation must be raised at that period and at each of its next multiples. The search
runs from short periods to long, one octave at a time, and averages each rhythm away once found,
so that its multiples are not found again.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dynascope.arrays import Floats
from dynascope.kernel import inner_kernel, kernel
from dynascope.spectrum.fourier import mean_autocorrelation
from dynascope.spectrum.smoothing import block_means, moments

# In each octave the autocorrelation is thinned until its periods span at most this many bins.
_BINS = 32.0
# Few repeats suit a rhythm that wanders, and many a steady one that is faint.
_REPEATS = (3, 8, 24)
_MOST_MAXIMA = 100
# The share of the series' length up to which lags are trusted.
_REACH = 0.8
# Periods within this ratio of each other are one rhythm.
_APART = 1.3
# A rhythm needs this share of the variance of the strongest before it.
_FAINTEST = 0.02
# Averaging away the shorter rhythms weakens a share. It is restored, by at most this divisor.
_LEAST_KEPT = 0.1
# The likelihood-ratio statistic that noise passes about once in a thousand series.
_CLEAR = 19.0
# What is less regular than this and dies within a few repeats is the ringing of a filter.
_RINGING = 0.15
# What is less regular than this may be the edge of a band. Its surroundings are then measured at
# these multiples of its frequency, over this many cycles.
_PLAIN, _AROUND, _EDGE_CYCLES = 0.6, 1.08 ** np.arange(-4, 5), 16
# Above this kurtosis, chance coincidences are no longer normal.
HEAVY_TAILED = 5.0
# Spikes within a block of this many bins count as close.
_BURST = 64


class Rhythm(NamedTuple):
    """A period, with how alike its cycles are and up to which lag it can explain a peak.

    `share` is, roughly, the part of the variance that it adds to the shorter rhythms, and
    `cycles` how often it fits the series. A tone was found as a Fourier line.
    """

    period: float
    share: float
    regularity: float
    reach: float
    cycles: float
    is_tone: bool = False


def find_rhythms(rows: Sequence[Floats]) -> list[Rhythm]:
    """The rhythms of standardised channels that may have holes, the shortest first."""
    curve = mean_autocorrelation(rows, int(_REACH * len(rows[0])))
    length, size, shortest = float(len(rows[0])), 1, 2.0
    gappiness = max(_gappiness(row) for row in rows)
    rhythms: list[Rhythm] = []
    for spikes, clustering in _spikiness(rows):
        while shortest < _BINS:
            floor = _FAINTEST * max((rhythm.share for rhythm in rhythms), default=1e-6)
            # Holes add white noise to the curve, however smooth the series is.
            scatter = (gappiness - 1) / (len(rows[0]) * size)
            inflation = clustering * gappiness
            period, repeats, share, regularity = _shortest_repeat(
                curve, _area(curve), length, spikes, inflation, scatter, shortest, floor
            )
            if not period:
                break
            per_pair = curve / (1 - np.arange(len(curve)) / length)
            period = _refined(per_pair, _area(per_pair), length, period, repeats)
            shortest = max(period, shortest) * _APART
            if regularity < _PLAIN and _is_band_edge(per_pair, period):
                continue
            kept = np.prod([np.sinc(rhythm.period / (period * size)) ** 2 for rhythm in rhythms])
            share /= max(float(kept), _LEAST_KEPT)
            reach = 2 * repeats * period * size
            rhythms.append(Rhythm(period * size, share, regularity, reach, length / period))
            curve = _smoothed(_smoothed(curve, period), period)
        if len(curve) < 2 * _BINS:
            break
        curve, length, size = _thinned(curve), length / 2, size * 2
        shortest = max(shortest, _BINS) / 2
    return rhythms


def _is_band_edge(curve: Floats, period: float) -> bool:
    """Whether the Fourier spectrum has a step at `period`, where a rhythm would have a peak.

    A drifting period, or sharply filtered noise, fills a band evenly. The autocorrelation then
    rings at the band's edges, though nothing repeats there more than anywhere else.
    """
    lags = np.arange(int(_EDGE_CYCLES * period))
    if len(lags) > len(curve):
        return False
    tapered = curve[: len(lags)] * (1 + np.cos(np.pi * lags / len(lags)))
    power = np.cos(2 * np.pi * np.outer(_AROUND / period, lags)) @ tapered - curve[0]
    return any(
        side[1:5].min() - side[7:].max() > np.ptp(side[1:5]) for side in (power, power[::-1])
    )


def _gappiness(row: Floats) -> float:
    """The factor by which holes thin out the pairs of nearby samples."""
    holes = np.isnan(row)
    if not holes.any():
        return 1.0
    present = block_means(1.0 - holes, min(_BURST, len(row)))
    return len(present) / max(float(present @ present), 1e-9)


def _spikiness(rows: Sequence[Floats]) -> Iterator[tuple[float, float]]:
    """For each octave, two reasons why chance can do more than it would to a normal series.

    The first is the number of bins that carry the variance, if they are few, and otherwise 0.
    The second is the factor by which bursts raise the number of close pairs of such bins.
    """
    while len(rows[0]) >= _BURST:
        tails = [moments(row).kurtosis for row in rows]
        least = min(tails)
        if least <= HEAVY_TAILED:
            break
        yield len(rows[0]) / least, _clustering(rows[tails.index(least)])
        rows = [block_means(row, 2) for row in rows]
    while True:
        yield 0.0, 1.0


def _clustering(row: Floats) -> float:
    """How many times as often spikes share a block as they would if scattered at random."""
    power = np.square(np.where(np.isnan(row), 0.0, row))
    in_blocks = np.add.reduceat(power, np.arange(0, len(power), _BURST))
    close_pairs = in_blocks @ in_blocks - power @ power
    return max(float(close_pairs * len(row) / _BURST / in_blocks.sum() ** 2), 1.0)


@kernel
def _thinned(curve: Floats) -> Floats:
    """The autocorrelation of the means of neighbouring pairs."""
    thinned = np.empty(len(curve) // 2)
    for lag in range(len(thinned)):
        thinned[lag] = (curve[abs(2 * lag - 1)] + curve[2 * lag + 1]) / 4 + curve[2 * lag] / 2
    return thinned


@kernel
def _shortest_repeat(
    curve: Floats,
    area: Floats,
    length: float,
    spikes: float,
    inflation: float,
    scatter: float,
    shortest: float,
    floor: float,
) -> tuple[float, int, float, float]:
    """The octave's shortest period that is clear of chance, its repeats, share and regularity."""
    best, best_evidence = (0.0, 0, 0.0, 0.0), 0.0
    for wanted in _REPEATS:
        for step in range(int((_APART * _BINS - shortest) * 2 * wanted)):
            period = shortest + step / (2 * wanted)
            repeats = min(wanted, int((len(curve) - 1) / period) - 1)
            if repeats < max(2, wanted // 3 + 1) or period > (_APART * best[0] or _BINS):
                break
            share, pairs = _height(curve, area, length, period, repeats)
            centre = _rise(curve, area, 0.0, period) if share > floor else 0.0
            if centre <= floor or share**2 * pairs < _CLEAR * scatter:
                continue
            regularity = min(share / centre, 0.995)
            if regularity < _RINGING and wanted == _REPEATS[0]:
                continue
            room = length / inflation
            evidence = _evidence(curve, area, room, spikes, period, repeats, pairs, regularity)
            if evidence > _CLEAR + 2 * np.log(repeats) and (
                evidence > best_evidence or period * _APART < best[0]
            ):
                best, best_evidence = (period, repeats, share, regularity), evidence
    return best


@inner_kernel
def _height(
    curve: Floats, area: Floats, length: float, period: float, repeats: int
) -> tuple[float, float]:
    """The mean rise at the first multiples of `period`, and the pairs behind it, in lengths.

    The rise counts as zero unless all the multiples have it, and the lags between them do not.
    Over many repeats another rhythm may ripple the rises, as long as they average out evenly.
    """
    total = squares = halves = thirds = late = between = pairs = 0.0
    for k in range(1, repeats + 1):
        rise, overlap = _rise(curve, area, k * period, period), 1 - k * period / length
        total, squares, pairs = total + rise, squares + rise * rise / overlap, pairs + overlap
        halves, thirds = halves + rise * (k % 2 == 0), thirds + rise * (k % 3 == 0)
        late += rise * (2 * k > repeats)
        if k % 4 == 0 and total <= 0:  # hopeless already
            return 0.0, pairs
    # At a half or a third of a true period, every second or third multiple has all the rise, and
    # the mean rise is 0.71 or 0.58 of its root mean square.
    is_even = repeats >= _REPEATS[1] and thirds < total / 2 and total / 3 < late < total * 2 / 3
    if total <= (0.55 if is_even else 0.8) * np.sqrt(squares * pairs) or halves > total * 3 / 4:
        return 0.0, pairs
    for k in range(1, repeats + 1):  # a slow, smooth hump rises everywhere alike
        between += _rise(curve, area, (k + 0.5) * period, period)
    return (total - max(between, 0.0)) / pairs if between < 0.3 * total else 0.0, pairs


@inner_kernel
def _evidence(
    curve: Floats,
    area: Floats,
    length: float,
    spikes: float,
    period: float,
    repeats: int,
    pairs: float,
    regularity: float,
) -> float:
    """Twice the log likelihood ratio against a series that forgets within half a period."""
    # Bartlett's formula: this many bins count as one independent sample.
    memory, centre = 1.0, _rise(curve, area, 0.0, period)
    for lag in range(1, int(period / 2) + 1):
        memory += 2 * (_rise(curve, area, float(lag), period) / centre) ** 2
    # An analysis of variance, in which each group is one phase of successive cycles.
    groups = 2 * length * pairs / (memory * repeats * (repeats + 1))
    evidence = -groups * (np.log1p(repeats * regularity) + repeats * np.log1p(-regularity))
    if spikes:
        # Rare spikes coincide as a Poisson count, whose tail is far heavier than a normal one.
        excess, expected = regularity * pairs * spikes / memory, pairs * spikes**2 / memory / length
        evidence = min(evidence, 2 * ((expected + excess) * np.log1p(excess / expected) - excess))
    return float(evidence)


@kernel
def _refined(curve: Floats, area: Floats, length: float, period: float, repeats: int) -> float:
    """Fit the period to the centres of the maxima at its multiples.

    Past the first `repeats`, it goes on for as long as they stay high.
    """
    moment = weight = largest = 0.0
    half_width = max(period / 4, 1.0)
    for k in range(1, min(int((len(curve) - 1) / period), _MOST_MAXIMA + 1)):
        centre, mass = k * (moment / weight if k > repeats and weight else period), 0.0
        for _shift in range(3):
            mass = offset = 0.0
            for lag in range(int(centre - half_width + 0.5), int(centre + half_width + 0.5) + 1):
                height = max(_rise(curve, area, float(lag), period), 0.0)
                mass, offset = mass + height, offset + height * (lag - centre)
            centre += min(max(offset / mass, -half_width), half_width) if mass else 0.0
        largest = max(largest, mass)
        if k > repeats and mass < largest / 2:
            break
        trust = mass * mass * (1 - k * period / length)
        moment, weight = moment + trust * k * centre, weight + trust * k * k
    return max(moment / weight, 2.0) if weight else period


@kernel
def _smoothed(curve: Floats, period: float) -> Floats:
    """The moving average over one period."""
    area, smooth = _area(curve), np.empty(len(curve))
    for lag in range(len(curve)):
        smooth[lag] = curve[lag] - _rise(curve, area, float(lag), period)
    return smooth


@kernel
def _area(curve: Floats) -> Floats:
    area = np.zeros(len(curve))
    for lag in range(1, len(curve)):
        area[lag] = area[lag - 1] + (curve[lag - 1] + curve[lag]) / 2
    return area


@inner_kernel
def _rise(curve: Floats, area: Floats, lag: float, period: float) -> float:
    """How far the curve at `lag` is above its mean over the period around it."""
    around = _at(curve, area, lag + period / 2)[1] - _at(curve, area, lag - period / 2)[1]
    return _at(curve, area, lag)[0] - around / period


@inner_kernel
def _at(curve: Floats, area: Floats, lag: float) -> tuple[float, float]:
    """The curve's value at any lag, and its area from lag 0. It is even, and level past its end."""
    last = np.uint64(len(curve) - 1)
    whole = min(np.uint64(abs(lag)), last)
    part = abs(lag) - whole
    value = curve[whole] + part * (curve[min(whole + np.uint64(1), last)] - curve[whole])
    return value, np.copysign(1.0, lag) * (area[whole] + part * (curve[whole] + value) / 2)
