"""Coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010), on combs.

Each solver improves the loadings of a given set of combs, in place.
"""

import numpy as np

from dynascope._core.arrays import Floats
from dynascope._core.kernel import reordering_kernel, subroutine
from dynascope.spectrum import algebra
from dynascope.spectrum.combs import Combs

# More steps are wasted, for each loading that crosses zero spoils part of their work.
_GRADIENT_STEPS = 6
# Among more combs than this, and one for two samples, so many cross zero that momentum does better.
_DENSE, _MOST_MOMENTUM = 350, 0.8
# To add zero at so few teeth is quicker than to guess whether there is more to add.
_FEW_TEETH = 8


@reordering_kernel
def elastic_net(
    combs: Combs, residual: Floats, penalty: float, ridge: float, tolerance: float, most_passes: int
) -> tuple[float, int]:
    """Improve the loadings and their centred `residual`; return the violation and the passes made.

    Coordinate descent decides which combs are loaded. It crawls when many share a tooth, so each
    of its sweeps is followed by conjugate gradients on the loaded combs. Here each comb counts as
    centred and of length one, and `threshold` is the penalty on such a comb.
    """
    length, count = len(residual), len(combs.periods)
    teeth, norms = np.empty(count), np.empty(count)
    for j in range(count):
        teeth[j] = np.floor((length - 1.0 - combs.phases[j]) / combs.periods[j]) + 1
    for j in range(count):
        norms[j] = np.sqrt(teeth[j] * (1 - teeth[j] / length))
    threshold, passes = penalty * np.sqrt(length), 0
    if count > max(_DENSE, length // 2):
        passes = _accelerated_sweeps(
            combs, teeth, norms, residual, threshold, ridge, tolerance, most_passes // 2
        )
        passes += _active_set_step(
            combs, norms, residual, threshold, ridge, tolerance * threshold / 2
        )
    while True:
        violation = _sweep(combs, teeth, norms, residual, threshold, ridge)
        passes += 1
        if violation <= tolerance or passes >= most_passes:
            return violation, passes
        passes += _active_set_step(
            combs, norms, residual, threshold, ridge, tolerance * threshold / 2
        )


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
        threshold, loading = penalty * np.sqrt(variance * length), loadings[j] if is_comb else 0.0
        match, curvature = slope + curvature * loading, max(curvature + ridge * variance, 1e-12)
        change = (match - min(max(match, -threshold), threshold)) / curvature - loading
        violation = max(violation, abs(change) * curvature / (threshold or penalty * length / 2))
        change = min(max(change, -1.0), 1.0)
        if change:
            factor = np.exp(change)
            for tooth in range(phase, length, period):
                odds[tooth] *= factor
            if is_comb:
                loadings[j] += change
    return violation, change


@subroutine
def _sweep(
    combs: Combs, teeth: Floats, norms: Floats, residual: Floats, threshold: float, ridge: float
) -> float:
    """Give each comb in turn its best loading, and then the intercept. Returns the violation."""
    periods, phases, loadings = combs
    violation = 0.0
    for j in range(len(periods)):
        limit, curvature = threshold * norms[j], teeth[j] + ridge * norms[j] * norms[j]
        match = algebra.gather(residual, periods[j], phases[j]) + loadings[j] * teeth[j]
        loading = (match - min(max(match, -limit), limit)) * (1 / curvature)
        change, loadings[j] = loading - loadings[j], loading
        if teeth[j] <= _FEW_TEETH or change:
            algebra.scatter(residual, periods[j], phases[j], -change)
        violation = max(violation, abs(change) * (curvature / norms[j]))
    algebra.centre(residual)
    return violation / threshold


@reordering_kernel
def _accelerated_sweeps(
    combs: Combs,
    teeth: Floats,
    norms: Floats,
    residual: Floats,
    threshold: float,
    ridge: float,
    tolerance: float,
    most_passes: int,
) -> int:
    """Sweep with Nesterov's momentum, which is dropped whenever the objective rises."""
    loadings, gains, last_objective = combs.loadings, 0, np.inf
    last_loadings, last_residual = loadings.copy(), residual.copy()
    for passes in range(most_passes):
        if _sweep(combs, teeth, norms, residual, threshold, ridge) <= tolerance:
            return passes + 1
        objective = algebra.energy(residual) / 2
        for j in range(len(loadings)):
            size = abs(loadings[j]) * norms[j]
            objective += size * (threshold + ridge / 2 * size)
        gains, last_objective = gains + 1 if objective < last_objective else 0, objective
        momentum = min(gains / (gains + 1), _MOST_MOMENTUM)
        _extrapolate(loadings, last_loadings, momentum)
        _extrapolate(residual, last_residual, momentum)
    return most_passes


@reordering_kernel
def _active_set_step(
    combs: Combs, norms: Floats, residual: Floats, threshold: float, ridge: float, tolerance: float
) -> int:
    """Move the loaded combs towards their optimum for the present signs, if that is a gain."""
    size, count = len(norms), 0
    places, periods, phases = combs.periods.copy(), combs.periods.copy(), combs.phases.copy()
    scales, slopes, starts = np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        places[count], periods[count], phases[count] = j, periods[j], phases[j]
        scales[count], starts[count] = 1 / norms[j], combs.loadings[j] * norms[j]
        slopes[count] = np.copysign(threshold, starts[count]) + ridge * starts[count]
        count += combs.loadings[j] != 0
    moves, trial = np.zeros(count), residual.copy()
    moving, most = Combs(periods[:count], phases[:count], moves), _GRADIENT_STEPS
    passes = algebra.conjugate_gradients(
        moving, scales, slopes, trial, True, ridge, tolerance, most
    )
    for _attempt in range(4):
        gain = 0.0
        for k in range(count):
            old, new = starts[k], starts[k] + moves[k]
            if new * old < 0:  # a loading that would change its sign stops at zero
                algebra.scatter(trial, periods[k], phases[k], new * scales[k])
                moves[k], new = -old, 0.0
            gain += threshold * (abs(old) - abs(new)) + ridge / 2 * (old * old - new * new)
        algebra.centre(trial)
        for i in range(len(trial)):
            gain += (residual[i] - trial[i]) * (residual[i] + trial[i]) / 2
        if gain > 0:
            for k in range(count):
                combs.loadings[places[k]] = (starts[k] + moves[k]) * scales[k]
            algebra.fill(residual, trial)
            break
        for k in range(count):
            moves[k] /= 3
        for i in range(len(trial)):
            trial[i] = residual[i] + (trial[i] - residual[i]) / 3
    return passes


@subroutine
def _extrapolate(values: Floats, last: Floats, momentum: float) -> None:
    for i in range(len(values)):
        values[i], last[i] = values[i] + momentum * (values[i] - last[i]), values[i]
