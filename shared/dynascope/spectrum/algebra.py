"""Matrix-free products with a set of combs, and least squares on it by conjugate gradients."""

import numpy as np

from dynascope._core.arrays import Floats
from dynascope._core.kernel import reordering_kernel, subroutine
from dynascope.spectrum.combs import Combs


@reordering_kernel
def conjugate_gradients(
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
            gradient[j] = gather(residual, periods[j], phases[j])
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
            scatter(image, periods[j], phases[j], direction[j] * scales[j])
        if centred:
            centre(image)
        curvature += energy(image)
        if curvature <= 1e-12 * size:
            return step + 1
        stride, previous = size / curvature, size
        for j in range(count):
            moves[j] += stride * direction[j]
        for i in range(length):
            residual[i] -= stride * image[i]
    return most_steps


@subroutine
def gather(values: Floats, period: int, phase: int) -> float:
    total, tooth = 0.0, np.uint64(phase)
    while tooth < np.uint64(len(values)):
        total += values[tooth]
        tooth += np.uint64(period)
    return total


@subroutine
def scatter(values: Floats, period: int, phase: int, amount: float) -> None:
    tooth = np.uint64(phase)
    while tooth < np.uint64(len(values)):
        values[tooth] += amount
        tooth += np.uint64(period)


@subroutine
def centre(values: Floats) -> None:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    mean = total / len(values)
    for i in range(len(values)):
        values[i] -= mean


@subroutine
def energy(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] * values[i]
    return total


@subroutine
def fill(target: Floats, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = source[i]
