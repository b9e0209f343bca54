"""Sums a stream into windows that overlap by three quarters, without keeping their samples."""

import math
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats, IntegerRows
from dynascope.change.histograms import ORDER, PATTERNS, count_patterns

HOPS = 4  # A window moves on by a quarter of its length.
_LONGEST_PIECE = 256  # Samples are summed a piece at a time, and wait until it is whole.
_LONGEST_LAG = 64
_SUMS = 4


class Window(NamedTuple):
    """The pattern counts at each lag, and the window's level, spread and mean step."""

    counts: IntegerRows
    level: float
    spread: float
    roughness: float
    elapsed: int  # The steps since the first window began, holes included.


def lags_of(size: int) -> list[int]:
    longest = min(size // 6, _LONGEST_LAG)
    return [2**octave for octave in range(longest.bit_length())]


@dataclass
class Windows:
    """A window holds `size` present samples, however many holes lie between them."""

    size: int
    counts: IntegerRows  # One row for each hop of the window.
    sums: FloatRows
    tail: Floats = field(default_factory=lambda: np.empty(0))
    values: list[float] = field(default_factory=list)
    holes: list[int] = field(default_factory=list)
    pieces: int = 0
    elapsed: int = 0
    repeats: int = 0  # How many of the latest samples are equal.

    @classmethod
    def of(cls, size: int) -> "Windows":
        counts = np.zeros((HOPS, len(lags_of(size)) * PATTERNS), np.int32)
        return cls(size, counts, np.zeros((HOPS, _SUMS)))

    @property
    def piece_size(self) -> int:
        """The length of the piece being filled. Pieces differ by one, so that windows are exact."""
        parts = HOPS * self._pieces_in_hop
        return (self.pieces + 1) * self.size // parts - self.pieces * self.size // parts

    @property
    def _pieces_in_hop(self) -> int:
        return -(-self.size // (HOPS * _LONGEST_PIECE))

    def close_piece(self) -> Window | None:
        """Sum the waiting samples, and give the window that they complete, if any."""
        hop, piece = divmod(self.pieces, self._pieces_in_hop)
        counts, sums = self.counts[hop % HOPS], self.sums[hop % HOPS]
        if piece == 0:
            counts[:], sums[:] = 0, 0
        self._add_piece(counts[np.newaxis], sums)
        self.pieces += 1
        if piece + 1 < self._pieces_in_hop or hop + 1 < HOPS:
            return None
        length, level, squares, steps = self.sums.sum(axis=0).tolist()
        spread = math.sqrt(squares / length)
        all_counts = self.counts.sum(axis=0).reshape(-1, PATTERNS)
        return Window(all_counts, level / length, spread, steps / length, self.elapsed)

    def _add_piece(self, counts: IntegerRows, sums: Floats) -> None:
        values = np.array(self.values)
        ordered = np.sort(values)
        # Rounding errors must not order values that are equal.
        grain = 2.0 ** max(math.frexp(max(-ordered[0], ordered[-1]))[1] - 34, -500)
        self._count_repeats()
        self._count_patterns(values, grain, counts)
        sums += _sums(values, ordered, grain)
        self.elapsed += len(values) + sum(self.holes)
        self.values, self.holes = [], []

    def _count_repeats(self) -> None:
        latest = self.values[-1]
        run = len(list(takewhile(lambda value: value == latest, reversed(self.values))))
        goes_on = run == len(self.values) and len(self.tail) and self.tail[-1] == latest
        self.repeats = self.repeats + run if goes_on else run

    def _count_patterns(self, values: Floats, grain: float, counts: IntegerRows) -> None:
        """Count the patterns that end in `values`, and keep the tail that later ones need."""
        lags = lags_of(self.size)
        span, before = (ORDER - 1) * lags[-1], len(self.tail)
        if any(self.holes):
            places = np.cumsum(np.minimum(self.holes, span) + 1) - 1
            present, values = values, np.full(places[-1] + 1, np.nan)
            values[places] = present
        stretch = np.concatenate([self.tail, values])
        self.tail, rounded = stretch[-span:], np.rint(stretch / grain)
        for octave, lag in enumerate(lags):
            starts = np.array([before - (ORDER - 1) * lag, len(stretch)])
            count_patterns(rounded, lag, starts, counts, octave * PATTERNS)


def _sums(values: Floats, ordered: Floats, grain: float) -> tuple[float, float, float, float]:
    """The count, and the sums of the values, of their squared deviations and of their steps."""
    # The few most extreme samples are drawn in, so that a lone spike is not a change.
    count, spikes = len(values), len(values) // 32 + 1
    values = np.minimum(np.maximum(values, ordered[spikes]), ordered[-1 - spikes])
    total = values.sum()
    deviations, steps = values - total / count, np.abs(values[1:] - values[:-1])
    return count, total, deviations @ deviations + count * grain**2, steps.sum() + count * grain
