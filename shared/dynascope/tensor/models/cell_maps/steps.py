"""The loops of cell maps: summing products to fit them, and stepping with them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope._core.kernel import kernel, reordering_kernel, subroutine
from dynascope.tensor.models.stored import CodeRows, Codes, Matrices, Matrix, Vector

LINEAR, ROOT = 0, 1
# When a path may roam, the linear map takes over past this distance from the middle of the grid...
_OFF_THE_GRID = 1.1
# ...and may follow a trend as far as this, which keeps an unstable map finite.
_FARTHEST = 1e6
_BATCH = 128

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
    """Add to each time's map the lower triangle of the outer product of its terms and targets.

    Times of one map that lie side by side are multiplied as one matrix, which is far faster.
    """
    flat, channels, width = rows.reshape(-1), rows.shape[1], products.shape[1]
    batch, summed, size = np.empty((_BATCH, width)), np.empty((width, width)), 0
    for n in range(times.size):
        own = maps[n]
        _expand(flat, times[n] * channels, offsets, curved_inputs, batch[size])
        for k in range(channels):
            target = batch[size, width - channels + k] = rows[times[n], k]
            bounds[own, 0, k] = min(bounds[own, 0, k], target)
            bounds[own, 1, k] = max(bounds[own, 1, k], target)
        size += 1
        if size == _BATCH or n + 1 == times.size or maps[n + 1] != own:
            np.dot(batch[:size].T, batch[:size], summed)
            size = 0
            for i in range(width):
                for j in range(i + 1):
                    products[own, i, j] += summed[i, j]


@kernel
def sum_upwards(parents: Codes, products: Matrices, bounds: Matrices) -> None:
    """Give each map the windows of the maps below it too, and fill in the upper triangles."""
    for own in range(len(parents) - 1, -1, -1):
        parent = parents[own]
        for k in range(bounds.shape[2]):
            bounds[parent, 0, k] = min(bounds[parent, 0, k], bounds[own, 0, k])
            bounds[parent, 1, k] = max(bounds[parent, 1, k], bounds[own, 1, k])
        for i in range(products.shape[1]):
            for j in range(i + 1):
                products[own, j, i] = products[own, i, j]
                if own != LINEAR:
                    products[parent, i, j] += products[own, i, j]


@reordering_kernel
def fill_holes(stepper: Stepper, rows: Matrix, start: int, shocks: Matrix, roam: bool) -> None:
    """From row `start` on, replace each NaN by its map's value plus a shock, taken in turn."""
    offsets, curved_inputs, _, coefficients, deviations, _ = stepper
    flat, channels = rows.reshape(-1), rows.shape[1]
    terms = np.empty(coefficients.shape[2])
    for time in range(start, rows.shape[0]):
        own = -1
        for k in range(channels):
            if not np.isnan(rows[time, k]):
                continue
            if own < 0:
                _expand(flat, time * channels, offsets, curved_inputs, terms)
                own = _serving_map(stepper, terms, 1, 1, roam)
            value = deviations[own, k] * shocks[min(time - start, shocks.shape[0] - 1), k]
            for i in range(terms.size):
                value += coefficients[own, k, i] * terms[i]
            rows[time, k] = _bounded(stepper.bounds, own, k, value, roam)


@reordering_kernel
def branch(
    stepper: Stepper, history: Matrix, origins: Places, shocks: Matrices, paths: NDArray[np.float64]
) -> None:
    """From each origin, follow all paths together. Both arrays end in step, channel and path."""
    offsets, curved_inputs, _, coefficients, deviations, bounds = stepper
    (steps, channels, count), past = shocks.shape, history.reshape(-1)
    terms, maps = np.ones((coefficients.shape[2], count)), np.empty(count, np.uint64)
    flat_terms, column = terms.reshape(-1), np.empty(len(terms))
    for n in range(origins.size):
        ahead = paths[n].reshape(steps * channels, count)
        for step in range(steps):
            for i in range(offsets.size):
                place = step * channels - offsets[i]
                if place < 0:
                    known = past[origins[n] * channels + place]
                    for path in range(count):
                        terms[1 + i, path] = known
                else:
                    for path in range(count):
                        terms[1 + i, path] = ahead[place, path]
            _curve(terms, 1 + offsets.size, curved_inputs)
            together = True
            for path in range(count):
                maps[path] = _serving_map(stepper, flat_terms, count + path, count, True)
                together &= maps[path] == maps[0]
            values = paths[n, step]
            if together:
                _evaluate_together(coefficients[maps[0]], terms, values)
            else:
                _evaluate_apart(coefficients, maps, terms, column, values)
            for k in range(channels):
                for path in range(count):
                    value = values[k, path] + deviations[maps[path], k] * shocks[step, k, path]
                    values[k, path] = _bounded(bounds, np.int64(maps[path]), k, value, True)


@subroutine
def _evaluate_together(coefficients: Matrix, terms: Matrix, values: Matrix) -> None:
    for k in range(len(values)):
        for path in range(terms.shape[1]):
            values[k, path] = 0
        for i in range(len(terms)):
            shared = coefficients[k, i]
            for path in range(terms.shape[1]):
                values[k, path] += shared * terms[i, path]


@subroutine
def _evaluate_apart(
    coefficients: Matrices, maps: NDArray[np.uint64], terms: Matrix, column: Vector, values: Matrix
) -> None:
    for path in range(maps.size):
        for i in range(column.size):
            column[i] = terms[i, path]
        for k in range(len(values)):
            value = 0.0
            for i in range(column.size):
                value += coefficients[maps[path], k, i] * column[i]
            values[k, path] = value


@subroutine
def _serving_map(stepper: Stepper, terms: Vector, first: int, stride: int, roam: bool) -> int:
    """The deepest map of the inputs that lie `stride` apart in `terms`, from `first` on."""
    children, (maps, channels) = stepper.children, stepper.deviations.shape
    if maps == 1:
        return LINEAR
    for k in range(channels if roam else 0):
        if abs(terms[np.uint64(first + k * stride)]) > _OFF_THE_GRID:
            return LINEAR
    own, bins = ROOT, children.shape[1]
    for i in range(stepper.offsets.size):
        if own >= len(children):
            break
        place = (terms[np.uint64(first + i * stride)] + 1) * (bins / 2)
        child = children[np.uint64(own), np.uint64(min(place, bins - 1) if place > 0 else 0)]
        if child == LINEAR:
            break
        own = child
    return own


@subroutine
def _bounded(
    bounds: Matrices, own: int | np.int64, channel: int, value: float, roam: bool
) -> float:
    low, high = bounds[own, 0, channel], bounds[own, 1, channel]
    if roam and own == LINEAR:
        low, high = -_FARTHEST, _FARTHEST
    return float(min(value, high) if value > low else low)


@subroutine
def _expand(flat: Vector, at: int, offsets: Places, curved_inputs: int, terms: Vector) -> None:
    terms[0] = 1.0
    for i in range(offsets.size):
        terms[1 + i] = flat[at - offsets[i]]
    place = 1 + offsets.size
    for i in range(1, curved_inputs + 1):
        for j in range(1, i + 1):
            terms[place] = terms[i] * terms[j]
            place += 1


@subroutine
def _curve(terms: Matrix, place: int, curved_inputs: int) -> None:
    """The products of `_expand`, from row `place` on, with a column for each path."""
    for i in range(1, curved_inputs + 1):
        for j in range(1, i + 1):
            for path in range(terms.shape[1]):
                terms[place, path] = terms[i, path] * terms[j, path]
            place += 1
