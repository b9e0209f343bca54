"""A season's mean shape. Maps that model only the departures from it cannot forget it."""

from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray
from pydantic import Field, model_validator

from dynascope.arrays import FloatRows, Floats
from dynascope.tensor.grid import Grid, sums_by
from dynascope.tensor.stored import Matrix, Piece, require

LONGEST_PERIOD = 100_000
_FEWEST_FRACTIONAL_PHASES = 64
_SHORTEST_LOOKBACK = 500
_WINDOW_NUMBERS = 1 << 21


class Season(Piece):
    """`shape` has a row for each of evenly spaced phases; sample 0 of the series had phase 0.

    Attributes:
        span: The range of the whole series, to which a regenerated one is held.
    """

    period: float = Field(ge=2, le=LONGEST_PERIOD)
    shape: Matrix
    span: Grid

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.shape) > 1, "the season has no phases")
        require(self.shape.shape[1] == self.span.low.size, "the season's channels do not match")
        return self

    @classmethod
    def of(cls, data: FloatRows, period: float) -> Self:
        count = phase_count(period)
        present = np.flatnonzero(~np.isnan(data).any(axis=0))
        phases = _nearest_phases(present, period, count)
        seen = np.flatnonzero(visits := np.bincount(phases, minlength=count))
        means = sums_by(phases, data[:, present], count)[seen] / visits[seen, np.newaxis]
        shape = [np.interp(np.arange(count), seen, mean, period=count) for mean in means.T]
        return cls(period=period, shape=np.column_stack(shape), span=Grid.over(data, 1))

    def at(self, times: NDArray[np.int64], shift: int = 0) -> NDArray[np.float64]:
        """The shape at `times`, `shift` phases on, with channels along a new last axis."""
        count = len(self.shape)
        position = times * (count / self.period)
        before = np.floor(position)
        share = (position - before)[..., np.newaxis]
        phase = (before.astype(np.int64) + shift) % count
        rise = np.roll(self.shape, -1, axis=0) - self.shape
        values: NDArray[np.float64] = self.shape[phase] + share * rise[phase]
        return values

    def shifts(self, data: FloatRows, origins: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each origin, the `shift` at which the shape best fits the samples before it."""
        channel = np.argmax(self.shape.std(axis=0) / self.span.width)
        shape, count = self.shape[:, channel] - self.shape[:, channel].mean(), len(self.shape)
        lookback = round(self.period * max(2, _SHORTEST_LOOKBACK // self.period))
        padded = np.append(np.full(lookback, np.nan), data[channel, : origins.max()])
        windows = np.lib.stride_tricks.sliding_window_view(padded, lookback)
        shifts = []
        for chunk in np.array_split(origins, -(-origins.size * lookback // _WINDOW_NUMBERS)):
            times = chunk[:, np.newaxis] + np.arange(-lookback, 0)
            phases = _nearest_phases(times, self.period, count)
            shifts.append(_best_shifts(windows[chunk], phases, shape))
        return np.concatenate(shifts)


def phase_count(period: float) -> int:
    whole = round(period)
    return whole if period == whole else max(_FEWEST_FRACTIONAL_PHASES, whole)


def _nearest_phases(times: NDArray[np.int64], period: float, count: int) -> NDArray[np.int64]:
    return np.rint(times * (count / period)).astype(np.int64) % count


def _best_shifts(windows: FloatRows, phases: NDArray[np.int64], shape: Floats) -> NDArray[np.int64]:
    """Least squares over all shifts at once, allowing each window a level of its own."""
    rows, count = len(windows), shape.size
    present = ~np.isnan(windows)
    seen = np.maximum(present.sum(axis=1, keepdims=True), 1)
    centred = np.nan_to_num(windows - np.nansum(windows, axis=1, keepdims=True) / seen)
    groups = (phases + count * np.arange(rows)[:, np.newaxis]).ravel()
    sums, visits = (
        scipy.fft.rfft(np.bincount(groups, part.ravel(), rows * count).reshape(rows, count)).conj()
        for part in (centred, present)
    )
    match, level, power = (
        scipy.fft.irfft(folded * scipy.fft.rfft(against), count)
        for folded, against in ((sums, shape), (visits, shape), (visits, shape**2))
    )
    shifts: NDArray[np.int64] = (power - level**2 / seen - 2 * match).argmin(axis=1)
    return shifts
