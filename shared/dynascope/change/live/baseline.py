"""What is usual for a signal, and how far a window lies outside it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats
from dynascope.change.histograms import PATTERNS
from dynascope.change.live.windows import HOPS, Window, lags_of

# The columns of a window's measures. The distance at each lag follows them.
_LEVEL, _SPREAD, _ROUGHNESS, _DISTANCES = range(4)
_USUAL_MOVE = 0.8  # The quantile of the moves from one window to the next.
_LEVEL_UNIT = 1.3  # A level may wander, so it is given more room than the other measures.
# The least unit of each measure, for signals so regular that they hardly move.
_LEAST_LEVEL_MOVE = 0.15  # Of the spread.
_LEAST_LOG_MOVE = 0.03
_LEAST_DISTANCE_MOVE = 0.4  # Over the root of the window's size.


class Scores(NamedTuple):
    overall: float
    level: float


@dataclass
class Baseline:
    """The mean histograms of recent windows, and each such window's measures.

    The newest `waiting` rows of `history` are not yet part of the baseline: they overlap the
    window being judged, or may turn out to be the start of a change.
    """

    size: int
    windows: int
    shares: FloatRows
    history: FloatRows
    learnt: int = 0
    waiting: int = 0
    ready: bool = False

    @classmethod
    def of(cls, size: int, windows: int) -> "Baseline":
        lags = len(lags_of(size))
        return cls(size, windows, np.zeros((lags, PATTERNS)), np.empty((0, _DISTANCES + lags)))

    def measure(self, window: Window) -> Floats:
        """The level, the logarithms of spread and roughness, and the Hellinger distances."""
        totals = window.counts.sum(axis=1)
        roots = np.sqrt(window.counts / np.maximum(totals, 1)[:, np.newaxis])
        usual = self.shares / np.maximum(self.shares.sum(axis=1, keepdims=True), 1e-9)
        squares = ((roots - np.sqrt(usual)) ** 2).sum(axis=1) / 2
        # Fewer patterns, as around holes, stray further by chance alone.
        squares *= np.minimum(totals / np.maximum(self.shares.sum(axis=1), 1.0), 1.0)
        scalars = [window.level, math.log(window.spread), math.log(window.roughness)]
        return np.concatenate([scalars, np.sqrt(squares)])

    def score(self, measures: Floats) -> Scores:
        """How far the measures lie beyond the baseline's range, in usual moves."""
        history = self.history[: len(self.history) - self.waiting]
        moves = np.abs(history[HOPS:] - history[:-HOPS])
        # A drift that gathers speed shows in the latest moves first.
        latest = moves[-2 * HOPS :, _LEVEL].min()
        moves.sort(axis=0)
        units = moves[int(_USUAL_MOVE * len(moves))]
        spread = math.exp(history[:, _SPREAD].sum() / len(history))
        units[_LEVEL] = _LEVEL_UNIT * max(units[_LEVEL], latest, _LEAST_LEVEL_MOVE * spread)
        units[_SPREAD:_DISTANCES] = np.maximum(units[_SPREAD:_DISTANCES], _LEAST_LOG_MOVE)
        units[_DISTANCES:] = np.maximum(units[_DISTANCES:], _LEAST_DISTANCE_MOVE / self.size**0.5)
        below = history.min(axis=0) - measures
        below[_DISTANCES:] = 0
        beyond = np.maximum(measures - history.max(axis=0), below) / units
        return Scores(max(float(beyond.max()), 0.0), max(float(beyond[_LEVEL]), 0.0))

    def learn(self, window: Window, measures: Floats, suspect: bool) -> None:
        """Take in a window. A suspect one waits, and counts only if no change follows."""
        self.history = np.concatenate([self.history[1 - 2 * HOPS * self.windows :], [measures]])
        self.waiting = self.waiting + 1 if suspect else HOPS - 1
        if suspect:
            return
        self.learnt += 1
        self.shares = self.shares + (window.counts - self.shares) / min(
            self.learnt, HOPS * self.windows
        )
        if not self.ready and self.learnt > HOPS * (self.windows - 1):
            self.finish(self.windows)

    def finish(self, windows: int) -> bool:
        """End the learning, if there has been enough, and from now on follow `windows` windows."""
        if len(self.history) < 3 * HOPS:
            return False
        # The first distances were taken from a mean of hardly anything.
        early = len(self.history) // 4
        self.history[:early, _DISTANCES:] = self.history[-early:, _DISTANCES:]
        self.windows, self.ready = windows, True
        return True

    def forget_waiting(self) -> None:
        self.history, self.waiting = self.history[: len(self.history) - self.waiting], 0
