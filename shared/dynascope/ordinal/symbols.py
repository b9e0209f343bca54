"""Ordinal patterns (Bandt and Pompe 2002), here called symbols, and their Lehmer codes.

The symbol of a window `(x[i], x[i + lag], ...)` is the descending rank of each value, from 1; of
two equal values the earlier ranks first. Its code is its place in the sorted list of all
`dimension!` symbols, so a falling window has code 0. A window that touches a hole has no symbol,
and the code `HOLE`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dynascope._core.arrays import Floats, IntegerRows, Integers, for_kernels
from dynascope._core.kernel import kernel, subroutine

HOLE = -1
LARGEST_DIMENSION = 20  # 21! overflows 64 bits.
_BATCH = 32_768  # Windows whose codes stay in the second-level cache until they are used.
_BLOCK = 2_048  # Windows whose working arrays stay in the first-level cache.


class CodeBatch(NamedTuple):
    """The codes of consecutive windows."""

    codes: Integers
    may_have_ties: bool


def window_span(dimension: int, lag: int) -> int:
    """The number of samples from a window's first value to its last."""
    return (dimension - 1) * lag + 1


def code_batches(values: Floats, dimension: int, lag: int) -> Iterator[CodeBatch]:
    """Every window's code, a stretch at a time, so that a long series needs no long array."""
    if not (2 <= dimension <= LARGEST_DIMENSION and lag >= 1):
        raise ValueError(f"There are no symbols of dimension {dimension} and lag {lag}.")
    overhang = window_span(dimension, lag) - 1
    for samples in _stretches(values, dimension, lag):
        codes = np.empty(len(samples) - overhang, np.int64)
        scratch = np.empty(min(len(codes), max(_BLOCK, 4 * overhang)) + overhang, np.uint8)
        may_have_ties = _encode(samples, int(dimension), int(lag), codes, scratch)
        yield CodeBatch(codes, may_have_ties)


def count_tied(values: Floats, dimension: int, lag: int) -> int:
    """How many windows hold two equal values, and no hole."""
    count = 0
    for samples in _stretches(values, dimension, lag):
        # A longer window is tied if either shorter one within it is, or if its ends are equal.
        tied, touched = np.zeros(len(samples), bool), np.isnan(samples)
        for reach in range(lag, dimension * lag, lag):
            tied = tied[:-lag] | tied[lag:] | (samples[:-reach] == samples[reach:])
            touched = touched[:-lag] | touched[lag:]
        count += int(np.count_nonzero(tied & ~touched))
    return count


def symbols_of(codes: Integers, dimension: int) -> IntegerRows:
    """The ranks that each code stands for, one row for each."""
    ranks = np.empty((dimension, len(codes)), np.uint8)
    for place in reversed(range(dimension)):
        codes, outranked_by = np.divmod(codes, dimension - place)
        ranks[place] = outranked_by + 1
        ranks[place + 1 :] += ranks[place + 1 :] >= ranks[place]
    return ranks.T


def _stretches(values: Floats, dimension: int, lag: int) -> Iterator[Floats]:
    """Overlapping stretches, such that each window lies in exactly one."""
    overhang = window_span(dimension, lag) - 1
    size = max(_BATCH, 4 * overhang)
    values = for_kernels(values)
    for start in range(0, len(values) - overhang, size):
        yield values[start : start + size + overhang]


@kernel
def _encode(samples: Floats, dimension: int, lag: int, codes: Integers, greater: Integers) -> bool:
    """Fill `codes`, and say whether any two compared values were equal.

    After round m, `greater[t]` counts the values above sample t among the next m, `lag` apart.
    That is one digit of the code of an earlier window, so windows share their comparisons: each
    costs `dimension` of them, not its square.
    """
    overhang = (dimension - 1) * lag
    ties = 0
    for start in range(0, len(codes), len(greater) - overhang):
        block = codes[start : start + len(greater) - overhang]
        earlier = samples[start:]
        weight = 1
        for m in range(1, dimension):
            later = earlier[m * lag :]
            digits = greater[overhang - m * lag :]
            weight *= m
            for t in range(len(block) + overhang - m * lag):
                rise = later[t] - earlier[t]
                greater[t] = (rise > 0) + (greater[t] if m > 1 else 0)
                ties += rise == 0
            for i in range(len(block)):
                block[i] = digits[i] * weight + (block[i] if m > 1 else 0)
        _mark_holes(earlier[: len(block) + overhang], lag, block)
    return ties != 0


@subroutine
def _mark_holes(samples: Floats, lag: int, codes: Integers) -> None:
    """Give the code `HOLE` to each window that holds a NaN."""
    overhang, holes = len(samples) - len(codes), 0
    for t in range(len(samples)):  # This loop vectorises, and mostly spares the next.
        holes += np.isnan(samples[t])
    for t in range(len(samples) if holes else 0):
        if np.isnan(samples[t]):
            for start in range(t - overhang, t + 1, lag):
                if 0 <= start < len(codes):
                    codes[start] = HOLE
