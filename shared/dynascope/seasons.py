"""Finding and removing the trend and the season of one channel, which may have holes."""

import math
from collections.abc import Callable

import numpy as np
import scipy
from numpy.polynomial import legendre

from dynascope.arrays import Floats, Integers
from dynascope.fourier import FEWEST_CYCLES, clear_lines, line_frequencies, summits

_CHUNK = 65_536
_MOST_CYCLES_IN_A_SEASON = 12
_CANDIDATES = 1_000
_NUDGE = 0.1  # Of the spacing of Fourier frequencies.
# A period is rounded, unless that shifts its cycle this far over the series, or fits clearly worse.
_MOST_SLIP = 0.5
_CLEARLY_LESS = 0.95


def without_trend(values: Floats, degree: int = 1) -> Floats:
    """`values` less their least-squares polynomial."""
    present = ~np.isnan(values)
    if not present.any():
        return values
    places = np.flatnonzero(present)
    positions = (2 * places - places[0] - places[-1]) / max(places[-1] - places[0], 1)
    rest = values[present]
    for _ in range(2):  # The second fit removes the rounding errors of the first.
        gram, moments = np.zeros((degree + 1, degree + 1)), np.zeros(degree + 1)
        for start in range(0, len(rest), _CHUNK):
            basis = legendre.legvander(positions[start : start + _CHUNK], degree)
            gram += basis.T @ basis
            moments += rest[start : start + _CHUNK] @ basis
        rest -= legendre.legval(positions, np.linalg.lstsq(gram, moments)[0])
    result = values.copy()
    result[present] = rest
    return result


def without_season(values: Floats, period: float) -> Floats:
    """`values` less their mean at each phase of `period`, which need not be whole."""
    places = np.flatnonzero(~np.isnan(values))
    if len(places) == 0:
        return values
    cycle = (_whole_cycle if period == int(period) else _interpolated_cycle)(places, period)

    def acyclic(quantity: Floats) -> Floats:
        rest = quantity - cycle(quantity)
        return rest - cycle(rest)  # This removes what rounding, or interpolation, left.

    # A trend is fitted together with the cycle, or it would leave a sawtooth in it.
    level, ramp = values[places].mean(), places - places.mean()
    rest, ramp_rest = acyclic(values[places] - level), acyclic(ramp)
    slope = float(rest @ ramp_rest) / max(float(ramp_rest @ ramp_rest), 1.0)
    result = values.copy()
    result[places] = level + rest + slope * (ramp - ramp_rest)
    return result


def _whole_cycle(places: Integers, period: float) -> Callable[[Floats], Floats]:
    """What gives each of `places` the mean of a quantity at its phase."""
    phases = places % int(period)
    counts = np.maximum(np.bincount(phases), 1)
    return lambda quantity: (np.bincount(phases, quantity) / counts)[phases]


def _interpolated_cycle(places: Integers, period: float) -> Callable[[Floats], Floats]:
    """Likewise where no phase recurs: the means of slots of phases are joined by lines."""
    phases = places.astype(np.float64) % period
    slots = (phases * max(math.ceil(period), min(256, len(places) // 50)) // period).astype(int)
    counts = np.bincount(slots)
    seen = np.flatnonzero(counts)
    ring = np.r_[seen[-1], seen, seen[0]]

    def means(quantity: Floats) -> Floats:
        return np.bincount(slots, quantity)[ring] / counts[ring]

    centres = means(phases)
    centres[[0, -1]] += -period, period
    return lambda quantity: np.interp(phases, centres, means(quantity))


def find_season(values: Floats) -> float | None:
    """The period of the strongest spectral line, or the multiple of it that other lines call for.

    An hourly series that repeats by day and by week gives 168. Without a line there is no season.
    """
    length = len(values)
    if length < 4 * FEWEST_CYCLES:
        return None
    taper = np.hanning(length + 1)[:-1]
    level = without_trend(values)
    tapered = np.nan_to_num(level) * taper
    amplitudes = np.abs(scipy.fft.rfft(tapered))
    lines = clear_lines(amplitudes, summits(amplitudes)[:_CANDIDATES])
    if len(lines) == 0:
        return None
    cycles, strengths = line_frequencies(amplitudes, lines), amplitudes[lines] ** 2
    cycles[0] = _exact_top(tapered, cycles[0])

    def explained(multiple: int) -> float:
        """The strength of the lines that are harmonics of the season."""
        fundamental = cycles[0] / multiple
        harmonics = np.rint(cycles / fundamental)
        near = np.abs(cycles - harmonics * fundamental) < 0.25
        return float(strengths[near & (harmonics > 0)].sum())

    most = int(np.clip((cycles[0] + 0.25) // FEWEST_CYCLES, 1, _MOST_CYCLES_IN_A_SEASON))
    scores = np.array([explained(multiple) for multiple in range(1, most + 1)])
    period = (1 + int(np.argmax(scores >= 0.99 * scores.max()))) * length / float(cycles[0])
    # Few enough digits to be told to a user, who may send them back.
    period, whole = float(f"{period:.10g}"), float(round(period))
    if abs(period - whole) / period * cycles[0] > _MOST_SLIP:
        return period
    left = [np.nanvar(without_season(level, each)) for each in (period, whole)]
    return period if left[0] < _CLEARLY_LESS * left[1] else whole


def _exact_top(tapered: Floats, cycles: float) -> float:
    """The top of the line near `cycles`, measured directly: holes change a line's shape."""
    # Folded into a square, the series needs a wave's value only at each row and each column.
    side = math.isqrt(len(tapered)) + 1
    square = np.pad(tapered, (0, side**2 - len(tapered))).reshape(side, side)
    near = cycles + _NUDGE * np.arange(-1, 2)
    turns = np.outer(np.arange(side), 2 * np.pi * near / len(tapered))
    rows = square @ np.cos(turns) + 1j * (square @ np.sin(turns))
    below, centre, above = np.abs((rows * np.exp(1j * side * turns)).sum(axis=0)).tolist()
    bend = 2 * centre - below - above
    shift = _NUDGE * (above - below) / (2 * bend) if bend > 0 else 0.0
    return min(cycles + float(np.clip(shift, -0.5, 0.5)), len(tapered) / 2)
