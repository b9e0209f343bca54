"""Measure a model against held-out data."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dynascope.errors import InputError
from dynascope.series import Series, as_series
from dynascope.tensor.fidelity import MOST_JUDGED_CHANNELS, Fidelity
from dynascope.tensor.forecasting.rehearsal import TENSOR_ORIGINS, rehearse
from dynascope.tensor.judging.split import Split
from dynascope.tensor.judging.yardstick import STEPS_AHEAD, Reading, Yardstick
from dynascope.tensor.model import Law, Model
from dynascope.tensor.regenerating.growing import grow
from dynascope.tensor.regenerating.habits import Habits
from dynascope.tensor.relational.tensor import Tensor
from dynascope.tensor.search.periods import Periods, find_periods
from dynascope.tensor.stored import Matrix

FEWEST_SAMPLES = 100
_FEW_PATTERNS = 4


class Sample(NamedTuple):
    """A regenerated series, with a reading for each channel that is judged."""

    readings: list[Reading]
    trapped: bool
    could_replay: bool


def assess(model: Model, training: Any, held_out: Any, seed: int = 0) -> Fidelity:
    """The fidelity of a model that was fitted to `training`, against the series that followed."""
    parts = [model.matched(as_series(values)) for values in (training, held_out)]
    for part in parts:
        part.require_length(FEWEST_SAMPLES, "judging a model")
        part.require_variation()
    split = Split.between(*(part.data for part in parts))
    if not split.usable:
        raise InputError("Too many values are missing to judge the model. Give longer series.")
    judge = Judge(split, Series(split.data, model.channels, model.time), seed)
    sample = judge.regenerate(model.law, model.habits)
    return judge.fidelity(sample, judge.forecast_errors(model.law))


class Judge:
    """Regenerates and forecasts with a model, and holds each channel against its yardstick."""

    def __init__(self, split: Split, series: Series, seed: int, origins: int = 2_000) -> None:
        # Models and baselines share origins, or chance would rank them. A slow tensor takes fewer.
        self.split, self.seed, self._origins = split, seed, split.origins(origins)
        judged = range(min(len(split.data), MOST_JUDGED_CHANNELS))
        self._yardsticks = [Yardstick(split, series, channel) for channel in judged]

    @cached_property
    def periods(self) -> Periods:
        return find_periods(self.split.data[0])

    def regenerate(self, law: Law, habits: Habits) -> Sample:
        grown = grow(law, habits, self.split.data.shape[1], np.random.default_rng(self.seed))
        readings = [stick.read(grown.data[stick.channel]) for stick in self._yardsticks]
        # One linear map has nowhere to keep a window, however near to one a trend brings it.
        return Sample(readings, grown.trapped, could_replay=not law.is_linear)

    def mismatch(self, sample: Sample, held_out: bool) -> float:
        """The mean error of all channels, in noise floors, against held-out or training data."""
        pairs = zip(self._yardsticks, sample.readings, strict=True)
        return float(np.mean([stick.mismatch(reading, held_out) for stick, reading in pairs]))

    def forecast_errors(self, law: Law) -> Matrix:
        """By channel and step ahead."""
        origins = self._origins
        if isinstance(law, Tensor) and len(law.patterns) > _FEW_PATTERNS:
            origins = self.split.origins(min(origins.size, TENSOR_ORIGINS))
        if not origins.size:
            return np.full((len(self._yardsticks), STEPS_AHEAD), np.nan)
        mean = rehearse(law, self.split, origins, STEPS_AHEAD, 16, self.seed).mean
        return np.array(
            [s.forecast_errors(origins, mean[..., s.channel]) for s in self._yardsticks]
        )

    def fidelity(self, sample: Sample, forecast_errors: Matrix) -> Fidelity:
        season = round(next(iter(self.periods.seasons), 0)) or None
        rows = zip(self._yardsticks, sample.readings, forecast_errors, strict=True)
        first, *others = (
            stick.fidelity(
                reading, stick.with_baselines(errors, self._origins, season), sample.could_replay
            )
            for stick, reading, errors in rows
        )
        return Fidelity(**dict(first), other_channels=others)
