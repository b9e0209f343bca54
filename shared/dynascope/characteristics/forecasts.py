"""Whether a state's neighbours foretell its future better than any linear rule can."""

from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats, Integers
from dynascope.characteristics.pairs import Pairs, Reconstruction, find_pairs

NEIGHBOURS = 5
FEWEST_FORECASTS = 30
_MOST_TERMS = 40
_ROWS_FOR_EACH_TERM = 8


class Forecasts(NamedTuple):
    """When each was made, then what happened and the error: a column for each horizon."""

    origins: Integers
    outcomes: FloatRows
    errors: FloatRows

    def root_mean_square(self) -> Floats:
        """The error at each horizon; NaN where holes leave too few forecasts."""
        return _root_mean_square(self.errors)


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
    return Forecasts(pairs.times + newest, outcomes, errors)


def error_ratio(signal: Floats, reconstruction: Reconstruction, made: Forecasts) -> float | None:
    """The forecasts' error over that of the best linear rule, at the horizon that suits them best.

    The linear rule sees several cycles of the past, and is fitted to the very outcomes, so it
    follows any cycle, harmonic or drift. For linear noise the ratio is therefore about 1 or more.
    """
    past = _linear_terms(signal, reconstruction, made.origins)
    whole = ~np.isnan(past).any(axis=1)
    ratios = []
    for outcomes, errors in zip(made.outcomes.T, made.errors.T, strict=True):
        rows = np.flatnonzero(whole & ~np.isnan(errors))
        if rows.size >= max(FEWEST_FORECASTS, 2 * past.shape[1]):
            linear = _residual_variance(past[rows], outcomes[rows])
            ratios.append(np.sqrt(np.mean(errors[rows] ** 2) / linear))
    return float(min(ratios)) if ratios else None


def _mean_sequels(signal: Floats, pairs: Pairs, offsets: Integers) -> FloatRows:
    sequels = signal[pairs.partners.T[:, :, np.newaxis] + offsets]
    known = (pairs.partners.T >= 0)[:, :, np.newaxis] & ~np.isnan(sequels)
    with np.errstate(invalid="ignore"):
        means: FloatRows = np.where(known, sequels, 0.0).sum(axis=0) / known.sum(axis=0)
    return means


def _linear_terms(signal: Floats, reconstruction: Reconstruction, origins: Integers) -> FloatRows:
    """A constant and as many past values as the number of forecasts, and the holes, allow."""
    independent = min(origins.size, signal.size // reconstruction.lag)
    most = max(min(_MOST_TERMS, independent // _ROWS_FOR_EACH_TERM), reconstruction.dimension)
    times = origins[:, np.newaxis] - reconstruction.lag * np.arange(most)
    past = np.where(times < 0, np.nan, signal[np.maximum(times, 0)])
    rows_left = np.logical_and.accumulate(~np.isnan(past), axis=1).sum(axis=0)
    terms = np.count_nonzero(2 * rows_left >= origins.size)
    return np.column_stack([np.ones(origins.size), past[:, : max(terms, 1)]])


def _residual_variance(terms: FloatRows, outcomes: Floats) -> float:
    gram = terms.T @ terms
    gram.flat[:: len(gram) + 1] += 1e-10 * len(terms)  # the terms of a smooth signal are collinear
    residuals = outcomes - terms @ np.linalg.solve(gram, outcomes @ terms)
    return max(float(residuals @ residuals) / (len(terms) - len(gram)), 1e-12)


def _root_mean_square(errors: FloatRows) -> Floats:
    counts = np.count_nonzero(~np.isnan(errors), axis=0)
    squares = np.nansum(errors**2, axis=0)
    return np.sqrt(np.where(counts >= FEWEST_FORECASTS, squares / np.maximum(counts, 1), np.nan))
