"""Measure a model against held-out data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import Floats
from dynascope.characteristics.entropies import entropy_rates
from dynascope.characteristics.exponent import Setting, choose_setting, largest_exponent
from dynascope.characteristics.pacf import partial_autocorrelation
from dynascope.errors import InputError
from dynascope.ordinal.entropy import entropy_and_complexity
from dynascope.series import Series, as_series
from dynascope.tensor.cell_maps import CellMaps
from dynascope.tensor.fidelity import (
    Comparison,
    CurveComparison,
    Fidelity,
    ForecastErrors,
    is_replay,
)
from dynascope.tensor.growing import grow
from dynascope.tensor.habits import Habits
from dynascope.tensor.model import Model
from dynascope.tensor.periods import Periods, find_periods
from dynascope.tensor.rehearsal import TENSOR_ORIGINS, rehearse
from dynascope.tensor.relational import Tensor
from dynascope.tensor.replay import Memory
from dynascope.tensor.split import Split

FEWEST_SAMPLES = 100
STEPS_AHEAD = 10
_ORDINAL_DIMENSION = 6
_QUANTILES = np.arange(0.05, 1, 0.1)
_REFERENCES = 4_000
_REGENERATED_SAMPLES = 40_000
_EXCERPT = 400
# Below this distance, in training ranges, held-out data repeats the training data itself.
_REPEATING = 1e-4
# Errors are weighed by their noise floors, but no floor counts as lower than this.
_LEAST_FLOOR = 0.01
_CURVES = ("pacf", "generalized_entropies", "distribution")

Measures = dict[str, NDArray[np.float64]]  # by name, a row for each piece; NaN where undefined


@dataclass(frozen=True)
class Sample:
    """A regenerated series, cut into pieces like the held-out one, and their characteristics."""

    pieces: list[Floats]
    measures: Measures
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
    """Holds what all models of one series are compared with. It judges the first channel."""

    def __init__(self, split: Split, series: Series, seed: int, origins: int = 2_000) -> None:
        self.split, self.series, self.seed, self._origins = split, series, seed, origins
        self.values = split.data[0]
        self._span = (float(np.nanmin(self.values)), float(np.nanmax(self.values)))
        self._mean, self._spread = np.nanmean(self.values), np.nanstd(self.values) or 1.0
        self._real = split.cut(self.values)
        self._memory = Memory(split.training[0])

    @cached_property
    def periods(self) -> Periods:
        return find_periods(self.values)

    def regenerate(self, law: Tensor | CellMaps, habits: Habits) -> Sample:
        count = int(np.clip(_REGENERATED_SAMPLES // self._real[0].size, 2, len(self._real)))
        random = np.random.default_rng(self.seed)
        grown = grow(law, habits, self.values.size, random)
        pieces = self.split.cut(grown.data[0], count)
        # One linear map has nowhere to keep a window, however near to one a trend brings it.
        return Sample(pieces, self._measure(pieces), grown.trapped, could_replay=not law.is_linear)

    def mismatch(self, sample: Sample, held_out: bool) -> float:
        """The mean error, in noise floors, against held-out or training data."""
        ratios = []
        for name, real in self._real_measures.items():
            floor = _error(real[1:], real[:1])
            error = _error(sample.measures[name], real[:1] if held_out else real[1:])
            if floor is not None:
                # What the real series has and the regenerated one lacks is wholly wrong.
                ratios.append(min(1.0 if error is None else error, 1.0) / (floor + _LEAST_FLOOR))
        return float(np.mean(ratios)) if ratios else 0.0

    def forecast_errors(self, law: Tensor | CellMaps) -> Floats:
        origins = self.split.origins(TENSOR_ORIGINS if isinstance(law, Tensor) else self._origins)
        if not origins.size:
            return np.full(STEPS_AHEAD, np.nan)
        mean = rehearse(law, self.split, origins, STEPS_AHEAD, 16, self.seed).mean
        return self._forecast_error(origins, mean[..., 0])

    def fidelity(self, sample: Sample, forecast_errors: Floats) -> Fidelity:
        regenerated = np.concatenate([np.append(piece, np.nan) for piece in sample.pieces])
        # Only the first piece stands where the held-out one does, in a series that drifts.
        copies, distance = (
            self._memory.copy_rate(regenerated),
            self._memory.distance(sample.pieces[0]),
        )
        usual_copies, usual_distance = self._usual_replay
        novelty = None
        if distance is not None and usual_distance is not None and usual_distance > _REPEATING:
            novelty = distance / usual_distance
        return Fidelity(
            channel=self.series.channels[0],
            held_out_samples=int(np.count_nonzero(~np.isnan(self._real[0]))),
            **{name: self._compare(name, rows) for name, rows in sample.measures.items()},
            copy_rate=copies,
            held_out_copy_rate=usual_copies,
            novelty=novelty,
            replays=sample.could_replay and is_replay(copies, usual_copies, novelty),
            forecast=self._with_baselines(forecast_errors),
            time=self.series.time,
            held_out_excerpt=self._real[0][-_EXCERPT:].copy(),
            regenerated_excerpt=sample.pieces[0][-_EXCERPT:].copy(),
        )

    @cached_property
    def _real_measures(self) -> Measures:
        return self._measure(self._real)

    @cached_property
    def _usual_replay(self) -> tuple[float | None, float | None]:
        return self._memory.copy_rate(self._real[0]), self._memory.distance(self._real[0])

    @cached_property
    def _setting(self) -> Setting:
        return choose_setting(self._real[0])

    def _measure(self, pieces: list[Floats]) -> Measures:
        rows = [self._characteristics(piece) for piece in pieces]
        return {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    def _characteristics(self, piece: Floats) -> dict[str, Any]:
        exponent = largest_exponent(piece, self._setting, _REFERENCES)
        rates, present = entropy_rates(piece, span=self._span), piece[~np.isnan(piece)]
        try:
            entropy, complexity = entropy_and_complexity(piece, _ORDINAL_DIMENSION)
        except InputError:
            entropy = complexity = np.nan
        steps = np.diff(piece) / self._spread
        steps = steps[~np.isnan(steps)]
        quantiles = np.quantile(present, _QUANTILES) if present.size else _QUANTILES * np.nan
        return {
            "lyapunov": [np.nan if exponent is None else exponent / self.series.time.duration(1)],
            "pacf": partial_autocorrelation(piece)[1:],
            "generalized_entropies": np.full(6, np.nan) if rates is None else rates,
            "permutation_entropy": [entropy],
            "statistical_complexity": [complexity],
            "distribution": (quantiles - self._mean) / self._spread,
            "step_size": [np.sqrt(np.mean(steps**2)) if steps.size else np.nan],
        }

    def _compare(self, name: str, regenerated: NDArray[np.float64]) -> Any:
        real = self._real_measures[name]
        held_out, mean = _mean_row(real[:1]), _mean_row(regenerated)
        error = None if mean is None else _error(mean[np.newaxis], real[:1])
        errors = {"error": error, "noise_floor": _error(real[1:], real[:1])}
        if name in _CURVES:
            return CurveComparison(held_out=held_out, regenerated=mean, **errors)
        numbers = [None if row is None else float(row[0]) for row in (held_out, mean)]
        return Comparison(held_out=numbers[0], regenerated=numbers[1], **errors)

    def _with_baselines(self, model: Floats) -> ForecastErrors:
        origins, steps = self.split.origins(self._origins), np.arange(STEPS_AHEAD)
        season, seasonal = round(next(iter(self.periods.seasons), 0)) or None, None
        if season:
            earlier = origins[:, np.newaxis] + steps % season - season
            guesses = np.where(earlier >= 0, self.values[earlier.clip(0)], np.nan)
            seasonal = self._forecast_error(origins, guesses)
        persistence = self._forecast_error(origins, self.values[origins - 1, np.newaxis])
        return ForecastErrors(
            model=model, persistence=persistence, seasonal_naive=seasonal, season=season
        )

    def _forecast_error(self, origins: NDArray[np.int64], guesses: NDArray[np.float64]) -> Floats:
        squares = ((self.split.ahead(origins, STEPS_AHEAD)[..., 0] - guesses) / self._spread) ** 2
        known = (~np.isnan(squares)).sum(axis=0)
        errors: Floats = np.sqrt(np.nansum(squares, axis=0) / np.where(known, known, np.nan))
        return errors


def _mean_row(rows: NDArray[np.float64]) -> Floats | None:
    """The mean of the rows that are defined at all; NaN where one of those is not."""
    defined = rows[~np.isnan(rows).all(axis=1)]
    return defined.mean(axis=0) if defined.size else None


def _error(rows: NDArray[np.float64], references: NDArray[np.float64]) -> float | None:
    """The mean relative distance of rows from the references' mean, where both are defined."""
    reference, mean = _mean_row(references), _mean_row(rows)
    if reference is None or mean is None:
        return None
    shared = ~np.isnan(reference + mean)
    if (size := np.linalg.norm(reference[shared])) < 1e-100:
        return None
    return float(np.nanmean(np.linalg.norm((rows - reference)[:, shared], axis=1)) / size)
