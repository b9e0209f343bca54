"""All pairs of states, sorted into those below, inside and above a bracket of distances.

In the order of their first coordinate, a state's near ones follow it directly, so most pairs are
never looked at.
"""

from collections.abc import Sequence

import numpy as np

from dynascope.arrays import FloatRows, Floats, Integers
from dynascope.kernel import kernel
from dynascope.recurrence import bits
from dynascope.recurrence.walks import PADDING

_ONE = np.uint64(1)


class Sieve:
    """The states at `times`, which touch no hole. Euclidean distances are squared throughout."""

    def __init__(
        self,
        values: FloatRows,
        delays: Sequence[int],
        times: Integers,
        euclidean: bool,
        theiler: int,
    ) -> None:
        times = times[np.argsort(values[0, times])]
        # A row for each coordinate and one for the times, each starting on a cache line.
        shape = (len(values) * len(delays) + 1, (len(times) + PADDING + 7) // 8 * 8)
        block = np.full(shape[0] * shape[1] + 8, np.nan)
        skip = -block.ctypes.data % 64 // 8
        self._table = block[skip : skip + shape[0] * shape[1]].reshape(shape)
        places = np.add.outer(delays, times)
        for channel, row in enumerate(values):
            self._table[channel * len(delays) : (channel + 1) * len(delays), : len(times)] = row[
                places
            ]
        self._table[-1, : len(times)] = times
        self._rules = (len(times), euclidean, theiler)

    def sift(self, low: float, high: float, stride: int, kept: Floats) -> tuple[int, int, int]:
        """How many pairs are within `low`, how many more within `high`, and how many of the
        latter's distances were put in `kept`: one in `stride`, or fewer if they would not fit."""
        return _sift(self._table, *self._rules, low, high, stride, kept)


@kernel
def _sift(
    table: FloatRows,
    states: int,
    euclidean: bool,
    theiler: int,
    low: float,
    high: float,
    stride: int,
    kept: Floats,
) -> tuple[int, int, int]:
    width, row = len(table) - 1, table.shape[1]
    offsets, shell = np.empty(width, np.int64), np.empty(states // 64 + 2, np.uint64)
    for axis in range(width):
        offsets[axis] = axis * row
    below = between = held = stop = 0
    for one in range(states - 1):
        while stop < states:
            step = table[0, stop] - table[0, one]
            if (step * step if euclidean else step) > high:
                break
            stop += 1
        first, seen, size = (one + 1) & ~7, between, 0
        wanted = ~np.uint64(0) << np.uint64(one + 1 - first)
        for start in range(first, stop, 64):
            if euclidean:
                inner, outer = bits.in_two_spheres(table, offsets, start, one, low, high)
            else:
                inner, outer = bits.in_two_cubes(table, offsets, start, one, low, high)
            if theiler > 1:
                wanted &= ~bits.close_to(table, width * row + start, table[width, one], theiler - 1)
            shell[size] = outer & ~inner & wanted
            below += bits.ones(inner & wanted)
            between += bits.ones(shell[size])
            wanted, size = ~np.uint64(0), size + 1

        w = 0
        while held * stride < between:  # the next pair to keep is one of this state's
            while seen + bits.ones(shell[w]) <= held * stride:
                seen, w = seen + bits.ones(shell[w]), w + 1
            for _skipped in range(held * stride - seen):
                shell[w] &= shell[w] - _ONE
            other, seen, distance = first + 64 * w + bits.lowest(shell[w]), held * stride, 0.0
            for axis in range(width):
                step = abs(table[axis, np.uint64(other)] - table[axis, one])
                distance = distance + step * step if euclidean else max(distance, step)
            kept[held] = distance
            held += 1
            if held == len(kept):  # full, and of even length
                held, stride = held // 2, stride * 2
                for i in range(held):
                    kept[i] = kept[2 * i]
    return below, between, held
