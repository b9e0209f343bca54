"""Ordinal patterns of order four, unrolled for the detectors that count them in short blocks."""

import numpy as np

from dynascope._core.arrays import Floats, IntegerRows, Integers
from dynascope._core.kernel import kernel, subroutine

_HOLE = -1
ORDER = 4  # A pattern of four values holds a three-value pattern and its successor.
PATTERNS = 24


@kernel
def count_patterns(
    values: Floats, lag: int, bounds: Integers, counts: IntegerRows, offset: int
) -> None:
    """Add the ordinal patterns that start between each two `bounds` to a row of `counts`.

    Their columns begin at `offset`, in the order of a network's codes. A watch may count only a few
    samples, for which calling `code_batches` would cost many times the counting.
    """
    first, second, third, fourth = values, values[lag:], values[2 * lag :], values[3 * lag :]
    for block in range(len(bounds) - 1):
        row, stop = counts[block, offset:], min(max(bounds[block + 1], 0), len(fourth))
        for i in range(np.uint64(max(bounds[block], 0)), np.uint64(stop)):
            code = _pattern(first[i], second[i], third[i], fourth[i])
            if code != _HOLE:
                row[code] += 1


@subroutine
def _pattern(a: float, b: float, c: float, d: float) -> int:
    code = 6 * ((b > a) + (c > a) + (d > a)) + 2 * ((c > b) + (d > b)) + (d > c)
    return _HOLE if np.isnan(a + b + c + d) else code
