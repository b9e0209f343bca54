"""Recurrence rates and RQA beside pyunicorn, accrqa and plain NumPy."""

from functools import partial

import accrqa
import numpy as np
from pyunicorn.timeseries import RecurrencePlot

import dynascope
from benchmarks.harness import Figure, Race, peak_memory
from dynascope.recurrence import RecurrenceOptions, tau_recurrence

DIMENSION, LAG, LAGS = 3, 8, 1_000
STATE = {"dimension": DIMENSION, "lag": LAG, "standardize": False}


def chaos(length):
    values = dynascope.simulate(system="rossler", a=0.42, step=0.2, length=length).series.data[0]
    return values / values.std()


def our_rates(values, **rule):
    return dynascope.recurrence(values, lags=LAGS, **STATE, **rule).tau_recurrence_rate


def pyunicorn_rates(values, metric="supremum", **rule):
    plot = RecurrencePlot(values, dim=DIMENSION, tau=LAG, metric=metric, silence_level=2, **rule)
    matrix = plot.recurrence_matrix()
    return np.array([np.diagonal(matrix, lag).mean() for lag in range(LAGS)])


def numpy_rates(values, threshold):
    """A loop over diagonals that compares each pair of values once for all the delays."""
    rates = np.empty(LAGS)
    for lag in range(LAGS):
        close = np.abs(values[lag:] - values[: len(values) - lag]) <= threshold
        pairs = len(close) - (DIMENSION - 1) * LAG
        recurrent = close[:pairs]
        for delay in range(LAG, DIMENSION * LAG, LAG):
            recurrent = recurrent & close[delay : delay + pairs]
        rates[lag] = np.count_nonzero(recurrent) / pairs
    return rates


def same_rates(ours, theirs):
    """pyunicorn rounds the series to single precision, which moves a few pairs."""
    return np.allclose(ours, theirs, atol=3e-3)


def our_lines(values, threshold, metric):
    found = dynascope.rqa(values, threshold=threshold, metric=metric, **STATE)
    return found.determinism, found.laminarity, found.trapping_time, found.rate


def accrqa_lines(values, threshold, metric):
    distance = accrqa.accrqaDistance("maximal" if metric == "chebyshev" else metric)
    work = (values, LAG, DIMENSION, 2, threshold, distance)
    how = {"comp_platform": accrqa.accrqaCompPlatform("cpu"), "tidy_data": False}
    determinism, *_ = accrqa.DET(*work, **how).ravel()
    laminarity, trapping_time, _, _, rate = accrqa.LAM(*work, **how).ravel()
    # accrqa counts the main diagonal as a line.
    states = len(values) - (DIMENSION - 1) * LAG
    points = rate * states**2
    return (determinism * points - states) / (points - states), laminarity, trapping_time, rate


def windows(values):
    options = RecurrenceOptions(delays=[0, 4, 8, 18, 36, 62, 101, 114], rate=0.1, lags=200)
    series = dynascope.Series(values[np.newaxis])
    for start in range(len(values) - 1_200):
        tau_recurrence(series.slice(start, start + 1_201), options)


def memory():
    idle, peak = peak_memory(
        "import dynascope, numpy\n"
        "values = numpy.sin(numpy.arange(1e6) / 5) + numpy.random.default_rng(0).random(10**6)\n"
        "dynascope.recurrence(values[:500])",
        "dynascope.recurrence(values, lags=1000)",
    )
    return f"{peak - idle:.0f} MB above idle"


def entries():
    long = chaos(1_000_000)
    for length in (2_000, 5_000, 10_000):
        values = long[:length]
        yield Race(
            f"tau-recurrence rate, fixed threshold, {length:,} points",
            partial(our_rates, values, threshold=0.3),
            {
                "pyunicorn": partial(pyunicorn_rates, values, threshold=0.3),
                "NumPy": partial(numpy_rates, values, 0.3),
            },
            same_rates,
        )
        yield Race(
            f"tau-recurrence rate, fixed rate, {length:,} points",
            partial(our_rates, values, rate=0.05),
            {"pyunicorn": partial(pyunicorn_rates, values, recurrence_rate=0.05)},
            same_rates,
        )
    yield Race(
        "tau-recurrence rate, Euclidean, fixed rate, 5,000 points",
        partial(our_rates, long[:5_000], rate=0.05, metric="euclidean"),
        {"pyunicorn": partial(pyunicorn_rates, long[:5_000], "euclidean", recurrence_rate=0.05)},
        same_rates,
    )
    yield Race(
        "tau-recurrence rate, fixed threshold, 1,000,000 points",
        partial(our_rates, long, threshold=0.3),
        {"NumPy": partial(numpy_rates, long, 0.3)},
        np.array_equal,
    )
    yield Race("recurrence, no settings, 1,000,000 points", partial(dynascope.recurrence, long))
    yield Figure("recurrence, 1,000,000 points over 1,000 lags: memory", memory)
    yield Race(
        "tau-recurrence rate, 1,000 windows of 1,201 points in 8 dimensions",
        partial(windows, long[:2_200]),
    )

    noise = np.random.default_rng(0).normal(size=10_000)
    for name, values, threshold, metric in (
        ("chaos, 2,000 points", long[:2_000], 0.3, "chebyshev"),
        ("chaos, 20,000 points", long[:20_000], 0.3, "chebyshev"),
        ("noise, 10,000 points", noise, 0.7, "chebyshev"),
        ("quantised chaos, 10,000 points", np.round(long[:10_000] * 10), 3.5, "chebyshev"),
        ("Euclidean, chaos, 10,000 points", long[:10_000], 0.4, "euclidean"),
    ):
        yield Race(
            f"RQA, {name}",
            partial(our_lines, values, threshold, metric),
            {"accrqa": partial(accrqa_lines, values, threshold, metric)},
            np.allclose,
        )
    yield Race("RQA, no settings, 1,000,000 points", partial(dynascope.rqa, long))
