"""Many ridge fits, each with the ridge that generalized cross-validation prefers.

Reflections make the normal equations tridiagonal, after which each ridge takes linear time.
That is several times faster than finding eigenvectors, for the same answer.
"""

import numpy as np

from dynascope.kernel import reordering_kernel
from dynascope.tensor.stored import Matrices, Matrix, Vector

# The ridges tried, for each window. The least keeps a map tame just off a thin attractor.
_RIDGES = 10.0 ** np.arange(-9.5, 2, 0.5)
# Plain generalized cross-validation fits too closely now and then (Kim and Gu, 2004).
_CAUTION = 1.4
# Rounding in the sums of squares hides residuals below this.
_LEAST_VARIANCE = 1e-16


def ridge_fits(gram: Matrices, cross: Matrices, squares: Matrix) -> tuple[Matrices, Matrix]:
    """Coefficients by fit, target and term; and the deviations of the residuals.

    For each fit, `gram` holds the products of the terms, of which the first is 1; `cross` those of
    each target with the terms; and `squares` those of each target with itself.
    """
    gram, solutions, variances = gram.copy(), cross.copy(), squares.copy()
    _fit_each(gram, solutions, variances)
    return solutions, np.sqrt(np.maximum(variances, _LEAST_VARIANCE))


@reordering_kernel
def _fit_each(grams: Matrices, cross: Matrices, squares: Matrix) -> None:
    """Turn `cross` into the coefficients, and `squares` into the residuals' variances."""
    for fit in range(len(grams)):
        gram, terms = grams[fit], grams.shape[1]
        beside = _tridiagonalise(gram)
        for target in range(cross.shape[1]):
            vector = cross[fit, target]
            for k in range(terms - 1):
                _reflect(gram[k, k + 1 :], vector[k + 1 :])
            squares[fit, target] = _solve_best(gram, beside, vector, squares[fit, target])
            for k in range(terms - 2, -1, -1):
                _reflect(gram[k, k + 1 :], vector[k + 1 :])


@reordering_kernel
def _tridiagonalise(gram: Matrix) -> Vector:
    """Householder's method. It returns what lies left of the diagonal, and puts mirrors right."""
    beside, work = np.zeros(len(gram)), np.empty(len(gram))
    for k in range(1, len(gram)):
        mirror, image = gram[k - 1, k:], work[k:]
        length = np.sqrt(_dot(mirror, mirror))
        if length < 1e-100:
            continue
        beside[k] = -length if mirror[0] > 0 else length
        scale = (length * (length + abs(mirror[0]))) ** -0.5
        mirror[0] -= beside[k]
        for i in range(mirror.size):
            mirror[i] *= scale
        for i in range(mirror.size):
            image[i] = _dot(gram[k + i, k:], mirror)
        overlap = _dot(image, mirror) / 2
        for i in range(mirror.size):
            image[i] -= overlap * mirror[i]
        for i in range(mirror.size):
            row, own_mirror, own_image = gram[k + i, k:], mirror[i], image[i]
            for j in range(mirror.size):
                row[j] -= own_mirror * image[j] + own_image * mirror[j]
    return beside


@reordering_kernel
def _solve_best(gram: Matrix, beside: Vector, vector: Vector, squares: float) -> float:
    """Solve for all ridges side by side, keep the best in `vector`, and return its variance."""
    terms, windows, ridges = vector.size, gram[0, 0], _RIDGES.size
    # Row i + 1 belongs to term i. The outer rows stay 0, so that the ends need no special case.
    inverses, solutions = np.zeros((terms + 2, ridges)), np.zeros((terms + 2, ridges))
    # Each pivot's slope in the ridge, over the pivot, adds up to the trace of the inverse.
    slopes, freedom, left = np.zeros(ridges), np.zeros(ridges), np.zeros(ridges)
    for i in range(terms):
        for r in range(ridges):
            ridge, ratio = windows * _RIDGES[r], beside[i] * inverses[i, r]
            inverses[i + 1, r] = 1 / (gram[i, i] + ridge - ratio * beside[i])
            solutions[i + 1, r] = vector[i] - ratio * solutions[i, r]
            slopes[r] = 1 + ratio * ratio * slopes[r]
            freedom[r] += 1 - ridge * slopes[r] * inverses[i + 1, r]
    for i in range(terms, 0, -1):
        coupling = beside[i] if i < terms else 0.0
        for r in range(ridges):
            own = (solutions[i, r] - coupling * solutions[i + 1, r]) * inverses[i, r]
            solutions[i, r] = own
            left[r] -= own * (vector[i - 1] + windows * _RIDGES[r] * own)
    best, least = 0, np.inf
    for r in range(ridges):
        left[r], spare = max(squares + left[r], 0.0), windows - _CAUTION * freedom[r]
        if spare > 1 and left[r] / spare**2 < least:
            best, least = r, left[r] / spare**2
    for i in range(terms):
        vector[i] = solutions[i + 1, best]
    return float(left[best] / max(windows - freedom[best], 1.0))


@reordering_kernel
def _reflect(mirror: Vector, vector: Vector) -> None:
    along = _dot(mirror, vector)
    for i in range(mirror.size):
        vector[i] -= along * mirror[i]


@reordering_kernel
def _dot(first: Vector, second: Vector) -> float:
    total = 0.0
    for i in range(first.size):
        total += first[i] * second[i]
    return total
