"""Time series discords (Keogh, Lin and Fu 2005): stretches that are far from all their matches.

A search is abandoned once its match is near enough to be of no interest, so only the few unusual
stretches meet the whole library, and a low distance is an upper bound.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dynascope._core.arrays import FloatRows, Floats, Integers, Singles
from dynascope._core.kernel import borrowing_kernel, kernel, subroutine
from dynascope.signal import exemplars, extremes

DIMENSION = 8
# Without a baseline, a match must be found in several parts of the record, so that an anomaly
# does not hide behind its twin, nor a long one behind itself.
PARTS, _MATCHES = 16, 3
# A match is seldom in step to the sample. So the first of these shares of a stretch's steepest step
# is taken off its distance, and what is left must pass the second to be an anomaly.
_MISALIGNED, _BEYOND_DOUBT = 0.1, 0.3
_CHUNK = 64  # The exemplars searched between two chances to abandon.


class Form(NamedTuple):
    """How a stretch is made a vector.

    Attributes:
        centred: Whether its mean is subtracted.
        softening: If above 0, it is divided by the sum of this and its standard deviation.
    """

    centred: bool
    softening: float = 0.0


def discord_distances(
    means: Floats,
    size: int,
    library: FloatRows,
    places: Integers,
    form: Form,
    block: int,
    is_normal: bool,
) -> tuple[Floats, Floats, Floats]:
    """Each of `means` by the distance of its stretches; the block maxima; and the floors.

    `means` are of `size` samples each. `library` has a row of such means from each of the sample
    positions `places`, in order of time; `is_normal` says that they are known to be normal.
    """
    parts, matches = (1, 1) if is_normal else (PARTS, _MATCHES)
    width = min(_CHUNK, -(-len(places) // parts))
    rounds = -(-len(places) // (parts * width))
    # Each chunk is spread over its whole part, and successive chunks are of different parts.
    order = np.linspace(0, len(places), parts * width * rounds, endpoint=False).astype(np.int64)
    order = order.reshape(parts, width, rounds).transpose(2, 0, 1).reshape(-1, width)
    vectors = _vectors(library[order.ravel()], *form).reshape(-1, width, DIMENSION)
    chunks = np.ascontiguousarray(vectors.transpose(0, 2, 1))

    stretches = sliding_window_view(means, DIMENSION)
    distances = np.full(len(stretches), np.inf)
    blamed, floors = np.full(len(means), np.nan), np.zeros(len(means))
    vector, squares = np.empty(DIMENSION, np.float32), np.empty(width, np.float32)
    room = vector, squares, np.empty(parts), np.zeros((parts, 2), np.int64)
    known, found = (chunks, places[order], matches), (distances, blamed, floors)
    search = partial(_search, stretches, size, form.centred, form.softening, known, room, found)
    search(block, 0.0)
    maxima = extremes.block_maxima(distances, block)
    blamed[:] = np.nan
    search(0, float(np.median(maxima)) if len(maxima) else 0.0)
    return blamed, maxima, floors


@kernel
def _vectors(stretches: FloatRows, centred: bool, softening: float) -> Singles:
    vectors = np.empty(stretches.shape, np.float32)
    for i in range(len(stretches)):
        _normalise(stretches[i], centred, softening, vectors[i])
    return vectors


@subroutine
def _normalise(stretch: Floats, centred: bool, softening: float, vector: Singles) -> None:
    mean = variance = 0.0
    for value in stretch:
        mean += value / DIMENSION
    for value in stretch:
        variance += (value - mean) ** 2 / DIMENSION
    scale = 1 / (math.sqrt(variance) + softening) if softening else 1.0
    for axis in range(DIMENSION):
        vector[axis] = (stretch[axis] - centred * mean) * scale


@borrowing_kernel
def _search(
    stretches: FloatRows,
    size: int,
    centred: bool,
    softening: float,
    library: tuple[Singles, Integers, int],
    room: tuple[Singles, Singles, Floats, Integers],
    found: tuple[Floats, Floats, Floats],
    block: int,
    enough: float,
) -> None:
    """Lower each of `distances` that is above `enough`, until it is exact or no longer above.

    With a `block`, enough is the highest distance yet in the block, so its maximum is exact.
    Each mean of a stretch is blamed for the distance as far as it differs from the match.
    """
    (chunks, places, matches), (distances, blamed, floors) = library, found
    vector, squares, least, nearest = room
    parts = len(least)
    for i in range(len(stretches)):
        if block and i % block == 0:
            enough = 0.0
        if not distances[i] > enough:
            _blame(blamed, i + DIMENSION // 2, distances[i])
            continue
        _normalise(stretches[i], centred, softening, vector)
        if math.isnan(vector[0]):
            distances[i] = math.nan
            continue
        near = part = 0
        slack = 0.0
        for axis in range(1, DIMENSION):
            slack = max(slack, _MISALIGNED * abs(vector[axis] - vector[axis - 1]))
        for other in range(parts):
            least[other] = math.inf
        for chunk in range(len(chunks)):
            exemplars.squared_distances(chunks[chunk], len(squares), vector, squares)
            j = exemplars.nearest(squares, places[chunk], len(squares), i * size, DIMENSION * size)
            if j >= 0 and squares[j] < least[part]:
                near += squares[j] <= (enough + slack) ** 2 < least[part]
                least[part], nearest[part, 0], nearest[part, 1] = squares[j], chunk, j
                if near == matches:
                    break
            part = part + 1 if part + 1 < parts else 0
        for _ in range(matches):  # The last of these nearest parts counts.
            part = 0
            for other in range(parts):
                part = other if least[other] < least[part] else part
            distance, least[part] = max(math.sqrt(least[part]) - slack, 0.0), math.inf
        distances[i] = distance if distance < math.inf else math.nan
        if block:
            enough = distances[i] if distances[i] > enough else enough
            continue
        widest = 1e-30
        for axis in range(DIMENSION):
            vector[axis] = abs(vector[axis] - chunks[nearest[part, 0], axis, nearest[part, 1]])
            widest = max(widest, vector[axis])
        for axis in range(DIMENSION):
            if _blame(blamed, i + axis, distances[i] * vector[axis] / widest):
                floors[i + axis] = slack * _BEYOND_DOUBT / _MISALIGNED


@subroutine
def _blame(blamed: Floats, place: int, distance: float) -> bool:
    is_highest = bool(distance > blamed[place]) or math.isnan(blamed[place])
    if is_highest:
        blamed[place] = distance
    return is_highest
