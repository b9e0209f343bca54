"""The inner solvers. Each works on a given set of combs, and walks their teeth in place."""

import numpy as np

from dynascope.arrays import Floats
from dynascope.kernel import inner_kernel, kernel, reordering_kernel
from dynascope.spectrum.combs import Combs

# More steps are wasted, for each loading that crosses zero spoils part of their work.
_GRADIENT_STEPS = 6
# Among more combs than this, so many cross zero that momentum gets further than those steps.
_CROWD, _MOST_MOMENTUM = 350, 0.8
# To add zero at so few teeth is quicker than to guess whether there is more to add.
_FEW_TEETH = 8
_MOST_ROUNDS_OF_CUTS = 10
_MOST_LEAST_SQUARES_STEPS = 1_000
_LEAST_SQUARES_TOLERANCE = 3e-6


@reordering_kernel
def elastic_net(
    combs: Combs, residual: Floats, penalty: float, ridge: float, tolerance: float, most_passes: int
) -> tuple[float, int]:
    """Improve the loadings and their centred `residual`; return the violation and the passes made.

    Coordinate descent decides which combs are loaded. It crawls when many share a tooth, so each
    of its sweeps is followed by conjugate gradients on the loaded combs.
    """
    length, count = len(residual), len(combs.periods)
    teeth, norms = np.empty(count), np.empty(count)
    for j in range(count):
        teeth[j] = np.floor((length - 1.0 - combs.phases[j]) / combs.periods[j]) + 1
    for j in range(count):
        norms[j] = np.sqrt(teeth[j] * (1 - teeth[j] / length))
    pull, passes = penalty * np.sqrt(length), 0  # the penalty on a comb, centred, of length one
    if count > _CROWD:
        passes = _glide(combs, teeth, norms, residual, pull, ridge, tolerance, most_passes // 2)
        passes += _leap(combs, norms, residual, pull, ridge, tolerance * pull / 2)
    while True:
        violation = _sweep(combs, teeth, norms, residual, pull, ridge)
        passes += 1
        if violation <= tolerance or passes >= most_passes:
            return violation, passes
        passes += _leap(combs, norms, residual, pull, ridge, tolerance * pull / 2)


@reordering_kernel
def logistic_net(
    combs: Combs, spikes: Floats, odds: Floats, penalty: float, ridge: float
) -> tuple[float, float]:
    """One sweep of Newton steps, on each comb in turn and then on the intercept.

    `odds` are each sample's fitted odds of a spike. Returns the violation and the intercept's
    change. A step of at most 1 is sure to lower the loss.
    """
    periods, phases, loadings = combs
    length, violation, change = len(spikes), 0.0, 0.0
    for j in range(len(periods) + 1):
        is_comb = j < len(periods)
        period, phase = (np.int64(periods[j]), np.int64(phases[j])) if is_comb else (1, 0)
        slope = curvature = teeth = 0.0
        for tooth in range(phase, length, period):
            silent = 1 / (1 + odds[tooth])
            slope += spikes[tooth] - 1 + silent
            curvature += silent * (1 - silent)
            teeth += 1
        variance = teeth * (1 - teeth / length)  # zero for the intercept, which is not penalised
        pull, loading = penalty * np.sqrt(variance * length), loadings[j] if is_comb else 0.0
        match, curvature = slope + curvature * loading, max(curvature + ridge * variance, 1e-12)
        change = (match - min(max(match, -pull), pull)) / curvature - loading
        violation = max(violation, abs(change) * curvature / (pull or penalty * length / 2))
        change = min(max(change, -1.0), 1.0)
        if change:
            factor = np.exp(change)
            for tooth in range(phase, length, period):
                odds[tooth] *= factor
            if is_comb:
                loadings[j] += change
    return violation, change


@reordering_kernel
def thresholded_least_squares(
    start: Combs, signal: Floats, cut: float
) -> tuple[Combs, Floats, int, tuple[float, float]]:
    """Drop the combs loaded under `cut`, refit the rest, and repeat until none drops.

    Returns the survivors, their fit, the steps taken, and the range of cuts that would end the
    same. Each fit starts from zero, so that of all that are equally good it has the least norm.
    """
    periods, phases, loadings = start.periods.copy(), start.phases.copy(), start.loadings.copy()
    count, steps, residual = len(periods), 0, np.empty(len(signal))
    tolerance, most = _LEAST_SQUARES_TOLERANCE * np.sqrt(_energy(signal)), _MOST_LEAST_SQUARES_STEPS
    above, up_to = 0.0, np.inf
    for round_ in range(_MOST_ROUNDS_OF_CUTS):
        kept = 0
        for j in range(count):
            size = abs(loadings[j])
            if size >= cut:
                periods[kept], phases[kept], loadings[kept] = periods[j], phases[j], loadings[j]
                up_to = min(up_to, size)
                kept += 1
            else:
                above = max(above, size)
        if round_ and kept == count:
            break
        count, ones, zeros = kept, np.ones(kept), np.zeros(kept)
        _fill(residual, signal)
        fit = Combs(periods[:count], phases[:count], loadings[:count])
        _fill(fit.loadings, zeros)
        steps += _conjugate_gradients(fit, ones, zeros, residual, False, 0.0, tolerance, most)
    for i in range(len(signal)):
        residual[i] = signal[i] - residual[i]
    survivors = Combs(periods[:count].copy(), phases[:count].copy(), loadings[:count].copy())
    return survivors, residual, steps, (above, up_to)


@kernel
def load_by_teeth(combs: Combs, values: Floats) -> None:
    """Load each comb with the sum of `values` at its teeth."""
    for j in range(len(combs.periods)):
        combs.loadings[j] = _gather(values, combs.periods[j], combs.phases[j])


@reordering_kernel
def _sweep(
    combs: Combs, teeth: Floats, norms: Floats, residual: Floats, pull: float, ridge: float
) -> float:
    """Give each comb in turn its best loading, and then the intercept. Returns the violation."""
    periods, phases, loadings = combs
    violation = 0.0
    for j in range(len(periods)):
        limit, curvature = pull * norms[j], teeth[j] + ridge * norms[j] * norms[j]
        match = _gather(residual, periods[j], phases[j]) + loadings[j] * teeth[j]
        loading = (match - min(max(match, -limit), limit)) * (1 / curvature)
        change, loadings[j] = loading - loadings[j], loading
        if teeth[j] <= _FEW_TEETH or change:
            _scatter(residual, periods[j], phases[j], -change)
        violation = max(violation, abs(change) * (curvature / norms[j]))
    _centre(residual)
    return violation / pull


@reordering_kernel
def _glide(
    combs: Combs,
    teeth: Floats,
    norms: Floats,
    residual: Floats,
    pull: float,
    ridge: float,
    tolerance: float,
    most_passes: int,
) -> int:
    """Sweep with Nesterov's momentum, which is dropped whenever the objective rises."""
    loadings, gains, last_objective = combs.loadings, 0, np.inf
    last_loadings, last_residual = loadings.copy(), residual.copy()
    for passes in range(most_passes):
        if _sweep(combs, teeth, norms, residual, pull, ridge) <= tolerance:
            return passes + 1
        objective = _energy(residual) / 2
        for j in range(len(loadings)):
            size = abs(loadings[j]) * norms[j]
            objective += size * (pull + ridge / 2 * size)
        gains, last_objective = gains + 1 if objective < last_objective else 0, objective
        momentum = min(gains / (gains + 1), _MOST_MOMENTUM)
        _extrapolate(loadings, last_loadings, momentum)
        _extrapolate(residual, last_residual, momentum)
    return most_passes


@reordering_kernel
def _leap(
    combs: Combs, norms: Floats, residual: Floats, pull: float, ridge: float, tolerance: float
) -> int:
    """Move the loaded combs towards their optimum for the present signs, if that is a gain."""
    size, count = len(norms), 0
    places, periods, phases = combs.periods.copy(), combs.periods.copy(), combs.phases.copy()
    scales, slopes, starts = np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        places[count], periods[count], phases[count] = j, periods[j], phases[j]
        scales[count], starts[count] = 1 / norms[j], combs.loadings[j] * norms[j]
        slopes[count] = np.copysign(pull, starts[count]) + ridge * starts[count]
        count += combs.loadings[j] != 0
    moves, trial = np.zeros(count), residual.copy()
    moving, most = Combs(periods[:count], phases[:count], moves), _GRADIENT_STEPS
    passes = _conjugate_gradients(moving, scales, slopes, trial, True, ridge, tolerance, most)
    for _attempt in range(4):
        gain = 0.0
        for k in range(count):
            old, new = starts[k], starts[k] + moves[k]
            if new * old < 0:  # a loading that would change its sign stops at zero
                _scatter(trial, periods[k], phases[k], new * scales[k])
                moves[k], new = -old, 0.0
            gain += pull * (abs(old) - abs(new)) + ridge / 2 * (old * old - new * new)
        _centre(trial)
        for i in range(len(trial)):
            gain += (residual[i] - trial[i]) * (residual[i] + trial[i]) / 2
        if gain > 0:
            for k in range(count):
                combs.loadings[places[k]] = (starts[k] + moves[k]) * scales[k]
            _fill(residual, trial)
            break
        for k in range(count):
            moves[k] /= 3
        for i in range(len(trial)):
            trial[i] = residual[i] + (trial[i] - residual[i]) / 3
    return passes


@reordering_kernel
def _conjugate_gradients(
    combs: Combs,
    scales: Floats,
    slopes: Floats,
    residual: Floats,
    centred: bool,
    ridge: float,
    tolerance: float,
    most_steps: int,
) -> int:
    """Minimise |residual - X m|^2 / 2 + slopes . m + ridge |m|^2 / 2, from loadings m of zero.

    The columns of X are the combs times `scales`. With no slopes or ridge, the steps are LSQR's.
    """
    periods, phases, moves = combs
    count, length = len(periods), len(residual)
    gradient, direction, image = np.empty(count), np.zeros(count), np.empty(length)
    previous = np.inf
    for step in range(most_steps):
        for j in range(count):
            gradient[j] = _gather(residual, periods[j], phases[j])
        size, steep = 0.0, 0
        for j in range(count):
            gradient[j] = gradient[j] * scales[j] - slopes[j] - ridge * moves[j]
            size += gradient[j] * gradient[j]
            steep += abs(gradient[j]) > tolerance
        if steep == 0:
            return step + 1
        curvature, carried = 0.0, size / previous
        for j in range(count):
            direction[j] = gradient[j] + carried * direction[j]
            curvature += ridge * direction[j] * direction[j]
        for i in range(length):
            image[i] = 0.0
        for j in range(count):
            _scatter(image, periods[j], phases[j], direction[j] * scales[j])
        if centred:
            _centre(image)
        curvature += _energy(image)
        if curvature <= 1e-12 * size:
            return step + 1
        stride, previous = size / curvature, size
        for j in range(count):
            moves[j] += stride * direction[j]
        for i in range(length):
            residual[i] -= stride * image[i]
    return most_steps


@kernel
def _extrapolate(values: Floats, last: Floats, momentum: float) -> None:
    for i in range(len(values)):
        values[i], last[i] = values[i] + momentum * (values[i] - last[i]), values[i]


@inner_kernel
def _gather(values: Floats, period: int, phase: int) -> float:
    total, tooth = 0.0, np.uint64(phase)
    while tooth < np.uint64(len(values)):
        total += values[tooth]
        tooth += np.uint64(period)
    return total


@inner_kernel
def _scatter(values: Floats, period: int, phase: int, amount: float) -> None:
    tooth = np.uint64(phase)
    while tooth < np.uint64(len(values)):
        values[tooth] += amount
        tooth += np.uint64(period)


@reordering_kernel
def _centre(values: Floats) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    mean = total / len(values)
    for i in range(len(values)):
        values[i] -= mean


@reordering_kernel
def _energy(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@kernel
def _fill(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]
