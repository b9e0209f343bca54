"""The lines of the recurrence plot beside accrqa, and beside run lengths in NumPy."""

from functools import partial

import accrqa
import numpy as np

from benchmarks.contests import Contest, Rival
from benchmarks.contests.recurrence import channels_of, delays_of, numpy_threshold


def accrqa_measures(values, threshold, params):
    distance = accrqa.accrqaDistance(params["metric"].replace("chebyshev", "maximal"))
    work = (values, params["lag"], params["dimension"], params["min_line"], threshold, distance)
    how = {"comp_platform": accrqa.accrqaCompPlatform("cpu"), "tidy_data": False}
    determinism, *_ = accrqa.DET(*work, **how).ravel()
    laminarity, trapping_time, _, _, rate = accrqa.LAM(*work, **how).ravel()
    # accrqa counts the main diagonal as a line.
    states = len(values) - delays_of(params)[-1]
    points = rate * states**2
    return (determinism * points - states) / (points - states), laminarity, trapping_time


def numpy_measures(values, params):
    channels, delays = channels_of(values, params), delays_of(params)
    threshold, length = numpy_threshold(channels, params), channels.shape[1]
    close = np.ones((length, length), bool)
    for row in channels:
        for start in range(0, length, 32):  # a few rows at a time stay in the cache
            close[start : start + 32] &= np.abs(row[start : start + 32, None] - row) <= threshold

    # An empty last column ends each row's runs; read one wider, the columns are the diagonals.
    states = length - delays[-1]
    matrix = np.zeros((states + 1, states + 1), bool)
    matrix[:-1, :-1] = close[:states, :states]
    for delay in delays[1:]:
        matrix[:-1, :-1] &= close[delay : delay + states, delay : delay + states]
    vertical = _run_lengths(matrix)
    diagonal = _run_lengths(matrix.ravel()[:-1].reshape(states, states + 2).T[1:])
    diagonals, verticals = (runs[runs >= params["min_line"]] for runs in (diagonal, vertical))
    trapping_time = verticals.mean() if verticals.size else np.nan
    return diagonals.sum() / diagonal.sum(), verticals.sum() / vertical.sum(), trapping_time


def _run_lengths(marked):
    edges = np.flatnonzero(np.diff(marked.ravel(), prepend=False, append=False))
    return edges[1::2] - edges[::2]


def same_measures(result, measures):
    ours = (result.determinism, result.laminarity, result.mean_vertical_line or np.nan)
    return np.allclose(ours, measures, equal_nan=True)


def _accrqa(values, params):
    """It takes one channel without holes, and no rate, so it is handed the threshold."""
    if values.ndim > 1 or np.isnan(values).any():
        return None
    channels = channels_of(values, params)
    return partial(accrqa_measures, channels[0], numpy_threshold(channels, params), params)


CONTEST = Contest(
    fixed={"dimension": 3, "lag": 8, "threshold": 0.5},
    rivals=[
        Rival("accrqa, given the threshold", _accrqa, same_measures, longest=10**4),
        Rival("NumPy", lambda *given: partial(numpy_measures, *given), same_measures, 10**4),
    ],
)
