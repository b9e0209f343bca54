"""The tau-recurrence rate beside pyunicorn, which builds the matrix, and a loop over diagonals."""

from functools import partial

import numpy as np
from pyunicorn.timeseries import RecurrencePlot
from scipy.spatial.distance import pdist

from benchmarks.contests import Contest, Rival

MOST_EXACT_STATES, SAMPLED_PAIRS = 20_000, 200_000


def channels_of(values, params):
    channels = np.ascontiguousarray(np.atleast_2d(values.T))
    if params["standardize"]:
        return channels / np.nanstd(channels, axis=1, keepdims=True)
    return channels


def delays_of(params):
    return np.arange(params["dimension"]) * params["lag"]


def states_of(channels, delays):
    count = channels.shape[1] - delays[-1]
    return np.column_stack([row[delay : delay + count] for row in channels for delay in delays])


def numpy_threshold(channels, params):
    """A quantile of all distances or, as in Dynascope, of a sample if the series is long."""
    if params["threshold"] is not None:
        return params["threshold"]
    states = states_of(channels, delays_of(params))
    states = states[~np.isnan(states).any(axis=1)]
    if len(states) > MOST_EXACT_STATES:
        one, other = states[np.random.default_rng(0).integers(len(states), size=(2, SAMPLED_PAIRS))]
        distances, rank = np.abs(one - other).max(axis=1), int(params["rate"] * SAMPLED_PAIRS)
    else:
        distances = pdist(states, "chebyshev")
        rank = (int(params["rate"] * (len(states) ** 2 - 1)) - len(states)) // 2
    return float(np.partition(distances, rank)[rank]) + 1e-12  # so that rounding splits no tie


def numpy_rates(values, params):
    """Each pair of values is compared once, for all the delays."""
    channels, delays = channels_of(values, params), delays_of(params)
    threshold, present = numpy_threshold(channels, params), ~np.isnan(channels).any(axis=0)

    def whole_states(marked):
        pairs = len(marked) - delays[-1]
        whole = marked[:pairs]
        for delay in delays[1:]:
            whole = whole & marked[delay : delay + pairs]
        return np.count_nonzero(whole)

    length, has_holes, rates = len(present), not present.all(), np.empty(params["lags"])
    for lag in range(len(rates)):
        close = np.abs(channels[0, lag:] - channels[0, : length - lag]) <= threshold
        for row in channels[1:]:
            close &= np.abs(row[lag:] - row[: length - lag]) <= threshold
        pairs = length - lag - delays[-1]
        if has_holes:
            pairs = whole_states(present[lag:] & present[: length - lag])
        rates[lag] = whole_states(close) / pairs
    return rates


def pyunicorn_plot(values, params):
    states = states_of(channels_of(values, params), delays_of(params))
    metric = params["metric"].replace("chebyshev", "supremum")
    if params["threshold"] is None:
        return RecurrencePlot(states, metric, silence_level=2, recurrence_rate=params["rate"])
    return RecurrencePlot(states, metric, silence_level=2, threshold=params["threshold"])


def pyunicorn_rates(values, params):
    matrix = pyunicorn_plot(values, params).recurrence_matrix()
    return np.array([np.diagonal(matrix, lag).mean() for lag in range(params["lags"])])


def suits_pyunicorn(values, params):
    """It counts a hole as a pair that does not recur, and at a rate leaves out equal distances."""
    tied = params["threshold"] is None and np.unique(values).size < len(values) / 2
    return not tied and not np.isnan(values).any()


def nearly_same_rates(result, rates):
    """pyunicorn rounds the series to single precision, which moves a few pairs."""
    return np.allclose(result.tau_recurrence_rate, rates, rtol=0, atol=3e-3)


def same_rates(result, rates):
    """Exactly; or within 5% on average, where each found its threshold from a sample of pairs."""
    if result.sampled and result.params["threshold"] is None:
        return np.abs(result.tau_recurrence_rate - rates).mean() < 0.05 * rates.mean()
    return np.array_equal(result.tau_recurrence_rate, rates)


def _pyunicorn(values, params):
    return partial(pyunicorn_rates, values, params) if suits_pyunicorn(values, params) else None


CONTEST = Contest(
    fixed={"dimension": 3, "lag": 8, "threshold": 0.5, "lags": 1_000},
    rivals=[
        Rival("pyunicorn", _pyunicorn, nearly_same_rates, longest=10**4),
        Rival("NumPy", lambda *given: partial(numpy_rates, *given), same_rates, longest=10**5),
    ],
)
