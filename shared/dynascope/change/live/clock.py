"""Puts arriving samples on a regular grid, whose step it learns from their times."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from dynascope.series import LARGEST_MAGNITUDE

# A value, the holes before it, its place among all samples seen, and its time or NaN.
Placed = tuple[float, int, int, float]

_LEARNT_FROM = 16
_PULL = 0.25  # How far the grid moves toward each sample, so that it follows drift but not jitter.
_MOST_ODD_STEPS = 32  # After this many in a row, the signal has a new step.
_LONGEST_GAP = 2**30


@dataclass
class Clock:
    """Late and repeated samples are dropped. Samples without times simply follow one another."""

    counter: bool
    step: float | None = None
    settled: bool = False
    held: list[list[float]] = field(default_factory=list)
    seen: int = 0
    latest: float = -math.inf
    slot: float = math.nan  # The time of the latest grid point.
    holes: int = 0
    odd_steps: int = 0
    count: float = math.nan
    counted_at: float = math.nan
    holes_at_count: int = 0

    @property
    def samples_until_settled(self) -> int:
        return 0 if self.settled else _LEARNT_FROM - len(self.held)

    @property
    def likely_step(self) -> float | None:
        """The step, or a first guess while it is being learnt."""
        return _step_of(self.held) if len(self.held) > 1 else self.step

    def place(self, samples: Iterable[tuple[float, float]]) -> Iterator[Placed | None]:
        """Place each value and time. None says that the step has changed, and is learnt anew."""
        for value, time in samples:
            if time <= self.latest:
                continue
            if not abs(value) <= LARGEST_MAGNITUDE:
                value = math.nan
            timed = time == time
            if timed:
                if self.step is not None:
                    usual = 0.6 * self.step < time - self.latest < 1.6 * self.step
                    self.odd_steps = 0 if usual else self.odd_steps + 1
                    if self.odd_steps >= _MOST_ODD_STEPS:
                        self.step, self.settled = None, False
                        self.slot, self.odd_steps = math.nan, 0
                        yield None
                self.latest = time
            self.seen += 1
            if self.settled:
                if placed := self._on_grid(value, time, self.seen - 1):
                    yield placed
                continue
            self.held.append([value, time])
            if not timed or len(self.held) == _LEARNT_FROM:
                yield from self._settle(timed)

    def _settle(self, timed: bool) -> Iterator[Placed]:
        held, self.held, self.settled = self.held, [], True
        self.step = _step_of(held) if timed else None
        for index, (value, time) in enumerate(held, self.seen - len(held)):
            if placed := self._on_grid(value, time, index):
                yield placed

    def _on_grid(self, value: float, time: float, index: int) -> Placed | None:
        if self.step is not None:
            steps = (time - self.slot) / self.step
            if steps < 0.5:
                return None
            if steps < _LONGEST_GAP:
                whole = int(steps + 0.5)
                self.holes += whole - 1
                self.slot += (whole + _PULL * (steps - whole)) * self.step
            else:
                self.holes += _LONGEST_GAP if steps == steps else 0
                self.slot = time
        if self.counter and value == value:
            value = self._rate(value, time)
        if value != value:
            self.holes += 1
            return None
        holes, self.holes = min(self.holes, _LONGEST_GAP), 0
        return value, holes, index, time

    def _rate(self, count: float, time: float) -> float:
        """The rise in one step. A restart hides it, and so does a missed reading."""
        rise, elapsed = count - self.count, time - self.counted_at
        missed = self.holes > self.holes_at_count
        self.count, self.counted_at = count, time
        if missed or not rise >= 0:
            self.holes_at_count = self.holes + 1
            return math.nan
        self.holes_at_count = 0
        return rise * self.step / elapsed if self.step and elapsed > 0 else rise


def _step_of(held: list[list[float]]) -> float:
    """The mean of the ordinary intervals, in which jitter cancels."""
    intervals = [later[1] - earlier[1] for earlier, later in pairwise(held)]
    typical = statistics.median_low(intervals)
    return statistics.fmean(each for each in intervals if typical / 2 <= each < 1.7 * typical)
