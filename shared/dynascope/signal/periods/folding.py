"""Harmonic summing and epoch folding, for a period whose harmonics are not significant singly.

Those of a series with few cycles lie too close together to have flanks, and those of a faint spike
are each too weak. The best sum over harmonics proposes one period. The series is then cut into
whole cycles, whose transform has no leakage, and each harmonic gets an F test against the
frequencies around it. Fisher's method combines the tests.
"""

import math

import numpy as np
import scipy

from dynascope._core.arrays import FloatRows, Floats
from dynascope._core.kernel import kernel, subroutine
from dynascope.signal.periods.cfar import FEWEST_CYCLES, FREQUENCY, WIDTH, with_peaks
from dynascope.signal.periods.harmonics import Family
from dynascope.signal.periods.spectrum import Spectrum, duty_cycle, summed_squares

# Past these, a period's lines stand out singly, or its cycles are averaged into fewer phases.
_MOST_CYCLES, _MOST_HARMONICS = 100, 32
# The noise at a harmonic comes from between this many frequencies on each side.
_FLANK = (8, 32)
# The evidence must exceed the log of the number of trials by this: a false alarm in 200 series.
_MARGIN = 5.5
# The periodogram of a series this short shows little between its harmonics.
_SHORT, _FEW_CYCLES = 128, 6


def with_folded_peak(
    peaks: FloatRows, families: list[Family], rows: FloatRows, spectrum: Spectrum
) -> FloatRows:
    """The peaks, and the fundamental of any period that the strongest `families` leave over."""
    length, density = spectrum.length, spectrum.density
    known = np.array([(f.frequency, f.error + f.width / 2) for f in families[:3]]).reshape(-1, 2)
    logs = spectrum.log_power[: int(4 * _MOST_CYCLES * _MOST_HARMONICS * density)]
    scores = _whitened(logs, density, known)
    frequency, harmonics, score = _best_harmonic_sum(scores, density)
    trials = math.log(min(length, _MOST_CYCLES * _MOST_HARMONICS))
    periods = set()
    if score > trials / 2 - 1.5 and not (np.abs(known[:, 0] - frequency) < 1).any():
        if frequency < _FEW_CYCLES:
            frequency = _refined(spectrum, scores, frequency, harmonics)
        period = length / frequency
        is_whole = period < 64 and abs(length / round(period) - frequency) < 0.3 / harmonics
        periods.add(round(period) if is_whole else period)
    if length <= _SHORT:
        periods.add(_best_lag(rows))
    tests = [(*_folding_test(rows, period, known), length / period) for period in periods]
    evidence, powers, frequency = max(tests, key=lambda test: test[0], default=(0.0, rows[0], 0.0))
    if evidence < trials + _MARGIN:
        return peaks
    numbers = np.arange(1, len(powers) + 1)
    powers[0] = max(powers[0], np.median(powers[powers > 0]) / 2)  # it must hold the others
    error = (0.02 + 0.3 / math.sqrt(evidence)) / math.sqrt(powers @ numbers**2 / powers.sum())
    new = np.column_stack([numbers * frequency, numbers * error, 0 * powers, powers, powers])
    nearest = (np.abs(peaks[:, FREQUENCY] - new[:, :1]) - peaks[:, WIDTH]).min(
        axis=1, initial=np.inf
    )
    return with_peaks(peaks, new[(powers > 0) & (nearest > 1)])


def _refined(spectrum: Spectrum, scores: Floats, frequency: float, harmonics: int) -> float:
    """Where the harmonics have the most power. Their scores make too much of the faint ones."""
    trials = frequency + np.linspace(-0.3, 0.3, 41)
    places = np.outer(trials * spectrum.density, np.arange(1, harmonics + 1))
    count = min(int(places.max()) + 2, len(scores))
    power = np.interp(places, np.arange(count), spectrum.power[:count] * (scores[:count] != 0))
    return float(trials[power.sum(axis=1).argmax()])


def _best_lag(rows: FloatRows) -> int:
    """The whole period at which the changes of a short series are most alike."""
    changes = np.diff(rows)
    products = np.sum([np.correlate(row, row, "full")[len(row) + 1 :] for row in changes], axis=0)
    return 2 + int(np.argmax(products[: rows.shape[1] // 3 - 1]))


def _folding_test(rows: FloatRows, period: float, known: FloatRows) -> tuple[float, Floats]:
    """The log likelihood ratio of the harmonics that are not `known`, and their powers."""
    length = rows.shape[1]
    cycles, phases = max(int(length / period + 0.1), 3), min(int(period), 2 * _MOST_HARMONICS)
    edges = np.arange(cycles * phases + 1) * (period / phases)
    sums = [np.interp(edges, np.arange(length + 1), np.append(0.0, row.cumsum())) for row in rows]
    folded = (np.diff(sums) * (phases / period)).reshape(len(rows), cycles, phases)
    # A line that was fitted to a few lopsided cycles has tilted them.
    ramp = np.arange(cycles * phases).reshape(cycles, phases) - (cycles * phases - 1) / 2
    middles = ramp.mean(axis=1)
    folded -= np.multiply.outer(folded.mean(axis=2) @ middles / (middles @ middles), ramp)
    mean_cycle = folded.mean(axis=1)
    transforms = scipy.fft.rfft(_innovations(folded, (folded - mean_cycle[:, np.newaxis]).ravel()))
    evidence, weights = _combined_tests(summed_squares(transforms), cycles, length / period, known)
    if evidence < _MARGIN:
        return 0.0, weights
    # The harmonics of a few steps or spikes rise and fall together, so they count as fewer tests.
    band = transforms[:, : len(weights) * cycles + cycles // 2 + 1]
    independent = duty_cycle(band) * band.shape[1] / 4
    powers = summed_squares(scipy.fft.rfft(mean_cycle)) * (2 / phases**2 / len(rows))
    powers[-1] /= 2 - phases % 2  # the highest frequency has no mirror image
    return evidence * min(independent / len(weights), 1.0), powers[1 : len(weights) + 1] * weights


def _innovations(folded: FloatRows, residuals: Floats) -> FloatRows:
    """The cycles in a row, prewhitened by the AR(1) model of what does not repeat in them."""
    memory = max(float(residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1.0)), 0.0)
    values = folded.reshape(len(folded), -1)
    shocks = np.empty_like(values)
    shocks[:, 1:] = values[:, 1:] - memory * values[:, :-1]
    shocks[:, 0] = shocks[:, folded.shape[-1]]
    return shocks


@kernel
def _combined_tests(
    power: Floats, cycles: int, frequency: float, known: FloatRows
) -> tuple[float, Floats]:
    """The evidence of the best run of first harmonics, and the signal's share in each."""
    last, flank = len(power) - 1, min(max(cycles - 1, _FLANK[0]), _FLANK[1])
    weights = np.zeros(last // cycles)
    best, harmonics, total, tests = 0.0, 0, 0.0, 0
    for number in range(1, len(weights) + 1):
        if _is_known(number * frequency, known):
            continue
        tooth, noise, freedom = number * cycles, 1e-12 * power[number * cycles], 0
        for i in range(max(tooth - flank, 0), min(tooth + flank, last) + 1):
            if i % cycles:
                noise, freedom = noise + power[i], freedom + 1
        ratio = power[tooth] / noise if noise else 0.0
        weights[number - 1] = max(1 - 1 / (ratio * freedom), 0.0)
        total += freedom * math.log1p(ratio) / (2 if tooth == last else 1)  # minus the log p-value
        tests += 1
        evidence = total - tests * (1 + math.log(total / tests)) if total > tests else 0.0
        if evidence > best:
            best, harmonics = evidence, number
    return best, weights[:harmonics]


@kernel
def _whitened(logs: Floats, density: float, known: FloatRows) -> Floats:
    """The amplitude spectrum over its level in the octave around: about 0 +- 1 for noise.

    Known harmonics count as noise.
    """
    count = len(logs)
    sums, scores = np.zeros(count + 1), np.zeros(count)
    for i in range(count):
        sums[i + 1] = sums[i] + logs[i]
    for i in range(count):
        if not _is_known(i / density, known):
            reach = max(i // 3, int(5 * density))
            start, stop = max(i - reach, int(density)), min(i + reach + 1, count)
            excess = min(logs[i] - (sums[stop] - sums[start]) / (stop - start), 12.0)
            scores[i] = (math.exp(excess / 3) - 1.08) / 0.39  # cube roots are close to normal
    return scores


@subroutine
def _is_known(frequency: float, known: FloatRows) -> bool:
    for row in range(len(known)):
        base, number = known[row, 0], max(int(frequency / known[row, 0] + 0.5), 1)
        if abs(frequency - number * base) < min(1.4 + number * known[row, 1], base / 3):
            return True
    return False


@kernel
def _best_harmonic_sum(scores: Floats, density: float) -> tuple[float, int, float]:
    """The fundamental whose first harmonics have the highest z-score, their number, and that."""
    last, lowest = len(scores) - 1, FEWEST_CYCLES * density
    base, best, best_count, best_square = lowest, lowest, 1, 0.0
    while base <= min(_MOST_CYCLES * density, last):
        most = min(int(last / base + 0.01), _MOST_HARMONICS)
        count, square = _harmonic_sum(scores, base, most)
        if square > best_square:
            best, best_count, best_square = base, count, square
        base += min(1.1 / most, 0.05 * base / lowest)
    # A sharp spike has so many harmonics that every second or third of them scores as well.
    found, reached = best, best_count
    for divisor in range(2, int(found / lowest) + 1):
        count, square = _harmonic_sum(scores, found / divisor, reached * divisor)
        if square > best_square:
            best, best_count, best_square = found / divisor, count, square
    return best / density, best_count, math.sqrt(best_square)


@subroutine
def _harmonic_sum(scores: Floats, base: float, most: int) -> tuple[int, float]:
    total, best, best_count, last = 0.0, 0.0, 1, len(scores) - 1
    for number in range(1, most + 1):
        place = min(number * base, last - 1e-6)
        whole = int(place)
        total += scores[whole] + (place - whole) * (scores[whole + 1] - scores[whole])
        if total * abs(total) > best * number:
            best, best_count = total * total / number, number
    return best_count, best
