"""Whether a state's neighbours foretell its future better than any linear rule can."""

from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats, Integers
from dynascope.characteristics.pairs import Pairs, Reconstruction, find_pairs
from dynascope.embedding.lag import autocorrelation

NEIGHBOURS = 5
FEWEST_FORECASTS = 30
_MOST_TERMS, _SEASONAL_TERMS = 40, 12
_SEASONAL, _SEASON_SAMPLES = 0.4, 8_192
_ROWS_FOR_EACH_TERM = 8


class Forecasts(NamedTuple):
    """When each was made, then what happened and the error: a column for each horizon."""

    origins: Integers
    horizons: Integers
    outcomes: FloatRows
    errors: FloatRows

    def root_mean_square(self) -> Floats:
        """The error at each horizon; NaN where holes leave too few forecasts."""
        counts = np.count_nonzero(~np.isnan(self.errors), axis=0)
        squares = np.nansum(self.errors**2, axis=0) / np.maximum(counts, 1)
        return np.sqrt(np.where(counts >= FEWEST_FORECASTS, squares, np.nan))


def neighbour_forecasts(
    signal: Floats, reconstruction: Reconstruction, horizons: Integers, references: int
) -> Forecasts:
    """Forecast a prepared signal by the mean of what followed each state's nearest neighbours."""
    pairs = find_pairs(
        signal,
        reconstruction,
        ahead=int(horizons[-1]),
        neighbours=NEIGHBOURS,
        references=references,
    )
    newest = reconstruction.delays[-1]
    outcomes = signal[pairs.times[:, np.newaxis] + newest + horizons]
    errors = outcomes - _mean_sequels(signal, pairs, newest + horizons)
    return Forecasts(pairs.times + newest, horizons, outcomes, errors)


def error_ratio(signal: Floats, reconstruction: Reconstruction, made: Forecasts) -> float | None:
    """The forecasts' error over that of the best linear rule, at the horizon that suits them best.

    The linear rule sees several cycles of the past and the last season, and is fitted to the very
    outcomes, so it follows any cycle, harmonic or drift. Linear noise gives about 1, or more.
    """
    offsets = _recent_offsets(signal, reconstruction, made.origins)
    ratios = []
    season = _season(signal, max(-offsets[-1], made.horizons[-1]) + 1)
    for horizon, outcomes, errors in zip(
        made.horizons, made.outcomes.T, made.errors.T, strict=True
    ):
        rivals = [offsets]
        if season:
            rivals.append(np.r_[offsets, offsets[:_SEASONAL_TERMS] - season, horizon - season])
        found = [
            _ratio(_values_at(signal, made.origins, each), outcomes, errors) for each in rivals
        ]
        if found[0] is not None:
            ratios.append(max(ratio or 0.0 for ratio in found))
    return min(ratios, default=None)


def _mean_sequels(signal: Floats, pairs: Pairs, offsets: Integers) -> FloatRows:
    sequels = signal[pairs.partners.T[:, :, np.newaxis] + offsets]
    known = (pairs.partners.T >= 0)[:, :, np.newaxis] & ~np.isnan(sequels)
    with np.errstate(invalid="ignore"):
        means: FloatRows = np.where(known, sequels, 0.0).sum(axis=0) / known.sum(axis=0)
    return means


def _recent_offsets(signal: Floats, reconstruction: Reconstruction, origins: Integers) -> Integers:
    """0, -lag, -2 lag, ...: as far back as the number of forecasts, and the holes, allow."""
    independent = min(origins.size, signal.size // reconstruction.lag)
    most = max(min(_MOST_TERMS, independent // _ROWS_FOR_EACH_TERM), reconstruction.dimension)
    offsets = -reconstruction.lag * np.arange(most)
    known = ~np.isnan(_values_at(signal, origins, offsets))
    rows_left = np.logical_and.accumulate(known, axis=1).sum(axis=0)
    return offsets[: max(np.count_nonzero(2 * rows_left >= origins.size), 1)]


def _season(signal: Floats, shortest: int) -> int | None:
    """The lag from `shortest` on at which the signal is most like itself, if it is much so."""
    sample = signal[: max(_SEASON_SAMPLES, 200 * shortest)]
    curve = np.nan_to_num(autocorrelation(sample, sample.size // 4)[shortest:])
    return shortest + int(curve.argmax()) if curve.size and curve.max() > _SEASONAL else None


def _values_at(signal: Floats, origins: Integers, offsets: Integers) -> FloatRows:
    times = origins[:, np.newaxis] + offsets
    return np.where(times < 0, np.nan, signal.take(times, mode="clip"))


def _ratio(past: FloatRows, outcomes: Floats, errors: Floats) -> float | None:
    """The size of `errors` over that of the residuals of `outcomes`, regressed on `past`."""
    rows = ~np.isnan(past.sum(axis=1) + errors)
    count, width = np.count_nonzero(rows), past.shape[1]
    if count < max(FEWEST_FORECASTS, 2 * width):
        return None
    terms, outcomes = past[rows], outcomes[rows] - outcomes[rows].mean()
    terms -= terms.mean(axis=0)
    gram = terms.T @ terms
    gram.flat[:: width + 1] += 1e-10 * count  # the terms of a smooth signal are collinear
    residuals = outcomes - terms @ np.linalg.solve(gram, outcomes @ terms)
    linear = max(residuals @ residuals / (count - width - 1), 1e-12)
    return float(np.sqrt(np.mean(errors[rows] ** 2) / linear))
