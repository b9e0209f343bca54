"""Significant peaks of a periodogram, by a greatest-of constant false alarm rate (CFAR) test.

A peak must stand above the higher of its two flanks, so that neither a sloping background nor the
edge of a band passes for one. A flank's level is its geometric mean, which other peaks hardly
raise. A steady cycle gives a line, and one whose timing wanders a broad peak. The test comes from
radar (Richards, Fundamentals of Radar Signal Processing, chapter 6).
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from dynascope._core.arrays import FloatRows, Floats, Integers
from dynascope._core.kernel import kernel, subroutine
from dynascope.signal.periods.spectrum import Spectrum

# The columns of a table of peaks: the frequency with its standard error, the width (0 for a line),
# the power above the background, and the part of that power which lies in one line.
FREQUENCY, ERROR, WIDTH, POWER, STEADY = range(5)
# A candidate for a broad peak has its log likelihood ratio and its threshold instead.
_EVIDENCE, _THRESHOLD = ERROR, STEADY

# Three cycles, less what an estimate of their period may be off by.
FEWEST_CYCLES = 2.7
# The nominal chance of a false peak in a series, shared equally among the octaves.
_FALSE_ALARMS = 2e-3
# The half width of a line under the taper, and the widest flank of one.
_LOBE, _WIDEST_FLANK = 1.5, 48.0
# Among other lines, one is also significant if the valleys on both sides are this deep.
_DEEP = math.log(200)
# Quantisation leaves lines of up to this share of the strongest one's power.
_FAINTEST = 1e-4
# A broad peak spans at least this many frequencies, and at most this share of its own.
_NARROWEST, _WIDEST = 3.0, 0.33
# It is twice as high as its flanks, and filled: its spectral flatness is at least this.
_PROMINENCE, _FILLED = 2.0, 0.25
# Lines this near each other, as a share of their frequency, are one period; and so are those up to
# the second share apart, if the spectrum between them is filled or cannot be resolved.
_SAME, _CLOSE = 0.02, 0.15
_MOST_BROAD, _SLOW = 16, 32


def find_peaks(spectrum: Spectrum) -> FloatRows:
    """The table of significant peaks, by rising frequency."""
    peaks = _lines(spectrum.power, spectrum.log_power, spectrum.density)
    # Slow lines have short flanks, which their neighbours' leakage fills unless it is held down.
    power = spectrum.under_hann(3 * _SLOW)
    slow = _lines(power, np.log(power), spectrum.density)
    gaps = np.abs(slow[:, :1] - peaks[:, FREQUENCY]).min(axis=1, initial=np.inf)
    if (new := (slow[:, FREQUENCY] < _SLOW) & (gaps > 1)).any():
        peaks = with_peaks(peaks, slow[new])
    bands = _broad_candidates(spectrum.power, spectrum.log_power, spectrum.density)
    if len(bands):
        peaks = _with_broad_peaks(peaks, bands, spectrum)
    _merge_neighbours(peaks, np.argsort(-peaks[:, POWER]))
    found: FloatRows = peaks[peaks[:, POWER] > 0]
    return found


def with_peaks(peaks: FloatRows, more: ArrayLike) -> FloatRows:
    both = np.vstack([peaks, more])
    ordered: FloatRows = both[both[:, FREQUENCY].argsort()]
    return ordered


def _with_broad_peaks(peaks: FloatRows, bands: FloatRows, spectrum: Spectrum) -> FloatRows:
    """Take the candidates from narrow to wide and from clear to faint. Each replaces its lines."""
    strongest = max(peaks[:, POWER].max(initial=0), bands[:, POWER].max())
    bands = bands[bands[:, POWER] > math.sqrt(_FAINTEST) * strongest]
    if len(peaks):  # A band that is nearly all one line is only that line's skirt.
        nearest = ((peaks[1:, FREQUENCY] + peaks[:-1, FREQUENCY]) / 2).searchsorted(
            bands[:, FREQUENCY]
        )
        is_beside = np.abs(peaks[nearest, FREQUENCY] - bands[:, FREQUENCY]) > bands[:, WIDTH]
        bands = bands[is_beside | (peaks[nearest, POWER] < 0.8 * bands[:, POWER])]
    are_wide = bands[:, WIDTH] > _CLOSE * bands[:, FREQUENCY]
    bands = bands[np.lexsort((bands[:, _THRESHOLD] - bands[:, _EVIDENCE], are_wide))]
    for _ in range(_MOST_BROAD):
        if not len(bands):
            break
        centre, evidence, width, power, threshold = bands[0].tolist()
        inside = np.abs(peaks[:, FREQUENCY] - centre) <= 0.75 * width
        own = peaks[inside]
        is_peak = (width <= _CLOSE * centre or own[:, POWER].sum() < 0.6 * power) and (
            evidence * spectrum.duty_cycle(centre - 2 * width, centre + 2 * width) > threshold
        )
        apart = np.abs(bands[:, FREQUENCY] - centre) > 0.75 * (bands[:, WIDTH] + width)
        bands = bands[apart | (bands[:, WIDTH] > max(1.6 * width, _CLOSE * centre * is_peak))]
        if is_peak:
            line = own[own[:, STEADY].argmax()] if len(own) else np.zeros(STEADY + 1)
            place = line[:POWER] if line[STEADY] > power / 2 else (centre, width / 16, width)
            peaks = with_peaks(peaks[~inside], (*place, max(power, line[STEADY]), line[STEADY]))
    return peaks


@kernel
def _lines(power: Floats, logs: Floats, density: float) -> FloatRows:
    sums, first, last = _tail_sums(logs), math.ceil(FEWEST_CYCLES * density), len(power) - 1
    lines, count = np.empty((len(power) // 2 + 1, STEADY + 1)), 0
    lobe, floor = int(_LOBE * density + 0.5), 0.0
    for i in range(first, last + 1):
        floor = max(floor, _FAINTEST * power[i])
    for i in range(first, last + 1):
        below, top, above = logs[i - 1], logs[i], logs[i + 1 if i < last else i - 1]
        if power[i] <= floor or top <= below or top < above:
            continue
        highest = top
        for j in range(i - lobe, min(i + lobe, last) + 1):
            highest = max(highest, logs[j])
        if highest > top:
            continue
        flank = int(min(max(0.7 * i, 4 * density), _WIDEST_FLANK * density))
        start, stop = min(max(i - lobe - flank, int(density)), i - lobe - 1), i + lobe + 1 + flank
        level = _mean(sums, start, i - lobe)
        if stop - flank // 2 < last:
            level = max(level, _mean(sums, stop - flank, stop))
        if top - level < 2:  # hopeless
            continue
        # The periodogram of noise is exponential: its mean is e^gamma times its geometric mean.
        ratio = math.exp(top - level - np.euler_gamma) / (2 if i == last else 1)
        freedom = 0.8 * (max(min(stop, last), i + lobe) - start - 2 * lobe) / density
        # A ripple on a plateau tops its far flanks, but not its near ones.
        is_sharp = top - _mean(sums, max(i - 4 * lobe, 0), i + 4 * lobe + 1) > 2.0
        is_high = is_sharp and freedom * math.log1p(ratio / freedom) > _threshold(
            float(i), last, 3 * power[i] * (i > 6 * density)
        )
        if not is_high and 6 < i / density < _SLOW:
            is_high = _is_deep(logs[start:i], top) and _is_deep(logs[i:stop], top)
            ratio = math.exp(_DEEP)
        if is_high:
            excess = 0.0
            for j in range(i - lobe, min(i + lobe, last) + 1):
                excess += max(power[j] - power[i] / ratio, 0.0)
            shift = (above - below) / (4 * top - 2 * below - 2 * above)
            lines[count, FREQUENCY], lines[count, WIDTH] = (i + shift) / density, 0.0
            lines[count, ERROR] = 0.005 + 0.5 / math.sqrt(ratio)  # near the Cramér-Rao bound
            lines[count, POWER] = lines[count, STEADY] = excess
            count += 1
    return lines[:count]


@kernel
def _broad_candidates(power: Floats, logs: Floats, density: float) -> FloatRows:
    """Every band, at every width, that would be significant in a stationary series."""
    sums, log_sums, last = _tail_sums(power), _tail_sums(logs), len(power) - 1
    bands, count = np.empty((2 * len(power), STEADY + 1)), 0
    half = int(_NARROWEST * density / 2 + 0.5)
    while 2 * half < _WIDEST * last:
        near, own = half + half // 2, (2 * half + 1) / density / 1.1
        for i in range(int(2 * half / _WIDEST), last + 1, half // 2):
            typical, far = _mean(log_sums, i - half, i + half + 1), min(5 * half, i * 3 // 4)
            level = max(_mean(log_sums, i - far, i - near), _mean(log_sums, i + near, i + far))
            if typical - level < math.log(_PROMINENCE):
                continue
            # A plateau is no peak, and neither is a ripple on the way down from slower power.
            beside = max(
                _mean(log_sums, i - 2 * half, i - half), _mean(log_sums, i + half, i + 2 * half)
            )
            slower = _mean(log_sums, i // 4, i - near)
            height, level = _mean(sums, i - half, i + half + 1), math.exp(level + np.euler_gamma)
            ratio, freedom = height / level, 1.6 * (far - near) / density
            is_filled = math.exp(typical + np.euler_gamma) > _FILLED * height
            if not is_filled or ratio < _PROMINENCE or typical < max(beside + 0.4, slower):
                continue
            pooled = (own * ratio + freedom) / (own + freedom)
            evidence = (own + freedom) * math.log(pooled) - own * math.log(ratio)
            threshold = _threshold(i / half, last, 2 * half * height)
            if evidence > threshold:
                excess = moment = 0.0
                for j in range(i - near, min(i + near, last) + 1):
                    excess += max(power[j] - level, 0.0)
                    moment += max(power[j] - level, 0.0) * j
                bands[count, FREQUENCY], bands[count, WIDTH] = (
                    moment / excess / density,
                    2 * half / density,
                )
                bands[count, POWER] = excess
                bands[count, _EVIDENCE], bands[count, _THRESHOLD] = evidence, threshold
                count += 1
        half += (half + 1) // 2
    return bands[:count]


@kernel
def _merge_neighbours(peaks: FloatRows, strongest_first: Integers) -> None:
    """Move a peak's power to a stronger one that is too near it, or whose side lobe it is."""
    done = np.zeros(len(peaks), np.bool_)
    for i in strongest_first:
        frequency, power, done[i] = peaks[i, FREQUENCY], peaks[i, POWER], True
        reach = max(
            min(2 * _LOBE + 0.5, 0.8 * _CLOSE * frequency), _SAME * frequency, peaks[i, WIDTH]
        )
        for step in (-1, 1):
            j = i + step
            while power and 0 <= j < len(peaks):
                gap = abs(peaks[j, FREQUENCY] - frequency)
                if gap > reach + 12:
                    break
                if not done[j] and (gap < reach or peaks[j, POWER] * gap**2 < 0.3 * power):
                    peaks[i, POWER], peaks[j, POWER] = peaks[i, POWER] + peaks[j, POWER], 0.0
                j += step


@subroutine
def _is_deep(flank: Floats, top: float) -> bool:
    """Whether a quarter of a flank lies far below `top`, however many other lines crowd it."""
    deep = 0
    for log in flank:
        deep += log < top - _DEEP
    return 4 * deep > len(flank)


@subroutine
def _threshold(tests: float, last: int, share: float) -> float:
    """Bonferroni's bound on the log likelihood ratio, with so many `tests` below this one.

    Few peaks can have a large `share` of the variance, so those count as fewer tests.
    """
    rivals = 0.5 / share**2 if last > 3 * _SLOW else math.inf  # in a short series, any peak can
    return math.log(min(tests * math.log(last), rivals) / _FALSE_ALARMS)


@kernel
def _tail_sums(values: Floats) -> Floats:
    """From each entry to the end, so that a strong low end does not swamp a faint high one."""
    sums = np.zeros(len(values) + 1)
    for i in range(len(values) - 1, -1, -1):
        sums[i] = sums[i + 1] + values[i]
    return sums


@subroutine
def _mean(sums: Floats, start: int, stop: int) -> float:
    """Of the entries `start` to `stop`. Past its end, a periodogram continues as its mirror."""
    end = len(sums) - 1
    first = sums[start] if start <= end else -sums[max(2 * end - start, 0)]
    after = sums[stop] if stop <= end else -sums[max(2 * end - stop, 0)]
    return float(first - after) / (stop - start)
