"""The loops of cell maps: summing products to fit them, and stepping with them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope.kernel import kernel, reordering_kernel
from dynascope.tensor.stored import CodeRows, Codes, Matrices, Matrix, Vector

LINEAR, ROOT = 0, 1
# When a path may roam, the linear map takes over past this distance from the middle of the grid...
_OFF_THE_GRID = 1.1
# ...and may follow a trend as far as this, which keeps an unstable map finite.
_FARTHEST = 1e6

Places = NDArray[np.int64]


class Stepper(NamedTuple):
    offsets: Places
    curved_inputs: int
    children: CodeRows  # by map and bin; `LINEAR` where there is none
    coefficients: Matrices
    deviations: Matrix
    bounds: Matrices


@reordering_kernel
def sum_products(
    rows: Matrix,
    times: Places,
    maps: Codes,
    offsets: Places,
    curved_inputs: int,
    products: Matrices,
    bounds: Matrices,
) -> None:
    """Add to each time's map the lower triangle of the outer product of its terms and targets."""
    flat, channels, width = rows.reshape(-1), rows.shape[1], products.shape[1]
    terms = np.empty(width)
    for n in range(times.size):
        own = maps[n]
        _expand(flat, times[n] * channels, offsets, curved_inputs, terms)
        for k in range(channels):
            target = terms[width - channels + k] = rows[times[n], k]
            bounds[own, 0, k] = min(bounds[own, 0, k], target)
            bounds[own, 1, k] = max(bounds[own, 1, k], target)
        for i in range(width):
            term = terms[i]
            for j in range(i + 1):
                products[own, i, j] += term * terms[j]


@reordering_kernel
def fill_holes(stepper: Stepper, rows: Matrix, start: int, shocks: Matrix, roam: bool) -> None:
    """From row `start` on, replace each NaN by its map's value plus a shock, taken in turn."""
    offsets, curved_inputs, children, coefficients, deviations, bounds = stepper
    flat, channels, bins = rows.reshape(-1), rows.shape[1], children.shape[1]
    terms = np.empty(coefficients.shape[2])
    for time in range(start, rows.shape[0]):
        own = -1
        for k in range(channels):
            if not np.isnan(rows[time, k]):
                continue
            if own < 0:
                _expand(flat, time * channels, offsets, curved_inputs, terms)
                own = min(ROOT, deviations.shape[0] - 1)
                for i in range(channels):
                    if roam and abs(terms[1 + i]) > _OFF_THE_GRID:
                        own = LINEAR
                for i in range(offsets.size):
                    if not ROOT <= own < children.shape[0]:
                        break
                    place = (terms[1 + i] + 1) * (bins / 2)
                    child = children[own, int(min(place, bins - 1)) if place > 0 else 0]
                    if child == LINEAR:
                        break
                    own = child
            value = deviations[own, k] * shocks[min(time - start, shocks.shape[0] - 1), k]
            for i in range(terms.size):
                value += coefficients[own, k, i] * terms[i]
            low, high = bounds[own, 0, k], bounds[own, 1, k]
            if roam and own == LINEAR:
                low, high = -_FARTHEST, _FARTHEST
            rows[time, k] = min(value, high) if value > low else low


@kernel
def branch(
    stepper: Stepper,
    history: Matrix,
    memory: int,
    origins: Places,
    shocks: Matrices,
    paths: NDArray[np.float64],
) -> None:
    """From each origin of a history without holes, follow one path for each run of shocks."""
    count, steps, channels = shocks.shape
    rows = np.empty((memory + steps, channels))
    for n in range(origins.size):
        for time in range(memory):
            for k in range(channels):
                rows[time, k] = history[origins[n] - memory + time, k]
        for path in range(count):
            for step in range(steps):
                for k in range(channels):
                    rows[memory + step, k] = np.nan
            fill_holes(stepper, rows, memory, shocks[path], memory > 0)
            for step in range(steps):
                for k in range(channels):
                    paths[n, path, step, k] = rows[memory + step, k]


@kernel
def _expand(flat: Vector, at: int, offsets: Places, curved_inputs: int, terms: Vector) -> None:
    terms[0] = 1.0
    for i in range(offsets.size):
        terms[1 + i] = flat[at - offsets[i]]
    place = 1 + offsets.size
    for i in range(1, curved_inputs + 1):
        for j in range(1, i + 1):
            terms[place] = terms[i] * terms[j]
            place += 1
