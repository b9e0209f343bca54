"""Least squares on plain combs: the refit of a lasso, and sequential thresholding."""

from functools import lru_cache

import numpy as np
import scipy

from dynascope.arrays import Floats
from dynascope.execution import report_progress
from dynascope.spectrum import descent
from dynascope.spectrum.combs import Combs, Decomposition, pearson

# Thresholding starts from every comb. Their teeth number the length times the periods.
MOST_STLS_TEETH = 8_000 * 4_000
_NEAR_TARGET = 1e-3
_MOST_BISECTIONS = 20


def refitted(signal: Floats, found: Decomposition) -> Decomposition:
    """The same combs without the lasso's shrinkage. As in the authors' code, with no intercept."""
    fit, _ = _fit(signal, found.combs, cut=0.0)
    iterations = found.iterations + fit.iterations
    return fit._replace(penalty=found.penalty, violation=found.violation, iterations=iterations)


def stls(signal: Floats, max_period: int, target: float) -> Decomposition:
    """Sequentially thresholded least squares, with the cut that comes nearest to `target`."""
    start = _least_norm(signal, max_period)
    low, high, iterations = 0.0, float(np.abs(start.loadings).max()), 0
    fits: dict[tuple[float, float], Decomposition] = {}
    for bisection in range(_MOST_BISECTIONS):
        cut = (low + high) / 2
        cuts = next((cuts for cuts in fits if cuts[0] < cut <= cuts[1]), None)
        if cuts:
            fit = fits.pop(cuts)._replace(penalty=cut)
        else:
            fit, cuts = _fit(signal, start, cut)
            iterations += fit.iterations
        fits[cuts] = fit
        low, high = (cut, high) if fit.correlation > target else (low, cut)
        # The correlation jumps as combs drop out, so the target may lie in a gap.
        if abs(fit.correlation - target) <= _NEAR_TARGET or high - low < 1e-3 * high:
            break
        report_progress(bisection / _MOST_BISECTIONS)
    nearest = min(reversed(fits.values()), key=lambda fit: abs(fit.correlation - target))
    return nearest._replace(iterations=iterations)


def _least_norm(signal: Floats, max_period: int) -> Combs:
    """The smallest loadings of all combs that fit the signal best."""
    combs = Combs.every(max_period)
    if 2 * max_period < len(signal):
        return _fit(signal, combs, cut=0.0)[0].combs
    # With all periods the loadings are X'y, where XX'y = signal, and that matrix is Toeplitz.
    column = _divisor_counts(len(signal), max_period)
    descent.load_by_teeth(combs, scipy.linalg.solve_toeplitz(column, signal, check_finite=False))
    return combs


@lru_cache(maxsize=8)
def _divisor_counts(length: int, max_period: int) -> Floats:
    """How many combs hold both of two samples, by their distance."""
    counts = np.zeros(length)
    for period in range(1, max_period + 1):
        counts[::period] += 1
    return counts


def _fit(signal: Floats, combs: Combs, cut: float) -> tuple[Decomposition, tuple[float, float]]:
    survivors, fitted, steps, cuts = descent.thresholded_least_squares(combs, signal, cut)
    return Decomposition(survivors, 0.0, fitted, pearson(signal, fitted), cut, None, steps), cuts
